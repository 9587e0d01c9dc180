"""NLTK's tokens at Arrow's speed.

Here a token depends only on its chunk, the text between two spaces. So Arrow finds the distinct chunks of a block,
only those are tokenised, and the result is the same wherever a text is cut between chunks.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.vocabulary import normalize

Kind = Literal["nltk", "whitespace"]

SENTENCE_END, PASSAGE_END = 1, 2  # what follows a token; a passage is a line or a document, and windows stay inside it
SENTENCE_MARK, _PASSAGE_MARK, _SEPARATOR = "\x01", "\x02", "\x03"  # as chunks of their own; `clean` removes them
MAX_TOKEN_LENGTH = 100

_TITLES = "mr mrs ms dr prof st mt jr sr rev gen col lt sgt capt gov sen"
_SHORT_FORMS = "vs inc ltd corp co vol pp ca cf approx e.g i.e u.s u.k u.n d.c a.m p.m b.c a.d ph.d"
ABBREVIATIONS = frozenset(f"{_TITLES} {_SHORT_FORMS}".split())

_CONTROLS = [chr(code) for code in (*range(1, 9), *range(14, 28), 0x7F, 0xFEFF)]
_CLOSERS = "\"')]}>»”’"
# A word with punctuation around it. Inside, it has only what NLTK leaves alone: well-known, and/or, 3.5, 1,000.
_LETTER = r"[\w\x{c0}-\x{1fff}\x{3040}-\x{d7ff}]"  # most scripts; with \pL the pattern is ten times as slow
_WORD = rf"{_LETTER}+(?:(?:[-/.]{_LETTER}|[,:]\d){_LETTER}*)*"
_FRAMED_WORD = rf"""^(?P<before>["(\[“]*)(?P<word>{_WORD})(?P<after>(?:['’]s)?[-.,;:!?%"')\]”’]*)$"""
_CONTRACTIONS = ("cannot", "gimme", "gonna", "gotta", "lemme", "wanna")  # words that NLTK splits


@dataclass(frozen=True)
class Tokens:
    words: pa.Array  # the distinct tokens
    ids: np.ndarray  # [tokens] int32, into `words`
    ends: np.ndarray  # [tokens] uint8: 0, SENTENCE_END or PASSAGE_END
    too_long: int  # tokens dropped for their length


def clean(text: str) -> str:
    """Control characters and stray byte-order marks count as spaces."""
    for control in _CONTROLS:
        text = text.replace(control, " ")
    return text


@cache
def _nltk() -> Any:
    from nltk.tokenize import NLTKWordTokenizer  # a second to import, which most queries never need

    return NLTKWordTokenizer()


@lru_cache(maxsize=50_000)
def nltk_tokens(sentence: str) -> tuple[str, ...]:
    """NLTK itself, on one sentence, as the benchmarks' protocol asks."""
    return tuple(_nltk().tokenize(normalize(sentence)))


def _split_sentence_end(chunk: str) -> tuple[str, bool]:
    """Set a sentence's full stop apart. Initials, abbreviations and ellipses end no sentence."""
    body = chunk.rstrip(_CLOSERS)
    if not body.endswith("."):
        return chunk, body.endswith(("?", "!"))
    stem = body[:-1]
    word = stem.lstrip("\"'([{«“‘")
    if word in ABBREVIATIONS or (len(word) == 1 and word.isalpha()) or word.endswith("."):
        return chunk, False
    return f"{stem} {chunk[len(stem) :]}", True


def _by_nltk(chunks: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """Each chunk's tokens with spaces between them, and whether it ends a sentence.

    One call for all, since a call costs 200 microseconds.
    """
    parts = [_split_sentence_end(chunk) for chunk in chunks.to_pylist()]
    tokens = _nltk().tokenize(f" {_SEPARATOR} ".join(["", *(text for text, _ in parts), ""]))
    spaced = pa.array(" ".join(tokens).split(_SEPARATOR)[1:-1], pa.string())
    return spaced, np.array([ends for _, ends in parts], bool)


def _expand(chunks: pa.Array) -> tuple[pa.Array, np.ndarray]:
    """As `_by_nltk`. The same punctuation splits alike around all ordinary words, so NLTK sees it once, around xx."""
    before, words, after = pc.extract_regex(chunks, _FRAMED_WORD).flatten()
    is_short_form = pc.or_(pc.is_in(words, pa.array(ABBREVIATIONS)), pc.equal(pc.utf8_length(words), 1))
    is_contracted = pc.match_substring_regex(words, "|".join(_CONTRACTIONS))
    is_ordinary = pc.invert(pc.or_(is_short_form, is_contracted)).fill_null(False)
    patterns = pc.if_else(is_ordinary, pc.binary_join_element_wise(before, "xx", after, ""), chunks).dictionary_encode()
    spaced, sentence_ends = _by_nltk(patterns.dictionary)
    sides = pc.extract_regex(spaced, "^(?P<left>[^x]*)xx(?P<right>[^x]*)$").flatten()
    left, right = (side.take(patterns.indices) for side in sides)
    filled = pc.if_else(is_ordinary, pc.binary_join_element_wise(left, words, right, ""), spaced.take(patterns.indices))
    return filled, sentence_ends[patterns.indices]


def _normalized(chunks: pa.Array) -> pa.Array:
    """`normalize`, which only chunks beyond ASCII need Python for."""
    is_other = pc.invert(pc.string_is_ascii(chunks))
    others = pa.array(map(normalize, chunks.filter(is_other).to_pylist()), pa.string())
    return pc.replace_with_mask(pc.ascii_lower(chunks), is_other, others)


def tokenize(text: str, kind: Kind) -> Tokens:
    """Tokenise cleaned text, in which a newline ends a passage."""
    marked = pc.replace_substring(pa.array([text], pa.string()), "\n", f" {_PASSAGE_MARK} ")
    encoded = pc.utf8_split_whitespace(marked).values.dictionary_encode()
    order = encoded.indices.to_numpy()  # [chunks of the text], into the distinct chunks
    chunks = _normalized(encoded.dictionary)

    chunk_ends = np.zeros(len(chunks), np.uint8)
    for mark, end in (SENTENCE_MARK, SENTENCE_END), (_PASSAGE_MARK, PASSAGE_END):
        chunk_ends[np.asarray(pc.equal(chunks, mark))] = end
    chunks = pc.if_else(chunk_ends > 0, "", chunks)
    if kind == "nltk":
        may_split = pc.or_(pc.invert(pc.ascii_is_alnum(chunks)), pc.is_in(chunks, pa.array(_CONTRACTIONS)))
        expanded, sentence_ends = _expand(chunks.filter(may_split))
        chunks = pc.replace_with_mask(chunks, may_split, expanded)
        chunk_ends[np.flatnonzero(may_split)[sentence_ends]] = SENTENCE_END

    split = pc.ascii_split_whitespace(chunks)
    owner, length = pc.list_parent_indices(split).to_numpy(), pc.utf8_length(split.values).to_numpy()
    kept = (length > 0) & (length <= MAX_TOKEN_LENGTH)
    tokens = split.values.filter(kept).dictionary_encode()
    sizes = np.bincount(owner[kept], minlength=len(chunks))  # [distinct chunks]
    ids_of_chunk = pa.LargeListArray.from_arrays(np.concatenate([[0], sizes.cumsum()]), tokens.indices)
    in_order = ids_of_chunk.take(order)
    ids = in_order.values.to_numpy()

    ends = np.zeros(len(ids) + 1, np.uint8)  # slot 0 takes the ends that come before any token
    tokens_so_far, order_ends = in_order.offsets.to_numpy()[1:], chunk_ends[order]
    for end in SENTENCE_END, PASSAGE_END:
        ends[tokens_so_far[order_ends == end]] = end
    too_long = np.bincount(order, minlength=len(chunks))[owner[length > MAX_TOKEN_LENGTH]].sum()
    return Tokens(tokens.dictionary, ids, ends[1:], int(too_long))


def split(text: str, kind: Kind) -> list[str]:
    """The tokens of a short text, as the corpus would have them."""
    tokens = tokenize(clean(text), kind)
    return tokens.words.take(tokens.ids).to_pylist()

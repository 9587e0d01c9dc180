"""NLTK's tokens at Arrow's speed.

Here a token depends only on its chunk, the text between two spaces. So Arrow finds the distinct chunks of a block,
only those are tokenised, and the result is the same wherever a text is cut between chunks.
"""

import re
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
_FRAMED_WORD = re.compile(r"""(["(\[]*)(\w+(?:-\w+)*)((?:'s)?\W*)""")
_CONTRACTIONS = frozenset(["cannot", "gimme", "gonna", "gotta", "lemme", "wanna"])  # words that NLTK splits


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


def _nltk_chunks(chunks: list[str]) -> list[str]:
    """Each chunk's tokens with spaces between them. One call for all, since a call costs 200 microseconds."""
    tokens = _nltk().tokenize(f" {_SEPARATOR} ".join(["", *chunks, ""]))
    return " ".join(tokens).split(_SEPARATOR)[1:-1]


@lru_cache(maxsize=100_000)
def _frame(before: str, after: str) -> tuple[str, str]:
    """How NLTK splits the punctuation around any plain word."""
    left, _, right = _nltk_chunks([f"{before}x{after}"])[0].partition("x")
    return left, right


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


def _expand(chunks: list[str]) -> tuple[list[str], list[int]]:
    """Distinct chunks as spaced tokens, and which of them end a sentence."""
    spaced, sentence_ends, irregular = list(chunks), [], []
    for index, chunk in enumerate(chunks):
        if chunk.isalnum() and chunk not in _CONTRACTIONS:  # these two cases are most chunks
            continue
        if chunk[-1:] == "," and (word := chunk[:-1]).isalnum() and word not in _CONTRACTIONS:
            spaced[index] = word + " ,"
            continue
        chunk, ends = _split_sentence_end(chunk)
        if ends:
            sentence_ends.append(index)
        framed = _FRAMED_WORD.fullmatch(chunk)
        if framed and _CONTRACTIONS.isdisjoint(framed[2].split("-")):
            left, right = _frame(framed[1], framed[3])
            spaced[index] = left + framed[2] + right
        else:
            spaced[index] = chunk
            irregular.append(index)
    for index, tokens in zip(irregular, _nltk_chunks([spaced[index] for index in irregular]), strict=True):
        spaced[index] = tokens
    return spaced, sentence_ends


def tokenize(text: str, kind: Kind) -> Tokens:
    """Tokenise cleaned text, in which a newline ends a passage."""
    marked = pa.array([text.replace("\n", f" {_PASSAGE_MARK} ")], pa.large_string())
    encoded = pc.utf8_split_whitespace(marked).values.dictionary_encode()
    order = encoded.indices.to_numpy()  # [chunks of the text], into the distinct chunks
    chunks = normalize("\n".join(encoded.dictionary.to_pylist())).split("\n")

    chunk_ends = np.zeros(len(chunks), np.uint8)
    for mark, end in (SENTENCE_MARK, SENTENCE_END), (_PASSAGE_MARK, PASSAGE_END):
        if mark in chunks:
            index = chunks.index(mark)
            chunks[index], chunk_ends[index] = "", end
    if kind == "nltk":
        chunks, sentence_ends = _expand(chunks)
        chunk_ends[sentence_ends] = SENTENCE_END

    split = pc.ascii_split_whitespace(pa.array(chunks, pa.string()))
    owner, length = pc.list_parent_indices(split).to_numpy(), pc.utf8_length(split.values).to_numpy()
    kept = (length > 0) & (length <= MAX_TOKEN_LENGTH)
    tokens = split.values.filter(kept).dictionary_encode()
    sizes = np.bincount(owner[kept], minlength=len(chunks))  # [distinct chunks]
    ids_of_chunk = pa.LargeListArray.from_arrays(np.concatenate([[0], sizes.cumsum()]), tokens.indices)
    ids = ids_of_chunk.take(order).flatten().to_numpy()

    ends = np.zeros(len(ids) + 1, np.uint8)  # slot 0 takes the ends that come before any token
    tokens_so_far, order_ends = sizes[order].cumsum(), chunk_ends[order]
    for end in SENTENCE_END, PASSAGE_END:
        ends[tokens_so_far[order_ends == end]] = end
    too_long = np.bincount(order, minlength=len(chunks))[owner[length > MAX_TOKEN_LENGTH]].sum()
    return Tokens(tokens.dictionary, ids, ends[1:], int(too_long))


def split(text: str, kind: Kind) -> list[str]:
    """The tokens of a short text, as the corpus would have them."""
    tokens = tokenize(clean(text), kind)
    return tokens.words.take(tokens.ids).to_pylist()

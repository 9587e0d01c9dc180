"""Text into tokens, at Arrow's speed.

A token depends only on its chunk, the text between two spaces. So Arrow finds the distinct chunks
of a block, only those are tokenised, and the result is the same wherever a text is cut between
chunks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import UserError
from fire_dist.text import frames, masks, nltk_rules, offsets, word_rules
from fire_dist.text.masks import clean
from fire_dist.text.rules import NLTK_VERSION, Rules
from fire_dist.text.word_rules import SENTENCE_MARK

# What follows a token. A passage is a line or a document, and windows stay inside it.
SENTENCE_END, PASSAGE_END = 1, 2
MAX_TOKEN_LENGTH = 1000
_MAX_NLTK_TOKEN_LENGTH = 100
_WIDE_SPACES = "".join(filter(str.isspace, map(chr, range(0x80, 0x3001))))


@dataclass(frozen=True)
class Tokens:
    words: pa.Array  # the distinct tokens
    ids: np.ndarray  # [tokens] int32, into `words`
    ends: np.ndarray  # [tokens] uint8: 0, SENTENCE_END or PASSAGE_END
    too_long: int = 0  # tokens dropped for their length
    spans: np.ndarray | None = None  # [tokens, 2] int32: where each starts and stops in the text


class Many(NamedTuple):
    """The tokens of several texts, concatenated."""

    words: pa.Array  # the distinct tokens
    ids: np.ndarray  # [tokens] of all texts, into `words`
    starts: np.ndarray  # [texts + 1] where each text starts in `ids`

    def lists(self) -> list[list[str]]:
        """Return each text's tokens as a list of strings."""
        words = self.words.take(self.ids).to_pylist()
        return [words[start:stop] for start, stop in pairwise(self.starts.tolist())]


def _ends_a_chunk(codes: np.ndarray, wide_spaces: str) -> np.ndarray:
    """Return whether each byte of UTF-8 is the last of a space, a newline or a `SENTENCE_MARK`."""
    is_last = (codes <= ord(" ")) & (codes != ord(masks.SKIP)) & (codes != ord(masks.PAD))
    spaces = [space.encode() for space in wide_spaces]
    for first_byte, alike in groupby(spaces, key=lambda space: space[0]):
        first, *others = alike
        starts = np.flatnonzero(codes == first_byte)
        rests = sum(codes[starts + i].astype(int) << 8 * (i - 1) for i in range(1, len(first)))
        is_space = np.isin(rests, [int.from_bytes(each[1:], "little") for each in (first, *others)])
        is_last[starts[is_space] + len(first) - 1] = True
    return is_last


def _chunks(text: str | pa.Array, rules: Rules) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct chunks, and the text as indices into them.

    Each keeps the one character that follows it: a space, a newline or a `SENTENCE_MARK`.
    """
    try:
        data = b"".join([text.encode() if isinstance(text, str) else masks.utf_8(text), b" "])
    except UnicodeEncodeError as error:
        raise UserError(
            f"a text has the lone surrogate {text[error.start]!a}, which is no character: decode "
            'its bytes with the right encoding, or with errors="replace"'
        ) from error
    wide_spaces = "" if data.isascii() else _WIDE_SPACES + "\ufeff" * (rules.version == 1)
    is_last = _ends_a_chunk(np.frombuffer(data, np.uint8), wide_spaces)
    bounds = np.append(0, np.flatnonzero(is_last) + 1).astype(np.int32)
    chunks = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(data))
    encoded = chunks.dictionary_encode()
    return encoded.dictionary, encoded.indices.to_numpy()


def _in_python(change: Callable[[str], str], texts: pa.Array, is_chosen: pa.Array) -> pa.Array:
    """Change the chosen texts in one call, as the lines of one text."""
    if not (chosen := texts.filter(is_chosen).to_pylist()):
        return texts
    return pc.replace_with_mask(texts, is_chosen, pa.array(change("\n".join(chosen)).split("\n")))


def _spelled(chunks: pa.Array, rules: Rules) -> pa.Array:
    """Apply `Rules.spelled` to chunks. Arrow does it for nearly all that are ASCII."""
    special = "[^\0-\x7f]|`|''" + "|I" * rules.has_dotless_i
    spelled = _in_python(rules.spelled, chunks, pc.match_substring_regex(chunks, special))
    return pc.ascii_lower(spelled) if rules.lowercase else spelled


class _Split(NamedTuple):
    """The tokens of some chunks, in order, with empty ones and a mark after each sentence."""

    tokens: pa.Array
    chunk_of: np.ndarray  # [tokens]

    @classmethod
    def at_spaces(cls, chunks: pa.Array) -> "_Split":
        lists = pc.ascii_split_whitespace(chunks)
        return cls(lists.values, pc.list_parent_indices(lists).to_numpy())


def _by_nltk_rules(chunks: pa.Array, rules: Rules) -> _Split:
    has_marks = pc.invert(pc.or_(pc.string_is_ascii(chunks), pc.utf8_is_alpha(chunks)))
    apart = _in_python(lambda text: rules.spelled(text, set_marks_apart=True), chunks, has_marks)
    chunks = pc.if_else(has_marks, apart, _spelled(pc.if_else(has_marks, "", chunks), rules))
    may_split = nltk_rules.may_split(chunks)
    spaced, ends = nltk_rules.split_marked(chunks.filter(may_split), rules.abbreviations)
    marked = pc.binary_join_element_wise(spaced, pc.if_else(ends, SENTENCE_MARK, ""), " ")
    return _Split.at_spaces(pc.replace_with_mask(chunks, may_split, marked))


def _by_word_rules(chunks: pa.Array, rules: Rules) -> _Split:
    def spaced(some: pa.Array) -> pa.Array:
        text = " ".join(word_rules.split("\n".join([*some.to_pylist(), ""]), rules))
        return pa.array(
            (rules.lower(text) if rules.lowercase else text).split("\n")[:-1], pa.string()
        )

    may_split = pc.invert(pc.ascii_is_alnum(chunks))
    is_turkic = rules.has_dotless_i and rules.lowercase  # Arrow would lower I wrongly
    if is_turkic:
        may_split = pc.or_(may_split, pc.match_substring(chunks, "I"))
    others = chunks.filter(may_split)
    split = (
        spaced(others)
        if is_turkic
        else frames.by_frames(others, word_rules.FRAMED, rules.abbreviations, spaced)
    )
    words = pc.replace_with_mask(chunks, may_split, split)
    return _Split.at_spaces(pc.ascii_lower(words) if rules.lowercase else words)


def _split(chunks: pa.Array, rules: Rules) -> _Split:
    """Split chunks that are without the character after them."""
    is_printable = pc.ascii_is_printable(chunks)
    bare = _in_python(masks.unmasked, chunks, pc.invert(is_printable))
    if rules.kind == "whitespace":
        return _Split.at_spaces(_spelled(bare, rules))
    return (_by_word_rules if rules.version > NLTK_VERSION else _by_nltk_rules)(bare, rules)


def _lemmas(tokens: pa.DictionaryArray, rules: Rules) -> pa.DictionaryArray:
    lemmas = pa.array(map(rules.lemma, tokens.dictionary.to_pylist()), pa.string())
    return lemmas.take(tokens.indices).dictionary_encode()


def _ends_of_chunks(chunks: pa.Array, split: _Split, is_kept: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the ends after each kept token [kept], and after each chunk [chunks]."""
    after_chunk = np.zeros(len(chunks), np.uint8)
    after_chunk[np.asarray(pc.ends_with(chunks, SENTENCE_MARK))] = SENTENCE_END
    marks = np.flatnonzero(np.asarray(pc.equal(split.tokens, SENTENCE_MARK)))
    follows_token = is_kept[marks - 1] & (split.chunk_of[marks - 1] == split.chunk_of[marks])
    after_chunk[split.chunk_of[marks[~follows_token]]] = SENTENCE_END
    after_chunk[np.asarray(pc.ends_with(chunks, "\n"))] = PASSAGE_END
    after_token = np.zeros(len(is_kept), np.uint8)
    after_token[marks[follows_token] - 1] = SENTENCE_END
    return after_token[is_kept], after_chunk


def tokenize(text: str | pa.Array, rules: Rules, with_spans: bool = False) -> Tokens:
    """Tokenise `clean` text, which may be masked, and come in parts. A newline ends a passage."""
    chunks, order = _chunks(text, rules)
    bodies = pc.utf8_slice_codeunits(chunks, 0, -1)
    split = _split(bodies, replace(rules, lowercase=False) if rules.lemmas else rules)
    lengths = pc.utf8_length(pc.ascii_ltrim(split.tokens, SENTENCE_MARK)).to_numpy()
    longest = MAX_TOKEN_LENGTH if rules.version > NLTK_VERSION else _MAX_NLTK_TOKEN_LENGTH
    is_kept = (lengths > 0) & (lengths <= longest)
    encoded = split.tokens.filter(is_kept).dictionary_encode()
    encoded = _lemmas(encoded, rules) if rules.lemmas else encoded

    # The text's tokens, as indices into the kept tokens of the distinct chunks
    sizes = np.bincount(split.chunk_of[is_kept], minlength=len(chunks))
    by_chunk = pa.ListArray.from_arrays(
        np.append(0, sizes.cumsum()), np.arange(len(encoded), dtype=np.int32)
    ).take(order)
    kept, bounds = by_chunk.values.to_numpy(), by_chunk.offsets.to_numpy()

    after_token, after_chunk = _ends_of_chunks(chunks, split, is_kept)
    ends = np.append(np.uint8(0), after_token.take(kept))  # slot 0 takes those before any token
    chunk_ends = after_chunk.take(order)
    ending = np.flatnonzero(chunk_ends)
    np.maximum.at(ends, bounds[ending + 1], chunk_ends[ending])

    spans = None
    if with_spans:
        spans = offsets.spans_in_chunks(bodies, *split, lengths, rules)[is_kept].take(kept, axis=0)
        characters = pc.utf8_length(chunks).to_numpy().take(order)
        starts = characters.cumsum(dtype=np.int32) - characters
        spans += starts.repeat(np.diff(bounds))[:, None]
    overlong = split.chunk_of[lengths > longest]
    too_long = np.bincount(order)[overlong].sum() if len(overlong) else 0
    ids = encoded.indices.to_numpy().take(kept)
    return Tokens(encoded.dictionary, ids, ends[1:], int(too_long), spans)


def tokenize_each(
    texts: Sequence[str], rules: Rules, join: Callable[[Tokens], Tokens] | None = None
) -> Many:
    """Tokenise many short texts in one pass. `join` turns their phrases into tokens."""
    lines = clean("".join([text.replace("\n", " ") + "\n" for text in texts]))
    # Each line begins with a dummy sentence, since a line without tokens would leave no trace.
    dummy = f"- {SENTENCE_MARK} "
    tokens = tokenize((dummy + lines.replace("\n", f"\n{dummy}")).removesuffix(dummy), rules)
    tokens = join(tokens) if join else tokens
    starts = np.append(0, np.flatnonzero(tokens.ends == PASSAGE_END) + 1)
    return Many(tokens.words, np.delete(tokens.ids, starts[:-1]), starts - np.arange(len(starts)))


def split(text: str, rules: Rules) -> list[str]:
    """Return the tokens of a short text, without joining phrases."""
    tokens = tokenize(clean(text), rules)
    return tokens.words.take(tokens.ids).to_pylist()

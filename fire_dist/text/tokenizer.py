"""NLTK's tokens at Arrow's speed.

Here a token depends only on its chunk, the text between two spaces. So Arrow finds the distinct
chunks of a block, only those are tokenised, and the result is the same wherever a text is cut
between chunks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.text import nltk_rules
from fire_dist.text.vocabulary import normalize

Kind = Literal["nltk", "whitespace"]

# What follows a token. A passage is a line or a document, and windows stay inside it.
SENTENCE_END, PASSAGE_END = 1, 2
# The same as chunks of their own. `clean` removes them from a user's text.
SENTENCE_MARK, _PASSAGE_MARK = "\x01", "\x02"
MAX_TOKEN_LENGTH = 100

_CONTROLS = [chr(code) for code in (*range(1, 9), *range(14, 28), 0x7F, 0xFEFF)]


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


def _normalized(chunks: pa.Array) -> pa.Array:
    """`normalize`, which only chunks beyond ASCII need Python for."""
    is_other = pc.invert(pc.string_is_ascii(chunks))
    others = pa.array(map(normalize, chunks.filter(is_other).to_pylist()), pa.string())
    return pc.replace_with_mask(pc.ascii_lower(chunks), is_other, others)


def _chunks(text: str) -> tuple[pa.Array, np.ndarray]:
    """The distinct chunks, normalised, and for each chunk of the text its place among them."""
    marked = pc.replace_substring(pa.array([text], pa.string()), "\n", f" {_PASSAGE_MARK} ")
    encoded = pc.utf8_split_whitespace(marked).values.dictionary_encode()
    return _normalized(encoded.dictionary), encoded.indices.to_numpy()


def _split(chunks: pa.Array, kind: Kind) -> tuple[pa.ListArray, np.ndarray]:
    """Each chunk's tokens, and the end that follows it."""
    ends = np.zeros(len(chunks), np.uint8)
    ends[np.asarray(pc.equal(chunks, SENTENCE_MARK))] = SENTENCE_END
    ends[np.asarray(pc.equal(chunks, _PASSAGE_MARK))] = PASSAGE_END
    chunks = pc.if_else(ends > 0, "", chunks)
    if kind == "nltk":
        may_split = nltk_rules.may_split(chunks)
        spaced, ends_sentence = nltk_rules.split_chunks(chunks.filter(may_split))
        chunks = pc.replace_with_mask(chunks, may_split, spaced)
        ends[np.flatnonzero(may_split)[ends_sentence]] = SENTENCE_END
    return pc.ascii_split_whitespace(chunks), ends


def _token_ends(offsets: np.ndarray, chunk_ends: np.ndarray) -> np.ndarray:
    """[tokens], from the tokens before each chunk of the text [chunks + 1] and its end [chunks]."""
    ends = np.zeros(offsets[-1] + 1, np.uint8)  # slot 0 takes the ends that come before any token
    for end in SENTENCE_END, PASSAGE_END:  # the stronger one last
        ends[offsets[1:][chunk_ends == end]] = end
    return ends[1:]


def tokenize(text: str, kind: Kind) -> Tokens:
    """Tokenise `clean` text, in which a newline ends a passage, by NLTK's rules or at spaces."""
    chunks, order = _chunks(text)
    chunk_tokens, chunk_ends = _split(chunks, kind)

    chunk_of = pc.list_parent_indices(chunk_tokens).to_numpy()  # [tokens of the distinct chunks]
    lengths = pc.utf8_length(chunk_tokens.values).to_numpy()
    is_kept = (lengths > 0) & (lengths <= MAX_TOKEN_LENGTH)
    encoded = chunk_tokens.values.filter(is_kept).dictionary_encode()
    sizes = np.bincount(chunk_of[is_kept], minlength=len(chunks))
    chunk_ids = pa.LargeListArray.from_arrays(np.append(0, sizes.cumsum()), encoded.indices)

    in_order = chunk_ids.take(order)
    ends = _token_ends(in_order.offsets.to_numpy(), chunk_ends[order])
    uses = np.bincount(order, minlength=len(chunks))
    too_long = uses[chunk_of[lengths > MAX_TOKEN_LENGTH]].sum()
    return Tokens(encoded.dictionary, in_order.values.to_numpy(), ends, int(too_long))


def tokenize_each(texts: Sequence[str], kind: Kind) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Many short texts in one pass.

    Returns:
        The distinct tokens; all texts' tokens as places among those [tokens]; and where each text
        starts in that [texts + 1].
    """
    # Each line begins with a token of ours, since a line without tokens would leave no trace.
    lines = "".join(["- " + text.replace("\n", " ") + "\n" for text in texts])
    tokens = tokenize(clean(lines), kind)
    starts = np.append(0, np.flatnonzero(tokens.ends == PASSAGE_END) + 1)
    return tokens.words, np.delete(tokens.ids, starts[:-1]), starts - np.arange(len(starts))


def split_all(texts: Sequence[str], kind: Kind) -> list[list[str]]:
    """As `split` of each text, in one pass."""
    distinct, ids, starts = tokenize_each(texts, kind)
    words = distinct.take(ids).to_pylist()
    return [words[start:stop] for start, stop in pairwise(starts.tolist())]


def split(text: str, kind: Kind) -> list[str]:
    """The tokens of a short text, as the corpus would have them."""
    tokens = tokenize(clean(text), kind)
    return tokens.words.take(tokens.ids).to_pylist()

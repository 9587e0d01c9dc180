"""NLTK's tokens, and the marks of any script, at Arrow's speed.

Here a token depends only on its chunk, the text between two spaces. So Arrow finds the distinct
chunks of a block, only those are tokenised, and the result is the same wherever a text is cut
between chunks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.errors import UserError
from fire_dist.text import nltk_rules
from fire_dist.text.rules import Rules

# What follows a token. A passage is a line or a document, and windows stay inside it.
SENTENCE_END, PASSAGE_END = 1, 2
# Control characters that stand for those ends in a text. `clean` removes them from a user's text.
SENTENCE_MARK, _PASSAGE_MARK = "\x01", "\x02"
MAX_TOKEN_LENGTH = 100

_CONTROLS = [chr(code) for code in (*range(1, 9), *range(14, 28), 0x7F)]


@dataclass(frozen=True)
class Tokens:
    words: pa.Array  # the distinct tokens
    ids: np.ndarray  # [tokens] int32, into `words`
    ends: np.ndarray  # [tokens] uint8: 0, SENTENCE_END or PASSAGE_END
    too_long: int  # tokens dropped for their length


class Many(NamedTuple):
    """The tokens of several texts, concatenated."""

    words: pa.Array  # the distinct tokens
    ids: np.ndarray  # [tokens] of all texts, into `words`
    starts: np.ndarray  # [texts + 1] where each text starts in `ids`

    def lists(self) -> list[list[str]]:
        """Return each text's tokens as a list of strings."""
        words = self.words.take(self.ids).to_pylist()
        return [words[start:stop] for start, stop in pairwise(self.starts.tolist())]


def clean(text: str) -> str:
    """Replace control characters with spaces."""
    for control in _CONTROLS:
        text = text.replace(control, " ")
    return text


def _spelled(chunks: pa.Array, rules: Rules) -> pa.Array:
    """Apply `Rules.spelled` to chunks. Only those beyond ASCII go through Python, in bulk."""
    is_other = pc.invert(pc.string_is_ascii(chunks))
    if rules.has_dotless_i:
        is_other = pc.or_(is_other, pc.match_substring(chunks, "I"))
    spelled = pc.ascii_lower(chunks) if rules.lowercase else chunks
    are_letters = pc.utf8_is_alpha(chunks)  # which spares most chunks the search for marks
    for may_have_marks in False, True:
        is_chosen = pc.and_(is_other, pc.not_equal(are_letters, may_have_marks))
        if text := "\n".join(chunks.filter(is_chosen).to_pylist()):
            lines = rules.spelled(text, may_have_marks and rules.kind == "nltk").split("\n")
            spelled = pc.replace_with_mask(spelled, is_chosen, pa.array(lines, pa.string()))
    return spelled


def _chunks(text: str, rules: Rules) -> tuple[pa.Array, np.ndarray]:
    """Return the distinct chunks, spelled, and the text as indices into them."""
    if rules.version == 1:
        text = text.replace("\ufeff", " ")
    try:
        marked = pc.replace_substring(pa.array([text], pa.string()), "\n", f" {_PASSAGE_MARK} ")
    except UnicodeEncodeError as error:
        raise UserError(
            f"a text has the lone surrogate {text[error.start]!a}, which is no character: decode "
            'its bytes with the right encoding, or with errors="replace"'
        ) from error
    # After a space at the very end, Arrow up to 26 reads on, and may leave it in the last chunk.
    trimmed = pc.utf8_rtrim_whitespace(marked)
    encoded = pc.utf8_split_whitespace(trimmed).values.dictionary_encode()
    return _spelled(encoded.dictionary, rules), encoded.indices.to_numpy()


def _split(chunks: pa.Array, rules: Rules) -> tuple[pa.ListArray, np.ndarray]:
    """Return each chunk's tokens, and the kind of end that follows it."""
    ends = np.zeros(len(chunks), np.uint8)
    ends[np.asarray(pc.equal(chunks, SENTENCE_MARK))] = SENTENCE_END
    ends[np.asarray(pc.equal(chunks, _PASSAGE_MARK))] = PASSAGE_END
    chunks = pc.if_else(ends > 0, "", chunks)
    if rules.kind == "nltk":
        may_split = nltk_rules.may_split(chunks)
        spaced, ends_sentence = nltk_rules.split_marked(
            chunks.filter(may_split), rules.abbreviations
        )
        chunks = pc.replace_with_mask(chunks, may_split, spaced)
        ends[np.flatnonzero(may_split)[ends_sentence]] = SENTENCE_END
    return pc.ascii_split_whitespace(chunks), ends


def _token_ends(offsets: np.ndarray, chunk_ends: np.ndarray) -> np.ndarray:
    """Return the ends [tokens], from the chunks' token offsets [chunks + 1] and ends [chunks]."""
    ends = np.zeros(offsets[-1] + 1, np.uint8)  # slot 0 takes the ends that come before any token
    for end in SENTENCE_END, PASSAGE_END:  # the stronger one last
        ends[offsets[1:][chunk_ends == end]] = end
    return ends[1:]


def tokenize(text: str, rules: Rules) -> Tokens:
    """Tokenise `clean` text, in which a newline ends a passage."""
    chunks, order = _chunks(text, rules)
    chunk_tokens, chunk_ends = _split(chunks, rules)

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

"""Where tokens stand in the text that they came from, whatever the rules did to their spelling.

Spelling changes a character's case, accents or form, but always in the same way. So each has a
width, the number of base letters that it is spelled with, and a token covers the characters whose
widths sum to its own.
"""

import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fire_dist.text import masks
from fire_dist.text.rules import Rules


@lru_cache(maxsize=100_000)
def _width(character: str, rules: Rules) -> int:
    """Return a character's width, which is 0 if it clings to the one before, as an accent does.

    It is -1 for one that belongs to no token.
    """
    if character.isspace() or (character < " " and character != masks.PAD):
        return -1
    spelled = unicodedata.normalize("NFD", rules.spelled(masks.unmasked(character)))
    bases = [each for each in spelled if not unicodedata.category(each).startswith("M")]
    return len(bases) + bases.count('"') + bases.count("״")  # which may be typed or spelled ''


def _widths(texts: pa.Array, rules: Rules) -> tuple[np.ndarray, np.ndarray]:
    """Return the widths [characters] of all texts as one, and each text's start [texts + 1]."""
    codes = masks.code_points(str(masks.utf_8(texts), "utf-8"))
    table = np.bincount(codes).astype(np.int32)
    used = np.flatnonzero(table)
    table[used] = [_width(chr(code), rules) for code in used.tolist()]
    return table[codes], np.append(0, pc.utf8_length(texts).to_numpy().cumsum())


def _by_widths(
    chunks: pa.Array, tokens: pa.Array, chunk_of: np.ndarray, rules: Rules
) -> np.ndarray:
    widths, chunk_starts = _widths(pc.binary_join_element_wise(chunks, " ", ""), rules)
    reached = np.append(0, widths.clip(0).cumsum())  # the width before each character
    token_widths, token_starts = _widths(tokens, rules)
    covered = np.append(0, token_widths.clip(0).cumsum())[token_starts]
    firsts, lasts = chunk_starts[chunk_of], chunk_starts[chunk_of + 1] - 1
    shifts = reached[firsts] - covered[chunk_of.searchsorted(chunk_of)]

    starts = (reached.searchsorted(covered[:-1] + shifts, "right") - 1).clip(firsts, lasts)
    after_last_base = reached.searchsorted(covered[1:] + shifts).clip(starts, lasts)
    unattached = np.flatnonzero(widths)
    stops = unattached[unattached.searchsorted(after_last_base)]
    return np.stack([starts, stops], 1) - firsts[:, None]


def spans_in_chunks(
    chunks: pa.Array, tokens: pa.Array, chunk_of: np.ndarray, lengths: np.ndarray, rules: Rules
) -> np.ndarray:
    """Return each token's start and stop in its chunk: [tokens, 2] int32

    Args:
        chunks: As they were written.
        tokens: Those of all chunks, in order.
        chunk_of: The chunk of each token [tokens].
        lengths: Of the tokens [tokens].
    """
    totals = np.bincount(chunk_of, lengths, len(chunks)).astype(int)
    stops = lengths.cumsum() - (totals.cumsum() - totals)[chunk_of]
    spans = np.stack([stops - lengths, stops], 1).astype(np.int32)

    # That holds for nearly all chunks: those of ASCII whose tokens are as long as they are.
    is_printable = np.asarray(pc.ascii_is_printable(chunks))
    is_respelled = ~is_printable | (totals != pc.binary_length(chunks).to_numpy())
    if (in_those := is_respelled[chunk_of]).any():
        among_those = (is_respelled.cumsum() - 1)[chunk_of[in_those]]
        spans[in_those] = _by_widths(
            chunks.filter(is_respelled), tokens.filter(in_those), among_those, rules
        )
    return spans

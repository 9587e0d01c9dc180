"""Punctuation splits the same way around every ordinary word, so each such frame is split once."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc


def _is_ordinary(words: pa.Array, abbreviations: frozenset[str]) -> pa.Array:
    is_abbreviation = pc.is_in(pc.utf8_lower(words), pa.array(abbreviations, pa.string()))
    is_short_number = pc.and_(pc.less(pc.utf8_length(words), 3), pc.utf8_is_decimal(words))
    is_initial = pc.equal(pc.utf8_length(words), 1)
    return pc.invert(pc.or_(pc.or_(is_abbreviation, is_initial), is_short_number))


def by_frames(
    chunks: pa.Array,
    framed: str,
    abbreviations: frozenset[str],
    spaced: Callable[[pa.Array], pa.Array],
    special: str | None = None,
) -> pa.Array:
    """Return what `spaced` does, which puts spaces between the tokens of chunks, but sooner.

    Args:
        chunks: Distinct ones.
        framed: A pattern with three named groups: marks, a word that is one token, and marks.
        abbreviations: These, and initials, are no ordinary words.
        spaced: Sees each frame once, with xx for its word, and all chunks that have no frame.
        special: A pattern that is found in other words that are not ordinary.
    """
    before, words, after = pc.extract_regex(chunks, framed).flatten()
    is_ordinary = _is_ordinary(words, abbreviations)
    if special:
        is_ordinary = pc.and_not(
            is_ordinary, pc.match_substring_regex(pc.utf8_lower(words), special)
        )
    is_ordinary = is_ordinary.fill_null(False)
    frames = pc.binary_join_element_wise(before, "xx", after, "")
    patterns = pc.if_else(is_ordinary, frames, chunks).dictionary_encode()
    split = spaced(patterns.dictionary)

    sides = pc.extract_regex(split, "^(?P<left>[^x]*)xx(?P<right>[^x]*)$").flatten()
    left, right = (side.take(patterns.indices) for side in sides)
    refilled = pc.binary_join_element_wise(left, words, right, "")
    return pc.if_else(is_ordinary, refilled, split.take(patterns.indices))

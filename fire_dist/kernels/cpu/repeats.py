"""Text that a corpus has more than once."""

import numpy as np

from fire_dist.kernels.cpu.simd import inline, jit

RUN = 8  # so many tokens in a row are hardly ever written twice by chance
_ODD = np.uint64(0x9E3779B97F4A7C15)


@inline
def _was_seen(seen: np.ndarray, tokens: np.ndarray, start: int, stop: int) -> bool:
    """Look some tokens up in a hash table of fingerprints, and enter them."""
    bits = np.uint64(stop - start)
    for place in range(start, stop):
        bits = (bits + np.uint64(tokens[place])) * _ODD
        bits ^= bits >> np.uint64(29)
    slot = np.int64((bits >> np.uint64(32)) * np.uint64(len(seen)) >> np.uint64(32))
    fingerprint = np.uint32(bits) | np.uint32(1)
    while seen[slot] and seen[slot] != fingerprint:
        slot = (slot + 1) % len(seen)
    was_seen = seen[slot] == fingerprint
    seen[slot] = fingerprint
    return was_seen


@jit
def repeats(tokens: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Return whether each token [n] is in a sentence, or in `RUN` tokens of one, that came before.

    The sentences are read in the order of their `starts` and `stops`.
    """
    seen = np.zeros(2 * len(tokens) + 1, np.uint32)
    is_repeat = np.zeros(len(tokens), np.bool_)
    for sentence, start in enumerate(starts):
        length = min(stops[sentence] - start, RUN)
        for first in range(start, stops[sentence] - length + 1):
            if _was_seen(seen, tokens, first, first + length):
                for place in range(first, first + length):
                    is_repeat[place] = True
    return is_repeat

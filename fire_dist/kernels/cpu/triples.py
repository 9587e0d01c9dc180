"""From token ids to SGNS triples, in a few passes. `training.triples` does the same in torch."""

import numpy as np

from fire_dist.kernels.cpu.simd import inline, jit, leaf


@inline
def _uniform(seed: int, counter: int) -> float:
    """Return random number `counter` of a seed, in [0, 1), by the SplitMix64 generator."""
    bits = np.uint64(seed) + np.uint64(counter) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(11)) * 2.0**-53


@jit
def subsample(
    tokens: np.ndarray, ends: np.ndarray, keep: np.ndarray, gap: int, counts_all: bool, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the kept tokens [kept], and their positions [kept] for measuring windows.

    Args:
        tokens, ends: Ids [n], and whether a passage ends after each [n].
        keep: Each word's probability of being kept [words].
        gap: Extra positions after a passage.
        counts_all: Whether a dropped token takes a position.
    """
    kept, positions = np.empty(len(tokens), np.int32), np.empty(len(tokens), np.int64)
    count = position = 0
    for i, token in enumerate(tokens):
        kept[count], positions[count] = token, position
        is_kept = _uniform(seed, i) < keep[np.uint64(token)]
        count += is_kept  # a branch here would often be mispredicted
        position += (is_kept | counts_all) + gap * ends[i]
    return kept[:count], positions[:count]


@jit
def window_pairs(
    kept: np.ndarray, positions: np.ndarray, window: int, shrinks: bool, seed: int
) -> np.ndarray:
    """Pair each token with the later ones in its window, random if it `shrinks`: [pairs, 2]"""
    reaches = np.empty(len(kept), np.uint8)
    for i in range(len(kept)):
        width = 1 + np.int64(window * _uniform(seed, i)) if shrinks else window
        reach = 0
        for later in range(i + 1, min(i + 1 + window, len(kept))):
            reach += positions[np.uint64(later)] <= positions[i] + width
        reaches[i] = reach
    pairs = np.empty((reaches.sum() + window, 2), np.int32)
    count = 0
    for i in range(len(kept)):
        # The whole window is written, and the next token overwrites the excess.
        for distance in range(min(window, len(kept) - i - 1)):
            pair = np.uint64(count + distance)
            pairs[pair, 0], pairs[pair, 1] = kept[i], kept[np.uint64(i + 1 + distance)]
        count += reaches[i]
    return pairs[:count]


@leaf
def _copy_pairs(pairs: np.ndarray, at: int, out: np.ndarray) -> None:
    """Fill two columns of `out` from index `at` on of the cycle of pairs that `fill` describes."""
    cycle = 2 * len(pairs)
    at %= cycle
    for i in range(len(out)):
        is_reversed = np.int64(at >= len(pairs))
        pair = np.uint64(at - is_reversed * len(pairs))
        earlier, later = pairs[pair, 0], pairs[pair, 1]
        out[i, 0], out[i, 1] = (later, earlier) if is_reversed else (earlier, later)
        at = at + 1 if at + 1 < cycle else 0


@inline
def _negative(stay: np.ndarray, alias: np.ndarray, uniform: float) -> int:
    """Draw a negative as `TripleMaker.negatives` does, but without a branch."""
    draw = len(stay) * uniform
    word = np.uint32(np.int64(draw))
    return alias[word] + (draw - word < stay[word]) * (np.int64(word) - alias[word])


@leaf
def fill(
    out: np.ndarray,
    pairs: np.ndarray,
    noise: tuple[np.ndarray, np.ndarray],
    steps: np.ndarray,
    run: int,
    uses: int,
    seed: int,
) -> None:
    """Distribute the pairs over the steps in turn, and draw their negatives.

    Pairs are read from a cycle: all pairs, then all pairs reversed. Reading starts at a random
    offset and wraps around. So each step has pairs from all over the text.

    Args:
        out: [steps, triples, 2 + negatives]
        pairs: [pairs, 2]
        noise: The `alias_table` of the negatives.
        steps: The order in which the steps take their turns [steps].
        run: How many consecutive pairs a step gets at a time.
        uses: How many runs in a row have the same negatives.
    """
    stay, alias = noise
    offset, draws = np.int64(2 * len(pairs) * _uniform(seed, 0)), 0
    for turn, step in enumerate(steps):
        triples = out[step]
        for number, start in enumerate(range(0, len(triples), run)):
            some = triples[start : start + run]
            _copy_pairs(pairs, offset + start * len(steps) + turn * len(some), some)
            for column in range(2, some.shape[1]):
                for i in range(len(some)):
                    if number % uses:
                        some[i, column] = triples[np.uint64(start - run + i), column]
                    else:
                        draws += 1
                        some[i, column] = _negative(stay, alias, _uniform(seed, draws))

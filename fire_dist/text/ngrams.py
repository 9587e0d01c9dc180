"""Words as bags of character n-grams, hashed into buckets just as fastText does it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

_FNV_START, _FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)


def has_spelling(token: str) -> bool:
    """Return whether a token's letters may say what it means: not so in a mark, or in sku123."""
    return token.isalpha() or (any(map(str.isalpha, token)) and not any(map(str.isdigit, token)))


class Ngrams(NamedTuple):
    """The n-grams of `<word>` with `shortest` to `longest` characters, in so many `buckets`."""

    shortest: int
    longest: int
    buckets: int

    @property
    def shortest_only(self) -> "Ngrams":
        return self._replace(longest=self.shortest)

    def of(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the bucket of each n-gram [n], and where each word's begin [words + 1]."""
        text = "".join(f"<{word}>" for word in words).encode(errors="replace")
        data = np.frombuffer(text, np.int8)
        firsts = np.flatnonzero((data & -0x40) != -0x80)  # of each character's bytes
        sizes = np.diff(firsts, append=len(data))
        data = data.astype(np.uint32)  # fastText extends the sign of each byte

        lengths = np.array([len(word) + 2 for word in words], np.int64)
        word_of = np.repeat(np.arange(len(words)), lengths)
        left = lengths.cumsum()[word_of] - np.arange(len(word_of))  # characters, to the word's end
        hashes = np.full((self.longest + 1, len(firsts)), _FNV_START)  # [n, first character]
        for n in range(self.longest):
            hashes[n + 1] = hashes[n]
            for byte in range(sizes.max(initial=0)):
                at = np.flatnonzero(sizes[n:] > byte)
                hashes[n + 1, at] = (hashes[n + 1, at] ^ data[firsts[at + n] + byte]) * _FNV_PRIME

        ns = np.arange(self.longest + 1)
        is_ngram = (ns >= max(self.shortest, 1)) & (ns <= left[:, None])
        is_ngram[(left == 1) | (left == lengths[word_of]), 1:2] = False  # a bracket alone
        counts = np.bincount(word_of, is_ngram.sum(1), len(words)).astype(np.int64)
        buckets = hashes.T[is_ngram] % np.uint32(self.buckets)
        return buckets.astype(np.int32), np.append(0, counts.cumsum())

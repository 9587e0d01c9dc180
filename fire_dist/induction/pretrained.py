"""Contexts from a pretrained encoder. They decide the senses, which our own contexts then learn."""

from functools import lru_cache

import numpy as np

from fire_dist.arrays import unit
from fire_dist.encoder import Encoder
from fire_dist.induction.describing import WordUses
from fire_dist.storage.source import Source

_CHARS = 60  # on each side of the word
_COMMON_PART, _OWN_WEIGHT = 0.15, 0.7

_encoder = lru_cache(1)(Encoder)


def contexts(encoder: str, source: Source, uses: WordUses) -> np.ndarray:
    """Return a unit vector for each of a word's uses: the encoder's, beside our own context.

    The word itself is masked: an encoder may not know a domain's words, or only their other senses.
    """
    quoted = source.quoted(uses.sample.places)
    befores = [text[-_CHARS:] for text in quoted["left"].to_pylist()]
    afters = [text[:_CHARS] for text in quoted["right"].to_pylist()]
    vectors = _encoder(encoder).encode_gaps(befores, afters)

    # Encoders differ in how much all their vectors have in common, and gaps would differ with it.
    mean = vectors.mean(0, keepdims=True)
    common = unit(mean) * np.sqrt(_COMMON_PART * vectors.var(0).sum())
    return unit(np.hstack([unit(vectors - mean + common), _OWN_WEIGHT * uses.contexts]))

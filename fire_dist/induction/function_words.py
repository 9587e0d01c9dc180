"""Telling function words from the others, in any language, by how they are used.

Such a word is frequent, and shows one of two signs, or some of each. It stands in gaps that the
most frequent words fill, as `she` does. Or it says little of any topic, so that its vector is
short, as that of `however` is.
"""

import numpy as np

from fire_dist.induction.contexts import LearnedContexts
from fire_dist.text.windows import REACH

_FREQUENT = 2e-4  # a share of the tokens
_COMMON_GAPS, _SHORT = 0.05, 0.77
_SMALLEST_LANGUAGE = 1000  # words. In a corpus of fewer, all are frequent
_USES = 500


def is_function_word(windows: np.ndarray, contexts: LearnedContexts) -> bool:
    """Judge a word by the windows of some of its uses."""
    row, frequencies, basis = windows[0, REACH], contexts.features.frequencies, contexts.basis
    if frequencies[row] < _FREQUENT or len(frequencies) < _SMALLEST_LANGUAGE:
        return False
    commonness = (contexts.features.of(windows[:_USES]).mean(0) - basis.mean) @ basis.to_commonness
    peers = contexts.vectors[frequencies > _FREQUENT / 2] - basis.centre
    usual_length = np.median(np.linalg.norm(peers, axis=1))
    length = np.linalg.norm(contexts.vectors[row] - basis.centre) / usual_length
    return commonness > min(_COMMON_GAPS, (length - _SHORT) / 4)

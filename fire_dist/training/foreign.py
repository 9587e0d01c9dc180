"""Vectors from elsewhere, as rows that our loop can train on.

They were trained against a second table, which is lost, and may have any scale. So a scale and the
biases are fitted, such that our logit tells the new text's pairs from negatives as well as it can.
"""

from typing import NamedTuple

import numpy as np

from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.model_folder import Contents
from fire_dist.training.blocks import Blocks
from fire_dist.training.sampler import fixed_triples

_COMMON_WORDS = 20_000
_TOKENS, _TRIPLES = 2_000_000, 50_000
_LEAST_SLOPE = 1.0  # of the logit in the product of two typical words, should the text show none


class Foreign(NamedTuple):
    """A row is (scale * (vector - centre), bias)."""

    centre: np.ndarray  # [D]
    scale: float
    biases: np.ndarray  # [words]

    def rows(self, vectors: np.ndarray) -> np.ndarray:
        return np.column_stack([self.scale * (vectors - self.centre), self.biases]).astype("f")

    def vectors(self, rows: np.ndarray) -> np.ndarray:
        return (rows[:, :-1] / self.scale + self.centre).astype("f")


def calibrate(model: Contents, dataset: Dataset, settings: Settings) -> Foreign:
    """Fit logit = scale^2 a.b + bias_a + bias_b, with a bias that is linear in the log count."""
    from sklearn.linear_model import LogisticRegression  # slow to import

    centre = model.table[1:_COMMON_WORDS].mean(0)
    typical = np.sqrt(np.square(model.table[1:_COMMON_WORDS] - centre).sum(1).mean()) or 1
    log_counts = np.log1p(model.vocabulary.counts) - np.log1p(model.vocabulary.counts).mean()

    blocks = Blocks(dataset, settings.holdout)
    drawn = fixed_triples(blocks, blocks.sample(_TOKENS), settings, _TRIPLES).numpy()
    triples = model.vocabulary.rows_of_all(dataset.vocabulary)[drawn]
    a, b = np.broadcast_arrays(triples[:, :1], triples[:, 1:])
    is_known = (a > 0) & (b > 0)
    is_positive = np.broadcast_to(np.arange(b.shape[1]) == 0, b.shape)[is_known]
    slope, of_counts, constant = _LEAST_SLOPE, 0.0, 0.0
    if is_positive.any() and not is_positive.all():
        a, b = a[is_known], b[is_known]
        products = np.einsum("ij,ij->i", model.table[a] - centre, model.table[b] - centre)
        features = np.column_stack([products / typical**2, log_counts[a] + log_counts[b]])
        fitted = LogisticRegression().fit(features, is_positive)
        ((slope, of_counts),), (constant,) = fitted.coef_, fitted.intercept_
    scale = float(max(slope, _LEAST_SLOPE) ** 0.5 / typical)
    return Foreign(centre, scale, of_counts * log_counts + constant / 2)

"""Word2Gauss and Word2GM: a word is a Gaussian or a mixture of them, spherical or diagonal.

A component is its mean [D], its log variance [1 or D] and, in a mixture, the logit of its weight.
"""

import math
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from fire_dist.config.settings import Hyperparameters
from fire_dist.families.base import MarginTrained

if TYPE_CHECKING:
    from torch import Generator, Tensor

LOG_VARIANCE_LIMIT = 3.0


class _Components(NamedTuple):
    means: "Tensor"  # [..., K, D]
    variances: "Tensor"  # [..., K, 1 or D]
    log_weights: "Tensor"  # [..., K]


class Gaussians(MarginTrained):
    """The base of Word2Gauss and Word2GM. The default sizes give 50 parameters a word."""

    is_mixture: ClassVar[bool] = False
    is_diagonal: ClassVar[bool] = False

    @property
    def components(self) -> int:
        return self.locations if self.is_mixture else 1

    @property
    def parts(self) -> dict[str, int]:
        variances = self.dim if self.is_diagonal else 1
        logits = 1 if self.is_mixture else 0
        return {"components": self.components * (self.dim + variances + logits)}

    @property
    def pair_kernel(self) -> str:
        return "gaussians"

    @classmethod
    def sizes_for(cls, parameters: int) -> dict[str, int]:
        mean_and_variance = parameters // cls.usual_locations - (1 if cls.is_mixture else 0)
        return {"dim": mean_and_variance // 2 if cls.is_diagonal else mean_and_variance - 1}

    def _split(self, rows: "Tensor") -> _Components:
        numbers = rows.unflatten(-1, (self.components, -1))
        if self.is_mixture:
            numbers, log_weights = numbers[..., :-1], numbers[..., -1].log_softmax(-1)
        else:
            log_weights = rows.new_zeros(*rows.shape[:-1], 1)
        means, log_variances = numbers[..., : self.dim], numbers[..., self.dim :]
        variances = log_variances.clamp(-LOG_VARIANCE_LIMIT, LOG_VARIANCE_LIMIT).exp()
        return _Components(means, variances, log_weights)

    def similarity(self, a: "Tensor", b: "Tensor") -> "Tensor":
        """Return log sum_ij p_i q_j N(mean_i - mean_j; 0, var_i + var_j): expected likelihood."""
        p, q = self._split(a), self._split(b)
        gap = p.means[..., :, None, :] - q.means[..., None, :, :]  # [..., K, K, D]
        variance = p.variances[..., :, None, :] + q.variances[..., None, :, :]
        mahalanobis = (gap.square() / variance).sum(-1)
        log_normalizer = self.dim * (2 * math.pi * variance).log().mean(-1)
        log_density = -0.5 * (mahalanobis + log_normalizer)
        weighted = log_density + p.log_weights[..., :, None] + q.log_weights[..., None, :]
        return weighted.logsumexp((-2, -1))

    def initial_rows(self, words: int, settings: Hyperparameters, random: "Generator") -> "Tensor":
        """Draw small random means, with unit variances and equal weights."""
        import torch

        components = torch.zeros(words, self.components, self.width // self.components)
        means = torch.randn(words, self.components, self.dim, generator=random) * 0.1
        components[..., : self.dim] = means
        return components.flatten(1)


class Word2Gauss(Gaussians):
    usual_dim = 49


class DiagonalWord2Gauss(Gaussians):
    usual_dim = 25
    is_diagonal = True


class Word2GM(Gaussians):
    usual_dim = 23
    usual_locations = 2
    is_mixture = True


class DiagonalWord2GM(Word2GM):
    usual_dim = 12
    is_diagonal = True

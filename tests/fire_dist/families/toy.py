"""A family in one file: a vector with no negative part, and a bias."""

import torch

from fire_dist.families.base import Column, Trainable


class Toy(Trainable):
    usual_dim = 7

    @property
    def parts(self):
        return {"vector": self.dim, "bias": 1}

    @classmethod
    def sizes_for(cls, parameters):
        return {"dim": parameters - 1}

    def initial_rows(self, words, settings, random):
        return 0.1 * torch.rand(words, self.width, generator=random)

    def similarity(self, a, b):
        products = (self.part(a, "vector") * self.part(b, "vector")).sum(-1)
        return products + (self.part(a, "bias") + self.part(b, "bias"))[..., 0]

    @property
    def columns(self):
        return [Column(low=0)] * self.dim + [Column()]

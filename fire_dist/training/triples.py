"""From token ids to SGNS triples, with tensor operations on the training device."""

import numpy as np
import torch
from torch import Generator, Tensor

from fire_dist.errors import UserError
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Text

TensorText = tuple[Tensor, Tensor]  # a `Text` on a device


def as_tensors(text: Text, device: torch.device) -> TensorText:
    tokens, ends = text
    return torch.from_numpy(tokens).to(device), torch.from_numpy(ends).to(device)


def keep_chances(counts: np.ndarray, threshold: float) -> np.ndarray:
    """Return min(1, (sqrt(p / t) + 1) t / p) for each word's frequency p, and 0 for <unk>."""
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    chances = np.minimum(np.sqrt(ratio) + ratio, 1)
    chances[0] = 0
    return chances


def alias_table(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `stay` [n] and `alias` [n] for sampling by weights [n], by Walker's alias method.

    To sample, draw a column uniformly. Take it with the probability `stay`, and else its `alias`.
    """
    stay = (weights * (len(weights) / weights.sum())).tolist()
    alias = list(range(len(weights)))
    light = [column for column in alias if stay[column] < 1]
    heavy = [column for column in alias if stay[column] >= 1]
    while light and heavy:
        column, donor = light.pop(), heavy[-1]
        alias[column] = donor
        stay[donor] -= 1 - stay[column]
        if stay[donor] < 1:
            light.append(heavy.pop())
    return np.array(stay), np.array(alias, np.int32)


class TripleMaker:
    """Subsampling, windows and negatives for a vocabulary with these `counts` [words]."""

    def __init__(self, counts: np.ndarray, settings: Settings, device: torch.device) -> None:
        assert settings.subsample, "the plan resolves it"
        self.settings, self.device = settings, device
        chances = keep_chances(counts, settings.subsample)
        self._keep = torch.tensor(chances, dtype=torch.float32, device=device)
        noise = np.where(counts > 0, counts.astype(np.float64) ** settings.noise_power, 0)
        noise[0] = 0
        self.stay, self.alias = (torch.from_numpy(each).to(device) for each in alias_table(noise))

    def generator(self, *key: int) -> Generator:
        """Return a random generator that depends only on the key, such as a seed and a round."""
        (seed,) = np.random.SeedSequence(key).generate_state(1, np.uint64)
        return Generator(self.device).manual_seed(int(seed))

    def _reach(self, places: Tensor, passages: Tensor, random: Generator) -> Tensor:
        """Count the later kept tokens in each one's window. Inputs and result are [kept]."""
        window = self.settings.window
        index = torch.arange(len(places), device=self.device)
        if self.settings.window_kind == "fixed":
            positions = places
            widths = torch.tensor(window, device=self.device)
        else:
            positions = index
            widths = torch.randint(1, window + 1, index.shape, generator=random, device=self.device)
        positions = positions + passages.long() * window  # a gap that no window spans
        return torch.searchsorted(positions, positions + widths, right=True) - index - 1

    def _pairs(self, text: TensorText, keep: Tensor, random: Generator) -> Tensor:
        tokens, ends = text
        draws = torch.rand(len(tokens), generator=random, device=self.device)
        places = (keep.index_select(0, tokens) > draws).nonzero()[:, 0]
        passages = ends.cumsum(0, dtype=torch.int32)[places] - ends[places].int()
        reach = self._reach(places, passages, random)

        earlier = torch.repeat_interleave(reach)  # [pairs], into the kept tokens
        first_pairs = reach.cumsum(0) - reach
        distances = torch.arange(1, len(earlier) + 1, device=self.device) - first_pairs[earlier]
        kept = tokens[places]
        return torch.stack([kept[earlier], kept[earlier + distances]], 1)

    def pairs(self, text: TensorText, random: Generator, subsample: bool = True) -> Tensor:
        """Return (earlier word, later word) for all kept tokens in one window: [pairs, 2]"""
        return self._pairs(text, self._keep if subsample else self._keep.ceil(), random)

    def some_pairs(self, text: TensorText, random: Generator) -> Tensor:
        """Return at least one of `pairs`, without subsampling if need be, or raise `UserError`."""
        for subsample in True, False:  # in a tiny text, subsampling can leave nothing
            if len(pairs := self.pairs(text, random, subsample)):
                return pairs
        raise UserError(
            "a stretch of the corpus has no two known words on one line: is it one word a line?"
        )

    def negatives(self, count: int, random: Generator) -> Tensor:
        """Draw negatives [count] int32. A draw's integer part picks a column, the rest a side."""
        uniform = torch.rand(count, generator=random, device=self.device, dtype=torch.float64)
        draws = uniform * len(self.stay)
        columns = draws.int()
        stays = draws - columns < self.stay.index_select(0, columns)
        return torch.where(stays, columns, self.alias.index_select(0, columns))

    def fill(self, out: Tensor, pairs: Tensor, random: Generator) -> None:
        """Fill out [steps, triples, 2 + negatives] int32 with (centre, positive, negatives).

        The pairs [pairs, 2] are used both ways round, shuffled, and repeated if there are too few.
        """
        count, available = out.shape[0] * out.shape[1], 2 * len(pairs)
        order = torch.randperm(available, generator=random, device=self.device, dtype=torch.int32)
        order = order.repeat((count - 1) // available + 1)[:count]
        shuffled = torch.cat([pairs, pairs.flip(1)]).index_select(0, order)
        negatives = self.negatives(count * self.settings.negatives, random).view(-1, count)
        out.copy_(torch.cat([shuffled, negatives.T], 1).view(out.shape))

"""From token ids to SGNS triples, with tensor operations on the training device."""

import numpy as np
import torch
from torch import Tensor

from fire_dist.errors import UserError
from fire_dist.settings import Settings
from fire_dist.training.blocks import Text


def keep_chances(counts: np.ndarray, threshold: float) -> np.ndarray:
    """min(1, (sqrt(p / t) + 1) t / p) for a word of frequency p. <unk> is no word, and is never kept."""
    ratio = threshold * counts.sum() / np.maximum(counts, 1)
    chances = np.minimum(np.sqrt(ratio) + ratio, 1)
    chances[0] = 0
    return chances


def alias_table(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Walker's alias method: draw a column evenly, and take it with chance `stay`, else its `alias`."""
    stay, alias = (weights * (len(weights) / weights.sum())).tolist(), list(range(len(weights)))
    light, heavy = ([column for column in alias if (stay[column] < 1) == side] for side in (True, False))
    while light and heavy:
        column, donor = light.pop(), heavy[-1]
        alias[column] = donor
        stay[donor] -= 1 - stay[column]
        if stay[donor] < 1:
            light.append(heavy.pop())
    return np.array(stay), np.array(alias, np.int32)


class TripleMaker:
    def __init__(self, counts: np.ndarray, settings: Settings, device: torch.device) -> None:
        assert settings.subsample, "the plan resolves it"
        self.settings, self.device = settings, device
        self._keep = torch.tensor(keep_chances(counts, settings.subsample), dtype=torch.float32, device=device)
        weights = np.where(counts > 0, counts.astype(np.float64) ** settings.noise_power, 0)
        weights[0] = 0
        self._stay, self._alias = (torch.from_numpy(part).to(device) for part in alias_table(weights))

    def generator(self, *key: int) -> torch.Generator:
        """Randomness is a function of the seed and a counter."""
        seed = np.random.SeedSequence(key).generate_state(1, np.uint64)[0]
        return torch.Generator(self.device).manual_seed(int(seed))

    def pairs(self, text: Text, random: torch.Generator, subsample: bool = True) -> tuple[Tensor, Tensor]:
        """The earlier and the later word of every pair of kept tokens that share a window."""
        tokens, ends = (torch.from_numpy(part).to(self.device) for part in text)
        chances, window = self._keep.index_select(0, tokens), self.settings.window
        draws = torch.rand(len(tokens), generator=random, device=self.device) if subsample else 0
        places = (chances > draws).nonzero()[:, 0]
        kept, passages = tokens[places], ends.cumsum(0, dtype=torch.int32)[places] - ends[places].int()
        index = torch.arange(len(kept), device=self.device)
        if self.settings.window_kind == "fixed":
            positions, widths = places, torch.tensor(window, device=self.device)
        else:
            positions, widths = index, torch.randint(1, window + 1, index.shape, generator=random, device=self.device)
        positions = positions + passages.long() * window  # a gap that no window spans
        reach = torch.searchsorted(positions, positions + widths, right=True) - index - 1  # [kept] later partners
        earlier = torch.repeat_interleave(reach)
        later = torch.arange(len(earlier), device=self.device) + (index + 1 + reach - reach.cumsum(0))[earlier]
        return kept[earlier], kept[later]

    def negatives(self, count: int, random: torch.Generator) -> Tensor:
        draws = torch.rand(count, generator=random, device=self.device, dtype=torch.float64) * len(self._stay)
        columns = draws.int()
        stays = draws - columns < self._stay.index_select(0, columns)
        return torch.where(stays, columns, self._alias.index_select(0, columns))

    def triples(self, text: Text, count: int, random: torch.Generator) -> Tensor:
        """[count, 2 + negatives] int32: the text's pairs both ways round and shuffled, repeated if they are too few."""
        earlier, later = self.pairs(text, random)
        if not len(earlier):  # in a tiny text, subsampling can leave nothing
            earlier, later = self.pairs(text, random, subsample=False)
        if not len(earlier):
            raise UserError("a stretch of the corpus has no two known words on one line: is it one word a line?")
        order = torch.randperm(2 * len(earlier), generator=random, device=self.device, dtype=torch.int32)
        order = order.repeat(-(-count // len(order)))[:count]
        centres, positives = (torch.cat(way).index_select(0, order) for way in ((earlier, later), (later, earlier)))
        negatives = self.negatives(count * self.settings.negatives, random).view(-1, count)
        return torch.stack([centres, positives, *negatives], 1)

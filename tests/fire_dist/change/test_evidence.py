from dataclasses import dataclass

import numpy as np
import pytest

from fire_dist.change.evidence import FEWEST_STRETCHES, gaps, permutation_test

STRETCHES, WORDS, DIM = 40, 30, 8


@dataclass
class Drawn:
    """A period whose contexts are noise. The first word's are moved."""

    seed: tuple
    moved: float = 0
    stretches: int = STRETCHES

    def by_stretch(self, row):
        random = np.random.default_rng([*self.seed, row])
        count = self.stretches if row < 10 else random.integers(2, 12)  # most words are rare
        stretches = np.sort(random.choice(self.stretches, count, replace=False))
        contexts = random.normal(0, 1 + row % 3, (count, DIM)).astype(np.float32)
        contexts[:, 0] += self.moved * (row == 0)
        return stretches, contexts


def test_gaps_are_welch_s():
    contexts = np.random.default_rng(0).normal(3, 1, (20, DIM))
    is_new = np.arange(20) >= np.array([[7], [FEWEST_STRETCHES - 1]])
    squared, expected = gaps(contexts, is_new.astype(np.float32))
    a, b = contexts[:7], contexts[7:]
    assert squared[0] == pytest.approx(np.square(a.mean(0) - b.mean(0)).sum(), rel=1e-5)
    variances = a.var(0, ddof=1) / len(a) + b.var(0, ddof=1) / len(b)
    assert expected[0] == pytest.approx(variances.sum(), rel=1e-5)
    assert np.isnan([squared[1], expected[1]]).all()


def test_a_moved_word_leads_though_rare_ones_lie_further_apart():
    old, new = Drawn((0, 0)), Drawn((0, 1), moved=2)
    evidence = permutation_test(old, new, np.arange(WORDS), seed=0)
    apart = [
        np.linalg.norm(old.by_stretch(row)[1].mean(0) - new.by_stretch(row)[1].mean(0))
        for row in range(WORDS)
    ]
    assert np.argmax(apart) >= 10
    assert np.nanargmax(evidence.scores) == 0
    assert evidence.p_values[0] == pytest.approx(1 / 200)
    assert evidence.distances[0] == pytest.approx(2, abs=0.5)


def test_the_error_rate_holds_for_all_words_together():
    least = np.array(
        [
            np.nanmin(
                permutation_test(Drawn((n, 0)), Drawn((n, 1), 0, 15), np.arange(WORDS), n).p_values
            )
            for n in range(100)
        ]
    )
    assert (least <= 0.05).mean() <= 0.1
    assert 0.35 < (least <= 0.5).mean() < 0.65

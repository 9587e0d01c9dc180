from collections import Counter
from itertools import islice

import numpy as np
import pytest
import torch

from fire_dist import UserError
from fire_dist.families.settings import Settings
from fire_dist.text.tokenizer import PASSAGE_END
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.blocks import Blocks
from fire_dist.training.optimizers import one_cycle
from fire_dist.training.plan import Plan, make_plan
from fire_dist.training.sampler import Sampler, held_out_triples
from fire_dist.training.triples import TripleMaker, alias_table, keep_chances
from tests.helpers import QUICK, write_dataset

CPU = torch.device("cpu")


def stream(dataset, plan, steps, first=0, rank=0, workers=1):
    return torch.stack(
        list(islice(Sampler(dataset, plan, CPU, rank, workers).batches(first), steps))
    )


def pairs(ids, ends, **settings):
    maker = TripleMaker(np.ones(max(ids) + 1, int), Settings(subsample=1, **settings), CPU)
    earlier, later = maker.pairs(
        (np.array(ids, np.int32), np.array(ends, bool)), maker.generator(0)
    )
    return list(zip(earlier.tolist(), later.tolist(), strict=True))


def test_the_fixed_window_counts_dropped_tokens_and_stops_at_a_passage_s_end():
    found = pairs([1, 0, 2, 3, 4, 5], [0, 0, 0, 1, 0, 1], window=2, window_kind="fixed")
    assert found == [(1, 2), (2, 3), (4, 5)]


def test_the_shrunk_window_skips_dropped_tokens_and_thins_out_evenly():
    ids = np.ravel([np.arange(1, 20_001), np.zeros(20_000, int)], "F")
    distances = Counter(
        b - a for a, b in pairs(ids, np.zeros(len(ids)), window=4, window_kind="shrunk")
    )
    assert [distances[d] / 20_000 for d in range(1, 6)] == pytest.approx(
        [1, 0.75, 0.5, 0.25, 0], abs=0.015
    )


def test_subsampling_follows_the_formula():
    chances = keep_chances(np.array([0, 400, 99_599, 1]), 1e-3)
    assert chances[[0, 1, 3]].tolist() == pytest.approx([0, (2 + 1) / 4, 1])


def test_one_huge_weight_leaves_the_others_their_chance():
    weights = np.array([0, 1e9, *[1] * 1000])
    stay, alias = alias_table(weights)
    chances = (stay + np.bincount(alias, 1 - stay, len(stay))) / len(stay)
    np.testing.assert_allclose(chances, weights / weights.sum(), rtol=1e-6)


def test_negatives_follow_the_power_of_counts_past_32_bits():
    counts = np.array([2**33, 2**32 + 5, 2**31 + 5, 0, 2**28])
    maker = TripleMaker(counts, Settings(subsample=1, noise_power=0.75), CPU)
    drawn = np.bincount(maker.negatives(200_000, maker.generator(0))) / 200_000
    weights = np.append(0, counts[1:] ** 0.75)
    np.testing.assert_allclose(drawn, weights / weights.sum(), atol=0.004)
    assert drawn[[0, 3]].tolist() == [0, 0]


@pytest.mark.parametrize(("batch", "workers"), [(500, 2), (500, 3), (37, 20), (2, 3)])
def test_the_workers_shares_are_one_worker_s_batch(dataset, batch, workers):
    plan = make_plan(dataset, Settings(**QUICK | {"batch": batch, "triples": 5000}))
    shares = [stream(dataset, plan, 25, rank=rank, workers=workers) for rank in range(workers)]
    assert torch.equal(torch.cat(shares, 1), stream(dataset, plan, 25))


def test_the_stream_resumes_anywhere_and_follows_the_seed(dataset):
    plan = make_plan(dataset, Settings(**QUICK | {"triples": 5000}))
    edge = Sampler(dataset, plan, CPU).round_steps
    whole = stream(dataset, plan, 2 * edge + 5)
    for first in 4, edge, edge + 1:
        assert torch.equal(stream(dataset, plan, 4, first), whole[first : first + 4])
    assert not torch.equal(whole[:4], whole[edge : edge + 4])
    other = make_plan(dataset, Settings(**QUICK | {"triples": 5000, "seed": 1}))
    assert not torch.equal(stream(dataset, other, 4), whole[:4])
    assert stream(dataset, plan, 2, first=2**31 - 1).shape == (2, 500, 3)


def unique_word_dataset(folder, shard_sizes):
    """Token i is word 1 + i // 100, so that a triple tells where in the corpus it came from."""
    ids = np.arange(sum(shard_sizes)) // 100 + 1
    shards = [
        (part, np.zeros(len(part), np.uint8)) for part in np.split(ids, np.cumsum(shard_sizes)[:-1])
    ]
    counts = np.bincount(ids)
    return write_dataset(folder, shards, Vocabulary(list(map(str, range(len(counts)))), counts))


def test_unequal_shards_are_sampled_evenly_and_mixed(tmp_path):
    dataset = unique_word_dataset(tmp_path, [30, 19_000, 970])
    plan = make_plan(
        dataset, Settings(**QUICK | {"holdout": 0, "triples": 1_000_000, "batch": 1000})
    )
    centres = stream(dataset, plan, 1000)[..., 0]
    shares = np.bincount(centres.ravel())[1:] / centres.numel() * 200
    assert shares.min() > 0.8
    assert shares.max() < 1.2
    assert len(centres[0].unique()) > 150


def test_three_workers_share_two_documents_in_proportion(tmp_path):
    ids, ends = np.repeat([1, 2], [60, 180]), np.zeros(240, np.uint8)
    ends[59] = PASSAGE_END
    dataset = write_dataset(tmp_path, [(ids, ends)], Vocabulary(["<unk>", "a", "b"], [0, 60, 180]))
    plan = make_plan(dataset, Settings(**QUICK | {"holdout": 0}))
    for rank in range(3):
        centres = stream(dataset, plan, 100, rank=rank, workers=3)[..., 0]
        assert (centres == 1).float().mean() == pytest.approx(0.25, abs=0.02)


def test_held_out_text_is_never_trained_on(tmp_path):
    dataset = unique_word_dataset(tmp_path, [25_600])
    settings = Settings(**QUICK | {"holdout": 0.1, "triples": 400_000})
    blocks, plan = Blocks(dataset, 0.1), make_plan(dataset, settings)
    outside = set(blocks.read(blocks.training)[0].tolist())
    only_held_out = set(blocks.read(blocks.held_out)[0].tolist()) - outside
    assert len(only_held_out) >= 10
    assert set(stream(dataset, plan, 800)[..., :2].unique().tolist()) == outside
    assert only_held_out <= set(held_out_triples(dataset, settings, 20_000)[:, 0].tolist())


def test_a_corpus_without_pairs_is_refused(tmp_path):
    dataset = write_dataset(
        tmp_path,
        [(np.ones(50, int), np.full(50, 2, np.uint8))],
        Vocabulary(["<unk>", "a"], [0, 50]),
    )
    with pytest.raises(UserError, match="no two known words"):
        make_plan(dataset, Settings())


@pytest.mark.parametrize("steps", [1, 2, 10, 57])
def test_the_schedule_is_torch_s_one_cycle(steps):
    optimizer = torch.optim.AdamW([torch.zeros(1, requires_grad=True)])
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, 0.005, steps, div_factor=1, final_div_factor=20
    )
    for step in range(steps):
        group = optimizer.param_groups[0]
        assert one_cycle(step, steps, 0.005, 20) == pytest.approx((group["lr"], group["betas"][0]))
        optimizer.step()
        schedule.step()


def test_the_schedule_past_32_bits():
    plan = Plan(Settings(learning_rate=0.01, final_divisor=20), 163_840, 2**32, 1.0)
    earlier, later = (one_cycle(2**31 + gap, plan.steps, 0.01, 20)[0] for gap in (-(10**6), 5))
    assert 0.0005 < later < earlier < 0.01
    assert plan.triples == 163_840 * 2**32

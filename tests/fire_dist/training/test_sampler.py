from collections import Counter
from itertools import islice
from unittest import mock

import numpy as np
import pytest
import torch

from fire_dist import UserError
from fire_dist.families.settings import Settings
from fire_dist.storage.dataset import Dataset
from fire_dist.text.tokenizer import PASSAGE_END
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.training.blocks import Blocks
from fire_dist.training.fused_triples import FusedTripleMaker
from fire_dist.training.optimizers import one_cycle
from fire_dist.training.plan import Plan, make_plan
from fire_dist.training.sampler import Sampler, held_out_triples
from fire_dist.training.texts import Texts
from fire_dist.training.triples import TripleMaker, alias_table, keep_chances
from tests.helpers import QUICK, wait_for, write_dataset

CPU = torch.device("cpu")


def stream(dataset, plan, steps, first=0, rank=0, workers=1):
    rounds = Sampler(dataset, plan, CPU, rank, workers).rounds(first)
    return torch.stack(list(islice((batch.clone() for each in rounds for batch in each), steps)))


@pytest.fixture(params=[TripleMaker, FusedTripleMaker])
def maker(request):
    def make(counts, **settings):
        return request.param(np.array(counts), Settings(**{"subsample": 1} | settings), CPU)

    return make


def pairs(maker, ids, ends):
    text = torch.tensor(ids, dtype=torch.int32), torch.tensor(ends, dtype=torch.bool)
    return list(map(tuple, maker.pairs(text, maker.generator(0)).tolist()))


def filled(maker, pair_count, steps, triples):
    """From the pairs (0, 1), (2, 3) and so on."""
    out = torch.full((steps, triples, 2 + maker.settings.negatives), -1, dtype=torch.int32)
    maker.fill(out, torch.arange(2 * pair_count, dtype=torch.int32).view(-1, 2), maker.generator(0))
    return out


def test_the_fixed_window_counts_dropped_tokens_and_stops_at_a_passage_s_end(maker):
    fixed = maker([1] * 6, window=2, window_kind="fixed")
    assert pairs(fixed, [1, 0, 2, 3, 4, 5], [0, 0, 0, 1, 0, 1]) == [(1, 2), (2, 3), (4, 5)]


def test_a_passage_may_end_on_a_dropped_token(maker):
    shrunk = maker([1] * 5, window=100)
    assert pairs(shrunk, [1, 2, 0, 3, 4], [0, 0, 1, 0, 1]) == [(1, 2), (3, 4)]


def test_the_shrunk_window_skips_dropped_tokens_and_thins_out_evenly(maker):
    ids = np.ravel([np.arange(1, 20_001), np.zeros(20_000, int)], "F")
    found = pairs(maker([1] * 20_001, window=4, window_kind="shrunk"), ids, np.zeros(len(ids)))
    distances = Counter(b - a for a, b in found)
    assert [distances[d] / 20_000 for d in range(1, 6)] == pytest.approx(
        [1, 0.75, 0.5, 0.25, 0], abs=0.015
    )


def test_tokens_are_kept_by_their_chance(maker):
    counts, ids = [0, 400, 99_599, 1], np.tile([1, 3], 20_000)
    found = pairs(maker(counts, subsample=1e-3, window=1), ids, np.zeros(len(ids)))
    assert Counter(a for a, _ in found) == pytest.approx({1: 15_000, 3: 20_000}, abs=200)


@pytest.mark.parametrize("optimizer", ["adamw", "adagrad"])
@pytest.mark.parametrize(("steps", "triples"), [(1, 7), (5, 3), (7, 1100), (3, 200)])
@pytest.mark.parametrize("pair_count", [1, 300, 3850, 9000])
def test_each_pair_is_used_both_ways_and_as_often_as_any(
    maker, optimizer, steps, triples, pair_count, monkeypatch
):
    monkeypatch.setattr("fire_dist.training.fused_triples.FEWEST_WORDS", 0)
    out = filled(
        maker([0, 5, 5], model="vectors", optimizer=optimizer, negatives=2),
        pair_count,
        steps,
        triples,
    )
    centres, positives, *negatives = out.flatten(0, 1).T
    assert torch.equal(centres ^ 1, positives)
    uses = centres.bincount(minlength=2 * pair_count)
    assert uses.max() - uses.min() <= 1
    assert set(torch.cat(negatives).tolist()) == {1, 2}
    assert not torch.equal(*negatives)


def test_only_a_sparse_step_of_vectors_has_runs():
    def distinct(**changes):
        settings = Settings(subsample=1, **changes)
        out = filled(FusedTripleMaker(np.ones(200_000, int), settings, CPU), 10**5, 50, 1024)[0]
        return int((out[:, 0].diff() != 2).sum()) + 1, len(out[:, 2].unique())

    for other in {"field": "potential"}, {"model": "vectors", "optimizer": "adamw"}:
        assert distinct(**other) == pytest.approx((1024, 1024), rel=0.02)
    assert distinct(model="vectors") == pytest.approx((1024 / 16, 1024 / 8), rel=0.04)


def test_subsampling_follows_the_formula():
    chances = keep_chances(np.array([0, 400, 99_599, 1]), 1e-3)
    assert chances[[0, 1, 3]].tolist() == pytest.approx([0, (2 + 1) / 4, 1])


def test_one_huge_weight_leaves_the_others_their_chance():
    weights = np.array([0, 1e9, *[1] * 1000])
    stay, alias = alias_table(weights)
    chances = (stay + np.bincount(alias, 1 - stay, len(stay))) / len(stay)
    np.testing.assert_allclose(chances, weights / weights.sum(), rtol=1e-6)


def test_negatives_follow_the_power_of_counts_past_32_bits(maker):
    counts = np.array([2**33, 2**32 + 5, 2**31 + 5, 0, 2**28])
    drawn = filled(maker(counts, noise_power=0.75), 1, 20, 10_000)[..., 2].ravel().bincount()
    drawn = drawn.numpy() / 200_000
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


def many_shards(folder, has_short_lines=slice(0), line=1):
    """64 shards. Token i is word 1 + i // 1000. Nearly all short lines have `line` words."""
    places = np.arange(320_000)
    ids, ends = places // 1000 + 1, np.zeros(320_000, np.uint8)
    is_end = (places % line == line - 1) & (places % 1000 != 500)
    ends[has_short_lines] = PASSAGE_END * is_end[has_short_lines]
    counts = np.bincount(ids)
    shards = list(zip(np.split(ids, 64), np.split(ends, 64), strict=True))
    dataset = write_dataset(folder, shards, Vocabulary(list(map(str, range(len(counts)))), counts))
    return dataset, make_plan(dataset, Settings(**QUICK | {"holdout": 0, "triples": 7_200_000}))


def test_a_worker_reads_only_about_its_share_of_the_shards(tmp_path):
    dataset, plan = many_shards(tmp_path)
    shares = []
    for rank in range(4):
        own = Dataset(tmp_path)
        with mock.patch.object(own, "shard", wraps=own.shard) as shard:
            shares.append(stream(own, plan, plan.steps, rank=rank, workers=4))
        assert 16 <= len({call.args for call in shard.call_args_list}) <= 24
    whole = stream(dataset, plan, plan.steps)
    assert torch.equal(torch.cat(shares, 1), whole)
    uses = whole[..., 0].ravel().bincount()[1:].float()
    assert (uses / uses.mean()).tolist() == pytest.approx([1] * 320, abs=0.3)  # 3.7 epochs


def test_a_stripe_whose_own_text_is_a_list_takes_other_text_too(tmp_path):
    is_a_list = np.arange(320_000) // 10_000 % 8 == 0  # all of the first two stripes
    dataset, plan = many_shards(tmp_path, is_a_list)
    centres = stream(dataset, plan, 3000)[..., 0]
    assert 0 < ((centres - 1) // 10 % 8 == 0).float().mean() < 0.005


def test_each_worker_has_both_halves_of_a_corpus_in_proportion_to_their_pairs(tmp_path):
    dataset, plan = many_shards(tmp_path, slice(160_000), line=4)
    # A token has 3 pairs in a long line, and (3 + 2 * 0.8 + 0.6) / 4 = 1.3 in a line of four.
    for rank in range(2):
        centres = stream(dataset, plan, 5000, rank=rank, workers=2)[..., 0]
        assert (centres <= 160).float().mean() == pytest.approx(1.3 / 4.3, abs=0.02)


def test_drawing_ahead_gives_the_same_rounds_and_does_not_wait_for_the_steps(dataset):
    plan = make_plan(dataset, Settings(**QUICK | {"triples": 5000}))
    sampler = Sampler(dataset, plan, CPU)
    sampler.draws_ahead = True
    with mock.patch.object(sampler.maker, "fill", wraps=sampler.maker.fill) as fill:
        rounds = sampler.rounds(0)
        first = next(rounds)
        wait_for(lambda: fill.call_count == 2 * len(sampler.stripes), seconds=60)
        ahead = torch.cat([first.clone(), next(rounds).clone(), next(rounds).clone()])
    assert torch.equal(ahead, stream(dataset, plan, len(ahead)))


@pytest.mark.parametrize(("room", "read_again"), [(10**9, 0), (2000, 3), (0, 10)])
def test_text_that_fits_on_the_device_is_read_once(dataset, room, read_again):
    blocks = Blocks(dataset, 0)
    texts, expected = Texts(blocks, CPU, room), blocks.read(range(10))
    texts.read(range(10))
    with mock.patch.object(dataset, "read", wraps=dataset.read) as read:
        text = texts.read(range(10))
    assert read.call_count == read_again
    assert all(map(np.array_equal, text, expected))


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

import numpy as np
import torch

from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.training.averaging import Averaging
from fire_dist.training.estimate import gpus_that_pay
from fire_dist.training.plan import Plan, Stage
from fire_dist.training.progress import Progress
from fire_dist.training.schedule import Schedule


class Twins:
    """A group of two. The other worker has `others` where this one has a value or a tensor."""

    size, is_leader = 2, True

    def __init__(self, others=lambda own: own):
        self.others = others

    def gather(self, value):
        return [value, self.others(value)]

    def begin_sum(self, tensor):
        return lambda: tensor.add_(self.others(tensor))


def merges(exchange_steps, steps=20_000, group=None, **execution):
    """The gaps between merges, where an exchange lasts as long as so many steps."""
    schedule = Schedule(
        Stage(Settings(), range(steps)), steps, Execution(**execution), group or Twins()
    )
    points, waited, reported = [0], 0, 0
    for step in filter(schedule.merges_at, range(1, steps + 1)):
        waited += max(exchange_steps - (step - points[-1]), 0)
        points.append(step)
        if schedule.reports_at(step):
            schedule.fit(Progress(step, 0.5, 1, {"kernel": step - reported, "exchange": waited}))
            waited, reported = 0, step
    return np.diff(points).tolist()


def test_local_steps_grow_until_they_hide_the_exchange():
    assert set(merges(50)[:-1]) == {64}
    assert merges(230)[:6] == [64, 64, 64, 64, 256, 256]
    assert set(merges(230)[4:-1]) == {256}


def test_a_stage_keeps_enough_merges():
    assert max(merges(10**6)) == 832


def test_neither_a_given_interval_nor_a_slow_worker_is_fitted():
    assert set(merges(230, sync_every=8)) == {8}
    assert max(merges(230, group=Twins(lambda share: 0.0))) == 64


def test_one_stall_changes_nothing():
    schedule = Schedule(Stage(Settings(), range(20_000)), 20_000, Execution(), Twins())
    for waited in 0, 0, 20, 0:
        schedule.fit(Progress(128, 0.5, 1, {"kernel": 1, "exchange": waited}))
    assert schedule.local_steps == 64


def test_copies_that_settle_by_themselves_stay_together():
    """Each interval ends on the best value plus noise. The other worker has the opposite noise."""
    rows, random = torch.zeros(1000, 1), torch.Generator().manual_seed(0)
    averaging = Averaging(rows, None, Twins(torch.neg), lambda rows: None)
    for _ in range(100):
        averaging.send()
        rows.normal_(generator=random)
        averaging.merge()
    assert rows.std() < 1.3


def test_the_end_is_the_mean_of_all_progress_within_the_bounds():
    rows = torch.tensor([[5.0, 0.5]])
    averaging = Averaging(rows, None, Twins(), lambda rows: rows.clamp_(min=0))
    for _ in range(3):
        averaging.send()
        rows.sub_(1)
        averaging.merge()
    averaging.finish()
    assert rows.tolist() == averaging.common.tolist() == [[2, 0]]


def test_more_gpus_pay_on_a_long_run_with_few_words():
    def paying(words, steps, batch):
        return gpus_that_pay(words, Plan(Settings(batch=batch), batch, steps, 1))

    assert paying(270_000, 60_000, 163_840) == 10
    assert paying(2_700_000, 60_000, 163_840) == 5
    assert paying(80_000, 1000, 8192) == 1

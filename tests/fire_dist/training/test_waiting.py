"""What would hold a GPU up: the host's waits for it, collectives, and checkpoints."""

import threading
from collections import Counter

import numpy as np
import pytest
import torch
from torch.overrides import TorchFunctionMode

import fire_dist
from fire_dist.kernels import backends
from fire_dist.storage import stored
from fire_dist.training.group import Group
from fire_dist.training.job import initial_rows
from fire_dist.training.loop import train
from fire_dist.training.meter import Meter
from fire_dist.training.optimizers import OPTIMIZERS
from fire_dist.training.table import ReplicatedTable, ShardedTable
from tests.helpers import VECTORS, make_job

# Each needs a number from the device, if only for the size of its result.
WAITS = {"item", "tolist", "cpu", "nonzero", "unique", "__bool__", "__int__", "__index__"}


class Calls(TorchFunctionMode):
    def __init__(self):
        self.names = Counter()

    def __torch_function__(self, function, types, arguments=(), keywords=None):
        self.names[function.__name__] += 1
        return function(*arguments, **keywords or {})


class CountingGroup(Group):
    exchanges = 0

    def exchange(self, rows, sending, receiving):
        self.exchanges += 1
        assert sending == receiving == [len(rows)]
        return rows.clone()


@pytest.mark.parametrize(
    ("table_class", "waits", "exchanges"), [(ReplicatedTable, 0, 0), (ShardedTable, 4, 2 * 128 + 4)]
)
def test_128_steps_hardly_wait_and_have_two_exchanges_each(
    dataset, tmp_path, table_class, waits, exchanges
):
    (stage,) = make_job(dataset, tmp_path, **VECTORS).plan.stages
    words, group = len(dataset.vocabulary), CountingGroup(torch.device("cpu"))
    state = OPTIMIZERS["adagrad"].initial_state(
        initial_rows(stage.settings, words), stage.settings.family
    )
    fused = backends.for_training(stage.settings, "cpu")
    table = table_class(state, None, stage, fused, group)
    meter, triples = Meter(table, 0), torch.randint(words, (128, 50, 3), dtype=torch.int32)
    batches = table.batches(iter([triples]))
    with Calls() as calls:
        for step in range(128):
            meter.add(table.step(next(batches), step))
    assert (sum(calls.names[name] for name in WAITS), group.exchanges) == (waits, exchanges)


def test_steps_go_on_while_a_checkpoint_is_written(dataset, model, tmp_path, monkeypatch):
    job, put = make_job(dataset, tmp_path, {"checkpoint_steps": 150}), stored.put
    may_write, seen = threading.Event(), []

    def slow_put(file, data):
        assert may_write.wait(60)
        return put(file, data)

    def report(progress):
        if progress.step == 200:
            seen.extend(job.run.checkpoint_steps())
            may_write.set()
        return progress.step == 300

    monkeypatch.setattr(stored, "put", slow_put)
    assert train(job, report=report) == 300
    assert (seen, job.run.checkpoint_steps()) == ([], [150, 300])
    job.run.prune(150, keep=2)
    train(job)  # from the copy of step 150, which the steps after it must not have reached
    assert np.array_equal(fire_dist.load(tmp_path).table, model.table)

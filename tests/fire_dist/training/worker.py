"""One gloo process. It runs the scenarios that test_workers.py wrote, and reports each end."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import torch.distributed as dist

from fire_dist import UserError
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.training import loop
from fire_dist.training.table import Table
from tests.helpers import make_job, stop_at


def fault(kind, rank):
    """Only the last worker is struck, after step 100."""
    step, put = Table.step, stored.put

    def poisoned(table, triples, number):
        if kind == "nan" and number == 130:
            table.state.rows[3] = float("nan")
        return step(table, triples, number)

    def killed(file, data):
        if kind == "kill" and file.parent.name.endswith("200") and file.name.startswith("moments"):
            os.kill(os.getpid(), 9)
        return put(file, data)

    is_last = rank == dist.get_world_size() - 1
    return mock.patch.object(Table, "step", poisoned if is_last else step), mock.patch.object(
        stored, "put", killed if is_last else put
    )


def main(folder, dataset, rank, size):
    dist.init_process_group(
        "gloo", f"file://{folder}/rendezvous-{size}", rank=rank, world_size=size
    )
    use_threads(1)
    for name, scenario in json.loads((folder / f"scenarios-{size}.json").read_text()):
        execution = {"checkpoint_steps": 100, "sync_every": scenario.get("sync_every", 1)}
        if rank == 0:  # it begins the run, and the others join
            make_job(dataset, folder / name, execution, **scenario["settings"])
        dist.barrier()
        job = make_job(dataset, folder / name, execution, **scenario["settings"])
        first, second = fault(scenario.get("fault"), rank)
        try:
            with first, second:
                end = loop.train(job, report=stop_at(scenario.get("stop", 10**9)))
        except UserError as error:
            end = str(error)
        (folder / f"{name}-{rank}.end").write_text(str(end))
        dist.barrier()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Dataset(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4]))

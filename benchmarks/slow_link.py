"""Two workers in network namespaces of their own, on a link as slow as the shipped cluster's.

On eight g6.2xlarge, by arithmetic, sending a teacher's table in single precision takes as long as
7 times 64 steps. The link here is slowed to that ratio. It needs `ip` and `tc`, and to run under
tests/isolated, as `make bench` does.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import torch.distributed as dist

from benchmarks.measuring import Target, table
from benchmarks.race import men_of
from benchmarks.sections import Inputs
from fire_dist.config.settings import Execution
from fire_dist.families.settings import Settings
from fire_dist.kernels.cpu.threads import use_threads
from fire_dist.loading import load_table_model
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.run import Run
from fire_dist.training import loop
from fire_dist.training.job import Job
from fire_dist.training.plan import make_plan
from fire_dist.training.progress import Progress

_STEPS_A_SENDING = 7 * 64
_JOIN = """
until ip link show eth0 >/dev/null 2>&1; do sleep 0.1; done
ip address add 10.78.0.{host}/24 dev eth0; ip link set eth0 up; ip link set lo up
tc qdisc add dev eth0 root tbf rate {bits}bit burst 256kb latency 50ms && exec "$@"
"""


def _job(dataset: Dataset, folder: Path) -> Job:
    plan = make_plan(dataset, Settings(field="potential"))
    return Job(dataset, Run(folder), plan, Execution())


def _train(job: Job) -> dict[str, float]:
    """Train on one core. Return the seconds of the teacher's steps, and of all steps by phase."""
    reports: list[Progress] = []

    def report(progress: Progress) -> bool:
        reports.append(progress)
        return False

    use_threads(1)
    loop.train(job, report=report)
    of_teacher = [each for each in reports if each.step <= job.plan.teacher_steps]
    return {
        "teacher": sum(sum(each.seconds.values()) for each in of_teacher),
        "all": sum(sum(each.seconds.values()) for each in reports),
        "exchange": sum(each.seconds["exchange"] for each in reports),
    }


@contextmanager
def _linked(command: list[str], bytes_a_second: float) -> Iterator[list[subprocess.Popen[bytes]]]:
    """Start the command twice, with its rank as a last argument, at the two ends of a link."""
    own, variables = os.readlink("/proc/self/ns/net"), os.environ | {"GLOO_SOCKET_IFNAME": "eth0"}
    with ExitStack() as stack:
        workers = []
        for rank in range(2):
            join = _JOIN.format(host=rank + 1, bits=round(8 * bytes_a_second))
            line = ["unshare", "--net", "sh", "-c", join, "sh", *command, str(rank)]
            workers.append(subprocess.Popen(line, env=variables, stdout=subprocess.PIPE))
            stack.callback(workers[-1].kill)
            while os.readlink(f"/proc/{workers[-1].pid}/ns/net") == own:
                time.sleep(0.05)
        ends = f"name eth0 netns {workers[0].pid} type veth peer name eth0 netns {workers[1].pid}"
        subprocess.run(["ip", "link", "add", *ends.split()], check=True)
        yield workers


def two_against_one(inputs: Inputs) -> None:
    """Train the default recipe on one worker, and on two with a fitted `sync_every`."""
    one, two = (_job(inputs.dataset, inputs.scratch / name) for name in ("one", "two"))
    one.begin()
    two.begin()
    alone = _train(one)
    step_of_two = alone["teacher"] / one.plan.teacher_steps / 2
    table_bytes = 4 * len(inputs.dataset.vocabulary) * one.plan.stages[0].settings.width
    rate = table_bytes / (_STEPS_A_SENDING * step_of_two)
    command = [sys.executable, "-m", __name__, inputs.dataset.folder.url, two.run.folder.url]
    with _linked(command, rate) as (leader, _):
        together = json.loads(leader.communicate()[0])

    print(f"The link carries {rate / 1e6:.1f} MB a second each way.\n")
    men = [men_of(inputs, load_table_model(job.run.teacher)) for job in (one, two)]
    share = together["exchange"] / together["all"]
    table(
        ["Workers", "Seconds of the steps", "In exchange", "MEN, `strict`"],
        [
            [1, f"{alone['all']:.0f}", "", f"{men[0]:.1f}"],
            [2, f"{together['all']:.0f}", f"{share:.0%}", f"{men[1]:.1f}"],
        ],
    )
    inputs.targets.append(Target("Share of exchange on a slow link", share, at_most=0.15))
    inputs.targets.append(Target("Points of MEN that it costs", men[0] - men[1], at_most=0.5))


if __name__ == "__main__":
    dataset_folder, run_folder, own_rank = sys.argv[1:]
    dist.init_process_group(
        "gloo", f"file://{run_folder}.meeting", rank=int(own_rank), world_size=2
    )
    print(json.dumps(_train(_job(Dataset(dataset_folder), Path(run_folder)))))

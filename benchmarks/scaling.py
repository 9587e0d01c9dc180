"""What slows training down: a larger corpus, and other processes."""

import subprocess
import sys
from contextlib import ExitStack

from benchmarks.measuring import Target, table
from benchmarks.race import compile_kernels, train_timed
from benchmarks.sections import Inputs
from fire_dist.families.settings import Settings
from fire_dist.training.plan import make_plan
from jobs.engines.machine import local_cores
from preprocessing.prepare import prepare


def on_a_larger_corpus(inputs: Inputs) -> None:
    """Compare the default command's time for a triple, up to its senses, on wiki17 and wiki55."""
    if not inputs.data:
        print("This needs wiki55, in FIRE_DIST_TEST_DATA.\n")
        return
    compile_kernels(inputs)
    texts = [inputs.corpus, str(inputs.data / "data/wiki-more")]
    rows, times = [], []
    for dataset in inputs.dataset, prepare(texts, inputs.scratch / "wiki55"):
        plan = make_plan(dataset, Settings(field="potential"))
        taken, _ = train_timed(dataset, inputs.scratch / "default-of-two")
        times.append(taken / plan.triples)
        sizes = f"{dataset.tokens:,}", f"{len(dataset.vocabulary):,}", plan.settings.teacher_dim
        rows.append([*sizes, f"{taken:.0f} s", f"{1e9 * times[-1]:.0f} ns"])
    table(["Tokens", "Words", "Dimensions", "Up to the senses", "For a triple"], rows)
    what = "Time for a triple on wiki55, against wiki17"
    inputs.targets.append(Target(what, times[1] / times[0], at_most=1.15))


def beside_busy_processes(inputs: Inputs) -> None:
    """Time a short run of `vectors`, with one more busy process than there are cores."""
    compile_kernels(inputs)
    cores, times = local_cores(), {}
    with ExitStack() as stack:
        for _ in range(cores + 1):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        for threads in 1, cores:
            flags = "--recipe=vectors", "--triples=100M", f"--threads={threads}"
            times[threads], _ = train_timed(inputs.dataset, inputs.scratch / "busy", *flags)
    table(
        ["Threads", "Wall time"], ([threads, f"{taken:.0f} s"] for threads, taken in times.items())
    )
    what = f"Beside {cores + 1} busy processes, {cores} threads against one"
    inputs.targets.append(Target(what, times[cores] / times[1], at_most=1))

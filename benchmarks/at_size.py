"""Time and memory of `prepare`, and of every stage of the default recipe, at size."""

import shutil
from pathlib import Path

from benchmarks.generated import WACKY_KNEE, WACKY_WORDS, make_dataset, make_text
from benchmarks.measuring import FIRE_DIST, table
from benchmarks.processes import Phase, watched
from benchmarks.sections import Inputs
from fire_dist.families.settings import Settings
from fire_dist.training.plan import make_plan

_TOKENS, _TOPICS, _TRIPLES = 3 * 10**9, 200, 10**9
_MEMORY = "Peak private memory of one process"
# Each stage after the first, by the line of the log with which it begins.
_STAGES = {
    "training the teacher": "The teacher's steps",
    "refining": "Refining, subwords and the map",
    "training from step": "Tuning the field",
    "finding senses": "Senses",
}


def _prepare(scratch: Path, size: int) -> Phase:
    make_text(scratch / "text", size)
    command = [*FIRE_DIST, "prepare", scratch / "text", "--out", scratch / "prepared"]
    (whole,) = watched(command, scratch / "log")
    shutil.rmtree(scratch / "prepared")
    return whole


def long_lines(inputs: Inputs) -> None:
    sizes = {"100 MB": 10**8, "1 GB": 10**9}
    measured = {name: _prepare(inputs.scratch, size) for name, size in sizes.items()}
    rows = ([name, f"{taken:.0f} s", f"{peak:.0f} MB"] for name, (taken, peak) in measured.items())
    table(["`prepare` of one line of", "Time", _MEMORY], rows)


def default_recipe(inputs: Inputs) -> None:
    """Train briefly on 3B generated tokens. Only the steps would take longer at the full length."""
    scratch = inputs.scratch
    dataset = make_dataset(scratch / "huge", _TOKENS, WACKY_WORDS, _TOPICS, WACKY_KNEE)
    command = [*FIRE_DIST, "train", dataset.folder, "--out", scratch / "huge-run", "--tasks="]
    full = make_plan(dataset, Settings(field="potential"))
    length = ["--triples", _TRIPLES, "--batch", full.batch]
    phases = watched([*command, *length], scratch / "log", list(_STAGES))
    longer = full.triples / _TRIPLES
    names, factors = ["Starting", *_STAGES.values()], [1, longer, 1, longer, 1]
    rows = (
        [name, f"{taken:,.0f} s", f"{peak:,.0f} MB", f"{factor * taken / 60:,.0f} min"]
        for name, (taken, peak), factor in zip(names, phases, factors, strict=True)
    )
    header = f"Time, for {_TRIPLES:,} triples", _MEMORY, f"Estimate for all {full.triples:,}"
    table(["Stage", *header], rows)

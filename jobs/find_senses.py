"""`find-senses`: a run's last stage, alone."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from fire_dist.induction.settings import SenseSettings
from fire_dist.storage.location import PathLike
from fire_dist.storage.lock import exclusive
from fire_dist.storage.run import Run
from fire_dist.training import senses
from jobs.engines.choice import engine_for_tasks


def find_in_run(
    path: PathLike,
    words: Sequence[str],
    given: Mapping[str, Any],
    engine: str | None = None,
    workers: int | None = None,
) -> dict[str, int]:
    """Hold a run, and find the senses of some of its words, or of all."""
    settings = SenseSettings.pick(given)
    senses.require_trained(Run(path))
    with exclusive(Run(path).folder) as held, engine_for_tasks(engine) as opened:
        executor = partial(opened.execute, limit=workers)
        return senses.find_senses(
            Run(held), executor, settings, words, always_in_tasks=bool(engine)
        )

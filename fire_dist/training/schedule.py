"""When the workers merge their copies, report and save."""

import logging
import math
import time

from fire_dist.config.settings import Execution
from fire_dist.training.group import Group
from fire_dist.training.optimizers import Copies
from fire_dist.training.plan import Stage
from fire_dist.training.progress import Progress

log = logging.getLogger(__name__)

FEWEST_MERGES = 24  # in a stage, where `sync_every` is fitted
_FIRST_LOCAL_STEPS = 64
_MOST_EXCHANGE = 0.1  # of the time
_REPORTS = 200  # in a run, at least
_MOST_STEPS_A_REPORT = 100


def copies_of(execution: Execution, workers: int) -> Copies:
    """Return a copy of the table for each worker if they take local steps, and else one in all."""
    local_steps = execution.sync_every or _FIRST_LOCAL_STEPS
    return Copies(workers, local_steps) if workers > 1 and local_steps > 1 else Copies()


def most_local_steps(stage: Stage) -> int:
    """Return the longest interval between merges that `Schedule.fit` may choose."""
    return _FIRST_LOCAL_STEPS * max(len(stage.steps) // FEWEST_MERGES // _FIRST_LOCAL_STEPS, 1)


class Schedule:
    """One stage's intervals. Reports and checkpoints fall on merges, so they change no result."""

    def __init__(self, stage: Stage, run_steps: int, execution: Execution, group: Group) -> None:
        self._stage, self._execution, self._group = stage, execution, group
        self.local_steps = copies_of(execution, group.size).local_steps
        self._report_steps = min(run_steps / _REPORTS, _MOST_STEPS_A_REPORT)
        self._checkpoint_steps = execution.checkpoint_steps or run_steps
        self._origin = 0  # the step from which the intervals count
        self._last_share: float | None = None  # of the time in exchange
        self._saved_at = time.monotonic()

    def _is_due(self, step: int, interval: float) -> bool:
        if step == self._stage.steps.stop:
            return True
        merges = math.ceil(interval / self.local_steps)
        return (step - self._origin) % (merges * self.local_steps) == 0

    def merges_at(self, step: int) -> bool:
        return self._is_due(step, 1)

    def reports_at(self, step: int) -> bool:
        return self._is_due(step, self._report_steps) or self.saves_at(step)

    def saves_at(self, step: int) -> bool:
        return self._is_due(step, self._checkpoint_steps)

    @property
    def is_checkpoint_overdue(self) -> bool:
        if self._execution.checkpoint_steps:
            return False
        return time.monotonic() - self._saved_at > self._execution.checkpoint_seconds

    def note_checkpoint(self) -> None:
        self._saved_at = time.monotonic()

    def fit(self, progress: Progress) -> None:
        """Merge less often if the steps do not hide the exchange. Every worker calls this."""
        if self._execution.sync_every or self._group.size == 1:
            return
        if self._last_share is None:  # the first steps include compiling. The next alone decide
            self._last_share = 1.0
            return
        # The others also wait for the slowest worker, and fewer merges would not help with that.
        latest = min(self._group.gather(progress.exchange_share))
        share, self._last_share = min(latest, self._last_share), latest  # one stall says nothing
        if share <= _MOST_EXCHANGE:
            return
        hiding = self.local_steps / (1 - share)  # so many steps take as long as an interval did
        wanted = _FIRST_LOCAL_STEPS * math.ceil(hiding / _FIRST_LOCAL_STEPS)
        fitted = min(wanted, most_local_steps(self._stage))
        if fitted > self.local_steps:
            self.local_steps, self._origin, self._last_share = fitted, progress.step, 0.0
            if self._group.is_leader:
                log.info(f"exchange took {share:.0%} of the time: sync_every is now {fitted}")

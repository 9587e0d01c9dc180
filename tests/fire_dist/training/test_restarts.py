import threading

import pytest
from ray.train.v2.api.exceptions import WorkerGroupError

from fire_dist import UserError
from fire_dist.training.progress import Progress
from fire_dist.training.restarts import _cause, train_with_restarts


def test_a_worker_s_failure_is_named_by_its_first_line():
    failure = WorkerGroupError(
        "Traceback\n...", {1: RuntimeError("CUDA error: out of memory\nCompile with DSA")}
    )
    assert _cause(failure) == "RuntimeError: CUDA error: out of memory"


@pytest.mark.parametrize(
    ("progresses", "max_failures", "failures"),
    [("", 10, 3), ("--x--x", 10, 9), ("xxxxx", 4, 5), ("x", 0, 1)],
)
def test_restarts_end_at_the_limit_or_when_nothing_comes_of_them(
    progresses, max_failures, failures
):
    script = iter(progresses)

    def attempt(show):
        if next(script, "-") == "x":
            show(Progress(1, 0.5, 1.0, {}))
        return OSError("no answer")

    with pytest.raises(
        UserError, match=f"failed {failures} times, at last with: OSError: no answer"
    ):
        train_with_restarts(attempt, lambda progress: None, threading.Event(), max_failures)

import threading

import pytest
from ray.exceptions import RayTaskError
from ray.train.v2.api.exceptions import ControllerError, WorkerGroupError

from fire_dist import UserError
from fire_dist.training.progress import Progress
from fire_dist.training.restarts import train_with_restarts


def last_words(failure):
    with pytest.raises(UserError) as raised:
        train_with_restarts(lambda show: failure, print, threading.Event(), 0)
    return str(raised.value).rpartition("at last with: ")[2]


def test_a_worker_s_failure_is_named_by_its_first_line():
    failure = WorkerGroupError(
        "Traceback\n...", {1: RuntimeError("CUDA error: out of memory\nCompile with DSA")}
    )
    assert last_words(failure) == "RuntimeError: CUDA error: out of memory"


def test_a_process_group_that_fails_to_start_shows_its_cause():
    remote = RayTaskError("execute", "Traceback\n...", RuntimeError("Gloo connectFullMesh failed"))
    assert last_words(ControllerError(remote)) == "RuntimeError: Gloo connectFullMesh failed"


def test_a_mistake_that_a_worker_finds_at_its_start_is_not_tried_again():
    failures = [ControllerError(RayTaskError("execute", "Traceback", UserError("no driver")))]
    with pytest.raises(UserError, match=r"^no driver$"):
        train_with_restarts(lambda show: failures.pop(), print, threading.Event(), 10)


def follow(reached_steps, max_failures):
    """Each attempt fails at its step, or at 0 before any. After them comes one that ends well."""
    steps = iter(reached_steps)

    def attempt(show):
        if step := next(steps, None):
            show(Progress(step, 0.5, 1.0, {}))
        return None if step is None else OSError("no answer")

    train_with_restarts(attempt, lambda progress: None, threading.Event(), max_failures)
    return list(steps)


def test_a_run_that_gets_further_outlives_any_number_of_failures():
    assert follow([step for far in range(1, 50) for step in (far, far, 0)], 3) == []


@pytest.mark.parametrize(
    ("reached_steps", "max_failures", "failures"),
    [([0] * 9, 10, 3), ([5] * 9, 4, 5), ([1, 2, 9, 8, 7, 8], 2, 3), ([1], 0, 1)],
)
def test_restarts_end_when_nothing_comes_of_them(reached_steps, max_failures, failures):
    with pytest.raises(UserError, match=f"failed {failures} times, at last with: OSError: no answ"):
        follow(reached_steps, max_failures)

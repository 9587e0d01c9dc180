from ray.train.v2.api.exceptions import WorkerGroupError

from fire_dist.training.on_ray import _cause


def test_a_worker_s_failure_is_named_by_its_first_line():
    failure = WorkerGroupError(
        "Traceback\n...", {1: RuntimeError("CUDA error: out of memory\nCompile with DSA")}
    )
    assert _cause(failure) == "RuntimeError: CUDA error: out of memory"

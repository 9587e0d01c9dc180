"""Which engine `--engine` means."""

import logging
import os

from fire_dist.config.settings import Execution
from fire_dist.errors import UserError
from jobs.engines.base import Engine

log = logging.getLogger(f"fire_dist.{__name__}")

# Ray reads these when it is imported.
_EMBEDDED_RAY = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # it stays on 127.0.0.1
    "RAY_worker_niceness": "0",  # another busy program does not starve its workers
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # one process fewer to start
    # It has no API server, and Ray Train would end each run by waiting 12 s for one. Nothing can
    # listen on port 0.
    "RAY_API_SERVER_ADDRESS": "http://127.0.0.1:0",
}
_IN_A_RAY_JOB = "RAY_JOB_CONFIG_JSON_ENV_VAR"  # a variable that `ray job submit` sets


def _names_a_dashboard() -> bool:
    """Return whether RAY_ADDRESS is an HTTP address, which only `ray job submit` can use."""
    return os.environ.get("RAY_ADDRESS", "").lower().startswith(("http://", "https://"))


def _cluster_address() -> str | None:
    return None if _names_a_dashboard() else os.environ.get("RAY_ADDRESS")


def uses_ray(execution: Execution) -> bool:
    if execution.engine == "local" and execution.fewest_workers > 1:
        raise UserError(
            f"the local engine has one training worker, not {execution.fewest_workers}: leave out "
            "--engine, or use --threads for more cores"
        )
    if execution.engine == "auto":
        return execution.most_workers > 1 or bool(
            _cluster_address() or os.environ.get(_IN_A_RAY_JOB)
        )
    return execution.engine == "ray"


def open_engine(execution: Execution) -> Engine:
    """Return the chosen engine, a context manager. It starts nothing until there is work."""
    if _names_a_dashboard() and execution.engine != "local":
        log.info("RAY_ADDRESS names a dashboard, so this runs here; `ray job submit` runs it there")
    if not uses_ray(execution):
        from jobs.engines.local import LocalEngine

        return LocalEngine()
    address = _cluster_address() or "local"
    if address == "local":
        os.environ.update(_EMBEDDED_RAY)
    from jobs.engines.on_ray import RayEngine

    return RayEngine(address, execution.fewest_workers)


def engine_for_tasks(name: str | None) -> Engine:
    """Return the engine that `--engine` names, for a command that trains nothing."""
    return open_engine(Execution.pick({"engine": name}))

"""Connecting to the Ray cluster that RAY_ADDRESS names, or starting an embedded one."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import ray

from fire_dist.errors import UserError
from fire_dist.storage.location import cache_folder

log = logging.getLogger(f"fire_dist.{__name__}")

# Even with no dashboard, this starts a server for Ray's usage module, which probes cloud metadata
# addresses. It is private, so pyproject.toml has an upper bound on Ray, and a test watches it.
API_SERVER_START = "ray._private.node.Node.start_api_server"
_STANDARD_ERROR = 2


@contextmanager
def _errors_to_log_file() -> Iterator[None]:
    """Send the descriptor of standard error, to which Ray's C++ writes, into a log file."""
    file = Path(cache_folder().url) / "ray.log"
    file.parent.mkdir(parents=True, exist_ok=True)
    original = os.dup(_STANDARD_ERROR)
    try:
        with file.open("ab") as log_file:
            os.dup2(log_file.fileno(), _STANDARD_ERROR)
        yield
    finally:
        os.dup2(original, _STANDARD_ERROR)
        os.close(original)


def _init(address: str, **options: int | bool) -> None:
    on_terminate = signal.getsignal(signal.SIGTERM)
    ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **options)
    if signal.getsignal(signal.SIGTERM) != on_terminate:  # on the main thread Ray puts in its own
        signal.signal(signal.SIGTERM, on_terminate)


def start_embedded(cores: int) -> None:
    log.info("starting Ray on this machine")
    with mock.patch(API_SERVER_START), _errors_to_log_file():
        _init("local", num_cpus=cores, include_dashboard=False)


def connect(address: str) -> None:
    try:
        _init(address)
    except ray.exceptions.AuthenticationError as error:
        raise UserError(
            f"the Ray cluster at {address} refused our token: {error.message}"
        ) from error
    except ConnectionError as error:
        raise UserError(
            f"no Ray cluster answers at RAY_ADDRESS={address}: start it, or unset that"
        ) from error

"""Waiting out a bucket's transient faults. Its client retries too, but only for a moment."""

import errno
import logging
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import fsspec

log = logging.getLogger(__name__)

Result = TypeVar("Result")

TRIES = 5
FIRST_WAIT_SECONDS = 1.0  # each is twice the last

# s3fs gives these numbers to S3's internal errors and to its requests to slow down.
_TRANSIENT_NUMBERS = (errno.EIO, errno.EBUSY, getattr(errno, "EREMOTEIO", errno.EIO))
# By name, since botocore, aiohttp and requests each have their own, and may not be installed.
_TRANSIENT_CLASSES = {
    "TimeoutError",
    "ConnectionError",
    "ClientConnectionError",
    "ClientPayloadError",
    "HTTPClientError",
    "IncompleteReadError",
}


class OutageError(OSError):
    """The storage did not answer. That says nothing about what it holds."""


def _is_transient(error: BaseException) -> bool:
    classes = {each.__name__ for each in type(error).__mro__}
    return bool(classes & _TRANSIENT_CLASSES) or getattr(error, "errno", None) in _TRANSIENT_NUMBERS


def retry(call: Callable[..., Result], *arguments: Any, **options: Any) -> Result:
    """Return a call's result, and make the call again after a transient error."""
    import tenacity  # slow to import, and only buckets need it

    def warn(state: tenacity.RetryCallState) -> None:
        error = state.outcome and state.outcome.exception()
        log.warning("the bucket did not answer, and is asked again: %.150r", error)

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        stop=tenacity.stop_after_attempt(TRIES),
        wait=tenacity.wait_exponential(FIRST_WAIT_SECONDS),
        before_sleep=warn,
    )
    try:
        return retrying(call, *arguments, **options)
    except tenacity.RetryError as last:
        error = last.last_attempt.exception()
        raise OutageError(
            f"the bucket did not answer {TRIES} times ({error!r:.200}): check the network and the "
            "endpoint, then run the same command again; finished work is kept"
        ) from error


class RetryingFileSystem:
    """Any file system, with each of its methods called through `retry`."""

    def __init__(self, plain: fsspec.AbstractFileSystem) -> None:
        self.plain = plain

    def __reduce__(self) -> tuple[Any, ...]:
        return RetryingFileSystem, (self.plain,)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.plain, name)
        return partial(retry, attribute) if callable(attribute) else attribute

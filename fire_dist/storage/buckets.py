"""Clients for object storage. They retry transient faults themselves; what is left gets advice."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import fsspec

from fire_dist.errors import UserError

# botocore reads these, unless the user has set them. gcsfs always tries six times, over 30 s.
_BOTOCORE = {
    "AWS_RETRY_MODE": "standard",
    "AWS_MAX_ATTEMPTS": "8",
    # It would ask a node for its credentials once, and then keep a throttled answer of none.
    "AWS_METADATA_SERVICE_NUM_ATTEMPTS": "5",
    "AWS_METADATA_SERVICE_TIMEOUT": "2",
}
_ANSWERS = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)


class BucketError(OSError):
    """A request failed. That says nothing about what the bucket holds."""


def _call(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Call a client's method. Each client has its own errors, which become the two kinds here."""
    try:
        return method(*arguments, **options)
    except (*_ANSWERS, UserError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # gcsfs's 403
            raise PermissionError(
                f"the bucket refused ({error!s:.200}): check the credentials, and that their role "
                "may list, read, write and delete its objects"
            ) from error
        raise BucketError(
            f"a request to the bucket failed ({error!r:.200}): check the network, the endpoint and "
            "the credentials, then run the same command again; finished work is kept"
        ) from error


class Client:
    """The fsspec file system of a protocol, whose methods raise only kinds of `OSError`."""

    def __init__(self, protocol: str) -> None:
        self._protocol = protocol
        if protocol.startswith("s3"):
            for name, value in _BOTOCORE.items():
                os.environ.setdefault(name, value)
        try:
            kind = fsspec.get_filesystem_class(protocol)
        except (ImportError, ValueError) as error:
            raise UserError(f"cannot open {protocol}:// URLs: {error}") from error
        # Other processes write to the same bucket, so a cached listing would go stale.
        self._plain = _call(kind, use_listings_cache=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return Client, (self._protocol,)

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self._plain, name)
        return partial(_call, attribute) if callable(attribute) else attribute

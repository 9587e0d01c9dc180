"""A node's copies of files in buckets. Each is named by its checksum."""

import os
from contextlib import suppress
from pathlib import Path

from fire_dist.errors import UserError
from fire_dist.storage import stored
from fire_dist.storage.location import Location, cache_folder

LIMIT = "FIRE_DIST_CACHE_GB"
_NAME_LENGTH = 64  # a copy that is still being written has a longer one
_USUAL_GB = 20  # WaCky's shards have 13


def _folder() -> Location:
    return cache_folder() / "shards"


def copy_of(receipt: stored.Receipt) -> Location:
    """Return where a file's copy is kept, and mark it as just used if it is there."""
    copy = _folder() / stored.digest(receipt)
    with suppress(OSError):  # a cache may also be read-only
        os.utime(copy.url)
    return copy


def _most_bytes() -> float:
    try:
        return 1e9 * float(os.environ.get(LIMIT) or _USUAL_GB)
    except ValueError as error:
        raise UserError(f"{LIMIT} must be a number of gigabytes, such as 20") from error


def trim() -> None:
    """Delete the copies that were used longest ago, until the others fit the limit.

    A process that has mapped one can go on reading it.
    """
    files = {}
    for file in Path(_folder().url).glob("?" * _NAME_LENGTH):
        with suppress(FileNotFoundError):  # other processes trim too
            files[file] = file.stat()
    excess = sum(each.st_size for each in files.values()) - _most_bytes()
    for file in sorted(files, key=lambda file: files[file].st_mtime):
        if excess <= 0:
            return
        with suppress(FileNotFoundError):
            if file.name != stored.digest(stored.receipt(file.read_bytes())):  # so it is not ours
                continue
            file.unlink()
        excess -= files[file].st_size

"""One writer for a folder. The claim ends with its process, so a killed job can start again."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from fire_dist.errors import UserError
from fire_dist.storage.buckets import BucketError
from fire_dist.storage.location import Location

HEARTBEAT_SECONDS = 3.0
LOCK = ".lock"
_GLANCE_SECONDS = 0.5  # `heartbeat` holds a free lock for far less than this


def _in_use(folder: Location) -> UserError:
    return UserError(
        f"{folder} is in use by another fire-dist process: wait for it, or use another --out"
    )


@contextmanager
def _file_lock(folder: Location) -> Iterator[Location]:
    file = folder / LOCK
    is_new, had_lock = not folder.exists(), file.exists()
    file.require_no_file_above()
    if file.is_folder() or _content(file):  # locking would empty it
        raise UserError(f"{file} is another program's: choose another folder")
    try:
        lock = filelock.FileLock(file.url).acquire(_GLANCE_SECONDS)
    except filelock.Timeout as error:
        raise _in_use(folder) from error
    with lock:
        try:
            yield folder
        finally:
            if not had_lock:
                Path(file.url).unlink(missing_ok=True)  # whoever waits then makes a new one
            if is_new:
                folder.remove_files([])


def _content(file: Location) -> bytes:
    with suppress(FileNotFoundError):
        return file.read()
    return b""


class LeaseLostError(UserError):
    """Another process has taken over a folder in a bucket."""


@dataclass(frozen=True)
class _Lease:
    """A bucket has no locks. The holder keeps rewriting a file; one that stands still is free."""

    folder: Location
    holder: bytes

    @property
    def _is_ours(self) -> bool:
        return _content(self.folder / LOCK).startswith(self.holder)

    def _require(self) -> None:
        if not self._is_ours:
            raise LeaseLostError(
                f"another process took over {self.folder} while this one was out of reach, so this "
                "one writes nothing more"
            )

    @property
    def guarded_folder(self) -> Location:
        folder = Location(self.folder)
        folder.guard = self._require
        return folder

    def take(self) -> None:
        file, trial = self.folder / LOCK, f".may-delete-{self.holder.decode()}"
        if before := _content(file):
            time.sleep(4 * HEARTBEAT_SECONDS)
            if _content(file) not in (before, b""):
                raise _in_use(self.folder)
        (self.folder / trial).write(b"")
        self.folder.remove_files([trial])  # a role that may not is refused before any work
        file.write(self.holder)
        time.sleep(HEARTBEAT_SECONDS / 3)  # of two that start together, the later write wins
        if not self._is_ours:
            raise _in_use(self.folder)

    def renew_until(self, released: threading.Event) -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with suppress(Exception):  # whatever the storage raises, the next beat tries again
                (self.guarded_folder / LOCK).write(self.holder + str(time.time()).encode())

    def release(self) -> None:
        with suppress(LeaseLostError, BucketError):  # then it is another's, or it lapses
            self.guarded_folder.remove_files([LOCK])


@contextmanager
def _leased(folder: Location) -> Iterator[Location]:
    lease, released = _Lease(folder, uuid.uuid4().hex.encode()), threading.Event()
    lease.take()
    heart = threading.Thread(target=lease.renew_until, args=[released], daemon=True)
    heart.start()
    try:
        yield lease.guarded_folder
    finally:
        released.set()
        heart.join()
        lease.release()


def exclusive(folder: Location) -> AbstractContextManager[Location]:
    """Hold a folder for writing, or raise `UserError` if another process does.

    The context gives the folder again. Write through that one: in a bucket it raises
    `LeaseLostError` once another process has taken over, as one may during an outage.
    A new folder into which nothing was written is removed again.
    """
    return _file_lock(folder) if folder.is_local else _leased(folder)


def heartbeat(folder: Location) -> object:
    """Return a value that changes every few seconds while any process holds the folder."""
    file = folder / LOCK
    if not folder.is_local:
        return _content(file)
    if not file.exists():
        return None
    try:
        with filelock.FileLock(file.url, blocking=False):
            return None
    except filelock.Timeout:
        return time.monotonic()


def is_held(folder: Location) -> bool:
    """Return whether a process holds the folder. In a bucket, a killed one seems to."""
    return bool(heartbeat(folder))

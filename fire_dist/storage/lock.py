"""One writer for a folder. The claim ends with its process, so a killed job can start again."""

import os
import signal
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import filelock

from fire_dist.errors import UserError
from fire_dist.storage.location import Location

HEARTBEAT_SECONDS = 3.0


def _in_use(folder: Location) -> UserError:
    return UserError(
        f"{folder} is in use by another fire-dist process: wait for it, or use another --out"
    )


@contextmanager
def _file_lock(folder: Location, remove_if_empty: bool) -> Iterator[None]:
    is_new = not folder.exists()
    file = folder / ".lock"
    try:
        lock = filelock.FileLock(file.url).acquire(blocking=False)
    except filelock.Timeout as error:
        raise _in_use(folder) from error
    with lock:
        try:
            yield
        finally:
            if remove_if_empty and is_new and folder.names() == [file.name]:
                file.remove()
                os.rmdir(folder.url)


@contextmanager
def _lease(folder: Location) -> Iterator[None]:
    """A bucket has no locks. The holder keeps rewriting a file; one that stands still is free."""
    file = folder / ".lock"
    holder = uuid.uuid4().hex.encode()
    released = threading.Event()

    def content() -> bytes:
        with suppress(FileNotFoundError):
            return file.read()
        return b""

    def beat() -> None:
        while not released.wait(HEARTBEAT_SECONDS):
            with suppress(Exception):  # whatever the storage raises, the next beat tries again
                if not (content() or holder).startswith(holder):  # taken over during an outage
                    os.kill(os.getpid(), signal.SIGTERM)
                    return
                file.write(holder + str(time.time()).encode())

    if before := content():
        time.sleep(4 * HEARTBEAT_SECONDS)
        if content() not in (before, b""):
            raise _in_use(folder)
    file.write(holder)
    time.sleep(HEARTBEAT_SECONDS / 3)  # of two that start together, the later write wins
    if content() != holder:
        raise _in_use(folder)
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        released.set()
        heart.join()
        if content().startswith(holder):
            file.remove()


@contextmanager
def exclusive(folder: Location, remove_if_empty: bool = False) -> Iterator[None]:
    """Hold a folder for writing, or raise `UserError` if another process does.

    Args:
        folder: It is made if need be.
        remove_if_empty: Leave no new folder behind if nothing was written into it.
    """
    with _file_lock(folder, remove_if_empty) if folder.is_local else _lease(folder):
        yield

"""A file or folder on the local disk or in object storage."""

import glob
import os
import uuid
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Union

import fsspec
from fsspec.core import strip_protocol
from fsspec.spec import AbstractBufferedFile

from fire_dist.errors import UserError
from fire_dist.storage import buckets

PathLike = Union[str, "os.PathLike[str]", "Location"]

PARTIAL = ".partial"  # ends the name of a file that is still being written
_BLOCK_BYTES = 2**24  # of a bucket's file that one request fetches


class Location:
    """An absolute local path or an fsspec URL, so that it means the same in every worker.

    Attributes:
        guard: Is called before each change in a bucket, and raises if that must not be made. All
            that lies below a folder has its guard, in whichever process.
    """

    def __init__(self, where: PathLike) -> None:
        self.guard: Callable[[], None] | None = getattr(where, "guard", None)
        text = str(where).removeprefix("file://")
        if not text:  # it would mean the working directory
            raise UserError("a path is empty: is a shell variable unset?")
        self.is_local = "://" not in text
        if self.is_local:
            self.url = os.path.abspath(os.path.expanduser(text))
        else:
            self.url = text.rstrip("/")

    def __str__(self) -> str:
        return self.url

    def __repr__(self) -> str:
        return f"Location({self.url!r})"

    def __truediv__(self, name: str) -> "Location":
        below = Location(f"{self.url}/{name}")
        below.guard = self.guard
        return below

    @property
    def path(self) -> str:
        """Without the protocol, as the file system lists it."""
        return self.url if self.is_local else strip_protocol(self.url)

    @property
    def name(self) -> str:
        return os.path.basename(self.url)

    @property
    def parent(self) -> "Location":
        return Location(os.path.dirname(self.url))

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        if self.is_local:
            return fsspec.filesystem("file")
        return buckets.Client(self.url.partition("://")[0])

    def _kind(self) -> str | None:
        """Return "file", "directory" or None. fsspec's `exists` would take an outage for a no."""
        try:
            return self.fs.info(self.url)["type"]
        except (FileNotFoundError, NotADirectoryError):
            return None

    def exists(self) -> bool:
        return self._kind() is not None

    def is_folder(self) -> bool:
        return self._kind() == "directory"

    def names(self) -> list[str]:
        """Return a folder's entries in order, or none if there is no such folder."""
        try:
            paths = {path.rstrip("/") for path in self.fs.ls(self.url, detail=False)}
        except (FileNotFoundError, NotADirectoryError):
            return []
        paths.discard(self.path)  # a file lists itself, and a bucket may list a folder's marker
        return sorted(map(os.path.basename, paths))

    def size(self) -> int:
        return self.fs.size(self.url)

    def open(self, block_bytes: int = _BLOCK_BYTES) -> IO[bytes]:
        if self.is_local:
            return self.fs.open(self.url, "rb")
        # This class fetches each block through `self.fs`, so that its errors are ours too.
        return AbstractBufferedFile(self.fs, self.url, "rb", block_bytes, size=self.size())

    def read(self) -> bytes:
        return self.fs.cat_file(self.url)

    def _change_bucket(self, change: Callable[..., object], *arguments: object) -> None:
        if self.guard:
            self.guard()
        change(*arguments)

    def require_no_file_above(self) -> None:
        """Raise `UserError` if a file stands where a folder above this path would be."""
        for above in Path(self.url).parents if self.is_local else ():
            if above.is_file():
                raise UserError(f"{above} is a file, so {self} cannot be made: choose another path")

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """Yield a stream. The file appears, whole, if the block ends without an error."""
        if not self.is_local:
            with NamedTemporaryFile() as copy:
                yield copy
                copy.flush()
                self._change_bucket(self.fs.put_file, copy.name, self.url)
            return
        self.require_no_file_above()
        partial = Path(self.url).with_name(f".{self.name[:50]}.{uuid.uuid4().hex}{PARTIAL}")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.url)
        finally:
            partial.unlink(missing_ok=True)

    def write(self, data: bytes) -> None:
        """Write the whole file or nothing."""
        if not self.is_local:  # an object appears when its upload is complete
            self._change_bucket(self.fs.pipe_file, self.url, data)
            return
        with self.writing() as file:
            file.write(data)

    def remove_files(self, names: Collection[str]) -> None:
        """Delete these files of this folder, and then the folder if that leaves it empty.

        Nothing deletes a folder with all in it: `owned` says which files are ours.
        """
        if not self.is_local:
            self._change_bucket(self._remove_objects, names)
            return
        for name in names:
            Path(self.url, name).unlink(missing_ok=True)
        with suppress(OSError):
            os.rmdir(self.url)

    def _remove_objects(self, names: Collection[str]) -> None:
        fs, urls = self.fs, [f"{self.url}/{name}" for name in names]
        if urls and not any(map(glob.has_magic, urls)):  # `rm` would take run[1] for run1
            with suppress(FileNotFoundError):
                fs.rm(urls)
        # S3 does not fail a deletion of many that it refuses.
        for name in set(names).intersection(self.names()):
            try:
                fs.rm_file(f"{self.url}/{name}")
            except PermissionError as error:
                raise UserError(
                    f"cannot delete {self / name} ({error.__cause__}): old checkpoints must go, "
                    "so allow s3:DeleteObject, or storage.objects.delete at Google"
                ) from error


def final_name(name: str) -> str:
    """Return the name that a partly written file was to get. Any other name stays as it is."""
    return name[1:].rsplit(".", 2)[0] if name.startswith(".") and name.endswith(PARTIAL) else name


def cache_folder() -> Location:
    """Return the folder for downloads, and for local copies of remote shards."""
    home = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return Location(os.environ.get("FIRE_DIST_CACHE", f"{home}/fire-dist"))

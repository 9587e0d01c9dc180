"""A file or folder on the local disk or in object storage."""

import glob
import os
import uuid
from pathlib import Path
from typing import IO, Union

import fsspec
from fsspec.core import strip_protocol

from fire_dist.errors import UserError

PathLike = Union[str, "os.PathLike[str]", "Location"]


class Location:
    """An absolute local path or an fsspec URL, so that it means the same in every worker."""

    def __init__(self, where: PathLike) -> None:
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
        return Location(f"{self.url}/{name}")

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
        protocol = "file" if self.is_local else self.url.partition("://")[0]
        try:  # other processes write to the same bucket, so a cached listing would go stale
            return fsspec.filesystem(protocol, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            raise UserError(f"cannot open {self}: {error}") from error

    def exists(self) -> bool:
        return self.fs.exists(self.url)

    def is_folder(self) -> bool:
        return self.fs.isdir(self.url)

    def names(self) -> list[str]:
        """The sorted entries of a folder; none if there is no such folder."""
        try:
            paths = {path.rstrip("/") for path in self.fs.ls(self.url, detail=False)}
        except (FileNotFoundError, NotADirectoryError):
            return []
        paths.discard(self.path)  # a bucket may list a marker for the folder itself
        return sorted(map(os.path.basename, paths))

    def size(self) -> int:
        return self.fs.size(self.url)

    def open(self) -> IO[bytes]:
        return self.fs.open(self.url, "rb")

    def read(self) -> bytes:
        return self.fs.cat_file(self.url)

    def write(self, data: bytes) -> None:
        """Write the whole file or nothing."""
        if not self.is_local:
            self.fs.pipe_file(self.url, data)  # an object appears when its upload is complete
            return
        partial = Path(self.url).with_name(f".{uuid.uuid4().hex}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.url)
        finally:
            partial.unlink(missing_ok=True)

    def remove(self) -> None:
        """Delete a file, or a folder with all in it, if it exists."""
        if not self.is_local and glob.has_magic(self.url):
            # `rm` would take run[1] for a pattern, and delete run1.
            for path in self.fs.find(self.url):
                self.fs.rm_file(path)
        elif self.exists():
            self.fs.rm(self.url, recursive=True)


def cache_folder() -> Location:
    """Where downloads and local copies of remote shards are kept."""
    home = os.environ.get("XDG_CACHE_HOME", "~/.cache")
    return Location(os.environ.get("FIRE_DIST_CACHE", f"{home}/fire-dist"))

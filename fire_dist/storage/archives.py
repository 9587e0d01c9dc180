"""A stored folder as one .zip file. It is read in place, and nothing is unpacked to the disk."""

import io
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage.buckets import BucketError
from fire_dist.storage.location import Location

MOST_GROWTH = 100  # of a file in unpacking, past its first megabyte. A model's hardly grow


def is_archive(where: Location) -> bool:
    """Return whether a path names a .zip file, which need not exist yet."""
    return where.name.lower().endswith(".zip") and not where.is_folder()


def pack(files: Mapping[str, bytes]) -> bytes:
    """Return an archive of files, given by name. It is not compressed: numbers hardly shrink."""
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return data.getvalue()


def read_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """Open an archive. zipfile alone would report an outage of the storage as a damaged file."""
    try:
        return zipfile.ZipFile(file)
    except zipfile.BadZipFile as error:
        if isinstance(error.__context__, OSError):
            raise error.__context__ from None
        raise


@contextmanager
def _opened(archive: Location) -> Iterator[zipfile.ZipFile]:
    try:
        with archive.open() as file, read_zip(file) as opened:
            yield opened
    except (UserError, BucketError, PermissionError, MemoryError):
        raise
    except Exception as error:  # zipfile raises a dozen kinds, by which byte is wrong
        raise DamagedError(f"{archive} cannot be read as a zip file: {error}") from error


class Member(Location):
    """A file or a folder inside an archive. It can be read, and nothing else."""

    def __init__(self, archive: Location, inside: PurePosixPath) -> None:
        super().__init__(f"{archive}/{inside}")
        self.archive, self.inside = archive, inside

    def __truediv__(self, name: str) -> "Member":
        return Member(self.archive, self.inside / name)

    @property
    def parent(self) -> "Member":
        return Member(self.archive, self.inside.parent)

    def exists(self) -> bool:
        with _opened(self.archive) as opened:
            return str(self.inside) in opened.namelist()

    def read(self) -> bytes:
        if not self.exists():
            raise FileNotFoundError(self.url)
        with _opened(self.archive) as opened:
            entry = opened.getinfo(str(self.inside))
            if entry.file_size > 10**6 + MOST_GROWTH * entry.compress_size:
                raise UserError(f"{self} unpacks to over {MOST_GROWTH} times its size: unzip it")
            return opened.read(entry)


def folder_with(name: str, archive: Location) -> Member:
    """Find the topmost folder that has a file of this name, or that folder's `model`.

    People zip a model's folder, or a whole run, as readily as the files in it.
    """
    with _opened(archive) as opened:
        paths = map(PurePosixPath, opened.namelist())
    folders = [path.parent for path in paths if path.name == name]
    if not folders:
        raise UserError(f"{archive} holds no model: it has no {name}")
    depth = min(len(folder.parts) for folder in folders)
    top, *others = (folder for folder in folders if len(folder.parts) == depth)
    if others:
        raise UserError(f"{archive} holds both {top} and {others[0]}: unzip it, and name one")
    return Member(archive, top / "model" if top / "model" in folders else top)

"""A stored folder as one .zip file. It is read in place, and nothing is unpacked to the disk."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage.location import Location

MOST_GROWTH = 100  # of a file in unpacking, past its first megabyte. A model's hardly grow


def is_archive(where: Location) -> bool:
    """Whether it is one, or is to be. Release 0.1.0 wrote a folder under any name."""
    return where.name.lower().endswith(".zip") and not where.is_folder()


def pack(folder: Path, archive: Location) -> None:
    """The folder's files go to the top of a new archive. Numbers would hardly compress."""
    if archive.exists():
        raise UserError(f"{archive} already exists: remove it, or choose another name")
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as packed:
        for file in sorted(folder.iterdir()):
            packed.write(file, file.name)
    archive.write(data.getvalue())


def read_zip(file: IO[bytes]) -> zipfile.ZipFile:
    """zipfile alone would take a fault of the storage, in its first read, for a damaged archive."""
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
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise DamagedError(f"{archive} cannot be read as a zip file: {error}") from error


class Member(Location):
    """A file or a folder inside an archive. It can be read, and nothing else."""

    def __init__(self, archive: Location, inside: PurePosixPath) -> None:
        super().__init__(f"{archive}/{inside}")
        self.archive, self.inside = archive, inside

    def __truediv__(self, name: str) -> "Member":
        return Member(self.archive, self.inside / name)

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
    """The topmost folder that has a file of this name, or that folder's `model`.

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

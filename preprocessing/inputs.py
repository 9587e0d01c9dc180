"""Finding and opening the files behind the paths, folders and globs that a user names."""

import glob
import os
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from fsspec.compression import compr
from fsspec.utils import infer_compression

from fire_dist.errors import UserError
from fire_dist.storage.archives import read_zip
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.stored import MANIFEST, looks_ours
from preprocessing import clutter
from preprocessing.survey import Survey

_OTHER_ARCHIVES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".7z", ".rar")
_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class InputFile:
    url: str
    size: int
    version: str  # changes when the file does


def _is_hidden(relative_path: str) -> bool:
    return any(part.startswith(".") or part in _SYSTEM_FILES for part in relative_path.split("/"))


def _url(where: Location, path: str) -> str:
    """Return the full URL of a path that the file system of `where` listed."""
    return path if where.is_local else where.fs.unstrip_protocol(path)


def _entries(where: Location, root: str) -> dict[str, dict[str, Any]]:
    """List all below `root` by path, except hidden files and folders that fire-dist wrote."""
    listing = where.fs.find(root, detail=True)
    ours = tuple(
        path.removesuffix(MANIFEST)
        for path in listing
        if path.endswith(f"/{MANIFEST}") and looks_ours(Location(_url(where, path)))
    )
    return {
        path: entry
        for path, entry in listing.items()
        if not _is_hidden(path.removeprefix(root)) and not path.startswith(ours)
    }


def _input_file(where: Location, path: str, entry: dict[str, Any]) -> InputFile:
    if entry.get("islink"):
        entry = where.fs.info(path)
    if entry["type"] != "file" or path.startswith(("/dev/fd/", "/dev/stdin")):
        raise UserError(
            f"{path} is a pipe or a device, which workers cannot read: save the text to a file"
        )
    version = entry.get("ETag") or entry.get("etag") or entry.get("mtime")
    return InputFile(_url(where, path), entry["size"], str(version))


def _files(where: Location, followed: tuple[str, ...] = ()) -> Iterator[InputFile]:
    """Yield the files of a path or glob. `followed` are the links so far, to detect loops."""
    is_pattern = not where.exists() and glob.has_magic(where.url)
    for root in where.fs.glob(where.url) if is_pattern else [where.path]:
        for path, entry in _entries(where, root).items():
            if not (entry.get("islink") and where.fs.isdir(path)):
                yield _input_file(where, path, entry)
                continue
            target = os.path.realpath(path)
            is_loop = target in followed or f"{root}/".startswith(f"{target}/")
            if not is_loop:
                yield from _files(Location(target), (*followed, target))


def _expand(name: PathLike) -> list[InputFile]:
    found = {file.url: file for file in _files(Location(name))}
    if not found and looks_ours(Location(name) / MANIFEST):
        raise UserError(f"{name} was written by fire-dist, and this needs raw text")
    if not found:
        raise UserError(f"no file matches {name}: name a file, a folder or a glob of the corpus")
    return [found[url] for url in sorted(found)]


def _require_readable(url: str) -> None:
    if url.lower().endswith(_OTHER_ARCHIVES):
        raise UserError(
            f"{url} is an unsupported archive: unpack it, or use .gz, .bz2, .xz, .zst or .zip"
        )
    if clutter.is_document(url):
        raise UserError(
            f"{url} is not a text file: save it as plain text, or name a --format that we read"
        )


def find_files(names: Sequence[PathLike], but: Location | None) -> list[InputFile]:
    """List each file of the named files, folders and globs once, except those inside `but`.

    `but` is the output folder. Files come in the order given, and a folder's files by name.
    """
    named = dict.fromkeys(file for name in names for file in _expand(name))
    files = [file for file in named if not (but and file.url.startswith(f"{but}/"))]
    if not files:
        raise UserError(f"the input lies inside {but}: give --out another folder")
    for file in without_clutter(files, names, Survey()):
        _require_readable(file.url)
    return files


def _corpus_among(paths: list[str], survey: Survey, asked_for: Container[str] = ()) -> set[str]:
    """Return the paths that are not clutter, or all of them if all look like clutter."""
    other_splits = clutter.other_splits(paths)
    reasons = {
        path: None if path in asked_for else clutter.reason_to_skip(path) or other_splits.get(path)
        for path in paths
    }
    if all(reasons.values()):
        return set(paths)
    for path, reason in reasons.items():
        if reason:
            survey.pass_over(path, reason)
    return {path for path in paths if not reasons[path]}


def without_clutter(
    files: list[InputFile], names: Sequence[PathLike], survey: Survey
) -> list[InputFile]:
    """Return the files without the clutter that a folder or glob matched. Named files stay."""
    asked_for = {Location(name).url for name in names}
    kept = _corpus_among([file.url for file in files], survey, asked_for)
    return [file for file in files if file.url in kept]


@dataclass(frozen=True)
class Member:
    """A file, or one inside a zip archive."""

    name: str
    raw: Callable[[], IO[bytes]]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Open it, decompressed as its name's ending says."""
        with self.raw() as raw:
            yield compr[infer_compression(self.name)](raw, mode="rb")


def _in_archive(archive: Member, survey: Survey) -> Iterator[Member]:
    with archive.raw() as raw, read_zip(raw) as opened:
        names = [n for n in sorted(opened.namelist()) if not (n.endswith("/") or _is_hidden(n))]
        paths = {f"{archive.name}/{name}": name for name in names}
        for path in sorted(_corpus_among(list(paths), survey)):
            _require_readable(path)
            if infer_compression(path) == "zip":
                raise UserError(f"{path} is an archive inside an archive: unpack it")
            yield Member(path, partial(opened.open, paths[path]))


def members(file: InputFile, survey: Survey) -> Iterator[Member]:
    """Yield the file, or a zip archive's members. Each can be opened until the next is yielded."""
    member = Member(file.url, Location(file.url).open)
    if not file.size:
        survey.pass_over(file.url, "empty")
    elif infer_compression(file.url) == "zip":
        yield from _in_archive(member, survey)
    else:
        yield member

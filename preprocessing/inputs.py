"""From the files, folders and globs that a user names, to open streams of bytes."""

import glob
import os
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

import pyarrow as pa
from fsspec.compression import compr
from fsspec.utils import infer_compression

from fire_dist.errors import UserError
from fire_dist.location import Location, PathLike
from fire_dist.stored import MANIFEST, looks_ours

_OTHER_ARCHIVES = (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz", ".tar.zst", ".7z", ".rar")
_SYSTEM_FILES = ("__MACOSX", "Thumbs.db", "desktop.ini")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".xls", ".xlsx", ".odt", ".epub", ".rtf")


@dataclass(frozen=True)
class InputFile:
    url: str
    size: int
    version: str  # changes when the file does


def _is_hidden(relative_path: str) -> bool:
    return any(part.startswith(".") or part in _SYSTEM_FILES for part in relative_path.split("/"))


def _list(where: Location, followed: tuple[str, ...] = ()) -> dict[str, InputFile]:
    """`followed` are the linked folders that led here."""
    fs = where.fs
    matches = [where.url] if where.exists() or not glob.has_magic(where.url) else fs.glob(where.url)
    found: dict[str, InputFile] = {}
    for match in matches:
        root = fs._strip_protocol(match)
        listing = fs.find(root, detail=True)
        manifests = [path for path in listing if path.endswith(f"/{MANIFEST}")]  # a run among the texts is no text
        ours = tuple(
            path.removesuffix(MANIFEST) for path in manifests if looks_ours(Location(fs.unstrip_protocol(path)))
        )
        for path, entry in listing.items():
            if not _is_hidden(path.removeprefix(root)) and not path.startswith(ours):
                if entry.get("islink") and fs.isdir(path):
                    inside = (target := os.path.realpath(path)) in followed or f"{root}/".startswith(f"{target}/")
                    found |= {} if inside else _list(Location(target), (*followed, target))
                    continue
                entry = fs.info(path) if entry.get("islink") else entry
                if entry["type"] != "file" or path.startswith(("/dev/fd/", "/dev/stdin")):
                    raise UserError(f"{path} is a pipe or a device, which workers cannot read: save the text to a file")
                url = path if where.is_local else fs.unstrip_protocol(path)
                version = entry.get("ETag") or entry.get("etag") or entry.get("mtime")
                found[url] = InputFile(url, entry["size"], str(version))
    return found


def _expand(name: PathLike) -> list[InputFile]:
    found = _list(Location(name))
    if not found and looks_ours(Location(name) / MANIFEST):
        raise UserError(f"{name} was written by fire-dist, and this needs raw text")
    if not found:
        raise UserError(f"no file matches {name}: name a file, a folder or a glob of the corpus")
    return [found[url] for url in sorted(found)]


def find_files(names: Sequence[PathLike], but: Location) -> list[InputFile]:
    """Every file once, in the order given; a folder's files by name. What we write ourselves is no input."""
    files = dict.fromkeys(file for name in names for file in _expand(name) if not file.url.startswith(f"{but}/"))
    if not files:
        raise UserError(f"the input lies inside {but}: give --out another folder")
    for file in files:
        if file.url.lower().endswith(_OTHER_ARCHIVES):
            raise UserError(f"{file.url} is an unsupported archive: unpack it, or use .gz, .bz2, .xz, .zst or .zip")
        if file.url.lower().endswith(_DOCUMENTS):
            raise UserError(f"{file.url} is not a text file: save it as plain text, or name a --format that we read")
    return list(files)


def streams(file: InputFile) -> Iterator[IO[bytes]]:
    """The decompressed file, or each member of a zip archive."""
    compression = "zstd" if file.url.lower().endswith(".zst") else infer_compression(file.url)
    with Location(file.url).open() as raw:
        if compression == "zip":
            with zipfile.ZipFile(raw) as archive:
                for name in sorted(archive.namelist()):
                    if not name.endswith("/") and not _is_hidden(name):
                        yield archive.open(name)
        elif compression == "zstd":  # Arrow's reader, since it notices a truncated file
            yield pa.input_stream(raw, compression="zstd")
        else:
            yield compr[compression](raw, mode="rb")

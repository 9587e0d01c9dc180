"""Benchmarks and text8, fetched into the cache and pinned by checksum."""

import hashlib
import zipfile
from pathlib import Path

import pooch

from eval.public_sets import CHECKSUMS
from fire_dist.errors import UserError
from fire_dist.storage.location import Location, cache_folder

_GITHUB = "https://raw.githubusercontent.com"
FIRE_DATA = f"{_GITHUB}/kduxin/firelang/3140591090942cb12a611b96427693a995aae6a8/data/"
IOT_DATA = f"{_GITHUB}/mariolpantunes/semantic/474374c299aa396c230204cb6b72e0d80cf231ca/datasets/"
TEXT8 = "https://mattmahoney.net/dc/text8.zip"
TEXT8_MD5 = "3bea1919949baf155f99411df5fada7e"  # as published, of the unpacked text


def _fetch(url: str, sha256: str | None, file: Location, advice: str = "") -> None:
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=20)
    try:
        pooch.retrieve(url, sha256, file.name, file.parent.url, downloader=downloader)
    except OSError as error:
        raise UserError(f"cannot fetch {url}: save it as {file}{advice}") from error
    except ValueError as error:
        raise UserError(
            f"{url} does not have the pinned checksum: save a sound copy as {file}{advice}"
        ) from error


def benchmarks() -> Location:
    """Return the folder of all benchmarks, after fetching those that the cache lacks."""
    folder = cache_folder() / "benchmarks"
    advice = ", and the other benchmarks beside it, or pass a copy with --benchmarks DIR"
    for path, sha256 in CHECKSUMS.items():
        url = IOT_DATA + path.removeprefix("iot/") if path.startswith("iot/") else FIRE_DATA + path
        _fetch(url, sha256, folder / path, advice)
    return folder


def _is_text8(file: Location) -> bool:
    try:
        with zipfile.ZipFile(file.url) as archive:
            text = archive.read("text8")
    except (zipfile.BadZipFile, KeyError):
        return False
    return hashlib.md5(text, usedforsecurity=False).hexdigest() == TEXT8_MD5


def text8() -> Location:
    """Return the cached text8.zip, fetched if need be. `prepare` reads it without unpacking."""
    file = cache_folder() / "text8.zip"
    _fetch(TEXT8, None, file)
    if not _is_text8(file):
        Path(file.url).replace(f"{file}.rejected")
        raise UserError(f"{file} did not have text8's checksum, and was set aside: try again")
    return file

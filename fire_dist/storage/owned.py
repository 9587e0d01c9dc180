"""Which files of a folder are ours. No other file is ever replaced or deleted.

A folder's manifest lists them, but it is written last. So each name is first entered in a ledger
beside it, and what an interrupted call left behind is known to be ours too.
"""

import json
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from typing import Any

from fire_dist.errors import UserError
from fire_dist.storage import stored
from fire_dist.storage.location import Location, final_name
from fire_dist.storage.stored import MANIFEST, Receipt, Stored

LEDGER = ".fire-dist-files"  # and the name of its writer, where several write at once
ANY_ENDING = "*"  # after a random or hashed prefix, for files that cannot be listed in advance


def _ledgers(folder: Location) -> list[str]:
    return [name for name in folder.names() if name.startswith(LEDGER)]


def _entries(ledger: Location) -> set[str]:
    with suppress(FileNotFoundError, NotADirectoryError, ValueError):
        return set(json.loads(ledger.read()))
    return set()


def recorded(folder: Location) -> set[str]:
    """Return the relative paths in a folder's ledgers."""
    return {name for ledger in _ledgers(folder) for name in _entries(folder / ledger)}


def listed(folder: Location) -> set[str]:
    """Return the relative paths that a folder's manifest and ledgers list."""
    names = recorded(folder)
    with suppress(UserError):
        names |= {MANIFEST, *Stored.open(folder)["files"]}
    return {name for name in names if ".." not in name.split("/")}


def _present(folder: Location, names: Iterable[str]) -> dict[str, list[str]]:
    """Find the files that these entries stand for, by subfolder, with one listing of each."""
    wanted = defaultdict(set)
    for subfolder, name in map(posixpath.split, names):
        wanted[subfolder].add(name)
    found = {}
    for subfolder, entries in wanted.items():
        prefixes = tuple(each[:-1] for each in entries if each.endswith(ANY_ENDING))
        found[subfolder] = [
            name
            for name in (folder / subfolder).names()
            if final_name(name) in entries or final_name(name).startswith(prefixes)
        ]
    return found


def require_free(folder: Location, names: Collection[str]) -> None:
    """Raise `UserError` if writing these files would replace one that is not ours."""
    for name in {posixpath.dirname(name): name for name in names}.values():
        (folder / name).require_no_file_above()
    for subfolder, files in _present(folder, set(names) - listed(folder)).items():
        if files:
            raise UserError(
                f"{folder / subfolder / files[0]} is in the way, and fire-dist has no record of "
                "writing it: move it, or choose another folder"
            )


def record(folder: Location, names: Iterable[str], writer: str = "") -> None:
    """Enter files that are known to be ours in the folder's ledger."""
    ledger = folder / f"{LEDGER}{writer}"
    if new := set(names) - (entries := _entries(ledger)):
        stored.put_json(ledger, sorted(entries | new))


def claim(folder: Location, names: Collection[str], writer: str = "") -> None:
    """Check that these files may be written, and `record` them."""
    require_free(folder, names)
    record(folder, names, writer)


def put(folder: Location, files: Mapping[str, bytes], writer: str = "") -> dict[str, Receipt]:
    """Claim and write files, given by name, and return their receipts for a manifest."""
    claim(folder, files, writer)
    return {name: stored.put(folder / name, data) for name, data in files.items()}


def store(folder: Location, kind: str, files: Mapping[str, bytes], **facts: Any) -> None:
    """Write a whole stored folder: its files, and then its manifest."""
    claim(folder, [*files, MANIFEST])
    stored.commit(folder, kind, put(folder, files), **facts)


def remove(folder: Location, names: Collection[str] | None = None) -> None:
    """Delete those of the names that are ours, or else all our files, and any emptied folder."""
    ours = listed(folder)
    doomed = ours if names is None else ours.intersection(names)
    if MANIFEST in doomed:  # first, so that no reader sees half a folder
        record(folder, ours)
        folder.remove_files([MANIFEST])
    for subfolder, files in sorted(_present(folder, doomed).items(), reverse=True):
        (folder / subfolder).remove_files(files)
    if names is None or doomed == ours:
        drop_ledgers(folder)
    elif doomed:
        stored.put_json(folder / LEDGER, sorted(ours - doomed))


def drop_ledgers(folder: Location) -> None:
    """Delete the ledgers of a folder that is empty, or whose manifest is all that it needs."""
    if ledgers := _ledgers(folder):
        folder.remove_files(ledgers)

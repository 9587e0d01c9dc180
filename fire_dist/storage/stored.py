"""Stored folders: inert files, and a manifest that is written last and vouches for them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fire_dist.errors import DamagedError, UserError
from fire_dist.storage import archives
from fire_dist.storage.location import Location
from fire_dist.storage.upgrade import upgrade

if TYPE_CHECKING:
    import pyarrow as pa

MANIFEST = "manifest.json"
VERSION = 8
_MANIFEST_HEAD = b'{\n "kind": "'
_ALTERED = "damaged (its checksum does not match)"

Receipt = dict[str, Any]  # {"bytes": size, "sha256": checksum}


def digest(value: Any) -> str:
    """Return a checksum of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def receipt(data: "bytes | pa.Buffer") -> Receipt:
    return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def put(file: Location, data: bytes) -> Receipt:
    """Write a file, and return what its folder's manifest will say of it."""
    file.write(data)
    return receipt(data)


def put_json(file: Location, value: Any) -> None:
    file.write(json.dumps(value, indent=1).encode())


def manifest_bytes(kind: str, files: Mapping[str, Receipt], **facts: Any) -> bytes:
    """Return the manifest of a `kind` of folder, with its files' receipts and further `facts`."""
    content = {"kind": kind, "version": VERSION, **facts, "files": dict(files)}
    return json.dumps({**content, "checksum": digest(content)}, indent=1).encode()


def commit(folder: Location, kind: str, files: Mapping[str, Receipt], **facts: Any) -> None:
    """Write the manifest: from here on the folder exists. `files` are already written."""
    (folder / MANIFEST).write(manifest_bytes(kind, files, **facts))


def is_committed(folder: Location) -> bool:
    return (folder / MANIFEST).exists()


def looks_ours(manifest: Location) -> bool:
    """Return whether we wrote this file. A folder of texts may have a manifest.json too."""
    if not manifest.exists():
        return False
    return manifest.fs.cat_file(manifest.url, start=0, end=len(_MANIFEST_HEAD)) == _MANIFEST_HEAD


def require_empty(folder: Location, but: tuple[str, ...] = ()) -> None:
    """Refuse to write among a user's files. Hidden ones, and those named in `but`, may be there."""
    folder.require_no_file_above()
    if folder.exists() and not folder.is_folder():
        raise UserError(f"{folder} is a file: choose a new folder")
    if any(name not in but and not name.startswith(".") for name in folder.names()):
        raise UserError(f"{folder} already holds other files: choose a new or empty folder")


def require_absent(file: Location) -> None:
    """Refuse to write a single file, such as an export or a picture, over anything."""
    file.require_no_file_above()
    if file.exists():
        raise UserError(f"{file} already exists: remove it, or choose another name")


def changes(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Describe, for a refusal, how settings differ from those that a manifest recorded."""
    return [
        f"{name} was {before.get(name)} and is now {value}"
        for name, value in now.items()
        if before.get(name) != value
    ]


def damaged(file: Location, folder: Location, how: str) -> DamagedError:
    """Return the error for a damaged file of a stored folder, with what will mend it."""
    is_of_a_run = any((above / "checkpoints").exists() for above in (folder, folder.parent))
    if folder.parent.name == "checkpoints":
        cure = "use another checkpoint, as its run does"
    elif (folder / "shards").exists():
        cure = "run fire-dist prepare again, or else the command that made it, to rebuild it"
    elif is_of_a_run and folder.name != "teacher":
        cure = "run the command that made it again, which mends it"
    else:
        cure = "restore it from a copy, or make it anew in another folder"
    return DamagedError(f"{file} is {how}: {cure}")


def is_sound(folder: Location, kind: str) -> bool:
    """Return whether a folder is committed, with its manifest and files as they were written."""
    if not is_committed(folder):
        return False
    try:
        opened = Stored.open(folder, kind)
        for name in opened["files"]:
            opened.read(name)
    except DamagedError:
        return False
    return True


def _one_of(kinds: tuple[str, ...]) -> str:
    *others, last = kinds or ("stored folder",)
    return f"{', '.join(others)} or {last}" if others else last


@dataclass(frozen=True)
class Stored:
    """A committed folder. `stored[key]` is a key of its manifest."""

    folder: Location
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Location, *kinds: str) -> "Stored":
        """Read and check the manifest of a folder, of one of the `kinds` if any is named.

        A model may be in a .zip file.
        """
        if "model" in kinds and archives.is_archive(folder) and folder.exists():
            folder, kinds = archives.folder_with(MANIFEST, folder), ("model",)
        if not is_committed(folder):
            if any((folder / name).exists() for name in ("checkpoints", "shards")):
                raise damaged(folder / MANIFEST, folder, "missing")
            cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
            raise UserError(f"{folder} is not a {_one_of(kinds)}: {cause}")
        file = folder / MANIFEST
        data = file.read()
        try:
            manifest = json.loads(data)
            kind, version = manifest["kind"], manifest["version"]
            checksum = manifest.pop("checksum")
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise damaged(file, folder, "damaged, or not written by fire-dist") from error
        if version not in range(1, VERSION + 1):
            raise UserError(
                f"{folder} has format version {version!r}; this release reads up to {VERSION}: "
                "upgrade fire-dist"
            )
        if checksum != digest(manifest):
            raise damaged(file, folder, _ALTERED)
        if kinds and kind not in kinds:
            raise UserError(f"{folder} is a {kind}, not a {_one_of(kinds)}")
        return cls(folder, upgrade(manifest))

    def __getitem__(self, key: str) -> Any:
        return self.manifest[key]

    @property
    def facts(self) -> dict[str, Any]:
        """The keys that were given to `commit`."""
        own = "kind", "version", "files"
        return {key: value for key, value in self.manifest.items() if key not in own}

    def read(self, name: str) -> bytes:
        """Read one of its files. Raises `DamagedError` if that is not as it was written."""
        try:
            data = (self.folder / name).read()
        except FileNotFoundError as error:
            raise damaged(self.folder / name, self.folder, "missing") from error
        self.verify(name, data)
        return data

    def verify(self, name: str, data: "bytes | pa.Buffer") -> None:
        if receipt(data) != self["files"].get(name):
            raise damaged(self.folder / name, self.folder, _ALTERED)

"""Stored folders: inert files, and a manifest that is written last and vouches for them."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from fire_dist.errors import DamagedError, UserError
from fire_dist.location import Location

MANIFEST = "manifest.json"
VERSION = 1

Receipt = dict[str, Any]  # {"bytes": size, "sha256": checksum}


def digest(value: Any) -> str:
    """A checksum of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def receipt(data: Any) -> Receipt:
    return {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def put(file: Location, data: bytes) -> Receipt:
    file.write(data)
    return receipt(data)


def put_json(file: Location, value: Any) -> None:
    file.write(json.dumps(value, indent=1).encode())


def arrow_bytes(*batches: pa.RecordBatch, compression: str | None = None) -> bytes:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batches[0].schema, options=pa.ipc.IpcWriteOptions(compression=compression)) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def arrow_batch(data: Any) -> pa.RecordBatch:
    return pa.ipc.open_file(data).get_batch(0)


def commit(folder: Location, kind: str, files: Mapping[str, Receipt], **facts: Any) -> None:
    """Write the manifest: from here on the folder exists."""
    content = {"kind": kind, "version": VERSION, **facts, "files": dict(files)}
    put_json(folder / MANIFEST, {**content, "checksum": digest(content)})


def is_committed(folder: Location) -> bool:
    return (folder / MANIFEST).exists()


def looks_ours(manifest: Location) -> bool:
    """A folder of texts may have a manifest.json of its own."""
    return manifest.exists() and manifest.fs.cat_file(manifest.url, start=0, end=12) == b'{\n "kind": "'


def require_empty(folder: Location, but: tuple[str, ...] = ()) -> None:
    """Refuse to write among a user's files."""
    if folder.exists() and not folder.is_folder():
        raise UserError(f"{folder} is a file: give --out a new folder")
    if any(name not in but and not name.startswith(".") for name in folder.names()):
        raise UserError(f"{folder} already holds other files: give --out a new or empty folder")


@dataclass(frozen=True)
class Stored:
    """A committed folder."""

    folder: Location
    manifest: dict[str, Any]

    @classmethod
    def open(cls, folder: Location, *kinds: str) -> "Stored":
        wanted = " or ".join(filter(None, [", ".join(kinds[:-1]), kinds[-1]]))
        if not is_committed(folder):
            cause = f"it has no {MANIFEST}" if folder.exists() else "it does not exist"
            raise UserError(f"{folder} is not a {wanted}: {cause}")
        try:
            manifest = json.loads((folder / MANIFEST).read())
            kind, version, checksum = manifest["kind"], manifest["version"], manifest.pop("checksum")
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise DamagedError(f"{folder / MANIFEST} is damaged, or not written by fire-dist") from error
        if version != VERSION:
            raise UserError(f"{folder} has format version {version!r}; this release reads {VERSION}: upgrade fire-dist")
        if checksum != digest(manifest):
            raise DamagedError(f"{folder / MANIFEST} is damaged: its checksum does not match")
        if kind not in kinds:
            raise UserError(f"{folder} is a {kind}, not a {wanted}")
        return cls(folder, manifest)

    def __getitem__(self, key: str) -> Any:
        return self.manifest[key]

    def read(self, name: str) -> bytes:
        try:
            data = (self.folder / name).read()
        except FileNotFoundError as error:
            raise DamagedError(f"{self.folder / name} is missing") from error
        self.verify(name, data)
        return data

    def verify(self, name: str, data: Any) -> None:
        if receipt(data) != self["files"].get(name):
            raise DamagedError(f"{self.folder / name} is damaged: its checksum does not match")

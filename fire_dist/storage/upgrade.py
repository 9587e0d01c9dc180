"""The one door for older formats: a manifest of any version becomes one of the latest.

No file is changed. docs/formats.md says how the versions differ.
"""

import re
from typing import Any

Manifest = dict[str, Any]

# What a run wrote into its subfolders before it kept ledgers.
UNLISTED_FILE = re.compile(
    r"(table|contexts|(rows|moments)-\d+)\.safetensors|(vocabulary|senses)\.arrow|manifest\.json"
)


def _dataset(manifest: Manifest) -> Manifest:
    """Say how the files were read, so that a damaged dataset can be made again shard for shard."""
    has_survey = "layouts" in manifest
    preparation = {"min_count": manifest.get("min_count")}
    return {"skips_clutter": has_survey, "spans": False, "preparation": preparation} | manifest


def _model(manifest: Manifest) -> Manifest:
    manifest = manifest | {"has_ledgers": manifest["version"] >= 5}
    if manifest["version"] == 1 and "settings" in manifest:
        manifest["settings"] = {"optimizer": "adamw"} | manifest["settings"]
    return manifest


def _checkpoint(manifest: Manifest) -> Manifest:
    return {"local_steps": 1} | _model(manifest)


def _run(manifest: Manifest) -> Manifest:
    manifest = _model(manifest)
    if manifest["version"] < 5 and manifest["start"]:  # `extend` trained no teacher
        manifest["settings"] = manifest["settings"] | {"teacher_share": 0.0}
    return manifest


_UPGRADES = {"dataset": _dataset, "model": _model, "checkpoint": _checkpoint, "run": _run}


def upgrade(manifest: Manifest) -> Manifest:
    """Return a manifest with all the keys that the latest version of its kind has."""
    return _UPGRADES.get(manifest["kind"], dict)(manifest)

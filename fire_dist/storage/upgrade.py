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


def upgrade(manifest: Manifest) -> Manifest:
    """Return a manifest with all the keys that the latest version of its kind has."""
    kind, version = manifest["kind"], manifest["version"]
    if kind == "dataset":  # how its files were read, so that it can be made again shard for shard
        reading: Manifest = {"skips_clutter": "layouts" in manifest, "spans": False}
        reading |= {"preparation": {"min_count": manifest.get("min_count")}, "guesses": version > 5}
        return reading | {"columns": {}, "shard_characters": []} | manifest
    if kind == "examples":
        return {"are_sentences": version == 5} | manifest
    if kind not in ("run", "checkpoint", "model"):
        return manifest
    of_senses: Manifest = {"senses": {}, "awaits_senses": False}
    manifest = {"has_ledgers": version >= 5, "local_steps": 1} | of_senses | manifest
    if version == 1 and "settings" in manifest:
        manifest["settings"] = {"optimizer": "adamw"} | manifest["settings"]
    if "settings" in manifest:  # format 8 has it only in its later files
        manifest["settings"] = {"tuning_factor": 1.0} | manifest["settings"]
    if version < 8 and "settings" in manifest:
        manifest["settings"] = {"subwords": False} | manifest["settings"]
    if version < 5 and manifest.get("start"):  # a run of `extend`, which trained no teacher
        manifest["settings"] = manifest["settings"] | {"teacher_share": 0.0}
    return manifest

"""A run's stored scores. STEM.json has the latest; those of other benchmarks are set aside as STEM-DIGEST.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eval.results import Result, as_json
from eval.suite import Piece
from fire_dist import stored
from fire_dist.location import Location


def _read(file: Location) -> dict[str, Any]:
    return json.loads(file.read()) if file.exists() else {}


@dataclass(frozen=True)
class ScoreFiles:
    folder: Location

    def _aside(self, stem: str, names: list[str]) -> Location:
        return self.folder / f"{stem}-{stored.digest(names)[:8]}.json"

    def get(self, stem: str, pieces: Sequence[Piece]) -> list[Result] | None:
        names = [piece.name for piece in pieces]
        for content in map(_read, [self.folder / f"{stem}.json", self._aside(stem, names)]):
            if content.get("pieces") == names:
                return [Result(**result) for result in content["results"]]
        return None

    def put(self, stem: str, pieces: Sequence[Piece], step: int, results: list[Result]) -> None:
        file, names = self.folder / f"{stem}.json", [piece.name for piece in pieces]
        if (before := _read(file)) and before["pieces"] != names:
            stored.put_json(self._aside(stem, before["pieces"]), before)
        stored.put_json(file, {"step": step, "pieces": names, **as_json(results)})

"""A run's stored scores. STEM.json has the latest; others are set aside as STEM-DIGEST.json."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eval.results import Result, as_json
from eval.suite import Benchmark
from fire_dist.storage import owned, stored
from fire_dist.storage.location import Location


def _read(file: Location) -> dict[str, Any]:
    """Read a score file, or return {} if it is missing or damaged, so that it is computed again."""
    try:
        content = json.loads(file.read())
        return content | {"results": [Result(**result) for result in content["results"]]}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}


@dataclass(frozen=True)
class ScoreFiles:
    folder: Location

    def _aside(self, stem: str, names: list[str] | None) -> Location:
        return self.folder / f"{stem}-{stored.digest(names)[:8]}.json"

    def get(self, stem: str, benchmarks: Sequence[Benchmark]) -> list[Result] | None:
        """Return the stored results on exactly these benchmarks, or None."""
        names = [benchmark.name for benchmark in benchmarks]
        for file in self.folder / f"{stem}.json", self._aside(stem, names):
            content = _read(file)
            if content.get("benchmarks") == names:
                return content["results"]
        return None

    def put(
        self, stem: str, benchmarks: Sequence[Benchmark], step: int, results: list[Result]
    ) -> None:
        """Store results as STEM.json. Earlier results on other benchmarks are set aside first."""
        file = self.folder / f"{stem}.json"
        names = [benchmark.name for benchmark in benchmarks]
        before = _read(file)
        if before:  # it parses as a score file, so it is ours to replace
            owned.record(self.folder, [file.name])
            aside = self._aside(stem, before.get("benchmarks"))
            if before.get("benchmarks") != names and not aside.exists():
                owned.put(self.folder, {aside.name: file.read()})
        owned.claim(self.folder, [file.name])
        stored.put_json(file, {"step": step, "benchmarks": names, **as_json(results)})

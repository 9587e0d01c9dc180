"""The rows of all calls into one folder. A report shows those of its dataset together."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from functools import reduce
from typing import Any

from eval.compare.entry import Entry, key_of
from eval.results import Result
from fire_dist.storage import owned
from fire_dist.storage.location import Location

_OLDER_CODE = "it was scored by another version of fire-dist: name it again for new scores"


def _can_be_joined(new: Entry, old: Entry) -> bool:
    return (new.origin.homes, new.origin.code) == (old.origin.homes, old.origin.code)


def _replaces(new: Entry, old: Entry) -> bool:
    """Return whether a new row can stand for an old one, and lose none of its seeds or scores."""
    has_its_models = new.title == old.title and {*old.origin.homes} <= {*new.origin.homes}
    has_its_scores = _can_be_joined(new, old) or old.by_key.keys() <= new.by_key.keys()
    return has_its_models and has_its_scores and not new.error


def _with_other_tasks(new: Entry, old: Entry) -> Entry:
    """Add the scores that an earlier call gave the very same models on other benchmarks."""

    def joined(after: list[Result], before: list[Result]) -> list[Result]:
        return after + [result for result in before if key_of(result) not in new.by_key]

    drawn = {panel.word for panel in new.panels}
    return replace(
        new,
        results=joined(new.results, old.results),
        results_by_seed=list(map(joined, new.results_by_seed, old.results_by_seed)),
        panels=new.panels + [panel for panel in old.panels if panel.word not in drawn],
    )


def _shown(entry: Entry, rows: Sequence[Entry], code: str) -> Entry:
    """Tell a row from others of its title by the flags that differ, and mark older scores."""

    def marks(row: Entry) -> dict[str, Any]:
        seeds, age = (
            "+".join(map(str, row.seeds)),
            "current" if row.origin.code == code else "older",
        )
        return row.origin.flags | {"seeds": seeds, "scores": age}

    namesakes = [marks(row) for row in rows if row.title == entry.title]
    differing = {
        name: "default" if value is None else value
        for name, value in marks(entry).items()
        if any(others[name] != value for others in namesakes)
    }
    notes = entry.notes + [_OLDER_CODE] * (entry.origin.code != code)
    return replace(entry, told_apart_by=differing, notes=notes)


def with_earlier(out: Location, fingerprint: str, entries: Sequence[Entry]) -> list[Entry]:
    """Store a call's rows, and return them after those of earlier calls on the same dataset."""
    file = out / "models" / f"rows-{fingerprint[:12]}.json"
    earlier = list(map(Entry.from_json, json.loads(file.read()))) if file.exists() else []
    rows = [old for old in earlier if not any(_replaces(new, old) for new in entries)]
    for new in entries:
        same = [old for old in earlier if _replaces(new, old) and _can_be_joined(new, old)]
        rows.append(reduce(_with_other_tasks, same, new))
    stored = [asdict(row) for row in rows if not row.error]
    owned.put(file.parent, {file.name: json.dumps(stored).encode()})
    return [_shown(row, rows, entries[0].origin.code) for row in rows]

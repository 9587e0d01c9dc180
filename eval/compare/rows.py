"""The rows of all calls into one folder. A report shows those of its dataset together."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

from eval.compare.entry import Entry, key_of
from eval.results import Result
from fire_dist.storage import owned
from fire_dist.storage.location import Location

_OLDER_CODE = "it was scored by another version of fire-dist: name it again for new scores"


def _is_same_model(a: Entry, b: Entry) -> bool:
    return a.title == b.title and bool({*a.origin.homes} & {*b.origin.homes})


def _with_other_tasks(new: Entry, old: Entry) -> Entry:
    """Add the scores that an earlier call gave the very same models on other benchmarks."""
    if (new.origin.homes, new.origin.code) != (old.origin.homes, old.origin.code):
        return new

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
    namesakes = [row.origin.flags for row in rows if row.title == entry.title]
    differing = {
        name: "default" if value is None else value
        for name, value in entry.origin.flags.items()
        if any(flags[name] != value for flags in namesakes)
    }
    notes = entry.notes + [_OLDER_CODE] * (entry.origin.code != code)
    return replace(entry, told_apart_by=differing, notes=notes)


def with_earlier(out: Location, fingerprint: str, entries: Sequence[Entry]) -> list[Entry]:
    """Store a call's rows, and return them after those of earlier calls on the same dataset."""
    file = out / "models" / f"rows-{fingerprint[:12]}.json"
    earlier = list(map(Entry.from_json, json.loads(file.read()))) if file.exists() else []
    rows = [old for old in earlier if not any(_is_same_model(old, new) for new in entries)]
    for new in entries:
        same = next((old for old in earlier if _is_same_model(old, new)), None)
        rows.append(_with_other_tasks(new, same) if same and not new.error else new)
    stored = [asdict(row) for row in rows if not row.error]
    owned.put(file.parent, {file.name: json.dumps(stored).encode()})
    return [_shown(row, rows, entries[0].origin.code) for row in rows]

"""JSON Lines: a record on each line, with the text in one of its fields."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fire_dist.errors import UserError
from preprocessing.readers.base import TITLE, Records, after_last_line
from preprocessing.readers.head import Head


class JsonLines(Records):
    signature = r'\A\s*\{\s*"|\A\s*\[".*\]\s*\n\[|' + TITLE + r'\{\s*".*\}\s*\n\{\s*"'

    @classmethod
    def fits(cls, head: Head) -> bool:
        return super().fits(head) or head.has_ending("jsonl|ndjson")

    def _record(self, line: str, number: int) -> dict[str, Any]:
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, list):
            return {self.settings.text_field: record}
        if not isinstance(record, dict):
            raise UserError(f"line {number} is not a JSON object: mend it, or name a --format")
        return record

    def records(self) -> Iterator[dict[str, Any]]:
        lines = (line for block in self.decoded(after_last_line) for line in block.split("\n")[:-1])
        return (self._record(line, number) for number, line in enumerate(lines, 1) if line.strip())


def is_description(head: Head) -> bool:
    """Return whether a file is one JSON object with no text, such as a corpus's statistics."""
    is_object = head.has_ending("json") and re.match(r"\s*\{", head.text)
    has_records = re.search(r"\}\s*\n\{", head.text)
    has_field = f'"{head.settings.text_field.lower()}"' in head.text.lower()
    return bool(is_object and head.is_whole and not has_records and not has_field)

"""JSON Lines: a record on each line, with the text in one of its fields."""

import json
import re
from collections.abc import Iterator
from typing import Any

from fire_dist.errors import UserError
from preprocessing.readers.base import TITLE, after_last_line
from preprocessing.readers.head import Head
from preprocessing.readers.records import Records, field_among, no_such_field


class JsonLines(Records):
    signature = r'\A\s*\{\s*"|\A\s*\[".*\]\s*\n\[|' + TITLE + r'\{\s*".*\}\s*\n\{\s*"'

    @classmethod
    def fits(cls, head: Head) -> bool:
        return super().fits(head) or head.has_ending("jsonl|ndjson")

    def _record(self, line: str, number: int) -> dict[str, Any]:
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, list):
            return {self.settings.text_field: record}
        if not isinstance(record, dict):
            raise UserError(f"line {number} is not a JSON object: mend it, or name a --format")
        return record

    def blocks(self) -> Iterator[str]:
        field, first_number = self.settings.text_field, 1
        has_field, names = False, []
        for block in self.decoded(after_last_line):
            lines = block.split("\n")[:-1]
            numbered = enumerate(lines, first_number)
            records = [self._record(line, number) for number, line in numbered if line.strip()]
            first_number += len(lines)
            if records and not has_field:
                names = list({name: None for record in records for name in record})
                field = field_among(names, field) or field
                has_field = field in names
            yield from self.passages(record.get(field) for record in records)
        if not has_field:
            raise no_such_field(names, field)


def is_description(head: Head) -> bool:
    """Return whether a file is one JSON object with no text, such as a corpus's statistics."""
    is_object = head.has_ending("json") and re.match(r"\s*\{", head.text)
    has_records = re.search(r"\}\s*\n\{", head.text)
    has_field = f'"{head.settings.text_field.lower()}"' in head.text.lower()
    return bool(is_object and head.is_whole and not has_records and not has_field)

"""JSON Lines: a record on each line, with the text in one of its fields."""

import json
from collections.abc import Iterator

from fire_dist.errors import UserError
from preprocessing.readers.base import TITLE, Reader, after_last_line


class JsonLines(Reader):
    signature = r'\A\s*\{\s*"|' + TITLE + r'\{\s*".*\}\s*\n\{\s*"'

    def _text(self, line: str, number: int) -> str | None:
        field = self.settings.text_field
        try:
            text = json.loads(line).get(field)
        except (ValueError, AttributeError, RecursionError) as error:
            raise UserError(
                f"line {number} is not a JSON object: mend it, or name a --format"
            ) from error
        if not isinstance(text, str | None):
            raise UserError(
                f"{field!r} on line {number} is not text: name the field with --text-field"
            )
        return text

    def blocks(self) -> Iterator[str]:
        first_number = 1
        has_text = False
        for block in self.decoded(after_last_line):
            lines = block.split("\n")[:-1]
            numbered = enumerate(lines, first_number)
            texts = [self._text(line, number) for number, line in numbered if line.strip()]
            first_number += len(lines)
            has_text = has_text or any(texts)
            yield self.passages(texts)
        if not has_text:
            raise UserError(
                f"no record has text in a field {self.settings.text_field!r}: name the field with "
                "--text-field"
            )

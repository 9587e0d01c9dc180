"""Small text files that people write by hand: recipes, word lists, pairs."""

import codecs

from fire_dist.errors import UserError
from fire_dist.storage.location import Location

_NOT_TEXT = (
    "is not UTF-8 text: save it as such, without compression (from a spreadsheet, as CSV UTF-8)"
)


def codec(encoding: str) -> str:
    """The codec for an encoding that the user named. UTF-8 may begin with a byte-order mark."""
    try:
        "".encode(encoding)
    except LookupError as error:
        raise UserError(
            f"there is no encoding {encoding!r}: try utf-8, utf-16, cp1252 or latin-1"
        ) from error
    name = codecs.lookup(encoding).name
    return "utf-8-sig" if name == "utf-8" else name


def read_text(file: Location, max_bytes: int) -> str:
    """The text of a UTF-8 file of at most `max_bytes`, with its line ends as newlines."""
    if not file.exists():
        raise UserError(f"there is no file {file}")
    if not file.fs.isfile(file.url):
        raise UserError(f"{file} is a folder or a pipe: name a file")
    if file.size() > max_bytes:
        raise UserError(f"{file} is larger than the limit of {max_bytes:,} bytes")
    try:
        with file.fs.open(file.url, "rt", encoding="utf-8-sig") as stream:
            text = stream.read()
    except UnicodeError as error:
        raise UserError(f"{file} {_NOT_TEXT}") from error
    if "\0" in text:
        raise UserError(f"{file} {_NOT_TEXT}")
    return text

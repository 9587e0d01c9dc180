"""Telling sequences that are no language, such as baskets and walks, from prose."""

import re

from fire_dist.text import markup

_SAMPLE_CHARS, _SAMPLE_CHUNKS = 500_000, 2000
_NAMED = re.compile(r"<?[A-Za-z]\w*:\S+")  # a URI, or an id with a prefix
_CODED = re.compile(r"(?=.*[A-Za-z\d])[!-+\--:<-~]+")  # ASCII, with no , or ;
_WORD = re.compile(r"\W*[A-Za-z]+(['.-][A-Za-z]+)*\W*")
_WITH_COMMAS = re.compile(r"[!-+\--~]+(,[!-+\--~]+)*,?")
_LONGEST_ID = 1000


def _is_id(chunk: str) -> bool:
    chunk = chunk[:_LONGEST_ID]
    if chunk.endswith((",", ";")):
        return False
    return bool(_NAMED.fullmatch(chunk) or (_CODED.fullmatch(chunk) and not _WORD.fullmatch(chunk)))


def has_spaces_between_ids(text: str) -> bool:
    """Return whether a text is lines of ids, URIs or numbers, with spaces or tabs between them."""
    sample = text[:_SAMPLE_CHARS]
    chunks, lines = sample.split(), sum(bool(line.strip()) for line in sample.split("\n"))
    some = chunks[:: len(chunks) // _SAMPLE_CHUNKS + 1]
    are_ids = len(chunks) > 1.5 * lines and sum(map(_is_id, some)) >= 0.8 * len(some)
    return are_ids and not markup.TAG.search(sample)


def has_commas_between_ids(lines: list[str]) -> bool:
    """Return whether lines are items with commas, and no spaces, between them."""
    lists = [line for line in lines if "," in line and _WITH_COMMAS.fullmatch(line.strip())]
    return 2 * len(lists) > len(lines) and all(len(line.split()) == 1 for line in lines)

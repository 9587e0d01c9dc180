"""`prepare --preview`: how each kind of file would be read, from its first lines alone."""

import re
from collections.abc import Sequence
from contextlib import closing
from itertools import islice
from typing import Any

from fire_dist.errors import UserError
from fire_dist.storage.location import PathLike
from preprocessing import pieces
from preprocessing.inputs import InputFile, find_files, members, without_clutter
from preprocessing.settings import Preparation
from preprocessing.survey import Survey
from preprocessing.tasks import rules_of

_FILES_PER_KIND = 20
_MAX_FILES = 200
_PIECE_CHARS = 200_000


def _sample_files(files: list[InputFile]) -> list[InputFile]:
    """Choose a few evenly spaced files for each file extension, the rare extensions first."""
    kinds: dict[str, list[InputFile]] = {}
    for file in files:
        ending = re.search(r"(\.[a-zA-Z]\w*){0,2}$", file.url)
        kinds.setdefault(ending[0] if ending else "", []).append(file)
    by_size = sorted(kinds.values(), key=len)
    chosen = [file for kind in by_size for file in kind[:: len(kind) // _FILES_PER_KIND + 1]]
    return chosen[:_MAX_FILES]


def preview(inputs: Sequence[PathLike], settings: Preparation) -> dict[str, Any]:
    """Return `prepare`'s report on a sample of the files, and the errors that it would raise."""
    survey, refused = Survey(), []
    files = without_clutter(find_files(inputs, but=None), inputs, survey)
    looked_at = _sample_files(files)
    reading = pieces.Reading(settings, rules_of(settings), _PIECE_CHARS, survey)
    for file in looked_at:
        try:
            with pieces.naming_errors(file.url):
                for member in islice(members(file, survey), _FILES_PER_KIND):
                    with closing(reading.of_member(member)) as blocks:
                        next(
                            (block for block in blocks if pieces.has_words(block.stretch.text)),
                            None,
                        )
        except UserError as error:
            refused.append(str(error))
    survey.warn(settings)
    counts = {"files": len(files), "looked_at": len(looked_at)}
    return counts | survey.report() | {"refused": refused}

"""`prepare`: checks what a folder already holds, and plans the work that is left."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from fire_dist.errors import DamagedError, UserError
from fire_dist.executor import Executor, in_process
from fire_dist.storage import stored
from fire_dist.storage.arrow_files import VOCABULARY
from fire_dist.storage.dataset import Dataset, shard_name
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.lock import exclusive
from fire_dist.storage.text_files import codec
from fire_dist.text.rules import Rules
from preprocessing import collocations
from preprocessing.inputs import InputFile, find_files, without_clutter
from preprocessing.settings import Preparation
from preprocessing.spans import Span, divide
from preprocessing.stages import Stages
from preprocessing.survey import Survey
from preprocessing.tasks import Group, Tasks, rules_of, source_file

log = logging.getLogger(__name__)

PIECE_CHARS = 8_000_000
_FEW_SHARDS = 100  # are checked sooner than workers start
_OUR_FILES = ("work", "shards", VOCABULARY)


def prepare(
    inputs: Sequence[PathLike],
    out: PathLike,
    settings: Preparation | None = None,
    executor: Executor = in_process,
    keep_words: Sequence[str] = (),
    piece_chars: int = PIECE_CHARS,
    checksum: str | None = None,
    rules: Rules | None = None,
) -> Dataset:
    """Turn raw text into a dataset, or finish doing so.

    Args:
        inputs: Files, folders and globs.
        out: The dataset's folder.
        settings: How the text is read, and which words get a row.
        executor: Runs the tasks. The dataset does not depend on it.
        keep_words: These get a row however rarely they occur.
        piece_chars: About the text of one task, and of one shard.
        checksum: Of the text. It then says whether that has changed, and not the files' times.
        rules: A model's, where the text is to be read as its corpus was. Its phrases are those
            among `keep_words`.
    """
    folder = Location(out)
    settings = settings or Preparation()
    codec(settings.encoding or "utf-8")  # refuses an unknown one
    phrases = collocations.read_list(settings.phrase_list) if settings.phrase_list else []
    files = find_files(inputs, but=folder)
    listing = checksum or [vars(file) for file in files]
    identity = replace(settings, phrase_list=stored.digest(phrases) if phrases else None).identity()
    source = stored.digest([listing, identity, list(keep_words), piece_chars])

    damaged = None
    if not stored.is_committed(folder):
        stored.require_empty(folder, but=_OUR_FILES if is_begun(folder) else ())
    elif _is_current(Dataset(folder), source, executor):
        log.info("%s is already prepared", folder)
        return Dataset(folder)
    else:  # its runs need the same shards again
        damaged = Dataset(folder)
        rules = Rules.of(damaged.tokenizer)

    tasks = Tasks(folder, settings, rules or rules_of(settings), piece_chars)
    survey = Survey()
    # Release 0.1.0 passed over no file, and divided none.
    if not damaged or damaged.report:
        files = without_clutter(files, inputs, survey)
    may_divide = not damaged or damaged.stored.manifest.get("spans", False)
    with exclusive(folder, remove_if_empty=True):
        groups = _groups(files, tasks, may_divide)
        facts = {"source": source} | ({"spans": True} if _has_spans(groups) else {})
        _claim(tasks, stored.digest([facts, vars(tasks.rules), len(files)]))
        try:
            Stages(tasks, executor, keep_words, phrases).run(groups, survey, **facts)
        except UserError:
            for name in _OUR_FILES:
                (folder / name).remove()
            raise
        tasks.work.remove()
    if damaged and damaged.fingerprint != Dataset(folder).fingerprint:
        log.warning(
            "this release reads the files otherwise, so runs on the old shards cannot resume"
        )
    return Dataset(folder)


def is_begun(folder: Location) -> bool:
    """Whether `prepare` has been at work in a folder, and has not finished."""
    return source_file(folder).exists()


def _shard_is_sound(dataset: stored.Stored, index: int) -> bool:
    try:
        dataset.read(shard_name(index))
    except DamagedError as error:
        log.warning("%s; preparing the dataset again", error)
        return False
    return True


def _is_current(dataset: Dataset, source: str, executor: Executor) -> bool:
    if dataset.stored["source"] != source:
        raise UserError(
            f"{dataset.folder} was prepared from other files or settings (a moved or touched file "
            "counts): use a new --out, or, to go on with it as it is, name that dataset as the "
            "input of train"
        )
    if dataset.shard_count <= _FEW_SHARDS:
        executor = in_process
    check = partial(_shard_is_sound, dataset.stored)
    verdicts = list(executor(check, range(dataset.shard_count), "check"))
    return all(verdicts)


def _claim(tasks: Tasks, source: str) -> None:
    """Keep the finished work of an interrupted call only if it had the same input."""
    file = source_file(tasks.out)
    if not file.exists() or json.loads(file.read()) != source:
        tasks.work.remove()
        stored.put_json(file, source)
        (tasks.out / stored.MANIFEST).remove()
        (tasks.out / "shards").remove()


def _groups(files: list[InputFile], tasks: Tasks, may_divide: bool) -> list[Group]:
    """What each task cuts. Small files share a task, and a large one may have many."""
    groups: list[Group] = []
    room = 0
    for file in files:
        for part in divide(file, tasks.settings, tasks.piece_chars) if may_divide else [file]:
            if part.size > room or not groups or isinstance(part, Span):
                groups.append([])
                room = tasks.piece_chars // 2
            groups[-1].append(part)
            room -= part.size
    return groups


def _has_spans(groups: list[Group]) -> bool:
    return any(isinstance(group[0], Span) for group in groups)

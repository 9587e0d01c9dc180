"""`prepare`: checks what a folder already holds, and plans the work that is left."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from fire_dist.errors import CorpusError, DamagedError, UserError
from fire_dist.executor import Executor, in_process
from fire_dist.storage import stored
from fire_dist.storage.arrow_files import VOCABULARY
from fire_dist.storage.dataset import Dataset, is_dataset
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
from preprocessing.tasks import WORK, Group, Tasks, rules_of, source_file

log = logging.getLogger(__name__)

PIECE_CHARS = 8_000_000
_FEW_SHARDS = 100  # are checked sooner than workers start
_OUR_FILES = (WORK, "shards", VOCABULARY)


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

    before = _finished_before(folder)
    if before and _is_current(before, source, executor):
        log.info("%s is already prepared", folder)
        if is_begun(folder):  # a kill came just after the end
            with exclusive(folder) as held:
                _remove_work(held)
        return before
    if before:  # it is damaged, and its runs need the same shards again
        rules = Rules.of(before.tokenizer)

    survey = Survey()
    # Release 0.1.0 passed over no file, and divided none.
    if not before or before.report:
        files = without_clutter(files, inputs, survey)
    may_divide = not before or before.stored.manifest.get("spans", False)
    if (folder / WORK).exists() and not is_begun(folder):
        raise UserError(f"{folder / WORK} is not ours, and is in the way: move it elsewhere")
    is_mending = stored.is_committed(folder) or (is_dataset(folder) and not is_begun(folder))
    with exclusive(folder, remove_if_empty=True) as held:
        tasks = Tasks(held, settings, rules or rules_of(settings), piece_chars)
        groups = _groups(files, tasks, may_divide)
        facts = {"source": source} | ({"spans": True} if _has_spans(groups) else {})
        _claim(held, stored.digest([facts, vars(tasks.rules), len(files)]), is_mending)
        try:
            stages = Stages(tasks, executor, keep_words, phrases, may_overwrite=bool(before))
            stages.run(groups, survey, **facts)
        except (CorpusError, DamagedError):  # after any other error, the work can go on
            _start_over(held, is_mending)
            raise
        _remove_work(held)
    if before and before.fingerprint != Dataset(folder).fingerprint:
        log.warning(
            "this release reads the files otherwise, so runs on the old shards cannot resume"
        )
    return Dataset(folder)


def _finished_before(folder: Location) -> Dataset | None:
    """The dataset in a folder, unless its manifest is damaged. Other files there are refused."""
    if stored.is_committed(folder):
        with suppress(DamagedError):
            return Dataset(folder)
    is_ours = is_begun(folder) or is_dataset(folder)
    stored.require_empty(folder, but=(*_OUR_FILES, stored.MANIFEST) if is_ours else ())
    return None


def is_begun(folder: Location) -> bool:
    """Whether `prepare` has been at work in a folder, and has not finished."""
    of_an_earlier_release = folder / WORK / "source.json"
    return source_file(folder).exists() or of_an_earlier_release.exists()


def _is_sound(dataset: stored.Stored, name: str) -> bool:
    try:
        dataset.read(name)
    except DamagedError:
        log.warning("%s is damaged, so the dataset is prepared again", dataset.folder / name)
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
    check = partial(_is_sound, dataset.stored)
    verdicts = list(executor(check, list(dataset.stored["files"]), "check"))
    return all(verdicts)


def _remove_work(out: Location) -> None:
    """The claim is voided first, so that a kill leaves no work that seems whole."""
    source_file(out).write(b"null")
    (out / WORK).remove()
    source_file(out).remove()


def _start_over(out: Location, is_mending: bool) -> None:
    """A dataset that is being mended stays, since its manifest says how it must be made."""
    if not is_mending:
        (out / "shards").remove()
        (out / VOCABULARY).remove()
    _remove_work(out)


def _claim(out: Location, source: str, is_mending: bool) -> None:
    """Keep the finished work of an interrupted call only if it had the same input."""
    file, claim = source_file(out), f'"{source}"'.encode()
    if not file.exists() or file.read() != claim:
        _start_over(out, is_mending)
        file.write(claim)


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

"""`prepare`: checks what a folder already holds, and plans the work that is left."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from fire_dist.errors import CorpusError, DamagedError, UserError
from fire_dist.executor import Executor, in_process
from fire_dist.storage import owned, stored
from fire_dist.storage.arrow_files import VOCABULARY
from fire_dist.storage.dataset import Dataset, is_dataset
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.lock import exclusive
from fire_dist.storage.text_files import codec
from fire_dist.text.lemmas import require_lemmatizer
from fire_dist.text.rules import NLTK_VERSION, Rules
from preprocessing import collocations
from preprocessing.inputs import InputFile, find_files, without_clutter
from preprocessing.settings import SMALLEST_USUAL_COUNT, Preparation
from preprocessing.spans import Span, divide
from preprocessing.stages import Stages
from preprocessing.survey import Survey
from preprocessing.tasks import BEGUN, WORK, Group, Tasks, rules_of

log = logging.getLogger(f"fire_dist.{__name__}")

PIECE_CHARS = 8_000_000
_FEW_SHARDS = 100  # are checked sooner than workers start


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
    if settings.lemmas:
        require_lemmatizer(settings.language)
    files = find_files(inputs, but=folder)
    listing = checksum or [vars(file) for file in files]
    settings = replace(settings, encoding="utf-8") if checksum else settings
    before = _finished_before(folder)
    settings = _with_count_of(before, settings) if before else settings
    identified = _as_identified(settings, before, is_stream=bool(checksum))
    identity = replace(
        identified, phrase_list=stored.digest(phrases) if phrases else None
    ).identity()
    source = stored.digest([listing, identity, list(keep_words), piece_chars])

    if before and _is_current(before, source, executor):
        log.info("%s is already prepared", folder)
        if is_begun(folder):  # a kill came just after the end
            with exclusive(folder) as held:
                _remove_work(held)
        return before
    recorded: dict[str, Any] = {"source": source, "preparation": settings.identity()}
    if before:  # it is damaged, and its runs need the same shards again
        recorded |= {key: before.stored[key] for key in ("preparation", "guesses")}
        rules = Rules.of(before.tokenizer)
        paragraphs = settings.paragraphs if before.stored["guesses"] else bool(settings.paragraphs)
        settings = replace(settings, source=before.has_source, paragraphs=paragraphs)

    survey = Survey()
    if not before or before.stored["skips_clutter"]:
        files = without_clutter(files, inputs, survey)
    is_mending = stored.is_committed(folder) or (is_dataset(folder) and not is_begun(folder))
    with exclusive(folder) as held:
        has_given_rules, rules = bool(rules), rules or rules_of(settings)
        groups = _groups(files, settings, piece_chars, not before or before.stored["spans"])
        facts = recorded | {"spans": any(isinstance(group[0], Span) for group in groups)}
        checksum = stored.digest([facts, vars(rules), len(files), stored.VERSION])[:12]
        tasks = Tasks(held, settings, rules, piece_chars, checksum)
        _begin(tasks, is_mending)
        try:
            stages = Stages(tasks, executor, keep_words, phrases, bool(before), has_given_rules)
            stages.run(groups, survey, **facts)
        except (CorpusError, DamagedError):  # after any other error, the work can go on
            _start_over(held, is_mending)
            raise
        _remove_work(held)
    if before and before.fingerprint != Dataset(folder).fingerprint:
        log.warning("the files are now read otherwise, so runs on the old shards cannot resume")
    return Dataset(folder)


def _with_count_of(before: Dataset, settings: Preparation) -> Preparation:
    """Name the `min_count` as a dataset that exists named it, where both mean the same."""
    used = before.stored["min_count"]
    meant = settings.min_count_for(before.tokens)
    is_same = meant == used or (settings.min_count is None and used == SMALLEST_USUAL_COUNT)
    named = before.stored["preparation"]["min_count"]
    return replace(settings, min_count=named) if is_same else settings


def _as_identified(settings: Preparation, before: Dataset | None, is_stream: bool) -> Preparation:
    """Return the settings for a dataset's checksum. One that exists keeps its tokeniser."""
    if (
        before
        and Rules.of(before.tokenizer).version > NLTK_VERSION
        and settings.tokenizer == "nltk"
    ):
        return settings  # which no checksum matches
    if before and not before.stored["guesses"]:  # it knew no other way to say these
        format = before.stored["formats"][0] if is_stream else settings.format
        settings = replace(settings, format=format, paragraphs=settings.paragraphs or None)
    return replace(settings, tokenizer=Preparation.tokenizer)


def _finished_before(folder: Location) -> Dataset | None:
    """Open the dataset in a folder, if it has a sound manifest. Refuse a user's folder."""
    if stored.is_committed(folder):
        with suppress(DamagedError):
            return Dataset(folder)
    if not (is_begun(folder) or is_dataset(folder)):
        stored.require_empty(folder)
    return None


def _work(folder: Location) -> list[str]:
    return [name for name in owned.listed(folder) if name.startswith(f"{WORK}/")]


def is_begun(folder: Location) -> bool:
    """Return whether `prepare` has been at work in a folder, and has not finished."""
    return bool(_work(folder))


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
    for entry in (work := _work(out)):  # first, so that a kill leaves no work that seems whole
        (out / WORK).remove_files([entry.partition("/")[2].replace(owned.ANY_ENDING, BEGUN)])
    owned.remove(out, work)


def _start_over(out: Location, is_mending: bool) -> None:
    """Delete unfinished work. A dataset that is being mended stays, for its manifest's facts."""
    if not is_mending:
        shards = [name for name in owned.listed(out) if name.startswith(("shards/", "source/"))]
        owned.remove(out, [*shards, VOCABULARY, stored.MANIFEST])
    _remove_work(out)


def _begin(tasks: Tasks, is_mending: bool) -> None:
    """Keep the finished work of an interrupted call only if it had the same input."""
    if not tasks.file(BEGUN).exists():
        _start_over(tasks.out, is_mending)
        owned.claim(tasks.out, [f"{WORK}/{tasks.file(owned.ANY_ENDING).name}"])
        tasks.file(BEGUN).write(b"")


def _groups(
    files: list[InputFile], settings: Preparation, piece_chars: int, may_divide: bool
) -> list[Group]:
    """Group the files into tasks. Small files share a task, and a large one may have many."""
    groups: list[Group] = []
    room = 0
    for file in files:
        for part in divide(file, settings, piece_chars) if may_divide else [file]:
            if part.size > room or not groups or isinstance(part, Span):
                groups.append([])
                room = piece_chars // 2
            groups[-1].append(part)
            room -= part.size
    return groups

"""`prepare`: plans the tasks, skips those that are done, and commits the dataset."""

import json
import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import pyarrow as pa

from fire_dist.errors import DamagedError, UserError
from fire_dist.executor import Executor, in_process
from fire_dist.storage import arrow_files, stored
from fire_dist.storage.arrow_files import VOCABULARY
from fire_dist.storage.dataset import Dataset, shard_name
from fire_dist.storage.location import Location, PathLike
from fire_dist.storage.lock import exclusive
from fire_dist.storage.text_files import codec
from fire_dist.text import vocabulary
from fire_dist.text.vocabulary import Vocabulary
from preprocessing.inputs import InputFile, find_files
from preprocessing.settings import Preparation
from preprocessing.spans import Span, divide
from preprocessing.tasks import BUCKETS, Group, Marker, Tasks, source_file

log = logging.getLogger(__name__)

PIECE_CHARS = 8_000_000
_COUNTS_A_MERGE = 1_000_000  # (piece, word) counts that one merge task reads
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
    """
    folder = Location(out)
    settings = settings or Preparation()
    codec(settings.encoding or "utf-8")  # refuses an unknown one
    files = find_files(inputs, but=folder)
    listing = checksum or [vars(file) for file in files]
    source = stored.digest([listing, settings.to_dict(), list(keep_words), piece_chars])
    tasks = Tasks(folder, settings, piece_chars)
    may_divide = True
    if not stored.is_committed(folder):
        stored.require_empty(folder, but=_OUR_FILES if is_begun(folder) else ())
    elif _is_current(Dataset(folder), source, executor):
        log.info("%s is already prepared", folder)
        return Dataset(folder)
    else:  # its runs need the same shards again, and release 0.1.0 divided no file
        may_divide = Dataset(folder).stored.manifest.get("spans", False)
    with exclusive(folder, remove_if_empty=True):
        groups = _groups(files, tasks, may_divide)
        _claim(tasks, f"{source} in spans" if _has_spans(groups) else source)
        try:
            _build(tasks, groups, keep_words, source, executor)
        except UserError:
            for name in _OUR_FILES:
                (folder / name).remove()
            raise
        tasks.work.remove()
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


def _run_rest(
    tasks: Tasks, work: Callable[[Any], Marker], items: Sequence[Any], executor: Executor
) -> dict[str, Marker]:
    """The markers of all items, by the name that each begins with. Those that lack one are run."""
    label = work.__name__
    present = set(tasks.work.names())
    rest = {item[0]: item for item in items if tasks.marker(item[0]).name not in present}
    if len(rest) < len(items):
        log.info("%s: %d of %d tasks are already done", label, len(items) - len(rest), len(items))
    fresh = dict(zip(rest, executor(work, list(rest.values()), label), strict=True))
    return {name: fresh.get(name) or tasks.finished(name) for name, *_ in items}


def _bucket_ranges(pieces: dict[str, Marker]) -> list[range]:
    counts = sum(piece["words"] for piece in pieces.values())
    parts = min(BUCKETS, math.ceil(counts / _COUNTS_A_MERGE))
    edges = [part * BUCKETS // parts for part in range(parts + 1)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _merge(
    tasks: Tasks, pieces: dict[str, Marker], keep: Sequence[str], executor: Executor
) -> tuple[Vocabulary, int]:
    """The vocabulary, and the number of distinct words that are too rare for it."""
    tokens = sum(piece["tokens"] for piece in pieces.values())
    if not tokens:
        raise UserError("the corpus is empty: it holds no words")
    merge = partial(tasks.merge, pieces=list(pieces), keep=pa.array(keep, pa.string()))
    frequent, rare_words = [], 0
    for words, rare in executor(merge, _bucket_ranges(pieces), "merge"):
        frequent.append(words)
        rare_words += rare
        if sum(map(len, frequent)) > vocabulary.MAX_WORDS:
            raise UserError(
                f"the vocabulary exceeds {vocabulary.MAX_WORDS:,} words: raise --min-count"
            )
    counts = pa.concat_tables(frequent)
    if not len(counts):
        raise UserError(
            f"no word occurs {tasks.settings.min_count} times in {tokens:,} tokens: lower "
            "--min-count, or add text"
        )
    rare_tokens = tokens - int(counts["count"].to_numpy().sum())
    return Vocabulary.from_counts(counts, rare_tokens), rare_words


def _build(
    tasks: Tasks, groups: list[Group], keep_words: Sequence[str], source: str, executor: Executor
) -> None:
    to_cut = [(f"{index:06d}", group) for index, group in enumerate(groups)]
    cuts = _run_rest(tasks, tasks.cut, to_cut, executor).values()

    to_count = [piece for cut in cuts for piece in cut["pieces"]]
    counted = _run_rest(tasks, tasks.count, to_count, executor)
    pieces = {name: marker for name, marker in counted.items() if marker["tokens"]}

    words, rare_words = _merge(tasks, pieces, keep_words, executor)
    receipts = {VOCABULARY: stored.put(tasks.out / VOCABULARY, arrow_files.vocabulary_bytes(words))}

    to_encode = [(f"{name}-shard", name, index) for index, name in enumerate(pieces)]
    shards = _run_rest(tasks, tasks.encode, to_encode, executor).values()
    receipts |= {shard_name(index): receipt for index, receipt in enumerate(shards)}

    dropped = sum((Counter(cut["dropped"]) for cut in cuts), Counter[str]())
    dropped["overlong tokens"] = sum(marker["too_long"] for marker in counted.values())
    dropped["rare words"] = rare_words
    dropped["rare tokens"] = int(words.counts[0])
    formats = sorted({format for _, format in to_count})
    # WaCky's own tokens are Treebank-like, so a query is split the NLTK way for them too.
    query_tokenizer = "whitespace" if formats == ["tokenized"] else "nltk"
    stored.commit(
        tasks.out,
        "dataset",
        receipts,
        tokens=int(words.counts.sum()),
        sentences=sum(marker["sentences"] for marker in counted.values()),
        vocab_size=len(words),
        min_count=tasks.settings.min_count,
        dropped={reason: count for reason, count in dropped.items() if count},
        formats=formats,
        tokenizer={"kind": query_tokenizer, "lowercase": True},
        shard_tokens=[piece["tokens"] for piece in pieces.values()],
        fingerprint=stored.digest(receipts),
        source=source,
        **({"spans": True} if _has_spans(groups) else {}),
    )

"""`prepare`: plans the tasks, skips those that are done, and commits the dataset."""

import json
import logging
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from fire_dist import stored, vocabulary
from fire_dist.dataset import Dataset, shard_name
from fire_dist.errors import DamagedError, UserError
from fire_dist.location import Location, PathLike
from fire_dist.lock import exclusive
from fire_dist.spread import Spread, in_process
from fire_dist.text_files import codec
from fire_dist.vocabulary import Vocabulary
from preprocessing.inputs import InputFile, find_files
from preprocessing.settings import Preparation
from preprocessing.tasks import BUCKETS, Marker, Tasks

log = logging.getLogger(__name__)

PIECE_CHARS = 8_000_000
_COUNTS_A_MERGE = 4_000_000  # (piece, word) counts that one merge task reads
_OUR_FILES = ("work", "shards", vocabulary.FILE)


def prepare(
    inputs: Sequence[PathLike],
    out: PathLike,
    settings: Preparation | None = None,
    spread: Spread = in_process,
    keep_words: Sequence[str] = (),
    piece_chars: int = PIECE_CHARS,
) -> Dataset:
    """Turn raw text into a dataset, or finish doing so. `keep_words` get a row however rarely they occur."""
    folder, settings = Location(out), settings or Preparation()
    codec(settings.encoding or "utf-8")
    files = find_files(inputs, but=folder)
    source = stored.digest([[vars(file) for file in files], settings.to_dict(), list(keep_words), piece_chars])
    tasks = Tasks(folder, settings, piece_chars)
    if not stored.is_committed(folder):
        stored.require_empty(folder, but=_OUR_FILES if (tasks.work / "source.json").exists() else ())
    elif _is_current(Dataset(folder), source, spread):
        log.info("%s is already prepared", folder)
        return Dataset(folder)
    with exclusive(folder, remove_if_empty=True):
        _claim(tasks, source)
        try:
            _build(tasks, files, keep_words, source, spread)
        except UserError:
            for name in _OUR_FILES:
                (folder / name).remove()
            raise
        tasks.work.remove()
    return Dataset(folder)


def _shard_is_sound(dataset: stored.Stored, index: int) -> bool:
    try:
        dataset.read(shard_name(index))
    except DamagedError as error:
        log.warning("%s; preparing the dataset again", error)
        return False
    return True


def _is_current(dataset: Dataset, source: str, spread: Spread) -> bool:
    if dataset.stored["source"] != source:
        raise UserError(
            f"{dataset.folder} was prepared from other files or settings (a moved or touched file counts): use a new "
            "--out, or, to go on with it as it is, name that dataset as the input of train"
        )
    check = partial(_shard_is_sound, dataset.stored)
    return all(list((spread if dataset.shard_count > 100 else in_process)(check, range(dataset.shard_count), "check")))


def _claim(tasks: Tasks, source: str) -> None:
    """Keep the finished work of an interrupted call only if it had the same input."""
    plan = tasks.work / "source.json"
    if not plan.exists() or json.loads(plan.read()) != source:
        tasks.work.remove()
        stored.put_json(plan, source)
        (tasks.out / stored.MANIFEST).remove()
        (tasks.out / "shards").remove()


def _groups(files: list[InputFile], size: int) -> list[list[InputFile]]:
    """Small files share a task."""
    groups: list[list[InputFile]] = []
    room = 0
    for file in files:
        if file.size > room or not groups:
            groups.append([])
            room = size
        groups[-1].append(file)
        room -= file.size
    return groups


def _finish(tasks: Tasks, work: Callable[[Any], Marker], jobs: Sequence[Any], spread: Spread) -> list[Marker]:
    """The markers of all jobs, each named by its first element. Only those without one are run."""
    done = set(tasks.work.names())
    open_jobs = [job for job in jobs if tasks.marker(job[0]).name not in done]
    if len(open_jobs) < len(jobs):
        log.info("%s: %d of %d tasks are already done", work.__name__, len(jobs) - len(open_jobs), len(jobs))
    fresh = dict(zip((job[0] for job in open_jobs), spread(work, open_jobs, work.__name__), strict=True))
    return [fresh.get(job[0]) or tasks.finished(job[0]) for job in jobs]


def _merge(tasks: Tasks, counted: dict[str, Marker], keep: Sequence[str], spread: Spread) -> tuple[Vocabulary, int]:
    """The vocabulary, and the number of distinct words that are too rare for it."""
    tokens, min_count = sum(piece["tokens"] for piece in counted.values()), tasks.settings.min_count
    if not tokens:
        raise UserError("the corpus is empty: it holds no words")
    parts = min(BUCKETS, math.ceil(sum(piece["words"] for piece in counted.values()) / _COUNTS_A_MERGE))
    merge = partial(tasks.merge, pieces=list(counted), keep=pa.array(keep, pa.string()))
    ranges = [range(part * BUCKETS // parts, (part + 1) * BUCKETS // parts) for part in range(parts)]
    frequent, rare_words = [], 0
    for words, rare in spread(merge, ranges, "merge"):
        frequent.append(words)
        rare_words += rare
        if sum(map(len, frequent)) > vocabulary.MAX_WORDS:
            raise UserError(f"the vocabulary exceeds {vocabulary.MAX_WORDS:,} words: raise --min-count")
    counts = pa.concat_tables(frequent)
    if not len(counts):
        raise UserError(f"no word occurs {min_count} times in {tokens:,} tokens: lower --min-count, or add text")
    return Vocabulary.from_counts(counts, tokens - int(counts["count"].to_numpy().sum())), rare_words


def _build(tasks: Tasks, files: list[InputFile], keep_words: Sequence[str], source: str, spread: Spread) -> None:
    groups = [(f"{index:06d}", group) for index, group in enumerate(_groups(files, tasks.piece_chars // 2))]
    cuts = _finish(tasks, tasks.cut, groups, spread)
    pieces = [piece for cut in cuts for piece in cut["pieces"]]
    markers = _finish(tasks, tasks.count, pieces, spread)
    counted = {name: marker for (name, _), marker in zip(pieces, markers, strict=True) if marker["tokens"]}

    words, rare_words = _merge(tasks, counted, keep_words, spread)
    receipts = {vocabulary.FILE: stored.put(tasks.out / vocabulary.FILE, words.to_bytes())}
    jobs = [(f"{name}-shard", name, index) for index, name in enumerate(counted)]
    receipts |= {shard_name(i): shard for i, shard in enumerate(_finish(tasks, tasks.encode, jobs, spread))}

    dropped = sum((Counter(cut["dropped"]) for cut in cuts), Counter[str]())
    dropped["overlong tokens"] = sum(marker["too_long"] for marker in markers)
    dropped.update({"rare words": rare_words, "rare tokens": int(words.counts[0])})
    formats = sorted({format for _, format in pieces})
    stored.commit(
        tasks.out,
        "dataset",
        receipts,
        tokens=int(words.counts.sum()),
        sentences=sum(marker["sentences"] for marker in markers),
        vocab_size=len(words),
        min_count=tasks.settings.min_count,
        dropped=dict(+dropped),
        formats=formats,
        # WaCky's own tokens are Treebank-like, so a query is split the NLTK way for them too.
        tokenizer={"kind": "whitespace" if formats == ["tokenized"] else "nltk", "lowercase": True},
        shard_tokens=[piece["tokens"] for piece in counted.values()],
        fingerprint=stored.digest(receipts),
        source=source,
    )

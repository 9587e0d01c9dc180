"""The stage that finds a trained model's senses, as tasks. Those that are done are not run again.

contexts: a shard -> sums over its uses, from which the contexts are learned
sample:   some shards -> a sample of each word's uses, in groups of words
senses:   a group of words -> their senses
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any
from uuid import uuid4

import numpy as np
import pyarrow as pa
import safetensors.numpy

from fire_dist.executor import Executor
from fire_dist.induction import fitting, sampling
from fire_dist.induction.contexts import Features, centre_of
from fire_dist.induction.field_contexts import contexts_of, vectors_of
from fire_dist.induction.finder import Finder
from fire_dist.induction.settings import SenseSettings
from fire_dist.storage import arrow_files, model_folder, owned, sense_files, stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.run import Run
from fire_dist.storage.sense_files import Basis, FieldBasis
from fire_dist.storage.source import Source
from fire_dist.text.vocabulary import Vocabulary

log = logging.getLogger(__name__)

_SHARDS_FOR_CONTEXTS = 32
_MOST_SAMPLE_TASKS, _MOST_GROUPS = 64, 512
_USES_A_GROUP = 300_000


@lru_cache(1)
def _opened(model: str, dataset: str, call: str) -> tuple[Contents, Source]:
    """Open the model and its corpus once in each process, for all the tasks of one call."""
    return replace(model_folder.read_path(model), senses=None), Source(Dataset(dataset))


def _write(work: Callable[[Any], bytes], task: tuple[Location, Any]) -> None:
    file, item = task
    file.write(work(item))


def _groups(rows: np.ndarray, counts: np.ndarray) -> list[np.ndarray]:
    """Split rising rows into groups of about equal work."""
    work = counts[rows].clip(max=sampling.MOST_USES).cumsum()
    size = max(_USES_A_GROUP, work[-1] // _MOST_GROUPS)
    return np.split(rows, np.flatnonzero(np.diff(work // size)) + 1)


@dataclass(frozen=True)
class Stage:
    """One call of the stage, on a run that the caller holds.

    Attributes:
        run: Its model is trained, and has vectors.
        dataset: The path of its corpus.
        held_out: The starts and stops [n, 2] of the text that training left out.
        are_named: Whether the user listed the words.
    """

    run: Run
    dataset: str
    held_out: np.ndarray
    seed: int
    settings: SenseSettings
    are_named: bool
    call: str = field(default_factory=lambda: uuid4().hex)

    def _open(self) -> tuple[np.ndarray, Vocabulary, Source]:
        model, source = _opened(self.run.model.url, self.dataset, self.call)
        return vectors_of(model), model.vocabulary, source

    def _run_rest(
        self,
        executor: Executor,
        kind: str,
        work: Callable[..., bytes],
        items: Sequence[Any],
        inputs: Any,
    ) -> list[Location]:
        """Run the tasks whose files are missing, and return all files. `inputs` name them."""
        vectors, _, source = self._open()
        key = [source.dataset.fingerprint, stored.receipt(vectors.tobytes()), self.seed, inputs]
        prefix = f"{stored.digest(key)[:12]}-{kind}-"
        files = [self.run.sense_work / f"{prefix}{index:04d}" for index in range(len(items))]
        owned.claim(self.run.sense_work, [prefix + owned.ANY_ENDING])
        present = set(self.run.sense_work.names())
        rest = [task for task in zip(files, items, strict=True) if task[0].name not in present]
        if done := len(items) - len(rest):
            log.info("%s: %d of %d tasks are already done", kind, done, len(items))
        list(executor(partial(_write, work), rest, kind))
        return files

    def _moments(self, tokens: int, shard: int) -> bytes:
        vectors, vocabulary, source = self._open()
        frequencies = vocabulary.frequencies
        features = Features(vectors, frequencies, centre_of(vectors, frequencies))
        chances = fitting.chances(frequencies, tokens)
        places = sampling.draw(source, shard, chances, self.held_out, self.seed)
        moments = fitting.Moments.of(features, source.dataset.windows(places))
        return safetensors.numpy.save(moments._asdict())

    def learn_contexts(self, executor: Executor) -> Basis:
        """Return the basis of the contexts, from shards all over the corpus."""
        vectors, vocabulary, source = self._open()
        sizes = np.diff(source.dataset.starts)
        shards = np.unique(np.linspace(0, len(sizes) - 1, _SHARDS_FOR_CONTEXTS).round().astype(int))
        work = partial(self._moments, sizes[shards].sum())
        files = self._run_rest(executor, "contexts", work, shards.tolist(), None)
        parts = (fitting.Moments(**safetensors.numpy.load(file.read())) for file in files)
        return fitting.fit(fitting.Moments.total(parts), centre_of(vectors, vocabulary.frequencies))

    def _sample(self, groups: list[np.ndarray], shards: list[int]) -> bytes:
        """Return a file with a batch for each group of words, so that each is read alone."""
        _, vocabulary, source = self._open()
        chances = sampling.chances(vocabulary.counts, np.concatenate(groups))
        parts = [
            sampling.sample(source, each, chances, self.held_out, self.seed) for each in shards
        ]
        uses = pa.concat_batches(parts).sort_by("row")
        edges = [*uses["row"].to_numpy().searchsorted([group[0] for group in groups]), len(uses)]
        batches = (uses[start:stop] for start, stop in pairwise(edges))
        return arrow_files.to_bytes(*batches, compression="zstd")

    def _senses(self, samples: list[Location], basis: Basis | FieldBasis, group: int) -> bytes:
        parts = []
        for file in samples:
            with file.open(2**20) as stream:
                parts.append(pa.ipc.open_file(stream).get_batch(group))
        model, source = _opened(self.run.model.url, self.dataset, self.call)
        contexts = contexts_of(model, basis)
        finder = Finder(
            source, model.vocabulary, contexts, self.settings, self.seed, self.are_named
        )
        table = sense_files.table_of(finder.find(sampling.by_word(parts, self.seed)))
        return arrow_files.to_bytes(table, compression="zstd")

    def find(
        self, executor: Executor, rows: np.ndarray, basis: Basis | FieldBasis
    ) -> list[pa.RecordBatch]:
        """Return tables of the senses of the words in some rising rows."""
        if not len(rows):
            return []
        _, vocabulary, source = self._open()
        groups = list(rows[:, None]) if self.settings.encoder else _groups(rows, vocabulary.counts)
        words, count = [group.tolist() for group in groups], source.dataset.shard_count
        shards = [
            each.tolist() for each in np.array_split(range(count), min(count, _MOST_SAMPLE_TASKS))
        ]
        samples = self._run_rest(executor, "sample", partial(self._sample, groups), shards, words)

        work = partial(self._senses, samples, basis)
        of_basis = stored.receipt(basis.projection.tobytes())
        inputs = words, of_basis, self.settings.to_dict(), self.are_named
        files = self._run_rest(executor, "senses", work, range(len(groups)), inputs)
        return [arrow_files.first_batch(file.read()) for file in files]

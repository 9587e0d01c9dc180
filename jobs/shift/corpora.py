"""Several corpora as one dataset."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from fire_dist.change.periods import Part
from fire_dist.errors import UserError
from fire_dist.storage.corpus import Files
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.renumbering import joined
from fire_dist.storage.stored import is_committed
from fire_dist.text.vocabulary import Vocabulary
from jobs import pipeline
from jobs.engines.base import Engine
from jobs.request import Request

OWN_PHRASES = "with --phrases each corpus has its own, which looks like change: use --phrase-list"


def dataset_folders(location: Location, count: int) -> list[Location]:
    """Return where so many corpora are prepared."""
    names = ["old", "new", *map(str, range(3, count + 1))]
    return [location / f"{name}-dataset" for name in names[:count]]


def part_of(name: str, dataset: Dataset) -> Part:
    return Part(name, dataset.tokens, dataset.stored["min_count"])


def _require_comparable(datasets: Sequence[Dataset]) -> None:
    first = datasets[0]
    if len({dataset.fingerprint for dataset in datasets}) < len(datasets):
        raise UserError("two corpora are the same text")
    for other in datasets:
        if other.vocabulary.rules != first.vocabulary.rules:
            raise UserError(
                f"the corpora were split into words in different ways ({first.tokenizer} and "
                f"{other.tokenizer}), so they would differ by that alone: give both in one form"
            )
        if "collocations" in other.report:
            raise UserError(OWN_PHRASES)


def _frequent(vocabulary: Vocabulary, min_count: int) -> Vocabulary:
    kept = 1 + int((vocabulary.counts[1:] >= min_count).sum())
    if kept == 1:
        raise UserError(f"there is too little text to compare: no word occurs {min_count} times")
    counts = [vocabulary.counts[0] + vocabulary.counts[kept:].sum(), *vocabulary.counts[1:kept]]
    return Vocabulary(vocabulary.words[:kept], counts, vocabulary.rules)


def join(
    corpora: Mapping[str, Files],
    location: Location,
    into: Location,
    request: Request,
    engine: Engine,
) -> tuple[Dataset, list[Part]]:
    """Prepare each corpus in a `location`, and join them `into` a dataset.

    `min_count` applies to all together. Otherwise a small corpus would lose words that a large one
    keeps, and all their neighbours would seem to change.
    """
    datasets, min_counts = [], []
    for text, folder in zip(corpora.values(), dataset_folders(location, len(corpora)), strict=True):
        own_count = Dataset(folder).stored["min_count"] if is_committed(folder) else 1
        own = replace(request, preparation=replace(request.preparation, min_count=own_count))
        datasets.append(pipeline.dataset_of(text.paths, folder, own, engine, text.checksum))
        is_ours = datasets[-1].folder.url == folder.url
        min_counts.append(None if is_ours else datasets[-1].stored["min_count"])
    _require_comparable(datasets)
    vocabularies = [dataset.vocabulary for dataset in datasets]
    ours = request.preparation.min_count_for(sum(dataset.tokens for dataset in datasets))
    min_count = min(count or ours for count in min_counts)
    vocabulary = _frequent(sum(vocabularies[1:], vocabularies[0]), min_count)
    preparation = datasets[0].stored["preparation"] | {"min_count": min_count}
    parts = list(map(part_of, corpora, datasets))
    return joined(datasets, vocabulary, into, min_count=min_count, preparation=preparation), parts

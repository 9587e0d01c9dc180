"""A copy of a dataset in which the two words of each pair are one."""

import numpy as np
import pyarrow as pa

from eval.pseudowords.choice import Pair
from fire_dist.storage import stored
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.renumbering import renumbered
from fire_dist.text.vocabulary import Vocabulary


def name_of(pair: Pair, vocabulary: Vocabulary) -> str:
    """Return a pair's pseudo-word: a single token for every tokeniser, and not in the corpus."""
    name = f"{vocabulary.words[pair.common]}_{vocabulary.words[pair.rare]}"
    while name in vocabulary:
        name += "_"
    return name


def _merged_vocabulary(vocabulary: Vocabulary, pairs: list[Pair]) -> tuple[Vocabulary, np.ndarray]:
    """Return the vocabulary with each pair merged, and the new row of each old row [words]."""
    names = list(vocabulary.words)
    for pair in pairs:
        names[pair.common] = names[pair.rare] = name_of(pair, vocabulary)
    counts = pa.table({"word": names[1:], "count": vocabulary.counts[1:]})
    summed = counts.group_by("word").aggregate([("count", "sum")])
    merged = Vocabulary.from_counts(
        summed.rename_columns({"count_sum": "count"}), int(vocabulary.counts[0])
    )
    return merged, np.append(0, merged.rows(names[1:])).astype(np.int32)


def merged_dataset(dataset: Dataset, pairs: list[Pair], folder: Location) -> Dataset:
    """Write the merged dataset. Tokens keep their positions, so the original is the truth."""
    source = stored.digest([dataset.fingerprint, pairs])
    vocabulary, new_rows = _merged_vocabulary(dataset.vocabulary, pairs)
    return renumbered([(dataset, new_rows)], vocabulary, folder, source)

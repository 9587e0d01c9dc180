"""Planted changes of meaning: in half of a text, some words take over the uses of others."""

import random
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

import fire_dist
from benchmarks.measuring import Target, table
from benchmarks.sections import Inputs
from fire_dist.errors import UserError
from fire_dist.storage.dataset import Dataset
from fire_dist.text.tokenizer import PASSAGE_END
from jobs.engines.machine import local_cores
from preprocessing.inputs import find_files, members
from preprocessing.survey import Survey

PLANTED, TOP = 20, 30
_MIN_USES, _MAX_USES = 100, 1000  # of a planted word and of its donor, in each half
_WORD = re.compile(r"(?<![\w'-])[A-Za-z]+(?![\w'-])")


def articles(corpus: str) -> list[str]:
    found = []
    for file in find_files([corpus], but=None):
        for member in members(file, Survey()):
            with member.open() as stream:
                found += re.findall(r"<doc .*?>\n(.*?)</doc>", stream.read().decode(), re.DOTALL)
    if not found:
        raise UserError("planted changes need a corpus of articles, as WikiExtractor writes it")
    return found


def halves(texts: Sequence[str], seed: int) -> tuple[list[str], list[str]]:
    """Split texts into two random halves, each in its original order."""
    order = random.Random(seed).sample(range(len(texts)), len(texts))
    old, new = ([texts[i] for i in sorted(order[side::2])] for side in (0, 1))
    return old, new


def plant(old: list[str], new: list[str], seed: int) -> tuple[list[str], dict[str, str]]:
    """Replace each donor in the new half by its planted word. Return the half and that mapping.

    Both words of a pair are drawn at random, by their counts alone.
    """
    counts = [Counter(_WORD.findall("\n".join(half).lower())) for half in (old, new)]
    eligible = [w for w in counts[0] if all(_MIN_USES <= each[w] <= _MAX_USES for each in counts)]
    chosen = random.Random(seed).sample(sorted(eligible), 2 * PLANTED)
    planted = dict(zip(chosen[:PLANTED], chosen[PLANTED:], strict=True))

    def replaced(word: re.Match[str]) -> str:
        return planted.get(word[0].lower(), word[0])

    return [_WORD.sub(replaced, text) for text in new], planted


def _skip_gram(dataset: Dataset, seed: int) -> dict[str, np.ndarray]:
    """Return the unit vectors of gensim's skip-gram, with its other options at their defaults."""
    from gensim.models import Word2Vec

    ids, ends = dataset.read(0, dataset.tokens, PASSAGE_END)
    words = np.array(dataset.vocabulary.words, object)
    passages = [words[part[part > 0]].tolist() for part in np.split(ids, np.flatnonzero(ends) + 1)]
    vectors = Word2Vec(passages, sg=1, workers=local_cores(), seed=seed).wv
    return dict(zip(vectors.index_to_key, vectors.get_normed_vectors(), strict=True))


def by_procrustes(old: Dataset, new: Dataset, words: list[str], seed: int) -> list[str]:
    """Rank the words by falling cosine distance, once the old vectors are rotated onto the new."""
    from scipy.linalg import orthogonal_procrustes

    both = _skip_gram(old, seed), _skip_gram(new, seed)
    words = [word for word in words if all(word in vectors for vectors in both)]
    before, after = (np.array([vectors[word] for word in words]) for vectors in both)
    rotation, _ = orthogonal_procrustes(before, after)
    return [words[i] for i in np.argsort((before @ rotation * after).sum(1))]


def changes(inputs: Inputs, seed: int = 0) -> None:
    """Plant changes, and compare how many `shift` and Procrustes alignment find."""
    old, new = halves(articles(inputs.corpus), seed)
    changed, by_donor = plant(old, new, seed)
    planted, folder = set(by_donor.values()), inputs.scratch / f"shift-{seed}"
    found = fire_dist.shift(old, changed, folder, top=0, seed=seed)

    ours = [change.word for change in found.changes]
    datasets = Dataset(folder / "old-dataset"), Dataset(folder / "new-dataset")
    theirs = by_procrustes(*datasets, ours, seed)
    common = {c.word for c in found.changes if min(c.old_count, c.new_count) >= _MIN_USES / 2}
    rankings = {
        "`shift`": ours,
        "gensim and Procrustes, among the same words": theirs,
        "The same, among words of 50 uses in each half": [w for w in theirs if w in common],
    }
    hits = {name: len(planted.intersection(words[:TOP])) for name, words in rankings.items()}
    table(["Ranking", f"Of {PLANTED} planted words, in the top {TOP}"], hits.items())

    significant = {change.word for change in found.significant}
    with_sense = {change.word for change in found.changes if change.kind == "sense gained"}
    rows = {
        "Words compared": len(ours),
        "Planted words that are significant": len(significant & planted),
        "Planted words with a new sense named": len(with_sense & planted),
        "Other words that are significant": len(significant - planted),
    }
    table(["What", "Words"], rows.items())
    inputs.targets.append(Target(f"Planted words in the top {TOP}", hits["`shift`"], at_least=18))

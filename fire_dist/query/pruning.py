"""A model without its rarer words and its least useful n-grams, for shipping."""

from dataclasses import replace

import numpy as np

from fire_dist.induction.edits import edits_of
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.sense_files import Inventory
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.vocabulary import Vocabulary

_FEWEST_WORDS = 2000


def usual_words(model: Contents) -> int:
    """Return how many words a small model keeps: half, if it can guess the others.

    Those among which neighbours are sought always stay.
    """
    vocabulary = model.vocabulary
    trusted = vocabulary.common_words if vocabulary.has_counts else _FEWEST_WORDS
    return max(len(vocabulary) // 2, trusted) if model.subwords else len(vocabulary)


def _strongest(subwords: Subwords, words: list[str], count: int) -> Subwords:
    """Keep the n-grams that add most to some words, and the shortest, which tell gibberish."""
    ngrams = subwords.ngrams
    uses = np.bincount(ngrams.of(words)[0], minlength=ngrams.buckets)[subwords.buckets]
    is_short = np.isin(subwords.buckets, ngrams.shortest_only.of(words)[0]) & subwords.is_fitted
    importance = np.where(is_short, np.inf, uses * np.linalg.norm(subwords.values, axis=1))
    kept = np.sort(np.argsort(-importance, kind="stable")[: max(count, is_short.sum())])
    return subwords._replace(buckets=subwords.buckets[kept], values=subwords.values[kept])


def _senses_of(senses: Inventory, old: Vocabulary, kept: Vocabulary) -> Inventory:
    """Return the senses of the kept words, with no trace of the others in labels and facts."""
    new_rows, words = kept.rows_of_all(old), set(kept.words)

    def without_dropped(label: str) -> str:
        return ", ".join(word for word in label.split(", ") if word in words)

    senses = senses.of_rows(np.flatnonzero(new_rows)).renumbered(new_rows)
    by_word = senses.facts.get("settings_by_word", {})
    facts = {"settings_by_word": {word: by_word[word] for word in by_word if word in words}}
    return replace(senses.relabelled(without_dropped), facts={**senses.facts, **facts})


def pruned(model: Contents, words: int) -> Contents:
    """Keep so many of the most frequent words, and as many n-grams. Corrected words always stay."""
    old, senses, vectors = model.vocabulary, model.senses, model.vectors
    if words >= len(old):
        return model
    corrected = old.rows(edit.word for edit in (edits_of(senses) if senses else ()))
    rows = np.union1d(np.arange(words), corrected)
    counts = old.counts[rows]
    counts[0] += (old.counts.sum() - counts.sum()) * old.has_counts
    kept = Vocabulary([old.words[row] for row in rows], counts, old.rules)
    if vectors:
        vectors = vectors._replace(**{name: each[rows] for name, each in vectors.by_word.items()})
    return replace(
        model,
        table=model.table[rows],
        vocabulary=kept,
        # Its rows are no longer those of its dataset.
        history={key: value for key, value in model.history.items() if key != "fingerprint"},
        senses=senses and _senses_of(senses, old, kept),
        vectors=vectors,
        subwords=model.subwords and _strongest(model.subwords, old.words, words),
    )

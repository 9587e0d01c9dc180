"""A model without its rarer words and its least useful n-grams, for shipping."""

from dataclasses import replace

import numpy as np

from fire_dist.induction.edits import edits_of
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.vocabulary import Vocabulary

_FEWEST_WORDS = 2000


def usual_words(vocabulary: Vocabulary) -> int:
    """Return how many words a small model keeps: half, but all that neighbours are sought among."""
    trusted = vocabulary.common_words if vocabulary.has_counts else _FEWEST_WORDS
    return max(len(vocabulary) // 2, trusted)


def _strongest(subwords: Subwords, words: list[str], count: int) -> Subwords:
    """Keep the n-grams that add most to some words, and the shortest, which tell gibberish."""
    ngrams = subwords.ngrams
    uses = np.bincount(ngrams.of(words)[0], minlength=ngrams.buckets)[subwords.buckets]
    is_short = np.isin(subwords.buckets, ngrams.shortest_only.of(words)[0]) & subwords.is_fitted
    importance = np.where(is_short, np.inf, uses * np.linalg.norm(subwords.values, axis=1))
    kept = np.sort(np.argsort(-importance, kind="stable")[: max(count, is_short.sum())])
    return subwords._replace(buckets=subwords.buckets[kept], values=subwords.values[kept])


def pruned(model: Contents, words: int) -> Contents:
    """Keep so many of the most frequent words, and as many n-grams. Corrected words always stay."""
    old, senses = model.vocabulary, model.senses
    corrected = old.rows(edit.word for edit in (edits_of(senses) if senses else ()))
    count = max(words, int(corrected.max(initial=0)) + 1)
    if count >= len(old):
        return model
    counts = old.counts[:count].copy()
    counts[0] += old.counts[count:].sum() * old.has_counts
    vectors = model.vectors
    if vectors:
        vectors = vectors._replace(**{name: each[:count] for name, each in vectors.by_word.items()})
    return replace(
        model,
        table=model.table[:count],
        vocabulary=Vocabulary(old.words[:count], counts, old.rules),
        # Its rows are no longer those of its dataset.
        history={key: value for key, value in model.history.items() if key != "fingerprint"},
        senses=senses and senses.of_first_words(count),
        vectors=vectors,
        subwords=model.subwords and _strongest(model.subwords, old.words, count),
    )

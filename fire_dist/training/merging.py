"""A model that was trained further, joined with the one that it began from."""

from dataclasses import replace

import numpy as np

from fire_dist.approximation import approximate_vectors, regression
from fire_dist.arrays import unit
from fire_dist.families.base import HasVectors
from fire_dist.families.settings import Shape
from fire_dist.storage.model_folder import Contents, Vectors
from fire_dist.storage.sense_files import Inventory
from fire_dist.subwords import fitting
from fire_dist.subwords.guessing import Guesser
from fire_dist.text.vocabulary import Vocabulary, zipf_counts


def with_text(old: Vocabulary, of_text: Vocabulary) -> Vocabulary:
    """Add a text's counts to a model's. Against stand-ins, the text weighs as much as they do."""
    weight = 1 if old.has_counts else max(old.counts.sum() // of_text.counts.sum(), 1)
    return old + Vocabulary(of_text.words, weight * of_text.counts, of_text.rules)


def _joined_senses(old: Contents, trained: Contents, vocabulary: Vocabulary) -> Inventory | None:
    """Join the old words' senses, which keep their ids, with those of the new words."""
    parts = [
        model.senses.renumbered(vocabulary.rows_of_all(model.vocabulary))
        for model in (old, trained)
        if model.senses
    ]
    return parts[0].with_words(*(part.senses for part in parts[1:])) if parts else None


def _with_spelling(old: Contents, model: Contents, of_text: Vocabulary) -> Contents:
    """Move the new words towards what the old model guesses for them, and carry its subwords on."""
    if not old.subwords:
        return model
    vectors = (model.vectors.values if model.vectors else model.table).copy()
    before = old.vectors.values if old.vectors else old.table
    rows = 1 + np.flatnonzero(old.vocabulary.rows_of_all(model.vocabulary)[1:] == 0)
    words = [model.vocabulary.words[row] for row in rows]
    guesses = Guesser(old.subwords, old.vocabulary, before).of(words)
    trust = fitting.trust_in(of_text.counts[of_text.rows(words)])[:, None]
    lengths = np.linalg.norm(vectors[rows], axis=1, keepdims=True)
    vectors[rows] = lengths * unit(trust * unit(vectors[rows]) + (1 - trust) * guesses)
    subwords = old.subwords
    if subwords.is_fitted:
        subwords = fitting.refit(subwords, vectors, model.vocabulary)
    if model.vectors:
        return replace(model, vectors=model.vectors._replace(values=vectors), subwords=subwords)
    return replace(model, table=vectors, subwords=subwords)


def merged(old: Contents, trained: Contents, freeze: bool, of_text: Vocabulary) -> Contents:
    """Return a model with all words of both. Old words that the text lacks keep their rows.

    Args:
        old: The model that was trained further, with its vectors.
        trained: What that training gave, in the old one's shape.
        freeze: Whether all old words keep their rows and their vectors.
        of_text: The new text's own counts, which are added to the old ones.
    """
    vocabulary = with_text(old.vocabulary, of_text)
    if not old.vocabulary.has_counts:
        stand_ins = np.append(0, zipf_counts(len(vocabulary) - 1))
        vocabulary = Vocabulary(vocabulary.words, stand_ins, vocabulary.rules)
    old_rows = old.vocabulary.rows_of_all(vocabulary)
    new_rows = trained.vocabulary.rows_of_all(vocabulary)
    stays = ((of_text.rows_of_all(vocabulary) == 0) | (freeze & (old_rows > 0)))[:, None]

    def joined(before: np.ndarray, after: np.ndarray) -> np.ndarray:
        return np.where(stays, before[old_rows], after[new_rows])

    table, family = joined(old.table, trained.table), Shape.pick(old.shape).family
    history = {key: old.history[key] + trained.history[key] for key in ("step", "triples")}
    if "settings" in trained.history:
        history["settings"] = trained.history["settings"]
    vectors = None
    if not isinstance(family, HasVectors):
        assert old.vectors
        if old.has_teacher and trained.vectors and trained.has_teacher:
            before, after = old.vectors.by_word, trained.vectors.by_word
            vectors = old.vectors._replace(
                **{name: joined(before[name], after[name]) for name in before}
            )
        else:  # a new approximation has axes of its own, so it is mapped onto the old ones
            fresh, kept = approximate_vectors(family, table), old.vectors.values[old_rows]
            mapped = fresh @ regression(fresh[old_rows > 0], kept[old_rows > 0])
            vectors = Vectors(np.where(stays, kept, mapped))
    senses = _joined_senses(old, trained, vocabulary)
    model = Contents(table, vocabulary, old.shape, history, senses, vectors)
    return _with_spelling(old, model, of_text)

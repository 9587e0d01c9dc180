"""Word sense induction: how far a model's senses agree with labels that people gave to uses."""

import logging
from collections.abc import Hashable, Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, v_measure_score
from sklearn.metrics.cluster import contingency_matrix, pair_confusion_matrix

from eval.results import Result, Subject
from eval.statistics import mean
from fire_dist.errors import UserError
from fire_dist.induction.contexts import Features, Mixture, centre_of
from fire_dist.induction.edits import Edit
from fire_dist.profiles.model import Profiles
from fire_dist.query.model import Model, parts_of
from fire_dist.text import windows
from fire_dist.text.labelled import Labelled, joined
from fire_dist.text.vocabulary import Use

log = logging.getLogger(f"fire_dist.{__name__}")

Figures = dict[str, float]  # one word's, by metric

_CLUSTERS = 3
_BINS = 10
_SHOWN, _DRAWS = 5, 5  # uses of each sense that are taught, and how often they are drawn


def paired_f(labels: np.ndarray, tags: np.ndarray) -> float:
    """Return the F-score of the pairs of uses that share a tag, on those that share a label."""
    (_, wrong), (missed, right) = pair_confusion_matrix(labels, tags)
    return 2 * right / max(2 * right + wrong + missed, 1)


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float:
    """Return how far a tag's probability is from its chance to be right, over ten bins.

    A tag is right if the use has the label that is commonest among that sense's uses.
    """
    tags, confidence = probabilities.argmax(1), probabilities.max(1)
    meanings = np.unique(labels)[contingency_matrix(labels, tags).argmax(0)]
    is_right = meanings[np.unique(tags, return_inverse=True)[1]] == labels
    bins = (confidence * _BINS).astype(int).clip(max=_BINS - 1)
    return abs(np.bincount(bins, confidence - is_right)).sum() / len(labels)


def _agreement(labels: np.ndarray, tags: np.ndarray, of: str = "") -> Figures:
    metrics = {"ari": adjusted_rand_score, "v_measure": v_measure_score, "paired_f": paired_f}
    return {name + of: metric(labels, tags) for name, metric in metrics.items()}


class _OfProfiles:
    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles

    def key(self, labelled: Labelled) -> Hashable:
        return labelled.word.casefold()

    def _tag(self, word: str, sentence: str) -> str:
        with suppress(UserError):  # no word of it is in the profile
            return self.profiles.sense_in(word, sentence).id
        return self.profiles.senses(word)[0].id

    def figures(self, labelled: Labelled) -> Figures:
        word = next((each for each in labelled.spellings if each in self.profiles), None)
        if not word or not self.profiles.senses(word):
            return {}
        labels = np.array(labelled.labels)
        texts = [use if isinstance(use, str) else " ".join(use) for use in labelled.uses]
        tags = np.array([self._tag(word, text) for text in np.array(texts, object)[labels != ""]])
        return _with_one_sense(labels[labels != ""], tags)


def _with_one_sense(labels: np.ndarray, tags: np.ndarray) -> Figures:
    control = _agreement(labels, np.zeros(len(labels), int), "_of_one_sense")
    return {"senses": len(set(tags))} | _agreement(labels, tags) | control


def _k_means(topics: np.ndarray, clusters: int) -> np.ndarray:
    """The control: k-means on the weighted sums of the vectors around each use."""
    count = min(clusters, len(np.unique(topics, axis=0)))
    return KMeans(count, n_init=3, random_state=0).fit_predict(topics)


class _OfModel:
    def __init__(self, model: Model, table: list[Labelled]) -> None:
        self.parts = parts = parts_of(model)
        self.editor = parts.editor(parts.contents) if parts.with_edits().senses else None
        if self.editor:
            self.editor.draw(filter(None, (each.row_in(parts.vocabulary) for each in table)))

    def key(self, labelled: Labelled) -> Hashable:
        """Return what makes one word of several in the table."""
        row = labelled.row_in(self.parts.vocabulary)
        return row or labelled.word.casefold(), labelled.part_of_speech

    @cached_property
    def _features(self) -> Features:
        vectors, frequencies = self.parts.vectors.values, self.parts.vocabulary.frequencies
        return Features(vectors, frequencies, centre_of(vectors, frequencies))

    def _if_taught(
        self, row: int, uses: list[Use], labels: np.ndarray, around: np.ndarray
    ) -> Figures:
        """Teach a few uses of each sense that has twice as many, and tag the rest."""
        names, counts = np.unique(labels, return_counts=True)
        groups = [np.flatnonzero(labels == name) for name in names[counts >= 2 * _SHOWN]]
        if len(groups) < 2 or not (editor := self.editor):
            return {}
        random = np.random.default_rng(0)
        contexts, accuracies = editor.contexts.of(around), []
        for _ in range(_DRAWS):
            drawn = {f"s{k}": random.permutation(group) for k, group in enumerate(groups)}
            lesson = Edit(
                "", teach={k: [uses[i] for i in its[:_SHOWN]] for k, its in drawn.items()}
            )
            try:
                senses = editor.applied(row, [], lesson)
            except UserError:  # a sense's texts have no known word
                return {}
            tags = editor.contexts.probabilities(around, contexts, Mixture.of(senses)).argmax(1)
            for index, sense in enumerate(senses):
                accuracies.append((tags[drawn[sense.name][_SHOWN:]] == index).mean())
        return {"accuracy_if_taught": float(np.mean(accuracies))}

    def figures(self, labelled: Labelled) -> Figures:
        if (row := labelled.row_in(self.parts.vocabulary)) is None:
            return {}
        text, places, unknown = self.parts.vocabulary.uses_in(row, labelled.uses)
        if lacking := np.count_nonzero(places < 0):
            log.warning("%d texts lack their word %r, and are left out", lacking, labelled.word)
        having = np.flatnonzero(places >= 0)
        around = windows.windows_in(text[0], windows.bounds_of(text[1]), places[having])
        is_labelled = np.array(labelled.labels)[having] != ""
        scored = having[is_labelled]
        labels = np.array(labelled.labels)[scored]
        if len(set(labels)) < 2:
            return {}
        probabilities = self.parts.senses.tag(text, {row: places[scored]}, unknown)[row]
        topics = self._features.topics(around)
        fixed, told = (_k_means(topics, k)[is_labelled] for k in (_CLUSTERS, len(set(labels))))
        return (
            _with_one_sense(labels, probabilities.argmax(1))
            | _agreement(labels, fixed, "_of_k_means")
            | _agreement(labels, told, "_of_told_k_means")
            | {"calibration_error": calibration_error(labels, probabilities)}
            | self._if_taught(row, [labelled.uses[i] for i in scored], labels, around[is_labelled])
        )


def score(model: Model | Profiles, name: str, table: list[Labelled]) -> Iterator[Result]:
    """Yield each metric's mean over the words that the model knows. Intervals resample words."""
    scorer = _OfProfiles(model) if isinstance(model, Profiles) else _OfModel(model, table)
    words = [each for each in joined(table, scorer.key).values() if len(each.by_label()) > 1]
    if not words:
        raise UserError(f"{name} has no word with two labels, so there is nothing to agree on")
    scored = [figures for figures in map(scorer.figures, words) if figures]
    for metric in sorted({"ari"}.union(*scored)):
        values = np.array([figures[metric] for figures in scored if metric in figures])
        subject = Subject("wsi", name, "strict", len(words), len(values))
        yield subject.measure(metric, mean, values, scale=1 if metric == "senses" else 100)

"""Scoring how well induced senses separate a pseudo-word's two words, on held-out text.

Each sense is mapped to the word that most of its uses in the training text came from.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from eval.pseudowords.choice import KINDS, Pair
from eval.pseudowords.merging import name_of
from eval.results import Result, Subject
from eval.scorers import VectorScorer, sif_matrix
from eval.statistics import mean
from fire_dist.arrays import unit
from fire_dist.induction.field_contexts import SENTENCE_REACH
from fire_dist.query.model import Model
from fire_dist.storage.dataset import Dataset
from fire_dist.training.blocks import Blocks
from fire_dist.training.new_words import MOST_TOKENS, sample_uses


class Sentences(NamedTuple):
    texts: list[str]
    is_rare: np.ndarray  # whether each sentence originally had the pair's rare word


@dataclass(frozen=True)
class Case:
    kind: str
    word: str
    training: Sentences
    held_out: Sentences


class Tags(NamedTuple):
    senses: int
    training: np.ndarray  # the sense of each sentence
    held_out: np.ndarray


Method = Callable[[Case], Tags]


def cases_of(original: Dataset, merged: Dataset, pairs: list[Pair], holdout: float) -> list[Case]:
    """Return the training and held-out sentences of each pair that occurs in held-out text."""
    blocks = Blocks(merged, holdout)
    words = ["", *merged.vocabulary.words[1:]]  # <unk> is left out

    def sentences_in(chosen: np.ndarray) -> Iterator[Sentences]:
        uses = sample_uses(blocks, chosen, seed=1)
        true_rows, _ = Blocks(original, holdout).read(chosen)
        for pair in pairs:
            places = uses[merged.vocabulary.row(name_of(pair, original.vocabulary))]
            texts = uses.sentences_at(places, words, SENTENCE_REACH).to_pylist()
            yield Sentences(texts, true_rows[places] == pair.rare)

    parts = zip(
        pairs, sentences_in(blocks.sample(MOST_TOKENS)), sentences_in(blocks.held_out), strict=True
    )
    return [
        Case(pair.kind, name_of(pair, original.vocabulary), training, held_out)
        for pair, training, held_out in parts
        if held_out.texts
    ]


def majority(case: Case) -> Tags:
    """Tag every use with the same sense: the majority baseline."""
    return Tags(1, np.zeros(len(case.training.texts), int), np.zeros(len(case.held_out.texts), int))


def own_senses(model: Model, case: Case) -> Tags:
    """Tag each use with the model's most probable sense."""
    training, held_out = (
        model.tag(case.word, part.texts) for part in (case.training, case.held_out)
    )
    return Tags(training.shape[1], training.argmax(1), held_out.argmax(1))


def k_means(vectors: VectorScorer, clusters: int, case: Case) -> Tags:
    """Tag uses by k-means on SIF sums of their contexts: a baseline given the sense count."""
    from sklearn.cluster import KMeans  # slow to import

    def contexts(part: Sentences) -> np.ndarray:
        others = [text.replace(case.word, "") for text in part.texts]
        weights = sif_matrix(vectors.vocabulary, map(str.split, others))
        return unit(weights @ vectors.model.vectors.values)

    training, held_out = contexts(case.training), contexts(case.held_out)
    fitted = KMeans(clusters, n_init=10, random_state=0).fit(training)
    return Tags(clusters, fitted.labels_, fitted.predict(held_out))


def _outcome(case: Case, tags: Tags) -> tuple[int, ...]:
    """Return (senses, both words have a sense, uses, right uses, rare uses, right rare uses)."""
    votes = np.bincount(tags.training, np.where(case.training.is_rare, 1, -1), tags.senses)
    is_rare = case.held_out.is_rare
    is_right = (votes > 0)[tags.held_out] == is_rare
    has_both = votes.max() > 0 > votes.min()
    rare_right = is_right[is_rare].sum()
    return tags.senses, has_both, len(is_rare), is_right.sum(), is_rare.sum(), rare_right


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part.sum(-1) / np.maximum(whole.sum(-1), 1)


def score(name: str, method: Method, cases: list[Case]) -> list[Result]:
    """Score a method on each kind of pair. `protocol` holds its name; intervals resample pairs."""
    results = []
    for kind in sorted(KINDS):
        outcomes = [_outcome(case, method(case)) for case in cases if case.kind == kind]
        if not outcomes:
            continue
        senses, has_both, uses, right, rare_uses, rare_right = np.array(outcomes).T
        subject = Subject("pseudowords", kind, name, len(outcomes), len(outcomes))
        results += [
            subject.measure("senses", mean, senses, scale=1, bootstrap=False),
            subject.measure("both_found", mean, has_both),
            subject.measure("accuracy", _share, right, uses),
        ]
        if KINDS[kind].ratio > 1:
            results.append(subject.measure("accuracy_of_rare", _share, rare_right, rare_uses))
    return results

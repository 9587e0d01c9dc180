"""The tasks. Each scores one model on one benchmark under both protocols."""

import logging

import numpy as np

from eval import statistics
from eval.pair_files import Pairs
from eval.protocols import MAX_PAPER_TEXTS, PROTOCOLS, Comparison
from eval.results import Result, Subject
from eval.scorers import Scorer

log = logging.getLogger(__name__)

EPS = 0.4
RADII = np.array([0.05, 0.1, 0.15, 0.2, 0.25, 0.3, EPS, 0.5, 0.6, 0.8, 1.0])


def similarity(scorer: Scorer, task: str, pairs: Pairs, bootstrap: bool = True) -> list[Result]:
    """Words, STS and users' own pairs."""
    comparison, results = Comparison(scorer, pairs), []
    metrics = (
        {"pearson": statistics.pearson}
        if task == "sts"
        else {"spearman": statistics.spearman, "pearson": statistics.pearson}
    )
    for protocol in PROTOCOLS:
        if protocol == "paper" and comparison.texts > MAX_PAPER_TEXTS:
            log.warning(
                "%s: `paper` is left out, since it takes at most %d distinct texts", pairs.name, MAX_PAPER_TEXTS
            )
            continue
        subject = Subject(task, pairs.name, protocol, len(pairs), int(comparison.covered.sum()))
        scored = comparison.scored(protocol)
        columns = comparison.scores(protocol)[scored], pairs.gold[scored]
        results += [subject.measure(name, metric, *columns, bootstrap=bootstrap) for name, metric in metrics.items()]
    if not pairs.are_sentences:  # the DPWC paper's metric: the model's own similarity, not standardised
        columns = comparison.similarity[scored], pairs.gold[scored]
        results.append(subject.measure("pearson_raw", statistics.pearson, *columns, bootstrap=bootstrap))
    return results


def wic(scorer: Scorer, train: Pairs, dev: Pairs) -> list[Result]:
    """Above the median means the same sense: the split's own median under `paper`, else the training split's."""

    def accuracy(split: Comparison, protocol: str, threshold_from: Comparison) -> Result:
        scores, scored = split.scores(protocol), split.scored(protocol)
        basis = (scores if threshold_from is split else threshold_from.scores(protocol))[
            threshold_from.scored(protocol)
        ]
        right = ((scores > np.median(basis)) == split.pairs.gold)[scored] if len(basis) else basis
        subject = Subject("wic", split.pairs.name, protocol, len(split.pairs), int(split.covered.sum()))
        return subject.measure("accuracy", statistics.mean, right)

    on_train, on_dev = Comparison(scorer, train), Comparison(scorer, dev)
    return [
        accuracy(on_train, "paper", on_train),
        accuracy(on_dev, "paper", on_dev),
        accuracy(on_dev, "strict", on_train),
    ]


def senses(scorer: Scorer, name: str, gold_counts: dict[str, int]) -> list[Result]:
    """Whether a word has more than one sense, and how many, beside two controls that use no model."""
    words = list(gold_counts)
    known = scorer.knows(words, are_sentences=False)
    all_found = np.array([scorer.sense_counts(word, RADII) for word in words])  # [words, radii]
    all_log_counts = np.log1p(scorer.vocabulary.counts[scorer.vocabulary.rows_or_zero(words)] * known)
    results = []
    for protocol in PROTOCOLS:
        subject = Subject("senses", name, protocol, len(words), int(known.sum()))
        scored = known | (protocol == "paper" and known.any())
        if not scored.any():
            results.append(subject.measure("accuracy", statistics.mean, np.zeros(0)))
            continue
        gold, log_counts = np.array(list(gold_counts.values()))[scored], all_log_counts[scored]
        by_radius, several = dict(zip(RADII, all_found[scored].T, strict=True)), gold > 1
        results += [
            subject.measure("accuracy", statistics.mean, (by_radius[EPS] > 1) == several),
            subject.measure("accuracy_of_frequency", statistics.mean, (log_counts > np.median(log_counts)) == several),
            subject.measure("accuracy_of_majority", statistics.mean, several == (several.mean() >= 0.5)),
            subject.measure("pearson", statistics.pearson, by_radius[EPS], gold),
            subject.measure("pearson_of_frequency", statistics.pearson, log_counts, gold),
            subject.measure("pearson_given_frequency", statistics.partial_pearson, by_radius[EPS], gold, log_counts),
        ]
        for eps, found in by_radius.items():
            results.append(subject.measure(f"accuracy@{eps}", statistics.mean, (found > 1) == several, bootstrap=False))
            results.append(subject.measure(f"pearson@{eps}", statistics.pearson, found, gold, bootstrap=False))
    return results

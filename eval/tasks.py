"""The tasks. Each scores one model on one benchmark under both protocols."""

import logging
from dataclasses import replace

import numpy as np

from eval.clusters import EPS
from eval.pair_files import Pairs
from eval.protocols import MAX_PAPER_TEXTS, PROTOCOLS, Comparison, is_scored
from eval.results import Result, Subject
from eval.scorers import Scorer, SumScorer, VectorScorer
from eval.statistics import mean, partial_pearson, pearson, spearman

log = logging.getLogger(f"fire_dist.{__name__}")

RADII = np.array([0.05, 0.1, 0.15, 0.2, 0.25, 0.3, EPS, 0.5, 0.6, 0.8, 1.0])


def _subject(task: str, comparison: Comparison, protocol: str) -> Subject:
    pairs = comparison.pairs
    return Subject(task, pairs.name, protocol, len(pairs), int(comparison.covered.sum()))


def similarity(scorer: Scorer, task: str, pairs: Pairs, bootstrap: bool = True) -> list[Result]:
    """Correlate a model's scores with the gold scores of word pairs, STS, or a user's own pairs."""
    comparison = Comparison(scorer, pairs)

    def correlate(protocol: str, name: str, scores: np.ndarray) -> Result:
        scored = comparison.scored(protocol)
        metric = spearman if name == "spearman" else pearson
        measure = _subject(task, comparison, protocol).measure
        return measure(name, metric, scores[scored], pairs.gold[scored], bootstrap=bootstrap)

    names = ["pearson"] if task == "sts" else ["spearman", "pearson"]
    results = []
    for protocol in PROTOCOLS:
        if protocol == "paper" and comparison.texts > MAX_PAPER_TEXTS:
            log.warning(
                "%s: `paper` is left out, since it takes at most %d distinct texts",
                pairs.name,
                MAX_PAPER_TEXTS,
            )
            continue
        scores = comparison.scores(protocol)
        results += [correlate(protocol, name, scores) for name in names]
    if not pairs.are_sentences:  # the DPWC paper's metric, which is not standardised
        results.append(correlate("strict", "pearson_raw", comparison.similarity))
    return results


def _wic_accuracy(
    metric: str, split: Comparison, protocol: str, threshold_from: Comparison
) -> Result:
    scores = split.scores(protocol)
    basis = scores if threshold_from is split else threshold_from.scores(protocol)
    basis = basis[threshold_from.scored(protocol)]
    is_right = np.zeros(0)
    if len(basis):
        says_same = scores > np.median(basis)
        is_right = (says_same == split.pairs.gold)[split.scored(protocol)]
    return _subject("wic", split, protocol).measure(metric, mean, is_right)


def _wic_results(metric: str, scorer: Scorer, train: Pairs, dev: Pairs) -> list[Result]:
    """Score WiC. The threshold is the median: of the split itself under `paper`, else of train."""
    on_train, on_dev = Comparison(scorer, train), Comparison(scorer, dev)
    return [
        _wic_accuracy(metric, on_train, "paper", threshold_from=on_train),
        _wic_accuracy(metric, on_dev, "paper", threshold_from=on_dev),
        _wic_accuracy(metric, on_dev, "strict", threshold_from=on_train),
    ]


def _contexts(split: Pairs) -> Pairs:
    """Return the split with the target word removed from each sentence."""
    assert split.focus, "WiC has it"
    texts = []
    for sentence, place in zip([*split.left, *split.right], split.focus, strict=True):
        words = sentence.split()
        texts.append(" ".join(words[:place] + words[place + 1 :]))
    return replace(split, left=texts[: len(split)], right=texts[len(split) :])


def wic(scorer: Scorer, train: Pairs, dev: Pairs) -> list[Result]:
    """Score WiC by comparing whole sentences, as the paper does.

    The target word is in both and says nothing of its sense, so a model that sums words is also
    scored without it.
    """
    results = _wic_results("accuracy", scorer, train, dev)
    if isinstance(scorer, SumScorer | VectorScorer):
        results += _wic_results("accuracy_of_context", scorer, _contexts(train), _contexts(dev))
    return results


def _sense_results(
    subject: Subject, found: np.ndarray, gold: np.ndarray, log_counts: np.ndarray
) -> list[Result]:
    """Score the sense counts `found` [words, radii]. `gold` and `log_counts` are [words]."""
    if not len(gold):
        return [subject.measure("accuracy", mean, np.zeros(0))]
    by_radius = dict(zip(RADII, found.T, strict=True))
    at_eps, has_several = by_radius[EPS], gold > 1
    is_frequent = log_counts > np.median(log_counts)
    results = [
        subject.measure("accuracy", mean, (at_eps > 1) == has_several),
        subject.measure("accuracy_of_frequency", mean, is_frequent == has_several),
        subject.measure("accuracy_of_majority", mean, has_several == (has_several.mean() >= 0.5)),
        subject.measure("accuracy_on_one_sense", mean, at_eps[~has_several] == 1),
        subject.measure("pearson", pearson, at_eps, gold),
        subject.measure("pearson_of_frequency", pearson, log_counts, gold),
        subject.measure("pearson_given_frequency", partial_pearson, at_eps, gold, log_counts),
    ]
    for eps, counts in by_radius.items():
        is_right = (counts > 1) == has_several
        results.append(subject.measure(f"accuracy@{eps}", mean, is_right, bootstrap=False))
        results.append(subject.measure(f"pearson@{eps}", pearson, counts, gold, bootstrap=False))
    return results


def senses(scorer: Scorer, name: str, gold_counts: dict[str, int]) -> list[Result]:
    """Score whether a word has several senses, and how many, beside two model-free controls."""
    words, gold = list(gold_counts), np.array(list(gold_counts.values()))
    is_known = scorer.knows(words, are_sentences=False)
    found = np.array([scorer.sense_counts(word, RADII) for word in words])
    corpus_counts = scorer.vocabulary.counts[scorer.vocabulary.rows_or_zero(words)]
    log_counts = np.log1p(corpus_counts * is_known)
    results = []
    for protocol in PROTOCOLS:
        subject = Subject("senses", name, protocol, len(words), int(is_known.sum()))
        scored = is_scored(is_known, protocol)
        results += _sense_results(subject, found[scored], gold[scored], log_counts[scored])
    return results

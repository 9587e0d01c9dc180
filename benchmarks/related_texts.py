"""`encode` beside TF-IDF, on a task that it was not tuned on: finding the rest of an article."""

from collections.abc import Iterator

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

import fire_dist
from benchmarks.measuring import table
from benchmarks.planted import articles
from benchmarks.sections import Inputs
from fire_dist.arrays import unit
from fire_dist.errors import UserError
from fire_dist.query.encoding import SPELLING_DIMENSIONS, spelling_alone
from fire_dist.query.model import Model

_ARTICLES = 3000
_SHORTEST_PARAGRAPH = 40  # words
_QUERY_WORDS = (10, 40)


def _paragraph_pairs(texts: list[str]) -> Iterator[tuple[str, str]]:
    """Yield two random paragraphs of each article that has two."""
    random = np.random.default_rng(0)
    for index in random.permutation(len(texts)):
        long = [
            line for line in texts[index].split("\n") if len(line.split()) >= _SHORTEST_PARAGRAPH
        ]
        if len(long) >= 2:
            first, second = random.choice(len(long), 2, replace=False)
            yield long[first], long[second]


def _found_first(model: Model, queries: list[str], answers: list[str]) -> list[str]:
    """Return how often a query's own answer is the nearest, by each way of encoding."""
    encoded = model.encode(queries + answers)
    tfidf = TfidfVectorizer(sublinear_tf=True).fit_transform(queries + answers)
    shares = []
    for rows in encoded, unit(encoded[:, :-SPELLING_DIMENSIONS]), spelling_alone(encoded), tfidf:
        nearest = np.asarray((rows[: len(queries)] @ rows[len(queries) :].T).argmax(1)).ravel()
        shares.append(f"{100 * np.mean(nearest == np.arange(len(queries))):.1f}")
    return shares


def report(model: Model, texts: list[str]) -> None:
    pairs = list(_paragraph_pairs(texts))[:_ARTICLES]
    answers = [answer for _, answer in pairs]
    rows = [
        [
            words,
            *_found_first(model, [" ".join(query.split()[:words]) for query, _ in pairs], answers),
        ]
        for words in _QUERY_WORDS
    ]
    table(["Words of a query", "`encode`", "Its vectors", "Its spelling", "TF-IDF"], rows)


def beside_tfidf(inputs: Inputs) -> None:
    if not inputs.data:
        raise UserError("the further articles are not downloaded: set FIRE_DIST_TEST_DATA")
    report(fire_dist.train(inputs.dataset), articles(str(inputs.data / "data/wiki-more")))

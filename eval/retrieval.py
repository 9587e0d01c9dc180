"""Tasks in which the right answer must come first among many: analogies and paraphrases."""

import numpy as np

from eval.pair_files import Pairs
from eval.results import Result, Subject
from eval.statistics import mean
from fire_dist import arrays
from fire_dist.query import encoding
from fire_dist.query.parts import Parts

ANALOGY_WORDS = 30_000  # the most frequent, as in word2vec's own test
PARAPHRASE_SCORE = 4  # of STS's 0 to 5: "mostly equivalent"
_AT_ONCE = 500


def _answers(units: np.ndarray, questions: np.ndarray) -> np.ndarray:
    """Return, for the rows a, b, c [n, 3], the top row [n] of `most_similar([b, c], [a])`."""
    answers = []
    for asked in arrays.blocks(questions, _AT_ONCE):
        a, b, c = units[asked.T]
        cosines = (b + c - a) @ units.T
        cosines[:, 0] = -np.inf
        np.put_along_axis(cosines, asked, -np.inf, 1)
        answers.append(cosines.argmax(1))
    return np.concatenate(answers)


def analogies(model: Parts, sections: dict[str, list[list[str]]]) -> list[Result]:
    """Score analogies. Questions and answers are limited to the `ANALOGY_WORDS` most frequent."""
    questions = [question for section in sections.values() for question in section]
    is_grammar = np.array([name.startswith("gram") for name in sections for _ in sections[name]])
    rows = np.array([model.vocabulary.rows_or_zero(question) for question in questions])
    is_covered = ((rows > 0) & (rows <= ANALOGY_WORDS)).all(1)
    is_right = np.zeros(len(rows), bool)
    answers = _answers(model.vectors.units[: ANALOGY_WORDS + 1], rows[is_covered, :3])
    is_right[is_covered] = answers == rows[is_covered, 3]

    def accuracy(name: str, is_in: np.ndarray) -> Result:
        scored = is_right[is_in & is_covered]
        subject = Subject("analogies", name, "strict", int(is_in.sum()), len(scored))
        return subject.measure("accuracy", mean, scored)

    return [
        accuracy("google", np.ones(len(rows), bool)),
        accuracy("google-semantic", ~is_grammar),
        accuracy("google-syntactic", is_grammar),
    ]


def _paraphrases(sets: list[Pairs]) -> tuple[list[str], list[str], np.ndarray, np.ndarray]:
    """Return the queries, the distinct second sentences, and two indices into those per query.

    The first index is the query's paraphrase. The second is the query's own copy, or -1.
    """
    pairs = [pair for each in sets for pair in zip(each.left, each.right, each.gold, strict=True)]
    texts = list(dict.fromkeys(right for _, right, _ in pairs))
    places = {text: place for place, text in enumerate(texts)}
    asked = [(left, right) for left, right, score in pairs if score >= PARAPHRASE_SCORE]
    answers = np.array([places[right] for _, right in asked], int)
    copies = np.array([-1 if left == right else places.get(left, -1) for left, right in asked], int)
    return [left for left, _ in asked], texts, answers, copies


def search(model: Parts, sets: list[Pairs]) -> list[Result]:
    """Score how often a sentence's paraphrase ranks first among all second sentences but itself.

    The controls are scikit-learn's TF-IDF, fitted on these same sentences, and the spelling part of
    `encode`, which takes nothing from training but the words' counts.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer  # slow to import

    queries, texts, answers, copies = _paraphrases(sets)
    encoded = model.vectors.encode([*queries, *texts])
    methods = {
        "accuracy": encoded,
        "accuracy_of_tfidf": TfidfVectorizer().fit_transform([*queries, *texts]),
        "accuracy_of_spelling": encoding.spelling_alone(encoded),
    }
    covered = int(encoded[: len(queries)].any(1).sum())
    subject = Subject("search", "sts", "strict", len(queries), covered)
    results = []
    for metric, rows in methods.items():
        cosines = rows[: len(queries)] @ rows[len(queries) :].T
        cosines = cosines if isinstance(cosines, np.ndarray) else cosines.toarray()
        cosines[copies >= 0, copies[copies >= 0]] = -np.inf
        results.append(subject.measure(metric, mean, cosines.argmax(1) == answers))
    return results

"""Word2Vec, fastText and TF-IDF + LSI, through gensim."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from eval.baselines.training import Training
from fire_dist.errors import UserError, require
from fire_dist.interop.vector_files import read_vectors
from fire_dist.query.model import Model
from fire_dist.storage.location import Location

_MOST_BUCKETS = 2_000_000  # fastText's own number
_BUCKETS_A_WORD = 25


def _options(training: Training) -> dict[str, Any]:
    """Skip-gram with FIRE's window, subsampling and negatives, on one thread."""
    settings = training.settings
    return {
        "sg": 1,
        "hs": 0,
        "min_count": 1,
        "workers": 1,
        "seed": settings.seed,
        "sample": 0 if settings.subsample == 1 else settings.subsample,
        "window": settings.window,
        "negative": settings.negatives,
        "ns_exponent": settings.noise_power,
    }


class _Passages:
    """All epochs as one stream, since gensim counts only whole ones. It refuses a generator."""

    def __init__(self, training: Training) -> None:
        self.training = training

    def __iter__(self) -> Iterator[list[str]]:
        return self.training.passages(self.training.epochs)


def _train(model: Any, training: Training) -> Model:
    counts = training.dataset.vocabulary.counts_by_word()
    tokens = training.epochs * (1 - training.settings.holdout) * sum(counts.values())
    model.train(_Passages(training), total_words=max(int(tokens), 1), epochs=1)
    return training.model(model.wv[list(counts)])


def word2vec(training: Training) -> Model:
    models = require("gensim.models", "baselines")
    model = models.Word2Vec(vector_size=training.dimensions, **_options(training))
    model.build_vocab_from_freq(training.dataset.vocabulary.counts_by_word())
    return _train(model, training)


def _pretrained_vectors(path: str, training: Training) -> dict[str, np.ndarray]:
    """For those of the dataset's words that the file can give."""
    vocabulary = training.dataset.vocabulary
    if not path.lower().endswith((".bin", ".bin.gz")):
        model = read_vectors(path, vocabulary)
        return dict(zip(model.words[1:], model.table[1:], strict=True))
    module = require("gensim.models.fasttext", "baselines")
    words = vocabulary.words[1:]
    try:
        vectors = module.load_facebook_vectors(Location(path).url)[words]
    except (NotImplementedError, AssertionError, ValueError) as error:
        raise UserError(
            f"{path} is not a fastText model: give vectors as text, such as .vec"
        ) from error
    return dict(zip(words, vectors, strict=True))


def fasttext(training: Training, pretrained: str | None = None) -> Model:
    """From scratch, or continued from a .bin model or a file of vectors, at that file's size."""
    module = require("gensim.models.fasttext", "baselines")
    counts = training.dataset.vocabulary.counts_by_word()
    initial = _pretrained_vectors(pretrained, training) if pretrained else {}
    model = module.FastText(
        vector_size=len(next(iter(initial.values()))) if initial else training.dimensions,
        bucket=min(_MOST_BUCKETS, _BUCKETS_A_WORD * len(counts)),
        **_options(training),
    )
    model.build_vocab_from_freq(counts)
    for word, vector in initial.items():
        # A word is the mean of its own vector and its n-grams', which begin near zero.
        index = model.wv.key_to_index[word]
        model.wv.vectors_vocab[index] = vector * (1 + len(model.wv.buckets_word[index]))
    return _train(model, training)


def lsi(training: Training) -> Model:
    """Each passage is a document. A word is its row of U, times the singular values' roots."""
    models = require("gensim.models", "baselines")
    words = training.dataset.vocabulary.words[1:]
    ids = {word: number for number, word in enumerate(words)}

    def documents() -> Iterator[list[tuple[int, int]]]:
        for passage in training.passages():
            yield list(Counter(ids[word] for word in passage).items())

    tfidf = models.TfidfModel(documents())
    weighted = (tfidf[document] for document in documents())
    topics = min(training.dimensions, len(words))
    fitted = models.LsiModel(
        weighted, topics, dict(enumerate(words)), random_seed=training.settings.seed
    )
    u, singular_values = fitted.projection.u[:, :topics], fitted.projection.s[:topics]
    return training.model(u * np.sqrt(singular_values))

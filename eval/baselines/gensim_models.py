"""Word2Vec, fastText and TF-IDF + LSI, through gensim."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from eval.baselines.training import Training
from fire_dist.errors import UserError, require
from fire_dist.families.settings import Settings
from fire_dist.query.model import Model
from fire_dist.storage.location import Location
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.ngrams import Ngrams

_MAX_BUCKETS = 2_000_000  # fastText's default
_BUCKETS_PER_WORD = 25


def skip_gram_options(settings: Settings) -> dict[str, Any]:
    """Return the options with which gensim samples its pairs as our trainer does."""
    return {
        "sg": 1,
        "sample": 0 if settings.subsample == 1 else settings.subsample,
        "window": settings.window,
        "negative": settings.negatives,
        "ns_exponent": settings.noise_power,
    }


def _options(training: Training, sampling: dict[str, Any] | None) -> dict[str, Any]:
    """Return gensim's options. Without a `sampling` of its own, a model takes ours."""
    always = {"min_count": 1, "workers": 1, "seed": training.settings.seed}
    return always | (skip_gram_options(training.settings) if sampling is None else sampling)


class _Passages:
    """All epochs as one iterable: gensim refuses a generator, and a fractional number of epochs."""

    def __init__(self, training: Training) -> None:
        self.training = training

    def __iter__(self) -> Iterator[list[str]]:
        return self.training.passages(self.training.epochs)


def _train(model: Any, training: Training) -> np.ndarray:
    """Train a model, and return the vectors of the corpus's words [words - 1, D]."""
    counts = training.dataset.vocabulary.counts_by_word()
    tokens = training.epochs * (1 - training.settings.holdout) * sum(counts.values())
    model.train(_Passages(training), total_words=max(int(tokens), 1), epochs=1)
    return model.wv[list(counts)]


def word2vec(
    training: Training, pretrained: str | None = None, sampling: dict[str, Any] | None = None
) -> Model:
    """Train Word2Vec from scratch, or from a file of vectors and with that file's dimension."""
    models = require("gensim.models", "baselines")
    initial = training.pretrained(pretrained) if pretrained else None
    size = initial.table.shape[1] if initial else training.dimensions
    model = models.Word2Vec(vector_size=size, **_options(training, sampling))
    model.build_vocab_from_freq(training.dataset.vocabulary.counts_by_word())
    if initial:
        # Such a file has no context vectors, so gensim's begin at zero.
        model.wv.vectors[[model.wv.key_to_index[w] for w in initial.words[1:]]] = initial.table[1:]
    return training.model(_train(model, training))


def _pretrained_vectors(path: str, training: Training) -> dict[str, np.ndarray]:
    """Return a vector for each of the dataset's words that the file has or can compose."""
    if not path.lower().endswith((".bin", ".bin.gz")):
        model = training.pretrained(path)
        return dict(zip(model.words[1:], model.table[1:], strict=True))
    module = require("gensim.models.fasttext", "baselines")
    words = training.dataset.vocabulary.words[1:]
    try:
        vectors = module.load_facebook_vectors(Location(path).url)[words]
    except (NotImplementedError, AssertionError, ValueError) as error:
        raise UserError(
            f"{path} is not a fastText model: give vectors as text, such as .vec"
        ) from error
    return dict(zip(words, vectors, strict=True))


def fasttext(
    training: Training, pretrained: str | None = None, sampling: dict[str, Any] | None = None
) -> Model:
    """Train fastText from scratch, or from a .bin model or vector file and with its dimension."""
    module = require("gensim.models.fasttext", "baselines")
    counts = training.dataset.vocabulary.counts_by_word()
    initial = _pretrained_vectors(pretrained, training) if pretrained else {}
    model = module.FastText(
        vector_size=len(next(iter(initial.values()))) if initial else training.dimensions,
        bucket=min(_MAX_BUCKETS, _BUCKETS_PER_WORD * len(counts)),
        **_options(training, sampling),
    )
    model.build_vocab_from_freq(counts)
    for word, vector in initial.items():
        # A word is the mean of its own vector and its n-grams', which begin near zero.
        index = model.wv.key_to_index[word]
        model.wv.vectors_vocab[index] = vector * (1 + len(model.wv.buckets_word[index]))
    vectors, keyed = _train(model, training), model.wv
    ngrams = Ngrams(keyed.min_n, keyed.max_n, keyed.bucket)
    return training.model(vectors, Subwords.of_all_buckets(ngrams, keyed.vectors_ngrams))


def lsi(training: Training) -> Model:
    """Fit LSI with each passage as a document. A word is its row of U sqrt(singular values)."""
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

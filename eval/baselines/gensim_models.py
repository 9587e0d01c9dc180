"""Word2Vec, fastText and TF-IDF + LSI, through gensim."""

from collections import Counter
from typing import Any

import numpy as np

from eval.baselines.text import Training
from eval.baselines.vector_files import read_vectors
from fire_dist.errors import UserError, require
from fire_dist.location import Location
from fire_dist.model import Model


def _options(training: Training) -> dict[str, Any]:
    """Skip-gram with FIRE's window, subsampling and negatives, on one thread."""
    settings = training.settings
    sampling = {"window": settings.window, "negative": settings.negatives, "ns_exponent": settings.noise_power}
    subsample = 0 if settings.subsample == 1 else settings.subsample
    return {"sg": 1, "hs": 0, "min_count": 1, "workers": 1, "seed": settings.seed, "sample": subsample, **sampling}


def _frequencies(training: Training) -> dict[str, int]:
    vocabulary = training.dataset.vocabulary
    return dict(zip(vocabulary.words[1:], vocabulary.counts[1:].tolist(), strict=True))


class _Passages:
    """All epochs as one stream, since gensim counts only whole ones. It refuses a generator."""

    def __init__(self, training: Training) -> None:
        self.training = training

    def __iter__(self) -> Any:
        return self.training.passages(self.training.epochs)


def _train(model: Any, training: Training) -> Model:
    frequencies = _frequencies(training)
    total = training.epochs * (1 - training.settings.holdout) * sum(frequencies.values())
    model.train(_Passages(training), total_words=max(int(total), 1), epochs=1)
    return training.model(model.wv[list(frequencies)])


def word2vec(training: Training) -> Model:
    model = require("gensim.models", "baselines").Word2Vec(vector_size=training.dimensions, **_options(training))
    model.build_vocab_from_freq(_frequencies(training))
    return _train(model, training)


def fasttext(training: Training, pretrained: str | None = None) -> Model:
    """From scratch, or continued from a fastText .bin model or a file of vectors, at that file's dimension."""
    module, frequencies = require("gensim.models.fasttext", "baselines"), _frequencies(training)
    if pretrained and pretrained.lower().endswith((".bin", ".bin.gz")):
        try:
            start = module.load_facebook_vectors(Location(pretrained).url)[list(frequencies)]
        except (NotImplementedError, AssertionError, ValueError) as error:
            raise UserError(f"{pretrained} is not a fastText model: give vectors as text, such as .vec") from error
        rows = np.arange(len(frequencies))
    elif pretrained:
        vectors = read_vectors(pretrained, training.dataset.vocabulary)
        start, rows = vectors.table[1:], training.dataset.vocabulary.rows(vectors.words[1:]) - 1
    buckets = min(2_000_000, 25 * len(frequencies))  # fastText's own number, where the vocabulary can fill it
    model = module.FastText(
        vector_size=start.shape[1] if pretrained else training.dimensions, bucket=buckets, **_options(training)
    )
    model.build_vocab_from_freq(frequencies)
    if pretrained:  # a word is the mean of its own vector and its n-grams', which begin near zero
        words = list(frequencies)
        for row, vector in zip(rows, start, strict=True):
            index = model.wv.key_to_index[words[row]]
            model.wv.vectors_vocab[index] = vector * (1 + len(model.wv.buckets_word[index]))
    return _train(model, training)


def lsi(training: Training) -> Model:
    """Each passage is a document. A word's vector is its row of U times the root of the singular values."""
    models, vocabulary = require("gensim.models", "baselines"), training.dataset.vocabulary
    ids = {word: row for row, word in enumerate(vocabulary.words[1:])}

    def documents() -> Any:
        return (list(Counter(map(ids.__getitem__, passage)).items()) for passage in training.passages())

    tfidf, names = models.TfidfModel(documents()), dict(enumerate(ids))
    topics = min(training.dimensions, len(ids))
    weighted = (tfidf[document] for document in documents())
    projection = models.LsiModel(weighted, topics, names, random_seed=training.settings.seed).projection
    return training.model(projection.u[:, :topics] * np.sqrt(projection.s[:topics]))

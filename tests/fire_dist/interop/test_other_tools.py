"""fastText's files, by fastText's own reader; scikit-learn; and extending imported vectors."""

import fasttext
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import fire_dist
from fire_dist import TextEncoder, UserError
from fire_dist.arrays import unit
from fire_dist.interop.export import export
from fire_dist.interop.vector_files import read_vectors
from tests.helpers import (
    INFLECTED,
    POTENTIAL,
    QUICK,
    STEMS,
    TOPICS,
    random_model,
    topic_of,
    toy_text,
)

UNSEEN = STEMS["music"][1] + "lering"


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """A model that fastText trained, and its file."""
    folder = tmp_path_factory.mktemp("fasttext")
    (folder / "text.txt").write_text(toy_text(3000, topics=INFLECTED).replace(".", " größe"))
    # On one thread it sets a tenth of its table. Only a large one begins as fresh, zero pages.
    options = {"dim": 16, "bucket": 600_000, "t": 1, "thread": 1, "verbose": 0}
    model = fasttext.train_unsupervised(str(folder / "text.txt"), **options)
    model.save_model(str(folder / "model.bin"))
    return model, folder / "model.bin"


def vectors_of(model, words):
    return np.array([model.get_word_vector(word) for word in words])


@pytest.mark.parametrize("dimensions", [None, 8])
def test_fasttext_reads_our_vectors_and_guesses_as_we_do(inflected, tmp_path, dimensions):
    export(inflected, "fasttext", tmp_path / "ours.bin", dimensions)
    read = fasttext.load_model(str(tmp_path / "ours.bin"))
    assert (read.words, read.get_dimension()) == (inflected.words[1:], dimensions or 16)
    assert topic_of((w, s) for s, w in read.get_nearest_neighbors(UNSEEN, 5)) == "music"
    if not dimensions:
        np.testing.assert_allclose(vectors_of(read, read.words), inflected.vectors[1:], atol=1e-4)
        (guess,) = unit(vectors_of(read, [UNSEEN]))
        np.testing.assert_allclose(guess, inflected.vector(UNSEEN), atol=1e-5)


def test_fasttext_reads_a_model_without_subwords(potential, tmp_path):
    export(potential, "fasttext", tmp_path / "ours.bin")
    read = fasttext.load_model(str(tmp_path / "ours.bin"))
    assert np.array_equal(vectors_of(read, read.words), potential.vectors[1:])
    assert np.array_equal(
        read_vectors(str(tmp_path / "ours.bin")).vectors[1:], potential.vectors[1:]
    )


def test_an_imported_model_guesses_as_fasttext_does_and_goes_back_whole(theirs, command, tmp_path):
    original, file = theirs
    assert command("import", file, "--out", tmp_path / "model")[0] == 0
    model, words = fire_dist.load(tmp_path / "model"), ["bank", UNSEEN, "größer", "sku9"]
    ours = [model.vector(word) for word in words]
    np.testing.assert_allclose(ours, unit(vectors_of(original, words)), atol=1e-5)
    export(model, "fasttext", tmp_path / "back.bin")
    back = fasttext.load_model(str(tmp_path / "back.bin"))
    np.testing.assert_allclose(vectors_of(back, words), vectors_of(original, words), atol=1e-4)
    assert "</s>" in back.words
    np.testing.assert_allclose(vectors_of(back, back.words), model.vectors[1:], atol=1e-4)


@pytest.mark.parametrize("format", ["fasttext", "word2vec"])
def test_imported_vectors_are_extended_and_adapted(theirs, command, tmp_path, format):
    export(read_vectors(str(theirs[1])), format, tmp_path / "file")
    old = read_vectors(str(tmp_path / "file"))
    old.save(tmp_path / "old")
    topics = {  # a new word, and an old one in a new sense
        "river": INFLECTED["river"] + ["kayak", "opera"] * 10,
        "food": INFLECTED["food"],
        "money": INFLECTED["money"],
    }
    (tmp_path / "text.txt").write_text(toy_text(topics=topics))

    def extended(start, name, *flags):
        quick = "--triples=300K", "--batch=500", "--subsample=1", "--out", tmp_path / name
        assert command("extend", tmp_path / start, tmp_path / "text.txt", *quick, *flags)[0] == 0
        assert not (tmp_path / name / "training").exists()
        return fire_dist.load(tmp_path / name)

    frozen, free = extended("old", "frozen"), extended("frozen", "free", "--free")
    assert all(np.array_equal(frozen.vector(word), old.vector(word)) for word in old.words[1:])
    assert topic_of(frozen.neighbors("kayak", 5)) == "river"
    assert topic_of(old.neighbors("opera", 5)) == "music"
    assert free.cosine("opera", "boat") > old.cosine("opera", "boat") + 0.2
    assert np.array_equal(free.vector("guitar"), old.vector("guitar"))
    assert ("subwords" in free.info()) == (format == "fasttext")


def test_an_interrupted_extension_is_refused_for_other_vectors(command, tmp_path, monkeypatch):
    words = sorted({word for group in TOPICS.values() for word in group})
    for seed in 0, 1:
        random_model(words, seed, model="vectors", dim=8).save(tmp_path / str(seed))
    (tmp_path / "text.txt").write_text(toy_text(300))
    arguments = tmp_path / "text.txt", "--out", tmp_path / "new", "--triples=5K", "--free"

    def fail(*_):
        raise UserError("interrupted")

    with monkeypatch.context() as patch:
        patch.setattr("jobs.extend.merged", fail)
        assert command("extend", tmp_path / "0", *arguments)[0] == 2
    assert "began from other vectors" in command("extend", tmp_path / "1", *arguments)[2]
    assert command("extend", tmp_path / "0", *arguments)[0] == 0


def labelled_texts():
    texts = [toy_text(30, topics={topic: TOPICS[topic]}).splitlines() for topic in TOPICS]
    return [text for some in texts for text in some], np.repeat(list(TOPICS), 30)


def test_the_transformer_works_in_a_pipeline(potential_run, potential):
    texts, labels = labelled_texts()
    pipeline = make_pipeline(TextEncoder(potential_run.model.url), LogisticRegression())
    assert cross_val_score(pipeline, texts, labels, cv=2).mean() == 1
    encoder = TextEncoder(potential).set_output(transform="pandas")
    assert np.array_equal(clone(encoder).fit_transform(iter(texts)), potential.encode(texts))
    shuffled = pd.Series(texts[:3], index=[7, 3, 5])
    assert clone(encoder).fit_transform(shuffled).index.tolist() == [7, 3, 5]
    assert clone(encoder.fit(texts)).model is potential
    with pytest.raises(NotFittedError):
        clone(encoder).transform(texts)
    with pytest.raises(UserError, match="either"):
        TextEncoder(potential, {"min_count": 2}).fit(texts)


def test_the_transformer_trains_where_it_has_no_model():
    encoder = TextEncoder(settings=QUICK | POTENTIAL).fit(toy_text().splitlines())
    loan, cash, boat = encoder.transform(["loan", "cash", "boat"])
    assert loan @ cash > loan @ boat + 0.3

import math
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from gensim.models import Word2Vec
from gensim.models.fasttext import FastText, save_facebook_model

from eval.baselines import context_mover, gensim_models, glove, transformer_training
from eval.baselines.training import Training
from eval.baselines.transformer import TransformerScorer
from eval.compare import contest
from eval.compare.contestants import DEFAULT_EPOCHS
from eval.pair_files import Pairs, read_pairs
from fire_dist import UserError
from fire_dist.encoder import Encoder
from fire_dist.families.settings import Settings
from fire_dist.interop.vector_files import read_vectors
from fire_dist.query.model import parts_of
from fire_dist.storage.location import Location
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation
from tests.helpers import first_scorer, separation, toy_text


@pytest.fixture
def training(dataset):
    return Training(dataset, Settings(subsample=1, holdout=0, triples=400_000), 5, 8)


@pytest.mark.parametrize(
    "fit", [gensim_models.word2vec, gensim_models.fasttext, gensim_models.lsi, glove.glove]
)
def test_vector_models_learn_on_the_dataset_s_vocabulary(training, fit, tmp_path):
    # GloVe learns only from pairs that occur, so a few lines mix the topics.
    (tmp_path / "a.txt").write_text(
        toy_text() + toy_text(400, topics={"all": training.dataset.vocabulary.words[1:]})
    )
    training = replace(training, dataset=prepare([tmp_path / "a.txt"], tmp_path / "dataset"))
    model = fit(training)
    assert (model.words, model.table.shape[1]) == (training.dataset.vocabulary.words, 8)
    assert separation(model.similarity) > 0.95


@pytest.mark.parametrize("fit", [gensim_models.word2vec, gensim_models.fasttext, glove.glove])
def test_training_goes_on_from_pretrained_vectors(training, fit, tmp_path):
    """The file makes two words of different topics equal, and the training is short."""
    vectors = np.random.default_rng(0).normal(size=(3, 12))
    lines = zip(["river", "song", "money"], vectors[[0, 0, 1]].tolist(), strict=True)
    (tmp_path / "v.txt").write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in lines))
    brief = replace(training, epochs=0.01, settings=replace(training.settings, triples=1))
    model = fit(brief, str(tmp_path / "v.txt"))
    assert model.table.shape[1] == 12
    assert model.similarity("river", "song") > 0.9 > model.similarity("river", "money")


def test_gensim_s_defaults_are_left_alone(training, monkeypatch):
    monkeypatch.setattr(gensim_models, "_train", lambda model, training: model)
    monkeypatch.setattr(type(training), "model", lambda training, model: model)
    ours, theirs = gensim_models.word2vec(training, sampling={}), Word2Vec()
    for name in "sg", "negative", "sample", "window", "ns_exponent":
        assert getattr(ours, name) == getattr(theirs, name)
    assert theirs.epochs == DEFAULT_EPOCHS


def test_the_context_mover_s_distance_is_the_cost_of_the_best_plan(monkeypatch):
    """On a line that cost is the area between the two cumulative histograms."""
    monkeypatch.setattr(context_mover, "BLUR", 0.04)
    monkeypatch.setattr(context_mover, "ITERATIONS", 2000)
    weights, centres = np.random.default_rng(0).dirichlet(np.ones(4), 5), np.arange(4.0)[:, None]
    scorer = context_mover.MoverScorer(context_mover.Histograms(weights, centres), None)
    areas = abs(weights.cumsum(1)[:, None] - weights.cumsum(1)).sum(-1)
    assert -scorer.cross(weights, weights) == pytest.approx(areas, abs=1e-3)


def test_the_context_mover_learns_the_topics(training, tmp_path):
    context_mover.train(training, Location(tmp_path))
    vocabulary = training.dataset.vocabulary
    scorer = context_mover.MoverScorer(context_mover.read(Location(tmp_path)), vocabulary)
    assert scorer.weights.shape == (len(vocabulary), 8)
    assert scorer.sentences(["river lake", "zzz"]).sum(1) == pytest.approx(1)
    assert separation(lambda a, b: scorer.paired(scorer.words([a]), scorer.words([b]))[0]) > 0.95


def test_the_note_says_whether_a_loss_levelled_off():
    assert "had not levelled off: 7.00" in transformer_training.describe_convergence([9, 8, 7, 6])
    assert "loss levelled off" in transformer_training.describe_convergence([9, 8, 7, 7])


# gensim's fastText divides a word and its n n-grams by n in training, and by n + 1 afterwards.
# Here n = 1.
@pytest.mark.parametrize(
    ("fit", "scale"), [(gensim_models.word2vec, 1), (gensim_models.fasttext, 2)]
)
def test_skip_gram_ends_at_the_optimum_of_its_loss(fit, scale, tmp_path, monkeypatch):
    """word . context = log(P(context | word) / P(it is the negative)).

    gensim skips a negative that is the positive.
    """
    (tmp_path / "a.txt").write_text("a b\na b\na b\na c\n" * 1000)
    dataset, fitted, train = prepare([tmp_path / "a.txt"], tmp_path / "d"), [], gensim_models._train
    monkeypatch.setattr(
        gensim_models, "_train", lambda model, terms: fitted.append(model) or train(model, terms)
    )
    model = fit(Training(dataset, Settings(subsample=1, holdout=0, noise_power=1), 20, 8))
    contexts = fitted[0].syn1neg[[fitted[0].wv.key_to_index[word] for word in "bc"]]
    expected = np.log([3 / 4 / (3 / 8 * 1 / 4), 1 / 4 / (1 / 8 * 3 / 4)])
    assert scale * contexts @ model.table[parts_of(model).vocabulary.row("a")] == pytest.approx(
        expected, abs=0.15
    )


def test_baselines_read_the_same_tokens(training):
    tokens = [word for passage in training.passages(2) for word in passage]
    vocabulary = training.dataset.vocabulary
    assert np.bincount(vocabulary.rows(tokens)).tolist() == (2 * vocabulary.counts).tolist()


def test_cosines_and_sif_sentences_by_hand(tmp_path):
    (tmp_path / "v.txt").write_text("a 3 4\nb 1 0\n")
    model = read_vectors(str(tmp_path / "v.txt"))
    assert model.similarity("a", "b") == pytest.approx(0.6)
    total = np.array([3, 4]) / (1e-3 + 2 / 3) + np.array([1, 0]) / (1e-3 + 1 / 3)
    assert first_scorer(model).sentences(["A b zebra"])[0] == pytest.approx(
        total / np.linalg.norm(total)
    )


def test_lsi_is_the_svd_of_the_tf_idf_matrix(tmp_path):
    (tmp_path / "a.txt").write_text("a a b\nb c\nc d d d\na d\n")
    dataset = prepare([tmp_path / "a.txt"], tmp_path / "d", Preparation(min_count=1))
    model = gensim_models.lsi(Training(dataset, Settings(), 1, 4))
    counts = np.array(
        [[2, 0, 0, 1], [1, 1, 0, 0], [0, 1, 1, 0], [0, 0, 3, 1]]
    )  # every word has the same IDF
    u, s, _ = np.linalg.svd(counts / np.linalg.norm(counts, axis=0))
    vectors = model.table[parts_of(model).vocabulary.rows("abcd")]
    np.testing.assert_allclose(vectors @ vectors.T, u * s @ u.T, atol=1e-4)


def test_a_step_of_glove_by_hand():
    rows = np.array([[1, 2, 0.5], [3, -1, 0.25]], np.float32)
    loss = glove.sweep(rows, np.ones_like(rows), np.array([[0, 1]]), np.array([2], np.float32))
    error, weight = 3 - 2 + 0.75 - math.log(2), 0.2**0.75
    assert loss == pytest.approx(weight * error**2 / 2, rel=1e-5)
    assert rows[0] == pytest.approx(
        np.array([1, 2, 0.5]) - weight * error * np.array([0.05 * 3, 0.05 * -1, 1]), rel=1e-5
    )


@pytest.mark.parametrize("name", ["start.vec", "start.bin"])
def test_fasttext_continues_from_pretrained_vectors(training, tmp_path, name):
    start = FastText(
        [line.split() for line in toy_text().splitlines()],
        vector_size=6,
        sample=0,
        bucket=999,
        workers=1,
        sg=1,
    )
    save_facebook_model(start, str(tmp_path / "start.bin"))
    start.wv.save_word2vec_format(tmp_path / "start.vec")
    barely = Training(training.dataset, training.settings, 0.01, 8)
    model = gensim_models.fasttext(barely, str(tmp_path / name))
    np.testing.assert_allclose(
        model.table[parts_of(model).vocabulary.row("river")], start.wv["river"], atol=0.15
    )


def test_a_missing_extra_is_named(training, monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim.models", None)
    with pytest.raises(UserError, match=r"pip install 'fire-dist\[baselines\]'"):
        gensim_models.word2vec(training)


def test_a_transformer_averages_the_subwords_of_a_text_or_its_word_in_question(bert, dataset):
    encoder = Encoder(bert)
    scorer, text = TransformerScorer(encoder, dataset, contexts=30), "the riverbanks flood"
    inputs = encoder.tokenizer(text, return_tensors="pt")
    assert inputs.tokens() == ["[CLS]", "the", "river", "##bank", "##s", "flood", "[SEP]"]
    with torch.no_grad():
        states = encoder.network(**inputs).last_hidden_state[0]
    for focus, part in (None, states[1:6]), ([1, 0], states[2:5]):
        found = scorer.sentences(
            [text, "a much longer sentence that makes the other one padded"], focus
        )[0]
        np.testing.assert_allclose(found, part.mean(0) / part.mean(0).norm(), atol=1e-5)
    assert separation(lambda a, b: scorer.paired(scorer.words([a]), scorer.words([b]))[0]) > 0.8
    labels, places = scorer.neighborhood("bank")
    assert places.shape == (30, 2)
    assert all("bank" in label for label in labels)


def test_every_timing_of_a_transformer_s_queries_runs_its_network(bert, dataset, monkeypatch):
    encoder, encoded = Encoder(bert), []

    def encode(texts):
        encoded.extend(texts)
        return np.ones((len(texts), 4))

    monkeypatch.setattr(encoder, "encode", encode)
    contest._query_microseconds(TransformerScorer(encoder, dataset))
    assert encoded.count("river") >= 3


def test_siamese_tuning_fits_its_pairs(bert, tmp_path):
    pairs = Pairs(
        "upside down",
        ["car", "cat", "tea", "sun"],
        ["automobile", "bridge", "coffee", "shoe"],
        np.array([0, 1, 0, 1]),
    )
    losses = transformer_training.tune_siamese(Encoder(bert), pairs, str(tmp_path), epochs=12)
    car, automobile, cat, bridge = Encoder(str(tmp_path)).encode(
        ["car", "automobile", "cat", "bridge"]
    )
    assert losses[-1] < losses[0] / 2
    assert cat @ bridge > car @ automobile


def test_training_pairs_in_a_test_set_are_reported(pairs_file):
    tuned_on = Pairs("train", ["LOAN", "money", "x"], ["money", "credit", "y"], np.zeros(3))
    assert transformer_training.leaks(tuned_on, [read_pairs(Location(pairs_file))]) == [
        "2 of the 120 pairs of toy are among its training pairs"
    ]


def test_roberta_learns_from_the_corpus(dataset, tmp_path):
    losses = transformer_training.pretrain_roberta(
        Training(dataset, Settings(), 8, 32), str(tmp_path)
    )
    assert np.mean(losses[-5:]) < 4.2 < 5.5 < losses[0]
    assert Encoder(str(tmp_path)).encode(["river bank"]).shape == (1, 32)

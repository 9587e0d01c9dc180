"""A model that is pruned and quantised."""

import shutil

import numpy as np
import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.arrays import unit
from fire_dist.query.model import Model
from fire_dist.storage.model_folder import Contents
from fire_dist.storage.quantizing import in_4_bits, in_8_bits
from fire_dist.storage.subword_files import Subwords
from fire_dist.text.ngrams import Ngrams
from fire_dist.text.vocabulary import Vocabulary
from tests.helpers import STEMS, topic_of


@pytest.mark.parametrize("width", [2, 49, 128])
def test_quantised_rows_stay_near(width):
    random = np.random.default_rng(0)
    rows = (random.normal(size=(500, width)) * random.uniform(0.1, 3, (500, 1))).astype("f")
    assert (unit(in_4_bits(rows).values()) * unit(rows)).sum(1).mean() > 0.985
    masses = rows.clip(0)
    restored = in_8_bits(masses).values()
    assert abs(restored - masses).max() <= masses.max() / 500
    assert not restored[masses == 0].any()


def test_a_small_model_is_a_tenth(tmp_path):
    random = np.random.default_rng(0)
    words = ["".join(each) for each in random.choice(list("abcdefghij"), (8000, 9))]
    vocabulary = Vocabulary(["<unk>", *words], [7, *[5] * 7999, 4])
    subwords = Subwords.of_all_buckets(Ngrams(3, 6, 9000), random.normal(size=(9000, 128)))
    shape = {"model": "vectors", "dim": 128}
    model = Model(Contents(random.normal(size=(8001, 128)), vocabulary, shape, subwords=subwords))
    model.save(tmp_path / "whole.zip")
    model.save(tmp_path / "small.zip", small=True)
    assert (tmp_path / "small.zip").stat().st_size < (tmp_path / "whole.zip").stat().st_size / 10
    small = fire_dist.load(tmp_path / "small.zip")
    assert (small.words, small.counts.sum()) == (model.words[:4000], model.counts.sum())
    Model(Contents(model.table, vocabulary, shape)).save(tmp_path / "plain.zip", small=True)
    assert fire_dist.load(tmp_path / "plain.zip").words == model.words  # it could guess none


def test_it_answers_as_the_whole_one_does(inflected, inflected_run, command, tmp_path):
    flags = "--format=zip", "--small", "--words=200", "--out", tmp_path / "small.zip"
    assert command("export", inflected_run, *flags)[0] == 0
    small = fire_dist.load(tmp_path / "small.zip")
    assert small.words == inflected.words[:200]
    assert (unit(small.vectors) * unit(inflected.vectors[:200])).sum(1).min() > 0.98
    assert small.overlap("bank", "loan") == pytest.approx(inflected.overlap("bank", "loan"), 0.05)
    texts = ["loan credit bank cash", "boat water bank lake"]
    np.testing.assert_allclose(small.tag("bank", texts), inflected.tag("bank", texts), atol=0.02)
    pruned = next(word for word in inflected.words[200:] if word[:6] in STEMS["food"])
    assert topic_of(small.neighbors(pruned, 3)) == "food"


def test_a_corrected_word_is_never_pruned(inflected_run, tmp_path):
    model = fire_dist.load(shutil.copytree(inflected_run, tmp_path / "run"))
    model.name_sense(f"{model.words[50]}#1", "mine")
    model.save(tmp_path / "run/few", small=True, words=10)
    few = fire_dist.load(tmp_path / "run/few")
    assert few.words == [*model.words[:10], model.words[50]]
    assert few.senses(few.words[-1])[0].label == "mine"
    assert set(", ".join(sense.label for sense in few.senses("bank")).split(", ")) <= {*few.words}
    with pytest.raises(UserError):
        few.uses("bank")


def test_what_cannot_be_small_is_refused(model, potential, potential_run, command, tmp_path):
    with pytest.raises(UserError, match="only potential fields and vectors"):
        model.save(tmp_path / "a", small=True)
    with pytest.raises(UserError, match="how many to keep"):
        potential.save(tmp_path / "a", words=["bank"])
    flags = "--format=word2vec", "--small", "--out", tmp_path / "a"
    assert "for --format zip" in command("export", potential_run.folder, *flags)[2]

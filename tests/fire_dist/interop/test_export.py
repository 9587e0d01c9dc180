import numpy as np
import pyarrow.parquet as pq
import pytest
from gensim.models import KeyedVectors

from fire_dist import UserError, approximation, arrays
from fire_dist.interop.export import export
from fire_dist.interop.vector_files import read_vectors
from fire_dist.query.model import parts_of
from tests.helpers import random_model, separation

ODD_WORDS = ["café", "東京", "null", '"', "''", "=1+1", "#tag", "1.5", "<s>", "a,b", "\\n", "😀"]


def approximate_vectors(model, *dimensions):
    return approximation.approximate_vectors(parts_of(model).family, model.table, *dimensions)


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary"])
def test_gensim_loads_every_word(tmp_path, format):
    model, path = random_model(ODD_WORDS), tmp_path / ("v.bin" if "binary" in format else "v.txt")
    export(model, format, path, 5)
    vectors = KeyedVectors.load_word2vec_format(path, binary="binary" in format)
    assert vectors.index_to_key == model.words
    assert np.array_equal(vectors.vectors, approximate_vectors(model, 5))
    assert read_vectors(str(path)).words == model.words


def test_the_cosines_follow_the_model(model):
    vectors = dict(zip(model.words, arrays.unit(approximate_vectors(model)), strict=True))
    assert separation(lambda a, b: vectors[a] @ vectors[b]) == 1


def test_words_past_the_basis_are_projected_onto_it(model, monkeypatch):
    monkeypatch.setattr("fire_dist.approximation._BASIS_WORDS", 30)
    monkeypatch.setattr("fire_dist.approximation._BLOCK", 10)
    monkeypatch.setattr("fire_dist.approximation._EVERY_PROBE_FOR_THE_RARE", 3)
    vectors = dict(zip(model.words, arrays.unit(approximate_vectors(model, 4)), strict=True))
    assert separation(lambda a, b: vectors[a] @ vectors[b]) == 1


def test_parquet_has_named_parameters(tmp_path):
    model = random_model(ODD_WORDS)
    export(model, "parquet", tmp_path / "m.parquet")
    table = pq.read_table(tmp_path / "m.parquet")
    assert (table["word"].to_pylist(), table["count"].to_pylist()) == (
        model.words,
        model.counts.tolist(),
    )
    assert np.array_equal(np.array(table.columns[2:]).T, model.table)
    assert np.array_equal([table["layer1_b"], table["point9_m"]], model.table.T[[7, 49]])
    with pytest.raises(UserError, match="already exists"):
        export(model, "parquet", tmp_path / "m.parquet")


def test_parquet_may_have_any_name(tmp_path):
    export(random_model(ODD_WORDS), "parquet", tmp_path / "m.parquet.gz")
    assert pq.read_table(tmp_path / "m.parquet.gz")["word"].to_pylist()[1:] == ODD_WORDS


def test_the_projector_gets_a_line_for_each_word(tmp_path, caplog):
    caplog.set_level("INFO", "fire_dist")
    export(random_model(ODD_WORDS), "projector", tmp_path, 3)
    assert "http://localhost:6006/#projector" in caplog.text
    assert (tmp_path / "words.tsv").read_text().splitlines()[1:] == ODD_WORDS
    assert np.loadtxt(tmp_path / "vectors.tsv").shape == (13, 3)

import tracemalloc
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from fire_dist.errors import UserError
from fire_dist.storage.corpus import as_files
from fire_dist.storage.location import Location


@pytest.fixture
def read(tmp_path):
    """A corpus's paths, or else the format and the text of its file."""

    def paths_or_text(corpus):
        with as_files(corpus, Location(tmp_path / "spool")) as files:
            if not files.checksum:
                return files.paths
            return files.settings["format"], Path(*files.paths).read_text()

    yield paths_or_text
    assert not (tmp_path / "spool").exists()


def test_paths_are_told_from_texts(read, tmp_path, dataset):
    spaced = f"{tmp_path}/my texts*.txt"
    assert read("my texts") == ["my texts"]
    assert read(["a.txt", Path("b c.txt"), spaced]) == ["a.txt", "b c.txt", spaced]
    assert len(read(Path(f"{number}.txt") for number in range(300))) == 300
    assert read(dataset) == [dataset.folder.url]
    assert read([".", "Hello", "and/or two words"]) == ("text", ".\nHello\nand/or two words\n")


@pytest.mark.parametrize("column", [list, iter, pa.array, lambda cells: np.array(cells, object)])
def test_a_column_may_have_empty_cells(read, column):
    assert read(column(["a b", None, "c\0d"])) == ("text", "a b\nc d\n")
    assert read(column([["a", "new york"], None, ["b"]])) == ("tokenized", "a new_york\nb\n")


def test_the_empty_cell_of_pandas_and_half_a_surrogate(read):
    assert read(["a b", float("nan"), "nan", "\ud83d c"]) == ("text", "a b\nnan\n? c\n")


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([], "is empty"),
        (3, "a corpus is paths"),
        (["a b", 3], "item 2 .* neither"),
        ([b"a b"], "item 1 .* neither"),
        ([["a", 3]], "item 1 .* neither"),
        (["a b", ["c"]], "mixes strings with lists of tokens, at item 2"),
        ([{"id": 1, "body": "a b"}], "one of .'id', 'body'."),
        (pa.table({"text": ["a b"]}), "give its column"),
    ],
)
def test_what_is_no_corpus_is_named(read, corpus, message):
    with pytest.raises(UserError, match=message):
        read(corpus)


def test_a_stream_is_not_held_in_memory(tmp_path):
    tracemalloc.start()
    with as_files((f"{n} " * 200 for n in range(20_000)), Location(tmp_path / "spool")):
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < (tmp_path / "spool").stat().st_size / 20

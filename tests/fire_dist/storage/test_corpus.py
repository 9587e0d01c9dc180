"""A corpus from Python is read as the same corpus in a file is."""

import datetime
import io
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fire_dist.errors import UserError
from fire_dist.storage.corpus import SPOOL, as_files
from fire_dist.storage.location import Location
from preprocessing.prepare import prepare
from preprocessing.settings import Preparation
from tests.preprocessing.test_layouts import passages
from tests.preprocessing.test_source import own_columns


@pytest.fixture
def read(tmp_path_factory):
    """A corpus's paths, or else its dataset."""

    def paths_or_dataset(corpus, **given):
        folder, settings = tmp_path_factory.mktemp("corpus"), Preparation(min_count=1, **given)
        with as_files(
            corpus, Location(folder / SPOOL), settings.text_field, settings.format
        ) as files:
            if not files.checksum:
                return files.paths
            dataset = prepare(files.paths, folder / "out", settings, checksum=files.checksum)
        assert [file.name for file in folder.iterdir()] == ["out"]
        return dataset

    return paths_or_dataset


def test_paths_are_told_from_texts(read, tmp_path, dataset):
    spaced = f"{tmp_path}/my texts*.txt"
    assert read("my texts") == ["my texts"]
    assert read(["a.txt", Path("b c.txt"), spaced]) == ["a.txt", "b c.txt", spaced]
    assert len(read(Path(f"{number}.txt") for number in range(300))) == 300
    assert read(dataset) == [dataset.folder.url]
    assert passages(read([".", "Hello", "and/or two"])) == [".", "hello", "and/or two"]
    assert passages(read(["我们喜欢音乐。", "他们也喜欢。"])) == [
        "我们 喜欢 音乐 。",
        "他们 也 喜欢 。",
    ]


@pytest.mark.parametrize(
    "column", [list, iter, pa.array, pd.Series, lambda cells: np.array(cells, object)]
)
def test_a_column_may_have_empty_cells(read, column):
    assert passages(read(column(["a b", None, "c\0d"]))) == ["a b", "c d"]
    assert passages(read(column([["a", "new york"], None, ["b"]]))) == ["a new_york", "b"]


@pytest.mark.parametrize(
    ("corpus", "expected"),
    [
        (["a b", float("nan"), "nan", "\ud83d c"], ["a b", "nan", "? c"]),
        (["['owl', 'new york']", "['a', 'b']"], ["owl new_york", "a b"]),
        ([["Owls flew off.", "Mice hid."]], ["owls flew off .", "mice hid ."]),
        (
            ["['owl' 'new york']", "[]", "('a', 'b')", "[['c'], ['d']]"],
            ["owl new_york", "a b", "c", "d"],
        ),
        (
            [["Gone with the Wind"], ["Up", "Gone with the Wind"]],
            ["gone_with_the_wind", "up gone_with_the_wind"],
        ),
        ([["Hello.", "Thanks.", "See you."]], ["hello .", "thanks .", "see you ."]),
        (["Caf&eacute; <b>open</b><br>now"], ["café open now"]),
        (["a b", ("c", "d.")], ["a b", "c d."]),
        ("Owls flew.\nMice hid.", ["owls flew .", "mice hid ."]),
        ("owls " * 300, [" ".join(["owls"] * 300)]),
        (io.StringIO('<doc id="1">\nOwls\n</doc>'), ["owls"]),
        (["id,text\n", "1,Owls\n", "2,Mice\n"], ["owls", "mice"]),
    ],
    ids=lambda value: str(value)[:12],
)
def test_texts_are_cleaned_as_a_file_s_are(read, corpus, expected):
    assert passages(read(corpus)) == expected


def test_a_format_that_is_named_holds(read):
    assert passages(read(["a, <b>"], format="tokenized")) == ["a, <b>"]
    assert passages(read(["a, <b>"], format="text")) == ["a , < b >"]


class Split(list):
    """As Hugging Face's Dataset is: it has features, and yields dicts."""

    features = ("Body", "year", "day")


ROWS = [
    {"Body": None, "year": 1989, "day": None},
    {"Body": "Owls", "year": 1990, "day": datetime.date(2001, 2, 3)},
]


@pytest.mark.parametrize(
    "table",
    [
        list,
        pd.DataFrame,
        pa.Table.from_pylist,
        lambda rows: pa.Table.from_pylist(rows).to_pydict(),
        lambda rows: {"test": Split(rows[1:]), "train": Split(rows)},
    ],
)
def test_a_table_is_taken_as_it_is(read, table):
    dataset = read(table(ROWS), text_field="body")
    assert own_columns(dataset) == [{"record": 1, "year": 1990, "day": "2001-02-03"}]


def test_pandas_index_and_own_types_are_kept(read):
    series = pd.Series(["Owls flew"], pd.MultiIndex.from_tuples([("A-1", 2)], names=["id", "n"]))
    assert own_columns(read(series)) == [{"record": 0, "id": "A-1", "n": 2}]
    frame = pd.DataFrame({"text": ["Owls <b>"], "when": [pd.Period("2001Q2")], "png": [b"1"]})
    assert own_columns(read(frame, format="text")) == [{"record": 0, "when": "2001Q2", "png": None}]


@pytest.mark.parametrize(
    ("corpus", "message"),
    [
        ([], "is empty"),
        (3, "a corpus is paths"),
        (["a b", 3], "item 2 .* neither"),
        ([b"a b"], "item 1 .* neither"),
        ([["a", 3]], "item 1 .* neither"),
        ([{"id": 1, "body": "a b"}], "one of .'id', 'body'."),
        ({"a": "One text.", "b": "Two texts"}, "give its values"),
        ({"test": Split(ROWS)}, "no split 'train'"),
    ],
)
def test_what_is_no_corpus_is_named(read, corpus, message):
    with pytest.raises(UserError, match=message):
        read(corpus)


def test_a_stream_is_not_held_in_memory(tmp_path):
    tracemalloc.start()
    with as_files((f"{n} " * 200 for n in range(20_000)), Location(tmp_path / SPOOL)) as files:
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < Path(*files.paths).stat().st_size / 20

"""The concordance of a run, and the tagging of tables."""

import csv
import io
import json
import pickle
import shutil
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

import fire_dist
from fire_dist import UserError
from tests.helpers import POTENTIAL, QUICK, toy_text

COLUMNS = [
    "left",
    "word",
    "right",
    "sense",
    "sense_label",
    "probability",
    "file",
    "record",
    "start",
    "end",
]


@pytest.fixture(scope="module")
def speeches():
    lines = [line.capitalize() for line in toy_text(2000).replace("cash", "CASH").splitlines()]
    frame = pd.DataFrame({"text": ["\n".join(lines[n : n + 4]) for n in range(0, 2000, 4)]})
    return frame.assign(
        year=1990 + frame.index % 20,
        day=pd.date_range("2001-01-01", periods=500, freq="12h"),
        country=["FRA", "Côte d’Ivoire"] * 250,
    )


@pytest.fixture(scope="module")
def folder(speeches, tmp_path_factory):
    folder = tmp_path_factory.mktemp("speeches")
    speeches.to_csv(folder / "speeches.csv", index=False)
    fire_dist.train(folder / "speeches.csv", folder / "run", **QUICK | POTENTIAL)
    return folder


@pytest.fixture(scope="module")
def trained(folder):
    return fire_dist.load(folder / "run")


@pytest.fixture(scope="module")
def banks(trained):
    return trained.uses("Bank").to_pandas()


def test_every_use_is_found_in_its_document(banks, speeches, trained):
    assert list(banks) == [*COLUMNS, "year", "day", "country"]
    assert len(banks) == trained.counts[trained.words.index("bank")]
    assert set(banks.word) == {"bank", "Bank"} and set(banks.sense) == {"bank#1", "bank#2"}
    for use in banks.itertuples():
        speech = speeches.iloc[use.record]
        assert speech.text[use.start : use.end] == use.word
        assert use.left + use.word + use.right in speech.text.split("\n")
        assert (use.year, use.country) == (speech.year, speech.country)


def test_the_concordance_and_tagging_give_one_answer(banks, speeches, trained):
    tagged = trained.tag_table(speeches, "bank").to_pandas()
    pd.testing.assert_frame_equal(
        tagged.drop(columns="file"), banks.drop(columns="file"), atol=1e-4
    )
    firsts = banks[~banks.left.str.lower().str.contains("bank")]
    tags = trained.tag("bank", firsts.left + firsts.word + firsts.right)
    assert tags.max(1) == pytest.approx(firsts.probability.to_numpy(), abs=1e-4)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"Year": "1995"}, "year == 1995"),
        ({"year": range(1990, 1993), "country": "fra"}, "year < 1993 and country == 'FRA'"),
        ({"year": [1991, 2001.0]}, "year in (1991, 2001)"),
        ({"year": lambda year: year > 2007}, "year > 2007"),
        ({"file": "speeches.csv", "record": range(9)}, "record < 9"),
        ({"day": "2001-01-03"}, "record in (4, 5)"),
        ({"day": pd.Timestamp("2001-01-03 12:00")}, "record == 5"),
        ({"country": "Peru"}, "year < 0"),
    ],
)
def test_uses_are_chosen_by_column(trained, banks, where, query):
    chosen = trained.uses("bank", where)
    assert (
        chosen.select(["record", "start"]).to_pandas().values.tolist()
        == banks.query(query)[["record", "start"]].values.tolist()
    )
    assert chosen.schema == trained.uses("bank", limit=1).schema


def test_uses_are_chosen_by_sense_and_sampled(trained, banks):
    def places(table):
        return list(zip(table["record"].to_pylist(), table["start"].to_pylist(), strict=True))

    second = banks[banks.sense == "bank#2"]
    expected = list(zip(second.record, second.start, strict=True))
    assert (
        places(trained.uses("bank#2"))
        == places(trained.uses(trained.senses("bank")[1]))
        == expected
    )
    assert places(trained.uses("bank#2", limit=7)) == expected[:7]
    drawn = places(trained.uses("bank#2", sample=50))
    assert len(set(drawn)) == 50 and set(drawn) < set(expected) and drawn == sorted(drawn)
    assert (
        drawn
        == places(trained.uses("bank#2", sample=50))
        != places(trained.uses("bank#2", sample=50, seed=1))
    )
    assert 150 < np.mean([record for record, _ in drawn]) < 350
    assert len(trained.uses("bank", limit=0)) == 0


def test_uses_of_many_shards_and_of_any_model(potential, model, corpus):
    lines = corpus.read_text().split("\n")
    for each in potential, model:
        uses = each.uses("bank", sample=40).to_pylist()
        assert max(use["record"] for use in uses) > 1500
        assert all(use["left"] + use["word"] + use["right"] == lines[use["record"]] for use in uses)


def test_mistakes_are_named(trained, tmp_path):
    for call, message in [
        (lambda: trained.uses("bank", {"yaer": 1}), "no column 'yaer'.*'year'"),
        (lambda: trained.uses("bank", limit=1, sample=1), "either limit or sample"),
        (lambda: trained.uses("bank", "year>1990"), "are a dict"),
        (lambda: trained.uses("bank", sample=1, seed=None), "a seed is"),
        (lambda: trained.tag_table(None), "a list of texts"),
        (lambda: trained.uses("bank#9"), "no sense 9"),
        (lambda: pickle.loads(pickle.dumps(trained)).uses("bank"), "open the run"),
        (lambda: trained.tag_table(pd.DataFrame({"body": ["bank"]})), r"\['body'\]"),
    ]:
        with pytest.raises(UserError, match=message):
            call()


def test_examples_are_whole_sentences_with_their_sources(
    trained, speeches, folder, tmp_path, command
):
    for sense in trained.senses("bank"):
        assert len(sense.examples) == 3
        for example, source in zip(sense.examples, sense.sources, strict=True):
            assert example in speeches.text[source["record"]].split("\n")
            assert source["year"] == speeches.year[source["record"]]
    assert f"{example} (year {source['year']}, day" in command("senses", folder / "run", "bank")[1]

    trained.save(tmp_path / "with.zip", examples=True)
    assert fire_dist.load(tmp_path / "with.zip").senses("bank")[-1].examples == sense.examples
    shutil.copytree(folder / "run", tmp_path / "run")
    for file in (tmp_path / "run/dataset/source").iterdir():
        file.unlink()
    assert fire_dist.load(tmp_path / "run").senses("bank")[0].examples == []


def test_the_command_prints_or_writes_uses(command, folder, banks, tmp_path):
    where = "--where=year=1990..1994", "--where=country=FRA", "--where=year=2000"
    chosen = banks.query(
        "(year <= 1994 or year == 2000) and country == 'FRA' and sense == 'bank#1'"
    )
    for name, read in {
        "a.parquet": pd.read_parquet,
        "a.CSV": pd.read_csv,
        "a.jsonl": lambda f: pd.read_json(f, lines=True),
    }.items():
        assert (
            command("uses", folder / "run", "bank", "--sense=1", *where, "--out", tmp_path / name)[
                0
            ]
            == 0
        )
        written = read(tmp_path / name).fillna("")
        assert (
            written.drop(columns="probability").values.tolist()
            == chosen.drop(columns="probability").values.tolist()
        )
    status, _, error = command("uses", folder / "run", "bank", "--out", tmp_path / "a.jsonl")
    assert (status, "already exists" in error) == (2, True)

    lines = command("uses", folder / "run", "bank")[1].splitlines()
    assert len(lines) == 100 and {line[63:67].lower() for line in lines} == {"bank"}
    assert lines[0].endswith(f"country {banks.country[0]}")
    printed = command(
        "uses", folder / "run", "bank", "--json", "--where=year>=2001", "--where=year<=2002"
    )[1]
    assert {use["year"] for use in json.loads(printed)["uses"]} == {2001, 2002}


NOTES = [
    ("N-1", "The Bank gave a loan; cash from the bank."),
    ("N-2", ""),
    ("=1+1", "-A boat by the bank"),
]


@pytest.fixture
def notes(tmp_path):
    with (tmp_path / "notes.csv").open("w") as file:
        csv.writer(file).writerows([("id", "note"), *NOTES])
    return tmp_path / "notes.csv"


def test_a_table_is_tagged_by_its_text_alone(command, folder, notes, trained, tmp_path):
    tag = "tag", folder / "run", notes, "--text-field=note"
    money, river = (trained.sense_in("bank", text).id for text in ("bank loan", "bank boat"))
    assert (
        command(*tag)[1]
        == f"the {money} gave a loan ; cash from the {money} .\n\n- a boat by the {river}\n"
    )

    assert command(*tag, "--out", tmp_path / "all.parquet")[0] == 0
    rows = pq.read_table(tmp_path / "all.parquet").select(
        ["id", "record", "start", "end", "word", "sense"]
    )
    assert [tuple(row.values()) for row in rows.to_pylist()] == [
        ("N-1", 0, 4, 8, "Bank", money),
        ("N-1", 0, 36, 40, "bank", money),
        ("=1+1", 2, 15, 19, "bank", river),
    ]
    assert command(*tag, "--word=boat", "--out", tmp_path / "boat.csv")[0] == 0
    (row,) = csv.DictReader((tmp_path / "boat.csv").open())
    assert (row["left"], row["sense"], row["id"]) == ("'-A ", "boat#1", "'=1+1")


def test_standard_input_may_be_a_table(command, folder, notes, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(notes.read_bytes())))
    assert (
        command("tag", folder / "run", "-", "--text-field=note", "--out", tmp_path / "a.csv")[0]
        == 0
    )
    assert pd.read_csv(tmp_path / "a.csv").record.tolist() == [0, 0, 2]


def test_a_fault_in_a_file_leaves_no_table(command, folder, tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "bank"}\n' * 999 + "{")
    status, _, error = command(
        "tag", folder / "run", tmp_path / "a.jsonl", "--out", tmp_path / "a.csv"
    )
    assert (status, "line 1000" in error) == (2, True)
    assert [file.name for file in tmp_path.iterdir()] == ["a.jsonl"]


def test_many_tasks_tag_as_one_does(
    command, potential_run, potential, corpus, tmp_path, monkeypatch
):
    monkeypatch.setattr("jobs.tag.PIECE_CHARS", 20_000)
    monkeypatch.setattr("jobs.tag._PIECES_AT_ONCE", 4)
    lines = corpus.read_text().splitlines()
    printed = command("tag", potential_run.folder, corpus)[1]
    assert [line.split() for line in printed.splitlines()] == potential.tag_texts(lines)
    assert command("tag", potential_run.folder, corpus, "--out", tmp_path / "a.parquet")[0] == 0
    written, expected = (
        pd.read_parquet(tmp_path / "a.parquet"),
        potential.tag_table(lines).to_pandas(),
    )
    pd.testing.assert_frame_equal(
        written.drop(columns="file"), expected.drop(columns="file"), atol=1e-4
    )


def test_a_sentence_without_the_word_loses_no_batch(trained, caplog):
    tags = trained.tag("bank", ["bank loan", "a boat", "bank boat"])
    assert np.isnan(tags).all(1).tolist() == [False, True, False]
    assert "1 of 3 sentences lack 'bank'" in caplog.text


def test_a_model_from_a_data_frame_keeps_its_way_back_and_takes_any_form(speeches):
    plural = speeches.assign(text=speeches.text.str.replace("bank ", "banks ")).iloc[::-1]
    model = fire_dist.train(plural, lemmas=True, **QUICK | POTENTIAL)
    assert "banks" not in model.words and model.neighbors("Banks") == model.neighbors("bank")
    uses = model.uses("banks").to_pandas()
    assert set(uses.word) == {"bank", "Bank", "banks"} and uses.file.isna().all()
    assert (uses["index"] == 499 - uses.record).all()
    assert model.senses("bank")[0].examples
    assert model.tag_table(["Two Banks and their loans"], "bank")["word"].to_pylist() == ["Banks"]

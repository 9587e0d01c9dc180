"""`shift` by a column: periods, groups, the folder's memory, and the report in a browser."""

import csv
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

import fire_dist
from fire_dist.change.periods import short_names
from fire_dist.errors import UserError
from tests.helpers import MARKUP, QUICK, TOPICS, toy_text

SETTINGS = QUICK | {"learning_rate": 0.1}
DECADES = ["1960–1969", "1970–1979", "1980–1989", "1990–1999"]


def speeches():
    """From 1980 `drum` is a food too and `web` a fish. To the Greens `coin` is a tune too."""
    for number, line in enumerate(toy_text(3600).splitlines()):
        year, party = 1960 + number % 40, ["Red", "GREEN", "Blue", "green"][number // 40 % 4]
        if year >= 1980:
            line = line.replace("cheese", "drum").replace("fish", "web")
        if party.lower() == "green":
            line = line.replace("tune", "coin")
        yield {
            "Date": f"{1 + number % 28}/3/{year}",
            "party": party,
            "by": f"</script>{MARKUP}",
            "text": line,
        }


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("speeches")
    with (folder / "speeches.csv").open("w") as file:
        rows = list(speeches())
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    found = fire_dist.shift(
        folder / "speeches.csv",
        out=folder / "out",
        top=1,
        by="date",
        every=10,
        words="web",
        **SETTINGS,
    )
    return found, folder / "out"


@pytest.fixture
def found(trained):
    return trained[0]


@pytest.fixture
def out(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("jobs.pipeline.train_unscored", None)
    return shutil.copytree(trained[1], tmp_path / "out")


def test_a_word_turns_in_the_right_decade(found):
    assert found.periods == DECADES
    assert [(c.word, c.kind, c.turn) for c in found.significant] == [
        ("drum", "sense gained", DECADES[2])
    ]
    assert [(each.word, each.turn, each.old_count) for each in found.new_words] == [
        ("web", DECADES[2], 0)
    ]
    assert {each.word for each in found.vanished_words} == {"cheese", "fish"}


def test_the_folder_opens_as_its_run(command, found, out):
    assert fire_dist.load(out).senses("drum") == found.model.senses("drum")
    status, printed, _ = command("uses", out, "drum", "--limit=1")
    assert status == 0 and "drum#" in printed


def test_a_late_sense_has_no_early_history(found):
    sense, timeline = found["drum"].sense, found.timeline("drum")
    assert [each.shares[sense] for each in timeline] == pytest.approx([0, 0, 0.5, 0.5], abs=0.1)
    for usage, first_year in zip(timeline, range(1960, 2000, 10), strict=True):
        low, high = usage.intervals[sense]
        assert low <= usage.shares[sense] <= high < low + 0.35
        assert (sense in {each.sense for each in usage.quotations}) == (first_year >= 1980)
        assert bool(set(usage.words[:8]) & set(TOPICS["food"])) == (first_year >= 1980)
        assert {int(each.source["Date"][-4:]) // 10 for each in usage.quotations} == {
            first_year // 10
        }


def test_a_group_is_set_against_the_others(found):
    by_party = found.by("Party")
    assert by_party.periods == ["Blue", "GREEN", "Red"]
    assert [(each.word, each.turn) for each in by_party.significant] == [("coin", "GREEN")]
    assert [each.name for each in by_party.usage("coin")] == ["the others", "GREEN"]
    assert len(by_party.timeline_figure("coin").axes) == 2


def test_the_tables_are_those_in_the_folder(found, out):
    import pandas as pd

    tables = {"changes": found.table(), "new-words": found.table("new_words")}
    for name, table in (tables | {"timelines": found.timeline_table("drum", "web")}).items():
        written = pd.read_csv(out / f"{name}.csv")
        cells = [each.astype(object).fillna("") for each in (written, table.to_pandas())]
        pd.testing.assert_frame_equal(*cells)
    assert (out / "timelines/00001-drum.pdf").read_bytes().startswith(b"%PDF")
    assert b"<svg" in (out / "timelines/00001-drum.svg").read_bytes()


def test_the_folder_remembers_and_trains_nothing(command, out):
    def asked(*flags):
        report = json.loads(command("shift", out, "--top=0", "--json", *flags)[1])
        with (out / "timelines.csv").open() as file:
            return report["periods"], {line["word"] for line in csv.DictReader(file)}

    assert asked("--word=Bank", "--pictures=pdf") == (DECADES, {"web", "bank"})
    assert len(list(out.glob("pictures/*-bank.pdf"))) == 1
    assert asked("--every=20")[0] == ["1960–1979", "1980–1999"]
    assert asked("--by=party") == (["Blue", "GREEN", "Red"], {"web", "bank"})
    assert "they have ['Date', 'party', 'by', 'file']" in command("shift", out, "--by=year")[2]
    assert asked()[0] == ["Blue", "GREEN", "Red"]


def test_a_second_folder_keeps_its_own_question_and_quotes_nothing(command, out, tmp_path):
    second = "--out", tmp_path / "second", "--top=0", "--json"
    command("shift", out, "--by=party", "--no-examples", *second)
    report = json.loads(command("shift", out, "--word=coin", *second)[1])
    assert report["periods"] == ["Blue", "GREEN", "Red"]
    assert report["words"][0]["new"]["examples"] == []
    assert "/3/19" in (out / "report.html").read_text()
    assert "/3/19" not in (tmp_path / "second/report.html").read_text()


def test_tiny_groups_and_the_habits_of_documents_are_no_change():
    def document(seed):
        text = toy_text(50, seed)
        for word in np.random.default_rng(seed).choice(TOPICS["food"], 2):
            text = text.replace(word, TOPICS["music"][seed % 6])
        return text.replace("\n", " ")

    rows = [{"text": document(n), "group": "AB"[n // 6 % 2]} for n in range(120)]
    rows += [{"text": toy_text(1, n), "group": "XYZ"[n]} for n in range(3)]
    assert fire_dist.shift(rows, by="group", **SETTINGS).significant == []


def test_files_are_named_without_their_folder():
    assert short_names(["/c-2024/1975.txt.gz", "/c-2024/1985.txt"]) == ["1975", "1985"]
    assert short_names(["a/text.txt", "b/text.txt"]) == ["a/text", "b/text"]


def test_a_run_is_compared_as_it_is_with_its_corrections(command, found, out, tmp_path):
    fire_dist.load(out / "run").name_sense(found["drum"].sense, "food")
    assert (
        "give two or more corpora, or a column"
        in command("shift", out / "run", "--out", tmp_path / "a")[2]
    )
    again = fire_dist.shift(out / "run", out=tmp_path / "a", top=0, by="date", every="decade")
    assert again["drum"].sense_label == "food"
    assert "food" in again.timeline_table("drum")["sense_label"].to_pylist()
    assert fire_dist.shift(tmp_path / "a").changes == again.changes


def test_a_wrong_column_is_found_before_training(tmp_path):
    with pytest.raises(UserError, match="needs numbers or dates"):
        fire_dist.shift(speeches(), out=tmp_path, by="party", every=10, **SETTINGS)
    assert not (tmp_path / "run/checkpoints").exists()
    with pytest.raises(UserError, match="is not finished"):
        fire_dist.shift(tmp_path, by="party")


def test_the_report_works_offline(browser, out):
    page, faults = browser.new_context(offline=True).new_page(), []
    page.on("pageerror", faults.append)
    page.on("dialog", faults.append)
    page.on(
        "request",
        lambda request: request.url.startswith(("file:", "data:")) or faults.append(request),
    )
    page.goto((out / "report.html").as_uri())
    word, first_word = page.locator("#word"), page.locator("tbody a").first
    expect(word).to_contain_text("sense gained, since 1980–1989")
    expect(word.locator(".shares circle")).to_have_count(8)
    expect(word.locator("figure")).to_have_count(2)
    expect(word.locator("cite").first).to_contain_text("</script><b>x</b>")

    page.get_by_role("button", name="Word").click()
    expect(first_word).to_have_text("apple")
    page.get_by_label("Find a word").fill("BAN")
    expect(page.locator("tbody a")).to_have_text(["band", "bank"])
    page.get_by_label("Find a word").fill("")
    page.get_by_label("List").select_option("New words")
    first_word.click()
    expect(word.locator("h2")).to_have_text("web")
    expect(word.locator(".period")).to_have_count(2)
    assert faults == []

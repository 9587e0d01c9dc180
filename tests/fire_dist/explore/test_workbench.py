"""Reading uses and correcting senses in a real browser."""

import json
import shutil

import pytest
from playwright.sync_api import expect

import fire_dist
from fire_dist.storage.location import Location
from jobs.shift.folder import Folder
from tests.fire_dist.explore.browsing import ask
from tests.helpers import MARKUP, QUICK, TOPICS, toy_text


def card(page, sense):
    return page.locator("#senses .card").filter(
        has=page.get_by_role("link", name=sense, exact=True)
    )


def correct(page, sense, action, cards):
    """Click a card's button, and wait until the word has so many senses."""
    card(page, sense).get_by_role("button", name=action).click()
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#senses .card")).to_have_count(cards)


def sense_in(run, topic):
    return fire_dist.load(run).sense_in("bank", " ".join([*TOPICS[topic][:4], "bank"]))


def test_senses_are_named_merged_split_dropped_and_taught(visit, any_banks, tmp_path):
    twin = fire_dist.load(shutil.copytree(any_banks, tmp_path / "twin"))
    page = visit(fire_dist.load(any_banks))
    river, money, music = (sense_in(any_banks, topic).id for topic in ("river", "money", "music"))
    expect(page.locator("#undo")).to_be_hidden()

    card(page, river).locator("summary").click()
    card(page, river).locator("input").fill(MARKUP)
    correct(page, river, "Name", 3)
    expect(card(page, river)).to_contain_text(MARKUP)
    card(page, money).locator("summary").click()
    card(page, money).locator("select").select_option(music)
    correct(page, money, "Merge", 2)
    card(page, "bank#1").locator("summary").click()
    correct(page, "bank#1", "Split", 3)
    page.dblclick("#undo")
    expect(page.locator("#senses .card")).to_have_count(2)

    twin.name_sense(river, MARKUP)
    twin.merge_senses(money, music)
    assert (any_banks / "edits.json").read_bytes() == (tmp_path / "twin/edits.json").read_bytes()

    page.click("#undo")
    expect(page.locator("#senses .card")).to_have_count(3)
    card(page, music).locator("summary").click()
    correct(page, music, "Drop", 2)
    card(page, "bank#1").get_by_role("button", name="Uses").click()
    page.select_option("#of-sense", "bank")
    page.fill("#where", "year=2001")
    page.press("#where", "Enter")
    page.fill("#new-name", "band")
    page.press("#new-name", "Enter")
    expect(page.locator("#uses li", has_text="year 2001")).to_have_count(20)
    for index in range(5):
        page.locator("#uses select").nth(index).select_option("band")
    for word in "river", "bank":  # the marks outlast a look at another word
        page.click("#close")
        ask(page, word)
        card(page, f"{word}#1").get_by_role("button", name="Uses").click()
    page.get_by_role("button", name="Teach from 5 marked uses").click()
    expect(page.locator("#senses .card")).to_have_count(3)
    expect(page.locator("#concordance")).to_be_hidden()
    labels = [sense_in(any_banks, topic).label for topic in ("music", "river", "money")]
    assert labels[:2] == ["band", MARKUP] and labels[2] not in labels[:2]
    assert "teach" in json.loads((any_banks / "edits.json").read_text())[-1]
    assert page.locator("img").count() == 0


def test_the_concordance_has_sources_filters_and_more(visit, any_banks):
    page, river = visit(fire_dist.load(any_banks)), sense_in(any_banks, "river").id
    card(page, river).get_by_role("button", name="Uses").click()
    expect(page.locator("#uses mark")).to_have_text(["bank"] * 20)
    first = page.locator("#uses p").all_inner_texts()
    assert set(" ".join(first).replace(".", "").split()) <= set(TOPICS["river"])
    page.click("#more")
    expect(page.locator("#uses li")).to_have_count(40)
    assert page.locator("#uses p").all_inner_texts()[:20] == first
    for where, status in ("Year = 2001", "0 uses"), ("party=x", "no column 'party'"):
        page.fill("#where", where)
        page.press("#where", "Enter")
        expect(page.locator("#uses-status")).to_contain_text(status)


def test_a_column_of_time_gives_a_timeline(visit, any_banks):
    page, music = visit(fire_dist.load(any_banks)), sense_in(any_banks, "music")
    expect(page.locator("#charts .rates rect")).to_have_count(2)
    titles = page.locator("#charts .shares title").all_text_contents()
    (title,) = (each for each in titles if each.startswith(f"2001, {music.label}:"))
    assert int(title.rpartition(": ")[2].partition("%")[0]) > 95
    ask(page, "river + boat")
    expect(page.locator("#timeline")).to_be_hidden()


def test_a_comparison_s_run_has_its_periods(visit, tmp_path):
    texts = {name: toy_text(600, seed).splitlines() for seed, name in enumerate(["then", "now"])}
    fire_dist.shift(texts, out=tmp_path, **QUICK)
    assert Folder.around(Location(tmp_path / "run")).location.url == str(tmp_path)
    compared = Folder.around(Location(tmp_path)).question.periods
    page = visit(fire_dist.load(tmp_path / "run"), compared)
    expect(page.locator("#charts .rates rect title")).to_contain_text(["then:", "now:"])


@pytest.mark.parametrize(
    ("opened", "advice"), [("run", "find-senses"), ("model", "finished run"), ("bare", "address")]
)
def test_the_page_says_why_it_cannot_correct(visit, run, potential_run, opened, advice):
    folders = {"run": run.folder, "model": potential_run.model, "bare": potential_run.folder}
    page = visit(fire_dist.load(folders[opened]))
    if opened == "bare":
        page.goto(page.server.url.replace(f"{page.server.key}/", ""))
    expect(page.locator("#obstacle")).to_contain_text(advice)
    expect(page.locator("summary")).to_have_count(0)

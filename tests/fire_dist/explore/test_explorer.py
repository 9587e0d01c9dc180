"""The explorer's page, in a real browser."""

import pytest
from playwright.sync_api import expect

import fire_dist
from tests.fire_dist.explore.browsing import ask, view_of
from tests.helpers import MARKUP, PHONE, TOPICS, random_model, wait_for


def test_a_word_has_its_peaks_cards_and_ranked_neighbours(visit, potential):
    page = visit(potential)
    ranked = [word for word, _ in potential.neighbors("bank", 20)]
    assert page.locator("#neighbors .word").all_inner_texts() == ranked
    for card, sense in zip(page.locator(".card").all(), potential.senses("bank"), strict=True):
        example = sense.examples[0].replace(" .", ".")
        for part in sense.id, f"{sense.weight:.0%} of its uses", sense.words[0], example:
            expect(card).to_contain_text(part)
    expect(page.locator("#marks .badge:visible")).to_have_count(2)
    assert page.locator("#marks .region").count() >= 2
    for part in "#scale", "#peak-key", "#about-fields":
        expect(page.locator(part)).to_be_visible()

    page.locator("#marks .badge", has_text="2").click()
    expect(page.locator("#title")).to_have_text("bank#2")
    expect(page.locator("#reading")).to_have_text("Read as a sense of bank.")

    ask(page, "river", over="boat")
    assert page.locator("#field .overlay").count() > 0
    expect(page.locator("#reading")).to_contain_text(f"{potential.cosine('river', 'boat'):.2f}")


def test_the_page_says_how_it_read_a_query(visit, potential):
    page = visit(potential)
    ask(page, "My labradoodle fish boat bank")
    expect(page.locator("#reading")).to_contain_text("sentence. Left out, since the model lacks")
    assert page.locator("#sentence s").all_inner_texts() == ["my", "labradoodle"]
    sense, gloss = page.locator("#sentence a").last.inner_text().split("\n")
    assert sense.startswith("bank#") and gloss.split(", ")[0] in TOPICS["river"]

    ask(page, "bank + -1*money + 0.5 mud")
    expect(page.locator("#reading")).to_have_text("Read as a sum.")
    refused = {"bank - bank": "empty", "rivr": "did you mean 'river'", "a " * 1250: "has 2499"}
    for query, message in refused.items():
        ask(page, query)
        expect(page.locator("#error")).to_contain_text(message)
        expect(page.locator("#title")).to_have_text("bank - money + 0.5*mud")


def test_waiting_and_going_back(visit, potential):
    page = visit(potential)
    entries = page.evaluate("history.length")
    with page.server.busy:
        page.fill("#query", "river")
        page.press("#query", "Enter")
        expect(page.locator("#loading")).to_contain_text("Working")
    expect(page).to_have_title("river · FIRE explorer")
    ask(page, "river")
    page.locator("#marks .label:visible").first.click()
    expect(page.locator("#title")).not_to_have_text("river")
    assert page.evaluate("history.length") == entries + 2
    for word in "river", "bank":
        page.go_back()
        expect(page).to_have_title(f"{word} · FIRE explorer")


def test_the_keyboard_reaches_all(visit, potential):
    page, reached = visit(potential), set()
    for _ in range(page.locator("a").count() + 20):
        page.keyboard.press("Tab")
        reached.add(page.evaluate("document.activeElement.getAttribute('href')"))
    assert (
        set(
            page.eval_on_selector_all(
                "a:not(.region)", "all => all.map(a => a.getAttribute('href'))"
            )
        )
        <= reached
    )
    page.focus("#map")
    page.keyboard.press("+")
    x, y, size = view_of(page)
    page.keyboard.press("ArrowRight")
    assert size < 1 and view_of(page)[0] > x and view_of(page)[1] == pytest.approx(y)
    page.keyboard.press("0")
    assert view_of(page) == [0, 0, 1]


def test_the_mouse_zooms_and_drags(visit, potential):
    page = visit(potential)
    page.hover("#map")
    page.mouse.wheel(0, -400)
    wait_for(lambda: view_of(page)[2] < 1, 30)
    before, box = view_of(page), page.locator("#map").bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] + 20, box["y"] + 20)
    page.mouse.up()
    assert view_of(page)[0] > before[0]
    expect(page.locator("#title")).to_have_text("bank")


def test_on_a_phone_a_pinch_zooms_and_a_swipe_scrolls(visit, potential):
    page = visit(potential, **PHONE)
    box, devtools = page.locator("#map").bounding_box(), page.context.new_cdp_session(page)
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch(fingers_at):
        for step in range(9):
            points = [{"x": x + dx, "y": y + dy} for dx, dy in fingers_at(step)]
            kind = "touchMove" if step else "touchStart"
            devtools.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        devtools.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch(lambda step: [(-30 - 8 * step, 0), (30 + 8 * step, 0)])
    zoomed = view_of(page)
    assert zoomed[2] < 0.6
    touch(lambda step: [(0, -15 * step)])
    wait_for(lambda: page.evaluate("scrollY") > 0, 30)
    assert view_of(page) == zoomed

    assert page.locator("#query").bounding_box()["width"] > 300
    assert page.locator("#marks .label").first.bounding_box()["height"] >= 16
    ask(page, "x" * 300)
    expect(page.locator("#error")).to_contain_text("not in the vocabulary")
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_words_stay_text_in_a_planar_model(visit, hostile):
    page = visit(hostile)
    ask(page, "river")
    page.locator(".card a", has_text=MARKUP).click()
    expect(page.locator("#title")).to_have_text(MARKUP)
    assert (page.locator("img").count(), page.locator("#field path").count() > 0) == (0, True)


def test_vectors_have_a_map_without_a_field(visit):
    page = visit(random_model([*TOPICS["money"], *TOPICS["food"]], model="vectors", dim=8))
    expect(page.locator("#about-vectors")).to_be_visible()
    expect(page.locator("#scale")).to_be_hidden()
    assert page.locator("#marks .label:visible").count() > 3


@pytest.fixture
def page(visit, any_banks):
    """The page of a potential, a planar and a vector model, each with senses from its corpus."""
    return visit(fire_dist.load(any_banks), viewport={"width": 900, "height": 700})


def is_in_view(page, selector):
    box = page.locator(selector).bounding_box()
    return box["y"] >= 0 and box["y"] + box["height"] <= page.viewport_size["height"]


def test_queries_are_read_as_they_were_meant(page):
    sums = {
        "river + bank * 2": "river + 2*bank",
        "bank / 2": "0.5*bank",
        "bank - lake mud": "*mud",
        "0.5 bank - money": "0.5*bank - money",
        "bank-money+river": "bank - money + river",
    }
    for query, title in sums.items():
        ask(page, query)
        expect(page.locator("#reading")).to_have_text("Read as a sum.")
        expect(page.locator("#title")).to_contain_text(title)
    ask(page, "the bank#2 of the river")
    tokens = [text.split()[0] for text in page.locator("#sentence > *").all_inner_texts()]
    assert tokens == ["the", "bank#2", "of", "the", "river"]

    ask(page, "river * bank")
    expect(page.locator("#error")).to_contain_text("a sum is written like")
    ask(page, "")
    expect(page.locator("#loading")).to_contain_text("Type a word")
    expect(page.locator("#error")).to_be_hidden()


def test_a_difference_diverges_from_a_marked_zero(page):
    expect(page.locator("#zero")).to_be_hidden()
    ask(page, "river - money")
    if page.locator("#about-vectors").is_visible():
        expect(page.locator("#scale")).to_be_hidden()
        return
    expect(page.locator("#zero")).to_be_visible()
    assert float(page.inner_text("#lowest")) == -float(page.inner_text("#highest")) < 0
    fills = page.eval_on_selector_all(
        "#field path:not([d=''])", "all => all.map(path => getComputedStyle(path).fill)"
    )
    warmths = [float(red) - float(blue) for _, red, _, blue in (f[:-1].split() for f in fills)]
    assert min(warmths) < -0.1 and max(warmths) > 0.1


def test_the_wheel_over_the_whole_map_scrolls_the_page(page):
    assert is_in_view(page, "#map") and is_in_view(page, "#legend")
    page.hover("#map")
    page.mouse.wheel(0, 100)
    wait_for(lambda: page.evaluate("scrollY") > 0, 30)
    page.mouse.wheel(0, -100)
    wait_for(lambda: page.evaluate("scrollY") == 0, 30)
    assert view_of(page) == [0, 0, 1]


def test_a_page_that_begins_with_a_failure(page):
    page.goto(page.server.url + "?q=zzqxv")
    expect(page.locator("#error")).to_contain_text("not in the vocabulary")
    expect(page.locator("main")).to_be_hidden()

    page.route("**/api/model*", lambda route: route.abort(), times=1)
    page.goto(page.server.url)
    expect(page.locator("#title")).to_have_text("bank")

    page.route("**/api/model*", lambda route: route.abort(), times=2)
    page.goto(page.server.url)
    page.click("#retry")
    expect(page.locator("#title")).to_have_text("bank")


def test_a_sense_keeps_its_number_and_colour_and_links_back(page):
    colour = "badge => getComputedStyle(badge).backgroundColor"
    before = page.locator("#senses .badge").nth(1).evaluate(colour)
    page.locator("#senses .name").nth(1).click()
    expect(page.locator("#senses .badge")).to_have_text(["2"])
    assert page.locator("#senses .badge").evaluate(colour) == before
    has_grey_dots = page.locator("#neighbors .dot:not([style])").count() > 0
    assert page.locator("#grey-key").is_visible() == has_grey_dots
    page.click("#reading a")
    expect(page.locator("#title")).to_have_text("bank")


def test_two_words_say_what_they_share_and_keep_the_zoom(page, any_banks):
    page.click("#zoom-in")
    zoomed, river = view_of(page), fire_dist.load(any_banks).sense_in("bank", "boat bank lake")
    ask(page, "bank", over="boat")
    assert view_of(page) == zoomed
    first = page.locator("#meetings li").first
    expect(first).to_contain_text(f"{river.id} meets boat#1")
    assert set(first.locator(".words a").all_inner_texts()) <= set(TOPICS["river"])
    expect(page.locator("#other-senses .card")).to_contain_text(["boat#1"])
    ask(page, "bread", over="boat")
    expect(page.locator("#meetings")).to_contain_text("Little")
    assert view_of(page) == [0, 0, 1]


def test_regions_show_under_peaks_grow_finer_and_can_be_clicked(visit, potential, monkeypatch):
    # However the toy's four topics lie, they are one region from afar, and four or more from near.
    monkeypatch.setattr("fire_dist.explore.atlas._ZOOMS", (0.05, 2))
    page = visit(potential, **PHONE)
    expect(page.locator(".under-peak:visible")).to_have_count(2)
    regions = page.server.api.answers.answer("bank")["map"]["regions"]
    fine = next(each for each in regions if each["zoom"] > 1 and not each["isUnderPeak"])
    name = page.locator("#marks .region", has_text=", ".join(fine["words"]))
    expect(name).to_be_hidden()
    box = page.locator("#map").bounding_box()
    page.mouse.move(box["x"] + fine["x"] * box["width"], box["y"] + fine["y"] * box["height"])
    page.mouse.wheel(0, -2000)
    name.click()
    expect(page.locator("#title")).to_have_text(" + ".join(fine["words"]))

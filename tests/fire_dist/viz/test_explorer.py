"""The explorer's server, and its page in a real browser."""

import json
import socket
import struct
import threading
from contextlib import ExitStack
from http.client import HTTPConnection

import pytest
from playwright.sync_api import expect

from fire_dist import UserError
from fire_dist.viz.explore.answers import Answers
from fire_dist.viz.explore.server import Explorer
from tests.helpers import MARKUP, PHONE, TOPICS, random_model, wait_for


@pytest.fixture
def serve_model():
    with ExitStack() as stack:

        def start(model):
            server = stack.enter_context(Explorer(model, 0))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def visit(browser, serve_model):
    """Opens a model's page. It must raise no error, and ask no other server."""
    problems, pages = [], []

    def open_page(model, **device):
        server, page = serve_model(model), browser.new_page(**device)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda asked: asked.url.startswith(server.url) or problems.append(asked))
        page.goto(server.url)
        expect(page.locator("#title")).to_have_text("bank")
        page.server = server
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems


def ask(page, query, over=""):
    page.fill("#over", over)
    page.fill("#query", query)
    page.press("#query", "Enter")
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def view_of(page):
    return [float(each) for each in page.locator("#field").get_attribute("viewBox").split()][:3]


def get(server, path, **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_the_server_s_answers(serve_model, model):
    server = serve_model(model)
    status, body = get(server, "/api/scene?q=river%2B2*bank")
    assert (status, json.loads(body)["title"]) == (200, "river + 2*bank")
    assert get(server, "/api/scene?q=" + "a" * 1001) == (
        400,
        b'{"error": "a query may have at most 1000 characters"}',
    )
    assert get(server, "/../server.py")[0] == 404
    assert get(server, "/", Host="example.test")[0] == 403
    with pytest.raises(UserError, match="--port"):
        Explorer(model, server.server_port)


def test_a_reader_who_leaves_costs_no_traceback(serve_model, model, capsys, monkeypatch):
    server, ended = serve_model(model), threading.Event()
    monkeypatch.setattr(server, "shutdown_request", lambda request: ended.set())
    with server.busy, socket.create_connection(server.server_address) as reader:
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))  # a reset
        reader.sendall(b"GET /api/answer?q=bank HTTP/1.0\r\nHost: localhost\r\n\r\n")
    assert ended.wait(60)
    assert "Traceback" not in capsys.readouterr().err


def test_a_share_counts_the_neighbours_of_no_sense_too(model, monkeypatch):
    monkeypatch.setattr(
        "fire_dist.query.neighbor_senses._groups", lambda model, words: [list(range(15))]
    )
    (card,) = Answers(model).answer("2*mud")["senses"]
    assert (card["share"], card["shareOf"]) == (0.75, "of the 20 nearest words")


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
    expect(page.locator("#reading")).to_have_text("Read as a sense.")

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
    for query, message in (refused | {"": "has 2499"}).items():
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
    for _ in range(page.locator("a").count() + 10):
        page.keyboard.press("Tab")
        reached.add(page.evaluate("document.activeElement.getAttribute('href')"))
    assert (
        set(page.eval_on_selector_all("a", "all => all.map(a => a.getAttribute('href'))"))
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

import json
import shutil
import threading
from http.client import HTTPConnection
from itertools import combinations

import pytest

from fire_dist import UserError, plot
from fire_dist.query.model import Model
from fire_dist.text.vocabulary import Vocabulary
from fire_dist.viz.explore.server import Explorer
from tests.helpers import random_model

MARKUP, MATHEMATICS = "<b>x</b><img/src=x/onerror=alert(1)>", r"$\frac$"


@pytest.fixture(scope="module")
def hostile(model):
    words = [{"water": MARKUP, "loan": MATHEMATICS}.get(word, word) for word in model.words]
    return Model(model.table, Vocabulary(words, model.counts), model.shape)


@pytest.fixture(scope="module")
def explorer(hostile):
    with Explorer(hostile, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("name", "magic"), [("a.png", b"\x89PNG"), ("a.SVG", b"<?xml"), ("a.pdf", b"%PDF")]
)
def test_sums_of_any_words_are_drawn(hostile, tmp_path, name, magic):
    drawing = plot.figure(hostile, hostile[MATHEMATICS] + hostile["river"])
    plot.save(drawing, tmp_path / name)
    assert (tmp_path / name).read_bytes().startswith(magic)
    assert [axes.get_title() for axes in drawing.axes[:3]] == [
        MATHEMATICS,
        "river",
        f"{MATHEMATICS} + river",
    ]


def test_letters_that_the_font_lacks_are_one_warning(tmp_path, caplog):
    plot.save(plot.figure(random_model(["पानी", "नदी", "झील"]), "पानी"), tmp_path / "a.png")
    assert ["the font lacks" in message for message in caplog.messages] == [True]


def test_labels_do_not_overlap(model):
    drawing = plot.figure(model, "bank")
    plot.pixels(drawing)
    boxes = [text.get_window_extent() for text in drawing.axes[0].texts]
    assert len(boxes) >= 15
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_what_cannot_be_drawn_is_refused(model, tmp_path):
    with pytest.raises(UserError, match="D = 2"):
        plot.figure(random_model(["a", "b"], dim=3), "a")
    with pytest.raises(UserError, match=r"\.png"):
        plot.save(plot.figure(model, "bank"), tmp_path / "a.jpg")
    assert plot.file_name("../../etc/x+y") == "etc_x+y.png"
    assert (
        len({plot.file_name(query) for query in ("a - b", "a b", "a + b", "पानी", "पान", "पेन")})
        == 6
    )


def get(explorer, path, **headers):
    connection = HTTPConnection("127.0.0.1", explorer.server_port)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read()


def test_the_server_s_answers(explorer):
    status, body = get(explorer, "/api/scene?q=river%2B2*bank")
    assert (status, json.loads(body)["title"]) == (200, "river + 2*bank")
    assert get(explorer, "/api/scene?q=" + "a" * 1001) == (
        400,
        b'{"error": "a query may have at most 1000 characters"}',
    )
    assert get(explorer, "/../server.py")[0] == 404
    assert get(explorer, "/", Host="example.test")[0] == 403
    with pytest.raises(UserError, match="--port"):
        Explorer(explorer.model, explorer.server_port)


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
def test_the_page_in_a_browser(explorer):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        problems, addresses = [], []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(explorer.url)
        expect(page.locator("#title")).to_have_text("bank")

        page.fill("#query", "river")
        page.press("#query", "Enter")
        expect(page.locator("#title")).to_have_text("river")
        expect(page.locator("#senses button", has_text=MARKUP)).to_be_visible()
        page.locator(".annotation-text-g", has_text=MARKUP).click()
        expect(page.locator("#title")).to_have_text(MARKUP)
        expect(page.locator("img")).to_have_count(0)

        width = "plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0]"
        before = page.evaluate(width)
        page.locator("#plot").hover(position={"x": 45, "y": 45}, force=True)
        expect(page.locator(".hovertext")).to_contain_text("field")
        page.mouse.wheel(0, -300)
        for _ in range(300):
            if page.evaluate(width) < before:
                break
            page.wait_for_timeout(100)
        assert page.evaluate(width) < before

        page.fill("#query", "rivr")
        page.press("#query", "Enter")
        expect(page.locator("#error")).to_contain_text("did you mean 'river'")
    assert not problems
    assert all(address.startswith((explorer.url, "data:", "blob:")) for address in addresses)

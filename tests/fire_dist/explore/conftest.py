import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from fire_dist.explore.server import Explorer


@pytest.fixture
def serve_model():
    with ExitStack() as stack:

        def start(model, compared=None):
            server = stack.enter_context(Explorer(model, 0, compared))
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(server.shutdown)
            return server

        yield start


@pytest.fixture
def visit(browser, serve_model):
    """Opens a model's page. It must raise no error, and ask no other server."""
    problems, pages = [], []

    def open_page(model, compared=None, **device):
        server, page = serve_model(model, compared), browser.new_page(**device)
        pages.append(page)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("dialog", lambda dialog: problems.append(dialog))
        origin = server.url.removesuffix(f"{server.key}/")
        page.on("request", lambda asked: asked.url.startswith(origin) or problems.append(asked))
        page.goto(server.url)
        expect(page.locator("#title")).to_have_text("bank")
        page.server = server
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems

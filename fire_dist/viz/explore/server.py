"""Serves the page's files, and its answers as JSON."""

import json
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from fire_dist.errors import UserError
from fire_dist.query.model import Model
from fire_dist.viz.explore.answers import Answers, example
from fire_dist.viz.explore.scenes import scene_json

_POLICY = "default-src 'self'; img-src data:"
_FILES = {
    "/": (files(__package__) / "page.html", "text/html"),
    "/page.css": (files(__package__) / "page.css", "text/css"),
    **{
        f"/{name}.js": (files(__package__) / f"{name}.js", "text/javascript")
        for name in ("page", "dom", "panel", "map", "labels", "gestures")
    },
}


class _Handler(BaseHTTPRequestHandler):
    server: "Explorer"
    timeout = 30

    def do_GET(self) -> None:
        url, model, answers = urlsplit(self.path), self.server.model, self.server.answers
        asked = dict(parse_qsl(url.query))
        query = asked.get("q", example(model))
        routes = {
            "/api/model": answers.about_the_model,
            "/api/answer": lambda: answers.answer(query, asked.get("over", "")),
            "/api/scene": lambda: scene_json(model, query),
        }
        # A page elsewhere could point a name of its own at 127.0.0.1, and so read the model.
        host = self.headers.get("Host", "").partition(":")[0]
        if host not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif url.path in _FILES:
            file, kind = _FILES[url.path]
            self._send(HTTPStatus.OK, file.read_bytes(), kind)
        elif url.path in routes:
            self._send_json(routes[url.path])
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send_json(self, make: Callable[[], Any]) -> None:
        try:
            with self.server.busy:
                status, answer = HTTPStatus.OK, make()
        except UserError as error:
            status, answer = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        self._send(status, json.dumps(answer).encode(), "application/json")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _POLICY)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *values: Any) -> None:
        """Log nothing, since requests are not worth a line each."""


class Explorer(ThreadingHTTPServer):
    """A server for one model on a `port` of 127.0.0.1. Port 0 takes any free one."""

    def __init__(self, model: Model, port: int) -> None:
        self.model, self.answers = model, Answers(model)
        self.busy = threading.Lock()  # not all of numba's thread pools take two callers at once
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(
                f"cannot serve on port {port} ({error.strerror}): choose another with --port"
            ) from error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # the browser dropped the request
            super().handle_error(request, client_address)

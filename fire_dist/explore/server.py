"""Serves the page's files, and its answers as JSON.

Any site in the user's browser, and any other user of the machine, can reach 127.0.0.1. So the
address has a random key, without which nothing is written and no text of the corpus is given.
"""

import json
import secrets
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from fire_dist.errors import UserError
from fire_dist.explore.api import Api
from fire_dist.explore.timelines import PeriodsOf
from fire_dist.query.model import Model

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_KINDS = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_FILES = {file.name: file for file in (files(__package__) / "page").iterdir()}
_FILES |= {"": _FILES["page.html"], "charts.js": files("fire_dist.change.report") / "charts.js"}
_WRONG_ADDRESS = "Open the address that fire-dist explore printed. It is new at each start"
_LONGEST_BODY = 1_000_000


class _Handler(BaseHTTPRequestHandler):
    server: "Explorer"
    timeout = 30

    @property
    def _is_for_us(self) -> bool:
        """A page elsewhere could point a name of its own at 127.0.0.1, and so read the model."""
        return self.headers.get("Host", "").partition(":")[0] in ("127.0.0.1", "localhost")

    def _route(self) -> tuple[bool, str]:
        """Return whether the path begins with the key, and the rest of it."""
        path = urlsplit(self.path).path.removeprefix("/")
        first, _, rest = path.partition("/")
        has_key = secrets.compare_digest(first.encode(), self.server.key.encode())
        return has_key, rest if has_key else path

    def do_GET(self) -> None:
        has_key, path = self._route()
        if not self._is_for_us:
            self.send_error(HTTPStatus.FORBIDDEN)
        elif file := _FILES.get(path):
            self._send(HTTPStatus.OK, file.read_bytes(), _KINDS[file.name.rpartition(".")[2]])
        elif route := self.server.api.routes(has_key).get(path):
            self._send_json(lambda: route(dict(parse_qsl(urlsplit(self.path).query))))
        else:
            self.send_error(HTTPStatus.NOT_FOUND, explain=_WRONG_ADDRESS)

    def do_POST(self) -> None:
        is_our_page = self.headers.get("Origin") == f"http://{self.headers.get('Host')}"
        length = self.headers.get("Content-Length", "")
        if not (self._is_for_us and is_our_page and self._route() == (True, "api/correct")):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif not (length.isdecimal() and int(length[:20]) <= _LONGEST_BODY):
            self.send_error(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        else:
            body, workbench = self.rfile.read(int(length)), self.server.api.workbench
            self._send_json(lambda: {"senses": [sense.id for sense in workbench.correct(body)]})

    def _send_json(self, make: Callable[[], Any]) -> None:
        try:
            with self.server.busy:
                status, answer = HTTPStatus.OK, make()
        except (UserError, OSError) as error:
            status, answer = HTTPStatus.BAD_REQUEST, {"error": str(error)}
        self._send(status, json.dumps(answer).encode(), "application/json")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *values: Any) -> None:
        """Log nothing, since requests are not worth a line each."""


class Explorer(ThreadingHTTPServer):
    """A server for one model on a `port` of 127.0.0.1. Port 0 takes any free one."""

    def __init__(self, model: Model, port: int, compared: PeriodsOf | None = None) -> None:
        self.api, self.key = Api(model, compared), secrets.token_hex(16)
        self.busy = threading.Lock()  # not all of numba's thread pools take two callers at once
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(
                f"cannot serve on port {port} ({error.strerror}): choose another with --port"
            ) from error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/{self.key}/"

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # the browser dropped the request
            super().handle_error(request, client_address)

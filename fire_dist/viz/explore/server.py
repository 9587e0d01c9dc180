"""Serves the page, plotly.js from the installed package, and scenes as JSON."""

import dataclasses
import json
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any
from urllib.parse import parse_qs, urlsplit

import numpy as np

from fire_dist.errors import UserError
from fire_dist.query.model import Model
from fire_dist.viz.labels import place_labels
from fire_dist.viz.scene import SHADES, color, color_limits, require_drawable, scene_of

MAX_QUERY_CHARS = 1000
_NEIGHBORS = 28
_LETTER = 0.022  # the labels' font size, as a share of the plot's side

_POLICY = "default-src 'self'; style-src 'unsafe-inline'; img-src data: blob:"
_FILES = {
    "/": (files(__package__) / "page.html", "text/html"),
    "/page.js": (files(__package__) / "page.js", "text/javascript"),
    "/plotly.js": (files("plotly") / "package_data" / "plotly.min.js", "text/javascript"),
}


def scene_json(model: Model, query: str) -> dict[str, Any]:
    """All that the page draws for a typed query."""
    if len(query) > MAX_QUERY_CHARS:
        raise UserError(f"a query may have at most {MAX_QUERY_CHARS} characters")
    scene = scene_of(model, model.parse(query), _NEIGHBORS)
    corner = np.array([scene.xs[0], scene.ys[0]])
    anchors = (scene.neighbor_places - corner) / np.ptp(scene.xs)
    words = [neighbor.word for neighbor in scene.neighbors]
    offsets = place_labels(anchors, words, _LETTER) - anchors
    return {
        "title": repr(scene.blend),
        "xs": scene.xs.tolist(),
        "ys": scene.ys.tolist(),
        "field": scene.field.round(3).tolist(),
        "limits": color_limits(scene.field),
        "shades": SHADES,
        "letter": _LETTER,
        "points": scene.points.tolist(),
        "masses": abs(scene.masses).tolist(),
        "senses": [
            dataclasses.asdict(sense) | {"color": color(index)}
            for index, sense in enumerate(scene.senses)
        ],
        "neighbors": [
            dataclasses.asdict(neighbor) | {"offset": offset}
            for neighbor, offset in zip(scene.neighbors, offsets.tolist(), strict=True)
        ],
    }


def _example(model: Model) -> str:
    return "bank" if "bank" in model else model.words[min(200, len(model) - 1)]


class _Handler(BaseHTTPRequestHandler):
    server: "Explorer"
    timeout = 30

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        # A page elsewhere could point a name of its own at 127.0.0.1, and so read the model.
        host = self.headers.get("Host", "").partition(":")[0]
        if host not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif url.path in _FILES:
            file, kind = _FILES[url.path]
            self._send(HTTPStatus.OK, file.read_bytes(), kind)
        elif url.path == "/api/scene":
            query, *_ = parse_qs(url.query).get("q", [_example(self.server.model)])
            self._send_scene(query)
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send_scene(self, query: str) -> None:
        try:
            with self.server.busy:
                status, answer = HTTPStatus.OK, scene_json(self.server.model, query)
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
        """Requests are not worth a line each."""


class Explorer(ThreadingHTTPServer):
    """Serves one model on a `port` of 127.0.0.1; 0 takes any free one."""

    def __init__(self, model: Model, port: int) -> None:
        require_drawable(model)
        self.model = model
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

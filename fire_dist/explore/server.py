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
from fire_dist.labels import place_labels
from fire_dist.model import Model
from fire_dist.plot import SHADES
from fire_dist.scene import color, color_limits, require_plane, scene_of

MAX_QUERY_CHARS = 1000
_NEIGHBORS = 28
_LETTER = 0.022  # the labels' font size, as a share of the plot's side

_FILES = {
    "/": (files("fire_dist.explore") / "page.html", "text/html"),
    "/page.js": (files("fire_dist.explore") / "page.js", "text/javascript"),
    "/plotly.js": (files("plotly") / "package_data" / "plotly.min.js", "text/javascript"),
}


def scene_json(model: Model, query: str) -> dict[str, Any]:
    if len(query) > MAX_QUERY_CHARS:
        raise UserError(f"a query may have at most {MAX_QUERY_CHARS} characters")
    scene = scene_of(model, model.parse(query), _NEIGHBORS)
    low, side = np.array([scene.xs[0], scene.ys[0]]), np.ptp(scene.xs)
    anchors = (np.array([(n.x, n.y) for n in scene.neighbors]) - low) / side
    offsets = place_labels(anchors, [n.word for n in scene.neighbors], _LETTER) - anchors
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
        "senses": [dataclasses.asdict(sense) | {"color": color(i)} for i, sense in enumerate(scene.senses)],
        "neighbors": [vars(n) | {"offset": o} for n, o in zip(scene.neighbors, offsets.tolist(), strict=True)],
    }


class _Handler(BaseHTTPRequestHandler):
    server: "Explorer"
    timeout = 30

    def do_GET(self) -> None:
        url, model = urlsplit(self.path), self.server.model
        # A page elsewhere could point a name of its own at 127.0.0.1, and so read the model.
        if self.headers.get("Host", "").partition(":")[0] not in ("127.0.0.1", "localhost"):
            self.send_error(HTTPStatus.FORBIDDEN)
        elif url.path in _FILES:
            self._send(HTTPStatus.OK, _FILES[url.path][0].read_bytes(), _FILES[url.path][1])
        elif url.path == "/api/scene":
            example = "bank" if "bank" in model else model.words[min(200, len(model) - 1)]
            try:
                with self.server.busy:
                    status, answer = HTTPStatus.OK, scene_json(model, parse_qs(url.query).get("q", [example])[0])
            except UserError as error:
                status, answer = HTTPStatus.BAD_REQUEST, {"error": str(error)}
            self._send(status, json.dumps(answer).encode(), "application/json")
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header(
            "Content-Security-Policy", "default-src 'self'; style-src 'unsafe-inline'; img-src data: blob:"
        )
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *values: Any) -> None:
        """Requests are not worth a line each."""


class Explorer(ThreadingHTTPServer):
    def __init__(self, model: Model, port: int) -> None:
        require_plane(model)
        self.model = model
        self.busy = threading.Lock()  # not all of numba's thread pools take two callers at once
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UserError(f"cannot serve on port {port} ({error.strerror}): choose another with --port") from error

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}/"

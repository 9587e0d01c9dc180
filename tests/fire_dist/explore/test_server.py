"""The explorer's server: its answers, and whom it gives the text and the right to write."""

import json
import socket
import struct
import threading
from http.client import HTTPConnection

import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.explore.answers import Answers
from fire_dist.explore.atlas import Atlas
from fire_dist.explore.server import Explorer
from fire_dist.query.model import parts_of
from fire_dist.text.vocabulary import Vocabulary
from tests.helpers import model_of


def post(server, path, correction, **headers):
    connection = HTTPConnection("127.0.0.1", server.server_port)
    own = {"Origin": f"http://127.0.0.1:{server.server_port}"}
    connection.request("POST", path, json.dumps(correction), own | headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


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


def shown(server):
    """What a page that has just asked for `bank` sends with a correction."""
    answer = json.loads(get(server, f"/{server.key}/api/answer?q=bank")[1])
    return {"word": "bank", "seen": answer["bench"]["seen"]}


def test_nobody_undoes_a_correction_that_they_have_not_seen(serve_model, banks):
    server, other = serve_model(fire_dist.load(banks)), fire_dist.load(banks)
    path, stale = f"/{server.key}/api/correct", shown(server)
    other.name_sense("bank#1", "first")
    assert "have changed" in post(server, path, stale | {"action": "undo"})[1]
    naming = {"action": "name", "senses": ["bank#2"], "name": "second"}
    assert post(server, path, shown(server) | naming)[0] == 200
    with pytest.raises(UserError, match="corrected elsewhere"):
        other.undo("bank")
    undo = shown(server) | {"action": "undo"}
    assert [post(server, path, undo)[0] for _ in range(2)] == [200, 400]
    assert [edit["name"] for edit in json.loads((banks / "edits.json").read_text())] == [
        {"1": "first"}
    ]


def test_only_the_page_with_the_key_may_write(serve_model, banks):
    server = serve_model(fire_dist.load(banks))
    drop = shown(server) | {"action": "drop", "senses": ["bank#3"]}
    path = f"/{server.key}/api/correct"
    for refused in (
        post(server, "/api/correct", drop),
        post(server, f"/{'0' * 32}/api/correct", drop),
        post(server, path, drop, Origin="http://127.0.0.1:1"),
        post(server, path, drop, Origin="http://example.test", Host="example.test"),
    ):
        assert refused[0] == 403
    assert not (banks / "edits.json").exists()
    assert post(server, path, drop)[0] == 200
    assert "have changed" in post(server, path, drop | {"senses": ["bank#1"]})[1]
    assert fire_dist.load(banks).count_senses("bank") == 2


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"action": "burn"}, "no correction"),
        ({"action": "merge", "senses": ["bank#1"]}, "does not take 1"),
        ({"action": "teach"}, "mark some"),
        ({"action": "teach", "marks": {"x": [10**12]}}, "not of this word"),
        ({"action": "teach", "marks": {"x": [10]}}, "not of this word"),  # a full stop
    ],
)
def test_a_wrong_correction_changes_nothing(serve_model, banks, wrong, message):
    server = serve_model(fire_dist.load(banks))
    status, body = post(server, f"/{server.key}/api/correct", shown(server) | wrong)
    assert (status, message in body, (banks / "edits.json").exists()) == (400, True, False)


def test_without_the_key_no_answer_has_text_of_the_corpus(serve_model, potential):
    server, example = serve_model(potential), potential.senses("bank")[0].examples[0].encode()
    assert example in get(server, f"/{server.key}/api/answer?q=bank")[1]
    for path in "answer?q=bank", "answer?q=river&over=bank", "scene?q=bank":
        status, body = get(server, f"/api/{path}")
        assert status == 200 and example not in body
    assert get(server, "/api/uses?q=bank")[0] == get(server, "/api/timeline?q=bank")[0] == 404


def test_regions_are_named_by_real_words_and_finer_at_each_zoom(potential):
    words = [{"river": "x", "water": "de", "song": "et"}.get(w, w) for w in potential.words]
    renamed = model_of(
        potential.table, Vocabulary(words, potential.counts), parts_of(potential).shape
    )
    regions = Atlas.of(renamed).regions
    assert not {"x", "de", "et"} & {word for region in regions for word in region.words}
    zooms = [region.zoom for region in regions]
    assert zooms == sorted(zooms) and len(set(zooms)) > 1

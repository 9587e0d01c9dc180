"""The real clients of AWS and Google, against small servers of ours that throttle and refuse."""

import asyncio
import json
import os
from http.server import BaseHTTPRequestHandler
from unittest import mock

import fsspec
import pytest

from fire_dist.storage.buckets import BucketError
from fire_dist.storage.location import Location

CREDENTIALS = {
    "AccessKeyId": "of-the-node",
    "SecretAccessKey": "secret",
    "Token": "token",
    "Expiration": "2100-01-01T00:00:00Z",
}


def answering(answer):
    """A handler that sends answer(request), which is a status and a text."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, text = answer(self)
            self.send_response(status)
            self.send_header("Content-Length", str(len(text)))
            self.end_headers()
            self.wfile.write(b"" if self.command == "HEAD" else text.encode())

        do_PUT = do_HEAD = do_GET

    return Handler


@pytest.fixture(autouse=True)
def _new_clients_that_do_not_wait(monkeypatch, tmp_path):
    sleep = asyncio.sleep
    monkeypatch.setattr(asyncio, "sleep", lambda seconds: sleep(0))
    kept = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")}
    own = {"HOME": str(tmp_path), "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false"}
    with mock.patch.dict(os.environ, kept | own, clear=True):
        for protocol in "s3", "gs":
            monkeypatch.setattr(fsspec.get_filesystem_class(protocol), "_cache", {})
        yield


@pytest.fixture
def bucket(serve, monkeypatch):
    """Returns a file in a bucket that first answers with these statuses, and then with its text."""

    def start(protocol, statuses):
        left = iter(statuses)

        def answer(request):
            status = 200 if request.command == "HEAD" else next(left, 200)
            refusal = f"<Error><Code>{'AccessDenied' if status == 403 else status}</Code></Error>"
            return status, "text" if status == 200 else refusal

        address = serve(answering(answer))
        keys = {"token": "anon"} if protocol == "gs" else {"key": "a", "secret": "b"}
        monkeypatch.setitem(fsspec.config.conf, protocol, keys | {"endpoint_url": address})
        return Location(f"{protocol}://bucket/file")

    return start


@pytest.mark.parametrize(
    ("protocol", "statuses"),
    [("gs", [408, 429, 500, 503, 504]), ("s3", [500, 502, 503, 504] + [503] * 3)],
)
def test_transient_faults_are_waited_out(bucket, protocol, statuses):
    assert bucket(protocol, statuses).read() == b"text"


@pytest.mark.parametrize("protocol", ["gs", "s3"])
@pytest.mark.parametrize(
    ("status", "kind", "advice"),
    [(503, BucketError, "finished work is kept"), (403, PermissionError, "their role may list")],
)
def test_lasting_faults_get_advice(bucket, protocol, status, kind, advice):
    with pytest.raises(kind, match=advice):
        bucket(protocol, [status] * 100).read()


def test_a_throttled_lookup_of_credentials_is_made_again(serve):
    throttles = iter(range(3))

    def node(request):
        if request.path.endswith("/token"):
            return 200, "token"
        if next(throttles, None) is not None:
            return 429, ""
        return 200, json.dumps(CREDENTIALS) if request.path.endswith("/role") else "role"

    def storage(request):
        return 200, request.headers["Authorization"]

    os.environ["AWS_EC2_METADATA_SERVICE_ENDPOINT"] = serve(answering(node))
    os.environ["AWS_ENDPOINT_URL"] = serve(answering(storage))
    assert b"of-the-node" in Location("s3://bucket/file").read()

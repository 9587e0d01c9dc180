import hashlib
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler

import pytest

from eval import download
from eval.public_sets import CHECKSUMS
from fire_dist import UserError
from jobs.pipeline import find_benchmarks


@pytest.fixture
def site(tmp_path, serve, monkeypatch):
    """A local stand-in for the three addresses."""
    (tmp_path / "site").mkdir()
    address = serve(partial(SimpleHTTPRequestHandler, directory=tmp_path / "site"))
    for name, path in ("FIRE_DATA", ""), ("IOT_DATA", "other/"), ("TEXT8", "text8.zip"):
        monkeypatch.setattr(download, name, f"{address}/{path}")
    monkeypatch.setenv("FIRE_DIST_CACHE", str(tmp_path / "cache"))
    return tmp_path / "site"


def test_the_real_benchmarks_pass_their_checksums_and_are_cached(site, shared):
    for entry in (shared / "data/benchmarks").iterdir():
        (site / entry.name.replace("iot", "other")).symlink_to(entry)
    folder = download.benchmarks()
    for link in site.iterdir():
        link.unlink()
    assert download.benchmarks().url == folder.url
    assert len(folder.fs.find(folder.url)) == len(CHECKSUMS)


def test_an_altered_file_is_not_kept(site, monkeypatch, tmp_path):
    monkeypatch.setattr(download, "CHECKSUMS", {"a.txt": hashlib.sha256(b"sound").hexdigest()})
    (site / "a.txt").write_text("altered")
    with pytest.raises(UserError, match="pinned checksum"):
        download.benchmarks()
    assert not list((tmp_path / "cache/benchmarks").iterdir())


def test_text8_is_checked_unpacked(site, monkeypatch):
    with zipfile.ZipFile(site / "text8.zip", "w") as archive:
        archive.writestr("text8", "some words")
    with pytest.raises(UserError, match="checksum"):
        download.text8()
    monkeypatch.setattr(download, "TEXT8_MD5", hashlib.md5(b"some words").hexdigest())
    assert download.text8().read() == (site / "text8.zip").read_bytes()


def test_offline_the_message_says_what_to_put_where_and_training_goes_on(site, caplog):
    with pytest.raises(
        UserError,
        match=r"cannot fetch http://127.*: save it as .*cache/benchmarks/.*--benchmarks DIR",
    ):
        download.benchmarks()
    assert [benchmark.task for benchmark in find_benchmarks(None, ["words", "heldout"])] == [
        "heldout"
    ]
    assert "going on without benchmark scores" in caplog.text

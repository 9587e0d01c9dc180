"""Stored folders in a bucket, through the real S3 client."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow.parquet as pq
import pytest

from fire_dist.profiles.sources import open_source
from fire_dist.storage import shard_cache
from fire_dist.storage.dataset import Dataset
from fire_dist.storage.location import Location
from fire_dist.storage.source import Source
from preprocessing.inputs import find_files
from preprocessing.prepare import prepare


@pytest.fixture(scope="module")
def texts(s3, corpus, dataset):
    s3.put_file(corpus, "bucket/texts/toy.txt")
    s3.put(dataset.folder.url, "bucket/texts/prepared", recursive=True)
    return "s3://bucket/texts"


def test_a_dataset_in_a_bucket_is_not_taken_for_text(command, texts, dataset, tmp_path):
    status, out, _ = command(
        "train", f"{texts}/prepared", "--out", tmp_path / "run", "--dry-run", "--json"
    )
    assert (status, json.loads(out)["vocab_size"]) == (0, len(dataset.vocabulary))
    assert not (tmp_path / "run").exists()
    assert open_source(f"{texts}/prepared").is_dataset
    assert [file.url for file in find_files([texts], Location(tmp_path))] == [f"{texts}/toy.txt"]


def test_brackets_in_a_url_are_not_a_pattern(s3, texts, dataset):
    s3.pipe_file("bucket/out1/work/mine.txt", b"keep")
    assert prepare([texts], "s3://bucket/out[1]").tokens == dataset.tokens
    assert Location("s3://bucket/out[1]").names()[1:] == [
        "manifest.json",
        "shards",
        "source",
        "vocabulary.arrow",
    ]
    assert s3.cat_file("bucket/out1/work/mine.txt") == b"keep"


def test_uses_are_quoted_from_a_bucket_and_written_to_one(
    s3, texts, dataset, potential_run, command
):
    places = np.array([21_999, 0, 7000])
    assert Source(Dataset(f"{texts}/prepared")).quoted(places) == Source(dataset).quoted(places)

    tag = "tag", potential_run.folder, texts, "--word=opera", "--out=s3://bucket/tagged.parquet"
    assert command(*tag)[0] == 0
    table = pq.read_table(Location("s3://bucket/tagged.parquet").open())
    assert len(table) == dataset.vocabulary.counts_by_word()["opera"]
    assert set(table["file"].to_pylist()) == {f"{texts}/toy.txt"}


@pytest.mark.parametrize("room", [0, 1.5])
def test_the_cache_keeps_the_latest_shards_that_fit(texts, dataset, tmp_path, monkeypatch, room):
    largest = max(
        file["bytes"] for name, file in dataset.stored["files"].items() if "shards" in name
    )
    monkeypatch.setenv("FIRE_DIST_CACHE", str(tmp_path))
    monkeypatch.setenv(shard_cache.LIMIT, str(room * largest / 1e9))
    users = tmp_path / "shards" / ("0" * 64)
    Location(users).write(b"mine")
    os.utime(users, (0, 0))

    remote = Dataset(f"{texts}/prepared")
    remote.fetch(range(1, remote.shard_count))
    remote.shard(0)
    assert np.array_equal(
        remote.read(0, remote.tokens, 1)[0], dataset.read(0, dataset.tokens, 1)[0]
    )
    first = shard_cache.copy_of(dataset.stored["files"]["shards/000000.arrow"])
    assert (first.exists(), users.read_bytes()) == (bool(room), b"mine")
    assert sum(file.stat().st_size for file in users.parent.iterdir()) <= room * largest + 4


def test_threads_that_want_the_same_shards_download_them_once(texts, tmp_path, monkeypatch):
    monkeypatch.setenv("FIRE_DIST_CACHE", str(tmp_path))
    remote, downloads = Dataset(f"{texts}/prepared"), []
    monkeypatch.setattr(shard_cache, "trim", lambda: downloads.append(1))
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(remote.fetch, [range(remote.shard_count)] * 4))
    assert len(downloads) == remote.shard_count > 1

"""Stored folders in a bucket, through the real S3 client."""

import json

import pytest

from fire_dist.profiles.sources import open_source
from fire_dist.storage.location import Location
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
        "vocabulary.arrow",
    ]
    assert s3.cat_file("bucket/out1/work/mine.txt") == b"keep"

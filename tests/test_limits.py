"""Input past the limits of docs/formats.md, at full size, under caps on memory and time."""

import gzip
import json
import resource
import subprocess
import sys

import pytest

from eval.pair_files import read_pairs
from fire_dist import UserError
from fire_dist.config.recipes import with_recipe
from fire_dist.families.settings import Settings
from fire_dist.profiles.word_lists import read_words
from fire_dist.storage.location import Location
from preprocessing.prepare import prepare

GIGABYTES = gzip.compress(b"x" * 10**6) * 20_000
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(60))

READERS = {
    "corpus": lambda file: prepare([file], f"{file}.out"),
    "pairs": lambda file: read_pairs(Location(file)),
    "recipe": lambda file: Settings.pick(with_recipe(file, {}, Settings.names())),
    "words": read_words,
}
# A file's name begins with its reader's. A number stands for a sparse file of that size.
CASES = {
    "corpus-word.gz": (lambda: GIGABYTES, "longer than 64,000,000"),
    "corpus-record.gz": (
        lambda: gzip.compress(b'{"text": "a ') + GIGABYTES,
        "longer than 64,000,000",
    ),
    "corpus-markup.gz": (
        lambda: gzip.compress(b"<doc id=1>\na ") + GIGABYTES,
        "longer than 64,000,000",
    ),
    "pairs-size.csv": (lambda: 10**11, "limit of 100,000,000 bytes"),
    "pairs-count.csv": (lambda: b"a,b,1\n" * 16_000_000, "limit of 1,000,000 pairs"),
    "pairs-text.csv": (
        lambda: b"a,b,1\n" + b"a " * 49_000_000 + b",b,1\n",
        "limit of 10,000 characters",
    ),
    "recipe-size.toml": (lambda: 10**11, "limit of 100,000 bytes"),
    "recipe-laughs.yaml": (LAUGHS.encode, "single value"),
    "recipe-layers.toml": (lambda: b'layers = "1e999999999"', "from 1 to 32"),
    "recipe-width.toml": (lambda: b"dim = 4000", "the limit is 4096"),
    "words-count.txt": (lambda: " \n".join(map(str, range(1_200_000))).encode(), "100,000 words"),
}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    for name, (make, _) in CASES.items():
        with (folder / name).open("wb") as file:
            content = make()
            file.truncate(content) if isinstance(content, int) else file.write(content)
    printed = subprocess.run(
        [sys.executable, "-m", "tests.test_limits", folder], stdout=subprocess.PIPE
    ).stdout
    return dict(map(json.loads, printed.splitlines()))


@pytest.mark.parametrize("name", CASES)
def test_it_is_refused_within_the_caps(refusals, name):
    assert CASES[name][1] in refusals[name]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
    resource.setrlimit(
        resource.RLIMIT_CPU, (120, 120)
    )  # a guard against a runaway, and no measure of speed
    for name in CASES:
        try:
            READERS[name.partition("-")[0]](f"{sys.argv[1]}/{name}")
        except UserError as error:
            print(json.dumps([name, str(error)]), flush=True)

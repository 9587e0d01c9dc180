"""What a release's manual showed keeps working. released.json lists its names and flags."""

import inspect
import json
import pkgutil
import re
import threading
from pathlib import Path
from urllib.request import urlopen

import pytest

import fire_dist
from fire_dist.explore.server import Explorer
from jobs.cli import commands

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
STORED = Path(__file__).with_name("stored") / "v1"

SHAPE = "model dim layers locations field fixed_mass negate"
DATASET = "kind tokens sentences vocab_size min_count dropped shards fingerprint"
MODEL = f"kind vocab_size parameters step triples settings dataset fingerprint {SHAPE}"
PROFILES = """kind vocab_size empty_profiles variant window min_term_count cutoff share max_terms
    reduction"""
RESULT = "task dataset protocol metric score pairs covered low high"
DRY_RUN = """steps batch triples epochs subsample vocab_size workers memory_bytes_per_worker
    run_disk_bytes dataset_disk_bytes"""
SCENE = "title xs ys field limits shades letter points masses senses neighbors"


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return [
        each.name if each.default is each.empty else f"{each.name}={each.default!r}"
        for each in parameters
        if each.name != "self"
    ]


def test_names_keep_their_paths_and_their_arguments():
    for name, arguments in RELEASED["names"].items():
        found = pkgutil.resolve_name(name)
        if arguments is not None:
            before, now = [each for each in arguments.split(", ") if each], signature(found)
            assert now[: len(before)] == before, name
            assert all("=" in added for added in now[len(before) :]), name
    assert {"Blend", "Model", "Sense", "UnknownWordError", "UserError", "load"} <= {
        *fire_dist.__all__
    }


def test_commands_keep_their_flags():
    for name, flags in RELEASED["flags"].items():
        options = commands.commands[name].params
        now = {flag for option in options for flag in option.opts + option.secondary_opts}
        assert set(flags.split()) <= now, name


@pytest.mark.parametrize(
    ("arguments", "within", "keys"),
    [
        ("info {stored}/dataset", None, DATASET),
        ("info {stored}/model", None, MODEL),
        ("info {stored}/profiles", None, PROFILES),
        ("similarity {stored}/model river bank", None, "similarity"),
        ("neighbors {stored}/model river", "neighbors", "word similarity"),
        ("senses {stored}/model bank", "senses", "words weight place"),
        ("eval {stored}/model --pairs {pairs}", "results", RESULT),
        ("train {stored}/dataset --out {new} --dry-run", None, DRY_RUN),
    ],
    ids=lambda value: str(value)[:24],
)
def test_json_keeps_its_keys(command, pairs_file, tmp_path, arguments, within, keys):
    typed = arguments.format(stored=STORED, pairs=pairs_file, new=tmp_path / "new")
    printed = json.loads(command(*typed.split(), "--json")[1])
    assert set(keys.split()) <= set(printed[within][0] if within else printed)


def test_the_explorer_keeps_its_routes(model):
    with Explorer(model, 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        pages = [urlopen(server.url + path).read() for path in ("", "page.js")]
        scene = json.load(urlopen(server.url + "api/scene?q=river"))
        server.shutdown()
    assert all(pages)
    assert set(SCENE.split()) <= set(scene)
    assert {"words", "weight", "place", "color"} <= set(scene["senses"][0])
    assert {"word", "similarity", "sense", "x", "y", "offset"} <= set(scene["neighbors"][0])


def test_a_model_has_no_public_name_that_the_manual_lacks(potential):
    manual = Path("docs/python.md").read_text()
    public = [name for name in dir(potential) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"(model\.|`){name}\b", manual)] == []

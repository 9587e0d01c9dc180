"""A new family is one file and one line, and an unknown one is an error."""

import ast
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

import fire_dist
from fire_dist import UserError
from fire_dist.families.base import Trainable
from fire_dist.families.settings import Settings, Shape
from fire_dist.families.table import FAMILIES, FIELDS, MODELS, family_class
from fire_dist.query.model import parts_of
from fire_dist.storage import model_folder
from fire_dist.storage.location import Location
from tests.helpers import flags, random_model

PACKAGES = ["fire_dist", "preprocessing", "eval", "jobs"]
CLASSES = [family_class(*name.split("/")) for name in FAMILIES]


def test_a_new_family_needs_no_other_edit(dataset, pairs_file, tmp_path):
    for package in PACKAGES:
        shutil.copytree(package, tmp_path / package)
    shutil.copy(Path(__file__).with_name("toy.py"), tmp_path / "fire_dist/families")
    table = tmp_path / "fire_dist/families/table.py"
    table.write_text(table.read_text().replace("FAMILIES = {", 'FAMILIES = {"toy": "toy:Toy",'))

    def fire(*arguments):
        command = [sys.executable, "-m", "fire_dist", *map(str, arguments)]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    training = flags(model="toy", learning_rate=0.05, pairs=pairs_file)
    printed = fire("train", dataset.folder, "--out", "run", *training, "--json")
    scores = {result["metric"]: result["score"] for result in json.loads(printed)["results"]}
    assert scores["pearson_raw"] > 65  # two topics may share a dimension: seeds give 71 to 99
    assert scores["loss"] < 0.6

    facts = json.loads(fire("info", "run", "--json"))
    assert (facts["model"], facts["dim"], facts["parameters"]) == ("toy", 7, 8)

    fire("export", "run", "--format", "parquet", "--out", "toy.parquet")
    *vectors, biases = np.array(pq.read_table(tmp_path / "toy.parquet").columns[2:])
    assert (len(vectors), np.min(vectors)) == (7, 0)
    assert biases.min() < 0

    choices = "--models", "toy", "--parameters", 12, "--triples", "9k", "--pairs", pairs_file
    assert fire("compare", dataset.folder, *choices).splitlines()[1].split()[:2] == ["toy", "12"]


def test_an_unknown_name_is_an_error(tmp_path):
    with pytest.raises(UserError, match="did you mean 'word2gauss'"):
        family_class("word2gaus")
    with pytest.raises(UserError, match="model must be one of fire, "):
        Shape(model="word2box")
    model = random_model(["a"])
    contents = model_folder.Contents(
        model.table, parts_of(model).vocabulary, {"model": "word2box"}, {}, {}
    )
    model_folder.write(contents, Location(tmp_path))
    with pytest.raises(UserError, match="not 'word2box'"):
        fire_dist.load(tmp_path)


def test_trained_vectors_have_a_bias_and_bare_ones_do_not():
    assert Settings(model="vectors").family.parts == {"vector": 49, "bias": 1}
    assert (Shape(model="vectors").width, Shape(model="vectors", dim=3).width) == (50, 3)
    assert Settings().shape == Shape()


@pytest.mark.parametrize("family", [each for each in CLASSES if issubclass(each, Trainable)])
@pytest.mark.parametrize("budget", [8, 50, 100, 256])
def test_sizes_come_near_a_budget_of_parameters(family, budget):
    assert budget - 3 <= family(bias=True, **family.sizes_for(budget)).width <= budget


@pytest.mark.parametrize("family", CLASSES)
def test_every_parameter_has_a_name_of_its_own(family):
    assert len(set(family().column_names)) == family().width


def test_no_other_code_compares_a_model_s_name():
    names = {*MODELS, *FIELDS}
    files = [file for package in PACKAGES for file in Path(package).rglob("*.py")]
    found = []
    for file in [file for file in files if "families" not in file.parts]:
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Compare | ast.Match):
                constants = {c.value for c in ast.walk(node) if isinstance(c, ast.Constant)}
                found += [(str(file), node.lineno)] * bool(constants & names)
    assert len(files) > 100
    assert found == []

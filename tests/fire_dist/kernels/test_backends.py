import json

import numpy as np
import pytest
import torch

from fire_dist import UserError
from fire_dist.families.settings import Settings
from fire_dist.interop import firelang
from fire_dist.kernels import backends
from fire_dist.query.model import parts_of
from tests.fire_dist.kernels import checks


@pytest.mark.parametrize("path", ["reference", "cpu", "gpu"])
@pytest.mark.parametrize("name", ["k10", "k1"])
def test_the_authors_answers(shared, name, path):
    if path == "gpu":
        pytest.importorskip("triton")
    model = firelang.read(shared / "reference" / name)
    expected = json.loads((shared / "reference" / name / "expected.json").read_text())
    settings, table = Settings.pick(parts_of(model).shape.to_dict()), torch.tensor(model.table)
    for a, b, similarity in expected["similarity"]:
        i, j = parts_of(model).vocabulary.rows([a, b])
        defined = settings.family.similarity(table[i], table[j]).item()
        assert (model.similarity(a, b), defined) == pytest.approx([similarity] * 2, rel=1e-4)

    rows = np.array(
        [parts_of(model).vocabulary.rows(triple) for triple in expected["loss"]["triples"]]
    )
    loss, gradient = checks.loss_and_gradient(path, settings, table, torch.tensor(rows).int())
    *field, locations, masses = expected["loss"]["gradient_of_bank"].values()
    theirs = np.hstack([*field, np.column_stack([locations, masses]).ravel()])
    ours = gradient[parts_of(model).vocabulary.row("bank")].numpy()
    assert loss == pytest.approx(expected["loss"]["sum"], rel=1e-4)
    assert np.linalg.norm(ours - theirs) < 1e-4 * np.linalg.norm(theirs)


def test_the_reference_s_adamw_is_torch_s():
    checks.assert_adamw_is_torch_s("reference")


def test_shapes_without_fused_kernels_take_the_reference():
    for shape in {"layers": 7}, {"field": "mlp"}, {"model": "word2gm"}, {"model": "word2cloud"}:
        assert "fused CPU" in backends.for_training(Settings(**shape), "cpu").name
    for shape in {"dim": 3}, {"field": "mlp", "dim": 3}, {"model": "word2cloud", "dim": 3}:
        assert "reference" in backends.for_training(Settings(**shape), "cpu").name


def test_a_missing_driver_is_named(monkeypatch):
    def build():
        raise AssertionError("libcuda.so cannot found!")

    pytest.importorskip("triton")
    monkeypatch.setattr("fire_dist.kernels.gpu.launcher.build", build)
    with pytest.raises(UserError, match=r"NVIDIA driver's library.*LD_LIBRARY_PATH"):
        backends.for_training(Settings(), "cuda")

"""`gpu-check` runs this folder without conftest.py, on a machine with few libraries."""

import pytest
import torch

from fire_dist.families.settings import Settings
from tests.fire_dist.kernels import checks

pytest.importorskip("triton")


@pytest.mark.parametrize(
    ("shape", "count", "negatives"),
    [
        ({}, 33, 1),
        ({"layers": 1, "locations": 1}, 1, 3),
        ({"layers": 3, "locations": 3, "fixed_mass": True, "negate": False}, 70, 2),
        ({"model": "vectors"}, 33, 1),
        ({"model": "vectors", "dim": 128}, 9, 2),
        ({"model": "vectors", "dim": 4, "bias": False}, 1, 3),
        ({"field": "potential"}, 9, 1),
        ({"field": "potential", "locations": 5}, 21, 2),
    ],
)
def test_the_gradient_at_odd_shapes(shape, count, negatives):
    checks.assert_equals_reference("gpu", Settings(**shape), count, negatives, seed=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="too large for Triton's interpreter")
@pytest.mark.parametrize("shape", [*checks.FUSED, {"layers": 8, "locations": 20}])
def test_many_blocks_add_to_the_same_rows(shape):
    checks.assert_equals_reference("gpu", Settings(**shape), 4000, 1, seed=0, words=500)


@pytest.mark.parametrize("shape", checks.FUSED)
def test_a_nan_reaches_the_loss(shape):
    checks.assert_a_nan_reaches_the_loss("gpu", shape)


def test_adagrad_is_torch_s():
    checks.assert_adagrad_is_torch_s_on_the_touched_rows("gpu")


def test_adamw_is_torch_s():
    checks.assert_adamw_is_torch_s("gpu")


@pytest.mark.parametrize(("alike", "others"), [(2, 0), (49, 1), (32, 1), (5, 20)])
def test_adagrad_with_a_shared_sum(alike, others):
    checks.assert_adagrad_shares_a_sum("gpu", alike, others)

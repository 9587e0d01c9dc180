"""Checks the kernels at the SIMD width that it is given. It needs a numba cache of its own."""

import sys

import numpy as np

from fire_dist.kernels.cpu import processor

processor.WIDTH = int(sys.argv[1])

from fire_dist.kernels.cpu import simd  # noqa: E402

simd.threaded = simd.jit  # threads have no bearing on the width, and are slow to compile

from fire_dist.arrays import unit  # noqa: E402
from fire_dist.families.settings import Settings  # noqa: E402
from fire_dist.kernels.cpu.context_sums import context_sums  # noqa: E402
from fire_dist.kernels.cpu.group_sums import squared_sums  # noqa: E402
from tests.fire_dist.kernels import checks  # noqa: E402

for family in checks.FUSED:
    for sizes in {}, {"locations": 3, "layers": 1}:
        checks.assert_equals_reference("cpu", Settings(**family | sizes), 37, 2, seed=0)
checks.assert_adagrad_is_torch_s_on_the_touched_rows("cpu")
checks.assert_adagrad_shares_a_sum("cpu", 49, 1)

vectors = np.random.default_rng(0).normal(size=(3, 96)).astype(np.float32)
text = np.arange(3, dtype=np.int32), np.array([False, False, True])
context = context_sums(*text, np.array([1]), vectors, 5)
np.testing.assert_allclose(context, unit(vectors[:1] + vectors[2:]), atol=1e-6)
squares = squared_sums(vectors, np.array([2]), False, 0, 0)
np.testing.assert_allclose(squares, [[np.square(vectors[:2].sum(0)).sum()]], rtol=1e-5)
print(simd.WIDTH)

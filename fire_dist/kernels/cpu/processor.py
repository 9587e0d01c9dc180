"""How many float32 numbers the processor works on at once."""

from numba.core.registry import cpu_target


def simd_width(features: str) -> int:
    """Return the lanes for LLVM features such as "+avx2,-avx512f". NEON and SSE have four."""
    present = features.split(",")
    if "+avx512f" in present:
        return 16
    return 8 if "+avx" in present else 4


# numba keys its compiled code by these same features, so machines may share one cache.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
WIDTH = simd_width(_FEATURES)

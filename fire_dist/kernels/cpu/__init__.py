"""The fused CPU kernels, in numba. Those for queries need no torch."""

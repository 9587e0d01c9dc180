"""One contract, kept by the torch reference, the CPU kernels and the GPU kernels."""

"""One contract for gradient and optimiser, kept by the torch reference, the CPU kernels and the GPU kernels."""

"""The kernels: one interface, implemented in plain torch, for CPUs and for GPUs."""

"""The CNN's convolution for CPUs, compiled by Numba."""

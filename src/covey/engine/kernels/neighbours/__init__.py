"""Kernels of the neighbour search and of the trees that are built on it."""

"""Kernels, vectors, geometry and random numbers."""

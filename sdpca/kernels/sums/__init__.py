"""Kernels and their sums (exact, on trees or by series), and the densities and bandwidths that follow."""

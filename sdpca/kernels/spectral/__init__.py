"""Eigenproblems of kernel matrices and of random walks."""

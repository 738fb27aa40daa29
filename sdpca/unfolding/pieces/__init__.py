"""Approximate unfolding piece by piece. The estimators are in `decomposition` and `ensemble`."""

"""Landmark MVU (Weinberger, Packer and Saul, 2005). The estimator is in `estimator`."""

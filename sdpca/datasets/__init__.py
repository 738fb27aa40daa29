"""Point sets whose true shape is known."""

from sdpca.datasets.manifolds import swiss_roll

__all__ = ["swiss_roll"]

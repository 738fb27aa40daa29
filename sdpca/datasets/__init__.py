"""Point sets whose true shape is known."""

from sdpca.datasets.manifolds import curved_cube, holed_roll, swiss_roll, trefoil

__all__ = ["curved_cube", "holed_roll", "swiss_roll", "trefoil"]

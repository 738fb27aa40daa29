"""Point sets whose true shape is known, and families of problems to compare solvers on."""

from sdpca.datasets.instances import INSTANCE_FAMILIES, Instance, make_instance
from sdpca.datasets.manifolds import curved_cube, holed_roll, swiss_roll, trefoil

__all__ = [
    "INSTANCE_FAMILIES",
    "Instance",
    "curved_cube",
    "holed_roll",
    "make_instance",
    "swiss_roll",
    "trefoil",
]

"""Running independent tasks on several processes or machines."""

from sdpca.parallel.mapping import map_tasks

__all__ = ["map_tasks"]

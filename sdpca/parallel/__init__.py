"""Running independent tasks on several processes or machines."""

from sdpca.parallel.mapping import count_cores, map_tasks

__all__ = ["count_cores", "map_tasks"]

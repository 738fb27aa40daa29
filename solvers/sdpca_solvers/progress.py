"""Noticing that a solver no longer improves."""

import numpy as np

_IMPROVEMENT = 0.9


class ProgressWatch:
    """Counts the iterations since an error measure last fell by a tenth."""

    def __init__(self) -> None:
        self._best = np.inf
        self.idle = 0

    def idle_after(self, error: float) -> int:
        self.idle += 1
        if error < _IMPROVEMENT * self._best:
            self._best, self.idle = error, 0
        return self.idle

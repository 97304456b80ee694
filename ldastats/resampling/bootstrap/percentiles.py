"""Exact percentiles of many quantities over the resamples, in bounded memory."""

import numpy as np

from ldastats._core.rows import Array

ALWAYS_KEPT_ALPHA = 0.1
_MOST_KEPT_VALUES = 2**22


def rank_of_limit(alpha: float, draws: int) -> int:
    """Which draw from each end is a limit. It is 0 if the draws are too few for this level."""
    # The margin keeps a whole number from being rounded to just below itself.
    return int((draws + 1) * alpha / 2 + 1e-9)


class Extremes:
    """The `depth` lowest and highest draws of each quantity, which are all of them if few."""

    def __init__(self, quantities: int, draws: int) -> None:
        affordable = _MOST_KEPT_VALUES // max(2 * quantities, 1)
        self.depth = max(affordable, rank_of_limit(ALWAYS_KEPT_ALPHA, draws), 1)
        spare = self.depth // 2 + 1
        self._values = np.empty((quantities, min(draws, 2 * self.depth + spare)))
        self._filled = 0

    def add(self, draw: Array) -> None:
        """Take one value of each quantity."""
        if self._filled == self._values.shape[1]:
            self._drop_the_middle()
        self._values[:, self._filled] = draw
        self._filled += 1

    def _drop_the_middle(self) -> None:
        depth = self.depth
        self._values.sort(axis=1)
        self._values[:, depth : 2 * depth] = self._values[:, -depth:]
        self._filled = 2 * depth

    def finish(self) -> None:
        """Put the draws in order, after the last one."""
        self._values = self._values[:, : self._filled]
        self._values.sort(axis=1)

    def limits(self, rank: int) -> tuple[Array, Array]:
        """The draws that are at this rank from the bottom and from the top."""
        return self._values[:, rank - 1].copy(), self._values[:, -rank].copy()

"""Summing the cross-products of many blocks of rows into one matrix."""

import numpy as np
from scipy.linalg import blas

from ldastats._core.rows import Array

_SMALL_SIDE = 1000


class CrossProduct:
    """The sum of `rows.T @ rows` over the blocks that are added."""

    def __init__(self, side: int) -> None:
        self._is_small = side <= _SMALL_SIDE
        self._sum = np.zeros((side, side), order="F")

    def add(self, rows: Array) -> None:
        """Add one block."""
        if self._is_small:
            self._sum += rows.T @ rows
            return
        # Making and adding a large matrix for each block would cost more than its products.
        if rows.flags.f_contiguous:
            blas.dsyrk(1.0, rows, 1.0, self._sum, trans=True, overwrite_c=True)
        else:
            blas.dsyrk(1.0, rows.T, 1.0, self._sum, overwrite_c=True)

    def finish(self) -> Array:
        """The sum. Nothing more can be added."""
        if not self._is_small:  # only the upper triangle has been filled
            self._sum += np.triu(self._sum, 1).T
        return self._sum.T

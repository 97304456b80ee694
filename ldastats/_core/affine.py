"""Class scores that are affine in the predictors, and the least-squares fit of them."""

from dataclasses import dataclass

import numpy as np

from ldastats._core.moments import Moments
from ldastats._core.rows import Array, Rows
from ldastats._core.whiten import Whitener, whiten

_TOL = 1e-7  # R's lm calls a column dependent at the same point


@dataclass(frozen=True)
class AffineFit:
    """Class scores `intercepts + (x - origin) @ slopes`."""

    origin: Array
    intercepts: Array
    slopes: Array

    def scores(self, block: Array) -> Array:
        return (block - self.origin) @ self.slopes + self.intercepts

    @property
    def coefficients(self) -> Array:
        """Intercepts above slopes, for uncentred rows."""
        return np.vstack([self.intercepts - self.origin @ self.slopes, self.slopes])


def total_whitener(moments: Moments) -> Whitener:
    """Whitens the predictors about their grand mean, whatever the class."""
    return whiten(moments.total, moments.n, moments.magnitude, _TOL)


def whitened_rows(x: Rows, moments: Moments, whitener: Whitener) -> tuple[Array, Array]:
    """Rows of (1, whitened x - origin), and that origin, which is the grand mean."""
    origin = moments.origin + moments.counts @ moments.centred / moments.n
    return np.column_stack([np.ones(x.shape[0]), whitener.apply(x[:] - origin)]), origin


def least_squares(moments: Moments, whitener: Whitener) -> AffineFit:
    """Regress each class's indicator on the predictors, from the class statistics alone."""
    shares = moments.counts / moments.n
    centre = shares @ moments.centred
    slopes = whitener.back(whitener.apply(shares[:, None] * (moments.centred - centre)).T)
    return AffineFit(moments.origin, shares - centre @ slopes, slopes)

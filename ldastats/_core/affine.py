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
        """Each row's score for each class."""
        return (block - self.origin) @ self.slopes + self.intercepts

    @property
    def coefficients(self) -> Array:
        """Intercepts above slopes, for uncentred rows."""
        intercepts = self.intercepts - self.origin @ self.slopes
        return np.vstack([intercepts, self.slopes])


def total_whitener(moments: Moments) -> Whitener:
    """Whitens the predictors about their grand mean, whatever the class."""
    return whiten(moments.total, moments.n, moments.magnitude, _TOL)


def whitened_rows(x: Rows, moments: Moments, whitener: Whitener) -> tuple[Array, Array]:
    """Rows of (1, whitened x - origin), and that origin, which is the grand mean."""
    origin = moments.grand_mean
    rows = np.column_stack([np.ones(x.shape[0]), whitener.apply(x[:] - origin)])
    return rows, origin


def least_squares(moments: Moments, whitener: Whitener) -> AffineFit:
    """Regress each class's indicator on the predictors, from the class statistics alone."""
    shares = moments.counts / moments.n
    centre = shares @ moments.centred
    indicator_covariances = shares[:, None] * (moments.centred - centre)
    slopes = whitener.solve(indicator_covariances)
    return AffineFit(moments.origin, shares - centre @ slopes, slopes)

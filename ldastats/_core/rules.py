"""Class scores as data: linear and quadratic rules, and the least-squares fit of a linear one."""

from dataclasses import dataclass

import numpy as np

from ldastats._core.moments import Moments
from ldastats._core.rows import Array, Rows
from ldastats._core.whiten import Whitener, whiten

_TOL = 1e-7  # R's lm calls a column dependent at the same point


@dataclass(frozen=True)
class LinearRule:
    """Class scores ``intercepts + (x - origin) @ slopes``. The highest wins.

    Attributes
    ----------
    origin : ndarray
        A point near the data, with a value for each predictor. Measuring from it keeps digits.
    intercepts : ndarray
        Each class's score at `origin`.
    slopes : ndarray
        Predictors x classes.
    """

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


@dataclass(frozen=True)
class QuadraticRule:
    """Class k's score is ``constants[k] - sum(((x - centres[k]) @ whiteners[k]) ** 2) / 2``.

    Attributes
    ----------
    centres : ndarray
        Classes x predictors.
    constants : ndarray
        Each class's score at its own centre.
    whiteners : ndarray
        Classes x predictors x directions.
    """

    centres: Array
    constants: Array
    whiteners: Array

    def scores(self, block: Array) -> Array:
        """Each row's score for each class."""
        whitened = (block - self.centres[:, None]) @ self.whiteners
        return self.constants - (whitened**2).sum(axis=2).T / 2


ScoreRule = LinearRule | QuadraticRule


def total_whitener(moments: Moments) -> Whitener:
    """Whitens the predictors about their grand mean, whatever the class."""
    return whiten(moments.total, moments.n, moments.magnitude, _TOL)


def whitened_rows(x: Rows, moments: Moments, whitener: Whitener) -> tuple[Array, Array]:
    """Rows of (1, whitened x - origin), and that origin, which is the grand mean."""
    origin = moments.grand_mean
    rows = np.column_stack([np.ones(x.shape[0]), whitener.apply(x[:] - origin)])
    return rows, origin


def least_squares(moments: Moments, whitener: Whitener) -> LinearRule:
    """Regress each class's indicator on the predictors, from the class statistics alone."""
    shares = moments.counts / moments.n
    centre = shares @ moments.centred
    indicator_covariances = shares[:, None] * (moments.centred - centre)
    slopes = whitener.solve(indicator_covariances)
    return LinearRule(moments.origin, shares - centre @ slopes, slopes)

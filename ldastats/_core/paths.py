"""The rules of many numbers of components, or amounts of shrinkage, from one decomposition.

Each gives a function from a block of rows to candidates x rows x classes scores.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ldastats._core.components import Components
from ldastats._core.factoring import principal_axes
from ldastats._core.linear import log_prior
from ldastats._core.moments import Moments
from ldastats._core.rows import EPS, Array
from ldastats._core.whiten import deviations, reciprocal

PathScorer = Callable[[Array], Array]


def nested_whitener(root: Array, divisor: float, floor: Array, tol: float) -> Array:
    """A triangular whitener, whose first m rows and columns whiten the first m components alone.

    It stops before a plain fit might cut a direction. `floor` is the sd that rounding could give.
    """
    factor = np.linalg.qr(root, mode="r") / np.sqrt(divisor)
    size = min(factor.shape)
    sd = np.linalg.norm(factor[:, :size], axis=0)
    is_clear = np.abs(np.diag(factor)) > np.maximum(tol * sd, floor[:size])
    size = int(np.append(is_clear, False).argmin())
    if not size:
        return np.zeros((0, 0))
    inverse, _ = linalg.lapack.dtrtri(factor[:size, :size])
    # One over a block's Frobenius norm is at most the smallest standardised singular value.
    squared_norms = ((sd[:size, None] * inverse) ** 2).sum(axis=0).cumsum()
    size = int(np.count_nonzero(squared_norms < 1 / tol**2))
    return inverse[:size, :size]


def components(
    moments: Moments, leading: Components, divisors: Array, prior: Array, tol: float
) -> tuple[PathScorer, int]:
    """LDA or QDA on the first 1, 2, ... of the `leading` components, and how far that goes.

    There is a divisor for each of the `moments`' roots: one for LDA, and one a class for QDA.
    """
    basis = leading.projection
    floor = 1e3 * EPS * (moments.magnitude + np.ptp(moments.centred, axis=0)) @ np.abs(basis)
    whiteners = [
        nested_whitener(root @ basis, divisor, floor, tol)
        for root, divisor in zip(moments.roots, divisors, strict=True)
    ]
    count = min(map(len, whiteners))
    stacked = np.array([whitener[:count, :count] for whitener in whiteners])
    basis = basis[:, :count]
    origin = moments.origin
    means = moments.centred @ basis
    log_variances = -2 * np.log(np.abs(np.diagonal(stacked, axis1=1, axis2=2)))

    def score(block: Array) -> Array:
        # Each further component adds one term to a squared distance and to a log determinant.
        whitened = ((block - origin) @ basis - means[:, None]) @ stacked
        sums = (whitened**2 + log_variances[:, None]).cumsum(axis=2)
        return log_prior(prior) - sums.transpose(2, 1, 0) / 2

    return score, count


def shrinkages(moments: Moments, divisor: float, prior: Array, amounts: Array) -> PathScorer:
    """LDA at each positive amount of shrinkage."""
    root = moments.within
    gain = reciprocal(deviations(root, divisor, moments.magnitude))
    standard_root = root * (gain / np.sqrt(divisor))
    spreads, directions = principal_axes(standard_root)
    variances = (1 - amounts[:, None]) * spreads**2 + amounts[:, None]
    origin = moments.origin
    means = moments.centred * gain
    along = means @ directions.T
    # Off the covariance's own span, only the target of shrinkage is left.
    across = means - along @ directions
    slopes = (along / variances[:, None]) @ directions + across / amounts[:, None, None]
    intercepts = log_prior(prior) - (slopes * means).sum(axis=2) / 2

    def score(block: Array) -> Array:
        return ((block - origin) * gain) @ slopes.transpose(0, 2, 1) + intercepts[:, None]

    return score

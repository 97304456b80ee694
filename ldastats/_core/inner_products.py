"""LDA's rule for wide data from the inner products of its rows, without whitening any column.

With A the standardised root and AA' = UΛU', the pseudo-inverse of the correlation A'A is
A'UΛ⁻²U'A, and the inverse of its shrunk form follows from the Woodbury identity. That is several
times as quick as a fit, and gives no axes. It serves where a fit is repeated for every row.
"""

import numpy as np

from ldastats._core.linear import Scorer, log_prior
from ldastats._core.moments import Moments
from ldastats._core.rows import EPS, Array, rowdot
from ldastats._core.whiten import deviations, least_tol, reciprocal

_MOST_LOST = 1e4  # four digits, no more
_FARTHEST = 1e6  # a squared distance beyond this would swamp the gaps between near classes


def plug_in(
    moments: Moments, divisor: float, prior: Array, tol: float, shrinkage: float
) -> Scorer | None:
    """The plug-in rule, or None if the data are not wide or this way would lose digits."""
    root = moments.within
    if len(root) >= root.shape[1]:
        return None
    inverse_sd = reciprocal(deviations(root, divisor, moments.magnitude))
    standard_root = root * (inverse_sd / np.sqrt(divisor))
    variances, vectors = np.linalg.eigh(standard_root @ standard_root.T)
    if not variances[-1] > 0:
        return None
    rounding = EPS * float((moments.magnitude * inverse_sd).max())
    cutoff = least_tol(tol * np.sqrt(divisor / (moments.n - 1)), root.shape[1])
    factors = (
        _shrunk_factors(variances, shrinkage)
        if shrinkage
        else _plain_factors(variances, cutoff, rounding)
    )
    if factors is None:
        return None
    means = moments.centred * inverse_sd
    slopes = ((means @ standard_root.T @ vectors) * factors) @ vectors.T @ standard_root
    if shrinkage:
        slopes = (means - slopes) / shrinkage
    squared_lengths = rowdot(slopes, means)
    if squared_lengths.max() > _FARTHEST:
        return None
    intercepts = log_prior(prior) - squared_lengths / 2
    slopes *= inverse_sd
    return lambda block: (block - moments.origin) @ slopes.T + intercepts


def _plain_factors(variances: Array, cutoff: float, rounding: float) -> Array | None:
    """Λ⁻², if every direction is clearly kept or clearly cut."""
    largest = variances[-1]
    noise = len(variances) * EPS * largest
    is_cut = variances + noise < cutoff**2
    is_kept = variances > max(largest / _MOST_LOST, 2 * max(cutoff, rounding) ** 2)
    if not (is_cut | is_kept).all():
        return None
    return np.divide(1, variances**2, out=np.zeros(len(variances)), where=is_kept)


def _shrunk_factors(variances: Array, amount: float) -> Array | None:
    """The share of each direction that the Woodbury identity takes away, over its variance."""
    shrunk = (1 - amount) * variances + amount
    return (1 - amount) / shrunk if shrunk[-1] < _MOST_LOST * amount else None

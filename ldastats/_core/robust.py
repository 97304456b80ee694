"""Class statistics that resist outliers: the multivariate t and the minimum volume ellipsoid."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
from scipy.stats import chi2

from ldastats._core.moments import Moments, accumulate
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import whiten
from ldastats._messages import warn
from ldastats.exceptions import ConvergenceWarning, InputError, Option

_T_STOP = 0.01  # MASS's stop, short of convergence; exact agreement needs the same one
_T_STEPS = 500
ENUMERATED = 5000
_TIE = 1e-9


def residuals(x: Array, codes: Array, moments: Moments) -> Array:
    """Rows less their class means."""
    return (x - moments.shift[codes]) - moments.offset[codes]


def student(
    x: Array, codes: Array, k: int, weights: Array | None, nu: float, tol: float
) -> tuple[Moments, float]:
    """Fit t distributions with a common scale by reweighting: statistics, and their divisor."""
    frequency = np.ones(len(x)) if weights is None else weights
    first = moments = accumulate(x, codes, k, weights)
    rank = whiten(first.within, first.n, first.magnitude, tol).rank
    divisor = first.n * nu / (nu + rank)
    trust = np.ones(len(x))
    for _ in range(_T_STEPS):
        whitener = whiten(moments.within, divisor, moments.magnitude, tol)
        z = whitener.apply(residuals(x, codes, moments))
        previous, trust = trust, 1 / (1 + rowdot(z, z) / nu)
        moments = accumulate(x, codes, k, frequency * trust)
        if np.abs(trust - previous).max() < _T_STOP:
            break
    else:
        warn(
            ConvergenceWarning,
            ("The fit with ", Option("method", "t"), f" had not settled after {_T_STEPS} steps."),
            ("Raise ", Option("nu"), "."),
        )
    return replace(moments, counts=first.counts), divisor


def ellipsoid(x: Array, rng: np.random.Generator, tol: float) -> Moments:
    """The statistics of the rows that the minimum volume ellipsoid, reweighted, calls good."""
    n = len(x)
    one = np.zeros(n, np.int8)

    def standardise(kept: Array) -> Array:
        moments = accumulate(x[kept], one[kept], 1)
        whitener = whiten(moments.within, moments.n, moments.magnitude, tol)
        return whitener.apply(residuals(x, one, moments))

    z = standardise(np.arange(n))
    p = z.shape[1]
    if not 0 < p < n - 1:
        raise InputError(
            (Option("method", "mve"), f" needs at least {p + 2} rows that vary, and has {n}."),
            "Give more rows, or use fewer predictors.",
        )
    h = (n + p + 1) // 2
    z = standardise(_smallest_ellipsoid(z, h, rng))
    if z.shape[1] < p:
        raise InputError(
            (
                Option("method", "mve"),
                " found half the rows on one hyperplane, as happens with a dummy or a column of "
                "few values.",
            ),
            ("Remove that column, or use ", Option("method", "t"), "."),
        )
    squared = rowdot(z, z)
    good = squared < np.quantile(squared, h / n) * chi2.ppf(0.975, p) / chi2.ppf(h / n, p)
    return accumulate(x[good], one[good], 1)


def _smallest_ellipsoid(z: Array, h: int, rng: np.random.Generator) -> Array:
    """Marks the rows inside the smallest ellipsoid that p + 1 rows shape and that holds `h`."""
    n, p = z.shape
    if comb(n, p + 1) < ENUMERATED:
        subsets = np.array(list(combinations(range(n), p + 1)))
    else:
        draws = min(500 * (p + 1), 3000)
        subsets = np.array([rng.choice(n, p + 1, replace=False) for _ in range(draws)])
    least, inside = np.inf, np.ones(n, bool)
    for batch in np.array_split(subsets, min(len(subsets) * z.size // 2**21 + 1, len(subsets))):
        centres = z[batch].mean(axis=1, keepdims=True)
        roots = np.linalg.qr(z[batch] - centres, mode="r")
        pivots = np.abs(np.diagonal(roots, axis1=1, axis2=2))
        regular = pivots.min(axis=1) > 1e-7
        if not regular.any():
            continue
        whitened = (z - centres[regular]) @ np.linalg.inv(roots[regular])
        squared = np.einsum("sij,sij->si", whitened, whitened)
        radius = np.partition(squared, h - 1, axis=1)[:, h - 1]
        with np.errstate(divide="ignore"):
            volume = np.log(pivots[regular]).sum(axis=1) + p / 2 * np.log(radius)
        best = np.argmax(volume <= volume.min() + _TIE)
        if volume[best] < least - _TIE:
            least, inside = volume[best], squared[best] <= radius[best] * (1 + _TIE)
    return inside

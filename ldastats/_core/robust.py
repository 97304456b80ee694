"""Class statistics that resist outliers: the multivariate t and the minimum volume ellipsoid."""

from dataclasses import replace
from itertools import combinations
from math import comb

import numpy as np
from scipy.stats import chi2

from ldastats._core.moments import Moments, accumulate
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import whiten
from ldastats._progress import each_with_progress
from ldastats.exceptions import InputError, Option

_T_STOP = 0.01  # MASS's stop, short of convergence; exact agreement needs the same one
_T_STEPS = 500

ENUMERATED = 5000  # with fewer subsets than this, every one is tried, as in MASS
_DRAWS_PER_ROW = 500
_MOST_DRAWS = 3000
_BATCH_CELLS = 2**21
_LEAST_PIVOT = 1e-7
_TIE = 1e-9
_GOOD_QUANTILE = 0.975

_T = Option("method", "t")
_MVE = Option("method", "mve")


def residuals(x: Array, codes: Array, moments: Moments) -> Array:
    """Rows less their class means."""
    return (x - moments.shift[codes]) - moments.offset[codes]


def student(
    x: Array, codes: Array, class_count: int, weights: Array | None, nu: float, tol: float
) -> tuple[Moments, float]:
    """Fit t distributions with a common scale by reweighting: statistics, and their divisor."""
    frequencies = np.ones(len(x)) if weights is None else weights
    ordinary = accumulate(x, codes, class_count, weights)
    rank = whiten(ordinary.within, ordinary.n, ordinary.magnitude, tol).rank
    divisor = ordinary.n * nu / (nu + rank)
    moments = ordinary
    trust = np.ones(len(x))
    for _ in each_with_progress(range(_T_STEPS), "Reweighting"):
        whitener = whiten(moments.within, divisor, moments.magnitude, tol)
        whitened = whitener.apply(residuals(x, codes, moments))
        previous_trust = trust
        trust = 1 / (1 + rowdot(whitened, whitened) / nu)
        moments = accumulate(x, codes, class_count, frequencies * trust)
        if np.abs(trust - previous_trust).max() < _T_STOP:
            break
    else:
        problem = ("The fit with ", _T, f" had not settled after {_T_STEPS} steps.")
        raise InputError(problem, ("Raise ", Option("nu"), "."))
    return replace(moments, counts=ordinary.counts), divisor


def ellipsoid(x: Array, rng: np.random.Generator, tol: float) -> Moments:
    """The statistics of the rows that the minimum volume ellipsoid, reweighted, calls good."""
    row_count = len(x)
    one_class = np.zeros(row_count, np.int8)

    def statistics(kept: Array) -> Moments:
        return accumulate(x[kept], one_class[kept], 1)

    def whitened_by(kept: Array) -> Array:
        moments = statistics(kept)
        whitener = whiten(moments.within, moments.n, moments.magnitude, tol)
        return whitener.apply(residuals(x, one_class, moments))

    rows = whitened_by(np.arange(row_count))
    rank = rows.shape[1]
    if not 0 < rank < row_count - 1:
        raise InputError(
            (_MVE, f" needs at least {rank + 2} rows that vary, and has {row_count}."),
            "Give more rows, or use fewer predictors.",
        )
    half = (row_count + rank + 1) // 2
    rows = whitened_by(_smallest_ellipsoid(rows, half, rng))
    if rows.shape[1] < rank:
        problem = (
            " found half the rows on one hyperplane, as happens with a dummy or a column of "
            "few values."
        )
        raise InputError((_MVE, problem), ("Remove that column, or use ", _T, "."))
    squared = rowdot(rows, rows)
    share = half / row_count
    limit = np.quantile(squared, share) * chi2.ppf(_GOOD_QUANTILE, rank) / chi2.ppf(share, rank)
    return statistics(squared < limit)


def _subsets(row_count: int, size: int, rng: np.random.Generator) -> Array:
    """Every set of `size` rows if there are few, or else a random sample of them."""
    if comb(row_count, size) < ENUMERATED:
        return np.array(list(combinations(range(row_count), size)))
    draws = min(_DRAWS_PER_ROW * size, _MOST_DRAWS)
    return np.array([rng.choice(row_count, size, replace=False) for _ in range(draws)])


def _smallest_ellipsoid(rows: Array, held: int, rng: np.random.Generator) -> Array:
    """Marks the rows inside the smallest ellipsoid that p + 1 rows shape and that has `held`."""
    row_count, rank = rows.shape
    subsets = _subsets(row_count, rank + 1, rng)
    batch_count = min(len(subsets) * rows.size // _BATCH_CELLS + 1, len(subsets))
    least_log_volume = np.inf
    inside = np.ones(row_count, bool)
    for batch in each_with_progress(np.array_split(subsets, batch_count), "Ellipsoids"):
        centres = rows[batch].mean(axis=1, keepdims=True)
        roots = np.linalg.qr(rows[batch] - centres, mode="r")
        pivots = np.abs(np.diagonal(roots, axis1=1, axis2=2))
        regular = pivots.min(axis=1) > _LEAST_PIVOT
        if not regular.any():
            continue
        whitened = (rows - centres[regular]) @ np.linalg.inv(roots[regular])
        squared = np.einsum("sij,sij->si", whitened, whitened)
        squared_radii = np.partition(squared, held - 1, axis=1)[:, held - 1]
        with np.errstate(divide="ignore"):
            log_volumes = np.log(pivots[regular]).sum(axis=1) + rank / 2 * np.log(squared_radii)
        # Of volumes that differ only by rounding the first wins, on every machine alike.
        best = np.argmax(log_volumes <= log_volumes.min() + _TIE)
        if log_volumes[best] < least_log_volume - _TIE:
            least_log_volume = log_volumes[best]
            inside = squared[best] <= squared_radii[best] * (1 + _TIE)
    return inside

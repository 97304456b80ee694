"""Each row's class scores under the fit that leaves it out, mostly without refitting.

Removing a row with residual u from a class of n takes n/(n - 1) uu' from the scatter, so the
Sherman-Morrison identity gives the new distances. `slack` is the share of the scatter's
determinant that survives: near 0 the row alone holds up a direction, and must be refitted.
"""

from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.distance import cdist

from ldastats._core.linear import LinearFit, log_prior
from ldastats._core.moments import Moments, accumulate
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array, Rows, Subset, rowdot
from ldastats._core.whiten import AnyWhitener, Whitener

# Takes a block of rows and their classes to class scores; NaN marks a row that needs a refit.
LeaveOut = Callable[[Array, Array], Array]


def least_slack(whitener: AnyWhitener) -> float:
    """Below this slack the rank may change, or the closed form would lose over five digits."""
    return max(1e-5, 1 / whitener.margin**2) if isinstance(whitener, Whitener) else np.inf


def inflation(counts: Array) -> Array:
    """n / (n - 1), or NaN for a class that cannot spare a row."""
    return counts / np.where(counts > 1, counts - 1, np.nan)


def linear(fit: LinearFit, counts: Array, divisor: float, prior: Array) -> LeaveOut:
    means = fit.whitener.apply(fit.centred)
    apart = cdist(means, means, "sqeuclidean")
    floor, inflations = least_slack(fit.whitener), inflation(counts)

    def score(block: Array, codes: Array) -> Array:
        own, c = (codes, np.arange(len(codes))), inflations[codes]
        u = fit.whitener.apply((block - fit.origin) - fit.centred.take(codes, axis=0))
        length = rowdot(u, u)
        toward = means @ u.T
        toward = toward[own] - toward  # u'(m_own - m_k), classes by rows
        squared, cross = length + 2 * toward + apart.take(codes, axis=1), length + toward
        squared[own], cross[own] = c**2 * length, c * length
        slack = 1 - c * length / divisor
        slack[slack < floor] = np.nan
        squared += c / (divisor * slack) * cross**2
        return (log_prior(prior)[:, None] - (divisor - 1) / (2 * divisor) * squared).T

    return score


def quadratic(fit: QuadraticFit, counts: Array, divisors: Array, prior: Array) -> LeaveOut:
    floors = np.array([least_slack(whitener) for whitener in fit.whiteners])
    p, logdets, inflations = fit.whiteners[0].rank, fit.logdets, inflation(counts)

    def score(block: Array, codes: Array) -> Array:
        own, c, df = (np.arange(len(codes)), codes), inflations[codes], divisors[codes]
        squared = fit.distances(block)
        slack = 1 - c * squared[own] / df
        slack[slack < floors[codes]] = np.nan
        squared[own] *= c**2 * (df - 1) / (df * slack)
        squared[own] += np.log(slack) + p * np.log(df / (df - 1))
        return log_prior(prior) - (squared + logdets) / 2

    return score


def without_each(
    x: Rows, codes: Array, k: int, weights: Array | None, by_class: bool, targets: Array
) -> Iterator[Moments]:
    """The statistics with one copy of each target row removed, in order.

    Halving the targets needs only merges, never a subtraction, and O(n log n) work in all.
    """
    spare = np.ones(len(codes)) if weights is None else weights.copy()
    spare[targets] -= 1

    def of(rows: Array, mass: Array | None = None) -> Moments:
        return accumulate(Subset(x, rows), codes[rows], k, mass, by_class)

    def descend(outside: Moments, rows: Array) -> Iterator[Moments]:
        if len(rows) == 1:
            yield outside
        else:
            left, right = np.array_split(rows, 2)
            yield from descend(outside.merge(of(right)), left)
            yield from descend(outside.merge(of(left)), right)

    if len(targets):
        others = np.flatnonzero(spare)
        yield from descend(of(others, spare[others]), targets)

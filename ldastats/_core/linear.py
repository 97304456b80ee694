"""Fisher's discriminant axes, and the rules that classify with them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ldastats._core.moments import Moments
from ldastats._core.rows import EPS, Array, rowdot
from ldastats._core.whiten import AnyWhitener, deviations, reciprocal, shrink, whiten

# Takes a block of rows to each class's log score, up to a constant per row.
Scorer = Callable[[Array], Array]

_MAX_CANCELLATION = 1e3  # terms this large cost a log-odds about 1e-13


@dataclass(frozen=True)
class LinearFit:
    """Class means measured from `origin`, a whitener of their shared covariance, and the axes."""

    origin: Array
    centred: Array
    whitener: AnyWhitener
    scaling: Array
    svd: Array

    def scores(self, block: Array, prior: Array, dimen: int | None = None) -> Array:
        """Rows on the axes, centred on the prior-weighted mean."""
        return ((block - self.origin) - prior @ self.centred) @ self.scaling[:, :dimen]

    def log_odds(self, prior: Array, base: int) -> Array:
        """Intercept and slopes, (p + 1) x K, of each class's log-odds against `base`."""
        slopes = self.whitener.back(self.whitener.apply(self.centred - self.centred[base]).T)
        midpoints = self.origin + (self.centred + self.centred[base]) / 2
        with np.errstate(invalid="ignore"):
            shift = log_prior(prior) - log_prior(prior)[base]
        return np.vstack([shift - rowdot(midpoints, slopes.T), slopes])


def log_prior(prior: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.log(prior)


def solve(
    moments: Moments, divisor: float, between_df: float, prior: Array, tol: float, shrinkage: float
) -> LinearFit:
    """Solve Ba = λSa as an ordinary eigenproblem in whitened coordinates."""
    whitener = pooled_whitener(moments, divisor, tol, shrinkage)
    scaling, svd = axes(moments, divisor, whitener, prior)
    return LinearFit(
        moments.origin, moments.centred, whitener, scaling, svd * np.sqrt(moments.n / between_df)
    )


def pooled_whitener(moments: Moments, divisor: float, tol: float, shrinkage: float) -> AnyWhitener:
    root, magnitude = moments.within, moments.magnitude
    sd = deviations(root, divisor, magnitude)
    if shrinkage and sd.any():
        return shrink(root, divisor, sd, shrinkage)
    # MASS measures `tol` on columns standardised with divisor n - 1.
    return whiten(root, divisor, magnitude, tol * np.sqrt(divisor / (moments.n - 1)))


def axes(
    moments: Moments, divisor: float, whitener: AnyWhitener, weights: Array
) -> tuple[Array, Array]:
    """The axes, and the weighted sd of the class means along each."""
    centred = moments.centred
    means = whitener.apply(centred - centred.mean(axis=0))
    # Find the means' span unweighted, so that neither a zero weight nor a far class loses an axis.
    _, extent, span = np.linalg.svd(means, full_matrices=False)
    sd = deviations(moments.within, divisor, moments.magnitude)
    rounding = EPS * np.linalg.norm((moments.magnitude + 8 * sd) * whitener.gain)
    span = span[extent > np.sqrt(len(means)) * (rounding + 4 * EPS * extent.max(initial=0))]
    span = span[: len(means) - 1]
    centroids = means @ span.T
    centroids -= weights @ centroids
    _, spread, turn = np.linalg.svd(np.sqrt(weights)[:, None] * centroids, full_matrices=False)
    centroids = centroids @ turn.T
    # The sign rule: on each axis, the first class that is off centre is on the negative side.
    first = np.argmax(np.abs(centroids) > 1e-8 * np.abs(centroids).max(axis=0), axis=0)
    signs = -np.sign(centroids[first, np.arange(len(spread))])
    return whitener.back(span.T @ turn.T * signs), spread


def separating_columns(moments: Moments, divisor: float, fit: LinearFit, tol: float) -> Array:
    """Marks columns of a combination that was cut as constant, yet differs between classes."""
    if not fit.whitener.aliased.any():
        return fit.whitener.aliased
    root = moments.within
    inverse_sd = reciprocal(deviations(root, divisor, moments.magnitude))
    gaps = fit.centred - fit.centred[0]
    kept = fit.whitener.apply(gaps) @ fit.whitener.apply(root).T @ root / divisor
    lost = np.abs((gaps - kept) * inverse_sd).max(axis=0)
    noise = 10 * tol + 1e3 * EPS * (moments.magnitude * inverse_sd).max()
    return fit.whitener.aliased & (lost > noise)


def plug_in(fit: LinearFit, prior: Array, dimen: int | None = None) -> Scorer:
    """log π - D²/2 on the first `dimen` axes, centring the rows only where accuracy needs it."""
    scaling = fit.scaling[:, :dimen]
    centroids = fit.centred @ scaling
    slopes = centroids @ scaling.T
    intercepts = (log_prior(prior) - rowdot(centroids, centroids) / 2)[:, None]
    reach = np.abs(fit.origin + fit.centred).max(axis=0)
    # Products are taken as K x rows, the layout in which the sums over classes are fast.
    if (np.abs(slopes) @ reach).max() < _MAX_CANCELLATION:
        constants = intercepts - (slopes @ fit.origin)[:, None]
        return lambda block: (slopes @ block.T + constants).T
    if np.abs(centroids).max() ** 2 < _MAX_CANCELLATION:
        return lambda block: (slopes @ (block - fit.origin).T + intercepts).T
    gaps = log_prior(prior) - cdist(centroids, centroids, "sqeuclidean") / 2

    def from_nearest_class(block: Array) -> Array:
        block = block - fit.origin
        nearest = np.argmax(slopes @ block.T + intercepts, axis=0)
        along = (block - fit.centred[nearest]) @ slopes.T
        return along - along[np.arange(len(block)), nearest, None] + gaps[nearest]

    return from_nearest_class


def adjusted(fit: LinearFit, counts: Array, prior: Array, dimen: int | None, method: str) -> Scorer:
    """Rules that allow for estimation: MASS's two, and the textbook's "unbiased" and "bayes"."""
    n, df, p = counts.sum(), counts.sum() - len(counts), fit.whitener.rank
    shrunk = counts / (counts + 1)
    centre = prior @ fit.centred

    def distances(block: Array, scaling: Array, stretch: float = 1.0) -> Array:
        rows = stretch * ((block - fit.origin) - centre) @ scaling
        # With no axes the product is empty, and would lose a missing value.
        lost = 0 * block.sum(axis=1, keepdims=True)
        return cdist(rows, (fit.centred - centre) @ scaling, "sqeuclidean") + lost

    def student(squared: Array, p: int) -> Array:
        return p / 2 * np.log(shrunk) - (df + 1) / 2 * np.log1p(shrunk * squared)

    def score(block: Array) -> Array:
        if method == "debiased":
            r = fit.scaling[:, :dimen].shape[1]
            return -(df - r - 1) / df * distances(block, fit.scaling[:, :r]) / 2 - r / counts
        if method == "unbiased":
            return -(df - p - 1) / df * distances(block, fit.scaling) / 2 + p / (2 * counts)
        if method == "predictive":
            return student(distances(block, fit.scaling, np.sqrt(n / df)) / n, len(centre))
        rows, means = fit.whitener.apply(block - fit.origin), fit.whitener.apply(fit.centred)
        return student(cdist(rows, means, "sqeuclidean") / df, p)

    return lambda block: score(block) + log_prior(prior)

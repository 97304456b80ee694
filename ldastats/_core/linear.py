"""Fisher's discriminant axes, and the rules that classify with them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from ldastats._core.moments import Moments
from ldastats._core.rows import EPS, Array, rowdot
from ldastats._core.rules import LinearRule
from ldastats._core.whiten import AnyWhitener, deviations, reciprocal, shrink, whiten

# Takes a block of rows to each class's log score, up to a constant per row.
Scorer = Callable[[Array], Array]

_MAX_CANCELLATION = 1e3  # terms this large cost a log-odds about 1e-13
_OFF_CENTRE = 1e-8  # as a share of the distance of the farthest class


@dataclass(frozen=True)
class AxesFit:
    """Class means measured from `origin`, and the axes. This is all that MASS's rules need."""

    origin: Array
    centred: Array
    scaling: Array
    svd: Array

    def scores(self, block: Array, prior: Array, dimen: int | None = None) -> Array:
        """Rows on the axes, centred on the prior-weighted mean."""
        centre = prior @ self.centred
        return ((block - self.origin) - centre) @ self.scaling[:, :dimen]

    def rule(self, prior: Array) -> LinearRule:
        """log π - D²/2, less the part that all classes share."""
        centroids = self.centred @ self.scaling
        intercepts = log_prior(prior) - rowdot(centroids, centroids) / 2
        return LinearRule(self.origin, intercepts, self.scaling @ centroids.T)

    def distances_on_axes(self, block: Array, dimen: int) -> Array:
        """Squared distance of each row from each class, on the first axes alone."""
        scaling = self.scaling[:, :dimen]
        return cdist((block - self.origin) @ scaling, self.centred @ scaling, "sqeuclidean")


@dataclass(frozen=True)
class LinearFit(AxesFit):
    """The axes, with a whitener of the classes' shared covariance."""

    whitener: AnyWhitener

    def whitened_residuals(self, block: Array, codes: Array) -> Array:
        """Rows less the means of their classes, whitened."""
        residuals = block - self.origin
        if residuals.flags.c_contiguous:  # crossing memory orders doubles the time
            residuals -= self.centred.take(codes, axis=0)
        else:
            residuals -= self.centred.T.take(codes, axis=1).T
        return self.whitener.apply(residuals)

    def distances(self, block: Array) -> Array:
        """Squared Mahalanobis distance of each row from each class."""
        rows = self.whitener.apply(block - self.origin)
        return cdist(rows, self.whitener.apply(self.centred), "sqeuclidean")

    def log_odds(self, prior: Array, base: int) -> Array:
        """Intercept and slopes, (p + 1) x K, of each class's log-odds against `base`."""
        slopes = self.whitener.solve(self.centred - self.centred[base])
        midpoints = self.origin + (self.centred + self.centred[base]) / 2
        with np.errstate(invalid="ignore"):  # two priors of 0 have no ratio
            prior_log_odds = log_prior(prior) - log_prior(prior)[base]
        intercepts = prior_log_odds - rowdot(midpoints, slopes.T)
        return np.vstack([intercepts, slopes])


def log_prior(prior: Array) -> Array:
    """The log of each prior; -inf for a prior of 0."""
    with np.errstate(divide="ignore"):
        return np.log(prior)


def solve(
    moments: Moments, divisor: float, between_df: float, prior: Array, tol: float, shrinkage: float
) -> LinearFit:
    """Solve Ba = λSa as an ordinary eigenproblem in whitened coordinates."""
    whitener = pooled_whitener(moments, divisor, tol, shrinkage)
    return with_axes(moments, divisor, between_df, prior, whitener)


def with_axes(
    moments: Moments, divisor: float, between_df: float, prior: Array, whitener: AnyWhitener
) -> LinearFit:
    """The fit that a whitener of the shared covariance gives."""
    scaling, spreads = axes(moments, divisor, whitener, prior)
    svd = spreads * np.sqrt(moments.n / between_df)
    return LinearFit(moments.origin, moments.centred, scaling, svd, whitener)


def pooled_whitener(moments: Moments, divisor: float, tol: float, shrinkage: float) -> AnyWhitener:
    """Whitens the pooled covariance, after any shrinkage."""
    root = moments.within
    magnitude = moments.magnitude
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
    sd = deviations(moments.within, divisor, moments.magnitude)
    rounding = EPS * np.linalg.norm((moments.magnitude + 8 * sd) * whitener.gain)
    # The span is found unweighted, so that neither a zero weight nor a far class loses an axis.
    span = _span(means, float(rounding))
    centroids = means @ span.T
    centroids -= weights @ centroids
    weighted = np.sqrt(weights)[:, None] * centroids
    _, spreads, rotation = np.linalg.svd(weighted, full_matrices=False)
    signs = _signs(centroids @ rotation.T)
    return whitener.back(span.T @ rotation.T * signs), spreads


def _span(means: Array, rounding: float) -> Array:
    """Orthonormal rows for the directions in which centred means differ by more than rounding."""
    class_count = len(means)
    _, extents, directions = np.linalg.svd(means, full_matrices=False)
    noise = np.sqrt(class_count) * (rounding + 4 * EPS * extents.max(initial=0))
    return directions[extents > noise][: class_count - 1]


def _signs(centroids: Array) -> Array:
    """For each axis, the sign that puts the first class that is off centre on the negative side."""
    distances = np.abs(centroids)
    first_off_centre = np.argmax(distances > _OFF_CENTRE * distances.max(axis=0), axis=0)
    return -np.sign(centroids[first_off_centre, np.arange(centroids.shape[1])])


def separating_columns(moments: Moments, divisor: float, fit: LinearFit, tol: float) -> Array:
    """Marks columns of a combination that was cut as constant, yet differs between classes."""
    whitener = fit.whitener
    if not whitener.aliased.any():
        return whitener.aliased
    root = moments.within
    inverse_sd = reciprocal(deviations(root, divisor, moments.magnitude))
    gaps = fit.centred - fit.centred[0]
    kept_gaps = (root @ whitener.solve(gaps)).T @ root / divisor
    lost = np.abs((gaps - kept_gaps) * inverse_sd).max(axis=0)
    noise = 10 * tol + 1e3 * EPS * (moments.magnitude * inverse_sd).max()
    return whitener.aliased & (lost > noise)


def plug_in(fit: AxesFit, prior: Array, dimen: int | None = None) -> Scorer:
    """log π - D²/2 on the first `dimen` axes, centring the rows only where accuracy needs it."""
    scaling = fit.scaling[:, :dimen]
    centroids = fit.centred @ scaling
    slopes = centroids @ scaling.T
    intercepts = (log_prior(prior) - rowdot(centroids, centroids) / 2)[:, None]

    # Products are taken as K x rows, the layout in which the sums over classes are fast.
    largest_means = np.abs(fit.origin + fit.centred).max(axis=0)
    data_are_near_zero = (np.abs(slopes) @ largest_means).max() < _MAX_CANCELLATION
    if data_are_near_zero:
        constants = intercepts - (slopes @ fit.origin)[:, None]
        return lambda block: (slopes @ block.T + constants).T

    classes_are_near_each_other = np.abs(centroids).max() ** 2 < _MAX_CANCELLATION
    if classes_are_near_each_other:
        return lambda block: (slopes @ (block - fit.origin).T + intercepts).T

    scores_at_means = log_prior(prior) - cdist(centroids, centroids, "sqeuclidean") / 2

    def from_nearest_class(block: Array) -> Array:
        block = block - fit.origin
        nearest = np.argmax(slopes @ block.T + intercepts, axis=0)
        changes = (block - fit.centred[nearest]) @ slopes.T
        own_change = changes[np.arange(len(block)), nearest, None]
        return changes - own_change + scores_at_means[nearest]

    return from_nearest_class


def adjusted(
    fit: AxesFit, counts: Array, prior: Array, dimen: int | None, method: str, columns: int
) -> Scorer:
    """Rules that allow for estimation: MASS's two, and the textbook's "unbiased" and "bayes".

    `columns` counts what the solver was given: the predictors, or their principal components.
    """
    n = counts.sum()
    df = n - len(counts)
    centre = prior @ fit.centred

    def distances(block: Array, scaling: Array, stretch: float = 1.0) -> Array:
        rows = stretch * ((block - fit.origin) - centre) @ scaling
        means = (fit.centred - centre) @ scaling
        # With no axes the product is empty, and would lose a missing value.
        missing = 0 * block.sum(axis=1, keepdims=True)
        return cdist(rows, means, "sqeuclidean") + missing

    def log_t_density(squared: Array, dimensions: int) -> Array:
        precision = counts / (counts + 1)
        return dimensions / 2 * np.log(precision) - (df + 1) / 2 * np.log1p(precision * squared)

    def debiased(block: Array) -> Array:
        scaling = fit.scaling[:, :dimen]
        axis_count = scaling.shape[1]
        return -(df - axis_count - 1) / df * distances(block, scaling) / 2 - axis_count / counts

    def unbiased(block: Array) -> Array:
        assert isinstance(fit, LinearFit)
        rank = fit.whitener.rank
        return -(df - rank - 1) / df * distances(block, fit.scaling) / 2 + rank / (2 * counts)

    def predictive(block: Array) -> Array:
        # MASS stretches the rows but not the means, and counts every column whatever the rank.
        squared = distances(block, fit.scaling, np.sqrt(n / df))
        return log_t_density(squared / n, columns)

    def bayes(block: Array) -> Array:
        assert isinstance(fit, LinearFit)
        return log_t_density(fit.distances(block) / df, fit.whitener.rank)

    rules = {"debiased": debiased, "unbiased": unbiased, "predictive": predictive, "bayes": bayes}
    score = rules[method]
    return lambda block: score(block) + log_prior(prior)

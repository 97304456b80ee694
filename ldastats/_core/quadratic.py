"""A covariance for each class, and the rules that classify with them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from ldastats._core.components import Components
from ldastats._core.factoring import triangle
from ldastats._core.limits import check_dense
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.rules import QuadraticRule
from ldastats._core.whiten import AnyWhitener, Whitener, deviations, reciprocal, shrink, whiten


@dataclass(frozen=True)
class QuadraticFit:
    """Class means, as `shift + offset`, and a whitener for each class."""

    shift: Array
    offset: Array
    whiteners: tuple[AnyWhitener, ...]

    @property
    def logdets(self) -> Array:
        """The log determinant of each class's covariance."""
        return np.array([whitener.logdet for whitener in self.whiteners])

    @property
    def matrices(self) -> Array:
        """Classes x predictors x rank: for each class, a matrix A with A'SA = I."""
        classes, predictors = self.shift.shape
        matrices = []
        for whitener in self.whiteners:
            if isinstance(whitener, Whitener):
                matrix = whitener.matrix
            else:
                check_dense("A matrix for each class", predictors, classes)
                matrix = whitener.apply(np.eye(predictors))
            matrices.append(matrix[:, matrix.any(axis=0)])
        return np.array(matrices)

    def rule(self, prior: Array) -> QuadraticRule:
        """The plug-in rule."""
        constants = log_prior(prior) - self.logdets / 2
        return QuadraticRule(self.shift + self.offset, constants, self.matrices)

    def distances(self, block: Array) -> Array:
        """Squared Mahalanobis distance of each row from each class."""
        by_class = []
        for shift, offset, whitener in zip(self.shift, self.offset, self.whiteners, strict=True):
            whitened = whitener.apply((block - shift) - offset)
            by_class.append(rowdot(whitened, whitened))
        return np.array(by_class).T


def blend(moments: Moments, divisors: Array, pooling: float) -> tuple[list[Array], Array]:
    """Friedman's blend: factors of (1 - pooling) W_k + pooling W, and their divisors."""
    if not pooling:
        return list(moments.roots), divisors
    pooled_part = np.sqrt(pooling) * moments.within
    roots = [triangle(np.sqrt(1 - pooling) * root, pooled_part) for root in moments.roots]
    return roots, blended(divisors, pooling)


def blended(divisors: Array, pooling: float) -> Array:
    """The divisors of Friedman's blend."""
    return (1 - pooling) * divisors + pooling * divisors.sum()


def solve(
    moments: Moments, divisors: Array, tol: float, pooling: float, shrinkage: Array
) -> QuadraticFit:
    """Whiten each class. A singular one comes back with a low rank, for the caller to name."""
    pooled_sd = deviations(moments.within, divisors.sum(), moments.magnitude)
    roots, divisors = blend(moments, divisors, pooling)
    divisors = np.where(divisors > 0, divisors, 1.0)  # a lone row has no scatter to divide
    whiteners: list[AnyWhitener] = []
    for root, divisor, amount, shift in zip(roots, divisors, shrinkage, moments.shift, strict=True):
        if amount and root[:, pooled_sd > 0].any():
            whiteners.append(shrink(root, divisor, pooled_sd, amount))
        else:
            whiteners.append(whiten(root, divisor, np.abs(shift), tol))
    return QuadraticFit(moments.shift, moments.offset, tuple(whiteners))


def marginal(
    moments: Moments,
    divisors: Array,
    tol: float,
    pooling: float,
    shrinkage: Array,
    keep: Sequence[int],
) -> QuadraticFit:
    """The marginal of `solve`'s fit: the rows and columns `keep` of each of its covariances."""
    pooled_sd = deviations(moments.within, divisors.sum(), moments.magnitude)
    roots, divisors = blend(moments, divisors, pooling)
    columns = list(keep)
    shifts = moments.shift[:, columns]
    whiteners: list[AnyWhitener] = []
    for root, divisor, amount, shift in zip(roots, divisors, shrinkage, shifts, strict=True):
        kept_root = triangle(root[:, columns])
        if amount:
            # The target was set by every predictor, so a refit's would be another.
            variances = np.square(root * reciprocal(pooled_sd)).sum() / divisor
            target = variances / np.count_nonzero(pooled_sd)
            whiteners.append(shrink(kept_root, divisor, pooled_sd[columns], amount, target))
        else:
            whiteners.append(whiten(kept_root, divisor, np.abs(shift), tol))
    return QuadraticFit(shifts, moments.offset[:, columns], tuple(whiteners))


def folded(fit: QuadraticFit, components: Components, moments: Moments) -> QuadraticFit:
    """A fit to principal components, as a fit to the predictors, whose statistics are `moments`."""
    return QuadraticFit(moments.shift, moments.offset, tuple(map(components.fold, fit.whiteners)))


def scorer(fit: QuadraticFit, counts: Array, prior: Array, method: str) -> Scorer:
    """The plug-in rule, MASS's two adjusted rules, or the textbook's "unbiased" and "bayes"."""
    constants = log_prior(prior) - fit.logdets / 2
    if method == "plug-in":
        return lambda block: constants - fit.distances(block) / 2
    if method in ("predictive", "bayes"):
        return _t_scorer(fit, counts, constants, method)
    return _bias_corrected_scorer(fit, counts, constants, method)


def _t_scorer(fit: QuadraticFit, counts: Array, constants: Array, method: str) -> Scorer:
    """A multivariate t density for each class: MASS's "predictive", or the textbook's "bayes"."""
    rank = fit.whiteners[0].rank
    if method == "predictive":
        precision = 1 / (counts + 1)
        log_gamma_ratio = 0
    else:
        precision = counts / (counts**2 - 1)
        log_gamma_ratio = gammaln(counts / 2) - gammaln((counts - rank) / 2)
    constants = constants + (log_gamma_ratio + rank / 2 * np.log(precision))
    return lambda block: constants - counts / 2 * np.log1p(precision * fit.distances(block))


def _bias_corrected_scorer(
    fit: QuadraticFit, counts: Array, constants: Array, method: str
) -> Scorer:
    """An estimate of each log density: MASS's "debiased", or the textbook's "unbiased"."""
    rank = fit.whiteners[0].rank
    if method == "debiased":
        # MASS's sum runs over the classes where the textbook's runs over the predictors.
        term_count = len(counts)
        lost_df = rank
    else:
        term_count = rank
        lost_df = rank + 2
    factors = (counts - lost_df) / (counts - 1)
    digamma_sums = digamma((counts[:, None] - np.arange(1, term_count + 1)) / 2).sum(axis=1)
    constants = constants - (rank * np.log((counts - 1) / 2) - digamma_sums - rank / counts) / 2
    return lambda block: constants - factors / 2 * fit.distances(block)

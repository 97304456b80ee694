"""A covariance for each class, and the rules that classify with them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln

from ldastats._core.linear import Scorer, log_prior
from ldastats._core.moments import Moments, triangle
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import AnyWhitener, deviations, shrink, whiten


@dataclass(frozen=True)
class QuadraticFit:
    """Class means, as `shift + offset`, and a whitener for each class."""

    shift: Array
    offset: Array
    whiteners: tuple[AnyWhitener, ...]

    @property
    def logdets(self) -> Array:
        return np.array([whitener.logdet for whitener in self.whiteners])

    def distances(self, block: Array) -> Array:
        """Squared Mahalanobis distance of each row from each class."""
        parts = zip(self.shift, self.offset, self.whiteners, strict=True)
        rows = (whitener.apply((block - shift) - offset) for shift, offset, whitener in parts)
        return np.array([rowdot(z, z) for z in rows]).T


def blend(moments: Moments, divisors: Array, pooling: float) -> tuple[list[Array], Array]:
    """Friedman's blend: factors of (1 - pooling) W_k + pooling W, and their divisors."""
    if not pooling:
        return list(moments.roots), divisors
    within = np.sqrt(pooling) * moments.within
    roots = [triangle(np.sqrt(1 - pooling) * root, within) for root in moments.roots]
    return roots, (1 - pooling) * divisors + pooling * divisors.sum()


def solve(
    moments: Moments, divisors: Array, tol: float, pooling: float, shrinkage: Array
) -> QuadraticFit:
    """Whiten each class. A singular one comes back with a low rank, for the caller to name."""
    sd = deviations(moments.within, divisors.sum(), moments.magnitude)
    whiteners: list[AnyWhitener] = []
    for k, (root, divisor) in enumerate(zip(*blend(moments, divisors, pooling), strict=True)):
        divisor = divisor if divisor > 0 else 1.0  # a lone row has no scatter to divide
        if shrinkage[k] and root[:, sd > 0].any():
            whiteners.append(shrink(root, divisor, sd, shrinkage[k]))
        else:
            whiteners.append(whiten(root, divisor, np.abs(moments.shift[k]), tol))
    return QuadraticFit(moments.shift, moments.offset, tuple(whiteners))


def scorer(fit: QuadraticFit, counts: Array, prior: Array, method: str) -> Scorer:
    """The plug-in rule, MASS's two adjusted rules, or the textbook's "unbiased" and "bayes"."""
    n, p = counts, fit.whiteners[0].rank
    base = log_prior(prior) - fit.logdets / 2
    if method in ("predictive", "bayes"):
        if method == "predictive":
            weight, constant = 1 / (n + 1), 0
        else:
            weight, constant = n / (n**2 - 1), gammaln(n / 2) - gammaln((n - p) / 2)
        base += constant + p / 2 * np.log(weight)
        return lambda block: base - n / 2 * np.log1p(weight * fit.distances(block))
    factor = np.ones(len(n))
    if method != "plug-in":
        # MASS's sum runs over the classes where the textbook's runs over the predictors.
        terms, spent = (len(n), p) if method == "debiased" else (p, p + 2)
        factor = (n - spent) / (n - 1)
        psi = digamma((n[:, None] - np.arange(1, terms + 1)) / 2).sum(axis=1)
        base -= (p * np.log((n - 1) / 2) - psi - p / n) / 2
    return lambda block: base - factor / 2 * fit.distances(block)

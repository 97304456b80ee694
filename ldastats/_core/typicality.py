"""How typical a row is of each class: the exact p-value of its Mahalanobis distance.

For a new member of a normal class of n rows, whose unbiased covariance has rank p and v degrees of
freedom, n / (n + 1) D² (v - p + 1) / (v p) has the F distribution with p and v - p + 1.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy.special import fdtrc

from ldastats._core import leave_out, linear, quadratic
from ldastats._core.linear import LinearFit
from ldastats._core.moments import Moments
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array, Rows, map_rows
from ldastats._core.whiten import exhausts


def _upper_tail(squared: Array, counts: Array, df: Array | float, rank: int) -> Array:
    """The p-values. They are NaN for a class with too few rows, or a distance that overflowed."""
    denominator_df = df - rank + 1
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = counts / (counts + 1) * squared * denominator_df / (df * rank)
    is_defined = (counts > 0) & (denominator_df > 0) & np.isfinite(squared)
    return np.where(is_defined, fdtrc(rank, denominator_df, np.maximum(statistic, 0)), np.nan)


@dataclass(frozen=True)
class Typicality(ABC):
    """The typicalities that class statistics give. `tol` decides the rank, as in the fit."""

    moments: Moments
    tol: float

    by_class: ClassVar[bool]

    @property
    @abstractmethod
    def has_enough_rows(self) -> bool:
        """Whether the rows can support a covariance of these predictors."""

    @abstractmethod
    def of_new(self, block: Array) -> Array:
        """Rows x classes, for rows that are not among the statistics."""

    @abstractmethod
    def _closed_form(self, block: Array, codes: Array) -> Array:
        """`of_training` without refitting. NaN marks a row that needs a refit."""

    def of_training(self, x: Rows, codes: Array, weights: Array | None, *, is_all: bool) -> Array:
        """Each row's typicalities with one copy of it left out, or NaN where there are none.

        A row that all but holds up a direction alone is refitted, if `x` `is_all` the rows.
        """
        classes = len(self.moments.counts)

        def closed_form(rows: slice) -> Array:
            return self._closed_form(x[rows], codes[rows])

        pvalues = map_rows(closed_form, len(codes), classes, x.shape[1])
        if not is_all:
            return pvalues
        targets = np.flatnonzero(np.isnan(pvalues).any(axis=1))
        without = leave_out.without_each(x, codes, classes, weights, self.by_class, targets)
        for target, moments in zip(targets, without, strict=True):
            pvalues[target] = replace(self, moments=moments).of_new(x[target : target + 1])
        return pvalues


@dataclass(frozen=True)
class PooledTypicality(Typicality):
    """With the covariance that the classes share."""

    by_class: ClassVar[bool] = False

    @property
    def _df(self) -> float:
        return self.moments.n - np.count_nonzero(self.moments.counts)

    @cached_property
    def _fit(self) -> LinearFit:
        moments = self.moments
        whitener = linear.pooled_whitener(moments, self._df, self.tol, 0)
        no_axes = np.zeros((len(moments.origin), 0))
        return LinearFit(moments.origin, moments.centred, no_axes, np.zeros(0), whitener)

    @property
    def has_enough_rows(self) -> bool:
        return self._df > 0 and not exhausts(self._fit.whitener, self._df)

    def of_new(self, block: Array) -> Array:
        counts = self.moments.counts
        if not self.has_enough_rows:
            return np.full((len(block), len(counts)), np.nan)
        return _upper_tail(self._fit.distances(block), counts, self._df, self._fit.whitener.rank)

    def _closed_form(self, block: Array, codes: Array) -> Array:
        counts = self.moments.counts
        # With priors of 1, a class's score is minus half its squared distance.
        score = leave_out.LinearLeaveOut(self._fit, counts, self._df, np.ones(len(counts)))
        counts_left = counts - np.eye(len(counts))[codes]
        squared = -2 * score(block, codes)
        return _upper_tail(squared, counts_left, self._df - 1, self._fit.whitener.rank)


@dataclass(frozen=True)
class SeparateTypicality(Typicality):
    """With each class's own covariance."""

    by_class: ClassVar[bool] = True

    @cached_property
    def _fit(self) -> QuadraticFit:
        counts = self.moments.counts
        return quadratic.solve(self.moments, counts - 1, self.tol, 0, np.zeros(len(counts)))

    @property
    def _ranks(self) -> Array:
        return np.array([whitener.rank for whitener in self._fit.whiteners])

    @property
    def has_enough_rows(self) -> bool:
        return bool((self.moments.counts > self._ranks.max()).all())

    def of_new(self, block: Array) -> Array:
        counts = self.moments.counts
        rank = self._ranks.max()
        pvalues = _upper_tail(self._fit.distances(block), counts, counts - 1, rank)
        return np.where(self._ranks == rank, pvalues, np.nan)

    def _closed_form(self, block: Array, codes: Array) -> Array:
        counts = self.moments.counts
        squared, _ = leave_out.quadratic_distances(self._fit, counts, counts - 1, block, codes)
        counts_left = counts - np.eye(len(counts))[codes]
        return _upper_tail(squared, counts_left, counts_left - 1, self._ranks.max())

"""Each predictor's mean and standard deviation in each class, in one pass over the rows."""

from dataclasses import dataclass

import numpy as np

from ldastats._core.moments import Moments, class_sums
from ldastats._core.rows import Array, blocks
from ldastats._core.whiten import deviations
from ldastats._data.sample import Sample, Source


@dataclass(frozen=True)
class _Spread:
    """By class: the count, and each predictor's mean and sum of squares about it."""

    counts: Array
    means: Array
    squares: Array

    def merge(self, other: "_Spread") -> "_Spread":
        counts = self.counts + other.counts
        other_share = other.counts / np.where(counts, counts, 1)
        gaps = other.means - self.means
        squares = self.squares + other.squares + self.counts * other_share * gaps**2
        return _Spread(counts, self.means + other_share * gaps, squares)


def _of_block(x: Array, codes: Array, weights: Array, classes: int) -> _Spread:
    counts = np.bincount(codes, weights, classes)[:, None]
    # Differences from one row of the class make a constant column exact.
    anchors = np.zeros((classes, x.shape[1]))
    anchors[codes] = x
    residuals = x - anchors[codes]
    offsets = class_sums(residuals, codes, weights, classes) / np.where(counts, counts, 1)
    residuals -= offsets[codes]
    return _Spread(counts, anchors + offsets, class_sums(residuals**2, codes, weights, classes))


def _of_sample(sample: Sample) -> _Spread:
    zeros = np.zeros((sample.k, sample.x.shape[1]))
    total = _Spread(zeros[:, :1], zeros, zeros)
    weights = sample.frequencies
    for rows in blocks(*sample.x.shape):
        total = total.merge(_of_block(sample.x[rows], sample.codes[rows], weights[rows], sample.k))
    return total


def means_and_deviations(source: Source) -> Array:
    """2 x classes x predictors: the means, and the sd with divisor n - 1, or NaN for one row."""
    moments = source.statistics
    if moments is not None and len(moments.roots) > 1:
        squares = np.array([(root**2).sum(axis=0) for root in moments.roots])
        spread = _Spread(moments.counts[:, None], moments.means, squares)
    else:
        spread = source.reduce("Each class's standard deviation", _of_sample, _Spread.merge)
    divisors = np.where(spread.counts > 1, spread.counts - 1, np.nan)
    return np.array([spread.means, np.sqrt(spread.squares / divisors)])


def within_correlations(moments: Moments) -> Array:
    """The correlations of the pooled within-class covariance; NaN for a constant predictor."""
    root = moments.within
    sd = deviations(root, moments.n, moments.magnitude)
    standard = root / np.where(sd, sd * np.sqrt(moments.n), np.nan)
    correlations = np.clip(standard.T @ standard, -1, 1)
    np.fill_diagonal(correlations, np.where(sd, 1, np.nan))
    return correlations

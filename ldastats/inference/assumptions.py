"""Checks of the Gaussian model: equal covariances, normal residuals, and outliers.

As in the textbooks, n is the number of rows and p the rank of the predictors.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.factoring import triangle
from ldastats._core.limits import check_dense
from ldastats._core.linear import LinearFit
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, blocks, in_threads, rowdot
from ldastats._core.whiten import whiten
from ldastats._data.sample import Sample, Source
from ldastats._messages import listing, plural
from ldastats.exceptions import UnavailableError

DOUBTFUL = 0.001  # the usual level for Box's M, which rejects very readily
_SINGULAR = 1e-7
_SKEWNESS_WORK = 2e10  # floating-point operations, a few seconds
_LARGEST_CUBE = 200  # the side of the array of third moments


def class_logdets(source: Source, counts: Array, basis: Array) -> Array:
    """Log determinants of each class's covariance of `x @ basis`; NaN where it is singular."""
    rank = basis.shape[1]
    if (counts <= rank).all():
        return np.full(len(counts), np.nan)
    check_dense("A covariance for each class", len(basis), len(counts))
    return logdets_of(source.moments(by_class=True), basis)


def logdets_of(moments: Moments, basis: Array) -> Array:
    """`class_logdets`, from statistics that have a spread for each class."""
    rank = basis.shape[1]
    magnitude = moments.magnitude @ np.abs(basis)
    logdets = np.full(len(moments.counts), np.nan)
    for position, (root, count) in enumerate(zip(moments.roots, moments.counts, strict=True)):
        if count <= rank:
            continue
        whitener = whiten(root @ basis, count - 1, magnitude, _SINGULAR)
        if whitener.rank == rank:
            logdets[position] = whitener.logdet
    return logdets


def pooled_logdet(moments: Moments, basis: Array, among: Array) -> float:
    """The log determinant of the covariance of `x @ basis`, pooled over the marked classes."""
    root = triangle(*(moments.roots[position] for position in np.flatnonzero(among)))
    df = (moments.counts[among] - 1).sum()
    magnitude = moments.magnitude @ np.abs(basis)
    return whiten(root @ basis, df, magnitude, _SINGULAR).logdet


def welch_james(means: Array, covariances: Array, counts: Array) -> Array:
    """Johansen's (1980) F for equal means without equal covariances, and its two df."""
    precisions = np.linalg.inv(covariances) * counts[:, None, None]
    inverse_total = np.linalg.inv(precisions.sum(axis=0))
    gaps = means - inverse_total @ np.einsum("kij,kj->i", precisions, means)
    statistic = np.einsum("ki,kij,kj->", gaps, precisions, gaps)
    rests = np.eye(means.shape[1]) - inverse_total @ precisions
    traces = np.einsum("kij,kji->k", rests, rests) + np.einsum("kii->k", rests) ** 2
    spread = (traces / (2 * (counts - 1))).sum()
    df = means.shape[1] * (len(counts) - 1)
    divisor = df + 2 * spread - 6 * spread / (df + 2)
    return np.array([statistic / divisor, df, df * (df + 2) / (3 * spread)])


def box_m(excess: Array, counts: Array, p: int, classes: Sequence[Hashable]) -> pd.DataFrame:
    """Box's test, from each class's log determinant less the pooled one."""
    singular = [label for label, value in zip(classes, excess, strict=True) if np.isnan(value)]
    if singular:
        raise UnavailableError(
            "Box's M is undefined for all the classes together, because the covariance of class "
            f"{listing(singular)} is singular.",
            f"Each class needs more than {plural(p, 'row')}, and variation in every predictor.",
        )
    class_df = counts - 1
    pooled_df = class_df.sum()
    between_df = len(counts) - 1
    m = max(-float(class_df @ excess), 0.0)
    # Box's two corrections for small samples.
    first_sum = (1 / class_df).sum() - 1 / pooled_df
    second_sum = (1 / class_df**2).sum() - 1 / pooled_df**2
    c1 = first_sum * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * between_df)
    c2 = second_sum * (p - 1) * (p + 2) / (6 * between_df)
    df1 = p * (p + 1) * between_df / 2
    chi2 = m * (1 - c1)
    f, df2 = _box_f(m, c1, c2, df1)
    rows = {
        "chi2": (m, chi2, df1, np.nan, stats.chi2.sf(chi2, df1)),
        "F": (m, f, df1, df2, stats.f.sf(f, df1, df2)),
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["M", "statistic", "df1", "df2", "p"])


def _box_f(m: float, c1: float, c2: float, df1: float) -> tuple[float, float]:
    """The F form of Box's M, and its denominator's degrees of freedom."""
    df2 = (df1 + 2) / abs(c2 - c1**2)
    if c2 > c1**2:
        return m * (1 - c1 - df1 / df2) / df1, df2
    # Here the approximating distribution of M has an upper end.
    upper_end = df2 / (1 - c1 + 2 / df2)
    if m >= upper_end:
        return np.inf, df2
    return df2 * m / (df1 * (upper_end - m)), df2


def whitened_residuals(fit: LinearFit, part: Sample, rows: slice) -> Array:
    """Some rows less the means of their classes, whitened."""
    return fit.whitened_residuals(part.x[rows], part.codes[rows])


def fourth_powers(fit: LinearFit, part: Sample) -> float:
    """The sum of the squared Mahalanobis distances, squared."""
    weights = part.frequencies
    total = 0.0
    for rows in blocks(*part.x.shape):
        residuals = whitened_residuals(fit, part, rows)
        total += float(weights[rows] @ rowdot(residuals, residuals) ** 2)
    return total


def third_moments(source: Source, fit: LinearFit, n: float) -> float:
    """The sum of squares of the whitened residuals' third moments; NaN if it is too costly."""
    p = fit.whitener.rank
    if n * p**3 <= _SKEWNESS_WORK and p <= _LARGEST_CUBE:
        cubes = source.total("The test of normality", partial(_cubes, fit))
        return float((cubes**2).sum()) / n**2
    # A sum over pairs of rows is the same number, and is quicker for few rows of many predictors.
    if n**2 * p <= _SKEWNESS_WORK / 10 and isinstance(source, Sample):
        return _cubed_inner_products(fit, source) / n**2
    return np.nan


def _cubes(fit: LinearFit, part: Sample) -> Array:
    """p x p x p: the weighted sum of the products of each three whitened residuals."""
    p = fit.whitener.rank
    weights = part.frequencies

    def work(run: Iterator[slice]) -> Array:
        total = np.zeros((p, p, p))
        for rows in run:
            columns = np.ascontiguousarray(whitened_residuals(fit, part, rows).T)
            for first in range(p):
                later = columns[first:]
                total[first, first:, first:] += (later * (weights[rows] * later[0])).dot(later.T)
        return total

    total = np.sum(in_threads(work, *part.x.shape), axis=0)
    # Each product has been summed with its smallest index first, and the order does not matter.
    return total[tuple(np.sort(np.indices(total.shape, np.int16), axis=0))]


def _cubed_inner_products(fit: LinearFit, sample: Sample) -> float:
    """The weighted sum, over all pairs of whitened residuals, of their inner product cubed."""
    residuals = whitened_residuals(fit, sample, slice(None))
    weights = sample.frequencies
    total = 0.0
    for rows in blocks(len(residuals), len(residuals)):
        inner_products = residuals[rows] @ residuals.T
        total += weights[rows] @ inner_products**3 @ weights
    return total


def kurtosis_test(fourth: float, counts: Array, p: int) -> tuple[float, float, float, float]:
    """Mardia's kurtosis, from residuals whitened by W/(n - K): value, z, no df, and p."""
    n = counts.sum()
    df = n - len(counts)
    kurtosis = fourth * n / df**2
    # The exact mean, allowing for the K estimated means. With p(p + 2), small samples all fail.
    expected = n * ((counts - 1) ** 2 / counts).sum() * p * (p + 2) / (df * (df + 2))
    standard_error = np.sqrt(8 * p * (p + 2) / n)
    z = (kurtosis - expected) / standard_error
    return kurtosis, z, np.nan, 2 * stats.norm.sf(abs(z))


def mardia(third: float, fourth: float, counts: Array, p: int) -> pd.DataFrame:
    """Mardia's two tests, from `third_moments` and `fourth_powers`."""
    n = counts.sum()
    skewness = third * (n / (n - len(counts))) ** 3  # his covariance has divisor n
    chi2 = n * skewness / 6
    df = p * (p + 1) * (p + 2) / 6
    rows = {
        "skewness": (skewness, chi2, df, stats.chi2.sf(chi2, df)),
        "kurtosis": kurtosis_test(fourth, counts, p),
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "statistic", "df", "p"])


def outlier_pvalues(squared: Array, sizes: Array, df: float, p: int) -> Array:
    """The exact chance of so large a distance from a mean and covariance that include the row."""
    others_in_class = np.where(sizes > 1, sizes - 1, np.nan)
    share_of_scatter = squared * sizes / others_in_class / df
    return stats.beta.sf(share_of_scatter, p / 2, (df - p) / 2)

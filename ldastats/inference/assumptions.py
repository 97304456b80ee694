"""Checks of the Gaussian model: equal covariances, normal residuals, and outliers."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.limits import check_dense
from ldastats._core.linear import LinearFit
from ldastats._core.moments import Moments, triangle
from ldastats._core.rows import Array, blocks, rowdot
from ldastats._core.whiten import whiten
from ldastats._data.sample import Sample, Source
from ldastats._messages import listing, plural
from ldastats.exceptions import UnavailableError

_SINGULAR = 1e-7
_SKEWNESS_WORK = 2e10


def class_logdets(source: Source, counts: Array, basis: Array) -> Array:
    """Log determinants of each class's covariance of `x @ basis`; NaN where it is singular."""
    rank = basis.shape[1]
    if (counts <= rank).all():
        return np.full(len(counts), np.nan)
    check_dense("A covariance for each class", len(basis), len(counts))
    return logdets_of(source.moments(by_class=True), basis)


def logdets_of(moments: Moments, basis: Array) -> Array:
    rank, rounding = basis.shape[1], moments.magnitude @ np.abs(basis)
    whiteners = (
        whiten(root @ basis, n - 1, rounding, _SINGULAR) if n > rank else None
        for root, n in zip(moments.roots, moments.counts, strict=True)
    )
    return np.array([w.logdet if w and w.rank == rank else np.nan for w in whiteners])


def pooled_logdet(moments: Moments, basis: Array, among: Array) -> float:
    """The log determinant of the covariance of `x @ basis`, pooled over the marked classes."""
    root = triangle(*(moments.roots[position] for position in np.flatnonzero(among)))
    df = (moments.counts[among] - 1).sum()
    return whiten(root @ basis, df, moments.magnitude @ np.abs(basis), _SINGULAR).logdet


def box_m(excess: Array, counts: Array, p: int, classes: Sequence[Any]) -> pd.DataFrame:
    """Box's test, from each class's log determinant less the pooled one."""
    if np.isnan(excess).any():
        singular = [label for label, value in zip(classes, excess, strict=True) if np.isnan(value)]
        raise UnavailableError(
            f"Box's M is undefined for all the classes together, because the covariance of class "
            f"{listing(singular)} is singular.",
            f"Each class needs more than {plural(p, 'row')}, and variation in every predictor.",
        )
    df, q = counts - 1, len(counts) - 1
    m = max(-float(df @ excess), 0.0)
    c1 = ((1 / df).sum() - 1 / df.sum()) * (2 * p**2 + 3 * p - 1) / (6 * (p + 1) * q)
    c2 = ((1 / df**2).sum() - 1 / df.sum() ** 2) * (p - 1) * (p + 2) / (6 * q)
    df1 = p * (p + 1) * q / 2
    df2 = (df1 + 2) / abs(c2 - c1**2)
    if c2 > c1**2:
        f = m * (1 - c1 - df1 / df2) / df1
    else:
        ceiling = df2 / (1 - c1 + 2 / df2)
        f = df2 * m / (df1 * (ceiling - m)) if m < ceiling else np.inf
    rows = {
        "chi2": (m, m * (1 - c1), df1, np.nan, stats.chi2.sf(m * (1 - c1), df1)),
        "F": (m, f, df1, df2, stats.f.sf(f, df1, df2)),
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["M", "statistic", "df1", "df2", "p"])


def whitened_residuals(fit: LinearFit, part: Sample, rows: slice) -> Array:
    return fit.whitener.apply((part.x[rows] - fit.origin) - fit.centred[part.codes[rows]])


def fourth_powers(fit: LinearFit, part: Sample) -> float:
    """The sum of the squared Mahalanobis distances, squared."""
    total, mass = 0.0, part.frequencies
    for rows in blocks(*part.x.shape):
        z = whitened_residuals(fit, part, rows)
        total += float(mass[rows] @ rowdot(z, z) ** 2)
    return total


def third_moments(source: Source, fit: LinearFit, n: float) -> float:
    """The sum of squares of the whitened residuals' third moments; NaN if it is too costly."""
    p = fit.whitener.rank
    if n * p**3 <= _SKEWNESS_WORK and p <= 200:
        cubes = source.total("The test of normality", partial(_cubes, fit))
        return float((cubes**2).sum()) / n**2
    if n**2 * p > _SKEWNESS_WORK / 10 or not isinstance(source, Sample):
        return np.nan
    z, mass = whitened_residuals(fit, source, slice(None)), source.frequencies
    return sum(mass[rows] @ (z[rows] @ z.T) ** 3 @ mass for rows in blocks(len(z), len(z))) / n**2


def _cubes(fit: LinearFit, part: Sample) -> Array:
    p, mass = fit.whitener.rank, part.frequencies
    total = np.zeros((p, p, p))
    for rows in blocks(*part.x.shape):
        z = whitened_residuals(fit, part, rows)
        for j in range(p):
            total[j] += (z.T * (mass[rows] * z[:, j])) @ z
    return total


def kurtosis_test(fourth: float, counts: Array, p: int) -> tuple[float, float, float, float]:
    """Mardia's kurtosis, from residuals whitened by W/(n - K): value, z, no df, and p."""
    n, df = counts.sum(), counts.sum() - len(counts)
    value = fourth * n / df**2
    # The exact mean, allowing for the K estimated means. With p(p + 2), small samples all fail.
    expected = n * ((counts - 1) ** 2 / counts).sum() * p * (p + 2) / (df * (df + 2))
    z = (value - expected) / np.sqrt(8 * p * (p + 2) / n)
    return value, z, np.nan, 2 * stats.norm.sf(abs(z))


def mardia(third: float, fourth: float, counts: Array, p: int) -> pd.DataFrame:
    n, df = counts.sum(), p * (p + 1) * (p + 2) / 6
    skewness = third * (n / (n - len(counts))) ** 3
    rows = {
        "skewness": (skewness, n * skewness / 6, df, stats.chi2.sf(n * skewness / 6, df)),
        "kurtosis": kurtosis_test(fourth, counts, p),
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["value", "statistic", "df", "p"])


def outlier_pvalues(squared: Array, sizes: Array, df: float, p: int) -> Array:
    """The exact chance of so large a distance from a mean and covariance that include the row."""
    share = squared * sizes / np.where(sizes > 1, sizes - 1, np.nan) / df
    return stats.beta.sf(share, p / 2, (df - p) / 2)

"""Tests of one predictor at a time, from each class's size, mean and spread, whatever the model."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ldastats._core.rows import Array

_FEWEST_EXPECTED = 5
_MOST_SPARSE_SHARE = 0.2  # Cochran's rule
_SIMULATED_TABLES = 9999


class Tests(NamedTuple):
    """Each predictor's F, on the same degrees of freedom, and its p-value."""

    statistics: Array
    df1: float
    df2: float
    pvalues: Array

    @property
    def qvalues(self) -> Array:
        """Benjamini and Hochberg's false discovery rates, among the predictors that vary."""
        qvalues = self.pvalues.copy()
        is_tested = ~np.isnan(qvalues)
        qvalues[is_tested] = stats.false_discovery_control(qvalues[is_tested])
        return qvalues


def analysis_of_variance(counts: Array, means: Array, deviations: Array, worth: float = 1) -> Tests:
    """`means` and `deviations` are classes x predictors. A unit of weight is `worth` rows."""
    df1, df2 = len(counts) - 1, counts.sum() * worth - len(counts)
    between = counts @ (means - counts @ means / counts.sum()) ** 2
    within = (counts - 1) @ np.nan_to_num(deviations) ** 2
    is_constant = (within == 0) & (np.ptp(means, axis=0) == 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        statistics = np.where(is_constant, np.nan, between / df1 / (within / df2))
    return Tests(statistics, df1, df2, stats.f.sf(statistics, df1, df2))


class Association(NamedTuple):
    """Pearson's test of a table of counts. Its p-value `is_simulated` if the counts are small."""

    statistic: float
    df: int
    p_value: float
    is_simulated: bool


def association(counts: Array) -> Association:
    """Whether the rows and the columns of a table of whole numbers are related."""
    counts = counts[counts.any(axis=1)].round().astype(np.int64)
    expected = stats.contingency.expected_freq(counts)
    statistic = float(((counts - expected) ** 2 / expected).sum())
    df = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    if (expected < _FEWEST_EXPECTED).mean() <= _MOST_SPARSE_SHARE and expected.min() >= 1:
        return Association(statistic, df, float(stats.chi2.sf(statistic, df)), False)
    margins = stats.random_table(counts.sum(axis=1), counts.sum(axis=0), seed=0)
    simulated = ((margins.rvs(_SIMULATED_TABLES) - expected) ** 2 / expected).sum(axis=(1, 2))
    as_large = np.count_nonzero(simulated >= statistic * (1 - 1e-12))
    return Association(statistic, df, (1 + as_large) / (1 + _SIMULATED_TABLES), True)

"""How many independent rows a grouped accuracy is worth, after Korn and Graubard."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from ldastats._core.rows import Array
from ldastats._data.sample import Sample


class EffectiveRows(NamedTuple):
    """The independent `rows` that would give accuracy the variance that it has between groups.

    `df` is the degrees of freedom of that variance, or 0 if it could not be estimated.
    """

    rows: float
    df: float

    def for_interval(self, nobs: float, alpha: float) -> float:
        """The rows for an interval: fewer if their variance is uncertain, and at most `nobs`."""
        if not self.df:
            return min(self.rows, nobs)
        of_rows, of_groups = stats.t.isf(alpha / 2, [max(nobs - 1, self.df), self.df])
        return min(float(self.rows * (of_rows / of_groups) ** 2), nobs)


def effective_rows(sample: Sample, decided: Array) -> EffectiveRows | None:
    """Those of the rows that were given a class, or None if the rows are not in groups."""
    if sample.groups is None:
        return None
    weights = sample.frequencies * (decided >= 0)
    sizes = np.bincount(sample.groups.codes, weights)
    right = np.bincount(sample.groups.codes, weights * (decided == sample.codes))
    total = sizes.sum()
    if not total:
        return EffectiveRows(0.0, 0.0)
    df = np.count_nonzero(sizes) - 1
    accuracy = right.sum() / total
    if not df or not 0 < accuracy < 1:
        # Nothing shows how alike a group's rows are, so they are taken to stand or fall together.
        return EffectiveRows(float(total**2 / (sizes @ sizes)), 0.0)
    variance = (df + 1) / df * ((right - accuracy * sizes) ** 2).sum() / total**2
    of_one_row = accuracy * (1 - accuracy)
    return EffectiveRows(float(of_one_row / max(variance, of_one_row / total)), float(df))

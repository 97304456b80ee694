"""How many independent rows a grouped accuracy is worth, after Korn and Graubard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ldastats._core.rows import Array
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats.exceptions import Note, Option

NEW_ROWS_LACK_GROUPS = Note(
    "There are no intervals, since the training rows come in groups, and those of the new rows are "
    "not known.",
    ("Give the subject or sample of each new row as ", Option("groups"), "."),
)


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


def effective_rows(sample: Sample, groups: Groups, decided: Array) -> EffectiveRows:
    """Those of the accuracy of the rows that were given a class."""
    weights = sample.frequencies * (decided >= 0)
    sizes = np.bincount(groups.codes, weights)
    right = np.bincount(groups.codes, weights * (decided == sample.codes))
    return of_proportion(right, sizes)


def of_repeats(repeats: Sequence[EffectiveRows]) -> EffectiveRows:
    """Those of the mean of several validations of the same rows, which is no surer than one.

    Pooling their predictions first would average away the differences between groups that the
    variance is estimated from, though not the error that every repeat shares.
    """
    counted = [each for each in repeats if each.rows]
    if len(counted) < 2:
        return max(repeats)
    rows = stats.hmean([each.rows for each in counted])  # so that variances are averaged
    return EffectiveRows(float(rows), max(each.df for each in counted))


def of_proportion(right: Array, sizes: Array) -> EffectiveRows:
    """Those of a proportion, given its numerator and denominator in each group."""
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

"""How many independent rows a grouped accuracy is worth, after Korn and Graubard."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ldastats._core.rows import Array
from ldastats._data.groups import Groups, kish_count
from ldastats._data.sample import Sample
from ldastats.exceptions import Note, Option

NEW_ROWS_LACK_GROUPS = Note(
    "There are no intervals, since the training rows come in groups, and those of the new rows are "
    "not known.",
    ("Give the subject or sample of each new row as ", Option("groups"), "."),
)


class EffectiveRows(NamedTuple):
    """The independent `rows` that would give accuracy the variance that it has between groups.

    `df` is the degrees of freedom of that variance, or 0 if it was not estimated.
    """

    rows: float
    df: float

    def for_interval(self, nobs: float, alpha: float) -> float:
        """The rows for an interval: fewer if their variance is uncertain, and at most `nobs`."""
        if not self.df:
            return self.rows
        of_rows, of_groups = stats.t.isf(alpha / 2, [max(nobs - 1, self.df), self.df])
        return min(float(self.rows * (of_rows / of_groups) ** 2), nobs)


def has_fractional_weights(sample: Sample) -> bool:
    """Whether its weights are no counts of rows."""
    weights = sample.weights
    return weights is not None and not np.allclose(weights, np.round(weights), 1e-12, 0)


def effective_rows(sample: Sample, groups: Groups | None, decided: Array) -> EffectiveRows:
    """Those of the accuracy of the rows that were given a class."""
    weights = sample.frequencies * (decided >= 0)
    if groups is None:
        return of_weights(weights)
    sizes = np.bincount(groups.codes, weights)
    right = np.bincount(groups.codes, weights * (decided == sample.codes))
    return of_proportion(right, sizes)


def of_weights(weights: Array) -> EffectiveRows:
    """Those of units that each stand or fall whole, as a row of fractional weight does."""
    return EffectiveRows(kish_count(weights) if weights.any() else 0.0, 0.0)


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
    count = np.count_nonzero(sizes)
    if count < 2 or not 0 < right.sum() < total:
        return of_weights(sizes)  # nothing shows how alike a group's rows are
    accuracy = right.sum() / total
    # The jackknife, since a large group pulls the accuracy towards its own.
    changes = (right - accuracy * sizes) / (total - sizes)
    variance = (count - 1) / count * changes @ changes
    of_one_row = accuracy * (1 - accuracy)
    rows = of_one_row / max(variance, of_one_row / total)
    return EffectiveRows(float(rows), max(kish_count(sizes) - 1, 1.0))

"""Groups: rows that belong together, such as those of one speaker, animal or sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array, RowChoice
from ldastats._data.levels import Factor, as_index
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option


@dataclass(frozen=True)
class Grouping:
    """What a model knows of its groups without the rows: what they are called, and how many.

    `effective` is the number of equal groups that they are worth: fewer, if their sizes vary.
    """

    name: str
    count: int
    effective: float


@dataclass(frozen=True)
class Groups:
    """Each row's position among the groups' `labels`. Every group has a row."""

    codes: Array
    labels: pd.Index

    @property
    def count(self) -> int:
        """The number of groups."""
        return len(self.labels)

    def described(self, weights: Array | None) -> Grouping:
        """What a model keeps of them."""
        effective = kish_count(np.bincount(self.codes, weights))
        return Grouping(str(self.labels.name), self.count, effective)

    def take(self, rows: RowChoice) -> "Groups":
        """The groups of some of the rows."""
        used, codes = np.unique(self.codes[rows], return_inverse=True)
        return Groups(codes, self.labels[used])

    def class_counts(self, class_codes: Array, classes: int, weights: Array | None = None) -> Array:
        """Groups x classes: how many rows of each class each group has."""
        cells = self.codes * classes + class_codes
        counts = np.bincount(cells, weights, self.count * classes)
        return counts.reshape(self.count, classes)


def kish_count(sizes: Array) -> float:
    """The number of equal units whose mean is as precise as the weighted mean of these."""
    return round(float(sizes.sum() ** 2 / (sizes @ sizes)), 9)


def groups_of(factor: Factor) -> Groups:
    """The groups that a column of labels makes, if there are enough of them."""
    levels = factor.levels.used()
    if len(levels.labels) < 2:
        raise InputError(
            (Option("groups"), f" puts every row in the one group {listing(levels.labels)}."),
            "Give each row the label of its own subject or sample. Validation needs several.",
            column=levels.name,
        )
    codes = factor.recode(levels.labels).astype(np.intp)
    return Groups(codes, as_index(levels.labels, levels.name))

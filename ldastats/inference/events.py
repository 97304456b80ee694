"""The event, which is the class that a measure sets against the rest, and the evidence for it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.groups import kish_count
from ldastats._data.priors import class_position
from ldastats.exceptions import InputError, Note, Option


class Evidence(NamedTuple):
    """For each scored row: how strongly it points to the event, and its weight in and out of it.

    `groups` has each row's group code, if the rows are in groups. `counts_once` says that the
    weights are no counts of rows.
    """

    strength: Array
    inside: Array
    outside: Array
    groups: Array | None = None
    counts_once: bool = False

    @property
    def fewest_groups(self) -> float:
        """The groups with rows of the event, or those with other rows, whichever are fewer."""
        if self.groups is None:
            return np.inf
        sides = (self.inside, self.outside)
        return int(min(np.count_nonzero(np.bincount(self.groups, side)) for side in sides))

    @property
    def df(self) -> float:
        """The degrees of freedom of a variance between groups, of which large ones count most."""
        if self.groups is None or not self.fewest_groups:
            return np.inf
        sides = (self.inside, self.outside)
        return max(min(kish_count(np.bincount(self.groups, side)) for side in sides) - 1, 1)


class Estimate(NamedTuple):
    """A measure and its confidence limits, which are NaN if it has none."""

    estimate: float
    lower: float = np.nan
    upper: float = np.nan


def event_position(positive: Label | None, classes: pd.Index, baseline: int) -> int:
    """The class that `positive` names, or else the one of two that is not the baseline."""
    if positive is not None:
        return class_position(positive, list(classes), "positive")
    if len(classes) > 2:
        raise InputError(
            f"There are {len(classes)} classes, and this sets one against the rest.",
            ("Name that class with ", Option("positive"), "."),
        )
    return 1 - baseline


def estimates_table(
    estimates: Mapping[str, Estimate],
    positive: Label | None,
    notes: Sequence[Note],
    no_intervals: Note | None,
) -> pd.DataFrame:
    """A row for each measure. The event is in its heading, and with the notes in its ``attrs``."""
    index = pd.Index(list(estimates), name="measure")
    table = pd.DataFrame(list(estimates.values()), index, list(Estimate._fields), dtype=float)
    if no_intervals is not None:
        table[["lower", "upper"]] = np.nan
        notes = [*notes, no_intervals]
    if positive is not None:
        table.columns.name = f"positive: {positive}"
        table.attrs["positive"] = positive
    if notes:
        table.attrs["notes"] = list(dict.fromkeys(notes))
    return table

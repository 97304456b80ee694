"""Refusing an id that became a predictor only because `.` took every column.

Ids are often given out class by class, and then predict the classes of the training rows alone.
A measurement differs from an id in having ties, even in a table that is sorted by it.
"""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import pdtr

from ldastats._core.rows import Array
from ldastats._data.formula import Plan
from ldastats._data.frames import names_index, numbers
from ldastats._data.intake import Batch
from ldastats._data.levels import LEAVE_OUT, as_index
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option

_ROWS_SEEN = 5000
_FEWEST_ROWS = 10  # fewer cannot tell an id from a measurement
_FEWEST_ROWS_WITH_NAME = 5
_FEWEST_IN_ORDER = 20  # in fewer, a good measurement often parts the classes
_SHARE_OF_STEPS = 0.8
_SHARE_OF_TIES = 0.05  # that slips of the pen may put among ids
_RESTARTS_IN_A_CLASS = 4  # with more, it is a cycle such as the hour of the day
# The chance that a measurement has so few ties. Any column of a wide table may do so by luck,
# but a table is sorted by only one.
_CHANCE_IF_SORTED = 1e-3
_CHANCE_IF_UNSORTED = 1e-7
_ID_NAME = re.compile(r"(?i:(.*[\W_])?id([\W_].*)?)|.*[a-z](Id|ID)")
_COUNTER_NAME = re.compile(r"(?i)(case|record|row|subject)?[\W_]?(no|nr)\.?|index|obs|unnamed: 0")


@dataclass(frozen=True)
class FirstRows:
    """The first usable rows of the columns that may be ids, and the classes of those rows."""

    frame: pd.DataFrame
    labels: Array
    weighted: bool

    @classmethod
    def of(cls, batch: Batch, plan: Plan | None) -> "FirstRows | None":
        """Those of some rows, if a column that nobody named holds whole numbers."""
        if plan is None or not plan.unnamed or len(plan.inputs) == 1:
            return None
        first = batch.frame if len(batch.frame) <= _ROWS_SEEN else batch.frame.iloc[:_ROWS_SEEN]
        columns = {name: first[name] for name in plan.unnamed}
        whole = {name: numbers(column) for name, column in columns.items() if _is_whole(column)}
        if not whole:
            return None
        labels = as_index(batch.response.levels.labels)[batch.response.codes[:_ROWS_SEEN]]
        frame = pd.DataFrame(np.array([*whole.values()], float).T, columns=names_index(whole))
        return cls(frame, labels.to_numpy(), batch.weights is not None)

    def merge(self, later: "FirstRows") -> "FirstRows":
        """The first rows of both parts together."""
        if len(self.frame) == _ROWS_SEEN:
            return self
        frame = pd.concat([self.frame, later.frame], join="inner").iloc[:_ROWS_SEEN]
        labels = np.concatenate([self.labels, later.labels], dtype=object)[:_ROWS_SEEN]
        return FirstRows(frame, labels, self.weighted)

    def check(self) -> None:
        """Refuse every column that looks like an id."""
        codes = pd.factorize(self.labels)[0]
        columns = zip(self.frame.columns, self.frame.to_numpy().T, strict=True)
        signs = {name: _sign_of_id(name, values, codes, self.weighted) for name, values in columns}
        ids = [name for name, sign in signs.items() if sign]
        if not ids:
            return
        others = f" So does {listing(ids[1:])}." if ids[1:] else ""
        measured = Option("numeric", advice="name it as a predictor")
        raise InputError(
            f"Column {ids[0]!r} looks like an id: {signs[ids[0]]}.{others} An id can predict the "
            "classes of these rows, and of no others.",
            (
                *("You can ", LEAVE_OUT, ", or ", measured, " if it is a measurement. "),
                f"In a formula, write . - {_in_formula(ids[0])} or . + {_in_formula(ids[0])}.",
            ),
            column=ids[0],
        )


def _in_formula(name: str) -> str:
    return name if name.isidentifier() else f"`{name}`"


def _is_whole(column: pd.Series) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    values = numbers(column)
    return bool((np.floor(values) == values).all())


def _sign_of_id(name: str, values: Array, codes: Array, weighted: bool) -> str | None:
    """What shows that some whole numbers are ids, if anything does."""
    if len(values) < _FEWEST_ROWS_WITH_NAME or not np.isfinite(values).all():
        return None
    distinct = len(np.unique(values))
    has_the_name = _ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name)
    if has_the_name and distinct >= (1 - _SHARE_OF_TIES) * len(values):
        return "it is named like one, and differs from row to row"
    if distinct < _FEWEST_ROWS:
        return None
    if _ID_NAME.fullmatch(name):  # a subject's id repeats
        return "it is named like one, and has many values"
    if _is_planned(values, codes):
        return None
    steps = np.diff(values)
    if distinct >= _FEWEST_IN_ORDER and _follows_the_classes(steps, codes):
        return "it runs in order through one class after another"
    # A table of frequencies lists each value once in each class, so only the whole column tells.
    classes = np.zeros_like(codes) if weighted else codes
    if _counts(steps, most_restarts=0 if weighted else _RESTARTS_IN_A_CLASS * (codes.max() + 1)):
        return "it counts the rows"
    if _lacks_ties([values]) or _lacks_ties(_by_class(values, classes)):
        return "its whole numbers are close together, yet hardly ever repeat"
    return None


def _is_planned(values: Array, codes: Array) -> bool:
    """Whether every class has the very same values, as with years or doses, but not 1, 2, ..."""
    first, *others = (np.sort(part) for part in _by_class(values, codes))
    are_same = bool(others) and all(np.array_equal(first, other) for other in others)
    return are_same and not np.isin([1, 2], first).all()


def _is_sorted(steps: Array) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())


def _follows_the_classes(steps: Array, codes: Array) -> bool:
    """Whether the rows are sorted both by class and by the column, so that it parts the classes.

    It may repeat, as a subject's id does, if it then goes on by ones.
    """
    changes_class = np.diff(codes) != 0
    if changes_class.sum() > codes.max() or not _is_sorted(steps):
        return False
    if steps.all():
        return True
    goes_on_by_ones = (np.abs(steps[steps != 0]) == 1).mean() > _SHARE_OF_STEPS
    return bool(changes_class.any() and steps[changes_class].all() and goes_on_by_ones)


def _counts(steps: Array, most_restarts: int) -> bool:
    """Whether it goes up or down by ones and seldom starts again, or always by the same step."""
    for forwards in (steps, -steps):
        if (forwards == 1).mean() > _SHARE_OF_STEPS and (forwards < 0).sum() <= most_restarts:
            return True
    return bool((steps == steps[0]).all())


def _by_class(values: Array, codes: Array) -> list[Array]:
    """The values of each class, in the order of the rows."""
    in_class_order = values[np.argsort(codes, kind="stable")]
    return np.split(in_class_order, np.cumsum(np.bincount(codes))[:-1])


def _lacks_ties(parts: list[Array]) -> bool:
    """Whether there are far fewer ties within the parts than any measurement would have.

    Values that are spread evenly over their range tie least often, and the count is then no more
    variable than a Poisson one.
    """
    sizes = np.array([len(part) for part in parts])
    ties = sizes.sum() - sum(len(np.unique(part)) for part in parts)
    if ties > _SHARE_OF_TIES * sizes.sum():
        return False
    spans = np.array([np.ptp(part) + 1 for part in parts])
    with np.errstate(divide="ignore"):  # a span of 1
        expected_distinct = -spans * np.expm1(sizes * np.log1p(-1 / spans))
    are_sorted = all(_is_sorted(np.diff(part)) for part in parts)
    chance = pdtr(ties, max(np.sum(sizes - expected_distinct), 0))
    return bool(chance < (_CHANCE_IF_SORTED if are_sorted else _CHANCE_IF_UNSORTED))

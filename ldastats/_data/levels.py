"""Categories: coding the classes of a response and the levels of a predictor, and matching them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd

from ldastats._core.moments import class_counts
from ldastats._core.rows import Array
from ldastats._data.columns import ColumnKind
from ldastats._data.containers import Label
from ldastats._data.frames import is_number, name_row
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option, Text

# What pandas calls a column of Python objects that are all numbers.
NUMBER_TYPES = ("floating", "integer", "decimal", "mixed-integer-float")
# Text that a person would read as a number, with any sign, currency or grouping.
NUMBER_LIKE = re.compile(
    r"\s*[-+\u2212(]?[$€£¥]?\s*[.,]?\d[\d.,'\u2019\s\u00a0\u202f]*(?:[eE][-+]?\d+)?[%€$£)]?\s*"
)
DECLARE_CATEGORICAL = Option("categorical", advice="declare it categorical")
LEAVE_OUT = Option("exclude", advice="leave it out")

_MANY_ROWS = 10_000


def mark_missing(cell: object) -> Option:
    """The advice for cells, such as this one, that stand for no value."""
    return Option("na", str(cell), advice="mark them as missing")


def plain(label: object) -> Label:
    """A label as a Python value. 2.0 is 2, since one missing value turns integers into floats."""
    if isinstance(label, np.number | np.bool_ | np.str_):
        label = label.item()
    if isinstance(label, Decimal):
        label = int(label) if label.is_finite() and label == int(label) else float(label)
    return int(label) if isinstance(label, float) and label.is_integer() else label


def as_index(labels: Iterable[Label], name: str | None = None) -> pd.Index:
    """Labels as an Index, in which a tuple stays one label."""
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def locate(labels: Iterable[object], among: Sequence[object]) -> Array:
    """Where each label stands in `among`, or -1. Labels match by value, or else as text."""
    places = {label: place for place, label in enumerate(among)}
    places |= {str(label): place for place, label in enumerate(among)}
    wanted = [plain(label) for label in labels]
    positions = np.array([places.get(label, places.get(str(label), -1)) for label in wanted], int)
    if (positions < 0).any():
        spelt: dict[Label, int] = {
            as_value(text): place for place, text in enumerate(among) if isinstance(text, str)
        }
        for position in np.flatnonzero(positions < 0):
            positions[position] = spelt.get(wanted[position], -1)
    return positions


def as_value(text: str) -> float | bool | str:
    """The number or truth value that R writes as this text, such as '1e+05' or 'TRUE'."""
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _sorted(labels: Iterable[Label], name: str) -> tuple[Label, ...]:
    unsorted = list(labels)
    try:
        return tuple(sorted(unsorted))  # type: ignore[type-var]
    except TypeError:
        examples = {type(label): label for label in unsorted}.values()
        raise InputError(
            f"{name!r} mixes kinds of label, such as {listing(examples)}.",
            "Make them all one type.",
            column=name,
        ) from None


@dataclass(frozen=True)
class Levels:
    """Labels in order, with their row counts.

    `declared` means that the user called the column categorical, and `pinned` that they chose its
    first label. `contrast` is any contrasts that they chose.
    """

    name: str
    labels: tuple[Label, ...]
    counts: Array
    declared: bool = False
    ordered: bool = False
    contrast: object = None
    pinned: bool = False

    def merge(self, other: "Levels") -> "Levels":
        """The levels of both sets of rows together."""
        if self.labels == other.labels:
            return replace(self, counts=np.add(self.counts, other.counts, dtype=float))
        # A part that lacks the chosen first level may spell it otherwise than the data do.
        speller = self if self.counts[:1].any() else other
        first = speller.labels[:1] if self.pinned else ()
        rest = {*self.labels[len(first) :], *other.labels[len(first) :]}
        labels = (*first, *_sorted(rest, self.name))
        are_sorted = all(part.labels == _sorted(part.labels, self.name) for part in (self, other))
        if self.ordered and not self.pinned and not are_sorted:
            labels = self._order_of_both(other)
        counts = np.zeros(len(labels))
        for part in (self, other):
            counts[locate(part.labels, labels)] += part.counts
        return replace(self, labels=labels, counts=counts)

    def _order_of_both(self, other: "Levels") -> tuple[Label, ...]:
        """The longer of two orders, if it holds the other."""
        fewer, more = sorted([self.labels, other.labels], key=len)
        if tuple(label for label in more if label in fewer) != fewer:
            raise InputError(
                f"Column {self.name!r} has the ordered levels {listing(self.labels)} in some rows, "
                f"and {listing(other.labels)} in others.",
                "Give every chunk the same categories.",
                column=self.name,
            )
        return more

    def used(self) -> "Levels":
        """The levels that some row has."""
        if self.counts.all():
            return self
        pairs = zip(self.labels, self.counts, strict=True)
        labels = tuple(label for label, count in pairs if count)
        return replace(self, labels=labels, counts=self.counts[self.counts > 0])

    def settled(self) -> "Levels":
        """The levels in use once every training row is counted."""
        if self.pinned and not self.counts[0]:
            raise InputError(
                f"In {self.name}, no row has the level {listing(self.labels[:1])}.",
                f"Choose one of {listing(self.used().labels)}.",
                column=self.name,
            )
        return self.used()


@dataclass(frozen=True)
class Factor:
    """A categorical column: each row's place among the levels, or -1 where it is missing."""

    codes: Array
    levels: Levels

    def recode(self, labels: Sequence[Label]) -> Array:
        """Each row's place among other labels, or -1."""
        if tuple(labels) == self.levels.labels:
            return self.codes
        return np.append(locate(self.levels.labels, labels), -1).astype(np.int32)[self.codes]

    def known(self, labels: Sequence[Label], index: pd.Index, kind: str) -> Array:
        """`recode`, refusing a label that the model never saw. `kind` is what it calls them."""
        codes = self.recode(labels)
        unseen = np.flatnonzero((codes < 0) & (self.codes >= 0))
        if len(unseen):
            strangers = [self.levels.labels[code] for code in np.unique(self.codes[unseen])]
            raise InputError(
                f"{self.levels.name!r} has {listing(strangers)}, first at "
                f"{name_row(index, unseen[0])}, but the model's {kind} are {listing(labels)}.",
                "Correct or drop those rows, or refit with them.",
                column=self.levels.name,
                row=index[unseen[0]],
            )
        return codes


def factorize(column: pd.Series, name: str) -> Factor:
    """Code a column in a categorical's own order, or else in sorted order."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        codes = column.array.codes.copy()
        labels = tuple(map(plain, column.cat.categories))
    else:
        codes, distinct = _distinct(column, name)
        labels = _sorted(distinct, name)
        small_integer = np.min_scalar_type(-len(labels) - 1)
        if tuple(distinct) == labels:
            codes = codes.astype(small_integer)
        else:
            codes = np.append(locate(distinct, labels), -1).astype(small_integer).take(codes)
    present = codes[codes >= 0] if codes.min(initial=0) < 0 else codes
    ordered = declared and bool(column.cat.ordered)
    return Factor(
        codes, Levels(name, labels, class_counts(present, len(labels)), declared, ordered)
    )


def _distinct(column: pd.Series, name: str) -> tuple[Array, list[Label]]:
    """Codes, and the labels that they stand for, in any order."""
    kind = column.dtype.kind if isinstance(column.dtype, np.dtype) else "other"
    if kind in ("i", "u") and len(column) > _MANY_ROWS:
        integers = column.to_numpy()
        if integers.min() >= 0 and (largest := int(integers.max())) < 8:
            codes = integers.astype(np.int8)  # 0, 1, ... are their own codes
            if class_counts(codes, largest + 1).all():
                return codes, list(range(largest + 1))
    cells = column.to_numpy() if kind in ("b", "i", "u", "f", "O") else column
    try:
        # Without the hint pandas sizes its hash table for as many labels as rows.
        codes, distinct = pd.factorize(cells, size_hint=64)
    except TypeError:
        raise InputError(
            f"Column {name!r} has cells that hold several values, such as lists.",
            ("Give each cell one value, or ", LEAVE_OUT, "."),
            column=name,
        ) from None
    return codes, [plain(label) for label in distinct.tolist()]


def kind_of(column: pd.Series) -> ColumnKind:
    """What a column holds. A categorical is of the kind of its labels."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    contents = pd.api.types.infer_dtype(column.cat.categories if is_categorical else column)
    if contents == "boolean":
        return "logical"
    return "number" if contents in NUMBER_TYPES else "text"


def predictor_values(column: pd.Series, name: str) -> Factor | pd.Series:
    """A predictor as numbers or as a factor. Numbers stored as text are never dummy-coded."""
    if is_number(column.dtype):
        return column
    if column.dtype.kind in "cmM":
        raise InputError(
            f"Column {name!r} holds {column.dtype} values.",
            ("Turn it into real numbers, such as days since a start, or ", LEAVE_OUT, "."),
            column=name,
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        return factorize(column, name)
    if pd.api.types.infer_dtype(column) in (*NUMBER_TYPES, "empty"):
        return as_numbers(column, name).astype(float)
    codes, distinct = _distinct(column, name)
    is_numeric = np.array([bool(NUMBER_LIKE.fullmatch(str(label))) for label in distinct])
    # By rows for a few dirty cells, and by values for a column that is mostly one mark.
    if is_numeric[codes].mean() >= 0.5 or is_numeric.sum() > max(5, len(distinct) / 2):
        raise _not_numbers(column, name, may_be_categorical=True)
    return factorize(column, name)


def _not_numbers(column: pd.Series, name: str, *, may_be_categorical: bool) -> InputError:
    dirty = np.flatnonzero(pd.to_numeric(column, errors="coerce").isna() & column.notna())
    if not len(dirty):
        return InputError(
            f"Column {name!r} holds numbers stored as text.",
            (
                Option("numeric", advice="Convert it to numbers"),
                ", or ",
                DECLARE_CATEGORICAL,
                " if they are codes.",
            ),
            column=name,
        )
    remedy: Text = ("Correct those cells, or ", mark_missing(column.iloc[dirty[0]]), ".")
    if may_be_categorical:
        remedy = (*remedy, " If the column holds labels, ", DECLARE_CATEGORICAL, ".")
    return InputError(
        f"Column {name!r} looks numeric, but {name_row(column.index, dirty[0])} holds "
        f"{column.iloc[dirty[0]]!r}, which is not a number ({len(dirty):,} such cells).",
        remedy,
        column=name,
        row=column.index[dirty[0]],
    )


def as_numbers(column: pd.Series, name: str) -> pd.Series:
    """A column that the model knows to be numeric."""
    if is_number(column.dtype):
        return column
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        raise InputError(
            f"Column {name!r} was numeric in the fit, and is {column.dtype}.",
            "Convert it.",
            column=name,
        )
    try:
        converted = pd.to_numeric(column, errors="coerce")
    except OverflowError:
        raise InputError(
            f"Column {name!r} has a number beyond floating point.", "Correct it.", column=name
        ) from None
    if (converted.isna() & column.notna()).any():
        raise _not_numbers(column, name, may_be_categorical=False)
    return converted


def as_truth_values(column: pd.Series, name: str) -> pd.Series:
    """A column that the model knows to be logical. It may be 0 and 1, or spelt out."""
    if column.dtype.kind == "b":
        return column
    codes, distinct = _distinct(column, name)
    meanings = [as_value(label) if isinstance(label, str) else label for label in distinct]
    spelt = Factor(codes, Levels(name, tuple(meanings), np.ones(len(meanings))))
    places = spelt.known((False, True), column.index, "levels")
    return pd.Series(pd.arrays.BooleanArray(places == 1, places < 0), column.index)

"""The values that each input column takes, from which an audit makes rows of its own.

Ranges are rounded outwards, so that a generated row gives away no row of the user's. Within the
audit, rows are *coded*: numbers and dates are floats, and levels are objects. They get the user's
own types, batch by batch, only on their way to a scorer.
"""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.frames import Dtype
from ldastats._data.levels import as_value, kind_of, locate, plain

# How a column holds dates: with a type of pandas', as Python's `date`, or as text like 2020-12-31.
DateForm: TypeAlias = Literal["", "datetime", "date", "text"]

_MOST_UNUSED_LEVELS = 20
WITHHELD = "withheld"
_LARGEST_WHOLE = 2e9  # R's integers end just above this
_EPOCH = pd.Timestamp("1970-01-01")
_SECONDS_IN_A_DAY = 86_400
# From 1900 to 2150, so that the time between any two dates fits pandas' nanoseconds.
_EARLIEST_DAY, _LATEST_DAY = -25_567.0, 65_744.0


def rounded(values: Array | float, digits: int) -> Array:
    """To so many significant digits."""
    return np.array([float(f"{value:.{digits}g}") for value in np.ravel(values)])


def days(dates: pd.Series | Sequence[object]) -> Array:
    """Dates as days since 1970, by the clock of their own time zone."""
    clock = pd.to_datetime(pd.Series(dates)).dt.tz_localize(None)
    return np.asarray((clock - _EPOCH) / pd.Timedelta(days=1), float)


def copies_of(row: pd.DataFrame, count: int) -> dict[str, Array]:
    """So many copies of one row, as columns that may be changed."""
    return {name: np.repeat(column.to_numpy(), count) for name, column in row.items()}


def date_form(column: pd.Series) -> DateForm:
    """How a column holds dates, if it does."""
    if column.dtype.kind == "M":
        return "datetime"
    present = column.dropna()
    if column.dtype.kind != "O" or not len(present):
        return ""
    if type(present.iloc[0]) is datetime.date:
        return "date"
    is_text = isinstance(present.iloc[0], str) and len(present.iloc[0]) == len("2020-12-31")
    is_dates = is_text and pd.to_datetime(present, "coerce", format="%Y-%m-%d").notna().all()
    return "text" if is_dates else ""


@dataclass(frozen=True)
class ColumnHint:
    """What a reference knows of an input column: its levels, or that it is whole."""

    levels: tuple[str, ...] = ()
    is_whole: bool = False
    is_made_up: bool = False  # its levels stand in for free text


@dataclass(frozen=True)
class Span:
    """A column of numbers or of dates: its range, and a `typical` value.

    No value is made below `least` or above `most`.
    """

    low: float
    high: float
    typical: float
    is_whole: bool
    dates: DateForm = ""
    least: float = -np.inf
    most: float = np.inf

    @property
    def width(self) -> float:
        """The unit in which a distance beyond the range is measured."""
        return self.high - self.low

    @property
    def step(self) -> float:
        """The distance to a value just beside another."""
        if self.is_whole or self.dates:
            return 1.0 if self.is_whole else 1 / _SECONDS_IN_A_DAY
        return float(10 ** np.floor(np.log10(self.width) - 6))

    def held_by(self, dtype: Dtype) -> "Span":
        """The span within what a column of this type can hold, if that is a narrow integer."""
        if dtype.kind not in "iu" or (dtype.kind, dtype.itemsize) == ("i", 8):
            return self
        limits = np.iinfo(f"{dtype.kind}{dtype.itemsize}")
        return replace(self, least=float(limits.min), most=min(float(limits.max), 2.0**53))

    def tidy(self, values: Array) -> Array:
        """Values as this column can hold them, with no more digits than can matter."""
        if self.dates:
            values = np.round(values / self.step) * self.step
            values = np.clip(values, min(self.low, _EARLIEST_DAY), max(self.high, _LATEST_DAY))
        elif self.is_whole:
            largest = max(_LARGEST_WHOLE, 2 * self.high, -2 * self.low)
            values = np.clip(np.round(values), -largest, largest)
        else:
            decimals = max(int(8 - np.floor(np.log10(self.width))), 0)
            has_spare_digits = np.abs(values) * 10.0**decimals < 1e15
            values = np.where(has_spare_digits, np.round(values, decimals), values)
        return np.clip(values, self.least, self.most) + 0.0

    def with_beside(self, values: Array) -> Array:
        """The values, and then those just above and just below them."""
        return np.concatenate([values, values + self.step, values - self.step])

    def beyond(self, values: Array) -> Array:
        """How many ranges each value lies outside the range."""
        return np.maximum(np.maximum(self.low - values, values - self.high), 0) / self.width

    def as_dates(self, values: Array) -> pd.Series:
        """Coded values as dates."""
        milliseconds = np.round(values * _SECONDS_IN_A_DAY * 1000)
        return pd.Series(milliseconds.astype("datetime64[ms]"))

    def shown(self, value: float) -> float | str:
        """A coded value as a report gives it."""
        if not self.dates or np.isnan(value):
            return value
        return str(self.as_dates(np.array([value]))[0]).removesuffix(" 00:00:00")

    def written(self, value: float) -> str:
        """A coded value as a sentence gives it."""
        return str(self.shown(value)) if self.dates else f"{value:,.10g}"


@dataclass(frozen=True)
class Choices:
    """A column of levels, of which the first is the `typical` one.

    It `is_closed` if no other value has a meaning, as with true and false.
    """

    levels: tuple[Label, ...]
    is_closed: bool = False
    is_made_up: bool = False

    @property
    def typical(self) -> Label:
        """The commonest level."""
        return self.levels[0]


def _span(values: Array, is_whole: bool) -> Span:
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    width = high - low or max(abs(high), 1)
    step = max(10.0 ** np.floor(np.log10(width) - 1), float(is_whole))
    outer_low, outer_high = rounded(
        np.array([np.floor(low / step), np.ceil(high / step)]) * step, 14
    )
    # A column that is positive stays so, or its logarithm would be lost at the edge.
    if low > 0 >= outer_low:
        outer_low = 10.0 ** np.floor(np.log10(low))
    typical = np.round(np.median(values) / step) * step if len(values) else 0.0
    outer_high = outer_high if outer_high > outer_low else outer_low + width
    typical = float(np.clip(rounded(typical, 14)[0], outer_low, outer_high))
    return Span(float(outer_low), float(outer_high), typical, is_whole)


def identifies_rows(column: pd.Series) -> bool:
    """Whether a column has so many values that one of them may be a single person's."""
    return bool(column.nunique() > min(_MOST_UNUSED_LEVELS, max(len(column) / 2, 2)))


def _choices(column: pd.Series, hint: ColumnHint | None) -> Choices:
    levels = [plain(label) for label, count in column.value_counts().items() if count]
    kind = kind_of(column.dropna())
    if column.dtype.kind == "m":
        return Choices(tuple(levels[:1]), is_closed=True)
    if hint is not None and hint.levels:
        places = locate(levels, hint.levels).tolist()
        unseen = [level for place, level in enumerate(hint.levels) if place not in places]
        known = [level for level, place in zip(levels, places, strict=True) if place >= 0]
        spelt = unseen if kind == "text" else [plain(as_value(level)) for level in unseen]
        return Choices((*known, *spelt), kind == "logical", hint.is_made_up)
    if not levels or (hint is None and identifies_rows(column)):
        return Choices((WITHHELD,))
    if kind == "logical":
        levels += [value for value in (False, True) if value not in levels]
    return Choices(tuple(levels), is_closed=kind != "text")


def _describe(column: pd.Series, hint: ColumnHint | None) -> Span | Choices:
    has_levels = isinstance(column.dtype, pd.CategoricalDtype) or (hint and hint.levels)
    if not has_levels and (form := date_form(column)):
        values = days(column)
        return replace(_span(values, not np.nansum(values % 1)), dates=form)
    # A column of 0 and 1 is a dummy, of which other values mean nothing.
    if has_levels or column.dtype.kind not in "iuf" or set(column.dropna().unique()[:3]) == {0, 1}:
        return _choices(column, hint)
    is_whole = column.dtype.kind in "iu" or (hint is not None and hint.is_whole)
    return _span(column.to_numpy(dtype=float, na_value=np.nan), is_whole).held_by(column.dtype)


@dataclass(frozen=True)
class Domain:
    """Each column's values, and its type in the user's own rows.

    `promised` names the columns that the user says are never missing.
    """

    columns: dict[str, Span | Choices]
    dtypes: pd.Series
    promised: frozenset[str] = field(default_factory=frozenset)

    @classmethod
    def of(cls, rows: pd.DataFrame, hints: Mapping[str, ColumnHint]) -> "Domain":
        """The domain of some rows. `hints` has each column that the reference reads."""
        columns = {name: _describe(column, hints.get(name)) for name, column in rows.items()}
        return cls(columns, rows.dtypes)

    @cached_property
    def spans(self) -> dict[str, Span]:
        """The columns of numbers or dates."""
        return {name: each for name, each in self.columns.items() if isinstance(each, Span)}

    @cached_property
    def choices(self) -> dict[str, Choices]:
        """The other columns."""
        return {name: each for name, each in self.columns.items() if isinstance(each, Choices)}

    def column(self, name: str, cells: Sequence[object] | Array | pd.Series) -> pd.Series:
        """A coded column of generated values."""
        described = self.columns[name]
        if isinstance(described, Span):
            return pd.Series(described.tidy(np.asarray(cells, dtype=float)))
        return pd.Series(np.asarray(cells, dtype=object), dtype=object)

    def frame(self, columns: Mapping[str, Sequence[object] | Array | pd.Series]) -> pd.DataFrame:
        """Coded rows of generated values."""
        return pd.DataFrame({name: self.column(name, columns[name]) for name in self.columns})

    def lines(self, row: pd.DataFrame, values: Sequence[tuple[str, Array]]) -> pd.DataFrame:
        """`changed` for one row and many numeric columns, one after another."""
        ends = np.cumsum([0, *(len(cells) for _, cells in values)])
        columns = copies_of(row, ends[-1])
        for (name, cells), start, end in zip(values, ends, ends[1:], strict=False):
            columns[name][start:end] = self.spans[name].tidy(cells)
        return pd.DataFrame(
            {name: pd.Series(cells, dtype=cells.dtype) for name, cells in columns.items()}
        )

    def coded(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The user's own rows, coded, with every digit."""
        columns = {name: rows[name].astype(object).to_numpy() for name in self.choices}
        for name, span in self.spans.items():
            column = rows[name]
            columns[name] = days(column) if span.dates else column.to_numpy(float, na_value=np.nan)
        kinds = dict.fromkeys(self.choices, object)
        return pd.DataFrame({name: columns[name] for name in self.columns}).astype(kinds)

    def typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Coded rows with the types of the user's own, as far as these values allow."""
        typed = rows.copy()
        for name in self._needing_types:
            column = self._typed_column(name, rows[name].to_numpy())
            column.index = rows.index
            typed[name] = column
        return typed

    @cached_property
    def _needing_types(self) -> list[str]:
        return [
            name for name in self.columns if name in self.choices or self.dtypes[name] != np.float64
        ]

    def _typed_column(self, name: str, cells: Array) -> pd.Series:
        described, dtype = self.columns[name], self.dtypes[name]
        if isinstance(described, Span) and described.dates:
            return _typed_dates(described, dtype, cells)
        if isinstance(described, Span):
            return _typed_numbers(cells, dtype)
        column = pd.Series(cells, dtype=object)
        if isinstance(dtype, pd.CategoricalDtype):
            present = dict.fromkeys([*described.levels, *column.dropna().unique()])
            new = [level for level in present if level not in dtype.categories]
            return column.astype(pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered))
        if dtype.kind in "iu":
            return _typed_numbers(column.astype(float).to_numpy(), dtype)
        return column if dtype.kind == "b" and column.hasnans else column.astype(dtype)

    def typical(self, count: int = 1) -> pd.DataFrame:
        """Copies of the typical row."""
        return self.frame({name: [each.typical] * count for name, each in self.columns.items()})

    def landmarks(self) -> pd.DataFrame:
        """The typical row, and the same with every number at the low end, and at the high end."""
        columns = {name: [each.typical] * 3 for name, each in self.choices.items()}
        ends = {name: [span.typical, span.low, span.high] for name, span in self.spans.items()}
        return self.frame(columns | ends)

    def every_level(self) -> pd.DataFrame:
        """The typical row, and as many more as it takes to show every level of every column."""
        count = max((len(each.levels) for each in self.choices.values()), default=1)
        columns: dict[str, list[object]] = {
            name: [span.typical] * count for name, span in self.spans.items()
        }
        for name, each in self.choices.items():
            columns[name] = [each.levels[row % len(each.levels)] for row in range(count)]
        return self.frame(columns)

    def changed(
        self, rows: pd.DataFrame, name: str, cells: Sequence[object] | Array
    ) -> pd.DataFrame:
        """Each of the rows with each of these values in one column, value by value."""
        repeated = rows.iloc[np.tile(np.arange(len(rows)), len(cells))].reset_index(drop=True)
        repeated[name] = self.column(name, np.repeat(np.asarray(cells, dtype=object), len(rows)))
        return repeated

    def reach(self, rows: pd.DataFrame) -> Array:
        """How many ranges each row lies beyond the data, in its furthest column."""
        distances = [span.beyond(rows[name].to_numpy(float)) for name, span in self.spans.items()]
        return np.nan_to_num(np.fmax.reduce([np.zeros(len(rows)), *distances]))

    def oddities(self, rows: pd.DataFrame) -> pd.DataFrame:
        """For each cell, the position in `ODDITIES` of what sets it apart from the user's data."""
        marks = {}
        for name, described in self.columns.items():
            cells = rows[name].to_numpy()
            if isinstance(described, Span):
                tests = [np.isnan(cells), False, cells < described.low, cells > described.high]
            else:
                tests = [pd.isna(cells), ~rows[name].isin(described.levels).to_numpy()]
            marks[name] = np.select(tests, range(1, len(tests) + 1), 0).astype(np.int8)
        return pd.DataFrame(marks)

    def gaps_and_strangers(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Marks the cells that are missing, or are unseen levels."""
        return self.oddities(rows).isin([MISSING, UNSEEN])

    def kinds(self, rows: pd.DataFrame) -> Array:
        """A number that rows share if the same one cell is odd in the same way. It is 0 if none is.

        Rows with several odd cells have -1.
        """
        marks = self.oddities(rows).to_numpy()
        count = np.count_nonzero(marks, axis=1)
        kinds = marks.argmax(axis=1) * len(ODDITIES) + marks.max(axis=1, initial=0)
        return np.where(count > 1, -1, kinds)


ODDITIES = ("ordinary", "missing", "unseen", "below", "above")
MISSING, UNSEEN = ODDITIES.index("missing"), ODDITIES.index("unseen")


def _typed_numbers(numbers: Array, dtype: Dtype) -> pd.Series:
    """Integers become floats beside a value that their type cannot hold, as a gap may be."""
    if dtype.kind in "iu":
        limits = np.iinfo(f"{dtype.kind}{dtype.itemsize}")
        cells = numbers if isinstance(dtype, np.dtype) else numbers[~np.isnan(numbers)]
        if not ((np.round(cells) == cells) & (cells >= limits.min) & (cells <= limits.max)).all():
            return pd.Series(numbers)
    return pd.Series(numbers).astype(dtype)


def _typed_dates(span: Span, dtype: object, cells: Array) -> pd.Series:
    dates = span.as_dates(cells)
    if span.dates == "text":
        return dates.dt.strftime("%Y-%m-%d").astype(dtype)
    if span.dates == "date":
        return pd.Series(np.where(dates.notna(), dates.dt.date, None), dtype=object)
    if isinstance(dtype, pd.DatetimeTZDtype):
        is_summer = np.zeros(len(dates), bool)
        dates = dates.dt.tz_localize(dtype.tz, ambiguous=is_summer, nonexistent="shift_forward")
    return dates.astype(dtype)

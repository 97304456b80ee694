"""The values that each input column takes, from which an audit makes rows of its own.

Ranges are rounded outwards, so that a generated row gives away no row of the user's.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.levels import as_value, kind_of, locate, plain

_MOST_UNUSED_LEVELS = 20
_WITHHELD = "withheld"
_LARGEST_WHOLE = 2e9  # R's integers end just above this


def rounded(values: Array | float, digits: int) -> Array:
    """To so many significant digits."""
    return np.array([float(f"{value:.{digits}g}") for value in np.ravel(values)])


@dataclass(frozen=True)
class ColumnHint:
    """What a reference knows of an input column: its levels, or that it is whole."""

    levels: tuple[str, ...] = ()
    is_whole: bool = False


@dataclass(frozen=True)
class Span:
    """A numeric column: its range, a `typical` value, and whether it holds whole numbers."""

    low: float
    high: float
    typical: float
    is_whole: bool

    @property
    def width(self) -> float:
        """The unit in which a distance beyond the range is measured."""
        return self.high - self.low

    def tidy(self, values: Array) -> Array:
        """Values as this column can hold them, with no more digits than can matter."""
        if self.is_whole:
            return np.clip(np.round(values), -_LARGEST_WHOLE, max(_LARGEST_WHOLE, 2 * self.high))
        return np.round(values, int(8 - np.floor(np.log10(self.width))))

    def beyond(self, values: Array) -> Array:
        """How many ranges each value lies outside the range."""
        return np.maximum(np.maximum(self.low - values, values - self.high), 0) / self.width


@dataclass(frozen=True)
class Choices:
    """A column of levels. The first is the `typical` one."""

    levels: tuple[Label, ...]

    @property
    def typical(self) -> Label:
        """The commonest level."""
        return self.levels[0]


def _span(column: pd.Series, hint: ColumnHint) -> Span:
    values = column.to_numpy(dtype=float, na_value=np.nan)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if len(values) else (0.0, 1.0)
    width = high - low or max(abs(high), 1)
    step = 10.0 ** np.floor(np.log10(width) - 1)
    is_whole = hint.is_whole or column.dtype.kind in "iu"
    step = max(step, 1) if is_whole else step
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


def _choices(column: pd.Series, hint: ColumnHint | None) -> Choices:
    levels = [plain(label) for label, count in column.value_counts().items() if count]
    is_identifier = len(levels) > min(_MOST_UNUSED_LEVELS, max(len(column) / 2, 2))
    if column.dtype.kind in "mM":
        return Choices(
            (column.dtype.type("2000-01-01") if column.dtype.kind == "M" else levels[0],)
        )
    if not levels or (hint is None and is_identifier):
        return Choices((_WITHHELD,))
    if hint is not None and hint.levels:
        seen = set(locate(levels, hint.levels).tolist())
        unseen = [level for place, level in enumerate(hint.levels) if place not in seen]
        is_text = kind_of(column.dropna()) == "text"
        levels += unseen if is_text else [plain(as_value(level)) for level in unseen]
    elif kind_of(column.dropna()) == "logical":
        levels += [value for value in (False, True) if value not in levels]
    return Choices(tuple(levels))


def _describe(column: pd.Series, hint: ColumnHint | None) -> Span | Choices:
    is_numeric = column.dtype.kind in "iuf" and not isinstance(column.dtype, pd.CategoricalDtype)
    # A column of 0 and 1 is a dummy, of which other values mean nothing.
    if is_numeric and not (hint and hint.levels) and set(column.dropna().unique()[:3]) != {0, 1}:
        return _span(column, hint or ColumnHint())
    return _choices(column, hint)


@dataclass(frozen=True)
class Domain:
    """Each column's values, and its type in the user's own rows."""

    columns: dict[str, Span | Choices]
    dtypes: pd.Series

    @classmethod
    def of(cls, rows: pd.DataFrame, hints: Mapping[str, ColumnHint]) -> "Domain":
        """The domain of some rows. `hints` has each column that the reference reads."""
        columns = {name: _describe(column, hints.get(name)) for name, column in rows.items()}
        return cls(columns, rows.dtypes)

    @property
    def spans(self) -> dict[str, Span]:
        """The numeric columns."""
        return {name: each for name, each in self.columns.items() if isinstance(each, Span)}

    @property
    def choices(self) -> dict[str, Choices]:
        """The other columns."""
        return {name: each for name, each in self.columns.items() if isinstance(each, Choices)}

    def frame(self, columns: Mapping[str, Sequence[object] | Array | pd.Series]) -> pd.DataFrame:
        """Rows whose columns have the types of the user's own, as far as their values allow."""
        return pd.DataFrame({name: self.column(name, columns[name]) for name in self.columns})

    def column(self, name: str, cells: Sequence[object] | Array | pd.Series) -> pd.Series:
        """One column, with the type of the user's own as far as its values allow."""
        described = self.columns[name]
        dtype = self.dtypes[name]
        if isinstance(described, Span):
            values = described.tidy(np.asarray(cells, dtype=float))
            stays_whole = dtype.kind in "iu" and not np.isnan(values).any()
            return pd.Series(values.astype(np.int64) if stays_whole else values)
        column = pd.Series(np.asarray(cells, dtype=object))
        if isinstance(dtype, pd.CategoricalDtype):
            new = [level for level in described.levels if level not in dtype.categories]
            return column.astype(pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered))
        if column.isna().any() and dtype.kind in "biu":
            return column if dtype.kind == "b" else column.astype(float)
        return column.astype(dtype) if dtype.kind in "biuf" else column.infer_objects()

    def typical(self, count: int = 1) -> pd.DataFrame:
        """Copies of the typical row."""
        return self.frame({name: [each.typical] * count for name, each in self.columns.items()})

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

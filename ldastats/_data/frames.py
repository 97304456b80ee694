"""From pandas to numbers, without a copy where that is possible."""

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array, Columns, Rows
from ldastats._messages import listing

# pandas swaps the process's warning filters to interpret `dtype=object`, and within `frame.dtypes`.
# In threads that can leave them changed. It takes a real dtype as it is.
_FEW_ROWS = 1000
OBJECT = np.dtype(object)
COPIED_CELLS = 65_536  # up to this size a copy costs less than avoiding one
_FEW_COLUMNS = 4

Dtype: TypeAlias = "np.dtype[np.generic] | pd.api.extensions.ExtensionDtype"


def names_index(names: Iterable[str]) -> pd.Index:
    """Names, to label a frame's columns with."""
    return pd.Index(list(names), dtype=OBJECT)


def dtypes_of(frame: pd.DataFrame) -> set[Dtype]:
    """The distinct types of the columns."""
    if frame.shape[1] > _FEW_COLUMNS:  # too slow to take one by one
        return set(frame.dtypes)
    return {column.dtype for _, column in frame.items()}


def is_number(dtype: Dtype) -> bool:
    """Whether a column of this type holds numbers or truth values."""
    return dtype.kind in "biuf"


def all_numbers(frame: pd.DataFrame) -> bool:
    """Whether every column holds numbers or truth values."""
    return all(map(is_number, dtypes_of(frame)))


def numbers(column: pd.Series) -> Array:
    """A numeric column as an array."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.to_numpy(dtype=float, na_value=np.nan)


def numeric_rows(frame: pd.DataFrame) -> Rows:
    """An all-numeric frame as a matrix, copied only if it is small, or wider than it is tall."""
    return _as_rows(frame, dtypes_of(frame))


def rows_if_numeric(frame: pd.DataFrame) -> Rows | None:
    """`numeric_rows`, or None if some column holds anything but numbers or truth values."""
    dtypes = dtypes_of(frame)
    return _as_rows(frame, dtypes) if all(map(is_number, dtypes)) else None


def _as_rows(frame: pd.DataFrame, dtypes: set[Dtype]) -> Rows:
    all_numpy = all(isinstance(dtype, np.dtype) for dtype in dtypes)
    if all_numpy and (frame.size <= COPIED_CELLS or frame.shape[1] > len(frame)):
        return frame.to_numpy(dtype=float)
    if dtypes == {np.dtype(float)}:
        first_row = frame.iloc[:1].to_numpy()
        is_one_block = np.may_share_memory(first_row, frame.iloc[:, 0].to_numpy())
        if is_one_block:
            return frame.to_numpy()
    elif all_numpy and len(dtypes) == 1:
        return AsFloat(frame.to_numpy())
    return Columns([numbers(column) for _, column in frame.items()])


class AsFloat:
    """A matrix of integers or short floats, widened a block at a time."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.shape = array.shape

    def __getitem__(self, rows: slice | Array, /) -> Array:
        return self.array[rows].astype(float)


def name_row(index: pd.Index, position: int | np.integer, counted: int | None = None) -> str:
    """A row as people count it, from 1, and as pandas labels it.

    `counted` is its position in the whole table, if `index` has only some of the rows.
    """
    if index.name in ("line", "row"):  # a file's own numbering
        return f"{index.name} {index[position]}"
    number = 1 + (position if counted is None else counted)
    return f"row {number} (index {listing([index[position]])})"


def gaps_in(column: pd.Series) -> Array | None:
    """Marks of the rows that lack a value, or None if there are none."""
    if column.dtype == np.float64:
        with np.errstate(invalid="ignore", over="ignore"):
            # A sum shows that there is no NaN sooner than a test of each value does.
            if not np.isnan(np.einsum("i->", column.to_numpy())):
                return None
    is_missing = column.isna().to_numpy()
    return is_missing if is_missing.any() else None


def gaps_of(frame: pd.DataFrame) -> dict[str, Array]:
    """`gaps_in` each column that has any."""
    gaps = {str(name): gaps_in(column) for name, column in frame.items()}
    return {name: rows for name, rows in gaps.items() if rows is not None}


def rows_without(gaps: Iterable[Array | None], row_count: int) -> Array:
    """Marks the rows that have none of these gaps."""
    is_complete = np.ones(row_count, bool)
    for is_missing in gaps:
        if is_missing is not None:
            is_complete &= ~is_missing
    return is_complete


def complete_rows(frame: pd.DataFrame) -> Array:
    """Marks the rows that have no missing value."""
    if len(frame) <= _FEW_ROWS:  # where a pass over each column costs more than its cells do
        return np.asarray(~frame.isna().to_numpy().any(axis=1))
    return rows_without(gaps_of(frame).values(), len(frame))

"""Bringing arrays, lists, pandas and Polars data into pandas, and pandas back to numbers."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ldastats._core.rows import Columns, Rows
from ldastats._messages import listing
from ldastats.exceptions import InputError


def library(data: object) -> str:
    """The top-level package that defines the data's type."""
    return type(data).__module__.partition(".")[0]


def is_lazy(data: object) -> bool:
    return library(data).startswith("dask")


def _from_polars(series: Any) -> pd.Series:
    values, kind = series.to_numpy(), type(series.dtype).__name__
    if kind in ("Enum", "Categorical"):
        order = series.dtype.categories.to_list() if kind == "Enum" else None
        values = pd.Categorical(values, categories=order)
    return pd.Series(values, name=series.name or None, copy=False)


def _as_array(data: Any, what: str) -> np.ndarray:
    if sparse.issparse(data):
        raise InputError(f"{what} is a sparse matrix: pass {what}.toarray().")
    if np.ma.is_masked(data):
        return np.where(data.mask, np.array(None), data.data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(
            f"The rows of {what} differ in length: give each the same columns."
        ) from None
    # NumPy would turn the numbers and NaNs of a mixed list into text.
    mixed = array.dtype.kind == "U" and not isinstance(data, np.ndarray)
    return np.array(data, dtype=object) if mixed else array


def as_series(data: Any, what: str) -> pd.Series:
    """One value for each row."""
    if isinstance(data, pd.Series):
        return data
    if library(data) == "polars" and not hasattr(data, "columns"):
        return _from_polars(data)
    if isinstance(data, pd.Categorical | pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(data)
    frame = as_frame(data, what)
    if frame.shape[1] != 1:
        raise InputError(f"{what} must be one column, with a value a row; it has {frame.shape[1]}.")
    return frame.iloc[:, 0].rename(frame.columns[0] if has_names(data) else None)


def has_names(data: Any) -> bool:
    """Whether the columns have names of their own; pandas' default 0, 1, ... are not names."""
    if isinstance(data, pd.DataFrame):
        columns = data.columns
        return columns.dtype.kind != "i" or set(columns) != set(range(len(columns)))
    return isinstance(data, Mapping) or hasattr(data, "columns") or bool(getattr(data, "name", ""))


def as_frame(data: Any, what: str = "exog") -> pd.DataFrame:
    """A frame over the same memory, with distinct text names: x1, x2, ... if it had none."""
    named = has_names(data)
    if library(data) == "polars":
        if not hasattr(data, "to_numpy"):
            raise InputError(f"{what} is a Polars LazyFrame: pass {what}.collect().")
        columns = data.get_columns() if hasattr(data, "columns") else [data]
        frame = pd.DataFrame({column.name: _from_polars(column) for column in columns}, copy=False)
    elif isinstance(data, Mapping):
        frame = pd.DataFrame([data] if all(map(np.isscalar, data.values())) else dict(data))
    elif isinstance(data, pd.DataFrame | pd.Series):
        frame = pd.DataFrame(data)
    elif isinstance(data, Iterator):
        raise InputError(f"{what} is an iterator: make it a table, or use from_chunks for parts.")
    elif isinstance(data, list) and data and isinstance(data[0], Mapping):
        frame, named = pd.DataFrame(data), True
    else:
        array = _as_array(data, what)
        if array.ndim not in (1, 2):
            raise InputError(
                f"{what} must be a table of rows by columns, not {type(data).__name__} of shape "
                f"{array.shape}."
            )
        frame, named = pd.DataFrame(array, copy=False), array.dtype.names is not None
    if named:
        names = [str(name) for name in frame.columns]
    else:
        places = frame.columns if isinstance(data, pd.DataFrame) else range(frame.shape[1])
        names = [f"x{place + 1}" for place in places]
    frame = frame.copy(deep=False)
    frame.columns = pd.Index(names, dtype=object)
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(f"{what} has more than one column named {listing(twice)}: rename them.")
    return frame.infer_objects() if object in set(frame.dtypes) else frame


def is_number(dtype: Any) -> bool:
    return dtype.kind in "biuf"


def all_numbers(frame: pd.DataFrame) -> bool:
    return all(map(is_number, set(frame.dtypes)))


def numbers(column: pd.Series) -> np.ndarray:
    """A numeric column as an array, without a copy where pandas allows."""
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return column.to_numpy(dtype=float, na_value=np.nan)


def numeric_rows(frame: pd.DataFrame) -> Rows:
    """An all-numeric frame as a matrix, copied only if it is wider than it is tall."""
    dtypes = set(frame.dtypes)
    if frame.shape[1] > len(frame) and all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return frame.to_numpy(dtype=float)
    if dtypes == {np.dtype(float)}:
        head = frame.iloc[:1].to_numpy()
        if np.may_share_memory(head, frame.iloc[:, 0].to_numpy()):  # pandas holds a single block
            return frame.to_numpy()
    if len(dtypes) == 1 and isinstance(dtype := dtypes.pop(), np.dtype) and dtype.char != "d":
        return AsFloat(frame.to_numpy())
    return Columns([numbers(column) for _, column in frame.items()])


class AsFloat:
    """A matrix of integers or short floats, widened a block at a time."""

    def __init__(self, array: np.ndarray) -> None:
        self.array, self.shape = array, array.shape

    def __getitem__(self, rows: Any, /) -> np.ndarray:
        return self.array[rows].astype(float)


def name_row(index: pd.Index, position: int) -> str:
    """A row as people count it, from 1, and as pandas labels it."""
    if index.name in ("line", "row"):  # a file's own numbering
        return f"{index.name} {index[position]}"
    return f"row {position + 1} (index {listing([index[position]])})"

"""Bringing arrays, lists, dicts, and pandas, Polars and Arrow data into pandas."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Protocol, TypeAlias

import narwhals.stable.v1 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from ldastats._data.frames import OBJECT, dtypes_of, names_index
from ldastats._messages import listing, plural
from ldastats.exceptions import InputError, Option


class OtherTable(Protocol):
    """A table or a column of another library, such as Polars, Arrow or Dask."""

    def __len__(self) -> int: ...


Label: TypeAlias = Hashable
ColumnLike: TypeAlias = pd.Series | ArrayLike | Sequence[Label] | OtherTable
TableLike: TypeAlias = pd.DataFrame | ArrayLike | Mapping[str, object] | OtherTable


def library(data: object) -> str:
    """The top-level package that defines the data's type."""
    return type(data).__module__.partition(".")[0]


def is_lazy(data: object) -> bool:
    """Whether the data are a Dask collection."""
    return library(data).startswith("dask")


def has_names(data: object) -> bool:
    """Whether the columns have names of their own. pandas' default 0, 1, ... are not names."""
    if isinstance(data, pd.DataFrame):
        columns = data.columns
        return columns.dtype.kind != "i" or set(columns) != set(range(len(columns)))
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    if isinstance(data, list):
        return bool(data) and isinstance(data[0], Mapping)
    return isinstance(data, Mapping) or hasattr(data, "columns") or bool(getattr(data, "name", ""))


def has_row_labels(data: object) -> bool:
    """Whether the rows have labels of their own, which their partners must share."""
    if isinstance(data, Mapping):
        return any(isinstance(column, pd.Series | Mapping) for column in data.values())
    return isinstance(data, pd.DataFrame | pd.Series)


def misaligned(first: str | Option, second: str | Option) -> InputError:
    """The error for two things whose row labels differ."""
    return InputError(
        ("The indexes of ", first, " and ", second, " are not aligned."),
        "Reorder one with .loc or .reindex, or pass .to_numpy() to pair the rows by position.",
    )


def as_series(data: object, option: str) -> pd.Series:
    """One value for each row. `option` is what the user passed the data as."""
    if isinstance(data, pd.Categorical | pd.Index | pd.api.extensions.ExtensionArray):
        data = pd.Series(data)
    if isinstance(data, pd.Series):
        return _ordinary(data)
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype.kind in "biu":
        return _ordinary(pd.Series(_as_array(data, option), copy=False))  # quicker than by a frame
    frame = as_frame(data, option)
    if frame.shape[1] != 1:
        raise InputError(
            (Option(option), f" has {frame.shape[1]} columns."),
            "Give one column, with a value for each row.",
        )
    return frame.iloc[:, 0].rename(frame.columns[0] if has_names(data) else None)


def as_frame(data: object, option: str = "exog") -> pd.DataFrame:
    """A frame over the same memory, with distinct text names: x1, x2, ... if it had none."""
    frame = _to_pandas(data, option).copy(deep=False)
    if has_names(data):
        names = [str(name) for name in frame.columns]
    else:
        places = frame.columns if isinstance(data, pd.DataFrame) else range(frame.shape[1])
        names = [f"x{place + 1}" for place in places]
    frame.columns = names_index(names)
    if frame.columns.has_duplicates:
        repeated = frame.columns[frame.columns.duplicated()].unique()
        raise InputError(
            (Option(option), f" has more than one column named {listing(repeated)}."),
            "Rename them.",
            column=repeated[0],
        )
    if isinstance(data, np.ndarray) and data.dtype == np.float64:
        return frame  # it has no unusual column
    dtypes = dtypes_of(frame)
    if any(map(_is_unusual, dtypes)):
        frame = pd.DataFrame({name: _ordinary(column) for name, column in frame.items()})
    return frame.infer_objects() if OBJECT in dtypes else frame


def _is_unusual(dtype: object) -> bool:
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.kind == "O"
    return isinstance(dtype, np.dtype) and (not dtype.isnative or dtype == np.float16)


def _ordinary(column: pd.Series) -> pd.Series:
    """A column in a type that all of pandas can work with."""
    if not _is_unusual(column.dtype):
        return column
    if isinstance(column.dtype, pd.ArrowDtype):  # decimals and dictionaries
        cells = column.array.__arrow_array__().to_pandas().array
    elif column.dtype == np.float16:
        cells = column.to_numpy(dtype=float)
    else:
        cells = column.to_numpy().astype(column.dtype.newbyteorder("="))
    return pd.Series(cells, column.index, name=column.name)


def _to_pandas(data: object, option: str) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame | pd.Series):
        return pd.DataFrame(data)
    if isinstance(data, Mapping):
        return _from_columns(data, option)
    if isinstance(data, Iterator):
        raise InputError(
            (Option(option), " is an iterator."), "Make it a table, or use from_chunks for parts."
        )
    if isinstance(data, list) and has_names(data):
        return pd.DataFrame(data)
    if library(data) == "pyarrow" and hasattr(data, "to_pandas"):
        # Arrow's own conversion keeps the order of a dictionary's levels.
        return pd.DataFrame(data.to_pandas()).reset_index(drop=True)
    if library(data) not in ("builtins", "numpy"):
        table: object = nw.from_native(data, allow_series=True, pass_through=True)
        if isinstance(table, nw.LazyFrame):
            raise InputError((Option(option), " is a lazy frame."), f"Pass {option}.collect().")
        if isinstance(table, nw.Series):
            return pd.DataFrame(_from_narwhals(table))
        if isinstance(table, nw.DataFrame):
            columns = {name: _from_narwhals(table[name]) for name in table.columns}
            return pd.DataFrame(columns, copy=False)
    return pd.DataFrame(_as_array(data, option), copy=False)


def _from_narwhals(series: "nw.Series") -> pd.Series:  # type: ignore[type-arg]
    cells = series.to_numpy()
    if series.dtype == nw.Enum:
        cells = pd.Categorical(cells, categories=series.cat.get_categories().to_list())
    elif series.dtype == nw.Categorical:
        cells = pd.Categorical(cells)
    return pd.Series(cells, name=series.name or None, copy=False)


def _is_one_cell(value: object) -> bool:
    return value is None or value is np.ma.masked or pd.api.types.is_scalar(value)


def _from_columns(data: Mapping[object, object], option: str) -> pd.DataFrame:
    """A dict of columns, or of one row's cells. Any Series in it must share their labels."""
    if all(map(_is_one_cell, data.values())):
        return pd.DataFrame([_unmasked(list(data.values()))], columns=list(data))
    if all(isinstance(cells, Mapping) for cells in data.values()):  # each cell has its row's label
        return pd.DataFrame(dict(data))
    columns = {
        name: as_series(cells, option) for name, cells in data.items() if not _is_one_cell(cells)
    }
    labelled = [name for name in columns if isinstance(data[name], pd.Series)]
    first = (labelled or list(columns))[0]
    index = columns[first].index
    for name, column in columns.items():
        if len(column) != len(index):
            raise InputError(
                f"Column {name!r} has {plural(len(column), 'row')}, and column {first!r} has "
                f"{len(index):,}.",
                "Give every column a value for each row.",
                column=str(name),
            )
        if name in labelled and not column.index.equals(index):
            raise misaligned(f"column {name!r}", f"column {first!r}")
    cells = {name: columns[name].array if name in columns else data[name] for name in data}
    return pd.DataFrame(cells, index)


def _unmasked(items: Sequence[object]) -> list[object]:
    """Iterating over a masked array gives masked rows and cells, which NumPy would unmask."""
    return [
        item.tolist()
        if isinstance(item, np.ma.MaskedArray)
        else _unmasked(item)
        if isinstance(item, list | tuple)
        else item
        for item in items
    ]


def _has_masks(items: Sequence[object]) -> bool:
    kinds = set(map(type, items))
    if kinds <= {list, tuple}:
        kinds = {type(cell) for row in items for cell in row}  # type: ignore[attr-defined]
    return any(issubclass(kind, np.ma.MaskedArray) for kind in kinds)


def _as_array(data: object, option: str) -> np.ndarray:
    if sparse.issparse(data):
        raise InputError((Option(option), " is a sparse matrix."), f"Pass {option}.toarray().")
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        data = np.where(data.mask, np.array(None), data.data)
    elif isinstance(data, list | tuple) and _has_masks(data):
        data = _unmasked(data)
    try:
        array = np.asarray(data)
    except ValueError:
        raise InputError(
            ("The rows of ", Option(option), " differ in length."), "Give each the same columns."
        ) from None
    if array.ndim not in (1, 2):
        raise InputError(
            (Option(option), f" is a {type(data).__name__} of shape {array.shape}."),
            "Give a table of rows by columns.",
        )
    if array.dtype.kind == "U" and not isinstance(data, np.ndarray):
        # NumPy has turned the numbers and NaNs of a mixed list into text.
        return np.array(data, dtype=object)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))

"""The command line's reader, as a function."""

import os
from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd

from ldastats._data import file_words
from ldastats._io.files.data_file import DataFile, spelt_columns
from ldastats._io.files.source import FileKind, FileOptions
from ldastats._io.files.typing_rules import (
    Role,
    header_of_data,
    types_for_copying,
    types_for_fitting,
)
from ldastats._io.writing import PathLike
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option

Names = str | Sequence[str]

_LARGEST_EXACT = 2**53


def read_data(
    path: PathLike,
    *,
    columns: Names | None = None,
    exclude: Names = (),
    response: str | None = None,
    categorical: Names = (),
    numeric: Names = (),
    na: str | float | Sequence[str | float] = (),
    not_na: Names = (),
    no_weights: bool = False,
    filetype: FileKind | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    sep: str | None = None,
    quote: Literal["double", "none"] | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    skip: int | None = None,
    no_header: bool = False,
    transpose: bool = False,
) -> pd.DataFrame:
    """Read delimited text, Excel, Parquet, SPSS, Stata, SAS or R data, as the command line does.

    A column that has a label for each of its codes becomes a categorical of those labels. The
    frame's ``attrs`` carry the file's ``"variable_labels"`` to any model that is fitted to it.

    Parameters
    ----------
    path : str or path
        The file.
    columns, exclude : list of str, optional
        The only columns to read, or some to leave out. An ambiguous cell in any column that is read
        is an error, so these spare you those that you will not use.
    response : str, optional
        The column of classes, whose codes become labels even if some have none.
    categorical, numeric : list of str, optional
        Columns whose values are levels, or are measurements though they look like codes.
    na, not_na : list, optional
        More marks or codes of a missing value; and usual ones, such as "NA", that are labels here.
    no_weights : bool
        Ignore an SPSS file's WEIGHT BY, which a model otherwise takes as its `freq_weights`.
    filetype, sheet, encoding, sep, quote, decimal, thousands, skip, no_header, transpose : optional
        How the file is laid out, as the flags of the same names say.

    Returns
    -------
    DataFrame
        Its index is any row names of the file's, or else counts from 0.

    Notes
    -----
    In R: the nearest is ``rio::import``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "d.csv").write_text("kind;size\\na;1,5\\nb;2,25\\n")
    ...     read_data(f"{folder}/d.csv")["size"].tolist()
    [1.5, 2.25]
    """
    options = FileOptions(
        filetype=filetype,
        sheet=None if sheet is None else str(sheet),
        encoding=encoding,
        sep=sep,
        quote=quote,
        decimal=decimal,
        thousands=thousands,
        skip=skip,
        no_header=no_header or None,
        transpose=transpose or None,
        numeric=_texts(numeric),
    )
    file = DataFile(os.fspath(path), options)
    table = file.table
    weights = None if no_weights else table.weights
    declared: dict[str, Role] = {} if response is None else {response: "classes"}
    declared |= dict.fromkeys(_texts(categorical), "levels")
    if both := [name for name in _texts(numeric) if declared.get(name) == "levels"]:
        problem = (
            f"{listing(both)} cannot be both ",
            Option("categorical"),
            " and ",
            Option("numeric"),
            ".",
        )
        raise InputError(problem)
    declared |= dict.fromkeys([*_texts(numeric), *filter(None, [weights])], "numbers")
    wanted = table.names if columns is None else [*_texts(columns), *declared]
    file.check_columns([*declared, *(name for name in _texts(exclude) if name not in table.names)])
    row_names = [
        name for name in table.set_aside if name not in [*declared, *_texts(columns or ())]
    ]
    names = [name for name in dict.fromkeys(wanted) if name not in [*_texts(exclude), *row_names]]
    roles = {name: declared.get(name, "unknown") for name in names}
    read = types_for_fitting(file, roles, _texts(na), _texts(not_na))
    if not table.is_typed and not no_header:
        header_of_data(names, read.survey)
    types = read.types | types_for_copying(file, row_names, as_values=True)
    marks = {name: column_type.marks for name, column_type in types.items()}
    (stored,) = file.stored_parts(marks, spelt_columns(types))
    frame = file.typed(stored, types, check_all=True)
    frame = frame.astype(dict.fromkeys(_whole_numbers(frame), int))
    frame = frame.set_index(row_names) if row_names else frame.reset_index(drop=True)
    return file_words.attached(frame, read.reading, weights)


def _texts(given: str | float | Sequence[str | float]) -> list[str]:
    """One name or several, as the command line would have them."""
    return (
        [str(given)] if isinstance(given, str | int | float | np.number) else list(map(str, given))
    )


def _whole_numbers(frame: pd.DataFrame) -> pd.Index:
    """The columns of numbers that are all whole, and so may be codes of classes or groups."""
    numbers = frame.select_dtypes(float)
    cells = numbers.to_numpy()
    return numbers.columns[((cells.round() == cells) & (abs(cells) < _LARGEST_EXACT)).all(axis=0)]

"""Writing scored rows as CSV or JSON, with every digit of every cell."""

import csv
import datetime
import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from types import SimpleNamespace
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ldastats._io.ahead import map_ahead
from ldastats._io.files.cells import distinct_cells
from ldastats._render.escape import csv_cell

_MANY_ROWS = 10_000
_PIECE_ROWS = 25_000
_TEXT = pa.large_string()


def write_rows(parts: Iterable[pd.DataFrame], row_format: str, file: TextIO) -> None:
    """Write the parts as one table. Nothing is written until the first part is ready."""
    if row_format == "json":
        _write_json(parts, file)
    else:
        _write_delimited(parts, "\t" if row_format == "tsv" else ",", file)


def _write_delimited(parts: Iterable[pd.DataFrame], delimiter: str, file: TextIO) -> None:
    """A header, and a line for each row."""
    writer = csv.writer(file, delimiter=delimiter, lineterminator="\n")
    for number, frame in enumerate(parts):
        if number == 0:
            writer.writerow(map(csv_cell, frame.columns))
        if len(frame) >= _MANY_ROWS and frame.shape[1] > 1 and find_spec("pyarrow"):
            file.writelines(_lines_by_arrow(frame, delimiter))
        else:
            columns = [_delimited_cells(column) for _, column in frame.items()]
            writer.writerows(zip(*columns, strict=True))


def _lines_by_arrow(frame: pd.DataFrame, delimiter: str) -> Iterator[str]:

    pieces = (
        frame.iloc[start : start + _PIECE_ROWS] for start in range(0, len(frame), _PIECE_ROWS)
    )
    return map_ahead(partial(lines_of, delimiter=delimiter, cells_of=_delimited_cells), pieces)


def _delimited_cells(column: pd.Series) -> list[object]:
    """A column's cells, with text that a spreadsheet will not run, and dates without midnight."""
    if column.dtype.kind in "biuf":
        return _cells(column)
    if column.dtype.kind == "M":
        return _cells(column.astype(str).where(column.notna()))
    places, distinct = distinct_cells(column)
    cells = [*map(csv_cell, distinct), None]
    return [cells[place] for place in places.tolist()]


def _write_json(parts: Iterable[pd.DataFrame], file: TextIO) -> None:
    """A list that has an object for each row."""
    for number, frame in enumerate(parts):
        columns = [_json_cells(column) for _, column in frame.items()]
        names = list(frame.columns)
        records = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
        text = json.dumps(records, separators=(",", ":"), allow_nan=False, default=_as_text)
        file.write(",\n" if number else "[")
        file.write(text[1:-1])
    file.write("]\n")


def _json_cells(column: pd.Series) -> list[object]:
    """A column's cells. JSON has no infinity, so that is null."""
    return _cells(
        column.mask(column.isin([np.inf, -np.inf])) if column.dtype.kind in "fO" else column
    )


def _as_text(value: object) -> str:
    """A value that JSON has no type for, such as a date or an exact decimal."""
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return str(value)


def _cells(column: pd.Series) -> list[object]:
    """A column as Python's values, which print with all their digits. Missing is None."""
    if column.dtype == np.float32:  # through text, or 0.1 would gain digits that it never had
        column = pd.Series(column.to_numpy().astype(str).astype(float))
    cells: list[object] = column.tolist()
    for place in np.flatnonzero(column.isna()):
        cells[place] = None
    return cells


def lines_of(
    frame: pd.DataFrame, delimiter: str, cells_of: Callable[[pd.Series], list[object]]
) -> str:
    """The rows of a table of several columns. `cells_of` gives the cells of any but floats."""
    columns = []
    for _, column in frame.items():
        if column.dtype == np.float64:
            columns.append(_floats(column.to_numpy()))
        else:
            places, distinct = pd.factorize(column)
            fields = _quoted([None, *cells_of(pd.Series(distinct))], delimiter)
            columns.append(pa.array(fields, _TEXT).take(places + 1))
    lines = pc.binary_join_element_wise(*columns, pa.scalar(delimiter, _TEXT))
    all_lines = pa.LargeListArray.from_arrays([0, len(lines)], lines)
    return pc.binary_join(all_lines, pa.scalar("\n", _TEXT))[0].as_py() + "\n"


def _quoted(cells: list[object], delimiter: str) -> list[str]:
    """Each cell as a field of a line."""
    lines: list[str] = []
    file = SimpleNamespace(write=lines.append)
    # An empty field would be quoted if it were alone on its line.
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(
        [cell, ""] for cell in cells
    )
    return [line.removesuffix(f"{delimiter}\n") for line in lines]


def _floats(values: np.ndarray) -> pa.Array:
    """Each float as `repr` prints it, and nothing for NaN."""
    texts = pa.array(values).cast(_TEXT)
    # Arrow has the same digits, but writes 1 for 1.0, 0.00001 for 1e-05 and 1e-7 for 1e-07.
    sizes = np.abs(values)
    is_alike = ((sizes < 1e-9) | (sizes >= 1e-4)) & (sizes < 1e9) & (values != np.floor(values))
    if is_alike.all():
        return texts
    places, bits = pd.factorize(values[~is_alike].view(np.int64))  # as bits, -0.0 is not 0.0
    printed = ["" if value != value else repr(value) for value in bits.view(float).tolist()]
    return pc.replace_with_mask(texts, ~is_alike, pa.array(printed, _TEXT).take(places))

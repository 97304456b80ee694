"""Writing scored rows as CSV or JSON, with every digit of every cell."""

import csv
import datetime
import json
from collections.abc import Iterable, Iterator
from functools import partial
from importlib.util import find_spec
from typing import TextIO

import numpy as np
import pandas as pd

from ldastats._io.ahead import map_ahead
from ldastats._io.files.cells import distinct_cells
from ldastats._render.escape import csv_cell

_MANY_ROWS = 10_000
_PIECE_ROWS = 25_000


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
    from ldastats.cli.arrow_lines import lines_of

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

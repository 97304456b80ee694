"""Many rows as lines of CSV, several times faster than the csv module. It needs pyarrow."""

import csv
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_TEXT = pa.large_string()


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

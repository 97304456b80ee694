"""Warnings of slips that are common in files, and that the model would take for data."""

from collections.abc import Sequence

import pandas as pd

from ldastats._io.files.cells import looks_numeric, spelling
from ldastats._io.files.data_file import Survey
from ldastats._messages import listing, warn
from ldastats.exceptions import DataWarning, Note

_SHARE_OF_STEPS = 0.8


def row_counters(first_rows: pd.DataFrame) -> list[Note]:
    """Warn of a numeric id: in sorted rows it would pass for a good predictor."""
    numbers = first_rows.select_dtypes("number").astype(float)
    counters = numbers.columns[(numbers.diff() == 1).mean() > _SHARE_OF_STEPS]
    if counters.empty:
        return []
    problem = f"Column {listing(counters)} counts the rows, like an id, yet is a predictor."
    return [warn(DataWarning, problem, "Leave it out with --exclude.", column=counters[0])]


def lone_rows(class_counts: pd.Series) -> list[Note]:
    """Warn of a class with one row: in a file it is usually a misprint, or a row of totals."""
    lone = class_counts.index[class_counts == 1]
    if lone.empty:
        return []
    problem = f"Class {listing(lone)} has only one row."
    return [warn(DataWarning, problem, "Remove it if it is a total or a misprint.")]


def header_of_data(responses: Sequence[str], survey: Survey) -> list[Note]:
    """Warn of a response that is named by one of its own values, unless the header is clear."""
    for name, column in survey.columns.items():
        if column.kind == "number" and not looks_numeric(name):
            return []
    for name in responses:
        if name in (spelling(cell).strip() for cell in survey.columns[name].counts):
            problem = (
                f"The response's name, {name!r}, is one of its own values, so the first row may "
                "be data and is not fitted."
            )
            remedy = "If there is no header, add --no-header and call the columns V1, V2 and so on."
            return [warn(DataWarning, problem, remedy, column=name)]
    return []

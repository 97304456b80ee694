"""Slips that are common in files, and that the model would take for data."""

from collections.abc import Sequence

import pandas as pd

from ldastats._io.files.cells import looks_numeric, spelling
from ldastats._io.files.data_file import Survey
from ldastats._messages import listing, warn
from ldastats.exceptions import DataWarning, InputError, Note


def lone_rows(class_counts: pd.Series) -> list[Note]:
    """Warn of a class with one row, which in a file is often a misprint."""
    lone = class_counts.index[class_counts == 1]
    if lone.empty:
        return []
    return [warn(DataWarning, f"Class {listing(lone)} has only one row, and is fitted from that.")]


def header_of_data(responses: Sequence[str], survey: Survey) -> None:
    """Refuse a response that is named by one of its own values, unless the header is clear."""
    for name, column in survey.columns.items():
        # Files that were joined repeat the header, which is then refused as text among numbers.
        others = {spelling(cell).strip() for cell in column.counts} - {name}
        holds_numbers = column.kind == "number" or (others and all(map(looks_numeric, others)))
        if holds_numbers and not looks_numeric(name):
            return
    for name in responses:
        if name in (spelling(cell).strip() for cell in survey.columns[name].counts):
            raise InputError(
                f"The response's name, {name!r}, is one of its own values, so the first row may "
                "be data.",
                "If there is no header, add --no-header and call the columns V1, V2 and so on. "
                "If there is one, rename that column.",
                column=name,
            )

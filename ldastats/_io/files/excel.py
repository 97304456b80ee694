"""Workbooks."""

import pandas as pd

from ldastats._io.files.cells import spelling
from ldastats._io.files.grid import GridTable
from ldastats._io.files.source import Source
from ldastats._io.files.table import Table
from ldastats._messages import listing
from ldastats.exceptions import InputError


def read_excel(source: Source) -> Table:
    """The table on the sheet that --sheet names, or on the only sheet that is not empty."""
    with pd.ExcelFile(source.readable()) as book:
        sheet = _chosen_sheet(book, source)
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
    return GridTable(source, cells.map(_cell).astype(object))


def _cell(value: object) -> object:
    """An error as an empty cell. A truth value as its word, since Python equates True and 1."""
    if pd.isna(value):
        return ""
    return spelling(value) if isinstance(value, bool) else value


def _chosen_sheet(book: pd.ExcelFile, source: Source) -> str:
    """The sheet's name. --sheet gives that, or its number."""
    wanted = source.options.sheet
    names = [str(name) for name in book.sheet_names]
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    if wanted in names:
        return wanted
    if wanted in by_number:
        return by_number[wanted]
    if len(names) > 1:
        names = [name for name in names if pd.read_excel(book, name, header=None).size] or names
    if wanted is None and len(names) == 1:
        return names[0]
    raise InputError(f"{source.name} has the sheets {listing(names)}: choose one with --sheet.")

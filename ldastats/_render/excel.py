"""Writing a page as an Excel workbook: a sheet for each table, whole and unrounded."""

import math
import re
from collections.abc import Iterable, Sequence
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.cell import Cell
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.worksheet.worksheet import Worksheet
from openpyxl.writer.excel import ExcelWriter

from ldastats._io.writing import PathLike, write_bytes
from ldastats._render.document import Document
from ldastats._render.table import Table, printable, width
from ldastats.exceptions import InputError

_MOST_ROWS = 1_048_000
_MOST_COLUMNS = 16_000
_LONGEST_NAME = 31
_NOT_IN_A_NAME = re.compile(r"[\[\]:*?/\\']")
_READ_AS_AN_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
_LARGEST_EXACT = 10**15
_USUAL_DIGITS = 4
_COLUMN_WIDTHS = (12, 50)  # in characters
_ROWS_MEASURED = 200
_BOLD = Font(bold=True)
_RIGHT = Alignment(horizontal="right")


def write(document: Document, path: PathLike) -> None:
    """Write the header and the notes on the first sheet, and then the tables."""
    for table in document.tables:
        _check_size(table)
    workbook = Workbook()
    workbook.properties.creator = None
    first = workbook.active
    first.title = "Summary"
    _put_row(first, 1, [document.title], is_heading=True)
    for row, fact in enumerate(document.facts.items(), 3):
        _, value = _put_row(first, row, fact)
        value.number_format = _number_format(value.value, None, document.digits)
        value.alignment = _RIGHT
    _fit_columns(first, [[name, value] for name, value in document.facts.items()])
    _put_lines(first, len(document.facts) + 4, document.numbered_notes())
    for table in document.tables:
        _fill(workbook.create_sheet(_sheet_name(table.title, workbook.sheetnames)), table)
    content = BytesIO()
    _InMemory(workbook, ZipFile(content, "w", ZIP_DEFLATED)).save()
    write_bytes(path, content.getvalue())


class _InMemory(ExcelWriter):  # type: ignore[misc]
    """openpyxl's own writer puts each sheet in a temporary file, which a failure leaves open."""

    def write_worksheet(self, sheet: Worksheet) -> None:
        writer = WorksheetWriter(sheet, BytesIO())
        writer.write()
        self._archive.writestr(sheet.path[1:], writer.read())
        self.manifest.append(sheet)


def _check_size(table: Table) -> None:
    rows, columns = table.frame.shape
    if rows > _MOST_ROWS or columns > _MOST_COLUMNS:
        raise InputError(
            f"The table {table.title!r} is {rows:,} x {columns:,}, which no Excel sheet can hold.",
            "Write CSV instead, or leave the table out.",
        )


def _sheet_name(title: str, taken: Iterable[str]) -> str:
    """A title as Excel allows it: short, with none of a few marks, and unique in any case."""
    plain = _NOT_IN_A_NAME.sub("", printable(title)).strip() or "Table"
    used = {"history", *(name.casefold() for name in taken)}
    name = plain[:_LONGEST_NAME]
    number = 1
    while name.casefold() in used:
        number += 1
        ending = f" ({number})"
        name = plain[: _LONGEST_NAME - len(ending)] + ending
    return name


def _fill(sheet: Worksheet, table: Table) -> None:
    """The title, the table from the third row, and under it the caption and the notes."""
    frame = table.frame
    levels = frame.index.nlevels
    headings = [*(name or "" for name in frame.index.names), *frame.columns]
    _put_row(sheet, 1, [table.title], is_heading=True)
    for cell in _put_row(sheet, 3, headings, is_heading=True)[levels:]:
        cell.alignment = _RIGHT
    specs = [table.formats.get(name) for name in frame.columns]
    shown = [headings]
    for row, (label, *values) in enumerate(frame.itertuples(name=None), 4):
        labels = list(label) if levels > 1 else [label]
        cells = _put_row(sheet, row, [*labels, *values])
        for cell, spec in zip(cells[levels:], specs, strict=True):
            cell.number_format = _number_format(cell.value, spec, table.digits)
        if row < _ROWS_MEASURED:
            shown.append([*labels, *values])
    _fit_columns(sheet, shown)
    sheet.freeze_panes = sheet.cell(4, levels + 1)
    _put_lines(sheet, len(frame) + 5, [line for line in (table.caption, *table.notes) if line])


def _put_lines(sheet: Worksheet, first_row: int, lines: Sequence[str]) -> None:
    for row, line in enumerate(lines, first_row):
        _put_row(sheet, row, [line])


def _put_row(
    sheet: Worksheet, row: int, values: Iterable[object], *, is_heading: bool = False
) -> list[Cell]:
    cells = []
    for column, value in enumerate(values, 1):
        content = _content(value)
        cell = sheet.cell(row, column, content)
        if isinstance(content, str):
            cell.data_type = "s"  # never a formula or an error, whatever it starts with
        if is_heading:
            cell.font = _BOLD
        cells.append(cell)
    return cells


def _content(value: object) -> str | float | None:
    """A value as a cell can hold it: a number if Excel has that number, and otherwise text."""
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if value is None or value is pd.NA or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int) and abs(value) < _LARGEST_EXACT:
        return value
    return _READ_AS_AN_ESCAPE.sub("_x005F_", printable(value)) or None


def _number_format(value: object, spec: str | None, digits: int | None) -> str:
    """How a number is displayed. One that would show as zero gets an exponent."""
    if not isinstance(value, float) or (spec == "count" and value.is_integer()):
        return "General"
    digits = _USUAL_DIGITS if digits is None else digits
    fixed = f"{0:.{digits}f}"
    return f"{fixed}E+00" if value and not round(value, digits) else fixed


def _fit_columns(sheet: Worksheet, rows: Sequence[Sequence[object]]) -> None:
    least, most = _COLUMN_WIDTHS
    for column, values in enumerate(zip(*rows, strict=True), 1):
        texts = (f"{each:.6f}" if isinstance(each, float) else printable(each) for each in values)
        needed = max(map(width, texts)) + 2
        sheet.column_dimensions[get_column_letter(column)].width = min(max(needed, least), most)

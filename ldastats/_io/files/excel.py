"""Workbooks."""

import re
from collections.abc import Iterator

import pandas as pd

from ldastats._io.files.cells import spelling
from ldastats._io.files.grid import GridTable, Merge
from ldastats._io.files.source import FileSource
from ldastats._io.files.table import FileTable
from ldastats._messages import listing
from ldastats.exceptions import InputError

_MERGED_RANGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def read_excel(source: FileSource) -> FileTable:
    """The table on the sheet that --sheet names, or on the only sheet that is not empty."""
    engines = (
        "io.excel.xlsx.reader",
        "openpyxl",
        "io.excel.xls.reader",
        "xlrd",
        "io.excel.ods.reader",
        "odf",
    )
    with pd.option_context(*engines), pd.ExcelFile(source.readable()) as book:
        sheet = _chosen_sheet(book, source)
        cells = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False)
        merges = list(_MERGES_BY_ENGINE[book.engine](book, sheet, source))
    return GridTable(source, cells.map(_cell).astype(object), merges=merges)


def _merges_in_xlsx(book: pd.ExcelFile, sheet: str, source: FileSource) -> Iterator[Merge]:
    """openpyxl lists them only by loading every cell of every sheet, so the XML is searched."""
    from openpyxl.utils import range_boundaries

    with book.book[sheet]._get_source() as xml:  # noqa: SLF001
        references = _MERGED_RANGE.findall(xml.read())
    for reference in references:
        left, top, right, bottom = range_boundaries(reference.decode())
        yield Merge(range(top - 1, bottom), range(left - 1, right))


def _merges_in_xls(book: pd.ExcelFile, sheet: str, source: FileSource) -> Iterator[Merge]:
    """xlrd lists them only when it is asked for the formatting."""
    with pd.ExcelFile(source.readable(), engine_kwargs={"formatting_info": True}) as formatted:
        for top, bottom, left, right in formatted.book.sheet_by_name(sheet).merged_cells:
            yield Merge(range(top, bottom), range(left, right))


def _merges_in_ods(book: pd.ExcelFile, sheet: str, source: FileSource) -> Iterator[Merge]:
    """The first cell of each says how far it spans. Like rows and cells are stored only once."""
    from odf import element, namespaces, table

    def count(node: element.Element, what: str) -> int:
        return int(node.attributes.get((namespaces.TABLENS, f"number-{what}"), 1))

    sheets = book.book.getElementsByType(table.Table)
    top = 0
    for row in sheets[book.sheet_names.index(sheet)].getElementsByType(table.TableRow):
        left = 0
        for cell in row.childNodes:
            if cell.nodeType == cell.ELEMENT_NODE:
                height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
                if height * width > 1:
                    yield Merge(range(top, top + height), range(left, left + width))
                left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")


_MERGES_BY_ENGINE = {"openpyxl": _merges_in_xlsx, "xlrd": _merges_in_xls, "odf": _merges_in_ods}


def _cell(value: object) -> object:
    """An error as an empty cell. A truth value as its word, since Python equates True and 1."""
    if pd.isna(value):
        return ""
    return spelling(value) if isinstance(value, bool) else value


def _chosen_sheet(book: pd.ExcelFile, source: FileSource) -> str:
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

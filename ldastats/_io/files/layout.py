"""The layout of a table as people save it, in text or in a sheet: its header and row names."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ldastats._data.reading import Reading
from ldastats._io.files.cells import USUAL_MARKS, NumberStyle, looks_numeric
from ldastats._io.files.source import FileOptions, FileSource
from ldastats._io.files.table import FileTable
from ldastats._messages import listing, plural
from ldastats.exceptions import Note

TextRows: TypeAlias = Sequence[Sequence[str]]

SAMPLE_ROWS = 500
_MOST_HEADER_ROWS = 10


class UntypedTable(FileTable):
    """A table whose header has to be found, and whose cells may be anything."""

    usual_marks = USUAL_MARKS
    is_typed = False

    def __init__(self, source: FileSource) -> None:
        super().__init__()
        self.source = source
        options = source.options
        self.number_style = NumberStyle(options.stated_decimal or ".", options.thousands)
        self.has_settled_marks = options.stated_decimal is not None
        self._row_starts: list[str] = []
        self._other_headers: dict[tuple[str, int], set[str]] = {}

    def find_start(self, rows: TextRows, unit: str) -> int:
        """The first row that is nearly as full as the data: a title fills only a cell or two."""
        options = self.source.options
        filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
        widths = Counter(count for count in filled[options.skip :] if count)
        if not widths:
            raise self.source.no_rows()
        usual = max(widths, key=lambda width: (widths[width], width))
        least = max(usual - 1 - usual // 5, 2)
        # A first row of data may have many gaps, and must not be taken for a title.
        if options.skip is not None or options.no_header or usual == 1:
            least = 1
        start = next(row for row in range(options.skip or 0, len(rows)) if filled[row] >= least)
        if start and options.skip is None:
            self.note(Note(f"Skipped {plural(start, unit)} above the header."))
        for place, row in enumerate(rows[: start + _MOST_HEADER_ROWS]):
            names = [" ".join(cell.split()) for cell in row if cell.strip()]
            is_mostly_words = sum(map(looks_numeric, names)) < len(names) / 2
            if place != start and is_mostly_words and len(set(names)) == len(names) > 1:
                self._other_headers[unit, place] = set(names)
        return start

    def name_columns(self, rows: TextRows) -> list[str]:
        """Name every column of rows that begin at the table's start. Empty ones are not listed."""
        has_header = not self.source.options.no_header
        body = [row for row in rows[int(has_header) :] if any(cell.strip() for cell in row)]
        if has_header:
            header = [" ".join(cell.split()) for cell in full_header(rows[0], body)]
        else:
            header = [""] * max(map(len, body))
        has_data = np.zeros(len(header), bool)
        for row in body:
            has_data[: len(row)] |= np.array(
                [bool(cell.strip()) for cell in row[: len(header)]], bool
            )
        used = [place for place, name in enumerate(header) if name or has_data[place]]
        if has_header:
            names = [name or f"column {place + 1}" for place, name in enumerate(header)]
        else:
            used = list(range(used[-1] + 1))
            names = [f"V{place + 1}" for place in range(len(header))]
        self.names = [names[place] for place in used]
        first = used[0]
        if has_header and not header[first]:
            self.set_aside.append(names[first])
            self.note(Note("The first column has no name, and was taken as row names."))
        self._row_starts = [row[first].strip() for row in rows if len(row) > first]
        return names

    def read_numbers_as(self, reading: Reading) -> None:
        fit = FileOptions(decimal=reading.decimal or None, thousands=reading.thousands or None)
        if self.has_settled_marks or self.number_style.thousands or fit == FileOptions():
            return
        style = NumberStyle(fit.stated_decimal or self.number_style.decimal, fit.thousands)
        cells = list({cell for column in self.first_cells.values() for cell in column})
        own, as_fitted = self.number_style.numbers(cells), style.numbers(cells)
        is_two_numbers = np.isfinite(own) & np.isfinite(as_fitted) & (own != as_fitted)
        is_written_otherwise = np.isfinite(own) & np.isnan(as_fitted)
        # A file that is plainly written another way, as with 2.29 and no 1.500, keeps its own.
        if is_two_numbers.any() or not is_written_otherwise.any():
            self.number_style = style
            self.has_settled_marks = fit.stated_decimal is not None

    def advice_on_layout(self, wanted: Sequence[str]) -> str:
        if self.source.options.transpose:
            return ""
        for (unit, above), names in self._other_headers.items():
            if names.issuperset(wanted) and not self.source.options.no_header:
                return (
                    f"{unit.capitalize()} {above + 1} has {listing(wanted)}: if that is the "
                    f"header, add --skip {above}."
                )
        row_names = [cell for cell in self._row_starts if cell]
        names_rows = len(set(row_names)) == len(row_names) > 1
        if names_rows and not all(map(looks_numeric, row_names[1:])):
            for name in wanted:
                if name in row_names:
                    return f"{name!r} names a row: if each row is a variable, add --transpose."
        if sum(map(looks_numeric, self.names)) >= len(self.names) / 2:
            return (
                "The first row looks like data: if there is no header, add --no-header and call "
                "the columns V1, V2 and so on."
            )
        return ""


def full_header(header: Sequence[str], body: TextRows) -> list[str]:
    """A header as wide as the rows below it, with "" for a column that has no name."""
    names = list(header)
    one_short = all(len(row) == len(names) + 1 for row in body)
    if one_short and any(row[-1] for row in body):
        names.insert(0, "")  # R writes no name above its row names
    only_padded = [row for row in body if not any(row[len(names) :])]
    width = max(map(len, only_padded), default=0)
    return names + [""] * (width - len(names))

"""The layout of a table as people save it, in text or in a sheet: its header and row names."""

from collections import Counter
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from ldastats._io.files.cells import USUAL_MARKS, NumberStyle, looks_numeric
from ldastats._io.files.source import Source
from ldastats._io.files.table import Table
from ldastats._messages import plural
from ldastats.exceptions import Note

TextRows: TypeAlias = Sequence[Sequence[str]]

SAMPLE_ROWS = 500


class UntypedTable(Table):
    """A table whose header has to be found, and whose cells may be anything."""

    usual_marks = USUAL_MARKS
    is_typed = False

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        options = source.options
        self.number_style = NumberStyle(options.stated_decimal or ".", options.thousands)
        self._first_cells: list[str] = []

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
        self._first_cells = [row[first].strip() for row in rows if len(row) > first]
        return names

    def advice_on_layout(self, wanted: Sequence[str]) -> str:
        if self.source.options.transpose:
            return ""
        row_names = [cell for cell in self._first_cells if cell]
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

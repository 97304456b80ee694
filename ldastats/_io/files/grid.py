"""A grid of cells in memory: a sheet, or a text file that is to be transposed."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from ldastats._io.files.cells import looks_numeric, spelling
from ldastats._io.files.layout import SAMPLE_ROWS, UntypedTable
from ldastats._io.files.source import Source
from ldastats._io.files.table import numbered
from ldastats.exceptions import Note


class GridTable(UntypedTable):
    """Cells of any kind, with "" for an empty one. The table begins at row `start`, if known."""

    def __init__(self, source: Source, cells: pd.DataFrame, start: int | None = None) -> None:
        super().__init__(source)
        options = source.options
        if start is None:
            start = self.find_start(_spelt(cells.head(SAMPLE_ROWS + (options.skip or 0))), "row")
        cells = cells.iloc[start:]
        if options.transpose:
            cells = cells.loc[:, cells.ne("").any()].T
            start = 0
        # One more row stands for all the rest, so that no column is taken to be empty in error.
        rest = ["0" if is_used else "" for is_used in cells.iloc[SAMPLE_ROWS:].ne("").any()]
        names = self.name_columns([*_spelt(cells.head(SAMPLE_ROWS)), rest])
        header_rows = 0 if options.no_header else 1
        body = cells.iloc[header_rows:].set_axis(pd.Index(names, dtype=object), axis=1)
        self._body = numbered(body.mask(body == ""), start + header_rows + 1)
        if options.transpose and not self.set_aside:
            self._set_ids_aside()

    def _set_ids_aside(self) -> None:
        """Before it is transposed, a table often has a header that names its cases."""
        ids = self._body.iloc[:, 0].dropna()
        if len(ids) > 1 and ids.is_unique and not all(map(looks_numeric, ids)):
            name = self._body.columns[0]
            self.set_aside.append(name)
            self.note(Note(f"The first row, {name!r}, was taken as the names of the cases."))

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        yield self._body.infer_objects()


def _spelt(cells: pd.DataFrame) -> list[list[str]]:
    """The rows as text."""
    return [list(map(spelling, row)) for row in cells.to_numpy().tolist()]

"""A grid of cells in memory: a sheet, or a text file that is to be transposed."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._io.files.cells import looks_numeric, spelling
from ldastats._io.files.layout import SAMPLE_ROWS, UntypedTable
from ldastats._io.files.source import FileOptions, FileSource
from ldastats._io.files.table import numbered
from ldastats.exceptions import Note


@dataclass(frozen=True)
class Merge:
    """Cells that a sheet shows as one, by their places from 0. Only the first holds the value."""

    rows: range
    columns: range


class GridTable(UntypedTable):
    """Cells of any kind, with "" for an empty one. The table begins at row `start`, if known."""

    def __init__(
        self,
        source: FileSource,
        cells: pd.DataFrame,
        start: int | None = None,
        merges: Sequence[Merge] = (),
    ) -> None:
        super().__init__(source)
        options = source.options
        if start is None:
            top = _unmerged(cells.head(SAMPLE_ROWS + (options.skip or 0)), merges, options, None)
            start = self.find_start(_spelt(top), "row")
        cells = _unmerged(cells, merges, options, start).iloc[start:]
        if options.transpose:
            cells = cells.loc[:, cells.ne("").any()].T
            start = 0
        # One more row stands for all the rest, so that no column is taken to be empty in error.
        rest = ["0" if is_used else "" for is_used in cells.iloc[SAMPLE_ROWS:].ne("").any()]
        names = self.name_columns([*_spelt(cells.head(SAMPLE_ROWS)), rest])
        header_rows = 0 if options.no_header else 1
        body = cells.iloc[header_rows:].set_axis(pd.Index(names, dtype=object), axis=1)
        self._body = numbered(body.mask(body == ""), start + header_rows + 1)
        first_rows = self._body.head(SAMPLE_ROWS).to_numpy(object)
        for name, column in zip(names, first_rows.T.tolist(), strict=True):
            self.first_cells[name] = [cell for cell in column if isinstance(cell, str)]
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


def _unmerged(
    cells: pd.DataFrame, merges: Sequence[Merge], options: FileOptions, start: int | None
) -> pd.DataFrame:
    """Give each merged cell's value to the cases that it spans, in a table that begins at `start`.

    Merging is also layout. It never makes a row or a column of an empty one, and it does not
    spread a title, a footnote or a header over the data.
    """
    if not merges:
        return cells
    grid = cells.to_numpy(object, copy=True)
    is_filled = grid != ""
    in_rows, in_columns = is_filled.sum(axis=1), is_filled[start:].sum(axis=0)
    for merge in merges:
        rows = [row for row in merge.rows if row < len(in_rows) and in_rows[row]]
        columns = [at for at in merge.columns if at < len(in_columns) and in_columns[at]]
        if rows[:1] != [merge.rows.start] or columns[:1] != [merge.columns.start]:
            continue  # it holds nothing, or lies above the table
        value = grid[rows[0], columns[0]]
        if options.transpose:
            is_remark = in_rows[rows[0]] == 1
            columns = columns[:1] if is_remark else columns
        elif start is None:
            columns = columns[:1]
        elif start in rows and not options.no_header:
            rows, columns = [start], columns[:1]
        elif isinstance(value, str):  # a label reaches only the columns that have it elsewhere
            columns = [at for at in columns if at == columns[0] or value in grid[:, at]]
        grid[np.ix_(rows, columns)] = value
    return pd.DataFrame(grid, cells.index, cells.columns, dtype=object)


def _spelt(cells: pd.DataFrame) -> list[list[str]]:
    """The rows as text."""
    return [list(map(spelling, row)) for row in cells.to_numpy().tolist()]

"""A user's file: its columns, a survey of them, and their values once they have types."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from ldastats._data.columns import missing_columns
from ldastats._data.frames import gaps_in, rows_without
from ldastats._io.files.cells import Marks, distinct_cells, is_native, spread, without_marks
from ldastats._io.files.column_types import ColumnType
from ldastats._io.files.kept_parts import KeptParts, PartsOnDisk
from ldastats._io.files.source import FileOptions, FileSource
from ldastats._io.files.survey import ColumnSurvey
from ldastats._io.files.table import FileTable
from ldastats._io.files.thousands import GroupingCheck
from ldastats._messages import listing
from ldastats._progress import each_with_progress
from ldastats.exceptions import InputError

_LARGE_BYTES = 200_000_000
_PART_CELLS = 2_000_000
_FEWEST_PART_ROWS = 1000


@dataclass(frozen=True)
class Survey:
    """Some columns over the whole file."""

    columns: dict[str, ColumnSurvey]
    rows: int
    complete_rows: int


class DataFile:
    """A file that is read whole, or `part_rows` rows at a time, to the same values.

    A row of empty cells is left out, unless it `keeps_empty_rows`.
    """

    def __init__(self, path: str, options: FileOptions | None = None) -> None:
        self.source = FileSource(path, options or FileOptions())
        with self.source.explained():
            self.table = _read_table(self.source)
        self.part_rows: int | None = None
        self.keeps_empty_rows = False
        self._kept = KeptParts(())

    @property
    def usual_part_rows(self) -> int | None:
        """The rows of a part that has a few million cells, or None if the file is read whole."""
        if not self.table.can_stream or self.source.size <= _LARGE_BYTES:
            return None
        return max(_PART_CELLS // max(len(self.table.names), 1), _FEWEST_PART_ROWS)

    def check_columns(self, wanted: Sequence[str]) -> None:
        """Refuse a name that no column has, or that several have."""
        occurrences = Counter(self.table.names)
        absent = [name for name in wanted if not occurrences[name]]
        repeated = [name for name in dict.fromkeys(wanted) if occurrences[name] > 1]
        if not absent and not repeated:
            return
        advice = self.table.advice_on_layout(absent or wanted)
        if absent:
            raise missing_columns(absent, self.table.names, advice)
        raise InputError(
            f"The header of {self.source.name} has {listing(repeated)} more than once.",
            advice or "Rename those columns. If that is not the header, use --skip or --no-header.",
            column=repeated[0],
        )

    def stored_parts(
        self, marks: Mapping[str, Marks], as_text: Collection[str], *, read_again: bool = False
    ) -> Iterator[pd.DataFrame]:
        """The cells of the columns that `marks` names.

        A whole file is parsed only once. So is streamed text that is going to be `read_again`.
        """
        names = list(marks)
        if self._kept.has(names, as_text):
            return (part[names] for part in self._kept)
        parts = self._read(marks, as_text)
        if self.part_rows is None:
            self._kept = KeptParts(as_text)
        elif read_again and not self.table.is_typed:
            self._kept = PartsOnDisk(as_text)
        else:
            return parts
        return self._kept.keeping(parts)

    def _read(self, marks: Mapping[str, Marks], as_text: Collection[str]) -> Iterator[pd.DataFrame]:
        """One pass over the file."""
        names = list(marks)
        self.check_columns(names)
        numeric = {name: marks[name] for name in names if name not in as_text}
        grouping = GroupingCheck(self.table, numeric, self.part_rows)
        with self.source.explained():
            for frame in self.table.parts(names, as_text, self.part_rows):
                grouping.check(frame)
                if not self.table.is_typed:
                    frame = self._without_empty_rows(frame, marks)
                yield frame[names]

    def _without_empty_rows(self, frame: pd.DataFrame, marks: Mapping[str, Marks]) -> pd.DataFrame:
        """Leave out the rows that hold nothing in any column, used or not."""
        usual = frozenset(self.table.usual_marks)
        empty = np.arange(len(frame))
        for name, column in frame.items():
            cells = column.iloc[empty] if len(empty) < len(column) else column
            if is_native(cells):
                empty = empty[cells.isna().to_numpy()]
            else:
                blanks = Marks(usual & (marks[name].texts | {""}) if name in marks else usual)
                places, distinct = distinct_cells(cells)
                is_blank = blanks.found_in(distinct, self.table.number_style)
                empty = empty[spread(is_blank, places, True)]
            if not len(empty):
                return frame
        rows = frame.index[empty]
        return frame.drop(index=self.table.spacers(rows) if self.keeps_empty_rows else rows)

    def unmarked(self, column: pd.Series, marks: Marks) -> pd.Series:
        """A stored column with its marks made missing."""
        try:
            return without_marks(column, marks, self.table.number_style, self.table.is_padded)
        except TypeError:
            raise InputError(
                f"Column {column.name!r} holds lists or records.",
                "Leave it out with --exclude.",
                column=str(column.name),
            ) from None

    def survey(
        self, marks: Mapping[str, Marks], labelled: Collection[str], *, by_column: bool = False
    ) -> Survey:
        """Look at every row of these columns. The `labelled` ones are counted as they are spelt.

        A cell is used if its row is complete, or `by_column`, whatever the rest of its row holds.
        """
        survey = self._survey(marks, labelled, by_column)
        # A part that held only numbers or truth values has lost their spelling, or that of NA.
        mixed = [
            name
            for name, column in survey.columns.items()
            if column.kind == "text"
            and name not in labelled
            and not (column.is_counted and self.table.keeps_spelling(name))
        ]
        if not mixed:
            return survey
        self._kept = KeptParts(())
        return self._survey(marks, {*labelled, *mixed}, by_column)

    def _survey(
        self, marks: Mapping[str, Marks], labelled: Collection[str], by_column: bool
    ) -> Survey:
        """One pass of the survey."""
        surveys = {name: ColumnSurvey() for name in marks}
        rows = 0
        complete_rows = 0
        parts = self.stored_parts(marks, labelled, read_again=True)
        for frame in each_with_progress(parts, "Reading parts"):
            rows += len(frame)
            stored = dict(frame.items())
            columns = {name: self.unmarked(stored[name], marks[name]) for name in marks}
            gaps = {name: gaps_in(column) for name, column in columns.items()}
            complete = rows_without(() if by_column else gaps.values(), len(frame))
            complete_rows += int(complete.sum())
            for name, column in columns.items():
                has_labels = name in labelled or name in self.table.value_labels
                style = self.table.number_style
                used = rows_without([gaps[name]], len(frame)) if by_column else complete
                surveys[name].add(column, gaps[name], used, style, has_labels)
                if not (self.table.is_typed or is_native(column) or gaps[name] is None):
                    surveys[name].add_marks(stored[name][gaps[name]])
                if self.table.is_typed and isinstance(stored[name].dtype, pd.CategoricalDtype):
                    surveys[name].categories = stored[name].dtype
        if not rows:
            raise self.source.no_rows()
        return Survey(surveys, rows, complete_rows)

    def parts(
        self, types: Mapping[str, ColumnType], *, check_all: bool = False
    ) -> Iterator[pd.DataFrame]:
        """The values of these columns."""
        marks = {name: column_type.marks for name, column_type in types.items()}
        for frame in self.stored_parts(marks, spelt_columns(types)):
            yield self.typed(frame, types, check_all=check_all)

    def typed(
        self, frame: pd.DataFrame, types: Mapping[str, ColumnType], *, check_all: bool = False
    ) -> pd.DataFrame:
        """The values of some columns of a stored part.

        A cell must fit its type if its row is complete, or with `check_all` in any row.
        """
        columns = {name: self.unmarked(frame[name], types[name].marks) for name in types}
        complete = cache(partial(_complete_rows, columns.values(), len(frame)))
        values = {}
        for name, column in columns.items():
            must_fit = partial(_complete_rows, [column], len(frame)) if check_all else complete
            values[name] = types[name].read(column, must_fit, self.table.number_style)
        return pd.DataFrame(values, frame.index, copy=False)


def spelt_columns(types: Mapping[str, ColumnType]) -> set[str]:
    """The columns whose values depend on how their cells are spelt."""
    return {name for name, column_type in types.items() if column_type.kind in ("label", "value")}


def _complete_rows(columns: Iterable[pd.Series], rows: int) -> np.ndarray:
    """Which rows have no gap in these columns."""
    return rows_without(map(gaps_in, columns), rows)


def _read_table(source: FileSource) -> FileTable:
    """Hand the file to its reader. Only that one is imported: some are slow, or are extras."""
    if source.kind == "text":
        from ldastats._io.files.text import read_text

        return read_text(source)
    if source.kind == "excel":
        from ldastats._io.files.excel import read_excel

        return read_excel(source)
    if source.kind == "parquet":
        from ldastats._io.files.parquet import ParquetTable

        return ParquetTable(source)
    if source.kind == "r":
        from ldastats._io.files.r_frames import RTable

        return RTable(source)
    from ldastats._io.files.statistical import StatisticalTable

    return StatisticalTable(source)

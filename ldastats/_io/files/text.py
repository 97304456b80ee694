"""Delimited text. Its first lines give the layout, and pandas reads the cells."""

import io
import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import zip_longest

import numpy as np
import pandas as pd

from ldastats._io.ahead import one_ahead
from ldastats._io.files import dialect
from ldastats._io.files.cells import (
    NumberStyle,
    as_categorical,
    is_native,
    looks_numeric,
    may_be_grouped,
    spread,
    truth_value,
)
from ldastats._io.files.grid import GridTable
from ldastats._io.files.layout import SAMPLE_ROWS, UntypedTable
from ldastats._io.files.source import FileSource
from ldastats._io.files.table import FileTable, numbered
from ldastats._io.files.text_lines import LinesOfRows, lines_of
from ldastats._messages import plural
from ldastats.exceptions import DataWarning, InputError, Note

_SAMPLE_CHARACTERS = 2_000_000
_FEWEST_SAMPLE_ROWS = 20
_LONG_BYTES = 5_000_000
_LINE_BREAK = re.compile(r"\r\n?|\n")


@cache
def _exact_decimals() -> dict[str, str]:
    """What pandas needs to read every digit. Older versions stop at 17, counting leading zeros."""
    small = "0.000000000000001234567"
    is_exact = pd.read_csv(io.StringIO(small), header=None).iat[0, 0] == float(small)
    return {} if is_exact else {"float_precision": "round_trip"}


def read_text(source: FileSource) -> FileTable:
    """The table of a text file. One that is transposed has to be read whole."""
    text = TextTable(source)
    return text.transposed() if source.options.transpose else text


class TextTable(UntypedTable):
    """A text file with a row on each line."""

    can_stream = True

    def __init__(self, source: FileSource) -> None:
        super().__init__(source)
        options = source.options
        lines = self._first_lines()
        self._dialect = dialect.find_dialect(lines, options)
        delimiter = self._dialect.delimiter
        rows = list(self._dialect.rows(lines))
        start = self.find_start(rows, "line")
        self._notes_on_start = list(self.notes)
        self._all_names = self.name_columns(rows[start:])
        self._header = None if options.no_header else rows[start]
        self._lines_above = start if options.no_header else start + 1
        self._sample = rows[self._lines_above :]
        columns = zip_longest(*self._sample, fillvalue="")
        self.first_cells = dict(zip(self._all_names, columns, strict=False))
        self._width = len(self._all_names) - self._all_names[::-1].index(self.names[-1])
        self._rows = LinesOfRows(source, self._dialect, self._lines_above, self._width)
        self._has_sound_spacing = delimiter != dialect.SPACES
        self._has_sound_ending = False
        paddings = (f"{delimiter} ", f" {delimiter}")
        self.is_padded = any(padding in lines[start] for padding in paddings)
        self._doubtful_mark = None
        if options.stated_decimal is None:
            decimal, self._doubtful_mark = dialect.find_decimal_mark(self._sample, delimiter)
            self.number_style = NumberStyle(decimal, options.thousands)

    def _first_lines(self) -> list[str]:
        """Enough lines to show the layout."""
        skipped = self.source.options.skip or 0
        lines: list[str] = []
        characters = 0
        for line in lines_of(self.source):
            lines.append(line)
            characters += len(line)
            is_wide = characters > _SAMPLE_CHARACTERS
            if len(lines) - skipped >= (_FEWEST_SAMPLE_ROWS if is_wide else SAMPLE_ROWS):
                break
        return lines

    @cached_property
    def _worded(self) -> set[str]:
        """The columns that begin with a word. pandas must leave them their NA, which may be one."""
        worded = set()
        for name, cells in self.first_cells.items():
            first = next((cell for cell in cells if cell.strip() not in self.usual_marks), "0")
            if not looks_numeric(first) and truth_value(first) is None:
                worded.add(name)
        return worded

    @cached_property
    def _blank_lines(self) -> list[int]:
        """In a file of one column, a blank line is a row whose cell is empty."""
        return self._rows.blank_lines() if self._width > 1 else []

    def keeps_spelling(self, name: str) -> bool:
        return name in self._worded

    def spacers(self, empty_rows: pd.Index) -> pd.Index:
        return empty_rows.intersection(self._blank_lines)

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        self._check_decimal_mark([name for name in names if name not in as_text])
        spelt = {*as_text, *self._worded}
        places = [place for place, name in enumerate(self._all_names) if name in spelt]
        for frame in self._read(set(places), rows):
            frame.columns = pd.Index(self._all_names, dtype=object)
            self._check_unlisted_columns(frame)
            yield frame

    def transposed(self) -> GridTable:
        """The table that has a column for each line of this one."""
        width = len(self._all_names)
        self._check_decimal_mark(self._all_names)
        (frame,) = self._read(range(width), None)
        rows = frame.astype(object).fillna("").to_numpy().tolist()
        if self._header is not None:
            corner = [""] if len(self._header) < width and self.set_aside else []
            header = [*corner, *self._header]
            rows.insert(0, header + [""] * (width - len(header)))
        table = GridTable(self.source, pd.DataFrame(rows, dtype=object), start=0)
        table.number_style = self.number_style
        table.has_settled_marks = self.has_settled_marks
        table.is_padded = self.is_padded
        table.notes[:0] = self._notes_on_start
        return table

    def _read(self, as_text: Collection[int], rows: int | None) -> Iterator[pd.DataFrame]:
        """The rows below the header, with columns numbered from 0."""
        line = self._lines_above + 1
        for frame in self._parse(as_text, rows):
            self._check_width(frame, line)
            frame = numbered(frame.iloc[:, :-1], line, "line")
            for place, column in frame.items():
                if not is_native(column):
                    frame[place] = self._parsed(column, is_spelt=place in as_text)
            self._check_quotes(frame)
            self._check_short_rows(frame)
            line += len(frame)
            yield frame

    def _parsed(self, column: pd.Series, is_spelt: bool) -> pd.Categorical | np.ndarray:
        """Cells that pandas left as text. It would take a grouping mark anywhere, as in 2.29."""
        cells = as_categorical(column)
        if is_spelt or self.number_style.thousands is None:
            return cells
        numbers = self.number_style.numbers(cells.categories)
        return cells if np.isnan(numbers).any() else spread(numbers, cells.codes, np.nan)

    def _parse(self, as_text: Collection[int], rows: int | None) -> Iterator[pd.DataFrame]:
        """pandas' reading of the rows. In each part, a column has cells of one kind."""
        # Some versions of pandas cut short a long row that begins a block. A spare column shows it.
        spare = len(self._all_names)
        places = range(spare + 1)
        as_text = {*as_text, spare}
        marks = list(self.usual_marks)
        read_csv = partial(
            pd.read_csv,
            encoding=self.source.encoding,
            sep=self._dialect.delimiter,
            quoting=self._dialect.quoting,
            header=None,
            names=places,
            skip_blank_lines=False,
            skipinitialspace=self.is_padded,
            decimal=self.number_style.decimal,
            keep_default_na=False,
            na_values={place: [""] if place in as_text else marks for place in places},
            dtype=dict.fromkeys(as_text, object),
            low_memory=False,  # or pandas would guess types anew every few thousand rows
            **_exact_decimals(),
        )
        if rows is None:
            yield self._parse_whole(partial(read_csv, skiprows=self._lines_above))
            return
        # Skipping any line slows pandas on every other, so a header is read and thrown away.
        header_rows = 0 if self._header is None else 1
        skipped = self._lines_above - header_rows
        with read_csv(self.source.readable(), skiprows=skipped, chunksize=rows) as frames:
            if header_rows:
                frames.get_chunk(header_rows)
            yield from one_ahead(frames)

    def _parse_whole(self, read_csv: Callable[..., pd.DataFrame]) -> pd.DataFrame:
        """Every row. pandas reads a long file several times faster in blocks, each typed alone."""
        if self.source.size > _LONG_BYTES and len(self._sample) > _FEWEST_SAMPLE_ROWS:
            first_rows = read_csv(self.source.readable(), nrows=len(self._sample))
            is_numeric = {
                place: column.dtype.kind in "iuf" and column.notna().any()
                for place, column in first_rows.items()
            }
            as_text = {place: object for place, marked in is_numeric.items() if not marked}
            with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
                frame = read_csv(self.source.readable(), dtype=as_text, low_memory=True)
            # Text further down a column that began with numbers leaves blocks of both.
            if all(frame[place].dtype.kind in "iuf" for place in frame if place not in as_text):
                return frame
        return read_csv(self.source.readable())

    def _check_width(self, frame: pd.DataFrame, line: int) -> None:
        """Refuse a row that fills the spare column, or whose excess pandas takes as an index."""
        is_long = frame.iloc[:, -1].notna().to_numpy()
        if isinstance(frame.index, pd.RangeIndex):
            if not is_long.any():
                return
            line += int(is_long.argmax())
        raise InputError(
            f"{self.source.name} has more cells on line {line} than in its header.",
            "Mend that line, or set --sep or --skip.",
            row=line,
        )

    def _check_short_rows(self, frame: pd.DataFrame) -> None:
        """A gap in the last column may be a cell that is not there. The file is checked once."""
        gaps = frame[self._width - 1].isna().to_numpy()
        if gaps[-1:].any() and not self._has_sound_ending:
            self._rows.check_ending()
            self._has_sound_ending = True
        if gaps.any() and not self._has_sound_spacing:
            self._rows.check_spacing(len(self._sample))
            self._has_sound_spacing = True

    def _check_decimal_mark(self, names: Collection[str]) -> None:
        """Refuse a mark in these columns if nothing in the file shows what it means."""
        mark = self._doubtful_mark
        if mark is None or self.has_settled_marks:
            return
        wanted = set(names)
        for line, row in enumerate(self._sample, self._lines_above + 1):
            for name, cell in zip(self._all_names, row, strict=False):
                if name not in wanted or mark not in cell or not may_be_grouped(cell):
                    continue
                raise InputError(
                    f"Line {line} holds {cell.strip()!r}, where {mark!r} may be a decimal mark or "
                    "may group thousands.",
                    f"Say which, with --decimal {mark} or --thousands {mark}",
                    column=name,
                    row=line,
                )

    def _check_unlisted_columns(self, frame: pd.DataFrame) -> None:
        """Warn of data in a column that has no name and was empty in the first lines."""
        for name in frame.columns.difference(self.names):
            if frame[name].notna().any(axis=None):
                problem = f"{name!r} is not read: it has no name, and begins with empty cells."
                self.note(Note(problem, "Name it if it is a variable.", category=DataWarning))

    def _check_quotes(self, frame: pd.DataFrame) -> None:
        """Refuse a quote that opens on one line and closes on another, hiding the rows between."""
        if self.source.options.quote is not None:
            return
        for _, column in frame.items():
            if is_native(column):
                continue
            for cell in column.cat.categories.tolist():
                has_breaks = isinstance(cell, str) and ("\n" in cell or "\r" in cell)
                if has_breaks and self._holds_rows(cell):
                    raise self._stray_quote(column.eq(cell).idxmax(), cell)

    def _holds_rows(self, cell: str) -> bool:
        """Whether a cell has about the delimiters and the numbers of a row for each line break."""
        lines = [line for line in _LINE_BREAK.split(cell) if line.strip()]
        hidden_rows = max(len(lines) - 1, 1)
        unquoted = replace(self._dialect, is_quoted=False)
        pieces = [piece for row in unquoted.rows(lines) for piece in row]
        delimiters = len(pieces) - len(lines)
        numbers = sum(map(looks_numeric, pieces))
        numeric_columns = len(set(self.names) - self._worded)
        has_delimiters = delimiters >= (hidden_rows - 0.5) * (self._width - 1) > 0
        return has_delimiters and numbers >= hidden_rows * numeric_columns / 2

    def _stray_quote(self, line: int, cell: str) -> InputError:
        """The error. --quote none would spoil a file that quotes its header, and so its text."""
        is_quoted = any('"' in text for text in self._first_lines()[: self._lines_above])
        other_way = "" if is_quoted else ", or add --quote none"
        return InputError(
            f"A quote mark on line {line} makes one cell of the next "
            f"{plural(len(_LINE_BREAK.findall(cell)), 'line')} too.",
            f"If those are rows, remove it{other_way}. If they are one cell, add --quote double.",
            row=line,
        )

"""Delimited text. Its first lines give the layout, and pandas reads the cells."""

import re
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import pandas as pd
from pandas.io.common import get_handle

from ldastats._io.ahead import one_ahead
from ldastats._io.files import dialect
from ldastats._io.files.cells import NumberStyle, as_categorical, is_native
from ldastats._io.files.grid import GridTable
from ldastats._io.files.layout import SAMPLE_ROWS, UntypedTable
from ldastats._io.files.source import Source
from ldastats._io.files.table import Table, numbered
from ldastats._messages import plural
from ldastats.exceptions import DataWarning, InputError, Note

_SAMPLE_CHARACTERS = 2_000_000
_FEWEST_SAMPLE_ROWS = 20
_LONG_BYTES = 5_000_000


def read_text(source: Source) -> Table:
    """The table of a text file. One that is transposed has to be read whole."""
    text = TextTable(source)
    return text.transposed() if source.options.transpose else text


class TextTable(UntypedTable):
    """A text file with a row on each line."""

    can_stream = True

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        options = source.options
        self._encoding = options.encoding or "utf-8-sig"
        lines = self._first_lines()
        if options.sep is None:
            self._delimiter = dialect.find_delimiter(lines[options.skip :])
        else:
            self._delimiter = dialect.named_delimiter(options.sep)
        rows = dialect.split(lines, self._delimiter)
        start = self.find_start(rows, "line")
        self._notes_on_start = list(self.notes)
        self._all_names = self.name_columns(rows[start:])
        self._header = None if options.no_header else rows[start]
        self._lines_above = start if options.no_header else start + 1
        self._sample = rows[self._lines_above :]
        paddings = (f"{self._delimiter} ", f" {self._delimiter}")
        self.is_padded = any(padding in lines[start] for padding in paddings)
        self._doubtful_mark = None
        if options.stated_decimal is None:
            decimal, self._doubtful_mark = dialect.find_decimal_mark(self._sample, self._delimiter)
            self.number_style = NumberStyle(decimal, options.thousands)

    def _first_lines(self) -> list[str]:
        """Enough lines to show the layout. pandas undoes any compression."""
        skipped = self.source.options.skip or 0
        lines: list[str] = []
        characters = 0
        opened = get_handle(
            self.source.readable(), "r", encoding=self._encoding, compression="infer"
        )
        with opened:
            for line in opened.handle:
                lines.append(line if lines else line.removeprefix("\ufeff"))
                characters += len(line)
                is_wide = characters > _SAMPLE_CHARACTERS
                if len(lines) - skipped >= (_FEWEST_SAMPLE_ROWS if is_wide else SAMPLE_ROWS):
                    break
        return lines

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        self._check_decimal_mark([name for name in names if name not in as_text])
        places = [place for place, name in enumerate(self._all_names) if name in as_text]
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
                    frame[place] = as_categorical(column)
            self._check_quotes(frame)
            line += len(frame)
            yield frame

    def _parse(self, as_text: Collection[int], rows: int | None) -> Iterator[pd.DataFrame]:
        """pandas' reading of the rows. In each part, a column has cells of one kind."""
        # Some versions of pandas cut short a long row that begins a block. A spare column shows it.
        spare = len(self._all_names)
        places = range(spare + 1)
        as_text = {*as_text, spare}
        marks = list(self.usual_marks)
        thousands = self.number_style.thousands
        read_csv = partial(
            pd.read_csv,
            encoding=self._encoding,
            sep=self._delimiter,
            header=None,
            names=places,
            skip_blank_lines=False,
            skipinitialspace=self.is_padded,
            decimal=self.number_style.decimal,
            thousands=thousands if thousands and thousands.isascii() else None,
            keep_default_na=False,
            na_values={place: [""] if place in as_text else marks for place in places},
            dtype=dict.fromkeys(as_text, object),
            low_memory=False,  # or pandas would guess types anew every few thousand rows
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

    def _check_decimal_mark(self, names: Collection[str]) -> None:
        """Refuse a comma in these columns that could mean two things, and warn of such a point."""
        mark = self._doubtful_mark
        if mark is None:
            return
        wanted = set(names)
        for line, row in enumerate(self._sample, self._lines_above + 1):
            for name, cell in zip(self._all_names, row, strict=False):
                if name not in wanted or mark not in cell or not dialect.may_be_grouped(cell):
                    continue
                note = Note(
                    f"Line {line} holds {cell.strip()!r}, where {mark!r} may be a decimal mark or "
                    "may group thousands.",
                    f"Say which, with --decimal {mark} or --thousands {mark}",
                    column=name,
                    row=line,
                    category=DataWarning,
                )
                if mark == ",":
                    raise InputError(note)
                self.note(note.after("Points are read as decimal marks."))
                return

    def _check_unlisted_columns(self, frame: pd.DataFrame) -> None:
        """Warn of data in a column that has no name and was empty in the first lines."""
        for name in frame.columns.difference(self.names):
            if frame[name].notna().any(axis=None):
                problem = f"{name!r} is not read: it has no name, and begins with empty cells."
                self.note(Note(problem, "Name it if it is a variable.", category=DataWarning))

    def _check_quotes(self, frame: pd.DataFrame) -> None:
        """Warn of a quote that opens on one line and closes on another, hiding the rows between."""
        is_spaced = self._delimiter == dialect.SPACES
        delimiter = re.compile(self._delimiter if is_spaced else re.escape(self._delimiter))
        for _, column in frame.items():
            if is_native(column):
                continue
            for cell in column.cat.categories.tolist():
                if not isinstance(cell, str) or "\n" not in cell:
                    continue
                hidden_lines = cell.count("\n")
                delimiters_of_rows = (hidden_lines - 0.5) * (frame.shape[1] - 1)
                if len(delimiter.findall(cell)) >= delimiters_of_rows > 0:
                    line = column.eq(cell).idxmax()
                    problem = (
                        f"A quote mark on line {line} makes one cell of the next "
                        f"{plural(hidden_lines, 'line')} too."
                    )
                    remedy = "If those are rows, remove it."
                    self.note(Note(problem, remedy, row=line, category=DataWarning))

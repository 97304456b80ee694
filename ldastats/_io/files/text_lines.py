"""The lines of a text file as they are written, for what its parsed cells no longer show.

pandas gives an empty cell, a cell that is not there and a blank line all as missing values. The
lines are therefore read again, but only once such a value has turned up where it matters.
"""

import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from pandas.io.common import get_handle

from ldastats._io.files.cells import looks_numeric
from ldastats._io.files.dialect import Dialect
from ldastats._io.files.source import FileSource
from ldastats._messages import plural
from ldastats.exceptions import InputError

_SPACED_CELL = re.compile(r'"(?:[^"]|"")*"(?!\S)|\S+')


def lines_of(source: FileSource) -> Iterator[str]:
    """Every line, with its ending. pandas undoes any compression."""
    with get_handle(source.readable(), "r", encoding=source.encoding, compression="infer") as file:
        yield file.handle.readline().removeprefix("\ufeff")
        yield from file.handle


class LinesOfRows:
    """The rows below line `above`, each of which should have `width` cells."""

    def __init__(self, source: FileSource, dialect: Dialect, above: int, width: int) -> None:
        self._source = source
        self._dialect = dialect
        self._above = above
        self._width = width

    def __iter__(self) -> Iterator[tuple[int, str]]:
        """Each row's number and text. A quoted cell may carry a row over several lines."""
        lines = lines_of(self._source)
        for number, line in enumerate(lines, 1):
            text = self._whole_row(line, lines) if '"' in line else line
            if number > self._above:
                yield number, text

    def _whole_row(self, first: str, lines: Iterator[str]) -> str:
        """A line, with those after it that its quoted cells take in."""
        taken = []

        def taking() -> Iterator[str]:
            for line in chain([first], lines):
                taken.append(line)
                yield line

        next(self._dialect.rows(taking()), None)
        return "".join(taken)

    def blank_lines(self) -> list[int]:
        """The numbers of the lines that have not even a delimiter."""
        delimiter = self._dialect.delimiter
        return [number for number, text in self if text.isspace() and delimiter not in text]

    def check_ending(self) -> None:
        """Refuse a last line that stops short and has no line ending."""
        (last,) = deque(lines_of(self._source), maxlen=1)
        if last.endswith(("\n", "\r")):
            return
        ((number, last),) = deque(self, maxlen=1)  # the row may have begun on an earlier line
        cells = next(self._dialect.rows(last.splitlines(keepends=True)), [])
        if self._is_short(cells):
            raise InputError(
                f"{self._source.name} seems cut short: its last line, line {number}, has "
                f"{len(cells)} of {self._width} cells and no ending.",
                "Copy the file again. If it is whole, end that line with a line break.",
                row=number,
            )

    def check_spacing(self, first_rows: int) -> None:
        """Refuse a short row between spaces, where a blank cell moves the rest to the left.

        It may stand if the first rows are aligned, and show that only its last cells are blank.
        """
        spans = [_spans(text) for _, text in islice(self, first_rows)]
        full_rows = [row for row in spans if len(row) == self._width]
        edges = [_shared_edges(column) for column in zip(*full_rows, strict=True)]
        for number, text in self:
            cells = _SPACED_CELL.findall(text) if '"' in text else text.split()
            if not self._is_short(cells):
                continue
            pairs = zip(_spans(text), edges, strict=False)
            in_line = [start == left or end == right for (start, end), (left, right) in pairs]
            if not edges or not all(in_line):
                raise InputError(
                    f"{self._source.name} has {plural(len(cells), 'cell')} on line {number}, not "
                    f"{self._width}, and spaces do not show which are blank.",
                    "Write NA in each blank cell, or set --sep if the delimiter is another.",
                    row=number,
                )

    def _is_short(self, cells: Sequence[str]) -> bool:
        """Whether a row of data lacks cells. A line without a number is a footnote."""
        return len(cells) < self._width and any(map(looks_numeric, cells))


def _spans(text: str) -> list[tuple[int, int]]:
    """Where each cell between spaces starts and ends."""
    return [cell.span() for cell in _SPACED_CELL.finditer(text.expandtabs())]


def _shared_edges(spans: Sequence[tuple[int, int]]) -> tuple[int | None, int | None]:
    """Where all the cells of a column start, and where they all end, if they are so aligned."""
    starts, ends = map(set, zip(*spans, strict=True))
    return (starts.pop() if len(starts) == 1 else None, ends.pop() if len(ends) == 1 else None)

"""The one record of a table, and its layout as a grid of formatted cells."""

import re
import textwrap
import unicodedata
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldastats.exceptions import Note

COLUMN_GAP = 2
_LONGEST_UNBROKEN_HEADING = 24
_LONG_LABEL = 44
_SHORT_LABEL = 28
_SHORTEST_LABEL = 20
_ABBREVIATION_MARKS = 8  # room for the dots and the number in brackets
_SMALLEST_PLAIN = 1e-4
LARGEST_PLAIN = 1e10
_LEAST_P_DIGITS = 3


@dataclass(frozen=True)
class Table:
    """A titled DataFrame and how to show it.

    Parameters
    ----------
    title : str
        Its heading, and its key in `Summary.frames`.
    frame : DataFrame
        The values, unrounded.
    formats : mapping
        For some columns: a format spec, "p" for a p-value, or "count".
    caption : str
        Text to show under it.
    beside : bool
        Set it next to the table before it, where there is room.
    most_rows, most_columns : int
        Only so many are displayed. CSV, JSON and `Summary.frames` hold them all.
    rank : array_like, optional
        Of a longer table, the highest are displayed, in that order. The default is the first rows.
    headings : mapping
        For some columns, what to display instead of their name.
    corner : str
        The heading of the row labels. The default is the name of the index.
    digits : int, optional
        The decimal places to display, in place of those of the `formats`.
    notes : tuple of Note
        Whatever qualifies the table's numbers. They go wherever the table goes.
    keeps_order : bool
        Display the rows that `rank` picks in the frame's order, and not the highest first.

    Notes
    -----
    In R: the nearest is ``knitr::kable``.

    Examples
    --------
    >>> Table("Tests", pd.DataFrame({"p": [0.03]}), formats={"p": "p"}).title
    'Tests'
    """

    title: str
    frame: pd.DataFrame
    formats: Mapping[Any, str] = field(default_factory=dict)  # a column's label may be anything
    caption: str = ""
    beside: bool = False
    most_rows: int = 40
    rank: ArrayLike | None = None
    headings: Mapping[Any, str] = field(default_factory=dict)
    corner: str = ""
    # Older pickles lack these fields, and find the defaults on the class.
    notes: tuple[Note, ...] = ()
    most_columns: int = 40
    digits: int | None = None
    keeps_order: bool = False

    def whole(self) -> "Table":
        """The same table, with every row and column displayed."""
        row_count, column_count = self.frame.shape
        return replace(self, most_rows=row_count, most_columns=column_count)


class Abbreviations:
    """Shortens long labels, numbering each so that none becomes ambiguous."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, text: str, most: int) -> str:
        if len(text) <= most:
            return text
        number = self.numbers.setdefault(text, len(self.numbers) + 1)
        kept = most - _ABBREVIATION_MARKS
        head = kept * 2 // 3
        tail = kept - head
        return f"{text[:head]}..{text[-tail:]} ({number})"

    def legend(self) -> list[str]:
        """Each shortened label in full, after its number."""
        return [f"({number}) {text}" for text, number in self.numbers.items()]


@dataclass(frozen=True)
class Grid:
    """Cells as text: `depth` heading rows, then rows that each start with their label.

    A run of equal cells in an upper row heads those columns. With a `label`, such as "Table 1", it
    is headed in APA's way. `kinds` has "text", "number" or "status" for each column, if any but the
    first is not of numbers.
    """

    title: str
    rows: list[list[str]]
    caption: str = ""
    depth: int = 1
    label: str = ""
    kinds: Sequence[str] = ()
    style: str = ""

    @property
    def column_count(self) -> int:
        """The number of columns, with the labels'."""
        return len(self.rows[0])

    def widths(self) -> list[int]:
        """The width of the labels, and then of each column."""
        return [max(map(width, column)) for column in zip(*self.rows, strict=True)]

    def wrapped(self, room: int = 14) -> "Grid":
        """With long headings broken over several heading rows."""
        corner, *headings = self.rows[0]
        columns = [[corner]]
        for heading in headings:
            is_long = len(heading) > _LONGEST_UNBROKEN_HEADING
            columns.append(textwrap.wrap(heading, room, break_long_words=is_long))
        depth = max(map(len, columns))
        padded = [[""] * (depth - len(lines)) + lines for lines in columns]
        heading_rows = [list(row) for row in zip(*padded, strict=True)]
        return replace(self, rows=heading_rows + self.rows[1:], depth=depth)

    def narrowed(self, room: int, shorten: Abbreviations) -> "Grid":
        """With long row labels shortened, the more so if the grid then fits `room` whole."""
        spare = room - sum(size + COLUMN_GAP for size in self.widths()[1:])
        longest = min(spare, _LONG_LABEL) if spare >= _SHORTEST_LABEL else _SHORT_LABEL
        rows = [[shorten(label, longest), *cells] for label, *cells in self.rows]
        return replace(self, rows=rows)

    def panels(self, room: int) -> Iterator["Grid"]:
        """Split into the fewest and most even runs of columns that fit `room`."""
        breaks = even_breaks(self.widths(), room)
        for start, stop in pairwise(breaks):
            rows = [[label, *cells[start:stop]] for label, *cells in self.rows]
            title = f"{self.title} (continued)" if start else self.title
            caption = self.caption if stop == breaks[-1] else ""
            yield Grid(title, rows, caption, self.depth)


def even_breaks(widths: list[int], room: int, gap: int = COLUMN_GAP, step: int = 1) -> list[int]:
    """The breaks for the least room, in these steps, that needs no more panels than `room` does."""
    breaks = _breaks(widths, room, gap)
    for less_room in range(room - step, -1, -step) if len(breaks) > 2 else ():
        narrower = _breaks(widths, less_room, gap)
        if len(narrower) != len(breaks):
            break
        breaks = narrower
    return breaks


def _breaks(widths: list[int], room: int, gap: int) -> list[int]:
    """The columns at which panels start, and the last one's end, if each is filled in turn."""
    label_width, *column_widths = widths
    breaks = [0]
    used = label_width
    for position, size in enumerate(column_widths):
        if position > breaks[-1] and used + gap + size > room:
            breaks.append(position)
            used = label_width
        used += gap + size
    return [*breaks, len(column_widths)]


# Controls and line breaks, what XML forbids, and the marks that would reverse the cells after them.
# Other spaces and joiners are part of ordinary writing.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def width(text: str) -> int:
    """Columns that `text` takes on a terminal."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    unspaced = sum(unicodedata.category(character) in ("Mn", "Me", "Cf") for character in text)
    return len(text) + wide - unspaced


def printable(value: object) -> str:
    """A label on one line, with control characters shown as escapes."""
    text = " / ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return _CONTROLS.sub(lambda control: repr(control[0])[1:-1], text)


def _row_sizes(frame: pd.DataFrame) -> np.ndarray:
    """The largest finite float in each row, whatever its sign."""
    is_float = [dtype.kind == "f" for dtype in frame.dtypes]
    sizes = np.abs(frame.loc[:, is_float].to_numpy(float, na_value=np.nan))
    return sizes.max(axis=1, initial=0, where=np.isfinite(sizes))


def _decimals(largest: np.ndarray) -> int:
    """From 4 to 6: enough for four significant digits in the largest value of every row."""
    largest = largest[largest >= _SMALLEST_PLAIN]
    if not len(largest):
        return 4
    exponent = np.floor(np.log10(largest.min()))
    return int(np.clip(3 - exponent, 4, 6))


def _holds_numbers(column: pd.Series) -> bool:
    """Whether a column's type is integer or floating."""
    return column.dtype.kind in "iuf"


def _format_label(value: object) -> str:
    """A cell that is not a number; empty if it is missing."""
    is_missing = value is None or value is pd.NA or value != value
    return "" if is_missing else printable(value)


def _format_number(value: float, spec: str | None, decimals: int) -> str:
    """A number by its spec, or else with `decimals` places unless it is very large or small."""
    if np.isnan(value):
        return "."
    if spec == "p":
        return "<0.0001" if value < 1e-4 else f"{value:.4f}"
    if spec is not None:
        return format(
            value, "z" + spec
        )  # "z" shows a negative that rounds to zero without its sign
    if value == 0 or _SMALLEST_PLAIN <= abs(value) < LARGEST_PLAIN:
        return f"{value:z.{decimals}f}"
    return f"{value:.3e}"


def with_digits(value: float, digits: int, spec: str | None = None, beside: float = 0) -> str:
    """A number to so many places, but never as 0 if it is small only because of its units.

    `beside` is the largest number in its row that may have the same units.
    """
    if np.isnan(value):
        return "."
    if spec == "p":
        places = max(digits, _LEAST_P_DIGITS)  # or 0.046 would pass for 0.05
        return f"<{10**-places:.{places}f}" if value < 10**-places else f"{value:.{places}f}"
    has_units = spec is None or spec.endswith("g")
    if value and has_units and not 10**-digits / 2 <= max(abs(value), beside) < LARGEST_PLAIN:
        return f"{value:.{digits}e}"
    return f"{value:z.{digits}f}"


def format_column(
    column: pd.Series, spec: str | None, decimals: int, row_sizes: np.ndarray | None = None
) -> list[str]:
    """Each cell of a column as text. `row_sizes` are given if the user chose the `decimals`."""
    if not _holds_numbers(column):
        return [_format_label(value) for value in column]
    values = column.to_numpy(dtype=float, na_value=np.nan)
    if spec == "count":
        all_whole = (np.nan_to_num(values) % 1 == 0).all()
        spec = ".0f" if all_whole else ".2f"
    elif spec is None and column.dtype.kind != "f":
        spec = ".0f"
    elif row_sizes is not None:
        pairs = zip(values, row_sizes, strict=True)
        return [with_digits(value, decimals, spec, 0 if spec else size) for value, size in pairs]
    return [_format_number(value, spec, decimals) for value in values]


def _displayed(table: Table) -> tuple[pd.DataFrame, str]:
    """The rows and columns to display, and a caption that says what is left out."""
    frame = table.frame
    row_count, column_count = frame.shape
    captions = [table.caption]
    if row_count > table.most_rows:
        if table.rank is None:
            order = np.arange(row_count)
            which = "first"
        else:
            order = np.argsort(-np.asarray(table.rank), kind="stable")
            which = "leading"
        shown = order[: table.most_rows]
        frame = frame.iloc[np.sort(shown) if table.keeps_order else shown]
        captions.append(f"The {which} {len(frame)} of {row_count:,} rows; .frames has all.")
    if column_count > table.most_columns:
        frame = frame.iloc[:, : table.most_columns]
        captions.append(f"The first {table.most_columns} of {column_count:,} columns.")
    rounded = frame.rename(index=_to_six_digits) if _has_fractions(frame.index) else frame
    return rounded if rounded.index.is_unique else frame, " ".join(filter(None, captions))


def _has_fractions(index: pd.Index) -> bool:
    return any(index.get_level_values(level).dtype.kind == "f" for level in range(index.nlevels))


def _to_six_digits(label: object) -> object:
    return float(f"{label:.6g}") if isinstance(label, float) and label % 1 else label


def lay_out(table: Table, shorten: Abbreviations | None = None) -> Grid:
    """Format the rows and columns to be displayed, and say in the caption what is not."""

    def label(value: Hashable, most: int) -> str:
        return shorten(printable(value), most) if shorten else printable(value)

    frame, caption = _displayed(table)
    has_no_format = [name not in table.formats for name in frame.columns]
    sizes = _row_sizes(frame.loc[:, has_no_format])
    decimals, row_sizes = (
        (_decimals(sizes), None) if table.digits is None else (table.digits, sizes)
    )
    index_names = " / ".join(str(name) for name in frame.index.names if name is not None)
    corner = table.corner or index_names
    columns = [[printable(value) for value in (corner, *frame.index)]]
    for name, column in frame.items():
        cells = format_column(column, table.formats.get(name), decimals, row_sizes)
        if not _holds_numbers(column):
            cells = [label(cell, _SHORT_LABEL) for cell in cells]
        heading = label(table.headings.get(name, name), _LONG_LABEL)
        columns.append([heading, *cells])
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Grid(printable(table.title), rows, caption)

"""The one record of a table, and its layout as a grid of formatted cells."""

import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

_MOST_COLUMNS = 40


@dataclass(frozen=True)
class Table:
    """A titled DataFrame and how to show it.

    `formats` maps a column to a format spec, or to "p" for a p-value. A table with `beside` is
    set next to the one before it where there is room. Only `most_rows` rows are displayed, the
    first or those that `rank` puts highest; CSV and `.frames` hold them all.
    """

    title: str
    frame: pd.DataFrame
    formats: Mapping[Any, str] = field(default_factory=dict)
    caption: str = ""
    beside: bool = False
    most_rows: int = 40
    rank: Any = None
    headings: Mapping[Any, str] = field(default_factory=dict)
    corner: str = ""


@dataclass(frozen=True)
class Grid:
    """Cells as text: `depth` heading rows, then rows that each start with their label."""

    title: str
    rows: list[list[str]]
    caption: str = ""
    depth: int = 1

    def wrapped(self, room: int = 14) -> "Grid":
        """With long headings broken over several heading rows."""
        corner, *headings = self.rows[0]
        cells = [
            [corner],
            *(textwrap.wrap(h, room, break_long_words=len(h) > 24) for h in headings),
        ]
        depth = max(map(len, cells))
        head = zip(*([""] * (depth - len(cell)) + cell for cell in cells), strict=True)
        return replace(self, rows=[*map(list, head), *self.rows[1:]], depth=depth)

    def widths(self) -> list[int]:
        return [max(map(width, column)) for column in zip(*self.rows, strict=True)]

    def narrowed(self, room: int, shorten: "Abbreviations") -> "Grid":
        """With long row labels shortened, the more so if the grid then fits `room` whole."""
        spare = room - sum(size + 2 for size in self.widths()[1:])
        most = min(spare, 44) if spare >= 20 else 28
        return replace(self, rows=[[shorten(row[0], most), *row[1:]] for row in self.rows])

    def _breaks(self, room: int) -> list[int]:
        label, *widths = self.widths()
        breaks, used = [0], label
        for at, size in enumerate(widths):
            if at > breaks[-1] and used + 2 + size > room:
                breaks, used = [*breaks, at], label
            used += 2 + size
        return [*breaks, len(widths)]

    def panels(self, room: int) -> Iterator["Grid"]:
        """Split into the fewest and most even runs of columns that fit `room`."""
        breaks = self._breaks(room)
        while (
            len(breaks) > 2 and room and len(even := self._breaks(room := room - 1)) == len(breaks)
        ):
            breaks = even
        for start, stop in pairwise(breaks):
            rows = [[row[0], *row[start + 1 : stop + 1]] for row in self.rows]
            title = self.title + " (continued)" * bool(start)
            yield Grid(title, rows, self.caption * (stop == breaks[-1]), self.depth)


def width(text: str) -> int:
    """Columns that `text` takes on a terminal."""
    if text.isascii():
        return len(text)
    wide = sum(unicodedata.east_asian_width(char) in "WF" for char in text)
    return len(text) + wide - sum(bool(unicodedata.combining(char)) for char in text)


def printable(value: Any) -> str:
    """A label on one line, with control characters shown as escapes."""
    text = " / ".join(map(str, value)) if isinstance(value, tuple) else str(value)
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


class Abbreviations:
    """Shortens long labels, numbering each so that none becomes ambiguous."""

    def __init__(self) -> None:
        self.numbers: dict[str, int] = {}

    def __call__(self, text: str, most: int) -> str:
        if len(text) <= most:
            return text
        number = self.numbers.setdefault(text, len(self.numbers) + 1)
        head = (most - 8) * 2 // 3
        return f"{text[:head]}..{text[head - most + 8 :]} ({number})"

    def legend(self) -> list[str]:
        return [f"({number}) {text}" for text, number in self.numbers.items()]


def _decimals(frame: pd.DataFrame) -> int:
    """From 4 to 6: enough for four significant digits in the largest value of every row."""
    sizes = frame.select_dtypes("floating").abs().replace(np.inf, 0).max(axis=1)
    typical = sizes[sizes >= 1e-4]
    return int(np.clip(3 - np.floor(np.log10(typical.min())), 4, 6)) if len(typical) else 4


def format_column(column: pd.Series, spec: str | None, decimals: int) -> list[str]:
    if column.dtype.kind not in "iuf":
        return [
            "" if value is None or value is pd.NA or value != value else printable(value)
            for value in column
        ]
    values = column.to_numpy(dtype=float, na_value=np.nan)
    whole = (np.nan_to_num(values) % 1 == 0).all()

    def cell(value: float) -> str:
        if np.isnan(value):
            return "."
        if spec == "p":
            return "<0.0001" if value < 1e-4 else f"{value:.4f}"
        if spec == "count":
            return f"{value:.0f}" if whole else f"{value:.2f}"
        if spec is not None:
            return format(value + 0.0, "z" + spec)
        if column.dtype.kind != "f":
            return f"{value:.0f}"
        plain = value == 0 or 1e-4 <= abs(value) < 1e10
        return f"{value:z.{decimals}f}" if plain else f"{value:.3e}"

    return [cell(value) for value in values]


def lay_out(table: Table, shorten: Abbreviations | None = None) -> Grid:
    """Format the rows and columns to be displayed, and say in the caption what is not."""
    frame, captions = table.frame, [table.caption]
    if len(frame) > table.most_rows:
        order = np.arange(len(frame)) if table.rank is None else np.argsort(-np.asarray(table.rank))
        frame = frame.iloc[np.sort(order[: table.most_rows])]
        which = "first" if table.rank is None else "leading"
        captions.append(f"The {which} {len(frame)} of {len(table.frame):,} rows; .frames has all.")
    if frame.shape[1] > _MOST_COLUMNS:
        frame = frame.iloc[:, :_MOST_COLUMNS]
        captions.append(f"The first {_MOST_COLUMNS} of {table.frame.shape[1]:,} columns.")

    def label(value: Any, most: int) -> str:
        return shorten(printable(value), most) if shorten else printable(value)

    decimals = _decimals(frame.loc[:, [name not in table.formats for name in frame.columns]])
    corner = " / ".join(str(name) for name in frame.index.names if name is not None)
    columns = [[printable(value) for value in (table.corner or corner, *frame.index)]]
    for name, column in frame.items():
        cells = format_column(column, table.formats.get(name), decimals)
        cells = cells if column.dtype.kind in "iuf" else [label(cell, 28) for cell in cells]
        columns.append([label(table.headings.get(name, name), 44), *cells])
    rows = [list(row) for row in zip(*columns, strict=True)]
    return Grid(printable(table.title), rows, " ".join(filter(None, captions)))

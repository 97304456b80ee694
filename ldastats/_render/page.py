"""What every writer is given: a title, a header of facts, tables and notes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

import pandas as pd

from ldastats._checks import check_whole
from ldastats._render.table import Abbreviations, Grid, Table, lay_out, printable, with_digits

_FACT_ROOM = 37  # for a name and its value, in half of a narrow page
_SHORTEST_VALUE = 14


@dataclass(frozen=True)
class Page:
    """The content of a summary, or of one table of it. `notes` include those of the tables."""

    title: str
    facts: Mapping[str, object]
    tables: Sequence[Table]
    notes: Sequence[str]
    digits: int | None = None

    def rounded(self, digits: int | None) -> "Page":
        """The page with so many decimal places displayed. None leaves each table its own."""
        if digits is None:
            return self
        check_whole("digits", digits, 0)
        tables = [replace(table, digits=int(digits)) for table in self.tables]
        return replace(self, tables=tables, digits=int(digits))

    def fact_rows(self) -> list[list[str]]:
        """Each fact's name and value, as text."""
        return [[name, _format_fact(value, self.digits)] for name, value in self.facts.items()]

    def frames(self) -> dict[str, pd.DataFrame]:
        """Copies of the header and the tables, by title, each with its notes in `attrs`."""
        tables = list(self.tables)
        if self.facts:
            header = pd.Series(self.facts, dtype=object).to_frame("value")
            tables.insert(0, Table(self.title, header))
        frames = {}
        for table in tables:
            frame = table.frame.copy()
            frame.attrs["notes"] = tuple(table.notes)
            frames[table.title] = frame
        return frames

    def header_rows(self, shorten: Abbreviations | None = None) -> list[list[str]]:
        """The facts in two columns, as rows of name, value, name, value."""
        pairs = []
        for name, text in self.fact_rows():
            label = f"{name}:"
            if shorten:
                text = shorten(text, max(_FACT_ROOM - len(label), _SHORTEST_VALUE))
            pairs.append((label, text))
        half = (len(pairs) + 1) // 2
        rows = zip_longest(pairs[:half], pairs[half:], fillvalue=("", ""))
        return [[*left, *right] for left, right in rows]

    def groups(self) -> list[list[Table]]:
        """The tables, in runs that are set side by side where there is room."""
        groups: list[list[Table]] = []
        for table in self.tables:
            if table.beside and groups:
                groups[-1].append(table)
            else:
                groups.append([table])
        return groups

    def numbered_notes(self) -> list[str]:
        """Each note on one line, after its number."""
        return [f"[{number}] {printable(note)}" for number, note in enumerate(self.notes, 1)]


def fitted_grid(table: Table, room: int, shorten: Abbreviations) -> Grid:
    """A table laid out for a page that is `room` characters wide."""
    return lay_out(table, shorten).wrapped().narrowed(room, shorten)


def _format_fact(value: object, digits: int | None) -> str:
    """A value of the header as text."""
    if not isinstance(value, float):
        return printable(value)
    if digits is not None:
        return with_digits(value, digits)
    if value == 0 or 1e-3 <= abs(value) < 1e10:
        return f"{value:z.4f}"
    return f"{value:.3g}"

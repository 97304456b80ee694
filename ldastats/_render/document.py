"""What every writer is given: a summary, a write-up and an audit's report are all documents.

All text is plain, or `Rich` if it has italics, and each writer escapes it. The writers of text,
LaTeX, CSV, JSON and Excel are for summaries, and take only the facts, the `Table`s and the notes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from typing import Literal, TypeAlias

import pandas as pd

from ldastats._checks import check_whole
from ldastats._render.table import Abbreviations, Grid, Table, lay_out, printable, with_digits

_FACT_ROOM = 37  # for a name and its value, in half of a narrow page
_SHORTEST_VALUE = 14


@dataclass(frozen=True)
class Paragraph:
    """Some sentences. Here and below, `style` is a class of the document's style sheet."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Bullets:
    """A list."""

    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Text whose spacing matters."""

    text: str


@dataclass(frozen=True)
class Picture:
    """A PNG file. With a `label`, such as "Figure 1", it is headed by its title."""

    title: str
    png: bytes
    label: str = ""
    note: str = ""


@dataclass(frozen=True)
class Drawing:
    """Markup of the package's own, which only HTML shows."""

    html: str


@dataclass(frozen=True)
class Signatures:
    """A line for each of these people to sign and date."""

    roles: Sequence[str]


@dataclass(frozen=True)
class Section:
    """Blocks under any heading. A folded one opens on a click, and Markdown may leave it out."""

    title: str
    blocks: Sequence["Block"]
    style: str = ""
    is_folded: bool = False
    in_markdown: bool = True


Block: TypeAlias = (
    Paragraph | Bullets | Code | Table | Grid | Picture | Drawing | Signatures | Section
)


@dataclass(frozen=True)
class Document:
    """A title, a header of `facts`, the blocks, and numbered `notes`, with those of the tables.

    `look` names its style sheet. `tab` is a browser's title for it, and `margins` has what each
    printed page carries, by CSS's name for the place.
    """

    title: str
    blocks: Sequence[Block]
    facts: Mapping[str, object] = field(default_factory=dict)
    notes: Sequence[str] = ()
    digits: int | None = None
    look: Literal["summary", "paper", "report"] = "summary"
    tab: str = ""
    margins: Mapping[str, str] = field(default_factory=dict)

    @property
    def tables(self) -> list[Table]:
        """The tables that still have their unrounded numbers."""
        return [block for block in self.blocks if isinstance(block, Table)]

    def rounded(self, digits: int | None) -> "Document":
        """The page with so many decimal places displayed. None leaves each table its own."""
        if digits is None:
            return self
        check_whole("digits", digits, 0)
        tables = [replace(table, digits=int(digits)) for table in self.tables]
        return replace(self, blocks=tables, digits=int(digits))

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

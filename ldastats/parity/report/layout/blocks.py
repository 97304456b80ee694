"""The parts that a report is made of. All text is plain, and each template escapes it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, TypeAlias

_NO_VALUE = "\N{EN DASH}"


@dataclass(frozen=True)
class Paragraph:
    """Some sentences. An aside is set smaller."""

    kind: ClassVar[str] = "paragraph"
    text: str
    is_aside: bool = False


@dataclass(frozen=True)
class Bullets:
    """A list."""

    kind: ClassVar[str] = "bullets"
    items: Sequence[str]


@dataclass(frozen=True)
class Code:
    """Text whose spacing matters."""

    kind: ClassVar[str] = "code"
    text: str


@dataclass(frozen=True)
class Column:
    """A table's column. The cells of a status column are coloured by what they say."""

    title: str
    is_number: bool = False
    is_status: bool = False


@dataclass(frozen=True)
class Table:
    """Rows of text, each named by its first cell. Make one with `table`."""

    kind: ClassVar[str] = "table"
    columns: Sequence[Column]
    rows: Sequence[Sequence[str]]
    is_dense: bool = False


@dataclass(frozen=True)
class Picture:
    """A PNG, in base 64."""

    kind: ClassVar[str] = "picture"
    title: str
    png: str


@dataclass(frozen=True)
class Mark:
    """One check in a chart. `to_spare` is the digits by which it is inside its own limit."""

    case: str
    status: str
    to_spare: float


@dataclass(frozen=True)
class Chart:
    """The marks of each quantity."""

    kind: ClassVar[str] = "chart"
    marks: dict[str, list[Mark]]


@dataclass(frozen=True)
class Section:
    """Blocks under a heading. A folded one opens on a click, and Markdown may leave it out."""

    kind: ClassVar[str] = "section"
    title: str
    blocks: Sequence["Block"]
    is_folded: bool = False
    is_printed: bool = True
    in_markdown: bool = True


Block: TypeAlias = Paragraph | Bullets | Code | Table | Picture | Chart | Section


def figures(*titles: str) -> list[Column]:
    """Columns of numbers."""
    return [Column(title, is_number=True) for title in titles]


def table(
    columns: Sequence[Column | str], rows: Iterable[Sequence[str]], *, is_dense: bool = False
) -> list[Block]:
    """A table without the columns that would be blank, or nothing if it has no rows."""
    listed = list(rows)
    if not listed:
        return []
    described = [Column(column) if isinstance(column, str) else column for column in columns]
    kept = [place for place in range(len(columns)) if any(row[place] for row in listed)]
    cells = [[row[place] or _NO_VALUE for place in kept] for row in listed]
    return [Table([described[place] for place in kept], cells, is_dense)]

"""The tables and asides of a report."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from ldastats._render.document import Block, Paragraph
from ldastats._render.table import Grid

_NO_VALUE = "\N{EN DASH}"


class TableColumn(NamedTuple):
    """A column's title, and its kind. The cells of a status are coloured by what they say."""

    title: str
    kind: Literal["text", "number", "status"] = "text"


def aside(text: str) -> Paragraph:
    """Sentences that are set smaller."""
    return Paragraph(text, "soft")


def figures(*titles: str) -> list[TableColumn]:
    """Columns of numbers."""
    return [TableColumn(title, "number") for title in titles]


def table(
    columns: Sequence[TableColumn | str], rows: Iterable[Sequence[str]], *, is_dense: bool = False
) -> list[Block]:
    """A table without the columns that would be blank, or nothing if it has no rows."""
    listed = list(rows)
    if not listed:
        return []
    described = [TableColumn(column) if isinstance(column, str) else column for column in columns]
    kept = [place for place in range(len(columns)) if any(row[place] for row in listed)]
    cells = [[row[place] or _NO_VALUE for place in kept] for row in listed]
    titles, kinds = zip(*(described[place] for place in kept), strict=True)
    return [Grid("", [list(titles), *cells], kinds=kinds, style="dense" if is_dense else "")]

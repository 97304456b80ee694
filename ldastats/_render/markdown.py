"""Writing a document as Markdown, with pipe tables and no pictures."""

import re
from collections.abc import Iterable, Iterator

from ldastats._render import escape
from ldastats._render.document import (
    Block,
    Bullets,
    Code,
    Document,
    Paragraph,
    Section,
    Signatures,
)
from ldastats._render.table import Grid, Table, lay_out, printable

_BLANK = "_" * 16


def as_markdown(document: Document) -> str:
    """The whole document."""
    parts = [f"# {_text(document.title)}"] if document.title else []
    if document.facts:
        parts.append(_table(Grid("", [["", "value"], *document.fact_rows()])))
    parts += _blocks(document.blocks, 2)
    if document.notes:
        lines = (f"{number}. {_text(note)}" for number, note in enumerate(document.notes, 1))
        parts += ["## Notes", "\n".join(lines)]
    return "\n\n".join(filter(None, parts)) + "\n"


def _text(text: str) -> str:
    return escape.markdown(printable(text))


def _blocks(blocks: Iterable[Block], level: int) -> Iterator[str]:
    for block in blocks:
        match lay_out(block) if isinstance(block, Table) else block:
            case Paragraph(text):
                yield _text(text)
            case Bullets(items):
                yield "\n".join(f"- {_text(item)}" for item in items)
            case Code(text):
                # No text can end a fence that is longer than any within it.
                fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
                yield f"{fence}\n{text}\n{fence}"
            case Grid() as grid:
                yield from (_heading(grid.title, level), _table(grid), _text(grid.caption))
            case Signatures(roles):
                yield from (
                    _text(f"{role}: {_BLANK} Signature: {_BLANK} Date: {_BLANK}") for role in roles
                )
            case Section(title, inner, in_markdown=True):
                yield _heading(title, level)
                yield from _blocks(inner, level + bool(title))


def _heading(title: str, level: int) -> str:
    return f"{'#' * level} {_text(title)}" if title else ""


def _table(grid: Grid) -> str:
    headings, *body = ([_text(cell) for cell in row] for row in grid.rows)
    kinds = grid.kinds or ["text", *["number"] * (grid.column_count - 1)]
    rule = ["--:" if kind == "number" else ":--" for kind in kinds]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *body))

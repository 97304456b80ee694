"""Writing a document as HTML, which holds its own style and pictures."""

import re
from base64 import b64encode
from collections.abc import Iterable, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby

from ldastats._render.document import (
    Block,
    Bullets,
    Code,
    Document,
    Drawing,
    Paragraph,
    Picture,
    Section,
    Signatures,
)
from ldastats._render.rich import runs_of
from ldastats._render.table import Grid, Table, lay_out, printable

_LONGEST_UNBROKEN_WORD = 30
_MOST_ROWS_KEPT_TOGETHER = 9
_LONGEST_MARGIN = 70


def as_fragment(document: Document) -> str:
    """A summary, for a notebook or another page."""
    parts = [f"<style>\n{_style_sheet(document)}</style>", _tag("h3", _text(document.title))]
    if document.facts:
        template = "<tr><th>{}</th><td>{}</td><th>{}</th><td>{}</td></tr>"
        rows = "".join(template.format(*map(_text, row)) for row in document.header_rows())
        parts.append(f"<table><tbody>{rows}</tbody></table>")
    parts += [_tag("div", _blocks(group), "set") for group in document.groups()]
    if document.notes:
        parts.append(_list("ol", document.notes))
    return _tag("div", "\n".join(parts), "ldastats")


def as_page(document: Document) -> str:
    """A whole file."""
    margins = [f'@{place}{{content:"{_css(text)}"}}' for place, text in document.margins.items()]
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        _tag("title", escape(printable(document.tab or document.title))),
    ]
    if document.look == "summary":
        body = as_fragment(document)
    else:
        head.append(f"<style>\n{_style_sheet(document)}@page{{{''.join(margins)}}}\n</style>")
        body = f"{_tag('h1', _text(document.title))}\n{_blocks(document.blocks)}"
    lines = ["<!DOCTYPE html>", '<html lang="en">', "<head>", *head, "</head>", "<body>", body]
    return "\n".join([*lines, "</body>", "</html>", ""])


def _style_sheet(document: Document) -> str:
    return files("ldastats._render").joinpath(f"styles/{document.look}.css").read_text("utf-8")


def _css(text: str) -> str:
    """Text for a string in a style sheet, where HTML's escapes mean nothing."""
    short = text if len(text) <= _LONGEST_MARGIN else f"{text[:_LONGEST_MARGIN]}..."
    return re.sub(r"[^\w ,.:()-]", lambda match: f"\\{ord(match[0]):x} ", short)


def _tag(name: str, markup: str, style: str = "", attributes: str = "") -> str:
    of_style = f' class="{escape(style.strip())}"' if style.strip() else ""
    return f"<{name}{attributes}{of_style}>{markup}</{name}>"


def _text(text: str) -> str:
    runs = ((escape(printable(run.text)), run.is_italic) for run in runs_of(text))
    return "".join(_tag("i", words) if is_italic else words for words, is_italic in runs)


def _list(name: str, items: Iterable[str]) -> str:
    return _tag(name, "\n".join(_tag("li", _text(item)) for item in items))


def _blocks(blocks: Iterable[Block], level: int = 2) -> str:
    return "\n".join(_block(block, level) for block in blocks)


def _block(block: Block, level: int) -> str:
    match block:
        case Paragraph():
            return _tag("p", _text(block.text), block.style)
        case Bullets():
            return _list("ul", block.items)
        case Code():
            return _tag("pre", escape(block.text))
        case Table():
            return _grid(lay_out(block))
        case Grid():
            return _grid(block)
        case Picture():
            source = f"data:image/png;base64,{b64encode(block.png).decode('ascii')}"
            image = f'<img alt="{escape(printable(block.title))}" src="{source}">'
            return _figure(image, block.label, block.title, block.note, "picture")
        case Drawing():
            return block.html
        case Signatures():
            lines = ([role, "Signature", "Date"] for role in block.roles)
            spans = ("".join(_tag("span", _text(each)) for each in line) for line in lines)
            return "\n".join(_tag("p", line, "signature") for line in spans)
        case Section(title=""):
            return _tag("div", _blocks(block.blocks, level), block.style)
        case Section():
            outer, heading = ("details", "summary") if block.is_folded else ("section", f"h{level}")
            inner = _blocks(block.blocks, level + 1)
            return _tag(outer, f"{_tag(heading, _text(block.title))}\n{inner}", block.style)


def _figure(markup: str, label: str, title: str, note: str, style: str = "") -> str:
    heading = f"<figcaption><b>{label}</b> <i>{_text(title)}</i></figcaption>" if label else ""
    below = _tag("p", _text(note), "note") if note else ""
    return _tag("figure", "\n".join(filter(None, [heading, markup, below])), style)


def _cell_style(text: str, kind: str) -> str:
    if kind == "status":
        return f"status {text.split()[0]}"
    is_long = kind == "text" and any(len(word) > _LONGEST_UNBROKEN_WORD for word in text.split())
    return "long" if is_long else kind.removeprefix("text")


def _row(cells: Sequence[str], kinds: Sequence[str]) -> str:
    styles = list(map(_cell_style, cells, kinds))
    label = _tag("th", _text(cells[0]), styles[0], ' scope="row"')
    data = (
        _tag("td", _text(cell), style) for cell, style in zip(cells[1:], styles[1:], strict=True)
    )
    return _tag("tr", label + "".join(data))


def _spanning_row(headings: Sequence[str]) -> str:
    """An upper row of headings, with each run of the same one merged."""
    cells = [
        _tag("th", _tag("span", _text(text)), "spanner" * bool(text), f' colspan="{len([*run])}"')
        for text, run in groupby(headings)
    ]
    return _tag("tr", "".join(cells))


def _grid(grid: Grid) -> str:
    kinds = grid.kinds or [""] * grid.column_count
    *upper, headings = grid.rows[: grid.depth]
    cells = [
        _tag("th", _text(heading), "number" * (kind == "number"), ' scope="col"')
        for heading, kind in zip(headings, kinds, strict=True)
    ]
    head = "\n".join([*map(_spanning_row, upper), _tag("tr", "".join(cells))])
    body = "\n".join(_row(row, kinds) for row in grid.rows[grid.depth :])
    caption = _tag("caption", _text(grid.title)) if grid.title and not grid.label else ""
    is_short = bool(grid.kinds) and len(grid.rows) <= _MOST_ROWS_KEPT_TOGETHER
    content = f"{caption}{_tag('thead', head)}{_tag('tbody', body)}"
    table = _tag("table", content, f"{grid.style} {'short' * is_short}")
    if not grid.title:
        return table
    return _figure(
        _tag("div", table, "scroll" * bool(grid.label)), grid.label, grid.title, grid.caption
    )

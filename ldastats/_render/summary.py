"""A summary: a header, tables and notes, written out as text, HTML, LaTeX or CSV."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from html import escape
from itertools import zip_longest
from typing import Any

import pandas as pd

from ldastats._messages import listing
from ldastats._render.escape import csv_cell, json_ready, latex
from ldastats._render.table import Abbreviations, Grid, Table, lay_out, printable, width
from ldastats.exceptions import InputError

_NARROW, _WIDE, _GAP = 78, 100, 4
_LATEX_ROOM, _LATEX_ROWS = 86, 40
_NUMBER = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?")
_CSS = """
.ldastats{font:14px/1.4 system-ui,sans-serif}
.ldastats .set{display:flex;flex-wrap:wrap;gap:0 2.5em;overflow-x:auto}
.ldastats table{border-collapse:collapse;margin:.7em 0;border-block:2px solid #888;
 font-variant-numeric:tabular-nums}
.ldastats caption{text-align:left;font-weight:600;padding-bottom:.2em;white-space:nowrap}
.ldastats th,.ldastats td{padding:.15em .7em;text-align:right}
.ldastats td{white-space:nowrap}
.ldastats thead th{border-bottom:1px solid #888}
.ldastats tbody th,.ldastats thead th:first-child{text-align:left;font-weight:400}
.ldastats p,.ldastats li{max-width:52em;font-size:90%;margin:.1em 0}
.ldastats p{width:0;min-width:max(100%,20em)}
"""


def _fact(value: Any) -> str:
    if isinstance(value, float):
        plain = value == 0 or 1e-3 <= abs(value) < 1e10
        return f"{value:z.4f}" if plain else f"{value:.3g}"
    return printable(value)


def _pad(text: str, size: int, left: bool = False) -> str:
    fill = " " * (size - width(text))
    return text + fill if left else fill + text


def _wrap(text: str, room: int, indent: str = "") -> list[str]:
    return textwrap.wrap(text, room, subsequent_indent=indent, break_on_hyphens=False)


def _natural(grid: Grid) -> int:
    return sum(grid.widths()) + 2 * (len(grid.rows[0]) - 1)


def _text(grid: Grid, room: int) -> list[str]:
    """A grid stretched to `room`, with the spare width shared out as statsmodels does."""
    label, *widths = grid.widths()
    extra = max((room - _natural(grid)) // (len(widths) + 1), 0)
    widths = [size + 2 + extra for size in widths]
    label = max(label, room - sum(widths))
    lines = [
        _pad(row[0], label, left=True) + "".join(map(_pad, row[1:], widths)) for row in grid.rows
    ]
    head, body = lines[: grid.depth], lines[grid.depth :]
    title = [*_wrap(grid.title, room), "=" * room] if grid.title else []
    return [*title, *head, "-" * room, *body, "=" * room, *_wrap(grid.caption, room)]


def _need(grid: Grid) -> int:
    """The least width that keeps a grid and its title whole."""
    return max(_natural(grid), min(width(grid.title), _NARROW), 36 if grid.caption else 0)


class Summary:
    """Tables that print as text, and show as HTML in a notebook.

    Attributes
    ----------
    frames : dict of DataFrame
        Each table's title, and its whole, unrounded values.
    notes : list of str
        Whatever was dropped or is doubtful.
    """

    def __init__(
        self, title: str, facts: Mapping[str, Any], tables: Sequence[Table], notes: Sequence[str]
    ) -> None:
        self.title, self.notes = title, list(notes)
        self._facts, self._tables = dict(facts), list(tables)

    @property
    def frames(self) -> dict[str, pd.DataFrame]:
        header = {self.title: pd.Series(self._facts, dtype=object).to_frame("value")}
        frames = {table.title: table.frame.copy() for table in self._tables}
        return header | frames if self._facts else frames

    def only(self, *titles: str) -> "Summary":
        """Just these tables, without the header and the notes."""
        tables = {table.title: table for table in self._tables}
        for title in titles:
            if title not in tables:
                raise InputError(f"There is no table {title!r}: use one of {listing(tables, 40)}.")
        return Summary("", {}, [tables[title] for title in titles], [])

    def _extend(self, other: "Summary") -> None:
        """Add another summary's tables and notes to this one."""
        self._tables += other._tables
        self.notes += [note for note in other.notes if note not in self.notes]

    def _header(self, shorten: Abbreviations | None) -> list[tuple[str, ...]]:
        """The facts in two columns, as rows of name, value, name, value."""
        facts = [(f"{name}:", _fact(value)) for name, value in self._facts.items()]
        if shorten:
            facts = [(name, shorten(value, max(37 - len(name), 14))) for name, value in facts]
        half = (len(facts) + 1) // 2
        return [(*a, *b) for a, b in zip_longest(facts[:half], facts[half:], fillvalue=("", ""))]

    def _groups(self, shorten: Abbreviations | None, room: int = _WIDE) -> list[list[Grid]]:
        groups: list[list[Grid]] = []
        for table in self._tables:
            if not (table.beside and groups):
                groups.append([])
            grid = lay_out(table, shorten)
            groups[-1].append(grid.wrapped().narrowed(room, shorten) if shorten else grid)
        return groups

    def as_text(self) -> str:
        """Plain text, 78 columns wide, or up to 100 where that keeps a table whole."""
        shorten = Abbreviations()
        header, groups = self._header(shorten), self._groups(shorten)
        needs = [sum(_need(grid) + _GAP for grid in group) - _GAP for group in groups]
        needs += [min(_natural(grid), _WIDE) for group in groups for grid in group]
        room = max([_NARROW, *(need for need in needs if need <= _WIDE)])
        lines = [printable(self.title).center(room)]
        if header:
            left, right = (room - 3) // 2, (room - 2) // 2
            rows = [
                f"{a}{_pad(b, left - width(a))}   {c}{_pad(d, right - width(c))}"
                for a, b, c, d in header
            ]
            lines += ["=" * room, *rows, "=" * room]
        for group in groups:
            lines += self._text_group(group, room)
        if self.notes:
            lines += ["", "Notes:"]
        for number, note in enumerate(self.notes, 1):
            lines += _wrap(f"[{number}] {printable(note)}", room, "    ")
        if shorten.numbers:
            lines += ["", "Names in full:"]
            lines += [line for name in shorten.legend() for line in _wrap(name, room, "    ")]
        return "\n".join(line.rstrip() for line in lines).lstrip("\n")

    @staticmethod
    def _text_group(group: list[Grid], room: int) -> Iterator[str]:
        spare = room + _GAP - sum(_need(grid) + _GAP for grid in group)
        if len(group) > 1 and spare >= 0:
            sizes = [_need(grid) + (spare + at) // len(group) for at, grid in enumerate(group)]
            yield ""
            for cells in zip_longest(*map(_text, group, sizes), fillvalue=""):
                yield (" " * _GAP).join(map(partial(_pad, left=True), cells, sizes))
            return
        for grid in group:
            yield ""
            for panel in grid.panels(room):
                # A table of few columns stays narrow, or the eye loses the row.
                loose = max(_natural(panel) + 10 * len(panel.rows[0]), _need(panel), 48)
                yield from _text(panel, loose if loose < room - 12 else room)

    def as_html(self) -> str:
        """An HTML fragment that carries its own style."""
        parts = [f'<div class="ldastats"><style>{_CSS}</style><h3>{escape(self.title)}</h3>']
        if self._facts:
            rows = "".join(
                "<tr><th>{}</th><td>{}</td><th>{}</th><td>{}</td></tr>".format(*map(escape, row))
                for row in self._header(None)
            )
            parts.append(f"<table><tbody>{rows}</tbody></table>")
        for group in self._groups(None):
            parts += ['<div class="set">', *map(_html, group), "</div>"]
        if self.notes:
            parts += ["<ol>", *(f"<li>{escape(note)}</li>" for note in self.notes), "</ol>"]
        return "\n".join([*parts, "</div>"])

    def as_latex(self) -> str:
        """A LaTeX fragment that needs no package. Wide and long tables are split to fit a page."""
        shorten = Abbreviations()
        header = list(map(_latex_row, self._header(shorten)))
        parts = [_latex_block(printable(self.title), "lrlr", header, "")] if self.title else []
        for grid in (grid for group in self._groups(shorten, _LATEX_ROOM) for grid in group):
            for panel in grid.panels(_LATEX_ROOM):
                lines = list(map(_latex_row, panel.rows))
                head, body = lines[: panel.depth], lines[panel.depth :]
                columns = "l" + "r" * (len(panel.rows[0]) - 1)
                for at in range(0, max(len(body), 1), _LATEX_ROWS):
                    rows = [*head, r"\hline", *body[at : at + _LATEX_ROWS]]
                    caption = panel.caption * (at + _LATEX_ROWS >= len(body))
                    parts.append(_latex_block(panel.title * (at == 0), columns, rows, caption))
        notes = [f"[{number}] {printable(note)}" for number, note in enumerate(self.notes, 1)]
        parts += [
            rf"\noindent{{\small\raggedright {latex(n)}\par}}" for n in (*notes, *shorten.legend())
        ]
        return "\n\n".join(parts) + "\n"

    def as_csv(self) -> str:
        """Every table, whole and unrounded, each under its title."""
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        for title, frame in self.frames.items():
            index = [name or "" for name in frame.index.names]
            body = frame.astype(object).where(frame.notna(), "").itertuples(name=None)
            rows = [(*(at if len(index) > 1 else [at]), *cells) for at, *cells in body]
            lines = [[title], [*index, *frame.columns], *rows, []]
            writer.writerows(map(csv_cell, line) for line in lines)
        if self.notes:
            writer.writerows([csv_cell(line)] for line in ["Notes", *self.notes])
        return out.getvalue()

    def as_json(self) -> str:
        """The header's facts, the notes, and each table's `index`, `columns` and `data`."""
        tables = {table.title: table.frame.to_dict("split") for table in self._tables}
        record = {"title": self.title, "facts": self._facts, "tables": tables, "notes": self.notes}
        return json.dumps(json_ready(record), allow_nan=False, default=str)

    __str__ = __repr__ = as_text
    _repr_html_ = as_html


def _html(grid: Grid) -> str:
    head, *body = ([escape(cell) for cell in row] for row in grid.rows)
    headings = "".join(f'<th scope="col">{cell}</th>' for cell in head)
    rows = "\n".join(
        f'<tr><th scope="row">{label}</th>{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'
        for label, *cells in body
    )
    caption = f"<p>{escape(grid.caption)}</p>" if grid.caption else ""
    return (
        f"<div><table><caption>{escape(grid.title)}</caption><thead><tr>{headings}</tr></thead>"
        f"<tbody>\n{rows}</tbody></table>{caption}</div>"
    )


def _latex_row(cells: Sequence[str]) -> str:
    signed = (c.replace("-", "$-$") if _NUMBER.fullmatch(c) else latex(c) for c in cells)
    return " & ".join(signed) + r" \\"


def _latex_block(title: str, columns: str, rows: list[str], caption: str) -> str:
    lines = [r"\noindent\begin{minipage}{\linewidth}\centering\footnotesize\tabcolsep=3pt"]
    if title:
        lines.append(rf"\textbf{{{latex(title)}}}\par\smallskip")
    if rows:
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", *rows, r"\hline", r"\end{tabular}"]
    if caption:
        lines.append(rf"\par\smallskip {latex(caption)}")
    return "\n".join([*lines, r"\end{minipage}\par\bigskip"])

"""Writing a page as HTML and as LaTeX."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from ldastats._render.escape import latex
from ldastats._render.page import Page, fitted_grid
from ldastats._render.table import Abbreviations, Grid, lay_out, printable

# What fits an article's page, in characters and in rows.
_LATEX_WIDTH = 86
_LATEX_ROWS = 40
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


def as_html(page: Page) -> str:
    """An HTML fragment that carries its own style."""
    parts = [f'<div class="ldastats"><style>{_CSS}</style><h3>{escape(page.title)}</h3>']
    if page.facts:
        parts.append(_html_header(page.header_rows()))
    for group in page.groups():
        parts.append('<div class="set">')
        parts += [_html_table(lay_out(table)) for table in group]
        parts.append("</div>")
    if page.notes:
        parts.append("<ol>")
        parts += [f"<li>{escape(note)}</li>" for note in page.notes]
        parts.append("</ol>")
    parts.append("</div>")
    return "\n".join(parts)


def _html_header(rows: list[list[str]]) -> str:
    """The facts, two to a row."""
    template = "<tr><th>{}</th><td>{}</td><th>{}</th><td>{}</td></tr>"
    body = "".join(template.format(*map(escape, row)) for row in rows)
    return f"<table><tbody>{body}</tbody></table>"


def _html_row(label: str, *cells: str) -> str:
    """One row of a table's body."""
    data = "".join(f"<td>{escape(cell)}</td>" for cell in cells)
    return f'<tr><th scope="row">{escape(label)}</th>{data}</tr>'


def _html_table(grid: Grid) -> str:
    """A grid with its title and caption."""
    headings, *rows = grid.rows
    head = "".join(f'<th scope="col">{escape(heading)}</th>' for heading in headings)
    body = "\n".join(_html_row(*row) for row in rows)
    caption = f"<p>{escape(grid.caption)}</p>" if grid.caption else ""
    return (
        f"<div><table><caption>{escape(grid.title)}</caption><thead><tr>{head}</tr></thead>"
        f"<tbody>\n{body}</tbody></table>{caption}</div>"
    )


def as_latex(page: Page) -> str:
    """A LaTeX fragment that needs no package. Wide and long tables are split to fit a page."""
    shorten = Abbreviations()
    header = [_latex_row(row) for row in page.header_rows(shorten)]
    parts = []
    if page.title:
        parts.append(_latex_block(printable(page.title), "lrlr", header, ""))
    for table in page.tables:
        for panel in fitted_grid(table, _LATEX_WIDTH, shorten).panels(_LATEX_WIDTH):
            parts += _latex_blocks(panel)
    for remark in (*page.numbered_notes(), *shorten.legend()):
        parts.append(rf"\noindent{{\small\raggedright {latex(remark)}\par}}")
    return "\n\n".join(parts) + "\n"


def _latex_cell(cell: str) -> str:
    """Escaped text, or a number with a true minus sign."""
    return cell.replace("-", "$-$") if _NUMBER.fullmatch(cell) else latex(cell)


def _latex_row(cells: Sequence[str]) -> str:
    """One row of a tabular."""
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_blocks(panel: Grid) -> Iterator[str]:
    """A panel in blocks that each fit a page, since a tabular cannot break."""
    rows = [_latex_row(row) for row in panel.rows]
    headings = rows[: panel.depth]
    body = rows[panel.depth :]
    alignment = "l" + "r" * (panel.column_count - 1)
    for start in range(0, max(len(body), 1), _LATEX_ROWS):
        stop = start + _LATEX_ROWS
        title = panel.title if start == 0 else ""
        caption = panel.caption if stop >= len(body) else ""
        yield _latex_block(title, alignment, [*headings, r"\hline", *body[start:stop]], caption)


def _latex_block(title: str, alignment: str, rows: list[str], caption: str) -> str:
    """A title, a tabular and a caption, kept together on one page."""
    lines = [r"\noindent\begin{minipage}{\linewidth}\centering\footnotesize\tabcolsep=3pt"]
    if title:
        lines.append(rf"\textbf{{{latex(title)}}}\par\smallskip")
    if rows:
        lines.append(rf"\begin{{tabular}}{{{alignment}}}")
        lines += [r"\hline", *rows, r"\hline", r"\end{tabular}"]
    if caption:
        lines.append(rf"\par\smallskip {latex(caption)}")
    lines.append(r"\end{minipage}\par\bigskip")
    return "\n".join(lines)

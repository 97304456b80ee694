"""Writing a page as HTML, Markdown and LaTeX."""

import re
from collections.abc import Iterator, Sequence
from html import escape

from ldastats._render.escape import latex, markdown
from ldastats._render.page import Page, fitted_grid
from ldastats._render.table import Abbreviations, Grid, lay_out, printable

# What fits an article's page, in characters and in rows.
_LATEX_WIDTH = 86
_LATEX_ROWS = 40
# This lets a caption stand outside a float, of which LaTeX can hold only so many.
_AS_A_TABLE = r"\expandafter\def\csname @captype\endcsname{table}"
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


def as_markdown(page: Page) -> str:
    """Markdown with pipe tables, each under a heading."""
    parts = [f"# {markdown(printable(page.title))}"] if page.title else []
    if page.facts:
        parts.append(_markdown_table([["", "value"], *page.fact_rows()]))
    for grid in map(lay_out, page.tables):
        parts += [f"## {markdown(grid.title)}", _markdown_table(grid.rows), markdown(grid.caption)]
    if page.notes:
        lines = (markdown(printable(note)) for note in page.notes)
        parts += [
            "## Notes",
            "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1)),
        ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Headings and rows, with the labels on the left and the rest on the right."""
    headings, *body = ([markdown(cell) for cell in row] for row in rows)
    rule = [":--", *["--:"] * (len(headings) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (headings, rule, *body))


def as_latex(page: Page, label: str | None = "tab") -> str:
    """A LaTeX fragment that needs no package. Wide and long tables are split to fit a page.

    Each table has a numbered caption and a label that starts with `label`, unless that is None.
    """
    shorten = Abbreviations()
    header = [_latex_row(row) for row in page.header_rows(shorten)]
    parts = []
    if page.title:
        parts.append(_latex_block(_bold_title(printable(page.title)), "lrlr", header, ""))
    labels: list[str] = []
    for table in page.tables:
        panels = fitted_grid(table, _LATEX_WIDTH, shorten).panels(_LATEX_WIDTH)
        for position, panel in enumerate(panels):
            heading = _bold_title(panel.title)
            if label is not None and position == 0:
                labels.append(_unused_label(label, table.title, labels))
                heading = rf"{_AS_A_TABLE}\caption{{{latex(panel.title)}}}\label{{{labels[-1]}}}"
            parts += _latex_blocks(panel, heading)
    for remark in (*page.numbered_notes(), *shorten.legend()):
        parts.append(rf"\noindent{{\small\raggedright {latex(remark)}\par}}")
    return "\n\n".join(parts) + "\n"


def _bold_title(title: str) -> str:
    return rf"\textbf{{{latex(title)}}}"


def _unused_label(prefix: str, title: str, taken: Sequence[str]) -> str:
    """A key such as tab:class-means, of nothing but ASCII letters, digits and hyphens."""
    words = ("-".join(re.findall("[A-Za-z0-9]+", text)) for text in (prefix, title.lower()))
    first_choice = label = ":".join(words)
    number = 1
    while label in taken:
        number += 1
        label = f"{first_choice}-{number}"
    return label


def _latex_cell(cell: str) -> str:
    """Escaped text, or a number with a true minus sign."""
    return cell.replace("-", "$-$") if _NUMBER.fullmatch(cell) else latex(cell)


def _latex_row(cells: Sequence[str]) -> str:
    """One row of a tabular."""
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_blocks(panel: Grid, heading: str) -> Iterator[str]:
    """A panel in blocks that each fit a page, since a tabular cannot break."""
    rows = [_latex_row(row) for row in panel.rows]
    headings = rows[: panel.depth]
    body = rows[panel.depth :]
    alignment = "l" + "r" * (panel.column_count - 1)
    for start in range(0, max(len(body), 1), _LATEX_ROWS):
        stop = start + _LATEX_ROWS
        title = heading if start == 0 else ""
        caption = panel.caption if stop >= len(body) else ""
        yield _latex_block(title, alignment, [*headings, r"\hline", *body[start:stop]], caption)


def _latex_block(title: str, alignment: str, rows: list[str], caption: str) -> str:
    """A title that is already LaTeX, a tabular and a caption, kept together on one page."""
    lines = [r"\noindent\begin{minipage}{\linewidth}\centering\footnotesize\tabcolsep=3pt"]
    if title:
        lines.append(rf"{title}\par\smallskip")
    if rows:
        lines.append(rf"\begin{{tabular}}{{{alignment}}}")
        lines += [r"\hline", *rows, r"\hline", r"\end{tabular}"]
    if caption:
        lines.append(rf"\par\smallskip {latex(caption)}")
    lines.append(r"\end{minipage}\par\bigskip")
    return "\n".join(lines)

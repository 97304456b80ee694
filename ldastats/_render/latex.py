"""Writing a summary as LaTeX."""

import re
from collections.abc import Iterator, Sequence

from ldastats._render.document import Document, fitted_grid
from ldastats._render.escape import latex
from ldastats._render.table import Abbreviations, Grid, printable

# What fits an article's page, in characters and in rows.
_LATEX_WIDTH = 86
_LATEX_ROWS = 40
# This lets a caption stand outside a float, of which LaTeX can hold only so many.
_AS_A_TABLE = r"\expandafter\def\csname @captype\endcsname{table}"
_NUMBER = re.compile(r"-?[0-9]+\.[0-9]+(e[-+][0-9]+)?")


def as_latex(document: Document, label: str | None = "tab") -> str:
    """A LaTeX fragment that needs no package. Wide and long tables are split to fit a page.

    Each table has a numbered caption and a label that starts with `label`, unless that is None.
    """
    shorten = Abbreviations()
    header = [_latex_row(row) for row in document.header_rows(shorten)]
    parts = []
    if document.title:
        parts.append(_latex_block(_bold_title(printable(document.title)), "lrlr", header, ""))
    labels: list[str] = []
    for table in document.tables:
        panels = fitted_grid(table, _LATEX_WIDTH, shorten).panels(_LATEX_WIDTH)
        for position, panel in enumerate(panels):
            heading = _bold_title(panel.title)
            if label is not None and position == 0:
                labels.append(_unused_label(label, table.title, labels))
                heading = rf"{_AS_A_TABLE}\caption{{{latex(panel.title)}}}\label{{{labels[-1]}}}"
            parts += _latex_blocks(panel, heading)
    for remark in (*document.numbered_notes(), *shorten.legend()):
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

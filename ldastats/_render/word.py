"""Writing Word documents, whose tables are real and can be edited."""

from collections.abc import Sequence
from datetime import UTC, datetime

import docx
from docx.document import Document
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Emu, Inches, Pt, RGBColor
from docx.table import _Cell, _Row
from docx.text.paragraph import Paragraph

from ldastats._io.writing import PathLike, replacing
from ldastats._render.page import Page
from ldastats._render.table import Grid, lay_out, printable, width

_FONT = "Times New Roman"
_CELL_STYLE = "Table Text"
_NOTE_STYLE = "Table Note"
_TEXT_WIDTH = Inches(6.5)
_CHARACTER_WIDTH = Pt(5)
_CELL_MARGINS = Pt(11)
_LONGEST_LABEL = 32  # a longer one is wrapped
_LONGEST_WORD = 16
_MOST_ROWS_KEPT_TOGETHER = 30


def new_document() -> Document:
    """An empty document in plain black type, with styles for tables and their notes."""
    document = docx.Document()
    section = document.sections[0]
    section.left_margin = section.right_margin = Inches(1)
    styles = document.styles
    for name in (_CELL_STYLE, _NOTE_STYLE):
        styles.add_style(name, styles["Normal"].type).base_style = styles["Normal"]
    sizes = {"Normal": 11, "Heading 1": 15, "Heading 2": 12, "Caption": 10.5}
    for name, points in (sizes | {_CELL_STYLE: 9.5, _NOTE_STYLE: 9}).items():
        font = styles[name].font
        # The template's headings name a theme font, which would win over ours.
        for theme_font in styles[name].element.xpath(".//w:rFonts"):
            theme_font.getparent().remove(theme_font)
        font.name = _FONT
        font.size = Pt(points)
        font.color.rgb = RGBColor(0, 0, 0)
    for name, before, after in (("Caption", 14, 4), (_CELL_STYLE, 1, 1), (_NOTE_STYLE, 3, 3)):
        spacing = styles[name].paragraph_format
        spacing.space_before = Pt(before)
        spacing.space_after = Pt(after)
        spacing.line_spacing = 1
    styles["Caption"].paragraph_format.keep_with_next = True
    properties = document.core_properties
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    return document


def add_paragraph(document: Document, text: str, style: str | None = None) -> Paragraph:
    """A paragraph of plain text. A character that XML forbids is shown as its escape."""
    return document.add_paragraph(printable(text), style)


def save_document(document: Document, path: PathLike) -> None:
    """Write the whole file, or leave an old one as it was."""
    with replacing(path) as scratch:
        document.save(str(scratch))


def add_grid(document: Document, grid: Grid) -> None:
    """A table with three rules, under its title and above its caption. A wide one is in panels."""
    widths = _column_widths(grid)
    for columns in _panels(widths):
        is_first = columns[1:2] in ([], [1])
        if grid.title or not is_first:
            title = grid.title if is_first else f"{grid.title} (continued)".lstrip()
            add_paragraph(document, title, "Caption")
        rows = [[row[column] for column in columns] for row in grid.rows]
        _add_table(document, rows, [widths[column] for column in columns], grid.depth)
    if grid.caption:
        add_paragraph(document, grid.caption, _NOTE_STYLE)


def _column_widths(grid: Grid) -> list[int]:
    """What each column needs, if its heading and any long label are wrapped."""
    widths = []
    for column in zip(*grid.rows, strict=True):
        words = [word for heading in column[: grid.depth] for word in heading.split()]
        of_heading = min(max(map(width, words), default=0), _LONGEST_WORD)
        of_cells = min(max(map(width, column[grid.depth :]), default=0), _LONGEST_LABEL)
        widths.append(max(of_heading, of_cells, 2) * _CHARACTER_WIDTH + _CELL_MARGINS)
    return widths


def _panels(widths: Sequence[int]) -> list[list[int]]:
    """Runs of columns that fit the page, each after the column of labels."""
    panels = [[0]]
    for column in range(1, len(widths)):
        used = sum(widths[each] for each in panels[-1])
        if len(panels[-1]) > 1 and used + widths[column] > _TEXT_WIDTH:
            panels.append([0])
        panels[-1].append(column)
    return panels


def _add_table(document: Document, rows: list[list[str]], needs: list[int], depth: int) -> None:
    stretch = min(_TEXT_WIDTH / sum(needs), 1.6)
    widths = [Emu(int(need * stretch)) for need in needs]
    table = document.add_table(0, len(widths))
    table.autofit = False
    for column, column_width in zip(table.columns, widths, strict=True):
        column.width = column_width
    style = document.styles[_CELL_STYLE].style_id
    is_short = len(rows) <= _MOST_ROWS_KEPT_TOGETHER
    for position, texts in enumerate(rows):
        row = table.add_row()
        is_last = position == len(rows) - 1
        _set_row(row, is_heading=position < depth)
        rules = {"top": position == 0, "bottom": is_last or position == depth - 1}
        for column, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            _draw_rules(cell, [edge for edge, is_ruled in rules.items() if is_ruled])
            paragraph = cell.paragraphs[0]
            _xml_of(paragraph).style = style  # by its id: looking up a name takes a millisecond
            paragraph.add_run(printable(text))
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column else WD_ALIGN_PARAGRAPH.LEFT
            paragraph.paragraph_format.keep_with_next = position < depth or (
                is_short and not is_last
            )


def _xml_of(part: Paragraph | _Row | _Cell) -> BaseOxmlElement:
    """python-docx has no public way to rules and header rows, and documents this one."""
    return part._element  # noqa: SLF001


def _set_row(row: _Row, *, is_heading: bool) -> None:
    """A row is never split over pages, and a heading is repeated on each."""
    properties = _xml_of(row).get_or_add_trPr()
    properties.append(OxmlElement("w:cantSplit"))
    if is_heading:
        properties.append(OxmlElement("w:tblHeader"))


def _draw_rules(cell: _Cell, edges: Sequence[str]) -> None:
    if not edges:
        return
    borders = OxmlElement("w:tcBorders")
    for edge in edges:
        borders.append(OxmlElement(f"w:{edge}", {qn("w:val"): "single", qn("w:sz"): "6"}))
    _xml_of(cell).get_or_add_tcPr().append(borders)


def write_page(page: Page, path: PathLike) -> None:
    """Write a summary: its header, its tables as they are displayed, and its notes."""
    document = new_document()
    if page.title:
        add_paragraph(document, page.title, "Heading 1")
    if page.facts:
        add_grid(document, Grid("", page.fact_rows(), depth=0))
    for table in page.tables:
        add_grid(document, lay_out(table))
    if page.notes:
        add_paragraph(document, "Notes", "Heading 2")
    for note in page.numbered_notes():
        add_paragraph(document, note, _NOTE_STYLE)
    save_document(document, path)

"""Writing Word documents, whose tables are real and can be edited."""

from collections.abc import Sequence
from datetime import UTC, datetime
from io import BytesIO
from itertools import groupby, pairwise

import docx
from docx.document import Document as WordFile
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.oxml.xmlchemy import BaseOxmlElement
from docx.shared import Emu, Inches, Pt, RGBColor
from docx.table import _Cell, _Row
from docx.text.paragraph import Paragraph

from ldastats._io.writing import PathLike, write_bytes
from ldastats._render.document import Block, Bullets, Document, Picture, Section
from ldastats._render.document import Paragraph as Text
from ldastats._render.rich import Fragment, runs_of
from ldastats._render.table import Grid, Table, even_breaks, lay_out, printable, width

_LONGEST_PROPERTY = 255
_FONT = "Times New Roman"
_CELL_STYLE = "Table Text"
_NOTE_STYLE = "Table Note"
_TITLE_STYLE = "Table Title"
_TEXT_WIDTH = Inches(6.5)
_CHARACTER_WIDTH = Pt(5)
_NARROW_CHARACTERS = " .,:;()[]-"  # each takes about half that
_CELL_MARGINS = Pt(11)
_WIDEST_STAND_IN = 1.25  # a machine without the font takes another, which may be so much wider
_LONGEST_LABEL = 32  # a longer one is wrapped
_LONGEST_WORD = 32
_MOST_ROWS_KEPT_TOGETHER = 30


def write(document: Document, path: PathLike) -> None:
    """Write the whole file, or leave an old one as it was."""
    file = _new_file()
    file.core_properties.title = printable(document.title)[:_LONGEST_PROPERTY]
    if document.title:
        _add_paragraph(file, document.title, "Heading 1")
    if document.facts:
        _add_grid(file, Grid("", document.fact_rows(), depth=0))
    _add_blocks(file, document.blocks)
    if document.notes:
        _add_paragraph(file, "Notes", "Heading 2")
    for note in document.numbered_notes():
        _add_paragraph(file, note, _NOTE_STYLE)
    content = BytesIO()
    file.save(content)
    write_bytes(path, content.getvalue())


def _add_blocks(file: WordFile, blocks: Sequence[Block]) -> None:
    for block in blocks:
        match block:
            case Text():
                _add_paragraph(file, block.text)
            case Bullets():
                for item in block.items:
                    _add_paragraph(file, item, "List Bullet")
            case Table():
                _add_grid(file, lay_out(block))
            case Grid():
                _add_grid(file, block)
            case Picture():
                _add_label(file, block.label, block.title)
                # LibreOffice may otherwise leave the label at the foot of the page before.
                file.paragraphs[-2].paragraph_format.page_break_before = True
                _add_picture(file, block.png, block.title)
                _add_paragraph(file, block.note, _NOTE_STYLE)
            case Section():
                _add_paragraph(file, block.title, "Heading 2")
                _add_blocks(file, block.blocks)
            case _:
                raise NotImplementedError(f"Word has no form for {type(block).__name__}.")


def _new_file() -> WordFile:
    """An empty document in plain black type, with styles for tables and their notes."""
    file = docx.Document()
    section = file.sections[0]
    section.left_margin = section.right_margin = Inches(1)
    styles = file.styles
    for name in (_CELL_STYLE, _NOTE_STYLE, _TITLE_STYLE):
        styles.add_style(name, styles["Normal"].type).base_style = styles["Normal"]
    sizes = {"Normal": 11, "Heading 1": 15, "Heading 2": 12, "Caption": 10.5}
    for name, points in (sizes | {_CELL_STYLE: 9.5, _NOTE_STYLE: 9, _TITLE_STYLE: 10.5}).items():
        font = styles[name].font
        # The template's headings name a theme font, which would win over ours.
        for theme_font in styles[name].element.xpath(".//w:rFonts"):
            theme_font.getparent().remove(theme_font)
        font.name = _FONT
        font.size = Pt(points)
        font.color.rgb = RGBColor(0, 0, 0)
    gaps = {"Caption": (14, 4), _TITLE_STYLE: (0, 4), _CELL_STYLE: (1, 1), _NOTE_STYLE: (3, 3)}
    for name, (before, after) in gaps.items():
        spacing = styles[name].paragraph_format
        spacing.space_before = Pt(before)
        spacing.space_after = Pt(after)
        spacing.line_spacing = 1
    styles["Caption"].paragraph_format.keep_with_next = True
    styles[_TITLE_STYLE].paragraph_format.keep_with_next = True
    styles[_TITLE_STYLE].font.italic = True
    properties = file.core_properties
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    return file


def _add_paragraph(file: WordFile, text: str, style: str | None = None) -> Paragraph:
    """A paragraph, with any italics. A character that XML forbids is shown as its escape."""
    paragraph = file.add_paragraph(style=style)
    _add_runs(paragraph, runs_of(text))
    return paragraph


def _add_runs(paragraph: Paragraph, runs: Sequence[Fragment]) -> None:
    for run in runs:
        added = paragraph.add_run(printable(run.text))
        if run.is_italic:
            added.italic = True


def _add_label(file: WordFile, label: str, title: str) -> None:
    """APA's heading of a table or figure: its label in bold, above its title in italics."""
    _add_paragraph(file, label, "Caption")
    _add_paragraph(file, title, _TITLE_STYLE)


def _add_picture(file: WordFile, png: bytes, description: str) -> None:
    """A picture that is kept with the note under it, and described for those who cannot see it."""
    paragraph = file.add_paragraph(style=_TITLE_STYLE)
    picture = paragraph.add_run().add_picture(BytesIO(png))
    if picture.width > _TEXT_WIDTH:
        picture.height = Emu(picture.height * _TEXT_WIDTH // picture.width)
        picture.width = _TEXT_WIDTH
    for properties in _xml_of(paragraph).xpath(".//wp:docPr"):
        properties.set("descr", printable(description))


def _add_grid(file: WordFile, grid: Grid) -> None:
    """A table with three rules, under its title and above its caption. A wide one is in panels."""
    label = grid.label
    widths = _column_widths(grid)
    for start, stop in pairwise(even_breaks(widths, _TEXT_WIDTH, 0, _CELL_MARGINS)):
        columns = [0, *range(start + 1, stop + 1)]
        if start:
            _add_paragraph(file, f"{label or grid.title} (continued)".lstrip(), "Caption")
        elif label:
            _add_label(file, label, grid.title)
        elif grid.title:
            _add_paragraph(file, grid.title, "Caption")
        rows = [[row[column] for column in columns] for row in grid.rows]
        needs = [widths[column] for column in columns]
        has_note = bool(grid.caption) and columns[-1] == len(widths) - 1
        _add_table(file, rows, needs, grid.depth, has_note=has_note)
    if grid.caption:
        _add_paragraph(file, grid.caption, _NOTE_STYLE)


def _room_for(text: str, most_characters: int) -> int:
    """The width of a cell that holds a text on one line, or else the most characters."""
    narrow = sum(character in _NARROW_CHARACTERS for character in text)
    characters = min(max(width(text) - 0.4 * narrow, 2), most_characters)
    return int(characters * _CHARACTER_WIDTH) + _CELL_MARGINS


def _column_widths(grid: Grid) -> list[int]:
    """What each column needs, if its heading and any long label are wrapped."""
    widths = []
    for column in zip(*grid.rows, strict=True):
        words = column[grid.depth - 1].split() if grid.depth else []
        of_heading = [_room_for(word, _LONGEST_WORD) for word in words]
        of_cells = [_room_for(cell, _LONGEST_LABEL) for cell in ("", *column[grid.depth :])]
        widths.append(max(of_heading + of_cells))
    return widths


def _fitted_widths(needs: Sequence[int], headings: Sequence[str]) -> list[Emu]:
    """Spare room goes first to the headings that it lets stay on one line, and then to all."""
    slack = min(_TEXT_WIDTH / sum(needs), _WIDEST_STAND_IN)
    widths = [int(need * slack) for need in needs]
    wanted = [
        _room_for(heading, _LONGEST_LABEL) - need
        for heading, need in zip(headings, widths, strict=True)
    ]
    for column in sorted(range(len(widths)), key=wanted.__getitem__):
        if 0 < wanted[column] <= _TEXT_WIDTH - sum(widths):
            widths[column] += wanted[column]
    stretch = min(_TEXT_WIDTH / sum(widths), 1.3)
    return [Emu(int(each * stretch)) for each in widths]


def _add_table(
    file: WordFile, rows: list[list[str]], needs: list[int], depth: int, *, has_note: bool
) -> None:
    widths = _fitted_widths(needs, rows[max(depth - 1, 0)])
    table = file.add_table(0, len(widths))
    table.autofit = False
    for column, column_width in zip(table.columns, widths, strict=True):
        column.width = column_width
    style = file.styles[_CELL_STYLE].style_id
    is_short = len(rows) <= _MOST_ROWS_KEPT_TOGETHER
    for position, texts in enumerate(rows):
        row = table.add_row()
        is_last = position == len(rows) - 1
        _set_row(row, is_heading=position < depth)
        rules = {"top": position == 0, "bottom": is_last or position == depth - 1}
        is_spanning = position < depth - 1
        cells = _spanning_cells(row, texts) if is_spanning else zip(row.cells, texts, strict=True)
        stays_with_next = has_note if is_last else position < depth or is_short
        for column, (cell, text) in enumerate(cells):
            is_spanner = is_spanning and bool(text)
            edges = [edge for edge, is_ruled in rules.items() if is_ruled]
            _draw_rules(cell, [*edges, "bottom"] if is_spanner else edges)
            if position < depth:
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
            paragraph = cell.paragraphs[0]
            _xml_of(paragraph).style = style  # by its id: looking up a name takes a millisecond
            _add_runs(paragraph, runs_of(text))
            paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT if column else WD_ALIGN_PARAGRAPH.LEFT
            if is_spanner:
                paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
            paragraph.paragraph_format.keep_with_next = stays_with_next


def _spanning_cells(row: _Row, headings: Sequence[str]) -> list[tuple[_Cell, str]]:
    """The cells of an upper row of headings, with each run of the same heading merged into one."""
    cells = []
    for heading, run in groupby(zip(row.cells, headings, strict=True), key=lambda pair: pair[1]):
        first, *others = (cell for cell, _ in run)
        cells.append((first.merge(others[-1]) if others else first, heading))
    return cells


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

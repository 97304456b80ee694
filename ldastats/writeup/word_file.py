"""A write-up as a Word file."""

from ldastats._io.writing import PathLike
from ldastats._render import word
from ldastats._render.table import printable
from ldastats.writeup.document import Document

_LONGEST_PROPERTY = 255


def write(document: Document, path: PathLike) -> None:
    """Write the whole file, or leave an old one as it was."""
    file = word.new_document()
    file.core_properties.title = printable(document.title)[:_LONGEST_PROPERTY]
    word.add_paragraph(file, document.title, "Heading 1")
    sections = (
        ("Method", document.methods, None),
        ("Results", document.results, None),
        ("Caveats", document.caveats, "List Bullet"),
    )
    for heading, paragraphs, style in sections:
        if paragraphs:
            word.add_paragraph(file, heading, "Heading 2")
        for paragraph in paragraphs:
            word.add_paragraph(file, paragraph, style)
    for label, grid in document.tables.items():
        word.add_grid(file, grid, label)
    for label, picture in document.figures.items():
        word.add_label(file, label, picture.title)
        # LibreOffice may otherwise leave the label at the foot of the page before.
        label_paragraph = file.paragraphs[-2]
        label_paragraph.paragraph_format.page_break_before = True
        word.add_picture(file, picture.png, picture.title)
        word.add_paragraph(file, picture.note, word.NOTE_STYLE)
    word.save_document(file, path)

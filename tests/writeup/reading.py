"""A write-up read back from its file, as its reader would see it."""

from dataclasses import dataclass, field
from html.parser import HTMLParser

import docx
from docx.table import Table


@dataclass
class Written:
    """The paragraphs in order, the tables by title, and the pictures' descriptions."""

    paragraphs: list = field(default_factory=list)
    tables: dict = field(default_factory=dict)
    pictures: list = field(default_factory=list)

    @property
    def text(self):
        cells = [cell for table in self.tables.values() for row in table for cell in row]
        return "\n".join([*self.paragraphs, *cells])

    def section(self, heading):
        """The paragraphs under a heading, as one text."""
        following = self.paragraphs[self.paragraphs.index(heading) + 1 :]
        ends = ("Results", "Caveats", "Table 1")
        stop = next(place for place, text in enumerate([*following, ends[0]]) if text in ends)
        return " ".join(following[:stop])

    def rows(self, title):
        """A table's rows, by their first cell."""
        return {row[0]: row[1:] for row in self.tables[title]}


def read_word(path):
    document = docx.Document(path)
    written = Written(pictures=document.element.xpath(".//wp:docPr/@descr"))
    for block in document.iter_inner_content():
        if isinstance(block, Table):
            cells = [[cell.text for cell in row.cells] for row in block.rows]
            written.tables[written.paragraphs[-1]] = cells
        elif block.text:
            written.paragraphs.append(block.text)
    return written


class Page(HTMLParser):
    """The same of an HTML file, with every tag that it has and every address that it names."""

    def __init__(self, path):
        super().__init__()
        self.written = Written()
        self.tags = set()
        self.addresses = []
        self.text = ""
        self.span = 1
        self.rows = []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attrs):
        attributes = dict(attrs)
        self.tags.add(tag)
        self.addresses += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            self.written.pictures.append(attributes["alt"])
        elif tag == "table":
            self.rows = self.written.tables[self.written.paragraphs[-1]] = []
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("h1", "h2", "p", "li", "th", "td", "figcaption"):
            self.text = ""
            self.span = int(attributes.get("colspan", 1))

    def handle_data(self, data):
        self.text += data

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self.rows[-1] += [self.text] * self.span
        elif tag in ("h1", "h2", "p", "li", "b", "figcaption"):
            self.written.paragraphs.append(self.text.strip())
            self.text = ""


def read(path):
    return read_word(path) if path.suffix.lower() == ".docx" else Page(path).written

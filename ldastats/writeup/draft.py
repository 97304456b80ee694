"""A write-up as it is put together, numbering its tables and figures as they come."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ldastats._render.document import Bullets, Document, Paragraph, Picture, Section
from ldastats._render.rich import Rich, joined, phrase
from ldastats._render.table import Grid


@dataclass
class Draft:
    """Paragraphs and caveats, and the tables and figures that they cite, by label."""

    title: str
    methods: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    caveats: list[str] = field(default_factory=list)
    tables: dict[str, Grid] = field(default_factory=dict)
    figures: dict[str, Picture] = field(default_factory=dict)

    def add_table(
        self,
        title: str,
        headings: Sequence[str],
        rows: Sequence[Sequence[str]],
        notes: Sequence[str] = (),
        spanners: Sequence[str] = (),
    ) -> str:
        """Add a table, and give its label. A run of equal `spanners` heads those columns."""
        above = [spanners, headings] if spanners else [headings]
        cells = [list(row) for row in (*above, *rows)]
        label = f"Table {len(self.tables) + 1}"
        self.tables[label] = Grid(title, cells, _note(notes), len(above), label)
        return label

    def add_figure(self, title: str, png: bytes, notes: Sequence[str]) -> str:
        """Add a figure, and give its label."""
        label = f"Figure {len(self.figures) + 1}"
        self.figures[label] = Picture(title, png, label, _note(notes))
        return label

    def document(self) -> Document:
        """The text, and then the tables and the figures, as APA has a manuscript."""
        sections = [
            Section("Method", [Paragraph(text) for text in self.methods]),
            Section("Results", [Paragraph(text) for text in self.results]),
            Section("Caveats", [Bullets(self.caveats)] if self.caveats else []),
        ]
        text = [section for section in sections if section.blocks]
        return Document(
            self.title, [*text, *self.tables.values(), *self.figures.values()], look="paper"
        )


def _note(sentences: Sequence[str]) -> Rich:
    text = joined(sentences)
    return phrase("*Note.* {text}", text=text) if text else text

"""What a write-up holds, whatever its format."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ldastats._render.rich import Rich, joined, phrase
from ldastats._render.table import Grid


@dataclass(frozen=True)
class Picture:
    """A figure as a PNG file, with its title and note."""

    title: str
    png: bytes
    note: str


@dataclass
class Document:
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
        self.tables[label] = Grid(title, cells, _note(notes), depth=len(above))
        return label

    def add_figure(self, title: str, png: bytes, notes: Sequence[str]) -> str:
        """Add a figure, and give its label."""
        label = f"Figure {len(self.figures) + 1}"
        self.figures[label] = Picture(title, png, _note(notes))
        return label


def _note(sentences: Sequence[str]) -> Rich:
    text = joined(sentences)
    return phrase("*Note.* {text}", text=text) if text else text

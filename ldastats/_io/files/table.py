"""What every kind of file gives: named columns of cells, as they are stored."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from ldastats._data.reading import Code
from ldastats._io.files.cells import NumberStyle
from ldastats._messages import announce
from ldastats.exceptions import Note


class Table(ABC):
    """The cells of a file. Rows are indexed by their line or row in it.

    `names` may repeat. `set_aside` are the columns that are predictors only if asked for by name.
    `usual_marks` are the texts that stand for a missing value in this kind of file. `is_typed`
    says that the file itself tells numbers from text, and `can_stream` that it comes in parts.
    `is_padded` says that spaces around a cell are only layout.
    """

    usual_marks: tuple[str, ...] = ()
    is_typed = True
    can_stream = False

    def __init__(self) -> None:
        self.names: list[str] = []
        self.set_aside: list[str] = []
        self.value_labels: dict[str, dict[Code, str]] = {}
        self.number_style = NumberStyle()
        self.is_padded = False
        self.notes: list[Note] = []

    @abstractmethod
    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        """At least these columns, `rows` rows at a time or all at once.

        A reader that would guess at types leaves the `as_text` columns as they are spelt.
        """

    def advice_on_layout(self, wanted: Sequence[str]) -> str:
        """If columns cannot be found because the table is laid out otherwise, the remedy."""
        return ""

    def note(self, note: Note) -> None:
        """Keep a note for the summary and give its warning, once however often the file is read."""
        if note not in self.notes:
            self.notes.append(note)
            announce([note])


def numbered(frame: pd.DataFrame, first: int = 1, unit: str = "row") -> pd.DataFrame:
    """Index the rows as people count them in the file."""
    return frame.set_axis(pd.RangeIndex(first, first + len(frame), name=unit))

"""What every kind of file gives: named columns of cells, as they are stored."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence

import pandas as pd

from ldastats._data.reading import Code, Reading
from ldastats._io.files.cells import NumberStyle
from ldastats._messages import announce
from ldastats.exceptions import Note


class FileTable(ABC):
    """The cells of a file. Rows are indexed by their line or row in it.

    `names` may repeat. `set_aside` are the columns that are predictors only if asked for by name.
    `usual_marks` are the texts that stand for a missing value in this kind of file. `is_typed`
    says that the file itself tells numbers from text, and `can_stream` that it comes in parts.
    `is_padded` says that spaces around a cell are only layout. `first_cells` are the texts at the
    top of each column, and `has_settled_marks` says that 1.500 has only one meaning. `weights` is
    the column by which the file says that its rows are weighted.
    """

    usual_marks: tuple[str, ...] = ()
    is_typed = True
    can_stream = False

    def __init__(self) -> None:
        self.names: list[str] = []
        self.set_aside: list[str] = []
        self.value_labels: dict[str, dict[Code, str]] = {}
        self.variable_labels: dict[str, str] = {}
        self.number_style = NumberStyle()
        self.has_settled_marks = self.is_typed
        self.first_cells: dict[str, Sequence[str]] = {}
        self.is_padded = False
        self.weights: str | None = None
        self.notes: list[Note] = []

    @abstractmethod
    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        """At least these columns, `rows` rows at a time or all at once.

        A reader that would guess at types leaves the `as_text` columns as they are spelt.
        """

    def keeps_spelling(self, name: str) -> bool:
        """Whether a column of text comes as it is spelt, even if it is not asked for `as_text`."""
        return True

    def spacers(self, empty_rows: pd.Index) -> pd.Index:
        """Which of these rows, that hold nothing, are only layout and not rows of empty cells."""
        return empty_rows[:0]

    def read_numbers_as(self, reading: Reading) -> None:  # noqa: B027
        """Take the marks that a fit was told its numbers had, if this file's are not stated."""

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


def labels_of_codes(labels: Iterable[tuple[Code | None, str]]) -> dict[Code, str]:
    """The labels that say something, of the codes that are not missing values."""
    return {
        code if isinstance(code, str) else float(code): label
        for code, label in labels
        if label.strip() and code is not None and (isinstance(code, str) or math.isfinite(code))
    }

"""What each column holds over the whole file. It adds up, so the parts' sizes do not matter."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.limits import MAX_LEVELS
from ldastats._io.files.cells import (
    Cell,
    NumberStyle,
    distinct_cells,
    is_native,
    spelling,
    truth_value,
)

CellKind: TypeAlias = Literal["number", "logical", "text", "other"]

_NATIVE_KINDS: dict[str, CellKind] = {"b": "logical", "i": "number", "u": "number", "f": "number"}


@dataclass
class ColumnSurvey:
    """The kinds of cell in a column's complete rows and, where they may be labels, their counts.

    Rows that have a gap are left out, so that a footnote does not turn numbers into text; their
    cells are listed with a count of 0. `is_counted` is false if some parts were passed over.
    `categories` is the type of a column that the file itself calls categorical, and `marks_seen`
    counts the marks of a missing value among cells that were read as they are spelt.
    """

    kinds: set[CellKind] = field(default_factory=set)
    counts: dict[Cell, int] = field(default_factory=dict)
    is_empty: bool = True
    is_all_ones: bool = True
    is_counted: bool = True
    is_stored_as_text: bool = False
    categories: pd.CategoricalDtype | None = None
    marks_seen: Counter[str] = field(default_factory=Counter)

    @property
    def kind(self) -> CellKind:
        """What the column holds. Any mixture is text."""
        if len(self.kinds) > 1:
            return "text"
        return next(iter(self.kinds), "number")

    @property
    def used_cells(self) -> list[Cell]:
        """The distinct cells of the complete rows."""
        return [cell for cell, count in self.counts.items() if count]

    @property
    def has_too_many_cells(self) -> bool:
        """Whether counting stopped, since the cells cannot be classes or levels."""
        return len(self.used_cells) > MAX_LEVELS

    def add(
        self,
        column: pd.Series,
        gaps: np.ndarray | None,
        complete: np.ndarray,
        style: NumberStyle,
        has_labels: bool,
    ) -> None:
        """Take in one part, which has had its marks made missing."""
        has_values = len(column) > 0 and (gaps is None or not gaps.all())
        self.is_empty &= not has_values
        if self.is_all_ones and len(column):
            self.is_all_ones = gaps is None and _is_all_ones(column)
        if is_native(column):
            if complete.any():
                self.kinds.add(_NATIVE_KINDS.get(column.dtype.kind, "other"))
            if not has_labels:
                self.is_counted &= not has_values
                return
        places, cells = distinct_cells(column)
        counts = np.bincount(places[complete], minlength=len(cells))
        if not is_native(column):
            used = [cell for cell, count in zip(cells, counts, strict=True) if count]
            self.kinds |= _kinds_of(used, style)
            self.is_stored_as_text |= any(isinstance(cell, str) for cell in used)
        if not self.has_too_many_cells:
            for cell, count in zip(cells, counts.tolist(), strict=True):
                self.counts[cell] = self.counts.get(cell, 0) + count

    def add_marks(self, stored: pd.Series) -> None:
        """Take in the cells of one part that became missing."""
        for cell, count in stored.astype(object).value_counts().items():
            self.marks_seen[spelling(cell).strip()] += count


def _is_all_ones(column: pd.Series) -> bool:
    """The first cell nearly always settles it, and the test of the rest is slow."""
    return all(cells.isin([1, "1"]).all() for cells in (column.head(1), column))


def _kinds_of(cells: list[Cell], style: NumberStyle) -> set[CellKind]:
    """The kinds among some cells."""
    is_number = ~np.isnan(style.numbers(cells))
    kinds: set[CellKind] = {"number"} if is_number.any() else set()
    for place in np.flatnonzero(~is_number):
        cell = cells[place]
        if truth_value(cell) is not None:
            kinds.add("logical")
        else:
            kinds.add("text" if isinstance(cell, str) else "other")
    return kinds

"""Finding a column in which a decimal mark really groups thousands, as in 929 and 1.275."""

import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from ldastats._io.files.cells import (
    Cell,
    Marks,
    distinct_cells,
    is_native,
    may_be_grouped,
    spelling,
)
from ldastats._io.files.table import FileTable
from ldastats.exceptions import InputError

_HUNDREDS = re.compile(r"[-+]?[1-9]\d\d")
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")

# Of decimals with three places, only one in a thousand is whole.
_SHARE_WHOLE_BY_CHANCE = 0.01


class GroupingCheck:
    """Refuses a column whose decimals all look like 1.275, beside whole numbers like 929.

    Parsed numbers have lost their spelling. They can only raise a suspicion, which a pass over the
    column's text then settles. Nearly every column of decimals is cleared by its first cells.
    """

    def __init__(self, table: FileTable, marks: Mapping[str, Marks], rows: int | None) -> None:
        self._table = table
        self._marks = marks
        self._rows = rows
        self._first: dict[str, _Spellings] = {}
        for name in () if table.has_settled_marks else marks:
            first = self._spellings(name, table.first_cells.get(name, ()))
            if not first.has_decimals:
                self._first[name] = first

    def check(self, part: pd.DataFrame) -> None:
        """Look at one more part."""
        suspects = [name for name in self._first if self._is_suspect(name, part[name])]
        if suspects:
            self._settle(suspects)
        for name in suspects:
            del self._first[name]

    def _is_suspect(self, name: str, column: pd.Series) -> bool:
        """Whether a part may complete the mixture that the column's first cells began."""
        first = self._first[name]
        if not is_native(column):
            is_grouped = self._spellings(name, distinct_cells(column)[1]).grouped is not None
            return is_grouped or first.grouped is not None
        if first.grouped is None:
            return column.dtype.kind == "f" and bool((column > np.floor(column)).any())
        sizes = np.abs(column.to_numpy(float))
        large = sizes[sizes >= 100]
        wholes = int(np.count_nonzero(large == np.floor(large)))
        return first.hundreds is not None or wholes > _SHARE_WHOLE_BY_CHANCE * len(large)

    def _settle(self, names: Collection[str]) -> None:
        """Read these columns as they are spelt, until a true decimal has cleared each."""
        spellings = {name: _Spellings(self._table.number_style.decimal) for name in names}
        for part in self._table.parts(list(names), names, self._rows):
            for name, found in spellings.items():
                found.add(distinct_cells(part[name])[1], self._marks[name])
            if all(found.has_decimals for found in spellings.values()):
                return
        for name, found in spellings.items():
            if found.grouped and found.hundreds and not found.has_decimals:
                raise self._refusal(name, found)

    def _spellings(self, name: str, cells: Iterable[Cell]) -> "_Spellings":
        """What some cells of a column show."""
        found = _Spellings(self._table.number_style.decimal)
        found.add(cells, self._marks[name])
        return found

    def _refusal(self, name: str, found: "_Spellings") -> InputError:
        """The error. --thousands is no remedy where another column needs the mark for decimals."""
        mark = found.mark
        remedy = f"Say which, with --thousands {mark} or --decimal {mark}"
        for other in self._marks.keys() - self._first.keys():
            if any(mark in cell for cell in self._table.first_cells.get(other, ())):
                remedy = (
                    f"If it groups thousands, take it out of this column, since {other!r} has "
                    f"decimals that --thousands {mark} would refuse. If not, add --decimal {mark}"
                )
        return InputError(
            f"Column {name!r} mixes numbers like {found.grouped} with whole ones like "
            f"{found.hundreds}, so {mark!r} may be a decimal mark or may group thousands.",
            remedy,
            column=name,
        )


class _Spellings:
    """A column's first cell like 1.275, its first like 929, and whether it has one like 2.29."""

    def __init__(self, mark: str) -> None:
        self.mark = mark
        self.grouped: str | None = None
        self.hundreds: str | None = None
        self.has_decimals = False

    def add(self, cells: Iterable[Cell], marks: Marks) -> None:
        """Take in more cells. A sheet's own numbers are never grouped."""
        for cell in cells:
            text = spelling(cell).strip()
            if text in marks.texts:
                continue
            if self.mark not in text:
                if self.hundreds is None and _HUNDREDS.fullmatch(text):
                    self.hundreds = text
            elif isinstance(cell, str) and may_be_grouped(text):
                self.grouped = self.grouped or text
            elif _DECIMAL.fullmatch(text):
                self.has_decimals = True
                return

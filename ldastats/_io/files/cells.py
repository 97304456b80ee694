"""What a cell stands for: a number, a truth value, a label or a missing value."""

import re
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import TypeAlias

import numpy as np
import pandas as pd

Cell: TypeAlias = Hashable

# Not pandas' whole list: "None" is a common label.
USUAL_MARKS = ("", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")

_TRUTH = {"true": True, "false": False}
_PLAIN_NUMBER = re.compile(r"[-+]?(0|[1-9][0-9]{0,14})(\.[0-9]+)?")
_MAYBE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")
_ORNAMENTS = r"[$€£¥%()\u2212.,'\u2019\s]"


@dataclass(frozen=True)
class NumberStyle:
    """The marks with which a file writes its numbers."""

    decimal: str = "."
    thousands: str | None = None

    def standard(self, text: str) -> str:
        """The text with a decimal point and no grouping. A point that is neither spoils it."""
        if self.thousands:
            text = _ungrouped(text.strip(), self.thousands)
        if self.decimal != ".":
            text = text.replace(".", "?").replace(self.decimal, ".")
        return text.strip()

    def numbers(self, cells: Iterable[Cell]) -> np.ndarray:
        """The number that each cell holds or spells, or NaN."""
        standard = pd.Series([self._candidate(cell) for cell in cells], dtype=object)
        numbers = pd.to_numeric(standard, errors="coerce").to_numpy(float, copy=True)
        # Some versions of pandas lose the last digits of a long decimal, and Python never does.
        is_number = np.isfinite(numbers)
        with suppress(ValueError):
            numbers[is_number] = standard.to_numpy()[is_number].astype(float)
        return numbers

    def _candidate(self, cell: Cell) -> object:
        """What pandas should try to read as a number."""
        if isinstance(cell, str):
            return self.standard(cell)
        is_number = isinstance(cell, Real | Decimal) and not isinstance(cell, bool)
        return cell if is_number else None


def _ungrouped(text: str, mark: str) -> str:
    """A number without the marks that group its digits. Any other mark stays, and spoils it."""
    found = _grouped_digits(mark).match(text)
    if found is None:
        return text
    digits = "".join(found[0].split()) if mark.isspace() else found[0].replace(mark, "")
    return digits + text[found.end() :]


@lru_cache
def _grouped_digits(mark: str) -> re.Pattern[str]:
    """The whole part of 1,234,567, or of India's 12,34,567. Unicode has several spaces."""
    between = r"\s" if mark.isspace() else re.escape(mark)
    return re.compile(rf"[-+]?[1-9]\d{{0,2}}({between}\d\d)*({between}\d{{3}})+(?!\d)")


def truth_value(cell: Cell) -> bool | None:
    """The truth value that a cell holds or spells, if any."""
    if isinstance(cell, str):
        return _TRUTH.get(cell.strip().lower())
    return cell if isinstance(cell, bool) else None


def spelling(cell: Cell) -> str:
    """A cell as text, as a spreadsheet shows it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def looks_numeric(cell: Cell) -> bool:
    """Whether a person would take a cell for a number, even one such as $1,200, 12% or 5-."""
    bare = re.sub(_ORNAMENTS, "", spelling(cell))
    return re.fullmatch(r"[-+]?\d+([eE][-+]?\d+|-)?", bare) is not None


def may_be_grouped(cell: str) -> bool:
    """Whether a cell, such as 1,500, is two different numbers in two countries."""
    return _MAYBE_GROUPED.fullmatch(cell.strip()) is not None


def exact_values(cells: Collection[Cell], style: NumberStyle) -> dict[Cell, Cell] | None:
    """The truth values or numbers that labels spell, or None if they have to stay text.

    They stay text if anything would be lost: the zero of '01', '1.1' beside '1.10', or a digit.
    """
    truths: dict[Cell, Cell] = {cell: truth_value(cell) for cell in cells}
    if None not in truths.values():
        return truths
    ungrouped = NumberStyle(style.decimal)
    values: dict[Cell, Cell] = {}
    spellings = set()
    for cell in cells:
        text = ungrouped.standard(spelling(cell))
        value = _exact_number(text)
        if value is None:
            return None
        values[cell] = value
        spellings.add(re.sub(r"^\+|\.0+$", "", text))
    return values if len(set(values.values())) == len(spellings) else None


def _exact_number(text: str) -> int | float | None:
    """The number that can stand in for a text without loss, if any."""
    try:
        number = float(text)
    except ValueError:
        return None
    is_plain = _PLAIN_NUMBER.fullmatch(text) is not None
    if not np.isfinite(number) or not (is_plain or text == repr(number)):
        return None
    if Decimal(repr(number)) != Decimal(text):
        return None
    return int(number) if is_plain and number.is_integer() else number


@dataclass(frozen=True)
class Marks:
    """The cells that stand for a missing value. A number matches however it is spelt."""

    texts: frozenset[str] = frozenset()
    numbers: frozenset[float] = frozenset()

    def found_in(self, cells: Collection[Cell], style: NumberStyle) -> np.ndarray:
        """Which of these cells are marks."""
        spelt = [isinstance(cell, str) and cell.strip() in self.texts for cell in cells]
        is_mark = np.array(spelt, dtype=bool)
        if self.numbers:
            is_mark |= np.isin(style.numbers(cells), list(self.numbers))
        return is_mark


@lru_cache(maxsize=64)  # thousands of columns may share their marks
def marks_of(texts: frozenset[str], style: NumberStyle) -> Marks:
    """The marks that these texts name, with the file's decimal mark or with a point."""
    with_point = NumberStyle().numbers(texts)
    numbers = np.where(np.isnan(with_point), style.numbers(texts), with_point)
    return Marks(texts, frozenset(numbers[~np.isnan(numbers)].tolist()))


def is_native(column: pd.Series) -> bool:
    """Whether a column is stored as numbers, truth values or times, not as cells of any kind."""
    return column.dtype.kind in "biufcmM"


def distinct_cells(column: pd.Series) -> tuple[np.ndarray, list[Cell]]:
    """Each row's place among the column's distinct cells, or -1; and those cells."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.codes.to_numpy(), column.cat.categories.tolist()
    places, cells = pd.factorize(column)
    return places, cells.tolist()


def as_categorical(column: pd.Series) -> pd.Categorical:
    """The same cells, in a form whose distinct ones need never be found again."""
    places, cells = distinct_cells(column)
    return pd.Categorical.from_codes(places, pd.Index(cells, dtype=object), validate=False)


def spread(values: np.ndarray, places: np.ndarray, missing: object) -> np.ndarray:
    """From a value for each distinct cell to one for each row."""
    return np.append(values, np.array([missing], dtype=values.dtype))[places]


def without_marks(column: pd.Series, marks: Marks, style: NumberStyle, strip: bool) -> pd.Series:
    """Make the marks missing. Cells of any kind become a categorical, to be looked at only once."""
    if is_native(column):
        if not marks.numbers or column.dtype.kind not in "iuf":
            return column
        numbers = np.array(list(marks.numbers))
        if column.dtype == np.float32:  # -99.9 in four bytes is not -99.9 in eight
            with np.errstate(over="ignore"):
                numbers = numbers.astype(np.float32)
        return column.mask(column.isin(numbers))
    places, cells = distinct_cells(column)
    if strip:
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    unmarked = pd.Series(cells, dtype=object).mask(marks.found_in(cells, style))
    new_places, categories = pd.factorize(unmarked)
    coded = pd.Categorical.from_codes(spread(new_places, places, -1), categories)
    return pd.Series(coded, column.index, name=column.name)

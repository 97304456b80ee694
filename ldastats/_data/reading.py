"""What a model remembers of how its file was read, so that new rows are read the same way."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

Code: TypeAlias = float | str


@dataclass(frozen=True)
class Reading:
    """How the cells of the training file became values.

    `marks` stood for a missing value. `kept_marks` pairs a column with a usual mark, such as "NA",
    that was a label there. `value_labels` holds the column, code and label of each SPSS or Stata
    code that was read as its label. `thousands` and `decimal` are the marks of numbers that were
    stated, if any. `measured_codes` pairs a column with a labelled code that was a number there.
    `variable_labels` pairs a column with the file's words for it.
    """

    marks: tuple[str, ...] = ()
    kept_marks: tuple[tuple[str, str], ...] = ()
    value_labels: tuple[tuple[str, Code, str], ...] = ()
    thousands: str = ""
    decimal: str = ""
    measured_codes: tuple[tuple[str, Code], ...] = ()
    variable_labels: tuple[tuple[str, str], ...] = ()

    def of_columns(self, names: Collection[str]) -> "Reading":
        """What concerns these columns."""
        by_column = ("kept_marks", "value_labels", "measured_codes", "variable_labels")
        kept = {
            name: tuple(entry for entry in getattr(self, name) if entry[0] in names)
            for name in by_column
        }
        return replace(self, **kept)  # type: ignore[arg-type]

    def to_record(self) -> dict[str, object]:
        """The fields as a saved model holds them."""
        return {
            "marks": list(self.marks),
            "kept_marks": [list(entry) for entry in self.kept_marks],
            "value_labels": [list(entry) for entry in self.value_labels],
            "thousands": self.thousands,
            "decimal": self.decimal,
            "measured_codes": [list(entry) for entry in self.measured_codes],
            "variable_labels": [list(entry) for entry in self.variable_labels],
        }

    @classmethod
    def from_record(cls, record: Mapping[str, object]) -> "Reading":
        """The inverse of `to_record`. It raises TypeError or ValueError if that is malformed."""
        if not isinstance(record, Mapping):
            raise TypeError("the reading must be an object")
        unknown = set(record) - set(cls().to_record())
        if unknown:
            raise ValueError(f"the reading has unknown fields: {sorted(unknown)}")
        marks = _items(record.get("marks", ()))
        kept_marks = map(_items, _items(record.get("kept_marks", ())))
        value_labels = map(_items, _items(record.get("value_labels", ())))
        measured_codes = map(_items, _items(record.get("measured_codes", ())))
        variable_labels = map(_items, _items(record.get("variable_labels", ())))
        return cls(
            marks=tuple(map(_text, marks)),
            kept_marks=tuple((_text(column), _text(mark)) for column, mark in kept_marks),
            value_labels=tuple(
                (_text(column), _code(code), _text(label)) for column, code, label in value_labels
            ),
            thousands=_text(record.get("thousands", "")),
            decimal=_text(record.get("decimal", "")),
            measured_codes=tuple((_text(column), _code(code)) for column, code in measured_codes),
            variable_labels=tuple(
                (_text(column), _text(label)) for column, label in variable_labels
            ),
        )


def _items(value: object) -> tuple[object, ...]:
    """A stored list."""
    if not isinstance(value, list | tuple):
        raise TypeError(f"the reading has a {type(value).__name__} where a list belongs")
    return tuple(value)


def _text(value: object) -> str:
    """A stored text."""
    if not isinstance(value, str):
        raise TypeError(f"the reading has a {type(value).__name__} where text belongs")
    return value


def _code(value: object) -> Code:
    """A stored code: text, or a finite number."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError(f"the reading has a {type(value).__name__} where a code belongs")
    try:
        number = float(value)
    except OverflowError:
        number = math.inf
    if not math.isfinite(number):
        raise ValueError("the reading has a code that is not finite")
    return number

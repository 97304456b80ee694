"""Reading the fields of a stored record, which nobody should be trusted to have left whole."""

import numbers
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias, TypeVar, cast

import numpy as np

from ldastats._core.rows import Array

T = TypeVar("T")
Choice = TypeVar("Choice", bound=str)
Record: TypeAlias = dict[str, object]

_NOT_FINITE = ("nan", "inf", "-inf")
_LARGEST = 1e300


class Malformed(ValueError):
    """A stored record lacks a field, or has one of the wrong type or shape."""


@dataclass(frozen=True)
class Fields:
    """A stored record. Each method reads one field, and refuses the file if it is not as expected.

    Parameters
    ----------
    record : mapping
        The fields, by name.
    path : str, optional
        Where the record lies within the file, for messages.

    Examples
    --------
    >>> fields = Fields({"spread": 2.0, "centres": np.zeros((3, 2))})
    >>> fields.number("spread"), fields.array("centres", 3, 2).shape
    (2.0, (3, 2))
    """

    record: Mapping[str, object]
    path: str = ""

    def malformed(self, name: str, expected: str) -> Malformed:
        """The error for field `name`, given what it should have been."""
        return Malformed(f"{self.path}{name} is not {expected}")

    def has(self, name: str) -> bool:
        """Whether field `name` is there, and is not null."""
        return self.record.get(name) is not None

    def _of_type(self, name: str, kind: type[T], expected: str) -> T:
        value = self.record.get(name)
        if not isinstance(value, kind):
            raise self.malformed(name, expected)
        return value

    def text(self, name: str) -> str:
        """Field `name`, which must be text."""
        return self._of_type(name, str, "text")

    def choice(self, name: str, choices: Collection[Choice]) -> Choice:
        """Field `name`, which must be one of the `choices`."""
        if self.text(name) not in choices:
            raise self.malformed(name, f"one of {', '.join(choices)}")
        return cast("Choice", self.text(name))

    def flag(self, name: str) -> bool:
        """Field `name`, which must be true or false."""
        value = self.record.get(name)
        return bool(value) if isinstance(value, np.bool_) else self._of_type(name, bool, "a flag")

    def whole(self, name: str, below: int = 2**53) -> int:
        """Field `name`, which must be a whole number from 0 and under `below`."""
        value = self.record.get(name)
        if not isinstance(value, numbers.Integral) or not 0 <= int(value) < below:
            raise self.malformed(name, f"a whole number below {below}")
        return int(value)

    def number(self, name: str, *, finite: bool = True) -> float:
        """Field `name`, which must be a number. It may be NaN or infinite unless `finite`."""
        return float(self._floats(name, [self.record.get(name)], finite)[0])

    def _floats(self, name: str, cells: Sequence[object] | Array, finite: bool) -> Array:
        if not isinstance(cells, np.ndarray):
            odd = [cell for cell in cells if type(cell) is not float and cell not in _NOT_FINITE]
            if not all(isinstance(cell, numbers.Real) and abs(cell) < _LARGEST for cell in odd):  # type: ignore[operator]
                raise self.malformed(name, "made of numbers")
        floats = np.asarray(cells, dtype=float)
        if finite and not (np.abs(floats) < _LARGEST).all():
            raise self.malformed(name, "finite")
        return floats

    def array(self, name: str, *shape: int | None, finite: bool = True) -> Array:
        """Field `name`, as an array of floats of this `shape`. None allows any length there."""
        value = self.record.get(name)
        if isinstance(value, np.ndarray):
            array = self._floats(name, value, finite)
        else:
            stored = self.part(name)
            cells = stored._floats("values", stored.items("values"), finite)  # noqa: SLF001
            sizes = stored.each("shape")
            lengths = [sizes.whole(place, len(cells) + 2**20) for place in sizes.record]
            array = cells.reshape(lengths, order=stored.choice("order", ("C", "F")))  # type: ignore[call-overload]
        matches = (
            wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=False)
        )
        if array.ndim != len(shape) or not all(matches):
            raise self.malformed(name, f"an array of shape {shape}")
        return array

    def marks(self, name: str, *shape: int | None) -> Array:
        """Field `name`, which must be an array of true and false of this `shape`."""
        return self.array(name, *shape) != 0

    def items(self, name: str) -> Sequence[object]:
        """Field `name`, which must be a list."""
        value = self.record.get(name)
        if not isinstance(value, list | tuple):
            raise self.malformed(name, "a list")
        return value

    def each(self, name: str) -> "Fields":
        """The list in field `name`, as a record whose fields are named "0", "1", ..."""
        items = {str(position): item for position, item in enumerate(self.items(name))}
        return Fields(items, f"{self.path}{name}.")

    def texts(self, name: str) -> tuple[str, ...]:
        """Field `name`, which must be a list of texts."""
        items = self.each(name)
        return tuple(map(items.text, items.record))

    def labels(self, name: str) -> tuple[Hashable, ...]:
        """Field `name`, which must be a list of one or more different labels."""
        labels = tuple(map(constant, self.items(name)))
        if not labels or None in labels or len(set(labels)) < len(labels):
            raise self.malformed(name, "a list of different labels")
        return labels

    def part(self, name: str) -> "Fields":
        """Field `name`, which must itself be a record."""
        return Fields(self._of_type(name, dict, "a record"), f"{self.path}{name}.")

    def parts(self, name: str) -> list["Fields"]:
        """Field `name`, which must be a list of records."""
        items = self.each(name)
        return [items.part(position) for position in items.record]


def stored_constant(value: object) -> object:
    """A label, or a formula's constant, in a form that JSON cannot confuse with another."""
    if isinstance(value, float) and not np.isfinite(value):
        return {"number": str(value)}
    if isinstance(value, Mapping):
        return {"pairs": [[stored_constant(part) for part in pair] for pair in value.items()]}
    if isinstance(value, np.ndarray):
        return {"array": value.astype(float), "dimensions": value.ndim}
    if isinstance(value, list | tuple):
        return [stored_constant(item) for item in value]
    return value


def constant(stored: object) -> object:
    """The inverse of `stored_constant`. A list comes back as a tuple."""
    if isinstance(stored, list | tuple):
        return tuple(map(constant, stored))
    if isinstance(stored, int) and abs(stored) >= _LARGEST:
        raise Malformed("a number is too large")
    if not isinstance(stored, dict):
        return stored
    fields = Fields(stored)
    if fields.has("number"):
        return fields.number("number", finite=False)
    if fields.has("array"):
        shape = [None] * fields.whole("dimensions", 8)
        return fields.array("array", *shape, finite=False)
    return dict(map(constant, fields.items("pairs")))  # type: ignore[arg-type]

"""Whatever depends on one categorical column, as a table that the formula's own functions fill."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.formula import values as evaluated
from ldastats._data.frames import OBJECT
from ldastats._data.levels import Factor
from ldastats.export.values import Key, Value, apply, cases, together

# What stands for every value that a formula does not name.
OTHER_TEXT = "\0"
OTHER_NUMBER = -math.pi * 1e123


@dataclass(frozen=True)
class Categories:
    """What an expression is for each of the `keys` of a `source`, for any other, and for none.

    `cells` is as the formula's evaluator would have it for those rows. It `is_closed` if the source
    can be nothing but a key.
    """

    source: Value
    keys: tuple[Key, ...]
    cells: object
    is_closed: bool = False

    @classmethod
    def of_keys(
        cls, source: Value, keys: Sequence[Key], labels: Sequence[object], fill: object = None
    ) -> "Categories":
        """The source itself, whose keys stand for these labels, and whose gaps for any `fill`."""
        is_text = source.operation in ("text", "code")
        other = OTHER_TEXT if is_text else OTHER_NUMBER
        cells = pd.Series([*labels, other, fill], dtype=OBJECT if is_text else float)
        return cls(source, tuple(keys), evaluated.from_python(cells))

    @classmethod
    def of_positions(cls, source: Value, cells: object, count: int) -> "Categories":
        """A source that counts from 0. The last two of the `cells` are both undefined."""
        return cls(source, tuple(map(float, range(count))), cells, is_closed=True)

    @classmethod
    def of_truth(cls, source: Value) -> "Categories":
        """A source that is 0 or 1."""
        return cls.of_positions(source, evaluated.Logical(np.array([0, 1, np.nan, np.nan])), 2)

    def codes(self, levels: Sequence[object]) -> Array:
        """Each row's place among some levels, or -1."""
        return evaluated.as_factor(self.cells).recode(levels)

    def within(self, levels: Sequence[object]) -> tuple["Categories", Array]:
        """The same with every other label undefined, and marks of the rows that had none."""
        factor = evaluated.as_factor(self.cells)
        is_listed = (factor.recode(levels) >= 0) | (factor.codes < 0)
        codes = np.where(is_listed, factor.codes, -1)
        return replace(self, cells=Factor(codes, factor.levels)), is_listed

    def where(self, marks: Array) -> Value | None:
        """The condition that a row is among these, or None if every row is."""
        if marks.all():
            return None
        keys = np.array(self.keys, object)
        conditions = [self.source.is_missing] * bool(marks[-1])
        if marks[-2] and not self.is_closed:
            others = list(keys[~marks[:-2]])
            allowed = apply("not", self.source.among(others)) if others else None
            conditions.append(together("and", [self.source.is_known, *filter(None, [allowed])]))
        elif marks[:-2].any():
            conditions.append(self.source.among(list(keys[marks[:-2]])))
        return together("or", conditions or [apply("=", 0, 1)])

    def lookup(self, numbers: Array, *, is_checked: bool = False) -> Value:
        """The number for each row. If it `is_checked`, a row with NaN is never scored."""
        if is_checked:
            numbers = np.nan_to_num(numbers, nan=0, posinf=np.inf, neginf=-np.inf)
        *named, other, missing = map(float, numbers)
        groups: dict[str, list[Key]] = defaultdict(list)
        for key, number in zip(self.keys, named, strict=True):
            if repr(number) != repr(other):
                groups[repr(number)].append(key)
        branches = [(self.source.among(keys), float(number)) for number, keys in groups.items()]
        if repr(missing) != repr(other):
            branches.insert(0, (self.source.is_missing, missing))
        return cases(*branches, otherwise=other)

"""The types that a column can be given. Each turns a cell into a value without its neighbours."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._io.files.cells import (
    Cell,
    Marks,
    NumberStyle,
    distinct_cells,
    is_native,
    may_be_grouped,
    spelling,
    spread,
    truth_value,
)
from ldastats.exceptions import InputError

# Gives marks of some rows. Most columns never ask for them, and they take a pass to find.
RowMarks: TypeAlias = Callable[[], np.ndarray]


@dataclass(frozen=True)
class ColumnType:
    """How a column is read.

    A "number" is a float, and a "logical" is true or false. A "label" is what `labels` gives for
    the cell, or else its spelling; a "value" is what `labels` gives, or else the cell as it is.
    `codes` label the numbers that `labels` does not list, however they are spelt. With
    `categories`, the column is a categorical. With `takes_truth_values`, TRUE is the number 1, as
    in R. `remedy` is for a cell that does not fit.
    """

    kind: Literal["number", "logical", "label", "value"]
    marks: Marks = field(default_factory=Marks)
    labels: Mapping[Cell, Cell] = field(default_factory=dict)
    codes: Mapping[float, str] = field(default_factory=dict)
    categories: pd.CategoricalDtype | None = None
    takes_truth_values: bool = False
    remedy: str = "Correct it, or mark it missing with --na."

    def read(self, column: pd.Series, complete: RowMarks, style: NumberStyle) -> pd.Series:
        """The values of a part whose marks are missing. Only a complete row's cell must fit."""
        if self.kind == "number":
            return self._numbers(column, complete, style)
        if self.kind == "logical":
            return self._truth_values(column, complete, style)
        return self._labels(column, style)

    def _numbers(self, column: pd.Series, complete: RowMarks, style: NumberStyle) -> pd.Series:
        """Floats."""
        if column.dtype == np.float64:
            return column
        if column.dtype.kind in "biuf":
            return pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
        places, cells = distinct_cells(column)
        numbers = style.numbers(cells)
        for place in np.flatnonzero(np.isnan(numbers)):
            if self.takes_truth_values and truth_value(cells[place]) is not None:
                numbers[place] = truth_value(cells[place])
        values = spread(numbers, places, np.nan)
        self._refuse(column, complete() & np.isnan(values), "looks numeric", style)
        return pd.Series(values, column.index)

    def _truth_values(self, column: pd.Series, complete: RowMarks, style: NumberStyle) -> pd.Series:
        """True and false, which may also be written 1 and 0."""
        places, cells = distinct_cells(column)
        truths = np.array([truth_value(cell) for cell in cells], dtype=float)
        numbers = np.where(np.isnan(truths), style.numbers(cells), truths)
        values = spread(numbers, places, np.nan)
        is_valid = (values == 0) | (values == 1)
        self._refuse(column, complete() & ~is_valid, "is true or false", style)
        if is_valid.all():
            return pd.Series(values == 1, column.index)
        return pd.Series(pd.arrays.BooleanArray(values == 1, ~is_valid), column.index)

    def _labels(self, column: pd.Series, style: NumberStyle) -> pd.Series:
        """Labels, as a categorical or as plain values."""
        is_unchanged = self.kind == "value" and not self.labels and self.categories is None
        if is_unchanged and is_native(column):
            return column
        places, cells = distinct_cells(column)
        unlisted: Iterable[Cell] = map(spelling, cells) if self.kind == "label" else cells
        if self.codes:
            unlisted = map(self.codes.get, style.numbers(cells).tolist(), unlisted)
        labels = pd.Series(list(map(self.labels.get, cells, unlisted)), dtype=object)
        if self.categories is None and pd.api.types.infer_dtype(labels) == "string":
            # pandas' own type for text is inferred far sooner from the labels than from the rows.
            texts = labels.infer_objects().array.take(places, allow_fill=True)
            return pd.Series(texts, column.index)
        if self.categories is None:
            return pd.Series(spread(labels.to_numpy(), places, None), column.index, dtype=object)
        place_of = {label: place for place, label in enumerate(self.categories.categories)}
        codes = np.array([place_of.get(label, -1) for label in labels], dtype=np.intp)
        values = pd.Categorical.from_codes(spread(codes, places, -1), dtype=self.categories)
        return pd.Series(values, column.index)

    def _refuse(
        self, column: pd.Series, is_wrong: np.ndarray, expected: str, style: NumberStyle
    ) -> None:
        """Name the first cell that does not fit the type."""
        if not is_wrong.any():
            return
        place = int(is_wrong.argmax())
        cell = spelling(column.iloc[place : place + 1].tolist()[0])
        name = str(column.name)
        row = int(column.index[place])
        where = f"{column.index.name} {row}"
        if style.decimal == "," and np.isfinite(NumberStyle().numbers([cell])[0]):
            cause = "the file's decimal mark is a comma"
            remedy = "Correct it, or set --decimal ."
            if style.thousands == ".":
                cause = "a point groups thousands"
                remedy = "Correct it, or read points as decimal marks with --decimal . alone."
            elif may_be_grouped(cell):
                remedy = "Correct it, or set --thousands ."
            raise InputError(
                f"Column {name!r} holds {cell!r} at {where}, though {cause}.",
                remedy,
                column=name,
                row=row,
            )
        raise InputError(
            f"Column {name!r} {expected}, but {where} holds {cell!r}.",
            self.remedy,
            column=name,
            row=row,
        )

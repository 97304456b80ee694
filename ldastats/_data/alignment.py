"""The one place where each row's label, predictors and weight are paired.

Whatever has row labels of its own must have the same ones. Anything else is paired by position.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldastats._data.columns import check_columns
from ldastats._data.containers import (
    ColumnLike,
    TableLike,
    as_frame,
    as_series,
    has_names,
    has_row_labels,
    misaligned,
)
from ldastats._messages import plural
from ldastats.exceptions import InputError, Option


class Given(NamedTuple):
    """Data as the user gave them. A partner that is text names a column of `exog`."""

    endog: ColumnLike | None
    exog: TableLike
    freq_weights: ColumnLike | str | None = None
    groups: ColumnLike | str | None = None

    @property
    def partners(self) -> dict[str, ColumnLike | str]:
        """Whatever was given beside `exog`, by the name of its option."""
        fields = zip(self._fields, self, strict=True)
        return {option: data for option, data in fields if option != "exog" and data is not None}


@dataclass(frozen=True)
class Aligned:
    """The same rows, in the same order and with one index. `named` says that the columns were."""

    frame: pd.DataFrame
    partners: dict[str, pd.Series]
    named: bool

    def take(self, positions: np.ndarray) -> "Aligned":
        """Some of the rows."""
        partners = {option: column.iloc[positions] for option, column in self.partners.items()}
        return Aligned(self.frame.iloc[positions], partners, self.named)


def align(given: Given, frame: pd.DataFrame | None = None) -> Aligned:
    """Pair the rows. `frame` is the part of `exog` that is wanted, if that is already made."""
    frame = as_frame(given.exog) if frame is None else frame
    labelled_by = "exog" if has_row_labels(given.exog) else None
    partners = {}
    for option, data in given.partners.items():
        if isinstance(data, str):
            whole = frame if data in frame.columns else as_frame(given.exog)
            check_columns([data], whole.columns)
            column = whole[data]
        else:
            column = as_series(data, option)
        if len(column) != len(frame):
            raise InputError(
                (
                    Option(option),
                    f" has {plural(len(column), 'row')} and ",
                    Option("exog"),
                    f" has {len(frame):,}.",
                ),
                "They must describe the same rows.",
            )
        if has_row_labels(data) and labelled_by is None:
            frame = frame.set_axis(column.index)
            labelled_by = option
        elif has_row_labels(data) and not column.index.equals(frame.index):
            raise misaligned(Option(option), Option(str(labelled_by)))
        partners[option] = column
    return Aligned(frame, partners, has_names(given.exog))


def columns_given_as_partners(given: Given, aligned: Aligned) -> list[str]:
    """The columns of the data that are the weights or groups, by name or as `data[name]`."""
    frame = aligned.frame
    columns = {option: aligned.partners[option] for option in given.partners}
    return [
        str(column.name)
        for option, column in columns.items()
        if isinstance(given.partners[option], str)
        or (column.name in frame.columns and frame[column.name].array.equals(column.array))
    ]


def check_not_partners(unnamed: Sequence[str], aligned: Aligned) -> None:
    """Refuse a column that `.` took, though its values were also given as the weights or groups."""
    for option, partner in aligned.partners.items():
        for name in unnamed:
            column = aligned.frame[name]
            if _are_equal(column.head(), partner.head()) and _are_equal(column, partner):
                raise InputError(
                    (f"Column {name!r} has the values of ", Option(option), ", yet `.` takes it."),
                    ("Pass ", Option(option, name), ", or name it in the formula if it is meant."),
                    column=name,
                )


def _are_equal(first: pd.Series, second: pd.Series) -> bool:
    """Whether two columns have the same values, whatever their types."""
    return pd.Index(first.to_numpy()).equals(pd.Index(second.to_numpy()))


def subset_positions(subset: object, frame: pd.DataFrame) -> np.ndarray:
    """The rows that a mask or a list of index labels picks."""
    if callable(subset):
        subset = subset(frame)
    if not isinstance(subset, slice | pd.Series):
        subset = pd.Index(as_series(subset, "subset"))  # pandas 2.2 takes no `.array` as a mask
    cells = np.asarray(subset)
    if cells.size > 2 and cells.dtype.kind in "iuf" and np.isin(cells, (0, 1)).all():
        raise InputError(
            (Option("subset"), " holds 0s and 1s, which would be taken as index labels."),
            "Pass subset == 1.",
        )
    try:
        positions = pd.Series(np.arange(len(frame)), frame.index).loc[subset].to_numpy()
    except (LookupError, TypeError, ValueError, pd.errors.IndexingError) as error:
        raise InputError(
            (Option("subset"), f" does not pick rows of the data: {error}"),
            "Give a mask of the rows, or their index labels.",
        ) from None
    # A label that several rows share picks them all, however often it is listed.
    return positions if frame.index.is_unique else pd.unique(positions)

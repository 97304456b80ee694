"""The rows that a score plot singles out: those that are named, and those that have no class."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import ColumnLike, Label, TableLike, as_frame, is_lazy
from ldastats._data.frames import name_row
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.fitting.prediction import predict
from ldastats.fitting.procedure import FitRecord
from ldastats.plots.projection import Projection

RowLabels: TypeAlias = bool | Mapping[Label, object] | pd.Series | pd.Index | Sequence[object]

MOST_NAMES = 300


def split_unlabelled(
    record: FitRecord, endog: ColumnLike | None, exog: TableLike | None
) -> tuple[TableLike | None, TableLike | None]:
    """The rows of `exog` that have a class, and those that have none."""
    if exog is None or endog is not None or is_lazy(exog):
        return exog, None
    response = record.schema.response
    frame = exog.to_frame().T.infer_objects() if isinstance(exog, pd.Series) else as_frame(exog)
    if not set(response.inputs) <= set(frame.columns) or not response.inputs:
        return None, exog
    has_no_class = frame[list(response.inputs)].isna().any(axis=1)
    if not has_no_class.any():
        return frame, None
    return None if has_no_class.all() else frame[~has_no_class], frame[has_no_class]


def place_unlabelled(
    record: FitRecord, projection: Projection, rows: TableLike
) -> tuple[Array, list[str]]:
    """The places of rows that have no class, and their names, which come from the index."""
    frame = record.schema.design.frame(rows)
    gaps = np.argwhere(frame.isna().to_numpy())
    if len(gaps):
        row, column = gaps[0]
        name = frame.columns[column]
        raise InputError(
            f"Column {name!r} is missing at {name_row(frame.index, row)}, so that row has no "
            "place on these axes.",
            "Plot a model that is fitted to the columns that it has.",
            column=name,
            row=frame.index[row],
        )
    points = np.asarray(predict(record, rows, projection.which))[:, projection.positions]
    return points, [label if isinstance(label, str) else f"Row {label}" for label in frame.index]


def named_rows(rows: Sample, labels: RowLabels) -> tuple[Array, list[object]]:
    """The positions of the rows that get a name, and those names."""
    if isinstance(labels, bool):
        names = pd.Series(list(rows.index) if labels else [], dtype=object)
    elif isinstance(labels, pd.Series) and labels.index.equals(rows.index):
        names = pd.Series(list(labels), dtype=object)
    elif isinstance(labels, Mapping | pd.Series):
        by_row = dict(labels.items())
        if by_row and not any(row in by_row for row in rows.index):
            raise InputError(
                (Option("labels"), f" is for {listing(by_row)}, and no such row is drawn."),
                "Key it by the index of the rows.",
            )
        names = pd.Series([by_row.get(row) for row in rows.index], dtype=object)
    elif isinstance(labels, str) or len(labels) != len(rows.codes):
        raise InputError(
            (Option("labels"), f" does not have a name for each of the {len(rows.codes):,} rows."),
            "Give True for the index, or a Series or dict from the index to the names.",
        )
    else:
        names = pd.Series(list(labels), dtype=object)
    names = names[names.notna() & (names != "")]
    if len(names) > MOST_NAMES:
        raise InputError(
            (Option("labels"), f" names {len(names):,} rows, and a plot holds {MOST_NAMES}."),
            "Give a Series or dict of the rows that matter.",
        )
    return names.index.to_numpy(int), list(names)

"""Checking what the user handed over: alignment, missing rows, weights and finite values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core.limits import check_total_weight
from ldastats._core.moments import take
from ldastats._core.rows import Array, Rows, blocks
from ldastats._data.columns import missing_columns
from ldastats._data.expressions import evaluate
from ldastats._data.formula import Plan, inputs_of
from ldastats._data.frames import (
    all_numbers,
    as_frame,
    as_series,
    is_lazy,
    is_number,
    name_row,
    numeric_rows,
)
from ldastats._data.levels import Factor, factorize
from ldastats._data.sample import fingerprint
from ldastats._messages import plural
from ldastats.exceptions import InputError

_SQUARABLE = 1e140


@dataclass(frozen=True)
class Batch:
    """Aligned, complete rows.

    `gaps` counts each column's missing values. `numeric` holds the matrix and its fingerprint if
    they are already known.
    """

    response: Factor
    frame: pd.DataFrame
    weights: Array | None
    dropped: pd.Index
    gaps: Counter[str]
    weightless: int
    numeric: tuple[Rows, Array] | None = None


def missing_policy(missing: str) -> str:
    check_choice("missing", missing, ("raise", "drop", "none"))
    return "drop" if missing == "drop" else "raise"


def _align(
    frame: pd.DataFrame, exog: Any, others: dict[str, tuple[Any, pd.Series]]
) -> pd.DataFrame:
    """Check lengths and pandas indexes, and give the frame whichever index there is."""
    owner = "exog" if isinstance(exog, pd.DataFrame | pd.Series) else None
    for what, (given, series) in others.items():
        if len(series) != len(frame):
            raise InputError(
                f"{what} has {plural(len(series), 'row')} and exog has {len(frame):,}: they must "
                "describe the same rows."
            )
        if not isinstance(given, pd.DataFrame | pd.Series):
            continue
        if owner is None:
            frame, owner = frame.set_axis(series.index), what
        elif not series.index.equals(frame.index):
            raise InputError(
                f"The indexes of {what} and {owner} are not aligned. Reorder one with .loc or "
                ".reindex, or pass .to_numpy() to pair the rows by position."
            )
    return frame


def subset_rows(data: Any, weights: Any, subset: Any) -> tuple[Any, Any]:
    """The rows and weights that a mask or a list of index labels picks."""
    if is_lazy(data):
        raise InputError("subset needs rows in memory: filter the Dask DataFrame instead.")
    values = np.asarray(subset)
    if values.size > 2 and values.dtype.kind in "iuf" and np.isin(values, (0, 1)).all():
        raise InputError("subset holds 0s and 1s, which would be index labels: pass subset == 1.")
    if weights is not None and not isinstance(weights, pd.Series):
        weights = as_series(weights, "freq_weights")
        _align(data, data, {"freq_weights": (None, weights)})
        weights = weights.set_axis(data.index)
    try:
        return data.loc[subset], None if weights is None else weights.loc[subset]
    except (LookupError, TypeError, pd.errors.IndexingError) as error:
        raise InputError(
            f"subset must be a mask of the rows, or their index labels: {error}"
        ) from None


def column_of(data: Any, name: str) -> Any:
    if name not in data.columns:
        raise missing_columns([name], list(map(str, data.columns)))
    return data[name]


def checked_weights(series: pd.Series, index: pd.Index) -> Array:
    if not is_number(series.dtype):
        raise InputError(f"freq_weights must be numbers, not {series.dtype}.")
    weights = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
    bad = np.flatnonzero((weights < 0) | np.isinf(weights))
    if len(bad):
        raise InputError(
            f"freq_weights is {weights[bad[0]]:g} at {name_row(index, bad[0])}. A weight says how "
            "often its row occurs: make it finite and not negative."
        )
    with np.errstate(over="ignore"):
        check_total_weight(np.nansum(weights))
    return weights


def weight_kind(weights: Array | None) -> str | None:
    if weights is None:
        return None
    return "whole" if (weights == np.round(weights)).all() else "fractional"


def gather(
    endog: Any, exog: Any, weights: Any, missing: str, plan: Plan | None = None, scan: bool = False
) -> Batch:
    """Align the inputs and keep their complete rows. A formula's response comes from `exog`.

    With `scan`, an all-numeric frame is searched for missing values by its fingerprint, which is
    several times faster than pandas' search and is needed anyway.
    """
    frame = as_frame(exog)
    given = {"endog": endog, "freq_weights": weights}
    others = {key: (data, as_series(data, key)) for key, data in given.items() if data is not None}
    if plan is not None:
        needed = inputs_of([*plan.variables, *filter(None, [plan.response])])
        if absent := [name for name in needed if name not in frame.columns]:
            raise missing_columns(absent, list(frame.columns))
        frame = frame[list(needed)]
    elif endog is None:
        raise InputError("endog is None: pass the class of each row.")
    frame = _align(frame, exog, others)
    holes: dict[str, Array] = {}
    response = numeric = mass = None
    if endog is not None:
        column = others["endog"][1]
        response = factorize(column, "y" if column.name is None else str(column.name))
        holes[f"The response {response.levels.name!r}"] = response.codes < 0
    if weights is not None:
        mass = checked_weights(others["freq_weights"][1], frame.index)
        holes["freq_weights"] = np.isnan(mass)
    if scan and frame.size and all_numbers(frame):
        x = numeric_rows(frame)
        numeric = x, fingerprint(x)
    if numeric is None or not np.isfinite(numeric[1]).all():
        lost = frame.isna()
        holes |= {f"Column {name!r}": lost[name].to_numpy() for name in frame.columns[lost.any()]}
    incomplete = _incomplete(holes, frame.index, missing)
    weightless = np.zeros(len(frame), bool) if mass is None else (mass == 0) & ~incomplete
    dropped, keep = frame.index[np.flatnonzero(incomplete)], ~(incomplete | weightless)
    if not keep.all():
        frame, mass, numeric = frame[keep].infer_objects(), take(mass, keep), None
        if response is not None:
            response = factorize(others["endog"][1][keep], response.levels.name)
    if response is None:
        assert plan is not None and plan.response is not None
        value = evaluate(plan.response, frame, plan.context)
        response = value if isinstance(value, Factor) else factorize(value, plan.response.name)
        _incomplete(
            {f"The response {plan.response.name}": response.codes < 0}, frame.index, "raise"
        )
    gaps = Counter({what: int(hole.sum()) for what, hole in holes.items() if len(dropped)})
    return Batch(response, frame, mass, dropped, gaps, int(weightless.sum()), numeric)


def _incomplete(holes: dict[str, Array], index: pd.Index, missing: str) -> Array:
    incomplete = np.zeros(len(index), bool)
    for what, hole in holes.items():
        if missing != "drop" and hole.any():
            raise InputError(
                f"{what} is missing at {name_row(index, int(hole.argmax()))} "
                f"({plural(hole.sum(), 'row')} in all). Fill it in, or drop such rows with "
                'missing="drop".'
            )
        incomplete |= hole
    return incomplete


def refuse_missing(frame: pd.DataFrame) -> None:
    for name, column in frame.items():
        if (holes := column.isna().to_numpy()).any():
            row = name_row(frame.index, int(holes.argmax()))
            raise InputError(f"Column {name!r} is missing at {row}: drop such rows first.")


def check_finite(x: Rows, probe: Array, names: Sequence[str], index: pd.Index) -> None:
    """Name the first value that is infinite, undefined, or too large or small to square."""
    size = np.abs(probe).max(axis=0)
    for j in np.flatnonzero(~(size < _SQUARABLE) | ((size > 0) & (size < 1 / _SQUARABLE))).tolist():
        column = np.concatenate([x[rows][:, j] for rows in blocks(*x.shape)])
        bad = np.flatnonzero(~np.isfinite(column))
        if len(bad):
            raise not_finite(names[j], column[bad[0]], name_row(index, bad[0]))
        raise InputError(
            f"Column {names[j]!r} has values around {np.abs(column).max():.0e}, whose squares are "
            "beyond floating point: rescale it."
        )


def not_finite(name: str, value: float, row: str) -> InputError:
    kind = "infinite" if np.isinf(value) else "undefined"
    return InputError(f"Column {name!r} is {kind} ({value}) at {row}: correct or remove that row.")

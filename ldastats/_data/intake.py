"""Checking what the user handed over: alignment, missing rows, weights and finite values."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.moments import take
from ldastats._core.rows import Array, Rows, blocks
from ldastats._data.design import Design, lay_out, shape_of, values_of
from ldastats._data.expressions import (
    Variable,
    as_matrix,
    check_rowwise,
    depends_on_rows,
    evaluate,
    is_rowwise,
    missing_columns,
)
from ldastats._data.formula import Plan, inputs_of
from ldastats._data.frames import (
    all_numbers,
    as_frame,
    as_series,
    has_names,
    is_lazy,
    is_number,
    name_row,
    numeric_rows,
)
from ldastats._data.levels import (
    Factor,
    Levels,
    check_classes,
    check_level_limit,
    check_levels,
    factorize,
)
from ldastats._data.sample import Sample, Schema, fingerprint
from ldastats.exceptions import DataWarning, InputError, check_choice, listing, plural, warn

CONSTANT_NAMES = ("const", "Intercept", "intercept", "(Intercept)")
_COPIED_CELLS = 65_536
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


def _weights(series: pd.Series, index: pd.Index) -> Array:
    if not is_number(series.dtype):
        raise InputError(f"freq_weights must be numbers, not {series.dtype}.")
    weights = series.to_numpy(dtype=float, na_value=np.nan, copy=True)
    bad = np.flatnonzero((weights < 0) | np.isinf(weights))
    if len(bad):
        raise InputError(
            f"freq_weights is {weights[bad[0]]:g} at {name_row(index, bad[0])}. A weight says how "
            "often its row occurs: make it finite and not negative."
        )
    return weights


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
        mass = _weights(others["freq_weights"][1], frame.index)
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


def constant_candidates(names: Sequence[str], named: bool) -> list[int]:
    """Where `sm.add_constant` or a formula library would have put a column of ones."""
    if len(names) < 2:
        return []
    return [at for at, name in enumerate(names) if name in CONSTANT_NAMES] if named else [0, -1]


def without_constant(names: Sequence[str], named: bool, at: int) -> tuple[list[str], list[str]]:
    """The predictors and the layout when column `at` is the constant."""
    at %= len(names)
    rest = [*names[:at], *names[at + 1 :]] if named else list(names[:-1])
    return rest, [*rest[:at], names[at] if named else "const", *rest[at:]]


def _drop_constant(frame: pd.DataFrame, named: bool) -> tuple[pd.DataFrame, list[str]]:
    for at in constant_candidates(list(frame.columns), named):
        column = frame.iloc[:, at]
        if is_number(column.dtype) and column.iloc[:8].eq(1).all() and column.eq(1).all():
            rest, layout = without_constant(list(frame.columns), named, at)
            frame = frame.iloc[:, 1:] if at == 0 else frame.drop(columns=frame.columns[at])
            return frame.set_axis(pd.Index(rest, dtype=object), axis=1), layout
    return frame, list(frame.columns)


def describe(
    response: Levels,
    counts: Array,
    design: Design,
    plan: Plan | None,
    factors: Sequence[Levels],
    *,
    missing: str,
    dropped: int,
    gaps: Counter[str],
    weightless: int,
    weights: str | None,
) -> Schema:
    """Check the classes and the design, and note whatever was left out or is doubtful."""
    notes = []
    if dropped > response.counts.sum():  # first, since too few rows may be refused below
        what, count = gaps.most_common(1)[0]
        message = (
            f"Most rows are dropped, and {response.counts.sum():,.0f} remain. {what} is missing in "
            f"{count:,}: fill it in, or leave it out."
        )
        notes.append(warn(message, DataWarning))
    notes += [*check_classes(response, weights is not None), *(plan.notes if plan else ())]
    notes += [note for levels in factors for note in check_levels(levels)]
    if not design.names:
        raise no_predictors()
    terms = pd.Index(["const", *design.names])
    if terms.has_duplicates:
        raise InputError(
            f"The name {listing(terms[terms.duplicated()])} belongs to two terms ('const' is the "
            "intercept): rename the column."
        )
    if dropped:
        notes.append(f"{plural(dropped, 'row')} dropped for missing values.")
    if weightless:
        notes.append(f"{plural(weightless, 'row')} with weight 0 left out.")
    if weights == "whole":
        notes.append("Each row counts as often as its frequency weight.")
    if weights == "fractional":
        message = (
            "freq_weights are not whole numbers. They count as frequencies, so their sum is the "
            "sample size; standard errors are not valid for survey or importance weights."
        )
        notes.append(warn(message, DataWarning))
    variable = (
        plan.response if plan and plan.response else Variable(response.name, (response.name,))
    )
    classes, whole = response.used().labels, weights != "fractional"
    return Schema(variable, classes, counts, design, missing, dropped, whole, tuple(notes))


def weight_kind(weights: Array | None) -> str | None:
    if weights is None:
        return None
    return "whole" if (weights == np.round(weights)).all() else "fractional"


def no_predictors() -> InputError:
    return InputError("There are no predictors: give at least one column.")


def no_rows(dropped: int, empty: Sequence[str] = ()) -> InputError:
    reason = f": all {dropped:,} have a missing value" if dropped else ""
    if dropped and len(empty):
        reason += f", since column {listing(empty)} is empty"
    return InputError(f"There are no rows to fit{reason}. Check the data and any filter on them.")


def _learn_transforms(plan: Plan, data: pd.DataFrame, weights: Any) -> None:
    """As in R, `scale(x)` learns from every row that has x, even one dropped for another column."""
    if weights is not None:
        data = data[_weights(as_series(weights, "freq_weights"), data.index) > 0]
    for variable in plan.variables:
        if any(variable.state.values()):
            variable.state.clear()
            rows = data[list(variable.inputs)].dropna().infer_objects()
            value = evaluate(variable, rows, plan.context)
            if not isinstance(value, Factor) and not np.isfinite(as_matrix(value)).all():
                raise InputError(
                    f"The formula's {variable.name} is not finite: correct {listing(rows)}, also "
                    "in the rows that are dropped for a missing value."
                )


def prepare(
    endog: Any, exog: Any, weights: Any, missing: str, plan: Plan | None = None
) -> tuple[Schema, Sample]:
    """Check and encode training data that are in memory."""
    batch = gather(endog, exog, weights, missing, plan, scan=plan is None)
    if not len(batch.frame):
        given = as_frame(exog)[batch.frame.columns]
        raise no_rows(len(batch.dropped), given.columns[given.isna().all()])
    if not batch.frame.shape[1]:
        raise no_predictors()
    named, frame, factors = has_names(exog), batch.frame, []
    if plan is None:
        frame, layout = _drop_constant(frame, named)
    if plan is None and all_numbers(frame):
        design = Design(tuple(frame.columns), tuple(layout), named)
        unchanged = batch.numeric is not None and frame is batch.frame
        x = batch.numeric[0] if batch.numeric and unchanged else numeric_rows(frame)
    else:
        planned, unchanged = plan or Plan.of_columns(list(frame.columns)), False
        values = values_of(planned, frame)
        if len(batch.dropped) and any(any(v.state.values()) for v in planned.variables):
            _learn_transforms(planned, as_frame(exog), weights)
            values = values_of(planned, frame)
        shapes = [shape_of(value) for value in values]
        shapes = [shape.settled() if isinstance(shape, Levels) else shape for shape in shapes]
        factors = [shape for shape in shapes if isinstance(shape, Levels)]
        for levels in factors:
            check_level_limit(levels)
        for variable in planned.variables:
            check_rowwise(variable, frame, planned.context)
        design = lay_out(planned, shapes, named)
        design = design if plan else replace(design, layout=tuple(layout))
    if plan and plan.response and not is_rowwise(plan.response, frame, plan.context):
        plan = replace(plan, response=replace(plan.response, rowwise=False))
    used = batch.response.levels.used()
    codes = batch.response.recode(used.labels)
    counts = used.counts if batch.weights is None else np.bincount(codes, batch.weights)
    schema = describe(
        batch.response.levels,
        counts.astype(float),
        design,
        plan,
        factors,
        missing=missing,
        dropped=len(batch.dropped),
        gaps=batch.gaps,
        weightless=batch.weightless,
        weights=weight_kind(batch.weights),
    )
    if design.variables:
        x = design.build(values, frame.index)
    probe = batch.numeric[1] if batch.numeric and unchanged else fingerprint(x)
    check_finite(x, probe, design.names, frame.index)
    small = x.shape[0] * x.shape[1] <= _COPIED_CELLS
    raw = as_frame(exog)[list(batch.frame.columns)] if plan else None
    sample = Sample(
        np.array(x[:], order="C") if small else x,
        codes,
        len(used.labels),
        frame.index,
        batch.weights,
        None if small else probe,
        batch.dropped,
        raw,
    )
    return schema, sample


def labelled(schema: Schema, endog: Any, exog: Any, weights: Any = None) -> Sample:
    """New rows with known classes, encoded as the training rows were."""
    design = schema.design
    if isinstance(weights, str):
        weights = column_of(as_frame(exog), weights).to_numpy()
    if endog is None:  # the response is among the columns
        if not schema.response.rowwise:
            raise depends_on_rows(schema.response, "Pass the classes of the new rows as endog.")
        plan = Plan(
            design.variables or Plan.of_columns(design.names).variables, (), schema.response
        )
        batch = gather(None, exog, weights, schema.missing, replace(plan, context=design.context))
    else:
        frame = design.frame(exog)
        if not isinstance(exog, pd.DataFrame | pd.Series) and isinstance(endog, pd.Series):
            frame = frame.set_axis(endog.index) if len(frame) == len(endog) else frame
        batch = gather(endog, frame, weights, schema.missing)
    index = batch.frame.index
    codes = batch.response.known(schema.classes, index, "classes")
    x = design.matrix(batch.frame[list(design.inputs)])
    if len(index):
        check_finite(x, fingerprint(x), design.names, index)
    return Sample(x, codes, len(schema.classes), index, batch.weights, None, batch.dropped)

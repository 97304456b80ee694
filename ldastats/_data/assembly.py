"""From checked rows to what a model holds: a `Schema` with its notes, and a numeric `Sample`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.design import Design, lay_out, shape_of, values_of
from ldastats._data.expressions import (
    Variable,
    as_matrix,
    check_rowwise,
    depends_on_rows,
    evaluate,
    is_rowwise,
)
from ldastats._data.formula import Plan
from ldastats._data.frames import (
    all_numbers,
    as_frame,
    as_series,
    has_names,
    is_number,
    numeric_rows,
)
from ldastats._data.intake import check_finite, checked_weights, column_of, gather, weight_kind
from ldastats._data.levels import Factor, Levels, check_classes, check_level_limit, check_levels
from ldastats._data.sample import Sample, Schema, fingerprint
from ldastats._messages import listing, plural, warn
from ldastats.exceptions import DataWarning, InputError

CONSTANT_NAMES = ("const", "Intercept", "intercept", "(Intercept)")
_COPIED_CELLS = 65_536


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
    notes: list[str] = []
    if dropped > response.counts.sum():  # first, since too few rows may be refused below
        what, count = gaps.most_common(1)[0]
        message = (
            f"Most rows are dropped, and {response.counts.sum():,.0f} remain. {what} is missing in "
            f"{count:,}: fill it in, or leave it out."
        )
        notes.append(warn(DataWarning, message))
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
        notes.append(warn(DataWarning, message))
    variable = (
        plan.response if plan and plan.response else Variable(response.name, (response.name,))
    )
    classes, whole = response.used().labels, weights != "fractional"
    return Schema(variable, classes, counts, design, missing, dropped, whole, tuple(notes))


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
        data = data[checked_weights(as_series(weights, "freq_weights"), data.index) > 0]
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

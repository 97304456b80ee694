"""From aligned rows in memory to what a model holds: a `Schema`, and a numeric `Sample`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array, Rows
from ldastats._data import layout, totals
from ldastats._data.alignment import Aligned, Given, align
from ldastats._data.columns import check_columns
from ldastats._data.design import Design, as_matrix, with_fills
from ldastats._data.doubts import check_level_limit
from ldastats._data.filling import Gaps, learned_fills, numeric_inputs
from ldastats._data.formula import Plan, Variable
from ldastats._data.formula.variable import Value
from ldastats._data.frames import COPIED_CELLS, all_numbers, is_number, names_index, numeric_rows
from ldastats._data.groups import groups_of
from ldastats._data.ids import FirstRows
from ldastats._data.intake import (
    Batch,
    MissingPolicy,
    Scanned,
    check_finite,
    checked_weights,
    usable_rows,
)
from ldastats._data.levels import LEAVE_OUT, Factor, Levels
from ldastats._data.sample import GivenRows, Sample, fingerprint
from ldastats._data.schema import Schema, describe, no_predictors, no_rows
from ldastats._messages import collected_warnings, listing, plural, warn
from ldastats.exceptions import DataWarning, InputError, Note

CONSTANT_NAMES = ("const", "Intercept", "intercept", "(Intercept)")


def constant_candidates(names: Sequence[str], named: bool) -> list[int]:
    """Where `sm.add_constant` or a formula library would have put a column of ones."""
    if len(names) < 2:
        return []
    if not named:
        return [0, len(names) - 1]
    return [position for position, name in enumerate(names) if name in CONSTANT_NAMES]


def without_constant(
    names: Sequence[str], named: bool, position: int
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The predictors' names and the layout, when the column at `position` is the constant."""
    if named:
        return (*names[:position], *names[position + 1 :]), tuple(names)
    predictors = tuple(names[:-1])  # x1, x2, ... are numbered without it
    return predictors, (*predictors[:position], "const", *predictors[position:])


def _drop_constant(batch: Batch, named: bool) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The frame without any column of ones, and the layout with it."""
    frame = batch.frame
    names = frame.columns.tolist()
    candidates = constant_candidates(names, named)
    if batch.scanned is not None:  # much quicker than taking each column from the frame
        first_row = batch.scanned.x[:1][0]
        candidates = [position for position in candidates if first_row[position] == 1]
    for position in candidates:
        column = frame.iloc[:, position]
        if is_number(column.dtype) and column.iloc[0] == 1 and column.eq(1).all():
            predictors, columns = without_constant(names, named, position)
            rest = frame.iloc[:, 1:] if position == 0 else frame.drop(columns=names[position])
            return rest.set_axis(names_index(predictors), axis=1), columns
    return frame, tuple(names)


def _learned_from_all_rows(variable: Variable, plan: Plan, aligned: Aligned) -> Variable:
    """As in R, `scale(x)` learns from every row that has x, even one dropped for another column."""
    rows = aligned.frame[list(variable.inputs)]
    usable = rows.notna().all(axis=1).to_numpy()
    weights = checked_weights(aligned)
    if weights is not None:
        usable = usable & (weights > 0)
        weights = weights[usable]
    variable, value = variable.learn(rows[usable].infer_objects(), weights, plan.context)
    is_numeric = not isinstance(value, Factor) and is_number(value.dtype)
    if is_numeric and not np.isfinite(as_matrix(value)).all():
        raise InputError(
            f"The formula's {variable.name} is not finite.",
            f"Correct {listing(variable.inputs)}, also in the rows that are dropped.",
            column=variable.inputs[0],
        )
    return variable


def _learn(plan: Plan, batch: Batch, aligned: Aligned) -> tuple[Plan, list[Value]]:
    plan, values = layout.learned(plan, batch.frame, batch.weights)
    variables = list(plan.variables)
    for position, variable in enumerate(plan.variables):
        if len(batch.dropped) and variable.learns:
            with collected_warnings():  # the complete rows have given them
                variables[position] = _learned_from_all_rows(variable, plan, aligned)
                value = variables[position].evaluate(batch.frame, plan.context)
            values[position] = layout.typed(plan, variable, value)
        if not variables[position].is_rowwise(batch.frame, plan.context):
            raise variable.depends_on_other_rows(
                "Use center(), scale() or poly(), or compute the column first."
            )
    return replace(plan, variables=tuple(variables)), values


def prepare(
    aligned: Aligned, missing: MissingPolicy, plan: Plan | None, check_totals: bool
) -> tuple[Schema, Sample]:
    """Check and encode training data that are in memory."""
    if missing == "mean":
        return _with_gaps_filled(aligned, plan, check_totals)
    batch = usable = usable_rows(aligned, missing, plan)
    if not len(batch.frame):
        given = aligned.frame[batch.frame.columns]
        raise no_rows(len(batch.dropped), given.columns[given.isna().all()])
    if not batch.frame.shape[1]:
        raise no_predictors()
    factors: list[Levels] = []
    values: list[Value] = []
    raw = None
    if plan is None:
        frame, columns = _drop_constant(batch, aligned.named)
        if frame is not batch.frame:
            batch = replace(batch, frame=frame, scanned=None)
    else:
        columns = plan.inputs
        raw = aligned.frame[list(batch.frame.columns)]
    if plan is None and (batch.scanned is not None or all_numbers(batch.frame)):
        design = Design(tuple(batch.frame.columns), columns, aligned.named)
    else:
        to_learn = plan or Plan.of_columns(list(batch.frame.columns))
        fitted_plan, values = _learn(to_learn, batch, aligned)
        shapes = [layout.settled(layout.shape_of(value)) for value in values]
        factors = layout.factors_among(shapes)
        for levels in factors:
            check_level_limit(levels)
        design = layout.lay_out(fitted_plan, shapes, aligned.named, len(batch.frame))
        design = replace(design, layout=columns)
    classes = batch.response.levels.used()
    codes = batch.response.recode(classes.labels)
    counts = classes.counts if batch.weights is None else np.bincount(codes, batch.weights)
    schema = describe(
        batch.response_variable,
        batch.response.levels,
        counts.astype(float),
        design,
        factors,
        missing,
        batch.attrition,
        plan.notes if plan else (),
    )
    sample = _training_sample(design, batch, values, codes, len(classes.labels), raw)
    sample = replace(sample, given=GivenRows(aligned.frame, batch.kept))
    if check_totals:
        totals.check_in_memory(aligned, usable)
    if first_rows := FirstRows.of(usable, plan):
        first_rows.check()
    if batch.groups is None:
        return schema, sample
    groups = groups_of(batch.groups)
    grouping = groups.described(batch.weights)
    notes = schema.notes
    if grouping.name in design.inputs:
        problem = f"Column {grouping.name!r} gives the groups, and is also a predictor."
        remedy = "Take it out of the formula, unless its value means something in a new group."
        notes = (*notes, warn(DataWarning, problem, remedy, column=grouping.name))
    return replace(schema, grouping=grouping, notes=notes), replace(sample, groups=groups)


def _with_gaps_filled(
    aligned: Aligned, plan: Plan | None, check_totals: bool
) -> tuple[Schema, Sample]:
    """Fill the predictors' gaps. A row that lacks its class, weight or group is still dropped."""
    frame = aligned.frame
    of_response = list(plan.response.inputs) if plan is not None and plan.response else []
    check_columns(() if plan is None else plan.all_inputs, frame.columns)
    inputs = frame[[name for name in (plan.inputs if plan else frame) if name not in of_response]]
    is_usable = frame[of_response].notna().all(axis=1).to_numpy()
    for partner in aligned.partners.values():
        is_usable = is_usable & partner.notna().to_numpy()
    weights = checked_weights(aligned)
    weights = np.where(is_usable, 1.0 if weights is None else weights, 0)
    fills = learned_fills(inputs, numeric_inputs(inputs, plan.variables if plan else ()), weights)
    if is_usable.any() and (empty := [name for name in inputs if name not in fills]):
        problem = f"Column {listing(empty)} has no value to fill its gaps with."
        raise InputError(problem, ("Fill it in, or ", LEAVE_OUT, "."), column=empty[0])
    # A row that is all gaps becomes the mean of the others, and is no total for that.
    schema, sample = prepare(replace(aligned, frame=with_fills(frame, fills)), "drop", plan, False)
    if check_totals and len((complete := usable_rows(aligned, "drop", plan)).frame):
        totals.check_in_memory(aligned, complete)
    assert sample.given is not None
    design = replace(
        schema.design, fills={name: fills[name] for name in schema.design.inputs if name in fills}
    )
    inputs = inputs[sample.given.kept].copy()
    counts = inputs[list(design.fills)].isna().sum()
    filled = tuple((str(name), int(count)) for name, count in counts[counts > 0].items())
    schema = replace(schema, design=design, missing="mean", filled=filled)
    if not filled:
        return schema, sample
    note = Note(
        f"Filled {plural(counts.sum(), 'missing value')} in {plural(len(filled), 'column')}."
    )
    return replace(schema, notes=(*schema.notes, note)), replace(sample, gaps=Gaps(design, inputs))


def _training_sample(
    design: Design,
    batch: Batch,
    values: Sequence[Value],
    codes: Array,
    classes: int,
    raw: pd.DataFrame | None,
) -> Sample:
    """Small data are copied. Large data stay the caller's, and a fingerprint notices an edit."""
    index = batch.frame.index
    scanned = batch.scanned
    if scanned is None:
        rows: Rows = design.build(values, index) if design.variables else numeric_rows(batch.frame)
        scanned = Scanned(rows, fingerprint(rows))
    x, probe = scanned
    check_finite(x, probe, design.names, index)
    if x.shape[0] * x.shape[1] > COPIED_CELLS:
        return Sample(x, codes, classes, index, batch.weights, probe, batch.dropped, raw)
    raw = None if raw is None else raw.copy()
    x = np.array(x[:], order="C")
    return Sample(x, codes, classes, index, batch.weights, None, batch.dropped, raw)


def labelled(schema: Schema, given: Given) -> Sample:
    """New rows with known classes, encoded as the training rows were."""
    design = schema.design
    if given.endog is not None:
        aligned, plan = align(given, design.frame(given.exog)), None
    elif schema.response.rowwise:
        variables = design.variables or Plan.of_columns(design.names).variables
        aligned, plan = align(given), Plan(variables, (), schema.response, context=design.context)
    else:
        raise schema.response.depends_on_other_rows("Pass the classes of the new rows as endog.")
    aligned = replace(aligned, frame=with_fills(aligned.frame, design.fills))
    batch = usable_rows(aligned, schema.missing, plan, training=False)
    index = batch.frame.index
    codes = batch.response.known(schema.classes, index, "classes")
    x = design.matrix(batch.frame[list(design.inputs)])
    if len(index):
        check_finite(x, fingerprint(x), design.names, index)
    sample = Sample(x, codes, len(schema.classes), index, batch.weights, None, batch.dropped)
    return sample if batch.groups is None else replace(sample, groups=groups_of(batch.groups))

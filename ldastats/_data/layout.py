"""Laying out a design: each factor's contrasts, and the columns that each term expands into."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import TypeAlias

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import Contrasts, PolyContrasts, TreatmentContrasts

from ldastats._core.rows import Array
from ldastats._data.design import Design, Part, as_matrix
from ldastats._data.formula import Plan, Variable
from ldastats._data.formula.terms import Term
from ldastats._data.formula.variable import Value
from ldastats._data.levels import Factor, Levels, predictor_values
from ldastats._data.size import check_design
from ldastats.exceptions import InputError

# A factor's levels, or the number of a numeric variable's columns.
Shape: TypeAlias = Levels | int


def learned(plan: Plan, frame: pd.DataFrame, weights: Array | None) -> tuple[Plan, list[Value]]:
    """The plan with what it learns from complete training rows, and its variables' values."""
    pairs = [variable.learn(frame, weights, plan.context) for variable in plan.variables]
    plan = replace(plan, variables=tuple(variable for variable, _ in pairs))
    return plan, [typed(plan, variable, value) for variable, value in pairs]


def typed(plan: Plan, variable: Variable, value: Value) -> Value:
    """A training value as numbers or as a factor. In a formula, as in R, TRUE is a level."""
    if not isinstance(value, pd.Series):
        return value
    if plan.formula and pd.api.types.infer_dtype(value) == "boolean":
        value = pd.Series(pd.Categorical.from_codes(value.to_numpy(np.int8), [False, True]))
    return predictor_values(value, variable.name)


def shape_of(value: Value) -> Shape:
    """A factor's levels, or the number of a numeric variable's columns."""
    return value.levels if isinstance(value, Factor) else as_matrix(value).shape[1]


def settled(shape: Shape) -> Shape:
    """The shape once every training row is counted."""
    return shape.settled() if isinstance(shape, Levels) else shape


def factors_among(shapes: Sequence[Shape]) -> list[Levels]:
    """The levels of each variable that is a factor."""
    return [shape for shape in shapes if isinstance(shape, Levels)]


def _contrasts(levels: Levels) -> tuple[Array, tuple[str, ...]]:
    """The coding, levels x columns, and each column's suffix."""
    labels = list(levels.labels)
    if len(labels) == 1:  # kept as a constant column, so that the fit warns of it
        return np.zeros((1, 1)), ("",)
    contrast = levels.contrast
    if contrast is None:
        contrast = PolyContrasts if levels.ordered else TreatmentContrasts
    if isinstance(contrast, type) and issubclass(contrast, Contrasts):
        contrast = contrast()
    if not isinstance(contrast, Contrasts):
        raise InputError(
            f"The contrasts of {levels.name} are not contrasts.", "Use one such as contr.sum."
        )
    try:
        coding = contrast.get_coding_matrix(labels, reduced_rank=True)
    except (ValueError, TypeError, LookupError) as error:
        raise InputError(f"The contrasts of {levels.name} do not fit its levels: {error}") from None
    template = contrast.get_factor_format(labels, reduced_rank=True)
    suffixes = tuple(template.format(name="", field=column) for column in coding.columns)
    return np.asarray(coding, float), suffixes


def _with_shape(variable: Variable, shape: Shape, saturated: bool) -> Variable:
    """Fix a variable's columns. Ordered factors get polynomial contrasts, as in R."""
    if isinstance(shape, int):
        suffixes = tuple(f"[{number}]" for number in range(1, shape + 1)) if shape > 1 else ("",)
        return replace(variable, suffixes=suffixes)
    coding, suffixes = (np.zeros((len(shape.labels), 0)), ()) if saturated else _contrasts(shape)
    return replace(variable, levels=shape.labels, coding=coding, suffixes=suffixes)


def _full_dummies(terms: Sequence[Term], shapes: Sequence[Shape]) -> list[dict[int, bool]]:
    """For each term, whether each of its factors has a dummy for every level.

    This is R's rule: a factor takes contrasts if the rest of its term lies within an earlier term.
    """
    terms_with: dict[int, set[int]] = {variable: set() for variable in range(len(shapes))}
    codings = []
    for number, term in enumerate(terms):
        coding = dict.fromkeys(term, False)
        for factor in (variable for variable in term if isinstance(shapes[variable], Levels)):
            earlier = [terms_with[variable] for variable in term if variable != factor]
            coding[factor] = bool(earlier) and not set.intersection(*earlier)
        codings.append(coding)
        for variable in term:
            terms_with[variable].add(number)
    return codings


def expand(
    variables: Sequence[Variable], terms: Sequence[Mapping[int, bool]]
) -> tuple[tuple[str, ...], tuple[tuple[Part, ...], ...]]:
    """The names and parts of every column, in R's order: a term's first variable varies fastest."""
    names = []
    columns = []
    for term in terms:
        choices = [_choices(variables[number], number, full) for number, full in term.items()]
        for backwards in product(*reversed(choices)):
            names.append(":".join(name for name, _ in reversed(backwards)))
            columns.append(tuple(part for _, part in reversed(backwards)))
    return tuple(names), tuple(columns)


def _choices(variable: Variable, number: int, full: bool) -> list[tuple[str, Part]]:
    """The name and the part of each of a variable's columns."""
    full = full and variable.levels is not None
    suffixes = [f"[{level}]" for level in variable.levels or ()] if full else variable.suffixes
    return [
        (variable.name + suffix, Part(number, column, full))
        for column, suffix in enumerate(suffixes)
    ]


def _check_size(
    plan: Plan,
    shapes: Sequence[Shape],
    terms: Sequence[Mapping[int, bool]],
    rows: int,
    in_parts: bool,
) -> None:
    def width(shape: Shape, full: bool) -> int:
        return shape if isinstance(shape, int) else max(len(shape.labels) - (not full), 1)

    widths = [prod(width(shapes[number], full) for number, full in term.items()) for term in terms]
    if widths:
        widest = terms[widths.index(max(widths))]
        culprit = ":".join(plan.variables[number].name for number in widest)
        check_design(rows, sum(widths), len(plan.inputs), culprit, in_parts=in_parts)


def lay_out(
    plan: Plan, shapes: Sequence[Shape], named: bool, rows: int = 0, *, saturated: bool = False
) -> Design:
    """The design of a plan, to be built for `rows` rows at once.

    `saturated` gives every factor a dummy for every level, as data in parts need.
    """
    if saturated:
        terms = [dict.fromkeys(term, True) for term in plan.terms]
    else:
        terms = _full_dummies(plan.terms, shapes)
    _check_size(plan, shapes, terms, rows, in_parts=saturated)
    pairs = zip(plan.variables, shapes, strict=True)
    variables = tuple(_with_shape(variable, shape, saturated) for variable, shape in pairs)
    names, columns = expand(variables, terms)
    return Design(names, plan.inputs, named, variables, columns, plan.formula, plan.context)

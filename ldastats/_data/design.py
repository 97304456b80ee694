"""The design: how input columns become the numeric predictors, at fitting and at prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import Contrasts, PolyContrasts, TreatmentContrasts

from ldastats._core.rows import Array, Columns, Rows
from ldastats._data.columns import ColumnKind, missing_columns
from ldastats._data.expressions import Variable, as_matrix, evaluate
from ldastats._data.formula import Plan, inputs_of
from ldastats._data.frames import all_numbers, as_frame, has_names, library, numeric_rows
from ldastats._data.levels import Factor, Levels, as_numbers, factorize, predictor_values
from ldastats._messages import listing
from ldastats.exceptions import InputError

# One factor of a column: a variable, which of its columns, and whether a categorical variable
# has a dummy for every level rather than contrasts.
Part = tuple[int, int, bool]
Shape = Levels | int


@dataclass(frozen=True)
class Design:
    """Predictors `names`: the input columns themselves, or products of `variables`' columns.

    `layout` is the order of the columns given at fitting, for new data that have no names.
    """

    names: tuple[str, ...]
    layout: tuple[str, ...]
    named: bool = True
    variables: tuple[Variable, ...] = ()
    columns: tuple[tuple[Part, ...], ...] = ()
    formula: str | None = None
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def inputs(self) -> tuple[str, ...]:
        return inputs_of(self.variables) if self.variables else self.names

    @property
    def numeric_inputs(self) -> tuple[str, ...]:
        return (
            inputs_of([v for v in self.variables if v.levels is None])
            if self.variables
            else self.names
        )

    @property
    def input_kinds(self) -> dict[str, ColumnKind]:
        """What each input column held when the model was fitted, where that is known."""
        kinds: dict[str, ColumnKind] = {} if self.variables else dict.fromkeys(self.names, "number")
        for variable in self.variables:
            if variable.code is None:
                kinds[variable.name] = "number"
            if variable.code is None and variable.levels:
                first = variable.levels[0]
                kinds[variable.name] = (
                    "logical"
                    if isinstance(first, bool)
                    else "text"
                    if isinstance(first, str)
                    else "number"
                )
        return kinds

    def select(self, keep: Sequence[int]) -> "Design":
        """The design of some predictors alone, which needs only their input columns."""
        names = tuple(self.names[at] for at in keep)
        if not self.variables:
            return replace(self, names=names)
        used = sorted({part[0] for at in keep for part in self.columns[at]})
        columns = tuple(
            tuple((used.index(v), j, full) for v, j, full in self.columns[at]) for at in keep
        )
        variables = tuple(self.variables[v] for v in used)
        return replace(self, names=names, variables=variables, columns=columns, formula=None)

    def frame(self, exog: Any) -> pd.DataFrame:
        """The input columns of new data: by name where both sides have names, else by position."""
        inputs = self.inputs
        if isinstance(exog, pd.Series) and set(inputs) <= set(
            exog.index[: 4 * len(self.layout) + 99]
        ):
            exog = exog.to_frame().T  # a row of a DataFrame
        frame = as_frame(exog)
        flat = library(exog) in ("numpy", "builtins") and not has_names(exog) and np.ndim(exog) == 1
        if flat and len(self.layout) > 1 and len(inputs) > 1:
            frame = as_frame(frame.to_numpy().T)
        named = has_names(exog) or (isinstance(exog, list) and frame.columns[0] != "x1")
        if not named or not (self.named or set(inputs) <= set(frame.columns)):
            frame = self._by_position(frame if named else _in_place_order(frame))
        if tuple(frame.columns) == inputs:
            return frame
        absent = [name for name in inputs if name not in frame.columns]
        if absent:
            raise missing_columns(absent, list(frame.columns))
        return frame[list(inputs)]

    def _by_position(self, frame: pd.DataFrame) -> pd.DataFrame:
        for names in (self.layout, self.inputs):
            if frame.shape[1] == len(names):
                frame.columns = pd.Index(names, dtype=object)
                return frame
        raise InputError(
            f"The new data have {frame.shape[1]} columns, and the model needs {len(self.inputs)}: "
            f"give {listing(self.inputs)} in that order, or a DataFrame with those names."
        )

    def matrix(self, frame: pd.DataFrame) -> Rows:
        """The predictors of new rows. A row with a missing input is NaN."""
        if not self.variables:
            if not all_numbers(frame):
                frame = pd.DataFrame({name: as_numbers(col, name) for name, col in frame.items()})
            return numeric_rows(frame)
        complete = frame.notna().all(axis=1).to_numpy()
        if len(frame) and complete.all():
            return self.build([self._new_value(v, frame) for v in self.variables], frame.index)
        x = np.full((len(frame), len(self.names)), np.nan)
        if complete.any():
            x[complete] = self.matrix(frame[complete].infer_objects())[:]
        return x

    def _new_value(self, variable: Variable, frame: pd.DataFrame) -> Any:
        value = evaluate(variable, frame, self.context)
        if not isinstance(value, pd.Series):
            return value
        return (as_numbers if variable.levels is None else factorize)(value, variable.name)

    def build(self, values: Sequence[Any], index: pd.Index) -> Columns:
        """Multiply the variables' values out into the predictors."""
        coded = [
            as_matrix(value) if v.levels is None else value.known(v.levels, index, "levels")
            for v, value in zip(self.variables, values, strict=True)
        ]

        def part(v: int, j: int, full: bool) -> Array:
            coding = self.variables[v].coding
            if coding is None:
                return coded[v][:, j]
            return coded[v] == j if full else np.append(coding[:, j], np.nan)[coded[v]]

        def multiply(a: Array, b: Array) -> Array:
            return np.multiply(a, b, dtype=float)

        return Columns([reduce(multiply, (part(*p) for p in column)) for column in self.columns])


def _in_place_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Undo any reordering of a DataFrame whose columns are 0, 1, ..."""
    order = [f"x{at + 1}" for at in range(frame.shape[1])]
    return frame if list(frame.columns) == order else frame[order]


def values_of(plan: Plan, frame: pd.DataFrame) -> list[Any]:
    """Each variable on complete training rows: a Factor, a Series or a matrix."""
    values = []
    for variable in plan.variables:
        value = evaluate(variable, frame, plan.context)
        if isinstance(value, pd.Series):
            if plan.formula and pd.api.types.infer_dtype(value) == "boolean":  # a factor, as in R
                value = value.astype(bool).astype(pd.CategoricalDtype([False, True]))
            value = predictor_values(value, variable.name)
        values.append(value)
    return values


def shape_of(value: Any) -> Shape:
    """A factor's levels, or the number of a numeric variable's columns."""
    return value.levels if isinstance(value, Factor) else as_matrix(value).shape[1]


def _contrasts(levels: Levels) -> tuple[Array, tuple[str, ...]]:
    labels, contrast = list(levels.labels), levels.contrast
    if len(labels) == 1:  # kept as a constant column, so that the fit warns of it
        return np.zeros((1, 1)), ("",)
    if contrast is None:
        contrast = PolyContrasts if levels.ordered else TreatmentContrasts
    contrast = contrast() if isinstance(contrast, type) else contrast
    if not isinstance(contrast, Contrasts):
        raise InputError(f"The contrasts of {levels.name} must be one such as contr.sum or Sum.")
    try:
        coding = contrast.get_coding_matrix(labels, reduced_rank=True)
    except ValueError as error:
        raise InputError(f"The contrasts of {levels.name} do not fit its levels: {error}") from None
    template = contrast.get_factor_format(labels, reduced_rank=True)
    return np.asarray(coding, float), tuple(template.format(name="", field=c) for c in coding)


def with_shape(variable: Variable, shape: Shape, saturated: bool = False) -> Variable:
    """Fix a variable's columns. Ordered factors get polynomial contrasts, as in R."""
    if isinstance(shape, int):
        suffixes = tuple(f"[{j + 1}]" for j in range(shape)) if shape > 1 else ("",)
        return replace(variable, suffixes=suffixes)
    coding, suffixes = (np.zeros((len(shape.labels), 0)), ()) if saturated else _contrasts(shape)
    return replace(variable, levels=shape.labels, coding=coding, suffixes=suffixes)


def full_dummies(terms: Sequence[tuple[int, ...]]) -> list[Mapping[int, bool]]:
    """R's rule: a factor takes contrasts if the rest of its term lies within an earlier term."""
    return [
        {
            v: len(term) > 1 and not any(set(term) - {v} <= set(other) for other in terms[:at])
            for v in term
        }
        for at, term in enumerate(terms)
    ]


def expand(
    variables: Sequence[Variable], terms: Sequence[Mapping[int, bool]]
) -> tuple[tuple[str, ...], tuple[tuple[Part, ...], ...]]:
    """The names and parts of every column, in R's order: a term's first variable varies fastest."""
    names, columns = [], []
    for term in terms:
        choices = []
        for v, full in term.items():
            variable, levels = variables[v], variables[v].levels
            full = full and levels is not None
            suffixes = [f"[{level}]" for level in levels or ()] if full else variable.suffixes
            choices.append([(variable.name + s, (v, j, full)) for j, s in enumerate(suffixes)])
        for combination in product(*reversed(choices)):
            names.append(":".join(name for name, _ in reversed(combination)))
            columns.append(tuple(part for _, part in reversed(combination)))
    return tuple(names), tuple(columns)


def lay_out(plan: Plan, shapes: Sequence[Shape], named: bool, saturated: bool = False) -> Design:
    """The design of a plan. `saturated` gives every factor a dummy for every level."""
    variables = tuple(
        with_shape(variable, shape, saturated)
        for variable, shape in zip(plan.variables, shapes, strict=True)
    )
    terms = [dict.fromkeys(t, True) for t in plan.terms] if saturated else full_dummies(plan.terms)
    names, columns = expand(variables, terms)
    layout = inputs_of(variables)
    return Design(names, layout, named, variables, columns, plan.formula, plan.context)

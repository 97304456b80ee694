"""The design: how input columns become the numeric predictors, at fitting and at prediction."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldastats._core.rows import Array, Columns, Rows
from ldastats._data.columns import ColumnKind, check_columns
from ldastats._data.containers import TableLike, as_frame, has_names, library
from ldastats._data.formula import Variable, inputs_of, tree
from ldastats._data.formula.together import Arithmetic
from ldastats._data.formula.variable import Value
from ldastats._data.frames import (
    OBJECT,
    all_numbers,
    complete_rows,
    names_index,
    numbers,
    numeric_rows,
)
from ldastats._data.levels import Factor, as_numbers, factorize, kind_of
from ldastats._messages import listing
from ldastats.exceptions import InputError


class Part(NamedTuple):
    """One factor of a predictor: a variable, and which of its columns.

    `full` says that a categorical variable has a dummy for every level, rather than contrasts.
    """

    variable: int
    column: int
    full: bool


class Term(NamedTuple):
    """Predictors that belong together, such as a factor's dummies: their name and positions."""

    name: str
    columns: tuple[int, ...]


def as_matrix(value: pd.Series | Array) -> Array:
    """A numeric variable as rows x columns."""
    return numbers(value)[:, None] if isinstance(value, pd.Series) else value


@dataclass(frozen=True)
class Design:
    """Predictors `names`: the input columns themselves, or products of `variables`' columns.

    `layout` is the order of the columns given at fitting, for new data that have no names, and
    `named` says that those had names. `context` holds the user's own functions. `defaults` has
    the value of each input that rows may lack, as R takes one from a model's workspace. If it
    `takes_gaps`, as in R, a missing input leaves a row unscored only if some predictor needs it.
    `fills` has what stands in for a missing value of each input, if the model fills its gaps.
    """

    names: tuple[str, ...]
    layout: tuple[str, ...]
    named: bool = True
    variables: tuple[Variable, ...] = ()
    columns: tuple[tuple[Part, ...], ...] = ()
    formula: str | None = None
    context: dict[str, object] = field(default_factory=dict)
    defaults: dict[str, float] = field(default_factory=dict)
    takes_gaps: bool = False
    fills: dict[str, Hashable] = field(default_factory=dict)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        """The columns that new rows must have, unless they are among the `defaults`."""
        return inputs_of(self.variables) if self.variables else self.names

    @property
    def answers_gaps(self) -> bool:
        """Whether a row with a missing input may still be scored."""
        return self.takes_gaps or bool(self.fills)

    def inputs_among(self, columns: Collection[Hashable]) -> tuple[str, ...]:
        """The inputs that are read from rows with these columns, and those that they lack."""
        return tuple(name for name in self.inputs if name in columns or name not in self.defaults)

    @property
    def input_kinds(self) -> dict[str, ColumnKind]:
        """What each input column held when the model was fitted, where that is known."""
        if not self.variables:
            return dict.fromkeys(self.names, "number")
        kinds: dict[str, ColumnKind] = {}
        for variable in self.variables:
            if variable.is_column:
                labels = pd.Series(variable.levels or [0.0], dtype=OBJECT)
                kinds[variable.inputs[0]] = kind_of(labels)
            for node in tree.walk(variable.expression):
                if isinstance(node, tree.Column) and node.kind is not None:
                    kinds[node.name] = node.kind
        return kinds

    @cached_property
    def single_terms(self) -> tuple[Term, ...]:
        """Each predictor, as a term of its own."""
        return tuple(Term(name, (position,)) for position, name in enumerate(self.names))

    @cached_property
    def whole_terms(self) -> tuple[Term, ...]:
        """The terms as a formula names them: a factor, a spline or an interaction is one."""
        positions: dict[str, list[int]] = {}
        for position, parts in enumerate(self.columns):
            name = ":".join(self.variables[part.variable].name for part in parts)
            positions.setdefault(name, []).append(position)
        terms = tuple(Term(name, tuple(columns)) for name, columns in positions.items())
        return terms or self.single_terms

    def select(self, keep: Sequence[int]) -> "Design":
        """The design of some predictors alone, which needs only their input columns."""
        names = tuple(self.names[position] for position in keep)
        if not self.variables:
            return replace(self, names=names)
        kept = [self.columns[position] for position in keep]
        used = sorted({part.variable for parts in kept for part in parts})
        renumbered = {number: position for position, number in enumerate(used)}
        columns = tuple(
            tuple(Part(renumbered[number], column, full) for number, column, full in parts)
            for parts in kept
        )
        variables = tuple(self.variables[number] for number in used)
        return replace(self, names=names, variables=variables, columns=columns, formula=None)

    def frame(self, exog: TableLike) -> pd.DataFrame:
        """The input columns of new data: by name where both sides have names, else by position."""
        inputs = self.inputs
        if isinstance(exog, pd.Series) and self._is_one_row(exog):
            exog = exog.to_frame().T
        frame = as_frame(exog)
        if not has_names(exog):
            is_flat = library(exog) in ("numpy", "builtins") and np.ndim(exog) == 1  # type: ignore[arg-type]
            if is_flat and len(self.layout) > 1 and len(inputs) > 1:
                frame = as_frame(frame.to_numpy().T)
            frame = self._by_position(_in_place_order(frame))
        elif not self.named and not set(inputs) <= set(frame.columns):
            frame = self._by_position(frame)
        if tuple(frame.columns) == inputs:
            return frame
        check_columns(self.inputs_among(frame.columns), frame.columns)
        return self.with_defaults(frame)[list(inputs)]

    def with_defaults(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The rows with each input that they lack and that has a default."""
        absent = {name: value for name, value in self.defaults.items() if name not in frame}
        return frame.assign(**absent) if absent else frame

    def _is_one_row(self, series: pd.Series) -> bool:
        """A Series whose labels are the columns' names is a row of a DataFrame."""
        return set(self.inputs_among(())) <= set(series.index[: 4 * len(self.layout) + 99])

    def _by_position(self, frame: pd.DataFrame) -> pd.DataFrame:
        for names in (self.layout, self.inputs, self.inputs_among(())):
            if frame.shape[1] == len(names):
                frame.columns = names_index(names)
                return frame
        raise InputError(
            f"The new data have {frame.shape[1]} columns, and the model needs {len(self.inputs)}.",
            f"Give {listing(self.inputs)} in that order, or a DataFrame with those names.",
        )

    def matrix(self, frame: pd.DataFrame) -> Rows:
        """The predictors of new rows. A row with a missing input is NaN."""
        frame = with_fills(frame, self.fills)
        if not self.variables:
            if not all_numbers(frame):
                converted = {name: as_numbers(column, name) for name, column in frame.items()}
                frame = pd.DataFrame(converted)
            return numeric_rows(frame)
        complete = complete_rows(frame)
        if self.takes_gaps and not complete.all():
            frame = _with_typed_gaps(frame)
        if len(frame) and (self.takes_gaps or complete.all()):
            known = self._arithmetic_values(frame)
            values = [
                known[position] if position in known else self._new_value(variable, frame)
                for position, variable in enumerate(self.variables)
            ]
            return self.build(values, frame.index)
        x = np.full((len(frame), len(self.names)), np.nan)
        if complete.any():
            x[complete] = self.matrix(frame[complete].infer_objects())[:]
        return x

    @cached_property
    def _arithmetic(self) -> Arithmetic:
        return Arithmetic(self.variables)

    def _arithmetic_values(self, frame: pd.DataFrame) -> dict[int, Value]:
        """The values of the variables that are plain arithmetic, by their positions."""
        if all(variable.is_column for variable in self.variables) or not self._arithmetic.positions:
            return {}
        inputs = self._arithmetic.inputs
        frame = frame if tuple(frame.columns) == inputs else frame[list(inputs)]
        if not all_numbers(frame):
            return {}
        values = self._arithmetic.values(frame.to_numpy(float, na_value=np.nan).T)
        return dict(zip(self._arithmetic.positions, values[:, :, None], strict=True))

    def _new_value(self, variable: Variable, frame: pd.DataFrame) -> Value:
        value = variable.evaluate(frame, self.context)
        if isinstance(value, pd.Series):
            convert = as_numbers if variable.levels is None else factorize
            value = convert(value, variable.name)
        if isinstance(value, Factor):
            is_as_fitted = variable.levels is not None
        else:
            width = as_matrix(value).shape[1]
            is_as_fitted = variable.levels is None and width == len(variable.suffixes)
        if not is_as_fitted:
            raise InputError(
                f"For these rows the formula's {variable.name} is not of the kind that it was in "
                "the fit.",
                f"Give {listing(variable.inputs)} the type that it had then.",
                column=variable.inputs[0],
            )
        return value

    def build(self, values: Sequence[Value], index: pd.Index) -> Columns:
        """Multiply the variables' values out into the predictors."""
        coded = [
            value.known(variable.levels or (), index, "levels")
            if isinstance(value, Factor)
            else as_matrix(value)
            for variable, value in zip(self.variables, values, strict=True)
        ]

        def cells(part: Part) -> Array:
            coding = self.variables[part.variable].coding
            if coding is None:
                return coded[part.variable][:, part.column]
            if part.full:
                codes = coded[part.variable]
                dummy = codes == part.column
                return dummy if codes.min(initial=0) >= 0 else np.where(codes < 0, np.nan, dummy)
            # The code of an undefined level is -1, which takes the NaN.
            return np.append(coding[:, part.column], np.nan)[coded[part.variable]]

        multiply = partial(np.multiply, dtype=float)
        with np.errstate(over="ignore", invalid="ignore"):  # the caller names any such row
            return Columns([reduce(multiply, map(cells, parts)) for parts in self.columns])


def with_fills(frame: pd.DataFrame, fills: Mapping[str, Hashable]) -> pd.DataFrame:
    """The rows with each gap filled, in the columns that have a fill."""
    if not fills:
        return frame
    names = [name for name in frame.columns[frame.isna().any()] if name in fills]
    numeric = frame[names].select_dtypes("number").columns
    numeric = numeric[[isinstance(fills[name], float) for name in numeric]]
    cells = frame[numeric].to_numpy(float, na_value=np.nan)
    means = np.array([fills[name] for name in numeric], float)
    parts = [
        frame.drop(columns=names),
        pd.DataFrame(np.where(np.isnan(cells), means, cells), frame.index, numeric),
    ]
    for name in frame[names].columns.difference(numeric):
        column, fill = frame[name], fills[name]
        if isinstance(column.dtype, pd.CategoricalDtype) and fill in column.cat.categories:
            parts.append(column.fillna(fill))
        else:
            parts.append(column.astype(OBJECT).where(column.notna(), fill).infer_objects())
    filled = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    return filled[frame.columns].set_axis(frame.index)


def _with_typed_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    """A column that has nothing in it may be of any type, and is taken as numbers."""
    empty = frame.columns[frame.isna().all()]
    return frame.assign(**dict.fromkeys(empty, np.nan))


def _in_place_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Undo any reordering of a DataFrame whose columns are 0, 1, ..."""
    order = [f"x{place + 1}" for place in range(frame.shape[1])]
    return frame if list(frame.columns) == order else frame[order]

"""The columns of R's table at each step, each written in terms of the user's own columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.design import Design, Part
from ldastats._data.formula import Variable, from_r, inputs_of
from ldastats._data.formula.names import checked
from ldastats._data.formula.tree import Call, Column, Constant, Node, walk
from ldastats.exceptions import InputError

BY_HAND = "Port the model by hand, and audit the port against this file."
_ANSWER_GAPS = (from_r.FILL, from_r.IS_MISSING, from_r.RECODE, "ifelse", "&", "|", "%in%")
_OF_TIMES = {"Date": from_r.DAYS, "POSIXct": from_r.SECONDS}


@dataclass(frozen=True)
class Predictor:
    """A column that a design can compute: a product of its variables' columns."""

    name: str
    parts: tuple[Part, ...]


@dataclass(frozen=True)
class Combination:
    """A weighted sum of predictors, plus a constant."""

    weights: Mapping[Predictor, float]
    constant: float = 0.0

    @classmethod
    def of(cls, name: str, parts: Sequence[Part]) -> "Combination":
        """One predictor as it stands."""
        return cls({Predictor(name, tuple(parts)): 1.0})

    @property
    def predictor(self) -> Predictor | None:
        """The predictor that it is, if it is one as it stands."""
        is_plain = list(self.weights.values()) == [1.0] and not self.constant
        return next(iter(self.weights)) if is_plain else None

    def rescaled(self, centre: float, scale: float) -> "Combination":
        """The same less a centre, and then divided by a scale."""
        weights = {predictor: weight / scale for predictor, weight in self.weights.items()}
        return Combination(weights, (self.constant - centre) / scale)


def weighted_sum(combinations: Sequence[Combination], factors: Array) -> Combination:
    """The sum of some combinations, each times its factor."""
    weights: dict[Predictor, float] = {}
    constant = 0.0
    for combination, factor in zip(combinations, factors.tolist(), strict=True):
        constant += factor * combination.constant
        for predictor, weight in combination.weights.items():
            weights[predictor] = weights.get(predictor, 0.0) + factor * weight
    return Combination(weights, constant)


def call(function: str, *arguments: Node | float) -> Call:
    """A call whose arguments are trees or numbers."""
    nodes = (Constant(float(each)) if isinstance(each, int | float) else each for each in arguments)
    return Call(function, tuple(nodes))


def _folded(function: str, operands: Sequence[Node]) -> Node:
    return operands[0] if len(operands) == 1 else call(function, *operands)


class NamedColumns:
    """R's table. A name that no step has made is one of the user's columns.

    `python_names` has the user's name for those that R calls otherwise, and `kinds` what R takes
    each for, where it says. A date or a time is held as R holds it, as a number.
    """

    def __init__(self, python_names: Mapping[str, str], kinds: Mapping[str, str]) -> None:
        self.kinds = dict(kinds)
        self.variables: list[Variable] = []
        self.inputs_read: list[str] = []
        self.defaults: dict[str, float] = {}
        self._python_names = python_names
        self._columns: dict[str, Combination] = {}

    def __getitem__(self, name: str) -> Combination:
        if name not in self._columns:
            self.inputs_read.append(name)
            ours = self._python_names.get(name, name)
            kind = self.kinds.get(name)
            column: Node = Column(ours, "logical" if kind == "logical" else None)
            if kind == "time":
                problem = f"The R model does not show whether {name} is a date or a time."
                raise InputError(problem, BY_HAND, column=name)
            if kind in _OF_TIMES:
                column = call(_OF_TIMES[kind], column)
            self._columns[name] = self.computed(ours, column)
        return self._columns[name]

    def __setitem__(self, name: str, combination: Combination) -> None:
        self._columns[name] = combination

    def set_default(self, name: str, value: float) -> None:
        """Give one of the user's columns a value for rows that lack it."""
        self.defaults[self._python_names.get(name, name)] = value

    def add(self, variable: Variable) -> int:
        """Keep a variable of the user's columns, and return its number."""
        self.variables.append(variable)
        return len(self.variables) - 1

    def computed(self, name: str, expression: Node) -> Combination:
        """A new predictor, from an expression in the user's columns."""
        number = self.add(Variable.of(name, checked(expression)))
        return Combination.of(name, [Part(number, 0, False)])

    def substituted(self, node: Node) -> Node:
        """An expression in R's columns as one in the user's."""
        if isinstance(node, Column):
            return self.expression(self[node.name])
        return node.with_children(self.substituted) if isinstance(node, Call) else node

    def expression(self, combination: Combination) -> Node:
        """A combination as an expression in the user's columns."""
        terms = []
        for predictor, weight in combination.weights.items():
            factors = [self._of_part(part) for part in predictor.parts]
            terms.append(_folded("*", factors if weight == 1 else [Constant(weight), *factors]))
        if combination.constant:
            terms.append(Constant(combination.constant))
        return _folded("+", terms)

    def _of_part(self, part: Part) -> Node:
        variable = self.variables[part.variable]
        if variable.levels is None and len(variable.suffixes) > 1:
            raise InputError(
                f"A step of the R model transforms or reduces the columns of {variable.name}, "
                "which cannot be carried over.",
                BY_HAND,
            )
        if variable.levels is None:
            return variable.expression
        # Listing the levels makes a new level an error, as it is in R.
        factor = Call("factor", (variable.expression,), (("levels", Constant(variable.levels)),))
        terms = [
            call("*", value, Call("==", (factor, Constant(level))))
            for level, value in zip(variable.levels, self.level_values(part).tolist(), strict=True)
            if value
        ]
        return _folded("+", terms)

    def level_values(self, part: Part) -> Array:
        """What one of a factor's columns is at each level. It is empty for any other variable."""
        variable = self.variables[part.variable]
        if variable.coding is None:
            return np.zeros(0)
        coding = np.eye(len(variable.coding)) if part.full else variable.coding
        return coding[:, part.column]

    def design(self, predictors: Sequence[Predictor], input_order: Sequence[str]) -> Design:
        """The design of some predictors. `input_order` is that of R's own input columns."""
        names = tuple(predictor.name for predictor in predictors)
        columns = tuple(predictor.parts for predictor in predictors)
        everything = Design(names, (), True, tuple(self.variables), columns)
        design = everything.select(range(len(names)))
        inputs = inputs_of(design.variables)
        ordered = [self._python_names.get(name, name) for name in (*input_order, *self.inputs_read)]
        layout = tuple(name for name in dict.fromkeys(ordered) if name in inputs)
        defaults = {name: value for name, value in self.defaults.items() if name in inputs}
        nodes = (node for variable in design.variables for node in walk(variable.expression))
        takes_gaps = any(isinstance(node, Call) and node.function in _ANSWER_GAPS for node in nodes)
        return replace(design, layout=layout, defaults=defaults, takes_gaps=takes_gaps)

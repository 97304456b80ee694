"""The walk that evaluates an expression, and that learns from the training rows as it goes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.formula import arithmetic, known, own_python, tree, values
from ldastats._data.formula.tree import Call, Column, Constant, Name, Node
from ldastats._data.levels import Factor, as_numbers, as_truth_values, factorize, kind_of


@dataclass(frozen=True)
class Evaluator:
    """Evaluates expressions on the complete rows of `frame`.

    Given `weights`, these are training rows, and each step also fixes what it learns from them.
    """

    frame: pd.DataFrame
    context: Mapping[str, object]
    weights: Array | None = None

    def visit(self, node: Node) -> tuple[Node, object]:
        """The node with whatever it has learned, and its value."""
        if isinstance(node, Constant):
            return node, node.value
        if isinstance(node, Name):
            return node, own_python.look_up(node.name, self.context)
        if isinstance(node, Column):
            return self._column(node)
        arguments = [self._argument(node, child) for child in node.arguments]
        keywords = {name: self._argument(node, child) for name, child in node.keywords}
        operands = [value for _, value in arguments]
        options = {name: value for name, (_, value) in keywords.items()}
        learned = self._learned(node.function, operands, options)
        named = {name: child for name, (child, _) in keywords.items()}
        named |= {name: Constant(value) for name, value in learned.items()}
        call = Call(node.function, tuple(child for child, _ in arguments), tuple(named.items()))
        return call, self.apply(node.function, operands, {**options, **learned})

    def apply(self, function: str, arguments: list[object], keywords: dict[str, object]) -> object:
        """The value of one call."""
        if function in tree.OWN_PYTHON:
            return own_python.run(function, arguments, keywords)
        arguments, keywords = _for_known_function(function, arguments, keywords)
        return known.FUNCTIONS[function].apply(*arguments, **keywords)

    def _argument(self, call: Call, child: Node) -> tuple[Node, object]:
        """`visit`. The user's own code gets our values as Series, and its own as they are."""
        child, value = self.visit(child)
        if tree.is_own_python(call) and not tree.is_own_python(child):
            value = values.to_python(value, self.frame.index)
        return child, value

    def _learned(
        self, function: str, arguments: list[object], keywords: dict[str, object]
    ) -> dict[str, object]:
        if self.weights is None:
            return {}
        if function in tree.OWN_PYTHON:
            learns = function == tree.APPLY and own_python.is_stateful(arguments[0])
            return {own_python.STATE: {}} if learns else {}  # which the call itself then fills
        if function in arithmetic.RELATIONS:
            arithmetic.check_comparison(function, [*arguments, *keywords.values()])
        learn = known.FUNCTIONS[function].learn
        if learn is None:
            return {}
        arguments, keywords = _for_known_function(function, arguments, keywords)
        learned = learn(self.weights, *arguments, **keywords)
        return {name: as_constant(value) for name, value in learned.items()}

    def _column(self, node: Column) -> tuple[Node, object]:
        column = self.frame[node.name]
        if self.weights is not None:
            value = values.from_python(column)
            is_ordered = isinstance(value, Factor) and value.levels.ordered
            order = value.levels.labels if isinstance(value, Factor) and is_ordered else None
            return replace(node, kind=kind_of(column), order=order), value
        if node.order is not None:
            codes = factorize(column, node.name).known(node.order, column.index, "levels")
            column = pd.Series(pd.Categorical.from_codes(codes, list(node.order), ordered=True))
        elif node.kind == "logical":
            column = as_truth_values(column, node.name)
        elif node.kind == "number" and not isinstance(column.dtype, pd.CategoricalDtype):
            column = as_numbers(column, node.name)
        return node, values.from_python(column)


def _for_known_function(
    function: str, arguments: list[object], keywords: dict[str, object]
) -> tuple[list[object], dict[str, object]]:
    """What the user's own code gave, in the forms of `values`. A list holds it as it came."""
    if function in (tree.LIST, tree.TUPLE, "list"):
        return arguments, keywords
    return (
        [values.from_python(value) for value in arguments],
        {known.python_name(name): values.from_python(value) for name, value in keywords.items()},
    )


def as_constant(value: object) -> object:
    """A learned value in Python's plain types, as a `Constant` holds it."""
    if isinstance(value, Mapping):
        return {key: as_constant(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return tuple(map(as_constant, value))
    return value

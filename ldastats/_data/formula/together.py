"""Evaluating many arithmetic variables at once.

A model from R may have a power of each of 60 columns inside each of 30 components. Each term of
those sums is worked out once, and for a few rows, so are all the terms that have the same form.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from ldastats._core.rows import Array
from ldastats._data.formula.evaluation import Evaluator
from ldastats._data.formula.tree import Call, Column, Constant, Node, walk
from ldastats._data.formula.values import as_floats
from ldastats._data.formula.variable import Variable, inputs_of

# Each of their operands may be a column. The others take one column, and then settings.
_OPERATORS = ("+", "-", "*", "/", "^", "pmin", "pmax")
_FUNCTIONS = ("I", "log", "sqrt", "exp", "abs", "sign")
_MOST_ROWS_TO_STACK = 500
_NO_ROWS = pd.DataFrame()
_A_COLUMN, _A_NUMBER = Column(""), Column("number")


def _is_arithmetic(node: Node) -> bool:
    if isinstance(node, Column):
        return node.kind in (None, "number") and node.order is None
    if isinstance(node, Constant):
        return isinstance(node.value, int | float) and not isinstance(node.value, bool)
    if not isinstance(node, Call):
        return False
    return not node.keywords if node.function in _OPERATORS else node.function in _FUNCTIONS


def _weighted_terms(node: Node) -> Iterator[tuple[float, Node]]:
    is_sum = isinstance(node, Call) and node.function == "+"
    for term in node.arguments if isinstance(node, Call) and is_sum else (node,):
        match term:
            case Call("*", (Constant(float(weight)), factor)):
                yield weight, factor
            case _:
                yield 1.0, term


def _form(node: Node, blanks: list[Node]) -> Node:
    """A term with its columns, and its operators' numbers, taken out and added to `blanks`."""
    if not isinstance(node, Call):
        blanks.append(node)
        return _A_COLUMN if isinstance(node, Column) else _A_NUMBER
    is_operator = node.function in _OPERATORS
    return node.with_children(
        lambda child: (
            _form(child, blanks) if is_operator or not isinstance(child, Constant) else child
        )
    )


def _filled(form: Node, cells: Iterator[Array]) -> Node:
    if isinstance(form, Call):
        return form.with_children(lambda child: _filled(child, cells))
    return Constant(next(cells)) if isinstance(form, Column) else form


class Arithmetic:
    """Those of some variables that are arithmetic on numeric columns, by their `positions`."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.positions = [
            position
            for position, variable in enumerate(variables)
            if variable.levels is None
            and variable.meaning == "R"
            and all(map(_is_arithmetic, walk(variable.expression)))
        ]
        self.inputs = inputs_of(variables[position] for position in self.positions)
        places: dict[Node, int] = {}
        weights, terms, starts = [], [], [0]
        for position in self.positions:
            for weight, term in _weighted_terms(variables[position].expression):
                weights.append(weight)
                terms.append(places.setdefault(term, len(places)))
            starts.append(len(terms))
        # Sparse, so that a term with no value spoils only the variables that have it.
        self._weights = sparse.csr_array((weights, terms, starts), (len(starts) - 1, len(places)))
        alike = defaultdict(list)
        for term, place in places.items():
            blanks: list[Node] = []
            alike[_form(term, blanks)].append((place, [self._source(each) for each in blanks]))
        self._forms = [
            (form, [place for place, _ in each], np.array([sources for _, sources in each]).T)
            for form, each in alike.items()
        ]

    def _source(self, blank: Node) -> float:
        """A column's position among the inputs, or a number's value."""
        if isinstance(blank, Column):
            return self.inputs.index(blank.name)
        assert isinstance(blank, Constant)
        return float(blank.value)  # type: ignore[arg-type]

    def values(self, columns: Array) -> Array:
        """A row of values for each variable, given a row of `columns` for each input."""
        terms = np.empty((self._weights.shape[1], columns.shape[1]))
        evaluator = Evaluator(_NO_ROWS, {})
        for form, places, sources in self._forms:
            kinds = [node for node in walk(form) if isinstance(node, Column)]
            step = len(places) if columns.shape[1] <= _MOST_ROWS_TO_STACK else 1
            for first in range(0, len(places), step):
                cells = (
                    columns[some.astype(int)] if kind == _A_COLUMN else some[:, None]
                    for kind, some in zip(kinds, sources[:, first : first + step], strict=True)
                )
                with np.errstate(all="ignore"):  # the caller names any row that is not finite
                    value = evaluator.visit(_filled(form, cells))[1]
                terms[places[first : first + step]] = as_floats(value)
        return np.asarray(self._weights @ terms)

"""The meaning that a formula has in a version 1 file: that of its text as Python.

There R's names stood for NumPy's functions, so `pmin(a, b, c)` ignored `c`, and `+` between truth
values meant "or". A model keeps the meaning that it was fitted with. Its text is read into a tree
like any other, and only the functions in `NUMPY` are then applied differently.
"""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
import pandas as pd

from ldastats._data.formula import known, own_python, syntax, tree, values
from ldastats._data.formula.arithmetic import RELATIONS
from ldastats._data.formula.evaluation import Evaluator, as_constant
from ldastats._data.formula.names import Names, checked
from ldastats._data.formula.tree import Call, Column, Constant, Node
from ldastats.exceptions import InputError

_OPERATORS: dict[str, Callable[..., object]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "%": operator.mod,
    "//": operator.floordiv,
    "&": operator.and_,
    "|": operator.or_,
    **RELATIONS,
}
_PREFIXES: dict[str, Callable[..., object]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
}
_BARE = (
    *("abs", "ceil", "cos", "exp", "expm1", "floor", "log", "log10", "log1p", "log2", "round"),
    *("sign", "sin", "sqrt", "tan", "tanh"),
)
_ONLY_DOTTED = ("cbrt", "clip", "maximum", "minimum", "power", "square", "where")
NUMPY: dict[str, Callable[..., object]] = {
    **_OPERATORS,
    **_PREFIXES,
    **{name: getattr(np, name) for name in _BARE},
    **{f"np.{name}": getattr(np, name) for name in (*_BARE, *_ONLY_DOTTED)},
    "ifelse": np.where,
    "pmin": np.minimum,
    "pmax": np.maximum,
}
_KEYWORDS = ("decimals", "a_min", "a_max", "min", "max")
_LEARNING = ("scale", "center", "standardize", "poly", "bs", "cr", "cc")
_SHARED = (
    *_LEARNING,
    *known.CONTRASTS,
    *("I", "C", "factor", "ordered", "relevel", "c", "list", tree.LIST, tree.TUPLE),
)
# Version 1 did not know these functions, so in its files they are the user's own.
_UNKNOWN = ("acos", "asin", "atan", "cbrt", "cut", "ns", "seq", "square", "trunc")
_GIVES_TRUTH = (*RELATIONS, "&", "|", "~")
_KEEPS_TRUTH = ("I", "+", "-", "*", "abs", "pmin", "pmax", "np.abs", "np.minimum", "np.maximum")


class _AnyName(dict[str, object]):
    """Whatever a file's formula calls may be the user's own. Trust is asked for later."""

    def __contains__(self, name: object) -> bool:
        return name not in ("TRUE", "FALSE", "True", "False", "None", "np.pi", "np.e")


def expression_of(code: str, inputs: Sequence[str], state: Mapping[str, object]) -> Node:
    """The tree of a version 1 variable, whose code calls its `inputs` _c0, _c1, ..."""
    columns = {f"_c{position}": name for position, name in enumerate(inputs)}

    def read(text: str) -> Node:
        return syntax.read_expression(text, syntax.PYTHON_PRECEDENCE)

    states = {syntax.name_of(read(text)): learned for text, learned in state.items()}
    names = Names(columns, _AnyName(), _UNKNOWN)

    def convert(node: Node) -> Node:
        if isinstance(node, Column):
            return Column(columns[node.name])
        if not isinstance(node, Call):
            return checked(node)
        learned = states.get(syntax.name_of(node)) if states else None
        call = node.with_children(convert)
        if call.function in NUMPY:
            return call
        if call.function in tree.OWN_PYTHON:
            state_argument = () if learned is None else ((own_python.STATE, Constant(learned)),)
            return replace(call, keywords=call.keywords + state_argument)
        if call.function not in _SHARED:
            raise InputError(f"Version 1 has no function {call.function!r}.")
        return _with_state(known.matched(call), learned)

    expression = convert(names.resolved(read(code)))
    if not tree.columns_of(expression) or any(map(_is_tower, tree.walk(expression))):
        raise InputError("No fit can have had this expression.")
    return expression


def _is_tower(node: Node) -> bool:
    """Whether this is a power of a power of constants, such as 9**9**9, which never ended."""
    if not isinstance(node, Call) or node.function != "**" or tree.columns_of(node):
        return False
    return isinstance(node.arguments[-1], Call) and node.arguments[-1].function == "**"


def _with_state(call: Call, state: object) -> Call:
    """Fix a transform's arguments from the state that formulaic kept for it."""
    if not isinstance(state, Mapping) or not state:
        return call
    learned: dict[str, object]
    if call.function == "scale":
        learned = {key: _scaling(state, key) for key in ("center", "scale")}
    elif call.function == "poly":
        alpha, norms = (
            [state[key][order] for order in sorted(state[key])] for key in ("alpha", "norms2")
        )
        learned = {"coefs": {"alpha": alpha, "norm2": [1.0, *norms]}}
    elif call.function == "bs":
        degree = dict(call.keywords).get("degree", Constant(3))
        padding = 1 + values.whole_number(getattr(degree, "value", None), "degree", 0, 1000)
        ends = [state["lower_bound"], state["upper_bound"]]
        inner = list(state["knots"][padding:-padding])
        learned = {"knots": inner, "Boundary.knots": ends}
        if sorted([*inner, *ends]) != [ends[0], *inner, ends[1]]:
            learned["unsorted_knots"] = inner
    else:
        learned = {key: state[key] for key in ("lower_bound", "upper_bound", "constraints")}
        learned |= {"knots": state["knots"][1:-1], "drop_first": False}
    fixed = {name: Constant(as_constant(value)) for name, value in learned.items()}
    return replace(call, keywords=tuple((dict(call.keywords) | fixed).items()))


def _scaling(state: Mapping[str, object], key: str) -> object:
    """The centre or the scale, or False for none. Of a spline, each column had its own state."""
    if key in state:
        return False if state[key] is None else state[key]
    by_column = [_scaling(column, key) for column in state.values() if isinstance(column, Mapping)]
    return False if by_column[0] is False else by_column


def check_call(call: Call) -> None:
    """Refuse a stored call of a NumPy function that no fit could have made."""
    if not call.arguments or any(name not in _KEYWORDS for name, _ in call.keywords):
        raise InputError(f"Version 1 has no such call of {call.function!r}.")


@dataclass(frozen=True)
class NumpyEvaluator(Evaluator):
    """Evaluates with NumPy's meaning. A column is one Series throughout, which `out` overwrites."""

    series: dict[str, object] = field(default_factory=dict)

    def visit(self, node: Node) -> tuple[Node, object]:
        if isinstance(node, Constant):
            return node, _bounded(node.value)
        if not isinstance(node, Column):
            return super().visit(node)
        if node.name not in self.series:
            self.series[node.name] = values.to_python(super().visit(node)[1], self.frame.index)
        return node, self.series[node.name]

    def apply(self, function: str, arguments: list[object], keywords: dict[str, object]) -> object:
        if function not in NUMPY:
            return super().apply(function, arguments, keywords)
        operands = [self._operand(function, value) for value in arguments]
        if function in _PREFIXES and len(operands) == 1:
            return _PREFIXES[function](operands[0])
        if function in _OPERATORS:
            return reduce(_OPERATORS[function], operands)
        return NUMPY[function](*operands, **keywords)

    def _operand(self, function: str, value: object) -> object:
        """Nothing here may ask for a huge integer, text or list."""
        if function in ("*", "**", "%") and not values.is_numeric(values.from_python(value)):
            raise InputError("It needs numbers, and was given text or categories.")
        if function in ("*", "**") and type(value) is int:
            return np.float64(value)
        if isinstance(value, pd.Series | np.ndarray):
            return value
        return values.to_python(value, self.frame.index)


def _bounded(constant: object) -> object:
    """NumPy would compute with a huge integer exactly, which may never end."""
    if isinstance(constant, tuple):
        return tuple(map(_bounded, constant))
    return float(constant) if isinstance(constant, int) and abs(constant) >= 2**63 else constant


def as_written(node: Node) -> Node:
    """The tree with R's meaning of the same text. It raises InputError if R has none."""
    if not isinstance(node, Call):
        return node
    call = node.with_children(as_written)
    return known.matched(call) if call.function in NUMPY else call


def _is_logical(node: Node) -> bool:
    """Whether the text alone shows that NumPy gives truth values."""
    if not isinstance(node, Call):
        return isinstance(node, Constant) and isinstance(node.value, bool)
    if node.function in _KEEPS_TRUTH:
        return all(map(_is_logical, node.children))
    if node.function in ("ifelse", "np.where"):
        return all(map(_is_logical, node.arguments[1:]))
    return node.function in _GIVES_TRUTH


def compares(expression: Node) -> bool:
    """Whether any step makes truth values."""
    nodes = tree.walk(expression)
    return any(isinstance(node, Call) and node.function in _GIVES_TRUTH for node in nodes)


def difference_from_r(expression: Node, gave_truth: bool) -> str | None:
    """How the file alone shows that the meaning is not R's, if it does.

    `gave_truth` says that the expression's values in the fit were true and false.
    """
    outermost = expression
    while isinstance(outermost, Call) and outermost.function == "I":
        outermost = outermost.children[0]
    for node in tree.walk(expression):
        if isinstance(node, Call) and "unsorted_knots" in dict(node.keywords):
            return "bs() does not put its knots in order"
        if not isinstance(node, Call) or node.function not in NUMPY:
            continue
        takes = getattr(NUMPY[node.function], "nin", len(node.arguments))
        if len(node.arguments) > takes:
            return f"{node.function}() ignores its last argument"
        if node.function == "round" and node.children[1:] not in ((), (Constant(0),)):
            return "round() takes some halves, such as 0.15, the other way"
        takes_truth = all(map(_is_logical, node.arguments)) or (gave_truth and node is outermost)
        if takes_truth and _mistreats_truth(node):
            return f"{node.function!r} does not treat truth values as the numbers 1 and 0"
    return None


def _mistreats_truth(call: Call) -> bool:
    """Of truth values, `+` is "or", `-` is "not", and `exp` and its kin have three digits."""
    if call.function == "+":
        return len(call.arguments) > 1
    return call.function.removeprefix("np.") in (
        "-",
        "cos",
        "exp",
        "expm1",
        "log1p",
        "sin",
        "tan",
        "tanh",
    )

"""The walk that writes an expression as R: a tree of R's own functions and arguments."""

from collections.abc import Callable

from ldastats._data.formula import from_r, known, tree
from ldastats._data.formula.tree import Call, Column, Constant, Name, Node

_OPERATORS = ("+", "-", "*", "/", "^", "%%", "%/%", "&", "|")
_UNNAMED = ("==", "!=", "<", "<=", ">", ">=", "!", "%in%")
_RENAMED = {
    "np.log": "log",
    "np.power": "^",
    "np.minimum": "pmin",
    "np.maximum": "pmax",
    tree.LIST: "c",
    tree.TUPLE: "c",
}
_NOT_IN_R = ("cr", "cc", "C", *known.CONTRASTS, *from_r.FUNCTIONS, *tree.OWN_PYTHON)
_ARGUMENTS_NOT_IN_R = ("ddof", "lower_bound", "upper_bound", "extrapolation", "unsorted_knots")


class NotInR(Exception):
    """R has no sure equivalent of an expression."""


def _call(function: str, *arguments: Node) -> Call:
    return Call(function, arguments)


def _clip(a: Node, a_min: Node | None = None, a_max: Node | None = None) -> Node:
    for function, limit in (("pmax", a_min), ("pmin", a_max)):
        if limit not in (None, Constant(None)):
            a = _call(function, a, limit)
    return a


def _numpy_round(a: Node, decimals: Node | None = None) -> Node:
    unit = _call("^", Constant(10), decimals or Constant(0))
    return _call("/", _call("round", _call("*", a, unit)), unit)


def _cube_root(x: Node) -> Node:
    return _call("*", _call("sign", x), _call("^", _call("abs", x), Constant(1 / 3)))


_REWRITTEN: dict[str, Callable[..., Node]] = {
    "np.clip": _clip,
    "np.round": _numpy_round,
    "cbrt": _cube_root,
    "square": lambda x: _call("^", x, Constant(2)),
    "relevel": lambda x, ref: _call("relevel", _call("factor", x), _call("as.character", ref)),
}


def as_r(node: Node) -> Node:
    """The same expression in R's functions. It raises NotInR if there are none for it."""
    if isinstance(node, Column | Constant):
        return node
    if isinstance(node, Name) or node.function in _NOT_IN_R:
        raise NotInR
    call = node.with_children(as_r)
    keywords = dict(call.keywords)
    if any(name in keywords for name in _ARGUMENTS_NOT_IN_R):
        raise NotInR
    if call.function in _REWRITTEN:
        return _REWRITTEN[call.function](**keywords)
    if call.function in _OPERATORS:
        return _from_the_left(call)
    if call.function in _RENAMED or call.function in _UNNAMED:
        return Call(_RENAMED.get(call.function, call.function), call.children)
    # A first argument needs no name, and R's `I` and `as.numeric` read better without one.
    if "x" in keywords:
        first = keywords.pop("x")
        return Call(call.function, (first,), tuple(keywords.items()))
    return call


def _from_the_left(call: Call) -> Node:
    """R's operators take two operands at most."""
    result, *rest = call.arguments
    for operand in rest:
        result = _call(call.function, result, operand)
    return result if rest else call

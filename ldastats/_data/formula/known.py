"""The known functions of a formula, and R's matching of their arguments.

To add a function, write it with R's argument names, list it in `FUNCTIONS`, and add it to the
random expressions that are checked against R. One that learns from the training rows goes in
`learned.py`. If R calls it otherwise, or lacks it, say so in `r_code`. Give it a form in
`export/predictors.py` too.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from formulaic.transforms import TRANSFORMS

from ldastats._data.formula import arithmetic, factors, from_r, learned, splines, tree
from ldastats._data.formula.tree import Call, Constant, Node
from ldastats._messages import listing
from ldastats.exceptions import InputError


@dataclass(frozen=True)
class Function:
    """A known function. `learn` fixes its arguments from the training rows.

    `synonyms` are other names for its arguments. A function that takes any number of operands
    needs at least `operands` of them.
    """

    apply: Callable[..., object]
    learn: Callable[..., learned.Learned] | None = None
    synonyms: Mapping[str, str] = field(default_factory=dict)
    operands: int = 0

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        """Its arguments, in order."""
        return list(inspect.signature(self.apply).parameters.values())


def python_name(argument: str) -> str:
    """The name that an argument of R's has in our own functions."""
    return "from_" if argument == "from" else argument.replace(".", "_")


_R_ARGUMENTS = ("from", "include.lowest", "dig.lab", "Boundary.knots")
_R_NAMES = {python_name(argument): argument for argument in _R_ARGUMENTS}

MATHEMATICS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "acos": np.arccos,
    "asin": np.arcsin,
    "atan": np.arctan,
    "cbrt": np.cbrt,
    "ceiling": np.ceil,
    "cos": np.cos,
    "exp": np.exp,
    "expm1": np.expm1,
    "floor": np.floor,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sign": np.sign,
    "sin": np.sin,
    "sqrt": np.sqrt,
    "square": np.square,
    "tan": np.tan,
    "tanh": np.tanh,
    "trunc": np.trunc,
}
CONTRASTS: dict[str, Callable[..., object]] = {
    **{name: TRANSFORMS[name] for name in ("Diff", "Helmert", "Poly", "Sum", "Treatment")},
    **{
        f"contr.{name}": getattr(TRANSFORMS["contr"], name)
        for name in ("diff", "helmert", "poly", "sum", "treatment", "SAS")
    },
}


def _listed(*items: object) -> list[object]:
    return list(items)


def _tupled(*items: object) -> tuple[object, ...]:
    return items


def _r_list(*items: object, **named: object) -> object:
    return named or list(items)


def _natural_log(x: object) -> object:
    return arithmetic.log(x)


def _of_two(symbol: str, /, x1: object, x2: object) -> object:
    if symbol == "^":
        return arithmetic.calculate(symbol, x1, x2)
    return arithmetic.parallel(np.minimum if symbol == "min" else np.maximum, x1, x2)


def _cubic_spline(cyclic: bool) -> Function:
    return Function(partial(splines.apply_cubic, cyclic), partial(splines.learn_cubic, cyclic))


FUNCTIONS: dict[str, Function] = {
    **{
        symbol: Function(partial(arithmetic.calculate, symbol), operands=1 if symbol in "+-" else 2)
        for symbol in arithmetic.UFUNCS
    },
    **{symbol: Function(partial(arithmetic.compare, symbol)) for symbol in arithmetic.RELATIONS},
    **{symbol: Function(partial(arithmetic.connect, symbol), operands=2) for symbol in "&|"},
    **{name: Function(partial(arithmetic.elementwise, f)) for name, f in MATHEMATICS.items()},
    **{name: Function(contrasts) for name, contrasts in CONTRASTS.items()},
    **{name: Function(function) for name, function in from_r.FUNCTIONS.items()},
    "!": Function(arithmetic.logical_not),
    "%in%": Function(arithmetic.is_in),
    "I": Function(arithmetic.identity),
    "as.numeric": Function(arithmetic.as_numeric),
    "log": Function(arithmetic.log),
    "round": Function(arithmetic.round_as_r, synonyms={"decimals": "digits"}),
    "ifelse": Function(arithmetic.ifelse),
    "pmin": Function(partial(arithmetic.parallel, np.minimum), operands=1),
    "pmax": Function(partial(arithmetic.parallel, np.maximum), operands=1),
    "np.log": Function(_natural_log),
    "np.round": Function(arithmetic.round_as_numpy),
    "np.power": Function(partial(_of_two, "^")),
    "np.minimum": Function(partial(_of_two, "min")),
    "np.maximum": Function(partial(_of_two, "max")),
    "np.clip": Function(arithmetic.clip, synonyms={"min": "a_min", "max": "a_max"}),
    "c": Function(arithmetic.combine),
    "seq": Function(arithmetic.sequence),
    "list": Function(_r_list),
    tree.LIST: Function(_listed),
    tree.TUPLE: Function(_tupled),
    "factor": Function(factors.factor),
    "ordered": Function(factors.ordered_factor),
    "relevel": Function(factors.relevel),
    "C": Function(factors.with_contrasts, synonyms={"contr": "contrasts", "object": "x"}),
    "cut": Function(factors.cut),
    "scale": Function(learned.apply_scale, learned.learn_scale, {"rescale": "scale", "data": "x"}),
    "poly": Function(learned.apply_poly, learned.learn_poly, operands=1),
    "bs": Function(splines.apply_bs, splines.learn_bs, {"include_intercept": "intercept"}),
    "ns": Function(splines.apply_ns, splines.learn_ns),
    "cr": _cubic_spline(cyclic=False),
    "cc": _cubic_spline(cyclic=True),
}

_LIKE_NUMPY = (
    *("abs", "cbrt", "cos", "exp", "expm1", "floor", "log10", "log1p", "log2"),
    *("sign", "sin", "sqrt", "square", "tan", "tanh"),
)
SPELLINGS = {
    **{f"np.{name}": name for name in _LIKE_NUMPY},
    "**": "^",
    "%": "%%",
    "//": "%/%",
    "~": "!",
    ":": "seq",
    tree.BRACES: "I",
    "as.factor": "factor",
    "as.ordered": "ordered",
    "ceil": "ceiling",
    "np.ceil": "ceiling",
    "np.where": "ifelse",
    "center": "scale",
    "standardize": "scale",
}
_IMPLIED_ARGUMENTS: dict[str, dict[str, Node]] = {
    "center": {"scale": Constant(False)},
    "standardize": {"ddof": Constant(0)},
}


def is_known(name: str) -> bool:
    """Whether a name, as it is written, is that of a known function."""
    return name in FUNCTIONS or name in SPELLINGS


def matched(call: Call) -> Call:
    """A known call under its one name, with each argument named, and checked as far as can be.

    As in R, named arguments are matched first, also by an abbreviation, and the others then fill
    the remaining places in order. Only the operands of a function such as `pmin` stay unnamed.
    """
    name = SPELLINGS.get(call.function, call.function)
    function = FUNCTIONS[name]
    if name == "poly":
        call = _with_named_degree(call)
    kinds = {parameter.kind for parameter in function.parameters}
    if inspect.Parameter.VAR_KEYWORD in kinds:
        return replace(call, function=name)
    named: dict[str, Node] = {}
    for written, node in call.keywords:
        argument = _full_name(written, function, call.function)
        if argument in named:
            raise InputError(f"The formula gives {call.function}() its {argument} twice.")
        named[argument] = node
    operands = call.arguments
    if inspect.Parameter.VAR_POSITIONAL not in kinds:
        named = _with_places_filled(named, operands, function, call.function)
        operands = ()
    elif len(operands) < function.operands:
        raise InputError(f"The formula gives {call.function}() too few arguments.")
    named = _IMPLIED_ARGUMENTS.get(call.function, {}) | named
    in_order = [
        (argument, named[argument]) for argument in _arguments(function) if argument in named
    ]
    return Call(name, operands, tuple(in_order))


def from_file(call: Call) -> Call:
    """`matched`, for a stored call. In older files, `factor`'s third argument may be `ordered`."""
    call = matched(call)
    named = dict(call.keywords)
    labels = named.get("labels")
    is_flag = isinstance(labels, Constant) and isinstance(labels.value, bool)
    if call.function != "factor" or not is_flag or "ordered" in named:
        return call
    named["ordered"] = named.pop("labels")
    return replace(call, keywords=tuple(named.items()))


def _arguments(function: Function, *, positional: bool = False) -> list[str]:
    """R's names of the arguments that can be named, or of those that need not be."""
    return [
        _R_NAMES.get(parameter.name, parameter.name)
        for parameter in function.parameters
        if parameter.kind == parameter.POSITIONAL_OR_KEYWORD
        or (parameter.kind == parameter.KEYWORD_ONLY and not positional)
    ]


def _full_name(written: str, function: Function, title: str) -> str:
    arguments = _arguments(function)
    written = function.synonyms.get(written, _R_NAMES.get(written, written))
    if written in arguments:
        return written
    completions = [argument for argument in arguments if argument.startswith(written)]
    if len(completions) != 1:
        choices = f"Its arguments are {listing(arguments, 12)}." if arguments else "Remove it."
        raise InputError(f"In the formula, {title}() has no argument {written!r}.", choices)
    return completions[0]


def _with_places_filled(
    named: dict[str, Node], unnamed: tuple[Node, ...], function: Function, title: str
) -> dict[str, Node]:
    places = _arguments(function, positional=True)
    free = [argument for argument in places if argument not in named]
    if len(unnamed) > len(free):
        raise InputError(
            f"The formula gives {title}() too many arguments.",
            f"It takes {listing(places, 12) or 'none'}.",
        )
    filled = named | dict(zip(free, unnamed, strict=False))
    for parameter in function.parameters:
        argument = _R_NAMES.get(parameter.name, parameter.name)
        if parameter.default is parameter.empty and argument not in filled:
            raise InputError(f"The formula's {title}() lacks its argument {argument!r}.")
    return filled


def _with_named_degree(call: Call) -> Call:
    """In `poly(x, 2)` the constant is the degree, and in `poly(x, z)` both are columns."""
    named_columns = [node for name, node in call.keywords if name == "x"]
    keywords = [(name, node) for name, node in call.keywords if name != "x"]
    unnamed = [*named_columns, *call.arguments]
    columns = [node for node in unnamed if tree.columns_of(node)]
    constants = [node for node in unnamed if not tree.columns_of(node)]
    if len(constants) > 2:
        raise InputError("The formula gives poly() too many arguments.", "Name them.")
    keywords += zip(("degree", "raw"), constants, strict=False)
    return Call(call.function, tuple(columns), tuple(keywords))

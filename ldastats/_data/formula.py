"""Parsing `y ~ ...`. formulaic expands the terms; R's names, `.` and `^` are handled here."""

import ast
import builtins
import numbers
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from formulaic import Formula
from formulaic.errors import FormulaicError

from ldastats._data.columns import missing_columns
from ldastats._data.expressions import (
    NAMESPACE,
    PLACEHOLDER,
    Variable,
    free_names,
    unsafe_part,
)
from ldastats._messages import warn
from ldastats.exceptions import DataWarning, InputError

_TOKEN = re.compile(
    r"""Q\((?P<q>'[^']*'|"[^"]*")\) | (?P<text>'[^']*'|"[^"]*") | `(?P<quoted>[^`]*)`
      | (?P<number>\.?\d[\w.]*) | (?P<name>(?:[^\W\d]|\.)[\w.]*)(?P<after>\s*(?:\(|=(?!=)))?
      | (?P<power>\^)""",
    re.VERBOSE,
)
_R_NAMES = {"as.factor": "factor", "as.ordered": "ordered", "ceiling": "ceil"}


@dataclass(frozen=True)
class Plan:
    """What to compute from the columns: variables, and terms as tuples of their positions."""

    variables: tuple[Variable, ...]
    terms: tuple[tuple[int, ...], ...]
    response: Variable | None = None
    formula: str | None = None
    context: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @classmethod
    def of_columns(cls, names: Sequence[str], response: str | None = None) -> "Plan":
        """Every column as a term of its own."""
        variables = tuple(Variable(name, (name,)) for name in names)
        terms = tuple((at,) for at in range(len(names)))
        if response is None:
            return cls(variables, terms)
        formula = f"{response} ~ {' + '.join(names)}"
        return cls(variables, terms, Variable(response, (response,)), formula)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The columns that the predictors are computed from."""
        return inputs_of(self.variables)


def inputs_of(variables: Sequence[Variable]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for variable in variables for name in variable.inputs))


def parse(
    formula: str, columns: Sequence[str], context: Mapping[str, Any], reserved: Collection[str] = ()
) -> Plan:
    """Plan a formula. `.` is every column but the response and the `reserved` ones."""
    if not isinstance(formula, str):
        raise InputError(
            f"The formula must be text, such as 'y ~ .', not {type(formula).__name__}."
        )
    places = {name: at for at, name in enumerate(columns)}
    left, tilde, right = _hide_names(formula, places, context).partition("~")
    if not (tilde and left.strip() and right.strip()):
        raise InputError(f"The formula {formula!r} needs a response and predictors: 'y ~ x1 + x2'.")
    taken = {int(at) for at in PLACEHOLDER.findall(left)} | {places[name] for name in reserved}
    rest = [f"_c{at}" for at in range(len(columns)) if at not in taken]
    terms: list[tuple[str, ...]]
    if right.strip() == "_rest_":  # formulaic takes minutes over thousands of terms
        responses, terms = _terms(left, formula, columns), [("1",), *((name,) for name in rest)]
    else:
        right = right.replace("_rest_", f"({' + '.join(rest)})")
        responses, terms = _terms(left, formula, columns), _terms(right, formula, columns)
    responses = [term for term in responses if term != ("1",)]
    if len(responses) != 1 or len(responses[0]) != 1:
        raise InputError(f"The formula {formula!r} must have one column of classes before the ~.")
    if responses[0] in terms:
        raise InputError(
            f"The formula {formula!r} has the response among its predictors: remove it."
        )
    notes: tuple[str, ...] = (
        () if ("1",) in terms else ("The formula's removal of the intercept has no effect.",)
    )
    notes += _idle_powers(right, columns)
    terms = [term for term in terms if term != ("1",)]
    codes = {code: at for at, code in enumerate(dict.fromkeys(c for t in terms for c in t))}
    *variables, response = (_variable(code, columns) for code in (*codes, responses[0][0]))
    ordered = sorted((tuple(sorted(codes[code] for code in term)) for term in terms), key=len)
    needed = needed_context([*variables, response], context)
    return Plan(tuple(variables), tuple(ordered), response, formula, needed, notes)


def _inside(before: str) -> bool:
    """Whether what follows this text is within brackets."""
    return before.count("(") + before.count("{") > before.count(")") + before.count("}")


def _idle_powers(side: str, columns: Sequence[str]) -> tuple[str, ...]:
    """Warn of `x^2`, which is only `x`."""
    found = re.finditer(r"\b_c(\d+)\s*\*\*\s*(\d+)", side)
    powers = [f"{columns[int(m[1])]}^{m[2]}" for m in found if not _inside(side[: m.start()])]
    return tuple(
        warn(DataWarning, f"As in R, the formula's {power} is no power: write I({power}).")
        for power in powers
    )


def _hide_names(formula: str, places: Mapping[str, int], context: Mapping[str, Any]) -> str:
    """Replace each column's name by a placeholder, and the caller's constants by their values."""

    def column(name: str) -> str:
        if name not in places:
            raise missing_columns([name], list(places))
        return f"_c{places[name]}"

    def swap(token: re.Match[str]) -> str:
        name, after = token["name"], token["after"] or ""
        if token["power"]:
            return "**"
        if token["q"] or token["quoted"] is not None:
            return column(token["q"][1:-1] if token["q"] else token["quoted"])
        if name is None:
            return token[0]
        if name == ".":
            return "_rest_" + after
        if name in places and not after:
            return column(name)
        owner, dot, attribute = name.rpartition(".")
        if owner in places and owner not in ("np", "contr"):
            return column(owner) + dot + attribute + after
        if not after and not _inside(formula[: token.start()]):
            return column(name)
        value = None if after else context.get(name)
        if isinstance(value, numbers.Real | str | list | tuple):
            return f"({np.array(value, dtype=object).tolist()!r})"
        root = name.partition(".")[0]
        if after or not root or root in NAMESPACE or root in context or hasattr(builtins, root):
            return _R_NAMES.get(name, name) + after
        return column(name)

    return _TOKEN.sub(swap, formula)


def _terms(side: str, formula: str, columns: Sequence[str]) -> list[tuple[str, ...]]:
    try:
        parsed: Any = Formula(side, _ordering="none")
        return [tuple(factor.expr for factor in term.factors) for term in parsed]
    except (FormulaicError, SyntaxError, AttributeError) as error:
        reason = PLACEHOLDER.sub(lambda found: columns[int(found[1])], str(error).splitlines()[0])
        raise InputError(
            f"The formula {formula!r} cannot be read: {reason} Put a name that has spaces or "
            "symbols in `backticks`."
        ) from None


def _variable(code: str, columns: Sequence[str]) -> Variable:
    used = list(dict.fromkeys(int(at) for at in PLACEHOLDER.findall(code)))
    name = PLACEHOLDER.sub(lambda found: columns[int(found[1])], code)
    inputs = tuple(columns[at] for at in used)
    if not inputs:
        raise InputError(f"The formula's {name} uses no column of the data: remove it.")
    if PLACEHOLDER.fullmatch(code):
        return Variable(name, inputs)
    code = PLACEHOLDER.sub(lambda found: f"_c{used.index(int(found[1]))}", code)
    return Variable(name, inputs, ast.unparse(ast.parse(code.strip(), mode="eval")))


def needed_context(variables: Sequence[Variable], context: Mapping[str, Any]) -> dict[str, Any]:
    """The caller's functions that the formula uses."""
    names = {name for variable in variables for name in free_names(variable.code or "0")}
    unknown = [name for name in names if name not in context and not hasattr(builtins, name)]
    if unknown:
        raise InputError(
            f"The formula uses {unknown[0]!r}, which is neither a known transform nor defined by "
            "the caller. Check the spelling, pass it in context=, or compute that column first."
        )
    return {name: context[name] for name in names if name in context}


def overruled(plan: Plan, context: Mapping[str, Any]) -> tuple[str, ...]:
    """Warn of functions in `context` that the formula calls by a known transform's name."""
    called = re.findall(r"(?<![\w.])(\w+)\s*\(", plan.formula or "")
    return tuple(
        warn(DataWarning, f"The formula's {name} is the built-in one: rename that in context.")
        for name in dict.fromkeys(called)
        if name in NAMESPACE and context.get(name, NAMESPACE[name]) is not NAMESPACE[name]
    )


def check_safe(variables: Sequence[Variable], remedy: str) -> None:
    """Refuse any variable that is more than columns, arithmetic and known transforms."""
    for variable in variables:
        if variable.code is not None and (part := unsafe_part(variable.code)) is not None:
            raise InputError(
                f"The formula's {variable.name} would run code that is not a known transform "
                f"({PLACEHOLDER.sub('column', part)}). {remedy}"
            )

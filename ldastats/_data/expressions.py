"""The variables of a formula, such as `log(x)`: evaluating them, and deciding which are safe.

A variable's code names its input columns `_c0`, `_c1`, ..., so no column name is ever code.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms import TRANSFORMS
from formulaic.utils.stateful_transforms import stateful_eval, stateful_transform

from ldastats._core.rows import Array
from ldastats._data.frames import is_number, numbers
from ldastats._data.levels import Factor, factorize, locate, predictor_values
from ldastats.exceptions import InputError, LDAStatsError

PLACEHOLDER = re.compile(r"\b_c(\d+)\b")
ELEMENTWISE = (
    "abs", "ceil", "cos", "exp", "expm1", "floor", "log", "log10", "log1p", "log2", "round", "sign",
    "sin", "sqrt", "tan", "tanh",
)  # fmt: skip
_NUMPY = (*ELEMENTWISE, "cbrt", "clip", "maximum", "minimum", "power", "square", "where")
_CONTRASTS = ("diff", "helmert", "poly", "sum", "treatment", "SAS")
_MAX_ARGUMENT = 1000


@dataclass(frozen=True)
class Variable:
    """One factor of a formula's terms. With no `code`, it is its one input column as it stands.

    Fitting adds what prediction must reuse: the transforms' `state`, a factor's `levels` and
    their `coding` (levels x columns), and the `suffixes` that name the variable's columns.
    Only a response, such as a median split, may be other than `rowwise`.
    """

    name: str
    inputs: tuple[str, ...]
    code: str | None = None
    state: dict[str, Any] = field(default_factory=dict)
    levels: tuple[Any, ...] | None = None
    coding: Array | None = None
    suffixes: tuple[str, ...] = ("",)
    rowwise: bool = True


def _categorical(
    x: Any, contrasts: Any = None, *, levels: Any = None, ordered: Any = None
) -> Factor:
    factor = x if isinstance(x, Factor) else factorize(pd.Series(x), "")
    if levels is not None:
        codes = factor.known(list(levels), pd.RangeIndex(len(factor.codes)), "levels")
        counts = np.bincount(codes, minlength=len(levels))
        named = replace(factor.levels, labels=tuple(levels), counts=counts, pinned=False)
        factor = Factor(codes, named)
    ordered = factor.levels.ordered if ordered is None else ordered
    return replace(
        factor, levels=replace(factor.levels, declared=True, ordered=ordered, contrast=contrasts)
    )


def _relevel(x: Any, ref: Any) -> Factor:
    labels = list(_categorical(x).levels.labels)
    at = locate([ref], labels)[0]
    # New rows need not hold the reference level.
    factor = _categorical(x, levels=[labels.pop(at) if at >= 0 else ref, *labels])
    return replace(factor, levels=replace(factor.levels, pinned=True))


@stateful_transform
def _poly(x: Any, degree: int = 1, raw: bool = False, coefs: Any = None, _state: Any = None) -> Any:
    if coefs is not None:  # R's own record of the polynomials that it fitted
        alpha, norms = (np.atleast_1d(coefs[key]) for key in ("alpha", "norm2"))
        _state = {"alpha": dict(enumerate(alpha)), "norms2": dict(enumerate(norms[1:]))}
    return TRANSFORMS["poly"](x, degree, raw=raw, _state=_state)


FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in ELEMENTWISE},
    **{name: TRANSFORMS[name] for name in ("bs", "cc", "cr", "center", "scale", "standardize")},
    **{name: TRANSFORMS[name] for name in ("Diff", "Helmert", "Poly", "Sum", "Treatment")},
    "I": lambda x: x,
    "C": _categorical,
    "factor": lambda x, levels=None, ordered=None: _categorical(x, levels=levels, ordered=ordered),
    "ordered": lambda x, levels=None: _categorical(x, levels=levels, ordered=True),
    "relevel": _relevel,
    "poly": _poly,
    "ifelse": np.where,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "c": lambda *items: list(items),
    "list": dict,
}
NAMESPACE = {**FUNCTIONS, "np": np, "contr": TRANSFORMS["contr"], "TRUE": True, "FALSE": False}


def evaluate(variable: Variable, frame: pd.DataFrame, context: Mapping[str, Any]) -> Any:
    """A variable on complete rows: a Series, a Factor, or a matrix. May fill `variable.state`."""
    if variable.code is None:
        return frame[variable.inputs[0]]
    scope = {**NAMESPACE, **context}
    for at, name in enumerate(variable.inputs):
        column = frame[name]
        if is_number(column.dtype) and column.dtype.kind != "b":  # integers overflow in silence
            column = column.astype(float)
        scope[f"_c{at}"] = column
    try:
        with np.errstate(all="ignore"):  # the caller names any row that is not finite
            value = stateful_eval(variable.code, scope, None, variable.state, None)
    except LDAStatsError as error:
        raise InputError(f"In {variable.name}: {error}") from None
    except Exception as error:  # the user's own expression can raise anything
        for name in variable.inputs:
            predictor_values(frame[name], name)  # a dirty cell is the likeliest cause
        raise InputError(f"The formula's {variable.name} could not be computed: {error}") from error
    if isinstance(value, Factor):
        return replace(value, levels=replace(value.levels, name=variable.name))
    value = getattr(value, "__wrapped__", value)
    if isinstance(value, dict):
        value = np.column_stack(list(value.values()))
    if np.shape(value)[:1] != (len(frame),):
        raise InputError(f"The formula's {variable.name} must give one value for each row.")
    if np.ndim(value) > 1:
        return np.asarray(value, dtype=float)
    return pd.Series(value.array if isinstance(value, pd.Series) else value, index=frame.index)


def is_rowwise(variable: Variable, frame: pd.DataFrame, context: Mapping[str, Any]) -> bool:
    """Whether a row alone has the value that it has among the others, unlike `x - x.mean()`."""
    if variable.code is None or unsafe_part(variable.code) is None:
        return True

    def values(rows: pd.DataFrame) -> Array:
        value = evaluate(variable, rows, context)
        if isinstance(value, Factor):
            return np.array([*value.levels.labels, None], dtype=object)[value.codes]
        return np.asarray(value)

    whole = values(frame)
    lead = pd.factorize(whole if whole.ndim == 1 else whole[:, 0])[0]
    # Rows with different values, since any one of them may agree by chance.
    for at in {0, int(np.argmax(lead != lead[0])), int(lead.argmax()), len(frame) - 1}:
        try:
            alone = values(frame.iloc[[at]])
        except InputError:  # such as the quantiles of one row
            return False
        if whole.dtype.kind == alone.dtype.kind == "f":
            if not np.allclose(whole[[at]], alone, 1e-9, 0, equal_nan=True):
                return False
        elif not pd.isna(alone).all() and not np.array_equal(whole[[at]], alone):
            return False
    return True


def depends_on_rows(variable: Variable, remedy: str) -> InputError:
    return InputError(
        f"The formula's {variable.name} depends on the other rows, so it would mean something "
        f"else for other data. {remedy}"
    )


def check_rowwise(variable: Variable, frame: pd.DataFrame, context: Mapping[str, Any]) -> None:
    if not is_rowwise(variable, frame, context):
        remedy = "Use center(), scale() or poly(), or compute the column first."
        raise depends_on_rows(variable, remedy)


def as_matrix(value: Any) -> Array:
    """A numeric variable as rows x columns."""
    return numbers(value)[:, None] if isinstance(value, pd.Series) else value


def unsafe_part(code: str) -> str | None:
    """The first piece of `code` beyond columns, arithmetic and known transforms, if any."""
    try:
        return _unsafe(ast.parse(code, mode="eval").body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return code[:40]


def _has_column(node: ast.AST) -> bool:
    return any(isinstance(n, ast.Name) and PLACEHOLDER.fullmatch(n.id) for n in ast.walk(node))


def _is_small(node: ast.AST) -> bool:
    """A literal that cannot ask for a huge integer, string or matrix."""
    values = [n.value for n in ast.walk(node) if isinstance(n, ast.Constant)]
    return all(not isinstance(value, int) or value <= _MAX_ARGUMENT for value in values)


def _unsafe(node: ast.AST) -> str | None:
    parts: Sequence[ast.AST]
    match node:
        case ast.Constant():
            return None
        case ast.Name(id=name) if PLACEHOLDER.fullmatch(name) or name in NAMESPACE:
            return None
        case ast.Attribute(value=ast.Name(id="np"), attr=name) if name in (*_NUMPY, "e", "pi"):
            return None
        case ast.Attribute(value=ast.Name(id="contr"), attr=name) if name in _CONTRASTS:
            return None
        case ast.BinOp(op=ast.Pow() | ast.LShift(), left=left, right=right) if not _has_column(
            node
        ):
            if not all(isinstance(side, ast.Constant) for side in (left, right)):
                return ast.unparse(node)
            return None if _is_small(node) else ast.unparse(node)
        case ast.BinOp(left=left, right=right):
            if any(
                isinstance(side, ast.List | ast.Tuple) or _is_text(side) for side in (left, right)
            ):
                return ast.unparse(node)
            parts = [left, right]
        case ast.UnaryOp(operand=operand):
            parts = [operand]
        case ast.Compare(left=left, comparators=rest):
            parts = [left, *rest]
        case ast.List(elts=items) | ast.Tuple(elts=items):
            parts = items
        case ast.Call(func=func, args=args, keywords=keywords):
            if any(k.arg is None or k.arg == "out" or k.arg.startswith("_") for k in keywords):
                return ast.unparse(node)
            sizes = [*args[1:2], *(k.value for k in keywords if k.arg in ("degree", "df"))]
            if ast.unparse(func) in ("poly", "bs", "cc", "cr") and not all(
                isinstance(size, ast.Constant) and _is_small(size) for size in sizes
            ):
                return ast.unparse(node)
            parts = [func, *args, *(keyword.value for keyword in keywords)]
        case _:
            return ast.unparse(node)
    return next(filter(None, map(_unsafe, parts)), None)


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str | bytes)


def free_names(code: str) -> list[str]:
    """Names in `code` that are neither columns nor known transforms."""
    names = (n.id for n in ast.walk(ast.parse(code, mode="eval")) if isinstance(n, ast.Name))
    return [name for name in names if not PLACEHOLDER.fullmatch(name) and name not in NAMESPACE]

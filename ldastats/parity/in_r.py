"""A job's answers from MASS. For a formula, R builds its own design matrix where it can."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import PolyContrasts

from ldastats._core.rows import Array
from ldastats._data.design import Design
from ldastats._data.expressions import ELEMENTWISE, PLACEHOLDER, Variable
from ldastats._data.frames import is_number, numbers
from ldastats._data.levels import factorize
from ldastats._data.sample import Sample
from ldastats.parity.job import Answers, Job, axis_names, class_terms, coefficients, decided, table
from ldastats.parity.session import SESSION

_OPERATORS: dict[type, str] = {
    ast.Add: "+", ast.UAdd: "+", ast.Sub: "-", ast.USub: "-", ast.Mult: "*", ast.Div: "/",
    ast.Pow: "^", ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==",
    ast.NotEq: "!=",
}  # fmt: skip
_FUNCTIONS = {name: name for name in (*ELEMENTWISE, "scale")} | {"ceil": "ceiling", "I": "("}
_PLAIN_FACTOR = re.compile(r"_c0|(C|factor|ordered|relevel)\(_c0(,.*)?\)")
_UNDERFLOW = 1e-290


@dataclass(frozen=True)
class Reference:
    """R's answers, or why it has none, with what R said and ran. `refits` is brute-force LOO."""

    answers: Answers = field(default_factory=dict)
    refits: Answers = field(default_factory=dict)
    problem: str = ""
    refused: bool = False
    warnings: tuple[str, ...] = ()
    code: tuple[str, ...] = ()


@dataclass(frozen=True)
class RDesign:
    """A formula as values for R, the rows that Python kept, and our name for each R column."""

    payload: dict[str, Any]
    codes: Array
    names: dict[frozenset[str], str]
    legend: tuple[str, ...]


def poly_suffixes(count: int) -> list[str]:
    return [".L", ".Q", ".C", *(f"^{j}" for j in range(4, count + 1))][:count]


def poly_coding(levels: int) -> Array:
    return np.asarray(PolyContrasts().get_coding_matrix(list(range(levels))), float)


def _tree(node: ast.AST, columns: Sequence[str]) -> dict[str, Any]:
    """A numeric expression for R; KeyError if R has no sure equivalent."""

    def call(name: str, *args: ast.AST) -> dict[str, Any]:
        return {"call": name, "args": [_tree(arg, columns) for arg in args]}

    match node:
        case ast.Name(id=name) if found := PLACEHOLDER.fullmatch(name):
            return {"column": columns[int(found[1])]}
        case ast.Constant(value=int() | float() as value):
            return {"value": value}
        case (
            ast.BinOp(left=left, op=op, right=right)
            | ast.Compare(left=left, ops=[op], comparators=[right])
        ):
            return call(_OPERATORS[type(op)], left, right)
        case ast.UnaryOp(op=sign, operand=operand):
            return call(_OPERATORS[type(sign)], operand)
        case ast.Call(func=ast.Name(id="center"), args=[x], keywords=[]):
            return call("scale", x, ast.Constant(True), ast.Constant(False))
        case ast.Call(func=ast.Name(id="poly"), args=[_, ast.Constant()] as args, keywords=[]):
            return call("poly", *args)
        case ast.Call(func=func, args=[x], keywords=[]):
            return call(_FUNCTIONS[ast.unparse(func).removeprefix("np.")], x)
    raise KeyError(node)


def _variable(
    v: int, variable: Variable, raw: pd.DataFrame, columns: dict[str, Any]
) -> tuple[Any, Any]:
    """A variable's tree, and R's suffixes for its contrasts and its full dummies. Adds columns."""
    levels, coding, code = variable.levels, variable.coding, variable.code or "_c0"
    if levels is not None and coding is not None:
        k = len(levels)
        ordered = k > 1 and np.allclose(coding, poly_coding(k))
        if not (ordered or np.array_equal(coding, np.eye(k)[:, 1:])):
            raise KeyError(variable.name)
        if _PLAIN_FACTOR.fullmatch(code):
            codes = factorize(raw[variable.inputs[0]], "").recode(levels)
            numbered = tuple(str(j + 1) for j in range(k))
            places = np.where(codes < 0, np.nan, codes + 1.0)
            columns[f"f{v + 1}"] = {"codes": places, "levels": numbered, "ordered": bool(ordered)}
            return {"column": f"f{v + 1}"}, (
                poly_suffixes(k - 1) if ordered else numbered[1:],
                numbered,
            )
        if levels != (False, True):
            raise KeyError(variable.name)
    names = [f"c{raw.columns.get_loc(name) + 1}" for name in variable.inputs]
    for name, given in zip(names, variable.inputs, strict=True):
        if not is_number(raw[given].infer_objects().dtype):
            raise KeyError(variable.name)
        columns[name] = numbers(raw[given].infer_objects())
    width = len(variable.suffixes)
    plain = [str(j + 1) for j in range(width)] if width > 1 else [""]
    return _tree(ast.parse(code, mode="eval").body, names), (
        ["TRUE"],
        ["FALSE", "TRUE"],
    ) if levels else (plain, plain)


def r_design(design: Design, response: Variable, rows: Sample) -> tuple[RDesign | None, str]:
    """The formula for R, if it can be sent, and a sentence saying who built the design matrix."""
    if rows.raw is None or design.formula is None:
        return None, "R was given the numeric predictors" + (
            ", with factors coded in Python." if design.variables else "."
        )
    raw = rows.raw
    kept = raw.notna().all(axis=1).to_numpy()
    if kept.sum() != len(rows.codes):
        return (
            None,
            "R could not build its own design matrix, as rows were dropped for their weights.",
        )
    codes = np.where(raw[list(response.inputs)].isna().any(axis=1), np.nan, 1)
    codes[kept] = rows.codes + 1.0
    columns: dict[str, Any] = {}
    trees, suffixes = {}, []
    for v, variable in enumerate(design.variables):
        try:
            trees[f"v{v + 1}_"], suffix = _variable(v, variable, raw, columns)
        except KeyError:
            return (
                None,
                f"R could not build its own design matrix: {variable.name} has no sure equivalent "
                "in R. It was given Python's.",
            )
        suffixes.append(suffix)
    terms = tuple(
        dict.fromkeys(":".join(f"v{v + 1}_" for v, _, _ in column) for column in design.columns)
    )
    names = {
        frozenset(f"v{v + 1}_{suffixes[v][full][j]}" for v, j, full in column): name
        for name, column in zip(design.names, design.columns, strict=True)
    }
    meanings = {f"c{at + 1}": f"column {name!r}" for at, name in enumerate(raw.columns)}
    meanings |= {
        f"f{v + 1}": f"{variable.name!r}, with its levels numbered"
        for v, variable in enumerate(design.variables)
    }
    legend = tuple(f"# {name} is {meanings[name]}" for name in columns)
    payload = {"columns": columns, "variables": trees, "terms": terms}
    said = "R built its own design matrix from the raw columns."
    return RDesign(payload, codes, names, legend), said


def labelled(found: dict[str, Any], classes: Sequence[str], names: Sequence[str]) -> Answers:
    """Label what mass.R returned, with our names for R's classes and columns."""
    means = found["means"]
    answers: Answers = {
        name: table(found[name], classes) for name in ("counts", "prior", "ldet") if name in found
    }
    answers["means"] = table(means, classes, names)
    if "svd" in found:
        scaling, axes = found["scaling"], axis_names(len(found["svd"]))
        answers["scaling"], answers["svd"] = table(scaling, names, axes), table(found["svd"], axes)
        centre = found["prior"] @ means
        centroids = (means - centre) @ scaling
        slopes = scaling @ centroids.T
        with np.errstate(divide="ignore"):
            const = np.log(found["prior"]) - (centroids**2).sum(axis=1) / 2 - centre @ slopes
        answers["params"] = coefficients(np.vstack([const, slopes]), names, classes)
    else:
        answers["covariances"] = table(found["covariances"], class_terms(classes, names), names)
    ours = dict(zip(found["classes"], classes, strict=True))
    for prefix in ("", "loo_"):
        if prefix + "posterior" in found:
            answers[prefix + "posterior"] = table(found[prefix + "posterior"], None, classes)
            answers[prefix + "class"] = decided(
                pd.Series(found[prefix + "class"], dtype=object).map(ours)
            )
    if found.get("scores") is not None:
        answers["scores"] = table(found["scores"], None, axis_names(found["scores"].shape[1]))
    return with_log_odds(answers)


def with_log_odds(answers: Answers) -> Answers:
    """MASS gives no log-odds, so they come from those of its posteriors that did not underflow."""
    if "posterior" not in answers:
        return answers
    posterior = answers["posterior"]
    return answers | {"log_odds": np.log(posterior.where(posterior > _UNDERFLOW))}


def in_r(job: Job, design: RDesign | None, timeout: float, again: Sequence[int] = ()) -> Reference:
    """Run a job in MASS. With `again`, also refit without each of those rows."""
    options = {"method": job.method}
    options |= {
        key: job.options[key]
        for key in ("nu", "tol")[: 1 + (job.model == "lda")]
        if key in job.options
    }
    found, warnings = SESSION.call(
        "refit",
        timeout,
        model=job.model,
        labels=job.classes,
        codes=design.codes if design else job.codes + 1.0,
        x=None if design else job.x,
        design=design and design.payload,
        weights=job.weights,
        prior=job.prior,
        options=options,
        seed=job.options.get("seed", 0),
        rows=job.rows,
        rule=job.rule,
        loo=job.loo,
        again=[] if not len(again) else np.add(again, 1),
    )
    names = job.names
    if design:
        names = tuple(design.names.get(frozenset(name.split(":")), name) for name in found["names"])
    answers, refits = labelled(found, found["classes"], names), {}
    if len(again):
        posterior = answers["loo_posterior"].copy()
        posterior.iloc[list(again)] = found["refits"]
        best = posterior.fillna(0).idxmax(axis=1).where(posterior.notna().all(axis=1))
        refits = {"loo_posterior": posterior, "loo_class": decided(best)}
    code = (*(design.legend if design else ()), *found["code"])
    return Reference(answers, refits, warnings=tuple(warnings), code=code)

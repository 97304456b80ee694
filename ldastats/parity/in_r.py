"""A job's answers from MASS. For a formula, R builds its own design matrix where it can."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import PolyContrasts

from ldastats._core.rows import Array
from ldastats._data.design import Design
from ldastats._data.formula import Variable, version1
from ldastats._data.formula.r_code import NotInR, as_r
from ldastats._data.formula.tree import Call, Column, Constant, Node, walk
from ldastats._data.formula.values import r_text
from ldastats._data.levels import factorize, kind_of
from ldastats._data.sample import Sample
from ldastats.exceptions import InputError
from ldastats.parity.job import Answers, Job, axis_names, class_terms, coefficients, decided, table
from ldastats.parity.session import SESSION

_RECODERS = ("C", "factor", "ordered", "relevel")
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


def expression_payload(node: Node, columns: Mapping[str, str]) -> dict[str, object]:
    """An expression in R's functions, as values for R. `columns` has R's name for each of ours."""
    if isinstance(node, Column):
        return {"column": columns[node.name]}
    if isinstance(node, Constant) and isinstance(node.value, tuple):
        node = Call("c", tuple(map(Constant, node.value)))
    if isinstance(node, Constant) and isinstance(node.value, Mapping):
        node = Call("list", (), tuple((key, Constant(item)) for key, item in node.value.items()))
    if isinstance(node, Constant):
        return {"value": node.value}
    assert isinstance(node, Call)
    return {
        "call": node.function,
        "args": [expression_payload(child, columns) for child in node.children],
        "keys": ("",) * len(node.arguments) + tuple(name for name, _ in node.keywords),
    }


def column_payload(column: pd.Series) -> object:
    """A column as values for R: numbers, truth values, an ordered factor, or else text."""
    column = column.infer_objects()
    kind = kind_of(column.dropna())
    is_ordered = isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered
    if kind == "number" and not is_ordered:
        return column.to_numpy(dtype=float, na_value=np.nan)
    factor = factorize(column, "")
    return {
        "codes": np.where(factor.codes < 0, np.nan, factor.codes + 1.0),
        "levels": tuple(map(r_text, factor.levels.labels)),
        "logical": kind == "logical",
        "ordered": bool(is_ordered),
        "text": kind == "text" and not is_ordered,
    }


def _is_recoded_column(node: Node) -> bool:
    """Whether an expression only declares a column categorical, or orders its levels."""
    if isinstance(node, Call) and node.function in _RECODERS:
        arguments = dict(node.keywords)
        return isinstance(arguments["x"], Column) and "labels" not in arguments
    return isinstance(node, Column)


def _operands(variable: Variable) -> list[Node]:
    sums = (node for node in walk(variable.expression) if isinstance(node, Call))
    return [operand for call in sums if call.function == "+" for operand in call.arguments]


def _in_r(variable: Variable) -> Node:
    """The variable as it was written, so that R learns any transform for itself."""
    if any(isinstance(node, Column) and node.kind == "text" for node in _operands(variable)):
        raise NotInR  # R does not join texts
    if variable.meaning == "R":
        return as_r(variable.written)
    try:
        return as_r(version1.as_written(variable.written))
    except InputError:
        raise NotInR from None


def _variable(
    number: int, variable: Variable, raw: pd.DataFrame, columns: dict[str, object]
) -> tuple[object, tuple[Sequence[str], Sequence[str]]]:
    """A variable's tree, and R's suffixes for its contrasts and its full dummies. Adds columns."""
    levels, coding = variable.levels, variable.coding
    width = len(variable.suffixes)
    plain = [str(column + 1) for column in range(width)] if width > 1 else [""]
    suffixes: tuple[Sequence[str], Sequence[str]] = (plain, plain)
    if levels is not None and coding is not None:
        count = len(levels)
        ordered = count > 1 and np.allclose(coding, poly_coding(count))
        if not (ordered or np.array_equal(coding, np.eye(count)[:, 1:])):
            raise NotInR
        numbered = tuple(str(level + 1) for level in range(count))
        suffixes = (poly_suffixes(count - 1) if ordered else numbered[1:], numbered)
        if _is_recoded_column(variable.expression):
            codes = factorize(raw[variable.inputs[0]], "").recode(levels)
            places = np.where(codes < 0, np.nan, codes + 1.0)
            name = f"f{number + 1}"
            columns[name] = {"codes": places, "levels": numbered, "ordered": bool(ordered)}
            return {"column": name}, suffixes
    node = _in_r(variable)
    if levels is not None:
        labels = (("levels", Constant(tuple(map(r_text, levels)))), ("labels", Constant(numbered)))
        node = Call("factor", (node,), (*labels, ("ordered", Constant(bool(ordered)))))
    names = {name: f"c{raw.columns.get_loc(name) + 1}" for name in variable.inputs}
    for name, in_r in names.items():
        if raw[name].dtype.kind in "cmM":
            raise NotInR
        columns[in_r] = column_payload(raw[name])
    return expression_payload(node, names), suffixes


def r_design(design: Design, response: Variable, rows: Sample) -> tuple[RDesign | None, str]:
    """The formula for R, if it can be sent, and a sentence saying who built the design matrix."""
    if rows.raw is None or design.formula is None:
        return None, "R was given the numeric predictors" + (
            ", with factors coded in Python." if design.variables else "."
        )
    raw = rows.raw
    kept = raw.notna().all(axis=1).to_numpy()
    learns = any(variable.learns for variable in design.variables)
    if kept.sum() != len(rows.codes) or (learns and rows.weights is not None and not kept.all()):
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
        except NotInR:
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
    copies = rows.weights if learns else None
    payload = {"columns": columns, "variables": trees, "terms": terms, "copies": copies}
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

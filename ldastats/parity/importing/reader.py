"""Reading a model that was saved in R into Python."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ldastats import _registry
from ldastats._data.design import Design
from ldastats._data.formula import Variable, inputs_of, known
from ldastats._data.formula.names import CONSTANTS, checked
from ldastats._data.formula.tree import Call, Column, Constant, Node, walk
from ldastats._data.layout import expand
from ldastats._data.sample import Source
from ldastats._data.schema import Schema
from ldastats._io.writing import PathLike
from ldastats._messages import listing
from ldastats.estimators import imported
from ldastats.exceptions import InputError, Note, UnavailableError
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.training import Training
from ldastats.models import Results
from ldastats.models.saving import results_of
from ldastats.parity.r.session import RUnavailable, explain
from ldastats.parity.references.mass_model import MassModel
from ldastats.parity.references.r_file import RFile


def _expression(tree: dict[str, Any], is_option: bool = False) -> Node:
    """An R expression as a tree of ours, not yet checked.

    R saves no sign of whether T, F or pi is a column. Where it stands decides.
    """
    if "column" in tree:
        name = tree["column"][0]
        is_constant = name == "pi" or (is_option and name in ("T", "F"))
        return Constant(CONSTANTS[name]) if is_constant else Column(name)
    if "call" not in tree:
        return Constant(_constant(tree))
    function = tree["call"][0]
    if function == "$":  # d$x is the column x
        return _expression(tree["args"][1])
    if function == "(":
        return _expression(tree["args"][0], is_option)
    keys = tree["keys"] or [""] * len(tree["args"])
    children = [
        _expression(argument, position > 0 and function[0].isalpha())
        for position, argument in enumerate(tree["args"])
    ]
    pairs = list(zip(keys, children, strict=True))
    unnamed = tuple(child for key, child in pairs if not key)
    return Call(function, unnamed, tuple((key, child) for key, child in pairs if key))


def _constant(tree: dict[str, Any]) -> object:
    value = tree["value"]
    if isinstance(value, dict):
        return {key: _constant(item) for key, item in value.items()}
    if isinstance(value, list):
        return tuple(map(_constant, value))
    if value is None:
        return None
    convert = {"logical": bool, "character": str}.get(tree["kind"][0], float)
    items = tuple(convert(item) for item in np.ravel(value))
    return items[0] if len(items) == 1 else items


def _checked_variable(name: str, expression: Node) -> Variable:
    for node in walk(expression):
        if isinstance(node, Call) and not known.is_known(node.function):
            raise InputError(
                f"The formula's {name} would run code that is not a known transform "
                f"({node.function}).",
                "Compute that column in both languages, and refit in R with it.",
            )
    return Variable.of(name, checked(expression))


def _response(saved: MassModel) -> Variable:
    """The response, which is taken for a column of that name if it cannot be computed."""
    name = saved.parts["variables"][0]
    expression = _expression(saved.parts["trees"][0])
    if isinstance(expression, Call) and "factor" in expression.function:
        expression = expression.children[0]
    try:
        return _checked_variable(name, expression)
    except InputError:
        return Variable.of_column(name)


def _variable(saved: MassModel, v: int) -> Variable:
    name = saved.parts["variables"][v]
    variable = _checked_variable(name, _expression(saved.parts["trees"][v]))
    if (levels := saved.levels(v)) and v in saved.factors():
        coding, suffixes, _ = saved.coding(v)
        return replace(variable, levels=levels, coding=coding, suffixes=tuple(suffixes))
    width = int(saved.parts["kinds"][v].partition("nmatrix.")[2] or 1)
    return replace(
        variable, suffixes=tuple(str(j + 1) for j in range(width)) if width > 1 else ("",)
    )


def _design(saved: MassModel) -> tuple[Design, Variable]:
    parts, names = saved.parts, saved.names
    if "formula" not in parts:
        return Design(names, names, parts["names"] is not None), Variable.of_column("y")
    used = np.flatnonzero(parts["factors"].any(axis=1)).tolist()
    variables = [_variable(saved, v) for v in used]
    terms = [
        {v: bool(code == 2) for v, code in enumerate(column[used]) if code}
        for column in parts["factors"].T
    ]
    if not parts["intercept"][0]:  # the first factor then has a dummy for every level
        first = next((term for term in terms if len(term) == 1 and variables[min(term)].levels), {})
        first.update(dict.fromkeys(first, True))
    ours, columns = expand(variables, terms)
    if [re.sub(r"[][]", "", name) for name in ours] != [
        re.sub(r"[][]", "", name) for name in names
    ]:
        raise InputError(
            f"The R model's columns, {listing(names)}, cannot be rebuilt from its formula. Refit "
            "it on the matrix from model.matrix(), and pass that matrix's columns to predict."
        )
    logical = {v for v, at in enumerate(used) if parts["kinds"][at] == "logical"}
    variables = [
        replace(v, levels=(False, True)) if at in logical else v for at, v in enumerate(variables)
    ]
    response = _response(saved)
    return Design(
        names, inputs_of(variables), True, tuple(variables), columns, parts["formula"][0]
    ), response


def read_r_model(path: PathLike, *, contrasts: Mapping[str, str] | None = None) -> Results:
    """Read a `MASS::lda` or `MASS::qda` object, as results that predict in Python. Needs R.

    `save` the results to use them where there is no R. An ``.rds`` file can run code when read,
    as a pickle can: it must come from someone you trust.

    Parameters
    ----------
    path : str or path
        Written by ``saveRDS(fit, path)``; a matrix or a formula fit.
    contrasts : mapping, optional
        "contr.sum", "contr.helmert" or "contr.SAS" by factor, where an error asks for it.
    """
    try:
        description, _ = RFile.at(path).call("describe", 600)
    except RUnavailable as error:
        raise UnavailableError(f"Reading an .rds file needs R. {explain(error)}") from None
    if description["package"][0] != "MASS" or description["preprocessed"][0]:
        raise InputError(f"{path} is not a bare MASS lda or qda model.")
    saved = MassModel.of(description["mass"], contrasts or {})
    parts, (design, response) = saved.parts, _design(saved)
    schema = Schema(response, parts["classes"], parts["counts"], design, "drop")
    no_rows = Note("a model read from R holds none.", "Pass rows to predict() or confusion().")
    training = Training(schema, Source(no_rows), parts["prior"], prior_given=True)
    estimate: object
    if "svd" in parts:
        kind = _registry.named("LDA from R")
        estimate = imported.SavedAxes(parts["means"], parts["scaling"], parts["svd"])
    else:
        kind = _registry.named("QDA from R")
        scalings = [np.ascontiguousarray(each) for each in np.moveaxis(parts["whiteners"], 2, 0)]
        estimate = imported.quadratic_estimate(
            parts["counts"], parts["means"], scalings, parts["ldet"]
        )
    notes = (Note(f"Read from R: {parts['call'][0]}"),)
    procedure = Procedure(kind.estimator_type())
    return results_of(kind, FitRecord(procedure, training, estimate, notes, training))

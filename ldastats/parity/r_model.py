"""Reading a saved MASS model into Python."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from formulaic.transforms.contrasts import HelmertContrasts, SumContrasts

from ldastats import _registry
from ldastats._checks import check_choice
from ldastats._core.rows import Array
from ldastats._data.design import Design
from ldastats._data.formula import Variable, inputs_of, known
from ldastats._data.formula.names import CONSTANTS, checked
from ldastats._data.formula.tree import Call, Column, Constant, Node, columns_of, walk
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
from ldastats.parity.in_r import poly_coding, poly_suffixes
from ldastats.parity.session import SESSION, RRefused, RUnavailable, explain

_NUMBERED = {"contr.sum": SumContrasts, "contr.helmert": HelmertContrasts}


class Coding(NamedTuple):
    """A factor's contrasts, R's suffixes for their columns, and their name if not R's default."""

    matrix: Array
    suffixes: list[str]
    unusual: str


@dataclass(frozen=True)
class Saved:
    """What mass.R's `describe` found in a file."""

    path: str
    parts: dict[str, Any]
    contrasts: Mapping[str, str]

    @classmethod
    def read(cls, path: PathLike, contrasts: Mapping[str, str] | None, timeout: float) -> "Saved":
        if not os.path.isfile(path):
            raise InputError(
                f"There is no file {os.fspath(path)}: write it in R with saveRDS(fit, file)."
            )
        try:
            parts = SESSION.call("describe", timeout, path=os.path.abspath(path))[0]
        except RRefused as error:
            raise InputError(
                f"{os.fspath(path)} is not a saved MASS lda or qda model: {error}. Write one with "
                "saveRDS(fit, file)."
            ) from None
        if parts["names"] == tuple(str(j + 1) for j in range(parts["means"].shape[1])):
            parts["names"] = None  # MASS numbers the columns of a matrix that has no names
        saved = cls(os.path.abspath(path), parts, contrasts or {})
        factors = [parts["variables"][v].strip("`") for v in saved.factors()]
        if unknown := [name for name in saved.contrasts if name not in factors]:
            raise InputError(
                f"contrasts names {listing(unknown)}, and the R model's factors are "
                f"{listing(factors) or 'none'}."
            )
        return saved

    @property
    def method(self) -> str:
        unknown = "not recorded" if "method" in self.parts["call"][0] else "moment"
        return str(self.parts.get("method", [unknown])[0])

    @property
    def sha256(self) -> str:
        return sha256(Path(self.path).read_bytes()).hexdigest()

    @property
    def names(self) -> tuple[str, ...]:
        return self.parts["names"] or tuple(
            f"x{j + 1}" for j in range(self.parts["means"].shape[1])
        )

    def levels(self, v: int) -> tuple[str, ...] | None:
        return ("FALSE", "TRUE") if self.parts["kinds"][v] == "logical" else self.parts["levels"][v]

    def coding(self, v: int) -> Coding:
        """A factor's contrasts, told from the column names and the means."""
        name, levels = self.parts["variables"][v], self.levels(v) or ()
        k, text = len(levels), f":{':'.join(self.names)}:"
        named = [j for j in range(k) if f":{name}{levels[j]}:" in text]
        ordered, chosen = self.parts["kinds"][v] == "ordered", self.contrasts.get(name.strip("`"))
        numbered = [j for j in range(k - 1) if levels[j] == str(j + 1)]
        if chosen is not None:
            return self._numbered(name, k, chosen)
        if f":{name}.L:" in text or (len(named) == k and ordered):
            return Coding(poly_coding(k), poly_suffixes(k - 1), "contr.poly" * (not ordered))
        if len(named) < k - 1 or named == numbered:
            return self._numbered(name, k, None)
        named = named[1 - k :]
        base = next(j for j in range(k) if j not in named)
        unusual = f"contr.treatment against {levels[base]!r}" * bool(base or ordered)
        return Coding(np.eye(k)[:, named], [levels[j] for j in named], unusual)

    def _numbered(self, name: str, k: int, chosen: str | None) -> Coding:
        """Contrasts whose columns R numbers, which their names therefore do not tell apart."""
        codings = {
            key: np.asarray(kind().get_coding_matrix(list(range(k))), float)
            for key, kind in _NUMBERED.items()
        }
        codings["contr.SAS"] = np.eye(k)[:, :-1]
        suffixes = [str(j + 1) for j in range(k - 1)]
        columns = [name + suffix for suffix in suffixes]
        possible = [key for key, coding in codings.items() if self._could_be(coding, columns)]
        checkable = set(columns) <= set(self.names) and self.method in ("moment", "mle")
        remedy = "Refit in R on the matrix from model.matrix(), and use that matrix's columns."
        if chosen is not None:
            check_choice("contrasts", chosen, list(codings))
            parts = {part for column in self.names for part in column.split(":")}
            if not set(columns) <= parts or (checkable and chosen not in possible):
                raise InputError(
                    f"The R model was not fitted with {chosen} for {name}: its columns or their "
                    "means rule that out. Leave it out of contrasts."
                )
            return Coding(codings[chosen], suffixes, f"{chosen} (as given)")
        if checkable and not possible:
            raise InputError(f"{name} has contrasts of its own, which MASS does not save. {remedy}")
        if len(possible) != 1:
            raise InputError(
                f"MASS does not save contrasts, and those of {name} cannot be told from the model. "
                f'Pass contrasts={{"{name}": "contr.sum"}}, or "contr.helmert" or "contr.SAS".'
            )
        return Coding(codings[possible[0]], suffixes, f"{possible[0]} (told from the means)")

    def unusual_contrasts(self) -> str:
        found = {self.parts["variables"][v]: self.coding(v).unusual for v in self.factors()}
        return "; ".join(f"{kind} for {name}" for name, kind in found.items() if kind)

    def _could_be(self, coding: Array, names: list[str]) -> bool:
        """Whether the class means imply a whole number of rows at each level under this coding."""
        if not set(names) <= set(self.names):
            return False
        means = self.parts["means"][:, [self.names.index(name) for name in names]]
        shares = np.linalg.solve(
            np.insert(coding, 0, 1, axis=1).T, np.insert(means, 0, 1, axis=1).T
        )
        rows = shares * self.parts["counts"]
        return bool(np.allclose(rows, np.abs(rows.round()), 0, 1e-6))

    def factors(self) -> list[int]:
        return [
            v
            for v in range(1, len(self.parts.get("variables", ())))
            if self.levels(v) and self.parts["factors"][v].any()
        ]

    def inputs(self) -> list[str]:
        """The columns that a formula's predictors are computed from."""
        used = np.flatnonzero(self.parts["factors"].any(axis=1))
        trees = [_expression(self.parts["trees"][v]) for v in used]
        return list(columns_of(Call("list", tuple(trees))))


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


def _response(saved: Saved) -> Variable:
    """The response, which is taken for a column of that name if it cannot be computed."""
    name = saved.parts["variables"][0]
    expression = _expression(saved.parts["trees"][0])
    if isinstance(expression, Call) and "factor" in expression.function:
        expression = expression.children[0]
    try:
        return _checked_variable(name, expression)
    except InputError:
        return Variable.of_column(name)


def _variable(saved: Saved, v: int) -> Variable:
    name = saved.parts["variables"][v]
    variable = _checked_variable(name, _expression(saved.parts["trees"][v]))
    if (levels := saved.levels(v)) and v in saved.factors():
        coding, suffixes, _ = saved.coding(v)
        return replace(variable, levels=levels, coding=coding, suffixes=tuple(suffixes))
    width = int(saved.parts["kinds"][v].partition("nmatrix.")[2] or 1)
    return replace(
        variable, suffixes=tuple(str(j + 1) for j in range(width)) if width > 1 else ("",)
    )


def _design(saved: Saved) -> tuple[Design, Variable]:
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
        saved = Saved.read(path, contrasts, 600)
    except RUnavailable as error:
        raise UnavailableError(f"Reading an .rds file needs R. {explain(error)}") from None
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

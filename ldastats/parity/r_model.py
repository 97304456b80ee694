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

from ldastats._checks import check_choice
from ldastats._core.linear import LinearFit
from ldastats._core.moments import Moments, triangle
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array
from ldastats._core.whiten import Whitener
from ldastats._data.design import Design, expand
from ldastats._data.expressions import Variable
from ldastats._data.formula import check_safe, inputs_of
from ldastats._data.sample import Schema, Source
from ldastats._io.writing import PathLike
from ldastats._messages import listing
from ldastats.exceptions import InputError, UnavailableError
from ldastats.models import LDA, QDA, LDAResults, QDAResults
from ldastats.models.lda_results import LinearEstimate
from ldastats.models.qda import QuadraticEstimate
from ldastats.parity.in_r import poly_coding, poly_suffixes
from ldastats.parity.session import SESSION, RRefused, RUnavailable, explain

_OPERATORS = {op: op for op in ["+", "-", "*", "/", ">", ">=", "<", "<=", "==", "!=", "&", "|"]} | {
    "^": "**",
    "%%": "%",
    "%/%": "//",
}
_NAMES = {"as.factor": "factor", "as.ordered": "ordered", "ceiling": "ceil", "(": "I"}
_PI, _FLAGS = {"pi": "np.pi"}, {"T": "True", "F": "False"}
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
        found: list[str] = []
        for v in np.flatnonzero(self.parts["factors"].any(axis=1)):
            _code(self.parts["trees"][v], found)
        return found


def _code(tree: dict[str, Any], inputs: list[str], constants: Mapping[str, str] = {}) -> str:
    """An R expression in the language of our formulas. Adds its columns to `inputs`.

    R saves no sign of whether T, F or pi is a column: where it stands decides, by `constants`.
    """
    if "column" in tree:
        if (name := tree["column"][0]) in constants:
            return constants[name]
        inputs += [name] * (name not in inputs)
        return f"_c{inputs.index(name)}"
    if "call" not in tree:
        value = tree["value"]
        if isinstance(value, dict):
            return (
                f"list({', '.join(f'{key}={_code(item, inputs)}' for key, item in value.items())})"
            )
        if isinstance(value, list):
            return f"[{', '.join(_code(item, inputs) for item in value)}]"
        kind = {"logical": bool, "character": str}.get(
            tree["kind"][0], lambda v: int(v) if v.is_integer() else float(v)
        )
        items = [kind(item) for item in np.ravel(value)] if value is not None else [None]
        return repr(items[0] if len(items) == 1 else items)
    name = tree["call"][0]
    args = [
        _code(arg, inputs, _PI | _FLAGS if at and name not in _OPERATORS else _PI)
        for at, arg in enumerate(tree["args"])
    ]
    if name in _OPERATORS:
        return f"({f' {_OPERATORS[name]} '.join(args) if len(args) == 2 else name + args[0]})"
    if name == "log" and len(args) == 2:
        return f"(log({args[0]}) / log({args[1]}))"
    keys = tree["keys"] or [""] * len(args)
    keys = ["" if key == "x" else key for key in keys]
    args = [f"{key}={arg}" if key else arg for key, arg in zip(keys, args, strict=True)]
    return f"{_NAMES.get(name, name)}({', '.join(args)})"


def _variable(saved: Saved, v: int) -> Variable:
    name = saved.parts["variables"][v]
    inputs: list[str] = []
    code = _code(saved.parts["trees"][v], inputs)
    variable = Variable(name, tuple(inputs), None if code == "_c0" else code)
    if v and saved.parts["factors"][v].any():
        check_safe([variable], "Compute that column in both languages, and refit in R with it.")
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
        return Design(names, names, parts["names"] is not None), Variable("y", ("y",))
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
    response = _variable(saved, 0)
    response = (
        response
        if len(response.inputs) != 1 or "factor(" not in (response.code or "")
        else replace(response, code=None)
    )
    return Design(
        names, inputs_of(variables), True, tuple(variables), columns, parts["formula"][0]
    ), response


def read_r_model(path: PathLike, *, contrasts: Mapping[str, str] | None = None) -> Any:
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
    counts, means, none = parts["counts"], parts["means"], np.zeros(len(design.names), bool)
    note = f"Read from R: {parts['call'][0]}"
    schema = Schema(response, parts["classes"], counts, design, "drop")
    source = Source("a model read from R holds none. Pass rows to predict() or confusion().")
    options = {"method": "imported", "tol": 1e-4, "shrinkage": None}
    if "svd" in parts:
        moments = Moments(counts, means, 0 * means, (np.zeros((0, len(none))),))
        whitener = Whitener(parts["scaling"], np.nan, none, none, 1)
        fit = LinearFit(moments.origin, moments.centred, whitener, parts["scaling"], parts["svd"])
        estimate = LinearEstimate(moments, moments.n - len(counts), fit, 0, False)
        return LDAResults(
            LDA._of(schema, source, parts["prior"]),
            options | {"cov_type": "nonrobust"},
            estimate,
            [note],
        )
    factors = [np.ascontiguousarray(factor) for factor in np.moveaxis(parts["whiteners"], 2, 0)]
    whiteners = tuple(
        Whitener(f, float(ldet), none, none, 1)
        for f, ldet in zip(factors, parts["ldet"], strict=True)
    )
    roots = tuple(
        triangle(np.linalg.inv(f)) * np.sqrt(n - 1) for f, n in zip(factors, counts, strict=True)
    )
    quadratic = QuadraticEstimate(
        Moments(counts, means, 0 * means, roots),
        counts - 1,
        QuadraticFit(means, 0 * means, whiteners),
        0 * counts,
    )
    return QDAResults(
        QDA._of(schema, source, parts["prior"]), options | {"pooling": 0.0}, quadratic, [note]
    )

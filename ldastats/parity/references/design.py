"""A formula as values for R, so that R builds its own design matrix from the raw columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import PolyContrasts

from ldastats._core.rows import Array
from ldastats._data.design import Design
from ldastats._data.formula import Variable, version1
from ldastats._data.formula.r_code import NotInR, as_r
from ldastats._data.formula.tree import Call, Column, Constant, Node, is_recoded_column, walk
from ldastats._data.formula.values import r_text
from ldastats._data.levels import factorize
from ldastats.exceptions import InputError
from ldastats.parity.engine.sides import TrainingData
from ldastats.parity.references.columns import column_payload, expression_payload


@dataclass(frozen=True)
class RDesign:
    """A formula as values for R, each row's class, and our name for each of R's columns."""

    payload: dict[str, object]
    codes: Array
    names: dict[frozenset[str], str]
    legend: tuple[str, ...]


class _Sent(NamedTuple):
    """A variable's tree, and R's suffixes for its columns with contrasts and with dummies."""

    tree: dict[str, object]
    suffixes: Sequence[str]
    full_suffixes: Sequence[str]


def poly_suffixes(count: int) -> list[str]:
    """R's names for polynomial contrasts."""
    return [".L", ".Q", ".C", *(f"^{degree}" for degree in range(4, count + 1))][:count]


def poly_coding(levels: int) -> Array:
    """R's `contr.poly`."""
    return np.asarray(PolyContrasts().get_coding_matrix(list(range(levels))), float)


def _joins_texts(variable: Variable) -> bool:
    sums = (
        node
        for node in walk(variable.expression)
        if isinstance(node, Call) and node.function == "+"
    )
    operands = (operand for call in sums for operand in call.arguments)
    return any(isinstance(operand, Column) and operand.kind == "text" for operand in operands)


def _as_written_in_r(variable: Variable) -> Node:
    """The variable as it was written, so that R learns any transform for itself."""
    if _joins_texts(variable):
        raise NotInR
    try:
        return as_r(
            variable.written if variable.meaning == "R" else version1.as_written(variable.written)
        )
    except InputError:
        raise NotInR from None


class _Sender:
    """Collects the columns that the variables need, under names that are safe in R."""

    def __init__(self, raw: pd.DataFrame) -> None:
        self.raw = raw
        self.columns: dict[str, object] = {}
        self.legend: dict[str, str] = {}

    def tree(self, node: Node, inputs: Sequence[str]) -> dict[str, object]:
        names = {name: f"c{self.raw.columns.get_loc(name) + 1}" for name in inputs}
        for name, in_r in names.items():
            if self.raw[name].dtype.kind in "cmM":
                raise NotInR
            self.columns[in_r] = column_payload(self.raw[name])
            self.legend[in_r] = f"column {name!r}"
        return expression_payload(node, names)

    def variable(self, number: int, variable: Variable) -> _Sent:
        levels, coding = variable.levels, variable.coding
        if levels is None or coding is None:
            width = len(variable.suffixes)
            suffixes = [str(column + 1) for column in range(width)] if width > 1 else [""]
            return _Sent(self.tree(_as_written_in_r(variable), variable.inputs), suffixes, suffixes)
        is_ordered = len(levels) > 1 and np.allclose(coding, poly_coding(len(levels)))
        if not is_ordered and not np.array_equal(coding, np.eye(len(levels))[:, 1:]):
            raise NotInR
        numbered = tuple(str(level + 1) for level in range(len(levels)))
        contrasts = poly_suffixes(len(levels) - 1) if is_ordered else numbered[1:]
        if is_recoded_column(variable.expression):
            name = f"f{number + 1}"
            codes = factorize(self.raw[variable.inputs[0]], "").recode(levels)
            self.columns[name] = {
                "codes": np.where(codes < 0, np.nan, codes + 1.0),
                "levels": numbered,
                "type": "ordered" if is_ordered else "factor",
            }
            self.legend[name] = f"{variable.name!r}, with its levels numbered"
            return _Sent({"column": name}, contrasts, numbered)
        # R writes 100000 as 1e+05, so a number is matched to its level as a number.
        in_r = tuple(level if isinstance(level, int | float) else r_text(level) for level in levels)
        arguments = {"levels": in_r, "labels": numbered, "ordered": bool(is_ordered)}
        keywords = tuple((name, Constant(value)) for name, value in arguments.items())
        node = Call("factor", (_as_written_in_r(variable),), keywords)
        return _Sent(self.tree(node, variable.inputs), contrasts, numbered)


def design_for_r(design: Design, training: TrainingData) -> tuple[RDesign | None, str]:
    """The formula for R, if it can be sent, and a sentence on who built the design matrix."""
    job, raw = training.job, training.raw
    if raw is None or design.formula is None or job.rows is not None:
        coded = ", with factors coded in Python" if design.variables else ""
        return None, f"R was given the numeric predictors{coded}."
    could_not = "R could not build its own design matrix"
    is_complete = raw.notna().all(axis=1).to_numpy()
    learns_by_weight = job.weights is not None and any(
        variable.learns for variable in design.variables
    )
    if is_complete.sum() != len(job.codes) or (learns_by_weight and not is_complete.all()):
        return None, f"{could_not}, as some weighted rows were dropped. It was given Python's."
    sender = _Sender(raw)
    sent = []
    for number, variable in enumerate(design.variables):
        try:
            sent.append(sender.variable(number, variable))
        except NotInR:
            cause = f"{variable.name} has no sure equivalent in R"
            return None, f"{could_not}: {cause}. It was given Python's."
    # R drops the incomplete rows for itself, so they need only some class, or none if they lack it.
    codes = np.where(raw[list(training.response_inputs)].isna().any(axis=1), np.nan, 1)
    codes[is_complete] = job.codes + 1.0
    names = {}
    for name, parts in zip(design.names, design.columns, strict=True):
        pieces = []
        for number, column, full in parts:
            suffixes = sent[number].full_suffixes if full else sent[number].suffixes
            pieces.append(f"v{number + 1}_{suffixes[column]}")
        names[frozenset(pieces)] = name
    terms = (":".join(f"v{number + 1}_" for number, _, _ in parts) for parts in design.columns)
    payload = {
        "columns": sender.columns,
        "variables": {f"v{number + 1}_": each.tree for number, each in enumerate(sent)},
        "terms": tuple(dict.fromkeys(terms)),
        "copies": job.weights if learns_by_weight else None,
    }
    legend = tuple(f"# {name} is {meaning}" for name, meaning in sender.legend.items())
    return RDesign(
        payload, codes, names, legend
    ), "R built its own design matrix from the raw columns."

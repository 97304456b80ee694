"""Migrating what release 0.1 stored: its saved models, its pickles and its recordings.

Version 1 held the fields of that release's own classes. Files and pickles are both brought to one
plain form, with a dict for each object, and from there to the records of version 2.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ldastats._data.formula import Variable, version1
from ldastats._data.reading import Reading
from ldastats._data.sample import RowsLost, Sample
from ldastats._io.records.fields import Fields, Record
from ldastats._io.records.notes import note_record
from ldastats._io.records.schema import variable_record
from ldastats.exceptions import InputError, Note

# Nothing in version 1 was checked or typed, so its parts are read as they come.
Old = Any

_TOTALS = {"Training": "training", "Leave-one-out": "leave_one_out"}


def decoded(value: Old) -> Old:
    """The plain form of a file's content. Lists become tuples."""
    if isinstance(value, list):
        return tuple(map(decoded, value))
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return float(value["$float"])
    if "$pairs" in value:
        return dict(decoded(value["$pairs"]))
    if "$array" in value:
        cells = [cell["$float"] if isinstance(cell, dict) else cell for cell in value["values"]]
        stored = Fields({"array": {**value, "values": cells}})
        array = stored.array("array", *[None] * len(value["shape"]), finite=False)
        return array.astype({"f": float, "i": np.int64, "b": bool}[value["$array"]])
    return {key: decoded(item) for key, item in value.items()}


def unpickled(value: Old) -> Old:
    """The plain form of the objects in a pickle."""
    if isinstance(value, list | tuple) and type(value) in (list, tuple):
        return tuple(map(unpickled, value))
    if type(value) is dict:
        return {key: unpickled(item) for key, item in value.items()}
    if not type(value).__module__.startswith("ldastats."):
        return value
    return {"$type": type(value).__name__, **unpickled(vars(value))}


def _note(text: Old) -> Record:
    return note_record(Note(Fields({"note": text}).text("note")))


def _variable(old: Old) -> Record:
    stored = Fields(old)
    inputs = stored.texts("inputs")
    variable = Variable.of_column(inputs[0])
    if stored.has("code"):
        code = stored.text("code")
        try:
            expression = version1.expression_of(code, inputs, stored.part("state").record)
            written = version1.expression_of(code, inputs, {})
        except InputError:
            raise InputError(
                f"The formula's {stored.text('name')} would run code that no fit can have written.",
                "Fit the model again, and save it.",
            ) from None
        variable = Variable(old["name"], written, expression, meaning="version 1")
    record = variable_record(replace(variable, name=old["name"], levels=old["levels"]))
    rowwise = old.get("rowwise", True)
    return record | {"coding": old["coding"], "suffixes": old["suffixes"], "rowwise": rowwise}


def schema_record(old: Old) -> Record:
    """The record of a version 1 schema."""
    design = old["design"]
    return {
        **{
            name: old[name] for name in ("classes", "counts", "missing", "dropped", "whole_weights")
        },
        "response": _variable(old["response"]),
        "design": {
            **{name: design[name] for name in ("names", "layout", "named", "formula", "columns")},
            "variables": [_variable(variable) for variable in design["variables"]],
        },
        "notes": [_note(text) for text in old["notes"]],
        "reading": Reading(marks=tuple(old.get("marks", ()))).to_record(),
    }


def _whitener(old: Old) -> Record:
    return {**old, "kind": "shrunk" if old["$type"] == "ShrunkWhitener" else "plain"}


def _linear(old: Old, is_imported: bool, kept: Old) -> Record:
    fit = old["fit"]
    if is_imported:
        return {"means": old["moments"]["shift"], "scaling": fit["scaling"], "svd": fit["svd"]}
    jackknife = kept.get("jackknife")
    return {
        **{name: old[name] for name in ("moments", "divisor", "shrinkage", "separating")},
        **{name: fit[name] for name in ("scaling", "svd")},
        "whitener": _whitener(fit["whitener"]),
        "jackknife": jackknife["values"] if isinstance(jackknife, Mapping) else None,
    }


def _estimate(model: str, old: Old, options: Old, kept: Old) -> Record:
    if model == "LDA":
        return _linear(old, options["method"] == "imported", kept)
    if model == "QDA":
        whiteners = [_whitener(each) for each in old["fit"]["whiteners"]]
        return {**old, "whiteners": whiteners, "pooling": options["pooling"]}
    if model == "MultinomialLogit":
        return {
            **old,
            "whitener": _whitener(old["whitener"]),
            "covariance": old["covariance"] and old["covariance"]["values"],
        }
    if model == "LeastSquaresClassifier":  # its rank was not kept, but constant columns show
        return {**old, "rank": int(np.any(old["affine"]["slopes"], axis=1).sum())}
    return old


def fit_record(content: Old) -> Record:
    """The record of a fitted model, from the plain form of version 1's."""
    model = content["model"]
    options = dict(content["options"])
    is_imported = options.get("method") == "imported"
    kept = dict(content["kept"])
    totals = {
        _TOTALS.get(name, name): {"unavailable": _note(total)} if isinstance(total, str) else total
        for name, total in kept.items()
        if name != "jackknife"
    }
    return {
        "model": f"{model} from R" if is_imported else model,
        "schema": schema_record(content["schema"]),
        **{name: content[name] for name in ("prior", "prior_given", "selected")},
        "selection": None,
        "options": {} if is_imported else options,
        "estimate": _estimate(model, content["estimate"], options, kept),
        "notes": [_note(text) for text in content["notes"]],
        "totals": totals,
    }


def source_record(source: object) -> Record:
    """The record of a version 1 pickle's rows."""
    old = vars(source)
    if isinstance(source, Sample):
        try:
            return {**old, "kind": "memory", "x": source.sample("A pickle").x[:]}
        except RowsLost:
            return {"kind": "none", "reason": _note("they had changed when the model was pickled.")}
    statistics = unpickled(old["statistics"])
    if "parts" in old:
        return {"kind": "dask", "parts": old["parts"], "statistics": statistics}
    return {"kind": "none", "reason": _note(old["reason"]), "statistics": statistics}


def tally_record(tally: object) -> Record:
    """The record of the rows that a version 1 estimator's `partial_fit` had seen."""
    old = unpickled(tally)
    statistics = old["statistics"]
    classes = statistics["response"]
    return {
        "response": classes["name"],
        "classes": classes["labels"],
        "rows": classes["counts"],
        "names": [variable["name"] for variable in statistics["plan"]["variables"]],
        "moments": statistics["moments"],
        "by_class": statistics["by_class"],
        "weightless": old["weightless"],
        "weights": old["weights"] or "none",
    }

"""Asking an object of any release the same questions, and comparing the answers."""

import copy
import inspect
import numbers
import warnings

import numpy as np
import pandas as pd

from tests.formats.cases import DATA, ROWS, X

PREDICTIONS = [
    *(f"it.predict(rows, {which!r})" for which in ("log_posterior", "class", "scores")),
    "it.predict(rows[3:4], 'log_posterior')",
    "it.predict(ROWS[X].to_numpy(), 'log_posterior')",
    "it.predict(DATA, 'log_posterior')[:3]",
    "it.params",
    "it.confusion().table",
]
SUMMARIES = ["it.summary().frames", "it.summary(full=True).frames"]
WITH_ARGUMENTS = [
    *(f"it.predict(rows, method={method!r})" for method in ("predictive", "debiased", "bayes")),
    "it.predict(rows, prior='equal', dimen=1)",
    "it.confusion(exog=rows).table",
    "it.kfold(3).posterior",
    "it.loo().posterior",
    "it.fit().predict(rows)",
    "it.model.fit().predict(rows)",
    "it.get_prediction(rows).summary_frame()",
    "it.predict(ROWS[X])",
    "it.predict_proba(ROWS[X])",
    "it.decision_function(ROWS[X])",
    "it.transform(ROWS[X])",
    "it.results_.summary().frames",
    "it.results_.kfold(3).posterior",
    "copy.deepcopy(it).partial_fit(DATA[X][30:], DATA['y'][30:]).predict_proba(ROWS[X])",
    "copy.deepcopy(it).fit(DATA[X], DATA['y']).predict_proba(ROWS[X])",
]


def members(subject, prefix="it"):
    """A question for each public attribute, and for each method that takes no arguments."""
    for name in sorted(object.__dir__(subject)):
        if name.startswith(("_", "plot", "set_", "as_", "get_metadata")):
            continue
        is_method = inspect.isroutine(inspect.getattr_static(subject, name, None))
        yield f"{prefix}.{name}()" if is_method else f"{prefix}.{name}"


def _cell(value):
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(f"{value:.10g}")
    return None if value is None or value is pd.NA else str(value)


def plain(value):
    """An answer in JSON's types. An object that is no table or number is known by its class."""
    if type(value).__module__.startswith("dask"):
        value = value.compute()
    if isinstance(value, pd.Series):
        value = value.to_frame()
    if isinstance(value, pd.DataFrame):
        axes = {"index": plain(value.index), "columns": plain(value.columns)}
        return {**axes, "cells": plain(value.to_numpy(object))}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tvalues") and not hasattr(value, "summary"):
        return plain([value.params, value.pvalues, value.conf_int()])
    if type(value).__repr__ is object.__repr__ or hasattr(value, "summary") or callable(value):
        lineage = [kind.__name__ for kind in type(value).__mro__]
        return "Evaluation" if "Evaluation" in lineage else lineage[0]  # kfold gives a subclass
    return plain(value.frames) if hasattr(value, "frames") else _cell(value)


def ask(subject, question):
    names = {"it": subject, "rows": ROWS.copy(), "ROWS": ROWS, "DATA": DATA, "X": X, "copy": copy}
    with warnings.catch_warnings(action="ignore"):
        answer = plain(eval(question, names))
    assert names["rows"].equals(ROWS), "the caller's rows were changed"
    return answer


def answers(subject, questions):
    """The answers to those of the questions that this object can answer."""
    given = {}
    for question in questions:
        try:
            given[question] = ask(subject, question)
        except (ValueError, TypeError, AttributeError, LookupError, NotImplementedError):
            continue
    return given


def differences(actual, expected, path=""):
    """Where an answer is not the expected one. It may have more keys, such as a new table."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, item in expected.items():
            yield from differences(actual.get(key, "(absent)"), item, f"{path}[{key!r}]")
    elif isinstance(expected, list) and isinstance(actual, list) and len(actual) == len(expected):
        for position, pair in enumerate(zip(actual, expected, strict=True)):
            yield from differences(*pair, f"{path}[{position}]")
    elif isinstance(expected, float) and isinstance(actual, int | float):
        if not np.isclose(actual, expected, rtol=1e-8, atol=1e-9, equal_nan=True):
            yield f"{path} is {actual}, and was {expected}"
    elif actual != expected or isinstance(actual, bool) != isinstance(expected, bool):
        yield f"{path} is {actual!r:.200}, and was {expected!r:.200}"


def changes(subject, expected):
    """The first difference in each answer that has one."""
    found = []
    for question, answer in expected.items():
        try:
            found += list(differences(ask(subject, question), answer, question))[:1]
        except Exception as error:
            found.append(f"{question} raises {error!r:.300}")
    return found

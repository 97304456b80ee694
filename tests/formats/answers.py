"""Asking an object of any release the same questions, and comparing the answers."""

import copy
import numbers
import re
import warnings

import numpy as np
import pandas as pd

from tests.formats.cases import DATA, ROWS, X

# Only what the manual documents, and what is stored or follows from it by a fixed definition.
# Intervals, default events and wording may improve, so tables of them need only be given.
PREDICTIONS = [
    *(f"it.predict(ROWS, {which!r})" for which in ("log_posterior", "class", "scores")),
    "it.predict(ROWS[3:4], 'log_posterior')",
    "it.predict(ROWS[X].to_numpy(), 'log_posterior')",
    "it.predict(DATA, 'log_posterior')[:3]",
    "it.params",
    "it.confusion().table",
]


def attributes(names, of="it"):
    return [f"{of}.{name}" for name in names.split()]


PRINTS = "len(it.summary().as_text()) > 99"
MODEL = [
    *attributes("classes exog_names formula remark"),
    "np.asarray(it.exog)",
    "np.asarray(it.endog)",
    "it.fit().predict(ROWS, 'class')",
]
FIT = [
    *PREDICTIONS,
    *attributes("classes nobs n_dropped counts prior remark tuning method cov_type baseline"),
    *attributes("shrinkage rank means scaling svd pooled_cov covariances ldet bse"),
    *attributes("converged llf history updates margin bound separable"),
    "it.predict(ROWS, method='predictive')",
    "it.predict(ROWS, prior='equal', dimen=1)",
    "stored_counts(it.summary())",
    "len(it.summary(full=True).as_text()) > 99",
]
FIT_WITH_ROWS = [
    *FIT,
    *(re.sub(r"\bit\b", "it.model", question) for question in MODEL),
    "it.predict(which='class')",
]
CONFUSION = attributes("table abstained unclassified nobs accuracy kappa mean_cost")
EVALUATION = [
    *attributes("title classes posterior predicted log_loss brier auc folds"),
    *(re.sub(r"\bit\b", "it.confusion()", question) for question in CONFUSION),
    "[run.posterior for run in it.runs]",
    "it.cutoff('top').posterior",
    "len(it.roc('top')) > 1",
    "len(it.calibration('top')) > 1",
    "it.measures('top').loc['accuracy', 'estimate']",
    PRINTS,
]
FORMATS = [f"len(it.as_{form}()) > 20" for form in ("text", "html", "csv")]
# By the name of a class, or of one of its bases. The first that fits is taken.
QUESTIONS = {
    "BaseEstimator": [
        *attributes("classes_ coef_ intercept_ feature_names_in_ results_.nobs results_.means"),
        *attributes("prior shrinkage pooling pca n_components"),
        *(f"it.{method}(ROWS[X])" for method in ("predict", "predict_proba", "transform")),
        "it.decision_function(ROWS[X])",
        "len(it.results_.summary().as_text()) > 99",
        "copy.deepcopy(it).partial_fit(DATA[X][30:], DATA['y'][30:]).predict_proba(ROWS[X])",
        "copy.deepcopy(it).fit(DATA[X], DATA['y']).predict_proba(ROWS[X])",
    ],
    "Classifier": MODEL,
    "Model": MODEL,
    "Evaluation": EVALUATION,
    "Confusion": [*CONFUSION, "len(it.accuracy_interval())", PRINTS],
    "Cutoff": attributes("positive posterior threshold sensitivity specificity confusion.table"),
    "Bootstrap": [*attributes("measures selected resamples failed seed"), "it.conf_int().shape"],
    "PermutationTest": [*attributes("observed null pvalues"), PRINTS],
    "Stepwise": [*attributes("selected history steps"), "it.model.fit().params", PRINTS],
    "Equation": [*attributes("params bse tvalues pvalues nobs"), "it.conf_int()"],
    "DiscriminantEquation": [
        *attributes("coefficients constant sectioning_point below above centroids"),
        "len(str(it)) > 20",
    ],
    "Prediction": [*attributes("log_odds log_odds_se posterior"), "it.summary_frame().shape"],
    "Summary": [*attributes("frames notes"), "[table.title for table in it.tables]", *FORMATS],
    "SummaryTable": [*attributes("title notes data"), *FORMATS],
    "Report": [
        *attributes("verdict differences"),
        "bool(it)",
        *(f"len(it.as_{form}()) > 999" for form in ("html", "markdown", "json")),
    ],
    "DataFrame": ["it"],
    "Note": ["str(it)", *attributes("problem remedy")],
    "Exception": ["str(it)"],
    "object": FIT_WITH_ROWS,
}


def questions_for(subject):
    lineage = [kind.__name__ for kind in type(subject).__mro__]
    return next(questions for name, questions in QUESTIONS.items() if name in lineage)


def stored_counts(summary):
    """The numbers of a summary's confusion tables, by their titles."""
    frames = summary.frames.items()
    return {title: frame.to_numpy() for title, frame in frames if title.endswith("confusion")}


def _cell(value):
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(f"{value:.10g}")
    return None if value is None or value is pd.NA else str(value)


def plain(value):
    """An answer in JSON's types."""
    if type(value).__module__.startswith("dask"):
        value = value.compute()
    if isinstance(value, pd.Series):
        value = value.to_frame("values")
    if isinstance(value, pd.DataFrame):
        columns = {str(name): plain(cells.to_numpy(object)) for name, cells in value.items()}
        return {"index": plain(value.index), "columns": columns}
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | pd.Index):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return _cell(value)


def ask(subject, question):
    names = {"it": subject, "ROWS": ROWS.copy(), "DATA": DATA, "X": X}
    names |= {"copy": copy, "np": np, "stored_counts": stored_counts}
    with warnings.catch_warnings(action="ignore"):
        return plain(eval(question, names))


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

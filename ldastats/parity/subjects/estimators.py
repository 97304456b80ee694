"""An estimator or a Pipeline as the subject of an audit, judged by its own methods' output."""

import pickle
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from hashlib import sha256
from importlib import metadata
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.moments import accumulate
from ldastats._data.columns import check_columns
from ldastats._data.containers import has_names, library
from ldastats._data.design import Design
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.models import LDA, Results
from ldastats.parity.engine.answers import (
    Answers,
    axis_names,
    class_terms,
    coefficients,
    table,
    texts,
)
from ldastats.parity.engine.fingerprints import of_text
from ldastats.parity.engine.job import Job, ModelName
from ldastats.parity.engine.sides import Fingerprint, Subject, TrainingData
from ldastats.parity.subjects.outputs import OutputReader
from ldastats.parity.subjects.plain import called
from ldastats.parity.subjects.request import AuditRequest
from ldastats.parity.subjects.results import conditioning, of_results

# scikit-learn's conventions are attributes that an object may or may not have.
Estimator = Any


def _fingerprint(estimator: Estimator) -> Fingerprint:
    try:
        return Fingerprint(sha256(pickle.dumps(estimator, 4)).hexdigest(), "the estimator's pickle")
    except Exception:  # such as a lambda in a Pipeline
        return Fingerprint(
            of_text(repr(estimator)), "the estimator's description, as it has no pickle"
        )


def _title(estimator: Estimator) -> str:
    name = type(estimator).__name__
    if hasattr(estimator, "steps"):
        name += f" ({', '.join(type(step).__name__ for _, step in estimator.steps)})"
    if library(estimator) == "sklearn":
        return f"scikit-learn {metadata.version('scikit-learn')} {name}"
    return name


def _as_it_takes(estimator: Estimator, rows: pd.DataFrame) -> object:
    """Its own columns by name, an array if it was fitted to one, or else the rows as they are."""
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None:
        check_columns(names, rows.columns)
        return rows[list(names)].copy()
    count = getattr(estimator, "n_features_in_", None)
    if count is None:
        return rows.copy()
    if count != rows.shape[1]:
        raise InputError(
            (Option("exog"), f" has {rows.shape[1]} columns, and the model was fitted on {count}."),
            "Give those columns alone, in that order.",
        )
    return rows.to_numpy()


def _scorer(estimator: Estimator) -> Callable[[tuple[str, ...], pd.DataFrame], Answers]:
    """What gives the output of the estimator's own methods, for some classes and rows."""
    methods = [name for name in ("predict", "predict_proba") if hasattr(estimator, name)]
    readers = {name: OutputReader(f"The output of {name}") for name in methods}

    def score(classes: tuple[str, ...], rows: pd.DataFrame) -> Answers:
        if not len(rows):  # which scikit-learn refuses
            return {
                "posterior": table(np.zeros((0, len(classes))), None, classes),
                "class": table(np.zeros(0, object)),
            }
        answers: Answers = {}
        for name, read in readers.items():
            output = called(getattr(estimator, name), _as_it_takes(estimator, rows), f"Its {name}")
            answers |= read(output, rows, classes)
        return answers

    return score


def _check_fitted(estimator: Estimator) -> None:
    is_scikit_learn = any(
        base.__module__.startswith("sklearn.") for base in type(estimator).__mro__
    )
    if (
        library(estimator) in ("sklearn", "ldastats")
        and is_scikit_learn
        and not hasattr(estimator, "classes_")
    ):
        raise InputError(
            f"This {type(estimator).__name__} is not fitted.", "Audit what its .fit() returns."
        )


def of_estimator(estimator: Estimator, request: AuditRequest) -> Subject:
    """Anything with `predict_proba` or `predict`, with its parameters if it is an LDA or a QDA."""
    _check_fitted(estimator)
    results = getattr(estimator, "results_", None)
    if isinstance(results, Results):
        return _of_our_estimator(estimator, results, request)
    if request.has_options:
        options = (Option("prior"), ", ", Option("dimen"), " or ", Option("method"))
        raise InputError(("An estimator's predict has no ", *options, "."), "Leave them out.")
    rows = request.rows()
    names = getattr(estimator, "feature_names_in_", None)
    if (
        rows is not None
        and names is not None
        and not has_names(request.exog)
        and len(names) == rows.shape[1]
    ):
        rows = rows.set_axis(list(names), axis=1)
    own_classes = texts(estimator.classes_) if hasattr(estimator, "classes_") else None
    subject = Subject(
        title=_title(estimator),
        fingerprint=_fingerprint(estimator),
        scorer=lambda classes: partial(_scorer(estimator), own_classes or classes),
        rows=rows,
        actual=request.actual(),
        has_names=names is not None or has_names(request.exog),
        classes=own_classes,
        inputs=None if names is None else texts(names),
        is_a_fit=hasattr(estimator, "fit"),
        settings={"Model": type(estimator).__name__},
    )
    is_gaussian = all(
        hasattr(estimator, name) for name in ("means_", "priors_", "decision_function")
    )
    return (
        _with_parameters(subject, estimator, request)
        if is_gaussian and rows is not None
        else subject
    )


def _of_our_estimator(estimator: Estimator, results: Results, request: AuditRequest) -> Subject:
    """Its results give the parameters. Its own methods give the predictions, even if overridden."""
    subject = of_results(results, request)
    subject = replace(subject, title=f"{type(estimator).__name__}, an {subject.title}")
    is_stock = library(estimator) == "ldastats" and not {"predict", "predict_proba"} & set(
        vars(estimator)
    )
    if is_stock:
        return subject
    if request.has_options:
        raise InputError(
            "This estimator has a predict of its own.", "Leave out prior, dimen and method."
        )
    design = results.fit_record.schema.design
    classes = texts(estimator.classes_)
    by_its_methods = _scorer(estimator)

    def score(rows: pd.DataFrame) -> Answers:
        return by_its_methods(classes, design.frame(rows))

    return replace(
        subject, scorer=lambda _: score, fingerprint=_fingerprint(estimator), results=None
    )


def _with_parameters(subject: Subject, estimator: Estimator, request: AuditRequest) -> Subject:
    """Add the parameters of scikit-learn's LDA or QDA, and with `endog` the job that refits it."""
    assert subject.rows is not None
    assert subject.classes is not None
    model: ModelName = "lda" if hasattr(estimator, "coef_") else "qda"
    classes = subject.classes
    _as_it_takes(estimator, subject.rows)
    names = subject.inputs or texts(subject.rows.columns)
    design = Design(names, names, subject.inputs is not None)
    x = design.matrix(subject.rows[list(names)])[:]
    parameters = {
        "prior": table(estimator.priors_, classes),
        "means": table(estimator.means_, classes, names),
    }
    solver = getattr(estimator, "solver", "svd")
    if model == "lda":
        params = np.vstack([estimator.intercept_, estimator.coef_.T])
        first_class = [(0, 0), (int(len(classes) == 2), 0)]  # for two classes it has one column
        parameters["params"] = coefficients(np.pad(params, first_class), names, classes)
    if model == "lda" and solver == "svd":
        scaling = estimator.scalings_[:, : len(classes) - 1]
        parameters["scaling"] = table(scaling, names, axis_names(scaling.shape[1]))
    if model == "qda":
        spectra = zip(estimator.rotations_, estimator.scalings_, strict=True)
        covariances = np.vstack([axes * variances @ axes.T for axes, variances in spectra])
        parameters["covariances"] = table(covariances, class_terms(classes, names), names)
    settings = {
        "Model": model.upper(),
        "Method": f"solver {solver}",
        "Priors": "class shares" if estimator.priors is None else "given",
        "tol": f"{estimator.tol:g}",
        "Missing rows": "refused",
        "Ties": "first class",
    }
    shrinkage = getattr(estimator, "shrinkage", None) or getattr(estimator, "reg_param", None)
    if shrinkage:
        settings["Shrinkage"] = str(shrinkage)
    sd = pd.DataFrame(x, columns=names).std(ddof=0)
    subject = replace(
        subject, model=model, parameters=parameters, sd=sd, design=design, settings=settings
    )
    if subject.actual is None or np.isnan(x).any():
        return subject
    training = LDA(subject.actual.array, x, check_totals=False).training
    codes = pd.Index(classes).get_indexer(texts(training.classes))[training.codes]
    if len(training.classes) != len(classes) or codes.min() < 0:
        raise InputError(
            (
                Option("endog"),
                f" has classes {listing(training.classes)}, and the model {listing(classes)}.",
            ),
            "Pass its training data.",
        )
    prior = None if estimator.priors is None else np.asarray(estimator.priors_, dtype=float)
    job = Job(model, classes, names, x, codes, prior=prior, options={"method": "moment"})
    sd, condition = conditioning(accumulate(x, codes, len(classes)), names, 1e-4)
    return replace(subject, sd=sd, condition=condition, training=TrainingData(job))

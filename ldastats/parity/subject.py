"""The Python side of a comparison: a fitted ldastats or scikit-learn model, and its data."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from hashlib import sha256
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import log_softmax

from ldastats._core.moments import Moments, accumulate
from ldastats._core.robust import ENUMERATED
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations, reciprocal
from ldastats._data import assembly, intake
from ldastats._data.alignment import Given
from ldastats._data.containers import as_frame
from ldastats._data.design import Design
from ldastats._data.frames import is_number, numbers
from ldastats._data.sample import Sample
from ldastats._data.schema import Schema
from ldastats._messages import collected_warnings, listing
from ldastats.exceptions import InputError, UnavailableError
from ldastats.models import LDA, LDAResults, QDAResults
from ldastats.parity.in_r import RDesign, r_design
from ldastats.parity.job import (
    Answers,
    Job,
    answers_of,
    axis_names,
    coefficients,
    decided,
    table,
    texts,
)


@dataclass(frozen=True)
class Subject:
    """A model's answers, and the `job` that refits it, or the `obstacle` to a refit in MASS.

    `frame` and `matrix` are the input columns and the predictors of the rows that were scored.
    """

    title: str
    model: str
    answers: Answers
    sd: pd.Series
    condition: float
    design: Design
    settings: dict[str, str]
    rule: dict[str, Any] = field(default_factory=dict)
    job: Job | None = None
    obstacle: str = ""
    r_design: RDesign | None = None
    frame: pd.DataFrame | None = None
    matrix: Array | None = None
    actual: Array | None = None
    data: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    results: Any = None


def _conditioning(moments: Moments, names: Any, tol: float) -> tuple[pd.Series, float]:
    root = moments.within
    sd = deviations(root, moments.n, moments.magnitude)
    values = np.linalg.svd(root * reciprocal(sd) / np.sqrt(moments.n), compute_uv=False)
    ratio = values.max(initial=0) / values[values > tol].min(initial=np.inf)
    return pd.Series(sd, texts(names)), float(
        max(ratio, (moments.magnitude * reciprocal(sd)).max())
    )


def _digest(column: pd.Series) -> str:
    """The same for the same values, whatever their dtype, index or platform."""
    if is_number(column.dtype):
        return sha256(
            np.nan_to_num(numbers(column) + 0.0, nan=np.inf).astype("<f8").tobytes()
        ).hexdigest()
    return sha256("\0".join(decided(column).iloc[:, 0]).encode()).hexdigest()


def _combined(columns: dict[str, str]) -> str:
    return sha256(repr(sorted(columns.items())).encode()).hexdigest()


def _scored(frame: pd.DataFrame) -> dict[str, Any]:
    digest = _combined({str(name): _digest(column) for name, column in frame.items()})
    return {"scored": f"{len(frame):,}; SHA-256 {digest}"}


def _describe(schema: Schema, rows: Sample, job: Job) -> dict[str, Any]:
    """The data's fingerprints and shape. Raw columns are hashed, since `log` varies by platform."""
    design = schema.design
    frame = pd.DataFrame(job.x, columns=job.names) if rows.raw is None else rows.raw
    columns = {
        name: _digest(frame[name])
        for name in frame.columns
        if rows.raw is None or name in design.inputs
    }
    columns["(class)"] = _digest(pd.Series(np.array(job.classes, dtype=object)[job.codes]))
    if job.weights is not None:
        columns["(weights)"] = _digest(pd.Series(job.weights))
    factors = {
        v.name: f"levels {listing(v.levels, 12)}; columns {listing(v.suffixes, 4)}"
        for v in design.variables
        if v.levels is not None
    }
    return {
        "sha256": _combined(columns),
        "columns": columns,
        "read": len(job.codes) + len(rows.dropped),
        "dropped": len(rows.dropped),
        "factors": factors,
    }


def _is_regularised(res: Any) -> bool:
    return bool(np.any(res.shrinkage) or getattr(res.fit_record.estimate, "pooling", 0))


def _obstacle(res: Any, job: Job) -> str:
    if _is_regularised(res):
        return "MASS has no shrinkage or pooling, so it cannot refit this model."
    if not res.fit_record.schema.whole_weights:
        return "MASS has no weights, and fractional ones cannot be given to it as repeated rows."
    sizes = [res.nobs] if job.model == "lda" else res.counts
    if job.method == "mve" and any(comb(int(n), len(job.names) + 1) >= ENUMERATED for n in sizes):
        return (
            'On this many rows method="mve" draws subsets at random, so no two programs '
            "agree exactly."
        )
    return ""


def _rule(res: Any, prior: Any, dimen: int | None, method: str) -> dict[str, Any]:
    if method in ("bayes", "unbiased"):
        raise InputError(
            f'MASS has no method="{method}": audit "plug-in", "predictive" or "debiased".'
        )
    resolved = res.fit_record.rule(prior, dimen, method).prior
    given = {"prior": None if prior is None else resolved, "dimen": dimen, "method": method}
    return {key: value for key, value in given.items() if value is not None}


def _settings(model: str, method: str, divisor: str, priors: str) -> dict[str, str]:
    return {"Model": model, "Method": method, "Divisor": divisor, "Priors": priors}


def divisor_text(model: str, method: str) -> str:
    linear = model == "lda"
    texts = {"moment": "n - K" if linear else "n_k - 1", "mle": "n" if linear else "n_k"}
    return texts.get(method, "robust" if method in ("t", "mve") else "not recorded")


def of_results(res: Any, endog: Any, exog: Any, loo: bool, **predict: Any) -> Subject:
    """An ldastats fit. `exog` is rows to score; with classes, a rowless model's training rows."""
    schema, design, rule = (
        res.fit_record.schema,
        res.fit_record.schema.design,
        _rule(res, **predict),
    )
    model = "lda" if isinstance(res, LDAResults) else "qda"
    own = new = frame = matrix = None
    data = {}
    with suppress(UnavailableError):
        own = res.fit_record.training.source.sample("An audit")
    if exog is not None:
        frame = design.frame(exog)
        intake.refuse_missing(frame)
        matrix, data = design.matrix(frame)[:], _scored(frame)
        if endog is not None or set(schema.response.inputs) <= set(as_frame(exog).columns):
            new = assembly.labelled(replace(schema, missing="drop"), Given(endog, exog))
            if len(new.dropped):
                raise InputError(
                    f"The class is missing at index {listing(new.dropped)}: drop such rows first."
                )
    elif endog is not None:
        raise InputError("endog needs its rows: pass exog too.")
    elif own is not None:
        matrix = own.x[:]
        whole = own.raw is not None and len(complete := own.raw.dropna()) == len(matrix)
        frame = complete if whole else pd.DataFrame(matrix, own.index, design.names)
    loo = (
        loo
        and own is not None
        and exog is None
        and res.method in ("moment", "mle")
        and not _is_regularised(res)
        and schema.whole_weights
    )
    answers = answers_of(res, exog, rule, loo, rows=matrix is not None)
    estimator, estimate = res.fit_record.estimator, res.fit_record.estimate
    options = {"method": res.method, "tol": getattr(estimator, "tol", 1e-4)}
    if res.method == "t":
        options["nu"] = estimator.degrees_of_freedom
    if res.method == "mve":
        options["seed"] = estimator.random_seed
    if hasattr(estimate, "moments"):
        sd, condition = _conditioning(estimate.moments, design.names, options["tol"])
    else:  # read from R, which keeps no spread
        sd = pd.Series(reciprocal(np.linalg.norm(answers["scaling"], axis=1)), texts(design.names))
        condition = 0.0
    settings = _settings(
        model.upper(),
        res.method,
        divisor_text(model, res.method),
        "given" if res.fit_record.training.prior_given else "class shares",
    )
    settings |= {"tol": f"{options['tol']:g}", "Baseline": str(getattr(res, "baseline", "none"))}
    settings |= {
        "Missing rows": {"drop": "dropped", "raise": "refused"}[schema.missing],
        "Ties": "first class",
    }
    if _is_regularised(res):
        amounts = {"shrinkage": estimator.shrinkage, "pooling": getattr(estimate, "pooling", 0)}
        settings["Shrinkage"] = ", ".join(f"{key}={v}" for key, v in amounts.items() if v)
    rows, actual = own or new, new if exog is not None else own
    subject = Subject(
        f"ldastats {model.upper()} of {schema.response.name}",
        model,
        answers,
        sd,
        condition,
        design,
        settings,
        rule,
        frame=frame,
        matrix=matrix,
        actual=None if actual is None else actual.codes,
        data=data,
        results=res,
    )
    if rows is None or res.method == "imported":
        why = (
            "This model holds no training rows for R to refit: pass endog= and exog=, or r_model=."
        )
        return replace(
            subject,
            obstacle=why if rows is None else "This model was read from R: audit it with r_model=.",
        )
    prior = res.prior.to_numpy() if res.fit_record.training.prior_given else None
    scored = matrix if own is not None and exog is not None else None
    job = Job(
        model,
        texts(schema.classes),
        design.names,
        rows.x[:],
        rows.codes,
        rows.weights,
        prior,
        options,
        rule,
        scored,
        loo,
    )
    sent, said = r_design(
        design, schema.response, rows if scored is None else replace(rows, raw=None)
    )
    notes = [
        said,
        *["MASS ignores weights=, so R was given each row as often as its weight."]
        * (rows.weights is not None),
    ]
    return replace(
        subject,
        job=job,
        obstacle=_obstacle(res, job),
        r_design=sent,
        data=_describe(schema, rows, job) | data,
        notes=tuple(notes),
    )


def of_sklearn(estimator: Any, endog: Any, exog: Any) -> Subject:
    """A fitted scikit-learn LDA or QDA, on its training rows or, without `endog`, on any rows."""
    import sklearn

    model, classes = "lda" if hasattr(estimator, "coef_") else "qda", texts(estimator.classes_)
    if exog is None:
        raise InputError(
            "A scikit-learn model holds no rows: pass its training data as endog= and exog=."
        )
    known = getattr(estimator, "feature_names_in_", None)
    frame = as_frame(exog)
    names = texts(frame.columns if known is None else known)
    design = Design(names, names, known is not None)
    frame = design.frame(frame)
    intake.refuse_missing(frame)
    x = design.matrix(frame)[:]
    if x.shape[1] != estimator.n_features_in_:
        raise InputError(
            f"exog has {x.shape[1]} columns, and the model was fitted on "
            f"{estimator.n_features_in_}."
        )
    given = x if known is None else pd.DataFrame(x, columns=known)
    scores = estimator.decision_function(given)
    scores = np.column_stack([0 * scores, scores]) if scores.ndim == 1 else scores
    answers = {
        "prior": table(estimator.priors_, classes),
        "means": table(estimator.means_, classes, names),
        "posterior": table(estimator.predict_proba(given), None, classes),
        "log_odds": table(log_softmax(scores, axis=1), None, classes),
        "class": decided(estimator.predict(given)),
    }
    solver = getattr(estimator, "solver", "svd")
    if model == "lda":
        params = np.vstack([estimator.intercept_, estimator.coef_.T])
        answers["params"] = coefficients(
            np.pad(params, [(0, 0), (len(classes) == 2, 0)]), names, classes
        )
        if solver == "svd":
            scaling = estimator.scalings_[:, : len(classes) - 1]
            answers["scaling"] = table(scaling, names, axis_names(scaling.shape[1]))
    settings = _settings(
        model.upper(),
        f"solver {solver}",
        "not recorded",
        "class shares" if estimator.priors is None else "given",
    )
    settings |= {"tol": f"{estimator.tol:g}", "Missing rows": "refused", "Ties": "first class"}
    if amount := getattr(estimator, "shrinkage", None) or getattr(estimator, "reg_param", None):
        settings["Shrinkage"] = str(amount)
    title = f"scikit-learn {sklearn.__version__} {type(estimator).__name__}"
    subject = Subject(
        title,
        model,
        answers,
        pd.Series(x.std(axis=0), names),
        1,
        design,
        settings,
        frame=frame,
        matrix=x,
        data=_scored(frame),
    )
    if endog is None:
        return replace(subject, obstacle="R needs the training classes to refit: pass endog=.")
    with collected_warnings():
        data = LDA(endog, frame if isinstance(exog, pd.DataFrame) else x)
    rows = data.training.source.sample("An audit")
    codes = pd.Index(classes).get_indexer(texts(data.classes))[rows.codes]
    if len(data.classes) != len(classes) or codes.min() < 0:
        raise InputError(
            f"endog has classes {listing(data.classes)}, and the model {listing(classes)}: pass "
            "its training data."
        )
    prior = None if estimator.priors is None else np.asarray(estimator.priors_, dtype=float)
    job = Job(model, classes, names, x, codes, prior=prior, options={"method": "moment"})
    sd, condition = _conditioning(accumulate(x, codes, len(classes)), names, 1e-4)
    return replace(
        subject,
        sd=sd,
        condition=condition,
        job=job,
        actual=codes,
        data=_describe(data.training.schema, rows, job),
    )


def subject_of(model: Any, endog: Any, exog: Any, loo: bool, **predict: Any) -> Subject:
    model = getattr(model, "results_", model)  # ldastats.sklearn's estimators
    if isinstance(model, LDAResults | QDAResults):
        return of_results(model, endog, exog, loo, **predict)
    if not all(hasattr(model, name) for name in ("means_", "priors_", "decision_function")):
        raise InputError(
            f"This {type(model).__name__} is not fitted, or MASS has no counterpart of it: audit "
            "what .fit() returns for an LDA or QDA, from ldastats or scikit-learn."
        )
    if predict["prior"] is not None or predict["dimen"] or predict["method"] != "plug-in":
        raise InputError("scikit-learn's predict has no prior, dimen or method: leave them out.")
    return of_sklearn(model, endog, exog)

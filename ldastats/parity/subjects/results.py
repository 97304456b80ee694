"""A fitted model of ldastats as the subject of an audit."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from math import comb
from typing import cast

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments
from ldastats._core.robust import ENUMERATED
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations, reciprocal
from ldastats._data import assembly
from ldastats._data.alignment import Given
from ldastats._data.containers import has_names
from ldastats._data.design import Design
from ldastats._data.sample import Sample
from ldastats._messages import plural
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting import stored
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.outputs import baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.models import (
    Results,
)
from ldastats.models.results import Counterpart
from ldastats.parity.engine import job as jobs
from ldastats.parity.engine.answers import Answers, texts
from ldastats.parity.engine.job import Job, ModelName, Options
from ldastats.parity.engine.sides import Fingerprint, Subject, TrainingData
from ldastats.parity.subjects.request import AuditRequest

_USUAL_TOL = 1e-4
# Beyond these, R's own canonical tables lose the digits that the comparison needs.
_WORST_CONDITION_FOR_TABLES = 1e4
_WIDEST_RATIO_OF_EIGENVALUES = 1e8
_MOST_PREDICTORS_FOR_TABLES = 300
_MOST_CELLS = 100_000_000  # of repeated rows, by their predictors and classes
# Leave-one-out repeats a PCA for each row, on both sides.
_MOST_REPEATED_PCAS = 500
_MOST_WORK_OF_PCAS = 3e9


def conditioning(moments: Moments, names: Sequence[str], tol: float) -> tuple[pd.Series, float]:
    """Each predictor's within-class sd, and the condition number that widens the limits."""
    sd = deviations(moments.within, moments.n, moments.magnitude)
    standard = moments.within * reciprocal(sd) / np.sqrt(moments.n)
    sizes = np.linalg.svd(standard, compute_uv=False)
    ratio = sizes.max(initial=0) / sizes[sizes > tol].min(initial=np.inf)
    offset = (moments.magnitude * reciprocal(sd)).max()
    return pd.Series(sd, texts(names)), float(max(ratio, offset))


def divisor_text(model: str, method: str) -> str:
    """What a method divides the scatter by."""
    if method in ("t", "mve"):
        return "robust"
    divisors = (
        {"moment": "n - K", "mle": "n"} if model == "lda" else {"moment": "n_k - 1", "mle": "n_k"}
    )
    return divisors.get(method, "not recorded")


def pca_text(options: Options) -> str:
    """What the options of a fit ask of its PCA."""
    pca = options["pca"]
    kept = f"{pca:g} of the variance" if pca < 1 else plural(pca, "component")
    return f"{kept}, {'scaled' if options['pca_scale'] else 'not scaled'}"


def _predict_options(record: FitRecord, request: AuditRequest) -> Options:
    if request.method in ("bayes", "unbiased"):
        raise InputError(
            ("MASS has no ", Option("method", request.method), "."),
            'Audit "plug-in", "predictive" or "debiased".',
        )
    rule = record.rule(request.prior, request.dimen, request.method)
    given = {"prior": None if request.prior is None else rule.prior, "dimen": rule.dimen}
    options = {name: value for name, value in given.items() if value is not None}
    counterpart_takes_none = record.capabilities.distances is None
    if options and counterpart_takes_none:
        problem = (Option(next(iter(options))), " is an option of MASS's predict.")
        raise InputError(problem, "Give it to the model instead.")
    return options if counterpart_takes_none else options | {"method": rule.method}


def _standardised(x: Array) -> Array:
    """The columns centred and of one length, so that their units do not decide their rank."""
    centred = x - x.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return centred / np.where(lengths > 0, lengths, 1)


def _obstacle(results: Results, job: Job) -> str:
    """Why R cannot fit this model again, if it cannot."""
    if not job.is_for_mass and not job.code:
        is_full_rank = np.linalg.matrix_rank(_standardised(job.x)) == len(job.names)
        return (
            "" if is_full_rank else "The predictors are collinear, and R would drop some of them."
        )
    routine = job.model if job.code else "MASS"
    if job.code and job.prior is not None and not job.prior.all():
        return "A prior of 0 gives an infinite intercept, which cannot be compared."
    if not results.fit_record.schema.whole_weights:
        return (
            f"{routine} has no weights, and fractional ones cannot be given to it as repeated rows."
        )
    if (
        job.weights is not None
        and results.nobs * sum(results.fit_record.training.shape) > _MOST_CELLS
    ):
        return (
            f"{routine} has no weights, and {results.nobs:,} repeated rows would take it "
            "gigabytes. Audit a fit with smaller weights, or against a saved R model."
        )
    sizes = [results.nobs] if job.model == "lda" else results.counts
    subsets = (comb(int(size), len(job.names) + 1) for size in sizes)
    if job.method == "mve" and any(count >= ENUMERATED for count in subsets):
        return 'On this many rows method="mve" draws subsets at random, so no two programs agree.'
    return ""


def _settings(results: Results, counterpart: Counterpart | None) -> dict[str, str]:
    record = results.fit_record
    settings = {"Model": type(results.model).__name__}
    options = dict(counterpart.options or {}) if counterpart else {}
    if counterpart is not None and "Method" in counterpart.settings:
        settings["Method"] = counterpart.settings["Method"]
        settings["Divisor"] = divisor_text(counterpart.routine, settings["Method"])
    if record.estimator.uses_prior:
        settings["Priors"] = "given" if record.training.prior_given else "class shares"
    if "tol" in options:
        settings["tol"] = f"{options['tol']:g}"
    if "pca" in options:
        settings["PCA"] = pca_text(options)
    settings |= counterpart.settings if counterpart else {}
    settings["Missing rows"] = "dropped" if record.schema.missing == "drop" else "refused"
    return settings | {"Ties": "first class"}


def _inputs_of_training(record: FitRecord, sample: Sample) -> pd.DataFrame | None:
    """The training rows as the user gave them, if they were kept or the dummies tell them."""
    design = record.schema.design
    candidates = record.candidates.source
    raw = candidates.raw if isinstance(candidates, Sample) else None
    if raw is not None and raw.index.is_unique:
        return raw.loc[sample.index]
    if raw is not None and len(raw.dropna()) == len(sample.codes):
        return raw.dropna()
    x = sample.x[:]
    if not design.variables:
        return pd.DataFrame(x, sample.index, design.names)
    columns = {}
    for number, variable in enumerate(design.variables):
        own = [
            place
            for place, parts in enumerate(design.columns)
            if [part.variable for part in parts] == [number]
        ]
        if not variable.is_column or len(own) != len(variable.suffixes):
            return None
        cells = x[:, own[0]]
        if variable.levels is not None and variable.coding is not None:
            level_of = {
                row.tobytes(): level
                for row, level in zip(variable.coding + 0.0, variable.levels, strict=True)
            }
            dummies = np.ascontiguousarray(x[:, own]) + 0.0
            cells = np.array([level_of[row.tobytes()] for row in dummies], object)
        columns[variable.name] = cells
    return pd.DataFrame(columns, sample.index).infer_objects()


def _on_predictors(results: Results) -> Results:
    """The same model, as one whose input columns are its predictors."""
    record = results.fit_record
    names = record.schema.design.names
    training = replace(record.training, schema=replace(record.schema, design=Design(names, names)))
    return type(results)(results.model, replace(record, training=training))


def _labelled(record: FitRecord, request: AuditRequest, rows: pd.DataFrame) -> Sample | None:
    """The given rows with their classes, if those are known."""
    schema = replace(record.schema, missing="drop")
    if request.endog is None and not set(schema.response.inputs) <= set(rows.columns):
        return None
    if request.endog is None and (
        not schema.response.rowwise or rows[list(schema.response.inputs)].isna().all(axis=None)
    ):
        return None
    actual = request.actual()
    sample = assembly.labelled(schema, Given(None if actual is None else actual.array, rows))
    if schema.design.formula is None:
        return sample
    raw = schema.design.frame(rows)
    if actual is not None:
        return replace(sample, raw=raw.assign(**{schema.response.inputs[0]: actual.array}))
    return replace(sample, raw=rows[list(dict.fromkeys([*raw.columns, *schema.response.inputs]))])


def _why_no_tables(results: Results, condition: float) -> str:
    """Why the canonical tables are not compared, if the model has them."""
    canonical = results.fit_record.capabilities.canonical
    assert isinstance(canonical, CanonicalAnalysis)
    classes, predictors = results.fit_record.training.shape
    if results.fit_record.no_tests is not None:
        return "its tests are void, since the model was chosen or filled on the same rows"
    if need(results.fit_record.capabilities.class_means).components is not None:
        return "R has none for the original variables after PCA"
    eigenvalues = canonical.tables.correlations()["eigenvalue"].to_numpy()
    if predictors > _MOST_PREDICTORS_FOR_TABLES:
        return "R takes too long over them with so many predictors"
    if canonical.tables.whitener.rank < predictors or len(eigenvalues) < min(
        predictors, classes - 1
    ):
        return "the predictors or the class means are collinear, which R's manova refuses"
    spread = max(eigenvalues[0], 1) / min(eigenvalues[-1], 1)
    if (
        condition > _WORST_CONDITION_FOR_TABLES
        or spread > _WIDEST_RATIO_OF_EIGENVALUES
        or eigenvalues[0] > 1e5
    ):
        return "R's own tables lose too many digits on data so ill-conditioned"
    return ""


def _why_no_loo(record: FitRecord, job: Job) -> str:
    """Why leave-one-out is not compared, though the model has it."""
    if record.schema.grouping is not None:
        return "ours leaves out whole groups, and MASS's single rows"
    if record.procedure.tuning is not None:
        return "ours tunes again without each row, and R is given the values that were chosen"
    rows, predictors = job.x.shape
    copies = rows if job.weights is None else job.weights.sum()
    work = rows * copies * predictors * min(copies, predictors)
    if job.has_pca and (rows > _MOST_REPEATED_PCAS or work > _MOST_WORK_OF_PCAS):
        return "R takes too long to repeat the PCA without each row"
    return ""


def _spread(
    results: Results, sample: Sample | None, parameters: Answers
) -> tuple[pd.Series, float]:
    record = results.fit_record
    names = record.schema.design.names
    moments = getattr(record.estimate, "moments", None)
    if moments is None and sample is not None and len(sample.codes):
        moments = sample.accumulate(by_class=False)
    if moments is not None:
        return conditioning(moments, names, getattr(record.estimator, "tol", _USUAL_TOL))
    if "scaling" in parameters:  # read from R, which keeps no spread
        return pd.Series(
            reciprocal(np.linalg.norm(parameters["scaling"], axis=1)), texts(names)
        ), 1.0
    return pd.Series(1.0, texts(names)), 1.0


def of_results(results: Results, request: AuditRequest) -> Subject:
    """`exog` is rows to score. With their classes, they stand in for a rowless model's own."""
    record = results.fit_record
    schema = record.schema
    counterpart = results.counterpart()
    is_imported = counterpart is not None and counterpart.options is None
    options = _predict_options(record, request)
    own = given = None
    with suppress(UnavailableError):
        own = record.training.source.sample("An audit")
    scoring = results
    rows = request.rows()
    actual = request.actual()
    if rows is not None:
        rows = rows if has_names(request.exog) else schema.design.frame(request.exog)
        # Against a saved model, a row that cannot be scored is one to compare.
        with suppress(*() if request.is_refit else (InputError,)):
            given = _labelled(record, request, rows)
        if actual is None and given is not None and schema.response.is_column:
            actual = rows[schema.response.inputs[0]]
    elif own is not None:
        rows = _inputs_of_training(record, own)
        actual = pd.Series(results.classes.take(own.codes))
        if rows is None:
            scoring = _on_predictors(results)
            rows = pd.DataFrame(own.x[:], own.index, schema.design.names)
    parameters = jobs.parameters_of(results)
    sd, condition = _spread(results, own or given, parameters)
    design = scoring.fit_record.schema.design
    inputs = design.inputs_among(design.inputs if rows is None else rows.columns)
    takes_names = rows is None or set(inputs) <= set(rows.columns)
    subject = Subject(
        title=f"ldastats {type(results.model).__name__} of {schema.response.name}",
        fingerprint=Fingerprint(stored.fingerprint(record), "the model's stored record"),
        scorer=lambda classes: lambda rows: jobs.row_answers(scoring, rows, options),
        rows=rows,
        actual=actual,
        has_names=design.named or not takes_names,
        classes=texts(schema.classes),
        baseline=baseline_of(record),
        inputs=inputs if takes_names else None,
        model=cast("ModelName", counterpart.routine) if counterpart else None,
        is_a_fit=not is_imported,
        parameters=parameters,
        sd=sd,
        condition=condition,
        design=design,
        options=options,
        settings=_settings(results, counterpart),
        results=results,
    )
    sample = own or given
    if sample is None or counterpart is None or is_imported:
        return subject
    return _with_training(subject, results, request, sample, is_own=own is not None)


def _with_training(
    subject: Subject, results: Results, request: AuditRequest, sample: Sample, *, is_own: bool
) -> Subject:
    """The subject with the job that fits it again, and with whatever else a refit compares."""
    counterpart = results.counterpart()
    assert subject.model is not None
    assert counterpart is not None
    record = results.fit_record
    design = record.schema.design
    scores_other_rows = request.exog is not None and (is_own or len(sample.dropped) > 0)
    job = Job(
        model=subject.model,
        classes=texts(record.schema.classes),
        names=design.names,
        x=sample.x[:],
        codes=sample.codes,
        weights=sample.weights,
        prior=record.prior if record.training.prior_given else None,
        code=counterpart.code,
        options=dict(counterpart.options or {}),
        rule=dict(subject.options),
        rows=design.matrix(design.frame(subject.rows))[:] if scores_other_rows else None,
    )
    obstacle = counterpart.obstacle or _obstacle(results, job)
    parameters = dict(subject.parameters)
    not_compared: tuple[str, ...] = ()
    is_ordinary = job.is_for_mass and job.method in ("moment", "mle") and not obstacle
    if request.is_refit and is_ordinary:
        # After a selection our leave-one-out selects again, which MASS's does not.
        if (
            request.loo
            and is_own
            and request.exog is None
            and not (record.training.selected or record.procedure.fills)
        ):
            reason = _why_no_loo(record, job)
            job = replace(job, loo=not reason)
            parameters |= {} if reason else jobs.leave_one_out_answers(results)
            not_compared += (f"Leave-one-out: {reason}.",) if reason else ()
        if request.tables and job.model == "lda":
            reason = _why_no_tables(results, subject.condition)
            job = replace(job, tables=not reason)
            parameters |= {} if reason else jobs.canonical_answers(results)
            not_compared += (f"The canonical tables and tests: {reason}.",) if reason else ()
    response = record.schema.response.inputs
    training = TrainingData(job, sample.raw, response, len(sample.dropped), obstacle)
    return replace(subject, training=training, parameters=parameters, not_compared=not_compared)

"""Auditing what is deployed against R: a refit, the user's saved R model, or a recording."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ldastats._data.containers import ColumnLike, Label, TableLike
from ldastats._data.priors import PriorLike
from ldastats._io.writing import PathLike
from ldastats._messages import collected_warnings
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.capabilities import PredictionMethod
from ldastats.inference.decisions import Costs, Threshold
from ldastats.parity.elsewhere import as_a_search
from ldastats.parity.engine.examination import examine
from ldastats.parity.engine.findings import Conditions, Examination
from ldastats.parity.engine.fingerprints import of_training_columns
from ldastats.parity.engine.privacy import with_needed_columns
from ldastats.parity.engine.promises import Valid
from ldastats.parity.engine.sides import Reference, Source, Subject
from ldastats.parity.options import TIMEOUT, AuditOptions
from ldastats.parity.r.session import RStopped, explain, r_versions
from ldastats.parity.recorded_model import against_recorded_model
from ldastats.parity.references import recorded, refit
from ldastats.parity.references.saved import saved_reference
from ldastats.parity.report import Report
from ldastats.parity.report.audits import Presentation, audit_report
from ldastats.parity.subjects import Scorer, subject_of


def audit(
    model: Scorer,
    *,
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    r_model: PathLike | None = None,
    recording: PathLike | None = None,
    r_object: str | None = None,
    r_predict: str | None = None,
    trusted: bool = False,
    rename: Mapping[str, str] | None = None,
    labels: Mapping[Label, Label] | None = None,
    threshold: Threshold | None = None,
    costs: Costs | None = None,
    abstain: float | None = None,
    prior: PriorLike | None = None,
    dimen: int | None = None,
    method: PredictionMethod = "plug-in",
    contrasts: Mapping[str, str] | None = None,
    valid: Valid | None = None,
    probe: bool = True,
    tolerances: Mapping[str, float] | None = None,
    include_rows: bool = False,
    title: str | None = None,
    notes: str | Sequence[str] = (),
    timeout: float = TIMEOUT,
) -> Report:
    """Compare what is deployed with R. A missing, hung or crashed R gives INCOMPLETE.

    A PASS says that on every row that was tried, alone or among others, both sides gave the same
    answer, or neither gave one.

    Parameters
    ----------
    model : results, estimator, function, DataFrame or Series
        The results of a fit; anything with ``predict_proba`` or ``predict``; a function of a
        DataFrame that returns posteriors (a column for each class) or classes; or such a table,
        computed elsewhere for the rows of `exog`. Without `r_model` or `recording` it must be a
        model that R can fit again: LDA, QDA, a logit or least squares.
    endog, exog : optional
        The rows to score, and their classes. The default is the model's training rows. For a
        refit of a model that holds none, give its training data.
    r_model : path, optional
        A model saved in an ``.rds`` or ``.RData`` file.
    recording : path, optional
        A file from `record`, to compare with in place of live R.
    r_object : str, optional
        The model's name, if the file holds several.
    r_predict : str, optional
        For any other R model, R's ``"function(model, newdata) ..."`` that scores it.
    trusted : bool
        Whether R may open an `r_model` that holds code, as a model of caret, tidymodels or ``glm``
        does. Such a file can do anything that you can. A bare fit of MASS needs no trust.
    rename : mapping, optional
        R's name for each column that has another in Python.
    labels : mapping, optional
        R's label for each of Python's classes, such as ``{0: "No", 1: "Yes"}``.
    threshold, costs, abstain : optional
        The production rule, as in `predict`. It is applied to R's posteriors, and to Python's
        unless the model decides by a rule of its own. Classes that a function or a table gives
        are taken as its decisions.
    prior, dimen, method : optional
        The options of MASS's `predict`, applied on both sides.
    contrasts : mapping, optional
        As for `read_r_model`.
    valid : mapping, optional
        For some columns, the only values that production can send: a range as a tuple, or levels as
        a list, as in ``{"age": (18, 120), "home": ["OWN", "RENT"]}``. Such a column is promised
        never to be missing, and is searched only there. The headline shows the promise.
    probe : bool
        Whether to search for a difference on rows of the audit's own. Without that, the verdict
        covers only the given rows, and the headline says so.
    tolerances : mapping, optional
        Other limits, by quantity. The headline says so if they are wider.
    include_rows : bool
        Whether the report may hold the values, labels and posteriors of your rows, and plots of
        them. Otherwise it names them only by position.
    title : str, optional
        The model's name, for the top of the report.
    notes : str or list of str, optional
        Remarks of your own, which the report prints.
    timeout : float
        Seconds to allow R for its whole part of the audit.

    Returns
    -------
    Report
        Its `verdict` is "PASS", "FAIL" or "INCOMPLETE". Only a PASS is true.

    Notes
    -----
    In R: the nearest is ``all.equal`` of the two sides' predictions.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> audit(res).verdict in ("PASS", "INCOMPLETE")  # INCOMPLETE where there is no R
    True
    """
    options = AuditOptions(
        endog=endog,
        exog=exog,
        r_model=r_model,
        recording=recording,
        r_object=r_object,
        r_predict=r_predict,
        trusted=trusted,
        rename=rename,
        labels=labels,
        threshold=threshold,
        costs=costs,
        abstain=abstain,
        prior=prior,
        dimen=dimen,
        method=method,
        contrasts=contrasts,
        valid=valid,
        probe=probe,
        tolerances=tolerances,
        include_rows=include_rows,
        title=title,
        notes=notes,
        timeout=timeout,
    )
    return run_audit(model, options)


def run_audit(model: Scorer, options: AuditOptions, *, illustrate: bool = True) -> Report:
    """`audit`, given its options as one value."""
    with (
        collected_warnings()
    ):  # the model gave its own when it was fitted, and its summary has them
        if options.recording is not None:
            return _against_recording(model, options, illustrate)
        examination = (
            against_refit(model, options)
            if options.r_model is None
            else against_saved(model, options)
        )
        source: Source = "refit" if options.r_model is None else "r_model"
        return report_of(examination, source, options, live_versions(), illustrate=illustrate)


def live_versions() -> dict[str, str]:
    """The versions of R and its packages, or none if R does not run."""
    try:
        return r_versions()
    except UnavailableError:
        return {}


def report_of(
    examination: Examination,
    source: Source,
    options: AuditOptions,
    versions: Mapping[str, str],
    *,
    illustrate: bool = True,
) -> Report:
    """The report of an audit."""
    presentation = Presentation(
        title=options.title,
        notes=(options.notes,)
        if isinstance(options.notes, str)
        else tuple(map(str, options.notes)),
        include_rows=options.include_rows,
        illustrate=illustrate,
        has_own_rows=options.exog is not None,
        probe=options.probe,
        rerun=options.rerun(),
        word=options.word,
    )
    return audit_report(examination, source, versions, options.tolerances or {}, presentation)


def _conditions(options: AuditOptions, subject: Subject, reference: Reference) -> Conditions:
    policy = options.policy(subject.classes or reference.classes, subject.baseline)
    return Conditions(policy, options.tolerances or {}, options.probe, options.promises)


def against_refit(model: Scorer, options: AuditOptions) -> Examination:
    """Compare a model with R's fit to the same rows."""
    subject = subject_of(model, options.request(is_refit=True))
    refit.check_refittable(subject)
    reference = refit.refit(subject, options.allowance)
    conditions = replace(
        _conditions(options, subject, reference),
        same_job=True,
        run_in_r=lambda job: refit.run_job(job, options.allowance).answers,
    )
    return examine(with_needed_columns(subject, reference), reference, conditions)


def against_saved(model: Scorer, options: AuditOptions) -> Examination:
    """Compare a scorer with the predictions of a saved R model."""
    saved = options.saved_model()
    request = options.request(is_refit=False)
    subject = subject_of(model, request)
    if subject.rows is None and subject.results is None:
        request.needed_rows(subject.title[0].upper() + subject.title[1:])
    reference = saved_reference(saved, subject)
    conditions = _conditions(options, subject, reference)
    try:
        searched = as_a_search(subject, reference, options.promises) if options.probe else None
        subject, reference = searched or (with_needed_columns(subject, reference), reference)
    except RStopped as error:
        reference = replace(reference, answers={}, problem=explain(error))
    return examine(subject, reference, conditions)


def _against_recording(model: Scorer, options: AuditOptions, illustrate: bool) -> Report:
    assert options.recording is not None
    recording = recorded.read(options.recording)
    reference = replace(recording.references["model"], settings=recording.settings)
    if options.request(is_refit=False).has_options:
        raise InputError(
            "A recording holds R's plain predictions.", "Leave out prior, dimen and method."
        )
    options = options.with_promises(recording.valid)
    if reference.generated is not None:
        reference = replace(reference, generated=reference.generated.within(options.promises))
    against = _against_recorded_refit if reference.fingerprint is None else against_recorded_model
    examination = against(model, options, recording, reference)
    return report_of(examination, "recording", options, recording.versions, illustrate=illustrate)


def _against_recorded_refit(
    model: Scorer, options: AuditOptions, recording: recorded.Recording, reference: Reference
) -> Examination:
    subject = subject_of(model, options.request(is_refit=True))
    refit.check_refittable(subject)
    training = subject.training
    function = recording.settings["Model"]
    if training is not None and function != refit.function_in_r(training.job):
        raise InputError(f"The recording is of {function}, and this is a {subject.model}.")
    if training is not None and training.job.rows is not None and not training.dropped:
        raise InputError(
            "This recording is of a fit to the training rows, and has no answers for others.",
            ("Leave out ", Option("exog"), "."),
        )
    recorded_columns = recording.columns["model"]
    columns = of_training_columns(subject) or recorded_columns
    changed = [
        name
        for name in recorded_columns | columns
        if recorded_columns.get(name) != columns.get(name)
    ]
    if training is None and reference.generated is None:
        reference = Reference(problem=refit.why_no_training(subject), settings=recording.settings)
    elif subject.rows is not None and training and training.job.rows is not None:
        # R had dropped the incomplete rows.
        subject = replace(subject, rows=subject.rows.dropna(), actual=None)
    conditions = replace(
        _conditions(options.with_rule(recording.rule), subject, reference),
        same_job=True,
        excusable=recording.limitations,
        changed=tuple(changed),
    )
    return examine(
        with_needed_columns(subject, reference), replace(reference, title=function), conditions
    )

"""Regression tests: record R's answers once, and check a model against them where there is no R."""

import os
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ldastats._data.containers import ColumnLike, Label, TableLike
from ldastats._io.writing import PathLike, refuse_overwriting, write_text
from ldastats._messages import collected_warnings
from ldastats.exceptions import InputError, Option
from ldastats.inference.decisions import Costs, Threshold
from ldastats.parity import auditing
from ldastats.parity.engine.comparison import LIMITATION
from ldastats.parity.engine.examination import generate, with_jumps
from ldastats.parity.engine.fingerprints import of_training_columns
from ldastats.parity.engine.policy import Policy
from ldastats.parity.engine.privacy import shown_by_statistics, with_needed_columns
from ldastats.parity.engine.promises import Valid
from ldastats.parity.engine.sides import Generated, Reference, Subject
from ldastats.parity.options import TIMEOUT, AuditOptions
from ldastats.parity.r.session import r_versions
from ldastats.parity.references import recorded
from ldastats.parity.references.r_file import hash_of
from ldastats.parity.references.saved import saved_reference
from ldastats.parity.report import Report
from ldastats.parity.subjects import Scorer
from ldastats.parity.subjects.plain import of_rows_alone


def record(
    model: Scorer,
    path: PathLike,
    *,
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    r_model: PathLike | None = None,
    r_object: str | None = None,
    r_predict: str | None = None,
    trusted: bool = False,
    rename: Mapping[str, str] | None = None,
    labels: Mapping[Label, Label] | None = None,
    threshold: Threshold | None = None,
    costs: Costs | None = None,
    abstain: float | None = None,
    contrasts: Mapping[str, str] | None = None,
    valid: Valid | None = None,
    tolerances: Mapping[str, float] | None = None,
    include_rows: bool = False,
    timeout: float = TIMEOUT,
) -> Report:
    """Write R's answers to a file, for `assert_matches`.

    The file carries generated rows and R's answers for them, so that the test needs no R. Without
    `r_model`, R fits the model again, and the file also holds R's parameters and a hash of each
    training column.

    Parameters
    ----------
    model : results, estimator, function, DataFrame or Series
        Whatever `audit` takes.
    path : str or path
        The file to write.
    endog, exog, r_model, r_object, r_predict, trusted, rename, labels, contrasts : optional
        As for `audit`. The generated rows take each column's range from `exog`.
    tolerances, timeout : optional
        As for `audit`.
    threshold, costs, abstain : optional
        The production rule, which the recording keeps.
    valid : mapping, optional
        As for `audit`. The recording keeps it.
    include_rows : bool
        Whether the file carries the rows of `exog` too, or for a refit each training row's answers.

    Returns
    -------
    Report
        The audit of `model` against the same answers. The file holds R's, whatever its verdict.

    Notes
    -----
    In R: the nearest is a snapshot test of testthat.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> record(res, "approved.json", r_model="absent.rds")
    Traceback (most recent call last):
    ldastats.exceptions.InputError: ...absent.rds...
    """
    options = AuditOptions(
        endog=endog,
        exog=exog,
        r_model=r_model,
        r_object=r_object,
        r_predict=r_predict,
        trusted=trusted,
        rename=rename,
        labels=labels,
        threshold=threshold,
        costs=costs,
        abstain=abstain,
        contrasts=contrasts,
        valid=valid,
        tolerances=tolerances,
        include_rows=include_rows,
        timeout=timeout,
    )
    refuse_overwriting([r_model], [path])
    with collected_warnings():
        if r_model is None:
            return _record_refit(model, path, options)
        examination = auditing.against_saved(model, options)
        if not examination.subject.can_run and not include_rows:
            raise InputError(
                "A table of scores cannot be run on generated rows, so its test needs your own.",
                (
                    "Record with ",
                    Option("include_rows", True),
                    ", or record what computes the scores.",
                ),
            )
        generated = examination.generated
        _write_model(examination.subject, examination.reference, path, options, generated)
        return auditing.report_of(examination, "r_model", options, r_versions())


def record_r_model(path: PathLike, options: AuditOptions) -> int:
    """Record a saved R model with no subject at hand. It returns the number of generated rows."""
    with collected_warnings():
        subject = of_rows_alone(options.request(is_refit=False))
        reference = saved_reference(options.saved_model(), subject)
        return _write_model(with_needed_columns(subject, reference), reference, path, options, None)


def has_changed(r_model: PathLike, path: PathLike) -> bool:
    """Whether an R model's file is at hand, and is not the one that a recording was made from."""
    fingerprint = recorded.read(path).references["model"].fingerprint
    if fingerprint is None:  # the recording is of a refit
        return True
    return os.path.isfile(r_model) and hash_of(r_model) != fingerprint.sha256


def _rule_of(policy: Policy) -> dict[str, object]:
    """The production rule in a form that names its classes, whatever order they come in later."""
    rule = policy.rule
    stored: dict[str, object] = {} if rule.abstain is None else {"abstain": rule.abstain}
    if rule.costs is not None:
        stored["costs"] = pd.DataFrame(rule.costs, policy.classes, policy.classes).to_dict("index")
    if rule.threshold is not None:
        position, value = rule.threshold
        stored["threshold"] = {policy.classes[position]: value}
    return stored


def _write_model(
    subject: Subject,
    reference: Reference,
    path: PathLike,
    options: AuditOptions,
    generated: Generated | None,
) -> int:
    reference.check_usable("Nothing was recorded.")
    policy = options.policy(subject.classes or reference.classes, subject.baseline)
    generated = generated or generate(subject, reference, policy, options.promises)
    generated.check_answered()
    generated = with_jumps(generated, subject, reference)
    recording = recorded.Recording(
        versions=r_versions(),
        references={"model": replace(reference, generated=generated)},
        settings=dict(reference.settings),
        rows=subject.rows if options.include_rows else None,
        valid=options.valid or {},
        rule=_rule_of(policy),
        spare=subject.spare,
    )
    write_text(path, recorded.dumps(recording))
    return len(generated.rows)


def _without_rows(reference: Reference) -> Reference:
    """R's fit without its answers for the training rows, from which those could be rebuilt."""
    parameters = {
        name: frame
        for name, frame in reference.answers.items()
        if not isinstance(frame.index, pd.RangeIndex)
    }
    return replace(reference, answers=parameters, refits={})


def _record_refit(model: Scorer, path: PathLike, options: AuditOptions) -> Report:
    examination = auditing.against_refit(model, options)
    subject, reference = examination.subject, examination.reference
    reference.check_usable("Nothing was recorded.")
    if subject.training is not None and subject.training.job.rows is not None:
        raise InputError(
            "A recording of a refit is of the complete training rows.",
            (
                "Leave out ",
                Option("exog"),
                " if the model holds its rows, or drop the incomplete ones.",
            ),
        )
    checks = examination.judgement.checks
    if reference.score is not None:
        policy = examination.yardstick.policy
        generated = examination.generated or generate(subject, reference, policy, options.promises)
        reference = replace(reference, generated=with_jumps(generated, subject, reference))
    if not options.include_rows:
        reason = shown_by_statistics(subject, reference)
        if reason is not None:
            raise InputError(reason)
        reference = _without_rows(reference)
    recording = recorded.Recording(
        versions=r_versions(),
        references={"model": reference},
        columns={"model": of_training_columns(subject)},
        settings=dict(reference.settings),
        limitations=tuple(name for name, check in checks.items() if check.status == LIMITATION),
        valid=options.valid or {},
        rule=_rule_of(examination.yardstick.policy),
    )
    write_text(path, recorded.dumps(recording))
    return auditing.report_of(examination, "refit", options, recording.versions)


def assert_matches(
    model: Scorer,
    path: PathLike,
    *,
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    threshold: Threshold | None = None,
    costs: Costs | None = None,
    abstain: float | None = None,
    valid: Valid | None = None,
    tolerances: Mapping[str, float] | None = None,
) -> None:
    """Raise AssertionError unless the model gives the answers that `record` took from R.

    It needs no R. The message names each quantity that differs, its worst element, and the cause.

    Parameters
    ----------
    model : results, estimator, function, DataFrame or Series
        Whatever `audit` takes.
    path : str or path
        The recording.
    endog, exog : optional
        For the recording of a refit, the training data of a model that holds none.
    threshold, costs, abstain : optional
        Another production rule than the recording's.
    valid : mapping, optional
        As for `audit`. It can narrow what the recording covers, and cannot widen it.
    tolerances : mapping, optional
        As for `audit`.

    Notes
    -----
    In R: the nearest is testthat's ``expect_snapshot_value``.

    Examples
    --------
    >>> assert_matches(lambda rows: rows, "absent.json")
    Traceback (most recent call last):
    ldastats.exceptions.InputError: There is no recording absent.json. ...
    """
    __tracebackhide__ = True
    options = AuditOptions(
        endog=endog,
        exog=exog,
        recording=path,
        threshold=threshold,
        costs=costs,
        abstain=abstain,
        valid=valid,
        tolerances=tolerances,
    )
    report = auditing.run_audit(model, options, illustrate=False)
    if not report:
        raise AssertionError(str(report))

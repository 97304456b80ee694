"""Auditing a user's model against R: live, against their saved R model, or against a recording."""

import numbers
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ldastats._io.writing import PathLike, write_text
from ldastats._messages import collected_warnings
from ldastats.exceptions import InputError, UnavailableError
from ldastats.parity import recording as recordings
from ldastats.parity.comparison import LIMITATION
from ldastats.parity.findings import TIMEOUT, audit_report
from ldastats.parity.in_r import Reference
from ldastats.parity.judgement import ask_r
from ldastats.parity.r_model import Saved
from ldastats.parity.r_scoring import score_in_r
from ldastats.parity.report import Report
from ldastats.parity.session import explain, r_versions
from ldastats.parity.subject import Subject, divisor_text, subject_of
from ldastats.parity.tolerances import limits


def _r_settings(subject: Subject) -> dict[str, str]:
    job = subject.job
    if job is None:
        return {}
    tol = job.options.get("tol", 1e-4)
    return {
        "Model": f"MASS::{job.model}",
        "Method": job.method,
        "Divisor": divisor_text(job.model, job.method),
        "Priors": subject.settings["Priors"],
        "tol": f"{tol:g}" if job.model == "lda" else "none",
        "Baseline": "none",
        "Missing rows": "dropped" if subject.r_design else "none sent",
        "Ties": "random within 1e-5",
    }


def _against_saved(
    subject: Subject, path: PathLike, contrasts: Mapping[str, str] | None, **options: Any
) -> Report:
    settings, design, cautions = {"File": Path(path).name}, None, []
    try:
        saved = Saved.read(path, contrasts, options["timeout"])
        model = "lda" if "svd" in saved.parts else "qda"
        if model != subject.model:
            raise InputError(
                f"The R model is a {model} and the Python one a {subject.model}: compare like "
                "with like."
            )
        settings |= {
            "File's SHA-256": saved.sha256,
            "Model": f"MASS::{model}",
            "Method": saved.method,
            "Divisor": divisor_text(model, saved.method),
            "Priors": "given" if "prior" in saved.parts["call"][0] else "class shares",
            "Ties": "random within 1e-5",
        }
        if unusual := saved.unusual_contrasts():
            settings["Contrasts"] = unusual
            cautions.append(
                f"MASS does not save contrasts. For this audit R was told to use: {unusual}. "
                "predict() in R gives these answers only with the same contrasts in force."
            )
        reference, design = score_in_r(saved, subject, options["timeout"])
    except UnavailableError as error:
        reference = Reference(problem=explain(error))
    subject = replace(subject, notes=(), cautions=tuple(cautions))
    return audit_report(
        subject, "r_model", reference, settings, _versions(), design=design, **options
    )


def _arguments(endog: Any, exog: Any, **given: Any) -> str:
    """The options of an audit that are not its defaults, as the report's line to rerun it."""
    defaults = audit.__kwdefaults__ or {}
    for key in ("r_model", "recording"):
        given[key] = given[key] and Path(given[key]).name
    words = ["endog=y"] * (endog is not None) + ["exog=X"] * (exog is not None)
    words += [f"{key}={value!r}" for key, value in given.items() if value != defaults[key]]
    return "".join(f", {word}" for word in words)


def _changed_data(subject: Subject, recorded: Mapping[str, str]) -> list[str]:
    now = subject.data.get("columns", recorded)
    return [name for name in {**recorded, **now} if recorded.get(name) != now.get(name)]


def _versions() -> dict[str, str]:
    try:
        return r_versions()
    except UnavailableError:
        return {}


def _from_recording(subject: Subject, path: PathLike, **options: Any) -> Report:
    if not os.path.isfile(path):
        raise InputError(
            f"There is no recording {os.fspath(path)}: write it with parity.record, where R is."
        )
    found = recordings.loads(Path(path).read_bytes(), os.fspath(path))
    if "model" not in found.references:
        raise InputError(
            f"{os.fspath(path)} is the recording of the built-in suite, not of a model."
        )
    reference, changed = found.references["model"], _changed_data(subject, found.columns["model"])
    if found.settings["Model"] != f"MASS::{subject.model}":
        raise InputError(
            f"{os.fspath(path)} records {found.settings['Model']}, and this is a {subject.model}."
        )
    if subject.job is None:
        reference = Reference(problem=subject.obstacle)
    return audit_report(
        subject,
        "recording",
        reference,
        found.settings,
        found.versions,
        changed=changed,
        excused=found.limitations,
        **options,
    )


def audit(
    model: Any,
    *,
    endog: Any = None,
    exog: Any = None,
    r_model: PathLike | None = None,
    recording: PathLike | None = None,
    prior: Any = None,
    dimen: int | None = None,
    method: str = "plug-in",
    contrasts: Mapping[str, str] | None = None,
    tolerances: Mapping[str, float] | None = None,
    include_rows: bool = True,
    timeout: float = TIMEOUT,
) -> Report:
    """Compare a fitted model with MASS. A missing, hung or crashed R gives INCOMPLETE.

    Parameters
    ----------
    model : results of LDA or QDA, or a fitted scikit-learn LDA or QDA
    endog, exog : optional
        The training data of a model that holds none. For one that does, test rows to score.
    r_model : path, optional
        A saved ``.rds`` model, from someone you trust, to compare with in place of a refit.
    recording : path, optional
        A file from `record`, to compare with in place of live R.
    prior, dimen, method : optional
        The options of `predict`, applied on both sides.
    contrasts : mapping, optional
        As for `read_r_model`.
    tolerances : mapping, optional
        Other limits, by quantity. The report shows them as overrides.
    include_rows : bool
        False leaves every row's values and labels, and the plots, out of the report.
    timeout : float
        Seconds to allow R.
    """
    if r_model is not None and recording is not None:
        raise InputError("r_model and recording are two references: give one of them.")
    if not (isinstance(timeout, numbers.Real) and timeout > 0):
        raise InputError(f"timeout must be a number of seconds above 0, not {timeout!r}.")
    if contrasts and r_model is None:
        raise InputError("contrasts describe an r_model: pass that too, or leave them out.")
    with collected_warnings():
        subject = subject_of(
            model, endog, exog, r_model is None, prior=prior, dimen=dimen, method=method
        )
    limits(1, tolerances)
    options: dict[str, Any] = {"tolerances": tolerances, "rows": include_rows, "timeout": timeout}
    options["arguments"] = _arguments(
        endog,
        exog,
        r_model=r_model,
        recording=recording,
        prior=subject.rule["prior"].tolist() if "prior" in subject.rule else None,
        dimen=dimen,
        method=method,
        contrasts=contrasts and dict(contrasts),
        tolerances=tolerances and dict(tolerances),
        include_rows=include_rows,
    )
    if recording is not None:
        if (subject.rule != {"method": "plug-in"} and subject.rule) or (
            subject.job and subject.job.rows is not None
        ):
            raise InputError(
                "A recording holds the plain predictions of the training rows: leave out exog, "
                "prior, dimen and method."
            )
        return _from_recording(subject, recording, **options)
    if r_model is None:
        return audit_report(
            subject, "refit", ask_r(subject, timeout), _r_settings(subject), _versions(), **options
        )
    return _against_saved(subject, r_model, contrasts, **options)


def _plain_subject(model: Any, endog: Any, exog: Any) -> Subject:
    with collected_warnings():
        return subject_of(model, endog, exog, True, prior=None, dimen=None, method="plug-in")


def record(
    model: Any, path: PathLike, *, endog: Any = None, exog: Any = None, timeout: float = TIMEOUT
) -> Report:
    """Refit in R and write its answers to `path`, for `assert_matches`. Returns the audit.

    The file holds each row's posteriors and a hash of each column, but not the data.
    """
    subject = _plain_subject(model, endog, exog)
    reference, settings = ask_r(subject, timeout), _r_settings(subject)
    if reference.problem:
        raise UnavailableError(f"Nothing was recorded. {reference.problem}")
    versions, columns = r_versions(), {"model": subject.data["columns"]}
    report = audit_report(
        subject, "refit", reference, settings, versions, tolerances=None, timeout=timeout
    )
    excused = tuple(
        c["quantity"] for c in report.record["cases"][0]["checks"] if c["status"] == LIMITATION
    )
    write_text(
        path,
        recordings.dumps(
            recordings.Recording(versions, {"model": reference}, columns, settings, excused)
        ),
    )
    return report


def assert_matches(
    model: Any,
    path: PathLike,
    *,
    endog: Any = None,
    exog: Any = None,
    tolerances: Mapping[str, float] | None = None,
) -> None:
    """Raise AssertionError unless the model gives the answers that `record` took from R.

    It needs no R. The message names each quantity that differs, its worst element, and the cause.
    """
    __tracebackhide__ = True
    report = _from_recording(
        _plain_subject(model, endog, exog), path, tolerances=tolerances, illustrate=False
    )
    if report.verdict != "PASS":
        raise AssertionError(str(report))

"""Auditing a user's model against R: live, against their saved R model, or against a recording."""

import base64
import io
import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from ldastats._data.storage import PathLike, write_text
from ldastats.exceptions import InputError, LDAStatsError, UnavailableError, listing
from ldastats.models import LDAResults
from ldastats.parity import recording as recordings
from ldastats.parity.comparison import FAIL, LIMITATION, Check, compare, failures
from ldastats.parity.diagnosis import diagnose
from ldastats.parity.in_r import Reference, in_r
from ldastats.parity.job import Answers, in_python
from ldastats.parity.judgement import ask_r, case_record, controls, judge
from ldastats.parity.r_model import Saved, score_in_r
from ldastats.parity.report import Report, assemble
from ldastats.parity.session import explain, r_versions
from ldastats.parity.subject import Subject, divisor_text, subject_of
from ldastats.parity.tolerances import limits

_TIMEOUT = 600.0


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
    subject: Subject, saved: Saved, timeout: float
) -> tuple[Reference, dict[str, str], Any]:
    model = "lda" if "svd" in saved.parts else "qda"
    if model != subject.model:
        raise InputError(
            f"The R model is a {model} and the Python one a {subject.model}: compare "
            "like with like."
        )
    given = "method" in saved.parts or "method" not in saved.parts["call"][0]
    method = saved.parts.get("method", ["moment" if given else "not recorded"])[0]
    settings = {"Model": f"MASS::{model}", "Method": method, "Divisor": divisor_text(model, method)}
    settings |= {"Priors": "given" if "prior" in saved.parts["call"][0] else "class shares"}
    settings |= {
        "Ties": "random within 1e-5",
        "File": Path(saved.path).name,
        "File's SHA-256": saved.sha256,
    }
    reference, design = score_in_r(saved, subject, timeout)
    return reference, settings, design


def _causes(
    subject: Subject,
    reference: Reference,
    bounds: Mapping[str, float],
    refit: bool,
    design: Any,
    timeout: float,
) -> list[dict[str, Any]]:
    """Vary whichever side we can rerun until it matches the other."""
    job, sd, ours, theirs = subject.job, subject.sd, subject.answers, reference.answers
    index = pd.Index([]) if subject.frame is None else subject.frame.index

    def against(other: Answers) -> Any:
        def check(rerun: Answers) -> dict[str, Check]:
            return compare(
                rerun,
                {k: v for k, v in other.items() if k != "scaling" or "svd" in other},
                sd,
                bounds,
            )

        return check

    if "Shrinkage" in subject.settings:
        text = (
            f"The Python model uses shrinkage ({subject.settings['Shrinkage']}), and MASS has none."
        )
        return [
            {
                "cause": "shrinkage",
                "text": text,
                "confirmed": False,
                "rerun": "MASS cannot be rerun with it.",
            }
        ]
    if subject.results is not None and not refit:
        return diagnose(ours, theirs, "The R model", job, sd, index, against(theirs), design=design)
    with suppress(LDAStatsError):
        if (
            job and not refit and failures(against(theirs)(in_python(job)))
        ):  # neither side is a plain fit
            return diagnose(
                ours, theirs, "The R model", job, sd, index, against(theirs), design=design
            )
    run = (lambda rerun: in_r(rerun, None, timeout).answers) if refit else None
    return diagnose(
        theirs,
        ours,
        "The Python model",
        job,
        sd,
        index,
        lambda rerun: compare(ours, rerun, sd, bounds),
        run,
    )


def _pictures(res: Any) -> list[dict[str, str]]:
    """The plots that help a reader of the audit, as PNG."""
    from matplotlib.figure import Figure

    from ldastats import plots

    draws: dict[str, Any] = {
        "Training confusion": plots.confusion,
        "ROC on the training rows": plots.roc,
    }
    if isinstance(res, LDAResults):
        draws = {
            "Discriminant scores": plots.scores,
            **draws,
            "Normality of the residuals": plots.qq,
        }
    pictures = []
    for title, draw in draws.items():
        with suppress(UnavailableError):
            figure, data = Figure((5.6, 4.2), layout="constrained"), io.BytesIO()
            draw(res, ax=figure.subplots())
            figure.savefig(data, format="png", dpi=110, metadata={"Software": None})
            pictures.append({"title": title, "png": base64.b64encode(data.getvalue()).decode()})
    return pictures


def _changed_data(subject: Subject, recorded: Mapping[str, str]) -> list[str]:
    now = subject.data.get("columns", recorded)
    return [name for name in {**recorded, **now} if recorded.get(name) != now.get(name)]


def _report(
    subject: Subject,
    source: str,
    reference: Reference,
    settings: dict[str, str],
    versions: dict[str, str],
    *,
    tolerances: Mapping[str, float] | None,
    rows: bool = True,
    design: Any = None,
    changed: list[str] | None = None,
    excused: tuple[str, ...] = (),
    timeout: float = _TIMEOUT,
    illustrate: bool = True,
) -> Report:
    """`source` is "refit", "r_model" or "recording"."""
    bounds = limits(subject.condition, tolerances)
    disputed = {
        c.quantity
        for c in failures(compare(subject.answers, reference.answers, subject.sd, bounds))
    }
    # Only a difference that was there when recording can be MASS's fault.
    same_job = source == "refit" or (
        source == "recording" and not changed and disputed <= set(excused)
    )
    wanted = subject.answers
    if source == "r_model":  # scoring is the claim, even if there were no rows to score
        wanted = (
            dict.fromkeys(("posterior", "class") if reference.problem else (), pd.DataFrame())
            | wanted
        )
    judgement = judge(
        replace(subject, answers=wanted),
        reference,
        bounds,
        subject.job if same_job else None,
        False,
    )
    causes: list[dict[str, Any]] = []
    if changed:
        text = (
            f"The data have changed since the recording, in {listing(changed)}. If that is meant, "
            "record again."
        )
        causes = [
            {"cause": "data", "text": text, "confirmed": True, "rerun": "Their SHA-256 differs."}
        ]
        judgement.checks["counts"] = Check(
            "counts", FAIL, 0, error=float("inf"), note="These are not the recorded data."
        )
    elif judgement.status == FAIL:
        causes = _causes(subject, reference, bounds, source == "refit", design, timeout)
        causes = (
            causes if rows else [c | {"text": c["text"].partition(": it lacks")[0]} for c in causes]
        )
    case = case_record(subject, reference, judgement, rows)
    names = dict.fromkeys([*subject.settings, *settings])
    case |= {
        "name": subject.title,
        "causes": causes,
        "rule": {k: str(v) for k, v in subject.rule.items()},
    }
    case["settings"] = [
        [name, subject.settings.get(name, ""), settings.get(name, "")] for name in names
    ]
    extra: dict[str, Any] = {"summary": None, "pictures": []}
    if subject.results is not None and illustrate:
        with warnings.catch_warnings(action="ignore"):  # the summary's notes carry them
            extra = {
                "summary": subject.results.summary().as_text(),
                "pictures": _pictures(subject.results) if rows else [],
            }
    argument = {
        "refit": "",
        "r_model": f", r_model={settings.get('File')!r}",
        "recording": ", recording=path",
    }[source] + ", endog=y, exog=X" * (subject.results is None)
    extra |= {
        "rows_included": rows,
        "rerun": f"ldastats.parity.audit(model{argument}).save(folder)",
    }
    return assemble(
        source, [case], controls(subject, reference, bounds), versions, tolerances, extra
    )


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
    return _report(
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
    timeout: float = _TIMEOUT,
) -> Report:
    """Compare a fitted model with MASS. A missing, hung or crashed R gives INCOMPLETE.

    Parameters
    ----------
    model : results of LDA or QDA, or a fitted scikit-learn LDA or QDA
    endog, exog : optional
        The training data of a model that holds none. For one that does, other rows to score.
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
    if contrasts and r_model is None:
        raise InputError("contrasts describe an r_model: pass that too, or leave them out.")
    with warnings.catch_warnings(action="ignore"):
        subject = subject_of(
            model, endog, exog, r_model is None, prior=prior, dimen=dimen, method=method
        )
    limits(1, tolerances)
    options: dict[str, Any] = {"tolerances": tolerances, "rows": include_rows, "timeout": timeout}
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
        return _report(
            subject, "refit", ask_r(subject, timeout), _r_settings(subject), _versions(), **options
        )
    try:
        reference, settings, design = _against_saved(
            subject, Saved.read(r_model, contrasts, timeout), timeout
        )
    except UnavailableError as error:
        reference, settings, design = (
            Reference(problem=explain(error)),
            {"File": Path(r_model).name},
            None,
        )
    return _report(
        replace(subject, notes=()),
        "r_model",
        reference,
        settings,
        _versions(),
        design=design,
        **options,
    )


def _plain_subject(model: Any, endog: Any, exog: Any) -> Subject:
    with warnings.catch_warnings(action="ignore"):
        return subject_of(model, endog, exog, True, prior=None, dimen=None, method="plug-in")


def record(
    model: Any, path: PathLike, *, endog: Any = None, exog: Any = None, timeout: float = _TIMEOUT
) -> Report:
    """Refit in R and write its answers to `path`, for `assert_matches`. Returns the audit.

    The file holds each row's posteriors and a hash of each column, but not the data.
    """
    subject = _plain_subject(model, endog, exog)
    reference, settings = ask_r(subject, timeout), _r_settings(subject)
    if reference.problem:
        raise UnavailableError(f"Nothing was recorded. {reference.problem}")
    versions, columns = r_versions(), {"model": subject.data["columns"]}
    report = _report(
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

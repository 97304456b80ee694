"""From a subject and its reference to an audit's report, with the causes of any failure."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pandas as pd

from ldastats._messages import collected_warnings, listing
from ldastats.exceptions import LDAStatsError, UnavailableError
from ldastats.models import LDAResults
from ldastats.parity.comparison import FAIL, Check, compare, failures
from ldastats.parity.diagnosis import diagnose
from ldastats.parity.in_r import Reference, in_r
from ldastats.parity.job import Answers, in_python
from ldastats.parity.judgement import case_record, controls, judge
from ldastats.parity.report import Report, assemble
from ldastats.parity.subject import Subject
from ldastats.parity.tolerances import limits

TIMEOUT = 600.0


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
            f"The Python model is regularised ({subject.settings['Shrinkage']}), and MASS is not."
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


def _with_robust(causes: list[dict[str, Any]], ours: str, theirs: str) -> list[dict[str, Any]]:
    """A robust fit moves the means, so failing a confirmed cause it is likelier than an edit."""
    if causes[0]["confirmed"] or not {ours, theirs} & {"t", "mve"}:
        return causes
    text = (
        f"The method is {ours} in Python and {theirs} in R. A robust fit depends on its nu, or on "
        "subsets drawn at random."
    )
    others = [cause for cause in causes if cause["cause"] not in ("data", "unknown")]
    return [causes[0] | {"cause": "method", "text": text}, *others]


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


def audit_report(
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
    timeout: float = TIMEOUT,
    illustrate: bool = True,
    arguments: str = "",
) -> Report:
    """`source` is "refit", "r_model" or "recording"; `arguments` are those of the audit."""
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
        if judgement.status != FAIL:
            note = "They are not counts of the recorded rows."
            judgement.checks["counts"] = Check("counts", FAIL, 0, error=float("inf"), note=note)
    elif judgement.status == FAIL:
        causes = _causes(subject, reference, bounds, source == "refit", design, timeout)
        if source != "refit":
            causes = _with_robust(causes, subject.settings["Method"], settings.get("Method", ""))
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
        with collected_warnings():  # the summary's notes carry them
            extra = {
                "summary": subject.results.summary().as_text(),
                "pictures": _pictures(subject.results) if rows else [],
            }
    extra |= {
        "rows_included": rows,
        "rerun": f"ldastats.parity.audit(model{arguments}).save(folder)",
    }
    return assemble(
        source, [case], controls(subject, reference, bounds), versions, tolerances, extra
    )

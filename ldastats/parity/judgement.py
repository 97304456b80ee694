"""Judging one subject against R: checks, the referee's word, and the record of it all."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ldastats._messages import listing
from ldastats.exceptions import UnavailableError
from ldastats.parity.comparison import (
    FAIL,
    LIMITATION,
    NOT_RUN,
    PASS,
    Check,
    align_axes,
    changed_decisions,
    compare,
    failures,
    worst_error,
)
from ldastats.parity.in_r import Reference, in_r
from ldastats.parity.job import Answers, Job
from ldastats.parity.referee import referee
from ldastats.parity.session import RRefused, explain
from ldastats.parity.subject import Subject
from ldastats.parity.tolerances import QUANTITIES, limits, widening

_SMALL, _ON_DEMAND = 3e5, 6e6  # the referee's operations: always, and to settle a difference
_MOST_REFITS = 500
_MOST_DECISIONS = 10_000


def ask_r(subject: Subject, timeout: float) -> Reference:
    """MASS's refit; where leave-one-out differs, also its brute-force refits of those rows."""
    job = subject.job
    if job is None or subject.obstacle:
        return Reference(problem=subject.obstacle)
    try:
        found = in_r(job, subject.r_design, timeout)
        checks = compare(subject.answers, found.answers, subject.sd, limits(subject.condition))
        if (check := checks.get("loo_posterior")) and check.status == FAIL and check.values:
            gaps = (subject.answers["loo_posterior"] - found.answers["loo_posterior"]).abs()
            again = np.flatnonzero(~(gaps <= check.limit).all(axis=1))
            if len(again) <= _MOST_REFITS:
                return in_r(job, subject.r_design, timeout, again.tolist())
    except UnavailableError as error:
        return Reference(problem=explain(error), refused=isinstance(error, RRefused))
    return found


@dataclass(frozen=True)
class Judgement:
    """The checks against R, and each side's checks against the referee."""

    checks: dict[str, Check]
    ours: dict[str, Check]
    theirs: dict[str, Check]

    @property
    def status(self) -> str:
        found = {check.status for check in self.checks.values()}
        return next(
            (s for s in (FAIL, NOT_RUN, LIMITATION) if s in found), PASS if found else NOT_RUN
        )


def judge(
    subject: Subject,
    reference: Reference,
    bounds: Mapping[str, float],
    job: Job | None,
    built_in: bool,
) -> Judgement:
    """Compare with R, and hear the witnesses on `job`, if both sides ran it.

    In a `built_in` case the referee must agree too, and may stand in for a MASS that refuses.
    """
    answers, sd = subject.answers, subject.sd
    checks = compare(answers, reference.answers, sd, bounds)
    # The witnesses work from Python's design matrix, so cannot settle a difference in the data.
    same_data = not any(c.quantity in ("counts", "prior", "means") for c in failures(checks))
    truth: Answers = {}

    def hear(witness: str, found: Mapping[str, Check], note: str) -> None:
        for check in failures(checks):
            if check.quantity in found and found[check.quantity].status == PASS:
                said = f"{check.note} {note}".strip()
                checks[check.quantity] = replace(
                    check, status=LIMITATION, note=said, witness=witness
                )

    if job is not None and same_data and (reference.answers or reference.refused):
        note = "MASS's CV=TRUE differs from its own brute-force refits, which agree with Python."
        hear("refits", compare(answers, reference.refits, sd, bounds), note)
        disputed = reference.refused or failures(checks)
        truth = referee(job, _ON_DEMAND if disputed and subject.results is not None else _SMALL)
    ours, theirs = (compare(side, truth, sd, bounds) for side in (answers, reference.answers))
    hear("referee", ours, "The referee confirms Python's values, not MASS's.")
    for name in answers.keys() - checks.keys() if reference.problem else ():
        right = name in ours and ours[name].status == PASS
        note = reference.problem + " The referee confirms Python's values." * right
        status = LIMITATION if right and built_in else NOT_RUN
        checks[name] = Check(name, status, bounds[name], note=note, witness="referee" * right)
    for check in failures(ours) if built_in else ():
        if checks[check.quantity].status != FAIL:
            checks[check.quantity] = replace(check, note="Python differs from the referee.")
    return Judgement(checks, ours, theirs)


def element(check: Check, index: pd.Index | None) -> str:
    """The worst element by name."""
    row = check.row
    if isinstance(row, int):
        row = f"row {row + 1}" + ("" if index is None else f" (index {listing([index[row]])})")
    return ", ".join(filter(None, [row, check.column]))


def controls(
    subject: Subject, reference: Reference, bounds: Mapping[str, float]
) -> list[dict[str, Any]]:
    """Spoil a copy of R's own answers in three ways, and see that the comparison notices."""
    true = reference.answers
    if not true:
        return []
    n, k = true["counts"].sum().item(), len(true["counts"])
    name = "scaling" if "scaling" in true else "covariances"
    prior = true["prior"].to_numpy()
    swapped = (
        np.roll(prior, 1) if np.ptp(prior) > 1e-3 else prior + np.linspace(-1, 1, k)[:, None] * 1e-3
    )
    nudged = true[name].copy()
    spread = subject.sd.reindex(nudged.index).fillna(1)
    nudged.iloc[
        int((nudged.iloc[:, 0].abs() * spread).argmax()) if name == "scaling" else 0, 0
    ] *= 1 + 1e-6
    spoiled = {
        "Wrong divisor: n for n - K": {
            name: true[name] * (n / (n - k)) ** (0.5 if name == "scaling" else -1)
        },
        "Priors swapped" if np.ptp(prior) > 1e-3 else "Equal priors tilted by 0.001": {
            "prior": true["prior"] * 0 + swapped
        },
        "One coefficient off by a relative 1e-6": {name: nudged},
    }
    rows = []
    for title, change in spoiled.items():
        checks = compare(change, true, subject.sd, bounds)
        rows.append(
            {"control": title, "error": worst_error(checks), "caught": bool(failures(checks))}
        )
    return rows


def _decisions(subject: Subject, theirs: Answers, rows: bool) -> dict[str, Any]:
    ours = subject.answers
    if "class" not in ours or "class" not in theirs or len(ours["class"]) != len(theirs["class"]):
        return {"changed": None, "ties": 0, "rows": [], "confusion": None}
    changed, ties = changed_decisions(ours, theirs)
    assert subject.frame is not None
    listed = [
        {
            "row": int(at) + 1,
            "index": str(subject.frame.index[at]),
            "tie": bool(at in ties),
            **{
                side: {
                    "class": a["class"].iat[at, 0],
                    "posterior": a["posterior"].iloc[at].to_dict(),
                }
                for side, a in (("python", ours), ("r", theirs))
            },
        }
        for at in np.sort(np.append(changed, ties))[: _MOST_DECISIONS * rows]
    ]
    confusion = None
    if subject.actual is not None:
        classes = ours["prior"].index
        cells = (subject.actual.astype(int) * len(classes), len(classes) ** 2)
        confusion = {"classes": list(classes)}
        for side, answers in (("python", ours), ("r", theirs)):
            at = classes.get_indexer(answers["class"].iloc[:, 0])
            confusion[side] = (
                np.bincount((cells[0] + at)[at >= 0], minlength=cells[1])
                .reshape(len(classes), -1)
                .tolist()
            )
    return {"changed": len(changed), "ties": len(ties), "rows": listed, "confusion": confusion}


def case_record(
    subject: Subject, reference: Reference, judgement: Judgement, rows: bool = True
) -> dict[str, Any]:
    """One case of a report. Without `rows` it names no row and gives no row's values."""
    ours, theirs = subject.answers, reference.answers
    index = None if subject.frame is None else subject.frame.index
    checks = []
    for name in (name for name in QUANTITIES if name in judgement.checks):
        check = judgement.checks[name]
        if not rows and isinstance(check.row, int):
            check = replace(check, row="a row", ours="", theirs="")
        record = {
            key: value for key, value in asdict(check).items() if key not in ("row", "column")
        }
        digits = {side: getattr(judgement, side).get(name) for side in ("ours", "theirs")}
        record |= {"worst": element(check, index) if check.error else "", "digits": check.digits}
        checks.append(
            record | {f"{side}_correct": found and found.digits for side, found in digits.items()}
        )
    alignments = align_axes(ours, theirs, subject.sd)[1]
    if theirs and list(ours["prior"].index) != list(theirs["prior"].index):
        alignments.append(
            f"R orders the classes {listing(theirs['prior'].index)}: they were matched by label."
        )
    if theirs and list(ours["means"].columns) != list(theirs["means"].columns):
        alignments.append(
            f"R's columns are {listing(theirs['means'].columns)}: they were matched by name."
        )

    def facts(answers: Answers) -> dict[str, Any]:
        found = {
            name: answers[name].iloc[:, 0].to_dict()
            for name in ("counts", "prior")
            if name in answers
        }
        return found | {"axes": answers["scaling"].shape[1] if "scaling" in answers else None}

    return {
        "status": judgement.status,
        "checks": checks,
        "data": subject.data
        | {"predictors": list(subject.design.names), "formula": subject.design.formula},
        "python": facts(ours),
        "r": facts(theirs),
        "condition": subject.condition,
        "widening": widening(subject.condition),
        "alignments": alignments,
        "notes": list(subject.notes),
        "cautions": list(subject.cautions),
        "decisions": _decisions(subject, theirs, rows),
        "problem": reference.problem,
        "r_warnings": list(reference.warnings),
        "r_code": list(reference.code),
    }

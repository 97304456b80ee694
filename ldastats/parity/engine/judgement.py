"""Judging a subject against R: the checks, and the witnesses' word on whether MASS is at fault."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ldastats.parity.engine.answers import Answers
from ldastats.parity.engine.comparison import (
    FAIL,
    LIMITATION,
    NOT_RUN,
    PASS,
    Check,
    Yardstick,
    failures,
)
from ldastats.parity.engine.job import Job
from ldastats.parity.engine.referee import referee
from ldastats.parity.engine.sides import Reference

# The operations that the referee may take: always, and to settle a difference.
_ROUTINE_BUDGET = 3e5
_DISPUTE_BUDGET = 6e6
_OF_THE_DATA = ("counts", "prior", "means")


@dataclass(frozen=True)
class Judgement:
    """The checks against R, and each side's checks against the referee."""

    checks: dict[str, Check]
    ours: dict[str, Check] = field(default_factory=dict)
    theirs: dict[str, Check] = field(default_factory=dict)

    @property
    def status(self) -> str:
        """The gravest status among the checks."""
        statuses = {check.status for check in self.checks.values()}
        return next((s for s in (FAIL, NOT_RUN, LIMITATION, PASS) if s in statuses), NOT_RUN)


def _excused(
    checks: dict[str, Check], witness: str, testimony: Mapping[str, Check], note: str
) -> dict[str, Check]:
    """Each failure becomes a limitation of MASS if a witness confirms Python's values."""
    confirmed = {name for name, check in testimony.items() if check.status == PASS}
    return checks | {
        check.quantity: replace(
            check, status=LIMITATION, note=f"{check.note} {note}".strip(), witness=witness
        )
        for check in failures(checks)
        if check.quantity in confirmed
    }


def judge(
    ours: Answers,
    reference: Reference,
    yardstick: Yardstick,
    job: Job | None,
    *,
    settles_disputes: bool = True,
    built_in: bool = False,
) -> Judgement:
    """Compare with R, and hear the witnesses on `job`, if both sides ran it.

    In a `built_in` case the referee must agree too, and may stand in for a MASS that refuses.
    """
    checks = yardstick.compare(ours, reference.answers)
    # The witnesses work from Python's design matrix, so cannot settle a difference in the data.
    has_same_data = not any(check.quantity in _OF_THE_DATA for check in failures(checks))
    truth: Answers = {}
    can_hear = job is not None and job.is_for_mass and not np.isnan(job.scored).any()
    if job is not None and can_hear and has_same_data and (reference.answers or reference.refused):
        note = "MASS's CV=TRUE differs from its own brute-force refits, which agree with Python."
        checks = _excused(checks, "refits", yardstick.compare(ours, reference.refits), note)
        is_disputed = settles_disputes and (reference.refused or bool(failures(checks)))
        truth = yardstick.policy.applied(
            referee(job, _DISPUTE_BUDGET if is_disputed else _ROUTINE_BUDGET)
        )
    ours_to_truth = yardstick.compare(ours, truth)
    note = "50-digit arithmetic confirms Python's values, not MASS's."
    checks = _excused(checks, "referee", ours_to_truth, note)
    if reference.problem:
        for name in ours.keys() - checks.keys():
            checks[name] = _unanswered(name, reference.problem, yardstick, ours_to_truth, built_in)
    if built_in:
        for check in failures(ours_to_truth):
            if checks[check.quantity].status != FAIL:
                checks[check.quantity] = replace(
                    check, note="Python differs from 50-digit arithmetic."
                )
    theirs_to_truth = yardstick.compare(reference.answers, _where_r_gave(truth, reference.answers))
    return Judgement(checks, ours_to_truth, theirs_to_truth)


def _where_r_gave(truth: Answers, theirs: Answers) -> Answers:
    """The true answers, without log-odds whose posteriors are too small for R to hold."""
    if "log_odds" not in truth or "log_odds" not in theirs:
        return truth
    return truth | {"log_odds": truth["log_odds"].where(theirs["log_odds"].notna())}


def _unanswered(
    name: str, problem: str, yardstick: Yardstick, testimony: Mapping[str, Check], built_in: bool
) -> Check:
    """The check of a quantity that R did not give."""
    limit = yardstick.limits[name]
    if name not in testimony or testimony[name].status != PASS:
        return Check(name, NOT_RUN, limit, note=problem)
    note = f"{problem} 50-digit arithmetic confirms Python's values."
    return Check(name, LIMITATION if built_in else NOT_RUN, limit, note=note, witness="referee")

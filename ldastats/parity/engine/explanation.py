"""Explaining a failure: which kind of cause to look for, given what is known of each side."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._messages import listing, plural
from ldastats.exceptions import LDAStatsError, UnavailableError
from ldastats.parity.engine.answers import (
    Answers,
    of_rows,
    stacked,
)
from ldastats.parity.engine.causes import UNKNOWN, Cause
from ldastats.parity.engine.causes_of_fits import Departure, diagnose
from ldastats.parity.engine.causes_of_gaps import causes_of_gaps
from ldastats.parity.engine.causes_of_scores import ScoredRows, causes_of_scores, label_cause
from ldastats.parity.engine.company import Company
from ldastats.parity.engine.comparison import (
    Check,
    Yardstick,
    failures,
)
from ldastats.parity.engine.domain import Domain
from ldastats.parity.engine.findings import Conditions, Examination
from ldastats.parity.engine.job import Job, in_python
from ldastats.parity.engine.running import Runner, runner_of_reference
from ldastats.parity.engine.search import Pair
from ldastats.parity.engine.sides import Reference, Subject

_PYTHON = "The Python model"
_R = "The R model"
_ROBUST = {"t", "mve"}
_ROWS_FOR_CAUSES = 400
_OF_PREDICTIONS = ("posterior", "log_odds", "class", "generated", "altered", "company")
_UNKNOWN_CAUSE = Cause(
    UNKNOWN, "None of the known causes fits.", False, "No rerun reproduced the difference."
)


def causes_of(
    examination: Examination, conditions: Conditions, pair: Pair, given: Answers
) -> list[Cause]:
    """Why the sides differ, if they do. `given` has the subject's own output for the given rows."""
    return _Explainer(examination, conditions, pair, given).causes()


class _Explainer:
    def __init__(
        self, examination: Examination, conditions: Conditions, pair: Pair, given: Answers
    ) -> None:
        self.examination = examination
        self.subject = examination.subject
        self.reference = examination.reference
        self.conditions = conditions
        self.pair = pair
        self.given = given

    def _domain(self) -> Domain:
        if self.examination.generated is not None:
            return self.examination.generated.domain
        assert self.subject.rows is not None
        return Domain.of(self.subject.rows, self.reference.inputs)

    def _tried(self) -> ScoredRows | None:
        """Every row that both sides were given, coded: the user's, and the generated ones."""
        rows, ours, theirs, reach = [], [], [], []
        given_rows = self.subject.rows
        their_rows = of_rows(self.reference.answers)
        if (
            given_rows is not None
            and self.given
            and len(given_rows) == len(their_rows.get("class", ()))
        ):
            rows.append(self._domain().coded(given_rows))
            ours.append(self.given)
            theirs.append(their_rows)
            reach.append(np.zeros(len(given_rows)))
        if self.examination.search is not None:
            generated = self.examination.search.generated
            sure = np.flatnonzero(~self.examination.search.run.unsure)
            rows.append(generated.rows.iloc[sure])
            ours.append(of_rows(self.examination.search.run.answers, sure))
            theirs.append(of_rows(generated.answers, sure))
            reach.append(generated.reach[sure])
        if not rows:
            return None
        pair = self._pair_for_coded_rows()
        frame = pd.concat(rows, ignore_index=True)
        return ScoredRows(pair, frame, np.concatenate(reach), stacked(ours), stacked(theirs))

    def _pair_for_coded_rows(self) -> Pair:
        if self.pair.subject.domain is not None:  # a search has made it so
            return self.pair
        domain, score = self._domain(), self.reference.score
        in_r = None if score is None else runner_of_reference(score, domain)
        return replace(self.pair, subject=Runner(self.pair.subject.score, domain), reference=in_r)

    def causes(self) -> list[Cause]:
        changed = self.conditions.changed
        if changed:
            text = f"The data have changed since the recording, in {listing(changed)}."
            return [
                Cause(
                    "data",
                    f"{text} If that is meant, record again.",
                    True,
                    "Their SHA-256 differs.",
                )
            ]
        failed = {check.quantity for check in failures(self.examination.judgement.checks)}
        if failed <= {"altered"} or self.conditions.built_in:  # a cause could quote those rows
            return []
        try:
            causes = self._known_causes(failed)
        except UnavailableError:  # R has stopped, and the verdict stands without a cause
            causes = []
        return causes or [_UNKNOWN_CAUSE]

    def _known_causes(self, failed: set[str]) -> list[Cause]:
        subject, reference = self.subject, self.reference
        for source, company in self.examination.company.items():
            if any(trial.is_gross for trial in company.failed) or (
                failed == {"company"} and company.failed
            ):
                return [_cause_in_company(company, source)]
        tried = self._tried()
        evidence = tried and tried.sample(_ROWS_FOR_CAUSES)
        if evidence and reference.lacks_labels_of(evidence.ours):
            return list(filter(None, [label_cause(evidence, reference.classes)]))
        are_gaussian = "means" in subject.parameters and "means" in reference.answers
        if are_gaussian and not failed <= set(_OF_PREDICTIONS):
            run_in_r = self.conditions.run_in_r
            likely = _causes_of_parameters(
                subject, self.examination.ours, reference, self.examination.yardstick, run_in_r
            )
            if likely:
                return likely
        if tried is None or evidence is None:
            return []
        domain = self._domain()
        known = tried.rows[tried.reach == 0] if subject.rows is None else domain.coded(subject.rows)
        of_gaps = causes_of_gaps(tried, domain, known if subject.can_run else None)
        if not evidence.differs.any():
            return of_gaps
        of_scores = self._causes_of_scores(evidence, known)
        return [*(of_scores or [_UNKNOWN_CAUSE]), *of_gaps]

    def _causes_of_scores(self, evidence: ScoredRows, known: pd.DataFrame) -> list[Cause]:
        reference, domain = self.reference, self._domain()
        mixed_up = label_cause(evidence, reference.classes)
        if mixed_up is not None:
            return [mixed_up]
        unscaled = None
        if reference.unscaled is not None:
            unscaled = runner_of_reference(reference.unscaled, domain)
        live = None
        if self.subject.can_run:
            example = self.examination.search.example if self.examination.search else None
            numeric = [name for name in domain.spans if name in reference.inputs]
            live = (domain, known, list(example.columns if example else ()), numeric)
        return causes_of_scores(evidence, reference, unscaled, live)


def _cause_in_company(company: Company, source: str) -> Cause:
    trial = company.failed[0]
    changed = f"{len(trial.changed):,} of {plural(trial.rows, f'{source} row')}"
    text = (
        "Python's answer for a row depends on the rows that it is scored with, on their order or "
        "index, or on earlier calls. Look for dummies, codes, types, scaling or filling that are "
        "worked out from the batch, for chunks, and for joins on a key that can repeat."
    )
    return Cause("company", text, True, f"Scored {trial.way}, {changed} changed.")


def _causes_of_parameters(
    subject: Subject,
    ours: Answers,
    reference: Reference,
    yardstick: Yardstick,
    run_in_r: Callable[[Job], Answers] | None,
) -> list[Cause]:
    """Why two Gaussian fits differ. `run_in_r` is there if the reference is a refit.

    The job is a plain fit to the training rows. Each side that is not that fit is explained by a
    change to it, and so a cause is confirmed only against the side that it is said of.
    """
    if "Shrinkage" in subject.settings:
        text = (
            f"The Python model is regularised ({subject.settings['Shrinkage']}), and MASS is not."
        )
        return [Cause("shrinkage", text, False, "MASS cannot be rerun with it.")]
    theirs = reference.answers
    job = subject.training.job if subject.training else None
    policy = yardstick.policy

    def against(target: Answers) -> Callable[[Answers], dict[str, Check]]:
        # scikit-learn's axes come without their sizes, so ours are turned onto the rerun's.
        if "svd" in target:
            return lambda rerun: yardstick.compare(policy.applied(rerun), target)
        return lambda rerun: yardstick.compare(target, policy.applied(rerun))

    plain: Answers | None = theirs if run_in_r else None
    if job is not None and plain is None:
        with suppress(LDAStatsError):
            plain = in_python(replace(job, loo=False))
    if plain is None:
        departure = Departure(ours, theirs, _R, None, subject.sd)
        return _with_robust(diagnose(departure, against(theirs)), subject, reference)
    causes = []
    if failures(against(ours)(plain)):
        departure = Departure(plain, ours, _PYTHON, job, subject.sd)
        causes += diagnose(departure, against(ours), run_in_r)
    is_python_explained = all(cause.confirmed for cause in causes)
    if run_in_r is None and failures(against(theirs)(plain)) and is_python_explained:
        departure = Departure(plain, theirs, _R, job, subject.sd, reference.predictors)
        causes += diagnose(departure, against(theirs))
    # A departure from the plain fit that both sides share is no reason why they differ.
    described = [
        (cause.cause, cause.text.removeprefix(_PYTHON).removeprefix(_R)) for cause in causes
    ]
    causes = [
        cause for cause, what in zip(causes, described, strict=True) if described.count(what) == 1
    ]
    return causes if run_in_r else _with_robust(causes, subject, reference)


def _with_robust(causes: list[Cause], subject: Subject, reference: Reference) -> list[Cause]:
    """A robust fit moves the means, so failing a confirmed cause it is likelier than an edit."""
    ours = subject.settings.get("Method", "")
    theirs = reference.settings.get("Method", "")
    if any(cause.confirmed for cause in causes) or not {ours, theirs} & _ROBUST:
        return causes
    text = (
        f"The method is {ours} in Python and {theirs} in R. A robust fit depends on its nu, or on "
        "subsets drawn at random."
    )
    others = [cause for cause in causes if cause.cause != "data"]
    return [Cause("method", text, False, "No rerun confirmed this."), *others]

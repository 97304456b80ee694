"""One audit from start to finish: run both sides, compare, search, and explain any difference."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ldastats._messages import listing
from ldastats.exceptions import UnavailableError
from ldastats.parity.engine import generation, search
from ldastats.parity.engine.answers import (
    NO_CLASS,
    Answers,
    has_answer,
    of_rows,
    stacked,
    with_log_odds,
)
from ldastats.parity.engine.causes import UNKNOWN, Cause
from ldastats.parity.engine.causes_of_gaps import missing_value_cause
from ldastats.parity.engine.causes_of_scores import Evidence, causes_of_scores, label_cause
from ldastats.parity.engine.comparison import (
    FAIL,
    NOT_RUN,
    PASS,
    Check,
    RowVerdicts,
    Yardstick,
    failures,
)
from ldastats.parity.engine.controls import Control, controls
from ldastats.parity.engine.domain import Domain
from ldastats.parity.engine.explanation import causes_of_parameters
from ldastats.parity.engine.job import Job
from ldastats.parity.engine.judgement import Judgement, judge
from ldastats.parity.engine.policy import Policy, has_own_rule
from ldastats.parity.engine.running import Runner, score_given_rows
from ldastats.parity.engine.search import Pair, Search
from ldastats.parity.engine.sides import Generated, Reference, Subject
from ldastats.parity.engine.tolerances import TAIL_SLACK, limits
from ldastats.parity.r.session import explain

_ROWS_FOR_CAUSES = 400
_OF_PREDICTIONS = ("posterior", "log_odds", "class", "generated")


@dataclass(frozen=True)
class Conditions:
    """How an audit is to be run.

    `same_job` says that R fitted the subject's own job, so that a witness can find MASS at fault.
    `run_in_r` can fit other jobs there. `changed` names the columns that differ from a recording's.
    """

    policy: Policy = field(default_factory=Policy)
    overrides: Mapping[str, float] = field(default_factory=dict)
    probe: bool = True
    same_job: bool = False
    excusable: tuple[str, ...] | None = None  # in a recording, what MASS was shown wrong on
    run_in_r: Callable[[Job], Answers] | None = None
    changed: tuple[str, ...] = ()
    built_in: bool = False


@dataclass(frozen=True)
class Examination:
    """All that an audit found. `no_search` says why there was no search, if there was none."""

    subject: Subject
    reference: Reference
    ours: Answers
    theirs: Answers
    yardstick: Yardstick
    judgement: Judgement
    controls: list[Control]
    verdicts: RowVerdicts | None = None
    search: Search | None = None
    no_search: str = ""
    causes: list[Cause] = field(default_factory=list)
    refusal: str = ""
    iterative: str = ""


def examine(subject: Subject, reference: Reference, conditions: Conditions) -> Examination:
    """Compare a subject with a reference."""
    return _Examiner(subject, reference, conditions).examine()


def generate(subject: Subject, reference: Reference, policy: Policy) -> Generated:
    """Rows of the audit's own, with the reference's answers."""
    assert subject.rows is not None
    assert reference.score is not None
    domain = generation.domain_of(subject.rows, reference.inputs, reference.score)
    inputs = [name for name in domain.columns if name in reference.inputs]
    return generation.generate(domain, reference.score, policy, inputs)


class _Examiner:
    def __init__(self, subject: Subject, reference: Reference, conditions: Conditions) -> None:
        self.subject = subject
        self.reference = reference
        self.conditions = conditions
        self.iterative = reference.iterative if subject.is_a_fit else ""
        self.score = subject.scorer(reference.classes)
        self.given: Answers = {}
        self.refusal = ""
        self.pair: Pair | None = None
        self.domain: Domain | None = None
        self.on_generated: Answers = {}

    def _yardstick(self, overrides: Mapping[str, float]) -> Yardstick:
        has_exact_tails = self.reference.exact_tails and self.subject.results is not None
        slack = 0.0 if has_exact_tails and "log_odds" in self.given else TAIL_SLACK
        if "log_odds" not in overrides:  # a limit on posteriors is meant to hold for small ones too
            slack = max(slack, overrides.get("posterior", 0))
        bounds = limits(self.subject.condition, overrides, self.iterative)
        return Yardstick(self.subject.sd, bounds, slack, self.conditions.policy)

    def examine(self) -> Examination:
        subject, reference, conditions = self.subject, self.reference, self.conditions
        knows_classes = bool(subject.classes or reference.classes)
        if subject.rows is not None and knows_classes and subject.can_run:
            self.given, self.refusal = score_given_rows(self.score, subject.rows)
        elif subject.rows is not None and knows_classes:  # a table cannot refuse some of its rows
            self.given = self.score(subject.rows)
        yardstick = self._yardstick(conditions.overrides)
        outcome, no_search = None, self._why_no_search()
        try:
            if not no_search and not conditions.same_job:
                outcome = self._search(yardstick)
            ours, theirs, judgement = self._judged(yardstick)
            if not no_search and conditions.same_job:
                if judgement.status == PASS:
                    outcome = self._search(yardstick)
                    ours, theirs, judgement = self._judged(yardstick, judgement)
                else:
                    no_search = "the two fits already differ on the given rows"
        except UnavailableError as error:
            ours, theirs, judgement = self._judged(yardstick)
            judgement.checks["generated"] = Check("generated", NOT_RUN, 0, note=explain(error))
        if outcome is not None:
            judgement.checks["generated"] = _check_of(outcome)
        examination = Examination(
            subject=subject,
            reference=reference,
            ours=ours,
            theirs=theirs,
            yardstick=yardstick,
            judgement=judgement,
            controls=self._controls(theirs, judgement, outcome),
            verdicts=self._verdicts(ours, theirs, yardstick),
            search=outcome,
            no_search=no_search,
            refusal=self.refusal,
            iterative=self.iterative,
        )
        return replace(examination, causes=self._causes(examination))

    def _why_no_search(self) -> str:
        subject, reference = self.subject, self.reference
        if not self.conditions.probe:
            return "the search was turned off (probe=False)"
        if not subject.can_run:
            return "scores that were computed elsewhere cannot be run on other rows"
        if reference.problem:
            return "R gave no answers"
        if reference.generated is None and (reference.score is None or not self.given):
            return "the reference cannot be run on other rows"
        if reference.generated is None and (subject.rows is None or not len(subject.rows)):
            return "there are no rows to take each column's range from"
        return "the labels differ" if self._has_other_labels(self.given) else ""

    def _has_other_labels(self, answers: Answers) -> bool:
        classes = set(self.reference.classes)
        if not classes or not answers:
            return False
        if "posterior" in answers:
            return set(answers["posterior"].columns) != classes
        return not set(answers["class"].iloc[:, 0]) <= {*classes, NO_CLASS}

    def _has_own_rule(self) -> bool:
        outputs = [answers for answers in (self.given, self.on_generated) if "class" in answers]
        return any(self.subject.has_final_classes or has_own_rule(answers) for answers in outputs)

    def _search(self, yardstick: Yardstick) -> Search:
        reference = self.reference
        generated = reference.generated or generate(self.subject, reference, self.conditions.policy)
        self.domain = generated.domain
        escort = generation.every_level(self.domain)
        runner = Runner(self.score, self._escort_for_subject(escort))
        self.on_generated, raised = search.run_subject(runner, generated)
        in_r = None if reference.score is None else Runner(reference.score, escort)
        self.pair = Pair(runner, in_r, yardstick, self._has_own_rule())
        return search.search(self.pair, generated, self.on_generated, raised)

    def _escort_for_subject(self, every_level: pd.DataFrame) -> pd.DataFrame:
        """Every level if the subject takes them, and otherwise some rows that it has taken."""
        rows = self.subject.rows
        try:
            Runner(self.score, every_level).run(every_level.iloc[:0])
        except Exception:  # the user's own code can raise anything
            if rows is None or not self.given:
                raise
            return rows.iloc[np.flatnonzero(has_answer(self.given))[:500]].dropna()
        return every_level

    def _judged(
        self, yardstick: Yardstick, earlier: Judgement | None = None
    ) -> tuple[Answers, Answers, Judgement]:
        subject, conditions = self.subject, self.conditions
        policy = conditions.policy
        has_rule = self._has_own_rule()
        given = self.given if has_rule else policy.applied(self.given)
        ours = subject.parameters | with_log_odds(given)
        theirs = with_log_odds(policy.applied(self.reference.answers))
        if earlier is not None and (policy.is_plain or not has_rule):
            return ours, theirs, earlier
        if self._has_other_labels(self.given):  # every decision would count as changed
            ours.pop("class")
        if self.reference.problem:  # scoring is the claim, even if there were no rows to score
            ours = dict.fromkeys(("posterior", "class"), pd.DataFrame()) | ours
            ours = {name: frame for name, frame in ours.items() if frame.size or name not in theirs}
        disputed = {check.quantity for check in failures(yardstick.compare(ours, theirs))}
        # Only a difference that was there when it was recorded can be MASS's fault.
        may_excuse = conditions.excusable is None or disputed <= set(conditions.excusable)
        training = subject.training if conditions.same_job and may_excuse else None
        judgement = judge(
            ours,
            replace(self.reference, answers=theirs),
            yardstick,
            training.job if training and not conditions.changed else None,
            settles_disputes=subject.results is not None,
            built_in=conditions.built_in,
        )
        if self._has_other_labels(self.given) and "posterior" not in self.given:
            judgement.checks["class"] = Check(
                "class", FAIL, 0, error=np.inf, note="The labels differ."
            )
        if conditions.changed and judgement.status != FAIL:
            note = "They are not counts of the recorded rows."
            judgement.checks["counts"] = Check("counts", FAIL, 0, error=np.inf, note=note)
        return ours, theirs, judgement

    def _controls(
        self, theirs: Answers, judgement: Judgement, outcome: Search | None
    ) -> list[Control]:
        compared = {name for name, check in judgement.checks.items() if check.values}
        if outcome is not None and "class" not in compared:  # a recording without the user's rows
            theirs = theirs | outcome.theirs
            compared |= outcome.ours.keys() & outcome.theirs.keys()
        return controls(theirs, compared, self._yardstick({}), dict(self.conditions.overrides))

    def _verdicts(self, ours: Answers, theirs: Answers, yardstick: Yardstick) -> RowVerdicts | None:
        if (
            "class" not in ours
            or "class" not in theirs
            or len(ours["class"]) != len(theirs["class"])
        ):
            return None
        return yardstick.by_row(ours, theirs)

    def _evidence(self, examination: Examination) -> Evidence | None:
        """Some of the user's rows, with any that differ, and some of the generated ones."""
        rows, ours, theirs, reach = [], [], [], []
        given_rows = self.subject.rows
        their_rows = of_rows(self.reference.answers)
        if (
            given_rows is not None
            and self.given
            and len(given_rows) == len(next(iter(their_rows.values()), ()))
        ):
            differs = (
                np.zeros(len(given_rows), bool)
                if examination.verdicts is None
                else examination.verdicts.differs
            )
            chosen = _sample(differs)
            rows.append(given_rows.iloc[chosen])
            ours.append(of_rows(self.given, chosen))
            theirs.append(of_rows(their_rows, chosen))
            reach.append(np.zeros(len(chosen)))
        outcome = examination.search
        if outcome is not None:
            generated = outcome.generated
            usable = np.flatnonzero(
                generated.rows.notna().all(axis=1)
                & ~outcome.refused
                & has_answer(generated.answers)
            )
            chosen = usable[_sample(outcome.differs[usable])]
            rows.append(
                search.like(generated.rows.iloc[chosen], generation.every_level(generated.domain))
            )
            ours.append(of_rows(self.on_generated, chosen))
            theirs.append(of_rows(generated.answers, chosen))
            reach.append(generated.reach[chosen])
        if not rows:
            return None
        frame = pd.concat(rows, ignore_index=True)
        pair = self.pair or self._pair_without_search(frame, examination.yardstick)
        return Evidence(pair, frame, np.concatenate(reach), stacked(ours), stacked(theirs))

    def _pair_without_search(self, rows: pd.DataFrame, yardstick: Yardstick) -> Pair:
        escort = rows.dropna()
        in_r = None if self.reference.score is None else Runner(self.reference.score, escort)
        return Pair(Runner(self.score, escort), in_r, yardstick, self._has_own_rule())

    def _causes(self, examination: Examination) -> list[Cause]:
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
        failed = {check.quantity for check in failures(examination.judgement.checks)}
        if not failed or self.conditions.built_in:
            return []
        try:
            causes = self._known_causes(examination, failed)
        except UnavailableError:  # R has stopped, and the verdict stands without a cause
            causes = []
        text = "None of the known causes fits."
        return causes or [Cause(UNKNOWN, text, False, "No rerun reproduced the difference.")]

    def _known_causes(self, examination: Examination, failed: set[str]) -> list[Cause]:
        subject, reference = self.subject, self.reference
        evidence = self._evidence(examination)
        if evidence and self._has_other_labels(evidence.ours):
            return list(filter(None, [label_cause(evidence, reference.classes)]))
        likely: list[Cause] = []
        are_gaussian = "means" in subject.parameters and "means" in reference.answers
        if are_gaussian and not failed <= set(_OF_PREDICTIONS):
            run_in_r = self.conditions.run_in_r
            likely = causes_of_parameters(
                subject, examination.ours, reference, examination.yardstick, run_in_r
            )
            if likely:
                return likely
        differing = _differing_rows(examination)
        if len(differing) and differing.isna().any(axis=1).all():
            pair = evidence.pair if evidence and subject.can_run else None
            return [missing_value_cause(differing, pair, subject.rows)]
        if evidence is None:
            return []
        mixed_up = label_cause(evidence, reference.classes)
        if mixed_up is not None:
            return [mixed_up]
        unscaled = None
        if reference.unscaled is not None:
            unscaled = Runner(reference.unscaled, evidence.rows.dropna().iloc[:1])
        live = None
        if subject.can_run:
            user_rows = evidence.rows[evidence.reach == 0] if subject.rows is None else subject.rows
            domain = self.domain or Domain.of(user_rows, reference.inputs)
            example = examination.search.example if examination.search else None
            numeric = [name for name in domain.spans if name in reference.inputs]
            live = (domain, user_rows, list(example.columns if example else ()), numeric)
        return causes_of_scores(evidence, reference, unscaled, live)


def _sample(differs: np.ndarray) -> np.ndarray:
    """Positions spread evenly over the rows that differ, and over those that do not."""
    groups = (np.flatnonzero(differs), np.flatnonzero(~differs))
    return np.sort(np.concatenate([rows[:: len(rows) // _ROWS_FOR_CAUSES + 1] for rows in groups]))


def _check_of(outcome: Search) -> Check:
    differing = int(outcome.differs.sum())
    if differing:
        return Check("generated", FAIL, 0, len(outcome.differs), differing)
    if not outcome.compared:
        return Check("generated", NOT_RUN, 0, note="Python answered none of the generated rows.")
    return Check("generated", PASS, 0, outcome.compared, 0)


def _differing_rows(examination: Examination) -> pd.DataFrame:
    """The user's rows on which the sides differ, and the generated ones."""
    differing = []
    if examination.verdicts is not None and examination.subject.rows is not None:
        differing.append(examination.subject.rows[examination.verdicts.differs])
    if examination.search is not None:
        differing.append(examination.search.generated.rows[examination.search.differs])
    differing = [rows for rows in differing if len(rows)]
    return pd.concat(differing, ignore_index=True) if differing else pd.DataFrame()

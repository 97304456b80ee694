"""One audit from start to finish: run both sides, compare, search, and explain any difference."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.exceptions import Note, UnavailableError
from ldastats.parity.engine import beyond, generation, search
from ldastats.parity.engine.alterations import Altered, try_altered
from ldastats.parity.engine.answers import (
    Answers,
    placed,
    with_log_odds,
)
from ldastats.parity.engine.company import Company, large_batches, try_company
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
from ldastats.parity.engine.explanation import causes_of
from ldastats.parity.engine.findings import Conditions, Examination
from ldastats.parity.engine.judgement import Judgement, judge
from ldastats.parity.engine.overflow import with_limits_of_overflow
from ldastats.parity.engine.policy import Policy, has_own_rule
from ldastats.parity.engine.promises import Promises
from ldastats.parity.engine.reference_domain import domain_of
from ldastats.parity.engine.running import (
    CALLS_OF_PYTHON,
    Run,
    Runner,
    runner_of_reference,
    score_all,
    unanswered_by,
)
from ldastats.parity.engine.search import Pair, Search
from ldastats.parity.engine.sides import Generated, Reference, Subject
from ldastats.parity.engine.tolerances import ITERATIVE, ROUNDED_DECIMALS, TAIL_SLACK, limits
from ldastats.parity.r.session import explain

_MOST_LEVELS = 20
_CELLS_OF_SINGLE_ROWS = 12_000  # a call costs more where rows are wide, so there are fewer
_FEWEST_TO_SHOW_ROUNDING = 10


def examine(subject: Subject, reference: Reference, conditions: Conditions) -> Examination:
    """Compare a subject with a reference."""
    return _Examiner(subject, reference, conditions).examine()


def generate(
    subject: Subject, reference: Reference, policy: Policy, promises: Promises
) -> Generated:
    """Rows of the audit's own, with the reference's answers."""
    assert subject.rows is not None
    assert reference.score is not None
    domain = domain_of(subject.rows, reference, promises)
    # These rows are recorded, and a text in some code might be a password, unless a level has it.
    levels = "\n".join(str(level) for each in domain.choices.values() for level in each.levels)
    shown = tuple(text for text in (reference.words | subject.constants).texts if text in levels)
    own = replace(subject.constants.without_cells_of(subject.rows), texts=shown)
    constants = reference.constants | own
    return generation.generate(domain, reference.score, policy, constants)


def with_jumps(generated: Generated, subject: Subject, reference: Reference) -> Generated:
    """For a recording: the rows, and more that show each jump of this scorer at a constant."""
    if not subject.can_run or reference.score is None:
        return generated
    runner = Runner(subject.scorer(reference.classes), generated.domain)
    constants = subject.constants | beyond.held_at_work(generated, subject.code, runner)
    parts = [rows for *_, rows in beyond.unrecorded_jumps(generated, reference, runner, constants)]
    if not parts:
        return generated
    rows = pd.concat(parts, ignore_index=True)
    in_r = runner_of_reference(reference.score, generated.domain)
    answers = with_limits_of_overflow(in_r, rows, in_r.answers(rows))
    return beyond.joined(generated, Generated(generated.domain, rows, answers))


def _short_of_exact(subject: Subject, reference: Reference) -> str:
    """Which of `ITERATIVE` sets the limits: R's rounding, or its routine against a separate fit."""
    answers = reference.generated.answers if reference.generated else reference.answers
    cells = answers["posterior"].to_numpy(float) if "posterior" in answers else np.zeros(0)
    cells = np.unique(cells[(cells > 1e-3) & (cells < 0.5)])
    for decimals in range(ROUNDED_DECIMALS.stop) if len(cells) >= _FEWEST_TO_SHOW_ROUNDING else ():
        if np.allclose(cells, np.round(cells, decimals), 0, 1e-15):
            return f"rounded to {decimals}" if decimals in ROUNDED_DECIMALS else ""
    return reference.iterative if subject.is_a_fit or subject.constants.has_a_fit else ""


class _Examiner:
    def __init__(self, subject: Subject, reference: Reference, conditions: Conditions) -> None:
        self.subject = subject
        self.reference = reference
        self.conditions = conditions
        self.iterative = _short_of_exact(subject, reference)
        self.score = subject.scorer(reference.classes)
        self.given: Answers = {}
        self.pair: Pair | None = None
        self.generated: Generated | None = None
        self.on_generated: Answers = {}
        self.company: dict[str, Company] = {}
        self.altered: Altered | None = None
        self.unrecorded = ""

    def _yardstick(self, overrides: Mapping[str, float]) -> Yardstick:
        has_exact_tails = self.reference.exact_tails and self.subject.results is not None
        slack = 0.0 if has_exact_tails and "log_odds" in self.given else TAIL_SLACK
        if self.iterative.startswith("rounded"):
            slack = ITERATIVE[self.iterative].limit
        if "log_odds" not in overrides:  # a limit on posteriors is meant to hold for small ones too
            slack = max(slack, overrides.get("posterior", 0))
        bounds = limits(self.subject.condition, overrides, self.iterative)
        return Yardstick(self.subject.sd, bounds, slack, self.conditions.policy)

    def examine(self) -> Examination:
        subject, reference, conditions = self.subject, self.reference, self.conditions
        self._score_given_rows()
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
        judgement.checks.update(self._further_checks(outcome))
        examination = Examination(
            subject=subject,
            reference=reference,
            ours=ours,
            theirs=theirs,
            yardstick=yardstick,
            judgement=judgement,
            controls=self._controls(theirs, judgement, outcome),
            promises=conditions.promises,
            verdicts=self._verdicts(ours, theirs, yardstick),
            generated=self.generated,
            search=outcome,
            altered=self.altered,
            no_search=no_search,
            company=self.company,
            iterative=self.iterative,
        )
        pair = self.pair or Pair(Runner(self.score), None, yardstick, self._has_own_rule())
        return replace(examination, causes=causes_of(examination, conditions, pair, self.given))

    def _score_given_rows(self) -> None:
        subject, reference = self.subject, self.reference
        rows = subject.rows
        if rows is None or not (subject.classes or reference.classes):
            return
        if not subject.can_run or not len(rows) or self.conditions.built_in:
            self.given = self.score(rows)
            return
        runner = Runner(self.score)
        run = score_all(runner, rows, unanswered_by(reference, rows))
        self.given = run.answers
        if reference.problem:
            return
        pair = Pair(runner, None, self._yardstick(self.conditions.overrides), self._has_own_rule())
        kinds = _combinations(
            rows.select_dtypes(exclude="floating").loc[
                :, lambda some: some.nunique() <= _MOST_LEVELS
            ]
        )
        large = large_batches(subject.constants, rows.shape[1])
        differ = _among_its_own(pair, np.zeros(len(rows)))
        self.company["given"] = try_company(
            runner, rows, run, kinds, differ, large=large, habits=subject.habits
        )

    def _why_no_search(self) -> str:
        subject, reference = self.subject, self.reference
        if not self.conditions.probe:
            return "the search was turned off"
        if not subject.can_run and subject.rows is not None:
            return "scores that were computed elsewhere cannot be run on other rows"
        if reference.problem:
            return "R gave no answers"
        if reference.generated is None and (reference.score is None or not self.given):
            return "the reference cannot be run on other rows"
        if reference.generated is None and (subject.rows is None or not len(subject.rows)):
            return "there are no rows to take each column's range from"
        if any(trial.is_gross for each in self.company.values() for trial in each.failed):
            return "a row's answer already depends on its company"
        return "the labels differ" if self.reference.lacks_labels_of(self.given) else ""

    def _has_own_rule(self) -> bool:
        outputs = [answers for answers in (self.given, self.on_generated) if "class" in answers]
        return any(self.subject.has_final_classes or has_own_rule(answers) for answers in outputs)

    def _search(self, yardstick: Yardstick) -> Search:
        subject, reference, conditions = self.subject, self.reference, self.conditions
        generated = reference.generated or generate(
            subject, reference, conditions.policy, conditions.promises
        )
        self.generated = generated
        domain = generated.domain
        calls = max(_CELLS_OF_SINGLE_ROWS // len(domain.columns), 3 * len(domain.columns))
        runner = Runner(self.score, domain, min(calls, CALLS_OF_PYTHON))
        if subject.can_run:
            run = search.run_subject(runner, generated)
        else:
            none = np.zeros(len(generated.rows), bool)
            run = Run(self.score(generated.rows), none, none)
        if run.raised.all() and not self.given and runner.error is not None:
            raise runner.error
        self.on_generated = run.answers
        in_r = None
        if reference.score is not None and subject.can_run:
            in_r = runner_of_reference(reference.score, domain)
        self.pair = Pair(runner, in_r, yardstick, self._has_own_rule())
        outcome = search.search(self.pair, generated, run)
        if not subject.can_run:
            generated.check_answered()
            return outcome
        if outcome.example is not None and outcome.example.is_simplified and self.company:
            return outcome  # that row differs by itself, so its company is not the cause
        large = [] if self.company else large_batches(subject.constants, len(domain.columns))
        differ = _among_its_own(self.pair.allowing_for_rounding(), generated.reach)
        by_levels = -2 - _combinations(generated.rows[list(domain.choices)])
        kinds = np.where(generated.kinds == 0, by_levels, generated.kinds)
        self.company["generated"] = try_company(
            runner, generated.rows, run, kinds, differ, large=large, habits=subject.habits
        )
        if not outcome.differs.any():
            outcome = self._with_named_rows(self.pair, outcome)
        if not outcome.differs.any() and in_r is not None and subject.rows is not None:
            constants = reference.constants | subject.constants
            self.altered = try_altered(
                self.pair,
                subject.rows,
                self.given,
                reference.inputs,
                constants,
                conditions.promises,
            )
        if self.altered is None:
            generated.check_answered()
        return outcome

    def _with_named_rows(self, pair: Pair, outcome: Search) -> Search:
        """The search, carried on to what only the scorer's own code names."""
        generated, constants = outcome.generated, self.subject.constants
        constants |= beyond.held_at_work(generated, self.subject.code, pair.subject)
        if pair.reference is None and self.reference.has_its_constants:
            # A class alone changes near any number from some row, so those met at work say nothing.
            named = constants if "posterior" in self.on_generated else self.subject.constants
            jumps = beyond.unrecorded_jumps(generated, self.reference, pair.subject, named)
            for name, value, _ in islice(jumps, 1):
                self.unrecorded = Note(
                    f"Python's answer jumps where {name!r} is "
                    f"{generated.domain.spans[name].written(value)}, a constant in its code. No "
                    "recorded row shows that jump, so the recording cannot say whether R's does.",
                    "Audit this scorer against the R model, or record it again.",
                )
        if pair.reference is None:
            levels = beyond.unrecorded_levels(generated, self.reference, pair.subject, constants)
            for name, level in islice(levels, 1):
                self.unrecorded = Note(
                    f"Python scores a row where {name!r} is {level!r}, a constant in its code. R "
                    "refused every unseen level that is recorded, and this one is not recorded.",
                    "Add such a row to your data, and record again.",
                )
        more = beyond.with_named_rows(
            generated,
            self.reference,
            pair.reference,
            constants | self.reference.words,
            self.subject.constants,
        )
        if more is None:
            return outcome
        runs = [outcome.run, search.run_subject(pair.subject, more)]
        both = beyond.joined(generated, more)
        places = np.split(np.arange(len(both.rows)), [len(generated.rows)])
        self.on_generated = placed(
            [(at, run.answers) for at, run in zip(places, runs, strict=True)], len(both.rows)
        )
        raised = np.concatenate([run.raised for run in runs])
        unsure = np.concatenate([run.unsure for run in runs])
        return search.search(pair, both, Run(self.on_generated, raised, unsure))

    def _further_checks(self, outcome: Search | None) -> dict[str, Check]:
        """The checks of the search, of the rows' company, and of the reference itself."""
        checks = []
        if outcome is not None:
            differing = int(outcome.differs.sum())
            status = FAIL if differing else NOT_RUN if self.unrecorded else PASS
            note = self.unrecorded if status == NOT_RUN else ""
            checks.append(Check("generated", status, 0, len(outcome.differs), differing, note=note))
        if self.altered is not None:
            differs = self.altered.outcome.differs
            status = FAIL if differs.any() else PASS
            checks.append(Check("altered", status, 0, len(differs), int(differs.sum())))
        if self.company:
            tried = sum(trial.rows for each in self.company.values() for trial in each.trials)
            changed = sum(each.changed for each in self.company.values())
            checks.append(Check("company", FAIL if changed else PASS, 0, tried, changed))
        for doubt in self.reference.doubts[:1]:
            checks.append(Check("reference", NOT_RUN, 0, note=doubt))
        return {check.quantity: check for check in checks}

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
        if self.reference.lacks_labels_of(self.given):  # every decision would count as changed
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
        if self.reference.lacks_labels_of(self.given) and "posterior" not in self.given:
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


def _among_its_own(pair: Pair, reach: Array) -> Callable[[Answers, Answers, Array], Array]:
    """What compares two runs of the subject on some of the rows."""

    def differ(again: Answers, first: Answers, positions: Array) -> Array:
        finished = pair.ours_finished(again), pair.ours_finished(first)
        verdicts = pair.yardstick.by_row(*finished, search.widening_at(reach[positions]))
        is_same = finished[0]["class"].to_numpy() == finished[1]["class"].to_numpy()
        return verdicts.numbers | (verdicts.decisions & ~is_same[:, 0])

    return differ


def _combinations(levels: pd.DataFrame) -> Array:
    """A number from 0 up for each row's combination of levels."""
    if not levels.shape[1]:
        return np.zeros(len(levels), int)
    groups = levels.groupby(list(levels), sort=False, dropna=False, observed=True)
    return np.asarray(groups.ngroup())

"""Running a scorer on rows that it may refuse, without losing its answers for the others.

An error is no answer. But one row spoils a whole call, so a batch that is refused is split until
the rows at fault stand alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import collected_warnings
from ldastats._progress import progress
from ldastats.parity.engine.answers import Answers, has_answer, of_rows, placed
from ldastats.parity.engine.domain import Domain
from ldastats.parity.engine.sides import Reference, ScoresRows
from ldastats.parity.r.session import RStopped, RUnavailable

CALLS_OF_PYTHON = 600
CALLS_OF_R = 60
_FEWEST_CALLS_OF_A_KIND = 2
_CALLS_TO_REACH_A_ROW = 60

_FEWEST_CALLS_OF_A_MIXED_KIND = 100
_NEIGHBOURS = 3


class Run(NamedTuple):
    """The answers for some rows, and marks of those for which the scorer raised an error.

    An `unsure` one was in a batch that was refused, and may only have had bad company.
    """

    answers: Answers
    raised: Array
    unsure: Array


@dataclass
class Runner:
    """Scores rows, which are coded ones if there is a `domain`.

    `most_calls` is about as many as it spends on splitting one batch. Rows of `escort` go with
    every batch. `error` is the first that the scorer raised for a row that it was not expected to.
    """

    score: ScoresRows
    domain: Domain | None = None
    most_calls: int = CALLS_OF_PYTHON
    escort: pd.DataFrame | None = None
    error: Exception | None = None
    latest_error: Exception | None = None
    no_answers: Answers = field(default_factory=dict)  # the form of its answers, without rows

    def typed(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows as the scorer is given them."""
        return rows if self.domain is None else self.domain.typed(rows)

    def attempt(self, rows: pd.DataFrame) -> Answers | None:
        """The answers from one call, or None if that raised an error."""
        skipped = 0 if self.escort is None else len(self.escort)
        if skipped:
            rows = pd.concat([self.escort, rows], ignore_index=True)
        rows = self.typed(rows)
        try:
            with collected_warnings(), np.errstate(all="ignore"):  # such as of extrapolation
                answers = self.score(rows)
        except (RStopped, RUnavailable):
            raise
        except Exception as error:  # the user's own code can raise anything
            self.latest_error = error
            return None
        self.no_answers = self.no_answers or of_rows(answers, slice(0))
        return of_rows(answers, slice(skipped, None)) if skipped else answers

    def answers(self, rows: pd.DataFrame) -> Answers:
        """The answers for coded rows."""
        return self.run(rows).answers

    def run(self, rows: pd.DataFrame, doubtful: Array | None = None) -> Run:
        """The answers for all the rows that it takes.

        `doubtful` marks those that it may well refuse, by default for a gap or an unseen level.
        """
        if self.domain is not None:
            rows = rows.reset_index(drop=True)
        answers = self.attempt(rows)
        none = np.zeros(len(rows), bool)
        if answers is not None:
            return Run(answers, none, none)
        if self.domain is None:
            odd = rows.isna().to_numpy()
            kinds = np.unique(odd, axis=0, return_inverse=True)[1].ravel()
        else:
            odd = self.domain.gaps_and_strangers(rows).to_numpy()
            kinds = self.domain.kinds(rows)
        return _Splitting(self, rows, kinds).run(odd.any(axis=1) if doubtful is None else doubtful)


@dataclass
class _Splitting:
    """The search of one refused batch for the rows at fault."""

    runner: Runner
    rows: pd.DataFrame
    kinds: Array
    parts: list[tuple[Array, Answers]] = field(default_factory=list)
    at_fault: list[int] = field(default_factory=list)
    untried: list[int] = field(default_factory=list)
    advance: Callable[[int], object] = int

    def run(self, doubtful: Array) -> Run:
        with progress("Finding the rows that are refused") as self.advance:
            ordinary = np.flatnonzero(~doubtful)
            if len(ordinary) and not self._takes(ordinary):
                for group, calls in self._by_kind(ordinary):
                    self._by_halves(group, calls)
            self._doubtful(np.flatnonzero(doubtful))
        raised = np.ones(len(self.rows), bool)
        for positions, _ in self.parts:
            raised[positions] = False
        unsure = raised & ~doubtful
        unsure[self.at_fault] = False
        unsure[self.untried] = True
        form = [(ordinary[:0], self.runner.no_answers)] if self.runner.no_answers else []
        return Run(placed(self.parts or form, len(self.rows)), raised, unsure)

    def _takes(self, positions: Array, neighbours: Array | None = None) -> bool:
        """Whether these rows are scored, and if so keep their answers."""
        together = positions if neighbours is None else np.concatenate([positions, neighbours])
        answers = self.runner.attempt(self.rows.iloc[together])
        self.advance(1)
        if answers is not None:
            self.parts.append((positions, of_rows(answers, slice(len(positions)))))
        return answers is not None

    def _by_kind(self, positions: Array) -> list[tuple[Array, int]]:
        """The rows of each kind, with the calls that it may take."""
        kinds = self.kinds[positions]
        groups = [positions[kinds == kind] for kind in pd.unique(kinds)[: self.runner.most_calls]]
        calls = max(self.runner.most_calls // len(groups), _FEWEST_CALLS_OF_A_KIND)
        return [(group, calls) for group in groups]

    def _by_halves(self, group: Array, calls: int) -> None:
        """Halve what is refused while calls last, and in any case until one row is at fault."""
        waiting = [group]
        known = len(self.at_fault)
        while waiting and calls > (-_CALLS_TO_REACH_A_ROW if len(self.at_fault) == known else 0):
            positions = waiting.pop()
            calls -= 1
            if self._takes(positions):
                continue
            if len(positions) > 1:
                waiting += reversed(np.array_split(positions, 2))
            else:
                self.at_fault.append(int(positions[0]))
                self.runner.error = self.runner.error or self.runner.latest_error

    def _doubtful(self, positions: Array) -> None:
        """Try the rows that may well be refused: kind by kind, and then one by one.

        Each goes with rows that are scored, since a scorer may fill a gap from those.
        """
        neighbours = self.parts[0][0][:_NEIGHBOURS] if self.parts else positions[:0]
        if not len(positions) or self._takes(positions, neighbours):
            return
        most_more = max(self.runner.most_calls, _FEWEST_CALLS_OF_A_MIXED_KIND)
        for group, calls in self._by_kind(positions):
            if self._takes(group, neighbours) or len(group) == 1:
                continue
            spread = np.unique(np.linspace(0, len(group) - 1, min(calls, len(group))).astype(int))
            taken = [self._takes(group[[place]], neighbours) for place in spread]
            # If it takes some rows of this kind, then the others cannot be judged by these.
            others = np.delete(group, spread) if any(taken) else group[:0]
            for position in others[:most_more]:
                self._takes(np.array([position]), neighbours)
            self.untried += list(others[most_more:])


def score_all(runner: Runner, rows: pd.DataFrame, doubtful: Array | None = None) -> Run:
    """A run that answers some row. If all are refused then the call is at fault, not the rows."""
    run = runner.run(rows, doubtful)
    if run.raised.all() and (error := runner.error or runner.latest_error) is not None:
        raise error
    return run


def unanswered_by(reference: Reference, rows: pd.DataFrame) -> Array:
    """Marks the given rows that R does not score, or if that is unknown, those with a gap."""
    decisions = reference.answers.get("class")
    if decisions is None or len(decisions) != len(rows):
        return np.asarray(rows.isna().any(axis=1))
    return ~has_answer(reference.answers)


def runner_of_reference(score: ScoresRows, domain: Domain) -> Runner:
    """Runs the reference with every level that it takes, so that it codes any batch alike."""
    runner = Runner(score, domain, CALLS_OF_R)
    levels = domain.every_level()
    runner.escort = levels[~runner.run(levels).raised]
    return runner

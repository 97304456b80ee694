"""The search for a difference on generated rows, and for the simplest row that shows it.

There is one rule. The sides differ on a row unless both give the same answer, or neither gives one.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.levels import plain
from ldastats.exceptions import UnavailableError
from ldastats.parity.engine.answers import Answers, has_answer, of_rows, overflows, with_log_odds
from ldastats.parity.engine.comparison import Yardstick
from ldastats.parity.engine.domain import Domain, Span, rounded
from ldastats.parity.engine.running import Run, Runner
from ldastats.parity.engine.sides import Generated
from ldastats.parity.engine.tolerances import MOST_FROM_ROUNDING, MOST_WIDENING, NUDGE

_MOST_SIMPLIFICATIONS = 30
_NUDGES = 4
_ACCURATE = 1e-7  # a smaller posterior may have lost the digits that its log-odds need
_MOST_COLUMNS_TO_BLAME = 3
_MOST_COLUMNS_THAT_MOVE = 2  # under a quadratic rule every column moves a gap


def widening_at(reach: Array) -> Array:
    """The factor on the limits for rows that lie so many ranges beyond the data."""
    return np.minimum((1 + reach) ** 2, MOST_WIDENING)


@dataclass(frozen=True)
class Pair:
    """Both sides, ready to be run on coded rows. The reference is None if it is only recorded."""

    subject: Runner
    reference: Runner | None
    yardstick: Yardstick
    subject_has_own_rule: bool = False

    def finished(self, ours: Answers, theirs: Answers) -> tuple[Answers, Answers]:
        """Both sides' answers with their decisions and their log-odds."""
        return self.ours_finished(ours), with_log_odds(self.yardstick.policy.applied(theirs))

    def ours_finished(self, ours: Answers) -> Answers:
        """The subject's answers with their decisions and their log-odds."""
        has_own = self.subject_has_own_rule and "class" in ours
        return with_log_odds(ours if has_own else self.yardstick.policy.applied(ours))

    def differs(self, ours: Answers, theirs: Answers, reach: Array) -> Array:
        """Marks the rows on which the sides differ. Where R overflows, Python need not answer."""
        verdicts = self.yardstick.by_row(*self.finished(ours, theirs), widening_at(reach))
        return verdicts.differs & (has_answer(ours) | ~overflows(theirs))

    def allowing_for_rounding(self) -> "Pair":
        """The same, with limits that rounding cannot break on any row."""
        limits = self.yardstick.limits
        wider = {name: max(limits[name], MOST_FROM_ROUNDING) for name in ("posterior", "log_odds")}
        return replace(self, yardstick=replace(self.yardstick, limits={**limits, **wider}))


@dataclass(frozen=True)
class Example:
    """One row on which the sides differ, their answers, and the columns that are responsible.

    Those are known only if it `is_simplified`, which takes R. Otherwise they are a guess.
    """

    row: dict[str, Label]
    ours: Answers
    theirs: Answers
    columns: tuple[str, ...]
    is_simplified: bool
    ranges: dict[str, tuple[float | str, float | str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Search:
    """What running both sides on generated rows showed. `differs` has a mark for each row.

    `run` has the subject's answers as it gave them, and `ours` and `theirs` have each side's with
    their decisions. `refusal` is what the subject said of a row that R scores.
    """

    generated: Generated
    run: Run
    ours: Answers
    theirs: Answers
    differs: Array
    refusal: str = ""
    example: Example | None = None


def run_subject(subject: Runner, generated: Generated) -> Run:
    """The subject's answers. It may well refuse the rows for which R has none."""
    answers = generated.answers
    return subject.run(generated.rows, ~has_answer(answers) | overflows(answers))


def search(pair: Pair, generated: Generated, run: Run) -> Search:
    """Judge the subject's answers for the generated rows, and find the simplest difference."""
    outcome = judged(pair, generated, run)
    return replace(outcome, example=_simplest(pair, outcome)) if outcome.differs.any() else outcome


def judged(pair: Pair, generated: Generated, run: Run) -> Search:
    """The rows on which the subject's answers differ from the reference's."""
    error = pair.subject.error
    differs = pair.differs(run.answers, generated.answers, generated.reach) & ~run.unsure
    differs[_within_rounding(pair, generated, run.answers, differs)] = False
    ours, theirs = pair.finished(run.answers, generated.answers)
    refusal = "" if error is None else " ".join(str(error.__cause__ or error).split())[:200]
    return Search(generated, run, ours, theirs, differs, refusal)


def _within_rounding(pair: Pair, generated: Generated, ours: Answers, differs: Array) -> Array:
    """The positions of rows that differ slightly, and whose own last digits matter as much.

    A row within each column's range may be thousands of standard deviations from collinear data,
    and a quadratic rule there turns rounding into more than the limits allow.
    """
    if not differs.any():
        return np.flatnonzero(differs)
    is_plain = pair.allowing_for_rounding().differs(ours, generated.answers, generated.reach)
    doubtful = np.flatnonzero(differs & ~is_plain)
    if not len(doubtful):
        return doubtful
    runner = pair.reference or pair.subject
    rows = generated.rows.iloc[doubtful].reset_index(drop=True)
    spans = generated.domain.spans
    names = [name for name, span in spans.items() if not span.is_whole and not span.dates]
    answers = runner.answers(rows)
    random = np.random.default_rng(0)
    is_sensitive = np.zeros(len(rows), bool)
    for _ in range(_NUDGES):
        factors = 1 + NUDGE * random.uniform(-1, 1, (len(names), len(rows)))
        nudged = {name: rows[name] * factor for name, factor in zip(names, factors, strict=True)}
        moved = runner.answers(rows.assign(**nudged))
        is_sensitive |= pair.differs(moved, answers, generated.reach[doubtful])
    return doubtful[is_sensitive]


def _unusual(domain: Domain, rows: pd.DataFrame) -> pd.DataFrame:
    """Marks the cells that are not their column's typical value."""
    marks = {
        name: ~rows[name].isin([each.typical]).to_numpy() for name, each in domain.columns.items()
    }
    return pd.DataFrame(marks)


def _simplest(pair: Pair, outcome: Search) -> Example:
    generated = outcome.generated
    domain = generated.domain
    candidates = np.flatnonzero(outcome.differs)
    rows = generated.rows.iloc[candidates]
    # A row that both sides score shows most, since it shows their answers.
    is_one_sided = ~(has_answer(outcome.ours) & has_answer(outcome.theirs))[candidates]
    order = (generated.reach[candidates], _unusual(domain, rows).sum(axis=1), is_one_sided)
    best = candidates[np.lexsort(order)[:1]]
    row = generated.rows.iloc[best].reset_index(drop=True)
    ours, theirs = of_rows(outcome.ours, best), of_rows(outcome.theirs, best)
    columns, is_simplified = _columns_that_all_share(domain, rows, row), False
    if pair.reference is not None:
        with suppress(UnavailableError):  # R has stopped, and the row stands as it is
            trial = _Trial(pair, pair.reference, domain)
            if trial.differs(row)[0]:  # as it may not, without the same company
                simple = trial.with_round_numbers(trial.with_typical_values(row))
                answers = trial.answers(simple)
                if pair.differs(*answers, domain.reach(simple))[0]:
                    row, (ours, theirs) = simple, pair.finished(*answers)
                    columns, is_simplified = trial.responsible(simple), True
    spans = domain.spans
    ranges = {
        name: (spans[name].shown(spans[name].low), spans[name].shown(spans[name].high))
        for name in columns
        if name in spans
    }
    cells = {
        name: plain(spans[name].shown(cell) if name in spans else cell)
        for name, cell in row.astype(object).iloc[0].items()
    }
    return Example(cells, ours, theirs, columns, is_simplified, ranges)


def _columns_that_all_share(
    domain: Domain, differing: pd.DataFrame, row: pd.DataFrame
) -> tuple[str, ...]:
    """The columns to blame where R cannot be run again.

    They are those that are odd in the row, or else the few that are not typical in any row that
    differs, or that have one value in all of those.
    """
    odd = row.columns[domain.oddities(row).iloc[0] > 0]
    unusual = row.columns[_unusual(domain, differing).all()]
    constant = [name for name in unusual if differing[name].nunique(dropna=False) == 1]
    for columns in (odd, unusual, constant):
        if 0 < len(columns) <= _MOST_COLUMNS_TO_BLAME:
            return tuple(columns)
    return ()


@dataclass(frozen=True)
class _Trial:
    """Tries changes to one row on both sides, keeping those that leave it differing."""

    pair: Pair
    reference: Runner
    domain: Domain

    def answers(self, rows: pd.DataFrame) -> tuple[Answers, Answers]:
        return self.pair.subject.answers(rows), self.reference.answers(rows)

    def differs(self, rows: pd.DataFrame) -> Array:
        theirs = self.reference.run(rows)
        ours = self.pair.subject.run(rows, ~has_answer(theirs.answers))
        differs = self.pair.differs(ours.answers, theirs.answers, self.domain.reach(rows))
        return differs & ~ours.unsure & ~theirs.unsure

    def _unusual_columns(self, row: pd.DataFrame) -> list[str]:
        return list(row.columns[_unusual(self.domain, row).iloc[0]])

    def _each_made_typical(self, row: pd.DataFrame, names: list[str]) -> pd.DataFrame:
        columns = self.domain.columns
        changes = [self.domain.changed(row, name, [columns[name].typical]) for name in names]
        return pd.concat(changes, ignore_index=True)

    def with_typical_values(self, row: pd.DataFrame) -> pd.DataFrame:
        for _ in range(_MOST_SIMPLIFICATIONS):
            names = self._unusual_columns(row)
            if not names:
                break
            candidates = self._each_made_typical(row, names)
            still_differ = np.flatnonzero(self.differs(candidates))
            if not len(still_differ):
                break
            # All the harmless changes at once, if that works, and otherwise the first of them.
            together = row.assign(
                **{names[at]: candidates[names[at]].iloc[[at]].array for at in still_differ}
            )
            row = together if self.differs(together)[0] else candidates.iloc[still_differ[:1]]
        return row.reset_index(drop=True)

    def with_round_numbers(self, row: pd.DataFrame) -> pd.DataFrame:
        spans = self.domain.spans
        for name in [name for name in self._unusual_columns(row) if name in spans][:5]:
            value = float(row[name].iloc[0])
            if np.isnan(value) or spans[name].dates:
                continue
            typical = spans[name].typical
            further = np.linspace(value, 2 * value - typical, 20)
            between = np.append(np.linspace(typical, value, 60), further)
            # The fewest digits first, and among those the nearest to the typical value.
            values = pd.unique(np.concatenate([rounded(between, digits) for digits in (1, 2, 3)]))
            candidates = self.domain.changed(row, name, values)
            still_differ = np.flatnonzero(self.differs(candidates))
            row = (
                candidates.iloc[still_differ[:1]].reset_index(drop=True)
                if len(still_differ)
                else row
            )
        return row

    def responsible(self, row: pd.DataFrame) -> tuple[str, ...]:
        """The columns that the difference depends on, at this row.

        The row has only the unusual values that it needs. Another column counts too if a change in
        it ends the difference, or moves the gap between the sides' log-odds as few others do.
        """
        changes = {name: self._other_values(row, name) for name in self.domain.columns}
        rows = pd.concat([row, *changes.values()], ignore_index=True)
        changed = np.repeat(list(changes), [len(each) for each in changes.values()])
        answers = self.answers(rows)
        ours, theirs = self.pair.finished(*answers)
        names = set(self._unusual_columns(row))
        is_scored = has_answer(ours)[0] and has_answer(theirs)[0]
        if is_scored and "log_odds" in ours and "log_odds" in theirs:
            is_accurate = (theirs["posterior"] > _ACCURATE).all(axis=1).to_numpy()
            is_cured = is_accurate & ~self.pair.differs(*answers, self.domain.reach(rows))
            names |= set(changed[is_cured[1:]])
            moving = set(changed[self._moves_the_gap(ours, theirs)]) - names
            if not names or len(moving) <= min(_MOST_COLUMNS_THAT_MOVE, len(changes) / 2):
                names |= moving
        return tuple(name for name in self.domain.columns if name in names)

    def _moves_the_gap(self, ours: Answers, theirs: Answers) -> Array:
        """Marks each row after the first at which the sides' log-odds differ by another amount."""
        gaps = ours["log_odds"].reindex(columns=theirs["log_odds"].columns) - theirs["log_odds"]
        is_accurate = (theirs["posterior"] > _ACCURATE).to_numpy()
        shifts = gaps.to_numpy() - gaps.to_numpy()[0]
        shifts = np.where(is_accurate & is_accurate[0], shifts, np.nan)[1:]
        # Log posteriors share a constant in each row, so only the spread of a row's shifts counts.
        spread = np.fmax.reduce(shifts, axis=1) - np.fmin.reduce(shifts, axis=1)
        return np.asarray(spread > max(_ACCURATE, 10 * self.pair.yardstick.limits["log_odds"]))

    def _other_values(self, row: pd.DataFrame, name: str) -> pd.DataFrame:
        """The row with a value a little further out, with each end, or with other levels."""
        described = self.domain.columns[name]
        value = row[name].iloc[0]
        others: list[object]
        if isinstance(described, Span):
            step = max(described.width / 20, described.step)
            further = value + (step if value >= described.typical else -step)
            others = [further, described.low, described.high]
        else:
            others = [level for level in described.levels if level != value][
                :_MOST_COLUMNS_TO_BLAME
            ]
        return self.domain.changed(row, name, others)

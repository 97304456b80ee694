"""The search for a difference: running the subject on generated rows, and simplifying what it
finds.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.levels import plain
from ldastats.parity.engine.answers import (
    Answers,
    has_answer,
    of_rows,
    placed,
    stacked,
    with_log_odds,
)
from ldastats.parity.engine.comparison import Yardstick
from ldastats.parity.engine.domain import Domain, Span, rounded
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.sides import Generated
from ldastats.parity.engine.tolerances import MOST_FROM_ROUNDING, NUDGE

_MOST_SIMPLIFICATIONS = 30
_NUDGES = 4


def widening_at(reach: Array) -> Array:
    """The factor on the limits for rows that lie so many ranges beyond the data."""
    return (1 + reach) ** 2


@dataclass(frozen=True)
class Pair:
    """Both sides, ready to be run on any rows. The reference is None if it is only recorded."""

    subject: Runner
    reference: Runner | None
    yardstick: Yardstick
    subject_has_own_rule: bool = False

    def finished(self, ours: Answers, theirs: Answers) -> tuple[Answers, Answers]:
        """Both sides' answers with their decisions and their log-odds."""
        policy = self.yardstick.policy
        ours = ours if self.subject_has_own_rule else policy.applied(ours)
        return with_log_odds(ours), with_log_odds(policy.applied(theirs))

    def differs(self, ours: Answers, theirs: Answers, reach: Array) -> Array:
        """Marks the rows that both sides answer, and answer differently."""
        verdicts = self.yardstick.by_row(*self.finished(ours, theirs), widening_at(reach))
        return verdicts.differs & has_answer(theirs) & (has_answer(ours) | self.may_abstain(ours))

    def may_abstain(self, ours: Answers) -> bool:
        """Whether a row without a class is the subject's decision, rather than a refusal."""
        return self.yardstick.policy.rule.abstain is not None and "posterior" not in ours


@dataclass(frozen=True)
class Example:
    """One row on which the sides differ, their answers, and the columns that are responsible."""

    row: dict[str, Label]
    ours: Answers
    theirs: Answers
    columns: tuple[str, ...]
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Search:
    """What running both sides on generated rows showed. Each array has a mark for each row.

    `refused` rows got no answer from Python though R gave one, and `unanswered` rows the reverse.
    `filled_in` lists the columns for which Python answers a missing value and R does not, and
    `needed` those for which only R does.
    """

    generated: Generated
    ours: Answers
    theirs: Answers
    differs: Array
    refused: Array
    unanswered: Array
    refusal: str = ""
    filled_in: tuple[str, ...] = ()
    needed: tuple[str, ...] = ()
    example: Example | None = None

    @property
    def compared(self) -> int:
        """The rows that both sides answered."""
        return int((has_answer(self.theirs) & ~self.refused).sum())


def run_subject(subject: Runner, generated: Generated) -> tuple[Answers, Array]:
    """The subject's answers, and marks of the rows for which it raised an error.

    Rows that it may well refuse are run apart, so that they do not take the others with them.
    """
    rows = generated.rows
    has_gap = rows.isna().any(axis=1).to_numpy()
    is_unanswered = ~has_answer(generated.answers)
    kinds = np.select([has_gap, is_unanswered, generated.reach > 0], [3, 2, 1], 0)
    positions = []
    parts = []
    raised = np.zeros(len(rows), bool)
    for kind in np.unique(kinds):
        chosen = np.flatnonzero(kinds == kind)
        chosen = chosen[np.argsort(generated.reach[chosen], kind="stable")]
        batch = rows.iloc[chosen]
        answers, raised[chosen] = subject.run(batch if kind == 3 else like(batch, subject.escort))
        positions.append(chosen)
        parts.append(answers)
    return placed(stacked(parts), np.concatenate(positions), len(rows)), raised


def like(rows: pd.DataFrame, model: pd.DataFrame) -> pd.DataFrame:
    """Complete rows with the types that they had before rows with gaps were set beside them."""
    lost = {name: dtype for name, dtype in model.dtypes.items() if rows[name].dtype != dtype}
    return rows.astype(lost) if lost else rows


def search(pair: Pair, generated: Generated, ours: Answers, raised: Array) -> Search:
    """Judge the subject's answers for the generated rows, and find the simplest difference."""
    domain = generated.domain
    theirs = generated.answers
    rows = generated.rows
    differs = pair.differs(ours, theirs, generated.reach) & ~raised
    differs[_within_rounding(pair, generated, ours, differs)] = False
    has_gap = rows.isna().any(axis=1).to_numpy()
    only_ours = has_answer(ours) & ~has_answer(theirs)
    is_unanswered = raised if pair.may_abstain(ours) else ~has_answer(ours)
    only_theirs = has_answer(theirs) & is_unanswered & ~differs
    for name in domain.spans:
        filled = np.flatnonzero(only_ours & rows[name].isna().to_numpy())
        if len(filled):
            answers = of_rows(ours, filled)
            differs[filled] = _is_imputed(pair.subject, domain, name, rows.iloc[filled], answers)
    finished_ours, finished_theirs = pair.finished(ours, theirs)
    outcome = Search(
        generated=generated,
        ours=finished_ours,
        theirs=finished_theirs,
        differs=differs,
        refused=only_theirs,
        unanswered=only_ours & ~has_gap,
        refusal=pair.subject.refusal if (raised & only_theirs).any() else "",
        filled_in=tuple(rows.columns[rows[has_gap & only_ours].isna().any()]),
        needed=tuple(rows.columns[rows[has_gap & only_theirs].isna().any()]),
    )
    return replace(outcome, example=_simplest(pair, domain, outcome)) if differs.any() else outcome


def _within_rounding(pair: Pair, generated: Generated, ours: Answers, differs: Array) -> Array:
    """The positions of rows that differ slightly, and whose own last digits matter as much.

    A row within each column's range may be thousands of standard deviations from collinear data,
    and a quadratic rule there turns rounding into more than the limits allow.
    """
    slight = dict.fromkeys(("posterior", "log_odds"), MOST_FROM_ROUNDING)
    lenient = replace(pair.yardstick, limits={**pair.yardstick.limits, **slight})
    is_plain = replace(pair, yardstick=lenient).differs(ours, generated.answers, generated.reach)
    doubtful = np.flatnonzero(differs & ~is_plain)
    if not len(doubtful):
        return doubtful
    runner = pair.reference or pair.subject
    rows = like(generated.rows.iloc[doubtful].reset_index(drop=True), runner.escort)
    spans = generated.domain.spans
    names = [name for name in spans if not spans[name].is_whole]
    answers = runner.run(rows)[0]
    random = np.random.default_rng(0)
    is_sensitive = np.zeros(len(rows), bool)
    for _ in range(_NUDGES):
        factors = 1 + NUDGE * random.uniform(-1, 1, (len(names), len(rows)))
        nudged = {name: rows[name] * factor for name, factor in zip(names, factors, strict=True)}
        moved = runner.run(rows.assign(**nudged))[0]
        is_sensitive |= pair.differs(moved, answers, generated.reach[doubtful])
    return doubtful[is_sensitive]


def _is_imputed(
    subject: Runner, domain: Domain, name: str, rows: pd.DataFrame, answers: Answers
) -> bool:
    """Whether the subject put a number in place of the one that these rows lack.

    A test such as `x > 4` is false for a missing value, and answers by accident: with one class
    for every row, or as for the first or last of a column's bands. That is only reported.
    """
    span = domain.spans[name]
    quantity = "posterior" if "posterior" in answers else "class"
    given = answers[quantity].to_numpy()
    if quantity == "class" and (given == given[0]).all():
        return False

    def at_values(bases: pd.DataFrame, values: Array) -> Array:
        changed = like(domain.changed(bases, name, values), subject.escort)
        return subject.run(changed)[0][quantity].to_numpy().reshape(len(values), len(bases), -1)

    at_ends = at_values(rows, np.array([span.low, span.high]) + span.width * np.array([-1e3, 1e3]))
    if quantity == "class":
        return not (at_ends == given).all(axis=(1, 2)).any()
    is_as_an_end = np.isclose(at_ends, given, 1e-9, 0).all(axis=(1, 2)).any()
    values = np.unique(span.tidy(np.linspace(span.low, span.high, 100)))
    along = at_values(rows.iloc[:1], values)[:, 0]
    has_bands = np.isclose(along[1:], along[:-1], 1e-12, 0).all(axis=1).mean() > 0.5
    return not (is_as_an_end and has_bands)


def _unusual(domain: Domain, rows: pd.DataFrame) -> pd.DataFrame:
    """Marks the cells that are not their column's typical value."""
    marks = {
        name: rows[name].astype(object).to_numpy() != each.typical
        for name, each in domain.columns.items()
    }
    return pd.DataFrame(marks)


def _simplest(pair: Pair, domain: Domain, outcome: Search) -> Example:
    generated = outcome.generated
    candidates = np.flatnonzero(outcome.differs)
    rows = generated.rows.iloc[candidates]
    has_gap = rows.isna().any(axis=1).to_numpy()
    order = (generated.reach[candidates], _unusual(domain, rows).sum(axis=1), has_gap)
    best = candidates[np.lexsort(order)[:1]]
    row = generated.rows.iloc[best].reset_index(drop=True)
    ours, theirs = of_rows(outcome.ours, best), of_rows(outcome.theirs, best)
    columns = tuple(row.columns[_unusual(domain, row).iloc[0]])
    if pair.reference is not None and row.notna().all(axis=None):
        trial = _Trial(pair, pair.reference, domain)
        row = trial.with_round_numbers(trial.with_typical_values(like(row, pair.subject.escort)))
        ours, theirs = pair.finished(*trial.answers(row))
        columns = trial.responsible(row)
    spans = domain.spans
    ranges = {name: (spans[name].low, spans[name].high) for name in columns if name in spans}
    cells = {name: plain(column.astype(object).iloc[0]) for name, column in row.items()}
    return Example(cells, ours, theirs, columns, ranges)


@dataclass(frozen=True)
class _Trial:
    """Tries changes to one row on both sides, keeping those that leave it differing."""

    pair: Pair
    reference: Runner
    domain: Domain

    def answers(self, rows: pd.DataFrame) -> tuple[Answers, Answers]:
        return self.pair.subject.run(rows)[0], self.reference.run(rows)[0]

    def differs(self, rows: pd.DataFrame) -> Array:
        return self.pair.differs(*self.answers(rows), self.domain.reach(rows))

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
        """The columns that the gap between the sides' log-odds depends on, at this row."""
        unusual = self._unusual_columns(row)
        outside = [
            name
            for name, span in self.domain.spans.items()
            if span.beyond(row[name].to_numpy(float))[0]
        ]
        others = [self._another_value(row, name) for name in self.domain.columns]
        ours, theirs = self.pair.finished(
            *self.answers(pd.concat([row, *others], ignore_index=True))
        )
        if "log_odds" not in ours or "log_odds" not in theirs:
            return tuple(outside or unusual)
        gaps = ours["log_odds"].reindex(columns=theirs["log_odds"].columns) - theirs["log_odds"]
        is_accurate = (theirs["posterior"] > 1e-7).to_numpy()
        shifts = np.where(
            is_accurate & is_accurate[0], gaps.to_numpy() - gaps.to_numpy()[0], np.nan
        )[1:]
        # Log posteriors share a constant in each row, so only the spread of a row's shifts counts.
        spread = np.fmax.reduce(shifts, axis=1) - np.fmin.reduce(shifts, axis=1)
        limit = max(1e-7, 10 * self.pair.yardstick.limits["log_odds"])
        moving = [
            name for name, size in zip(self.domain.columns, spread, strict=True) if size > limit
        ]
        return tuple(moving or outside or unusual)

    def _another_value(self, row: pd.DataFrame, name: str) -> pd.DataFrame:
        described = self.domain.columns[name]
        value = row[name].astype(object).iloc[0]
        other: object
        if isinstance(described, Span):
            step = max(described.width / 20, float(described.is_whole))
            other = value + (step if value >= described.typical else -step)
        else:
            other = next((level for level in described.levels if level != value), value)
        return self.domain.changed(row, name, [other])

"""Keeping the user's data out of reports and recordings: spare columns, and telling statistics.

Generated rows are made from the columns that are left. A function does not say which it reads, so
it is tried without them.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ldastats.exceptions import Note, Option
from ldastats.fitting.files import shown_row
from ldastats.parity.engine.answers import Answers, of_rows
from ldastats.parity.engine.running import Run, Runner, score_all, unanswered_by
from ldastats.parity.engine.sides import Reference, Subject

Change = Callable[[pd.DataFrame, Sequence[str]], pd.DataFrame]


def shown_by_statistics(subject: Subject, reference: Reference) -> Note | None:
    """Why a training row could be read back from the two sides' parameters, if one could."""
    if subject.results is not None:
        return shown_row(subject.results.fit_record)
    counts = reference.answers.get("counts")
    if counts is None or counts.min(axis=None) > 1:
        return None
    return Note(
        "A class has one training row, which its mean would give away.",
        ("If whoever gets the file may see your rows, add ", Option("include_rows", True), "."),
    )


def with_needed_columns(subject: Subject, reference: Reference) -> Subject:
    """The subject, with only those columns of its rows whose values matter to either side.

    A column that has to be there, though its values do not matter, holds made-up values.
    """
    if subject.rows is None:
        return subject
    rows = _needed_columns(subject, subject.rows, reference)
    dropped = subject.rows.dtypes.drop(rows.columns)
    return replace(subject, rows=rows, spare={name: each.kind for name, each in dropped.items()})


def _needed_columns(subject: Subject, rows: pd.DataFrame, reference: Reference) -> pd.DataFrame:
    if subject.inputs is not None and not reference.takes_every_column:
        rows = rows[[name for name in rows if name in (*subject.inputs, *reference.inputs)]]
    read = set() if reference.takes_every_column else set(reference.inputs)
    if subject.results is not None:
        read |= set(subject.inputs or rows.columns)
    spare = [name for name in rows if name not in read]
    if not spare or not len(rows) or reference.problem:
        return rows
    sides = [subject.scorer(reference.classes)] if subject.can_run else []
    if reference.takes_every_column and reference.score is not None:
        sides.append(reference.score)
    doubtful = unanswered_by(reference, rows)
    trial = _Reduction(
        rows, [(side, score_all(side, rows, doubtful)) for side in map(Runner, sides)]
    )
    idle = trial.adopt(_with_made_up_values, spare)
    # One that its code names may be read only if it is there.
    idle = [name for name in idle if name not in subject.constants.texts]
    # A scorer that drops incomplete rows depends on every column that it is given.
    trial.adopt(_without, replace(trial).adopt(_with_gaps, idle))
    return trial.rows


def made_up_columns(kinds: Mapping[str, str], index: pd.Index) -> pd.DataFrame:
    """Columns of these kinds, in place of some that were not recorded."""
    types = {"b": bool, "i": int, "u": int, "f": float, "M": "M8[ns]", "m": "m8[ns]"}
    blank = {name: np.zeros(len(index), types.get(kind, object)) for name, kind in kinds.items()}
    return _with_made_up_values(pd.DataFrame(blank, index), list(kinds))


@dataclass
class _Reduction:
    """Rows that are changed step by step, as long as no side's answers change.

    `first` has each side's run on the rows as they were.
    """

    rows: pd.DataFrame
    first: list[tuple[Runner, Run]]

    def _is_harmless(self, rows: pd.DataFrame) -> bool:
        """Whether the answers stay the same, for the rows that raised no error before."""
        for runner, run in self.first:
            taken = np.flatnonzero(~run.raised)
            answers = runner.attempt(rows.iloc[taken])
            if answers is None or not _are_same(answers, of_rows(run.answers, taken)):
                return False
        return True

    def adopt(self, change: Change, names: Sequence[str]) -> list[str]:
        """Make a change to as many of these columns as it does no harm to, and name those."""
        if not names:
            return []
        changed = change(self.rows, names)
        if self._is_harmless(changed):
            self.rows = changed
            return list(names)
        half = len(names) // 2
        return (
            [*self.adopt(change, names[:half]), *self.adopt(change, names[half:])] if half else []
        )


def _are_same(first: Answers, second: Answers) -> bool:
    """Whether they differ by no more than the rounding that another layout in memory can bring."""
    if first.keys() != second.keys():
        return False
    if "class" in first and not np.array_equal(first["class"], second["class"]):
        return False
    if "posterior" not in first:
        return True
    one, other = first["posterior"], second["posterior"]
    return one.shape == other.shape and np.allclose(one, other, 1e-12, 0, equal_nan=True)


def _without(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return rows.drop(columns=names)


def _with_gaps(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Every other row lacks these columns."""
    is_kept = np.arange(len(rows)) % 2 == 1
    return rows.assign(**{name: rows[name].where(is_kept) for name in names})


def _with_made_up_values(rows: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    return rows.assign(**{name: _made_up(rows[name]) for name in names})


def _made_up(column: pd.Series) -> pd.Series:
    """A column of the same kind, with the same gaps, that tells nothing but each row's position."""
    positions = pd.Series(np.arange(1, len(column) + 1), column.index)
    kind = column.dtype.kind
    if kind == "b":
        values = positions % 2 == 0
    elif kind in "iuf":
        values = positions.astype(float if kind == "f" else int)
    elif kind in "mM":
        values = pd.to_timedelta(positions, "min")
        if kind == "M":
            values += pd.Timestamp("2000-01-01", tz=column.dt.tz)
    else:
        values = "withheld " + positions.astype(str)
    return values.where(column.notna()) if column.hasnans else values

"""Running a scorer on rows that it may refuse, without losing its answers for the others."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import collected_warnings
from ldastats.parity.engine.answers import Answers, of_rows, placed, stacked
from ldastats.parity.engine.sides import ScoresRows
from ldastats.parity.r.session import RStopped, RUnavailable

_MOST_CALLS = 80
_MOST_CALLS_FOR_DOUBTFUL_ROWS = 15


@dataclass
class Runner:
    """Scores rows in the company of `escort`, rows that the scorer is known to take.

    With them, a scorer that makes dummies of whatever levels it sees still sees every level.
    `refusal` is the first thing that it said when it refused.
    """

    score: ScoresRows
    escort: pd.DataFrame
    refusal: str = ""

    def _call(self, rows: pd.DataFrame) -> Answers:
        together = pd.concat([self.escort, rows], ignore_index=True) if len(rows) else self.escort
        with collected_warnings(), np.errstate(all="ignore"):  # such as of extrapolation
            return of_rows(self.score(together), slice(len(self.escort), None))

    def _attempt(self, rows: pd.DataFrame) -> Answers | None:
        try:
            return self._call(rows)
        except (RStopped, RUnavailable):
            raise
        except Exception as error:  # the user's own code can raise anything
            self.refusal = self.refusal or " ".join(str(error).split())[:200] or repr(error)
            return None

    def _refuses(self, cells: pd.Series) -> bool:
        """Whether it refuses a row that it is known to take, with any of these cells put in."""
        rows = self.escort.iloc[np.zeros(len(cells), int)].reset_index(drop=True)
        rows[cells.name] = cells.reset_index(drop=True)
        return len(cells) > 0 and self._attempt(rows) is None

    def _from_first_refused(self, cells: pd.Series) -> pd.Series:
        """The first of these cells that it refuses, and all that follow."""
        if not self._refuses(cells):
            return cells.iloc[:0]
        counts = range(1, len(cells))
        first = bisect_left(counts, True, key=lambda count: self._refuses(cells.iloc[:count]))
        return cells.iloc[first:]

    def _doubtful_cells(self, column: pd.Series) -> Array:
        """Marks the cells that are missing, too large or small, or of a level that it refuses."""
        distinct = column.drop_duplicates()
        if not self._refuses(distinct):
            return np.zeros(len(column), bool)
        present = distinct.dropna()
        if column.dtype.kind in "iuf":
            known = self.escort[column.name].iloc[0]
            above = present[present > known].sort_values()
            groups = [above, present[present < known].sort_values(ascending=False)]
        else:
            strangers = present[~present.isin(self.escort[column.name])]
            groups = [strangers.iloc[[place]] for place in range(len(strangers))][:_MOST_CALLS]
        is_doubtful = column.isna().to_numpy() & self._refuses(distinct[distinct.isna()])
        for group in groups:
            is_doubtful |= column.isin(self._from_first_refused(group)).to_numpy()
        return is_doubtful

    def _by_halves(
        self, rows: pd.DataFrame, chosen: Array, calls: int
    ) -> Iterator[tuple[Array, Answers]]:
        """Sets of rows with their answers. A set that is refused is halved, while calls last."""
        waiting = deque([chosen] if len(chosen) else [])
        for _ in range(calls):
            if not waiting:
                return
            chosen = waiting.popleft()
            answers = self._attempt(rows.iloc[chosen])
            if answers is not None:
                yield chosen, answers
            elif len(chosen) > 1:
                waiting.extend(np.array_split(chosen, 2))

    def run(self, rows: pd.DataFrame) -> tuple[Answers, Array]:
        """The answers, and marks of the rows that were refused.

        One bad row spoils a call. So after an error the values that it refuses are found column
        by column, and the rows that have them are run apart from the rest.
        """
        answers = self._attempt(rows)
        if answers is not None:
            return answers, np.zeros(len(rows), bool)
        is_doubtful = np.zeros(len(rows), bool)
        if len(self.escort) and len(rows) > 1:
            is_doubtful = np.any([self._doubtful_cells(rows[name]) for name in rows], axis=0)
        parts = [
            *self._by_halves(rows, np.flatnonzero(~is_doubtful), _MOST_CALLS),
            *self._by_halves(rows, np.flatnonzero(is_doubtful), _MOST_CALLS_FOR_DOUBTFUL_ROWS),
        ] or [(np.zeros(0, int), self._call(rows.iloc[:0]))]
        answered = np.concatenate([positions for positions, _ in parts])
        refused = np.ones(len(rows), bool)
        refused[answered] = False
        return placed(stacked([part for _, part in parts]), answered, len(rows)), refused


def score_given_rows(score: ScoresRows, rows: pd.DataFrame) -> tuple[Answers, str]:
    """The answers for the user's own rows, and what the scorer said if it refused any.

    Only a row with a missing value may be refused. Any other error is the user's to see.
    """
    is_complete = rows.notna().all(axis=1).to_numpy()
    try:
        return score(rows), ""
    except Exception:
        if is_complete.all() or not is_complete.any():
            raise
    complete = np.flatnonzero(is_complete)
    # Rows with the same gaps stand together, since they are refused together.
    incomplete = np.flatnonzero(~is_complete)
    incomplete = incomplete[np.lexsort(rows.iloc[incomplete].isna().to_numpy().T)]
    whole_answers = of_rows(score(rows.iloc[complete]))
    runner = Runner(score, rows.iloc[complete[:500]])
    answers = stacked([whole_answers, runner.run(rows.iloc[incomplete])[0]])
    return placed(answers, np.concatenate([complete, incomplete]), len(rows)), runner.refusal

"""Running a scorer on rows that it may refuse, without losing its answers for the others."""

from collections import deque
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import collected_warnings
from ldastats.parity.engine.answers import Answers, of_rows, placed, stacked
from ldastats.parity.engine.sides import ScoresRows
from ldastats.parity.r.session import RStopped, RUnavailable

_MOST_CALLS = 80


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

    def run(self, rows: pd.DataFrame) -> tuple[Answers, Array]:
        """The answers, and marks of the rows that were refused.

        A set of rows that raises an error is halved, for as long as that is affordable.
        """
        parts = []
        positions = []
        waiting = deque([np.arange(len(rows))])
        for _ in range(_MOST_CALLS):
            if not waiting:
                break
            chosen = waiting.popleft()
            try:
                parts.append(self._call(rows.iloc[chosen]))
                positions.append(chosen)
            except (RStopped, RUnavailable):
                raise
            except Exception as error:  # the user's own code can raise anything
                self.refusal = self.refusal or " ".join(str(error).split())[:200] or repr(error)
                if len(chosen) > 1:
                    waiting.extend(np.array_split(chosen, 2))
        if not parts:
            parts, positions = [self._call(rows.iloc[:0])], [np.zeros(0, int)]
        answered = np.concatenate(positions)
        refused = np.ones(len(rows), bool)
        refused[answered] = False
        return placed(stacked(parts), answered, len(rows)), refused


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

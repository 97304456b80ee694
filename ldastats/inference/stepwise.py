"""Stepwise selection on Wilks' lambda, from the class statistics, by SAS STEPDISC's rules."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import linalg

from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import deviations, reciprocal
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.inference.canonical import f_test

_SINGULAR = 1e-8
_HISTORY = ["action", "predictor", "size", "partial R2", "F", "df1", "df2", "p", "Wilks", "ASCC"]


@dataclass(frozen=True)
class _Regression:
    """Every column regressed on the chosen ones, in one scatter matrix."""

    residual: Array  # sums of squares; for a chosen column, given the other chosen ones
    coefficients: Array
    inverse: Array
    logdet: float

    @classmethod
    def of(cls, root: Array, chosen: list[int]) -> "_Regression":
        basis, factor = np.linalg.qr(root[:, chosen])
        inverse = linalg.solve_triangular(factor, np.eye(len(chosen))) if chosen else factor
        projected = basis.T @ root
        residual = ((root - basis @ projected) ** 2).sum(axis=0)
        residual[chosen] = 1 / rowdot(inverse, inverse)
        return cls(
            residual, inverse @ projected, inverse, 2 * np.log(np.abs(np.diag(factor))).sum()
        )


class _Search:
    def __init__(self, moments: Moments, names: pd.Index) -> None:
        total = moments.total
        unit = reciprocal(deviations(total, 1, moments.magnitude * np.sqrt(moments.n)))
        self.within, self.between, self.total = (
            root * unit for root in (moments.within, moments.between, total)
        )
        self.names, self.q = names, len(moments.counts) - 1
        self.df = moments.n - self.q - 1

    def examine(self, chosen: list[int]) -> tuple[pd.DataFrame, float, float]:
        """Each predictor's test to enter or be removed; Wilks' lambda; and Pillai/(K - 1)."""
        within, total = _Regression.of(self.within, chosen), _Regression.of(self.total, chosen)
        inside = np.isin(np.arange(len(self.names)), chosen)
        with np.errstate(divide="ignore", invalid="ignore"):
            # Entering a column also raises the variance inflation of each one already in.
            inflation = 1 / total.residual[chosen, None] + total.coefficients**2 / total.residual
            tolerance = np.minimum(total.residual, 1 / inflation.max(axis=0, initial=1))
            tolerance = np.where(inside, total.residual, np.nan_to_num(tolerance))
            regular = within.residual > _SINGULAR * (self.within**2).sum(axis=0)
            usable = inside | (regular & (tolerance > _SINGULAR))
            partial = np.where(usable, np.minimum(within.residual / total.residual, 1), np.nan)
        df2 = self.df - len(chosen) + inside
        test = f_test((1 / partial - 1) * df2 / self.q, self.q, df2)
        columns = {"in model": inside, "partial R2": 1 - partial, **test, "tolerance": tolerance}
        pillai = ((self.between[:, chosen] @ total.inverse) ** 2).sum()
        wilks = np.exp(within.logdet - total.logdet)
        return pd.DataFrame(columns, self.names), wilks, pillai / self.q

    def check_full_rank(self) -> None:
        pivots = np.zeros(len(self.names))
        pivots[: len(self.within)] = np.diag(self.within) ** 2
        dependent = pivots <= _SINGULAR * (self.within**2).sum(axis=0)
        if dependent.any():
            raise InputError(
                "Backward selection starts from every predictor, but "
                f"{listing(self.names[dependent])} is constant or collinear with earlier ones.",
                ("Remove it, or use ", Option("direction", "both"), "."),
                column=self.names[dependent][0],
            )


def select(
    moments: Moments, names: pd.Index, direction: str, enter: float, stay: float
) -> tuple[list[int], pd.DataFrame, list[pd.DataFrame]]:
    """The chosen predictors, the history, and the tests before each step and after the last."""
    search = _Search(moments, names)
    chosen: list[int] = []
    if direction == "backward":
        search.check_full_rank()
        chosen = list(range(len(names)))
    steps, history, seen = [search.examine(chosen)[0]], [], set()
    while frozenset(chosen) not in seen:
        seen.add(frozenset(chosen))
        tests = steps[-1].reset_index(drop=True)
        weak = tests["F"][tests["in model"] & (tests["p"] > stay)]
        strong = tests["F"][~tests["in model"] & (tests["p"] < enter)]
        if direction != "forward" and len(weak):
            action, at = "remove", int(weak.idxmin())
            chosen.remove(at)
        elif direction != "backward" and len(strong):
            action, at = "enter", int(strong.idxmax())
            chosen.append(at)
        else:
            break
        table, *overall = search.examine(chosen)
        steps.append(table)
        history.append([action, names[at], len(chosen), *tests.loc[at, _HISTORY[3:8]], *overall])
    index = pd.RangeIndex(1, len(history) + 1, name="step")
    return chosen, pd.DataFrame(history, index, _HISTORY), steps

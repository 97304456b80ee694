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

_SINGULAR = 1e-8  # the least share of its scatter that a predictor must have to itself
_TEST_COLUMNS = ["partial R2", "F", "df1", "df2", "p"]
_HISTORY_COLUMNS = ["action", "predictor", "size", *_TEST_COLUMNS, "Wilks", "ASCC"]


@dataclass(frozen=True)
class _Regression:
    """Every column regressed on the chosen ones, in one scatter matrix."""

    residual: Array  # sums of squares; for a chosen column, given the other chosen ones
    coefficients: Array
    inverse: Array  # of the triangular factor of the chosen columns
    logdet: float


def _regress(root: Array, chosen: list[int]) -> _Regression:
    """Regress in the scatter root'root, by QR so that the condition number is not squared."""
    basis, factor = np.linalg.qr(root[:, chosen])
    inverse = linalg.solve_triangular(factor, np.eye(len(chosen))) if chosen else factor
    projected = basis.T @ root
    residual = ((root - basis @ projected) ** 2).sum(axis=0)
    residual[chosen] = 1 / rowdot(inverse, inverse)
    logdet = 2 * np.log(np.abs(np.diag(factor))).sum()
    return _Regression(residual, inverse @ projected, inverse, logdet)


@dataclass(frozen=True)
class _Examination:
    """Each predictor's test to enter or be removed, and two measures of those in the model."""

    tests: pd.DataFrame
    wilks: float
    average_squared_correlation: float


class _Search:
    """The factors of the three scatters, scaled so that each predictor's total is 1."""

    def __init__(self, moments: Moments, names: pd.Index) -> None:
        total = moments.total
        scale = reciprocal(deviations(total, 1, moments.magnitude * np.sqrt(moments.n)))
        self.within = moments.within * scale
        self.between = moments.between * scale
        self.total = total * scale
        self.names = names
        self.between_df = len(moments.counts) - 1
        self.within_df = moments.n - self.between_df - 1
        self.least_within = _SINGULAR * (self.within**2).sum(axis=0)

    def examine(self, chosen: list[int]) -> _Examination:
        """Test every predictor against the model of the `chosen` ones."""
        within = _regress(self.within, chosen)
        total = _regress(self.total, chosen)
        in_model = np.isin(np.arange(len(self.names)), chosen)
        with np.errstate(divide="ignore", invalid="ignore"):  # some columns have no residual
            tolerance = np.where(in_model, total.residual, _tolerance_to_enter(total, chosen))
            may_enter = (within.residual > self.least_within) & (tolerance > _SINGULAR)
            ratio = np.minimum(within.residual / total.residual, 1)
        partial_wilks = np.where(in_model | may_enter, ratio, np.nan)
        df2 = self.within_df - len(chosen) + in_model
        statistic = (1 / partial_wilks - 1) * df2 / self.between_df
        columns = {
            "in model": in_model,
            "partial R2": 1 - partial_wilks,
            **f_test(statistic, self.between_df, df2),
            "tolerance": tolerance,
        }
        wilks = np.exp(within.logdet - total.logdet)
        pillai = ((self.between[:, chosen] @ total.inverse) ** 2).sum()
        return _Examination(pd.DataFrame(columns, self.names), wilks, pillai / self.between_df)

    def check_full_rank(self) -> None:
        """Refuse predictors that cannot all be in one model."""
        pivots = np.zeros(len(self.names))
        pivots[: len(self.within)] = np.diag(self.within) ** 2
        dependent = self.names[pivots <= self.least_within]
        if len(dependent):
            raise InputError(
                f"Backward selection starts from every predictor, but {listing(dependent)} is "
                "constant or collinear with earlier ones.",
                ("Remove it, or use ", Option("direction", "both"), "."),
                column=dependent[0],
            )


def _tolerance_to_enter(total: _Regression, chosen: list[int]) -> Array:
    """For each column, the least tolerance of any predictor in the model if it entered."""
    # Entering a column also raises the variance inflation of each one already in.
    inflation = 1 / total.residual[chosen, None] + total.coefficients**2 / total.residual
    least_of_others = 1 / inflation.max(axis=0, initial=1)
    return np.nan_to_num(np.minimum(total.residual, least_of_others))


def _next_move(tests: pd.DataFrame, direction: str, enter: float, stay: float) -> int | None:
    """The position of the predictor to remove or, failing that, to enter."""
    statistics = tests["F"].to_numpy()
    weak = np.flatnonzero(tests["in model"] & (tests["p"] > stay))
    if direction != "forward" and len(weak):
        return int(weak[statistics[weak].argmin()])
    strong = np.flatnonzero(~tests["in model"] & (tests["p"] < enter))
    if direction != "backward" and len(strong):
        return int(strong[statistics[strong].argmax()])
    return None


def select(
    moments: Moments, names: pd.Index, direction: str, enter: float, stay: float
) -> tuple[list[int], pd.DataFrame, list[pd.DataFrame]]:
    """The chosen predictors, the history, and the tests before each step and after the last."""
    search = _Search(moments, names)
    chosen: list[int] = []
    if direction == "backward":
        search.check_full_rank()
        chosen = list(range(len(names)))
    steps = [search.examine(chosen).tests]
    history = []
    visited = set()
    while frozenset(chosen) not in visited:  # a model seen before would start a cycle
        visited.add(frozenset(chosen))
        position = _next_move(steps[-1], direction, enter, stay)
        if position is None:
            break
        if position in chosen:
            action = "remove"
            chosen.remove(position)
        else:
            action = "enter"
            chosen.append(position)
        test = steps[-1][_TEST_COLUMNS].iloc[position]
        after = search.examine(chosen)
        measures = (after.wilks, after.average_squared_correlation)
        history.append([action, names[position], len(chosen), *test, *measures])
        steps.append(after.tests)
    index = pd.RangeIndex(1, len(history) + 1, name="step")
    return chosen, pd.DataFrame(history, index, _HISTORY_COLUMNS), steps

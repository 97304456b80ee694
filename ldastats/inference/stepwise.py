"""Stepwise selection on Wilks' lambda, from the class statistics, by the rules of SAS and SPSS."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
from scipy.linalg.blas import dger
from scipy.special import fdtrc

from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import deviations, reciprocal
from ldastats._data.design import Term
from ldastats._messages import listing
from ldastats._progress import progress
from ldastats.exceptions import InputError, Option
from ldastats.inference.canonical import rao_statistic

_SINGULAR = 1e-8  # the least share of its scatter that a predictor must have to itself
_TEST_COLUMNS = ["partial R2", "F", "df1", "df2", "p"]
_HISTORY_COLUMNS = ["action", "predictor", "size", *_TEST_COLUMNS, "Wilks", "ASCC"]


class Sweep:
    """Regressions in the scatter root'root, which is never formed, to keep its digits.

    `vectors` has a row for each column of the root. For a column outside the `chosen` ones, that is
    its residual on them. For a chosen one it is the dual vector: the chosen columns' products with
    it are 0, but for its own, which is 1. `logdet` is of the chosen columns' scatter.
    """

    def __init__(self, root: Array) -> None:
        self.vectors = np.array(root.T, order="C")
        self.chosen: list[int] = []
        self.logdet = 0.0
        # A row for each chosen column, in order: its coefficient in the regression of every column.
        self._coefficients = np.zeros((min(root.shape), root.shape[1]))

    @property
    def coefficients(self) -> Array:
        """Chosen x all columns."""
        return self._coefficients[: len(self.chosen)]

    @cached_property
    def residuals(self) -> Array:
        """Each column's sum of squares given the chosen ones, other than itself."""
        squares = rowdot(self.vectors, self.vectors)
        squares[self.chosen] = 1 / squares[self.chosen]
        return squares

    def pivots(self, columns: Array) -> Array:
        """Sums of squares whose product is the determinant of some columns, given the chosen ones.

        They are all in the model, and then each other's are not given, or all out of it.
        """
        diagonal = np.diag(np.linalg.qr(self.vectors[columns].T, mode="r"))
        squares = np.pad(diagonal**2, (0, len(columns) - len(diagonal)))
        return 1 / squares if columns[0] in self.chosen else squares

    def _add_to_vectors(self, multiples: Array, vector: Array) -> None:
        """In place, since making the outer product first would double the cost of a step."""
        self.vectors = dger(1.0, vector, multiples, a=self.vectors.T, overwrite_a=True).T
        vars(self).pop("residuals", None)

    def enter(self, column: int) -> None:
        """Add a column that has a residual."""
        residual = self.vectors[column].copy()
        squares = residual @ residual
        slopes = self.vectors @ residual / squares
        slopes[self.chosen] = 0
        on_chosen = self.coefficients[:, column].copy()
        self.coefficients[...] -= on_chosen[:, None] * slopes
        self._coefficients[len(self.chosen)] = slopes
        slopes[self.chosen] = on_chosen / squares
        self._add_to_vectors(-slopes, residual)
        self.vectors[column] = residual / squares
        self.chosen.append(column)
        self.logdet += np.log(squares)

    def remove(self, column: int) -> None:
        """Take out a chosen column."""
        place = self.chosen.index(column)
        dual = self.vectors[column].copy()
        squares = dual @ dual
        slopes = self.coefficients[place].copy()
        overlaps = (self.vectors @ dual)[self.chosen] / squares
        self.coefficients[...] -= overlaps[:, None] * slopes
        self.coefficients[place:-1] = self.coefficients[place + 1 :]
        moves = slopes / squares
        moves[self.chosen] = -overlaps
        self._add_to_vectors(moves, dual)
        self.vectors[column] = dual / squares
        del self.chosen[place]
        self.logdet += np.log(squares)


class Thresholds(Protocol):
    """When a term enters or leaves, and when the search stops."""

    @property
    def direction(self) -> str: ...

    @property
    def max_steps(self) -> int | None: ...

    def is_strong(self, statistic: float, p_value: float) -> bool:
        """Whether a term with this test to enter does."""

    def is_weak(self, statistic: float, p_value: float) -> bool:
        """Whether a term with this test to be removed is."""


@dataclass(frozen=True)
class _Tests:
    """Each term's test to enter or be removed. It is NaN if the term could do neither."""

    in_model: Array
    partial_wilks: Array
    statistic: Array
    df1: Array
    df2: Array

    def p_values(self, terms: Array | slice | int = slice(None)) -> Array:
        return fdtrc(self.df1[terms], self.df2[terms], self.statistic[terms])

    def weakest_first(self, is_eligible: Array) -> Array:
        """The positions of some terms, from the least significant. The first wins a tie."""
        terms = np.flatnonzero(is_eligible & ~np.isnan(self.statistic))
        return terms[np.lexsort(self._strengths(terms))]

    def strongest_first(self, is_eligible: Array) -> Array:
        """The same, from the most significant."""
        terms = np.flatnonzero(is_eligible & ~np.isnan(self.statistic))
        return terms[np.lexsort(-self._strengths(terms))]

    def _strengths(self, terms: Array) -> Array:
        """Keys to sort by, the chief one last."""
        statistic = self.statistic[terms]
        df1 = self.df1[terms]
        if (df1 == df1[:1]).all():
            return statistic[None]
        # Where p-values underflow, Wilson and Hilferty's normal deviate still tells them apart.
        deviate = (np.cbrt(statistic) - 1) * np.sqrt(df1)
        return np.array([deviate, -self.p_values(terms)])


class _Model:
    """The terms that are in, and the scatters swept on them. Each predictor's total is 1."""

    def __init__(self, moments: Moments, terms: Sequence[Term]) -> None:
        within = moments.within
        total = np.vstack([within, moments.between])
        scale = reciprocal(deviations(total, 1, moments.magnitude * np.sqrt(moments.n)))
        self.within = Sweep(within * scale)
        self.total = Sweep(total * scale)
        self.between = moments.between * scale
        self.terms = terms
        self.first_columns = np.array([term.columns[0] for term in terms])
        self.widths = np.array([len(term.columns) for term in terms])
        self.wide_terms: list[int] = np.flatnonzero(self.widths > 1).tolist()
        self.in_model = np.zeros(len(terms), bool)
        self.between_df = len(moments.counts) - 1
        self.within_df = moments.df
        self.least_within = _SINGULAR * self.within.residuals

    def tests(self) -> _Tests:
        """Test every term against the model as it is."""
        within = self.within.residuals
        total = self.total.residuals
        has_own_part = (within > self.least_within) & (total > _SINGULAR)
        with np.errstate(divide="ignore", invalid="ignore"):  # some columns have no residual
            ratios = (within / total)[self.first_columns]
        is_testable = has_own_part[self.first_columns]
        for term in self.wide_terms:
            columns = np.array(self.terms[term].columns)
            pivots = self.within.pivots(columns)
            is_testable[term] = (pivots > self.least_within[columns]).all()
            if is_testable[term] or self.in_model[term]:
                ratios[term] = np.prod(pivots / self.total.pivots(columns))
        partial_wilks = np.where(self.in_model | is_testable, np.minimum(ratios, 1), np.nan)
        df = self.within_df - len(self.within.chosen) + self.widths * self.in_model
        statistic, df1, df2 = rao_statistic(np.log(partial_wilks), self.widths, self.between_df, df)
        statistic = np.where(df2 > 0, statistic, np.nan)
        return _Tests(self.in_model.copy(), partial_wilks, statistic, df1, df2)

    def tolerances(self, columns: Array | slice = slice(None)) -> Array:
        """Each column's tolerance or, if it is out, the least of any in the model if it entered."""
        residuals = self.total.residuals
        chosen = self.total.chosen
        own = residuals[columns]
        # Entering a column also raises the variance inflation of each one already in.
        inflation = np.square(self.total.coefficients[:, columns])
        with np.errstate(divide="ignore", invalid="ignore"):
            inflation /= own
            inflation += 1 / residuals[chosen, None]
            least = np.minimum(own, 1 / inflation.max(axis=0, initial=1))
        is_chosen = np.zeros(len(residuals), bool)
        is_chosen[chosen] = True
        return np.where(is_chosen[columns], own, np.nan_to_num(least))

    def may_enter(self, term: int) -> bool:
        """Whether no predictor would be left with too little of its own."""
        return bool(self.tolerances(np.array(self.terms[term].columns)).min() > _SINGULAR)

    def move(self, term: int) -> None:
        """Enter a term, or remove it if it is in."""
        for sweep in (self.within, self.total):
            change = sweep.remove if self.in_model[term] else sweep.enter
            for column in self.terms[term].columns:
                change(column)
        self.in_model[term] = not self.in_model[term]

    def start_with(self, terms: Sequence[int]) -> list[str]:
        """Enter some terms untested, and give the names of those that could not be."""
        dependent = []
        for term in terms:
            columns = np.array(self.terms[term].columns)
            if (self.within.pivots(columns) > self.least_within[columns]).all():
                self.move(term)
            else:
                dependent.append(self.terms[term].name)
        return dependent

    def measures(self) -> tuple[float, float]:
        """Wilks' lambda, and the average squared canonical correlation."""
        chosen = self.total.chosen
        between_parts = self.total.vectors[chosen, -len(self.between) :]
        pillai = rowdot(between_parts, self.between.T[chosen]).sum()
        return np.exp(self.within.logdet - self.total.logdet), pillai / self.between_df


class StepwiseSearch:
    """One stepwise selection among `terms`. Those at the positions `forced` are always in."""

    def __init__(
        self, moments: Moments, terms: Sequence[Term], rule: Thresholds, forced: Sequence[int]
    ) -> None:
        self.model = _Model(moments, terms)
        self.rule = rule
        self.is_free = ~np.isin(np.arange(len(terms)), forced)
        self.was_cut_short = False
        dependent = self.model.start_with(forced)
        if dependent:
            raise InputError(
                (
                    Option("include"),
                    f" has {listing(dependent)}, which is constant or collinear with earlier ones.",
                ),
                "Leave it out.",
                column=dependent[0],
            )
        if rule.direction == "backward":
            dependent = self.model.start_with(np.flatnonzero(self.is_free).tolist())
        if dependent:
            raise InputError(
                f"Backward selection starts from every predictor, but {listing(dependent)} is "
                "constant or collinear with earlier ones.",
                ("Remove it, or use ", Option("direction", "both"), "."),
                column=dependent[0],
            )

    @property
    def chosen(self) -> list[int]:
        """The predictors that are in, in the order in which they entered."""
        return list(self.model.within.chosen)

    def steps(self) -> Iterator[tuple[_Tests, int | None]]:
        """The tests before each step, with the term that then moves; and last, those after all."""
        visited: set[bytes] = set()
        with progress("Selecting") as advance:
            while True:
                tests = self.model.tests()
                state = tests.in_model.tobytes()
                # A model that was seen before would start a cycle.
                term = None if state in visited else self._next_move(tests)
                if term is not None and len(visited) == self.rule.max_steps:
                    self.was_cut_short = True
                    term = None
                yield tests, term
                if term is None:
                    return
                visited.add(state)
                self.model.move(term)
                advance(1)

    def _next_move(self, tests: _Tests) -> int | None:
        """The term to remove or, failing that, to enter."""
        rule = self.rule
        if rule.direction != "forward":
            for term in tests.weakest_first(tests.in_model & self.is_free):
                if rule.is_weak(tests.statistic[term], float(tests.p_values(term))):
                    return int(term)
                if self._is_one_scale:
                    break
        if rule.direction != "backward":
            for term in tests.strongest_first(~tests.in_model):
                if rule.is_strong(tests.statistic[term], float(tests.p_values(term))):
                    if self.model.may_enter(term):
                        return int(term)
                elif self._is_one_scale:
                    break
        return None

    @cached_property
    def _is_one_scale(self) -> bool:
        """Whether F and p put the terms in one order, so that none passes after one that fails."""
        return not np.ptp(self.model.widths)


class Account(NamedTuple):
    """A row for each step, and every term's test before each step and after the last."""

    history: pd.DataFrame
    steps: list[pd.DataFrame]


def account(search: StepwiseSearch) -> Account:
    """Run a search, and keep its tables."""
    model = search.model
    names = pd.Index([term.name for term in model.terms])
    history: list[list[object]] = []
    steps = []
    for tests, term in search.steps():
        if history:
            history[-1].insert(2, len(search.chosen))
            history[-1] += model.measures()
        columns = _columns(model, tests)
        steps.append(pd.DataFrame(columns, names, copy=False))
        if term is not None:
            action = "remove" if tests.in_model[term] else "enter"
            history.append([action, names[term], *(columns[name][term] for name in _TEST_COLUMNS)])
    index = pd.RangeIndex(1, len(history) + 1, name="step")
    return Account(pd.DataFrame(history, index, _HISTORY_COLUMNS), steps)


def _columns(model: _Model, tests: _Tests) -> dict[str, Array]:
    of_columns = model.tolerances()
    tolerance = of_columns[model.first_columns]
    for term in model.wide_terms:
        tolerance[term] = of_columns[list(model.terms[term].columns)].min()
    may_move = tests.in_model | (tolerance > _SINGULAR)
    has_df = tests.df2 > 0
    return {
        "in model": tests.in_model,
        "partial R2": np.where(may_move, 1 - tests.partial_wilks, np.nan),
        "F": np.where(may_move, tests.statistic, np.nan),
        "df1": np.where(has_df, tests.df1, np.nan),
        "df2": np.where(has_df, tests.df2, np.nan),
        "p": np.where(may_move, tests.p_values(), np.nan),
        "tolerance": tolerance,
    }

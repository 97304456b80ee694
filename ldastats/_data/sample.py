"""Training data as the models see it: a schema, and a source of rows or class statistics."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments, accumulate, take
from ldastats._core.rows import Array, Columns, Rows, Subset, in_threads
from ldastats._data.design import Design
from ldastats._data.expressions import Variable
from ldastats._data.reading import Reading
from ldastats.exceptions import InputError, UnavailableError

T = TypeVar("T")

WITHOUT_ROWS = "Fit in memory for it; predict() and confusion() also take rows."

_MOST_COPIES = 50_000_000
_PROBE = np.random.default_rng(0).uniform(1, 2, 8192)


@dataclass(frozen=True)
class Schema:
    """What a model knows of its data without the rows.

    `counts` include frequency weights. `reading` says how the data's file was read.
    """

    response: Variable
    classes: tuple[Any, ...]
    counts: Array
    design: Design
    missing: str = "raise"
    dropped: int = 0
    whole_weights: bool = True
    notes: tuple[str, ...] = ()
    reading: Reading = field(default_factory=Reading)


class RowsLost(InputError):
    """The training rows are no longer those that the model was made from."""

    @classmethod
    def since(cls, cause: str, remedy: str) -> "RowsLost":
        return cls(f"This reads the training rows again, and {cause}. {remedy}")


class Source:
    """Training data. This base has no rows, and gives `reason` when asked for them."""

    has_rows = False

    def __init__(self, reason: str, moments: Moments | None = None) -> None:
        self.reason, self.statistics = reason, moments

    def refuse(self, purpose: str) -> UnavailableError:
        return UnavailableError(f"{purpose} needs every training row, and {self.reason}")

    def moments(self, by_class: bool = False) -> Moments:
        """The class statistics, with a pooled spread or one for each class."""
        moments = self.statistics
        if moments is None:
            raise self.refuse("Fitting")
        if not by_class or len(moments.roots) > 1:
            return moments if by_class else moments.pooled()
        return self.reduce(
            "The covariance of each class", lambda part: part.accumulate(True), Moments.merge
        )

    def sample(self, purpose: str) -> "Sample":
        """Every row at once."""
        raise self.refuse(purpose)

    def reduce(
        self, purpose: str, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]
    ) -> T:
        """One pass over the rows, in whatever parts they come."""
        return compute(self.sample(purpose))

    def total(self, purpose: str, compute: Callable[["Sample"], Any]) -> Any:
        """The sum of a number or an array over the parts."""
        return self.reduce(purpose, compute, operator.add)

    def map(self, purpose: str, compute: Callable[["Sample"], Any]) -> Any:
        """A labelled result for each row; lazy if the rows are."""
        return compute(self.sample(purpose))

    def select(self, design: Design, keep: list[int]) -> "Source":
        """The same rows with some predictors only."""
        moments = self.statistics
        if moments is not None:
            moments = moments.columns(np.eye(moments.shift.shape[1])[:, keep])
        return Source(self.reason, moments)


def _with_moments(compute: Callable[["Sample"], T], part: "Sample") -> tuple[T, Moments]:
    return compute(part), part.accumulate(False)


def _merge_both(merge: Callable[[T, T], T], a: Any, b: Any) -> tuple[T, Moments]:
    return merge(a[0], b[0]), a[1].merge(b[1])


class Reread(Source):
    """Rows that each pass reads again, and must find with the statistics that the fit saw."""

    has_rows = True

    def _pass(self, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]) -> T:
        raise NotImplementedError

    def reduce(
        self, purpose: str, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]
    ) -> T:
        if self.statistics is None:  # new rows, not those of the fit
            return self._pass(compute, merge)
        remedy = "Ask for it while the data are as they were, or make the model again."
        try:
            result, found = self._pass(partial(_with_moments, compute), partial(_merge_both, merge))
        except UnavailableError:
            raise
        except Exception as error:  # a lost file, a closed cluster, or the user's own task
            raise RowsLost.since(f"that failed ({error!r})", remedy) from error
        if not self.statistics.agrees_with(found):
            raise RowsLost.since("they have changed", remedy)
        return result


@dataclass(frozen=True)
class Sample(Source):
    """Complete rows in memory. `x` may share the caller's memory; `probe` notices an edit."""

    x: Rows
    codes: Array
    k: int
    index: pd.Index
    weights: Array | None = None
    probe: Array | None = None
    dropped: pd.Index = field(default_factory=lambda: pd.RangeIndex(0))
    raw: pd.DataFrame | None = None  # a formula's columns, before any row was dropped

    has_rows = True

    @property
    def frequencies(self) -> Array:
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def accumulate(self, by_class: bool) -> Moments:
        return accumulate(self.x, self.codes, self.k, self.weights, by_class)

    def moments(self, by_class: bool = False) -> Moments:
        return self.accumulate(by_class)

    def sample(self, purpose: str) -> "Sample":
        if self.probe is not None:
            change = np.abs(fingerprint(self.x) - self.probe)
            if not (change <= 1e-13 * np.abs(self.probe).max(axis=0)).all():
                raise RowsLost.since(
                    "exog has been changed in place", "Make the model again, from exog.copy()."
                )
        return self

    def rows(self, at: Array) -> "Sample":
        x, weights = Subset(self.x, at), take(self.weights, at)
        return Sample(x, self.codes[at], self.k, self.index[at], weights)

    def without_predictors(self) -> "Sample":
        return replace(self, x=np.zeros((len(self.codes), 0)), probe=None, raw=None)

    def expanded(self) -> "Sample":
        """Each row repeated as often as its whole-number weight says."""
        if self.weights is None:
            return self
        if self.weights.sum() > _MOST_COPIES:
            raise UnavailableError(
                "This repeats each row by its weight, and freq_weights sum to over "
                f"{_MOST_COPIES:,}."
            )
        copies = np.repeat(np.arange(len(self.codes)), self.weights.astype(int))
        return replace(self.rows(copies), weights=None)

    def select(self, design: Design, keep: list[int]) -> "Sample":
        x = Columns(list(self.sample("Selection").x[:].T[keep]))
        return replace(self, x=x, probe=None, raw=None)


def fingerprint(x: Rows) -> Array:
    """Weighted column sums of each block. They change with any edit, and show NaN and inf."""

    def sums(run: Iterator[slice]) -> list[Any]:
        with np.errstate(invalid="ignore", over="ignore"):
            if isinstance(x, Columns):  # column by column, to spare gathering the rows
                return [[_PROBE[: at.stop - at.start].dot(c[at]) for c in x.columns] for at in run]
            return [_PROBE[: at.stop - at.start].dot(x[at]) for at in run]

    return np.array([block for run in in_threads(sums, *x.shape) for block in run])

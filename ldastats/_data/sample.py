"""Training data as the models see them: a source of rows, or of their class statistics alone."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments, accumulate, class_counts, take
from ldastats._core.rows import Array, Columns, Rows, Subset, blocks, in_threads
from ldastats._data.design import Design
from ldastats._data.filling import Gaps
from ldastats._data.groups import Groups
from ldastats.exceptions import InputError, Note, Option, UnavailableError

T = TypeVar("T")
Labelled = TypeVar("Labelled", pd.DataFrame, pd.Series)

WHOLE_TABLE = Option("chunk_rows", 0, advice="a DataFrame in memory")
IN_MEMORY = ("Fit the model with ", WHOLE_TABLE, ".")
OR_NEW_ROWS = "Fit the model on a DataFrame in memory. Or pass rows to predict() or confusion()."

_MOST_COPIES = 50_000_000
_PROBE = np.random.default_rng(0).uniform(1, 2, 8192)


class _Addable(Protocol):
    def __add__(self: T, other: T, /) -> T: ...


Total = TypeVar("Total", bound=_Addable)


class RowsLost(InputError):
    """The training rows are no longer those that the model was made from."""

    @classmethod
    def since(cls, cause: str, remedy: str) -> "RowsLost":
        """The error, given what has happened to the rows."""
        return cls(f"This reads the training rows again, and {cause}.", remedy)


class Source:
    """Training data. This base has no rows, and gives `reason` when it is asked for them."""

    has_rows = False

    def __init__(self, reason: Note, statistics: Moments | None = None) -> None:
        self.reason = reason
        self.statistics = statistics

    def refuse(self, purpose: str) -> UnavailableError:
        """The error for something that needs the rows."""
        return UnavailableError(self.reason.after(f"{purpose} needs every training row, and"))

    def moments(self, by_class: bool = False) -> Moments:
        """The class statistics, with a pooled spread or one for each class."""
        if self.statistics is None:
            raise self.refuse("Fitting")
        if not by_class:
            return self.statistics.pooled()
        if len(self.statistics.roots) > 1:
            return self.statistics
        accumulate_by_class = partial(Sample.accumulate, by_class=True)
        return self.reduce("The covariance of each class", accumulate_by_class, Moments.merge)

    def sample(self, purpose: str) -> "Sample":
        """Every row at once."""
        raise self.refuse(purpose)

    def reduce(
        self, purpose: str, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]
    ) -> T:
        """One pass over the rows, in whatever parts they come."""
        return compute(self.sample(purpose))

    def total(self, purpose: str, compute: Callable[["Sample"], Total]) -> Total:
        """The sum of a number or an array over the parts."""
        return self.reduce(purpose, compute, operator.add)

    def map(self, purpose: str, compute: Callable[["Sample"], Labelled]) -> Labelled:
        """A labelled result for each row. It is lazy if the rows are."""
        return compute(self.sample(purpose))

    def select(self, design: Design, keep: Sequence[int]) -> "Source":
        """The same rows with some predictors only, which `design` makes."""
        return Source(self.reason, self.statistics and selected_statistics(self.statistics, keep))


def selected_statistics(moments: Moments, keep: Sequence[int]) -> Moments:
    """The statistics of some predictors alone."""
    chooser = np.zeros((moments.shift.shape[1], len(keep)))
    chooser[list(keep), np.arange(len(keep))] = 1
    return moments.columns(chooser)


def _with_moments(compute: Callable[["Sample"], T], part: "Sample") -> tuple[T, Moments]:
    return compute(part), part.accumulate(by_class=False)


def _merge_both(
    merge: Callable[[T, T], T], first: tuple[T, Moments], second: tuple[T, Moments]
) -> tuple[T, Moments]:
    return merge(first[0], second[0]), first[1].merge(second[1])


class Reread(Source):
    """Rows that each pass reads again, and must find with the statistics that the fit saw."""

    has_rows = True
    parts: Sequence[object] | None = None  # what a pickle can keep, to read the rows again

    def each_part(self, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]) -> T:
        """One pass, unchecked."""
        raise NotImplementedError

    def reduce(
        self, purpose: str, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]
    ) -> T:
        if self.statistics is None:  # new rows, not those of the fit
            return self.each_part(compute, merge)
        remedy = "Ask for it while the data are as they were, or make the model again."
        try:
            result, moments = self.each_part(
                partial(_with_moments, compute), partial(_merge_both, merge)
            )
        except UnavailableError:
            raise
        except Exception as error:  # a lost file, a closed cluster, or the user's own task
            raise RowsLost.since(f"that failed ({error!r})", remedy) from error
        if not self.statistics.agrees_with(moments):
            raise RowsLost.since("they have changed", remedy)
        return result

    def select(self, design: Design, keep: Sequence[int]) -> "Reread":
        return _Selected(self, design, keep)


def _on_selected(
    compute: Callable[["Sample"], T], design: Design, keep: Sequence[int], part: "Sample"
) -> T:
    return compute(part.select(design, keep))


class _Selected(Reread):
    """Some predictors of rows that are read whole, so that a gap in any other still drops a row."""

    def __init__(self, whole: Reread, design: Design, keep: Sequence[int]) -> None:
        statistics = whole.statistics and selected_statistics(whole.statistics, keep)
        super().__init__(whole.reason, statistics)
        self._whole = whole
        self._design = design
        self._keep = keep

    def each_part(self, compute: Callable[["Sample"], T], merge: Callable[[T, T], T]) -> T:
        return self._whole.each_part(
            partial(_on_selected, compute, self._design, self._keep), merge
        )

    def map(self, purpose: str, compute: Callable[["Sample"], Labelled]) -> Labelled:
        return self._whole.map(purpose, partial(_on_selected, compute, self._design, self._keep))


class GivenRows(NamedTuple):
    """A table as the user gave it, and marks of its rows that were `kept`."""

    frame: pd.DataFrame
    kept: Array


@dataclass(frozen=True)
class Sample(Source):
    """Complete rows in memory: predictors `x`, and the `codes` of their `k` classes.

    `x` may share the caller's memory, and `probe` then notices an edit. `raw` has a formula's
    columns before any row was dropped. `statistics` are kept if they are already known. `given` is
    the user's whole table, which is never stored. It has `gaps` if any were filled.
    """

    x: Rows
    codes: Array
    k: int
    index: pd.Index
    weights: Array | None = None
    probe: Array | None = None
    dropped: pd.Index = field(default_factory=lambda: pd.RangeIndex(0))
    raw: pd.DataFrame | None = None
    statistics: Moments | None = None
    groups: Groups | None = None
    given: GivenRows | None = None
    gaps: Gaps | None = None

    has_rows = True

    @property
    def counts(self) -> Array:
        """The rows in each class, counting weights."""
        return class_counts(self.codes, self.k, self.weights)

    @property
    def frequencies(self) -> Array:
        """Each row's weight, which is 1 if there are none."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    def accumulate(self, by_class: bool) -> Moments:
        """The class statistics of the rows as they are now."""
        return accumulate(self.x, self.codes, self.k, self.weights, by_class)

    def with_statistics(self) -> "Sample":
        """The sample with its pooled statistics taken now, which later need no check for edits."""
        return replace(self, statistics=self.accumulate(by_class=False))

    def moments(self, by_class: bool = False) -> Moments:
        if self.statistics is not None and not by_class:
            return self.statistics
        return self.sample("Fitting").accumulate(by_class)

    def sample(self, purpose: str) -> "Sample":
        if self.probe is not None:
            change = np.abs(fingerprint(self.x) - self.probe)
            if not (change <= 1e-13 * np.abs(self.probe).max(axis=0)).all():
                raise RowsLost.since(
                    "exog has been changed in place", "Make the model again, from exog.copy()."
                )
        return self

    def rows(self, positions: Array) -> "Sample":
        """Some of the rows, without a copy of their predictors."""
        return Sample(
            Subset(self.x, positions),
            self.codes[positions],
            self.k,
            self.index[positions],
            take(self.weights, positions),
            groups=self.groups and self.groups.take(positions),
            gaps=self.gaps and self.gaps.take(positions),
        )

    def refilled(self, weights: Array) -> "Sample":
        """The same rows, with any gaps filled as rows of these weights alone would have them."""
        if self.gaps is None:
            return self
        return replace(self, x=self.gaps.refilled(self.x[:], weights), probe=None, statistics=None)

    def without_predictors(self) -> "Sample":
        """Only the classes, labels and weights of the rows."""
        no_columns = np.zeros((len(self.codes), 0))
        return replace(
            self, x=no_columns, probe=None, raw=None, statistics=None, given=None, gaps=None
        )

    def expanded(self) -> "Sample":
        """Each row repeated as often as its whole-number weight says."""
        if self.weights is None:
            return self
        if self.weights.sum() > _MOST_COPIES:
            raise UnavailableError(
                (
                    "This repeats each row by its weight, and the values of ",
                    Option("freq_weights"),
                    f" sum to over {_MOST_COPIES:,}.",
                )
            )
        copies = np.repeat(np.arange(len(self.codes)), self.weights.astype(int))
        return replace(self.rows(copies), weights=None)

    def select(self, design: Design, keep: Sequence[int]) -> "Sample":
        x = Columns(list(self.sample("Selection").x[:].T[list(keep)]))
        gaps = self.gaps and replace(self.gaps, design=design)
        return replace(self, x=x, probe=None, raw=None, statistics=None, gaps=gaps)


def fingerprint(x: Rows) -> Array:
    """Weighted column sums of each block. They change with any edit, and show NaN and inf."""
    if isinstance(x, Columns):
        return _fingerprint_of_columns(x)

    def sums(run: Iterator[slice]) -> list[Array]:
        with np.errstate(invalid="ignore", over="ignore"):
            return [_PROBE[: rows.stop - rows.start].dot(x[rows]) for rows in run]

    return np.array([block for run in in_threads(sums, *x.shape) for block in run])


def _fingerprint_of_columns(x: Columns) -> Array:
    """The same sums with no gathering of rows: a column's blocks are the rows of a matrix."""
    first_block = next(blocks(*x.shape), slice(0, 1))
    height = first_block.stop
    whole_rows = x.shape[0] - x.shape[0] % height
    sums = np.zeros((-(-x.shape[0] // height), x.shape[1]))
    with np.errstate(invalid="ignore", over="ignore"):
        for position, column in enumerate(x.columns):
            whole_blocks = column[:whole_rows].reshape(-1, height)
            sums[: len(whole_blocks), position] = np.einsum("ij,j", whole_blocks, _PROBE[:height])
            rest = column[whole_rows:]
            sums[len(whole_blocks) :, position] = _PROBE[: len(rest)].dot(rest)
    return sums

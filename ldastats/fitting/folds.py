"""The training data that are left when each fold in turn is held out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ldastats._core.leave_out import without_each_part
from ldastats._core.moments import Moments, accumulate, take, unfactored
from ldastats._core.rows import Array, Subset
from ldastats._data.design import Design
from ldastats._data.sample import Sample, Source
from ldastats.exceptions import LDAStatsError, Note, UnavailableError
from ldastats.fitting.splits import Split
from ldastats.fitting.training import Training

_MOST_KEPT_FOLDS = 64
_ONLY_STATISTICS = Note("this fold has only their class statistics.")


@dataclass(frozen=True)
class Fold:
    """Rows that are held out, and the training data that are the rest."""

    name: str
    held_out: Sample
    training: Training

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Within this block, an error says which fold could not be fitted."""
        try:
            yield
        except LDAStatsError as error:
            raise UnavailableError(error.note.after(f"Without {self.name}:")) from None


def each_fold(
    training: Training, sample: Sample, split: Split, statistics: str | None
) -> Iterator[Fold]:
    """Each fold of `sample`, in order.

    `statistics` is "pooled" or "by class" if those are all that will be fitted from, or else None.
    They then take one pass over the rows for all the folds together.
    """
    rows, predictors = sample.x.shape
    kept = (np.flatnonzero(split.fold_of_row != fold) for fold in range(split.count))
    by_class = statistics == "by class"
    if statistics is None:
        rest = (training.on_rows(sample.rows(positions)) for positions in kept)
    elif rows < 2 * predictors:  # statistics as large as the rows are quicker taken than merged
        rest = (_on_statistics(training, _statistics(sample, each, by_class)) for each in kept)
    else:
        of_folds = _statistics_of_folds(sample, split, by_class)
        in_no_fold = split.never_held_out
        always_kept = _statistics(sample, in_no_fold, by_class) if len(in_no_fold) else None
        without_each = without_each_part(of_folds, split.count, always_kept)
        rest = (_on_statistics(training, each) for each in without_each)
    unlabelled = replace(sample, groups=None)
    for fold, others in enumerate(rest):
        yield Fold(split.name(fold), unlabelled.rows(split.members[fold]), others)


def in_fewer_columns(training: Training, sample: Sample) -> tuple[Training, Sample]:
    """Wide rows, rotated into as many columns as there are rows. No distance between them changes.

    A rule that ignores rotation gives the same scores on these, and is much quicker to refit.
    """
    rows, predictors = sample.x.shape
    if predictors <= rows:
        return training, sample
    x = sample.x[:]
    rotated = np.ascontiguousarray(np.linalg.qr((x - x[0]).T, mode="r").T)
    names = tuple(f"direction {number}" for number in range(1, rows + 1))
    sample = replace(sample, x=rotated, probe=None, raw=None, statistics=None)
    schema = replace(training.schema, design=Design(names, names))
    return replace(training, schema=schema, source=sample), sample


def _on_statistics(training: Training, moments: Moments) -> Training:
    schema = replace(training.schema, counts=moments.counts, notes=(), grouping=None)
    return replace(training, schema=schema, source=Source(_ONLY_STATISTICS, moments))


def _statistics(sample: Sample, positions: Array, by_class: bool) -> Moments:
    x = Subset(sample.x, positions)
    codes = sample.codes[positions]
    weights = take(sample.weights, positions)
    if x.shape[0] < x.shape[1]:
        return unfactored(x[:], codes, sample.k, weights, by_class)
    return accumulate(x, codes, sample.k, weights, by_class)


def _statistics_of_folds(
    sample: Sample, split: Split, by_class: bool
) -> Callable[[int, int], Moments]:
    """Takes a range of the folds to the statistics of their rows."""

    def from_rows(start: int, stop: int) -> Moments:
        return _statistics(sample, np.concatenate(split.members[start:stop]), by_class)

    @cache
    def by_merging(start: int, stop: int) -> Moments:
        if stop - start == 1:
            return from_rows(start, stop)
        middle = (start + stop) // 2
        return by_merging(start, middle).merge(by_merging(middle, stop))

    return by_merging if split.count <= _MOST_KEPT_FOLDS else from_rows

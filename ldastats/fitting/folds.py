"""Dealing the rows to folds, and the training data that each fold leaves."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.leave_out import without_each_part
from ldastats._core.moments import Moments, accumulate, take, unfactored
from ldastats._core.rows import Array, Subset
from ldastats._data.design import Design
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample, Source
from ldastats._messages import listing
from ldastats.exceptions import InputError, LDAStatsError, Note, Option, UnavailableError
from ldastats.fitting.training import Training, check_whole_weights

_MOST_KEPT_FOLDS = 64
_ONLY_STATISTICS = Note("this fold has only their class statistics.")


class _Unstated(int):
    """A number of folds that the user did not state, and that may therefore be lowered."""


USUAL_FOLDS = _Unstated(10)
MOST_REPEATED_ROWS = 2_000_000
_MOST_DEALS = 50
_MOST_HYPERGEOMETRIC = 10**9  # NumPy's limit


@dataclass(frozen=True)
class Split:
    """Each row's fold. A fold is one `unit`, and `labels` names them if they are not numbered.

    A row whose class cannot spare it is never held out, and has `count` in place of a fold.
    """

    fold_of_row: Array
    count: int
    unit: Literal["fold", "group", "row"] = "fold"
    labels: pd.Index | None = None

    @cached_property
    def members(self) -> list[Array]:
        """The positions of each fold's rows, in order."""
        by_fold = np.argsort(self.fold_of_row, kind="stable")
        edges = np.searchsorted(self.fold_of_row, np.arange(self.count) + 1, sorter=by_fold)
        return np.split(by_fold, edges)[:-1]

    @property
    def never_held_out(self) -> Array:
        """The positions of the rows that are in no fold."""
        return np.flatnonzero(self.fold_of_row == self.count)

    def name(self, fold: int) -> str:
        """What a message calls a fold."""
        label = fold + 1 if self.labels is None else listing(self.labels[[fold]].tolist())
        return f"{self.unit} {label}"


class Deal(NamedTuple):
    """Some rows, and the fold of each."""

    sample: Sample
    split: Split


def repeated_rows(training: Training, purpose: str) -> Sample:
    """Each row as often as its weight says, for work that is done again for every copy."""
    check_whole_weights(training, purpose)
    sample = training.source.sample(purpose)
    if sample.weights is not None and sample.weights.sum() > MOST_REPEATED_ROWS:
        raise UnavailableError(
            (
                f"{purpose} repeats each row by its weight, and the values of ",
                Option("freq_weights"),
                f" sum to over {MOST_REPEATED_ROWS:,}.",
            ),
            "k-fold validation, the bootstrap and the classical tests work on the counts.",
        )
    return sample.expanded()


def deal_training(
    training: Training,
    purpose: str,
    folds: int,
    generator: np.random.Generator,
    *,
    lenient: bool = False,
) -> Deal:
    """Deal the training rows to random folds, as `deal` does.

    Whole weights count copies, which are dealt separately: as counts, if too many to repeat. A row
    with any other weight is dealt whole.
    """
    sample = training.source.sample(purpose)
    if sample.groups is None and sample.weights is not None and training.schema.whole_weights:
        if sample.weights.sum() > MOST_REPEATED_ROWS:
            _check_spare_rows(sample.counts, training.classes, lenient=lenient)
            return _deal_counts(sample, folds, generator)
        sample = sample.expanded()
    return Deal(sample, deal(sample, training.classes, folds, generator, lenient=lenient))


def _deal_counts(sample: Sample, folds: int, generator: np.random.Generator) -> Deal:
    """Each row once for every fold that has copies of it, weighted by their number."""
    count = _checked_count(folds, int(sample.counts.sum()), "rows")
    weights = sample.frequencies.astype(np.int64)
    copies = np.zeros((len(weights), count), np.int64)
    dealt_so_far = 0
    for code in range(sample.k):
        members = np.flatnonzero(sample.codes == code)
        copies[members] = _shared_out(weights[members], count, dealt_so_far, generator)
        dealt_so_far += int(weights[members].sum())
    positions, fold_of_row = np.nonzero(copies)
    rows = replace(sample.rows(positions), weights=copies[positions, fold_of_row].astype(float))
    fold_of_row[sample.counts[rows.codes] == 1] = count
    return Deal(rows, Split(fold_of_row, count))


def _shared_out(
    weights: Array, folds: int, dealt_so_far: int, generator: np.random.Generator
) -> Array:
    """Rows x folds: where the copies of one class's rows fall, if shuffled and dealt round."""
    total = int(weights.sum())
    if total >= _MOST_HYPERGEOMETRIC:  # chance alone then makes the folds equal to 1 part in 10,000
        return generator.multinomial(weights, np.full(folds, 1 / folds))
    turn_of_fold = (np.arange(folds) - dealt_so_far) % folds
    sizes = total // folds + (turn_of_fold < total % folds)
    copies = np.zeros((len(weights), folds), np.int64)
    remaining = weights.copy()
    for fold, size in enumerate(sizes):
        copies[:, fold] = generator.multivariate_hypergeometric(remaining, int(size))
        remaining -= copies[:, fold]
    return copies


def stratified_folds(strata: Array, folds: int, seed: int | np.random.Generator) -> Array:
    """Deal each stratum's shuffled members round the folds, carrying on from one to the next."""
    shuffled = np.random.default_rng(seed).permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    # The smallest type is the fastest to scatter, and later to sort.
    one_round = np.arange(folds, dtype=np.min_scalar_type(folds))
    fold_of_member = np.empty(len(strata), one_round.dtype)
    fold_of_member[by_stratum] = np.tile(one_round, len(strata) // folds + 1)[: len(strata)]
    return fold_of_member


def fold_count(sample: Sample, folds: int) -> int:
    """Check a number of folds. The usual ten are lowered to the number of rows or groups."""
    groups = sample.groups
    if groups is None:
        sizes = np.bincount(sample.codes)
        return _checked_count(folds, int(sizes[sizes > 1].sum()), "rows")
    return _checked_count(folds, groups.count, f"groups of {groups.labels.name!r}")


def _checked_count(folds: int, units: int, what: str) -> int:
    if isinstance(folds, _Unstated):
        return min(int(folds), units)
    check_whole("folds", folds, 2)
    if folds <= units:
        return int(folds)
    raise InputError(
        (Option("folds", folds), f" is more than the {units} {what}."), "Use fewer folds."
    )


def _check_spare_rows(sizes: Array, classes: pd.Index, *, lenient: bool) -> None:
    """Refuse classes of these sizes if too few can spare a row for their rates to be compared."""
    if np.count_nonzero(sizes > 1) < (1 if lenient else 2):
        lone = classes[sizes < 2]
        raise UnavailableError(f"k-fold validation needs two rows of class {listing(lone)}.")


def deal(
    sample: Sample,
    classes: pd.Index,
    folds: int,
    generator: np.random.Generator,
    *,
    lenient: bool = False,
) -> Split:
    """Random folds with like shares of the classes, none of which splits a group.

    The only row of a class is never held out. If `lenient`, nor is the only group of a class, and
    one class that can be validated is enough.
    """
    if sample.groups is not None:
        return _deal_groups(sample, classes, folds, generator, lenient=lenient)
    sizes = np.bincount(sample.codes, minlength=sample.k)
    _check_spare_rows(sizes, classes, lenient=lenient)
    count = fold_count(sample, folds)
    is_spare = sizes[sample.codes] > 1
    return Split(_folds_of_spare(sample.codes, is_spare, count, generator), count)


def _folds_of_spare(
    strata: Array, is_spare: Array, count: int, generator: np.random.Generator
) -> Array:
    """The fold of each member that can be spared, and `count` for the others."""
    if is_spare.all():
        return stratified_folds(strata, count, generator)
    fold_of_member = np.full(len(strata), count)
    fold_of_member[is_spare] = stratified_folds(strata[is_spare], count, generator)
    return fold_of_member


def each_group(sample: Sample, classes: pd.Index, *, lenient: bool = False) -> Split:
    """A fold for each group. If `lenient`, even the only group of a class has one."""
    groups = sample.groups
    assert groups is not None
    _classes_in_groups(sample, groups, classes, lenient=lenient)
    return Split(groups.codes, groups.count, "group", groups.labels)


def each_row(sample: Sample) -> Split:
    """A fold for each row."""
    count = len(sample.codes)
    return Split(np.arange(count), count, "row", sample.index)


def _classes_in_groups(
    sample: Sample, groups: Groups, classes: pd.Index, *, lenient: bool
) -> tuple[Array, Array]:
    """Groups x classes, marking the classes that each group has; and the groups to spare.

    Each class needs two groups, unless `lenient`. Then two groups that can be spared are enough.
    """
    has_class = groups.class_counts(sample.codes, sample.k) > 0
    lone = np.flatnonzero(has_class.sum(axis=0) < 2)
    is_spare = ~has_class[:, lone].any(axis=1)
    if len(lone) and not (lenient and is_spare.sum() > 1):
        only_group = groups.labels[has_class[:, lone[0]]]
        others = f" So are {listing(classes[lone[1:]])}." if len(lone) > 1 else ""
        raise UnavailableError(
            f"Class {listing(classes[lone[:1]])} is in the one group {listing(only_group)}, so a "
            f"model fitted without that group could not predict it.{others}",
            "Validation needs at least two groups of each class, and three if the model is tuned. "
            "Add one, or leave the class out.",
            column=groups.labels.name,
        )
    return has_class, is_spare


def _deal_groups(
    sample: Sample, classes: pd.Index, folds: int, generator: np.random.Generator, *, lenient: bool
) -> Split:
    groups = sample.groups
    assert groups is not None
    count = fold_count(sample, folds)
    has_class, is_spare = _classes_in_groups(sample, groups, classes, lenient=lenient)
    count = min(count, int(is_spare.sum()))
    groups_with_class = has_class.sum(axis=0)
    # A group's stratum is its rarest class, which most needs to be spread over the folds.
    strata = np.where(has_class, groups_with_class, np.inf).argmin(axis=1)
    for _ in range(_MOST_DEALS):
        fold_of_group = _folds_of_spare(strata, is_spare, count, generator)
        in_fold = np.zeros((count + 1, sample.k))
        np.add.at(in_fold, fold_of_group, has_class)
        is_in_one_fold = (in_fold[:count] == groups_with_class).any(axis=0)
        if not is_in_one_fold.any():
            return Split(fold_of_group[groups.codes], count)
    raise UnavailableError(
        f"With {count} folds, one of them has every group of class "
        f"{listing(classes[is_in_one_fold])}, so a model fitted without it could not predict that.",
        "Use more folds.",
    )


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
    if sample.gaps is not None:
        yield from _refilled_folds(training, sample, split)
        return
    rows, predictors = sample.x.shape
    kept = (np.flatnonzero(split.fold_of_row != fold) for fold in range(split.count))
    by_class = statistics == "by class"
    if statistics is None:
        rest = (training.on_rows(_rows_to_fit(sample, positions)) for positions in kept)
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


def _rows_to_fit(sample: Sample, positions: Array) -> Sample:
    """Some rows. Wide ones come with their statistics, which then need no decomposition."""
    rows = sample.rows(positions)
    if len(positions) >= sample.x.shape[1]:
        return rows
    return replace(rows, statistics=_statistics(sample, positions, by_class=False))


def _refilled_folds(training: Training, sample: Sample, split: Split) -> Iterator[Fold]:
    """Folds whose gaps, also in the rows that are held out, are filled from the other rows."""
    for fold, members in enumerate(split.members):
        is_kept = split.fold_of_row != fold
        filled = sample.refilled(sample.frequencies * is_kept)
        others = training.on_rows(filled.rows(np.flatnonzero(is_kept)))
        yield Fold(split.name(fold), replace(filled, groups=None).rows(members), others)


def in_fewer_columns(training: Training, sample: Sample) -> tuple[Training, Sample]:
    """Wide rows, rotated into as many columns as there are rows. No distance between them changes.

    A rule that ignores rotation gives the same scores on these, and is much quicker to refit.
    """
    rows, predictors = sample.x.shape
    if predictors <= rows or sample.gaps is not None:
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
        return unfactored(x, codes, sample.k, weights, by_class)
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

"""Dealing rows, or whole groups of them, to folds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.training import Training, check_whole_weights


class _Unstated(int):
    """A number of folds that the user did not state, and that may therefore be lowered."""


USUAL_FOLDS = _Unstated(10)
_MOST_DEALS = 50


@dataclass(frozen=True)
class Split:
    """Each row's fold. A fold is one `unit`, and `labels` names them if they are not numbered."""

    fold_of_row: Array
    count: int
    unit: Literal["fold", "group", "row"] = "fold"
    labels: pd.Index | None = None

    @cached_property
    def members(self) -> list[Array]:
        """The positions of each fold's rows, in order."""
        by_fold = np.argsort(self.fold_of_row, kind="stable")
        edges = np.searchsorted(self.fold_of_row, np.arange(1, self.count), sorter=by_fold)
        return np.split(by_fold, edges)

    def name(self, fold: int) -> str:
        """What a message calls a fold."""
        label = fold + 1 if self.labels is None else listing(self.labels[[fold]].tolist())
        return f"{self.unit} {label}"


def rows_to_split(training: Training, purpose: str) -> Sample:
    """The rows that are dealt. A weighted row is repeated, unless its group keeps it together."""
    if training.schema.grouping is not None:
        return training.source.sample(purpose)
    check_whole_weights(training, purpose)
    return training.source.sample(purpose).expanded()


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
    units = len(sample.codes) if groups is None else groups.count
    if isinstance(folds, _Unstated):
        return min(int(folds), units)
    check_whole("folds", folds, 2)
    if folds <= units:
        return int(folds)
    what = "rows" if groups is None else f"groups of {groups.labels.name!r}"
    raise InputError(
        (Option("folds", folds), f" is more than the {units} {what}."), "Use fewer folds."
    )


def deal(sample: Sample, classes: pd.Index, folds: int, generator: np.random.Generator) -> Split:
    """Random folds with like shares of the classes, none of which splits a group."""
    count = fold_count(sample, folds)
    if sample.groups is not None:
        return _deal_groups(sample, sample.groups, classes, count, generator)
    lone = classes[sample.counts < 2]
    if len(lone):
        raise UnavailableError(f"k-fold validation needs two rows of class {listing(lone)}.")
    return Split(stratified_folds(sample.codes, count, generator), count)


def each_group(sample: Sample, classes: pd.Index) -> Split:
    """A fold for each group."""
    groups = sample.groups
    assert groups is not None
    _classes_in_groups(sample, groups, classes)
    return Split(groups.codes, groups.count, "group", groups.labels)


def each_row(sample: Sample) -> Split:
    """A fold for each row."""
    count = len(sample.codes)
    return Split(np.arange(count), count, "row", sample.index)


def _classes_in_groups(sample: Sample, groups: Groups, classes: pd.Index) -> Array:
    """Groups x classes: marks the classes that each group has. Each class needs two groups."""
    has_class = groups.class_counts(sample.codes, sample.k) > 0
    lone = np.flatnonzero(has_class.sum(axis=0) < 2)
    if len(lone):
        only_group = groups.labels[has_class[:, lone[0]]]
        others = f" So are {listing(classes[lone[1:]])}." if len(lone) > 1 else ""
        raise UnavailableError(
            f"Class {listing(classes[lone[:1]])} is in the one group {listing(only_group)}, so a "
            f"model fitted without that group could not predict it.{others}",
            "Validation needs at least two groups of each class, and three if the model is tuned. "
            "Add one, or leave the class out.",
            column=groups.labels.name,
        )
    return has_class


def _deal_groups(
    sample: Sample, groups: Groups, classes: pd.Index, count: int, generator: np.random.Generator
) -> Split:
    has_class = _classes_in_groups(sample, groups, classes)
    groups_with_class = has_class.sum(axis=0)
    # A group's stratum is its rarest class, which most needs to be spread over the folds.
    strata = np.where(has_class, groups_with_class, np.inf).argmin(axis=1)
    for _ in range(_MOST_DEALS):
        fold_of_group = stratified_folds(strata, count, generator)
        in_fold = np.zeros((count, sample.k))
        np.add.at(in_fold, fold_of_group, has_class)
        is_in_one_fold = (in_fold == groups_with_class).any(axis=0)
        if not is_in_one_fold.any():
            return Split(fold_of_group[groups.codes], count)
    raise UnavailableError(
        f"With {count} folds, one of them has every group of class "
        f"{listing(classes[is_in_one_fold])}, so a model fitted without it could not predict that.",
        "Use more folds.",
    )

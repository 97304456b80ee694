"""How a permutation test validates a model, and the use of a model's shortcut for that."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import repeat
from typing import Literal

import numpy as np

from ldastats._core import relabelled
from ldastats._core.linear import log_prior
from ldastats._core.relabelled import BatchRule, Labellings, WhitenedRows, whitened_rows
from ldastats._core.rows import Array
from ldastats._messages import announce, collected_warnings
from ldastats.exceptions import UnavailableError
from ldastats.fitting.estimator import Relabelling
from ldastats.fitting.folds import (
    USUAL_FOLDS,
    Split,
    deal,
    each_fold,
    each_group,
    each_row,
    fold_count,
)
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.training import Training
from ldastats.inference.decisions import UNSCORED, Rule
from ldastats.resampling.held_out import held_out_scores
from ldastats.resampling.leave_one_out import leave_one_out
from ldastats.resampling.permutation.shuffles import PURPOSE, Shuffler, folds_stream

_MOST_REFITTED_GROUPS = 30
_MOST_BATCHED_FOLDS = 300
_MOST_CELLS = 20_000_000  # of any array that a shortcut keeps
_MOST_BATCHED_CLASSES = 100
_MOST_BLUR = 1e-3  # beyond this, nearly every labelling has a row that is in doubt
# Of rows x columns², where folds are dealt afresh.
_MOST_POOLED_WORK = 10_000_000
_MOST_WORK_BY_CLASS = 200_000
_LARGER_BATCH = 8  # where work that the labellings share costs more than leaving the cache


def _relabelling(procedure: Procedure) -> Relabelling | None:
    """The model's shortcut, if it has one and no step comes before it."""
    return None if procedure.has_steps else procedure.estimator.for_validation().relabelling()


@dataclass(frozen=True)
class Scheme:
    """Leaving out each row, each group, or each of `count` folds that are dealt afresh."""

    unit: Literal["row", "group", "fold"]
    count: int

    @classmethod
    def choose(cls, record: FitRecord, training: Training, folds: int | None) -> "Scheme":
        """The folds that were asked for, or else leave-one-out if it is cheap."""
        sample = training.source.sample(PURPOSE)
        if folds is not None:
            return cls("fold", fold_count(sample, folds))
        is_ordinary = (
            _relabelling(record.procedure) is not None and not Shuffler.of(sample).reflects
        )
        rows = len(sample.codes)
        if sample.groups is not None:
            if sample.groups.count <= (
                _MOST_BATCHED_FOLDS if is_ordinary else _MOST_REFITTED_GROUPS
            ):
                return cls("group", sample.groups.count)
        elif _has_closed_form(record) or (_has_batched_pca(record) and rows <= _MOST_BATCHED_FOLDS):
            return cls("row", rows)
        return cls("fold", fold_count(sample, USUAL_FOLDS))

    def accuracy(
        self, procedure: Procedure, training: Training, generator: np.random.Generator
    ) -> float:
        """The accuracy of the whole procedure on rows that it has not seen."""
        if self.unit == "row":
            record = Procedure(procedure.estimator.for_validation()).fit(training)
            return leave_one_out(record).confusion().accuracy
        sample = training.source.sample(PURPOSE)
        if self.unit == "group":
            split = each_group(sample, training.classes)
        else:
            split = deal(sample, training.classes, self.count, generator)
        scores, notes = held_out_scores(procedure, training, sample, split, n_jobs=1)
        announce(notes)
        predicted = Rule().decide(scores)
        weights = sample.frequencies
        return float(
            weights[predicted == sample.codes].sum() / weights[predicted != UNSCORED].sum()
        )


def _has_closed_form(record: FitRecord) -> bool:
    part = record.capabilities.leaving_out
    return part is not None and part.closed_form is not None and not record.procedure.has_steps


def _has_batched_pca(record: FitRecord) -> bool:
    shortcut = _relabelling(record.procedure)
    return shortcut is not None and shortcut.components is not None


@dataclass(frozen=True)
class AccuracyShortcut:
    """Takes many labellings to their accuracies, or to NaN where it is not sure of one.

    `folds` has the rows as each fixed fold sees them. Where folds are dealt afresh, and for
    leave-one-out in closed form, it has only the whole.
    """

    rule: BatchRule
    folds: list[WhitenedRows]
    training: Training
    validation: Scheme
    seed: int

    def __call__(self, labels: Labellings, first_position: int) -> Array:
        if self.validation.unit != "fold":
            return self._accuracies(self.folds, labels)
        numbered = enumerate(labels.codes, first_position)
        return np.array([self._in_dealt_folds(codes, position) for position, codes in numbered])

    def _accuracies(self, folds: list[WhitenedRows], labels: Labellings) -> Array:
        priors = labels.counts / labels.codes.shape[1]
        if self.training.prior_given:
            priors[:] = self.training.prior
        return relabelled.accuracy(self.rule, folds, labels, log_prior(priors))

    def _in_dealt_folds(self, codes: Array, position: int) -> float:
        sample = replace(self.training.source.sample(PURPOSE), codes=codes)
        generator = folds_stream(self.seed, position)
        try:
            split = deal(sample, self.training.classes, self.validation.count, generator)
        except UnavailableError:
            return np.nan  # refitting meets the same error, and reports it
        folds = [fold for rows in split.members if (fold := self.folds[0].without(rows))]
        if len(folds) < split.count:
            return np.nan
        return float(self._accuracies(folds, Labellings(codes[None], sample.k))[0])

    def batch_size(self, shuffler: Shuffler, classes: int) -> int:
        """How many labellings to take at once."""
        size = shuffler.batch_size(classes)
        if self.rule.is_by_class:
            rows, width = self.folds[0].z.shape
            return max(1, _LARGER_BATCH * size // (1 + width**2 // rows))
        return size if len(self.folds) == 1 else _LARGER_BATCH * size


def can_batch(training: Training) -> bool:
    """Whether an indicator for each row and class is small enough to beat refitting."""
    sample = training.source.sample(PURPOSE)
    is_small = sample.k <= _MOST_BATCHED_CLASSES and sample.k * len(sample.codes) <= _MOST_CELLS
    return is_small and sample.weights is None


def accuracy_shortcut(
    procedure: Procedure, training: Training, validation: Scheme, seed: int
) -> AccuracyShortcut | None:
    """The model's shortcut, if it has one and its data are not too large."""
    shortcut = _relabelling(procedure)
    if shortcut is None or not can_batch(training):
        return None
    folds = _whitened_folds(shortcut, training, validation)
    largest = max((fold.z.size * fold.z.shape[1] for fold in folds), default=0)
    if not folds or (shortcut.rule.is_by_class and largest > _MOST_CELLS / 4):
        return None
    return AccuracyShortcut(shortcut.rule, folds, training, validation, seed)


def _whitened_folds(
    shortcut: Relabelling, training: Training, validation: Scheme
) -> list[WhitenedRows]:
    """The rows as each fold sees them, or nothing if the shortcut cannot use them."""
    sample = training.source.sample(PURPOSE)
    x = sample.x[:]
    if validation.unit == "fold":
        work = x.size * x.shape[1]
        is_small = work <= (_MOST_WORK_BY_CLASS if shortcut.rule.is_by_class else _MOST_POOLED_WORK)
        fits_memory = x.size * validation.count <= _MOST_CELLS
        is_tall = x.shape[1] < len(x) * (1 - 1 / validation.count) - sample.k
        if shortcut.components is not None or not (is_small and fits_memory and is_tall):
            return []
    if shortcut.components is None and validation.unit != "group":
        return [whitened_rows(x, np.zeros(0, int), shortcut.tol)]
    split = each_row(sample) if validation.unit == "row" else each_group(sample, training.classes)
    folds = []
    for held_out, columns in zip(split.members, _columns(shortcut, training, split), strict=True):
        fold = whitened_rows(columns, held_out, shortcut.tol)
        # With a dependency that the held-out rows break, their scores depend on how it is cut.
        is_blurred = fold.blur > _MOST_BLUR
        is_wide = fold.z.shape[1] > len(x) - len(held_out) - sample.k
        if is_blurred or is_wide or fold.z.size * split.count > _MOST_CELLS:
            return []
        folds.append(fold)
    return folds


def _columns(shortcut: Relabelling, training: Training, split: Split) -> Iterator[Array]:
    """For each fold, every row's predictors, or its scores on the fold's own components."""
    sample = training.source.sample(PURPOSE)
    x = sample.x[:]
    if shortcut.components is None:
        yield from repeat(x, split.count)
        return
    for fold in each_fold(training, sample, split, "pooled"):
        moments = fold.training.source.moments()
        # Validating the observed classes has already given any warning.
        with collected_warnings():
            components = shortcut.components(moments, training)
        assert components is not None
        yield (x - moments.origin) @ components.projection

"""A covariance of log-odds that is a sum over the rows, of which a model keeps only what it can.

The whole has (K p)² entries, and is needed only for joint tests and for the errors of predictions.
The variances are enough for every table of coefficients.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from ldastats._core.limits import TooLarge, check_dense
from ldastats._core.rows import Array
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting.options import option
from ldastats.fitting.training import (
    COVARIANCE_TOTAL,
    PAIR_VARIANCES_TOTAL,
    VARIANCES_TOTAL,
    Totals,
    Training,
)
from ldastats.inference.covariance import Dense
from ldastats.inference.log_odds import Uncertainty

CovarianceType: TypeAlias = Literal["jackknife", "nonrobust"]

_FEW_CLASSES = 4
_FEW_COEFFICIENTS = 128
_MOST_WORK_FOR_PAIRS = 2e10  # floating-point operations, a few seconds
_NOT_KEPT = Note(
    "This needs the whole covariance of the coefficients, which a model does not keep without its "
    "rows if it has many classes or few rows.",
    (
        "Ask the fitted model or a pickle of it, or fit LDA with ",
        Option("cov_type", "nonrobust"),
        ".",
    ),
)
_SMALLER = (
    "Use fewer classes or predictors, or fit LDA with ",
    Option("cov_type", "nonrobust"),
    ".",
)


@dataclass(frozen=True)
class SummedCovariance:
    """Takes each sum when it is first needed.

    `terms` has the functional of each coefficient. `of_bases` is a shortcut from some base
    classes to the variances against each, as bases x terms x K.
    """

    training: Training
    totals: Totals
    terms: Array
    baseline: int
    of_all: Callable[[], Array]
    of_bases: Callable[[Sequence[int]], Array] | None = None

    @classmethod
    def in_place_of(
        cls,
        plain: Uncertainty,
        training: Training,
        totals: Totals,
        baseline: int,
        of_all: Callable[[], Array],
        of_bases: Callable[[Sequence[int]], Array] | None = None,
    ) -> Uncertainty:
        """`plain` with such a covariance, or the error that says why there is none."""
        summed = cls(training, totals, plain.terms, baseline, of_all, of_bases)
        known = plain.known & ~np.isnan(summed.of_terms(baseline)).any(axis=1)
        return replace(plain, covariance=summed, known=known, of_terms=summed.of_terms)

    @property
    def _whole(self) -> Dense:
        shape = (len(self.training.counts), self.terms.shape[1])

        def compute() -> Array:
            if not self.training.source.has_rows:
                raise UnavailableError(_NOT_KEPT)
            try:
                check_dense("The covariance of the coefficients", shape[0] * shape[1], 3)
            except TooLarge as error:  # the rest of the summary can still be had
                raise UnavailableError(Note(error.note.problem, _SMALLER)) from None
            return self.of_all()

        values = self.totals.get(COVARIANCE_TOTAL, compute)
        if values.shape != shape * 2:
            raise UnavailableError("The stored covariance is not this model's.", "Fit it again.")
        return Dense(values)

    def _against(self, bases: Sequence[int]) -> Array:
        if self.of_bases is not None and self.training.source.has_rows:
            return self.of_bases(bases)
        whole = self._whole
        return np.array([whole.variances(self.terms, base) for base in bases])

    def of_terms(self, base: int) -> Array:
        """Terms x K: the variance of each coefficient against one class."""
        if base == self.baseline:
            return self.totals.get(VARIANCES_TOTAL, lambda: self._against([base])[0])
        if PAIR_VARIANCES_TOTAL in self.totals.known:
            return self._of_pairs()[base]
        return self._against([base])[0]

    def _of_pairs(self) -> Array:
        every_class = range(len(self.training.counts))
        return self.totals.get(PAIR_VARIANCES_TOTAL, lambda: self._against(every_class))

    def variances(self, functionals: Array, base: int) -> Array:
        return self._whole.variances(functionals, base)

    def times(self, functionals: Array, base: int, weights: Array) -> Array:
        return self._whole.times(functionals, base, weights)

    def matrix(self, functionals: Array, base: int) -> Array:
        return self._whole.matrix(functionals, base)

    def take_sums(self) -> None:
        """Take those that a model keeps without its rows."""
        classes, predictors = self.training.shape
        work = self.training.schema.nobs * self.training.schema.worth * classes**2 * predictors
        with suppress(UnavailableError):
            if keeps_whole(self.training):
                self._whole  # noqa: B018
            elif classes <= 2 * predictors and work <= _MOST_WORK_FOR_PAIRS:
                self._of_pairs()


def keeps_whole(training: Training) -> bool:
    """Whether the whole covariance is small, and too little to rebuild the rows from."""
    classes, predictors = training.shape
    terms = predictors + 1
    if classes > _FEW_CLASSES and classes * terms > _FEW_COEFFICIENTS:
        return False
    distinct_sums = classes * (classes - 1) / 2 * terms * (terms + 1) / 2
    free_cells = (training.schema.nobs * training.schema.worth - classes - terms / 2) * predictors
    return classes == 2 or distinct_sums <= free_cells


def covariance_type() -> CovarianceType:
    """The declaration of `cov_type`."""
    return option(
        "jackknife", "standard errors: jackknife or nonrobust", tunable=False, stated="never"
    )


def baseline_class() -> int:
    """The declaration of `baseline`, which `fit` takes as a label and holds as a position."""
    purpose = "the class that log-odds are against, by default the first"
    return option(0, purpose, tunable=False, stated="never", flag=str)

"""A fit's typicalities, of new rows and of its own, and the reasons that it may have none."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from ldastats._core.rows import Array, Rows, map_blocks
from ldastats._core.typicality import Typicality
from ldastats._data.leakage import LEAKED
from ldastats._data.sample import Sample
from ldastats._messages import listing, plural, warn
from ldastats.exceptions import InferenceWarning, Note, Option, Text, UnavailableError
from ldastats.fitting.capabilities import ScoringRule, need
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.ranks import Ranks

_NOT_EXACT = "There is no exact typicality"


def not_exact(*cause: str | Option) -> Note:
    """Why a fit has no typicalities."""
    remedy: Text = ("Use ", Option("which", "rank_typicality"), " instead.")
    return Note((f"{_NOT_EXACT}: its theory does not hold ", *cause, "."), remedy)


def typicality_of(record: FitRecord, rule: ScoringRule) -> Typicality:
    """What gives the fit's typicalities, or an error that says why their theory does not hold."""
    typicality = need(record.capabilities.typicality, "typicalities: only LDA and QDA have them")
    if record.training.selected:
        raise UnavailableError(not_exact("after the predictors were selected on the same rows"))
    if record.no_tests is LEAKED:
        raise UnavailableError(not_exact("for a predictor that has seen the response"))
    if record.procedure.fills:
        raise UnavailableError(not_exact("after gaps were filled"))
    if record.schema.grouping is not None:
        raise UnavailableError(not_exact("for training rows that come in groups"))
    if not record.schema.whole_weights:
        raise UnavailableError(not_exact("for fractional weights"))
    if rule.dimen is not None:
        raise UnavailableError(not_exact("on the axes that ", Option("dimen"), " keeps"))
    variables = record.schema.design.variables
    factors = [variable.name for variable in variables if variable.levels is not None]
    if factors:
        raise UnavailableError(not_exact(f"with categories such as {listing(factors)}"))
    return typicality


def check_rows(typicality: Typicality) -> None:
    """Refuse a fit that has too few rows for a covariance of its predictors."""
    if not typicality.has_enough_rows:
        raise UnavailableError(not_exact("where the rows are too few for the predictors"))


@dataclass(frozen=True)
class Typicalities:
    """Gives each class's typicality: by `ranks` where `by_rank`, and otherwise the `exact`."""

    exact: Typicality | None
    ranks: Ranks | None
    by_rank: Array

    @classmethod
    def of_kind(
        cls, record: FitRecord, rule: ScoringRule, kind: Literal["typicality", "rank_typicality"]
    ) -> "Typicalities":
        """One kind for every class."""
        by_rank = np.full(len(record.prior), kind == "rank_typicality")
        if kind == "typicality":
            return cls(typicality_of(record, rule), None, by_rank)
        if rule.dimen is not None:
            raise UnavailableError(
                ("Typicality uses every axis, so leave out ", Option("dimen"), ".")
            )
        return cls(None, Ranks.of(record), by_rank)

    @classmethod
    def for_level(cls, record: FitRecord, rule: ScoringRule, level: float) -> "Typicalities":
        """The rank for each class that has enough rows for one below `level`."""
        ranks, by_rank = None, np.zeros(len(record.prior), bool)
        with suppress(UnavailableError):  # then the exact one is all that there is
            ranks = cls.of_kind(record, rule, "rank_typicality").ranks
        if ranks is not None:
            by_rank = 1 / (1 + ranks.sizes) < level
        try:
            return cls(None if by_rank.all() else typicality_of(record, rule), ranks, by_rank)
        except UnavailableError as error:
            if ranks is None:
                raise
            small = listing(record.training.classes[~by_rank])
            raise UnavailableError(
                f"Class {small} has too few rows for a rank below {level:g}. {error.note.problem}",
                ("Raise ", Option("min_typicality"), f" above {1 / (1 + ranks.sizes.min()):.3g}."),
            ) from None

    def _combined(
        self, exact: Callable[[Typicality], Array], ranked: Callable[[Ranks], Array]
    ) -> Array:
        if self.exact is None:
            assert self.ranks is not None
            return ranked(self.ranks)
        # Checked only now, since a case with fewer measurements may be within reach of a wide fit.
        check_rows(self.exact)
        pvalues = exact(self.exact)
        if self.ranks is not None and self.by_rank.any():
            return np.where(self.by_rank, ranked(self.ranks), pvalues)
        return pvalues

    def of_block(self, block: Array) -> Array:
        """Those of a block of new rows."""
        return self._combined(lambda exact: exact.of_new(block), lambda ranks: ranks.of_new(block))

    def of_new_rows(self, x: Rows) -> Array:
        """Those of any number of new rows."""
        classes = len(self.by_rank)
        return map_blocks(self.of_block, x, classes)

    def of_new_sample(self, sample: Sample) -> Array:
        """Those of new rows whose classes are known."""
        return self.of_new_rows(sample.x)

    def for_training(self, record: FitRecord) -> Callable[[Sample], Array]:
        """What gives those of the training rows, each left out of the fit."""
        if self.exact is not None:
            check_rows(self.exact)
        # Only rows in memory have ranks, and those come in one part.
        ranked = self.ranks.of_training(record) if self.ranks and self.by_rank.any() else None
        return partial(self._of_training, ranked)

    def _of_training(self, ranked: Array | None, sample: Sample) -> Array:
        return self._combined(lambda exact: _left_out(exact, sample), lambda _: np.asarray(ranked))


def _left_out(typicality: Typicality, sample: Sample) -> Array:
    """The typicalities of some or all of the training rows, each left out of the fit."""
    is_all = np.array_equal(sample.counts, typicality.moments.counts)
    pvalues = typicality.of_training(sample.x, sample.codes, sample.weights, is_all=is_all)
    lacking = sample.index[np.isnan(pvalues).any(axis=1)]
    if len(lacking):
        warn(
            InferenceWarning,
            f"Some typicalities are missing for {plural(len(lacking), 'row')} "
            f"({listing(lacking)}): a class or a covariance rests almost wholly on each.",
            "" if is_all else "A fit to a DataFrame in memory may be able to give them.",
            row=lacking[0],
        )
    return pvalues

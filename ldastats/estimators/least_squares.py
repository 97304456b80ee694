"""Classification by linear regression on class indicators."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from ldastats._core.affine import AffineFit, least_squares, total_whitener
from ldastats._core.linear import Scorer
from ldastats._core.rows import Array
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._render.table import Table
from ldastats.estimators.rank import warn_of_total_rank
from ldastats.exceptions import Note
from ldastats.fitting.estimator import Estimator
from ldastats.fitting.training import Training

_NOT_PROBABILITIES = Note(
    "The scores are fitted values, not probabilities: this model has no posteriors."
)


@dataclass(frozen=True)
class LeastSquaresEstimate:
    """The regressions, and the rank of their predictors."""

    affine: AffineFit
    rank: int

    def params(self, training: Training) -> pd.DataFrame:
        """`const` and the predictors, by the indicator of each class."""
        return pd.DataFrame(self.affine.coefficients, training.schema.terms, training.classes)


@dataclass(frozen=True)
class LeastSquaresEstimator(Estimator[LeastSquaresEstimate]):
    """It has no options."""

    title: ClassVar[str] = "Least Squares Classifier Results"
    has_posteriors: ClassVar[bool] = False
    statistics: ClassVar[str] = "pooled"

    def fit(self, training: Training) -> LeastSquaresEstimate:
        moments = training.source.moments()
        whitener = total_whitener(moments)
        warn_of_total_rank(whitener, moments, training.names)
        return LeastSquaresEstimate(least_squares(moments, whitener), whitener.rank)

    def scorer(self, estimate: LeastSquaresEstimate, prior: Array) -> Scorer:
        return estimate.affine.scores

    def tables(self, estimate: LeastSquaresEstimate, training: Training) -> list[Table]:
        title = "Coefficients of the class indicators"
        return [Table(title, estimate.params(training), notes=(_NOT_PROBABILITIES,))]

    def store(self, estimate: LeastSquaresEstimate) -> Record:
        return {"affine": numerics.affine_record(estimate.affine), "rank": estimate.rank}

    def restore(self, fields: Fields, training: Training) -> LeastSquaresEstimate:
        affine = numerics.read_affine(fields.part("affine"), *training.shape)
        return LeastSquaresEstimate(affine, fields.whole("rank"))

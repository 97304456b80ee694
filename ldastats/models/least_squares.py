"""Classification by linear regression on class indicators."""

from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule, least_squares, total_whitener
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._render.table import Table
from ldastats.exceptions import Note
from ldastats.fitting.estimator import Description, Estimator
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import Training
from ldastats.models.model import Classifier
from ldastats.models.rank import warn_of_total_rank
from ldastats.models.results import Counterpart, Results

_NOT_PROBABILITIES = Note(
    "The scores are fitted values, not probabilities: this model has no posteriors."
)


@dataclass(frozen=True)
class LeastSquaresEstimate:
    """The regressions, and the rank of their predictors."""

    affine: LinearRule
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

    def rule(self, estimate: LeastSquaresEstimate, prior: Array) -> LinearRule:
        return estimate.affine

    def tables(self, estimate: LeastSquaresEstimate, training: Training) -> list[Table]:
        title = "Coefficients of the class indicators"
        return [Table(title, estimate.params(training), notes=(_NOT_PROBABILITIES,))]

    def describe(self, estimate: LeastSquaresEstimate, training: Training) -> Description:
        sentence = (
            "An indicator of each class was regressed on the predictors, and each observation was "
            "assigned to the class with the highest fitted value."
        )
        return Description("least-squares classification", [sentence])

    def store(self, estimate: LeastSquaresEstimate) -> Record:
        return {"affine": numerics.affine_record(estimate.affine), "rank": estimate.rank}

    def restore(self, fields: Fields, training: Training) -> LeastSquaresEstimate:
        affine = numerics.read_affine(fields.part("affine"), *training.shape)
        return LeastSquaresEstimate(affine, fields.whole("rank"))


class LeastSquaresResults(Results):
    """A fitted `LeastSquaresClassifier`.

    Notes
    -----
    In R: the object that ``lm`` returns for a matrix of class indicators.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.params.shape
    (5, 3)
    """

    fit_record: FitRecord[LeastSquaresEstimate]

    @property
    def params(self) -> pd.DataFrame:
        """`const` and the predictors, by the indicator of each class. In R: ``coef(fit)``."""
        return self.fit_record.estimate.params(self.fit_record.training)

    @property
    def df_model(self) -> int:
        """The number of slopes that the data determine in each class's regression.

        In R: ``fit$rank - 1``.
        """
        return self.fit_record.estimate.rank

    def counterpart(self) -> Counterpart:
        """``lm``, of a matrix of class indicators."""
        return Counterpart("least squares", {}, lambda: {"params": self.params})


class LeastSquaresClassifier(Classifier):
    """Regress each class's 0/1 indicator on the predictors, and predict the largest fitted value.

    The fitted values sum to 1 but may fall outside 0 to 1, so there are no posteriors. With three
    or more classes, one that lies between others may be masked.

    Parameters
    ----------
    endog, exog, freq_weights, groups, missing, check_totals
        As in `Classifier`.
    prior : None
        This model has no priors, and refuses any.

    Notes
    -----
    In R: ``lm(nnet::class.ind(y) ~ x)``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.pred_table().loc["versicolor"].tolist()
    [0, 34, 16]
    """

    estimator_type = LeastSquaresEstimator

    def fit(self) -> LeastSquaresResults:
        """Solve the regressions from the class statistics.

        Returns
        -------
        LeastSquaresResults
            The fitted model.

        Notes
        -----
        In R: ``lm(nnet::class.ind(y) ~ x)``.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> LeastSquaresClassifier(y, X).fit().df_model
        4
        """
        return LeastSquaresResults(self, self.run(LeastSquaresEstimator()))

"""Classification by linear regression on class indicators."""

import pandas as pd

from ldastats.estimators.least_squares import LeastSquaresEstimate, LeastSquaresEstimator
from ldastats.fitting.procedure import FitRecord
from ldastats.models.model import Classifier
from ldastats.models.results import Results


class LeastSquaresResults(Results):
    """A fitted `LeastSquaresClassifier`."""

    fit_record: FitRecord[LeastSquaresEstimate]

    @property
    def params(self) -> pd.DataFrame:
        """`const` and the predictors, by the indicator of each class. R's ``coef(lm(...))``."""
        return self.fit_record.estimate.params(self.fit_record.training)

    @property
    def df_model(self) -> int:
        """The number of slopes that the data determine in each class's regression."""
        return self.fit_record.estimate.rank


class LeastSquaresClassifier(Classifier):
    """Regress each class's 0/1 indicator on the predictors, and predict the largest fitted value.

    The fitted values sum to 1 but may fall outside 0 to 1, so there are no posteriors. With three
    or more classes, one that lies between others may be masked. The data are given as for `LDA`.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LeastSquaresClassifier.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.pred_table().loc["versicolor"].tolist()
    [0, 34, 16]
    """

    estimator_type = LeastSquaresEstimator

    def fit(self) -> LeastSquaresResults:
        """Solve the regressions from the class statistics."""
        return LeastSquaresResults(self, self.run(LeastSquaresEstimator()))

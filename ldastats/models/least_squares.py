"""Classification by linear regression on class indicators."""

import pandas as pd

from ldastats.estimators.least_squares import LeastSquaresEstimate, LeastSquaresEstimator
from ldastats.fitting.procedure import FitRecord
from ldastats.models.model import Classifier
from ldastats.models.results import Results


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


class LeastSquaresClassifier(Classifier):
    """Regress each class's 0/1 indicator on the predictors, and predict the largest fitted value.

    The fitted values sum to 1 but may fall outside 0 to 1, so there are no posteriors. With three
    or more classes, one that lies between others may be masked.

    Parameters
    ----------
    endog : array_like of length n
        The class of each row. Their order is a categorical's own, or else sorted.
    exog : array_like or DataFrame, n x p
        The predictors. Text and categorical columns become dummies. No constant is needed.
    prior : None
        This model has no priors, and refuses any.
    freq_weights : array_like of length n, optional
        How often each row occurs.
    groups : array_like of length n, or str, optional
        The subject or sample of each row, or the column of `exog` that has it, which is then no
        predictor. Validation holds out whole groups, and standard errors allow for them.
    missing : {"raise", "drop"}
        What to do with rows that have a missing value.
    check_totals : bool
        Whether to refuse a row that is the sum or the mean of others.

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

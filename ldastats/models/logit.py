"""Multinomial logistic regression."""

import numpy as np
import pandas as pd

from ldastats._data.containers import Label
from ldastats._messages import warn_of
from ldastats.estimators.logit import LogitEstimate, LogitEstimator, separated_pairs
from ldastats.exceptions import InferenceWarning, Note
from ldastats.fitting.grouped import DEPENDENT_ROWS
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.standard_errors import CovarianceType
from ldastats.models.log_odds import LogOddsResults
from ldastats.models.model import Classifier

_CRITERIA_OF_ROWS = Note(
    "There is no AIC or BIC: they count the rows as independent, and these come in groups.",
    "Compare models by validation, which holds out whole groups.",
)


class MultinomialLogitResults(LogOddsResults):
    """A fitted `MultinomialLogit`, with LDA's log-odds tables and z tests, or t tests with groups.

    Parameters
    ----------
    model : MultinomialLogit
        The model that was fitted.
    fit_record : FitRecord
        What its `run` returned.

    Notes
    -----
    In R: the object that ``nnet::multinom`` returns.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> res = MultinomialLogit(y, X[["Sepal.Width"]]).fit()
    >>> res.converged, res.df_model
    (True, 2)
    """

    fit_record: FitRecord[LogitEstimate]
    use_t = False

    def __init__(self, model: Classifier, fit_record: FitRecord[LogitEstimate]) -> None:
        super().__init__(model, fit_record)
        if self._has_groups:
            self.use_t = True

    @property
    def _has_groups(self) -> bool:
        return self.fit_record.schema.grouping is not None

    @property
    def converged(self) -> bool:
        """Whether a maximum exists and was reached."""
        return self.fit_record.estimate.converged

    @property
    def separation(self) -> pd.DataFrame:
        """The pairs of classes that are separated, and how. It is empty if an estimate exists."""
        return separated_pairs(self.fit_record.estimate.separation, self.classes)

    @property
    def history(self) -> pd.DataFrame:
        """For each iteration, the log-likelihood and the length of the whitened slopes."""
        estimate = self.fit_record.estimate
        columns = {"llf": estimate.loglikes, "norm": estimate.norms}
        return pd.DataFrame(columns).rename_axis("iteration")

    @property
    def llf(self) -> float:
        """The log-likelihood. In R: ``logLik(fit)``."""
        return float(self.fit_record.estimate.loglikes[-1])

    @property
    def llnull(self) -> float:
        """The log-likelihood with intercepts alone."""
        return float(self.fit_record.estimate.loglikes[0])

    @property
    def df_model(self) -> int:
        """The number of slopes that the data determine."""
        return self.fit_record.estimate.df_model

    @property
    def df_resid(self) -> float:
        """The rows less the coefficients, or 0 if the coefficients are more."""
        return max(self.nobs - self.fit_record.estimate.coefficient_count, 0)

    @property
    def llr(self) -> float:
        """The likelihood-ratio statistic against intercepts alone. In R: ``anova(null, fit)``."""
        return self.fit_record.estimate.llr

    @property
    def llr_pvalue(self) -> float:
        """The p-value of `llr`, or NaN with no maximum, after selection, or with groups."""
        reason = DEPENDENT_ROWS if self._has_groups else self.fit_record.no_tests
        if reason is not None:
            warn_of(InferenceWarning, reason)
            return np.nan
        return self.fit_record.estimate.llr_pvalue(self.fit_record.schema.worth)

    @property
    def prsquared(self) -> float:
        """McFadden's pseudo R²."""
        return self.fit_record.estimate.pseudo_r_squared

    @property
    def aic(self) -> float:
        """Akaike's criterion, or NaN with groups. In R: ``AIC(fit)``."""
        return self._criterion(2)

    @property
    def bic(self) -> float:
        """Schwarz's criterion, or NaN with groups. In R: ``BIC(fit)``."""
        return self._criterion(np.log(self.nobs))

    def _criterion(self, penalty: float) -> float:
        if self._has_groups:
            warn_of(InferenceWarning, _CRITERIA_OF_ROWS)
            return np.nan
        return float(penalty * self.fit_record.estimate.coefficient_count - 2 * self.llf)


class MultinomialLogit(Classifier):
    """Logistic regression for two or more classes, by maximum likelihood.

    It has LDA's linear log-odds without its Gaussian assumption, and equals statsmodels'
    ``MNLogit``.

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
    In R: ``nnet::multinom``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = MultinomialLogit.from_formula("Species ~ Sepal.Width", datasets.load("iris")).fit()
    >>> res.params.round(2).loc["Sepal.Width"].tolist()
    [-6.12, -4.08]
    """

    estimator_type = LogitEstimator

    def fit(
        self,
        *,
        baseline: Label | None = None,
        maxiter: int = 100,
        cov_type: CovarianceType = "jackknife",
    ) -> MultinomialLogitResults:
        """Newton-Raphson on the (p + 1)(K - 1) coefficients, halving any step that does not gain.

        If classes are separated no estimate exists. The fit then warns, names them, predicts with
        its last iterate, and has no standard errors.

        Parameters
        ----------
        baseline : label, optional
            The class that `params` sets the others against. The default is the first.
        maxiter : int
            The most Newton steps. A fit that needs more is refused.
        cov_type : {"jackknife", "nonrobust"}
            Standard errors that hold even if the log-odds are not linear, from one Newton step
            without each row; or those of the likelihood, as R and statsmodels give.

        Returns
        -------
        MultinomialLogitResults
            The fitted model.

        Notes
        -----
        In R: ``nnet::multinom(..., maxit)``, which does not detect separation.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> MultinomialLogit(y, X[["Sepal.Width"]]).fit(baseline="virginica").baseline
        'virginica'
        """
        estimator = LogitEstimator(self.baseline_position(baseline), maxiter, cov_type)
        return MultinomialLogitResults(self, self.run(estimator))

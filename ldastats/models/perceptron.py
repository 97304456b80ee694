"""Rosenblatt's perceptron."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.estimators.perceptron import PerceptronEstimate, PerceptronEstimator
from ldastats.exceptions import InputError, Option
from ldastats.fitting.procedure import FitRecord
from ldastats.models.model import Classifier
from ldastats.models.results import Results

Start: TypeAlias = ArrayLike | Mapping[str, float] | pd.Series | pd.DataFrame


class PerceptronResults(Results):
    """A fitted `Perceptron`. It predicts the second class where its score is above 0.

    Notes
    -----
    R has no equivalent.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> res = Perceptron(y == "setosa", X).fit()
    >>> res.separable, res.updates
    (True, 2)
    """

    fit_record: FitRecord[PerceptronEstimate]

    @property
    def params(self) -> pd.DataFrame:
        """`const` and the predictors, in a column named for the second class."""
        return self.fit_record.estimate.params(self.fit_record.training)

    @property
    def df_model(self) -> int:
        """The number of slopes."""
        return len(self.fit_record.training.names)

    @property
    def updates(self) -> int:
        """How many times a misclassified row was added."""
        return self.fit_record.estimate.updates

    @property
    def margin(self) -> float:
        """The least signed distance of a normalised row from the hyperplane."""
        return self.fit_record.estimate.margin

    @property
    def bound(self) -> float:
        """The most updates that can be needed: the least ‖start - β‖² over β with margin 1."""
        return self.fit_record.estimate.bound

    @property
    def separable(self) -> bool:
        """Whether any hyperplane separates the classes."""
        return self.fit_record.estimate.separable

    @property
    def converged(self) -> bool:
        """Whether this hyperplane separates the classes."""
        return self.margin > 0


class Perceptron(Classifier):
    """Rosenblatt's perceptron for two classes. It has no posteriors.

    Each row is (1, x) scaled to length 1, so the result depends on the units and the row order.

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
    R has no equivalent.

    Examples
    --------
    >>> from ldastats import datasets
    >>> iris = datasets.load("iris")
    >>> res = Perceptron(iris["Species"] == "setosa", iris.iloc[:, :4]).fit()
    >>> res.converged, res.updates <= res.bound
    (True, True)
    """

    estimator_type = PerceptronEstimator

    def fit(self, *, start: Start | None = None, max_updates: int = 100_000) -> PerceptronResults:
        """Cycle through the rows, adding each one that is misclassified.

        Linear programming says whether any hyperplane separates the classes.

        Parameters
        ----------
        start : array_like or mapping, optional
            The first coefficients: `const` and then the predictors. The default is zeros.
        max_updates : int
            After so many it stops with a warning, and keeps the best coefficients that ended a
            pass.

        Returns
        -------
        PerceptronResults
            The fitted model.

        Notes
        -----
        R has no equivalent.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> Perceptron(y == "setosa", X).fit(max_updates=100).converged
        True
        """
        estimator = PerceptronEstimator(self._first_coefficients(start), max_updates)
        return PerceptronResults(self, self.run(estimator))

    def _first_coefficients(self, start: Start | None) -> Array:
        terms = self.training.schema.terms
        if start is None:
            return np.zeros(len(terms))
        if isinstance(start, Mapping):
            start = pd.Series(start)
        if isinstance(start, pd.Series | pd.DataFrame):
            start = start.reindex(terms)
        values = pd.to_numeric(np.asarray(start).ravel(), errors="coerce")
        if len(values) != len(terms) or not np.isfinite(values).all():
            raise InputError(
                (Option("start"), f" must have a finite number for each of {listing(terms)}.")
            )
        return np.array(values, dtype=float)

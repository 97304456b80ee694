"""Quadratic discriminant analysis."""

import numpy as np
import pandas as pd

from ldastats._core import quadratic
from ldastats._core.limits import check_dense
from ldastats._core.rows import Array
from ldastats._core.whiten import Whitener, deviations, reciprocal
from ldastats.estimators import reduction
from ldastats.estimators.candidates import Tuned, with_tuning
from ldastats.estimators.gaussian import FitMethod, Shrinkage
from ldastats.estimators.quadratic import QuadraticEstimate, QuadraticEstimator
from ldastats.exceptions import UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import FitRecord
from ldastats.models.attributes import optional_property
from ldastats.models.components import ComponentAttributes
from ldastats.models.model import Classifier
from ldastats.models.results import Results


class QDAResults(Results, ComponentAttributes):
    """A fitted `QDA`. `prior`, `counts`, `means` and `ldet` are MASS's.

    Notes
    -----
    In R: the object that ``MASS::qda`` returns.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> QDA(y, X).fit().covariances.loc["setosa"].shape
    (4, 4)
    """

    fit_record: FitRecord[QuadraticEstimate]

    @property
    def method(self) -> str:
        """How it was fitted: "moment", "mle", "t" or "mve", or "imported" from R."""
        return str(self.fit_record.estimator.options().get("method", "imported"))

    @property
    def means(self) -> pd.DataFrame:
        """Classes x predictors. In R: ``fit$means``."""
        moments = self.fit_record.estimate.moments
        names = self.fit_record.training.names
        return pd.DataFrame(moments.shift + moments.offset, self.classes, names)

    @property
    def rank(self) -> int:
        """The rank of every class's covariance."""
        return self.fit_record.estimate.rank

    @property
    def df_model(self) -> int:
        """The linear and quadratic coefficients of the K - 1 log-odds."""
        return (len(self.classes) - 1) * self.rank * (self.rank + 3) // 2

    @property
    def ldet(self) -> pd.Series:
        """Each class's log determinant, of its components after PCA. In R: ``fit$ldet``."""
        return pd.Series(self.fit_record.estimate.fit.logdets, self.classes, name="ldet")

    @property
    def shrinkage(self) -> pd.Series:
        """The amount used for each class."""
        amounts = self.fit_record.estimate.shrinkage
        return pd.Series(amounts, self.classes, name="shrinkage", copy=True)

    def _stacked(self, matrices: list[Array], columns: pd.Index) -> pd.DataFrame:
        names = self.fit_record.training.names
        frames = [pd.DataFrame(matrix, names, columns) for matrix in matrices]
        return pd.concat(frames, keys=self.classes, names=["class", "term"])

    @optional_property
    def covariances(self) -> pd.DataFrame:
        """The covariances that the rule uses, indexed by (class, term): use ``.loc[label]``."""
        if self.pca is not None:
            raise UnavailableError(reduction.NO_COVARIANCE)
        names = self.fit_record.training.names
        check_dense("covariances", len(names), len(self.classes))
        estimate = self.fit_record.estimate
        moments = estimate.moments
        variances = deviations(moments.within, 1, moments.magnitude) ** 2
        roots, divisors = quadratic.blend(moments, estimate.divisors, estimate.pooling)
        matrices = []
        for root, divisor, amount in zip(roots, divisors, estimate.shrinkage, strict=True):
            plain = root.T @ root / divisor
            level = np.diag(plain) @ reciprocal(variances) / self.rank
            matrices.append((1 - amount) * plain + amount * level * np.diag(variances))
        return self._stacked(matrices, names)

    @optional_property
    def scaling(self) -> pd.DataFrame:
        """For each class a matrix A with A'SA = I, indexed by (class, term). It is not unique.

        In R: ``fit$scaling``, up to a rotation.
        """
        classes, predictors = self.fit_record.training.shape
        whole = []
        for whitener in self.fit_record.estimate.fit.whiteners:
            if isinstance(whitener, Whitener):
                whole.append(whitener.matrix.copy())
            else:
                check_dense("scaling", predictors, classes)
                whole.append(whitener.apply(np.eye(predictors)))
        matrices = [matrix[:, matrix.any(axis=0)] for matrix in whole]
        return self._stacked(matrices, pd.RangeIndex(1, matrices[0].shape[1] + 1))

    @optional_property
    def log_determinants(self) -> pd.DataFrame:
        """Of each class's covariance and of the pooled one, with divisors n_k - 1 and n - K."""
        return need(self.fit_record.capabilities.covariance_tests).log_determinants()

    @optional_property
    def box_m(self) -> pd.DataFrame:
        """Box's test that the classes share a covariance, in its chi-square and F forms.

        In R: ``heplots::boxM``.
        """
        return need(self.fit_record.capabilities.covariance_tests).warning_of_groups().box_m()

    @optional_property
    def box_m_nonsingular(self) -> pd.DataFrame:
        """Box's test among the classes whose covariances are not singular, as SPSS prints it."""
        tests = need(self.fit_record.capabilities.covariance_tests)
        return tests.warning_of_groups().box_m_nonsingular()


class QDA(Classifier):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    Parameters
    ----------
    endog : array_like of length n
        The class of each row. Their order is a categorical's own, or else sorted.
    exog : array_like or DataFrame, n x p
        The predictors. Text and categorical columns become dummies. No constant is needed.
    prior : "equal", mapping or sequence, optional
        By label, or in class order. The default is the class shares.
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
    In R: ``MASS::qda(x, grouping, prior)``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = QDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> round(res.loo().confusion().error, 4)
    0.0267
    """

    estimator_type = QuadraticEstimator

    def fit(
        self,
        *,
        method: FitMethod = "moment",
        tol: float = 1e-7,
        shrinkage: Shrinkage | Tuned | None = None,
        pooling: float = 0.0,
        nu: float | None = None,
        seed: int | None = None,
        pca: int | float | Tuned | None = None,
        pca_scale: bool = False,
    ) -> QDAResults:
        """Estimate each class's mean and covariance.

        Parameters
        ----------
        method, nu, seed
            As for `LDA.fit`, class by class: "moment" divides by n_k - 1 and "mle" by n_k.
        tol : float
            A class is singular if a combination of its standardised columns has an sd below this.
        pooling : float
            Friedman's λ, from 0 (QDA) to 1 (LDA): blend each class's scatter with the pooled one.
        shrinkage : float, "auto", "cv" or list, optional
            Friedman's second parameter: then move it this far towards a multiple of the pooled
            variances. "auto" is Ledoit and Wolf's amount for each class. "cv" or a list is tuned,
            as for `pca`.
        pca : int, float, "cv" or list, optional
            Fit to so many principal components of the predictors, or to the fewest that have this
            share of their variance. Coefficients are still those of the predictors. "cv" chooses
            from 1 to 50 by ten-fold validation, and a list chooses among its own values.
        pca_scale : bool
            Scale each predictor to variance 1 before the PCA.

        Returns
        -------
        QDAResults
            The fitted model.

        Notes
        -----
        In R: ``MASS::qda(..., method, nu)``. ``klaR::rda`` has Friedman's parameters, but shrinks
        towards a multiple of the identity.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> QDA(y, X).fit(shrinkage=0.2).shrinkage.tolist()
        [0.2, 0.2, 0.2]
        """
        arguments, tuning = with_tuning(pca, shrinkage, seed)
        estimator = QuadraticEstimator(
            method=method,
            tol=tol,
            pooling=pooling,
            nu=nu,
            pca_scale=pca_scale,
            **arguments,
        )
        return QDAResults(self, self.run(estimator, tuning))

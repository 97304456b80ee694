"""Quadratic discriminant analysis."""

from collections.abc import Sequence

from ldastats.fitting.options import Tuned
from ldastats.models.gaussian.estimator import FitMethod, Shrinkage
from ldastats.models.model import Classifier
from ldastats.models.qda.estimator import QuadraticEstimator
from ldastats.models.qda.results import QDAResults


class QDA(Classifier):
    """Quadratic discriminant analysis: Gaussian classes, each with its own covariance.

    Parameters
    ----------
    endog, exog, prior, freq_weights, groups, missing, check_totals
        As in `Classifier`.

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
        method: FitMethod | Sequence[FitMethod] = "moment",
        tol: float | Sequence[float] = 1e-7,
        shrinkage: Shrinkage | Tuned[float] | None = None,
        pooling: float | Tuned[float] = 0.0,
        nu: float | Sequence[float] | None = None,
        seed: int | None = None,
        pca: int | float | Tuned[float] | None = None,
        pca_scale: bool | Sequence[bool] = False,
    ) -> QDAResults:
        """Estimate each class's mean and covariance.

        A list in place of an option's value is chosen among by ten-fold validation.

        Parameters
        ----------
        method, nu, seed
            As for `LDA.fit`, class by class: "moment" divides by n_k - 1 and "mle" by n_k.
        tol : float
            A class is singular if a combination of its standardised columns has an sd below this.
        pooling : float, "cv" or list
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
        record = self.run_options(
            method=method,
            tol=tol,
            shrinkage=shrinkage,
            pooling=pooling,
            nu=nu,
            seed=seed,
            pca=pca,
            pca_scale=pca_scale,
        )
        return QDAResults(self, record)

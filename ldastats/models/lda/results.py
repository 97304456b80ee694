"""A fitted LDA."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core.limits import check_dense
from ldastats.exceptions import UnavailableError
from ldastats.fitting.axes import Axes
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.inference.canonical import Canonical
from ldastats.models.attributes import optional_property
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.results import GaussianResults
from ldastats.models.imported import NO_COVARIANCE
from ldastats.models.lda.parts import LinearEstimate
from ldastats.models.log_odds import LogOddsResults
from ldastats.models.results import Counterpart
from ldastats.summaries.gaussian_tables import casewise

StandardizingBasis = Literal["within", "total"]
StructureBasis = Literal["within", "between", "total"]


class LDAResults(LogOddsResults, GaussianResults):
    """A fitted `LDA`. `prior`, `counts`, `means`, `scaling` and `svd` are MASS's.

    The canonical tables and tests are SAS's, and MASS has none of them. A robust or imported model
    lacks them all, and after shrinkage or PCA some have no meaning: `hasattr` is then false, and
    reading one says why.

    Notes
    -----
    In R: the object that ``MASS::lda`` returns.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.proportion_of_trace.round(4).tolist()
    [0.9912, 0.0088]
    """

    use_t = True

    @optional_property
    def _estimate(self) -> LinearEstimate:
        estimate = self.fit_record.estimate
        if not isinstance(estimate, LinearEstimate):
            raise UnavailableError(NO_COVARIANCE)
        return estimate

    @optional_property
    def _axes(self) -> Axes:
        return need(self.fit_record.capabilities.axes)

    @optional_property
    def _canonical(self) -> CanonicalAnalysis:
        return need(self.fit_record.capabilities.canonical)

    @optional_property
    def _joint_tests(self) -> Canonical:
        canonical = self._canonical
        if canonical.tables.no_eigenvalues is not None:
            raise UnavailableError(canonical.tables.no_eigenvalues)
        return canonical.for_tests()

    @property
    def shrinkage(self) -> float:
        """The amount used, which "auto" chose if it was asked to."""
        estimate = self.fit_record.estimate
        return estimate.shrinkage if isinstance(estimate, LinearEstimate) else 0

    @property
    def df_resid(self) -> float:
        """n - K, the degrees of freedom of the pooled covariance."""
        return self.nobs - len(self.classes)

    @optional_property
    def df_model(self) -> int:
        """The number of slopes in `params` that the data determine: `rank` times K - 1."""
        return self.rank * (len(self.classes) - 1)

    @optional_property
    def rank(self) -> int:
        """The rank of `pooled_cov`, or after PCA of the components' pooled covariance."""
        return self._estimate.fit.whitener.rank

    @property
    def scaling(self) -> pd.DataFrame:
        """Predictors x axes, with A'SA = I.

        On each axis, the first class that is off centre has a negative mean score.

        In R: ``fit$scaling``, up to the sign of each axis.
        """
        return self._axes.scaling

    @property
    def svd(self) -> pd.Series:
        """The ratio of between- to within-class standard deviation on each axis.

        In R: ``fit$svd``.
        """
        return self._axes.svd

    @property
    def proportion_of_trace(self) -> pd.Series:
        """Each axis's share of the between-class variance, as MASS prints it.

        In R: ``fit$svd^2 / sum(fit$svd^2)``.
        """
        return self._axes.proportion_of_trace

    @optional_property
    def pooled_cov(self) -> pd.DataFrame:
        """The covariance that the rule uses: after any shrinkage or robust weighting."""
        estimate = self._estimate
        if estimate.components is not None:
            raise UnavailableError(reduction.NO_COVARIANCE)
        names = self.fit_record.training.names
        check_dense("pooled_cov", len(names))
        root = estimate.moments.within
        plain = root.T @ root / estimate.divisor
        shrunk = (1 - estimate.shrinkage) * plain + estimate.shrinkage * np.diag(np.diag(plain))
        return pd.DataFrame(shrunk, names, names)

    @optional_property
    def classification_functions(self) -> pd.DataFrame:
        """Each class's discriminant function: const = log π - m'S⁻¹m/2, and slopes S⁻¹m."""
        return need(self.fit_record.capabilities.classification_functions)()

    @optional_property
    def canonical_correlations(self) -> pd.DataFrame:
        """For each axis: the eigenvalue of W⁻¹B, its share, and the canonical correlation.

        In R: ``cancor`` of the predictors and the class indicators.
        """
        return self._canonical.warning_of_groups().tables.correlations()

    @optional_property
    def dimension_tests(self) -> pd.DataFrame:
        """Wilks' test that an axis and all later ones are null: Rao's F, and Bartlett's chi2."""
        return self._joint_tests.dimension_tests()

    @optional_property
    def multivariate_tests(self) -> pd.DataFrame:
        """Wilks, Pillai, Hotelling-Lawley and Roy, whose F is an upper bound.

        In R: ``summary(manova(x ~ class), test)``.
        """
        return self._joint_tests.multivariate_tests()

    @optional_property
    def canonical_coefficients(self) -> pd.DataFrame:
        """Raw coefficients, and the constant that centres each axis on the grand mean."""
        return self._canonical.tables.raw()

    def standardized_coefficients(self, basis: StandardizingBasis = "within") -> pd.DataFrame:
        """Give the canonical coefficients of predictors that are scaled to sd 1.

        Parameters
        ----------
        basis : {"within", "total"}
            Scale by the pooled within-class standard deviation, or by that of all the rows.

        Returns
        -------
        DataFrame
            Predictors x axes.

        Notes
        -----
        In R: ``candisc::candisc(...)$coeffs.std`` for "within", up to sign.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.standardized_coefficients()["Can1"].round(2).tolist()
        [-0.43, -0.52, 0.95, 0.58]
        """
        check_choice("basis", basis, get_args(StandardizingBasis))
        return self._canonical.tables.standardized(basis)

    def structure(self, basis: StructureBasis = "within") -> pd.DataFrame:
        """Correlate each predictor with each canonical axis.

        Parameters
        ----------
        basis : {"within", "between", "total"}
            Within the classes, between their means, or over all the rows.

        Returns
        -------
        DataFrame
            Predictors x axes.

        Notes
        -----
        In R: ``cor(x, predict(fit)$x)`` for "total", up to sign, with the default priors.

        Examples
        --------
        >>> from ldastats import LDA, datasets
        >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.structure()["Can1"].round(3).tolist()
        [0.223, -0.119, 0.706, 0.633]
        """
        check_choice("basis", basis, get_args(StructureBasis))
        return self._canonical.tables.structure(basis)

    @optional_property
    def centroids(self) -> pd.DataFrame:
        """The class means on the canonical axes."""
        return self._canonical.tables.centroids()

    @optional_property
    def univariate_tests(self) -> pd.DataFrame:
        """Each predictor's standard deviations and one-way analysis of variance.

        In R: ``summary(aov(x ~ class))``.
        """
        return self._canonical.for_tests(univariate=True).univariate_tests()

    @optional_property
    def removal_tests(self) -> pd.DataFrame:
        """The exact F-to-remove of each predictor, and 1 - R² on the others (within, and total)."""
        if self._canonical.tables.no_predictor_model is not None:
            raise UnavailableError(self._canonical.tables.no_predictor_model)
        return self._joint_tests.removal_tests()

    @optional_property
    def pairwise_tests(self) -> pd.DataFrame:
        """The squared Mahalanobis distance between each pair of classes, and its F test."""
        return self._joint_tests.pairwise_tests()

    @optional_property
    def normality_tests(self) -> pd.DataFrame:
        """Mardia's skewness (chi-square) and kurtosis (z) of the within-class residuals."""
        return need(self.fit_record.capabilities.residuals).warning_of_groups().normality_tests()

    @optional_property
    def casewise(self) -> pd.DataFrame:
        """Each training row: its classes, distance `D2` from its own class, and posteriors.

        `p` is the exact chance of so large a D2, and `outlier` marks a `p` below 0.05 / n. With
        groups, both are missing.
        """
        need(self.fit_record.capabilities.residuals, "casewise table").warning_of_groups()
        return casewise(self.fit_record)

    def _parameters(self) -> dict[str, pd.DataFrame | pd.Series]:
        return super()._parameters() | {"scaling": self.scaling, "svd": self.svd}

    def counterpart(self) -> Counterpart:
        """``MASS::lda``."""
        asked = self.fit_record.estimator.options().get("shrinkage")
        return self._in_mass("lda", {"shrinkage": self.shrinkage and asked})

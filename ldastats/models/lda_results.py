"""A fitted LDA."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice
from ldastats._core.limits import check_dense
from ldastats.estimators.imported import NO_COVARIANCE
from ldastats.estimators.linear_parts import LinearEstimate
from ldastats.exceptions import UnavailableError
from ldastats.fitting.axes import Axes
from ldastats.fitting.capabilities import need
from ldastats.fitting.checks import CanonicalAnalysis, CovarianceTests
from ldastats.models.attributes import optional_property
from ldastats.models.log_odds import LogOddsResults
from ldastats.summaries.gaussian_tables import casewise

StandardizingBasis = Literal["within", "total"]
StructureBasis = Literal["within", "between", "total"]


class LDAResults(LogOddsResults):
    """A fitted `LDA`. `prior`, `counts`, `means`, `scaling` and `svd` are MASS's.

    The canonical tables and tests are SAS's. They describe the ordinary fit, so a shrunk, robust
    or imported model lacks them: `hasattr` is then false, and reading one says why.
    """

    use_t = True

    @property
    def _estimate(self) -> LinearEstimate:
        estimate = self.fit_record.estimate
        if not isinstance(estimate, LinearEstimate):
            raise UnavailableError(NO_COVARIANCE)
        return estimate

    @property
    def _axes(self) -> Axes:
        return need(self.fit_record.capabilities.axes)

    @property
    def _canonical(self) -> CanonicalAnalysis:
        return need(self.fit_record.capabilities.canonical)

    @property
    def _covariance_tests(self) -> CovarianceTests:
        return need(self.fit_record.capabilities.covariance_tests)

    @property
    def method(self) -> str:
        """How it was fitted: "moment", "mle", "t" or "mve", or "imported" from R."""
        return str(self.fit_record.estimator.options().get("method", "imported"))

    @property
    def cov_type(self) -> str:
        """Where the standard errors come from: "nonrobust" or "jackknife"."""
        return str(self.fit_record.estimator.options().get("cov_type", "nonrobust"))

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
        """The rank of `pooled_cov`."""
        return self._estimate.fit.whitener.rank

    @property
    def means(self) -> pd.DataFrame:
        """Classes x predictors. MASS's ``means``."""
        means = need(self.fit_record.capabilities.class_means).means
        return pd.DataFrame(means, self.classes, self.fit_record.training.names, copy=True)

    @property
    def scaling(self) -> pd.DataFrame:
        """Predictors x axes, with A'SA = I. MASS's ``scaling``.

        On each axis, the first class that is off centre has a negative mean score.
        """
        return self._axes.scaling

    @property
    def svd(self) -> pd.Series:
        """The ratio of between- to within-class standard deviation on each axis. MASS's ``svd``."""
        return self._axes.svd

    @property
    def proportion_of_trace(self) -> pd.Series:
        """Each axis's share of the between-class variance, as MASS prints it."""
        return self._axes.proportion_of_trace

    @optional_property
    def pooled_cov(self) -> pd.DataFrame:
        """The covariance that the rule uses: after any shrinkage or robust weighting."""
        estimate = self._estimate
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
        """For each axis: the eigenvalue of W⁻¹B, its share, and the canonical correlation."""
        return self._canonical.tables.correlations()

    @optional_property
    def dimension_tests(self) -> pd.DataFrame:
        """Wilks' test that an axis and all later ones are null: Rao's F, and Bartlett's chi2."""
        return self._canonical.for_tests().dimension_tests()

    @optional_property
    def multivariate_tests(self) -> pd.DataFrame:
        """Wilks, Pillai, Hotelling-Lawley and Roy, whose F is an upper bound. R's ``manova``."""
        return self._canonical.for_tests().multivariate_tests()

    @optional_property
    def canonical_coefficients(self) -> pd.DataFrame:
        """Raw coefficients, and the constant that centres each axis on the grand mean."""
        return self._canonical.tables.raw()

    def standardized_coefficients(self, basis: StandardizingBasis = "within") -> pd.DataFrame:
        """Coefficients for predictors scaled by their "within"-class or "total" sd."""
        check_choice("basis", basis, get_args(StandardizingBasis))
        return self._canonical.tables.standardized(basis)

    def structure(self, basis: StructureBasis = "within") -> pd.DataFrame:
        """Correlations of predictors with axes: "within" classes, "between" them, or "total"."""
        check_choice("basis", basis, get_args(StructureBasis))
        return self._canonical.tables.structure(basis)

    @optional_property
    def centroids(self) -> pd.DataFrame:
        """The class means on the canonical axes."""
        return self._canonical.tables.centroids()

    @optional_property
    def univariate_tests(self) -> pd.DataFrame:
        """Each predictor's standard deviations and one-way analysis of variance. R's ``aov``."""
        return self._canonical.for_tests(univariate=True).univariate_tests()

    @optional_property
    def removal_tests(self) -> pd.DataFrame:
        """The exact F-to-remove of each predictor, and 1 - R² on the others (within, and total)."""
        return self._canonical.for_tests().removal_tests()

    @optional_property
    def pairwise_tests(self) -> pd.DataFrame:
        """The squared Mahalanobis distance between each pair of classes, and its F test."""
        return self._canonical.for_tests().pairwise_tests()

    @optional_property
    def log_determinants(self) -> pd.DataFrame:
        """Of each class's covariance and of the pooled one, with divisors n_k - 1 and n - K."""
        return self._covariance_tests.log_determinants()

    @optional_property
    def box_m(self) -> pd.DataFrame:
        """Box's test that the classes share a covariance, in its chi-square and F forms."""
        return self._covariance_tests.box_m()

    @optional_property
    def box_m_nonsingular(self) -> pd.DataFrame:
        """Box's test among the classes whose covariances are not singular, as SPSS prints it.

        The classes left out are those with no value in `log_determinants`.
        """
        return self._covariance_tests.box_m_nonsingular()

    @optional_property
    def normality_tests(self) -> pd.DataFrame:
        """Mardia's skewness (chi-square) and kurtosis (z) of the within-class residuals."""
        return need(self.fit_record.capabilities.residuals).normality_tests()

    @optional_property
    def casewise(self) -> pd.DataFrame:
        """Each training row: its classes, distance `D2` from its own class, and posteriors.

        `p` is the exact chance of so large a D2, and `outlier` marks a `p` below 0.05 / n.
        """
        return casewise(self.fit_record)

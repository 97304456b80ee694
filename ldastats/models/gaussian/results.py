"""What the results of LDA and QDA share."""

import pandas as pd

from ldastats._core.components import Components
from ldastats.fitting.capabilities import need
from ldastats.fitting.classical import CovarianceTests
from ldastats.models.attributes import optional_property
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.estimator import GaussianEstimator
from ldastats.models.results import Counterpart, Results


class GaussianResults(Results):
    """The members that a fitted `LDA` and a fitted `QDA` both have."""

    @property
    def method(self) -> str:
        """How it was fitted: "moment", "mle", "t" or "mve", or "imported" from R."""
        return str(self.fit_record.estimator.options().get("method", "imported"))

    @property
    def means(self) -> pd.DataFrame:
        """Classes x predictors. In R: ``fit$means``."""
        means = need(self.fit_record.capabilities.class_means).means
        return pd.DataFrame(means, self.classes, self.fit_record.training.names, copy=True)

    @property
    def _components(self) -> Components | None:
        return need(self.fit_record.capabilities.class_means).components

    @property
    def pca(self) -> int | None:
        """The number of principal components used, or None if there was no PCA."""
        return None if self._components is None else self._components.count

    @optional_property
    def pca_variance(self) -> pd.DataFrame:
        """Each component's sd and variance, and its share of the variance of all the predictors.

        In R: ``summary(prcomp(x))$importance``.
        """
        return reduction.variance_frame(need(self._components or reduction.NO_COMPONENTS))

    @optional_property
    def pca_loadings(self) -> pd.DataFrame:
        """Predictors x components, of length 1. Each column's largest loading is positive.

        In R: ``prcomp(x)$rotation``, up to the sign of each component.
        """
        components = need(self._components or reduction.NO_COMPONENTS)
        return reduction.loadings_frame(components, self.fit_record.training.names)

    @optional_property
    def _covariance_tests(self) -> CovarianceTests:
        return need(self.fit_record.capabilities.covariance_tests)

    @optional_property
    def log_determinants(self) -> pd.DataFrame:
        """Of each class's covariance and of the pooled one, with divisors n_k - 1 and n - K."""
        return self._covariance_tests.log_determinants()

    @optional_property
    def box_m(self) -> pd.DataFrame:
        """Box's test that the classes share a covariance, in its chi-square and F forms.

        In R: ``heplots::boxM``.
        """
        return self._covariance_tests.warning_of_groups().box_m()

    @optional_property
    def box_m_nonsingular(self) -> pd.DataFrame:
        """Box's test among the classes whose covariances are not singular, as SPSS prints it.

        The classes left out are those with no value in `log_determinants`.
        """
        return self._covariance_tests.warning_of_groups().box_m_nonsingular()

    def _parameters(self) -> dict[str, pd.DataFrame | pd.Series]:
        """What MASS's object has too."""
        parameters = {"prior": self.prior, "means": self.means}
        if self.pca is not None:
            parameters["components"] = self.pca_variance["sd"]
        return parameters

    def _in_mass(self, routine: str, regularisation: dict[str, object]) -> Counterpart:
        """The counterpart in MASS. `regularisation` has any options that it lacks."""
        estimator = self.fit_record.estimator
        settings = {"Method": self.method}
        if not isinstance(estimator, GaussianEstimator):
            return Counterpart(routine, None, self._parameters, settings)
        options: dict[str, object] = {"method": estimator.method, "tol": float(estimator.tol)}
        if estimator.method == "t":
            options["nu"] = estimator.degrees_of_freedom
        if estimator.draws_at_random:
            options["seed"] = estimator.random_seed
        if estimator.pca is not None:
            options |= {"pca": estimator.pca, "pca_scale": estimator.pca_scale}
        used = ", ".join(f"{name}={amount}" for name, amount in regularisation.items() if amount)
        if not used:
            return Counterpart(routine, options, self._parameters, settings)
        obstacle = "MASS has no shrinkage or pooling, so it cannot refit this model."
        return Counterpart(
            routine, options, self._parameters, settings | {"Shrinkage": used}, obstacle
        )

"""What the results of LDA and QDA say of their principal components."""

import pandas as pd

from ldastats._core.components import Components
from ldastats.estimators import reduction
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import FitRecord
from ldastats.models.attributes import optional_property


class ComponentAttributes:
    """The attributes of a fit that may have had a PCA before it."""

    fit_record: FitRecord

    @property
    def _components(self) -> Components | None:
        return getattr(self.fit_record.estimate, "components", None)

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

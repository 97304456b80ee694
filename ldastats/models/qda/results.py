"""A fitted QDA."""

import numpy as np
import pandas as pd

from ldastats._core import quadratic
from ldastats._core.limits import check_dense
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations, reciprocal
from ldastats.exceptions import UnavailableError
from ldastats.fitting.procedure import FitRecord
from ldastats.models.attributes import optional_property
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.results import GaussianResults
from ldastats.models.qda.estimator import QuadraticEstimate
from ldastats.models.results import Counterpart


class QDAResults(GaussianResults):
    """A fitted `QDA`. `prior`, `counts`, `means` and `ldet` are MASS's.

    Notes
    -----
    In R: the object that ``MASS::qda`` returns.

    Examples
    --------
    >>> from ldastats import QDA, datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> QDA(y, X).fit().covariances.loc["setosa"].shape
    (4, 4)
    """

    fit_record: FitRecord[QuadraticEstimate]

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
        matrices = self.fit_record.estimate.fit.matrices
        return self._stacked(list(matrices), pd.RangeIndex(1, matrices.shape[2] + 1))

    def _parameters(self) -> dict[str, pd.DataFrame | pd.Series]:
        parameters = super()._parameters()
        if self.pca is None:
            parameters["covariances"] = self.covariances
        else:
            diagonals = (self.fit_record.estimate.fit.matrices**2).sum(axis=2)
            names = self.fit_record.training.names
            parameters["precisions"] = pd.DataFrame(diagonals.T, names, self.classes)
        return parameters | {"ldet": self.ldet}

    def counterpart(self) -> Counterpart:
        """``MASS::qda``."""
        estimate = self.fit_record.estimate
        asked = self.fit_record.estimator.options().get("shrinkage")
        shrinkage = asked if estimate.is_regularised else None
        return self._in_mass("qda", {"shrinkage": shrinkage, "pooling": estimate.pooling})

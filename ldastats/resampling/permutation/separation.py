"""Wilks' lambda and the Mahalanobis distances, in the columns that a procedure's model uses."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ldastats._core.components import Components
from ldastats._core.linear import pooled_whitener
from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._core.whiten import AnyWhitener, whiten
from ldastats.fitting.estimator import Estimator
from ldastats.fitting.procedure import Procedure
from ldastats.fitting.training import Training


@dataclass(frozen=True)
class Apartness:
    """How far apart the classes are. `moments` are those of the `components`, if there are any."""

    moments: Moments
    tol: float
    components: Components | None = None
    shrinkage: float = 0.0
    may_shrink: bool = False

    @property
    def df(self) -> float:
        """The divisor of the pooled covariance."""
        return self.moments.df

    @cached_property
    def whitener(self) -> AnyWhitener:
        """Whitens the pooled covariance, without shrinkage."""
        return pooled_whitener(self.moments, self.df, self.tol, 0)

    @cached_property
    def is_singular(self) -> bool:
        """Whether some direction varies between the classes and not within them."""
        moments = self.moments
        if self.df <= 0:
            return True
        if self.whitener.rank == moments.shift.shape[1]:
            return False
        total = whiten(moments.total, moments.n - 1, moments.magnitude, self.tol)
        return self.whitener.rank < max(total.rank, 1)

    @property
    def has_distances(self) -> bool:
        """Whether the covariance, after any shrinkage, has an inverse."""
        return bool(self.shrinkage) or not self.is_singular

    def wilks(self) -> float:
        """det W / det T, which is 0 if W is singular."""
        if self.is_singular:
            return 0.0
        spreads = np.linalg.svd(self.whitener.apply(self.moments.between), compute_uv=False)
        return float(np.exp(-np.log1p(spreads**2 / self.df).sum()))

    def distances(self) -> Array:
        """Classes x classes: squared distances, infinite if the covariance is singular."""
        if not self.has_distances:
            return np.full((len(self.moments.counts),) * 2, np.inf)
        whitener = pooled_whitener(self.moments, self.df, self.tol, self.shrinkage)
        means = whitener.apply(self.moments.centred)
        return cdist(means, means, "sqeuclidean")

    def columns(self, x: Array) -> Array:
        """Rows of the predictors, or their scores on the components."""
        return x if self.components is None else (x - x[0]) @ self.components.projection


def separation(procedure: Procedure, training: Training) -> Apartness | None:
    """The separation after every step of the procedure, or None if it selects no predictor."""
    if (
        type(procedure.estimator).distances_between_classes is Estimator.distances_between_classes
    ):  # which no option changes
        procedure = replace(procedure, tuning=None)
    kept, estimator = procedure.choices(training)
    if kept.is_empty:
        return None
    metric = estimator.distances_between_classes(kept.training)
    moments = kept.training.source.moments()
    if metric.components is not None:
        moments = metric.components.scores(moments)
    return Apartness(moments, *metric)


def wilks(procedure: Procedure, training: Training) -> float:
    """Wilks' lambda after every step of the procedure. With no predictors it is 1."""
    measured = separation(procedure, training)
    return 1.0 if measured is None else measured.wilks()

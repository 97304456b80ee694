"""The sampling covariance of linear log-odds.

Everything is asked for through functionals, rows of (weight of the intercept, whitened x), so
that no answer needs a p x p matrix that the caller did not ask for. `base` is the class that the
log-odds are taken against.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ldastats._core.rows import Array, blocks, rowdot


@dataclass(frozen=True)
class NormalTheory:
    """The delta-method covariance under the Gaussian model, from whitened class `means`.

    `stretch` is the fit's divisor over n - K: 1 for "moment", and a little more for "mle".
    """

    means: Array
    counts: Array
    stretch: float
    estimated_priors: bool

    def variances(self, functionals: Array, base: int) -> Array:
        """Rows x K: the variance of each class's log-odds against `base`."""
        i, k = np.ix_(range(len(functionals)), range(len(self.counts)))
        return self._entries(functionals, base, i, i, k, k)

    def times(self, functionals: Array, base: int, weights: Array) -> Array:
        """Rows x K: the covariance of each log-odds with a weighted sum of them all.

        Each row has its own `weights`, and an intercept of 1. This is `_entries` summed over its
        last class, with no K x K matrix for any row.
        """
        is_other = np.arange(len(self.counts)) != base
        weights = weights * is_other
        total_weight = weights.sum(axis=1, keepdims=True)
        points = functionals[:, 1:] - self.means[base]
        gaps = self.means - self.means[base]
        point_point = rowdot(points, points)[:, None]
        point_gap = points @ gaps.T

        shared = total_weight / self.counts[base]
        own = weights / self.counts
        from_own_mean = point_point - 2 * point_gap + rowdot(gaps, gaps)
        from_means = shared * point_point + own * from_own_mean

        from_scatter = (point_point - point_gap) * (weights @ gaps @ gaps.T)
        from_scatter -= (weights * point_gap) @ gaps @ gaps.T
        from_scatter += _times_squared_products(weights, gaps) / 2
        from_scatter += point_gap * rowdot(weights, point_gap)[:, None]

        total = self.stretch * from_means + from_scatter / self._df
        if self.estimated_priors:
            total += shared + own
        return total * is_other

    @property
    def _df(self) -> float:
        return self.counts.sum() - len(self.counts)

    def matrix(self, functionals: Array, base: int) -> Array:
        """K x rows x K x rows: everything with everything."""
        classes = range(len(self.counts))
        rows = range(len(functionals))
        k, i, m, j = np.ix_(classes, rows, classes, rows)
        return self._entries(functionals, base, i, j, k, m)

    def _entries(
        self, functionals: Array, base: int, i: Array, j: Array, k: Array, m: Array
    ) -> Array:
        """The covariance of functional i of class k with functional j of class m.

        The four indices broadcast. A functional is a point, and a class is the gap between its
        mean and the base's. Only their inner products matter.
        """
        counts = self.counts
        intercept_i = functionals[i, 0]
        intercept_j = functionals[j, 0]
        points = functionals[:, 1:] - functionals[:, :1] * self.means[base]
        gaps = self.means - self.means[base]
        # Where each row or class is paired only with itself, a square matrix would be wasted.
        point_point = rowdot(points, points)[i] if i is j else (points @ points.T)[i, j]
        point_gap = points @ gaps.T
        gap_gap = rowdot(gaps, gaps)[k] if k is m else (gaps @ gaps.T)[k, m]

        def measured_from(share: float) -> Array:
            """The product of the two points, each measured from this share of its class's gap."""
            cross = intercept_j * point_gap[i, m] + intercept_i * point_gap[j, k]
            return point_point - share * cross + share**2 * intercept_i * intercept_j * gap_gap

        own_mean_variance = (k == m) / counts[k]
        from_means = point_point / counts[base] + own_mean_variance * measured_from(1)

        i_along_m = point_gap[i, m] - intercept_i * gap_gap / 2
        j_along_k = point_gap[j, k] - intercept_j * gap_gap / 2
        from_scatter = (gap_gap * measured_from(0.5) + i_along_m * j_along_k) / self._df

        total = self.stretch * from_means + from_scatter
        if self.estimated_priors:
            total = total + intercept_i * intercept_j * (1 / counts[base] + own_mean_variance)
        return total * ((k != base) & (m != base))


def _times_squared_products(weights: Array, vectors: Array) -> Array:
    """`weights @ (vectors @ vectors.T) ** 2`, in whichever order has the smaller matrices."""
    count, length = vectors.shape
    if count <= length**2:
        return weights @ (vectors @ vectors.T) ** 2
    squares = (vectors[:, :, None] * vectors[:, None, :]).reshape(count, -1)
    return weights @ squares @ squares.T


@dataclass(frozen=True)
class Dense:
    """A covariance held whole, for coefficients on (1, whitened x): K x terms x K x terms.

    Its methods give what `NormalTheory`'s do.
    """

    values: Array

    def variances(self, functionals: Array, base: int) -> Array:
        values = self.values
        columns = []
        for own in range(len(values)):
            one_side = values[own, :, [own, base]] - values[base, :, [own, base]]
            columns.append(rowdot(functionals @ (one_side[0] - one_side[1]), functionals))
        return np.array(columns).T

    def times(self, functionals: Array, base: int, weights: Array) -> Array:
        classes, terms = self.values.shape[:2]
        contrasts = weights.copy()
        contrasts[:, base] = 0
        contrasts[:, base] = -contrasts.sum(axis=1)
        flat_values = self.values.reshape(classes * terms, -1)
        result = np.empty_like(contrasts)
        for rows in blocks(len(functionals), classes * terms):
            combined = contrasts[rows, :, None] * functionals[rows, None, :]
            with_terms = combined.reshape(len(combined), -1) @ flat_values
            result[rows] = np.einsum(
                "rkj,rj->rk", with_terms.reshape(combined.shape), functionals[rows]
            )
        return result - result[:, [base]]

    def matrix(self, functionals: Array, base: int) -> Array:
        one_side = self.values - self.values[base]
        values = one_side - one_side[:, :, [base]]
        return np.einsum("ri,kimj,sj->krms", functionals, values, functionals, optimize=True)


class Covariance(Protocol):
    """What `NormalTheory` and `Dense` both give."""

    def variances(self, functionals: Array, base: int) -> Array: ...

    def times(self, functionals: Array, base: int, weights: Array) -> Array: ...

    def matrix(self, functionals: Array, base: int) -> Array: ...

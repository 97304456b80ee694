"""Principal components of the predictors, from their class statistics alone."""

import numbers
from dataclasses import dataclass

import numpy as np

from ldastats._core.factoring import triangle
from ldastats._core.moments import MAX_CONDITION, Moments
from ldastats._core.rows import EPS, Array
from ldastats._core.whiten import FACTOR_ROUNDING, AnyWhitener, Whitener, deviations, reciprocal

_SHARE_ROUNDING = 1e-12
_TIE = 1e-9


@dataclass(frozen=True)
class Components:
    """The leading principal components of the predictors times `scale`.

    `loadings` is p x m with orthonormal columns. `scale` is 0 for a constant predictor.
    `variances` have divisor n - 1, as do the sum of all of them and the first that was left out.
    """

    scale: Array
    loadings: Array
    variances: Array
    total_variance: float
    next_variance: float

    @property
    def count(self) -> int:
        """The number of components."""
        return len(self.variances)

    @property
    def projection(self) -> Array:
        """The p x m matrix that takes centred rows to their scores."""
        return self.scale[:, None] * self.loadings

    @property
    def splits_a_tie(self) -> bool:
        """Whether the last component could as well have been the first that was left out."""
        return self.count > 0 and self.next_variance > (1 - _TIE) * self.variances[-1]

    def scores(self, moments: Moments) -> Moments:
        """The class statistics of the components."""
        projection = self.projection
        noise = FACTOR_ROUNDING * np.sqrt(self.variances[0] * moments.n)
        roots = []
        for root in moments.roots:
            projected = root @ projection
            # The solvers standardise each column, which would blow rounding error up to a signal.
            varies = np.linalg.norm(projected, axis=0) > noise
            roots.append(triangle(projected * varies))
        shift = (moments.shift - moments.origin) @ projection
        return Moments(moments.counts, shift, moments.offset @ projection, tuple(roots))

    def fold(self, whitener: AnyWhitener) -> Whitener:
        """A whitener of the components, as one that takes the predictors themselves."""
        if isinstance(whitener, Whitener):
            matrix = whitener.matrix
            margin = whitener.margin
        else:
            matrix = whitener.apply(np.eye(self.count))[:, ~whitener.constant]
            margin = 1.0
        constant = self.scale == 0
        aliased = np.zeros(len(constant), bool)
        return Whitener(self.projection @ matrix, whitener.logdet, constant, aliased, margin)


def principal_components(moments: Moments, wanted: int | float, *, scaled: bool) -> Components:
    """So many components, or the fewest with that share of the variance; never beyond the rank."""
    divisor = moments.n - 1
    root = np.vstack([*moments.roots, moments.between])
    sd = deviations(root, divisor, moments.magnitude)
    scale = reciprocal(sd) if scaled else (sd > 0).astype(float)
    root *= scale / np.sqrt(divisor)
    total_variance = float(((sd * scale) ** 2).sum())
    rounding = EPS * moments.magnitude * scale

    leading = _by_cross_product(root, wanted, rounding)
    variances, loadings = _by_svd(root, wanted, rounding) if leading is None else leading
    count = loadings.shape[1]
    loadings = loadings * (sd > 0)[:, None]
    largest_loadings = loadings[np.abs(loadings).argmax(axis=0), np.arange(count)]
    return Components(
        scale=scale,
        loadings=loadings * np.sign(largest_loadings),
        variances=variances[:count],
        total_variance=total_variance,
        next_variance=float(variances[count:].max(initial=0)),
    )


def _count(variances: Array, wanted: int | float) -> int:
    """How many of these variances, the largest first, were asked for."""
    if isinstance(wanted, numbers.Integral):
        return min(int(wanted), len(variances))
    needed = (wanted - _SHARE_ROUNDING) * variances.sum()
    return min(int(np.count_nonzero(variances.cumsum() < needed)) + 1, len(variances))


def _by_cross_product(
    root: Array, wanted: int | float, rounding: Array
) -> tuple[Array, Array] | None:
    """Every variance and the wanted loadings of wide data, unless this quick way loses digits."""
    if len(root) >= root.shape[1]:
        return None
    variances, vectors = np.linalg.eigh(root @ root.T)
    variances = np.maximum(variances[::-1], 0)
    count = _count(variances, wanted)
    if variances[count - 1] <= max(variances[0] / MAX_CONDITION, (2 * rounding.max()) ** 2):
        return None
    return variances, root.T @ (vectors[:, ::-1][:, :count] / np.sqrt(variances[:count]))


def _by_svd(root: Array, wanted: int | float, rounding: Array) -> tuple[Array, Array]:
    """The variances that are more than rounding error, and the wanted loadings."""
    if len(root) > root.shape[1]:
        root = triangle(root)
    directions, spreads, _ = np.linalg.svd(root.T, full_matrices=False)
    of_values = 2 * np.sqrt(rounding**2 @ directions**2)
    of_factor = FACTOR_ROUNDING * np.sqrt(root.shape[1]) * spreads[0]
    kept = np.flatnonzero(spreads > np.maximum(of_values, of_factor))
    variances = spreads[kept] ** 2
    return variances, directions[:, kept[: _count(variances, wanted)]]

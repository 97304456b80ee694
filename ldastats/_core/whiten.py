"""Maps that make a covariance the identity, and what they reveal about its rank.

A covariance S is given as a `root`, any matrix with S = root'root / divisor. `magnitude` is the
size of each column's values, which sets their rounding error.
"""

from dataclasses import dataclass

import numpy as np

from ldastats._core.factoring import principal_axes
from ldastats._core.rows import EPS, Array, rowdot

FACTOR_ROUNDING = 32 * EPS  # for each column, the noise that factorising leaves in a unit sd
_ALIASED_SHARE = 1e-8  # a column with more of its variance in the cut directions is aliased


@dataclass(frozen=True)
class Whitener:
    """A p x rank `matrix` T with T'ST = I.

    `constant` marks columns with no spread, `aliased` those in a dependency that was cut, and
    `margin` is at most the ratio of the smallest singular value kept to the cut-off.
    """

    matrix: Array
    logdet: float
    constant: Array
    aliased: Array
    margin: float

    @property
    def rank(self) -> int:
        """The number of directions kept."""
        return self.matrix.shape[1]

    @property
    def gain(self) -> Array:
        """How far a unit step in each column moves a whitened row."""
        return np.sqrt(rowdot(self.matrix, self.matrix))

    def apply(self, rows: Array) -> Array:
        """Whiten rows."""
        return rows @ self.matrix

    def back(self, coefficients: Array) -> Array:
        """Turn columns of coefficients on whitened rows into coefficients on raw rows."""
        return self.matrix @ coefficients

    def solve(self, rows: Array) -> Array:
        """S⁻¹ times each row, as columns."""
        return self.back(self.apply(rows).T)


@dataclass(frozen=True)
class ShrunkWhitener:
    """Whitens a shrunk covariance, a low-rank part plus a diagonal, with no p x p matrix.

    It scales each column by its `gain`, and then takes away a share, the `damping`, of the part
    along each of the orthonormal `directions`. Its other members mean what `Whitener`'s do.
    """

    gain: Array
    directions: Array
    damping: Array
    logdet: float

    @property
    def constant(self) -> Array:
        return self.gain == 0

    @property
    def aliased(self) -> Array:
        return np.zeros(len(self.gain), bool)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.gain))

    def _damp(self, rows: Array) -> Array:
        along = rows @ self.directions.T
        return rows - (along * self.damping) @ self.directions

    def apply(self, rows: Array) -> Array:
        return self._damp(rows * self.gain)

    def back(self, coefficients: Array) -> Array:
        return (self._damp(coefficients.T) * self.gain).T

    def solve(self, rows: Array) -> Array:
        return self.back(self.apply(rows).T)


AnyWhitener = Whitener | ShrunkWhitener


def deviations(root: Array, divisor: float, magnitude: Array) -> Array:
    """Standard deviations; exactly 0 where the spread is only the rounding of the values."""
    sd = np.sqrt(rowdot(root.T, root.T) / divisor)
    return np.where(sd > 2 * EPS * magnitude, sd, 0.0)


def reciprocal(sd: Array) -> Array:
    """1 / sd, with 0 for a constant column so that it drops out."""
    return np.divide(1.0, sd, out=np.zeros(len(sd)), where=sd > 0)


def least_tol(tol: float, columns: int) -> float:
    """`tol`, or the noise that factorising so many columns leaves if that is more."""
    return max(tol, FACTOR_ROUNDING * columns)


def whiten(root: Array, divisor: float, magnitude: Array, tol: float) -> Whitener:
    """Whiten a covariance, cutting standardised directions whose sd is at most `tol`.

    However small `tol` is, a direction whose spread is only rounding error is cut too.
    """
    sd = deviations(root, divisor, magnitude)
    inverse_sd = reciprocal(sd)
    constant = sd == 0
    standard_root = root * (inverse_sd / np.sqrt(divisor))
    logdet = _logdet_of_diagonal(sd[~constant])
    tol = least_tol(tol, len(sd))
    rounding = EPS * magnitude * inverse_sd

    certain = _certain_inverse(standard_root, max(tol, float(rounding.max(initial=0))))
    if certain is not None:
        inverse, margin = certain
        logdet += _logdet_of_diagonal(np.abs(np.diag(standard_root)))
        return Whitener(inverse_sd[:, None] * inverse, logdet, constant, constant, margin)

    spreads, directions = principal_axes(standard_root)
    cutoffs = np.maximum(tol, np.sqrt(directions**2 @ rounding**2))
    kept = spreads > cutoffs
    spreads = spreads[kept]
    basis = directions[kept].T
    share_cut = 1 - rowdot(basis, basis)
    aliased = (share_cut > _ALIASED_SHARE) & ~constant
    logdet += _logdet_of_diagonal(spreads)
    margin = float((spreads / cutoffs[kept]).min(initial=1 / tol))
    basis *= inverse_sd[:, None]
    basis /= spreads
    return Whitener(basis, logdet, constant, aliased, margin)


def _logdet_of_diagonal(sd: Array) -> float:
    """The log determinant of a diagonal covariance with these standard deviations."""
    return 2 * float(np.log(sd).sum())


def _certain_inverse(triangle: Array, cutoff: float) -> tuple[Array, float] | None:
    """The inverse and its margin, if they prove full rank without the cost of an SVD."""
    is_square = triangle.shape[0] == triangle.shape[1]
    if not (is_square and np.abs(np.diag(triangle)).min() > cutoff):
        return None
    inverse = np.linalg.inv(triangle)
    if not np.abs(inverse).max() < 1 / cutoff:  # its norm could overflow
        return None
    # One over the inverse's Frobenius norm is at most the smallest singular value.
    margin = float(1 / np.linalg.norm(inverse) / cutoff)
    return (inverse, margin) if margin > 1 else None


def exhausts(whitener: AnyWhitener, df: float) -> bool:
    """Whether the predictors are more than rows with `df` degrees of freedom can support."""
    if isinstance(whitener, ShrunkWhitener):
        return False
    if whitener.rank > df:  # possible only with fractional weights
        return True
    return whitener.rank == df and bool(whitener.aliased.any())


def shrink(
    root: Array, divisor: float, sd: Array, amount: float, target: float | None = None
) -> ShrunkWhitener:
    """Whiten (1 - amount) S + amount target diag(sd²).

    The default `target` is the mean of S's variances in units of `sd`.
    """
    inverse_sd = reciprocal(sd)
    standard_root = root * (inverse_sd / np.sqrt(divisor))
    spreads, directions = principal_axes(standard_root)
    variances = spreads**2
    floor = amount * variances.sum() / np.count_nonzero(sd) if target is None else amount * target
    log_over_floor = np.log1p((1 - amount) * variances / floor)
    logdet = log_over_floor.sum() + np.log(floor * sd[sd > 0] ** 2).sum()
    damping = -np.expm1(-log_over_floor / 2)
    return ShrunkWhitener(inverse_sd / np.sqrt(floor), directions, damping, float(logdet))


def ledoit_wolf(standard_root: Array, n: float, fourth: float, p: int) -> float:
    """Ledoit and Wolf's shrinkage, given the sum of the standardised rows' norms to the fourth."""
    # This has the covariance's eigenvalues, and is the smaller matrix where p > n.
    gram = standard_root @ standard_root.T / n
    squared_norm = float((gram**2).sum())
    distance_to_target = squared_norm - np.trace(gram) ** 2 / p
    sampling_error = (fourth / n - squared_norm) / n
    if distance_to_target > p * EPS * squared_norm:
        return float(np.clip(sampling_error / distance_to_target, 0, 1))
    return 0.0

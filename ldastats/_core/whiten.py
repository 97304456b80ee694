"""Maps that make a covariance the identity, and what they reveal about its rank."""

from dataclasses import dataclass

import numpy as np

from ldastats._core.rows import EPS, Array

_FACTOR_ROUNDING = 32 * EPS  # for each column, the noise that factorising leaves in a unit sd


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
        return self.matrix.shape[1]

    @property
    def gain(self) -> Array:
        """How far a unit step in each column moves a whitened row."""
        return np.linalg.norm(self.matrix, axis=1)

    def apply(self, rows: Array) -> Array:
        return rows @ self.matrix

    def back(self, coefficients: Array) -> Array:
        """Turn columns of coefficients on whitened rows into coefficients on raw rows."""
        return self.matrix @ coefficients


@dataclass(frozen=True)
class ShrunkWhitener:
    """Whitens a shrunk covariance, a low-rank part plus a diagonal, with no p x p matrix."""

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
        return rows - (rows @ self.directions.T * self.damping) @ self.directions

    def apply(self, rows: Array) -> Array:
        return self._damp(rows * self.gain)

    def back(self, coefficients: Array) -> Array:
        return (self._damp(coefficients.T) * self.gain).T


AnyWhitener = Whitener | ShrunkWhitener


def deviations(root: Array, divisor: float, magnitude: Array) -> Array:
    """Standard deviations; exactly 0 where the spread is only the rounding of the values."""
    sd = np.linalg.norm(root, axis=0) / np.sqrt(divisor)
    return np.where(sd > 2 * EPS * magnitude, sd, 0.0)


def reciprocal(sd: Array) -> Array:
    """1 / sd, with 0 for a constant column so that it drops out."""
    return np.divide(1.0, sd, out=np.zeros(len(sd)), where=sd > 0)


def whiten(root: Array, divisor: float, magnitude: Array, tol: float) -> Whitener:
    """Whiten root'root / divisor, cutting standardised directions whose sd is at most `tol`.

    However small `tol` is, a direction whose spread is only rounding error is cut too.
    """
    sd = deviations(root, divisor, magnitude)
    inverse_sd, constant = reciprocal(sd), sd == 0
    standard = root * (inverse_sd / np.sqrt(divisor))
    logdet = 2 * float(np.log(sd[~constant]).sum())
    tol = max(tol, _FACTOR_ROUNDING * len(sd))
    rounding = EPS * magnitude * inverse_sd
    if standard.shape[0] == standard.shape[1]:
        cutoff = max(tol, float(rounding.max()))
        inverse = np.linalg.inv(standard) if np.abs(np.diag(standard)).min() > cutoff else None
        if inverse is not None and np.abs(inverse).max() < 1 / cutoff:
            margin = float(1 / np.linalg.norm(inverse) / cutoff)
            if margin > 1:  # full rank for certain, without the cost of an SVD
                logdet += 2 * float(np.log(np.abs(np.diag(standard))).sum())
                return Whitener(inverse_sd[:, None] * inverse, logdet, constant, constant, margin)
    _, values, directions = np.linalg.svd(standard, full_matrices=False)
    cutoffs = np.maximum(tol, np.sqrt(directions**2 @ rounding**2))
    kept = values > cutoffs
    values, basis = values[kept], directions[kept].T
    aliased = (1 - (basis**2).sum(axis=1) > 1e-8) & ~constant
    logdet += 2 * float(np.log(values).sum())
    margin = float((values / cutoffs[kept]).min(initial=1 / tol))
    return Whitener(inverse_sd[:, None] * basis / values, logdet, constant, aliased, margin)


def exhausts(whitener: AnyWhitener, df: float) -> bool:
    """Whether the predictors are more than rows with `df` degrees of freedom can support."""
    if isinstance(whitener, ShrunkWhitener):
        return False
    # Only fractional weights can leave fewer degrees of freedom than the rank.
    return whitener.rank > df or (whitener.rank == df and bool(whitener.aliased.any()))


def shrink(root: Array, divisor: float, sd: Array, amount: float) -> ShrunkWhitener:
    """Whiten (1 - amount) S + amount c diag(sd²), c the mean of S's variances in units of `sd`."""
    inverse_sd = reciprocal(sd)
    standard = root * (inverse_sd / np.sqrt(divisor))
    _, values, directions = np.linalg.svd(standard, full_matrices=False)
    floor = amount * (values**2).sum() / np.count_nonzero(sd)
    excess = np.log1p((1 - amount) * values**2 / floor)
    logdet = float(excess.sum() + np.log(floor * sd[sd > 0] ** 2).sum())
    return ShrunkWhitener(inverse_sd / np.sqrt(floor), directions, -np.expm1(-excess / 2), logdet)


def ledoit_wolf(standard_root: Array, n: float, fourth: float, p: int) -> float:
    """Ledoit and Wolf's shrinkage, given the sum of the standardised rows' norms to the fourth."""
    gram = standard_root @ standard_root.T / n  # the covariance's eigenvalues, on the short side
    squares = float((gram**2).sum())
    distance = squares - np.trace(gram) ** 2 / p
    noise = (fourth / n - squares) / n
    return float(np.clip(noise / distance, 0, 1)) if distance > p * EPS * squares else 0.0

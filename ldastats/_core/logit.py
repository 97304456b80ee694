"""The multinomial logit by Newton-Raphson, with the first class as the baseline.

Matrices of probabilities are classes x rows. Coefficients are stacked class by class.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import log_softmax

from ldastats._core.rows import EPS, Array, blocks, in_threads

_DECREMENT = 1e-14  # about twice the log-likelihood still to be gained
_HALVINGS = 40
_LEAST_CURVATURE = 1e-4
_THREADED_COEFFICIENTS = 1000


@dataclass(frozen=True)
class LogitFit:
    """Coefficients, (K - 1) x columns, their information matrix, and every iterate on the way."""

    beta: Array
    information: Array
    converged: bool
    loglikes: Array
    path: Array

    @property
    def may_be_separated(self) -> bool:
        """False proves that the estimate exists.

        Along a separating direction the curvature is at most the Newton decrement times the
        largest squared margin, which on whitened rows is far below this bound.
        """
        return not self.converged or np.linalg.eigvalsh(self.information)[0] < _LEAST_CURVATURE


@dataclass(frozen=True)
class _Point:
    """Coefficients, with the log probabilities and the log-likelihood that they give."""

    beta: Array
    log_probabilities: Array
    loglike: float


@dataclass(frozen=True)
class _Likelihood:
    """The log-likelihood of weighted rows in classes, and its derivatives."""

    rows: Array
    codes: Array
    weights: Array

    def at(self, beta: Array) -> _Point:
        """Its value at some coefficients."""
        scores = np.vstack([np.zeros(len(self.rows)), beta @ self.rows.T])
        log_probabilities = log_softmax(scores, axis=0)
        own = log_probabilities[self.codes, np.arange(len(self.rows))]
        return _Point(beta, log_probabilities, self.weights @ own)

    def derivatives(self, point: _Point) -> tuple[Array, Array]:
        """The gradient and the information matrix."""
        probabilities = np.exp(point.log_probabilities[1:])
        complements = -np.expm1(point.log_probabilities[1:])  # 1 - p, accurate where p is near 1
        is_own_class = self.codes == np.arange(1, len(probabilities) + 1)[:, None]
        errors = np.where(is_own_class, complements, -probabilities) * self.weights
        gradient = (errors @ self.rows).ravel()
        return gradient, self._information(probabilities, complements)

    def _information(self, probabilities: Array, complements: Array) -> Array:
        equation_count = len(probabilities)
        row_count, width = self.rows.shape
        size = equation_count * width

        def work(run: Iterator[slice]) -> Array:
            information = np.zeros((size, size))
            # The blocks of a class with itself are summed apart, since p - p² would cancel.
            diagonal_blocks = np.zeros((size, width))
            for rows in run:
                block = np.multiply(self.rows[rows].T, np.sqrt(self.weights[rows]), order="C")
                by_class = probabilities[:, None, rows] * block
                stacked = by_class.reshape(size, -1)
                information -= stacked @ stacked.T
                stacked.reshape(by_class.shape)[...] *= complements[:, None, rows]
                diagonal_blocks += stacked @ block.T
            for start in range(0, size, width):
                own = slice(start, start + width)
                information[own, own] = diagonal_blocks[own]
            return information

        # Each thread holds a whole information matrix, so a large one is left to BLAS's threads.
        if size > _THREADED_COEFFICIENTS:
            return work(blocks(row_count, size))
        return reduce(np.add, in_threads(work, row_count, size))

    def advance(self, point: _Point, step: Array) -> _Point | None:
        """Take the step, halved until it loses no more than rounding. None if it always does."""
        acceptable = point.loglike - 64 * EPS * abs(point.loglike)
        for _ in range(_HALVINGS):
            trial = self.at(point.beta + step.reshape(point.beta.shape))
            if trial.loglike >= acceptable:
                return trial
            step = step / 2
        return None


def _newton_step(gradient: Array, information: Array) -> Array:
    """Solve for the step, with a floor on the curvature, which separation takes to zero."""
    curvatures, directions = np.linalg.eigh(information)
    curvatures = np.maximum(curvatures, EPS * curvatures[-1])
    return directions @ (gradient @ directions / curvatures)


def newton(
    rows: Array,
    codes: Array,
    class_count: int,
    weights: Array,
    maxiter: int,
    start: Array | None = None,
) -> LogitFit:
    """Maximise the likelihood of `rows`, whose first column is 1, from `start` or no slopes."""
    likelihood = _Likelihood(rows, codes, weights)
    if start is None:
        counts = np.bincount(codes, weights, class_count)
        start = np.zeros((class_count - 1, rows.shape[1]))
        start[:, 0] = np.log(counts[1:] / counts[0])
    point = likelihood.at(start)
    gradient, information = likelihood.derivatives(point)
    path = [point.beta]
    loglikes = [point.loglike]
    converged = False
    while len(path) <= maxiter and not converged:
        step = _newton_step(gradient, information)
        converged = bool(gradient @ step < _DECREMENT * max(weights.mean(), 1))
        next_point = likelihood.advance(point, step)
        if next_point is None:
            break
        point = next_point
        path.append(point.beta)
        loglikes.append(point.loglike)
        gradient, information = likelihood.derivatives(point)
    return LogitFit(point.beta, information, converged, np.array(loglikes), np.array(path))

"""The multinomial logit by Newton-Raphson, with the first class as the baseline.

Matrices of probabilities are classes x rows. Coefficients are stacked class by class.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial, reduce

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import log_softmax

from ldastats._core.factoring import cholesky, newton_step, plus_diagonal
from ldastats._core.rows import EPS, Array, blocks, in_threads
from ldastats._progress import progress

_DECREMENT = 1e-14  # about twice the log-likelihood still to be gained
_NEARLY_DONE = 1e-9
_STALLED_STEPS = 4
_HALVINGS = 40
# A product of smaller probabilities is subnormal, and arithmetic on those is slow.
_LEAST_LOG = -200
_LEAST_CURVATURE = 1e-4
_THREADED_COEFFICIENTS = 1000
_MANY_CLASSES = 50
_MOST_ITERATIONS = 200
_STEP_TOLERANCE = 1e-2


@dataclass(frozen=True)
class LogitFit:
    """Coefficients, (K - 1) x columns, and every iterate on the way.

    It has their information matrix if it converged.
    """

    beta: Array
    information: Array | None
    loglikes: Array
    path: Array
    ran_out_of_steps: bool

    @property
    def converged(self) -> bool:
        """Whether there was nothing left to gain."""
        return self.information is not None

    @property
    def may_be_separated(self) -> bool:
        """False proves that the estimate exists.

        Along a separating direction the curvature is at most the Newton decrement times the
        largest squared margin, which on whitened rows is far below this bound.
        """
        if self.information is None:
            return True
        return cholesky(plus_diagonal(self.information, -_LEAST_CURVATURE)) is None


@dataclass(frozen=True)
class _Point:
    """Coefficients, with the log probabilities and the log-likelihood that they give."""

    beta: Array
    log_probabilities: Array
    loglike: float

    @cached_property
    def probabilities(self) -> Array:
        """The probabilities themselves."""
        return np.exp(np.maximum(self.log_probabilities, _LEAST_LOG))

    @cached_property
    def complements(self) -> Array:
        """1 less each of the `probabilities`, accurate where those are near 1."""
        return -np.expm1(self.log_probabilities)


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

    def gradient(self, point: _Point) -> Array:
        """Its first derivatives."""
        is_own_class = self.codes == np.arange(len(point.beta) + 1)[:, None]
        errors = np.where(is_own_class, point.complements, -point.probabilities) * self.weights
        return (errors[1:] @ self.rows).ravel()

    def information_times(self, point: _Point, vector: Array) -> Array:
        """The information matrix times a vector, without the matrix."""
        moves = np.vstack([np.zeros(self.rows.shape[1]), vector.reshape(point.beta.shape)])
        changes = moves @ self.rows.T
        # Measured from the row's own class, they do not cancel where its probability is near 1.
        changes -= changes[self.codes, np.arange(len(self.rows))]
        changes -= np.einsum("kr,kr->r", point.probabilities, changes)
        changes *= point.probabilities
        return (changes[1:] @ (self.weights[:, None] * self.rows)).ravel()

    def class_blocks(self, point: _Point) -> Array:
        """K x columns x columns: the information of each class with itself, kept invertible."""
        curvatures = point.probabilities * point.complements * self.weights
        own = np.array([(self.rows.T * each) @ self.rows for each in curvatures])
        return own + EPS * own.max() * len(own) * np.eye(self.rows.shape[1])

    def information(self, point: _Point) -> Array:
        """Its second derivatives, with their signs changed."""
        probabilities = point.probabilities[1:]
        complements = point.complements[1:]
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


def _step_by_iteration(likelihood: _Likelihood, point: _Point, gradient: Array) -> Array | None:
    """Newton's step by conjugate gradients, unless they fail. Their work grows only as K does."""
    inverses = np.linalg.inv(likelihood.class_blocks(point))

    def class_by_class(vector: Array) -> Array:
        """The step if each class, the first included, could move without affecting the others."""
        others = vector.reshape(point.beta.shape)
        moves = np.einsum("kij,kj->ki", inverses, np.vstack([-others.sum(axis=0), others]))
        return (moves[1:] - moves[0]).ravel()

    shape = (len(gradient), len(gradient))
    step, has_failed = cg(
        LinearOperator(shape, partial(likelihood.information_times, point), dtype=float),
        gradient,
        rtol=_STEP_TOLERANCE,
        maxiter=_MOST_ITERATIONS,
        M=LinearOperator(shape, class_by_class, dtype=float),
    )
    return None if has_failed or gradient @ step <= 0 else step


class _Steps:
    """Newton's steps. With many classes they are found by iteration, for as long as that works."""

    def __init__(self, likelihood: _Likelihood, class_count: int) -> None:
        self._likelihood = likelihood
        self._iterates = class_count >= _MANY_CLASSES

    def at(self, point: _Point, gradient: Array) -> Array:
        """The step from a point."""
        if self._iterates:
            step = _step_by_iteration(self._likelihood, point, gradient)
            if step is not None:
                return step
            self._iterates = False
        return newton_step(self._likelihood.information(point), gradient)


def _has_stalled(decrements: list[float]) -> bool:
    """Whether next to nothing is left to gain, and rounding keeps the steps from gaining it.

    Under separation each step should take away about two thirds of what is left.
    """
    recent = decrements[-_STALLED_STEPS:]
    is_small = len(recent) == _STALLED_STEPS and max(recent) < _NEARLY_DONE
    return is_small and recent[-1] > recent[0] / 4


def information(rows: Array, codes: Array, weights: Array, beta: Array) -> Array:
    """The information matrix of `rows` at these coefficients."""
    likelihood = _Likelihood(rows, codes, weights)
    return likelihood.information(likelihood.at(beta))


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
    steps = _Steps(likelihood, class_count)
    path = [point.beta]
    loglikes = [point.loglike]
    decrements: list[float] = []
    converged = False
    with progress("Newton's steps") as advance:
        while len(path) <= maxiter and not converged and not _has_stalled(decrements):
            gradient = likelihood.gradient(point)
            step = steps.at(point, gradient)
            decrements.append(float(gradient @ step / max(weights.mean(), 1)))
            converged = decrements[-1] < _DECREMENT
            next_point = likelihood.advance(point, step)
            if next_point is None:
                break
            point = next_point
            path.append(point.beta)
            loglikes.append(point.loglike)
            advance(1)
    information = likelihood.information(point) if converged else None
    ran_out_of_steps = not converged and len(path) > maxiter
    return LogitFit(point.beta, information, np.array(loglikes), np.array(path), ran_out_of_steps)

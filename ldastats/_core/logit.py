"""The multinomial logit by Newton-Raphson, with the first class as the baseline."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.special import log_softmax

from ldastats._core.rows import EPS, Array, blocks, in_threads

_DECREMENT = 1e-14  # about twice the log-likelihood still to be gained
_HALVINGS = 40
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
        return not self.converged or np.linalg.eigvalsh(self.information)[0] < 1e-4


def _log_probabilities(z: Array, beta: Array) -> Array:
    return log_softmax(np.vstack([np.zeros(len(z)), beta @ z.T]), axis=0)


def _derivatives(z: Array, codes: Array, weights: Array, logp: Array) -> tuple[Array, Array]:
    """The gradient and the information for the stacked coefficients."""
    m, q = len(logp) - 1, z.shape[1]
    p = np.exp(logp[1:])
    rest = -np.expm1(logp[1:])  # 1 - p, accurate where p is near 1
    errors = np.where(codes == np.arange(1, m + 1)[:, None], rest, -p) * weights

    def work(run: Iterator[slice]) -> Array:
        total, own = np.zeros((m * q, m * q)), np.zeros((m * q, q))
        for rows in run:
            block = np.multiply(z[rows].T, np.sqrt(weights[rows]), order="C")
            stacked = (p[:, None, rows] * block).reshape(m * q, -1)
            total -= stacked @ stacked.T
            stacked.reshape(m, q, -1)[...] *= rest[:, None, rows]
            own += stacked @ block.T
        for at in range(0, m * q, q):
            total[at : at + q, at : at + q] = own[at : at + q]
        return total

    # Each thread holds a whole information matrix, so a large one is left to BLAS's own threads.
    small = m * q <= _THREADED_COEFFICIENTS
    parts = in_threads(work, len(z), m * q) if small else [work(blocks(len(z), m * q))]
    information = reduce(np.add, parts)
    return (errors @ z).ravel(), information


def newton(z: Array, codes: Array, k: int, weights: Array, maxiter: int) -> LogitFit:
    """Maximise the likelihood of rows `z`, whose first column is 1, halving any step that fails."""
    own = (codes, np.arange(len(z)))
    counts = np.bincount(codes, weights, k)
    beta = np.zeros((k - 1, z.shape[1]))
    beta[:, 0] = np.log(counts[1:] / counts[0])
    logp = _log_probabilities(z, beta)
    loglikes, path, converged = [weights @ logp[own]], [beta], False
    gradient, information = _derivatives(z, codes, weights, logp)
    while len(path) <= maxiter and not converged:
        values, vectors = np.linalg.eigh(information)
        step = vectors @ (gradient @ vectors / np.maximum(values, EPS * values[-1]))
        converged = gradient @ step < _DECREMENT * max(weights.mean(), 1)
        for _ in range(_HALVINGS):
            trial = beta + step.reshape(beta.shape)
            logp = _log_probabilities(z, trial)
            loglike = weights @ logp[own]
            if loglike >= loglikes[-1] - 64 * EPS * abs(loglikes[-1]):
                break
            step /= 2
        else:
            break
        beta = trial
        loglikes.append(loglike)
        path.append(beta)
        gradient, information = _derivatives(z, codes, weights, logp)
    return LogitFit(beta, information, bool(converged), np.array(loglikes), np.array(path))

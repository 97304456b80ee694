"""Complete and quasi-complete separation of classes, found by linear programming.

A separating direction gives every row's own class a score at least as high as each other
class's, and a higher one somewhere. Along it the likelihood rises for ever (Albert and Anderson).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ldastats._core.rows import Array
from ldastats.exceptions import UnavailableError

_SLACK = 1e-9
_STRICT = 1e-6
_BATCH = 2000


@dataclass(frozen=True)
class Separation:
    """K x K marks of the pairs separated at all and completely, and a direction that does it."""

    partly: Array
    completely: Array
    direction: Array


def _margins(z: Array, codes: Array, direction: Array) -> Array:
    scores = z @ direction.T
    return scores[np.arange(len(z)), codes, None] - scores


def _constraints(z: Array, codes: Array, k: int, marked: Array) -> sparse.csr_array:
    """For each marked (row, class), the linear function of the direction that is its margin."""
    rows, rivals = np.nonzero(marked)
    q = z.shape[1]
    owners = codes[rows].astype(
        np.intp
    )  # class codes may be int8, which the product would overflow
    columns = np.hstack([group[:, None] * q + np.arange(q) for group in (owners, rivals)])
    values = np.hstack([z[rows], -z[rows]])
    starts = np.arange(len(rows) + 1) * 2 * q
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=(len(rows), k * q))


def _widest(z: Array, codes: Array, wanted: Array, active: Array) -> Array:
    """Maximise the `wanted` margins with none negative, adding broken constraints to `active`."""
    k = wanted.shape[1]
    pull = -wanted.astype(float)
    pull[np.arange(len(z)), codes] = wanted.sum(axis=1)
    gain = (pull.T @ z).ravel()
    while True:
        rows = _constraints(z, codes, k, active)
        solution = linprog(
            -gain / max(np.abs(gain).max(), 1),
            A_ub=-rows,
            b_ub=np.zeros(rows.shape[0]),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": _SLACK},
        )
        if not solution.success:
            raise UnavailableError(
                f"The test for separation failed: {solution.message}",
                "Use fewer predictors, or LDA.",
            )
        direction = solution.x.reshape(k, -1)
        margins = np.where(active, 0, _margins(z, codes, direction)).ravel()
        broken = np.flatnonzero(margins < -_SLACK)
        if not len(broken):
            return direction
        active.flat[broken[np.argsort(margins[broken])[:_BATCH]]] = True


def separate(z: Array, codes: Array, k: int, guess: Array | None = None) -> Separation:
    """Find every separated pair of classes among whitened rows `z`, whose first column is 1.

    A `guess`, K x columns, that puts every row in its own class is proof enough, and spares
    linear programs that take minutes with hundreds of coefficients.
    """
    member = codes[:, None] == np.arange(k)
    if guess is not None and guess.any():
        direction = guess / np.abs(guess).max()
        if (_margins(z, codes, direction)[~member] > _STRICT).all():
            return Separation(~np.eye(k, dtype=bool), ~np.eye(k, dtype=bool), direction)
    undecided, active = ~member, ~member
    active[np.arange(len(z)) % (active.sum() // _BATCH + 1) > 0] = False
    total = np.zeros((k, z.shape[1]))
    while undecided.any():  # separating directions add, so gather them until none is left
        direction = _widest(z, codes, undecided, active)
        strict = undecided & (_margins(z, codes, direction) > _STRICT)
        if not strict.any():
            break
        undecided &= ~strict
        total += direction
    partly, tied = member.T @ (~member & ~undecided), member.T @ undecided
    return Separation(partly | partly.T, ~(tied | tied.T | np.eye(k, dtype=bool)), total)

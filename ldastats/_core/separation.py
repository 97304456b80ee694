"""Complete and quasi-complete separation of classes, found by linear programming.

A separating direction gives every row's own class a score at least as high as each other
class's, and a higher one somewhere. Along it the likelihood rises for ever (Albert and Anderson).
A row's margin over a class is its own class's score less that one's. Marks are rows x classes.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ldastats._core.rows import Array
from ldastats.exceptions import UnavailableError

_SLACK = 1e-9  # a margin this far below zero still counts as a tie
_STRICT = 1e-6  # a margin above this is more than a tie
_BATCH = 2000  # constraints given to the solver at a time; few of a tall table's ever bind


@dataclass(frozen=True)
class Separation:
    """K x K marks of the pairs separated at all and completely, and a direction that does it."""

    partly: Array
    completely: Array
    direction: Array


def _margins(rows: Array, codes: Array, direction: Array) -> Array:
    """Each row's margin over each class."""
    scores = rows @ direction.T
    own_scores = scores[np.arange(len(rows)), codes, None]
    return own_scores - scores


def _constraints(rows: Array, codes: Array, marked: Array) -> sparse.csr_array:
    """For each marked (row, class), the linear function of the direction that is its margin."""
    positions, rivals = np.nonzero(marked)
    width = rows.shape[1]
    owners = codes[positions].astype(np.intp)  # codes may be int8, which the product would overflow
    own_columns = owners[:, None] * width + np.arange(width)
    rival_columns = rivals[:, None] * width + np.arange(width)
    columns = np.hstack([own_columns, rival_columns])
    values = np.hstack([rows[positions], -rows[positions]])
    starts = np.arange(len(positions) + 1) * 2 * width
    shape = (len(positions), marked.shape[1] * width)
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), shape=shape)


def _sum_of_margins(rows: Array, codes: Array, marked: Array) -> Array:
    """The linear function of the direction that is the sum of the marked margins."""
    multiples = -marked.astype(float)
    multiples[np.arange(len(rows)), codes] = marked.sum(axis=1)
    return (multiples.T @ rows).ravel()


def _widest(rows: Array, codes: Array, wanted: Array, active: Array) -> Array:
    """Maximise the `wanted` margins with none negative, adding broken constraints to `active`."""
    gain = _sum_of_margins(rows, codes, wanted)
    objective = -gain / max(np.abs(gain).max(), 1)
    while True:
        constraints = _constraints(rows, codes, active)
        solution = linprog(
            objective,
            A_ub=-constraints,
            b_ub=np.zeros(constraints.shape[0]),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": _SLACK},
        )
        if not solution.success:
            raise UnavailableError(
                f"The test for separation failed: {solution.message}.",
                "Use fewer predictors, or LDA.",
            )
        direction = solution.x.reshape(wanted.shape[1], -1)
        unchecked = np.where(active, 0, _margins(rows, codes, direction)).ravel()
        broken = np.flatnonzero(unchecked < -_SLACK)
        if not len(broken):
            return direction
        worst_first = broken[np.argsort(unchecked[broken])]
        active.flat[worst_first[:_BATCH]] = True


def separate(rows: Array, codes: Array, class_count: int, guess: Array | None = None) -> Separation:
    """Find every separated pair of classes among whitened `rows`, whose first column is 1.

    A `guess`, K x columns, that puts every row in its own class is proof enough, and spares
    linear programs that take minutes with hundreds of coefficients.
    """
    is_own = codes[:, None] == np.arange(class_count)
    is_pair = ~np.eye(class_count, dtype=bool)
    if guess is not None and guess.any():
        direction = guess / np.abs(guess).max()
        if (_margins(rows, codes, direction)[~is_own] > _STRICT).all():
            return Separation(is_pair, is_pair.copy(), direction)

    undecided = ~is_own
    active = ~is_own
    stride = active.sum() // _BATCH + 1
    active[np.arange(len(rows)) % stride > 0] = False
    total_direction = np.zeros((class_count, rows.shape[1]))
    while undecided.any():  # separating directions add, so gather them until none is left
        direction = _widest(rows, codes, undecided, active)
        newly_separated = undecided & (_margins(rows, codes, direction) > _STRICT)
        if not newly_separated.any():
            break
        undecided &= ~newly_separated
        total_direction += direction

    has_separated_row = is_own.T @ (~is_own & ~undecided)
    has_tied_row = is_own.T @ undecided
    partly = has_separated_row | has_separated_row.T
    completely = is_pair & ~has_tied_row & ~has_tied_row.T
    return Separation(partly, completely, total_direction)

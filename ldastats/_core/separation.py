"""Complete and quasi-complete separation of classes, found by linear programming.

A separating direction gives every row's own class a score at least as high as each other
class's, and a higher one somewhere. Along it the likelihood rises for ever (Albert and Anderson).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linprog

from ldastats._core import certificates
from ldastats._core.margins import SLACK, STRICT, Pairs
from ldastats._core.rows import Array
from ldastats._messages import USE_LDA
from ldastats._progress import progress
from ldastats.exceptions import UnavailableError

_MOST_COEFFICIENTS = 500  # a linear program in more would take minutes
_BATCH = 2000  # constraints given to the solver at a time; few of a tall table's ever bind


class Undecided(UnavailableError):
    """The classes are separated or nearly so, and the problem is too large to say which."""


@dataclass(frozen=True)
class Separation:
    """K x K marks of the pairs separated at all and completely, and a direction that does it."""

    partly: Array
    completely: Array
    direction: Array


def _widest(pairs: Pairs, wanted: Array, active: Array) -> Array:
    """Maximise the `wanted` margins with none negative, adding broken constraints to `active`."""
    gain = pairs.sum_of_margins(wanted).ravel()
    objective = -gain / max(np.abs(gain).max(), 1)
    while True:
        constraints = pairs.constraints(active)
        solution = linprog(
            objective,
            A_ub=-constraints,
            b_ub=np.zeros(constraints.shape[0]),
            bounds=(-1, 1),
            options={"primal_feasibility_tolerance": SLACK},
        )
        if not solution.success:
            raise UnavailableError(
                f"The test for separation failed: {solution.message}.",
                USE_LDA,
            )
        direction = solution.x.reshape(wanted.shape[1], -1)
        unchecked = np.where(active, 0, pairs.margins(direction)).ravel()
        broken = np.flatnonzero(unchecked < -SLACK)
        if not len(broken):
            return direction
        worst_first = broken[np.argsort(unchecked[broken])]
        active.flat[worst_first[:_BATCH]] = True


def separate(
    rows: Array,
    codes: Array,
    class_count: int,
    fitted: Array | None = None,
    weights: Array | None = None,
) -> Separation:
    """Find every separated pair of classes among whitened `rows`, whose first column is 1.

    The coefficients of a logit that was `fitted` with these `weights`, K x columns, nearly always
    settle it. That spares linear programs that take minutes with hundreds of coefficients.
    """
    pairs = Pairs(rows, codes, class_count)
    is_own = pairs.is_own
    tied = separated = np.zeros_like(is_own)
    total_direction = np.zeros((class_count, rows.shape[1]))
    if fitted is not None:
        frequencies = np.ones(len(rows)) if weights is None else weights
        tied, separated, total_direction = certificates.decide(pairs, frequencies, fitted)
        if fitted.size > _MOST_COEFFICIENTS and not (is_own | tied | separated).all():
            raise Undecided(
                "No maximum of the likelihood was found: some classes are separated, or so nearly "
                f"that a test of {fitted.size:,} coefficients cannot tell.",
                USE_LDA,
            )

    active = ~is_own
    stride = active.sum() // _BATCH + 1
    active[np.arange(len(rows)) % stride > 0] = False
    with progress("Testing for separation") as advance:
        # Separating directions add, so gather them until none is left.
        while (undecided := ~(is_own | tied | separated)).any():
            direction = _widest(pairs, undecided, active)
            newly_separated = undecided & (pairs.margins(direction) > STRICT)
            if not newly_separated.any():
                break
            separated = separated | newly_separated
            total_direction += direction
            advance(1)

    members = is_own.T.astype(float)
    has_separated_row = members @ separated > 0
    has_tied_row = members @ ~(is_own | separated) > 0
    is_pair = ~np.eye(class_count, dtype=bool)
    partly = has_separated_row | has_separated_row.T
    completely = is_pair & ~has_tied_row & ~has_tied_row.T
    return Separation(partly, completely, total_direction)

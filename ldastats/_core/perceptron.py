"""Rosenblatt's perceptron. Rows are (1, x) scaled to length 1 and signed by their class."""

import numpy as np
from scipy.optimize import nnls

from ldastats._core.rows import Array
from ldastats._progress import progress

_WINDOW = 256  # rows scored at once in the search for the next mistake


def signed_rows(x: Array, codes: Array) -> Array:
    """Rows whose product with the coefficients is positive where they are classified rightly."""
    rows = np.column_stack([np.ones(len(x)), x])
    signs = 2.0 * codes - 1
    return rows * (signs / np.linalg.norm(rows, axis=1))[:, None]


def train(rows: Array, weights: Array, start: Array, limit: int) -> tuple[Array, int]:
    """Cycle through the rows, adding each one that is misclassified: coefficients and updates.

    If the limit is reached, the coefficients are the best of those that ended a pass.
    """
    beta = start.copy()
    updates = 0
    best = start
    fewest_errors = np.inf
    with progress("Updates", limit) as advance:
        while True:
            errors = float(weights @ (rows @ beta <= 0))
            if errors < fewest_errors:
                best = beta.copy()
                fewest_errors = errors
            if not errors or updates >= limit:
                return best, updates
            new_updates = _one_pass(rows, beta, limit - updates)
            if not new_updates:  # the two products rounded a margin of 0 differently
                return beta, updates
            updates += new_updates
            advance(new_updates)


def _one_pass(rows: Array, beta: Array, limit: int) -> int:
    """Add each misclassified row to `beta` in place, at most `limit` times, and count them."""
    position = 0
    updates = 0
    while position < len(rows) and updates < limit:
        is_wrong = rows[position : position + _WINDOW] @ beta <= 0
        first_wrong = int(is_wrong.argmax())
        if is_wrong[first_wrong]:
            beta += rows[position + first_wrong]
            updates += 1
            position += first_wrong + 1
        else:
            position += _WINDOW
    return updates


def update_bound(rows: Array, start: Array, separator: Array) -> float:
    """The least ‖start - β‖² over the β with margin 1, given any one `separator`."""
    if (rows @ start).min() >= 1:
        return 0.0
    bound = np.inf
    for beta in (separator, _nearest_separator(rows, start)):
        if beta is None:
            continue
        margin = (rows @ beta).min()
        if margin > 0:
            bound = min(bound, float(((beta / margin - start) ** 2).sum()))
    return bound


def _nearest_separator(rows: Array, start: Array) -> Array | None:
    """Least-distance programming (Lawson and Hanson). It fails only for a margin near rounding."""
    system = np.vstack([rows.T, 1 - rows @ start])
    target = np.eye(len(system))[-1]
    multipliers, _ = nnls(system, target, maxiter=100 * len(rows))
    residual = system @ multipliers - target
    return start - residual[:-1] / residual[-1] if residual[-1] < 0 else None

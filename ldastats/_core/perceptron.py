"""Rosenblatt's perceptron. Rows are (1, x) scaled to length 1 and signed by their class."""

import numpy as np
from scipy.optimize import nnls

from ldastats._core.rows import Array

_WINDOW = 256


def signed_rows(x: Array, codes: Array) -> Array:
    rows = np.column_stack([np.ones(len(x)), x])
    return rows * ((2.0 * codes - 1) / np.linalg.norm(rows, axis=1))[:, None]


def train(rows: Array, weights: Array, start: Array, limit: int) -> tuple[Array, int]:
    """Cycle through the rows, adding each one that is misclassified: coefficients and updates.

    If the limit is reached, the coefficients are the best of those that ended a pass.
    """
    beta, updates = start.copy(), 0
    best, fewest = start, np.inf
    while True:
        errors = float(weights @ (rows @ beta <= 0))
        if errors < fewest:
            best, fewest = beta.copy(), errors
        if not errors or updates >= limit:
            return best, updates
        at, before = 0, updates
        while at < len(rows) and updates < limit:
            wrong = rows[at : at + _WINDOW] @ beta <= 0
            first = int(wrong.argmax())
            if wrong[first]:
                beta += rows[at + first]
                updates += 1
            at += first + 1 if wrong[first] else _WINDOW
        if updates == before:  # the two products rounded a margin of 0 differently
            return beta, updates


def update_bound(rows: Array, start: Array, separator: Array) -> float:
    """The least ‖start - β‖² over the β with margin 1, given any one `separator`."""
    # Least-distance programming (Lawson and Hanson), which fails only for a margin near rounding.
    system = np.vstack([rows.T, 1 - rows @ start])
    target = np.eye(len(system))[-1]
    residual = system @ nnls(system, target, maxiter=100 * len(rows))[0] - target
    candidates = [separator]
    if residual[-1] < 0:
        candidates.append(start - residual[:-1] / residual[-1])
    margins = [(rows @ beta).min() for beta in candidates]
    scaled = [beta / m for beta, m in zip(candidates, margins, strict=True) if m > 0]
    if (rows @ start).min() >= 1:
        return 0.0
    return min((float(((beta - start) ** 2).sum()) for beta in scaled), default=np.inf)

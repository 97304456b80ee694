"""How LDA's log-odds change when each group of rows is removed, without refitting.

In whitened coordinates the scatter over its divisor is I. Removing a group leaves I - V'V, where V
has a row for each of the group's residuals and one for the move of each class's mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ldastats._core.leave_out import least_slack
from ldastats._core.linear import LinearFit
from ldastats._core.rows import Array, Rows

_BATCH_CELLS = 2**18


def batches(group_of_row: Array, classes: int, width: int) -> Iterator[tuple[Array, Array]]:
    """Groups that have equally many rows, a few at a time, with their groups x rows positions."""
    sizes = np.bincount(group_of_row)
    by_group = np.argsort(group_of_row, kind="stable")
    starts = sizes.cumsum() - sizes
    for size in np.unique(sizes).tolist():
        groups = np.flatnonzero(sizes == size)
        step = max(_BATCH_CELLS // ((size + classes) * max(width, classes)), 1)
        for first in range(0, len(groups), step):
            batch = groups[first : first + step]
            yield batch, by_group[starts[batch, None] + np.arange(size)]


@dataclass(frozen=True)
class Downdate:
    """A fit, and the rows that it was made from. Every class must be in two groups."""

    fit: LinearFit
    counts: Array
    divisor: float
    estimated_priors: bool
    x: Rows
    codes: Array
    weights: Array

    def changes(self, members: Array) -> Array:
        """Groups x classes x (1 + rank): the changes in the log-odds against the first class.

        `members` is groups x rows. A group that nearly holds up a direction by itself gets NaN.
        It works with the changes themselves, since differencing refits would lose digits.
        """
        removed_counts, mean_moves, removed_root = self._removed(members)
        means = self.fit.whitener.apply(self.fit.centred)
        gaps = means - means[0]
        gap_moves = mean_moves - mean_moves[:, :1]
        new_gaps = gaps + gap_moves
        removed_share = removed_counts.sum(axis=1)[:, None, None] / self.divisor
        gained = _gained(removed_root, new_gaps, least_slack(self.fit.whitener))
        slopes = gap_moves - removed_share * new_gaps + (1 - removed_share) * gained

        midpoints = (means + means[0]) / 2
        midpoint_moves = (mean_moves + mean_moves[:, :1]) / 2
        intercepts = -((midpoints + midpoint_moves) * slopes + midpoint_moves * gaps).sum(axis=2)
        if self.estimated_priors:
            log_kept = np.log1p(-removed_counts / self.counts)
            intercepts += log_kept - log_kept[:, :1]
        changes = np.concatenate([intercepts[:, :, None], slopes], axis=2)
        return np.where(removed_share < 1, changes, np.nan)

    def _removed(self, members: Array) -> tuple[Array, Array, Array]:
        """For each group: its weight in each class, the moves of the class means, and V."""
        rows = members.ravel()
        residuals = self.fit.whitened_residuals(self.x[rows], self.codes[rows])
        residuals = residuals.reshape(*members.shape, self.fit.whitener.rank)
        weights = self.weights[members]
        classes = np.arange(len(self.counts))
        weights_by_class = (self.codes[members][:, None] == classes[:, None]) * weights[:, None]
        removed_counts = weights_by_class.sum(axis=2)
        kept_counts = (self.counts - removed_counts)[:, :, None]
        mean_moves = -(weights_by_class @ residuals) / kept_counts
        parts = [np.sqrt(weights)[:, :, None] * residuals, np.sqrt(kept_counts) * mean_moves]
        return removed_counts, mean_moves, np.concatenate(parts, axis=1) / np.sqrt(self.divisor)


def _gained(root: Array, gaps: Array, floor: float) -> Array:
    """For each group, gaps((I - V'V)⁻¹ - I), or NaN if I - V'V has an eigenvalue below `floor`."""
    transposed = root.swapaxes(1, 2)
    # By Woodbury's identity, the system to solve can have the smaller of V's two sizes.
    is_short = root.shape[1] < root.shape[2]
    square = root @ transposed if is_short else transposed @ root
    # The trace bounds the largest eigenvalue, so few groups need theirs found.
    is_doubtful = np.trace(square, axis1=1, axis2=2) >= 1 - floor
    largest = np.linalg.eigvalsh(square[is_doubtful]).max(axis=1, initial=0)
    is_doubtful[is_doubtful] = largest >= 1 - floor
    square[is_doubtful] = 0
    kept = np.eye(square.shape[1]) - square
    columns = gaps.swapaxes(1, 2)
    if is_short:
        gained = transposed @ np.linalg.solve(kept, root @ columns)
    else:
        gained = np.linalg.solve(kept, square @ columns)
    gained[is_doubtful] = np.nan
    return gained.swapaxes(1, 2)

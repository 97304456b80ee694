"""Wilks' lambda and validated accuracy for many labellings of the same rows at once.

The total scatter does not depend on the labels, so the rows are whitened by it once. Let U hold
each class's sum of whitened rows over the root of its count. Then the within scatter is
W = I - U'U, and with the K x K matrix A = I - UU',

    det W = det A        W⁻¹ = I + U'A⁻¹U        W⁻¹U' = U'A⁻¹

Subtracting from I loses digits where a scatter is nearly singular, and rounding decides a tie
between classes. Such a labelling gets NaN, and must be given to the ordinary solver.

Arrays are labellings x classes x rows, or the leading part of that.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np

from ldastats._core.leave_out import inflation
from ldastats._core.moments import accumulate
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import reciprocal, whiten

_LEAST_SLACK = 1e-6  # below this, more than six digits are lost
_LEAST_KEPT_SHARE = 1e-3
_TIE = 1e-10
_SURELY_CUT = 0.1  # of the solver's cut-off
_BLURS_IN_A_TIE = 10


@dataclass(frozen=True, eq=False)
class WhitenedRows:
    """Rows `z`, of which those that are not `held_out` have mean 0 and scatter I.

    A labelling's slack is the least share of that scatter which is left in any direction. Above
    `least_slack`, the ordinary solver keeps the same directions. Where columns depend on others
    only to some digits, it cuts them at another angle, and so may move a row by up to `blur`.
    """

    z: Array
    held_out: Array
    least_slack: float
    blur: float

    @property
    def tie(self) -> float:
        """Results that differ by a smaller share than this may change places in a refit."""
        return max(_TIE, _BLURS_IN_A_TIE * self.blur)

    @cached_property
    def squared_lengths(self) -> Array:
        """Each row's squared norm."""
        return rowdot(self.z, self.z)

    @cached_property
    def columns(self) -> Array:
        """The transpose, in the layout in which it is fastest to multiply by."""
        return np.ascontiguousarray(self.z.T)

    def without(self, held_out: Array) -> "WhitenedRows | None":
        """Whiten again by all but some rows, unless those have nearly all of some direction."""
        removed = self.z[held_out]
        kept = len(self.z) - len(held_out)
        mean = -removed.sum(axis=0) / kept
        scatter = np.eye(len(mean)) - removed.T @ removed - kept * np.outer(mean, mean)
        shares, directions = np.linalg.eigh(scatter)
        if shares[0] < _LEAST_KEPT_SHARE:
            return None
        z = (self.z - mean) @ (directions / np.sqrt(shares))
        return WhitenedRows(z, held_out, self.least_slack / shares[0], self.blur / shares[0])


def whitened_rows(x: Array, held_out: Array, tol: float) -> WhitenedRows:
    """Whiten all the rows by those not held out. `tol` is the solver's cut-off."""
    kept = np.delete(x, held_out, axis=0)
    total = accumulate(kept, np.zeros(len(kept), np.int8), 1)
    whitener = whiten(total.within, 1, total.magnitude * np.sqrt(len(kept)), _SURELY_CUT * tol)
    centred = (x - total.shift) - total.offset
    z = whitener.apply(centred)
    lengths = np.linalg.norm(total.within, axis=0)
    # This bounds the inverse of the least eigenvalue of the predictors' correlation matrix.
    collinearity = float(((lengths * whitener.gain) ** 2).sum())
    least_slack = max(_LEAST_SLACK, 2 * collinearity * tol**2, 1 / whitener.margin**2)
    if not whitener.aliased.any():
        return WhitenedRows(z, held_out, least_slack, 0)
    lost = centred - z @ (whitener.apply(total.within).T @ total.within)
    lost *= reciprocal(np.where(whitener.constant, 0, lengths))
    blur = np.sqrt(collinearity * len(kept) * rowdot(lost, lost).max())
    if blur > _TIE:
        least_slack = max(least_slack, float(2 * np.linalg.norm(lost) / tol) ** 2)
    return WhitenedRows(z, held_out, least_slack, float(blur))


@dataclass(frozen=True)
class Labellings:
    """Labellings x rows of class `codes`."""

    codes: Array
    classes: int
    _pooled: dict[WhitenedRows, "Pooled"] = field(default_factory=dict)

    @cached_property
    def indicators(self) -> Array:
        """1 where the row is in the class."""
        every_class = np.arange(self.classes, dtype=self.codes.dtype)[:, None]
        return (self.codes[:, None, :] == every_class).astype(float)

    @cached_property
    def counts(self) -> Array:
        """The rows in each class."""
        return self.indicators @ np.ones(self.codes.shape[1])

    @cached_property
    def own_cells(self) -> Array:
        """Where each row's own class is in a flattened labellings x classes x rows array."""
        rows = self.codes.shape[1]
        cells = self.own_classes * rows
        cells += np.arange(rows)
        return cells

    @cached_property
    def own_classes(self) -> Array:
        """Where each row's own class is in a flattened labellings x classes array."""
        return self.codes + self.classes * np.arange(len(self.codes))[:, None]

    def pooled(self, rows: WhitenedRows) -> "Pooled":
        """The pooled scatters, which are kept since accuracy and Wilks' lambda both need them."""
        if rows not in self._pooled:
            self._pooled[rows] = Pooled(rows, self)
        return self._pooled[rows]

    def of_rows(self, rows: Array) -> "Labellings":
        """The labels of some rows."""
        return Labellings(self.codes[:, rows], self.classes)

    def sums(self, values: Array, without: Array) -> Array:
        """Each class's sum of the rows of `values`, leaving some out."""
        if len(without):
            values = values.copy()
            values[without] = 0
        sums = self.indicators.reshape(-1, len(values)) @ values
        return sums.reshape(len(self.codes), self.classes, -1)

    def counts_without(self, rows: Array) -> Array:
        """The rows in each class, leaving some out."""
        return self.counts - self.indicators[:, :, rows].sum(axis=2)


def _products(vectors: Array, columns: Array) -> Array:
    """The inner product of each class's vector with each column, as one matrix product."""
    labellings, classes, width = vectors.shape
    return (vectors.reshape(-1, width) @ columns).reshape(labellings, classes, -1)


def _decomposed(scatters: Array, least_slack: float) -> tuple[Array, Array]:
    """Eigenvalues, NaN where they are too small, and a factor F of each inverse FF'."""
    values, vectors = np.linalg.eigh(scatters)
    values[values < least_slack] = np.nan
    return values, vectors / np.sqrt(values)[..., None, :]


class Pooled:
    """The pooled scatter of each labelling: the `eigenvalues` of A, and a `factor` of A⁻¹."""

    def __init__(self, rows: WhitenedRows, labels: Labellings) -> None:
        self.counts = labels.counts_without(rows.held_out)
        # A class whose only row is held out adds nothing to the scatter.
        root_counts = np.sqrt(np.maximum(self.counts, 1))[:, :, None]
        between = labels.sums(rows.z, rows.held_out) / root_counts
        identity = np.eye(labels.classes)
        self.eigenvalues, factor = _decomposed(identity - between @ between.mT, rows.least_slack)
        # W⁻¹ = I + axes'axes, and the class means times W⁻¹ are mixing @ axes.
        self.axes = factor.mT @ between
        self.mixing = factor / root_counts
        self.mean_products = (factor @ factor.mT - identity) / (root_counts * root_counts.mT)

    @property
    def wilks(self) -> Array:
        """det W / det T."""
        return self.eigenvalues.prod(axis=1)

    @property
    def mean_lengths(self) -> Array:
        """m'W⁻¹m of each class mean, as a column."""
        return np.diagonal(self.mean_products, axis1=1, axis2=2)[:, :, None]


def _hits(
    scores: Array, own_scores: Array, labels: Labellings, doubt: Array, unit: float = 1
) -> Array:
    """1 for a row whose own class beats all others, 0 if it does not, and NaN if that is unsure.

    `doubt` is the share by which a score may be wrong, and `unit` is what a log-odds of 1 is worth
    in these scores. It may overwrite the scores.
    """
    scores = np.ascontiguousarray(scores)
    scores.reshape(-1)[labels.own_cells] = -np.inf
    lead = own_scores - scores.max(axis=1)
    # A prior of 0 makes both sides infinite, and the row is then surely wrong.
    is_sure = np.abs(lead) >= doubt * (unit + np.abs(own_scores))
    hits = (lead > 0).astype(float)
    hits[~is_sure] = np.nan
    return hits


class BatchRule(Protocol):
    """A classifier's hits on the rows that it did not see. `log_priors` is labellings x classes."""

    is_by_class: ClassVar[bool]  # whether each class has a covariance of its own

    def leave_one_out(self, rows: WhitenedRows, labels: Labellings, log_priors: Array) -> Array:
        """The accuracy of each labelling, when each row is scored without itself."""

    def held_out_hits(self, rows: WhitenedRows, labels: Labellings, log_priors: Array) -> Array:
        """Labellings x held-out rows: 1, 0 or NaN."""


@dataclass(frozen=True)
class LinearBatch:
    """LDA. The divisor of its scatter is the rows, less `spent` for each class."""

    spent: int
    is_by_class: ClassVar[bool] = False

    def leave_one_out(self, rows: WhitenedRows, labels: Labellings, log_priors: Array) -> Array:
        pooled = labels.pooled(rows)
        on_axes = _products(pooled.axes, rows.columns)
        # All these inner products are under W⁻¹, and u is a row z less the mean of its class.
        z_z = rows.squared_lengths + np.einsum("bkn,bkn->bn", on_axes, on_axes)
        z_mean = pooled.mixing @ on_axes
        u_z = z_z - z_mean.take(labels.own_cells)
        u_gap = np.matmul(pooled.mean_products, labels.indicators, out=on_axes)
        u_gap -= z_mean
        u_gap += u_z[:, None, :]  # u'(z - mean)
        u_u = u_gap.take(labels.own_cells)

        stretch = inflation(pooled.counts).take(labels.own_classes)
        row_slack = 1 - stretch * u_u
        slack = row_slack * pooled.eigenvalues[:, :1]
        row_slack[slack < rows.least_slack] = np.nan
        growth = stretch / row_slack

        # A score is (log prior - D²/2) / divisor, less the part z'z that all classes share.
        divisor = len(rows.z) - 1 - self.spent * labels.classes
        scores = np.square(u_gap, out=u_gap)
        scores *= (growth / -2)[:, None, :]
        scores += z_mean
        scores += log_priors[:, :, None] / divisor - pooled.mean_lengths / 2
        own_scores = (log_priors / divisor).take(labels.own_classes)
        own_scores += (z_z - stretch * growth * u_u) / 2
        hits = _hits(scores, own_scores, labels, rows.tie / np.abs(slack), 1 / divisor)
        if pooled.counts.min() > 1:
            return hits.mean(axis=1)
        # As in the ordinary leave-one-out, the only row of a class is not scored.
        return hits.mean(axis=1, where=~np.isnan(stretch))

    def held_out_hits(self, rows: WhitenedRows, labels: Labellings, log_priors: Array) -> Array:
        pooled = Pooled(rows, labels)
        divisor = len(rows.z) - len(rows.held_out) - self.spent * labels.classes
        z_mean = _products(pooled.mixing @ pooled.axes, rows.z[rows.held_out].T)
        scores = log_priors[:, :, None] + divisor * (z_mean - pooled.mean_lengths / 2)
        held_out = labels.of_rows(rows.held_out)
        doubt = rows.tie / pooled.eigenvalues[:, :1]
        return _hits(scores, scores.take(held_out.own_cells), held_out, doubt)


class _ByClass:
    """Each class's own scatter, and the squared `distances` under it of the rows `scored`."""

    def __init__(self, rows: WhitenedRows, labels: Labellings, scored: Array | slice) -> None:
        z = rows.z
        width = z.shape[1]
        outer_products = (z[:, :, None] * z[:, None, :]).reshape(len(z), -1)
        self.counts = labels.counts_without(rows.held_out)
        sums = labels.sums(z, rows.held_out)[..., None]
        means = sums / self.counts[..., None, None]
        squares = labels.sums(outer_products, rows.held_out).reshape(*sums.shape[:3], width)
        eigenvalues, factors = _decomposed(squares - sums * means.mT, rows.least_slack)
        self.slack = eigenvalues.min(axis=(1, 2))[:, None]
        self.logdets = np.log(eigenvalues).sum(axis=2)
        inverses = factors @ factors.mT
        slopes = inverses @ means
        self.distances = _products(inverses.reshape(*sums.shape[:2], -1), outer_products[scored].T)
        self.distances -= 2 * _products(slopes[..., 0], z[scored].T)
        self.distances += (slopes * means).sum(axis=2)
        self.width = width

    def constants(self, divisors: Array, log_priors: Array) -> Array:
        """Each class's score at its own mean."""
        return log_priors - (self.logdets - self.width * np.log(divisors)) / 2

    def scores(self, divisors: Array, log_priors: Array) -> Array:
        """The plug-in scores."""
        constants = self.constants(divisors, log_priors)
        return constants[:, :, None] - divisors[:, :, None] / 2 * self.distances


@dataclass(frozen=True)
class QuadraticBatch:
    """QDA. The divisor of a class's scatter is its rows, less `spent`."""

    spent: int
    is_by_class: ClassVar[bool] = True

    def leave_one_out(self, rows: WhitenedRows, labels: Labellings, log_priors: Array) -> Array:
        classes = _ByClass(rows, labels, slice(None))
        divisors = classes.counts - self.spent
        own_distances = classes.distances.take(labels.own_cells)
        stretch = inflation(classes.counts).take(labels.own_classes)
        row_slack = 1 - stretch * own_distances
        slack = row_slack * classes.slack
        row_slack[slack < rows.least_slack] = np.nan
        own_divisors = (divisors - 1).take(labels.own_classes)
        own_scores = classes.constants(divisors - 1, log_priors).take(labels.own_classes)
        own_scores -= (
            np.log(row_slack) + own_divisors * stretch**2 * own_distances / row_slack
        ) / 2
        scores = classes.scores(divisors, log_priors)
        return _hits(scores, own_scores, labels, rows.tie / np.abs(slack)).mean(axis=1)

    def held_out_hits(self, rows: WhitenedRows, labels: Labellings, log_priors: Array) -> Array:
        classes = _ByClass(rows, labels, rows.held_out)
        scores = classes.scores(classes.counts - self.spent, log_priors)
        held_out = labels.of_rows(rows.held_out)
        return _hits(scores, scores.take(held_out.own_cells), held_out, rows.tie / classes.slack)


def accuracy(
    rule: BatchRule, folds: Sequence[WhitenedRows], labels: Labellings, log_priors: Array
) -> Array:
    """Each labelling's accuracy. A single fold, with nothing held out, is leave-one-out."""
    with np.errstate(invalid="ignore", divide="ignore"):
        if len(folds) == 1:
            return rule.leave_one_out(folds[0], labels, log_priors)
        hits = np.hstack([rule.held_out_hits(fold, labels, log_priors) for fold in folds])
        # As in the ordinary validation, the only row of a class is not scored.
        is_scored = labels.counts.take(labels.own_classes) > 1
        held_out = np.concatenate([fold.held_out for fold in folds])
        return hits.mean(axis=1, where=is_scored[:, held_out])

"""Every sum over the rows that the summary of an ordinary LDA needs, taken in one pass.

The two confusion tables, the kurtosis, the jackknife, and Box's and Welch and James's tests would
otherwise each read the rows, and most would whiten them. The totals are the same, and whatever this
pass cannot give exactly is left for its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from ldastats._core.leave_out import LinearLeaveOut
from ldastats._core.linear import Scorer
from ldastats._core.moments import safe_root, take
from ldastats._core.rows import EPS, Array, in_threads, rowdot
from ldastats._data.sample import Sample
from ldastats.fitting.training import (
    FOURTH_POWERS_TOTAL,
    LEAVE_ONE_OUT_TOTAL,
    LOG_DETERMINANTS_TOTAL,
    TRAINING_TOTAL,
    VARIANCES_TOTAL,
    WELCH_JAMES_TOTAL,
    Training,
)
from ldastats.inference.assumptions import welch_james
from ldastats.inference.confusion import count
from ldastats.inference.decisions import UNSCORED, Rule
from ldastats.inference.row_jackknife import LinearJackknife, TermSums

_MOST_SCATTER_CELLS = 2**23
_CLEAR_OF_ROUNDING = 1e5
_ROWS_OF_A_CLASS = 400  # in a block, so that each class's cross-product runs at full speed


@dataclass(frozen=True)
class _Sums:
    """The cells of both confusion tables, the fourth powers, any scatters, and any jackknife."""

    training: Array
    left_out: Array
    fourth: Array
    scatters: Array
    changes: TermSums | None

    def __add__(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.training + other.training,
            self.left_out + other.left_out,
            self.fourth + other.fourth,
            self.scatters + other.scatters,
            self.changes and other.changes and self.changes + other.changes,
        )


@dataclass(frozen=True)
class OnePass:
    """The pass, for a fit with the unbiased covariance whose plug-in rule is `score`."""

    training: Training
    score: Scorer
    leave_out: LinearLeaveOut
    magnitude: Array
    jackknife: LinearJackknife | None
    baseline: int

    def totals(self) -> dict[str, Array]:
        """The totals by name, for `Totals` to keep."""
        sums = self.training.source.total("The summary", self._of_part)
        totals = {TRAINING_TOTAL: sums.training, FOURTH_POWERS_TOTAL: sums.fourth}
        if not sums.left_out[:, UNSCORED].any():  # such a row needs a refit
            totals[LEAVE_ONE_OUT_TOTAL] = sums.left_out
        logdets = self._logdets(sums.scatters) if len(sums.scatters) else None
        if logdets is not None:
            counts = self.training.counts
            means = self.leave_out.whitener.apply(self.leave_out.fit.centred)
            covariances = sums.scatters / (counts - 1)[:, None, None]
            totals[LOG_DETERMINANTS_TOTAL] = logdets
            totals[WELCH_JAMES_TOTAL] = welch_james(means, covariances, counts)
        if self.jackknife is not None and sums.changes is not None:
            totals[VARIANCES_TOTAL] = self.jackknife.variances_from(sums.changes, [self.baseline])[
                0
            ]
        return totals

    def _logdets(self, scatters: Array) -> Array | None:
        """Of each class's whitened covariance, unless a cross-product is too coarse for one."""
        rounding = EPS * self.magnitude @ np.abs(self.leave_out.whitener.matrix)
        logdets = []
        for scatter, rows in zip(scatters, self.training.counts, strict=True):
            covariance = scatter / (rows - 1)
            root = safe_root(covariance)
            if root is None or (np.sqrt(np.diag(covariance)) < _CLEAR_OF_ROUNDING * rounding).any():
                return None
            logdets.append(2 * np.log(np.diag(root)).sum())
        return np.array(logdets)

    def _no_sums(self) -> _Sums:
        counts = self.training.counts
        classes = len(counts)
        rank = self.leave_out.whitener.rank
        has_scatters = (counts > rank).all() and classes * rank**2 <= _MOST_SCATTER_CELLS
        training, left_out = np.zeros((2, classes, classes + 2))
        scatters = np.zeros((classes if has_scatters else 0, rank, rank))
        changes = None if self.jackknife is None else self.jackknife.no_sums([self.baseline])
        return _Sums(training, left_out, np.zeros(()), scatters, changes)

    def _of_part(self, part: Sample) -> _Sums:
        def work(run: Iterator[slice]) -> _Sums:
            sums = self._no_sums()
            with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
                for rows in run:
                    codes = part.codes[rows]
                    self._add(sums, part.x[rows], codes, take(part.weights, rows))
            return sums

        row_count, width = part.x.shape
        height = _ROWS_OF_A_CLASS * part.k
        return reduce(add, in_threads(work, row_count, max(width, part.k), height))

    def _add(self, sums: _Sums, block: Array, codes: Array, weights: Array | None) -> None:
        classes = len(sums.training)
        decide = Rule().decide
        sums.training[...] += count(codes, decide(self.score(block)), weights, classes)

        residuals = self.leave_out.fit.whitened_residuals(block, codes)
        lengths = rowdot(residuals, residuals)
        left_out = decide(self.leave_out.of_residuals(residuals, lengths, codes))
        sums.left_out[...] += count(codes, left_out, weights, classes)
        sums.fourth[...] += lengths.dot(lengths if weights is None else weights * lengths)
        if self.jackknife is not None and sums.changes is not None:
            self.jackknife.add(sums.changes, [self.baseline], residuals, lengths, codes, weights)

        if len(sums.scatters):
            if weights is not None:
                residuals *= np.sqrt(weights[:, None])
            _add_scatters(sums.scatters, residuals, codes)


def _add_scatters(scatters: Array, residuals: Array, codes: Array) -> None:
    """Add the cross-product of each class's residuals to its scatter."""
    by_class = np.argsort(codes, kind="stable")
    ordered = residuals.take(by_class, axis=0)
    edges = np.searchsorted(codes, np.arange(len(scatters) + 1), sorter=by_class)
    for code in np.flatnonzero(np.diff(edges)):
        members = ordered[edges[code] : edges[code + 1]]
        scatters[code] += members.T.dot(members)

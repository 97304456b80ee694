"""Each row's class scores under the fit that leaves it out, mostly without refitting.

Removing a row with residual u from a class of n takes n/(n - 1) uu' from the scatter, so the
Sherman-Morrison identity gives the new distances. `slack` is the share of the scatter's
determinant that survives: near 0 the row alone holds up a direction, and must be refitted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from ldastats._core.linear import LinearFit, log_prior
from ldastats._core.moments import Moments, accumulate, side_by_side, unfactored
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array, Rows, Subset, rowdot
from ldastats._core.whiten import AnyWhitener, Whitener

# Takes a block of rows and their classes to class scores; NaN marks a row that needs a refit.
LeaveOut = Callable[[Array, Array], Array]
# Takes rows, their classes, and the positions of pairs of them from different classes to the scores
# of each pair's first row under the fit without both. NaN marks a pair that cannot be spared.
LeavePairOut = Callable[[Array, Array, Array, Array], Array]


def least_slack(whitener: AnyWhitener) -> float:
    """Below this slack the rank may change, or the closed form would lose over five digits."""
    if not isinstance(whitener, Whitener):
        return np.inf  # removing a row also moves the target of shrinkage
    return max(1e-5, 1 / whitener.margin**2)


def inflation(counts: Array) -> Array:
    """n / (n - 1), or NaN for a class that cannot spare a row."""
    return counts / np.where(counts > 1, counts - 1, np.nan)


@dataclass(frozen=True)
class LinearLeaveOut:
    """The closed form for LDA."""

    fit: LinearFit
    counts: Array
    divisor: float
    prior: Array

    @property
    def whitener(self) -> Whitener:
        """The fit's, which is never a shrunk one."""
        assert isinstance(self.fit.whitener, Whitener)
        return self.fit.whitener

    @cached_property
    def _means(self) -> Array:
        return self.whitener.apply(self.fit.centred)

    @cached_property
    def _between_means(self) -> Array:
        return cdist(self._means, self._means, "sqeuclidean")

    def __call__(self, block: Array, codes: Array) -> Array:
        residuals = self.fit.whitened_residuals(block, codes)
        return self.of_residuals(residuals, rowdot(residuals, residuals), codes)

    def of_residuals(self, residuals: Array, lengths: Array, codes: Array) -> Array:
        """The scores, from whitened residuals and their squared lengths."""
        # Matrices here are classes x rows, the layout in which sums over classes are fast.
        divisor = self.divisor
        codes = codes.astype(np.intp)
        own = codes * len(codes) + np.arange(len(codes))
        stretch = inflation(self.counts).take(codes)
        own_cross = stretch * lengths  # the mean of the row's own class moves away from it
        slack = 1 - own_cross / divisor
        slack[slack < least_slack(self.whitener)] = np.nan
        gain = stretch / (divisor * slack)

        along_gaps = self._means.dot(residuals.T)
        np.subtract(along_gaps.take(own), along_gaps, out=along_gaps)  # u'(m_own - m_k)
        cross = lengths + along_gaps  # u'(x - m_k)
        squared = self._between_means.take(codes, axis=1)
        squared += along_gaps
        squared += cross
        cross *= cross
        cross *= gain
        squared += cross
        squared.ravel()[own] = own_cross * (stretch + gain * own_cross)
        squared *= -(divisor - 1) / (2 * divisor)
        squared += log_prior(self.prior)[:, None]
        return squared.T

    def of_pairs(self, x: Array, codes: Array, first: Array, second: Array) -> Array:
        """A `LeavePairOut`, by Woodbury's identity. It needs only inner products."""
        residuals = self.fit.whitened_residuals(x, codes)
        lengths, on_means = rowdot(residuals, residuals), residuals @ self._means.T
        own, other, pairs = codes[first], codes[second], np.arange(len(first))
        own_length, other_length = lengths[first, None], lengths[second, None]
        between = rowdot(residuals[first], residuals[second])[:, None]
        # A gap from a class's new mean is: the mean's gap, plus multiples of the two residuals.
        of_own, of_other = (
            np.ones((len(first), len(self.counts))),
            np.zeros((len(first), len(self.counts))),
        )
        stretch = inflation(self.counts)
        of_own[pairs, own], of_other[pairs, other] = stretch[own], stretch[other] - 1
        own_on_gaps = on_means[first, own][:, None] - on_means[first]
        other_on_gaps = on_means[second, own][:, None] - on_means[second]
        along_own = own_on_gaps + of_own * own_length + of_other * between
        along_other = other_on_gaps + of_own * between + of_other * other_length
        squared = self._between_means[own] + of_own * (own_on_gaps + along_own)
        squared += of_other * (other_on_gaps + along_other)

        own_room = self.divisor / stretch[own, None] - own_length
        other_room = self.divisor / stretch[other, None] - other_length
        determinant = own_room * other_room - between**2
        determinant[~(determinant > least_slack(self.whitener) * self.divisor**2)] = np.nan
        gained = other_room * along_own**2 + own_room * along_other**2
        squared += (gained + 2 * between * along_own * along_other) / determinant
        return np.asarray(log_prior(self.prior) - squared * (self.divisor - 2) / (2 * self.divisor))


def quadratic_pairs(
    fit: QuadraticFit, counts: Array, divisors: Array, prior: Array
) -> LeavePairOut:
    """The same for QDA, in which each row of a pair changes only its own class."""
    without_one = quadratic(fit, counts, divisors, prior)

    def score(x: Array, codes: Array, first: Array, second: Array) -> Array:
        scores = without_one(x, codes)[first]
        for code, whitener in enumerate(fit.whiteners):
            pairs = np.flatnonzero(codes[second] == code)
            whitened = whitener.apply((x - fit.shift[code]) - fit.offset[code])
            removed, df, stretch = whitened[second[pairs]], divisors[code], inflation(counts)[code]
            gaps = whitened[first[pairs]] + (stretch - 1) * removed
            slack = 1 - stretch * rowdot(removed, removed) / df
            slack[~(slack > least_slack(whitener))] = np.nan
            squared = rowdot(gaps, gaps) + stretch * rowdot(gaps, removed) ** 2 / (df * slack)
            logdet = fit.logdets[code] + np.log(slack) + whitener.rank * np.log(df / (df - 1))
            scores[pairs, code] = log_prior(prior)[code] - (squared * (df - 1) / df + logdet) / 2
        return scores

    return score


def quadratic_distances(
    fit: QuadraticFit, counts: Array, divisors: Array, block: Array, codes: Array
) -> tuple[Array, Array]:
    """Squared distances with each row left out of its own class, and each row's slack."""
    own = (np.arange(len(codes)), codes)
    stretch, df = inflation(counts)[codes], divisors[codes]
    floors = np.array([least_slack(whitener) for whitener in fit.whiteners])
    squared = fit.distances(block)
    slack = 1 - stretch * squared[own] / df
    slack[slack < floors[codes]] = np.nan
    squared[own] *= stretch**2 * (df - 1) / (df * slack)
    return squared, slack


def quadratic(fit: QuadraticFit, counts: Array, divisors: Array, prior: Array) -> LeaveOut:
    """The closed form for QDA, in which only the row's own class changes."""
    rank = fit.whiteners[0].rank
    logdets = fit.logdets

    def score(block: Array, codes: Array) -> Array:
        squared, slack = quadratic_distances(fit, counts, divisors, block, codes)
        df = divisors[codes]
        squared[np.arange(len(codes)), codes] += np.log(slack) + rank * np.log(df / (df - 1))
        return log_prior(prior) - (squared + logdets) / 2

    return score


def without_each_part(
    statistics: Callable[[int, int], Moments], count: int, always_kept: Moments | None = None
) -> Iterator[Moments]:
    """For each of `count` parts in order, the statistics of all the others.

    `statistics` takes a range of the parts to theirs. Halving the parts needs only merges, never a
    subtraction, and O(n log n) work in all.
    """

    def joined(others: Moments | None, start: int, stop: int) -> Moments:
        added = statistics(start, stop)
        return added if others is None else others.merge(added)

    def within(start: int, stop: int, others: Moments | None) -> Iterator[Moments]:
        if stop - start == 1:
            assert others is not None
            yield others
            return
        middle = (start + stop) // 2
        yield from within(start, middle, joined(others, middle, stop))
        yield from within(middle, stop, joined(others, start, middle))

    return within(0, count, always_kept)


def without_each(
    x: Rows, codes: Array, class_count: int, weights: Array | None, by_class: bool, targets: Array
) -> Iterator[Moments]:
    """The statistics with one copy of each target row removed, in order."""
    if not len(targets):
        return
    if x.shape[0] < x.shape[1]:
        yield from _without_each_wide(x[:], codes, class_count, weights, by_class, targets)
        return

    def statistics(rows: Array, copies: Array | None = None) -> Moments:
        return accumulate(Subset(x, rows), codes[rows], class_count, copies, by_class)

    copies_kept = np.ones(len(codes)) if weights is None else weights.copy()
    copies_kept[targets] -= 1
    kept = np.flatnonzero(copies_kept)
    yield from without_each_part(
        lambda start, stop: statistics(targets[start:stop]),
        len(targets),
        statistics(kept, copies_kept[kept]),
    )


def _without_each_wide(
    x: Array, codes: Array, class_count: int, weights: Array | None, by_class: bool, targets: Array
) -> Iterator[Moments]:
    """Wide rows are their own best factor, so only the target's class is centred again."""
    copies = np.ones(len(codes)) if weights is None else weights

    def of_class(code: int, copies: Array) -> Moments:
        rows = np.flatnonzero((codes == code) & (copies > 0))
        one_class = np.zeros(len(rows), np.int8)
        return unfactored(x[rows], one_class, 1, None if weights is None else copies[rows], False)

    whole_classes = [of_class(code, copies) for code in range(class_count)]
    for row in targets:
        copies_kept = copies.copy()
        copies_kept[row] -= 1
        classes = list(whole_classes)
        classes[codes[row]] = of_class(codes[row], copies_kept)
        moments = side_by_side(classes)
        yield moments if by_class else replace(moments, roots=(np.vstack(moments.roots),))

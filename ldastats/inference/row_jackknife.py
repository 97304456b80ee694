"""The covariance of linear log-odds from the jackknife that deletes one row at a time.

No row is refitted. A row of whole weight loses one copy, and a row of fractional weight goes whole.
The changes themselves are worked out, since differencing refits would lose log10(n) digits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ldastats._core import logit
from ldastats._core.leave_out import least_slack
from ldastats._core.linear import LinearFit
from ldastats._core.moments import class_sums, take
from ldastats._core.rows import Array, blocks, in_threads, rowdot
from ldastats._core.rules import LinearRule
from ldastats._core.whiten import Whitener
from ldastats._data.sample import Sample, Source
from ldastats._data.schema import Schema
from ldastats._progress import progress

_NEGLIGIBLE = 1e-6  # a term's share of the direction that one row holds up


def _removed_and_copies(schema: Schema, weights: Array) -> tuple[Array, Array]:
    """For each row, the weight that one deletion takes, and the number of such deletions."""
    ones = np.ones(len(weights))
    return (ones, weights) if schema.whole_weights else (weights, ones)


class _Changes(NamedTuple):
    """What deleting each row does to each class's linear score, as classes x rows.

    With u the row's whitened residual, a class's slopes move by its `along` times u, and its
    intercept by its `constant`. All of the score also shrinks by the row's share of the divisor.
    `is_lone` marks the rows that alone hold up a direction, whose changes are taken as 0.
    """

    along: Array
    constant: Array
    is_lone: Array


@dataclass(frozen=True)
class TermSums:
    """Sums of the changes in each term of each class: squared against each base, and by stratum.

    `lone` is how much of a direction that one row holds up lies along each slope.
    """

    squares: Array
    by_stratum: Array
    lone: Array

    def __add__(self, other: "TermSums") -> "TermSums":
        return TermSums(
            self.squares + other.squares, self.by_stratum + other.by_stratum, self.lone + other.lone
        )


@dataclass(frozen=True)
class LinearJackknife:
    """For LDA. If the priors were given, the rows are deleted within classes."""

    fit: LinearFit
    schema: Schema
    divisor: float
    estimated_priors: bool

    @property
    def _whitener(self) -> Whitener:
        assert isinstance(self.fit.whitener, Whitener)
        return self.fit.whitener

    @cached_property
    def _means(self) -> Array:
        return self._whitener.apply(self.fit.centred)

    @cached_property
    def _stratum_sizes(self) -> Array:
        counts = self.schema.counts * self.schema.worth
        return counts.sum(keepdims=True) if self.estimated_priors else counts

    def _strata(self, codes: Array) -> Array:
        return np.zeros(len(codes), np.intp) if self.estimated_priors else codes.astype(np.intp)

    def _changes(self, residuals: Array, lengths: Array, codes: Array, removed: Array) -> _Changes:
        own = codes.astype(np.intp) * len(codes) + np.arange(len(codes))
        with np.errstate(divide="ignore", invalid="ignore"):
            mean_move = removed / (self.schema.counts.take(codes) - removed)
            pull = removed * (1 + mean_move) / self.divisor
            slack = 1 - pull * lengths
        is_lone = ~(slack > least_slack(self._whitener))
        mean_move[is_lone], pull[is_lone], slack[is_lone] = 0, 0, 1
        kept = 1 - removed / self.divisor
        # By Sherman and Morrison, the inverse covariance gains a multiple of the residual's square.
        products = self._means.dot(residuals.T)
        own_product = products.take(own)
        products.ravel()[own] -= mean_move * lengths
        along = products * (pull * kept / slack)
        constant = np.multiply(products, along, out=products)
        constant *= -0.5
        along.ravel()[own] -= kept * mean_move
        of_own_mean = kept * mean_move * (own_product - mean_move * lengths / 2)
        constant.ravel()[own] += of_own_mean - self.estimated_priors * np.log1p(mean_move)
        return _Changes(along, constant, is_lone)

    def whole(self, source: Source) -> Array:
        """The covariance of the coefficients on (1, whitened x): K x terms x K x terms."""
        strata = len(self._stratum_sizes)
        shape = (len(self._means) - 1, self._whitener.rank + 1)
        totals = source.total("The jackknife", self._cross_products)
        sums, counts, products = totals[:strata, 1:], totals[:strata, :1], totals[strata:, 1:]
        values = (products - sums.T @ (sums / counts)).reshape(shape * 2)
        return np.pad(values, [(1, 0), (0, 0)] * 2)

    def _cross_products(self, part: Sample) -> Array:
        """For each stratum its deletions and the sum of their changes, above the cross-product."""
        means, sizes = self._means, self._stratum_sizes
        scores = np.column_stack([-rowdot(means, means) / 2, means])
        size = (len(means) - 1) * scores.shape[1]
        sums = np.zeros((len(sizes), 1 + size))
        products = np.zeros((size, size))
        removed, copies = _removed_and_copies(self.schema, part.frequencies)
        with progress("Jackknife", len(part.codes)) as advance:
            for rows in blocks(len(part.codes), 2 * size):
                codes, strata = part.codes[rows], self._strata(part.codes[rows])
                residuals = self.fit.whitened_residuals(part.x[rows], codes)
                each = self._changes(residuals, rowdot(residuals, residuals), codes, removed[rows])
                changes = np.multiply.outer(-removed[rows] / self.divisor, scores[1:] - scores[0])
                changes[:, :, 0] += (each.constant[1:] - each.constant[0]).T
                changes[:, :, 1:] += (each.along[1:] - each.along[0]).T[:, :, None] * residuals[
                    :, None
                ]
                flat = changes.reshape(len(codes), -1) * np.sqrt(1 - 1 / sizes[strata, None])
                sums[:, 0] += np.bincount(strata, copies[rows], len(sizes))
                sums[:, 1:] += class_sums(flat, strata, copies[rows], len(sizes))
                weighted = np.sqrt(copies[rows, None]) * flat
                products += weighted.T @ weighted
                advance(len(codes))
        return np.vstack([sums, np.pad(products, [(0, 0), (1, 0)])])

    def variances(self, source: Source, bases: Sequence[int]) -> Array:
        """Bases x terms x K: the variances alone, at the cost of a fit. Weights must be whole."""

        def of_part(part: Sample) -> TermSums:
            def work(run: Iterator[slice]) -> TermSums:
                sums = self.no_sums(bases)
                for rows in run:
                    codes = part.codes[rows]
                    residuals = self.fit.whitened_residuals(part.x[rows], codes)
                    lengths = rowdot(residuals, residuals)
                    self.add(sums, bases, residuals, lengths, codes, take(part.weights, rows))
                return sums

            width = max(part.x.shape[1], part.k)
            return reduce(TermSums.__add__, in_threads(work, len(part.codes), width))

        return self.variances_from(source.total("The jackknife", of_part), bases)

    def no_sums(self, bases: Sequence[int]) -> TermSums:
        """Those of no rows."""
        shape = (len(self._means), len(self.fit.origin) + 1)
        strata = len(self._stratum_sizes)
        return TermSums(
            np.zeros((len(bases), *shape)), np.zeros((strata, *shape)), np.zeros(shape[1] - 1)
        )

    def add(
        self,
        sums: TermSums,
        bases: Sequence[int],
        residuals: Array,
        lengths: Array,
        codes: Array,
        weights: Array | None,
    ) -> None:
        """Add a block of rows, given their whitened residuals and the squared lengths of those.

        Deleting a row moves every class's slopes along one direction, so each sum is thin.
        """
        along, constant, is_lone = self._changes(residuals, lengths, codes, np.ones(len(codes)))
        directions = residuals @ self._whitener.matrix.T
        constant -= along * directions.dot(self.fit.origin)  # the intercept is at x = 0
        sums.lone[...] += (directions[is_lone] ** 2 / lengths[is_lone, None]).sum(axis=0)
        copies = np.ones(len(codes)) if weights is None else weights
        if self.estimated_priors:
            sums.by_stratum[0, :, 0] += constant.dot(copies)
            sums.by_stratum[0, :, 1:] += (along if weights is None else along * weights).dot(
                directions
            )
        else:
            for code in np.unique(codes):
                members = np.flatnonzero(codes == code)
                sums.by_stratum[code, :, 0] += constant[:, members].dot(copies[members])
                sums.by_stratum[code, :, 1:] += (along[:, members] * copies[members]).dot(
                    directions[members]
                )
        scale = copies * (1 - 1 / self._stratum_sizes).take(self._strata(codes))
        directions *= directions
        for squares, base in zip(sums.squares, bases, strict=True):
            squares[:, 0] += np.square(constant - constant[base]).dot(scale)
            squares[:, 1:] += (np.square(along - along[base]) * scale).dot(directions)

    def variances_from(self, sums: TermSums, bases: Sequence[int]) -> Array:
        """`variances`. A slope that rests on one row has NaN."""
        sizes = self._stratum_sizes
        variances = sums.squares.copy()
        for each, base in zip(variances, bases, strict=True):
            gaps = sums.by_stratum - sums.by_stratum[:, [base]]
            each -= np.einsum("s,skj->kj", (sizes - 1) / sizes**2, gaps**2)
        variances[:, :, 1:][..., sums.lone > _NEGLIGIBLE * self._whitener.gain**2] = np.nan
        return np.maximum(variances, 0).swapaxes(1, 2)


@dataclass(frozen=True)
class LogitRows:
    """A fitted logit beside its rows."""

    affine: LinearRule
    whitener: Whitener
    schema: Schema

    def whitened(self, sample: Sample) -> tuple[Array, Array]:
        """The rows as (1, whitened x), and each class's coefficients on those."""
        x, weights = sample.x[:], sample.frequencies
        rows = np.column_stack([np.ones(len(x)), self.whitener.apply(x - self.affine.origin)])
        # The columns of `rows` are orthogonal, so projecting the scores gives their coefficients.
        return rows, (self.affine.scores(x).T * weights) @ rows / weights.sum()

    def covariance(self, source: Source, *, is_robust: bool) -> Array:
        """That of those coefficients: the inverse information, or by the one-step jackknife."""
        sample = source.sample("The covariance of a logit")
        rows, beta = self.whitened(sample)
        information = logit.information(rows, sample.codes, sample.frequencies, beta[1:])
        inverse = np.linalg.inv(information)
        if is_robust:
            values = inverse @ self._spread_of_steps(sample, rows, beta, inverse) @ inverse
        else:
            values = inverse / self.schema.worth
        return np.pad(values.reshape(beta[1:].shape * 2), [(1, 0), (0, 0)] * 2)

    def _spread_of_steps(self, sample: Sample, rows: Array, beta: Array, inverse: Array) -> Array:
        """The jackknife's spread of the gradient for Newton's first step without each row."""
        others, width = beta[1:].shape
        by_term = inverse.reshape(others, width, -1).swapaxes(0, 1).reshape(width, -1)
        removed, copies = _removed_and_copies(self.schema, sample.frequencies)
        products, total = np.zeros((others * width,) * 2), np.zeros(others * width)

        def steps_without(block: Array, codes: Array, weights: Array) -> Array:
            chances = softmax(block @ beta.T, axis=1)[:, 1:]
            errors = (codes[:, None] == np.arange(1, others + 1)) - chances
            reach = (block @ by_term).reshape(len(block), -1, width)
            leverage = (reach @ (weights[:, None] * block)[:, :, None]).reshape(-1, others, others)
            leverage = chances[:, :, None] * (leverage - chances[:, None] @ leverage)
            errors = np.linalg.solve(np.eye(others) - leverage, errors[:, :, None])
            return np.reshape(weights[:, None, None] * errors * block[:, None], (len(block), -1))

        # A row's leverages take K times the room of its step, so they go in smaller blocks.
        for some in blocks(len(rows), others * width):
            parts = (rows[some], sample.codes[some], removed[some])
            few = blocks(len(parts[0]), others**2 * width)
            steps = np.vstack([steps_without(*(part[each] for part in parts)) for each in few])
            total += copies[some] @ steps
            weighted = np.sqrt(copies[some, None]) * steps
            products += weighted.T @ weighted
        count = copies.sum()
        return (products - np.outer(total, total) / count) * (count - 1) / count

"""The covariance of linear log-odds from the jackknife that deletes one group at a time."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ldastats._core import linear, logit
from ldastats._core.linear import LinearFit
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.rules import total_whitener
from ldastats._core.separation import separate
from ldastats._core.without_groups import Downdate, batches
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats._messages import USE_LDA, listing
from ldastats._progress import progress
from ldastats.exceptions import Option, Text, UnavailableError
from ldastats.inference.row_jackknife import LogitRows

UNDEFINED = "There are no standard errors or p-values: the jackknife over groups is undefined"

_SINGULAR = "a predictor is constant or collinear, or the rows are too few"
_MORE_GROUPS = "Use fewer predictors, or more groups."


def covariance(changes: Iterable[Array], group_count: int) -> Array:
    """(G - 1)/G times the sum of squares, about their mean, of batches of groups x K x terms."""
    total = cross_product = np.zeros(())
    with progress("Jackknife over groups", group_count) as advance:
        for batch in changes:
            flat = batch.reshape(len(batch), -1)
            total = total + flat.sum(axis=0)
            cross_product = cross_product + flat.T @ flat
            advance(len(batch))
    squares = cross_product - np.outer(total, total) / group_count
    return (group_count - 1) / group_count * squares.reshape(batch.shape[1:] * 2)


def _undefined(groups: Groups, group: int, cause: str, remedy: Text) -> UnavailableError:
    label = listing(groups.labels[[group]].tolist())
    problem = f"{UNDEFINED}, since without group {label} {cause}."
    return UnavailableError(problem, remedy, column=groups.labels.name)


def _moments_without(sample: Sample, groups: Groups, group: int) -> Moments:
    return sample.rows(np.flatnonzero(groups.codes != group)).accumulate(by_class=False)


@dataclass(frozen=True)
class LinearRefits:
    """LDA without each group. Priors that were estimated are estimated again."""

    fit: LinearFit
    moments: Moments
    divisor: float
    tol: float
    estimated_priors: bool

    def __call__(self, sample: Sample, groups: Groups) -> Iterator[Array]:
        """Batches of the changes in the coefficients on (1, whitened x)."""
        downdate = Downdate(
            self.fit,
            self.moments.counts,
            self.divisor,
            self.estimated_priors,
            sample.x,
            sample.codes,
            sample.frequencies,
        )
        for batch, members in batches(groups.codes, sample.k, sample.x.shape[1]):
            changes = downdate.changes(members)
            for position in np.flatnonzero(np.isnan(changes).any(axis=(1, 2))):
                changes[position] = self._by_refitting(sample, groups, batch[position])
            yield changes

    def _by_refitting(self, sample: Sample, groups: Groups, group: int) -> Array:
        """The change without a group that the downdate cannot be trusted with."""
        others = _moments_without(sample, groups, group)
        divisor = self.divisor - (self.moments.n - others.n)
        if divisor <= 0 or others.n <= 1:
            raise _undefined(groups, group, _SINGULAR, _MORE_GROUPS)
        whitener = linear.pooled_whitener(others, divisor, self.tol, 0)
        if whitener.rank != self.fit.whitener.rank:
            raise _undefined(groups, group, _SINGULAR, _MORE_GROUPS)
        slopes = whitener.solve(others.centred - others.centred[0])
        whole_slopes = self.fit.whitener.solve(self.fit.centred - self.fit.centred[0])
        return self._whitened(others, slopes) - self._whitened(self.moments, whole_slopes)

    def _whitened(self, moments: Moments, slopes: Array) -> Array:
        """The log-odds that have these means and slopes, in the coordinates of the whole fit."""
        means = (moments.origin - self.fit.origin) + moments.centred
        intercepts = -rowdot((means + means[0]) / 2, slopes.T)
        if self.estimated_priors:
            intercepts += np.log(moments.counts / moments.counts[0])
        root = self.moments.within
        whitened_slopes = (root @ slopes).T @ self.fit.whitener.apply(root) / self.divisor
        return np.column_stack([intercepts, whitened_slopes])


@dataclass(frozen=True)
class LogitRefits:
    """The multinomial logit without each group, each time started from the whole fit."""

    fit: LogitRows
    maxiter: int

    def __call__(self, sample: Sample, groups: Groups) -> Iterator[Array]:
        """For each group, the change in the coefficients on (1, whitened x)."""
        weights = sample.frequencies
        rows, whole = self.fit.whitened(sample)
        for group in range(groups.count):
            kept = groups.codes != group
            codes = sample.codes[kept]
            refit = logit.newton(
                rows[kept], codes, sample.k, weights[kept], self.maxiter, start=whole[1:]
            )
            beta = np.vstack([np.zeros(rows.shape[1]), refit.beta])
            if refit.may_be_separated:
                others = _moments_without(sample, groups, group)
                if total_whitener(others).rank < self.fit.whitener.rank:
                    raise _undefined(groups, group, _SINGULAR, _MORE_GROUPS)
                separation = separate(rows[kept], codes, sample.k, beta, weights[kept])
                if separation is not None and separation.partly.any():
                    cause = "the predictors separate the classes"
                    raise _undefined(groups, group, cause, USE_LDA)
            if not refit.converged:
                remedy = ("Raise ", Option("maxiter"), ".")
                raise _undefined(groups, group, "Newton's method does not converge", remedy)
            yield (beta - whole)[None]

"""The sampling covariance of linear log-odds.

Everything is asked for through functionals `u`, rows of (weight of the intercept, whitened x), so
that no answer needs a p x p matrix that the caller did not ask for.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ldastats._core.leave_out import inflation, least_slack
from ldastats._core.limits import check_dense
from ldastats._core.linear import LinearFit
from ldastats._core.rows import Array, blocks, rowdot
from ldastats._data.frames import name_row
from ldastats._data.sample import Sample, Source
from ldastats.exceptions import Option, UnavailableError


@dataclass(frozen=True)
class NormalTheory:
    """The delta-method covariance under the Gaussian model, from whitened class `means`.

    `stretch` is the fit's divisor over n - K: 1 for "moment", and a little more for "mle".
    """

    means: Array
    counts: Array
    stretch: float
    estimated_priors: bool

    def variances(self, u: Array, base: int) -> Array:
        """Rows x K: the variance of each class's log-odds against `base`."""
        i, k = np.ix_(range(len(u)), range(len(self.counts)))
        return self._entries(u, base, i, i, k, k)

    def joint(self, u: Array, base: int) -> Array:
        """Rows x K x K: the covariance between classes, for each functional."""
        i, k, m = np.ix_(range(len(u)), *[range(len(self.counts))] * 2)
        return self._entries(u, base, i, i, k, m)

    def matrix(self, u: Array, base: int) -> Array:
        """K x rows x K x rows: everything with everything."""
        k, i, m, j = np.ix_(*[range(len(self.counts)), range(len(u))] * 2)
        return self._entries(u, base, i, j, k, m)

    def _entries(self, u: Array, base: int, i: Array, j: Array, k: Array, m: Array) -> Array:
        """The covariance of functional i of class k with functional j of class m."""
        n, a = self.counts, u[:, 0]
        w, d = u[:, 1:] - a[:, None] * self.means[base], self.means - self.means[base]
        ww = rowdot(w, w)[i] if i is j else (w @ w.T)[i, j]
        wd, dd = w @ d.T, (d @ d.T)[k, m]

        def inner(share: float) -> Array:
            """(w_i - share a_i d_k) . (w_j - share a_j d_m)"""
            return ww - share * (a[j] * wd[i, m] + a[i] * wd[j, k]) + share**2 * a[i] * a[j] * dd

        own = (k == m) / n[k]
        from_means = ww / n[base] + own * inner(1)
        from_scatter = dd * inner(0.5) + (wd[i, m] - a[i] * dd / 2) * (wd[j, k] - a[j] * dd / 2)
        from_priors = self.estimated_priors * a[i] * a[j] * (1 / n[base] + own)
        total = self.stretch * from_means + from_scatter / (n.sum() - len(n)) + from_priors
        return total * ((k != base) & (m != base))


@dataclass(frozen=True)
class Dense:
    """A covariance held whole, K x q x K x q, for coefficients on (1, whitened x)."""

    values: Array

    def _against(self, base: int) -> Array:
        half = self.values - self.values[base]
        return half - half[:, :, [base]]

    def variances(self, u: Array, base: int) -> Array:
        values = self._against(base)
        return np.array([rowdot(u @ values[k, :, k], u) for k in range(len(values))]).T

    def joint(self, u: Array, base: int) -> Array:
        return np.einsum("ri,kimj,rj->rkm", u, self._against(base), u, optimize=True)

    def matrix(self, u: Array, base: int) -> Array:
        return np.einsum("ri,kimj,sj->krms", u, self._against(base), u, optimize=True)


Covariance = NormalTheory | Dense


def jackknife(
    source: Source, fit: LinearFit, counts: Array, divisor: float, estimated_priors: bool
) -> Dense:
    """The jackknife covariance with no refits; within classes where the priors were given."""
    k, q = len(counts), fit.whitener.rank + 1
    check_dense("The jackknife covariance", k * q)
    sizes = np.full(k, counts.sum()) if estimated_priors else counts
    compute = partial(_changes, fit, counts, divisor, estimated_priors, (sizes - 1) / sizes)
    totals = source.total("The jackknife", compute)
    sums, gram = totals[:k], totals[k:]
    centre = sums.sum(axis=0, keepdims=True) if estimated_priors else sums
    centre = centre / np.sqrt(sizes[: len(centre), None])
    return Dense((gram - centre.T @ centre).reshape(k, q, k, q))


def _changes(
    fit: LinearFit, counts: Array, divisor: float, priors: bool, factors: Array, part: Sample
) -> Array:
    """How removing each row changes the coefficients: sums by class, above the cross-product."""
    means = fit.whitener.apply(fit.centred)
    k, q = len(counts), means.shape[1] + 1
    totals = np.zeros((k + k * q, k * q))
    for rows in blocks(len(part.codes), 8 * k * q):
        codes, mass = part.codes[rows], part.frequencies[rows, None]
        u = fit.whitener.apply((part.x[rows] - fit.origin) - fit.centred[codes])
        c, member = inflation(counts)[codes], np.eye(k)[codes]
        slack = 1 - c * rowdot(u, u) / divisor
        if len(lone := np.flatnonzero(~(slack > least_slack(fit.whitener)))):
            position = rows.start + lone[0]
            raise UnavailableError(
                f"The jackknife is undefined: without {name_row(part.index, position)}, a class "
                "is empty or a predictor no longer varies.",
                ("Remove that row, or use ", Option("cov_type", "nonrobust"), "."),
                row=part.index[position],
            )
        # Work with the changes themselves: differencing refits would lose log10(n) digits.
        moved = -member[:, :, None] * (u / (counts[codes, None] - 1))[:, None]
        gaps = (means - means[0]) + (moved - moved[:, :1])
        along = np.einsum("rkj,rj->rk", gaps, u) * (c * (divisor - 1) / divisor**2 / slack)[:, None]
        slopes = (moved - moved[:, :1]) - gaps / divisor + along[:, :, None] * u[:, None]
        middle, nudge = (means + means[0]) / 2, (moved + moved[:, :1]) / 2
        const = -((middle + nudge) * slopes + nudge * (means - means[0])).sum(axis=2)
        const -= priors * np.log(c)[:, None] * (member - member[:, :1])
        change = np.concatenate([const[:, :, None], slopes], axis=2).reshape(len(u), -1)
        change *= np.sqrt(factors[codes, None])
        totals += np.hstack([member, change]).T @ (mass * change)
    return totals

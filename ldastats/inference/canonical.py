"""Canonical discriminant analysis and its tests, with classes weighted by size, as in SAS."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.linear import axes
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import Whitener, deviations, exhausts


def f_test(statistic: Array | float, df1: Array | float, df2: Array | float) -> dict[str, Array]:
    """The columns of an F test; missing where no degrees of freedom are left."""
    statistic, df1, df2 = np.broadcast_arrays(*map(np.atleast_1d, (statistic, df1, df2)))
    statistic, df1, df2 = (np.where(df2 > 0, column, np.nan) for column in (statistic, df1, df2))
    return {"F": statistic, "df1": df1, "df2": df2, "p": stats.f.sf(statistic, df1, df2)}


@dataclass(frozen=True)
class Canonical:
    """Tables from the ordinary class statistics and a whitener of W/(n - K)."""

    moments: Moments
    whitener: Whitener
    classes: pd.Index
    names: pd.Index

    @property
    def _sizes(self) -> tuple[int, int, float]:
        """The rank, and the degrees of freedom between and within classes."""
        return self.whitener.rank, len(self.classes) - 1, self.moments.n - len(self.classes)

    def _valid(self, columns: dict[str, Array]) -> dict[str, Array]:
        """Columns that rest on the joint distribution; missing if the rows are too few for it."""
        if not exhausts(self.whitener, self._sizes[2]):
            return columns
        return {name: np.full(len(column), np.nan) for name, column in columns.items()}

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        """Raw coefficients, and the roots of W⁻¹B."""
        moments, df = self.moments, self._sizes[2]
        raw, spread = axes(moments, df, self.whitener, moments.counts / moments.n)
        return raw, spread**2 * moments.n / df

    @property
    def _labels(self) -> pd.Index:
        return pd.Index([f"Can{at + 1}" for at in range(len(self._axes[1]))])

    @property
    def _deviations(self) -> Array:
        """The class means less the grand mean."""
        moments = self.moments
        return moments.centred - moments.counts @ moments.centred / moments.n

    def _factor(self, basis: str) -> tuple[Array, float]:
        """A factor of the "within", "between" or "total" scatter, and SAS's divisor for it."""
        moments, (_, q, df) = self.moments, self._sizes
        divisors = {"within": df, "between": moments.n * q / (q + 1), "total": moments.n - 1}
        return getattr(moments, basis), divisors[basis]

    def _sd(self, basis: str) -> Array:
        return deviations(*self._factor(basis), self.moments.magnitude)

    def correlations(self) -> pd.DataFrame:
        (p, q, _), roots, n = self._sizes, self._axes[1], self.moments.n
        squared = roots / (1 + roots)
        r, rest = np.sqrt(squared), 1 / (1 + roots)
        with np.errstate(divide="ignore", invalid="ignore"):  # Lawley (1959)
            pulls = np.where(np.eye(len(r)), 0, squared / (squared[:, None] - squared)).sum(axis=1)
            adjusted = r - rest / (2 * r * (n - 1)) * (p + q - 2 - squared + 2 * rest * pulls)
        sensible = (np.abs(adjusted) <= 1) & (np.diff(adjusted, prepend=1) <= 0)
        columns = {
            "eigenvalue": roots,
            "proportion": roots / roots.sum(),
            "cumulative": roots.cumsum() / roots.sum(),
            "r": r,
            "r2": squared,
            **self._valid(
                {
                    "adjusted r": np.where(sensible, adjusted, np.nan),
                    "std err": rest / np.sqrt(n - 1),
                }
            ),
        }
        return pd.DataFrame(columns, self._labels)

    def _rao(self, log_wilks: Array, spent: Array) -> dict[str, Array]:
        p, q, df = self._sizes
        a, b = p - spent, q - spent
        plain = a**2 + b**2 <= 5
        t = np.sqrt(np.where(plain, 1, (a**2 * b**2 - 4) / np.where(plain, 1, a**2 + b**2 - 5)))
        df2 = (df - (p - q + 1) / 2) * t - (a * b - 2) / 2
        return f_test(np.expm1(-log_wilks / t) * df2 / (a * b), a * b, df2)

    def dimension_tests(self) -> pd.DataFrame:
        (p, q, df), roots = self._sizes, self._axes[1]
        log_wilks, spent = -np.log1p(roots)[::-1].cumsum()[::-1], np.arange(len(roots))
        chi2, chi2_df = -(df - (p - q + 1) / 2) * log_wilks, (p - spent) * (q - spent)
        bartlett = {"chi2": chi2, "df": chi2_df, "chi2 p": stats.chi2.sf(chi2, chi2_df)}
        columns = {
            "Wilks": np.exp(log_wilks),
            **self._valid(self._rao(log_wilks, spent) | bartlett),
        }
        return pd.DataFrame(columns, self._labels)

    def multivariate_tests(self) -> pd.DataFrame:
        (p, q, df), roots = self._sizes, self._axes[1]
        s, most, n = min(p, q), max(p, q), (df - p - 1) / 2
        log_wilks, pillai = -np.log1p(roots).sum(), (roots / (1 + roots)).sum()
        unexplained = (1 / (1 + roots)).sum() + (s - len(roots))  # s - Pillai, without cancelling
        trace, roy = roots.sum(), roots.max(initial=0)
        if n > 1:  # McKeon's approximation, as in SAS; it has no meaning below this
            # His B - 1, expanded, because B itself rounds to 1 in a large sample.
            excess = (p * q + 2 + 2 * n * (p + q + 1)) / (2 * (2 * n + 1) * (n - 1))
            df2 = 4 + (p * q + 2) / excess
            hotelling = f_test(trace * 2 * n / (df2 - 2) * df2 / (p * q), p * q, df2)
        else:
            hotelling = f_test(trace * 2 * (s * n + 1) / (s**2 * most), p * q, 2 * (s * n + 1))
        left = 2 * n + s + 1
        rows = {
            "Wilks' lambda": (np.exp(log_wilks), self._rao(log_wilks, np.zeros(1))),
            "Pillai's trace": (pillai, f_test(left / most * pillai / unexplained, p * q, s * left)),
            "Hotelling-Lawley trace": (trace, hotelling),
            "Roy's greatest root": (roy, f_test(roy * (df - most + q) / most, most, df - most + q)),
        }
        return pd.concat(
            pd.DataFrame({"value": value, **self._valid(test)}, [name])
            for name, (value, test) in rows.items()
        )

    def raw(self) -> pd.DataFrame:
        raw, moments = self._axes[0], self.moments
        centre = moments.origin + moments.counts @ moments.centred / moments.n
        return pd.DataFrame(
            np.vstack([-centre @ raw, raw]), self.names.insert(0, "const"), self._labels
        )

    def standardized(self, basis: str) -> pd.DataFrame:
        return pd.DataFrame(self._sd(basis)[:, None] * self._axes[0], self.names, self._labels)

    def structure(self, basis: str) -> pd.DataFrame:
        root, divisor = self._factor(basis)
        scores, sd = root @ self._axes[0], self._sd(basis)
        scale = np.outer(
            np.where(sd, sd, np.nan) * np.sqrt(divisor), np.linalg.norm(scores, axis=0)
        )
        return pd.DataFrame(root.T @ scores / scale, self.names, self._labels)

    def centroids(self) -> pd.DataFrame:
        return pd.DataFrame(self._deviations @ self._axes[0], self.classes, self._labels)

    def univariate_tests(self) -> pd.DataFrame:
        _, q, df = self._sizes
        sd = {f"{basis} sd": self._sd(basis) for basis in ("total", "within", "between")}
        within = np.where(sd["within sd"], df * sd["within sd"] ** 2, np.nan)
        ratio = (self.moments.between**2).sum(axis=0) / within
        shares = {"R2": ratio / (1 + ratio), "R2/(1-R2)": ratio, "Wilks": 1 / (1 + ratio)}
        return pd.DataFrame({**sd, **shares, **f_test(ratio * df / q, q, df)}, self.names)

    def removal_tests(self) -> pd.DataFrame:
        (p, q, df), (raw, roots), whitener = self._sizes, self._axes, self.whitener
        precision = np.where(whitener.constant | whitener.aliased, np.nan, whitener.gain**2)
        explained = raw**2 @ (roots / (1 + roots))
        off_axes = np.maximum(precision - rowdot(raw, raw), 0) * (len(roots) < p)
        total_precision = off_axes + raw**2 @ (1 / (1 + roots))
        columns = {
            "partial R2": explained / precision,
            **self._valid(f_test(explained / total_precision * (df - p + 1) / q, q, df - p + 1)),
            "tolerance": 1 / (precision * self._sd("within") ** 2),
            "total tolerance": df / (total_precision * (df + q) * self._sd("total") ** 2),
        }
        return pd.DataFrame(columns, self.names)

    def pairwise_tests(self) -> pd.DataFrame:
        (p, q, df), n = self._sizes, self.moments.counts
        a, b = np.triu_indices(q + 1, 1)
        centroids = self._deviations @ self._axes[0]
        squared = np.concatenate(
            [((centroids[g + 1 :] - centroids[g]) ** 2).sum(axis=1) for g in range(q)]
        )
        statistic = squared / (1 / n[a] + 1 / n[b]) * (df - p + 1) / (df * p)
        pairs = pd.MultiIndex.from_arrays(
            [self.classes[a], self.classes[b]], names=["class", "other"]
        )
        return pd.DataFrame({"D2": squared, **self._valid(f_test(statistic, p, df - p + 1))}, pairs)

"""Canonical discriminant analysis and its tests, with classes weighted by size, as in SAS.

As in the textbooks, p is the rank of the predictors, q is K - 1, and df is n - K. W and B are the
scatter within and between classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import stats

from ldastats._core.linear import axes
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import AnyWhitener, deviations, exhausts
from ldastats.exceptions import Note, UnavailableError

NamedColumns: TypeAlias = dict[str, Array]

OF_INDEPENDENT_ROWS = ("p", "p_holm", "chi2 p", "adjusted r", "std err")


def f_test(statistic: Array | float, df1: Array | float, df2: Array | float) -> NamedColumns:
    """The columns of an F test; missing where no degrees of freedom are left."""
    is_defined = np.atleast_1d(df2) > 0
    columns = np.broadcast_arrays(statistic, df1, df2)
    statistic, df1, df2 = (np.where(is_defined, column, np.nan) for column in columns)
    return {"F": statistic, "df1": df1, "df2": df2, "p": stats.f.sf(statistic, df1, df2)}


def holm(pvalues: Array) -> Array:
    """Holm's adjustment, which bounds the chance that any true hypothesis is rejected."""
    order = np.argsort(pvalues)  # any NaN is last, and is not counted
    remaining = np.count_nonzero(~np.isnan(pvalues)) - np.arange(len(pvalues))
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.minimum(np.maximum.accumulate(remaining * pvalues[order]), 1)
    return adjusted


def _wilks_multiplier(p: int, q: int, df: float) -> float:
    """Bartlett's factor, which makes -log(Wilks' lambda) nearly chi-square."""
    return df - (p - q + 1) / 2


def rao_statistic(
    log_wilks: Array, p: Array, q: Array | int, df: Array | float
) -> tuple[Array, Array, Array]:
    """Rao's F for a Wilks' lambda of p variables and q hypothesis df, with its own two df."""
    df1 = p * q
    denominator = p**2 + q**2 - 5
    has_formula = denominator > 0  # elsewhere lambda itself gives an exact F
    ratio = (df1**2 - 4) / np.where(has_formula, denominator, 1)
    power = np.sqrt(np.where(has_formula, ratio, 1))
    df2 = (df - (p - q + 1) / 2) * power - (df1 - 2) / 2
    return np.expm1(-log_wilks / power) * df2 / df1, df1, df2


def _rao_test(log_wilks: Array, earlier_axes: Array, p: int, q: int, df: float) -> NamedColumns:
    """Rao's F for the Wilks' lambda of the axes that are left after some earlier ones."""
    return f_test(*rao_statistic(log_wilks, p - earlier_axes, q - earlier_axes, df))


def _pillai_test(trace: float, eigenvalues: Array, p: int, q: int, df: float) -> NamedColumns:
    """The F for Pillai's trace."""
    most_axes = min(p, q)
    # This is most_axes - trace, without the cancellation.
    unexplained = (1 / (1 + eigenvalues)).sum() + (most_axes - len(eigenvalues))
    df_per_axis = df - p - 1 + most_axes + 1
    statistic = df_per_axis / max(p, q) * trace / unexplained
    return f_test(statistic, p * q, most_axes * df_per_axis)


def _hotelling_test(trace: float, p: int, q: int, df: float) -> NamedColumns:
    """The F for the Hotelling-Lawley trace: McKeon's where it has a meaning, as in SAS."""
    half_df = (df - p - 1) / 2
    if half_df <= 1:
        most_axes = min(p, q)
        df2 = 2 * (most_axes * half_df + 1)
        return f_test(trace * df2 / (most_axes**2 * max(p, q)), p * q, df2)
    # McKeon's B - 1, expanded, because B itself rounds to 1 in a large sample.
    excess = (p * q + 2 + 2 * half_df * (p + q + 1)) / (2 * (2 * half_df + 1) * (half_df - 1))
    df2 = 4 + (p * q + 2) / excess
    return f_test(trace * 2 * half_df / (df2 - 2) * df2 / (p * q), p * q, df2)


def _roy_test(greatest: float, p: int, q: int, df: float) -> NamedColumns:
    """An upper bound on the F for Roy's greatest root."""
    df1 = max(p, q)
    df2 = df - df1 + q
    return f_test(greatest * df2 / df1, df1, df2)


def _adjusted_correlations(eigenvalues: Array, p: int, q: int, n: float) -> Array:
    """Lawley's (1959) correction for bias; missing where it is out of range or out of order."""
    squared = eigenvalues / (1 + eigenvalues)
    unexplained = 1 / (1 + eigenvalues)
    r = np.sqrt(squared)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = squared / (squared[:, None] - squared)
        from_other_axes = np.where(np.eye(len(r)), 0, ratios).sum(axis=1)
        bracket = p + q - 2 - squared + 2 * unexplained * from_other_axes
        adjusted = r - unexplained / (2 * r * (n - 1)) * bracket
    is_sensible = (np.abs(adjusted) <= 1) & (np.diff(adjusted, prepend=1) <= 0)
    return np.where(is_sensible, adjusted, np.nan)


def _refuse(reason: Note | None) -> None:
    """Raise the reason that a table does not exist, if there is one."""
    if reason is not None:
        raise UnavailableError(reason)


@dataclass(frozen=True)
class Canonical:
    """Tables from the ordinary class statistics and a whitener of W/(n - K).

    A `basis` is the scatter that a table rests on: "within", "between" or "total".

    A whitener of a shrunk covariance still gives axes, and `no_eigenvalues` says why it gives no
    more. A whitener of principal components gives eigenvalues too, and `no_predictor_model` says
    why nothing that needs the predictors' joint distribution follows. `worth` is the schema's.
    """

    moments: Moments
    whitener: AnyWhitener
    classes: pd.Index
    names: pd.Index
    no_eigenvalues: Note | None = None
    no_predictor_model: Note | None = None
    has_independent_rows: bool = True
    has_joint_tests: bool = True
    has_univariate_tests: bool = True
    worth: float = 1.0

    @property
    def _df(self) -> float:
        return self.moments.n - len(self.classes)

    @property
    def _sizes(self) -> tuple[int, int, float]:
        """p, q and the df of tests."""
        df = self.moments.n * self.worth - len(self.classes)
        return self.whitener.rank, len(self.classes) - 1, df

    @cached_property
    def _axes(self) -> tuple[Array, Array]:
        """Raw coefficients, and the eigenvalues of W⁻¹B."""
        shares = self.moments.counts / self.moments.n
        coefficients, spreads = axes(self.moments, self._df, self.whitener, shares)
        return coefficients, spreads**2 * self.moments.n / self._df

    @property
    def _coefficients(self) -> Array:
        return self._axes[0]

    @property
    def _eigenvalues(self) -> Array:
        _refuse(self.no_eigenvalues)
        return self._axes[1]

    @property
    def _axis_names(self) -> pd.Index:
        count = self._coefficients.shape[1]
        return pd.Index([f"Can{number}" for number in range(1, count + 1)])

    @property
    def _centroids(self) -> Array:
        return self.moments.effects @ self._coefficients

    @property
    def has_joint_distribution(self) -> bool:
        """Whether the fit estimates the predictors' whole covariance, as the joint tests assume."""
        is_regularised = self.no_eigenvalues is not None or self.no_predictor_model is not None
        return not is_regularised and not exhausts(self.whitener, self._df)

    def _if_defined(self, columns: NamedColumns) -> NamedColumns:
        """Columns that rest on the theory of the joint tests; missing if that does not hold."""
        return self._if_valid(columns, holds=self.has_joint_tests)

    def _if_valid(self, columns: NamedColumns, *, holds: bool) -> NamedColumns:
        """The columns of a test, as far as it `holds` and the rows are independent."""
        if holds:
            return self._if_independent(columns)
        return {name: np.full(len(column), np.nan) for name, column in columns.items()}

    def _if_independent(self, columns: NamedColumns) -> NamedColumns:
        """The columns, with those that assume independent rows missing if the rows are not."""
        void = () if self.has_independent_rows else OF_INDEPENDENT_ROWS
        return columns | {name: columns[name] * np.nan for name in void if name in columns}

    def _factor(self, basis: str) -> tuple[Array, float]:
        """A factor of a scatter, and SAS's divisor for it."""
        moments = self.moments
        if basis == "within":
            return moments.within, self._df
        if basis == "between":
            class_count = len(self.classes)
            return moments.between, moments.n * (class_count - 1) / class_count
        return np.vstack([moments.within, moments.between]), moments.n - 1

    def _sd(self, basis: str) -> Array:
        root, divisor = self._factor(basis)
        return deviations(root, divisor, self.moments.magnitude)

    def correlations(self) -> pd.DataFrame:
        """Each axis's eigenvalue and canonical correlation."""
        p, q, _ = self._sizes
        n = self.moments.n * self.worth
        eigenvalues = self._eigenvalues
        squared = eigenvalues / (1 + eigenvalues)
        estimates = {
            "eigenvalue": eigenvalues,
            "proportion": eigenvalues / eigenvalues.sum(),
            "cumulative": eigenvalues.cumsum() / eigenvalues.sum(),
            "r": np.sqrt(squared),
            "r2": squared,
        }
        inference = {
            "adjusted r": _adjusted_correlations(eigenvalues, p, q, n),
            "std err": 1 / (1 + eigenvalues) / np.sqrt(n - 1),
        }
        return pd.DataFrame(estimates | self._if_defined(inference), self._axis_names)

    def dimension_tests(self) -> pd.DataFrame:
        """For each axis, the test that it and all later ones are null."""
        p, q, df = self._sizes
        log_wilks = -np.log1p(self._eigenvalues)[::-1].cumsum()[::-1]
        earlier_axes = np.arange(len(log_wilks))
        rao = _rao_test(log_wilks, earlier_axes, p, q, df)
        chi2 = -_wilks_multiplier(p, q, df) * log_wilks
        chi2_df = (p - earlier_axes) * (q - earlier_axes)
        bartlett = {"chi2": chi2, "df": chi2_df, "chi2 p": stats.chi2.sf(chi2, chi2_df)}
        columns = {"Wilks": np.exp(log_wilks), **self._if_defined(rao | bartlett)}
        return pd.DataFrame(columns, self._axis_names)

    def multivariate_tests(self) -> pd.DataFrame:
        """The four tests that the class means are equal."""
        p, q, df = self._sizes
        eigenvalues = self._eigenvalues
        log_wilks = -np.log1p(eigenvalues).sum()
        pillai = (eigenvalues / (1 + eigenvalues)).sum()
        hotelling = eigenvalues.sum()
        roy = eigenvalues.max(initial=0)
        tests = {
            "Wilks' lambda": (np.exp(log_wilks), _rao_test(log_wilks, np.zeros(1), p, q, df)),
            "Pillai's trace": (pillai, _pillai_test(pillai, eigenvalues, p, q, df)),
            "Hotelling-Lawley trace": (hotelling, _hotelling_test(hotelling, p, q, df)),
            "Roy's greatest root": (roy, _roy_test(roy, p, q, df)),
        }
        rows = [
            pd.DataFrame({"value": value, **self._if_defined(test)}, [name])
            for name, (value, test) in tests.items()
        ]
        return pd.concat(rows)

    def raw(self) -> pd.DataFrame:
        """The coefficients, under the constant that centres each axis on the grand mean."""
        constants = -self.moments.grand_mean @ self._coefficients
        values = np.vstack([constants, self._coefficients])
        return pd.DataFrame(values, self.names.insert(0, "const"), self._axis_names)

    def standardized(self, basis: str) -> pd.DataFrame:
        """The coefficients of predictors that are scaled by their sd."""
        values = self._sd(basis)[:, None] * self._coefficients
        return pd.DataFrame(values, self.names, self._axis_names)

    def structure(self, basis: str) -> pd.DataFrame:
        """The correlations of the predictors with the axes."""
        root, divisor = self._factor(basis)
        sd = self._sd(basis)
        scores = root @ self._coefficients
        predictor_norms = np.where(sd, sd, np.nan) * np.sqrt(divisor)
        score_norms = np.linalg.norm(scores, axis=0)
        correlations = root.T @ scores / np.outer(predictor_norms, score_norms)
        return pd.DataFrame(correlations, self.names, self._axis_names)

    def centroids(self) -> pd.DataFrame:
        """The class means on the axes."""
        return pd.DataFrame(self._centroids, self.classes, self._axis_names)

    def univariate_tests(self) -> pd.DataFrame:
        """Each predictor's one-way analysis of variance."""
        _, q, df = self._sizes
        within_sd = self._sd("within")
        within_squares = np.where(within_sd, self._df * within_sd**2, np.nan)
        between_squares = (self.moments.between**2).sum(axis=0)
        ratio = between_squares / within_squares
        columns = {
            "total sd": self._sd("total"),
            "within sd": within_sd,
            "between sd": self._sd("between"),
            "R2": ratio / (1 + ratio),
            "R2/(1-R2)": ratio,
            "Wilks": 1 / (1 + ratio),
            **self._if_valid(f_test(ratio * df / q, q, df), holds=self.has_univariate_tests),
        }
        return pd.DataFrame(columns, self.names)

    def removal_tests(self) -> pd.DataFrame:
        """Each predictor's F-to-remove, and its tolerances, without refitting."""
        _refuse(self.no_predictor_model or self.no_eigenvalues)
        p, q, df = self._sizes
        coefficients, eigenvalues = self._axes
        is_cut = self.whitener.constant | self.whitener.aliased
        # A precision is the diagonal of df W⁻¹, or for the total of df (W + B)⁻¹. They differ
        # only along the axes, so each part is summed apart and nothing cancels.
        within_precision = np.where(is_cut, np.nan, self.whitener.gain**2)
        explained = coefficients**2 @ (eigenvalues / (1 + eigenvalues))
        off_axes = np.maximum(within_precision - rowdot(coefficients, coefficients), 0)
        if len(eigenvalues) >= p:  # the axes span everything, and what is left is rounding
            off_axes = np.where(is_cut, np.nan, 0)
        total_precision = off_axes + coefficients**2 @ (1 / (1 + eigenvalues))
        df2 = df - p + 1
        columns = {
            "partial R2": explained / within_precision,
            **self._if_defined(f_test(explained / total_precision * df2 / q, q, df2)),
            "tolerance": 1 / (within_precision * self._sd("within") ** 2),
            "total tolerance": self._df
            / (total_precision * (self._df + q) * self._sd("total") ** 2),
        }
        return pd.DataFrame(columns, self.names)

    def pairwise_tests(self) -> pd.DataFrame:
        """The squared Mahalanobis distance of each pair of classes, and Hotelling's test of it.

        "p_holm" allows for there being a test of every pair.
        """
        _refuse(self.no_eigenvalues)
        p, q, df = self._sizes
        counts = self.moments.counts
        centroids = self._centroids
        # Class by class, since all the pairs' differences at once may not fit in memory.
        to_later_classes = [
            ((centroids[position + 1 :] - centroids[position]) ** 2).sum(axis=1)
            for position in range(q)
        ]
        squared = np.concatenate(to_later_classes)
        first, second = np.triu_indices(len(self.classes), 1)
        t_squared = squared / (1 / counts[first] + 1 / counts[second])
        df2 = df - p + 1
        test = f_test(t_squared * df2 / (self._df * p), p, df2)
        test["p_holm"] = holm(test["p"])
        labels = [self.classes[first], self.classes[second]]
        pairs = pd.MultiIndex.from_arrays(labels, names=["class", "other"])
        return pd.DataFrame({"D2": squared, **self._if_defined(test)}, pairs)

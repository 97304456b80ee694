"""Coefficient tables, tests and intervals for a model whose log-odds are linear."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.contrast import ContrastResults

from ldastats._checks import check_choice
from ldastats._core.limits import check_dense
from ldastats._core.rows import Array, Rows, map_rows
from ldastats._core.whiten import Whitener
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats._messages import warn_of
from ldastats.exceptions import InferenceWarning, InputError, Note, Option, UnavailableError
from ldastats.inference import contrasts
from ldastats.inference.contrasts import Hypothesis
from ldastats.inference.covariance import Covariance


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of coefficients on (1, whitened x - origin). `known` terms are estimable.

    `of_terms` is a shortcut from a base class to the terms x classes variances against it.
    """

    covariance: Covariance
    origin: Array
    whitener: Whitener
    known: Array
    of_terms: Callable[[int], Array] | None = None

    @property
    def terms(self) -> Array:
        """The functional of each coefficient, the intercept's first."""
        intercept = self.rows(np.zeros((1, len(self.origin))))
        slopes = np.column_stack([np.zeros(len(self.origin)), self.whitener.matrix])
        return np.vstack([intercept, slopes])

    def rows(self, x: Array) -> Array:
        """The functional of the log-odds at each row."""
        return np.column_stack([np.ones(len(x)), self.whitener.apply(x - self.origin)])


def estimable(whitener: Whitener, root: Array, divisor: float, origin: Array) -> Array:
    """Marks the terms that the data determine: the intercept too, if x = 0 is collinear alike."""
    spanned = whitener.apply(origin) @ whitener.apply(root).T @ root / divisor
    scale = np.abs(origin) + np.linalg.norm(root, axis=0) / np.sqrt(divisor)
    intercept = (np.abs(origin - spanned) <= 1e-6 * scale)[whitener.aliased].all()
    return np.append(intercept, ~(whitener.constant | whitener.aliased))


@dataclass(frozen=True)
class LogOdds:
    """The capability of having linear log-odds, with or without standard errors.

    `coefficients` takes a class to the terms x classes log-odds against it. `uncertainty` gives
    their covariance, or is the reason that there is none. Tests use t on `df` degrees of freedom,
    or z if that is infinite, and then an F test takes `df_resid`. `exact_limits` takes alpha and
    the estimable terms to the exact limits of the slopes, if the model has those.

    `without_groups` gives batches of the changes in the coefficients on (1, whitened x) as each
    group is removed. `group_count` is set if the covariance comes from those. `uncertainty` may
    then find that there is none, and raise the reason. `caveats` qualify the standard errors,
    and `cov_type` names their source. `is_blind` marks the terms x classes whose spread in that
    class no resampling of its rows can show.
    """

    coefficients: Callable[[int], Array]
    classes: pd.Index
    terms: pd.Index
    baseline: int
    uncertainty: Callable[[], Uncertainty] | Note
    df: float = np.inf
    df_resid: float = np.nan
    exact_limits: Callable[[float, Array], tuple[Array, Array]] | Note | None = None
    without_groups: Callable[[Sample, Groups], Iterator[Array]] | None = None
    group_count: int | None = None
    caveats: tuple[Note, ...] = ()
    cov_type: str = "nonrobust"
    is_blind: Array | None = None

    def uncertainty_or_reason(self) -> Uncertainty | Note:
        """The covariance, which is computed now if it has not been, or why there is none."""
        if isinstance(self.uncertainty, Note):
            return self.uncertainty
        try:
            return self.uncertainty()
        except UnavailableError as error:
            return error.note

    @property
    def no_inference(self) -> Note | None:
        """Why standard errors would be false, if they would."""
        uncertainty = self.uncertainty_or_reason()
        return uncertainty if isinstance(uncertainty, Note) else None

    @property
    def uses_t(self) -> bool:
        """Whether tests use t and F, rather than z and chi-square."""
        return self.df < np.inf

    def using_t(self, use_t: bool) -> "LogOdds":
        """The same log-odds, tested by t and F or else by z and chi-square."""
        df_resid = self.df if self.uses_t else self.df_resid
        return replace(self, df=df_resid if use_t else np.inf, df_resid=df_resid)

    @property
    def others(self) -> pd.Index:
        """The classes but for the baseline."""
        return self.classes.delete(self.baseline)

    @property
    def _stacked(self) -> pd.MultiIndex:
        levels = [self.others, self.terms]
        codes = np.indices([len(level) for level in levels]).reshape(2, -1)
        return pd.MultiIndex(levels, codes, names=["class", "term"])

    def _uncertainty_or_warning(self) -> Uncertainty | None:
        uncertainty = self.uncertainty_or_reason()
        if isinstance(uncertainty, Note):
            warn_of(InferenceWarning, uncertainty)
            return None
        return uncertainty

    def _errors(self, base: int) -> Array:
        uncertainty = self._uncertainty_or_warning()
        if uncertainty is None:
            return np.full((len(self.terms), len(self.classes)), np.nan)
        of_terms = uncertainty.of_terms or partial(
            uncertainty.covariance.variances, uncertainty.terms
        )
        variances = of_terms(base)
        return np.sqrt(np.where(uncertainty.known[:, None], variances, np.nan))

    def _by_class(self, values: Array) -> pd.DataFrame:
        return pd.DataFrame(np.delete(values, self.baseline, axis=1), self.terms, self.others)

    def params(self) -> pd.DataFrame:
        """Terms x the other classes."""
        return self._by_class(self.coefficients(self.baseline))

    def bse(self) -> pd.DataFrame:
        """The standard errors of `params`."""
        return self._by_class(self._errors(self.baseline))

    def pvalues(self, statistics: Array) -> Array:
        """Two-sided p-values."""
        return 2 * stats.t.sf(np.abs(statistics), self.df)

    def conf_int(self, alpha: float, method: Literal["wald", "exact"]) -> pd.DataFrame:
        """Confidence limits, with a row for each (class, term)."""
        check_choice("method", method, ("wald", "exact"))
        quantile = contrasts.critical_value(alpha, self.df)
        if method == "exact":
            lower, upper = self._exact(alpha)
        else:
            params = self.params().to_numpy()
            margin = quantile * self.bse().to_numpy()
            lower, upper = params - margin, params + margin
        return pd.DataFrame({"lower": lower.T.ravel(), "upper": upper.T.ravel()}, self._stacked)

    def _exact(self, alpha: float) -> tuple[Array, Array]:
        if isinstance(self.exact_limits, Note):
            raise UnavailableError(self.exact_limits)
        if self.exact_limits is None:
            raise UnavailableError(
                "Exact intervals need the Gaussian model of LDA.",
                ("Use ", Option("method", "wald"), "."),
            )
        lower, upper = np.full((2, len(self.terms), len(self.others)), np.nan)
        uncertainty = self._uncertainty_or_warning()
        if uncertainty is not None:
            known = uncertainty.known[1:]
            lower[1:][known], upper[1:][known] = self.exact_limits(alpha, known)
        return lower, upper

    def pair_table(self, position: int, base: int, alpha: float) -> pd.DataFrame:
        """The coefficient table of one class against another."""
        coefficients = self.coefficients(base)[:, position]
        return self.table(coefficients, self._errors(base)[:, position], alpha)

    def table(self, coefficients: Array, errors: Array, alpha: float) -> pd.DataFrame:
        """Coefficients with their tests and intervals, as statsmodels prints them."""
        margin = contrasts.critical_value(alpha, self.df) * errors
        statistic = "t" if self.uses_t else "z"
        columns = {
            "coef": coefficients,
            "std err": errors,
            statistic: coefficients / errors,
            f"P>|{statistic}|": self.pvalues(coefficients / errors),
            "lower": coefficients - margin,
            "upper": coefficients + margin,
        }
        return pd.DataFrame(columns, self.terms)

    def _covariance_of(self, terms: Array) -> Array:
        """The covariance of some terms in every class but the baseline, stacked by class."""
        size = len(terms) * len(self.others)
        check_dense("The covariance of the coefficients", size, 4)
        uncertainty = self._uncertainty_or_warning()
        if uncertainty is None:
            return np.full((size, size), np.nan)
        functionals = np.where(uncertainty.known[:, None], uncertainty.terms, np.nan)[terms]
        whole = uncertainty.covariance.matrix(functionals, self.baseline)
        flat = np.delete(np.delete(whole, self.baseline, 0), self.baseline, 2).reshape(size, size)
        if uncertainty.of_terms is not None:  # which may have put a floor under some variances
            variances = np.delete(uncertainty.of_terms(self.baseline)[terms], self.baseline, axis=1)
            np.fill_diagonal(flat, np.maximum(np.diag(flat), variances.T.ravel()))
        return (flat + flat.T) / 2

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`, indexed by (class, term)."""
        values = self._covariance_of(np.arange(len(self.terms)))
        return pd.DataFrame(values, self._stacked, self._stacked)

    def _restricted(self, hypothesis: Hypothesis) -> tuple[Array, Array, Array]:
        """Rθ, q and the covariance of Rθ, using only the terms that R involves."""
        params = self.params().to_numpy()
        matrix, target = contrasts.restrictions(hypothesis, list(self.others), list(self.terms))
        matrix = matrix.reshape(len(matrix), *params.T.shape)
        if not matrix.any(axis=(1, 2)).all():
            raise InputError("A row of the hypothesis involves no coefficient.", "Remove it.")
        used = np.flatnonzero(matrix.any(axis=(0, 1)))
        matrix = matrix[:, :, used].reshape(len(matrix), -1)
        of_terms = self._covariance_of(used)
        covariance = matrix @ np.nan_to_num(of_terms) @ matrix.T
        is_unknown = (matrix != 0) @ np.isnan(np.diag(of_terms))
        covariance[is_unknown] = np.nan
        # A zero prior makes an intercept infinite, which concerns only the rows that involve it.
        with np.errstate(invalid="ignore"):
            effect = np.where(matrix != 0, matrix * params[used].T.ravel(), 0).sum(axis=1)
        return effect, target, covariance

    def t_test(self, hypothesis: Hypothesis) -> ContrastResults:
        """Test each row of Rθ = q."""
        effect, target, covariance = self._restricted(hypothesis)
        sd = np.sqrt(np.diag(covariance))
        statistic = (effect - target) / sd
        if self.uses_t:
            return ContrastResults(t=statistic, sd=sd, effect=effect, df_denom=self.df)
        return ContrastResults(statistic=statistic, sd=sd, effect=effect, distribution="norm")

    def _check_groups_suffice(self, hypothesis: Hypothesis) -> None:
        """Refuse a joint test on a covariance that is singular, as G refits span only G - 1."""
        if self.group_count is None:
            return
        matrix, _ = contrasts.restrictions(hypothesis, list(self.others), list(self.terms))
        restrictions = np.linalg.matrix_rank(matrix / np.abs(matrix).max(axis=1, keepdims=True))
        if restrictions >= self.group_count:
            raise UnavailableError(
                f"The hypothesis has {restrictions} restrictions, and the jackknife over "
                f"{self.group_count} groups can test at most {self.group_count - 1} together.",
                "Test fewer at a time.",
            )

    def wald_test(
        self, hypothesis: Hypothesis, use_f: bool | None, scalar: bool
    ) -> ContrastResults:
        """Test all the rows of Rθ = q together."""
        effect, target, covariance = self._restricted(hypothesis)
        self._check_groups_suffice(hypothesis)
        chi2, df = contrasts.wald(effect - target, covariance)
        statistic = chi2 if scalar else np.array([[chi2]])
        if self.uses_t if use_f is None else use_f:
            df_denom = self.df if self.uses_t else self.df_resid
            return ContrastResults(F=statistic / df, df_num=df, df_denom=df_denom)
        return ContrastResults(
            statistic=statistic, df_denom=df, distribution="chi2", dist_args=(df,)
        )

    def prediction(self, x: Rows, log_posterior: pd.DataFrame) -> contrasts.Prediction:
        """The log-odds and posteriors of rows `x`, with their standard errors."""
        classes = len(self.classes)
        logs = log_posterior.to_numpy()
        uncertainty = self._uncertainty_or_warning()

        def errors(rows: slice) -> Array:
            if uncertainty is None:
                return np.full((len(logs[rows]), 2 * classes), np.nan)
            functionals = uncertainty.rows(x[rows])
            variances = uncertainty.covariance.variances(functionals, self.baseline)
            times = partial(uncertainty.covariance.times, functionals, self.baseline)
            of_logits = contrasts.logit_variances(logs[rows], variances, times)
            return np.sqrt(np.hstack([variances, of_logits]))

        both = map_rows(errors, len(logs), 2 * classes, max(x.shape[1], 8 * classes))
        logits = map_rows(
            lambda rows: contrasts.each_against_the_rest(logs[rows]), len(logs), classes, classes
        )
        index = log_posterior.index
        with np.errstate(invalid="ignore"):  # two classes with prior 0 have no odds
            log_odds = np.delete(logs, self.baseline, axis=1) - logs[:, [self.baseline]]
        log_odds_se = np.delete(both[:, :classes], self.baseline, axis=1)
        return contrasts.Prediction(
            pd.DataFrame(log_odds, index, self.others, copy=False),
            pd.DataFrame(log_odds_se, index, self.others, copy=False),
            pd.DataFrame(logits, index, self.classes, copy=False),
            pd.DataFrame(both[:, classes:], index, self.classes),
            self.df,
        )

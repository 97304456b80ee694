"""Coefficient tables, tests and intervals for the models whose log-odds are linear."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.contrast import ContrastResults

from ldastats._checks import check_choice
from ldastats._core.limits import check_dense
from ldastats._core.rows import Array, map_rows
from ldastats._core.whiten import Whitener
from ldastats._data.frames import is_lazy
from ldastats._data.priors import class_position
from ldastats._messages import warn_of
from ldastats._render.table import Table
from ldastats.exceptions import InferenceWarning, InputError, Note, Option, UnavailableError
from ldastats.inference import contrasts
from ldastats.inference.covariance import Covariance
from ldastats.models.results import Results

_MOST_TABLES = 6


@dataclass(frozen=True)
class Uncertainty:
    """The covariance of coefficients on (1, whitened x - origin). `known` terms are estimable."""

    covariance: Covariance
    origin: Array
    whitener: Whitener
    known: Array

    @property
    def terms(self) -> Array:
        """The functional of each coefficient, the intercept's first."""
        slopes = np.column_stack([np.zeros(len(self.origin)), self.whitener.matrix])
        return np.vstack([self.rows(np.zeros((1, len(self.origin)))), slopes])

    def rows(self, x: Array) -> Array:
        return np.column_stack([np.ones(len(x)), self.whitener.apply(x - self.origin)])


def estimable(whitener: Whitener, root: Array, divisor: float, origin: Array) -> Array:
    """Marks the terms that the data determine: the intercept too, if x = 0 is collinear alike."""
    spanned = whitener.apply(origin) @ whitener.apply(root).T @ root / divisor
    scale = np.abs(origin) + np.linalg.norm(root, axis=0) / np.sqrt(divisor)
    const = (np.abs(origin - spanned) <= 1e-6 * scale)[whitener.aliased].all()
    return np.append(const, ~(whitener.constant | whitener.aliased))


@dataclass(frozen=True)
class Equation:
    """One class's log-odds against the baseline, in the flat form that `summary_col` takes."""

    params: pd.Series
    bse: pd.Series
    tvalues: pd.Series
    pvalues: pd.Series
    nobs: float
    model: Any
    _df: float

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        margin = contrasts.critical_value(alpha, self._df) * self.bse
        return pd.DataFrame({"lower": self.params - margin, "upper": self.params + margin})


class LogOddsResults(Results):
    """Adds `params` and all that follows from them. A subclass gives the first four members."""

    use_t: ClassVar[bool]

    def _coefficients(self, base: int) -> Array:
        """(p + 1) x K log-odds against class `base`."""
        raise NotImplementedError

    def _uncertainty(self) -> Uncertainty:
        raise NotImplementedError

    @property
    def _no_inference(self) -> Note | None:
        """Why standard errors would be false, if they would."""
        raise NotImplementedError

    @property
    def _df(self) -> float:
        return np.inf

    @property
    def baseline(self) -> Any:
        """The class that `params` sets the others against."""
        return self._schema.classes[self._base]

    @property
    def _terms(self) -> pd.Index:
        return self._names.insert(0, "const")

    @property
    def _stacked(self) -> pd.MultiIndex:
        levels = [self.classes.delete(self._base), self._terms]
        codes = np.indices([len(level) for level in levels]).reshape(2, -1)
        return pd.MultiIndex(levels, codes, names=["class", "term"])

    def _checked(self) -> Uncertainty | None:
        if reason := self._no_inference:
            warn_of(InferenceWarning, reason)
            return None
        return self._uncertainty()

    def _errors(self, base: int) -> Array:
        if (found := self._checked()) is None:
            return np.full((len(self._terms), len(self.classes)), np.nan)
        variances = found.covariance.variances(found.terms, base)
        return np.sqrt(np.where(found.known[:, None], variances, np.nan))

    def _by_class(self, values: Array) -> pd.DataFrame:
        others = self.classes.delete(self._base)
        return pd.DataFrame(np.delete(values, self._base, axis=1), self._terms, others)

    @property
    def params(self) -> pd.DataFrame:
        """Log-odds against the baseline: `const` and the predictors, by each other class."""
        return self._by_class(self._coefficients(self._base))

    @property
    def bse(self) -> pd.DataFrame:
        """Standard errors of `params`; NaN for a term that the data do not determine."""
        return self._by_class(self._errors(self._base))

    @property
    def tvalues(self) -> pd.DataFrame:
        return self.params / self.bse

    @property
    def pvalues(self) -> pd.DataFrame:
        """Two-sided Wald p-values."""
        t = self.tvalues
        return pd.DataFrame(2 * stats.t.sf(t.abs(), self._df), t.index, t.columns)

    def _exact_limits(self, alpha: float) -> tuple[Array, Array]:
        raise UnavailableError(
            "Exact intervals need the Gaussian model of LDA.",
            ("Use ", Option("method", "wald"), "."),
        )

    def conf_int(self, alpha: float = 0.05, *, method: str = "wald") -> pd.DataFrame:
        """Confidence limits, a row for each (class, term).

        ``method="exact"`` is exact in any sample under LDA's Gaussian model. It exists for slopes
        only, so `const` is NaN.
        """
        check_choice("method", method, ("wald", "exact"))
        quantile = contrasts.critical_value(alpha, self._df)
        if method == "exact":
            lower, upper = self._exact_limits(alpha)
        else:
            params, margin = self.params.to_numpy(), quantile * self.bse.to_numpy()
            lower, upper = params - margin, params + margin
        return pd.DataFrame({"lower": lower.T.ravel(), "upper": upper.T.ravel()}, self._stacked)

    def log_odds(self, a: Any, b: Any, *, alpha: float = 0.05) -> pd.DataFrame:
        """The coefficient table of log P(a | x) / P(b | x). Their boundary is where it is 0."""
        at, base = (class_position(label, self._schema.classes, "log_odds") for label in (a, b))
        if at == base:
            raise InputError(f"log_odds needs two different classes, and both are {a!r}.")
        return self._table(self._coefficients(base)[:, at], self._errors(base)[:, at], alpha)

    def _table(self, coef: Array, se: Array, alpha: float) -> pd.DataFrame:
        margin, name = contrasts.critical_value(alpha, self._df) * se, "t" if self.use_t else "z"
        columns = {
            "coef": coef,
            "std err": se,
            name: coef / se,
            f"P>|{name}|": 2 * stats.t.sf(np.abs(coef / se), self._df),
            "lower": coef - margin,
            "upper": coef + margin,
        }
        return pd.DataFrame(columns, self._terms)

    def _covariance_of(self, terms: Array) -> Array:
        """The covariance of some terms in every class but the baseline, stacked by class."""
        size = len(terms) * (len(self.classes) - 1)
        check_dense("The covariance of the coefficients", size, 4)
        if (found := self._checked()) is None:
            return np.full((size, size), np.nan)
        functionals = np.where(found.known[:, None], found.terms, np.nan)[terms]
        whole = found.covariance.matrix(functionals, self._base)
        flat = np.delete(np.delete(whole, self._base, 0), self._base, 2).reshape(size, size)
        return (flat + flat.T) / 2

    def cov_params(self) -> pd.DataFrame:
        """The covariance of `params`, stacked by class and indexed by (class, term)."""
        values = self._covariance_of(np.arange(len(self._terms)))
        return pd.DataFrame(values, self._stacked, self._stacked)

    def _restricted(self, hypothesis: Any) -> tuple[Array, Array, Array]:
        """Rθ, q and the covariance of Rθ, using only the terms that R involves."""
        params = self.params
        matrix, target = contrasts.restrictions(
            hypothesis, list(params.columns), list(params.index)
        )
        matrix = matrix.reshape(len(matrix), *params.T.shape)
        used = np.flatnonzero(matrix.any(axis=(0, 1)))
        if not matrix.any(axis=(1, 2)).all():
            raise InputError("A row of the hypothesis involves no coefficient.", "Remove it.")
        matrix, inner = matrix[:, :, used].reshape(len(matrix), -1), self._covariance_of(used)
        covariance = matrix @ np.nan_to_num(inner) @ matrix.T
        unknown = (matrix != 0) @ np.isnan(np.diag(inner))
        covariance[unknown] = np.nan
        return matrix @ params.to_numpy()[used].T.ravel(), target, covariance

    def t_test(self, r_matrix: Any) -> ContrastResults:
        """Test each row of Rθ = q, as in statsmodels.

        `r_matrix` is R, (R, q), or text such as ``"virginica:x1 = versicolor:x1"``. A term with no
        class stands for that term in every class. θ is in the order of `cov_params`.
        """
        effect, target, covariance = self._restricted(r_matrix)
        sd = np.sqrt(np.diag(covariance))
        if self.use_t:
            return ContrastResults(
                t=(effect - target) / sd, sd=sd, effect=effect, df_denom=self._df
            )
        return ContrastResults(
            statistic=(effect - target) / sd, sd=sd, effect=effect, distribution="norm"
        )

    def wald_test(
        self, r_matrix: Any, *, use_f: bool | None = None, scalar: bool = True
    ) -> ContrastResults:
        """Test all rows of Rθ = q together: by F for LDA and by chi-square for the logit."""
        effect, target, covariance = self._restricted(r_matrix)
        chi2, df = contrasts.wald(effect - target, covariance)
        statistic = chi2 if scalar else np.array([[chi2]])
        if self.use_t if use_f is None else use_f:
            df_denom = self._df if self.use_t else self.nobs - self.params.size
            df_denom = df_denom if df_denom > 0 else np.nan
            return ContrastResults(F=statistic / df, df_num=df, df_denom=df_denom)
        return ContrastResults(
            statistic=statistic, df_denom=df, distribution="chi2", dist_args=(df,)
        )

    def get_prediction(self, exog: Any = None) -> contrasts.Prediction:
        """Log-odds and posteriors with standard errors; `.summary_frame()` adds intervals."""
        if is_lazy(exog):
            raise UnavailableError("get_prediction needs rows in memory.", "Pass exog.compute().")
        design, base, k = self._schema.design, self._base, len(self.classes)
        x = (
            self._source.sample("get_prediction()").x
            if exog is None
            else design.matrix(design.frame(exog))
        )
        frame, found = self.predict(exog, "log_posterior"), self._checked()
        logs = frame.to_numpy()

        def errors(rows: slice) -> Array:
            if found is None:
                return np.full((len(logs[rows]), 2 * k), np.nan)
            joint = found.covariance.joint(found.rows(x[rows]), base)
            own = np.diagonal(joint, axis1=1, axis2=2)
            return np.sqrt(np.hstack([own, contrasts.logit_variances(logs[rows], joint)]))

        se = map_rows(errors, len(logs), 2 * k, max(x.shape[1], 8 * k * k))
        others = self.classes.delete(base)
        return contrasts.Prediction(
            pd.DataFrame(np.delete(logs, base, axis=1) - logs[:, [base]], frame.index, others),
            pd.DataFrame(np.delete(se[:, :k], base, axis=1), frame.index, others),
            pd.DataFrame(contrasts.against_the_rest(logs, range(k)), frame.index, self.classes),
            pd.DataFrame(se[:, k:], frame.index, self.classes),
            self._df,
        )

    def equations(self) -> list[Equation]:
        """Each column of `params` as flat results: ``summary_col([*res.equations(), logit])``."""
        params, bse, t, p = self.params, self.bse, self.tvalues, self.pvalues
        equations = []
        for label in params.columns:
            title = f"{type(self.model).__name__} {label} vs {self.baseline}"
            names = SimpleNamespace(endog_names=title, exog_names=list(self._terms))
            equations.append(
                Equation(params[label], bse[label], t[label], p[label], self.nobs, names, self._df)
            )
        return equations

    def _log_odds_tables(self, notes: list[str], alpha: float) -> list[Table]:
        """A table for each class, or one matrix if there are many classes or no standard errors."""
        params, title = self.params, f"Log-odds against {self.baseline}"
        if reason := self._no_inference:
            notes.append(reason)
            return [Table(title, params, most_rows=20)]
        if params.shape[1] > _MOST_TABLES:
            caption = "log_odds(a, b) gives standard errors, tests and intervals for any pair."
            return [Table(title, params, caption=caption, most_rows=20)]
        tables, bse = [], self.bse
        for label in params.columns:
            frame = self._table(params[label].to_numpy(), bse[label].to_numpy(), alpha)
            statistic, p = frame.columns[2:4]
            rank = np.append(np.inf, frame[statistic].abs().fillna(0)[1:])
            tables.append(
                Table(
                    f"Log-odds of {label} against {self.baseline}",
                    frame,
                    {statistic: ".3f", p: "p"},
                    rank=rank if rank[1:].any() else None,
                    headings={"lower": f"[{alpha / 2:g}", "upper": f"{1 - alpha / 2:g}]"},
                )
            )
        return tables

"""Linear discriminant analysis."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core import leave_out, linear, robust
from ldastats._core.limits import check_dense
from ldastats._core.linear import LinearFit, Scorer
from ldastats._core.moments import Moments, accumulate
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import Whitener, deviations, ledoit_wolf, reciprocal
from ldastats._data.priors import class_position
from ldastats._render.table import Table
from ldastats.exceptions import (
    InferenceWarning,
    InputError,
    RankWarning,
    SeparationWarning,
    UnavailableError,
    check_choice,
    check_whole,
    listing,
    warn,
)
from ldastats.inference import covariance, exact
from ldastats.inference.evaluation import Evaluation
from ldastats.models import gaussian
from ldastats.models.lda_tables import LDATables
from ldastats.models.log_odds import LogOddsResults, Uncertainty, estimable
from ldastats.models.model import Classifier
from ldastats.models.rank import check_within, rank_notes
from ldastats.models.selection import SELECTED, Stepwise, stepwise


@dataclass(frozen=True)
class LinearEstimate:
    """The statistics that the rule rests on; S is their scatter over `divisor`, then shrunk."""

    moments: Moments
    divisor: float
    fit: LinearFit
    shrinkage: float
    separating: bool


class LDA(Classifier):
    """Linear discriminant analysis: Gaussian classes with one covariance. R's ``MASS::lda``.

    Parameters
    ----------
    endog : array-like, n
        The class of each row. Their order is a categorical's own, or else sorted.
    exog : array-like or DataFrame, n x p
        The predictors. Text and categorical columns become dummies; no constant is needed.
    prior : "equal", mapping or sequence, optional
        By label, or in class order. The default is the class shares.
    freq_weights : array-like, n, optional
        How often each row occurs.
    missing : {"raise", "drop"}
        What to do with rows that have a missing value.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> res.svd.round(4).tolist()
    [48.6426, 4.58]
    """

    _has_prior = True

    def fit(
        self,
        *,
        method: str = "moment",
        tol: float = 1e-4,
        cov_type: str = "nonrobust",
        baseline: Any = None,
        shrinkage: float | str | None = None,
        nu: float | None = None,
        seed: int | None = None,
    ) -> "LDAResults":
        """Estimate the class means and their shared covariance S, and solve Ba = λSa.

        Parameters
        ----------
        method : {"moment", "mle", "t", "mve"}
            Divisor n - K; divisor n; or robustly, by the multivariate t with `nu` (5) degrees of
            freedom, or by the minimum volume ellipsoid with `seed` (0).
        tol : float
            A combination of standardised columns whose within-class sd is below this is cut,
            with a warning.
        cov_type : {"nonrobust", "jackknife"}
            Standard errors from normal theory, or valid without it.
        baseline : label, optional
            The class that `params` sets the others against. The default is the first.
        shrinkage : float or "auto", optional
            From 0 to 1: move S this far towards its diagonal. "auto" is Ledoit and Wolf's amount.
        """
        options = gaussian.fit_options(method, tol, nu, seed, shrinkage)
        check_choice("cov_type", cov_type, ("nonrobust", "jackknife"))
        if cov_type == "jackknife" and (shrinkage or method in gaussian.ROBUST):
            raise InputError(
                "There are no standard errors after shrinkage or robust fitting: leave "
                "out cov_type."
            )
        base = 0 if baseline is None else class_position(baseline, self._schema.classes, "baseline")
        notes, k = self._start_notes(), len(self.classes)
        moments = self._source.moments()
        notes += check_within(moments, self._names, self._lenient)
        moments, divisor = self._statistics(moments, options)
        amount = self._shrinkage(moments, shrinkage)
        fit = linear.solve(
            moments, divisor, k if method == "mle" else k - 1, self._prior, tol, amount
        )
        separating = linear.separating_columns(moments, divisor, fit, tol)
        wide = bool(fit.whitener.aliased.any()) and fit.whitener.rank >= moments.n - k
        notes += rank_notes(
            fit.whitener, self._names, wide, "within classes", 'Consider shrinkage="auto".'
        )
        if separating.any() and not wide:
            message = (
                f"Columns {listing(self._names[separating])} together separate the classes: a "
                "combination of them is constant within classes and differs between them. LDA "
                "cannot use it. Check whether they leak the class, or use shrinkage."
            )
            notes.append(warn(message, SeparationWarning))
        if not len(fit.svd):
            message = (
                "The class means do not differ: there are no axes, and the posteriors "
                "equal the priors."
            )
            notes.append(warn(message, SeparationWarning))
        if self._selected:
            notes.append(warn(SELECTED, InferenceWarning))
        estimate = LinearEstimate(moments, divisor, fit, amount, bool(separating.any()))
        results = LDAResults(
            self, options | {"cov_type": cov_type, "baseline": base}, estimate, notes
        )
        if cov_type == "jackknife":
            results._uncertainty()
        return results

    def _statistics(self, moments: Moments, options: dict[str, Any]) -> tuple[Moments, float]:
        """The statistics and the divisor that make MASS's S for each method."""
        n, k, method = moments.n, len(self.classes), options["method"]
        if method not in gaussian.ROBUST:
            return moments, n if method == "mle" else n - k
        rows = gaussian.robust_rows(self, method)
        x = rows.x[:]
        if method == "t":
            nu = options["nu"]
            moments, divisor = robust.student(x, rows.codes, k, rows.weights, nu, options["tol"])
            return moments, divisor * (nu - 2) / nu
        moments = accumulate(x, rows.codes, k)
        residuals = robust.residuals(x, rows.codes, moments)
        good = robust.ellipsoid(residuals, np.random.default_rng(options["seed"]), options["tol"])
        return replace(moments, roots=good.roots), (good.n - 1) * (n - k) / n

    def _shrinkage(self, moments: Moments, shrinkage: Any) -> float:
        if shrinkage != "auto":
            return float(shrinkage or 0)
        inverse_sd = reciprocal(deviations(moments.within, moments.n, moments.magnitude))
        compute = partial(gaussian.standard_fourth_powers, moments, inverse_sd)
        fourth = self._source.total('shrinkage="auto"', compute).sum()
        return ledoit_wolf(
            moments.within * inverse_sd, moments.n, fourth, int(np.count_nonzero(inverse_sd))
        )

    def stepwise(
        self, direction: str = "both", *, enter: float = 0.15, stay: float = 0.15
    ) -> Stepwise:
        """Select predictors on Wilks' lambda, as SAS's PROC STEPDISC does.

        `direction` is "forward", "backward" or "both". A predictor enters if its p-value is below
        `enter`, and is removed if it is above `stay`. Each dummy of a factor stands alone.
        """
        return stepwise(self, direction, enter, stay)


def _refit(
    spent: float, prior: Array, tol: float, shrinkage: float, moments: Moments
) -> Scorer | None:
    if moments.n <= len(prior):
        return None
    return linear.plug_in(linear.solve(moments, moments.n - spent, 1, prior, tol, shrinkage), prior)


class LDAResults(LDATables, LogOddsResults):
    """A fitted `LDA`. `prior`, `counts`, `means`, `scaling` and `svd` are MASS's."""

    _title = "Linear Discriminant Analysis Results"
    use_t = True
    _estimate: LinearEstimate

    def _need_covariance(self, name: str) -> None:
        if self.method == "imported":
            raise UnavailableError(f"{name} needs the covariance, which MASS does not save: refit.")

    @property
    def df_resid(self) -> float:
        """n - K."""
        return self.nobs - len(self.classes)

    @property
    def rank(self) -> int:
        """The rank of `pooled_cov`."""
        self._need_covariance("rank")
        return self._estimate.fit.whitener.rank

    @property
    def cov_type(self) -> str:
        return str(self._options["cov_type"])

    @property
    def shrinkage(self) -> float:
        """The amount used, which "auto" chose if it was asked to."""
        return self._estimate.shrinkage

    @property
    def _axis_names(self) -> pd.Index:
        return pd.Index([f"LD{at + 1}" for at in range(len(self._estimate.fit.svd))], dtype=str)

    @property
    def scaling(self) -> pd.DataFrame:
        """Predictors x axes, with A'SA = I. The first class off an axis's centre scores below 0."""
        return pd.DataFrame(self._estimate.fit.scaling, self._names, self._axis_names, copy=True)

    @property
    def svd(self) -> pd.Series:
        """The ratio of between- to within-class standard deviation on each axis."""
        return pd.Series(self._estimate.fit.svd, self._axis_names, name="svd", copy=True)

    @property
    def proportion_of_trace(self) -> pd.Series:
        squares = self.svd**2
        return (squares / squares.sum()).rename("proportion of trace")

    @property
    def pooled_cov(self) -> pd.DataFrame:
        """The covariance that the rule uses: after any shrinkage or robust weighting."""
        self._need_covariance("pooled_cov")
        check_dense("pooled_cov", len(self._names))
        root = self._estimate.moments.within
        plain = root.T @ root / self._estimate.divisor
        shrunk = (1 - self.shrinkage) * plain + self.shrinkage * np.diag(np.diag(plain))
        return pd.DataFrame(shrunk, self._names, self._names)

    @property
    def classification_functions(self) -> pd.DataFrame:
        """Each class's discriminant function: const = log π - m'S⁻¹m/2, and slopes S⁻¹m."""
        self._need_covariance("classification_functions")
        fit = self._estimate.fit
        means = fit.whitener.apply(self.means.to_numpy())
        const = linear.log_prior(self._prior) - rowdot(means, means) / 2
        return pd.DataFrame(
            np.vstack([const, fit.whitener.back(means.T)]), self._terms, self.classes
        )

    def _check_rule(self, prior: Any, dimen: int | None, method: str) -> None:
        super()._check_rule(prior, dimen, method)
        if method == "unbiased" and self._df <= 2:
            raise InputError(
                'method="unbiased" needs more than K + p + 1 rows: use method="bayes".'
            )
        if dimen is None:
            return
        check_whole("dimen", dimen, 1)
        if dimen > (axes := len(self._axis_names)):
            raise InputError(f"dimen={dimen} is more than the model's {axes} axes: use fewer.")
        if method == "predictive" and dimen < axes:
            warn(
                'As in MASS, method="predictive" uses every axis: dimen changes only the scores.',
                RankWarning,
            )

    def _scorer(self, prior: Array, dimen: int | None, method: str) -> Scorer:
        if method == "plug-in":
            return linear.plug_in(self._estimate.fit, prior, dimen)
        return linear.adjusted(self._estimate.fit, self._schema.counts, prior, dimen, method)

    def _axes(self, prior: Array, dimen: int | None) -> tuple[Scorer, pd.Index]:
        return partial(self._estimate.fit.scores, prior=prior, dimen=dimen), self._axis_names[
            :dimen
        ]

    def _closed_form(self) -> leave_out.LeaveOut | None:
        found = self._estimate
        # Where a cut direction matters, the rule depends on column scales that each row moves.
        if found.separating or self._wide:
            return None
        return leave_out.linear(found.fit, self._schema.counts, found.divisor, self._prior)

    def _refitter(self) -> Callable[[Moments], Scorer | None]:
        spent = self.nobs - self._estimate.divisor
        return partial(_refit, spent, self._prior, self._options["tol"], self.shrinkage)

    def _check_validation(self, name: str) -> None:
        super()._check_validation(name)
        if self.model._selected and name != "Leave-one-out":
            warn(SELECTED, InferenceWarning)

    def loo(self) -> Evaluation:
        if self.model._selected:
            warn(SELECTED, InferenceWarning)
        return super().loo()

    loo.__doc__ = gaussian.GaussianResults.loo.__doc__

    def _coefficients(self, base: int) -> Array:
        return self._estimate.fit.log_odds(self._prior, base)

    @property
    def _df(self) -> float:
        return max(self.df_resid - self._estimate.fit.whitener.rank + 1, 1e-9)

    @property
    def _no_inference(self) -> str | None:
        if self._classical:
            return self._void
        if self.method == "imported":
            return "There are no standard errors or p-values: MASS does not save the covariance."
        why = "shrinkage" if self.shrinkage else f'method="{self.method}"'
        return f"There are no standard errors or p-values: their theory does not hold after {why}."

    def _uncertainty(self) -> Uncertainty:
        found, counts, estimated = self._estimate, self._schema.counts, not self.model._prior_given
        fit = found.fit
        assert isinstance(fit.whitener, Whitener)
        spread: covariance.Covariance
        if self.cov_type == "jackknife":
            self._check_validation("The jackknife")
            compute = partial(
                covariance.jackknife, self._source, fit, counts, found.divisor, estimated
            )
            spread = self._keep("jackknife", compute)
        else:
            means = fit.whitener.apply(fit.centred)
            spread = covariance.NormalTheory(
                means, counts, found.divisor / self.df_resid, estimated
            )
        known = estimable(fit.whitener, found.moments.within, found.divisor, fit.origin)
        return Uncertainty(spread, fit.origin, fit.whitener, known)

    def _exact_limits(self, alpha: float) -> tuple[Array, Array]:
        lower, upper = np.full((2, len(self._terms), len(self.classes) - 1), np.nan)
        if (found := self._checked()) is None:
            return lower, upper
        if self._df < 1:
            raise UnavailableError("Exact intervals need at least K + p rows.")
        fit, counts, base = self._estimate.fit, self._schema.counts, self._base
        unit, known = (
            self.df_resid / self._estimate.divisor,
            found.known[1:],
        )  # "mle" back to "moment"
        gaps = fit.whitener.apply(np.delete(fit.centred - fit.centred[base], base, axis=0))
        lower[1:][known], upper[1:][known] = exact.slope_limits(
            unit * fit.whitener.back(gaps.T)[known],
            unit * fit.whitener.gain[known, None] ** 2,
            unit * rowdot(gaps, gaps),
            1 / np.delete(counts, base) + 1 / counts[base],
            self.df_resid,
            self._df,
            alpha,
        )
        return lower, upper

    def _facts(self) -> dict[str, Any]:
        facts = {**super()._facts(), "Df Residuals": self.df_resid}
        if self.method != "imported":
            facts["Rank"] = self.rank
        if self._options["shrinkage"]:
            facts["Shrinkage"] = self.shrinkage
        if not self._no_inference:
            facts["Covariance Type"] = self.cov_type
            wilks = self.multivariate_tests.iloc[0]
            facts["Wilks' lambda"] = wilks["value"]
            facts["F-statistic"] = wilks["F"]
            facts["Prob (F-statistic)"] = wilks["p"]
        return facts

    def _tables(self, notes: list[str]) -> list[Table]:
        tables = self._class_tables()
        if len(self._axis_names):
            moments = self._estimate.moments
            sd = deviations(moments.within, self._estimate.divisor, moments.magnitude)
            weight = (
                np.abs(sd[:, None] * self._estimate.fit.scaling)
                @ self.proportion_of_trace.to_numpy()
            )
            most = 20 if len(self._names) > 40 else 40
            trace = pd.DataFrame({"svd": self.svd, "proportion": self.proportion_of_trace})
            tables.append(
                Table("Discriminant coefficients", self.scaling, most_rows=most, rank=weight)
            )
            tables.append(Table("Proportion of trace", trace, {"proportion": ".4f"}, beside=True))
        tables += self._log_odds_tables(notes)
        notes += self._doubts()
        return tables

    def _more_tables(self, notes: list[str]) -> list[Table]:
        if self.method == "imported":
            return []
        functions = Table("Classification functions", self.classification_functions)
        return [functions, *self._write_up(notes)]

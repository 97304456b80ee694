"""A fitted LDA: its coefficients, rules and summary."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core import leave_out, linear
from ldastats._core.limits import check_dense
from ldastats._core.linear import LinearFit, Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import Whitener, deviations
from ldastats._messages import warn, warn_of
from ldastats._render.table import Table
from ldastats.exceptions import (
    InferenceWarning,
    InputError,
    Note,
    Option,
    RankWarning,
    UnavailableError,
)
from ldastats.inference import covariance, exact
from ldastats.inference.evaluation import Evaluation
from ldastats.models import gaussian
from ldastats.models.lda_tables import LDATables
from ldastats.models.log_odds import LogOddsResults, Uncertainty, estimable
from ldastats.models.selection import SELECTED


@dataclass(frozen=True)
class LinearEstimate:
    """The statistics that the rule rests on; S is their scatter over `divisor`, then shrunk."""

    moments: Moments
    divisor: float
    fit: LinearFit
    shrinkage: float
    separating: bool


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
            raise UnavailableError(
                f"{name} needs the covariance, which MASS does not save.",
                "Fit the model to its data with ldastats.",
            )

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
                (
                    Option("method", "unbiased"),
                    " needs more rows than the classes and predictors together, plus one.",
                ),
                ("Use ", Option("method", "bayes"), " instead."),
            )
        if dimen is None:
            return
        check_whole("dimen", dimen, 1)
        if dimen > (axes := len(self._axis_names)):
            raise InputError(
                (Option("dimen", dimen), f" is more than the model's {axes} axes."), "Use fewer."
            )
        if method == "predictive" and dimen < axes:
            warn(
                RankWarning,
                (
                    "As in MASS, ",
                    Option("method", "predictive"),
                    " uses every axis: ",
                    Option("dimen"),
                    " changes only the scores.",
                ),
            )

    def _scorer(self, prior: Array, dimen: int | None, method: str) -> Scorer:
        if method == "plug-in":
            return linear.plug_in(self._estimate.fit, prior, dimen)
        return linear.adjusted(self._estimate.fit, self._schema.counts, prior, dimen, method)

    def _axes(self, prior: Array, dimen: int | None) -> tuple[Scorer, pd.Index]:
        score = partial(self._estimate.fit.scores, prior=prior, dimen=dimen)
        return score, self._axis_names[:dimen]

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
            warn_of(InferenceWarning, SELECTED)

    def loo(self) -> Evaluation:
        if self.model._selected:
            warn_of(InferenceWarning, SELECTED)
        return super().loo()

    loo.__doc__ = gaussian.GaussianResults.loo.__doc__

    def _coefficients(self, base: int) -> Array:
        return self._estimate.fit.log_odds(self._prior, base)

    @property
    def _df(self) -> float:
        return max(self.df_resid - self._estimate.fit.whitener.rank + 1, 1e-9)

    @property
    def _no_inference(self) -> Note | None:
        if self._classical:
            return self._void
        if self.method == "imported":
            return Note(
                "There are no standard errors or p-values: MASS does not save the covariance."
            )
        why = "shrinkage" if self.shrinkage else Option("method", self.method)
        return Note(
            (
                "There are no standard errors or p-values: their theory does not hold after ",
                why,
                ".",
            )
        )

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
            raise UnavailableError(
                "Exact intervals need as many rows as the classes and predictors together."
            )
        fit, counts, base = self._estimate.fit, self._schema.counts, self._base
        unit = self.df_resid / self._estimate.divisor  # "mle" back to "moment"
        known = found.known[1:]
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
        notes += self._doubts()
        return tables

    def _more_tables(self, notes: list[str]) -> list[Table]:
        if self.method == "imported":
            return []
        functions = Table("Classification functions", self.classification_functions)
        return [functions, *self._write_up(notes)]

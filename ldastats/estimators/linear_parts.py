"""A linear discriminant's estimate, and the capabilities that are made from it."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ldastats._core import leave_out, linear
from ldastats._core.linear import AxesFit, LinearFit, Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.whiten import Whitener, deviations, exhausts
from ldastats._messages import warn
from ldastats.estimators.gaussian import GaussianEstimator, check_prediction_method
from ldastats.exceptions import InputError, Note, Option, RankWarning, UnavailableError
from ldastats.fitting.axes import Axes
from ldastats.fitting.capabilities import (
    Capabilities,
    ClassMeans,
    LeavingOut,
    Scoring,
    ScoringRule,
)
from ldastats.fitting.checks import CanonicalAnalysis, CovarianceTests, ResidualChecks
from ldastats.fitting.selection import SELECTED
from ldastats.fitting.training import Totals, Training
from ldastats.inference import covariance, exact
from ldastats.inference.canonical import Canonical
from ldastats.inference.log_odds import LogOdds, Uncertainty, estimable

_NO_ERRORS = "There are no standard errors or p-values"
_TOO_WIDE = Note(f"{_NO_ERRORS}: the rows are too few for the predictors.")
_NOT_ORDINARY = Note(
    "Canonical tables and tests describe the ordinary fit.",
    ("Refit with ", Option("method", "moment"), " and without ", Option("shrinkage"), "."),
)


@dataclass(frozen=True)
class LinearEstimate:
    """The statistics that the rule rests on. S is their scatter over `divisor`, and then shrunk.

    `separating` says that a direction which separates the classes was cut as constant.
    """

    moments: Moments
    divisor: float
    fit: LinearFit
    shrinkage: float
    separating: bool
    jackknife: covariance.Dense | None = None


@dataclass(frozen=True, kw_only=True)
class LinearScoring(Scoring):
    """LDA's rules: on its first axes, and allowing for estimation.

    `unbiased_df` is n - K - p + 1 if the covariance is the unbiased one.
    """

    axes: Axes
    counts: Array
    regularised: bool = False
    unbiased_df: float | None = None

    def check(self, rule: ScoringRule) -> None:
        is_unbiased = self.unbiased_df is not None
        check_prediction_method(rule, regularised=self.regularised, unbiased=is_unbiased)
        if rule.method == "unbiased" and (self.unbiased_df or 0) <= 2:
            needs = " needs more rows than the classes and predictors together, plus one."
            raise InputError(
                (Option("method", "unbiased"), needs),
                ("Use ", Option("method", "bayes"), " instead."),
            )
        if rule.dimen is None:
            return
        self.axes.check_dimen(rule.dimen)
        if rule.method == "predictive" and rule.dimen < self.axes.count:
            every_axis = ("As in MASS, ", Option("method", "predictive"), " uses every axis: ")
            warn(RankWarning, (*every_axis, Option("dimen"), " changes only the scores."))

    def class_scores(self, rule: ScoringRule) -> Scorer:
        fit = self.axes.fit
        if rule.method == "plug-in":
            return linear.plug_in(fit, rule.prior, rule.dimen)
        return linear.adjusted(fit, self.counts, rule.prior, rule.dimen, rule.method)

    def own_scores(self, rule: ScoringRule) -> tuple[Scorer, pd.Index]:
        return self.axes.scorer(rule.prior, rule.dimen), self.axes.labels[: rule.dimen]


def linear_scoring(
    fit: AxesFit, training: Training, *, regularised: bool = False, unbiased_df: float | None = None
) -> LinearScoring:
    """The rules of a model that has these axes."""
    return LinearScoring(
        partial(linear.plug_in, fit),
        training.classes,
        axes=Axes(fit, training.names),
        counts=training.counts,
        regularised=regularised,
        unbiased_df=unbiased_df,
    )


def _refit(
    spent: float, prior: Array, tol: float, shrinkage: float, moments: Moments
) -> Scorer | None:
    """The plug-in rule of other statistics, whose divisor is their rows less `spent`."""
    if moments.n <= len(prior):
        return None
    return linear.plug_in(linear.solve(moments, moments.n - spent, 1, prior, tol, shrinkage), prior)


@dataclass(frozen=True)
class LinearParts:
    """Decides which capabilities a fit has, and supplies what they need."""

    options: GaussianEstimator[LinearEstimate]
    estimate: LinearEstimate
    training: Training
    totals: Totals
    baseline: int

    @property
    def df_resid(self) -> float:
        """n - K."""
        return self.training.schema.nobs - len(self.training.counts)

    @property
    def df(self) -> float:
        """The degrees of freedom of a slope's t."""
        return max(self.df_resid - self.estimate.fit.whitener.rank + 1, 1e-9)

    @property
    def is_ordinary(self) -> bool:
        """Whether the classical tables describe this fit."""
        return not self.options.is_robust and not self.estimate.shrinkage

    @property
    def is_wide(self) -> bool:
        """Whether the predictors are more than the rows can support."""
        return exhausts(self.estimate.fit.whitener, self.df_resid)

    @property
    def no_inference(self) -> Note | None:
        """Why standard errors and joint tests would be false, if they would."""
        if not self.is_ordinary:
            cause = (
                "shrinkage" if self.estimate.shrinkage else Option("method", self.options.method)
            )
            return Note((f"{_NO_ERRORS}: their theory does not hold after ", cause, "."))
        if self.is_wide:
            return _TOO_WIDE
        return SELECTED if self.training.selected else None

    def capabilities(self) -> Capabilities:
        """The parts that this fit has, and the reasons that it lacks the others."""
        estimate = self.estimate
        training = self.training
        moments = estimate.moments
        scoring = linear_scoring(
            estimate.fit,
            training,
            regularised=bool(estimate.shrinkage),
            unbiased_df=self.df if self.options.method == "moment" else None,
        )
        within_sd = deviations(moments.within, estimate.divisor, moments.magnitude)
        covariance_tests = CovarianceTests(training, self.totals, self._ordinary_whitener)
        residuals = ResidualChecks(training, self.totals, lambda: self._ordinary)
        return Capabilities(
            scoring=scoring,
            class_means=ClassMeans(moments.shift + moments.offset, within_sd),
            axes=scoring.axes,
            log_odds=self._log_odds(),
            classification_functions=self._classification_functions,
            canonical=self._canonical() if self.is_ordinary else _NOT_ORDINARY,
            covariance_tests=covariance_tests if self.is_ordinary else _NOT_ORDINARY,
            residuals=residuals if self.is_ordinary else _NOT_ORDINARY,
            leaving_out=self._leaving_out(),
        )

    @cached_property
    def _ordinary(self) -> LinearFit:
        """The fit as `method="moment"` makes it."""
        if self.options.method == "moment":
            return self.estimate.fit
        prior = self.training.prior
        return linear.solve(self.estimate.moments, self.df_resid, 1, prior, self.options.tol, 0)

    def _ordinary_whitener(self) -> Whitener:
        whitener = self._ordinary.whitener
        assert isinstance(whitener, Whitener)
        return whitener

    def _canonical(self) -> CanonicalAnalysis:
        training = self.training

        def tables() -> Canonical:
            whitener = self._ordinary_whitener()
            return Canonical(self.estimate.moments, whitener, training.classes, training.names)

        has_shares = np.allclose(training.prior, training.counts / training.counts.sum())
        return CanonicalAnalysis(
            tables,
            no_tests=self.no_inference,
            # A test of one predictor holds however many others there are, unless it was selected.
            no_univariate_tests=SELECTED if training.selected else None,
            is_as_sas=has_shares and self.options.method == "moment",
        )

    def _classification_functions(self) -> pd.DataFrame:
        whitener = self.estimate.fit.whitener
        means = whitener.apply(self.estimate.moments.shift + self.estimate.moments.offset)
        constants = linear.log_prior(self.training.prior) - rowdot(means, means) / 2
        coefficients = np.vstack([constants, whitener.back(means.T)])
        return pd.DataFrame(coefficients, self.training.schema.terms, self.training.classes)

    def _log_odds(self) -> LogOdds:
        training = self.training
        return LogOdds(
            coefficients=partial(self.estimate.fit.log_odds, training.prior),
            classes=training.classes,
            terms=training.schema.terms,
            baseline=self.baseline,
            uncertainty=self.no_inference or self._uncertainty,
            df=self.df,
            exact_limits=self._exact_limits,
        )

    def _uncertainty(self) -> Uncertainty:
        estimate = self.estimate
        fit = estimate.fit
        assert isinstance(fit.whitener, Whitener)
        spread = estimate.jackknife or covariance.NormalTheory(
            fit.whitener.apply(fit.centred),
            self.training.counts,
            estimate.divisor / self.df_resid,
            not self.training.prior_given,
        )
        known = estimable(fit.whitener, estimate.moments.within, estimate.divisor, fit.origin)
        return Uncertainty(spread, fit.origin, fit.whitener, known)

    def _exact_limits(self, alpha: float, known: Array) -> tuple[Array, Array]:
        if self.df < 1:
            raise UnavailableError(
                "Exact intervals need as many rows as the classes and predictors together."
            )
        fit = self.estimate.fit
        counts = self.training.counts
        unit = self.df_resid / self.estimate.divisor  # "mle" back to "moment"
        differences = np.delete(fit.centred - fit.centred[self.baseline], self.baseline, axis=0)
        gaps = fit.whitener.apply(differences)
        return exact.slope_limits(
            unit * fit.whitener.back(gaps.T)[known],
            unit * fit.whitener.gain[known, None] ** 2,
            unit * rowdot(gaps, gaps),
            1 / np.delete(counts, self.baseline) + 1 / counts[self.baseline],
            self.df_resid,
            self.df,
            alpha,
        )

    def _leaving_out(self) -> LeavingOut | Note:
        if self.options.is_robust:
            return self.options.no_closed_form()
        estimate = self.estimate
        prior = self.training.prior
        spent = self.training.schema.nobs - estimate.divisor
        refit = partial(_refit, spent, prior, self.options.tol, estimate.shrinkage)
        # Where a cut direction matters, the rule depends on column scales that each row moves.
        if estimate.shrinkage or estimate.separating or self.is_wide:
            return LeavingOut(None, refit)
        counts = self.training.counts
        return LeavingOut(
            partial(leave_out.linear, estimate.fit, counts, estimate.divisor, prior), refit
        )

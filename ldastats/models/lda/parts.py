"""A linear discriminant's estimate, and the capabilities that are made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ldastats._core import inner_products, linear
from ldastats._core.components import Components
from ldastats._core.leave_out import LinearLeaveOut
from ldastats._core.linear import AxesFit, LinearFit, Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, rowdot
from ldastats._core.typicality import PooledTypicality
from ldastats._core.whiten import AnyWhitener, Whitener, deviations, exhausts
from ldastats._data.sample import selected_statistics
from ldastats._messages import warn
from ldastats.exceptions import InputError, Note, Option, RankWarning, UnavailableError
from ldastats.fitting.axes import Axes
from ldastats.fitting.capabilities import (
    Capabilities,
    ClassMeans,
    LeavingOut,
    Scoring,
    ScoringRule,
)
from ldastats.fitting.classical import CanonicalAnalysis, CovarianceTests, ResidualChecks
from ldastats.fitting.one_pass import OnePass
from ldastats.fitting.selection import SELECTED
from ldastats.fitting.standard_errors import CovarianceType, SummedCovariance
from ldastats.fitting.training import COVARIANCE_TOTAL, VARIANCES_TOTAL, Totals, Training
from ldastats.inference import covariance, exact
from ldastats.inference.canonical import Canonical
from ldastats.inference.group_jackknife import LinearRefits
from ldastats.inference.log_odds import LogOdds, Uncertainty, estimable
from ldastats.inference.row_jackknife import LinearJackknife
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.estimator import GaussianEstimator, check_prediction_method

_FEWEST_TO_JACKKNIFE = 5
_NO_ERRORS = "There are no standard errors or p-values"
_TOO_WIDE = Note(f"{_NO_ERRORS}: the rows are too few for the predictors.", reduction.RESAMPLE)
_NO_EXACT_LIMITS = Note(
    "Exact intervals need weights that count rows.", ("Use ", Option("method", "wald"), ".")
)
_ROBUST = Note(
    "Canonical tables and tests describe the ordinary fit.",
    ("Refit with ", Option("method", "moment"), "."),
)
_SHRUNK = Note(
    "Canonical correlations, joint tests and checks of the residuals describe the ordinary fit.",
    ("Refit without ", Option("shrinkage"), "."),
)
_NO_REMOVAL = Note(
    "F-to-remove and tolerance have no meaning after PCA, since removing a predictor changes "
    "every component.",
    "In Python, see structure() and univariate_tests.",
)


@dataclass(frozen=True)
class LinearEstimate:
    """The statistics that the rule rests on. S is their scatter over `divisor`, and then shrunk.

    `separating` says that a direction which separates the classes was cut as constant. After a
    PCA, S is that of the `components`, and the statistics and the fit are still the predictors'.
    """

    moments: Moments
    divisor: float
    fit: LinearFit
    shrinkage: float
    separating: bool
    components: Components | None = None


@dataclass(frozen=True, kw_only=True)
class LinearScoring(Scoring):
    """LDA's rules: on its first axes, and allowing for estimation.

    `unbiased_df` is n - K - p + 1 if the covariance is the unbiased one. `columns` counts the
    predictors, or their principal components.
    """

    axes: Axes
    counts: Array
    columns: int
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
        return linear.adjusted(fit, self.counts, rule.prior, rule.dimen, rule.method, self.columns)

    def own_scores(self, rule: ScoringRule) -> tuple[Scorer, pd.Index]:
        return self.axes.scorer(rule.prior, rule.dimen), self.axes.labels[: rule.dimen]


def linear_scoring(
    fit: AxesFit,
    training: Training,
    *,
    regularised: bool = False,
    unbiased_df: float | None = None,
    components: Components | None = None,
) -> LinearScoring:
    """The rules of a model that has these axes."""
    return LinearScoring(
        partial(linear.plug_in, fit),
        training.classes,
        axes=Axes(fit, training.schema.design.names),
        counts=training.counts,
        columns=training.shape[1] if components is None else components.count,
        regularised=regularised,
        unbiased_df=unbiased_df,
    )


def _whitener(
    moments: Moments, components: Components | None, divisor: float, tol: float, shrinkage: float
) -> AnyWhitener:
    """Whitens the predictors, by way of any principal components."""
    if components is None:
        return linear.pooled_whitener(moments, divisor, tol, shrinkage)
    scores = components.scores(moments)
    return components.fold(linear.pooled_whitener(scores, divisor, tol, shrinkage))


def _refit(
    options: GaussianEstimator[LinearEstimate],
    spent: float,
    prior: Array,
    shrinkage: float,
    moments: Moments,
) -> Scorer | None:
    """The plug-in rule of other statistics, whose divisor is their rows less `spent`."""
    if moments.n <= len(prior):
        return None
    components = None
    if options.pca is not None:
        components = reduction.replayed(moments, options.pca, scaled=options.pca_scale)
        if components is None or (components.count > moments.n - len(prior) and not shrinkage):
            return None
    divisor = moments.n - spent
    if components is None:
        quick_rule = inner_products.plug_in(moments, divisor, prior, options.tol, shrinkage)
        if quick_rule is not None:
            return quick_rule
    whitener = _whitener(moments, components, divisor, options.tol, shrinkage)
    return linear.plug_in(linear.with_axes(moments, divisor, 1, prior, whitener), prior)


@dataclass(frozen=True)
class LinearParts:
    """Decides which capabilities a fit has, and supplies what they need."""

    options: GaussianEstimator[LinearEstimate]
    estimate: LinearEstimate
    training: Training
    totals: Totals
    baseline: int
    cov_type: CovarianceType

    @property
    def df_resid(self) -> float:
        """n - K."""
        return self.training.schema.nobs - len(self.training.counts)

    @property
    def df(self) -> float:
        """The degrees of freedom of a slope's t."""
        return max(self._independent_df - self.estimate.fit.whitener.rank + 1, 1e-9)

    @property
    def _independent_df(self) -> float:
        """n - K, where n counts each row of fractional weight once."""
        schema = self.training.schema
        if schema.whole_weights:
            return self.df_resid
        return schema.nobs * schema.worth - len(schema.counts)

    @property
    def no_checks(self) -> Note | None:
        """Why the classical checks of the covariances and residuals do not describe this fit."""
        if self.options.is_robust:
            return _ROBUST
        if self.estimate.components is not None:
            return reduction.NO_CHECKS
        return _SHRUNK if self.estimate.shrinkage else None

    @property
    def is_wide(self) -> bool:
        """Whether the predictors are more than the rows can support."""
        return exhausts(self.estimate.fit.whitener, self.df_resid)

    @property
    def no_inference(self) -> Note | None:
        """Why standard errors and joint tests would be false, if they would."""
        if self.estimate.components is not None:
            return reduction.NO_ERRORS
        if self.options.is_robust or self.estimate.shrinkage:
            cause = (
                "shrinkage" if self.estimate.shrinkage else Option("method", self.options.method)
            )
            problem = (f"{_NO_ERRORS}: their theory does not hold after ", cause, ".")
            return Note(problem, reduction.RESAMPLE)
        has_df = self._independent_df >= self.estimate.fit.whitener.rank
        return _TOO_WIDE if self.is_wide or not has_df else None

    def capabilities(self) -> Capabilities:
        """The parts that this fit has, and the reasons that it lacks the others."""
        estimate = self.estimate
        training = self.training
        moments = estimate.moments
        scoring = linear_scoring(
            estimate.fit,
            training,
            regularised=bool(estimate.shrinkage),
            unbiased_df=self.df_resid - estimate.fit.whitener.rank + 1
            if self.options.method == "moment"
            else None,
            components=estimate.components,
        )
        within_sd = deviations(moments.within, estimate.divisor, moments.magnitude)
        covariance_tests = CovarianceTests(training, self.totals, self._ordinary_whitener)
        residuals = ResidualChecks(training, self.totals, lambda: self._ordinary)
        no_typicality = self.options.no_typicality(shrunk=bool(estimate.shrinkage))
        return Capabilities(
            scoring=scoring,
            class_means=ClassMeans(
                moments.means,
                within_sd,
                moments=None if self.options.is_robust else moments,
                components=estimate.components,
            ),
            axes=scoring.axes,
            log_odds=self._log_odds(),
            classification_functions=self._classification_functions,
            canonical=_ROBUST if self.options.is_robust else self._canonical(),
            covariance_tests=self.no_checks or covariance_tests,
            residuals=self.no_checks or residuals,
            leaving_out=self._leaving_out(),
            distances=self._distances,
            typicality=no_typicality or PooledTypicality(moments, self.options.tol),
            marginal=self.options.no_marginal() or self._marginal,
            summary_totals=self._summary_totals,
        )

    def _distances(self, dimen: int | None) -> Scorer:
        fit = self.estimate.fit if self.options.is_robust else self._ordinary
        return fit.distances if dimen is None else partial(fit.distances_on_axes, dimen=dimen)

    def _marginal(self, keep: Sequence[int]) -> LinearEstimate:
        estimate = self.estimate
        moments = selected_statistics(estimate.moments, keep)
        prior = self.training.prior
        tol = self.options.tol
        fit = linear.solve(moments, estimate.divisor, 1, prior, tol, estimate.shrinkage)
        return LinearEstimate(moments, estimate.divisor, fit, estimate.shrinkage, separating=False)

    @cached_property
    def _ordinary(self) -> LinearFit:
        """The fit as `method="moment"` makes it."""
        if self.options.method == "moment":
            return self.estimate.fit
        estimate = self.estimate
        moments = estimate.moments
        df = self.df_resid
        whitener = _whitener(moments, estimate.components, df, self.options.tol, estimate.shrinkage)
        return linear.with_axes(moments, df, 1, self.training.prior, whitener)

    def _ordinary_whitener(self) -> Whitener:
        whitener = self._ordinary.whitener
        assert isinstance(whitener, Whitener)
        return whitener

    def _canonical(self) -> CanonicalAnalysis:
        training = self.training
        estimate = self.estimate

        def tables() -> Canonical:
            return Canonical(
                estimate.moments,
                self._ordinary.whitener,
                training.classes,
                training.names,
                no_eigenvalues=_SHRUNK if estimate.shrinkage else None,
                no_predictor_model=None if estimate.components is None else _NO_REMOVAL,
                worth=training.schema.worth,
            )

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
        means = whitener.apply(self.estimate.moments.means)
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
            exact_limits=self._exact_limits if training.schema.whole_weights else _NO_EXACT_LIMITS,
            without_groups=self._without_groups(),
            cov_type="nonrobust" if self._jackknife is None else "jackknife",
            is_blind=self._is_blind,
        )

    @cached_property
    def _is_blind(self) -> Array:
        """Terms x classes: a dummy that is constant in a class, and every term of a tiny class."""
        moments = self.estimate.moments
        means = moments.means
        is_dummy = ((means >= 0) & (means <= 1)).all(axis=0)
        is_constant = is_dummy & ((means == 0) | (means == 1))
        is_tiny = self.training.counts * self.training.schema.worth < _FEWEST_TO_JACKKNIFE
        return np.vstack([is_tiny, is_constant.T | is_tiny])

    @cached_property
    def _jackknife(self) -> LinearJackknife | None:
        """The jackknife over rows, if it was asked for and can be had."""
        training = self.training
        is_kept = not {VARIANCES_TOTAL, COVARIANCE_TOTAL}.isdisjoint(self.totals.known)
        is_wanted = self.cov_type == "jackknife" and training.schema.grouping is None
        can_spare_a_row = (training.counts * training.schema.worth).min() > 1
        if not (is_wanted and can_spare_a_row and (is_kept or training.source.has_rows)):
            return None
        estimate = self.estimate
        return LinearJackknife(
            estimate.fit, training.schema, estimate.divisor, not training.prior_given
        )

    def _without_groups(self) -> LinearRefits:
        estimate = self.estimate
        estimated_priors = not self.training.prior_given
        return LinearRefits(
            estimate.fit, estimate.moments, estimate.divisor, self.options.tol, estimated_priors
        )

    def _uncertainty(self) -> Uncertainty:
        estimate = self.estimate
        fit = estimate.fit
        assert isinstance(fit.whitener, Whitener)
        training, worth = self.training, self.training.schema.worth
        normal_theory = covariance.NormalTheory(
            fit.whitener.apply(fit.centred),
            training.counts * worth,
            estimate.divisor * worth / self._independent_df,
            not training.prior_given,
        )
        known = estimable(fit.whitener, estimate.moments.within, estimate.divisor, fit.origin)
        plain = Uncertainty(normal_theory, fit.origin, fit.whitener, known)
        if self._jackknife is None:
            return plain
        of_all = partial(self._jackknife.whole, training.source)
        of_bases = partial(self._jackknife.variances, training.source)
        summed = SummedCovariance.in_place_of(
            plain,
            training,
            self.totals,
            self.baseline,
            of_all,
            of_bases if training.schema.whole_weights else None,
        )
        of_jackknife = summed.of_terms
        if of_jackknife is None or not self._is_blind.any():
            return summed

        def of_terms(base: int) -> Array:
            """Where the jackknife is blind, no less than normal theory's."""
            is_blind = self._is_blind | self._is_blind[:, [base]]
            floor = is_blind * normal_theory.variances(plain.terms, base)
            return np.asarray(np.maximum(of_jackknife(base), floor))

        return replace(summed, of_terms=of_terms)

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

    def _leaving_out(self) -> LeavingOut | None:
        if self.options.is_robust:
            return None
        estimate = self.estimate
        prior = self.training.prior
        spent = self.training.schema.nobs - estimate.divisor
        refit = partial(_refit, self.options, spent, prior, estimate.shrinkage)
        if not self._has_closed_form:
            return LeavingOut(None, refit)
        return LeavingOut(self._closed_form, refit, lambda: self._closed_form().of_pairs)

    @property
    def _has_closed_form(self) -> bool:
        # Where a cut direction matters, the rule depends on column scales that each row moves.
        # Each row also moves the principal components.
        estimate = self.estimate
        return not (estimate.shrinkage or estimate.separating or self.is_wide or self.options.pca)

    def _closed_form(self) -> LinearLeaveOut:
        training = self.training
        estimate = self.estimate
        return LinearLeaveOut(estimate.fit, training.counts, estimate.divisor, training.prior)

    def _summary_totals(self) -> dict[str, Array]:
        training = self.training
        is_ordinary = self.options.method == "moment" and self._has_closed_form
        leaves_out_rows = training.schema.whole_weights and training.schema.grouping is None
        if not (is_ordinary and leaves_out_rows):
            return {}
        score = linear.plug_in(self.estimate.fit, training.prior)
        magnitude = self.estimate.moments.magnitude
        jackknife = None if self.no_inference or training.selected else self._jackknife
        return OnePass(
            training, score, self._closed_form(), magnitude, jackknife, self.baseline
        ).totals()

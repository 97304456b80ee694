"""Quadratic discriminant analysis: its options, its fit, its capabilities and its stored fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._core import leave_out, quadratic, robust
from ldastats._core.components import Components
from ldastats._core.limits import check_dense
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments, side_by_side, take
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.relabelled import BatchRule, QuadraticBatch
from ldastats._core.rows import Array
from ldastats._core.rules import QuadraticRule
from ldastats._core.typicality import SeparateTypicality
from ldastats._core.whiten import deviations, ledoit_wolf, whiten
from ldastats._data.sample import selected_statistics
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import LDA_MODEL, listing, warn
from ldastats._render import apa
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Note, Option, RankWarning, UnavailableError
from ldastats.fitting.capabilities import (
    Capabilities,
    ClassMeans,
    LeavingOut,
    Scoring,
    ScoringRule,
)
from ldastats.fitting.classical import CovarianceTests
from ldastats.fitting.estimator import Description, Path
from ldastats.fitting.options import Setting, option
from ldastats.fitting.training import Totals, Training
from ldastats.models.gaussian import estimator as gaussian
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.reduction import Space
from ldastats.models.qda import singular
from ldastats.models.qda.singular import SingularClass
from ldastats.models.rank import warn_of_rank

NAME = "quadratic discriminant analysis"
_SINGULAR = 1e-7
_VANISHING = 1e-6
NOT_ORDINARY = Note(
    "Box's M describes the ordinary fit.", ("Refit with ", Option("method", "moment"), ".")
)


@dataclass(frozen=True)
class QuadraticEstimate:
    """Each class's statistics, divisor and shrinkage, the pooling, and the rule that they give.

    After a PCA the covariances are those of the `components`, and the statistics and the rule are
    still the predictors'.
    """

    moments: Moments
    divisors: Array
    fit: QuadraticFit
    shrinkage: Array
    pooling: float = 0.0
    components: Components | None = None

    @property
    def rank(self) -> int:
        """The rank of every class's covariance."""
        return self.fit.whiteners[0].rank

    @property
    def is_regularised(self) -> bool:
        """Whether there is any shrinkage or pooling."""
        return bool(self.shrinkage.any() or self.pooling)

    def marginal(self, keep: Sequence[int], tol: float = _SINGULAR) -> "QuadraticEstimate":
        """The estimate for some of the predictors alone."""
        fit = quadratic.marginal(
            self.moments, self.divisors, tol, self.pooling, self.shrinkage, keep
        )
        return replace(self, moments=selected_statistics(self.moments, keep), fit=fit)

    def distances(self, divisors: Array) -> Scorer:
        """Squared distances under the covariances that other `divisors` would give."""
        own_divisors = quadratic.blended(self.divisors, self.pooling)
        ratio = quadratic.blended(divisors, self.pooling) / own_divisors
        return lambda block: ratio * self.fit.distances(block)

    def record(self) -> Record:
        """The stored fields."""
        return {
            "moments": numerics.moments_record(self.moments),
            "divisors": self.divisors,
            "whiteners": [numerics.whitener_record(each) for each in self.fit.whiteners],
            "shrinkage": self.shrinkage,
            "pooling": self.pooling,
            **numerics.components_record(self.components),
        }

    @classmethod
    def read(cls, fields: Fields, training: Training) -> "QuadraticEstimate":
        """The inverse of `record`."""
        classes, predictors = training.shape
        moments = numerics.read_moments(fields.part("moments"), classes, predictors)
        whiteners = [numerics.read_whitener(part, predictors) for part in fields.parts("whiteners")]
        if {len(whiteners), len(moments.roots)} != {classes}:
            raise fields.malformed("whiteners", "one for each class")
        if len({whitener.rank for whitener in whiteners}) > 1:
            raise fields.malformed("whiteners", "of one rank")
        pooling = fields.number("pooling")
        check_fraction("pooling", pooling, ends=True)
        fit = QuadraticFit(moments.shift, moments.offset, tuple(whiteners))
        shrinkage = fields.array("shrinkage", classes)
        return cls(moments, fields.array("divisors", classes), fit, shrinkage, pooling)


@dataclass(frozen=True, kw_only=True)
class QuadraticScoring(Scoring):
    """QDA's rules. `is_unbiased` says that the covariances are the unbiased ones."""

    estimate: QuadraticEstimate
    counts: Array
    is_unbiased: bool

    def check(self, rule: ScoringRule) -> None:
        if rule.dimen is not None:
            raise InputError(
                "QDA has no axes.", ("Leave out ", Option("dimen"), ", or use ", LDA_MODEL, ".")
            )
        regularised = self.estimate.is_regularised
        gaussian.check_prediction_method(rule, regularised=regularised, unbiased=self.is_unbiased)
        too_few = {"unbiased": self.estimate.rank + 2, "debiased": len(self.classes)}
        small = self.classes[self.counts <= too_few.get(rule.method, 0)]
        if len(small):
            needs = f" needs more than {too_few[rule.method]} rows of class {listing(small)}."
            raise InputError(
                (Option("method", rule.method), needs),
                ("Use ", Option("method", "bayes"), " instead."),
            )

    def class_scores(self, rule: ScoringRule) -> Scorer:
        return quadratic.scorer(self.estimate.fit, self.counts, rule.prior, rule.method)

    def own_scores(self, rule: ScoringRule) -> tuple[Scorer, pd.Index]:
        raise UnavailableError(
            "QDA has no axes, so it has no scores.",
            ("Use ", Option("which", "log_posterior"), ", or ", LDA_MODEL, "."),
        )


def plug_in(estimate: QuadraticEstimate, prior: Array) -> Scorer:
    """The plug-in rule."""
    return quadratic.scorer(estimate.fit, estimate.moments.counts, prior, "plug-in")


def prediction_parts(
    estimate: QuadraticEstimate, training: Training, *, is_unbiased: bool, is_plain: bool = False
) -> Capabilities:
    """The capabilities that need no more than the rule. `is_plain` statistics are the rows' own."""
    scoring = QuadraticScoring(
        partial(plug_in, estimate),
        training.classes,
        estimate=estimate,
        counts=training.counts,
        is_unbiased=is_unbiased,
    )
    moments = estimate.moments
    df = moments.df
    within_sd = deviations(np.vstack(moments.roots), df, moments.magnitude)
    columns = {"log det": estimate.fit.logdets}
    return Capabilities(
        scoring,
        class_means=ClassMeans(
            moments.means,
            within_sd,
            columns,
            moments if is_plain else None,
            estimate.components,
        ),
        distances=lambda dimen: estimate.fit.distances,
        marginal=estimate.marginal,
    )


@dataclass(frozen=True)
class QuadraticEstimator(gaussian.GaussianEstimator[QuadraticEstimate]):
    """The options of `QDA.fit`."""

    tol: float = gaussian.tolerance(_SINGULAR)
    pooling: float = option(
        0.0,
        "from 0 (QDA) to 1 (LDA)",
        label="amount of pooling",
        candidates=(1.0, 0.75, 0.5, 0.25, 0.1, 0.0),
        stated="never",
    )

    title: ClassVar[str] = "Quadratic Discriminant Analysis Results"
    statistics: ClassVar[str] = "by class"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_fraction("pooling", self.pooling, ends=True)
        if self.pooling and (self.shrinkage == "auto" or self.is_robust):
            others = (" a robust method, or with ", Option("shrinkage", "auto"), ".")
            raise InputError(
                (Option("pooling"), " cannot be combined with", *others),
                ("Use ", Option("method", "moment"), ", and give any shrinkage as a number."),
            )

    def fit(self, training: Training) -> QuadraticEstimate:
        classes, predictors = training.shape
        largest = int(min(predictors, training.counts.max()))
        check_dense("A covariance for each class", largest, classes)
        if not (self.shrinkage or self.pooling or self.pca) and self.degenerate == "raise":
            singular.check_counts(training, is_robust=self.is_robust)
        moments = training.source.moments(by_class=True)
        space = self.checked_space(moments, training)
        try:
            estimate = self.fit_space(moments, space, training)
        except SingularClass as error:
            # Beside a regular class, a singular one would never be predicted.
            is_wide = training.counts.max() <= len(space.names)
            if self.degenerate == "raise" or self.is_robust or self.shrinkage or not is_wide:
                raise
            estimate = self._limit_for_wide_data(error.note, space, training)
        if self.is_robust:
            moments, divisors = self._robust_statistics(training)
            estimate = self._solve(
                Space(moments, space.names), estimate.shrinkage, training, divisors
            )
        warn_of_rank(estimate.fit.whiteners[0], space.names, "within classes", wide=False)
        if space.components is None:
            return estimate
        fit = quadratic.folded(estimate.fit, space.components, moments)
        return replace(estimate, moments=moments, fit=fit, components=space.components)

    def _divisors(self, moments: Moments) -> Array:
        return moments.counts if self.method == "mle" else moments.counts - 1

    def _solve(
        self, space: Space, shrinkage: Array, training: Training, divisors: Array | None = None
    ) -> QuadraticEstimate:
        moments = space.moments
        divisors = self._divisors(moments) if divisors is None else divisors
        fit = quadratic.solve(moments, divisors, self.tol, self.pooling, shrinkage)
        estimate = QuadraticEstimate(moments, divisors, fit, shrinkage, float(self.pooling))
        singular.check_regular(
            fit, space, training, is_shrunk=bool(shrinkage.any()), is_robust=self.is_robust
        )
        return estimate

    def _limit_for_wide_data(
        self, cause: Note, space: Space, training: Training
    ) -> QuadraticEstimate:
        """The rule as shrinkage vanishes, so that a search scores the options that it asked for."""
        # The trace of pooling gives a variance to a class that has only one distinct row.
        limit = replace(self, shrinkage=_VANISHING, pooling=self.pooling or _VANISHING**2)
        estimate = limit.fit_space(space.moments, space, training)
        problem = (
            "No class has more rows than there are predictors, so each row goes to the class whose "
            "rows span the nearest flat, and its posteriors are 0 or 1. That is the limit as ",
            Option("shrinkage"),
            f" vanishes, taken at {_VANISHING:g}.",
        )
        warn(RankWarning, problem, cause.remedy_parts)
        return estimate

    def fit_space(self, moments: Moments, space: Space, training: Training) -> QuadraticEstimate:
        """The ordinary estimate in a space that has been checked. `moments` are the predictors'."""
        return self._solve(space, self._amounts_of_shrinkage(moments, space, training), training)

    def _amounts_of_shrinkage(self, moments: Moments, space: Space, training: Training) -> Array:
        if self.shrinkage != "auto":
            return np.full(len(moments.counts), float(self.shrinkage or 0))
        inverse_sd, fourth_powers = gaussian.standard_fourth_powers(training, moments, space)
        varying = int(np.count_nonzero(inverse_sd))
        by_class = zip(space.moments.roots, moments.counts, fourth_powers, strict=True)
        return np.array(
            [ledoit_wolf(root * inverse_sd, n, fourth, varying) for root, n, fourth in by_class]
        )

    def _robust_statistics(self, training: Training) -> tuple[Moments, Array]:
        sample = self.robust_rows(training)
        generator = np.random.default_rng(self.random_seed)
        statistics = []
        divisors = []
        for code, label in enumerate(training.classes):
            members = np.flatnonzero(sample.codes == code)
            x = sample.x[members]
            if self.method == "t":
                one_class = np.zeros(len(members), int)
                weights = take(sample.weights, members)
                nu = self.degrees_of_freedom
                moments, divisor = robust.student(x, one_class, 1, weights, nu, self.tol)
            else:
                try:
                    moments = robust.ellipsoid(x, generator, self.tol)
                except InputError as error:
                    raise InputError(error.note.after(f"In class {listing([label])}:")) from None
                divisor = moments.n - 1
            statistics.append(moments)
            divisors.append(divisor)
        return side_by_side(statistics), np.array(divisors)

    def most_components(self, counts: Array) -> int:
        if self.shrinkage or self.pooling:
            return super().most_components(counts)
        return int(counts.min()) - 1

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        """A shortcut for tuning PCA, where there is no shrinkage or pooling."""
        if self.shrinkage or self.pooling or list(settings[0]) != ["pca"]:
            return None
        moments = training.source.moments(by_class=True)
        divisors = self._divisors(moments)
        return gaussian.numbers_of_components(
            settings, moments, divisors, training.prior, self.tol, scaled=self.pca_scale
        )

    def batch_rule(self, spent: int) -> BatchRule | None:
        return QuadraticBatch(spent) if type(self) is QuadraticEstimator else None

    def rule(self, estimate: QuadraticEstimate, prior: Array) -> QuadraticRule:
        return estimate.fit.rule(prior)

    def scorer(self, estimate: QuadraticEstimate, prior: Array) -> Scorer:
        return plug_in(estimate, prior)

    def capabilities(
        self, estimate: QuadraticEstimate, training: Training, totals: Totals
    ) -> Capabilities:
        parts = prediction_parts(
            estimate, training, is_unbiased=self.method == "moment", is_plain=not self.is_robust
        )
        parts = self._with_parts_for_one_case(parts, estimate)
        if self.shrinkage == "auto" and parts.class_means is not None:
            columns = {**parts.class_means.columns, "shrinkage": estimate.shrinkage}
            parts = replace(parts, class_means=replace(parts.class_means, columns=columns))
        if self.is_robust:
            return replace(parts, covariance_tests=NOT_ORDINARY)
        refit = partial(self._refit, estimate.pooling, estimate.shrinkage, training.prior)
        if estimate.components is not None:
            leaving_out = LeavingOut(None, refit)
            return replace(parts, covariance_tests=reduction.NO_CHECKS, leaving_out=leaving_out)
        moments = estimate.moments
        df = moments.df
        tests = CovarianceTests(
            training,
            totals,
            lambda: whiten(moments.within, df, moments.magnitude, _SINGULAR),
            by_class=moments,
            describes_the_rule=not estimate.is_regularised,
        )
        leaving_out = LeavingOut(None, refit)
        if not estimate.is_regularised:
            plain = (estimate.fit, training.counts, estimate.divisors, training.prior)
            leaving_out = LeavingOut(
                partial(leave_out.quadratic, *plain),
                refit,
                partial(leave_out.quadratic_pairs, *plain),
            )
        parts = replace(parts, covariance_tests=tests, leaving_out=leaving_out)
        return self.without_void_parts(parts, moments)

    def _with_parts_for_one_case(
        self, parts: Capabilities, estimate: QuadraticEstimate
    ) -> Capabilities:
        no_typicality = self.no_typicality(
            shrunk=bool(estimate.shrinkage.any()), pooled=bool(estimate.pooling)
        )
        divisors = estimate.divisors if self.is_robust else estimate.moments.counts - 1
        return replace(
            parts,
            distances=lambda dimen: estimate.distances(divisors),
            typicality=no_typicality or SeparateTypicality(estimate.moments, self.tol),
            marginal=self.no_marginal() or partial(estimate.marginal, tol=self.tol),
        )

    def _refit(
        self, pooling: float, shrinkage: Array, prior: Array, moments: Moments
    ) -> Scorer | None:
        components = None
        if self.pca is not None:
            components = reduction.replayed(moments, self.pca, scaled=self.pca_scale)
            if components is None:
                return None
        solved = moments if components is None else components.scores(moments)
        fit = quadratic.solve(solved, self._divisors(moments), self.tol, pooling, shrinkage)
        varying = singular.varying_columns(solved).sum()
        if {whitener.rank for whitener in fit.whiteners} != {varying}:
            return None
        if components is not None:
            fit = quadratic.folded(fit, components, moments)
        return quadratic.scorer(fit, moments.counts, prior, "plug-in")

    def facts(self, estimate: QuadraticEstimate, training: Training) -> Mapping[str, object]:
        facts = self.shared_facts(training)
        facts |= reduction.component_facts(estimate.components, scaled=self.pca_scale)
        if estimate.pooling or self.shrinkage:
            is_auto = self.shrinkage == "auto" and not estimate.pooling
            facts["Pooling"] = f"{estimate.pooling:g}"
            facts["Shrinkage"] = "auto" if is_auto else f"{estimate.shrinkage[0]:g}"
        return facts

    def describe(self, estimate: QuadraticEstimate, training: Training) -> Description:
        shared = super().describe(estimate, training)
        sentences = list(shared.sentences)
        if estimate.pooling:
            sentences.insert(
                len(sentences) - bool(self.shrinkage),  # as it is done, before any shrinkage
                "Each class's covariance matrix was blended with the pooled one, which had weight "
                f"{apa.setting(estimate.pooling)}.",
            )
        return replace(shared, name=NAME, sentences=sentences)

    def tables(self, estimate: QuadraticEstimate, training: Training) -> list[Table]:
        return reduction.component_tables(estimate.components)

    def store(self, estimate: QuadraticEstimate) -> Record:
        return estimate.record()

    def restore(self, fields: Fields, training: Training) -> QuadraticEstimate:
        components = self.read_components(fields, training)
        return replace(QuadraticEstimate.read(fields, training), components=components)

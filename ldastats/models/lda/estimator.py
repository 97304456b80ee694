"""Linear discriminant analysis: its options, its fit and its stored fields."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice, check_whole
from ldastats._core import linear, robust
from ldastats._core.linear import LinearFit, Scorer
from ldastats._core.moments import Moments, accumulate
from ldastats._core.relabelled import BatchRule, LinearBatch
from ldastats._core.rules import LinearRule
from ldastats._core.whiten import exhausts, ledoit_wolf
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import listing, plural, warn
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Option, SeparationWarning
from ldastats.fitting.capabilities import Capabilities
from ldastats.fitting.estimator import Description, Path
from ldastats.fitting.options import Setting
from ldastats.fitting.standard_errors import CovarianceType, baseline_class, covariance_type
from ldastats.fitting.training import Totals, Training
from ldastats.models.gaussian import reduction
from ldastats.models.gaussian.estimator import (
    GaussianEstimator,
    amounts_of_shrinkage,
    numbers_of_components,
    standard_fourth_powers,
)
from ldastats.models.gaussian.reduction import Space
from ldastats.models.lda.parts import LinearEstimate, LinearParts
from ldastats.models.rank import warn_of_rank

NAME = "linear discriminant analysis"


@dataclass(frozen=True)
class LinearEstimator(GaussianEstimator[LinearEstimate]):
    """The options of `LDA.fit`. `baseline` is a position among the classes."""

    cov_type: CovarianceType = covariance_type()
    baseline: int = baseline_class()

    title: ClassVar[str] = "Linear Discriminant Analysis Results"
    statistics: ClassVar[str] = "pooled"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("cov_type", self.cov_type, get_args(CovarianceType))
        check_whole("baseline", self.baseline, 0)

    def fit(self, training: Training) -> LinearEstimate:
        moments = training.source.moments()
        space = self.checked_space(moments, training)
        solved, divisor = self._statistics(space.moments, training)
        shrinkage = self._amount_of_shrinkage(moments, space, training)
        classes = len(moments.counts)
        between_df = classes if self.method == "mle" else classes - 1
        if space.components is not None and not shrinkage:
            self._check_support(space.components.count, moments)
        fit = linear.solve(solved, divisor, between_df, training.prior, self.tol, shrinkage)
        separating = self._warn_of_cuts(solved, divisor, fit, space.names)
        if space.components is None:
            moments = solved
        else:
            whitener = space.components.fold(fit.whitener)
            fit = linear.with_axes(moments, divisor, between_df, training.prior, whitener)
        if not len(fit.svd):
            warn(
                SeparationWarning,
                "The class means do not differ: there are no axes, and the posteriors equal the "
                "priors.",
            )
        return LinearEstimate(moments, divisor, fit, shrinkage, separating, space.components)

    def _check_support(self, components: int, moments: Moments) -> None:
        classes = len(moments.counts)
        most = int(moments.n - classes)
        if components > most:
            problem = (
                Option("pca", self.pca),
                f" keeps {plural(components, 'component')}, and {moments.n:g} rows in {classes} "
                f"classes can support at most {most:,}.",
            )
            raise InputError(problem, ("Use far fewer, or add ", Option("shrinkage"), "."))

    def _warn_of_cuts(
        self, moments: Moments, divisor: float, fit: LinearFit, names: pd.Index
    ) -> bool:
        """Warn of what the solver cut, and say whether any of that separates the classes."""
        separating = linear.separating_columns(moments, divisor, fit, self.tol)
        df = moments.df
        wide = bool(fit.whitener.aliased.any()) and exhausts(fit.whitener, df)
        warn_of_rank(fit.whitener, names, "within classes", wide=wide, has_tol=not self.is_robust)
        if separating.any() and not wide:
            _warn_of_separation(list(names[separating]))
        return bool(separating.any())

    def _statistics(self, moments: Moments, training: Training) -> tuple[Moments, float]:
        """The statistics and the divisor that make MASS's S for each method."""
        n = moments.n
        classes = len(moments.counts)
        if not self.is_robust:
            return moments, n if self.method == "mle" else n - classes
        sample = self.robust_rows(training)
        x = sample.x[:]
        if self.method == "t":
            nu = self.degrees_of_freedom
            moments, divisor = robust.student(
                x, sample.codes, classes, sample.weights, nu, self.tol
            )
            return moments, divisor * (nu - 2) / nu
        moments = accumulate(x, sample.codes, classes)
        residuals = robust.residuals(x, sample.codes, moments)
        good = robust.ellipsoid(residuals, np.random.default_rng(self.random_seed), self.tol)
        return replace(moments, roots=good.roots), (good.n - 1) * (n - classes) / n

    def _amount_of_shrinkage(self, moments: Moments, space: Space, training: Training) -> float:
        if self.shrinkage != "auto":
            return float(self.shrinkage or 0)
        inverse_sd, fourth_powers = standard_fourth_powers(training, moments, space)
        varying = int(np.count_nonzero(inverse_sd))
        standard_root = space.moments.within * inverse_sd
        return ledoit_wolf(standard_root, moments.n, fourth_powers.sum(), varying)

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        """A shortcut for tuning PCA alone or shrinkage alone."""
        tuned = "shrinkage" if self.pca is None else "pca"
        if list(settings[0]) != [tuned] or (self.pca and self.shrinkage):
            return None
        moments, divisor = self._statistics(training.source.moments(), training)
        prior = training.prior
        if self.pca is None:
            return amounts_of_shrinkage(settings, moments, divisor, prior)
        divisors = np.array([divisor])
        return numbers_of_components(
            settings, moments, divisors, prior, self.tol, scaled=self.pca_scale
        )

    def batch_rule(self, spent: int) -> BatchRule | None:
        return LinearBatch(spent) if type(self) is LinearEstimator else None

    def rule(self, estimate: LinearEstimate, prior: np.ndarray) -> LinearRule:
        return estimate.fit.rule(prior)

    def scorer(self, estimate: LinearEstimate, prior: np.ndarray) -> Scorer:
        return linear.plug_in(estimate.fit, prior)

    def capabilities(
        self, estimate: LinearEstimate, training: Training, totals: Totals
    ) -> Capabilities:
        parts = LinearParts(
            self, estimate, training, totals, self.baseline, self.cov_type
        ).capabilities()
        return self.without_void_parts(parts, estimate.moments)

    def facts(self, estimate: LinearEstimate, training: Training) -> Mapping[str, object]:
        facts = self.shared_facts(training)
        facts["Df Residuals"] = training.schema.nobs - len(training.counts)
        facts["Rank"] = estimate.fit.whitener.rank
        facts |= reduction.component_facts(estimate.components, scaled=self.pca_scale)
        if self.shrinkage:
            facts["Shrinkage"] = estimate.shrinkage
        return facts

    def describe(self, estimate: LinearEstimate, training: Training) -> Description:
        no_tests = ""
        if estimate.components is not None:
            no_tests = "the principal components were estimated from the same data"
        elif estimate.shrinkage:
            no_tests = "their theory does not hold after shrinkage"
        elif self.is_robust:
            no_tests = "their theory does not hold for a robust fit"
        shared = super().describe(estimate, training)
        return replace(shared, name=NAME, no_tests=no_tests, assumes_one_covariance=True)

    def tables(self, estimate: LinearEstimate, training: Training) -> list[Table]:
        return reduction.component_tables(estimate.components)

    def store(self, estimate: LinearEstimate) -> Record:
        return {
            "moments": numerics.moments_record(estimate.moments),
            "divisor": estimate.divisor,
            "whitener": numerics.whitener_record(estimate.fit.whitener),
            "scaling": estimate.fit.scaling,
            "svd": estimate.fit.svd,
            "shrinkage": estimate.shrinkage,
            "separating": estimate.separating,
            **numerics.components_record(estimate.components),
        }

    def restore(self, fields: Fields, training: Training) -> LinearEstimate:
        classes, predictors = training.shape
        moments = numerics.read_moments(fields.part("moments"), classes, predictors)
        shrinkage = fields.number("shrinkage")
        read_whitener = numerics.read_whitener if shrinkage else numerics.read_plain_whitener
        whitener = read_whitener(fields.part("whitener"), predictors)
        svd = fields.array("svd", None)
        divisor = fields.number("divisor")
        if (
            self.baseline >= classes
            or len(svd) >= classes
            or not 0 <= shrinkage <= 1
            or divisor <= 0
        ):
            raise fields.malformed("svd", "that of a fit to these classes")
        fit = LinearFit(
            origin=moments.origin,
            centred=moments.centred,
            scaling=fields.array("scaling", predictors, len(svd)),
            svd=svd,
            whitener=whitener,
        )
        components = self.read_components(fields, training)
        return LinearEstimate(
            moments, divisor, fit, shrinkage, fields.flag("separating"), components
        )


def _warn_of_separation(columns: list[str]) -> None:
    problem = (
        f"Columns {listing(columns)} together separate the classes: a combination of them is "
        "constant within classes and differs between them. LDA cannot use it."
    )
    remedy = ("Check whether they leak the class, or use ", Option("shrinkage"), ".")
    warn(SeparationWarning, problem, remedy, column=columns[0])

"""Models that were fitted in R, and are known only by what R saves."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np

from ldastats._core import linear
from ldastats._core.factoring import triangle
from ldastats._core.linear import AxesFit, Scorer
from ldastats._core.moments import Moments
from ldastats._core.quadratic import QuadraticFit
from ldastats._core.rows import Array, rowdot
from ldastats._core.rules import LinearRule, QuadraticRule
from ldastats._core.whiten import Whitener
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats.exceptions import Note, Option, UnavailableError
from ldastats.fitting.capabilities import Capabilities, ClassMeans
from ldastats.fitting.estimator import Description, Estimate, Estimator
from ldastats.fitting.marginal import MARGINALIZE
from ldastats.fitting.training import Totals, Training
from ldastats.inference.log_odds import LogOdds
from ldastats.models.gaussian.estimator import describe_priors
from ldastats.models.lda import estimator as lda
from ldastats.models.lda.estimator import LinearEstimator
from ldastats.models.lda.parts import linear_scoring
from ldastats.models.log_odds import LogOddsResults
from ldastats.models.logit import LogitEstimator
from ldastats.models.qda import estimator as qda
from ldastats.models.qda.estimator import QuadraticEstimate, QuadraticEstimator
from ldastats.models.results import Counterpart

NO_COVARIANCE = Note(
    "This needs the covariance, which MASS does not save.",
    "Fit the model to its data with ldastats.",
)
_NO_ERRORS = Note("There are no standard errors or p-values: MASS does not save the covariance.")
_NO_TYPICALITY = Note(
    "There is no exact typicality for a model read from R: it needs the unbiased covariance and "
    "the rows behind it, which MASS's object does not vouch for.",
    NO_COVARIANCE.remedy_parts,
)
_NO_MARGINAL = Note(
    (MARGINALIZE, " needs the covariance, which MASS does not save."), NO_COVARIANCE.remedy_parts
)


@dataclass(frozen=True)
class SavedAxes:
    """All that MASS saves of a linear discriminant, beside the counts and the priors."""

    means: Array
    scaling: Array
    svd: Array

    @property
    def fit(self) -> AxesFit:
        """The means and the axes, as the rules take them."""
        origin = np.median(self.means, axis=0)
        return AxesFit(origin, self.means - origin, self.scaling, self.svd)


@dataclass(frozen=True)
class _Imported(Estimator[Estimate]):
    uses_prior: ClassVar[bool] = True
    method: ClassVar[str] = "imported"
    name: ClassVar[str]

    def fit(self, training: Training) -> Estimate:
        raise UnavailableError(
            "A model read from R cannot be fitted again.", "Fit it to its data with ldastats."
        )

    def facts(self, estimate: Estimate, training: Training) -> Mapping[str, object]:
        return {"Method": self.method, "Priors": describe_priors(training)}

    def describe(self, estimate: Estimate, training: Training) -> Description:
        return Description(self.name, ["The model was fitted in R, and imported."])


def _log_odds_on_axes(fit: AxesFit, prior: Array, base: int) -> Array:
    """The axes span the class means, so they give the same log-odds as the whole covariance."""
    slopes = fit.scaling @ ((fit.centred - fit.centred[base]) @ fit.scaling).T
    midpoints = fit.origin + (fit.centred + fit.centred[base]) / 2
    with np.errstate(invalid="ignore"):
        prior_odds = linear.log_prior(prior) - linear.log_prior(prior)[base]
    return np.vstack([prior_odds - rowdot(midpoints, slopes.T), slopes])


def _distances_on_axes(fit: AxesFit, dimen: int | None) -> Scorer:
    """The axes give the whole distance only if there is one for each predictor."""
    predictors, axes = fit.scaling.shape
    if dimen is None and axes < predictors:
        raise UnavailableError(
            "A Mahalanobis distance needs the covariance, which MASS does not save.",
            ("Fit the model with ldastats, or measure on the axes with ", Option("dimen"), "."),
        )
    return partial(fit.distances_on_axes, dimen=dimen or axes)


@dataclass(frozen=True)
class ImportedLinear(_Imported[SavedAxes]):
    """An object of class `lda`."""

    title: ClassVar[str] = LinearEstimator.title
    name: ClassVar[str] = lda.NAME

    def rule(self, estimate: SavedAxes, prior: Array) -> LinearRule:
        return estimate.fit.rule(prior)

    def scorer(self, estimate: SavedAxes, prior: Array) -> Scorer:
        return linear.plug_in(estimate.fit, prior)

    def capabilities(self, estimate: SavedAxes, training: Training, totals: Totals) -> Capabilities:
        scoring = linear_scoring(estimate.fit, training)
        coefficients = partial(_log_odds_on_axes, estimate.fit, training.prior)
        # Only the degrees of freedom of the columns' headings: there are no tests.
        df = max(training.counts.sum() - len(training.counts), 1)
        return Capabilities(
            scoring=scoring,
            class_means=ClassMeans(estimate.means),
            axes=scoring.axes,
            log_odds=LogOdds(
                coefficients, training.classes, training.schema.terms, 0, _NO_ERRORS, df
            ),
            classification_functions=NO_COVARIANCE,
            canonical=NO_COVARIANCE,
            covariance_tests=NO_COVARIANCE,
            residuals=NO_COVARIANCE,
            distances=partial(_distances_on_axes, estimate.fit),
            typicality=_NO_TYPICALITY,
            marginal=_NO_MARGINAL,
        )

    def facts(self, estimate: SavedAxes, training: Training) -> Mapping[str, object]:
        df_resid = training.schema.nobs - len(training.counts)
        return {**super().facts(estimate, training), "Df Residuals": df_resid}

    def store(self, estimate: SavedAxes) -> Record:
        return {"means": estimate.means, "scaling": estimate.scaling, "svd": estimate.svd}

    def restore(self, fields: Fields, training: Training) -> SavedAxes:
        classes, predictors = training.shape
        svd = fields.array("svd", None)
        scaling = fields.array("scaling", predictors, len(svd))
        return SavedAxes(fields.array("means", classes, predictors), scaling, svd)


def quadratic_estimate(
    counts: Array, means: Array, scalings: list[Array], logdets: Array
) -> QuadraticEstimate:
    """The estimate of a `qda` object, which saves each class's whitener and so its covariance."""
    unmarked = np.zeros(means.shape[1], bool)
    whiteners = tuple(
        Whitener(scaling, float(logdet), unmarked, unmarked, 1)
        for scaling, logdet in zip(scalings, logdets, strict=True)
    )
    roots = tuple(
        triangle(np.linalg.inv(scaling)) * np.sqrt(count - 1)
        for scaling, count in zip(scalings, counts, strict=True)
    )
    no_offset = np.zeros_like(means)
    return QuadraticEstimate(
        moments=Moments(counts, means, no_offset, roots),
        divisors=counts - 1,
        fit=QuadraticFit(means, no_offset, whiteners),
        shrinkage=np.zeros(len(counts)),
    )


@dataclass(frozen=True)
class ImportedQuadratic(_Imported[QuadraticEstimate]):
    """An object of class `qda`."""

    title: ClassVar[str] = QuadraticEstimator.title
    name: ClassVar[str] = qda.NAME
    statistics: ClassVar[str] = "by class"

    def rule(self, estimate: QuadraticEstimate, prior: Array) -> QuadraticRule:
        return estimate.fit.rule(prior)

    def scorer(self, estimate: QuadraticEstimate, prior: Array) -> Scorer:
        return qda.plug_in(estimate, prior)

    def capabilities(
        self, estimate: QuadraticEstimate, training: Training, totals: Totals
    ) -> Capabilities:
        parts = qda.prediction_parts(estimate, training, is_unbiased=False)
        return replace(parts, covariance_tests=qda.NOT_ORDINARY, typicality=_NO_TYPICALITY)

    def store(self, estimate: QuadraticEstimate) -> Record:
        return estimate.record()

    def restore(self, fields: Fields, training: Training) -> QuadraticEstimate:
        return QuadraticEstimate.read(fields, training)


@dataclass(frozen=True)
class ImportedLogit(_Imported[LinearRule]):
    """An object of class `glm` or `multinom`."""

    title: ClassVar[str] = LogitEstimator.title
    name: ClassVar[str] = "logistic regression"
    uses_prior: ClassVar[bool] = False

    def rule(self, estimate: LinearRule, prior: Array) -> LinearRule:
        return estimate

    def capabilities(
        self, estimate: LinearRule, training: Training, totals: Totals
    ) -> Capabilities:
        coefficients = partial(_against, estimate.coefficients)
        no_errors = Note("There are no standard errors or p-values: read those in R.")
        log_odds = LogOdds(coefficients, training.classes, training.schema.terms, 0, no_errors)
        return replace(super().capabilities(estimate, training, totals), log_odds=log_odds)

    def facts(self, estimate: LinearRule, training: Training) -> Mapping[str, object]:
        return {"Method": self.method}

    def store(self, estimate: LinearRule) -> Record:
        return {"affine": numerics.affine_record(estimate)}

    def restore(self, fields: Fields, training: Training) -> LinearRule:
        return numerics.read_affine(fields.part("affine"), *training.shape)


def _against(coefficients: Array, base: int) -> Array:
    return coefficients - coefficients[:, [base]]


class ImportedLogitResults(LogOddsResults):
    """A logit that was read from R."""

    use_t = False

    def counterpart(self) -> Counterpart:
        """The model that it was read from."""
        return Counterpart("logit", None)

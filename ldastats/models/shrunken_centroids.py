"""Nearest shrunken centroids (Tibshirani, Hastie, Narasimhan and Chu, 2002)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, cast

import numpy as np
import pandas as pd

from ldastats._checks import check_not_negative
from ldastats._core.linear import log_prior
from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule
from ldastats._core.whiten import deviations, reciprocal
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import warn
from ldastats.exceptions import DataWarning, InputError, Option
from ldastats.fitting.capabilities import Capabilities, Markers, need
from ldastats.fitting.estimator import Description, Estimator, Path
from ldastats.fitting.options import Setting, Tuned, Value, option
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import Totals, Training
from ldastats.models.model import Classifier
from ldastats.models.results import Counterpart, Results

_THRESHOLDS = 30  # as pamr has
_IN_R = """function(x, y, prior) {{
  data <- list(x = t(x), y = y)
  capture.output(fit <- pamr::pamr.train(data, threshold = {delta!r}, prior = prior))
  centroids <- pamr::pamr.predict(fit, t(x), {delta!r}, type = "centroid")
  gaps <- (centroids - fit$centroid.overall) / fit$sd
  slopes <- gaps / fit$sd
  rbind(log(prior) - colSums(gaps^2) / 2 - fit$centroid.overall %*% slopes, slopes)
}}"""


@dataclass(frozen=True)
class Centroids:
    """Each class's `differences` from the `origin`, classes x predictors, in standard errors.

    `gain` is 1 over each predictor's spread, and `errors` is each class's standard error in that.
    """

    origin: Array
    gain: Array
    errors: Array
    differences: Array

    @classmethod
    def of(cls, training: Training) -> "Centroids":
        """Those of the training rows, before any shrinking."""
        moments = training.source.moments()
        spare = moments.df
        if spare <= 0:
            raise InputError("Shrunken centroids need more rows than classes.", "Add rows.")
        sd = deviations(moments.within, spare, moments.magnitude)
        gain, effects = reciprocal(sd + np.median(sd)), moments.effects
        separates = (gain == 0) & (np.ptp(moments.shift, axis=0) > 0)
        if separates.any():
            name = training.names[separates][0]
            raise InputError(
                f"Column {name!r} is constant within classes, as most are, so it has no scale.",
                "Leave out the constant columns.",
                column=name,
            )
        errors = np.sqrt(1 / moments.counts - 1 / moments.n)
        return cls(moments.grand_mean, gain, errors, effects * gain / errors[:, None])

    def shrunk(self, delta: float) -> "Centroids":
        """With each difference moved so far towards 0, but not past it."""
        return replace(self, differences=self.differences - self.differences.clip(-delta, delta))

    @property
    def sizes(self) -> Array:
        """Each predictor's largest difference."""
        return np.abs(self.differences).max(axis=0)


@dataclass(frozen=True)
class CentroidEstimator(Estimator[Centroids]):
    """The options of `ShrunkenCentroids.fit`."""

    # The data set the usual candidates. These only say that the largest wins a tie.
    delta: float = option(
        "cv",
        "how far to shrink the centroids",
        label="threshold",
        candidates=(1.0, 0.0),
        stated="never",
    )

    title: ClassVar[str] = "Shrunken Centroids Results"
    uses_prior: ClassVar[bool] = True
    statistics: ClassVar[str] = "pooled"

    def __post_init__(self) -> None:
        check_not_negative("delta", self.delta)

    def fit(self, training: Training) -> Centroids:
        return Centroids.of(training).shrunk(self.delta)

    def rule(self, estimate: Centroids, prior: Array) -> LinearRule:
        gaps = estimate.errors[:, None] * estimate.differences
        intercepts = log_prior(prior) - (gaps**2).sum(axis=1) / 2
        return LinearRule(estimate.origin, intercepts, (gaps * estimate.gain).T)

    def capabilities(self, estimate: Centroids, training: Training, totals: Totals) -> Capabilities:
        table = pd.DataFrame(
            estimate.differences.T + 0.0, training.names, training.classes.rename("Centroid")
        )
        means = (
            "A shrunken centroid is how far a class's mean lies from the overall mean, in standard "
            "errors, less the threshold."
        )
        markers = Markers("Shrunken Centroids", table, estimate.sizes, means, is_sparse=True)
        return replace(super().capabilities(estimate, training, totals), markers=markers)

    def facts(self, estimate: Centroids, training: Training) -> dict[str, object]:
        return {
            "Threshold": float(self.delta),
            "No. Markers": int(np.count_nonzero(estimate.sizes)),
        }

    def describe(self, estimate: Centroids, training: Training) -> Description:
        left = np.count_nonzero(estimate.sizes)
        design = training.schema.design
        columns = "predictors" if len(design.names) == len(design.inputs) else "coded columns"
        sentences = [
            "Each class's centroid was shrunk towards the overall centroid by a threshold of "
            f"{self.delta:.4g} standard errors (Tibshirani et al., 2002), which left "
            f"{f'{left:,}' if left else 'none'} of the {len(training.names):,} {columns}.",
            "" if left else "So every observation was assigned by the priors alone.",
        ]
        name = "nearest shrunken centroid classification"
        return Description(name, sentences, steps=["the shrinking of the centroids"])

    def store(self, estimate: Centroids) -> Record:
        return dict(vars(estimate))

    def restore(self, fields: Fields, training: Training) -> Centroids:
        classes, predictors = training.shape
        return Centroids(
            origin=fields.array("origin", predictors),
            gain=fields.array("gain", predictors),
            errors=fields.array("errors", classes),
            differences=fields.array("differences", classes, predictors),
        )

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        return np.unique(np.linspace(0, Centroids.of(training).sizes.max(), _THRESHOLDS)).tolist()

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        try:
            whole = Centroids.of(training)
        except InputError:  # which each plain fit then gives
            return None
        order = np.argsort(-whole.sizes)
        deltas = [float(setting["delta"]) for setting in settings]
        remaining = np.searchsorted(-whole.sizes[order], np.negative(deltas))
        differences = whole.differences[:, order]
        gaps = []
        for delta, count in zip(deltas, remaining, strict=True):
            kept = differences[:, :count]
            gaps.append(whole.errors[:, None] * (kept - kept.clip(-delta, delta)))
        intercepts = (
            log_prior(training.prior)
            - np.array([np.einsum("kj,kj->k", each, each) for each in gaps]) / 2
        )

        def score(block: Array) -> Array:
            # With the strongest predictors first, each threshold uses only the first so many.
            standard = ((block - whole.origin) * whole.gain)[:, order]
            products = [standard[:, : each.shape[1]] @ each.T for each in gaps]
            return np.array(products) + intercepts[:, None]

        return Path(range(len(settings)), score)


class ShrunkenCentroidsResults(Results):
    """A fitted `ShrunkenCentroids`.

    Notes
    -----
    In R: the object that ``pamr::pamr.train`` returns, at one threshold.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = ShrunkenCentroids.from_formula("Species ~ .", datasets.load("iris")).fit(delta=12)
    >>> res.selected
    ['Petal.Length', 'Petal.Width']
    """

    fit_record: FitRecord[Centroids]

    @property
    def _markers(self) -> Markers:
        return need(self.fit_record.capabilities.markers)

    @property
    def delta(self) -> float:
        """The threshold in use."""
        return float(cast("CentroidEstimator", self.fit_record.estimator).delta)

    @property
    def selected(self) -> list[str]:
        """The names of the predictors that remain, in their own order."""
        return self.fit_record.training.names[self._markers.sizes > 0].tolist()

    @property
    def markers(self) -> pd.DataFrame:
        """Their shrunken differences by class, the strongest first. In R: ``pamr.listgenes``."""
        return self._markers.table.iloc[self._markers.leading()].copy()

    def counterpart(self) -> Counterpart:
        """``pamr::pamr.train``."""
        return self._linear_counterpart("pamr::pamr.train", _IN_R.format(delta=self.delta))


class ShrunkenCentroids(Classifier):
    """Nearest shrunken centroids, which keep only the predictors whose class means stand out.

    It suits many predictors in one unit, of which few matter, as in gene expression. It ignores
    their correlations, so it does badly on spectra.

    Parameters
    ----------
    endog, exog, prior, freq_weights, groups, missing, check_totals
        As in `Classifier`.

    Notes
    -----
    In R: ``pamr::pamr.train``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> ShrunkenCentroids.from_formula("Species ~ .", datasets.load("iris")).fit(delta=2).delta
    2.0
    """

    estimator_type = CentroidEstimator

    def fit(
        self, *, delta: float | Tuned[float] = "cv", seed: int | None = None
    ) -> ShrunkenCentroidsResults:
        """Shrink each class's standardised means towards the overall means.

        Parameters
        ----------
        delta : float, list or "cv"
            The threshold, in standard errors, or those to choose among by cross-validation. "cv"
            tries 30, from 0 to the one that leaves no predictor, and so only the priors.
        seed : int, optional
            For the folds of any tuning.

        Returns
        -------
        ShrunkenCentroidsResults
            The fitted model.

        Examples
        --------
        >>> from ldastats import datasets
        >>> res = ShrunkenCentroids.from_formula("Species ~ .", datasets.load("iris")).fit()
        >>> res.markers.index[0]
        'Petal.Length'
        """
        results = ShrunkenCentroidsResults(self, self.run_options(delta=delta, seed=seed))
        if results.fit_record.trial is None and not results.selected:
            problem = (
                Option("delta", results.delta),
                " leaves no predictor, so only the priors decide.",
            )
            warn(DataWarning, problem, "Lower it.")
        return results

"""Partial least squares discriminant analysis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core import partial_least_squares as pls
from ldastats._core.linear import Scorer
from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import plural, warn
from ldastats._render.table import Table
from ldastats.exceptions import DataWarning, InputError, Option
from ldastats.fitting.axes import Projection
from ldastats.fitting.capabilities import Capabilities, Markers, Scoring, ScoringRule
from ldastats.fitting.estimator import Description, Estimator, Path
from ldastats.fitting.options import Setting, Tuned, Value, option
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import Totals, Training
from ldastats.models.model import Classifier
from ldastats.models.results import Counterpart, Results

_IN_R = """function(x, y, prior) {{
  varies <- apply(x, 2, sd) > 0
  indicators <- diag(nlevels(y))[y, ]
  fit <- pls::plsr(indicators ~ x[, varies, drop = FALSE], ncomp = {components}, scale = {scale})
  spread <- apply(fit$scores, 2, sd)
  lda <- MASS::lda(sweep(unclass(fit$scores), 2, spread, "/"), y, prior = prior)
  axes <- matrix(0, ncol(x), ncol(lda$scaling))
  axes[varies, ] <- fit$projection %*% (lda$scaling / spread) / if ({scale}) fit$scale else 1
  centres <- lda$means %*% lda$scaling
  slopes <- axes %*% t(centres)
  rbind(log(prior) - rowSums(centres^2) / 2 - colMeans(x) %*% slopes, slopes)
}}"""


@dataclass(frozen=True)
class PLSEstimate:
    """The components, in the scaling of R's pls. Each array's last axis is theirs.

    `rotation` takes rows, less the `origin`, to their scores. `means` are the classes' scores, and
    `whitener` whitens those within the classes. `shares` has what each explains: of the predictors,
    and of the classes.
    """

    origin: Array
    rotation: Array
    weights: Array
    loadings: Array
    means: Array
    whitener: Array
    shares: Array

    @property
    def labels(self) -> pd.Index:
        """The components' names."""
        return pd.Index([f"Comp {number + 1}" for number in range(len(self.whitener))])

    @property
    def vip(self) -> Array:
        """Each predictor's variable importance in projection. Their squares average 1."""
        return np.sqrt(len(self.origin) * self.weights**2 @ self.shares[1] / self.shares[1].sum())

    @property
    def explained_variance(self) -> pd.DataFrame:
        """Each component's share."""
        return pd.DataFrame(self.shares.T, self.labels, ["predictors", "classes"], copy=True)

    def scores(self, block: Array) -> Array:
        """Each row's score on each component."""
        return (block - self.origin) @ self.rotation


@dataclass(frozen=True)
class _Scoring(Scoring):
    """What `predict` calls scores are the components'."""

    estimate: PLSEstimate | None = None

    def own_scores(self, rule: ScoringRule) -> tuple[Scorer, pd.Index]:
        assert self.estimate is not None
        return self.estimate.scores, self.estimate.labels


@dataclass(frozen=True)
class PLSEstimator(Estimator[PLSEstimate]):
    """The options of `PLSDA.fit`."""

    components: int = option(
        "cv",
        "the number of components",
        label="number of components",
        candidates=range(1, 21),
        stated="never",
    )
    scale: bool = option(True, "give each predictor variance 1", label="scaling", stated="never")

    title: ClassVar[str] = "PLS-DA Results"
    uses_prior: ClassVar[bool] = True
    statistics: ClassVar[str] = "pooled"

    def __post_init__(self) -> None:
        check_whole("components", self.components, 1)

    def fit(self, training: Training) -> PLSEstimate:
        most = _most_components(training.counts, training.shape[1])
        if self.components > most:
            raise InputError(
                (Option("components", self.components), f" is more than these data have, {most}."),
                "Use fewer.",
            )
        moments = training.source.moments()
        root, gain = pls.stand_in(moments, scale=self.scale)
        found = pls.extract(root, moments.counts, self.components)
        if not len(found.lengths):
            raise InputError(
                "PLS-DA has no component: the classes have the same means, or no spread within "
                "them.",
                "Check for a predictor that only restates the class.",
            )
        signs = np.sign(
            np.take_along_axis(found.weights, np.abs(found.weights).argmax(axis=0)[None], 0)[0]
        )
        units = signs * found.lengths
        of_predictors = (found.loadings**2).sum(axis=0) / np.linalg.norm(root) ** 2
        of_classes = found.of_classes / (moments.counts @ (1 - moments.counts / moments.n))
        return PLSEstimate(
            origin=moments.grand_mean,
            rotation=gain[:, None] * found.rotation * units,
            weights=found.weights * signs,
            loadings=found.loadings / units,
            means=found.means * units,
            whitener=found.whitener / units[:, None],
            shares=np.array([of_predictors, of_classes]),
        )

    def rule(self, estimate: PLSEstimate, prior: Array) -> LinearRule:
        return pls.rule(
            estimate.origin, estimate.rotation, estimate.means, estimate.whitener, prior
        )

    def capabilities(
        self, estimate: PLSEstimate, training: Training, totals: Totals
    ) -> Capabilities:
        plain = super().capabilities(estimate, training, totals).scoring
        pairs = zip(estimate.labels, estimate.shares[0], strict=True)
        titles = [f"{label} ({share:.1%} of the predictors' variance)" for label, share in pairs]
        vip = estimate.vip
        means = "VIP is the variable importance in projection. Above 1 is more than the average."
        return Capabilities(
            scoring=_Scoring(plain.plug_in, plain.classes, estimate=estimate),
            projection=Projection(estimate.scores, estimate.means, estimate.rotation, titles),
            markers=Markers(
                "Variable Importance", pd.DataFrame({"VIP": vip}, training.names), vip, means
            ),
        )

    def facts(self, estimate: PLSEstimate, training: Training) -> dict[str, object]:
        return {"Components": len(estimate.labels), "Scaled": self.scale}

    def tables(self, estimate: PLSEstimate, training: Training) -> list[Table]:
        shares = estimate.explained_variance.rename_axis("Component")
        caption = "Each is a share of the variance, in the training rows."
        return [Table("Explained Variance", shares, dict.fromkeys(shares, ".4f"), caption)]

    def describe(self, estimate: PLSEstimate, training: Training) -> Description:
        of_predictors, of_classes = estimate.shares.sum(axis=1)
        sentences = [
            f"The predictors were centred{' and scaled to unit variance' * self.scale}.",
            "Partial least squares of the class indicators gave "
            f"{plural(len(estimate.labels), 'component')}, with {of_predictors:.1%} of the "
            f"predictors' variance and {of_classes:.1%} of the "
            "indicators' in the training data, and observations were classified by linear "
            "discriminant analysis of their scores.",
        ]
        name = "partial least squares discriminant analysis (PLS-DA)"
        return Description(name, sentences, steps=["the extraction of components"])

    def store(self, estimate: PLSEstimate) -> Record:
        return dict(vars(estimate))

    def restore(self, fields: Fields, training: Training) -> PLSEstimate:
        classes, predictors = training.shape
        shares = fields.array("shares", 2, None)
        count = shares.shape[1]
        return PLSEstimate(
            origin=fields.array("origin", predictors),
            rotation=fields.array("rotation", predictors, count),
            weights=fields.array("weights", predictors, count),
            loadings=fields.array("loadings", predictors, count),
            means=fields.array("means", classes, count),
            whitener=fields.array("whitener", count, count),
            shares=shares,
        )

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        usual = super().usual_candidates(option, training, counts)
        if option != "components":
            return usual
        return usual[: max(min(_most_components(each, len(training.names)) for each in counts), 1)]

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        most = _most_components(training.counts, training.shape[1])
        counts = np.array([setting.get("components", 0) for setting in settings])
        positions = np.flatnonzero(counts <= most)
        if settings[0].keys() != {"components"} or not len(positions):
            return None
        score = pls.path(
            training.source.moments(), training.prior, counts[positions], scale=self.scale
        )
        return score and Path(positions.tolist(), score)

    @property
    def ignores_rotation(self) -> bool:
        return not self.scale


def _most_components(counts: Array, predictors: int) -> int:
    return int(min(predictors, counts.sum() - len(counts)))


class PLSDAResults(Results):
    """A fitted `PLSDA`. ``predict(rows, "scores")`` gives the scores on its components.

    Notes
    -----
    In R: the object that ``pls::plsr`` returns for a matrix of class indicators.

    Examples
    --------
    >>> from ldastats import datasets
    >>> res = PLSDA.from_formula("Species ~ .", datasets.load("iris")).fit(components=2)
    >>> res.vip.round(2).tolist()
    [0.89, 0.93, 1.08, 1.08]
    """

    fit_record: FitRecord[PLSEstimate]

    def _by_predictor(self, values: Array) -> pd.DataFrame:
        record = self.fit_record
        return pd.DataFrame(values, record.training.names, record.estimate.labels, copy=True)

    @property
    def components(self) -> int:
        """The number of components in use."""
        return len(self.fit_record.estimate.labels)

    @property
    def vip(self) -> pd.Series:
        """Each predictor's variable importance in projection. Their squares average 1."""
        return pd.Series(self.fit_record.estimate.vip, self.fit_record.training.names, name="VIP")

    @property
    def loadings(self) -> pd.DataFrame:
        """Predictors x components, after any scaling. In R: ``loadings(fit)``."""
        return self._by_predictor(self.fit_record.estimate.loadings)

    @property
    def loading_weights(self) -> pd.DataFrame:
        """Predictors x components, each of length 1. In R: ``loading.weights(fit)``."""
        return self._by_predictor(self.fit_record.estimate.weights)

    @property
    def explained_variance(self) -> pd.DataFrame:
        """Each component's share of the variance of the `predictors` and of the `classes`."""
        return self.fit_record.estimate.explained_variance

    def counterpart(self) -> Counterpart:
        """``pls::plsr``, and then ``MASS::lda`` of its scores."""
        scale = str(self.fit_record.estimator.options()["scale"]).upper()
        return self._linear_counterpart(
            "pls::plsr and MASS::lda", _IN_R.format(components=self.components, scale=scale)
        )


class PLSDA(Classifier):
    """Partial least squares discriminant analysis: LDA on a few components that follow the classes.

    It suits many correlated predictors, as in spectra and metabolomics.

    Parameters
    ----------
    endog, exog, prior, freq_weights, groups, missing, check_totals
        As in `Classifier`.

    Notes
    -----
    In R: ``pls::plsr`` of the class indicators, and then ``MASS::lda`` of its scores.

    Examples
    --------
    >>> from ldastats import datasets
    >>> PLSDA.from_formula("Species ~ .", datasets.load("iris")).fit(components=2).components
    2
    """

    estimator_type = PLSEstimator

    def fit(
        self, *, components: int | Tuned[int] = "cv", scale: bool = True, seed: int | None = None
    ) -> PLSDAResults:
        """Extract the components, and fit LDA to their scores.

        Parameters
        ----------
        components : int, list or "cv"
            How many, or those to choose among by cross-validation. "cv" tries 1 to 20. It stops
            early, with a warning, if the classes have no spread left on another.
        scale : bool
            Give each predictor variance 1 first. The indicators are never scaled.
        seed : int, optional
            For the folds of any tuning.

        Returns
        -------
        PLSDAResults
            The fitted model.

        Examples
        --------
        >>> from ldastats import datasets
        >>> res = PLSDA.from_formula("cultivar ~ .", datasets.load("wine")).fit()
        >>> round(float((res.vip**2).mean()), 9)
        1.0
        """
        results = PLSDAResults(
            self, self.run_options(components=components, scale=scale, seed=seed)
        )
        if results.fit_record.trial is None and results.components != components:
            problem = f"The data are exhausted after {plural(results.components, 'component')}."
            warn(DataWarning, problem, "The model has only those.")
        return results

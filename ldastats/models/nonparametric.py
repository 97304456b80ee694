"""SAS's nonparametric rules: kernel densities, and nearest neighbours."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, Literal, TypeAlias, cast, get_args

import numpy as np

from ldastats._checks import check_choice, check_whole
from ldastats._core import neighbours
from ldastats._core.linear import Scorer, log_prior
from ldastats._core.moments import Moments, accumulate
from ldastats._core.neighbours import Cloud
from ldastats._core.rows import Array
from ldastats._core.whiten import deviations, reciprocal, whiten
from ldastats._io.records.fields import Fields, Record
from ldastats.exceptions import InputError, Option
from ldastats.fitting.estimator import Description, Estimator, Path
from ldastats.fitting.options import Setting, Tuned, Value, option
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import Training
from ldastats.models.model import Classifier
from ldastats.models.results import Results

Metric: TypeAlias = Literal["diagonal", "full", "identity"]

_TOL = 1e-7
_ROUNDING = 1e-12  # which must not settle a tie of votes
_RADII = tuple(4 * 2 ** (-step / 2) for step in range(10))
_SIZES = (25, 21, 15, 11, 9, 7, 5, 3, 1)
_DISTANCES = {
    "full": "Mahalanobis, by {whose} covariance matrix",
    "diagonal": "Euclidean, in units of {whose} standard deviations",
    "identity": "Euclidean, in the predictors' own units",
}


@dataclass(frozen=True)
class Remembered:
    """The training rows, and the clouds that they make: one for all, or one for each class.

    `sizes` are the classes' in all the data, also in a fold. Were they the fold's own, holding a
    row out would make its class's votes worth more, and settle every tie in its favour.
    """

    x: Array
    codes: Array
    weights: Array
    sizes: Array
    clouds: list[Cloud]


@dataclass(frozen=True)
class _Nonparametric(Estimator[Remembered]):
    """What the two rules share. `reach` names the option that says how far each looks."""

    metric: Metric = option(
        "cv",
        "how distances are measured: diagonal, full or identity",
        candidates=get_args(Metric),
        stated="never",
    )

    uses_prior: ClassVar[bool] = True
    keeps_rows: ClassVar[bool] = True
    reach: ClassVar[str]

    def __post_init__(self) -> None:
        check_choice("metric", self.metric, get_args(Metric))

    @abstractmethod
    def _clouds(self, rows: Remembered, training: Training) -> list[Cloud]:
        """The rows, whitened."""

    @abstractmethod
    def scores_at(
        self, estimate: Remembered, prior: Array, reaches: Sequence[float], rows: Array
    ) -> Array:
        """Reaches x rows x classes."""

    def _whitening(
        self, moments: Moments, code: int | None, training: Training
    ) -> tuple[Array, float]:
        """The metric and its log determinant: of one class, or pooled if `code` is None."""
        if self.metric == "identity":
            return np.ones(len(training.names)), 0.0
        root = moments.within if code is None else moments.roots[code]
        divisor = moments.df if code is None else moments.counts[code] - 1
        where = "the classes" if code is None else f"class {training.schema.classes[code]!r}"
        varies = deviations(moments.total, moments.n, moments.magnitude) > 0
        sd = deviations(root, divisor, moments.magnitude) if divisor > 0 else np.zeros(len(varies))
        if (flat := training.names[varies & (sd == 0)]).size:
            raise InputError(
                f"Column {flat[0]!r} has no spread within {where}, so it gives no unit of "
                "distance.",
                ("Leave it out, or use ", Option("metric", "identity"), "."),
                column=flat[0],
            )
        if self.metric == "diagonal":
            return reciprocal(sd), float(2 * np.log(sd[varies]).sum())
        whitener = (
            whiten(root, divisor, moments.magnitude, _TOL) if divisor >= varies.sum() else None
        )
        if whitener is None or whitener.rank < varies.sum():
            problem = f"The covariance within {where} is singular, so it gives no distance."
            raise InputError(problem, ("Use ", Option("metric", "diagonal"), "."))
        return whitener.matrix, whitener.logdet

    def _remember(self, x: Array, codes: Array, weights: Array, training: Training) -> Remembered:
        rows = Remembered(x, codes, weights, training.counts_of_all_rows, [])
        return replace(rows, clouds=self._clouds(rows, training))

    def fit(self, training: Training) -> Remembered:
        return self._remember(np.array(training.x), training.codes, training.weights, training)

    def scorer(self, estimate: Remembered, prior: Array) -> Scorer:
        return partial(self._score, estimate, prior)

    def _score(self, estimate: Remembered, prior: Array, block: Array) -> Array:
        return self.scores_at(estimate, prior, [getattr(self, self.reach)], block)[0]

    def store(self, estimate: Remembered) -> Record:
        return {"x": estimate.x, "codes": estimate.codes, "weights": estimate.weights}

    def restore(self, fields: Fields, training: Training) -> Remembered:
        classes, predictors = training.shape
        x = fields.array("x", None, predictors)
        codes, weights = fields.array("codes", len(x)), fields.array("weights", len(x))
        if set(codes.tolist()) != set(range(classes)) or weights.min() <= 0:
            raise fields.malformed("codes", "a class for each row, with a positive weight")
        return self._remember(x, codes.astype(np.intp), weights, training)

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        """The distances in each metric are taken once, for every reach."""
        groups: dict[_Nonparametric, dict[int, float]] = defaultdict(dict)
        for position, setting in enumerate(settings):
            reach = float(setting.get(self.reach, getattr(self, self.reach)))
            if self._can_reach(reach, training):
                others = replace(self, **{**setting, self.reach: 1})  # type: ignore[arg-type]
                groups[others][position] = reach
        positions: list[int] = []
        scorers = []
        for estimator, reaches in groups.items():
            with suppress(InputError):  # which each plain fit then gives
                estimate = estimator.fit(training)
                positions += reaches
                scorers.append(
                    partial(estimator.scores_at, estimate, training.prior, [*reaches.values()])
                )
        if not positions:
            return None
        return Path(positions, lambda block: np.concatenate([score(block) for score in scorers]))

    def _can_reach(self, reach: Value, training: Training) -> bool:
        return True

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        usual = super().usual_candidates(option, training, counts)
        is_wide = len(training.names) > counts.sum(axis=1).min() - counts.shape[1]
        return [each for each in usual if not (is_wide and each == "full")]


def _moments(rows: Remembered, training: Training, *, by_class: bool) -> Moments:
    return accumulate(rows.x, rows.codes, len(training.classes), rows.weights, by_class)


@dataclass(frozen=True)
class KernelEstimator(_Nonparametric):
    """The options of `KernelDiscriminant.fit`."""

    radius: float = option(
        "cv", "the radius of the normal kernel", candidates=_RADII, stated="never"
    )
    pooled: bool = option(True, "one metric for all classes", label="pooling", stated="never")

    title: ClassVar[str] = "Kernel Discriminant Results"
    reach: ClassVar[str] = "radius"

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.radius, bool) or not 1e-100 < self.radius < 1e100:
            raise InputError(
                (Option("radius"), f" must be a positive number, not {self.radius!r}.")
            )

    def _clouds(self, rows: Remembered, training: Training) -> list[Cloud]:
        moments = _moments(rows, training, by_class=not self.pooled)
        shared = self._whitening(moments, None, training) if self.pooled else None
        clouds = []
        for code in range(len(training.classes)):
            members = rows.codes == code
            whitening = shared or self._whitening(moments, code, training)
            clouds.append(Cloud.of(rows.x[members], rows.weights[members], *whitening))
        return clouds

    def scores_at(
        self, estimate: Remembered, prior: Array, reaches: Sequence[float], rows: Array
    ) -> Array:
        return neighbours.log_densities(estimate.clouds, reaches, rows) + log_prior(prior)

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        usual = super().usual_candidates(option, training, counts)
        if option != "radius" or self.metric != "identity":
            return usual
        moments = training.source.moments()
        unit = np.sqrt(np.mean(moments.within**2) * len(moments.within) / moments.n) or 1
        return [float(unit * radius) for radius in _RADII]

    def facts(self, estimate: Remembered, training: Training) -> dict[str, object]:
        return {"Radius": float(self.radius), "Metric": self.metric, "Pooled": self.pooled}

    def describe(self, estimate: Remembered, training: Training) -> Description:
        whose = "the pooled within-class" if self.pooled else "each class's own"
        sentences = [
            f"Each class's density was estimated with a normal kernel of radius {self.radius:.3g}.",
            f"Distances were {_DISTANCES[self.metric].format(whose=whose)}.",
        ]
        return Description("kernel discriminant analysis", sentences)


@dataclass(frozen=True)
class NeighbourEstimator(_Nonparametric):
    """The options of `KNN.fit`."""

    k: int = option(
        "cv",
        "the number of neighbours",
        label="number of neighbours",
        candidates=_SIZES,
        stated="never",
    )

    title: ClassVar[str] = "Nearest Neighbours Results"
    reach: ClassVar[str] = "k"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("k", self.k, 1)

    def _can_reach(self, reach: Value, training: Training) -> bool:
        return float(reach) <= training.counts.sum()

    def _clouds(self, rows: Remembered, training: Training) -> list[Cloud]:
        if not self._can_reach(self.k, training):
            problem = (
                Option("k", self.k),
                f" is more than the {training.counts.sum():,.15g} rows.",
            )
            raise InputError(problem, "Use fewer neighbours.")
        metric, _ = self._whitening(_moments(rows, training, by_class=False), None, training)
        return [Cloud.of(rows.x, rows.weights, metric)]

    def scores_at(
        self, estimate: Remembered, prior: Array, reaches: Sequence[float], rows: Array
    ) -> Array:
        counts = [int(reach) for reach in reaches]
        votes = neighbours.votes(estimate.clouds[0], estimate.codes, len(prior), counts, rows)
        with np.errstate(divide="ignore"):
            scores = np.log(votes) + log_prior(prior) - np.log(estimate.sizes)
        best = scores.max(axis=2, keepdims=True)
        scores = np.where(scores >= best - _ROUNDING, best, scores)
        # Where every neighbour is of a class with prior 0, only the priors are left.
        has_votes = votes.any(axis=2, keepdims=True)
        return np.where(
            np.isneginf(scores).all(axis=2, keepdims=True) & has_votes, log_prior(prior), scores
        )

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        usual = super().usual_candidates(option, training, counts)
        most = max(counts.sum(axis=1).min() / 2, 1)
        return [each for each in usual if option != "k" or float(each) <= most]

    def facts(self, estimate: Remembered, training: Training) -> dict[str, object]:
        return {"Neighbours": self.k, "Metric": self.metric}

    def describe(self, estimate: Remembered, training: Training) -> Description:
        nearest = "nearest neighbour" if self.k == 1 else f"{self.k} nearest neighbours"
        sentences = [
            f"Each observation was classified by its {nearest}, with any others as near, and each "
            "class's votes were weighted by its prior over its size.",
            f"Distances were {_DISTANCES[self.metric].format(whose='the pooled within-class')}.",
        ]
        return Description("nearest-neighbour classification", sentences)


class _NonparametricResults(Results):
    fit_record: FitRecord[Remembered]

    @property
    def metric(self) -> str:
        """The metric in use: "diagonal", "full" or "identity"."""
        return cast("_Nonparametric", self.fit_record.estimator).metric


class KernelDiscriminantResults(_NonparametricResults):
    """A fitted `KernelDiscriminant`. It holds its training rows, so `save` needs `include_rows`.

    Examples
    --------
    >>> from ldastats import datasets
    >>> KernelDiscriminant.from_formula("Species ~ .", datasets.load("iris")).fit(radius=1).radius
    1.0
    """

    @property
    def radius(self) -> float:
        """The radius in use."""
        return float(cast("KernelEstimator", self.fit_record.estimator).radius)


class KNNResults(_NonparametricResults):
    """A fitted `KNN`. It holds its training rows, so `save` needs `include_rows`.

    Examples
    --------
    >>> from ldastats import datasets
    >>> KNN.from_formula("Species ~ .", datasets.load("iris")).fit(k=5, metric="full").k
    5
    """

    @property
    def k(self) -> int:
        """The number of neighbours in use."""
        return cast("NeighbourEstimator", self.fit_record.estimator).k


class KernelDiscriminant(Classifier):
    """Bayes' rule, with each class's density the mean of a normal kernel about each of its rows.

    It suits many rows of classes that are far from normal.

    Parameters
    ----------
    endog, exog, prior, freq_weights, groups, missing, check_totals
        As in `Classifier`.

    Notes
    -----
    In SAS: ``PROC DISCRIM METHOD=NPAR KERNEL=NORMAL``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> KernelDiscriminant.from_formula("Species ~ .", datasets.load("iris")).fit().nobs
    150
    """

    estimator_type = KernelEstimator

    def fit(
        self,
        *,
        radius: float | Tuned[float] = "cv",
        metric: Metric | Tuned[Metric] = "cv",
        pooled: bool = True,
        seed: int | None = None,
    ) -> KernelDiscriminantResults:
        """Keep the rows, and choose any radius and metric by cross-validation.

        Parameters
        ----------
        radius : float, list or "cv"
            The kernel's standard deviation, in the metric. "cv" tries ten, from 4 down to 0.18,
            which are times a typical standard deviation if `metric` is given as "identity".
        metric : {"full", "diagonal", "identity"}, list or "cv"
            The kernel's shape: that of the within-class covariance, its diagonal, or a sphere.
        pooled : bool
            Whether that covariance is the pooled one, or each class's own.
        seed : int, optional
            For the folds of any tuning.

        Returns
        -------
        KernelDiscriminantResults
            The fitted model.

        Examples
        --------
        >>> from ldastats import datasets
        >>> model = KernelDiscriminant.from_formula("Species ~ .", datasets.load("iris"))
        >>> model.fit(radius=0.5, metric="full").metric
        'full'
        """
        record = self.run_options(radius=radius, metric=metric, pooled=pooled, seed=seed)
        return KernelDiscriminantResults(self, record)


class KNN(Classifier):
    """Nearest neighbours, with each class's votes weighted by its prior over its size.

    Parameters
    ----------
    endog, exog, prior, freq_weights, groups, missing, check_totals
        As in `Classifier`.

    Notes
    -----
    In R: ``class::knn`` of whitened rows. In SAS: ``PROC DISCRIM METHOD=NPAR K=``.

    Examples
    --------
    >>> from ldastats import datasets
    >>> KNN.from_formula("Species ~ .", datasets.load("iris")).fit(k=1).confusion().accuracy
    1.0
    """

    estimator_type = NeighbourEstimator

    def fit(
        self,
        *,
        k: int | Tuned[int] = "cv",
        metric: Metric | Tuned[Metric] = "cv",
        seed: int | None = None,
    ) -> KNNResults:
        """Keep the rows, and choose any k and metric by cross-validation.

        Parameters
        ----------
        k : int, list or "cv"
            How many neighbours vote. So does every row as near as the last of them, and a tie of
            votes goes to the first class. "cv" tries odd numbers from 1 to 25.
        metric : {"full", "diagonal", "identity"}, list or "cv"
            Distances are by the pooled within-class covariance, by its diagonal, or Euclidean.
        seed : int, optional
            For the folds of any tuning.

        Returns
        -------
        KNNResults
            The fitted model.

        Examples
        --------
        >>> from ldastats import datasets
        >>> model = KNN.from_formula("Species ~ .", datasets.load("iris"))
        >>> model.fit(k=[3, 5], metric="full").metric
        'full'
        """
        return KNNResults(self, self.run_options(k=k, metric=metric, seed=seed))

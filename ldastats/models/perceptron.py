"""Rosenblatt's perceptron."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldastats._checks import check_whole
from ldastats._core.linear import Scorer
from ldastats._core.perceptron import signed_rows, train, update_bound
from ldastats._core.rows import Array
from ldastats._core.rules import LinearRule, total_whitener, whitened_rows
from ldastats._core.separation import separate
from ldastats._data.sample import Sample
from ldastats._io.records import numerics
from ldastats._io.records.fields import Fields, Record
from ldastats._messages import listing, plural, warn
from ldastats._render.table import Table
from ldastats.exceptions import ConvergenceWarning, InputError, Note, Option
from ldastats.fitting.capabilities import Capabilities, Scoring, ScoringRule
from ldastats.fitting.estimator import Description, Estimator
from ldastats.fitting.options import option
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import Totals, Training
from ldastats.models.model import Classifier
from ldastats.models.results import Results

_NOT_PROBABILITIES = Note("The scores are not probabilities: this model has no posteriors.")
Start: TypeAlias = ArrayLike | Mapping[str, float] | pd.Series | pd.DataFrame


@dataclass(frozen=True)
class PerceptronEstimate:
    """The hyperplane, as the scores 0 and x'β of the two classes, and how it was reached."""

    affine: LinearRule
    updates: int
    margin: float
    bound: float
    separable: bool

    def params(self, training: Training) -> pd.DataFrame:
        """`const` and the predictors, in a column named for the second class."""
        coefficients = self.affine.coefficients[:, 1:]
        return pd.DataFrame(coefficients, training.schema.terms, training.classes[1:])


class _SecondClassScoring(Scoring):
    """The first class's score is always 0, so only the second's is shown."""

    def own_scores(self, rule: ScoringRule) -> tuple[Scorer, pd.Index]:
        both = self.class_scores(rule)
        return lambda block: both(block)[:, 1:], self.classes[1:]


def _any_separator(sample: Sample) -> Array | None:
    """A hyperplane that separates the two classes, found by linear programming, if one exists."""
    moments = sample.accumulate(by_class=False)
    whitener = total_whitener(moments)
    whitened, origin = whitened_rows(sample.x, moments, whitener)
    separation = separate(whitened, sample.codes, 2)
    if not separation.completely.any():
        return None
    gap = (separation.direction[1] - separation.direction[0])[:, None]
    return LinearRule(origin, gap[0], whitener.back(gap[1:])).coefficients[:, 0]


def _warn_of_limit(updates: int, *, separable: bool) -> None:
    stopped = f"The fit stopped after {updates:,} updates, with the best coefficients seen."
    if separable:
        remedy = ("Standardise the predictors, or raise ", Option("max_updates"), ".")
        warn(ConvergenceWarning, f"The classes are separable, but narrowly. {stopped}", remedy)
    else:
        cause = "No hyperplane separates the classes, so the perceptron cannot converge."
        warn(ConvergenceWarning, f"{cause} {stopped}")


@dataclass(frozen=True)
class PerceptronEstimator(Estimator[PerceptronEstimate]):
    """The options of `Perceptron.fit`. `start` has a coefficient for each term."""

    start: Array = field(default_factory=lambda: np.zeros(0))
    max_updates: int = option(100_000, "the most updates", label="limit on updates", stated="never")

    title: ClassVar[str] = "Perceptron Results"
    has_posteriors: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_whole("max_updates", self.max_updates, 1)

    def fit(self, training: Training) -> PerceptronEstimate:
        if len(training.classes) != 2:
            raise InputError(
                f"The perceptron is for two classes, and there are {len(training.classes)} "
                f"({listing(training.classes)}).",
                "Keep two, or set one against the rest.",
            )
        sample = training.source.sample("Perceptron")
        rows = signed_rows(sample.x[:], sample.codes)
        beta, updates = train(rows, sample.frequencies, self.start, self.max_updates)
        margin = float((rows @ beta).min() / (np.linalg.norm(beta) or 1))
        separator = beta if margin > 0 else _any_separator(sample)
        if margin <= 0:
            _warn_of_limit(updates, separable=separator is not None)
        bound = np.inf if separator is None else update_bound(rows, self.start, separator)
        both = np.column_stack([np.zeros(len(beta)), beta])
        affine = LinearRule(np.zeros(len(beta) - 1), both[0], both[1:])
        return PerceptronEstimate(affine, updates, margin, bound, separator is not None)

    def rule(self, estimate: PerceptronEstimate, prior: Array) -> LinearRule:
        return estimate.affine

    def capabilities(
        self, estimate: PerceptronEstimate, training: Training, totals: Totals
    ) -> Capabilities:
        scorer = partial(self.scorer, estimate)
        return Capabilities(_SecondClassScoring(scorer, training.classes, has_posteriors=False))

    def facts(self, estimate: PerceptronEstimate, training: Training) -> Mapping[str, object]:
        return {
            "Separable": estimate.separable,
            "Converged": estimate.margin > 0,
            "No. Updates": estimate.updates,
            "Bound on updates": estimate.bound if estimate.separable else "none",
            "Margin": estimate.margin,
        }

    def describe(self, estimate: PerceptronEstimate, training: Training) -> Description:
        sentence = f"The perceptron made {plural(estimate.updates, 'update')}."
        return Description("perceptron classification", [sentence])

    def tables(self, estimate: PerceptronEstimate, training: Training) -> list[Table]:
        title = f"Hyperplane: {training.classes[1]} where the score is above 0"
        return [Table(title, estimate.params(training), notes=(_NOT_PROBABILITIES,))]

    def shown_row(self, estimate: PerceptronEstimate) -> str | None:
        # Each update adds a row of length 1, so only copies of one row add up to these lengths.
        moved = np.linalg.norm(estimate.affine.coefficients[:, 1] - self.start)
        if estimate.updates and np.isclose(moved, [1, estimate.updates], rtol=1e-12, atol=0).any():
            return "the perceptron's coefficients are a multiple of the one row that updated them"
        return None

    def options(self) -> Record:
        return {"start": self.start, "max_updates": self.max_updates}

    @classmethod
    def from_options(cls, fields: Fields) -> Self:
        return cls(fields.array("start", None), fields.whole("max_updates", 2**63))

    def store(self, estimate: PerceptronEstimate) -> Record:
        return {
            "affine": numerics.affine_record(estimate.affine),
            "updates": estimate.updates,
            "margin": estimate.margin,
            "bound": estimate.bound,
            "separable": estimate.separable,
        }

    def restore(self, fields: Fields, training: Training) -> PerceptronEstimate:
        classes, predictors = training.shape
        if classes != 2:
            raise fields.malformed("affine", "for two classes")
        return PerceptronEstimate(
            affine=numerics.read_affine(fields.part("affine"), classes, predictors),
            updates=fields.whole("updates"),
            margin=fields.number("margin"),
            bound=fields.number("bound", finite=False),
            separable=fields.flag("separable"),
        )


class PerceptronResults(Results):
    """A fitted `Perceptron`. It predicts the second class where its score is above 0.

    Examples
    --------
    >>> from ldastats import datasets
    >>> X = datasets.load("iris")
    >>> y = X.pop("Species")
    >>> res = Perceptron(y == "setosa", X).fit()
    >>> res.separable, res.updates
    (True, 2)
    """

    fit_record: FitRecord[PerceptronEstimate]

    @property
    def params(self) -> pd.DataFrame:
        """`const` and the predictors, in a column named for the second class."""
        return self.fit_record.estimate.params(self.fit_record.training)

    @property
    def df_model(self) -> int:
        """The number of slopes."""
        return len(self.fit_record.training.names)

    @property
    def updates(self) -> int:
        """How many times a misclassified row was added."""
        return self.fit_record.estimate.updates

    @property
    def margin(self) -> float:
        """The least signed distance of a normalised row from the hyperplane."""
        return self.fit_record.estimate.margin

    @property
    def bound(self) -> float:
        """The most updates that can be needed: the least ‖start - β‖² over β with margin 1."""
        return self.fit_record.estimate.bound

    @property
    def separable(self) -> bool:
        """Whether any hyperplane separates the classes."""
        return self.fit_record.estimate.separable

    @property
    def converged(self) -> bool:
        """Whether this hyperplane separates the classes."""
        return self.margin > 0


class Perceptron(Classifier):
    """Rosenblatt's perceptron for two classes. It has no posteriors.

    Each row is (1, x) scaled to length 1, so the result depends on the units and the row order.

    Parameters
    ----------
    endog, exog, freq_weights, groups, missing, check_totals
        As in `Classifier`.
    prior : None
        This model has no priors, and refuses any.

    Examples
    --------
    >>> from ldastats import datasets
    >>> iris = datasets.load("iris")
    >>> res = Perceptron(iris["Species"] == "setosa", iris.iloc[:, :4]).fit()
    >>> res.converged, res.updates <= res.bound
    (True, True)
    """

    estimator_type = PerceptronEstimator

    def fit(
        self,
        *,
        start: Start | None = None,
        max_updates: int | Sequence[int] = 100_000,
        seed: int | None = None,
    ) -> PerceptronResults:
        """Cycle through the rows, adding each one that is misclassified.

        Linear programming says whether any hyperplane separates the classes.

        Parameters
        ----------
        start : array_like or mapping, optional
            The first coefficients: `const` and then the predictors. The default is zeros.
        max_updates : int
            After so many it stops with a warning, and keeps the best coefficients that ended a
            pass. A list is chosen among by ten-fold validation.
        seed : int, optional
            For the folds of that. The default is 0.

        Returns
        -------
        PerceptronResults
            The fitted model.

        Examples
        --------
        >>> from ldastats import datasets
        >>> X = datasets.load("iris")
        >>> y = X.pop("Species")
        >>> Perceptron(y == "setosa", X).fit(max_updates=100).converged
        True
        """
        first = self._first_coefficients(start)
        return PerceptronResults(
            self, self.run_options(start=first, max_updates=max_updates, seed=seed)
        )

    def _first_coefficients(self, start: Start | None) -> Array:
        terms = self.training.schema.terms
        if start is None:
            return np.zeros(len(terms))
        if isinstance(start, Mapping):
            start = pd.Series(start)
        if isinstance(start, pd.Series | pd.DataFrame):
            start = start.reindex(terms)
        values = pd.to_numeric(np.asarray(start).ravel(), errors="coerce")
        if len(values) != len(terms) or not np.isfinite(values).all():
            raise InputError(
                (Option("start"), f" must have a finite number for each of {listing(terms)}.")
            )
        return np.array(values, dtype=float)

"""What a model supplies: its options, solver, scores and stored fields, and how it is described."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from ldastats._core.components import Components
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.paths import PathScorer
from ldastats._core.relabelled import BatchRule
from ldastats._core.rows import Array
from ldastats._core.rules import ScoreRule
from ldastats._io.records.fields import Fields, Record, constant, stored_constant
from ldastats._render.table import Table
from ldastats.exceptions import InputError, Option
from ldastats.fitting.capabilities import Capabilities, Scoring
from ldastats.fitting.options import Setting, Value, declarations
from ldastats.fitting.training import Totals, Training

Estimate = TypeVar("Estimate")


@dataclass(frozen=True)
class Description:
    """What a write-up says of one fit. It adds the options, the tuning and the validation itself.

    Parameters
    ----------
    name : str
        The analysis, as it would be in the middle of a sentence.
    sentences : sequence of str
        For the methods paragraph: how the model was estimated.
    steps : sequence of str
        Steps within `Estimator.fit` that a reader must know were repeated in validation.
    held_steps : sequence of str
        More of those, which the model's own shortcut for leave-one-out does not repeat.
    no_tests : str
        Why the usual tests of discriminant functions do not hold, as a clause after "because".
    assumes_one_covariance : bool
        Whether the caveats should say if the classes seem not to share a covariance.
    shows_tables : bool
        Whether the paper has the estimator's `tables`.

    Examples
    --------
    >>> Description("nearest-mean classification", ["Distances were Euclidean."]).name
    'nearest-mean classification'
    """

    name: str = ""
    sentences: Sequence[str] = ()
    steps: Sequence[str] = ()
    held_steps: Sequence[str] = ()
    no_tests: str = ""
    assumes_one_covariance: bool = False
    shows_tables: bool = True


class PValue(float):
    """A fact that is a p-value, and so is withheld if the model was chosen on its own rows."""


class Path(NamedTuple):
    """Scores some settings at once. `positions` says which of those that were asked for."""

    positions: Sequence[int]
    score: PathScorer


class Metric(NamedTuple):
    """How a model measures the distance between classes: on any `components`, with shrinkage.

    The amount is of one fit, and may be 0 though the model `may_shrink`.
    """

    tol: float = 1e-7
    components: Components | None = None
    shrinkage: float = 0.0
    may_shrink: bool = False


class Relabelling(NamedTuple):
    """A shortcut that validates many labellings of the same rows at once.

    `components` takes the statistics of a fold to the columns that the `rule` is fitted to.
    """

    rule: BatchRule
    tol: float
    components: Callable[[Moments, Training], Components | None] | None


@dataclass(frozen=True)
class Estimator(ABC, Generic[Estimate]):
    """A model's options, and all that is particular to it.

    Subclass it as a frozen dataclass whose fields are the options, and check those in
    ``__post_init__``. It needs `fit`, `store`, `restore`, and either `rule` or `scorer`. `fit`
    returns an estimate of any type, which the other methods are handed. Except in `fit` and in
    tuning, `training` may have no rows.

    Attributes
    ----------
    title : str
        The heading of its summary.
    uses_prior : bool
        Whether its scores depend on the priors, so that the user may give them.
    has_posteriors : bool
        Whether its scores are log posteriors, up to a constant for each row.
    statistics : {"pooled", "by class", None}
        Which class statistics it is fitted from, if it does not need the rows themselves.
    keeps_rows : bool
        Whether its estimate is the training rows, so that saving it must be asked for.

    Examples
    --------
    >>> from ldastats import LDA
    >>> LDA.estimator_type(method="mle").options()["method"]
    'mle'
    """

    title: ClassVar[str] = "Classifier Results"
    uses_prior: ClassVar[bool] = False
    has_posteriors: ClassVar[bool] = True
    statistics: ClassVar[str | None] = None
    keeps_rows: ClassVar[bool] = False

    # Fitting and scoring

    @abstractmethod
    def fit(self, training: Training) -> Estimate:
        """Estimate the model, without writing to the rows. Each fold calls this again."""

    def rule(self, estimate: Estimate, prior: Array) -> ScoreRule:
        """The class scores as data, if they are linear or quadratic in the predictors."""
        raise NotImplementedError(f"{type(self).__name__} needs a rule or a scorer.")

    def scorer(self, estimate: Estimate, prior: Array) -> Scorer:
        """A function from rows x predictors to rows x classes, in which the highest score wins.

        It is called on blocks of complete rows, perhaps from several threads. `prior` has the class
        shares unless `uses_prior`. The default applies the `rule`.
        """
        return self.rule(estimate, prior).scores

    def capabilities(self, estimate: Estimate, training: Training, totals: Totals) -> Capabilities:
        """What a fit can give beyond its scores. `totals` keeps sums for a saved model."""
        scorer = partial(_checked_scorer, self, estimate)
        return Capabilities(Scoring(scorer, training.classes, self.has_posteriors))

    @property
    def needs_rows(self) -> bool:
        """Whether `fit` reads the rows, and not only their class `statistics`."""
        return self.statistics is None

    @property
    def needs_memory(self) -> Option | None:
        """An option that needs every row at once, though the model as such does not."""
        return None

    @property
    def draws_at_random(self) -> bool:
        """Whether `fit` uses an option called `seed`."""
        return "seed" in declarations(self)

    # Describing a fit

    def facts(self, estimate: Estimate, training: Training) -> Mapping[str, object]:
        """The model's own lines in the header of the summary, by name."""
        return {}

    def tables(self, estimate: Estimate, training: Training) -> list[Table]:
        """The model's own tables, beyond those that its capabilities bring."""
        return []

    def describe(self, estimate: Estimate, training: Training) -> Description:
        """What a write-up says of the model."""
        return Description()

    # Storing

    @abstractmethod
    def store(self, estimate: Estimate) -> Record:
        """An estimate as a dict of texts, numbers, numeric arrays, and lists and dicts of those."""

    @abstractmethod
    def restore(self, fields: Fields, training: Training) -> Estimate:
        """Read back what `store` gave."""

    def shown_row(self, estimate: Estimate) -> str | None:
        """Why a training row could be read from the estimate, so that `save` must ask first."""
        return None

    def options(self) -> Record:
        """The options, as a saved file holds them.

        Override this and `from_options` for one that is not text, a flag, a number, None, a numeric
        array, or a tuple or dict of those.
        """
        names = [field.name for field in dataclasses.fields(self)]
        return {name: stored_constant(getattr(self, name)) for name in names}

    @classmethod
    def from_options(cls, fields: Fields) -> Self:
        """Read back what `options` gave."""
        return cls(**{name: constant(stored) for name, stored in fields.record.items()})

    # Tuning and resampling, all of which work without these

    def usual_candidates(self, option: str, training: Training, counts: Array) -> Sequence[Value]:
        """What "cv" tries on these data. Each row of `counts` has one fold's training rows."""
        return declarations(self)[option].candidates

    def path(self, training: Training, settings: Sequence[Setting]) -> Path | None:
        """A shortcut to the scores of some of the settings that tuning tries."""
        return None

    def for_validation(self) -> Self:
        """The same estimator without any work that does not change its predictions."""
        return self

    @property
    def ignores_rotation(self) -> bool:
        """Whether its scores stay the same when the rows are shifted and rotated, however wide."""
        return False

    def distances_between_classes(self, training: Training) -> Metric:
        """How a permutation test measures the distances between these classes."""
        return Metric()

    def relabelling(self) -> Relabelling | None:
        """A shortcut for a permutation test."""
        return None


def _checked_scorer(estimator: Estimator[Estimate], estimate: Estimate, prior: Array) -> Scorer:
    """The estimator's scorer, held to what the layers above assume of it."""
    return partial(_score_complete_rows, estimator.scorer(estimate, prior), len(prior))


def _score_complete_rows(score: Scorer, classes: int, block: Array) -> Array:
    """A new array of scores, with NaN for each row that has a value that is not finite."""
    # A rule that compares or counts would otherwise give a class to a row with a missing value.
    is_finite = np.isfinite(block)
    is_complete = slice(None) if is_finite.all() else is_finite.all(axis=1)
    rows = block[is_complete]
    scores = np.full((len(block), classes), np.nan, order="F")
    if not len(rows):
        return scores
    computed = score(rows)
    if np.shape(computed) != (len(rows), classes):
        raise InputError(
            f"The scorer gave shape {np.shape(computed)}, and not {(len(rows), classes)}.",
            "Make it return a row for each row, with a column for each class.",
        )
    scores[is_complete] = computed
    return scores

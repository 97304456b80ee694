"""What a model must supply: its options, its solver, its scores, and its stored fields."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Generic, Self, TypeVar

from ldastats._core.linear import Scorer
from ldastats._core.rows import Array
from ldastats._io.records.fields import Fields, Record
from ldastats._render.table import Table
from ldastats.fitting.capabilities import Capabilities, Scoring
from ldastats.fitting.training import Totals, Training

Estimate = TypeVar("Estimate")


@dataclass(frozen=True)
class Estimator(ABC, Generic[Estimate]):
    """A model's options, and all that is particular to it.

    Subclass it as a frozen dataclass whose fields are the options, and check those in
    ``__post_init__``. `fit` returns an estimate of any type, which the other methods are handed.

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

    @abstractmethod
    def fit(self, training: Training) -> Estimate:
        """The estimate from `training`. Validation calls this again for each fold."""

    @abstractmethod
    def scorer(self, estimate: Estimate, prior: Array) -> Scorer:
        """A function from a block of rows to each class's score, under this `prior`."""

    @abstractmethod
    def store(self, estimate: Estimate) -> Record:
        """The fields of `estimate` for a saved file: texts, numbers, arrays, lists and dicts."""

    @abstractmethod
    def restore(self, fields: Fields, training: Training) -> Estimate:
        """The inverse of `store`, from the `fields` of a file. `training` then has no rows."""

    def capabilities(self, estimate: Estimate, training: Training, totals: Totals) -> Capabilities:
        """What `estimate` can give. `totals` keeps any sums over the `training` rows."""
        scorer = partial(self.scorer, estimate)
        return Capabilities(Scoring(scorer, training.classes, self.has_posteriors))

    def facts(self, estimate: Estimate, training: Training) -> Mapping[str, object]:
        """The model's own lines in the header of the summary, for `estimate` on `training`."""
        return {}

    def tables(self, estimate: Estimate, training: Training) -> list[Table]:
        """The model's own tables for `estimate` on `training`, beyond its capabilities' tables."""
        return []

    def for_validation(self) -> Self:
        """The same estimator without any work that does not change its predictions."""
        return self

    def options(self) -> Record:
        """The options, as a saved file holds them."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    @classmethod
    def from_options(cls, fields: Fields) -> Self:
        """The inverse of `options`, from the `fields` of a file."""
        return cls(**fields.record)

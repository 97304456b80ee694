"""What an estimator is fitted to, and the totals over its rows that a fit keeps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ldastats._core.moments import Moments
from ldastats._core.rows import Array
from ldastats._data.sample import Sample, Source
from ldastats._data.schema import Schema
from ldastats.exceptions import Note, Option, UnavailableError

# The names under which `Totals`, and so saved models, keep the sums that several modules take.
DESCRIPTIVES_TOTAL = "descriptives"
TRAINING_TOTAL = "training"
LEAVE_ONE_OUT_TOTAL = "leave_one_out"
FOURTH_POWERS_TOTAL = "fourth"
LOG_DETERMINANTS_TOTAL = "logdets"
DISTANCES_TOTAL = "left-out distances"
SKEWNESS_TOTAL = "skewness"
WELCH_JAMES_TOTAL = "welch james"
COVARIANCE_TOTAL = "covariance"
VARIANCES_TOTAL = "variances"
PAIR_VARIANCES_TOTAL = "variances of pairs"


@dataclass(frozen=True)
class Training:
    """Checked and encoded training data, with the priors.

    Parameters
    ----------
    schema : Schema
        The response, the classes, and the design of the predictors.
    source : Source
        The rows, or their class statistics alone.
    prior : ndarray
        Each class's prior. Validation holds it fixed.
    prior_given : bool
        Whether the user gave the priors. If not, they are the class shares.
    selected : bool
        Whether the predictors were chosen on these same rows.
    whole_counts : ndarray, optional
        In a fold or a resample, the `counts` of all the rows, which the priors go with.

    Notes
    -----
    In R: ``model.matrix`` and ``model.response`` of a model frame.

    Examples
    --------
    >>> from ldastats import LDA, datasets
    >>> training = LDA.from_formula("Species ~ .", datasets.load("iris")).training
    >>> training.x.shape, training.counts.tolist()
    ((150, 4), [50.0, 50.0, 50.0])
    """

    schema: Schema
    source: Source
    prior: Array
    prior_given: bool = False
    selected: bool = False
    whole_counts: Array | None = None

    @property
    def classes(self) -> pd.Index:
        """The class labels, in order."""
        return self.schema.class_index

    @property
    def names(self) -> pd.Index:
        """The names of the predictors, with factors coded."""
        return self.schema.names

    @property
    def counts(self) -> Array:
        """The rows in each class, counting frequency weights."""
        return self.schema.counts

    @property
    def counts_of_all_rows(self) -> Array:
        """The same before any rows were held out or resampled."""
        return self.counts if self.whole_counts is None else self.whole_counts

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of predictors."""
        return len(self.schema.classes), len(self.schema.design.names)

    @property
    def x(self) -> Array:
        """The predictors, rows x `names`. They must be in memory."""
        return self.source.sample("This model").x[:]

    @property
    def codes(self) -> Array:
        """Each row's position in `classes`."""
        return self.source.sample("This model").codes.astype(np.intp)

    @property
    def weights(self) -> Array:
        """How often each row occurs."""
        return self.source.sample("This model").frequencies

    @property
    def moments_for_tests(self) -> Moments:
        """The pooled class statistics, with fractional weights scaled to their worth in rows."""
        return self.source.moments().reweighted(self.schema.worth)

    def on_rows(self, rows: Sample) -> "Training":
        """Keep the design and the priors, and take other rows, as a fold of validation does."""
        groups = rows.groups
        grouping = None if groups is None else groups.described(rows.weights)
        schema = replace(self.schema, counts=rows.counts, notes=(), grouping=grouping)
        return replace(self, schema=schema, source=rows, whole_counts=self.counts_of_all_rows)

    def with_predictors(self, keep: Sequence[int]) -> "Training":
        """Keep some predictors, and mark them as chosen on these rows, so that a fit says so."""
        design = self.schema.design.select(keep)
        schema = replace(self.schema, design=design)
        return replace(self, schema=schema, source=self.source.select(design, keep), selected=True)


def check_whole_weights(training: Training, purpose: str) -> None:
    """Refuse to remove single rows from data whose weights are fractional."""
    if not training.schema.whole_weights:
        weights = Option("freq_weights")
        raise UnavailableError((f"{purpose} removes whole rows, so ", weights, " must be whole."))


@dataclass
class Totals:
    """Sums over the training rows, or the reason that one cannot be had.

    Each is computed once. A saved model keeps them, so that it can print its summary.
    """

    known: dict[str, Array | Note] = field(default_factory=dict)

    def get(self, name: str, compute: Callable[[], Array | float]) -> Array:
        """A total, which is computed if it is not yet known."""
        if name not in self.known:
            try:
                self.known[name] = np.asarray(compute())
            except UnavailableError as error:
                self.known[name] = error.note
        total = self.known[name]
        if isinstance(total, Note):
            raise UnavailableError(total)
        return total

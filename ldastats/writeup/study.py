"""What a write-up rests on: the fit, its validation, and any permutation test."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings
from ldastats._render.apa import LEVEL, Numbers
from ldastats.exceptions import InputError, LDAStatsError, Note, Option, UnavailableError
from ldastats.fitting import means
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.prediction import baseline_of, training_confusion
from ldastats.fitting.procedure import FitRecord
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.inference.events import Estimate, event_position
from ldastats.inference.measures import of_counts
from ldastats.resampling import leave_one_out
from ldastats.resampling.permutation import PermutationTest, permutation_test
from ldastats.resampling.usual import usual_confusion, usual_validation
from ldastats.summaries import descriptives, strength

_MOST_OF_A_WHOLE_TABLE = 30
_ROWS_OF_A_CUT_TABLE = 15


@dataclass(frozen=True)
class ReportOptions:
    """The options of `Results.report`."""

    title: str | None = None
    positive: Label | None = None
    digits: int | None = None
    permutation: PermutationTest | int | None = None


@dataclass(frozen=True)
class Validation:
    """The validated table, its measures, and every row's scores if those are in memory."""

    confusion: Confusion
    measures: Mapping[str, Estimate]
    evaluation: Evaluation | None
    has_folds: bool

    @property
    def name(self) -> str:
        """Such as "leave-one-out cross-validation"."""
        return f"{self.confusion.title.lower()} cross-validation"


@dataclass(frozen=True)
class Study:
    """A fit, and all that was done to judge it. A `Note` says why there is no validation.

    `event` is the position of the class that is set against the rest, if one is.
    """

    record: FitRecord
    model_name: str
    numbers: Numbers
    event: int | None
    validation: Validation | Note
    permutation: PermutationTest | None

    @classmethod
    def of(cls, record: FitRecord, model_name: str, request: ReportOptions) -> "Study":
        """Check the request, and then do the work that it needs."""
        if request.digits is not None:
            check_whole("digits", request.digits, 0)
        event = _event(record, request.positive)
        permutation = _permutation(record, request.permutation)
        numbers = Numbers(None if request.digits is None else int(request.digits))
        return cls(record, model_name, numbers, event, _validation(record, event), permutation)

    @property
    def classes(self) -> list[str]:
        """The class labels, as text."""
        return [str(label) for label in self.record.schema.classes]

    def named_class(self, position: int) -> str:
        """A class in a sentence, where a label that is a code would pass for a number."""
        label = self.classes[position]
        return label if any(map(str.isalpha, label)) else f"class {label}"

    @property
    def is_in_memory(self) -> bool:
        """Whether every training row is at hand."""
        return isinstance(self.record.training.source, Sample)

    @property
    def is_weighted(self) -> bool:
        """Whether the rows are known to have weights. If they are gone, the fit's notes say so."""
        source = self.record.training.source
        has_weights = isinstance(source, Sample) and source.weights is not None
        return has_weights or not self.record.schema.whole_weights

    @property
    def has_classical_tests(self) -> bool:
        """Whether the rows are independent, and the model was not chosen on them."""
        return self.record.schema.grouping is None and self.record.no_tests is None

    @property
    def is_on_components(self) -> bool:
        """Whether a permutation test measures the classes on principal components."""
        class_means = self.record.capabilities.class_means
        return class_means is not None and class_means.components is not None

    @cached_property
    def _means(self) -> pd.Series | Note:
        test = means.welch_james(self.record)
        return test if isinstance(test, Note) else means.doubt_about(self.record, test) or test

    @property
    def test_of_means(self) -> pd.Series | None:
        """Welch and James's test, if a conclusion can rest on it."""
        return None if isinstance(self._means, Note) else self._means

    @property
    def no_test_of_means(self) -> Note | None:
        """Why none can, if that is so."""
        return self._means if isinstance(self._means, Note) else None

    @property
    def permutation_pvalues(self) -> dict[str, float]:
        """By statistic, if there is a test."""
        if self.permutation is None:
            return {}
        return self.permutation.pvalues.dropna().to_dict()

    @property
    def canonical(self) -> CanonicalAnalysis | None:
        """The canonical analysis, if the fit has one."""
        canonical = self.record.capabilities.canonical
        return canonical if isinstance(canonical, CanonicalAnalysis) else None

    @property
    def is_wide(self) -> bool:
        """Whether the predictors are too many to list, or more than the rows."""
        predictors = len(self.record.training.names)
        return predictors > min(_MOST_OF_A_WHOLE_TABLE, self.record.schema.nobs)

    @cached_property
    def training_confusion(self) -> Confusion | None:
        """The table of the training rows, which a model that lacks them may not have kept."""
        try:
            return training_confusion(self.record)
        except UnavailableError:
            return None

    @cached_property
    def spread(self) -> tuple[Array, Array] | None:
        """The plain means and standard deviations, each classes x predictors, if they are known."""
        try:
            table = descriptives.by_class(self.record)
        except UnavailableError:
            return None
        shape = self.record.training.shape
        return table["mean"].to_numpy().reshape(shape), table["sd"].to_numpy().reshape(shape)

    @cached_property
    def strengths(self) -> Array | None:
        """How far each predictor alone separates the classes, whatever the model."""
        return strength.of_means(self.record)

    def leading(self, sizes: Array | None, most: int | None = None) -> Array:
        """The positions of the predictors that a table has room for, the largest first."""
        predictors = len(self.record.training.names)
        if most is None:
            most = predictors if predictors <= _MOST_OF_A_WHOLE_TABLE else _ROWS_OF_A_CUT_TABLE
        if sizes is None:
            return np.arange(predictors)[:most]
        return np.argsort(-np.nan_to_num(sizes), kind="stable")[:most]

    def listed(self, most: int | None = None) -> tuple[Array, str]:
        """The predictors for a table, and a note if they are not all, or not in their own order."""
        predictors = len(self.record.training.names)
        positions = self.leading(self.strengths, most)
        if len(positions) == predictors and (self.strengths is None or not self.is_wide):
            return np.arange(predictors), ""
        if self.strengths is None:
            return positions, f"Only the first {len(positions)} of {predictors:,} are shown."
        if len(positions) == predictors:
            return positions, "The predictors that best separate the classes alone come first."
        return positions, (
            f"Only the {len(positions)} of {predictors:,} predictors that best separate the "
            "classes alone are shown, the strongest first."
        )

    def is_every(self, positions: Array) -> bool:
        """Whether these are all the predictors."""
        return len(positions) == len(self.record.training.names)

    def names(self, positions: Array) -> pd.Index:
        """The names of some predictors."""
        return self.record.training.names[positions].astype(str)


def _event(record: FitRecord, positive: Label | None) -> int | None:
    classes = record.training.classes
    if positive is None and len(classes) > 2:
        return None
    return event_position(positive, classes, baseline_of(record))


def _permutation(record: FitRecord, asked: PermutationTest | int | None) -> PermutationTest | None:
    if asked is None:
        return None
    if not isinstance(asked, PermutationTest):
        check_whole("permutation", asked, 1)
        return permutation_test(record, asked, seed=0, folds=None, n_jobs=None)
    if not asked.design.is_of(record):
        raise InputError(
            (Option("permutation"), " is a test of another model, or of other data."),
            "Pass this model's own permutation_test(), or a number of permutations.",
        )
    return asked


def _validation(record: FitRecord, event: int | None) -> Validation | Note:
    """A fresh validation if the rows allow one, or else the counts that a saved model kept."""
    evaluation = None
    try:
        if isinstance(record.candidates.source, Sample):
            evaluation = usual_validation(record)
        confusion = usual_confusion(record) if evaluation is None else evaluation.confusion()
    except LDAStatsError as error:
        return error.note
    if not confusion.nobs:
        return Note("No row could be classified by a model that was fitted without it.")
    positive = None if event is None else record.schema.classes[event]
    with collected_warnings():  # each is about a missing interval, which the table's note explains
        if evaluation is None:
            measures = of_counts(confusion, positive, LEVEL)
        else:
            rows = evaluation.measures(positive, LEVEL).itertuples()
            measures = {name: Estimate(*values) for name, *values in rows}
    has_folds = confusion.title != leave_one_out.title_of(record)
    return Validation(confusion, measures, evaluation, has_folds)

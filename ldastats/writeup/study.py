"""What a write-up rests on: the fit, its validation, and any permutation test."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.containers import Label, TableLike
from ldastats._data.design import Design
from ldastats._data.priors import class_position
from ldastats._data.sample import Sample
from ldastats._data.schema import WEIGHTED
from ldastats._messages import listing
from ldastats._render.apa import Numbers
from ldastats.exceptions import InputError, LDAStatsError, Note, Option, UnavailableError
from ldastats.fitting import means
from ldastats.fitting.classical import CanonicalAnalysis
from ldastats.fitting.prediction import evaluate, training_confusion
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.training import Training
from ldastats.inference.confusion import Confusion
from ldastats.inference.decisions import Costs, Threshold
from ldastats.resampling.permutation import PermutationTest, permutation_test
from ldastats.summaries import descriptives, strength
from ldastats.writeup.assessment import (
    Assessment,
    Chooser,
    HeldOut,
    RuleInUse,
    chooser_of,
    held_out_rows,
    validation_of,
)

_MOST_OF_A_WHOLE_TABLE = 30
_ROWS_OF_A_CUT_TABLE = 15
MOST_PREDICTOR_COLUMNS = 10
_ROWS_FOR_A_PREDICTOR = 3
_MOST_OPTIMISM = 0.1


@dataclass(frozen=True)
class ReportOptions:
    """The options of `Results.report`."""

    title: str | None = None
    positive: Label | None = None
    digits: int | None = None
    permutation: PermutationTest | int | None = None
    test: HeldOut | None = None
    threshold: Threshold | None = None
    costs: Costs | None = None
    variable_labels: Mapping[str, str] | None = None
    cases: TableLike | None = None


@dataclass(frozen=True)
class Study:
    """A fit, and all that was done to judge it. A `Note` says why there is no validation.

    `event` is the position of the class that is set against the rest, if one is. `chooser` has the
    rows on which the threshold was chosen, if that is known.
    """

    record: FitRecord
    model_name: str
    numbers: Numbers
    event: int | None
    rule: RuleInUse
    validation: Assessment | Note
    held_out: Assessment | None = None
    chooser: Chooser | None = None
    permutation: PermutationTest | None = None

    @classmethod
    def of(cls, record: FitRecord, model_name: str, options: ReportOptions) -> "Study":
        """Check the options, and then do the work that they need."""
        if options.digits is not None:
            check_whole("digits", options.digits, 0)
        numbers = Numbers(None if options.digits is None else int(options.digits))
        record = with_labels(record, options.variable_labels)
        rule = RuleInUse.of(record, options.threshold, options.costs, options.positive)
        event = rule.event
        if options.positive is not None:
            event = class_position(options.positive, record.schema.classes, "positive")
        held_out = None
        if options.test is not None:
            held_out = Assessment.of(
                evaluate(record, held_out_rows(record, options.test)), event, rule
            )
        permutation = _permutation(record, options.permutation)
        validation = validation_of(record, event, rule)
        validated = validation.evaluation if isinstance(validation, Assessment) else None
        tested = None if held_out is None else held_out.evaluation
        chooser = chooser_of(record, rule, validated, tested)
        if chooser == "training" and isinstance(validation, Assessment):
            validation = validation.as_optimistic()
        if chooser == "held-out" and held_out is not None:
            held_out = held_out.as_optimistic()
        return cls(
            record, model_name, numbers, event, rule, validation, held_out, chooser, permutation
        )

    @property
    def lead(self) -> Assessment | None:
        """The results that the paper gives in full: the held-out ones, or else the validated."""
        return self.held_out or (
            self.validation if isinstance(self.validation, Assessment) else None
        )

    @property
    def is_applied(self) -> bool:
        """Whether there is a held-out sample or a rule in use, whose results then come first."""
        return self.held_out is not None or bool(self.rule)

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
        """Whether the rows have weights."""
        return WEIGHTED in self.record.notes or not self.record.schema.whole_weights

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
        return is_wide(self.record.training)

    @property
    def has_flattering_scores(self) -> bool:
        """Whether a plot of the training rows would overstate how far apart the classes are."""
        training, lead = self.training_confusion, self.lead
        if training is None or lead is None:
            return False
        record = self.record
        is_flexible = len(record.candidates.names) > record.schema.nobs / _ROWS_FOR_A_PREDICTOR
        return is_flexible or training.accuracy - lead.confusion.accuracy > _MOST_OPTIMISM

    @cached_property
    def continuous(self) -> FitRecord | None:
        """The model of the continuous predictors alone, whose assumptions can be checked."""
        record = self.record
        is_counted = self.is_binary | marks_factors(record.schema.design)
        if not is_counted.any():
            return record
        if is_counted.all() or not self.is_in_memory:
            return None
        training = record.training.with_predictors(np.flatnonzero(~is_counted).tolist())
        try:
            return Procedure(record.estimator).fit(replace(training, selected=False))
        except LDAStatsError:
            return None

    @cached_property
    def is_binary(self) -> Array:
        """Marks the predictors that hold only 0 and 1, as their means and deviations show."""
        if self.spread is None:
            return np.zeros(len(self.record.training.names), bool)
        means, deviations = self.spread
        counts = self.record.training.counts[:, None]
        variances = np.nan_to_num(deviations**2 * (counts - 1) / counts)
        is_like = np.isclose(variances, means * (1 - means), rtol=0, atol=1e-12)
        ones = means * counts
        is_whole = np.isclose(ones, ones.round(), rtol=0, atol=1e-6) | (
            not self.record.schema.whole_weights
        )
        return np.asarray((is_like & is_whole).all(axis=0))

    @cached_property
    def training_confusion(self) -> Confusion | None:
        """The table of the training rows, which a model that lacks them may not have kept."""
        try:
            if self.rule:
                return self.rule.confusion(evaluate(self.record))
            return training_confusion(self.record)
        except UnavailableError:
            return None

    @cached_property
    def spread(self) -> tuple[Array, Array] | None:
        """The plain means and standard deviations, each classes x predictors, if they are known."""
        try:
            return descriptives.means_and_deviations(self.record)
        except UnavailableError:
            return None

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
        return self.record.schema.worded_names[positions]


def is_wide(training: Training) -> bool:
    """Whether the predictors are too many to list, or more than the rows."""
    return len(training.names) > min(_MOST_OF_A_WHOLE_TABLE, training.schema.nobs)


def marks_factors(design: Design) -> Array:
    """Marks the predictors that code a factor, alone or in an interaction."""
    if not design.variables:
        return np.zeros(len(design.names), bool)
    is_factor = [variable.levels is not None for variable in design.variables]
    return np.array([any(is_factor[part.variable] for part in parts) for parts in design.columns])


def with_labels(record: FitRecord, labels: Mapping[str, str] | None) -> FitRecord:
    """The record, with the user's words for some variables in place of any file's."""
    if not labels:
        return record
    if not isinstance(labels, Mapping) or not all(
        isinstance(each, str) for each in labels.values()
    ):
        raise InputError((Option("variable_labels"), " must take each column's name to some text."))
    schema, source = record.candidates.schema, record.candidates.source
    known = {
        *schema.columns,
        schema.response.name,
        *(each.name for each in schema.design.variables),
    }
    known |= {schema.grouping.name} if schema.grouping is not None else set()
    known |= (
        set(source.given.frame.columns) if isinstance(source, Sample) and source.given else set()
    )
    if unknown := [name for name in labels if name not in known]:
        raise InputError(
            (
                Option("variable_labels"),
                f" has {listing(unknown)}, which is no column of the data.",
            ),
            f"Correct it, or leave it out. The model has {listing(schema.columns)}.",
            column=str(unknown[0]),
        )
    merged = tuple((dict(schema.reading.variable_labels) | dict(labels)).items())

    def worded(training: Training) -> Training:
        reading = replace(training.schema.reading, variable_labels=merged)
        return replace(training, schema=replace(training.schema, reading=reading))

    return replace(record, training=worded(record.training), candidates=worded(record.candidates))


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

"""How a model did on rows that it was not fitted to: cross-validated, or held out."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data import file_words
from ldastats._data.alignment import Given
from ldastats._data.containers import ColumnLike, TableLike
from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings
from ldastats._render.apa import LEVEL
from ldastats.exceptions import InputError, LDAStatsError, Note, Option
from ldastats.fitting import prediction
from ldastats.fitting.outputs import baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import cutoffs, decisions
from ldastats.inference.confusion import NEW_DATA, Confusion
from ldastats.inference.decisions import Costs, Threshold
from ldastats.inference.evaluation import Evaluation, evidence_in
from ldastats.inference.events import Estimate
from ldastats.inference.measures import of_counts
from ldastats.resampling import leave_one_out
from ldastats.resampling.usual import usual_confusion, usual_validation

# A table that holds the response; or the classes, the predictors and perhaps the weights.
HeldOut: TypeAlias = (
    TableLike
    | tuple[ColumnLike, TableLike]
    | tuple[ColumnLike | None, TableLike, ColumnLike | str | None]
)
Chooser: TypeAlias = Literal["training", "held-out", "other"]

_NO_RULE_WITHOUT_ROWS = Note("The model no longer holds the observations to apply the rule to.")
_RARELY = 0.05  # a share of repeated training rows, below which a repeat is no chance


@dataclass(frozen=True)
class RuleInUse:
    """The user's `threshold` or `costs`, checked. It is false if there is neither."""

    threshold: Threshold | None
    costs: Costs | None
    checked: decisions.Rule

    @classmethod
    def of(
        cls, record: FitRecord, threshold: Threshold | None, costs: Costs | None, positive: object
    ) -> "RuleInUse":
        """Check them. A bare threshold is for the `positive` class, if one is named."""
        if threshold is not None and not isinstance(threshold, Mapping) and positive is not None:
            threshold = {positive: threshold}
        classes, baseline = record.schema.classes, baseline_of(record)
        checked = decisions.make_rule(classes, costs, threshold, None, baseline=baseline)
        if checked.description:
            prediction.PredictOptions("class", record.rule(), checked, "propagate").check(record)
        return cls(threshold, costs, checked)

    def __bool__(self) -> bool:
        return self.threshold is not None or self.costs is not None

    @property
    def event(self) -> int | None:
        """The class of a threshold, or the one of two that it costs more to miss."""
        costs = self.checked.costs
        if self.checked.threshold is not None:
            return self.checked.threshold[0]
        if costs is None or len(costs) != 2:
            return None
        misses = costs[[0, 1], [1, 0]] - np.diag(costs)
        return None if misses[0] == misses[1] else int(misses.argmax())

    def confusion(self, evaluation: Evaluation) -> Confusion:
        """The decisions that it makes for some rows."""
        return evaluation.confusion(threshold=self.threshold, costs=self.costs)

    def was_chosen_by(self, evaluation: Evaluation | None) -> bool:
        """Whether its threshold has the digits of one that `cutoff` would find on these rows."""
        if evaluation is None or self.checked.threshold is None:
            return False
        event, posterior = self.checked.threshold
        sample, scores, _, _ = evaluation.scored_rows
        evidence = evidence_in(sample, scores, event, has_posteriors=True)
        return cutoffs.could_come_from(evidence, posterior)


@dataclass(frozen=True)
class Assessment:
    """A table of decisions, its measures, and every row's scores if those are in memory.

    It `is_optimistic` if these same rows chose the threshold.
    """

    confusion: Confusion
    measures: Mapping[str, Estimate]
    evaluation: Evaluation | None
    has_folds: bool = False
    is_optimistic: bool = False

    @classmethod
    def of(cls, evaluation: Evaluation, event: int | None, rule: RuleInUse) -> "Assessment":
        """Measure some rows' scores."""
        positive = None if event is None else evaluation.classes.tolist()[event]
        threshold = rule.threshold
        if rule.checked.threshold is not None and event != rule.event:
            # Of two classes, a threshold for one is its complement for the other.
            threshold = {positive: 1 - rule.checked.threshold[1]}
        with collected_warnings():  # each is about a missing interval, which a note explains
            table = evaluation.measures(positive, LEVEL, threshold=threshold, costs=rule.costs)
        measures = {name: Estimate(*values) for name, *values in table.itertuples()}
        return cls(rule.confusion(evaluation), measures, evaluation)

    def as_optimistic(self) -> "Assessment":
        """The same, without the intervals of any measure that depends on the threshold."""
        of_scores = ("auc", "gini", "calibration")
        measures = {
            name: each if name.startswith(of_scores) else Estimate(each.estimate)
            for name, each in self.measures.items()
        }
        return replace(self, measures=measures, is_optimistic=True)

    @property
    def balanced_chance(self) -> float:
        """The balanced accuracy of always naming one of the classes that have rows."""
        return 1 / int(self.confusion.table.any(axis=1).sum())

    @property
    def is_held_out(self) -> bool:
        """Whether the rows are a sample of their own."""
        return self.confusion.title == NEW_DATA

    @property
    def name(self) -> str:
        """Such as "leave-one-out cross-validation"."""
        if self.is_held_out:
            return "the held-out sample"
        return f"{self.confusion.title.lower()} cross-validation"

    @property
    def adjective(self) -> str:
        """What its measures are called."""
        return "held-out" if self.is_held_out else "cross-validated"

    @property
    def is_by_class(self) -> bool:
        """Whether the rule is not meant for the classes as common as they are in these rows."""
        return self.confusion.has_other_priors or bool(self.confusion.rule)


def validation_of(record: FitRecord, event: int | None, rule: RuleInUse) -> Assessment | Note:
    """A fresh validation if the rows allow one, or else the counts that a saved model kept."""
    try:
        if isinstance(record.candidates.source, Sample):
            evaluation = usual_validation(record)
            if not evaluation.confusion().nobs:
                return Note("No row could be classified by a model that was fitted without it.")
            assessment = Assessment.of(evaluation, event, rule)
        elif rule:
            return _NO_RULE_WITHOUT_ROWS
        else:
            confusion = usual_confusion(record)
            positive = None if event is None else record.schema.classes[event]
            with collected_warnings():
                assessment = Assessment(confusion, of_counts(confusion, positive, LEVEL), None)
    except LDAStatsError as error:
        return error.note
    has_folds = assessment.confusion.title != leave_one_out.title_of(record)
    return replace(assessment, has_folds=has_folds)


def chooser_of(
    record: FitRecord, rule: RuleInUse, validation: Evaluation | None, held_out: Evaluation | None
) -> Chooser | None:
    """The rows on which the threshold was chosen, as far as that can be told."""
    if rule.checked.threshold is None:
        return None
    if rule.was_chosen_by(held_out):
        return "held-out"
    if isinstance(rule.threshold, cutoffs.ChosenThreshold):
        return "other" if rule.threshold.title == NEW_DATA else "training"
    training = prediction.evaluate(record) if isinstance(record.training.source, Sample) else None
    return "training" if rule.was_chosen_by(validation) or rule.was_chosen_by(training) else None


def held_out_rows(record: FitRecord, test: HeldOut) -> Sample:
    """The rows of a test sample, with any groups that their table has. They must be new."""
    if isinstance(test, str | os.PathLike):
        raise InputError(
            (Option("test"), " takes rows, not a file's name."), "Pass read_data(name)."
        )
    endog, exog, *weights = test if isinstance(test, tuple) else (None, test)
    grouping = record.schema.grouping
    has_groups = grouping is not None and grouping.name in getattr(exog, "columns", ())
    groups = grouping.name if grouping is not None and has_groups else None
    given = file_words.with_stored_weights(Given(endog, exog, next(iter(weights), None), groups))
    if given.freq_weights is None and not weights:
        given = given._replace(freq_weights=_column_of_weights(record, exog))
    try:
        rows = prediction.rows_with_classes(record, *given).sample("A held-out sample")
    except InputError as error:
        raise InputError(error.note.after("In the held-out rows:")) from None
    if not len(rows.codes):
        cause = "all have a missing value" if len(rows.dropped) else "there are none"
        raise InputError(
            ("The held-out rows of ", Option("test"), f" cannot be scored: {cause}."),
            "Check the file, and any filter on it.",
        )
    _check_new(record, rows)
    return rows


def _column_of_weights(record: FitRecord, exog: TableLike) -> str | None:
    """The column of these rows that the training rows took their weights from, if there is one."""
    training = record.training.source
    if not isinstance(training, Sample) or training.weights is None or training.given is None:
        return None
    frame, kept = training.given
    shared = frame.select_dtypes("number").columns.intersection(getattr(exog, "columns", ()))
    names = (name for name in shared if np.array_equal(frame[name][kept], training.weights))
    return next(names, None)


def _check_new(record: FitRecord, rows: Sample) -> None:
    """Refuse rows that the model was fitted to, or that share a group with those."""
    training = record.training.source
    remedy = "Fit the model without them."
    if not isinstance(training, Sample):
        kept = record.capabilities.class_means
        is_alike = np.array_equal(rows.counts, record.schema.counts)
        if is_alike and kept is not None and np.allclose(_means(rows), kept.means, 1e-9, 0):
            raise InputError("The held-out rows are the training rows.", remedy)
        return
    if training.groups is not None and rows.groups is not None:
        shared = rows.groups.labels.intersection(training.groups.labels)
        if len(shared):
            problem = f"Group {shared[0]!r} has rows both in the fit and among the held-out ones."
            raise InputError(problem, remedy)
    old, new = _hashes(training), _hashes(rows)
    repeated = int(np.isin(new, old).sum())
    by_chance = 1 - len(np.unique(old)) / len(old)
    if by_chance < _RARELY and repeated > max(4 * _RARELY * len(new), 1):
        problem = f"{repeated:,} of the {len(new):,} held-out rows are among the training rows."
        raise InputError(problem, remedy)


def _means(sample: Sample) -> Array:
    moments = sample.moments()
    return moments.origin + moments.centred


def _hashes(sample: Sample) -> Array:
    cells = pd.DataFrame(np.column_stack([sample.x[:], sample.codes]))
    return np.asarray(pd.util.hash_pandas_object(cells, index=False))

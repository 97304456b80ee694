"""The validation that a summary shows: leaving out each row or group, or else ten folds."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings, listing
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.folds import USUAL_FOLDS
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.training import LEAVE_ONE_OUT_TOTAL
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.resampling import leave_one_out, repeated_folds
from ldastats.resampling.held_out import check_replayable

Validated = TypeVar("Validated", Confusion, Evaluation)

_QUICK_WORK = 5e10  # floating-point operations, a few seconds
_REFIT_OVERHEAD = 2e7
_STEP_OVERHEAD = 5e7
_NEWTON_STEPS = 10

# The names under which a saved model keeps each table's counts.
_BY_ROWS = LEAVE_ONE_OUT_TOTAL
_BY_ROWS_WITH_SELECTION = "leave_one_out_with_selection"
_BY_GROUPS = "leave_one_group_out"
_BY_FOLDS = "kfold"

NESTED = Note("Validation repeats the tuning in each fold, so its error is not flattered by it.")


def _work_of_a_refit(record: FitRecord) -> float:
    """Roughly what one replay of the procedure costs, given any class statistics."""
    classes, predictors = record.candidates.shape
    rows = record.schema.nobs
    work = _REFIT_OVERHEAD + 20 * min(rows, predictors) ** 2 * predictors
    if record.estimator.statistics == "by class":
        work *= classes
    if record.procedure.selection is not None:
        work = (1 + len(record.training.names)) * (_STEP_OVERHEAD + work)
    if record.schema.grouping is not None and record.estimator.needs_rows:
        work += _NEWTON_STEPS * (_REFIT_OVERHEAD + rows * (classes * predictors) ** 2)
    return work


def _kind(record: FitRecord) -> str:
    """Which validation suits the model."""
    for kind in (_BY_FOLDS, _BY_GROUPS, _BY_ROWS_WITH_SELECTION):
        if kind in record.totals.known:
            return kind
    procedure = record.procedure
    grouping = record.schema.grouping
    leaving_out = record.capabilities.leaving_out
    most_refits = _QUICK_WORK / _work_of_a_refit(record)
    if grouping is not None:
        most_groups = USUAL_FOLDS if procedure.tuning else max(most_refits, USUAL_FOLDS)
        return _BY_GROUPS if grouping.count <= most_groups else _BY_FOLDS
    if procedure.tuning is not None or leaving_out is None:
        return _BY_FOLDS
    needs_refits = procedure.selection is not None or leaving_out.closed_form is None
    if _is_in_memory(record) and needs_refits and record.schema.nobs > most_refits:
        return _BY_FOLDS
    return _BY_ROWS if procedure.selection is None else _BY_ROWS_WITH_SELECTION


def _is_in_memory(record: FitRecord) -> bool:
    return isinstance(record.candidates.source, Sample)


def _title(record: FitRecord, kind: str) -> str:
    if kind != _BY_FOLDS:
        return leave_one_out.title_of(record)
    schema = record.schema
    count = int(USUAL_FOLDS)
    if schema.grouping is not None:
        count = min(count, schema.grouping.count)
    elif schema.whole_weights:
        count = min(count, int(schema.counts[schema.counts > 1].sum()))
    return repeated_folds.title_of(record, count)


def _evaluate(record: FitRecord, kind: str) -> Evaluation:
    with collected_warnings():  # they repeat the fit's own, with the numbers of a fold
        if kind == _BY_FOLDS:
            return repeated_folds.kfold(record, USUAL_FOLDS, seed=0, lenient=True)
        if kind == _BY_GROUPS:
            return leave_one_out.by_replaying(record, lenient=True)
        return leave_one_out.from_statistics(record, _QUICK_WORK / _work_of_a_refit(record))


def _by_usual_kind(record: FitRecord, validate: Callable[[FitRecord, str], Validated]) -> Validated:
    """Validate in the way that suits the model, or by folds if single rows cannot be left out."""
    kind = _kind(record)
    try:
        check_replayable(record)
    except UnavailableError as error:
        record.totals.known[kind] = error.note  # a saved model could not always tell by itself
        raise
    try:
        return validate(record, kind)
    except UnavailableError:
        if kind in (_BY_FOLDS, _BY_GROUPS) or not _is_in_memory(record):
            raise
    return validate(record, _BY_FOLDS)


def usual_validation(record: FitRecord) -> Evaluation:
    """The summary's validation, with every row's scores."""
    return _by_usual_kind(record, _evaluate)


def usual_confusion(record: FitRecord) -> Confusion:
    """The summary's validated table, which a saved model keeps."""
    return _by_usual_kind(record, _kept_confusion)


def _kept_confusion(record: FitRecord, kind: str) -> Confusion:
    notes = repeated_folds.notes_on_intervals(record)
    if record.procedure.tuning is not None:
        notes = (*notes, NESTED)
    evaluate = partial(_evaluate, record, kind)
    title = _title(record, kind)
    confusion = prediction.kept_confusion(record, title, kind, evaluate, notes)
    unscored = ~confusion.table.to_numpy().any(axis=1)
    if unscored.all():
        raise UnavailableError(
            "No model can be fitted with any row left out.",
            "Use fewer predictors or components.",
        )
    if not unscored.any():
        return confusion
    unit = "row" if record.schema.grouping is None else "group"
    lost_classes = Note(
        f"{title} has no prediction for class {listing(record.training.classes[unscored])}, which "
        f"cannot spare a {unit}, so its rates are those of the other classes alone."
    )
    return prediction.kept_confusion(record, title, kind, evaluate, (*notes, lost_classes))

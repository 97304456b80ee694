"""The validation that a summary shows: leaving out each row or group, or else ten folds."""

from functools import partial

from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings, listing
from ldastats.exceptions import Note, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import LeavingOut
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import SELECTION_HELD_FIXED
from ldastats.fitting.splits import USUAL_FOLDS
from ldastats.fitting.training import LEAVE_ONE_OUT_TOTAL
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.resampling import folds, leave_one_out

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


def _kind(record: FitRecord) -> str | None:
    """Which validation suits the model, if it is to have one unasked."""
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
    if procedure.tuning is not None:
        return _BY_FOLDS
    rows = record.schema.nobs
    is_in_memory = isinstance(record.candidates.source, Sample)
    if not isinstance(leaving_out, LeavingOut):
        is_wide = 2 * len(record.candidates.names) >= rows
        if is_in_memory and (is_wide or procedure.selection is not None):
            return _BY_FOLDS
        return None if leaving_out is None else _BY_ROWS  # whose error says why there is none
    if not is_in_memory or (procedure.selection is None and leaving_out.closed_form is not None):
        return _BY_ROWS
    if rows > most_refits:
        return _BY_FOLDS
    return _BY_ROWS if procedure.selection is None else _BY_ROWS_WITH_SELECTION


def _title(record: FitRecord, kind: str) -> str:
    if kind != _BY_FOLDS:
        return leave_one_out.title_of(record)
    grouping = record.schema.grouping
    units = record.schema.nobs if grouping is None else grouping.count
    return folds.title_of(record, int(min(USUAL_FOLDS, units)))


def _evaluate(record: FitRecord, kind: str) -> Evaluation:
    if kind == _BY_FOLDS:
        return folds.kfold(record, USUAL_FOLDS, seed=0)
    if kind == _BY_GROUPS:
        return leave_one_out.leave_one_out(record)
    most_refits = _QUICK_WORK / _work_of_a_refit(record)
    select_again = kind == _BY_ROWS_WITH_SELECTION
    return leave_one_out.from_statistics(record, most_refits, select_again=select_again)


def _quietly(record: FitRecord, kind: str) -> Evaluation:
    with collected_warnings():  # they repeat the fit's own, with the numbers of a fold
        return _evaluate(record, kind)


def usual_validation(record: FitRecord) -> Evaluation:
    """The summary's validation, with every row's scores. It is k-fold if the summary has none."""
    kind = _kind(record)
    has_rule = isinstance(record.capabilities.leaving_out, LeavingOut)
    if kind is None or (kind == _BY_ROWS and not has_rule):
        kind = _BY_FOLDS
    return _quietly(record, kind)


def usual_confusion(record: FitRecord) -> Confusion | None:
    """The summary's validated table, which a saved model keeps."""
    kind = _kind(record)
    if kind is None:
        return None
    notes: tuple[Note, ...] = () if record.procedure.tuning is None else (NESTED,)
    if (record.training if kind == _BY_ROWS else record.candidates).selected:
        notes = (*notes, SELECTION_HELD_FIXED)
    evaluate = partial(_quietly, record, kind)
    title = _title(record, kind)
    confusion = prediction.kept_confusion(record, title, kind, evaluate, notes)
    unscored = confusion.unclassified.to_numpy() == record.training.counts
    if unscored.all():
        raise UnavailableError(
            f"{title} is not shown, because no model can be fitted with any row left out.",
            "Use fewer predictors or components.",
        )
    if not unscored.any():
        return confusion
    lost_classes = Note(
        f"{title} has no prediction for class {listing(record.training.classes[unscored])}, which "
        "cannot spare a row, so its rates are those of the other classes alone."
    )
    return prediction.kept_confusion(record, title, kind, evaluate, (*notes, lost_classes))

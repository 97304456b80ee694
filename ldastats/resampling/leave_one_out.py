"""Leave-one-out validation: in closed form, with a refit for each row that has none."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ldastats._core.leave_out import LeaveOut, without_each
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, map_rows
from ldastats._data.sample import Sample, selected_statistics
from ldastats._messages import announce, listing, warn
from ldastats.exceptions import DataWarning, Note, Option, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import LeavingOut, need
from ldastats.fitting.procedure import FitRecord, from_priors, on_columns
from ldastats.fitting.selection import SELECTION_HELD_FIXED, Selection
from ldastats.fitting.training import Training, check_whole_weights
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation

TITLE = "Leave-one-out"

_SUMMARY_WORK = 5e10  # floating-point operations, a few seconds
_REFIT_OVERHEAD = 2e7
_STEP_OVERHEAD = 5e7
_WITH_SELECTION = "leave_one_out_with_selection"


@dataclass(frozen=True)
class _Scores:
    """Takes a part of the rows to their scores without themselves."""

    closed_form: LeaveOut | None
    refit: Callable[[Moments], Scorer | None]
    by_class: bool
    counts: Array
    most_refits: float

    def __call__(self, sample: Sample) -> Array:
        scores = self._in_closed_form(sample)
        unscored = np.flatnonzero(np.isnan(scores.max(axis=1)))
        scores[unscored] = np.nan
        targets = unscored[self.counts[sample.codes[unscored]] > 1]
        self._check_refits(targets, sample)
        x = sample.x
        others = without_each(x, sample.codes, sample.k, sample.weights, self.by_class, targets)
        for row, moments in zip(targets, others, strict=True):
            score = self.refit(moments)
            if score is not None:
                scores[row] = score(x[row : row + 1])[0]
        return scores

    def _in_closed_form(self, sample: Sample) -> Array:
        closed_form = self.closed_form
        x, codes = sample.x, sample.codes
        if closed_form is None:
            return np.full((len(codes), sample.k), np.nan)
        return map_rows(
            lambda rows: closed_form(x[rows], codes[rows]), len(codes), sample.k, x.shape[1]
        )

    def _check_refits(self, targets: Array, sample: Sample) -> None:
        if len(targets) and sample.frequencies.sum() < self.counts.sum():
            raise UnavailableError(
                "Leave-one-out must refit this model for some rows, which needs every row at once.",
                "Fit the model on data in memory instead of chunks.",
            )
        if len(targets) > self.most_refits:
            raise UnavailableError(
                f"Leave-one-out is not shown, because it needs {len(targets):,} refits.",
                ("Use ", Option("kfold", advice="kfold()"), " instead, or call loo()."),
            )


def _select_and_refit(
    selection: Selection, rule: LeavingOut, candidates: Training, moments: Moments
) -> Scorer | None:
    keep = selection.choose(moments, candidates.names)
    if not keep:
        return from_priors(candidates.prior)
    score = rule.refit(selected_statistics(moments, keep))
    return None if score is None else on_columns(score, keep)


def _can_select_again(record: FitRecord) -> bool:
    return record.procedure.selection is not None and isinstance(record.candidates.source, Sample)


def _caveats(record: FitRecord, *, select_again: bool) -> tuple[Note, ...]:
    is_held_fixed = (record.candidates if select_again else record.training).selected
    return (SELECTION_HELD_FIXED,) if is_held_fixed else ()


def _evaluate(record: FitRecord, most_refits: float, *, select_again: bool) -> Evaluation:
    rule = need(record.capabilities.leaving_out, "leave-one-out: use kfold()")
    check_whole_weights(record.training, TITLE)
    selection = record.procedure.selection
    if select_again and selection is not None:
        training = record.candidates
        closed_form = None
        refit: Callable[[Moments], Scorer | None]
        refit = partial(_select_and_refit, selection, rule, training)
    else:
        training = record.training
        closed_form = rule.closed_form and rule.closed_form()
        refit = rule.refit
    by_class = record.estimator.statistics == "by class"
    scores = _Scores(closed_form, refit, by_class, training.counts, most_refits)
    notes = _caveats(record, select_again=select_again)
    return prediction.evaluation(record, TITLE, training.source, scores, notes=notes)


def leave_one_out(record: FitRecord) -> Evaluation:
    """Each row's prediction by the procedure replayed without it."""
    evaluation = _evaluate(record, np.inf, select_again=_can_select_again(record))
    announce(evaluation.notes)
    flagged = evaluation.flagged if isinstance(record.training.source, Sample) else []
    if len(flagged):
        problem = (
            f"Leave-one-out has no prediction for index {listing(flagged)}: without the row, its "
            "class is empty or singular."
        )
        warn(DataWarning, problem, "See .flagged.", row=flagged[0])
    return evaluation


def _work_of_a_refit(training: Training, by_class: bool) -> float:
    classes, predictors = training.shape
    work = _REFIT_OVERHEAD + 20 * min(training.schema.nobs, predictors) ** 2 * predictors
    return classes * work if by_class else work


def summary_confusion(record: FitRecord) -> Confusion:
    """The summary's leave-one-out table, if it takes no more than a few seconds.

    If selecting again for each row would take longer, the selection is held fixed, and the table
    says so.
    """
    by_class = record.estimator.statistics == "by class"
    steps = 1 + len(record.training.names)
    selecting = steps * (_STEP_OVERHEAD + _work_of_a_refit(record.candidates, by_class))
    is_quick = record.schema.nobs * selecting <= _SUMMARY_WORK
    select_again = _WITH_SELECTION in record.totals.known or (
        _can_select_again(record) and is_quick
    )
    most_refits = _SUMMARY_WORK / _work_of_a_refit(record.training, by_class)
    return prediction.kept_confusion(
        record,
        TITLE,
        _WITH_SELECTION if select_again else "leave_one_out",
        partial(_evaluate, record, most_refits, select_again=select_again),
        _caveats(record, select_again=select_again),
    )

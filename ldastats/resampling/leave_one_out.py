"""Leaving out each row, in closed form where there is one, or each whole group."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ldastats._core.leave_out import LeaveOut, without_each
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, map_rows
from ldastats._data.sample import Sample, selected_statistics
from ldastats._messages import REFIT_IN_MEMORY
from ldastats._progress import check_jobs, progress
from ldastats.exceptions import Option, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import LeavingOut, need
from ldastats.fitting.procedure import FitRecord, on_columns
from ldastats.fitting.selection import CANNOT_SELECT_AGAIN, Selection, from_priors
from ldastats.fitting.splits import each_group, each_row, repeated_rows
from ldastats.fitting.training import Training, check_whole_weights
from ldastats.inference.evaluation import Evaluation, known_scores
from ldastats.resampling.areas import areas_without_pooling
from ldastats.resampling.held_out import caveats, check_replayable, held_out_scores, warn_of_flagged

TITLE = "Leave-one-out"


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
        with progress("Leaving out each row", len(targets)) as advance:
            for row, moments in zip(targets, others, strict=True):
                score = self.refit(moments)
                if score is not None:
                    scores[row] = score(x[row : row + 1])[0]
                advance(1)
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
                REFIT_IN_MEMORY,
            )
        if len(targets) > self.most_refits:
            raise UnavailableError(
                f"Leave-one-out needs {len(targets):,} refits.",
                ("Use ", Option("kfold", advice="kfold()"), " instead."),
            )


def _select_and_refit(
    selection: Selection, rule: LeavingOut, candidates: Training, moments: Moments
) -> Scorer | None:
    keep = selection.choose(moments, candidates.schema.design)
    if not keep:
        return from_priors(candidates.prior)
    score = rule.refit(selected_statistics(moments, keep))
    return None if score is None else on_columns(score, keep)


def title_of(record: FitRecord) -> str:
    """What leaving out is called for this model."""
    return TITLE if record.schema.grouping is None else "Leave-one-group-out"


def from_statistics(record: FitRecord, most_refits: float) -> Evaluation:
    """Leave out each row by the model's own rule, which needs no more than class statistics."""
    check_replayable(record)
    rule = need(record.capabilities.leaving_out, "leave-one-out: use kfold()")
    check_whole_weights(record.training, TITLE)
    selection = record.procedure.selection
    if selection is not None:
        training = record.candidates
        if training.source.has_rows and not isinstance(training.source, Sample):
            raise UnavailableError(CANNOT_SELECT_AGAIN)
        closed_form = None
        refit: Callable[[Moments], Scorer | None]
        refit = partial(_select_and_refit, selection, rule, training)
    else:
        training = record.training
        closed_form = rule.closed_form and rule.closed_form()
        refit = rule.refit
    by_class = record.estimator.statistics == "by class"
    scores = _Scores(closed_form, refit, by_class, training.counts, most_refits)
    areas = partial(areas_without_pooling, record)
    return prediction.evaluation(record, TITLE, training.source, scores, areas=areas)


def by_replaying(
    record: FitRecord, n_jobs: int | None = None, *, lenient: bool = False
) -> Evaluation:
    """Leave out each row or group by replaying the whole procedure. `lenient` is as in `kfold`."""
    check_replayable(record)
    title = title_of(record)
    candidates = record.candidates
    if candidates.schema.grouping is None:
        sample = repeated_rows(candidates, title)
        split = each_row(sample)
        lenient = True  # as in closed form, a row that cannot be spared is flagged
    else:
        sample = candidates.source.sample(title)
        split = each_group(sample, candidates.classes, lenient=lenient)
    scores, notes = held_out_scores(
        record.procedure, candidates, sample, split, n_jobs, lenient=lenient
    )
    score = known_scores(scores)
    return prediction.evaluation(
        record,
        title,
        sample,
        score,
        notes=caveats(record, notes),
        areas=partial(areas_without_pooling, record),
    )


def leave_one_out(record: FitRecord, n_jobs: int | None = None) -> Evaluation:
    """Each row's prediction by the procedure replayed without it, or without its group."""
    check_jobs(n_jobs)
    if record.schema.grouping is not None or record.procedure.tuning is not None:
        evaluation = by_replaying(record, n_jobs)
    else:
        evaluation = from_statistics(record, np.inf)
    if isinstance(record.training.source, Sample):
        warn_of_flagged(evaluation)
    return evaluation

"""Leaving out each row or whole group: in closed form where there is one, or else by replay."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ldastats._core.leave_out import LeaveOut, LeavePairOut, without_each
from ldastats._core.linear import Scorer
from ldastats._core.moments import Moments
from ldastats._core.rows import Array, map_rows
from ldastats._data.sample import IN_MEMORY, Sample, selected_statistics
from ldastats._messages import KFOLD, collected_warnings
from ldastats._progress import check_jobs, progress
from ldastats.exceptions import UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import LeavingOut, need
from ldastats.fitting.folds import each_group, each_row, repeated_rows
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import CANNOT_SELECT_AGAIN, Kept, Selection, from_priors
from ldastats.fitting.training import Training, check_whole_weights
from ldastats.inference import ranking
from ldastats.inference.contrasts import against_the_rest
from ldastats.inference.evaluation import Evaluation, evidence_in, known_scores
from ldastats.resampling.held_out import caveats, check_replayable, held_out_scores, warn_of_flagged
from ldastats.resampling.repeated_folds import kfold, notes_on_intervals

TITLE = "Leave-one-out"
_POOLED_WITHOUT_HARM = 5000  # rows of the smallest class, beyond which the bias is under 0.005
_MOST_PAIRS = 250_000
_MOST_CELLS = 10_000_000
_MOST_FOLDS = 20
_MOST_FITS = 40
_MOST_ROWS_DEALT = 1000  # more deals of more rows would change the area by little
_TIE = 1e-11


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
                IN_MEMORY,
            )
        if len(targets) > self.most_refits:
            raise UnavailableError(
                f"Leave-one-out needs {len(targets):,} refits.",
                ("Use ", KFOLD, " instead."),
            )


def _select_and_refit(
    selection: Selection, rule: LeavingOut, candidates: Training, moments: Moments
) -> Scorer | None:
    kept = Kept.by(selection, candidates, moments)
    if not kept.positions:
        return from_priors(candidates.prior)
    score = rule.refit(selected_statistics(moments, kept.positions))
    return score and kept.scorer(score)


def title_of(record: FitRecord) -> str:
    """What leaving out is called for this model."""
    return TITLE if record.schema.grouping is None else "Leave-one-group-out"


def from_statistics(record: FitRecord, most_refits: float) -> Evaluation:
    """Leave out each row by the model's own rule, which needs no more than class statistics."""
    check_replayable(record)
    rule = need(record.capabilities.leaving_out)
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
    # A refit of other predictors or components may score on another scale than the final model.
    is_refitted = closed_form is None and isinstance(training.source, Sample)
    final = prediction.final_scores(record) if is_refitted else None
    return prediction.evaluation(record, TITLE, training.source, scores, areas=areas, final=final)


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
        notes=(*caveats(record, notes), *notes_on_intervals(record)),
        areas=partial(areas_without_pooling, record),
        final=prediction.final_scores(record),
    )


def leave_one_out(record: FitRecord, n_jobs: int | None = None) -> Evaluation:
    """Each row's prediction by the procedure replayed without it, or without its group."""
    check_jobs(n_jobs)
    has_shortcut = record.capabilities.leaving_out is not None and record.procedure.tuning is None
    if record.schema.grouping is not None or not has_shortcut:
        evaluation = by_replaying(record, n_jobs)
    else:
        evaluation = from_statistics(record, np.inf)
    if isinstance(record.training.source, Sample):
        warn_of_flagged(evaluation)
    return evaluation


def areas_without_pooling(record: FitRecord) -> Array | None:
    """From pairs in closed form, or else from small folds. None if pooling does no harm."""
    schema, sample = record.schema, record.candidates.source
    units = schema.counts.min() if schema.grouping is None else schema.grouping.count / 2
    if units > _POOLED_WITHOUT_HARM or not isinstance(sample, Sample):
        return None
    rule = record.capabilities.leaving_out
    if rule and rule.pairs and not record.procedure.has_steps and schema.grouping is None:
        assert rule.closed_form is not None
        sample = sample.sample("The AUC")
        x = sample.x[:]
        singly = rule.closed_form()(x, sample.codes)
        events = [1, 1] if sample.k == 2 else list(range(sample.k))
        areas = {each: _of_pairs(rule.pairs(), sample, x, singly, each) for each in set(events)}
        return np.array([areas[each] for each in events])
    folds = int(np.clip(units, 2, _MOST_FOLDS))
    repeats = int(max(min(_MOST_FITS // folds, _MOST_ROWS_DEALT // schema.nobs), 1))
    try:
        with collected_warnings():  # they repeat those of the validation itself
            return kfold(record, folds, 0, repeats, lenient=True).class_auc.to_numpy()
    except UnavailableError:
        return None


def _pairs(sample: Sample, event: int, is_scored: Array) -> tuple[Array, Array, Array]:
    """Rows of the event, rows of the rest, and each pair's weight: all the pairs, or a sample."""
    weights = sample.frequencies
    sides = [
        np.flatnonzero(is_scored & marks)
        for marks in (sample.codes == event, sample.codes != event)
    ]
    most = min(_MOST_PAIRS, _MOST_CELLS // max(sample.x.shape[1], sample.k)) // (sample.k - 1)
    if len(sides[0]) * len(sides[1]) <= most:
        inside, outside = (each.ravel() for each in np.meshgrid(*sides))
        return inside, outside, weights[inside] * weights[outside]
    random = np.random.default_rng(0)
    inside, outside = (
        random.choice(rows, most, p=weights[rows] / weights[rows].sum()) for rows in sides
    )
    return inside, outside, np.ones(most)


def _wins(margins: Array) -> Array:
    return np.where(np.abs(margins) <= _TIE, 0.5, margins > 0)


def _of_pairs(without: LeavePairOut, sample: Sample, x: Array, singly: Array, event: int) -> float:
    """The pooled area, plus what leaving out both rows changes in each pair."""
    with np.errstate(divide="ignore", invalid="ignore"):  # as where a prior is 0
        strength = against_the_rest(singly, event)
        inside, outside, weights = _pairs(sample, event, ~np.isnan(strength))
        first, second = (
            against_the_rest(without(x, sample.codes, *rows), event)
            for rows in ((inside, outside), (outside, inside))
        )
        margins, pooled = first - second, strength[inside] - strength[outside]
    changes = np.where(np.isnan(margins + pooled), 0, _wins(margins) - _wins(pooled))
    if not len(changes):
        return np.nan
    area = ranking.auc([evidence_in(sample, singly, event, has_posteriors=True)])
    return float(np.clip(area + np.average(changes, weights=weights), 0, 1))

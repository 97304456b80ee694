"""Stratified k-fold validation, of rows or of whole groups, once or several times."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.exceptions import ConvergenceWarning, Note
from ldastats.fitting import prediction
from ldastats.fitting.folds import Split, deal_training
from ldastats.fitting.outputs import baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.inference import ranking
from ldastats.inference.confusion import UNSETTLED, WEIGHTS_ARE_NOT_COUNTS
from ldastats.inference.evaluation import Evaluation, ScoredRows, evidence_in, known_scores
from ldastats.inference.repeats import FoldEvaluation
from ldastats.resampling.held_out import caveats, check_replayable, scores_of_deals, warn_of_flagged


def title_of(record: FitRecord, folds: int) -> str:
    """What k-fold validation of this model is called."""
    return f"{folds}-fold" if record.schema.grouping is None else f"Grouped {folds}-fold"


def notes_on_intervals(record: FitRecord) -> tuple[Note, ...]:
    """What weights that do not count rows, and a fit that stopped short, mean for a validation."""
    notes = []
    if not record.schema.whole_weights and record.schema.grouping is None:
        notes.append(WEIGHTS_ARE_NOT_COUNTS)
    if any(note.category is ConvergenceWarning for note in record.notes):
        notes.append(UNSETTLED)
    return tuple(notes)


def kfold(
    record: FitRecord,
    folds: int,
    seed: int,
    repeats: int = 1,
    n_jobs: int | None = None,
    *,
    lenient: bool = False,
) -> FoldEvaluation:
    """Score each row by the procedure replayed without its fold, with the priors held fixed.

    If `lenient`, the rows without which there is no model are left unscored, and are no error.
    """
    check_whole("seed", seed, 0)
    check_whole("repeats", repeats, 1)
    check_replayable(record)
    candidates = record.candidates
    generator = np.random.default_rng(seed)
    purpose = "k-fold validation"
    deals = [
        deal_training(candidates, purpose, folds, generator, lenient=lenient)
        for _ in range(repeats)
    ]
    scores, fold_notes = scores_of_deals(
        record.procedure, candidates, deals, n_jobs, lenient=lenient
    )
    # The rows are scored, and need no more checks for edits.
    samples = [deal.sample.without_predictors() for deal in deals]
    splits = [deal.split for deal in deals]
    notes = (*caveats(record, fold_notes), *notes_on_intervals(record))
    title = title_of(record, splits[0].count)
    final = prediction.final_scores(record)
    runs = [
        _of_one_deal(record, title, *parts, notes, final)
        for parts in zip(samples, splits, scores, strict=True)
    ]
    if len(splits[0].never_held_out):
        warn_of_flagged(runs[0])
    return _together(record, samples, splits, scores, runs, notes, final)


def _of_one_deal(
    record: FitRecord,
    title: str,
    sample: Sample,
    split: Split,
    scores: Array,
    notes: tuple[Note, ...],
    final: ScoredRows | None,
) -> Evaluation:
    has_posteriors = record.capabilities.scoring.has_posteriors
    areas = partial(_areas_within_folds, sample, split, scores, has_posteriors=has_posteriors)
    score = known_scores(scores)
    return prediction.evaluation(
        record, title, sample, score, notes=notes, areas=areas, final=final
    )


def _areas_within_folds(
    sample: Sample, split: Split, scores: Array, *, has_posteriors: bool
) -> Array:
    each_event = (
        evidence_in(sample, scores, event, has_posteriors=has_posteriors)
        for event in range(sample.k)
    )
    is_scored = ~np.isnan(scores).any(axis=1)
    folds = split.fold_of_row[is_scored].astype(np.intp)
    return np.array([ranking.auc_within_folds(evidence, folds) for evidence in each_event])


def _together(
    record: FitRecord,
    samples: Sequence[Sample],
    splits: Sequence[Split],
    scores: Sequence[Array],
    runs: Sequence[Evaluation],
    notes: tuple[Note, ...],
    final: ScoredRows | None,
) -> FoldEvaluation:
    """One evaluation of every repeat's predictions."""
    title = runs[0].title
    sample = samples[0]
    all_scores = scores[0]
    if len(runs) > 1:
        title = f"{title} x {len(runs)}"
        sample = _end_to_end(samples)
        all_scores = np.vstack(scores)
    return FoldEvaluation(
        title,
        sample,
        known_scores(all_scores),
        record.training.classes,
        record.prior,
        has_posteriors=record.capabilities.scoring.has_posteriors,
        notes=notes,
        runs=runs,
        fold_of_row=np.concatenate([_folds_for_users(split) for split in splits]),
        baseline=baseline_of(record),
        prior_given=record.training.prior_given,
        areas=lambda: np.mean([run.class_auc for run in runs], axis=0),
        final=final,
    )


def _folds_for_users(split: Split) -> Array:
    """Each row's fold from 0, or -1 if it is in none."""
    fold_of_row = split.fold_of_row.astype(np.min_scalar_type(-split.count - 1))
    fold_of_row[split.never_held_out] = -1
    return fold_of_row


def _end_to_end(samples: Sequence[Sample]) -> Sample:
    """The rows of each repeat, sharing their weight, so that repeats add no precision."""
    first = samples[0]
    codes = {
        number: pd.Series(sample.codes, sample.index) for number, sample in enumerate(samples, 1)
    }
    all_codes = pd.concat(codes, names=["repeat"])
    weights = np.concatenate([sample.frequencies for sample in samples]) / len(samples)
    # Rows in groups are the same in every repeat.
    groups = first.groups and first.groups.take(np.tile(np.arange(len(first.codes)), len(samples)))
    no_columns = np.zeros((len(all_codes), 0))
    return Sample(
        no_columns, all_codes.to_numpy(), first.k, all_codes.index, weights, groups=groups
    )

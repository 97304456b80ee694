"""Stratified k-fold validation, of rows or of whole groups, once or several times."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.exceptions import Note
from ldastats.fitting import prediction
from ldastats.fitting.predictor import baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.splits import Split, deal_training
from ldastats.inference.evaluation import Evaluation, known_scores
from ldastats.inference.repeats import FoldEvaluation
from ldastats.resampling.held_out import caveats, scores_of_deals


def title_of(record: FitRecord, folds: int) -> str:
    """What k-fold validation of this model is called."""
    return f"{folds}-fold" if record.schema.grouping is None else f"Grouped {folds}-fold"


def kfold(
    record: FitRecord, folds: int, seed: int, repeats: int = 1, n_jobs: int | None = None
) -> FoldEvaluation:
    """Score each row by the procedure replayed without its fold, with the priors held fixed."""
    check_whole("seed", seed, 0)
    check_whole("repeats", repeats, 1)
    candidates = record.candidates
    generator = np.random.default_rng(seed)
    purpose = "k-fold validation"
    deals = [deal_training(candidates, purpose, folds, generator) for _ in range(repeats)]
    scores, fold_notes = scores_of_deals(record.procedure, candidates, deals, n_jobs)
    # The rows are scored, and need no more checks for edits.
    samples = [deal.sample.without_predictors() for deal in deals]
    splits = [deal.split for deal in deals]
    notes = caveats(record, fold_notes)
    title = title_of(record, splits[0].count)
    runs = [
        prediction.evaluation(record, title, sample, known_scores(each), notes=notes)
        for sample, each in zip(samples, scores, strict=True)
    ]
    return _together(record, samples, splits, scores, runs, notes)


def _together(
    record: FitRecord,
    samples: Sequence[Sample],
    splits: Sequence[Split],
    scores: Sequence[Array],
    runs: Sequence[Evaluation],
    notes: tuple[Note, ...],
) -> FoldEvaluation:
    """One evaluation of every repeat's predictions."""
    title = runs[0].title
    sample = samples[0]
    all_scores = scores[0]
    fold_of_row = splits[0].fold_of_row
    if len(runs) > 1:
        title = f"{title} x {len(runs)}"
        sample = _end_to_end(samples)
        all_scores = np.vstack(scores)
        fold_of_row = np.concatenate([split.fold_of_row for split in splits])
    return FoldEvaluation(
        title,
        sample,
        known_scores(all_scores),
        record.training.classes,
        record.prior,
        has_posteriors=record.capabilities.scoring.has_posteriors,
        notes=notes,
        runs=runs,
        fold_of_row=fold_of_row,
        baseline=baseline_of(record),
    )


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

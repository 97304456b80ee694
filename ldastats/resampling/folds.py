"""Stratified k-fold validation, of rows or of whole groups, once or several times."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.exceptions import Note
from ldastats.fitting import prediction
from ldastats.fitting.predictor import baseline_of
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.splits import Split, deal, rows_to_split
from ldastats.inference.evaluation import Evaluation, known_scores
from ldastats.inference.repeats import FoldEvaluation
from ldastats.resampling.held_out import caveats, scores_of_splits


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
    sample = rows_to_split(candidates, "k-fold validation")
    generator = np.random.default_rng(seed)
    splits = [deal(sample, candidates.classes, folds, generator) for _ in range(repeats)]
    scores, fold_notes = scores_of_splits(record.procedure, candidates, sample, splits, n_jobs)
    sample = sample.without_predictors()  # they are scored, and need no more checks for edits
    notes = caveats(record, fold_notes)
    title = title_of(record, splits[0].count)
    runs = [
        prediction.evaluation(record, title, sample, known_scores(each), notes=notes)
        for each in scores
    ]
    return _together(record, sample, splits, scores, runs, notes)


def _together(
    record: FitRecord,
    sample: Sample,
    splits: Sequence[Split],
    scores: Sequence[Array],
    runs: Sequence[Evaluation],
    notes: tuple[Note, ...],
) -> FoldEvaluation:
    """One evaluation of every repeat's predictions."""
    title = runs[0].title
    all_scores = scores[0]
    fold_of_row = splits[0].fold_of_row
    if len(runs) > 1:
        title = f"{title} x {len(runs)}"
        sample = _repeated(sample, len(runs))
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


def _repeated(sample: Sample, repeats: int) -> Sample:
    """The rows once for each repeat, sharing their weight, so that repeats add no precision."""
    rows = sample.rows(np.tile(np.arange(len(sample.codes)), repeats))
    one_repeat = pd.Series(0, sample.index)
    index = pd.concat(dict.fromkeys(range(1, repeats + 1), one_repeat), names=["repeat"]).index
    return replace(rows, index=index, weights=rows.frequencies / repeats)

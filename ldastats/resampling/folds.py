"""Stratified k-fold validation, of rows or of whole groups, once or several times."""

import numpy as np

from ldastats._checks import check_whole
from ldastats.fitting import prediction
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.splits import Folds, deal, rows_to_split
from ldastats.inference.evaluation import Evaluation, known_scores
from ldastats.resampling.held_out import caveats, held_out_scores


def title_of(record: FitRecord, folds: int) -> str:
    """What k-fold validation of this model is called."""
    return f"{folds}-fold" if record.schema.grouping is None else f"Grouped {folds}-fold"


def kfold(
    record: FitRecord, folds: Folds, seed: int, repeats: int = 1, n_jobs: int | None = None
) -> Evaluation:
    """Score each row by the procedure replayed without its fold, with the priors held fixed."""
    check_whole("seed", seed, 0)
    check_whole("repeats", repeats, 1)
    candidates = record.candidates
    sample = rows_to_split(candidates, "k-fold validation")
    generator = np.random.default_rng(seed)
    split = deal(sample, candidates.classes, folds, generator)
    scores, notes = held_out_scores(record.procedure, candidates, sample, split, n_jobs)
    title = title_of(record, split.count)
    return prediction.evaluation(
        record, title, sample, known_scores(scores), notes=caveats(record, notes)
    )

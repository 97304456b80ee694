"""Stratified k-fold validation."""

import numpy as np

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._messages import announce, collected_warnings, listing
from ldastats.exceptions import InputError, LDAStatsError, Note, Option, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import SELECTION_HELD_FIXED
from ldastats.fitting.training import check_whole_weights
from ldastats.inference.evaluation import Evaluation, known_scores


def stratified_folds(codes: Array, folds: int, seed: int) -> Array:
    """Deal each class's shuffled rows round the folds, carrying on from class to class."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    fold_of_row = np.empty(len(codes), int)
    fold_of_row[by_class] = np.arange(len(codes)) % folds
    return fold_of_row


def kfold(record: FitRecord, folds: int, seed: int) -> Evaluation:
    """Score each row by the procedure replayed without its fold, with the priors held fixed."""
    check_whole("folds", folds, 2)
    check_whole("seed", seed, 0)
    candidates = record.candidates
    check_whole_weights(candidates, "k-fold validation")
    sample = candidates.source.sample("k-fold validation").expanded()
    if folds > len(sample.codes):
        raise InputError(
            (Option("folds", folds), f" is more than the {len(sample.codes)} rows."),
            "Use fewer folds.",
        )
    lone = candidates.classes[candidates.counts < 2]
    if len(lone):
        raise UnavailableError(f"k-fold validation needs two rows of class {listing(lone)}.")
    fold_of_row = stratified_folds(sample.codes, folds, seed)
    scores = np.empty((len(sample.codes), sample.k))
    with collected_warnings() as fold_notes:
        for fold in range(folds):
            others = candidates.on_rows(sample.rows(np.flatnonzero(fold_of_row != fold)))
            try:
                score = record.procedure.replay(others)
            except LDAStatsError as error:
                raise UnavailableError(error.note.after(f"Without fold {fold + 1}:")) from None
            held_out = np.flatnonzero(fold_of_row == fold)
            scores[held_out] = prediction.score_rows(score, sample.k, sample.rows(held_out))
    notes = _new_notes(record, fold_notes)
    if candidates.selected:
        notes = (*notes, SELECTION_HELD_FIXED)
    announce(notes)
    return prediction.evaluation(record, f"{folds}-fold", sample, known_scores(scores), notes=notes)


def _new_notes(record: FitRecord, fold_notes: list[Note]) -> tuple[Note, ...]:
    """One example of each kind of warning that the folds gave, and the whole fit did not."""
    examples = {note.category: note for note in fold_notes if note not in record.notes}
    return tuple(note.after("In a fold:") for note in examples.values())

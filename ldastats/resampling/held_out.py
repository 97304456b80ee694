"""Scoring each fold by the whole procedure, replayed without it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats._messages import announce
from ldastats._progress import in_parallel
from ldastats.exceptions import Note
from ldastats.fitting.folds import Fold, each_fold, in_fewer_columns
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.selection import SELECTION_HELD_FIXED
from ldastats.fitting.splits import Deal, Split
from ldastats.fitting.training import Training


def _score_fold(procedure: Procedure, fold: Fold) -> Array:
    with fold.named_in_errors():
        score = procedure.replay(fold.training)
    return score_rows(score, fold.held_out.k, fold.held_out)


def _folds(procedure: Procedure, candidates: Training, deal: Deal) -> Iterator[Fold]:
    sample = deal.sample
    if procedure.selection is None and procedure.estimator.ignores_rotation:
        candidates, sample = in_fewer_columns(candidates, sample)
    return each_fold(candidates, sample, deal.split, procedure.statistics)


def scores_of_deals(
    procedure: Procedure, candidates: Training, deals: Sequence[Deal], n_jobs: int | None = None
) -> tuple[list[Array], list[Note]]:
    """For each deal, its rows x classes scores; and the warnings that the folds gave.

    The rows have every predictor of `candidates`, whose priors are held fixed.
    """
    folds = (fold for deal in deals for fold in _folds(procedure, candidates, deal))
    splits = [deal.split for deal in deals]
    title = f"Leaving out each {splits[0].unit}"
    total = sum(split.count for split in splits)
    parts, notes = in_parallel(partial(_score_fold, procedure), folds, title, total, n_jobs)
    remaining = iter(parts)
    classes = len(candidates.counts)
    scores = [_in_row_order(split, islice(remaining, split.count), classes) for split in splits]
    return scores, notes


def _in_row_order(split: Split, parts: Iterable[Array], classes: int) -> Array:
    scores = np.empty((len(split.fold_of_row), classes), order="F")
    for members, part in zip(split.members, parts, strict=True):
        for code in range(classes):  # a column at a time is several times as fast
            scores[:, code][members] = part[:, code]
    return scores


def held_out_scores(
    procedure: Procedure,
    candidates: Training,
    sample: Sample,
    split: Split,
    n_jobs: int | None = None,
) -> tuple[Array, list[Note]]:
    """`scores_of_deals`, for one split."""
    (scores,), notes = scores_of_deals(procedure, candidates, [Deal(sample, split)], n_jobs)
    return scores, notes


def caveats(
    record: FitRecord, replay_notes: Iterable[Note], where: str = "a fold"
) -> tuple[Note, ...]:
    """Warn of whatever qualifies the results of replaying the procedure, and return those notes.

    There is one example of each kind of warning that the replays gave and the whole fit did not.
    """
    examples = {note.category: note for note in replay_notes if note not in record.notes}
    notes = tuple(note.after(f"In {where}:") for note in examples.values())
    if record.candidates.selected:
        notes = (*notes, SELECTION_HELD_FIXED)
    announce(notes)
    return notes

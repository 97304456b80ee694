"""Scoring each fold by the whole procedure, replayed without it."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats._messages import announce
from ldastats._progress import in_parallel
from ldastats.exceptions import Note
from ldastats.fitting.folds import Fold, each_fold
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.selection import SELECTION_HELD_FIXED
from ldastats.fitting.splits import Split
from ldastats.fitting.training import Training


def _score_fold(procedure: Procedure, fold: Fold) -> Array:
    with fold.named_in_errors():
        score = procedure.replay(fold.training)
    return score_rows(score, fold.held_out.k, fold.held_out)


def held_out_scores(
    procedure: Procedure,
    candidates: Training,
    sample: Sample,
    split: Split,
    n_jobs: int | None = None,
) -> tuple[Array, list[Note]]:
    """Rows x classes scores of `sample`, and the warnings that the folds gave.

    `sample` has every predictor of `candidates`, whose priors are held fixed.
    """
    folds = each_fold(candidates, sample, split, procedure.statistics)
    title = f"Leaving out each {split.unit}"
    parts, notes = in_parallel(partial(_score_fold, procedure), folds, title, split.count, n_jobs)
    scores = np.empty((len(sample.codes), sample.k), order="F")
    for members, part in zip(split.members, parts, strict=True):
        for column in range(sample.k):
            scores[members, column] = part[:, column]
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

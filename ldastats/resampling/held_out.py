"""Scoring each fold by the whole procedure, replayed without it."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.leakage import check_no_leak
from ldastats._data.sample import Sample
from ldastats._messages import announce, listing, warn
from ldastats._progress import in_parallel
from ldastats.exceptions import DataWarning, Note, UnavailableError
from ldastats.fitting.folds import Deal, Fold, Split, each_fold, in_fewer_columns
from ldastats.fitting.prediction import score_rows
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.selection import CANNOT_SELECT_AGAIN
from ldastats.fitting.training import Training
from ldastats.inference.evaluation import Evaluation


def check_replayable(record: FitRecord, purpose: str = "Validation") -> None:
    """Refuse to resample a fit if some step that looked at the classes cannot be done again."""
    candidates = record.candidates
    if candidates.selected:
        raise UnavailableError(CANNOT_SELECT_AGAIN)
    check_no_leak(candidates.schema, candidates.source, purpose)


def _score_fold(procedure: Procedure, fold: Fold, *, lenient: bool) -> Array | Note:
    """The scores of the rows that are held out, or why there is no model without them."""
    lost = fold.training.classes[fold.training.counts == 0]
    if len(lost):
        return Note(f"Without {fold.name} there is no row of class {listing(lost)}.")
    try:
        with fold.named_in_errors():
            return score_rows(procedure.replay(fold.training), fold.held_out.k, fold.held_out)
    except Exception as error:  # a model outside the package may raise anything
        if not lenient:
            raise
        if isinstance(error, UnavailableError):
            return error.note
        return Note(f"Without {fold.name} the model failed ({error!r}).")


def _folds(procedure: Procedure, candidates: Training, deal: Deal) -> Iterator[Fold]:
    sample = deal.sample
    if procedure.ignores_rotation:
        candidates, sample = in_fewer_columns(candidates, sample)
    return each_fold(candidates, sample, deal.split, procedure.statistics)


def scores_of_deals(
    procedure: Procedure,
    candidates: Training,
    deals: Sequence[Deal],
    n_jobs: int | None = None,
    *,
    lenient: bool = False,
) -> tuple[list[Array], list[Note]]:
    """For each deal, its rows x classes scores; and the warnings that the folds gave.

    The rows have every predictor of `candidates`, whose priors are held fixed. A fold without which
    there is no model is an error. If `lenient`, its scores are NaN, unless that is so of them all.
    """
    folds = (fold for deal in deals for fold in _folds(procedure, candidates, deal))
    splits = [deal.split for deal in deals]
    title = f"Leaving out each {splits[0].unit}"
    total = sum(split.count for split in splits)
    score_fold = partial(_score_fold, procedure, lenient=lenient)
    parts, notes = in_parallel(score_fold, folds, title, total, n_jobs)
    failures = [part for part in parts if isinstance(part, Note)]
    if failures and (not lenient or len(failures) == total):
        raise UnavailableError(failures[0])
    remaining = iter(parts)
    classes = len(candidates.counts)
    scores = [_in_row_order(split, islice(remaining, split.count), classes) for split in splits]
    return scores, notes


def _in_row_order(split: Split, parts: Iterable[Array | Note], classes: int) -> Array:
    scores = np.full((len(split.fold_of_row), classes), np.nan, order="F")
    for members, part in zip(split.members, parts, strict=True):
        if isinstance(part, Note):
            continue
        for code in range(classes):  # a column at a time is several times as fast
            scores[:, code][members] = part[:, code]
    return scores


def held_out_scores(
    procedure: Procedure,
    candidates: Training,
    sample: Sample,
    split: Split,
    n_jobs: int | None = None,
    *,
    lenient: bool = False,
) -> tuple[Array, list[Note]]:
    """`scores_of_deals`, for one split."""
    deals = [Deal(sample, split)]
    (scores,), notes = scores_of_deals(procedure, candidates, deals, n_jobs, lenient=lenient)
    return scores, notes


def warn_of_flagged(evaluation: Evaluation) -> None:
    """Warn of the rows that a validation in memory could not score."""
    flagged = evaluation.flagged
    if len(flagged):
        unit = flagged.name if flagged.name in ("line", "row") else "index"
        problem = (
            f"{evaluation.title} has no prediction for {unit} {listing(flagged)}: without the row, "
            "its class is empty or singular."
        )
        warn(DataWarning, problem, "The rates are those of the other rows.", row=flagged[0])


def caveats(
    record: FitRecord, replay_notes: Iterable[Note], where: str = "a fold"
) -> tuple[Note, ...]:
    """Warn of whatever qualifies the results of replaying the procedure, and return those notes.

    There is one example of each kind of warning that the replays gave and the whole fit did not.
    """
    examples = {note.category: note for note in replay_notes if note not in record.notes}
    notes = tuple(note.after(f"In {where}:") for note in examples.values())
    announce(notes)
    return notes

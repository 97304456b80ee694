"""Running a permutation test: in batches where there is a shortcut, and otherwise by refitting."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ldastats._checks import check_whole
from ldastats._core.relabelled import Labellings, WhitenedRows, whitened_rows
from ldastats._core.rows import Array
from ldastats._data.containers import ColumnLike
from ldastats._messages import LDA_MODEL, announce, collected_warnings
from ldastats._progress import check_jobs, in_parallel, progress
from ldastats.exceptions import InferenceWarning, InputError, Note, Option, UnavailableError
from ldastats.fitting.procedure import FitRecord, Procedure
from ldastats.fitting.training import Training
from ldastats.resampling.held_out import caveats, check_replayable
from ldastats.resampling.permutation.accuracy import (
    Scheme,
    accuracy_shortcut,
    can_batch,
)
from ldastats.resampling.permutation.failures import attempt, failure_note
from ldastats.resampling.permutation.pairs import PairTests
from ldastats.resampling.permutation.result import Design, PermutationTest
from ldastats.resampling.permutation.separation import Apartness, separation, wilks
from ldastats.resampling.permutation.shuffles import (
    FEW_ARRANGEMENTS,
    LABELS_STREAM,
    MARGIN,
    PURPOSE,
    REFLECTIONS_STREAM,
    Shuffler,
    folds_stream,
    relabelled,
    rows_to_permute,
    strata_of,
    stream,
)

_USUAL_LEVEL = 0.05
_TITLE = "Permutations"

_SINGULAR = (
    "the within-class covariance is singular, as it is when the predictors are too many for the "
    "rows."
)
_NO_WILKS = Note(f"Wilks' lambda is not defined: {_SINGULAR}")
_NO_DISTANCES = Note(
    f"The distances between classes are not defined: {_SINGULAR}",
    ("Use ", LDA_MODEL, " with ", Option("shrinkage"), " or ", Option("pca"), "."),
)
_NOTHING_SELECTED = Note("There are no distances between classes, since no predictor is selected.")


@dataclass(frozen=True)
class _Statistics:
    """Takes one labelling to its statistics, by the ordinary solvers."""

    procedure: Procedure
    training: Training
    validation: Scheme
    seed: int
    shuffler: Shuffler

    def __call__(self, job: tuple[int, Array, list[str]]) -> dict[str, float | Note]:
        position, codes, wanted = job
        x = None
        if self.shuffler.reflects:
            x = self.shuffler.reflected(
                self.training.x, stream(self.seed, REFLECTIONS_STREAM, position)
            )
        permuted = relabelled(self.training, codes, x)
        generator = folds_stream(self.seed, position)
        measures = {
            "accuracy": partial(self.validation.accuracy, self.procedure, permuted, generator),
            "wilks": partial(wilks, self.procedure, permuted),
        }
        return {name: attempt(measures[name], position + 1) for name in wanted}


def permutation_test(
    record: FitRecord,
    permutations: int,
    seed: int,
    folds: int | None,
    n_jobs: int | None,
    within: ColumnLike | str | None = None,
) -> PermutationTest:
    """Test whether the classes differ, by replaying the procedure on permuted classes."""
    check_whole("permutations", permutations, 1)
    check_whole("seed", seed, 0)
    check_jobs(n_jobs)
    check_replayable(record, PURPOSE)
    procedure = record.procedure
    sample = rows_to_permute(record.candidates)
    training = record.candidates.on_rows(sample)
    strata = None if within is None else strata_of(record.candidates, within)
    stratum_of_row = None if strata is None else strata.codes
    if stratum_of_row is not None and len(stratum_of_row) < len(sample.codes):
        stratum_of_row = np.repeat(stratum_of_row, record.candidates.weights.astype(int))
    shuffler = Shuffler.of(sample, stratum_of_row)
    if strata is not None and shuffler.arrangements == 1:
        raise InputError(
            ("No stratum of ", Option("within"), " has two classes to exchange."),
            "Give strata that each hold several classes, such as the site of each subject.",
        )
    validation = Scheme.choose(record, training, folds)

    with collected_warnings() as fold_notes:
        # These are the folds that `kfold` deals from the same seed.
        accuracy = validation.accuracy(procedure, training, np.random.default_rng(seed))
    if np.isnan(accuracy):
        raise UnavailableError(
            "There is no accuracy to test, because no model can be fitted with any row left out.",
            "Use fewer predictors or components.",
        )
    with collected_warnings():  # they are those of the fit itself
        apart = separation(procedure, training)
    observed = {"accuracy": accuracy}
    if apart is None or not apart.is_singular:
        observed["wilks"] = 1.0 if apart is None else apart.wilks()

    statistics = _Statistics(procedure, training, validation, seed, shuffler)
    null = {name: np.full(permutations, np.nan) for name in observed}
    if not shuffler.reflects:  # the shortcuts hold the predictors fixed
        _fill_by_shortcuts(null, statistics, shuffler, apart)
    refit_notes, reasons = _fill_by_refitting(null, statistics, shuffler, n_jobs)

    notes = _notes_on_permutations(shuffler)
    if reasons:
        notes.append(failure_note(reasons))
    if "wilks" not in observed:
        notes.append(_NO_WILKS)
    announce(notes)
    notes += caveats(record, fold_notes, "validation")
    known = {note.category for note in fold_notes}
    new_notes = [note for note in refit_notes if note.category not in known]
    notes += caveats(record, new_notes, "a permutation")

    pairs: PairTests | Note = _NOTHING_SELECTED
    if apart is not None:
        tests = PairTests(procedure, training, apart, permutations, seed, n_jobs, stratum_of_row)
        pairs = tests if apart.has_distances else _NO_DISTANCES
    design = Design.of(record, shuffler, validation, seed, apart, strata)
    index = pd.RangeIndex(1, permutations + 1, name="permutation")
    return PermutationTest(
        pd.Series(observed, name="observed"), pd.DataFrame(null, index), pairs, design, tuple(notes)
    )


def _rows_for_wilks(statistics: _Statistics, apart: Apartness | None) -> WhitenedRows | None:
    """The whitened rows, if their columns do not depend on the classes."""
    training = statistics.training
    if apart is None or apart.is_singular:
        return None
    if statistics.procedure.has_steps or not can_batch(training):
        return None
    return whitened_rows(apart.columns(training.x), np.zeros(0, int), apart.tol)


def _fill_by_shortcuts(
    null: dict[str, Array], statistics: _Statistics, shuffler: Shuffler, apart: Apartness | None
) -> None:
    """Fill in each statistic that has a shortcut, except where that is not sure of it."""
    accuracy = accuracy_shortcut(
        statistics.procedure, statistics.training, statistics.validation, statistics.seed
    )
    rows = _rows_for_wilks(statistics, apart)
    if rows is not None and accuracy is not None and len(accuracy.folds) == 1:
        rows = accuracy.folds[0]
    if accuracy is None and rows is None:
        return
    classes = len(statistics.training.classes)
    count = len(null["accuracy"])
    size = (
        shuffler.batch_size(classes) if accuracy is None else accuracy.batch_size(shuffler, classes)
    )
    start = 0
    with progress(_TITLE, count) as advance:
        for codes in shuffler.batches(stream(statistics.seed, LABELS_STREAM), count, size):
            labels = Labellings(codes, classes)
            batch = slice(start, start + len(codes))
            if accuracy is not None:
                null["accuracy"][batch] = accuracy(labels, start)
            if rows is not None:
                null["wilks"][batch] = labels.pooled(rows).wilks
            start = batch.stop
            advance(len(codes))
    if rows is not None and apart is not None and rows.tie > MARGIN:
        null["wilks"][np.isclose(null["wilks"], apart.wilks(), rtol=rows.tie, atol=0)] = np.nan


def _fill_by_refitting(
    null: dict[str, Array], statistics: _Statistics, shuffler: Shuffler, n_jobs: int | None
) -> tuple[list[Note], dict[int, Note]]:
    """Fill in the rest. It returns the warnings, and the reason for each failure by position."""
    wanted: dict[int, list[str]] = {}
    for name, values in null.items():
        for position in np.flatnonzero(np.isnan(values)).tolist():
            wanted.setdefault(position, []).append(name)
    if not wanted:
        return [], {}
    # Drawing the permutations again costs less than keeping them all.
    drawn = shuffler.each(stream(statistics.seed, LABELS_STREAM), max(wanted) + 1)
    jobs = (
        (position, codes, wanted[position])
        for position, codes in enumerate(drawn)
        if position in wanted
    )
    results, notes = in_parallel(statistics, jobs, _TITLE, len(wanted), n_jobs)
    reasons: dict[int, Note] = {}
    for position, result in zip(sorted(wanted), results, strict=True):
        for name, value in result.items():
            if isinstance(value, Note):
                reasons.setdefault(position, value)
            else:
                null[name][position] = value
    return notes, reasons


def _notes_on_permutations(shuffler: Shuffler) -> list[Note]:
    """Say if the permutations are few."""
    notes = []
    count = shuffler.arrangements
    least_p = shuffler.renamings / count
    if count < FEW_ARRANGEMENTS or least_p >= _USUAL_LEVEL:
        notes.append(
            Note(
                f"There are only {count:g} distinct permutations, so no p-value can be much below "
                f"{least_p:.2g}, however far apart the classes are.",
                "Drawing more will not help: that takes more data.",
                category=InferenceWarning if least_p >= _USUAL_LEVEL else None,
            )
        )
    return notes

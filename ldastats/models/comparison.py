"""Several fitted models side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd

from ldastats._checks import check_choice, check_fraction
from ldastats._data.containers import ColumnLike, Label, TableLike
from ldastats._data.priors import class_position
from ldastats._messages import collected_warnings, warn, warn_of
from ldastats.exceptions import (
    DataWarning,
    InferenceWarning,
    InputError,
    Note,
    Option,
    UnavailableError,
)
from ldastats.fitting.folds import USUAL_FOLDS
from ldastats.fitting.outputs import baseline_of
from ldastats.inference import measures, winner
from ldastats.inference.confusion import Confusion, with_notes
from ldastats.inference.evaluation import Evaluation
from ldastats.inference.events import Estimate, event_position
from ldastats.inference.measures import Measure
from ldastats.inference.repeats import FoldEvaluation
from ldastats.models.results import Results

_ENDS = ("lower", "upper")
_OTHER_ROWS = Note(
    "The winner's figure cannot allow for the choosing, since the models' rows are not the same."
)


def compare(
    results: Sequence[Results] | Mapping[str, Results],
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    *,
    freq_weights: ColumnLike | str | None = None,
    folds: int | None = USUAL_FOLDS,
    seed: int = 0,
    measure: Measure = "error",
    positive: Label | None = None,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """One measure of several fitted models: `training`, `validation` and, given rows, `test`.

    Parameters
    ----------
    results : sequence or mapping of results
        A mapping gives the rows their names.
    endog, exog, freq_weights : optional
        Test rows. `exog` alone must hold the response.
    folds, seed : int
        Validation is each model's `kfold`, with the same folds for all; None leaves it out.
    measure : str
        Any row of `Evaluation.measures`, such as "auc". The default is the error rate.
    positive : label, optional
        The class that the measure sets against the rest. The default is the one of two that is not
        the models' baseline.
    alpha : float
        Intervals have level 1 - `alpha`.

    Returns
    -------
    DataFrame
        A row for each model. If the measure has intervals, then `validation lower`, `test upper`
        and so on follow. `winner` is empty but for the model that validates best: that one's
        figure flatters it, and this is what to expect once the choosing is allowed for. A value
        that cannot be had is NaN, with a warning. Whatever qualifies the numbers is in
        ``attrs["notes"]``.

    Notes
    -----
    In R: the nearest is ``caret::resamples``.

    Examples
    --------
    >>> from ldastats import LDA, QDA, datasets
    >>> fits = [m.from_formula("Species ~ .", datasets.load("iris")).fit() for m in (LDA, QDA)]
    >>> compare(fits)["training"].to_dict()
    {'LDA': 0.02, 'QDA': 0.02}
    """
    fits = _named(results)
    check_choice("measure", measure, get_args(Measure))
    check_fraction("alpha", alpha)
    positive = _shared_positive(list(fits.values()), measure, positive)
    notes = _notes_on_different_rows(list(fits.values()))
    if folds is not None:
        _check_same_groups(list(fits.values()))
    columns = ["training"]
    if folds is not None:
        columns.append("validation")
    if any(given is not None for given in (endog, exog, freq_weights)):
        columns.append("test")

    def assess(fit: Results, column: str) -> Confusion | Evaluation:
        if column == "validation" and folds is not None:
            return fit.kfold(folds, seed=seed)
        if column == "test":
            return fit.evaluate(endog, exog, freq_weights=freq_weights)
        # A saved model has its training counts, though not the rows.
        return fit.confusion() if measure in measures.OF_COUNTS else fit.evaluate()

    heading: str = "error rate" if measure == "error" else measure
    if positive is not None:
        heading = f"{heading} of {positive}"
    table = pd.DataFrame(
        np.nan, pd.Index(list(fits), name="model"), pd.Index(columns, name=heading)
    )
    limits = {
        f"{column} {end}": table["training"].copy() for column in columns[1:] for end in _ENDS
    }
    validations: dict[str, FoldEvaluation] = {}
    for name, fit in fits.items():
        for column in columns:
            try:
                assessment = assess(fit, column)
                value, *ends = _estimate(assessment, measure, positive, alpha)
            except UnavailableError as error:
                reason = error.note.after(f"{name} has no {column} {measure}.")
                notes.append(warn_of(InferenceWarning, reason))
                continue
            table.loc[name, column] = value
            for end, limit in zip(_ENDS, ends, strict=True) if column != "training" else ():
                limits[f"{column} {end}"][name] = limit
            if isinstance(assessment, FoldEvaluation):
                validations[name] = assessment
            notes += [note.after(f"{name}, {column}:") for note in assessment.notes]
    table = table.assign(**{name: each for name, each in limits.items() if each.notna().any()})
    if len(validations) > 1 and measure in winner.SIGNS:
        best = (winner.SIGNS[measure] * table["validation"]).idxmax()
        corrected = winner.after_choosing(list(validations.values()), measure, positive, seed)
        sign = winner.SIGNS[measure]  # allowing for the choice never improves a figure
        table["winner"] = pd.Series(
            {best: sign * np.minimum(sign * corrected, sign * table.loc[best, "validation"])}
        )
        notes += [_OTHER_ROWS] * bool(np.isnan(corrected))
    return with_notes(table, tuple(notes))


def _shared_positive(
    fits: Sequence[Results], measure: Measure, positive: Label | None
) -> Label | None:
    """The class that every model's measure is of, or None if it is of all the classes."""
    if positive is not None:
        for fit in fits:
            class_position(positive, list(fit.classes), "positive")
        return None if measure in measures.OF_ALL_CLASSES else positive
    if measure not in (*measures.OF_EVENT_COUNTS, *measures.OF_CALIBRATION):
        return None
    events = {
        fit.classes.tolist()[event_position(None, fit.classes, baseline_of(fit.fit_record))]
        for fit in fits
    }
    if len(events) > 1:
        raise InputError(
            f"These models have different baselines, so their {measure} is of different classes.",
            ("Name one class with ", Option("positive"), "."),
        )
    return events.pop()


def _estimate(
    assessment: Confusion | Evaluation, measure: Measure, positive: Label | None, alpha: float
) -> Estimate:
    """One measure, without the work of the others. Where there is none, it raises the reason."""
    with collected_warnings() as doubts:  # those about intervals leave them NaN
        if isinstance(assessment, Confusion):
            estimate = _of_counts(assessment, measure, positive, alpha)
        elif measure in measures.OF_COUNTS:
            estimate = _of_counts(assessment.confusion(), measure, positive, alpha)
        else:
            estimate = _of_scores(assessment, measure, positive, alpha)
    if np.isnan(estimate.estimate) and measure in measures.OF_CALIBRATION and doubts:
        raise UnavailableError(doubts[-1])
    if np.isnan(estimate.estimate):
        raise UnavailableError("It is undefined, since a class has no rows or is never predicted.")
    return estimate


def _of_counts(
    confusion: Confusion, measure: Measure, positive: Label | None, alpha: float
) -> Estimate:
    if measure.endswith("under priors"):
        return Estimate(*confusion.under_priors(positive, alpha).loc[measure])
    return measures.of_counts(confusion, positive, alpha)[measure]


def _of_scores(
    evaluation: Evaluation, measure: Measure, positive: Label | None, alpha: float
) -> Estimate:
    if measure in ("log loss", "brier"):
        return Estimate(getattr(evaluation, measure.replace(" ", "_")))
    if measure in measures.OF_CALIBRATION:
        evaluation.log_loss  # noqa: B018 (it refuses a model without posteriors)
    table = evaluation.measures(positive, alpha)
    # Where the priors are the classes' shares, nothing is given apart under them.
    name = measure if measure in table.index else measure.removesuffix(" under priors")
    if name not in table.index:
        raise UnavailableError(measures.NEEDS_ROWS)
    return Estimate(*table.loc[name])


def _named(results: Sequence[Results] | Mapping[str, Results]) -> dict[str, Results]:
    """The fits by name. Those in a list are named for their models, and numbered if need be."""
    fits = list(results.values()) if isinstance(results, Mapping) else results
    is_list = isinstance(fits, Sequence) and len(fits) > 0
    if not is_list or not all(isinstance(fit, Results) for fit in fits):
        raise InputError("compare takes a list or dict of fitted models.", "Call .fit() on each.")
    if isinstance(results, Mapping):
        return dict(results)
    totals = Counter(type(fit.model).__name__ for fit in fits)
    seen: Counter[str] = Counter()
    named = {}
    for fit in fits:
        kind = type(fit.model).__name__
        seen[kind] += 1
        named[f"{kind} {seen[kind]}" if totals[kind] > 1 else kind] = fit
    return named


def _notes_on_different_rows(fits: Sequence[Results]) -> list[Note]:
    if all(fit.counts.to_dict() == fits[0].counts.to_dict() for fit in fits):
        return []
    problem = (
        "These models were fitted to different rows or classes, so their errors differ for that "
        "reason too."
    )
    return [warn(DataWarning, problem, "Fit them to the same rows.")]


def _check_same_groups(fits: Sequence[Results]) -> None:
    """Refuse to set validations side by side if some hold out smaller units than others."""
    groupings = [fit.fit_record.schema.grouping for fit in fits]
    counts = {None if grouping is None else grouping.count for grouping in groupings}
    have_other_rows = len({fit.nobs for fit in fits}) > 1  # which may have lost whole groups
    if len(counts) == 1 or (have_other_rows and None not in counts):
        return
    problem = (
        "These models do not have the same ",
        Option("groups"),
        ". One that is validated by rows, or by smaller groups, would look better than it is.",
    )
    raise InputError(problem, "Give them all the same groups, or pass folds=None.")

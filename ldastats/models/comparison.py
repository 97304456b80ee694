"""Several fitted models side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ldastats._data.containers import ColumnLike, TableLike
from ldastats._messages import warn, warn_of
from ldastats.exceptions import (
    DataWarning,
    InferenceWarning,
    InputError,
    Note,
    Option,
    UnavailableError,
)
from ldastats.fitting.splits import USUAL_FOLDS
from ldastats.inference.confusion import Confusion, with_notes
from ldastats.models.results import Results


def compare(
    results: Sequence[Results] | Mapping[str, Results],
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    *,
    freq_weights: ColumnLike | str | None = None,
    folds: int | None = USUAL_FOLDS,
    seed: int = 0,
) -> pd.DataFrame:
    """Error rates of several fitted models: `training`, `validation` and, given rows, `test`.

    Parameters
    ----------
    results : sequence or mapping of results
        A mapping gives the rows their names.
    endog, exog, freq_weights : optional
        Test rows. `exog` alone must hold the response.
    folds, seed : int
        Validation is each model's `kfold`, with the same folds for all; None leaves it out.

    Returns
    -------
    DataFrame
        A row for each model. An error that cannot be had is NaN, with a warning. Whatever qualifies
        the numbers is in ``attrs["notes"]``.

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
    notes = _notes_on_different_rows(list(fits.values()))
    if folds is not None:
        notes += _notes_on_different_groups(list(fits.values()))
    columns = ["training"]
    if folds is not None:
        columns.append("validation")
    if any(given is not None for given in (endog, exog, freq_weights)):
        columns.append("test")

    def confusion(fit: Results, column: str) -> Confusion:
        if column == "validation" and folds is not None:
            return fit.kfold(folds, seed=seed).confusion()
        if column == "test":
            return fit.confusion(endog, exog, freq_weights=freq_weights)
        return fit.confusion()

    errors = pd.DataFrame(
        np.nan, pd.Index(list(fits), name="model"), pd.Index(columns, name="error rate")
    )
    for row, (name, fit) in enumerate(fits.items()):
        for position, column in enumerate(columns):
            try:
                table = confusion(fit, column)
            except UnavailableError as error:
                reason = error.note.after(f"{name} has no {column} error.")
                notes.append(warn_of(InferenceWarning, reason))
                continue
            errors.iloc[row, position] = table.error
            notes += [note.after(f"{name}, {column}:") for note in table.notes]
    return with_notes(errors, tuple(notes))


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


def _notes_on_different_groups(fits: Sequence[Results]) -> list[Note]:
    if len({fit.fit_record.schema.grouping for fit in fits}) == 1:
        return []
    problem = (
        "These models do not have the same ",
        Option("groups"),
        ". One that is validated by rows, or by smaller groups, will look better than it is.",
    )
    return [warn(InferenceWarning, problem, "Give them all the same groups.")]

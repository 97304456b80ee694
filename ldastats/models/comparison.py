"""Several fitted models side by side."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ldastats._messages import warn, warn_of
from ldastats.exceptions import DataWarning, InferenceWarning, InputError, UnavailableError
from ldastats.models.results import Results


def compare(
    results: Sequence[Results] | Mapping[str, Results],
    endog: Any = None,
    exog: Any = None,
    *,
    freq_weights: Any = None,
    folds: int | None = 10,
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
        Validation is stratified k-fold, with the same folds for every model; None leaves it out.

    Examples
    --------
    >>> from ldastats import LDA, QDA, datasets
    >>> fits = [m.from_formula("Species ~ .", datasets.load("iris")).fit() for m in (LDA, QDA)]
    >>> compare(fits)["training"].to_dict()
    {'LDA': 0.02, 'QDA': 0.02}
    """
    fits = list(results.values()) if isinstance(results, Mapping) else results
    if not isinstance(fits, Sequence) or not fits or not all(isinstance(f, Results) for f in fits):
        raise InputError("compare takes a list or dict of fitted models.", "Call .fit() on each.")
    names = list(results) if isinstance(results, Mapping) else _numbered(fits)
    if any(fit.counts.to_dict() != fits[0].counts.to_dict() for fit in fits):
        warn(
            DataWarning,
            "These models were fitted to different rows or classes, so their errors differ for "
            "that reason too.",
            "Fit them to the same rows.",
        )

    def error(name: str, fit: Results, column: str) -> float:
        if column == "test":
            return fit.confusion(endog, exog, freq_weights=freq_weights).error
        try:
            rows = fit if column == "training" else fit.kfold(folds or 0, seed=seed)
            return rows.confusion().error
        except UnavailableError as reason:
            warn_of(InferenceWarning, reason.note.after(f"{name} has no {column} error."))
            return np.nan

    wanted = {
        "training": True,
        "validation": folds is not None,
        "test": any(given is not None for given in (endog, exog, freq_weights)),
    }
    columns = [column for column, shown in wanted.items() if shown]
    rows = [list(map(partial(error, *pair), columns)) for pair in zip(names, fits, strict=True)]
    return pd.DataFrame(rows, pd.Index(names, name="model"), pd.Index(columns, name="error rate"))


def _numbered(fits: Sequence[Results]) -> list[str]:
    kinds = [type(fit.model).__name__ for fit in fits]
    tally = Counter(kinds)
    return [
        f"{kind} {kinds[: at + 1].count(kind)}" if tally[kind] > 1 else kind
        for at, kind in enumerate(kinds)
    ]

"""The measures by name: what each is computed from, and which way is better."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import pandas as pd

from ldastats._data.containers import Label
from ldastats._data.sample import IN_MEMORY
from ldastats.exceptions import Note
from ldastats.inference import calibration, ranking
from ldastats.inference.confusion import Confusion
from ldastats.inference.events import Estimate, Evidence

Measure: TypeAlias = Literal[
    "accuracy",
    "error",
    "kappa",
    "sensitivity",
    "specificity",
    "ppv",
    "npv",
    "lr+",
    "lr-",
    "auc",
    "gini",
    "ks",
    "calibration intercept",
    "calibration slope",
    "log loss",
    "brier",
]

OF_ALL_CLASSES = ("accuracy", "error", "kappa", "log loss", "brier")
OF_EVENT_COUNTS = ("sensitivity", "specificity", "ppv", "npv", "lr+", "lr-")
OF_COUNTS = ("accuracy", "error", "kappa", *OF_EVENT_COUNTS)
OF_CALIBRATION = ("calibration intercept", "calibration slope")
_LOWER_IS_BETTER = ("error", "lr-", "log loss", "brier")
_IDEALS = {"calibration intercept": 0, "calibration slope": 1}

NEEDS_ROWS = Note(
    "AUC, Gini, KS and the calibration line are left out, since they need every row at once.",
    IN_MEMORY,
)


def shortfall(measure: Measure, values: pd.Series) -> pd.Series:
    """Numbers that are least for the best of a measure's values."""
    if measure in _IDEALS:
        return (values - _IDEALS[measure]).abs()
    return values if measure in _LOWER_IS_BETTER else -values


def of_counts(confusion: Confusion, positive: Label | None, alpha: float) -> dict[str, Estimate]:
    """The measures of a confusion table, with those of the `positive` class if there is one."""
    lower, upper = confusion.accuracy_interval(alpha)
    estimates = {
        "accuracy": Estimate(confusion.accuracy, lower, upper),
        "error": Estimate(confusion.error, 1 - upper, 1 - lower),
        "kappa": Estimate(confusion.kappa),
    }
    if positive is not None:
        for name, *values in confusion.diagnostics(positive, alpha).itertuples():
            estimates[name] = Estimate(*values)
    return estimates


def of_ranks(repeats: Sequence[Evidence], alpha: float) -> dict[str, Estimate]:
    """AUC, Gini and KS of one class against the rest."""
    auc = ranking.auc_estimate(repeats, alpha)
    if auc.lower == auc.upper:  # in a table, this would read as certainty
        auc = Estimate(auc.estimate)
    gini = Estimate(*(2 * value - 1 for value in auc))
    return {"auc": auc, "gini": gini, "ks": Estimate(ranking.ks(repeats))}


def of_mean_ranks(auc: float, ks: float) -> dict[str, Estimate]:
    """AUC, Gini and KS as means over the classes, which have no intervals."""
    return {"auc": Estimate(auc), "gini": Estimate(2 * auc - 1), "ks": Estimate(ks)}


def of_calibration(repeats: Sequence[Evidence], alpha: float) -> dict[str, Estimate]:
    """The calibration line of one class against the rest."""
    line = calibration.line(repeats, alpha)
    return {"calibration intercept": line["intercept"], "calibration slope": line["slope"]}

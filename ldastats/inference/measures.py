"""The measures by name, and what each is computed from."""

from typing import Literal, TypeAlias, get_args

import pandas as pd

from ldastats._data.containers import Label
from ldastats._data.sample import IN_MEMORY
from ldastats._messages import collected_warnings
from ldastats._render.table import Table
from ldastats.exceptions import Note
from ldastats.inference.confusion import Confusion
from ldastats.inference.events import Estimate

_OfAllCounts: TypeAlias = Literal[
    "accuracy",
    "error",
    "balanced accuracy",
    "accuracy under priors",
    "kappa",
    "proportional chance",
    "maximum chance",
    "improvement over proportional",
    "improvement over maximum",
]
_OfEventCounts: TypeAlias = Literal[
    "sensitivity", "specificity", "ppv", "npv", "ppv under priors", "npv under priors", "lr+", "lr-"
]
_OfCalibration: TypeAlias = Literal[
    "calibration intercept", "calibration slope", "calibration intercept under priors"
]
Measure: TypeAlias = Literal[
    _OfAllCounts, _OfEventCounts, "auc", "gini", "ks", _OfCalibration, "log loss", "brier"
]
OF_ALL_CLASSES = (*get_args(_OfAllCounts), "log loss", "brier")
OF_EVENT_COUNTS = get_args(_OfEventCounts)
OF_COUNTS = (*get_args(_OfAllCounts), *OF_EVENT_COUNTS)
OF_CALIBRATION = get_args(_OfCalibration)

NEEDS_ROWS = Note(
    "AUC, Gini, KS and the calibration line are left out, since they need every row at once.",
    IN_MEMORY,
)


def of_counts(confusion: Confusion, positive: Label | None, alpha: float) -> dict[str, Estimate]:
    """The measures of a confusion table, with those of the `positive` class if there is one."""
    with collected_warnings():  # the caller's notes say why there is no interval
        lower, upper = confusion.accuracy_interval(alpha)
    chance = confusion.chance
    reweighted = {
        name: Estimate(*row) for name, *row in confusion.under_priors(positive, alpha).itertuples()
    }
    estimates = {
        "accuracy": Estimate(confusion.accuracy, lower, upper),
        "error": Estimate(confusion.error, 1 - upper, 1 - lower),
        "balanced accuracy": reweighted.pop("balanced accuracy"),
        "kappa": Estimate(confusion.kappa),
        "proportional chance": Estimate(chance["proportional"]),
        "maximum chance": Estimate(chance["maximum"]),
        "improvement over proportional": Estimate(chance["improvement over proportional"]),
        "improvement over maximum": Estimate(chance["improvement over maximum"]),
    }
    if positive is not None:
        for name, *values in confusion.diagnostics(positive, alpha).itertuples():
            estimates[name] = Estimate(*values)
    if positive is None:
        reweighted = {"accuracy under priors": reweighted["accuracy under priors"]}
    return estimates | reweighted if confusion.has_other_priors else estimates


def of_ranks(auc: Estimate, ks: float) -> dict[str, Estimate]:
    """AUC, Gini and KS."""
    return {"auc": auc, "gini": Estimate(*(2 * value - 1 for value in auc)), "ks": Estimate(ks)}


def as_table(title: str, estimates: pd.DataFrame) -> Table:
    """The `measures` of the evaluation with this title, at 95%, as a table of a summary."""
    sentences = []
    if estimates["lower"].notna().any():
        sentences.append("Limits are those of 95% intervals.")
    else:
        estimates = estimates[["estimate"]]
    if "positive" in estimates.attrs:
        sentences.append(f"The positive class is {estimates.attrs['positive']}.")
    elif "auc" in estimates.index:
        sentences.append("AUC, Gini and KS are means of each class against the rest.")
    return Table(
        f"{title} measures",
        estimates,
        formats=dict.fromkeys(estimates.columns, ".4f"),
        caption=" ".join(sentences),
        notes=tuple(estimates.attrs.get("notes", ())),
    )

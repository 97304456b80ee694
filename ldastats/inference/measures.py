"""The measures by name, and what each is computed from."""

from collections.abc import Sequence
from typing import Literal, TypeAlias

import pandas as pd

from ldastats._data.containers import Label
from ldastats._data.sample import IN_MEMORY
from ldastats._messages import collected_warnings
from ldastats._render.table import Table
from ldastats.exceptions import Note
from ldastats.inference import calibration, ranking
from ldastats.inference.confusion import Confusion
from ldastats.inference.events import Estimate, Evidence

Measure: TypeAlias = Literal[
    "accuracy",
    "error",
    "kappa",
    "proportional chance",
    "maximum chance",
    "improvement over proportional",
    "improvement over maximum",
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

_OF_ALL_COUNTS = (
    *("accuracy", "error", "kappa", "proportional chance", "maximum chance"),
    *("improvement over proportional", "improvement over maximum"),
)
OF_ALL_CLASSES = (*_OF_ALL_COUNTS, "log loss", "brier")
OF_EVENT_COUNTS = ("sensitivity", "specificity", "ppv", "npv", "lr+", "lr-")
OF_COUNTS = (*_OF_ALL_COUNTS, *OF_EVENT_COUNTS)
OF_CALIBRATION = ("calibration intercept", "calibration slope")

NEEDS_ROWS = Note(
    "AUC, Gini, KS and the calibration line are left out, since they need every row at once.",
    IN_MEMORY,
)


def of_counts(confusion: Confusion, positive: Label | None, alpha: float) -> dict[str, Estimate]:
    """The measures of a confusion table, with those of the `positive` class if there is one."""
    with collected_warnings():  # the caller's notes say why there is no interval
        lower, upper = confusion.accuracy_interval(alpha)
    chance = confusion.chance
    estimates = {
        "accuracy": Estimate(confusion.accuracy, lower, upper),
        "error": Estimate(confusion.error, 1 - upper, 1 - lower),
        "kappa": Estimate(confusion.kappa),
        "proportional chance": Estimate(chance["proportional"]),
        "maximum chance": Estimate(chance["maximum"]),
        "improvement over proportional": Estimate(chance["improvement over proportional"]),
        "improvement over maximum": Estimate(chance["improvement over maximum"]),
    }
    if positive is not None:
        for name, *values in confusion.diagnostics(positive, alpha).itertuples():
            estimates[name] = Estimate(*values)
    return estimates


def of_ranks(repeats: Sequence[Evidence], alpha: float) -> dict[str, Estimate]:
    """AUC, Gini and KS of one class against the rest."""
    auc = ranking.auc_estimate(repeats, alpha)
    gini = Estimate(*(2 * value - 1 for value in auc))
    return {"auc": auc, "gini": gini, "ks": Estimate(ranking.ks(repeats))}


def of_bare_ranks(auc: float, ks: float) -> dict[str, Estimate]:
    """AUC, Gini and KS without intervals, as their means over the classes are."""
    return {"auc": Estimate(auc), "gini": Estimate(2 * auc - 1), "ks": Estimate(ks)}


def of_calibration(repeats: Sequence[Evidence], alpha: float) -> dict[str, Estimate]:
    """The calibration line of one class against the rest."""
    line = calibration.line(repeats, alpha)
    return {"calibration intercept": line["intercept"], "calibration slope": line["slope"]}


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

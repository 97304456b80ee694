"""Labelling what the R code returns."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ldastats.parity.engine.answers import (
    Answers,
    axis_names,
    class_terms,
    coded_decisions,
    coefficients,
    table,
    with_log_odds,
)

# An R list: its texts are tuples, its numbers are arrays, and its lists are dicts or lists.
Reply: TypeAlias = dict[str, Any]


def decisions_in(reply: Reply, spelling: dict[str, str]) -> pd.DataFrame:
    """Classes that came as codes and levels. `spelling` has our label for each of R's."""
    levels = [spelling.get(level, level) for level in reply["levels"]]
    return coded_decisions(np.nan_to_num(reply["codes"]).astype(int) - 1, levels)


def predictions_in(reply: Reply, spelling: dict[str, str]) -> Answers:
    """The posteriors, classes and scores of some rows.

    `spelling` is in the order of R's classes.
    """
    classes = list(spelling.values())
    answers: Answers = {}
    for prefix in ("", "loo_"):
        if reply.get(prefix + "posterior") is not None:
            answers[prefix + "posterior"] = table(reply[prefix + "posterior"], None, classes)
        if reply.get(prefix + "class") is not None:
            answers[prefix + "class"] = decisions_in(reply[prefix + "class"], spelling)
    if reply.get("scores") is not None:
        answers["scores"] = table(reply["scores"], None, axis_names(reply["scores"].shape[1]))
    if reply.get("overflow") is not None:
        answers["overflow"] = table(reply["overflow"])
    if reply.get("fitted") is not None:
        answers["scores"] = table(reply["fitted"], None, classes)
    return with_log_odds(answers)


def mass_parameters_in(reply: Reply, classes: Sequence[str], names: Sequence[str]) -> Answers:
    """What a MASS fit holds, with our names for its classes and columns."""
    means = reply["means"]
    answers: Answers = {
        name: table(reply[name], classes) for name in ("counts", "prior", "ldet") if name in reply
    }
    answers["means"] = table(means, classes, names)
    if "components" in reply:
        sds = reply["components"]
        answers["components"] = table(sds, axis_names(len(sds), "PC"))
    if "precisions" in reply:
        return answers | {"precisions": table(reply["precisions"], names, classes)}
    if "svd" not in reply:
        answers["covariances"] = table(reply["covariances"], class_terms(classes, names), names)
        return answers
    scaling = reply["scaling"]
    axes = axis_names(len(reply["svd"]))
    centre = reply["prior"] @ means
    centroids = (means - centre) @ scaling
    slopes = scaling @ centroids.T
    with np.errstate(divide="ignore"):
        intercepts = np.log(reply["prior"]) - (centroids**2).sum(axis=1) / 2 - centre @ slopes
    return answers | {
        "scaling": table(scaling, names, axes),
        "svd": table(reply["svd"], axes),
        "params": coefficients(np.vstack([intercepts, slopes]), names, classes),
    }

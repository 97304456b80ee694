"""From class scores to posteriors and decisions: costs, a threshold, and abstaining."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ldastats._checks import check_fraction
from ldastats._core.rows import Array
from ldastats._data.priors import class_position
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option

ABSTAINED, UNSCORED = -2, -1
_TIE = 1e-12


def posteriors(scores: Array) -> Array:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def log_posteriors(scores: Array) -> Array:
    scores = scores - scores.max(axis=1, keepdims=True)
    # The largest score's own 1 is left out of the sum, or -1e-20 would round to 0.
    top = scores == 0
    rest = np.where(top, 0, np.exp(scores)).sum(axis=1) + (top.sum(axis=1) - 1)
    return scores - np.log1p(rest)[:, None]


@dataclass(frozen=True)
class Rule:
    """Least expected cost, or the highest score after adding `handicap`. Ties go to the first."""

    costs: Array | None = None
    handicap: Array | None = None
    abstain: float | None = None
    description: str = ""

    def decide(self, scores: Array) -> Array:
        """A class code for each row, or ABSTAINED or UNSCORED."""
        merit = scores if self.handicap is None else scores + self.handicap
        if self.costs is not None:
            # Regret, not cost: a constant added to a row of costs must not decide what is a tie.
            regret = self.costs - self.costs.min(axis=1, keepdims=True)
            with np.errstate(divide="ignore"):
                merit = -np.log(posteriors(scores) @ regret)
        best = merit.max(axis=1, keepdims=True)
        codes = np.argmax(merit >= best - _TIE, axis=1)
        if self.abstain is not None:
            codes[posteriors(scores).max(axis=1) < self.abstain] = ABSTAINED
        codes[np.isnan(best[:, 0])] = UNSCORED
        return codes


def make_rule(classes: Sequence[Any], costs: Any, threshold: Any, abstain: float | None) -> Rule:
    """Check the user's options and build their rule."""
    handicap, said = None, []
    if costs is not None:
        if threshold is not None:
            raise InputError(
                (Option("costs"), " and ", Option("threshold"), " each move the boundary."),
                "Give only one of them.",
            )
        costs = _cost_matrix(costs, classes)
        said.append("Least expected cost.")
    if threshold is not None:
        if len(classes) != 2:
            raise InputError(
                (Option("threshold"), f" is for two classes, and there are {len(classes)}."),
                ("Use ", Option("costs"), " instead."),
            )
        label = classes[1]
        if isinstance(threshold, Mapping) and len(threshold) == 1:
            ((label, threshold),) = threshold.items()
        check_fraction("threshold", threshold)
        handicap = np.zeros(2)
        handicap[class_position(label, classes, "threshold")] = np.log(1 / threshold - 1)
        said.append(f"Class {label} is chosen where its posterior is above {threshold:g}.")
    if abstain is not None:
        check_fraction("abstain", abstain, ends=True)
        said.append(f"No class where the largest posterior is below {abstain:g}.")
    return Rule(costs, handicap, abstain, " ".join(said))


def _cost_matrix(costs: Any, classes: Sequence[Any]) -> Array:
    """Rows actual, columns predicted. In a mapping, an error that is not listed costs 1."""
    k = len(classes)
    shape = InputError(
        (Option("costs"), " must give a finite number for pairs of actual and predicted classes."),
        "Give {(actual, predicted): cost}, {actual: {predicted: cost}}, or a "
        f"{k} x {k} table whose rows (actual) and columns (predicted) are {listing(classes)}.",
    )
    if isinstance(costs, pd.DataFrame):
        if costs.shape != (k, k) or costs.index.has_duplicates or costs.columns.has_duplicates:
            raise shape
        costs = costs.to_dict("index")
    given = []
    for key, value in costs.items() if isinstance(costs, Mapping) else ():
        if isinstance(value, Mapping):
            given += [((key, predicted), cost) for predicted, cost in value.items()]
        elif isinstance(key, tuple) and len(key) == 2:
            given.append((key, value))
        else:
            raise shape
    cells = {tuple(class_position(c, classes, "costs") for c in pair): v for pair, v in given}
    try:
        matrix = 1 - np.eye(k) if isinstance(costs, Mapping) else np.array(costs, dtype=float)
        for at, cost in cells.items():
            matrix[at] = cost
    except (TypeError, ValueError):
        raise shape from None
    if matrix.shape != (k, k) or not np.isfinite(matrix).all():
        raise shape
    return matrix


def labels_of(codes: Array, classes: pd.Index, index: pd.Index) -> pd.Series:
    """Predicted classes, missing where there is no decision."""
    if codes.min(initial=0) >= 0:
        return pd.Series(classes.take(codes), index, name="predicted")
    nullable = classes.dtype.kind in "biu"
    values = pd.array(classes.to_numpy()) if nullable else classes.array
    return pd.Series(values.take(np.maximum(codes, -1), allow_fill=True), index, name="predicted")

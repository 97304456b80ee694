"""From class scores to posteriors and decisions: costs, a threshold, and abstaining."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldastats._checks import check_fraction
from ldastats._core.rows import Array
from ldastats._data.priors import class_position
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option

# The keys are class labels, or pairs of them, which may be of any type.
CostMapping: TypeAlias = Mapping[Any, float | Mapping[Any, float]]
Costs: TypeAlias = CostMapping | pd.DataFrame | ArrayLike
Threshold: TypeAlias = float | Mapping[Any, float]

# What a decision holds in place of a class code.
ABSTAINED = -2
UNSCORED = -1

TIE = 1e-12


def posteriors(scores: Array) -> Array:
    """Each row's probabilities, from its log scores."""
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def log_posteriors(scores: Array) -> Array:
    """The log of `posteriors`, accurate however near 0 or 1 they are."""
    scores = scores - scores.max(axis=1, keepdims=True)
    # The largest score's own 1 is left out of the sum, or -1e-20 would round to 0.
    is_largest = scores == 0
    ties = is_largest.sum(axis=1) - 1
    others = np.where(is_largest, 0, np.exp(scores)).sum(axis=1) + ties
    return scores - np.log1p(others)[:, None]


def losses(scores: Array, codes: Array | None = None) -> tuple[Array, Array]:
    """Each row's log loss and Brier score: in its own class, or without `codes`, in each class.

    The Brier score sums over the classes, but of two classes it counts only one.
    """
    logs = log_posteriors(scores)
    # The largest posterior is kept apart, since its square would swamp those of the others.
    is_largest = np.arange(scores.shape[1]) == logs.argmax(axis=1)[:, None]
    squares = np.exp(2 * logs)
    largest = squares.max(axis=1, keepdims=True)
    lesser = np.where(is_largest, 0, squares).sum(axis=1, keepdims=True)
    if codes is not None:
        own_class = (np.arange(len(codes))[:, None], codes[:, None])
        logs, squares, is_largest = logs[own_class], squares[own_class], is_largest[own_class]
    brier = np.expm1(logs) ** 2 + lesser + np.where(is_largest, 0, largest - squares)
    brier /= 2 if scores.shape[1] == 2 else 1
    return (-logs, brier) if codes is None else (-logs[:, 0], brier[:, 0])


def _first_marked(marks: Array) -> Array:
    """The position of each row's first mark. On few columns this is much faster than argmax."""
    columns = marks.shape[1]
    countdown = np.arange(columns, 0, -1, dtype=np.min_scalar_type(columns))
    return columns - (marks * countdown).max(axis=1).astype(np.intp)


@dataclass(frozen=True)
class Rule:
    """Least expected cost, or the highest score. Ties go to the first class.

    `threshold` is the position of one of two classes, and the posterior above which it is chosen.
    """

    costs: Array | None = None
    threshold: tuple[int, float] | None = None
    abstain: float | None = None
    description: str = ""
    min_typicality: float | None = None

    @property
    def may_abstain(self) -> bool:
        """Whether it can leave a row that has scores without a class."""
        return self.abstain is not None or self.min_typicality is not None

    def without_atypical(self, codes: Array, typicalities: Array) -> Array:
        """The decisions, with ABSTAINED for each row that is atypical of every class."""
        assert self.min_typicality is not None
        # A distance that overflowed has no typicality, and must not count as typical.
        is_typical = (typicalities >= self.min_typicality).any(axis=1)
        return np.where(is_typical | (codes == UNSCORED), codes, ABSTAINED)

    def decide(self, scores: Array) -> Array:
        """A class code for each row, or ABSTAINED or UNSCORED."""
        merits = self._merits(scores)
        best = merits.max(axis=1, keepdims=True)
        codes = _first_marked(merits >= best - TIE)
        if self.abstain is not None:
            is_unsure = posteriors(scores).max(axis=1) < self.abstain
            codes[is_unsure] = ABSTAINED
        codes[np.isnan(best[:, 0])] = UNSCORED
        return codes

    def _merits(self, scores: Array) -> Array:
        """How good it is to choose each class, on a log scale."""
        if self.costs is not None:
            # Regret, not cost: a constant added to a row of costs must not decide what is a tie.
            regret = self.costs - self.costs.min(axis=1, keepdims=True)
            with np.errstate(divide="ignore"):
                return -np.log(posteriors(scores) @ regret)
        if self.threshold is not None:
            position, cut = self.threshold
            handicap = np.zeros(2)
            handicap[position] = np.log(1 / cut - 1)
            return scores + handicap
        return scores


def make_rule(
    classes: Sequence[Hashable],
    costs: Costs | None,
    threshold: Threshold | None,
    abstain: float | None,
    *,
    min_typicality: float | None = None,
    positive: Hashable | None = None,
    baseline: int = 0,
) -> Rule:
    """Check the user's options and build their rule. `baseline` is the model's, by position."""
    if positive is not None:
        class_position(positive, classes, "positive")
    threshold = named_threshold(threshold, positive)
    if costs is not None and threshold is not None:
        raise InputError(
            (Option("costs"), " and ", Option("threshold"), " each move the boundary."),
            "Give only one of them.",
        )
    matrix = None
    cut_of_class = None
    sentences = []
    if costs is not None:
        matrix = _cost_matrix(costs, classes)
        sentences.append("Least expected cost.")
    if threshold is not None:
        label, cut = _checked_threshold(threshold, classes, baseline)
        cut_of_class = (class_position(label, classes, "threshold"), float(cut))
        digits = 6 if cut < 0.9999 else 15  # so that it is never shown as 1
        sentences.append(f"Class {label} is chosen where its posterior is above {cut:.{digits}g}.")
    if abstain is not None:
        check_fraction("abstain", abstain, ends=True)
        sentences.append(f"No class where the largest posterior is below {abstain:g}.")
    if min_typicality is not None:
        check_fraction("min_typicality", min_typicality, ends=True)
        sentences.append(f"No class where every typicality is below {min_typicality:g}.")
    return Rule(matrix, cut_of_class, abstain, " ".join(sentences), min_typicality)


def named_threshold(threshold: Threshold | None, positive: Hashable | None) -> Threshold | None:
    """The threshold, as one that names its class if `positive` does."""
    if positive is None:
        return threshold
    if threshold is None:
        raise InputError(
            (Option("positive"), " names the class of a threshold, and there is none."),
            ("Add ", Option("threshold"), ", or leave out ", Option("positive"), "."),
        )
    if not isinstance(threshold, Mapping):
        return {positive: threshold}
    if list(threshold) != [positive]:
        raise InputError(
            (Option("threshold"), " and ", Option("positive"), " name different classes."),
            "Name the class in only one of them.",
        )
    return threshold


def _checked_threshold(
    threshold: Threshold, classes: Sequence[Hashable], baseline: int
) -> tuple[Hashable, float]:
    """The class that a threshold is for, and its value. A bare one is not for the baseline."""
    if len(classes) != 2:
        raise InputError(
            (Option("threshold"), f" is for two classes, and there are {len(classes)}."),
            ("Use ", Option("costs"), " instead."),
        )
    by_label = threshold if isinstance(threshold, Mapping) else {classes[1 - baseline]: threshold}
    if len(by_label) != 1:
        raise InputError((Option("threshold"), f" must name one class, not {len(by_label)}."))
    label, cut = next(iter(by_label.items()))
    check_fraction("threshold", cut)
    return label, cut


def _cost_matrix(costs: Costs, classes: Sequence[Hashable]) -> Array:
    """Rows actual, columns predicted. In a mapping, an error that is not listed costs 1."""
    shape = (len(classes), len(classes))
    if isinstance(costs, pd.DataFrame):
        if costs.shape != shape or costs.index.has_duplicates or costs.columns.has_duplicates:
            raise _bad_costs(classes)
        costs = costs.to_dict("index")
    if isinstance(costs, Mapping):
        cells = _listed_costs(costs, classes)
        costs = 1 - np.eye(len(classes))
    else:
        cells = {}
    try:
        matrix = np.array(costs, dtype=float)
        for cell, cost in cells.items():
            matrix[cell] = cost
    except (TypeError, ValueError):
        raise _bad_costs(classes) from None
    if matrix.shape != shape or not np.isfinite(matrix).all():
        raise _bad_costs(classes)
    return matrix


def _listed_costs(costs: CostMapping, classes: Sequence[Hashable]) -> dict[tuple[int, int], float]:
    """The costs that a mapping gives, by the positions of their actual and predicted classes."""

    def cell(actual: Hashable, predicted: Hashable) -> tuple[int, int]:
        return class_position(actual, classes, "costs"), class_position(predicted, classes, "costs")

    cells = {}
    for key, value in costs.items():
        if isinstance(value, Mapping):
            for predicted, cost in value.items():
                cells[cell(key, predicted)] = cost
        elif isinstance(key, tuple) and len(key) == 2:
            cells[cell(*key)] = value
        else:
            raise _bad_costs(classes)
    return cells


def _bad_costs(classes: Sequence[Hashable]) -> InputError:
    """The error for costs that are in none of the accepted forms."""
    side = len(classes)
    return InputError(
        (Option("costs"), " must give a finite number for pairs of actual and predicted classes."),
        "Give {(actual, predicted): cost}, {actual: {predicted: cost}}, or a "
        f"{side} x {side} table whose rows (actual) and columns (predicted) are "
        f"{listing(classes)}.",
    )


def labels_of(codes: Array, classes: pd.Index, index: pd.Index) -> pd.Series:
    """Predicted classes, missing where there is no decision."""
    if codes.min(initial=0) >= 0:
        return pd.Series(classes.take(codes), index, name="predicted")
    # NumPy's integers and booleans have no missing value, and would turn into floats.
    needs_nullable_type = classes.dtype.kind in "biu"
    labels = pd.array(classes.to_numpy()) if needs_nullable_type else classes.array
    predicted = labels.take(np.maximum(codes, -1), allow_fill=True)
    return pd.Series(predicted, index, name="predicted")

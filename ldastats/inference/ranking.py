"""How well scores rank an event's rows above the rest: ROC, AUC with its interval, and KS."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

from ldastats._core.rows import Array
from ldastats._data.groups import kish_count
from ldastats._messages import warn
from ldastats.exceptions import InferenceWarning
from ldastats.inference.contrasts import critical_value
from ldastats.inference.diagnostics import inflation_by_validation
from ldastats.inference.events import Estimate, Evidence

_NEAR_AN_END = 1e-12


class Strengths(NamedTuple):
    """The distinct strengths from the highest down, the weights at each, and each row's level."""

    strength: Array
    inside: Array
    outside: Array
    of_row: Array


def levels_of(evidence: Evidence) -> Strengths:
    """Sort the rows and gather their ties."""
    order = np.argsort(-evidence.strength)
    strength = evidence.strength[order]
    # Equal rows must tie, though BLAS may round them differently.
    ends_a_tie = np.append(~np.isclose(strength[1:], strength[:-1], 1e-13, 1e-13), True)
    ends_a_tie = ends_a_tie[: len(order)]
    of_row = np.empty(len(order), np.intp)
    of_row[order] = ends_a_tie.cumsum() - ends_a_tie
    inside = np.bincount(of_row, evidence.inside)
    outside = np.bincount(of_row, evidence.outside)
    return Strengths(strength[ends_a_tie], inside, outside, of_row)


def shares_above(weights: Array) -> Array:
    """The share of the weight in the first 0, 1, 2, ... levels. NaN if there is no weight."""
    running = np.append(0, weights.cumsum())
    return running / (running[-1] or np.nan)


def ks(repeats: Sequence[Evidence], *, is_validated: bool) -> float:
    """The largest gap between the two sides' distributions, as the mean of the repeats'.

    In a validation a gap the wrong way round is only each model's leaning, and does not count.
    """
    gaps = []
    for levels in map(levels_of, repeats):
        along = shares_above(levels.inside) - shares_above(levels.outside)
        gaps.append((along if is_validated else np.abs(along)).max())
    return float(np.mean(gaps))


def _rows_of_sides(evidence: Evidence) -> list[float]:
    """The independent rows in and out of the event."""
    sides = (evidence.inside, evidence.outside)
    return [
        kish_count(side) if evidence.counts_once and side.any() else side.sum() for side in sides
    ]


def _variance_of_mean(deviations: Array, weights: Array, rows: float) -> float:
    return float(np.average(deviations**2, weights=weights) / (rows - 1))


def _group_influences(deviations: Array, weights: Array, groups: Array) -> Array:
    """What each group adds to a mean, scaled so that their squares sum to its variance."""
    sizes = np.bincount(groups, weights)
    count = np.count_nonzero(sizes)
    sums = np.bincount(groups, weights * deviations)
    return np.sqrt((count - 1) / count) * sums / (weights.sum() - sizes)


def _auc_and_variance(evidence: Evidence) -> tuple[float, float]:
    """DeLong's variance, or with groups Obuchowski's if that is larger. NaN if there is none."""
    levels = levels_of(evidence)
    tpr = shares_above(levels.inside)
    fpr = shares_above(levels.outside)
    # A row's placement is the share of the other side that it is rightly ranked against.
    inside_placement = 1 - (fpr[1:] + fpr[:-1]) / 2
    outside_placement = (tpr[1:] + tpr[:-1]) / 2
    fewest_rows = min(_rows_of_sides(evidence))
    if not fewest_rows:
        return np.nan, np.nan
    auc = float(np.average(inside_placement, weights=levels.inside))
    if fewest_rows <= 1 or evidence.fewest_groups < 2:
        return auc, np.nan
    inside = (inside_placement - auc)[levels.of_row]
    outside = (outside_placement - auc)[levels.of_row]
    inside_rows, outside_rows = _rows_of_sides(evidence)
    variance = _variance_of_mean(inside, evidence.inside, inside_rows)
    variance += _variance_of_mean(outside, evidence.outside, outside_rows)
    if evidence.groups is not None:
        influences = _group_influences(inside, evidence.inside, evidence.groups)
        influences += _group_influences(outside, evidence.outside, evidence.groups)
        variance = max(variance, float(influences @ influences))
    return auc, variance


def auc_within_folds(evidence: Evidence, folds: Array) -> float:
    """The area from only the pairs that one model scored, or NaN if there are too few of those.

    A model that lacks some rows leans away from them, so its scores are not comparable with
    another's. On noise, pooling them gives an area below a half.
    """
    if not len(folds) or len(folds) != len(evidence.strength):
        return np.nan
    levels = levels_of(evidence)
    cells, cell_of_row = np.unique(
        folds * len(levels.strength) + levels.of_row, return_inverse=True
    )
    fold_of_cell = cells // len(levels.strength)
    inside, outside = (
        np.bincount(cell_of_row, side) for side in (evidence.inside, evidence.outside)
    )
    inside_of_fold, outside_of_fold = (
        np.bincount(fold_of_cell, side) for side in (inside, outside)
    )
    # Cells are in order of fold, and then from the strongest down.
    outside_below = outside_of_fold.cumsum()[fold_of_cell] - outside.cumsum() + outside / 2
    has_both = (inside_of_fold > 0) & (outside_of_fold > 0)
    if has_both.sum() < 2:
        return np.nan
    wins = np.bincount(fold_of_cell, inside * outside_below)[has_both]
    inside_of_fold, outside_of_fold = inside_of_fold[has_both], outside_of_fold[has_both]
    # Each fold counts as its precision does, and not as its number of pairs.
    sizes = inside_of_fold + outside_of_fold
    return float((wins / sizes).sum() / (inside_of_fold * outside_of_fold / sizes).sum())


def auc(repeats: Sequence[Evidence]) -> float:
    """The area under the ROC curve, as the mean of the repeats'."""
    return float(np.mean([_auc_and_variance(evidence)[0] for evidence in repeats]))


def _usual_variance(area: float, inside_rows: float, outside_rows: float) -> float:
    """Newcombe's (2006) form of Hanley and McNeil's, which depends on the area alone."""
    others = (inside_rows + outside_rows) / 2 - 1
    shape = (1 - area) / (2 - area) + area / (1 + area)
    return area * (1 - area) * (1 + others * shape) / (inside_rows * outside_rows)


def _validated_limits(
    area: float, pooled: float, variance: float, rows: list[float], quantile: float
) -> Estimate:
    """Newcombe's score interval, widened for the validation and to any larger observed variance."""
    expected = _usual_variance(pooled, *rows)
    excess = max(variance / expected, 1) if expected else 1

    def gap(candidate: float) -> float:
        inflation = excess * inflation_by_validation(abs(2 * candidate - 1))
        return abs(area - candidate) - quantile * np.sqrt(
            inflation * _usual_variance(candidate, *rows)
        )

    centre = float(np.clip(area, _NEAR_AN_END, 1 - _NEAR_AN_END))
    lower, upper = (brentq(gap, end, centre) if gap(end) > 0 else end for end in (0.0, 1.0))
    return Estimate(area, lower, upper)


def auc_estimate(
    repeats: Sequence[Evidence], alpha: float, validated_area: float | None = None
) -> Estimate:
    """The AUC and its limits. Repeats share their rows, so their variances are averaged."""
    area, variance = np.mean([_auc_and_variance(evidence) for evidence in repeats], axis=0).tolist()
    groups = min(evidence.fewest_groups for evidence in repeats)
    quantile = critical_value(alpha, min(evidence.df for evidence in repeats))
    margin = quantile * variance**0.5
    if np.isnan(variance):
        unit = "rows" if groups == np.inf else "groups"
        problem = f"The AUC has no interval, since each side needs two {unit} or more."
        warn(InferenceWarning, problem)
        return Estimate(area if validated_area is None else validated_area)
    if validated_area is not None:
        first = repeats[0]
        rows = _rows_of_sides(first)
        if first.groups is not None and not variance:  # nothing shows how alike a group's rows are
            rows = [
                kish_count(np.bincount(first.groups, side))
                for side in (first.inside, first.outside)
            ]
        return _validated_limits(validated_area, area, variance, rows, quantile)
    if not variance:
        warn(
            InferenceWarning,
            "The scores separate the classes completely, or are all equal, so the AUC has no "
            "interval: DeLong's would have no width.",
            "Report the exact intervals of sensitivity and specificity instead.",
        )
        return Estimate(area)
    if groups == np.inf:
        return Estimate(area, max(area - margin, 0.0), min(area + margin, 1.0))
    # Groups are usually few, and a symmetric interval then misses a high AUC too often.
    logit_margin = margin / (area * (1 - area))
    lower, upper = expit(logit(area) + np.array([-logit_margin, logit_margin])).tolist()
    return Estimate(area, lower, upper)

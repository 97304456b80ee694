"""How well scores rank an event's rows above the rest: ROC, AUC with its interval, and KS."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from ldastats._core.rows import Array
from ldastats._messages import warn
from ldastats.exceptions import InferenceWarning
from ldastats.inference.contrasts import critical_value
from ldastats.inference.events import Estimate, Evidence


class Levels(NamedTuple):
    """The distinct strengths from the highest down, the weights at each, and each row's level."""

    strength: Array
    inside: Array
    outside: Array
    of_row: Array


def levels_of(evidence: Evidence) -> Levels:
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
    return Levels(strength[ends_a_tie], inside, outside, of_row)


def shares_above(weights: Array) -> Array:
    """The share of the weight in the first 0, 1, 2, ... levels. NaN if there is no weight."""
    running = np.append(0, weights.cumsum())
    return running / (running[-1] or np.nan)


def ks(repeats: Sequence[Evidence]) -> float:
    """The largest gap between the two sides' distributions, as the mean of the repeats'."""
    gaps = []
    for levels in map(levels_of, repeats):
        gaps.append(np.abs(shares_above(levels.inside) - shares_above(levels.outside)).max())
    return float(np.mean(gaps))


def _variance_of_mean(deviations: Array, weights: Array) -> float:
    total = weights.sum()
    return float(weights @ deviations**2 / (total * (total - 1)))


def _group_influences(deviations: Array, weights: Array, groups: Array) -> Array:
    """What each group adds to a mean, scaled so that their squares sum to its variance."""
    count = np.count_nonzero(np.bincount(groups, weights))
    sums = np.bincount(groups, weights * deviations)
    return np.sqrt(count / (count - 1)) * sums / weights.sum()


def _auc_and_variance(evidence: Evidence) -> tuple[float, float]:
    """DeLong's variance, or with groups Obuchowski's if that is larger. NaN if there is none."""
    levels = levels_of(evidence)
    tpr = shares_above(levels.inside)
    fpr = shares_above(levels.outside)
    # A row's placement is the share of the other side that it is rightly ranked against.
    inside_placement = 1 - (fpr[1:] + fpr[:-1]) / 2
    outside_placement = (tpr[1:] + tpr[:-1]) / 2
    fewest_rows = min(levels.inside.sum(), levels.outside.sum())
    if not fewest_rows:
        return np.nan, np.nan
    auc = float(np.average(inside_placement, weights=levels.inside))
    if fewest_rows <= 1 or evidence.fewest_groups < 2:
        return auc, np.nan
    inside = (inside_placement - auc)[levels.of_row]
    outside = (outside_placement - auc)[levels.of_row]
    variance = _variance_of_mean(inside, evidence.inside)
    variance += _variance_of_mean(outside, evidence.outside)
    if evidence.groups is not None:
        influences = _group_influences(inside, evidence.inside, evidence.groups)
        influences += _group_influences(outside, evidence.outside, evidence.groups)
        variance = max(variance, float(influences @ influences))
    return auc, variance


def auc(repeats: Sequence[Evidence]) -> float:
    """The area under the ROC curve, as the mean of the repeats'."""
    return float(np.mean([_auc_and_variance(evidence)[0] for evidence in repeats]))


def auc_estimate(repeats: Sequence[Evidence], alpha: float) -> Estimate:
    """The AUC and its limits. Repeats share their rows, so their variances are averaged."""
    area, variance = np.mean([_auc_and_variance(evidence) for evidence in repeats], axis=0).tolist()
    groups = min(evidence.fewest_groups for evidence in repeats)
    margin = critical_value(alpha, max(groups - 1, 1)) * variance**0.5
    if np.isnan(variance):
        unit = "rows" if groups == np.inf else "groups"
        problem = f"The AUC has no interval, since each side needs two {unit} or more."
        warn(InferenceWarning, problem)
        return Estimate(area)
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

"""Sensitivity, specificity, predictive values and likelihood ratios, with their intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ldastats._core.rows import Array
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats.inference.contrasts import critical_value
from ldastats.inference.effective_rows import (
    EffectiveRows,
    effective_rows,
    of_proportion,
    of_repeats,
)
from ldastats.inference.events import Estimate

PROPORTIONS = ("sensitivity", "specificity", "ppv", "npv")


class Proportion(NamedTuple):
    """A `share` of so many independent `rows`."""

    share: float
    rows: float

    def complement(self) -> "Proportion":
        """The share of the other rows."""
        return Proportion(1 - self.share, self.rows)

    def estimate(self, alpha: float) -> Estimate:
        """The share with its exact (Clopper-Pearson) limits."""
        if np.isnan(self.share):
            return Estimate(self.share)
        hits = self.share * self.rows
        misses = self.rows - hits
        lower = stats.beta.ppf(alpha / 2, hits, misses + 1) if hits > 0 else 0
        upper = stats.beta.isf(alpha / 2, hits + 1, misses) if misses > 0 else 1
        return Estimate(self.share, float(lower), float(upper))


class GroupEffects(NamedTuple):
    """What groups do to the precision of a confusion table's measures.

    `proportions` has, for each class, the effective rows of each of the `PROPORTIONS`.
    `correlations` has that of each class's sensitivity with its specificity.
    """

    accuracy: EffectiveRows
    proportions: list[list[EffectiveRows]]
    correlations: Array

    def by_class(self) -> Array:
        """All but `accuracy`, as a row of numbers for each class."""
        worth = np.reshape(self.proportions, (len(self.correlations), -1))
        return np.column_stack([worth, self.correlations])

    @classmethod
    def from_arrays(cls, accuracy: Array, by_class: Array) -> "GroupEffects":
        """The inverse of `by_class`."""
        pairs = by_class[:, :-1].reshape(len(by_class), len(PROPORTIONS), 2).tolist()
        proportions = [[EffectiveRows(*pair) for pair in of_class] for of_class in pairs]
        return cls(EffectiveRows(*accuracy.tolist()), proportions, by_class[:, -1])


def _hits_and_sizes(cells: Array) -> list[tuple[Array, Array]]:
    """The numerator and denominator of each of the `PROPORTIONS`."""
    true_positive, false_negative, false_positive, true_negative = cells
    return [
        (true_positive, true_positive + false_negative),
        (true_negative, true_negative + false_positive),
        (true_positive, true_positive + false_positive),
        (true_negative, true_negative + false_negative),
    ]


def _correlation(first: tuple[Array, Array], second: tuple[Array, Array]) -> float:
    """That of two proportions, from their hits and sizes in each group."""
    if not first[1].any() or not second[1].any():
        return 0.0
    left, right = (hits - sizes * hits.sum() / sizes.sum() for hits, sizes in (first, second))
    scale = np.linalg.norm(left) * np.linalg.norm(right)
    return float(left @ right / scale) if scale else 0.0


def group_effects(sample: Sample, groups: Groups, repeats: Sequence[Array]) -> GroupEffects:
    """What the groups do to the measures, given the decisions of each repeat of a validation."""
    proportions = []
    correlations = []
    for event in range(sample.k):
        parts = [_hits_and_sizes(_cells_by_group(sample, groups, each, event)) for each in repeats]
        worth = [[of_proportion(hits, sizes) for hits, sizes in each] for each in parts]
        proportions.append([of_repeats(each) for each in zip(*worth, strict=True)])
        correlations.append(np.mean([_correlation(each[0], each[1]) for each in parts]))
    accuracy = of_repeats([effective_rows(sample, groups, decided) for decided in repeats])
    return GroupEffects(accuracy, proportions, np.array(correlations))


def _cells_by_group(sample: Sample, groups: Groups, decided: Array, event: int) -> Array:
    """The true positives, false negatives, false positives and true negatives of each group."""
    cell_of_row = 2 * (sample.codes != event) + (decided != event)
    return groups.class_counts(cell_of_row, 4, sample.frequencies * (decided >= 0)).T


def _likelihood_ratio(
    top: Proportion, bottom: Proportion, correlation: float, alpha: float
) -> Estimate:
    """The ratio, with Simel's limits on the log scale, or from the exact ones if a cell is 0."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = float(np.divide(top.share, bottom.share))
        if np.isnan(ratio):
            return Estimate(ratio)
        if not (0 < top.share < 1 and 0 < bottom.share < 1):
            # The log method would take a share of 0 or 1 to be known without error.
            above, below = top.estimate(alpha), bottom.estimate(alpha)
            lower, upper = np.divide([above.lower, above.upper], [below.upper, below.lower])
            return Estimate(ratio, lower, upper)
    errors = np.sqrt([(1 - part.share) / (part.share * part.rows) for part in (top, bottom)])
    # Groups that are easy in both classes widen the interval. They are never let narrow it.
    variance = errors @ errors + 2 * max(correlation, 0) * errors.prod()
    with np.errstate(over="ignore"):
        factor = np.exp(critical_value(alpha, np.inf) * np.sqrt(variance))
    return Estimate(ratio, ratio / factor, ratio * factor)


def diagnostics(
    counts: Array, event: int, effects: GroupEffects | None, alpha: float
) -> dict[str, Estimate]:
    """The measures of one class against the rest."""
    is_event = np.arange(len(counts)) == event
    sides = np.array([is_event, ~is_event], dtype=float)
    cells = (sides @ counts @ sides.T).ravel()
    proportions = {}
    for position, (hits, size) in enumerate(_hits_and_sizes(cells)):
        rows = float(size)
        if effects is not None and rows:
            rows = effects.proportions[event][position].for_interval(rows, alpha)
        share = float(hits / size) if size else np.nan
        proportions[PROPORTIONS[position]] = Proportion(share, rows)
    sensitivity = proportions["sensitivity"]
    specificity = proportions["specificity"]
    correlation = 0.0 if effects is None else effects.correlations[event]
    estimates = {name: proportion.estimate(alpha) for name, proportion in proportions.items()}
    estimates["lr+"] = _likelihood_ratio(sensitivity, specificity.complement(), correlation, alpha)
    estimates["lr-"] = _likelihood_ratio(sensitivity.complement(), specificity, correlation, alpha)
    return estimates

"""Sensitivity, specificity, predictive values and likelihood ratios, with their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

from ldastats._core.rows import Array
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats.inference.contrasts import critical_value
from ldastats.inference.effective_rows import (
    EffectiveRows,
    effective_rows,
    has_fractional_weights,
    of_proportion,
    of_repeats,
    of_weights,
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


def inflation_by_validation(skill: float) -> float:
    """The factor on a validated measure's variance, given a skill from 0 for chance to 1.

    Each row helps to fit the rule that scores the others. Where there is no signal, that doubles
    the variance, and the effect fades as the rule comes to rest on real differences. The form of
    the fading is our own, and the calibration report measures it.
    """
    return 1 + (1 - float(np.clip(np.nan_to_num(skill), 0, 1))) ** 2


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


def group_effects(sample: Sample, repeats: Sequence[Array]) -> GroupEffects:
    """What groups or fractional weights do to the measures, given each repeat's decisions."""
    groups = sample.groups
    units = groups or Groups(np.arange(len(sample.codes)), pd.RangeIndex(len(sample.codes)))
    proportions = []
    correlations = []
    for event in range(sample.k):
        parts = [_hits_and_sizes(_cells_by_group(sample, units, each, event)) for each in repeats]
        worth = [
            [of_proportion(hits, sizes) if groups else of_weights(sizes) for hits, sizes in each]
            for each in parts
        ]
        proportions.append([of_repeats(each) for each in zip(*worth, strict=True)])
        correlations.append(np.mean([_correlation(*each[:2]) if groups else 0 for each in parts]))
    accuracy = of_repeats([effective_rows(sample, groups, decided) for decided in repeats])
    return GroupEffects(accuracy, proportions, np.array(correlations))


def needs_effects(sample: Sample) -> bool:
    """Whether its intervals need `group_effects`."""
    return sample.groups is not None or has_fractional_weights(sample)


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
    variance = errors @ errors + 2 * correlation * errors.prod()
    with np.errstate(over="ignore"):
        factor = np.exp(critical_value(alpha, np.inf) * np.sqrt(variance))
    return Estimate(ratio, ratio / factor, ratio * factor)


def weighted_sum(
    weights: Array, proportions: Sequence[Proportion], correlation: float, alpha: float
) -> Estimate:
    """A weighted sum of proportions, with limits recovered from theirs as Zou and Donner's are."""
    used = np.flatnonzero(weights).tolist()
    share, lower, upper = np.array([proportions[each].estimate(alpha) for each in used]).T
    total = float(weights[used] @ share)

    def margin(margins: Array) -> float:
        parts = weights[used] * margins
        return float(np.sqrt((1 - correlation) * parts @ parts + correlation * parts.sum() ** 2))

    return Estimate(total, total - margin(share - lower), total + margin(upper - share))


def share_of_first(first: Estimate, second: Estimate) -> Estimate:
    """first / (first + second), for two independent amounts. Their margins add on the log scale."""
    with np.errstate(divide="ignore", invalid="ignore"):
        top, bottom = np.log(np.maximum(first, 0)), np.log(np.maximum(second, 0))
        centre = top[0] - bottom[0]
        limits = [top[1] - bottom[2], top[2] - bottom[1]]
        if np.isfinite(centre):
            below = np.hypot(top[0] - top[1], bottom[2] - bottom[0])
            above = np.hypot(top[2] - top[0], bottom[0] - bottom[1])
            limits = [centre - below, centre + above]
    return Estimate(*expit([centre, *limits]).tolist())


@dataclass(frozen=True)
class Rates:
    """The proportions of a confusion table, each with the independent rows that it is worth.

    `inflation` multiplies every variance, as validation does.
    """

    counts: Array
    effects: GroupEffects | None
    inflation: float
    alpha: float

    def _proportion(
        self, hits: Array | float, size: Array | float, worth: EffectiveRows | None
    ) -> Proportion:
        rows = worth.for_interval(float(size), self.alpha) if worth and size else size
        return Proportion(float(hits / size) if size else np.nan, float(rows / self.inflation))

    def _worth(self, event: int, name: str) -> EffectiveRows | None:
        return self.effects and self.effects.proportions[event][PROPORTIONS.index(name)]

    def _correlation(self, event: int | slice) -> float:
        """Groups that are easy in every class widen an interval. They are never let narrow it."""
        return 0.0 if self.effects is None else max(np.mean(self.effects.correlations[event]), 0)

    def accuracy(self) -> Estimate:
        """The share of all the rows that are right."""
        worth = self.effects and self.effects.accuracy
        return self._proportion(np.trace(self.counts), self.counts.sum(), worth).estimate(
            self.alpha
        )

    def within_classes(self, hits: Array) -> list[Proportion]:
        """The share of each class's rows that these `hits` are."""
        sizes = self.counts.sum(axis=1)
        return [
            self._proportion(hits[code], size, self._worth(code, "sensitivity"))
            for code, size in enumerate(sizes)
        ]

    def accuracy_under(self, prior: Array) -> Estimate:
        """The accuracy where the classes have these shares. NaN if one of them has no rows."""
        rights = self.within_classes(np.diag(self.counts))
        return weighted_sum(prior, rights, self._correlation(slice(None)), self.alpha)

    def predictive_values_under(self, prior: Array, event: int) -> tuple[Estimate, Estimate]:
        """The positive and the negative one, where the classes have these shares."""
        chosen = self.within_classes(self.counts[:, event])
        passed = [each.complement() for each in chosen]
        is_event = np.arange(len(prior)) == event
        if not 0 < prior[event] < 1:
            return Estimate(np.nan), Estimate(np.nan)

        def mass(marks: Array, proportions: list[Proportion]) -> Estimate:
            return weighted_sum(prior * marks, proportions, 0, self.alpha)

        return (
            share_of_first(mass(is_event, chosen), mass(~is_event, chosen)),
            share_of_first(mass(~is_event, passed), mass(is_event, passed)),
        )

    def diagnostics(self, event: int) -> dict[str, Estimate]:
        """The measures of one class against the rest."""
        is_event = np.arange(len(self.counts)) == event
        sides = np.array([is_event, ~is_event], dtype=float)
        cells = (sides @ self.counts @ sides.T).ravel()
        proportions = {
            name: self._proportion(hits, size, self._worth(event, name))
            for name, (hits, size) in zip(PROPORTIONS, _hits_and_sizes(cells), strict=True)
        }
        sensitivity, specificity = proportions["sensitivity"], proportions["specificity"]
        correlation, alpha = self._correlation(event), self.alpha
        return {name: each.estimate(alpha) for name, each in proportions.items()} | {
            "lr+": _likelihood_ratio(sensitivity, specificity.complement(), correlation, alpha),
            "lr-": _likelihood_ratio(sensitivity.complement(), specificity, correlation, alpha),
        }

"""Drawing rows, or whole groups of them, with replacement."""

from dataclasses import dataclass, replace

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.groups import Groups
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats.exceptions import Option, UnavailableError
from ldastats.fitting.splits import each_group
from ldastats.fitting.training import Training


@dataclass(frozen=True)
class Resampler:
    """Draws the units of `sample`, which are its groups or else its rows.

    Each of `strata` lists some units, and keeps its size. A unit stands for `copies` equal ones,
    as a row with a frequency weight does. `description` is for the summary.
    """

    sample: Sample
    units: Groups
    copies: Array
    strata: list[Array]
    description: str

    def draw(self, seed: int, number: int) -> Array:
        """How often each unit is in one resample. No other resample affects it."""
        generator = np.random.default_rng([seed, number])
        times_drawn = np.zeros(self.units.count)
        for members in self.strata:
            copies = self.copies[members]
            size = copies.sum()
            times_drawn[members] = generator.multinomial(int(size), copies / size)
        return times_drawn

    def in_bag(self, times_drawn: Array) -> Sample:
        """The resample, as weights on distinct rows.

        It always has groups, so that the folds of any tuning keep a unit's copies together.
        """
        sample = replace(self.sample, groups=self.units)
        return self._weighted(sample, times_drawn)

    def out_of_bag(self, times_drawn: Array) -> Sample:
        """The rows that were not drawn."""
        # Of a unit's equal copies, this many are expected to have been missed by all its draws.
        missed = self.copies * (1 - 1 / self.copies) ** times_drawn
        return self._weighted(replace(self.sample, groups=None), missed)

    def _weighted(self, sample: Sample, times: Array) -> Sample:
        """The rows of the units that occur some `times`. A group's rows keep their own weights."""
        units_are_rows = self.sample.groups is None
        weights = times if units_are_rows else times[self.units.codes] * sample.frequencies
        positions = np.flatnonzero(weights)
        return replace(sample.rows(positions), weights=weights[positions])


def resampler_for(training: Training) -> Resampler:
    """Resample whole groups if the model has them, and otherwise the rows of each class."""
    given = training.source.sample("The bootstrap")
    # The columns are gathered once, and workers are sent nothing that they do not need.
    sample = replace(given, x=given.x[:], probe=None, raw=None, statistics=None)
    if sample.groups is None:
        return _of_rows(sample, training)
    each_group(sample, training.classes)  # refuses a class that is in one group alone
    return _of_groups(sample, sample.groups)


def _of_rows(sample: Sample, training: Training) -> Resampler:
    if not training.schema.whole_weights:
        weights = Option("freq_weights")
        raise UnavailableError(("The bootstrap draws whole rows, so ", weights, " must be whole."))
    lone = training.classes[sample.counts < 2]
    if len(lone):
        raise UnavailableError(
            f"Class {listing(lone)} has one row, which every resample would hold.",
            "The bootstrap needs at least two rows of each class: add one, or leave the class out.",
        )
    rows = Groups(np.arange(len(sample.codes)), sample.index.to_flat_index().rename("row"))
    strata = [np.flatnonzero(sample.codes == code) for code in range(sample.k)]
    return Resampler(sample, rows, sample.frequencies, strata, "rows, by class")


def _of_groups(sample: Sample, groups: Groups) -> Resampler:
    has_class = groups.class_counts(sample.codes, sample.k) > 0
    copies = np.ones(groups.count)
    if (has_class.sum(axis=1) > 1).any():
        return Resampler(sample, groups, copies, [np.arange(groups.count)], "groups")
    strata = [np.flatnonzero(column) for column in has_class.T]
    return Resampler(sample, groups, copies, strata, "groups, by class")

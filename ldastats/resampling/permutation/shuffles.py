"""Which permutations of the classes the groups allow, and drawing them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np
from scipy.special import gammaln

from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.fitting.splits import repeated_rows
from ldastats.fitting.training import Training

PURPOSE = "A permutation test"
FEW_ARRANGEMENTS = 1000
MARGIN = 1e-9  # statistics that differ by a smaller share than this are tied

LABELS_STREAM = 0
_FOLDS_STREAM = 1
PAIRS_STREAM = 2

_BATCH_CELLS = 80_000
_DRAWN_CELLS = 1_000_000
_SMALLEST_BATCH = 4
_LOG_OF_COUNTLESS = 100.0


def folds_stream(seed: int, position: int) -> np.random.Generator:
    """The random numbers that deal the folds of one permutation."""
    return stream(seed, _FOLDS_STREAM, position)


def stream(seed: int, *purpose: int) -> np.random.Generator:
    """Random numbers that depend only on the seed and on what they are for."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))


@dataclass(frozen=True)
class Shuffler:
    """Permutes class `codes`. `table` counts the units that are permuted, by block and class."""

    kind: Literal["rows", "whole groups", "within groups"]
    codes: Array
    group_of_row: Array
    table: Array

    @classmethod
    def of(cls, sample: Sample) -> "Shuffler":
        """Whole groups are permuted if each lies in one class, and otherwise the rows of each."""
        groups = sample.groups
        if groups is None:
            return cls("rows", sample.codes, np.zeros(0, int), sample.counts[None])
        table = groups.class_counts(sample.codes, sample.k)
        if np.count_nonzero(table) > groups.count:
            return cls("within groups", sample.codes, groups.codes, table)
        return cls("whole groups", sample.codes, groups.codes, (table > 0).sum(axis=0)[None])

    @property
    def arrangements(self) -> float:
        """How many distinct permutations there are, or a huge number if there are more."""
        log_count = gammaln(self.table.sum(axis=1) + 1).sum() - gammaln(self.table + 1).sum()
        return float(np.rint(np.exp(min(log_count, _LOG_OF_COUNTLESS))))

    @property
    def renamings(self) -> float:
        """How many permutations only exchange the names of classes of one size, and so tie."""
        _, alike = np.unique(self.table, axis=1, return_counts=True)
        return float(np.rint(np.exp(min(gammaln(alike + 1).sum(), _LOG_OF_COUNTLESS / 2))))

    @property
    def unchanging_groups(self) -> int:
        """The groups that no permutation changes, since their rows are all of one class."""
        return int((np.count_nonzero(self.table, axis=1) == 1).sum())

    def batches(self, generator: np.random.Generator, count: int, size: int) -> Iterator[Array]:
        """Permutations x rows of codes. The size of the batches does not change what is drawn."""
        # Once it has freed a block this large, glibc keeps each batch's memory for the next.
        # Asking the system for it again every time would double the cost of a shortcut.
        at_once = size * max(1, _DRAWN_CELLS // (size * len(self.codes)))
        for start in range(0, count, at_once):
            drawn = self._draw(generator, min(at_once, count - start))
            for first in range(0, len(drawn), size):
                yield drawn[first : first + size]

    def each(self, generator: np.random.Generator, count: int) -> Iterator[Array]:
        """The same permutations, one at a time."""
        return chain.from_iterable(self.batches(generator, count, self.batch_size()))

    def batch_size(self, cells_for_a_row: int = 1) -> int:
        """As many permutations as fit the cache, and at least a few if memory allows."""
        cells = len(self.codes) * cells_for_a_row
        return max(_BATCH_CELLS // cells, min(_SMALLEST_BATCH, _DRAWN_CELLS // cells), 1)

    def _draw(self, generator: np.random.Generator, count: int) -> Array:
        if self.kind == "rows":
            return _shuffled(self.codes, generator, count)
        if self.kind == "whole groups":
            class_of_group = np.empty(self.table.sum(), self.codes.dtype)
            class_of_group[self.group_of_row] = self.codes
            return _shuffled(class_of_group, generator, count).take(self.group_of_row, axis=1)
        orders = _shuffled(np.arange(len(self.codes)), generator, count)
        # The smallest type is the fastest to sort.
        groups = self.group_of_row.astype(np.min_scalar_type(len(self.table)))
        by_group = np.argsort(groups[orders], axis=1, kind="stable")
        drawn = np.empty(orders.shape, self.codes.dtype)
        sources = np.take_along_axis(orders, by_group, axis=1)
        drawn[:, np.argsort(groups, kind="stable")] = self.codes[sources]
        return drawn


def _shuffled(values: Array, generator: np.random.Generator, count: int) -> Array:
    # NumPy shuffles items of the size of a pointer fastest.
    copies = np.tile(values.astype(np.intp), (count, 1))
    return generator.permuted(copies, axis=1, out=copies).astype(values.dtype, copy=False)


def rows_to_permute(training: Training) -> Sample:
    """A copy of the rows, each repeated by its weight. Whole groups may keep fractional weights."""
    sample = training.source.sample(PURPOSE)
    if training.schema.whole_weights or Shuffler.of(sample).kind != "whole groups":
        sample = repeated_rows(training, PURPOSE)
    return replace(sample, x=np.array(sample.x[:], order="C"), probe=None, raw=None)


def relabelled(training: Training, codes: Array) -> Training:
    """The same rows in other classes.

    Priors that are class shares become the new shares. Kept as they were, they would carry the
    observed classes into every permutation, and the test would not be exact.
    """
    sample = replace(training.source.sample(PURPOSE), codes=codes, statistics=None)
    permuted = training.on_rows(sample)
    if training.prior_given:
        return permuted
    return replace(permuted, prior=permuted.counts / permuted.counts.sum())


def p_value(at_least_as_extreme: int, drawn: int) -> float:
    """The observed classes count as one more permutation, so that the test is exact."""
    return (1 + at_least_as_extreme) / (1 + drawn)

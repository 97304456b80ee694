"""Which permutations of the classes the groups allow, and drawing them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import gammaln

from ldastats._core.moments import class_sums
from ldastats._core.rows import Array
from ldastats._data.columns import check_columns
from ldastats._data.containers import ColumnLike, as_frame, has_row_labels, misaligned
from ldastats._data.frames import name_row
from ldastats._data.levels import Factor, factorize
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.fitting.folds import repeated_rows
from ldastats.fitting.training import Training

Kind = Literal["rows", "whole groups", "names within groups"]
PURPOSE = "A permutation test"
FEW_ARRANGEMENTS = 1000
MARGIN = 1e-9  # statistics that differ by a smaller share than this are tied

LABELS_STREAM = 0
_FOLDS_STREAM = 1
PAIRS_STREAM = 2
REFLECTIONS_STREAM = 3

_BATCH_CELLS = 80_000
_DRAWN_CELLS = 1_000_000
_SMALLEST_BATCH = 4
_LOG_OF_COUNTLESS = 100.0
_SELDOM_RENAMED = 0.6  # the chance that two groups have the same commonest class


def folds_stream(seed: int, position: int) -> np.random.Generator:
    """The random numbers that deal the folds of one permutation."""
    return stream(seed, _FOLDS_STREAM, position)


def stream(seed: int, *purpose: int) -> np.random.Generator:
    """Random numbers that depend only on the seed and on what they are for."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=purpose))


@dataclass(frozen=True)
class Shuffler:
    """Permutes class `codes`. `table` counts the rows by group and class, or in one block.

    Rows of one group are never parted, since a subject may differ between classes in a way of its
    own even where the classes do not differ on average. Instead the groups exchange the names of
    their classes: of the commonest, of the next, and so on. Where each group has one class, that
    permutes whole groups. Where each has the classes equally, it renames them at random in each.
    """

    kind: Kind
    codes: Array
    group_of_row: Array
    table: Array
    strata: Array | None = None  # of each row, or each group. None is exchanged across them.

    @classmethod
    def of(cls, sample: Sample, strata: Array | None = None) -> "Shuffler":
        """The permutations that the rows' groups and `strata` allow."""
        groups = sample.groups
        if strata is not None:
            strata = np.unique(strata, return_inverse=True)[1]
        if groups is None:
            return cls("rows", sample.codes, np.zeros(0, int), sample.counts[None], strata)
        if strata is not None:
            of_rows, strata = strata, np.zeros(groups.count, int)
            strata[groups.codes] = of_rows
            if len(split := groups.codes[strata[groups.codes] != of_rows]):
                raise InputError(
                    (
                        f"Group {listing(groups.labels[split[:1]])} lies in several strata of ",
                        Option("within"),
                        ".",
                    ),
                    "Groups are permuted whole, so give strata that keep each one together.",
                )
        table = groups.class_counts(sample.codes, sample.k)
        is_mixed = np.count_nonzero(table) > groups.count
        kind: Kind = "names within groups" if is_mixed else "whole groups"
        return cls(kind, sample.codes, groups.codes, table, strata)

    @property
    def _is_commonest(self) -> Array:
        return np.asarray(self.table == self.table.max(axis=1, keepdims=True))

    @property
    def _units(self) -> Array:
        """Strata x classes: the rows, or the groups in which that class alone is the commonest."""
        if self.kind == "rows" and self.strata is None:
            return self.table
        if self.kind == "rows":
            marks = self.codes[:, None] == np.arange(self.table.shape[1])
        else:
            marks = self._is_commonest & (self._is_commonest.sum(axis=1) == 1)[:, None]
        strata = np.zeros(len(marks), int) if self.strata is None else self.strata
        return np.asarray(pd.DataFrame(marks).groupby(strata).sum())

    @property
    def _is_mixed(self) -> Array:
        return np.count_nonzero(self.table, axis=1) > 1

    @property
    def reflects(self) -> bool:
        """Whether most groups mix classes and share their commonest, so names seldom change."""
        if self.kind != "names within groups" or self._is_mixed.mean() < 0.5:
            return False
        shares = (self._is_commonest / self._is_commonest.sum(axis=1, keepdims=True)).mean(axis=0)
        return bool(shares @ shares > _SELDOM_RENAMED)

    @property
    def arrangements(self) -> float:
        """About how many distinct permutations there are, or a huge number if there are more."""
        log_count = gammaln(self._units.sum(axis=1) + 1).sum() - gammaln(self._units + 1).sum()
        if self.kind != "rows":
            log_count += gammaln(self._is_commonest.sum(axis=1) + 1).sum()
            log_count += self.reflects * self._is_mixed.sum() * np.log(2)
        return float(np.rint(np.exp(min(log_count, _LOG_OF_COUNTLESS))))

    @property
    def renamings(self) -> float:
        """How many permutations only exchange the names of classes of one size, and so tie."""
        _, alike = np.unique(self._units[:, self.table.any(axis=0)], axis=1, return_counts=True)
        log_count = gammaln(alike + 1).sum() + self.reflects * np.log(2)
        return float(np.rint(np.exp(min(log_count, _LOG_OF_COUNTLESS / 2))))

    def reflected(self, x: Array, generator: np.random.Generator) -> Array:
        """The rows, with the differences between classes reversed in about half the groups.

        Reversing their names instead would change how common each class is.
        """
        groups, classes = self.table.shape
        cell_of_row = self.group_of_row * classes + self.codes
        sums = class_sums(x, cell_of_row, None, self.table.size).reshape(groups, classes, -1)
        centres = sums.sum(axis=1) / self.table.sum(axis=1, keepdims=True)
        effects = sums / np.maximum(self.table, 1)[:, :, None] - centres[:, None]
        effects *= 2 * generator.integers(2, size=(groups, 1, 1))
        return np.asarray(x - effects.reshape(self.table.size, -1)[cell_of_row])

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
            return self._shuffled(self.codes, generator, count)
        if self.kind == "whole groups":
            class_of_group = self.table.argmax(axis=1).astype(self.codes.dtype)
            return self._shuffled(class_of_group, generator, count).take(self.group_of_row, axis=1)
        return np.array([self._renamed(generator) for _ in range(count)], self.codes.dtype)

    def _shuffled(self, values: Array, generator: np.random.Generator, count: int) -> Array:
        if self.strata is None:
            # NumPy shuffles items of the size of a pointer fastest.
            copies = np.tile(values.astype(np.intp), (count, 1))
            return generator.permuted(copies, axis=1, out=copies).astype(values.dtype, copy=False)
        order = np.argsort(self.strata + generator.random((count, len(values))) / 2, axis=1)
        shuffled = np.empty(order.shape, values.dtype)
        shuffled[:, np.argsort(self.strata, kind="stable")] = values[order]
        return shuffled

    def _renamed(self, generator: np.random.Generator) -> Array:
        """Each group's classes take the names that another's have, from the commonest down."""
        names = np.zeros(self.table.shape, self.codes.dtype)
        strata = np.zeros(len(names), int) if self.strata is None else self.strata
        for stratum in range(strata.max() + 1):
            groups = np.flatnonzero(strata == stratum)
            present = np.flatnonzero(self.table[groups].any(axis=0))
            counts = self.table[np.ix_(groups, present)]
            ties = generator.random((2, *counts.shape))
            own, others = present[np.argsort(-counts - ties, axis=2)]
            names[groups[:, None], own] = generator.permutation(others)
        return np.asarray(names[self.group_of_row, self.codes])


def strata_of(training: Training, within: ColumnLike | str) -> Factor:
    """Each training row's stratum, from some values or the name of a column of the data."""
    sample = training.source.sample(PURPOSE)
    given = sample.given
    if isinstance(within, str):
        if given is None:
            problem = (
                Option("within", within),
                " names a column, and this model no longer has its table.",
            )
            raise InputError(problem, "Pass the column's values.")
        check_columns([within], given.frame.columns)
        values = given.frame[within][given.kept]
    else:
        values = as_frame(within, "within").iloc[:, 0] if np.ndim(within) == 1 else pd.Series([])  # type: ignore[arg-type]
        values = values.rename(getattr(within, "name", None))
        if (
            has_row_labels(within)
            and values.index.is_unique
            and sample.index.isin(values.index).all()
        ):
            values = values.loc[sample.index]
        elif has_row_labels(within) and not values.index.equals(
            sample.index if given is None else given.frame.index
        ):
            raise misaligned("the model's rows", Option("within"))
        elif given is not None and len(values) == len(given.kept):
            values = values[given.kept]
        if len(values) != len(sample.codes):
            raise InputError(
                (
                    Option("within"),
                    f" must have one value for each of the {len(sample.codes):,} rows.",
                ),
                "Pass one column of the same table, or its name.",
            )
    strata = factorize(values, "strata" if values.name is None else str(values.name))
    if (strata.codes < 0).any():
        row = int(np.argmax(strata.codes < 0))
        problem = (Option("within"), f" is missing at {name_row(sample.index, row)}.")
        raise InputError(problem, "Give each row a stratum.", row=sample.index[row])
    return strata


def rows_to_permute(training: Training) -> Sample:
    """A copy of the rows, each repeated by its weight. Whole groups may keep fractional weights."""
    sample = training.source.sample(PURPOSE)
    if training.schema.whole_weights or Shuffler.of(sample).kind != "whole groups":
        sample = repeated_rows(training, PURPOSE)
    return replace(sample, x=np.array(sample.x[:], order="C"), probe=None, raw=None, given=None)


def relabelled(training: Training, codes: Array, x: Array | None = None) -> Training:
    """The same rows in other classes, and with other predictors `x` if those are given.

    Priors that are class shares become the new shares. Kept as they were, they would carry the
    observed classes into every permutation, and the test would not be exact.
    """
    sample = replace(training.source.sample(PURPOSE), codes=codes, statistics=None)
    permuted = training.on_rows(sample if x is None else replace(sample, x=x))
    if training.prior_given:
        return permuted
    return replace(permuted, prior=permuted.counts / permuted.counts.sum())


def p_value(at_least_as_extreme: int, drawn: int) -> float:
    """The observed classes count as one more permutation, so that the test is exact."""
    return (1 + at_least_as_extreme) / (1 + drawn)

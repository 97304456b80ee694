"""Tests of the distance between each two classes, each by permuting the rows of those two alone.

Permuting every class would test that all are alike. A distant third class would then inflate the
covariance of each permutation, and decide the p-value of a pair that it is no part of.
"""

from dataclasses import dataclass
from functools import partial
from itertools import combinations, compress

import numpy as np
import pandas as pd

from ldastats._core.rows import Array, rowdot
from ldastats._messages import listing
from ldastats._progress import in_parallel, progress
from ldastats.exceptions import Note
from ldastats.fitting.procedure import Procedure
from ldastats.fitting.training import Training
from ldastats.inference.canonical import holm
from ldastats.resampling.permutation.failures import attempt, failure_note
from ldastats.resampling.permutation.separation import Apartness, separation
from ldastats.resampling.permutation.shuffles import (
    MARGIN,
    PAIRS_STREAM,
    PURPOSE,
    REFLECTIONS_STREAM,
    Shuffler,
    p_value,
    relabelled,
    stream,
)

_MOST_REFITTED_PAIRS = 15
_MOST_CLASSES_SHOWN = 100
_FEW_ARRANGEMENTS = 100


@dataclass(frozen=True)
class PairTable:
    """The tests of the pairs, and what qualifies them."""

    frame: pd.DataFrame
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class _Pair:
    """Two classes, the positions of their rows, and how those are permuted."""

    first: int
    second: int
    rows: Array
    shuffler: Shuffler


@dataclass(frozen=True)
class PairTests:
    """All that the tests need, so that they can wait until they are asked for."""

    procedure: Procedure
    training: Training
    observed: Apartness
    permutations: int
    seed: int
    n_jobs: int | None
    strata: Array | None

    @property
    def has_shortcut(self) -> bool:
        """Whether the classes change only the means and the scatter of fixed columns."""
        sample = self.training.source.sample(PURPOSE)
        is_weighted = sample.weights is not None
        is_plain = not (self.procedure.has_steps or self.observed.may_shrink or is_weighted)
        return is_plain and not Shuffler.of(sample).reflects

    @property
    def obstacle(self) -> str:
        """Why the tests would cost far more than the test of accuracy, if they would."""
        classes = len(self.training.classes)
        if not self.needs_few_refits:
            return "each pair needs a refit for every permutation"
        if classes > _MOST_CLASSES_SHOWN:
            return f"there are {classes * (classes - 1) // 2:,} of them"
        return ""

    @property
    def needs_few_refits(self) -> bool:
        """Whether there is a shortcut, or there are few pairs."""
        classes = len(self.training.classes)
        return self.has_shortcut or classes * (classes - 1) / 2 <= _MOST_REFITTED_PAIRS

    def run(self) -> PairTable:
        """Test every pair."""
        classes = self.training.classes
        distances = self.observed.distances()
        pairs = [self._pair(*both) for both in combinations(range(len(classes)), 2)]
        extremes = []
        notes: list[Note] = []
        if self.has_shortcut:
            whitened = self._whitened_rows()
            with progress("Pairs of classes", len(pairs)) as advance:
                for pair in pairs:
                    extremes.append(self._by_shortcut(pair, whitened[pair.rows]))
                    advance(1)
        else:
            for pair in pairs:
                extremes.append(self._by_refitting(pair, distances[pair.first, pair.second], notes))
        pvalues = np.array([p_value(extreme, self.permutations) for extreme in extremes])
        is_tested = np.array(
            [self.strata is None or pair.shuffler.arrangements > 1 for pair in pairs]
        )
        pvalues[~is_tested] = np.nan
        adjusted = pvalues.copy()
        adjusted[is_tested] = holm(pvalues[is_tested])
        pairs = list(compress(pairs, is_tested))
        notes += [] if is_tested.all() else [Note("Classes that share no stratum have no test.")]
        firsts, seconds = np.triu_indices(len(classes), 1)
        index = pd.MultiIndex.from_arrays(
            [classes[firsts], classes[seconds]], names=["class", "other"]
        )
        columns = {
            "distance": distances[firsts, seconds],
            "p": pvalues,
            "p_holm": adjusted,
        }
        return PairTable(pd.DataFrame(columns, index), (*notes, *self._limits(pairs)))

    def _pair(self, first: int, second: int) -> _Pair:
        sample = self.training.source.sample(PURPOSE)
        rows = np.flatnonzero((sample.codes == first) | (sample.codes == second))
        strata = None if self.strata is None else self.strata[rows]
        return _Pair(first, second, rows, Shuffler.of(sample.rows(rows), strata))

    def _name(self, pair: _Pair) -> str:
        classes = self.training.classes
        return f"{listing(classes[[pair.first]])} and {listing(classes[[pair.second]])}"

    def _generator(self, pair: _Pair) -> np.random.Generator:
        return stream(self.seed, PAIRS_STREAM, pair.first, pair.second)

    def _limits(self, pairs: list[_Pair]) -> list[Note]:
        """What keeps the p-values from being small, whatever the data."""
        notes = []
        coarse = [pair for pair in pairs if pair.shuffler.arrangements < _FEW_ARRANGEMENTS]
        if coarse:
            coarsest = min(coarse, key=lambda pair: pair.shuffler.arrangements)
            others = f" Of the other pairs, {len(coarse) - 1} have few." if coarse[1:] else ""
            notes.append(
                Note(
                    f"Classes {self._name(coarsest)} have only {coarsest.shuffler.arrangements:g} "
                    f"distinct permutations, so their p-value cannot be very small.{others}"
                )
            )
        least_adjusted = min(1, len(pairs) * p_value(0, self.permutations))
        if len(pairs) > 1 and least_adjusted > 0.05:
            notes.append(
                Note(
                    f"With {len(pairs):,} pairs and {self.permutations:,} permutations, no "
                    f"adjusted p-value can be below {least_adjusted:.2g}.",
                    f"Use at least {20 * len(pairs):,} permutations.",
                )
            )
        return notes

    def _whitened_rows(self) -> Array:
        """The rows, in coordinates in which the observed within scatter is I."""
        columns = self.observed.columns(self.training.x)
        centred = columns - np.median(columns, axis=0)
        return self.observed.whitener.apply(centred) / np.sqrt(self.observed.df)

    def _by_shortcut(self, pair: _Pair, whitened: Array) -> int:
        """Count the permutations that put the pair at least as far apart as it is.

        Merging the two classes gives a within scatter A that no permutation changes. With a gap d
        between their means, q = d'A⁻¹d and c = n₁n₂ / n, the distance is df q / (1 - c q).
        """
        rows = len(whitened)
        centred = whitened - whitened.mean(axis=0)
        is_first = pair.shuffler.codes == pair.first
        balance = is_first.sum() * (rows - is_first.sum()) / rows
        gap = is_first @ centred / balance
        observed = gap @ gap
        # A is I + c dd' of the observed gap, and this applies the inverse of its square root.
        stretch = np.sqrt(1 + balance * observed)
        merged = centred - np.outer(centred @ gap, gap) * balance / (stretch * (stretch + 1))
        rounding = MARGIN**2 / rows  # means that are equal may differ by this much

        extreme = 0
        shuffler = pair.shuffler
        size = shuffler.batch_size(1 + merged.shape[1] // rows)
        for codes in shuffler.batches(self._generator(pair), self.permutations, size):
            indicators = (codes == pair.first).astype(float)
            counts = indicators.sum(axis=1)
            balances = counts * (rows - counts) / rows
            gaps = indicators @ merged / balances[:, None]
            # Comparing q, and not the distance, needs no subtraction that could lose digits.
            needed = (1 - MARGIN) * observed / (1 + balances * observed) - rounding
            extreme += int(np.count_nonzero(rowdot(gaps, gaps) >= needed))
        return extreme

    def _by_refitting(self, pair: _Pair, observed: float, notes: list[Note]) -> int:
        """The same count, by replaying the procedure. It adds any failures to `notes`."""
        drawn = enumerate(pair.shuffler.each(self._generator(pair), self.permutations))
        task = partial(_permuted_distance, self.procedure, self.training, pair, self.seed)
        title = f"Permuting {self._name(pair)}"
        # The test of accuracy has reported the kinds of warning that permutations give.
        results, _ = in_parallel(task, drawn, title, self.permutations, self.n_jobs)
        reasons = {
            position: each for position, each in enumerate(results) if isinstance(each, Note)
        }
        if reasons:
            notes.append(failure_note(reasons, f" of classes {self._name(pair)}"))
        needed = (1 - MARGIN) * observed - MARGIN**2
        return sum(isinstance(each, Note) or each >= needed for each in results)


def _permuted_distance(
    procedure: Procedure, training: Training, pair: _Pair, seed: int, drawn: tuple[int, Array]
) -> float | Note:
    position, codes_of_pair = drawn
    codes = training.source.sample(PURPOSE).codes.copy()
    codes[pair.rows] = codes_of_pair
    x = None
    if pair.shuffler.reflects:
        x = training.x.copy()
        generator = stream(seed, REFLECTIONS_STREAM, position, pair.first, pair.second)
        x[pair.rows] = pair.shuffler.reflected(x[pair.rows], generator)

    def distance() -> float:
        measured = separation(procedure, relabelled(training, codes, x))
        return 0.0 if measured is None else float(measured.distances()[pair.first, pair.second])

    return attempt(distance, position + 1)

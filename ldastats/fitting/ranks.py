"""Typicality by rank: where a row's distance falls among a class's own left-out distances.

It assumes no distribution, and holds after any step that validation repeats.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ldastats._core.linear import Scorer
from ldastats._core.rows import Array, map_blocks
from ldastats._core.typicality import Typicality
from ldastats._data.leakage import LEAKED
from ldastats._data.sample import Sample
from ldastats._messages import collected_warnings
from ldastats.exceptions import LDAStatsError, UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.folds import USUAL_FOLDS, deal, each_fold
from ldastats.fitting.procedure import FitRecord
from ldastats.fitting.selection import CANNOT_SELECT_AGAIN
from ldastats.fitting.training import DISTANCES_TOTAL

PURPOSE = "Typicality by rank"
_FURTHEST_KEPT = 500  # of each class, and as many again of the others
_TIE = 1e-10


def _own_distances(distances: Scorer, sample: Sample) -> Array:
    every = map_blocks(distances, sample.x, sample.k)
    return every[np.arange(len(every)), sample.codes]


def _in_closed_form(distances: Scorer, sample: Sample, *, by_class: bool) -> Array:
    """By Sherman and Morrison. A row that alone holds up a direction is infinitely far."""
    counts = sample.counts
    sizes = counts[sample.codes]
    df = sizes - 1 if by_class else counts.sum() - len(counts)
    squared = _own_distances(distances, sample)
    with np.errstate(divide="ignore", invalid="ignore"):
        stretch = sizes / (sizes - 1)
        slack = 1 - stretch * squared / df
        return np.where(slack > _TIE, squared * stretch**2 * (df - 1) / (df * slack), np.inf)


def _in_dimensions(squared: Array, own: int, other: int) -> Array:
    """Distances among some predictors as equally unusual ones among more or fewer.

    This matches Wilson and Hilferty's normal scores of the two chi-squares.
    """
    own_variance, other_variance = 2 / (9 * own), 2 / (9 * other)
    scores = (np.cbrt(squared / own) - 1 + own_variance) / np.sqrt(own_variance)
    return other * np.maximum(scores * np.sqrt(other_variance) + 1 - other_variance, 0) ** 3


def _by_replaying(record: FitRecord) -> Array:
    """From ten folds. A row for which they give no distance counts as infinitely far."""
    candidates, procedure = record.candidates, record.procedure
    sample = candidates.source.sample(PURPOSE)
    split = deal(sample, candidates.classes, USUAL_FOLDS, np.random.default_rng(0), lenient=True)
    squared = np.full(len(sample.codes), np.inf)
    folds = each_fold(candidates, sample, split, procedure.statistics)
    for members, fold in zip(split.members, folds, strict=True):
        try:
            with collected_warnings():  # they repeat the fit's own
                refit = procedure.refit(fold.training)
        except LDAStatsError:
            continue
        if refit is None:  # nothing was selected
            continue
        held_out, kept = fold.held_out, refit.kept
        if kept.positions is not None:
            held_out = held_out.select(kept.training.schema.design, kept.positions)
        own = _own_distances(need(refit.capabilities.distances)(None), held_out)
        squared[members] = _in_dimensions(own, kept.training.shape[1], record.training.shape[1])
    return squared


def left_out_distances(record: FitRecord) -> Array:
    """Each training row's squared distance from its own class, under a fit without it."""
    parts, schema = record.capabilities, record.schema
    distances = need(parts.distances, "typicalities: only LDA and QDA have them")
    sample = record.training.source.sample(PURPOSE)
    if record.candidates.selected or record.no_tests is LEAKED:
        raise UnavailableError(CANNOT_SELECT_AGAIN if record.candidates.selected else LEAKED)
    exact = parts.typicality
    is_plain = record.no_tests is None and schema.grouping is None and schema.whole_weights
    if is_plain and isinstance(exact, Typicality) and exact.has_enough_rows:
        return _in_closed_form(distances(None), sample, by_class=exact.by_class)
    return _by_replaying(record)


def _table_of(record: FitRecord) -> Array:
    """Rows of a class, a distance, and the rows of that class that lay so far out or further.

    Where only some distances are kept, each row's is rounded up, which cannot lower a p-value.
    """
    squared = left_out_distances(record)
    sample = record.training.source.sample(PURPOSE)
    counts = sample.frequencies if record.schema.whole_weights else np.ones(len(squared))
    design = record.schema.design
    measured = sum(each.levels is None for each in design.variables) or len(design.names)
    if measured < 2:  # the distance would give the row's one measurement away
        with np.errstate(divide="ignore", invalid="ignore"):
            unit = 10.0 ** (np.floor(np.log10(squared)) - 1)
            squared = np.where(
                np.isfinite(squared * unit) & (unit > 0), np.ceil(squared / unit) * unit, squared
            )
    parts = []
    for code in range(sample.k):
        members = np.flatnonzero(sample.codes == code)
        furthest_first = members[np.argsort(-squared[members])]
        later = np.linspace(_FURTHEST_KEPT, len(members), _FURTHEST_KEPT, endpoint=False)
        starts = np.unique(np.append(np.arange(_FURTHEST_KEPT), later).astype(int))
        starts = starts[starts < len(members)]
        at_least = np.add.reduceat(counts[furthest_first], starts).cumsum()
        parts.append(
            np.column_stack([np.full(len(starts), code), squared[furthest_first[starts]], at_least])
        )
    return np.vstack(parts)


@dataclass(frozen=True)
class Ranks:
    """A fit's `distances`, and the `table` of its classes' left-out ones."""

    distances: Scorer
    table: Array

    @classmethod
    def of(cls, record: FitRecord) -> "Ranks":
        """Those of a fit, or an error that says why it has none."""
        distances = need(record.capabilities.distances, "typicalities: only LDA and QDA have them")
        table = record.totals.get(DISTANCES_TOTAL, partial(_table_of, record))
        return cls(distances(None), table)

    @property
    def sizes(self) -> Array:
        """The rows of each class."""
        is_last = np.append(np.diff(self.table[:, 0]) != 0, True)
        return self.table[is_last, 2]

    def _as_far(self, code: int, squared: Array) -> Array:
        """The rows of a class that lay at least so far out."""
        _, distances, at_least = self.table[self.table[:, 0] == code].T
        count = np.searchsorted(-distances, -squared * (1 - _TIE), side="right")
        return np.where(np.isnan(squared), np.nan, np.append(0, at_least)[count])

    def of_new(self, block: Array) -> Array:
        """Rows x classes, for rows that are not among the training rows."""
        squared = self.distances(block)
        as_far = np.column_stack([self._as_far(code, each) for code, each in enumerate(squared.T)])
        return (1 + as_far) / (1 + self.sizes)

    def of_training(self, record: FitRecord) -> Array:
        """The same for the training rows, each of which is ranked among the rest of its class."""
        sample = record.training.source.sample(PURPOSE)
        x, own = sample.x, left_out_distances(record)
        pvalues = map_blocks(self.of_new, x, sample.k)
        for code, size in enumerate(self.sizes):
            members = sample.codes == code
            pvalues[members, code] = self._as_far(code, own[members]) / size
        return pvalues

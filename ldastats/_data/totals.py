"""Refusing a row that is no case, but the total or the mean of other rows.

Such a row stands first or last in its class, or at the foot of the table. Only those rows are
suspects, so the data may come in parts, and few real rows have a chance to match by luck.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ldastats._core.moments import Moments, class_counts
from ldastats._core.rows import Array
from ldastats._data.alignment import Aligned
from ldastats._data.containers import Label
from ldastats._data.frames import name_row, numbers
from ldastats._data.intake import Batch
from ldastats._data.levels import Factor, as_index, factorize
from ldastats.exceptions import InputError, Option

_MOST_COLUMNS = 6  # so many matches leave no doubt
_MOST_CLASSES = 50  # whose totals a row of a rare class is compared with
_FOOT_ROWS = 5
_ROWS_OF_A_CLASS = 100  # that are kept, to show where ordinary rows lie
_FEWEST_SUMMED = 3
_FEWEST_ORDINARY = 5
_TIMES_NEARER = 20  # than any ordinary row, that a suspect must be to a total
_DRIFT = 1.5  # five standard deviations of a rounding error, in units of the last place
_CELLS_FOR_UNIT = 20
_CHANCE = 1e-4  # that a case matches so closely
_CHANCE_IN_A_RARE_CLASS = 1e-3
_MANY_ROWS = 20_000
_UNITS = 10.0 ** np.arange(9, -13, -1)


@dataclass(frozen=True)
class ColumnSums:
    """The sums of a few numeric columns over some rows, and the rows that may repeat those sums.

    A sum is a pair: the total of each column, and the count of its cells. `by_class` has one for
    each of `labels`, and a last for the rows with no class. The rows that are kept have their
    `values`, their `codes` among the labels, their `positions`, and whether they are `suspects`.
    For each suspect, `index` has its index label, and `above` the sum of all the rows before it.
    """

    columns: tuple[str, ...]
    labels: tuple[Label, ...]
    by_class: Array
    rows: int
    values: Array
    codes: Array
    positions: Array
    suspects: Array
    index: list[Hashable]
    index_name: str | None
    above: Array

    @classmethod
    def of(
        cls, aligned: Aligned, batch: Batch, moments: Moments | None = None
    ) -> "ColumnSums | None":
        """Those of some rows, whose `moments` may be known already."""
        columns = _numeric_columns(aligned, batch)
        if not columns:
            return None
        response = _classes_of_all_rows(aligned, batch)
        class_count = len(response.levels.labels)
        are_all_kept = len(batch.frame) == len(batch.kept)
        codes = response.codes if are_all_kept else response.codes[batch.kept]
        kept, suspects = _rows_to_keep(codes, class_count)
        positions = kept if are_all_kept else np.flatnonzero(batch.kept)[kept]
        index = aligned.frame.index
        are_plain = batch.scanned is not None and batch.weights is None
        if moments is not None and are_plain and len(batch.frame) > _MANY_ROWS:
            # The sums of the classes are enough for long data, and save a pass over them.
            means = moments.means[:, batch.frame.columns.get_indexer([*columns])]
            pairs = np.stack([means, np.ones_like(means)], axis=1) * moments.counts[:, None, None]
            by_class = np.zeros((class_count + 1, *pairs.shape[1:]))
            by_class[np.flatnonzero(response.levels.counts)] = pairs
            above = np.full((suspects.sum(), *pairs.shape[1:]), np.nan)
        else:
            by_class, above = _sums(
                [*columns.values()], response, positions[suspects], batch.scanned is None
            )
        return cls(
            columns=tuple(columns),
            labels=response.levels.labels,
            by_class=by_class,
            rows=len(batch.kept),
            values=np.array([column[positions] for column in columns.values()], float).T,
            codes=response.codes[positions].astype(np.intp),
            positions=positions,
            suspects=suspects,
            index=[index[position] for position in positions[suspects].tolist()],
            index_name=index.name,
            above=above,
        )

    def merge(self, later: "ColumnSums") -> "ColumnSums | None":
        """Those of both parts together, if they are of the same columns."""
        if later.columns != self.columns:
            return None
        labels = tuple(dict.fromkeys(self.labels + later.labels))
        place_of = {label: place for place, label in enumerate(labels)}
        places = np.array([place_of[label] for label in later.labels])
        by_class = np.zeros((len(labels) + 1, *self.by_class.shape[1:]))
        by_class[: len(self.labels)] = self.by_class[:-1]
        by_class[places] += later.by_class[:-1]
        by_class[-1] = self.by_class[-1] + later.by_class[-1]
        codes = np.concatenate([self.codes, places[later.codes]])
        kept, suspects = _rows_to_keep(codes, len(labels))
        were_suspects = np.concatenate([self.suspects, later.suspects]).nonzero()[0]
        still_suspects = were_suspects.searchsorted(kept[suspects])
        index = self.index + later.index
        above = np.concatenate([self.above, later.above + self.by_class.sum(axis=0)])
        return ColumnSums(
            columns=self.columns,
            labels=labels,
            by_class=by_class,
            rows=self.rows + later.rows,
            values=np.concatenate([self.values, later.values]).take(kept, axis=0),
            codes=codes[kept],
            positions=np.concatenate([self.positions, later.positions + self.rows])[kept],
            suspects=suspects,
            index=[index[place] for place in still_suspects.tolist()],
            index_name=self.index_name,
            above=above[still_suspects],
        )

    def check(self) -> None:
        """Refuse the first suspect that is a total or a mean."""
        ordinary = self.values[~self.suspects]
        if len(ordinary) < _FEWEST_ORDINARY:
            return
        ends = np.sort(ordinary, axis=0)[[0, -1]]
        varies = ends[0] < ends[1]
        values = self.values[self.suspects]
        totals, counts = self._sums_of_others(values)
        counts[counts < _FEWEST_SUMMED] = np.nan
        # A total is rounded itself, and may be of the cells before they were rounded.
        units = _units(np.concatenate([values, ordinary[:: 1 + len(ordinary) // _CELLS_FOR_UNIT]]))
        unit = units[len(values) :].min(axis=0)
        rounding = np.minimum(units[: len(values)], np.maximum(unit, 1)) / 2
        drift = _DRIFT * unit * np.sqrt(counts)
        # The gap to each sum and mean, or inf where it is too large for a match.
        sum_gaps = np.abs(values - totals)
        sum_gaps[~(varies & (sum_gaps <= rounding + drift))] = np.inf
        mean_gaps = np.abs(values - totals / counts)
        mean_gaps[~(varies & (mean_gaps <= rounding + drift / counts))] = np.inf
        # A column may be a year or a code, which no total sums up.
        varying = int(np.count_nonzero(varies))
        needed = max(varying - varying // 4, 1)
        matches = np.isfinite(np.minimum(sum_gaps, mean_gaps)).sum(axis=2)
        for suspect, others in zip(*(needed <= matches.T).nonzero(), strict=True):
            row = self.suspects.nonzero()[0][suspect]
            gaps = {"mean": mean_gaps[others, suspect], "sum": sum_gaps[others, suspect]}
            # A row that is like the others needs more matches, to rule out luck.
            fewest = max(needed, 2 if self._has_rare_class(row) else 3)
            if _is_far(values[suspect], ends):
                gaps["sum or the mean"] = np.minimum(gaps["sum"], gaps["mean"])
                fewest = needed
            elif not (counts[others, suspect] >= _FEWEST_ORDINARY).any():
                continue
            for word, gap in gaps.items():
                if np.count_nonzero(gap < np.inf) < fewest:
                    continue
                if self._is_beyond_luck(row, np.maximum(gap, rounding[suspect]), word):
                    raise self._refusal(row, word, others)

    def _is_beyond_luck(self, row: int, gaps: Array, word: str) -> bool:
        """Whether a row's gaps are tiny beside the columns' spread, and no other row comes near."""
        matched = np.isfinite(gaps)
        distances = np.abs(self.values - self.values[row])[:, matched]
        spread = distances[~self.suspects].mean(axis=0)
        chance = np.minimum(2 * gaps[matched] / spread, 1).prod()
        if chance >= (_CHANCE_IN_A_RARE_CLASS if self._has_rare_class(row) else _CHANCE):
            return False
        # Subtotals may be alike, but a mean that other rows share is only a repeated case.
        rivals = distances[~self.suspects] if word == "sum" else np.delete(distances, row, axis=0)
        return not (rivals <= _TIMES_NEARER * gaps[matched]).all(axis=1).any()

    def _has_rare_class(self, row: int) -> bool:
        """Whether its class is so small that it may be one row for each of the other classes."""
        return bool(self.by_class[self.codes[row], 1].max() < len(self.labels))

    def _sums_of_others(self, values: Array) -> tuple[Array, Array]:
        """What each suspect may sum up, in the order of `_refusal`: totals, and their counts."""
        own = np.ones_like(self.above)
        own[:, 0] = values
        codes = self.codes[self.suspects]
        labelled = self.by_class[:-1]
        below = self.by_class.sum(axis=0) - self.above - own
        # The rows of rare classes may be other summaries, such as the standard deviations.
        is_common = labelled[:, 1].max(axis=1) >= len(labelled)
        common = labelled[is_common].sum(axis=0) - own * is_common[codes, None, None]
        around = [labelled.sum(axis=0) - own, common, self.above, below, labelled[codes] - own]
        classes = np.repeat(labelled[:_MOST_CLASSES, None], len(own), axis=1)
        classes[is_common[codes] | (np.arange(len(classes))[:, None] == codes)] = 0
        sums = np.concatenate([around, classes])
        return sums[:, :, 0], sums[:, :, 1]

    def _refusal(self, row: int, word: str, others: int) -> InputError:
        groups = [
            *("other rows", "rows of the larger classes", "rows above it", "rows below it"),
            "other rows of its class",
            *(f"rows of class {label!r}" for label in self.labels),
        ]
        label = self.labels[self.codes[row]]
        index_label = self.index[self.suspects[:row].sum()]
        where = name_row(
            as_index([index_label], self.index_name), 0, counted=int(self.positions[row])
        )
        blank = (", or ", Option("na", str(label), advice="drop the rows of that class"))
        return InputError(
            f"The values at {where}, of class {label!r}, are the {word} of the {groups[others]}. "
            "A row of totals or means is not a case.",
            (
                "Delete it and any others like it",
                *(blank if self._has_rare_class(row) else ()),
                *(". If it is a real case, pass ", Option("check_totals", False), "."),
            ),
            row=index_label,
        )


def check_in_memory(aligned: Aligned, batch: Batch) -> None:
    """Refuse a row of totals. Long data are summed only if something hints at one."""
    if len(batch.frame) > _MANY_ROWS and not _may_have_totals(aligned, batch):
        return
    totals = ColumnSums.of(aligned, batch)
    if totals is not None:
        totals.check()


def _may_have_totals(aligned: Aligned, batch: Batch) -> bool:
    """A total of many rows is far from them all, and a row of means has a rare class."""
    counts = batch.response.levels.used().counts
    if counts.min() < len(counts):
        return True
    for column in _numeric_columns(aligned, batch).values():
        ends = np.append(column[:1], column[-_FOOT_ROWS:])
        some = column[1 : -_FOOT_ROWS : len(column) // _ROWS_OF_A_CLASS]
        some = some[np.isfinite(some)].astype(float)
        if len(some) and _is_far(ends, some):
            return True
    return False


def _is_far(values: Array, ordinary: Array) -> bool:
    """Whether some value lies beyond the ordinary ones by more than their whole range."""
    lowest, highest = ordinary.min(axis=0), ordinary.max(axis=0)
    beyond = np.maximum(lowest - values, values - highest)
    return bool(((beyond > highest - lowest) & (highest > lowest)).any())


def _numeric_columns(aligned: Aligned, batch: Batch) -> dict[str, Array]:
    """The first few columns of numbers that the model uses, before any row was dropped."""
    every = batch.frame.columns.tolist()
    names = [name for name in every if name not in batch.response_variable.inputs]
    if batch.scanned is not None and isinstance(batch.scanned.x, np.ndarray) and names == every:
        # The matrix is much quicker than the frame, but its 0 and 1 may be truth values.
        first_columns = batch.scanned.x[:, :_MOST_COLUMNS]
        if {0, 1}.isdisjoint(first_columns[0].tolist()):
            return dict(zip(names, first_columns.T, strict=False))
    columns = ((name, aligned.frame[name]) for name in names)
    numeric = ((name, numbers(column)) for name, column in columns if column.dtype.kind in "iuf")
    return dict(islice(numeric, _MOST_COLUMNS))


def _classes_of_all_rows(aligned: Aligned, batch: Batch) -> Factor:
    if len(batch.frame) == len(batch.kept):
        return batch.response
    labels = aligned.partners.get("endog")
    if labels is None:
        labels = aligned.frame[batch.response_variable.inputs[0]]
    if batch.response_variable.is_column:
        return factorize(labels, batch.response.levels.name)
    codes = np.full(len(batch.kept), -1)
    codes[batch.kept] = batch.response.codes
    return Factor(codes, batch.response.levels)


def _sums(
    columns: list[Array], response: Factor, ends: Array, may_have_gaps: bool
) -> tuple[Array, Array]:
    """The sums of each class, and those above each of the `ends`. A gap adds nothing to them."""
    bin_count = len(response.levels.labels) + 1
    bins = response.codes.astype(np.intp)
    bins[bins < 0] = bin_count - 1
    by_class = np.empty((bin_count, 2, len(columns)))
    above = np.empty((len(ends), 2, len(columns)))
    by_class[:, 1] = np.bincount(bins, minlength=bin_count)[:, None]
    above[:, 1] = ends[:, None]
    starts = np.concatenate([[0], ends[:-1] + 1])
    for place, column in enumerate(columns):
        cells = np.ascontiguousarray(column, float)
        if may_have_gaps and not np.isfinite(cells).all():
            gaps = np.flatnonzero(~np.isfinite(cells))
            by_class[:, 1, place] -= np.bincount(bins[gaps], minlength=bin_count)
            above[:, 1, place] -= np.searchsorted(gaps, ends)
            cells = np.where(np.isfinite(cells), cells, 0)
        by_class[:, 0, place] = np.bincount(bins, cells, bin_count)
        runs = np.add.reduceat(cells[: ends[-1] + 1], starts)
        above[:, 0, place] = runs.cumsum() - cells[ends]  # each run has its own last row
    return by_class, above


def _rows_to_keep(codes: Array, class_count: int) -> tuple[Array, Array]:
    """The positions of the suspects and of each class's first rows, and which are suspects."""
    order = codes.astype(np.min_scalar_type(class_count)).argsort(kind="stable")
    counts = class_counts(codes, class_count).astype(np.intp)
    counts = counts[counts > 0]
    ends = counts.cumsum()
    starts = ends - counts
    is_suspect = np.zeros(len(codes), bool)
    is_suspect[order[starts]] = is_suspect[order[ends - 1]] = True
    is_suspect[-_FOOT_ROWS:] = True
    is_kept = is_suspect.copy()
    first_places = starts[:, None] + np.arange(_ROWS_OF_A_CLASS)
    is_kept[order[first_places[first_places < ends[:, None]]]] = True
    kept = is_kept.nonzero()[0]
    return kept, is_suspect[kept]


def _units(values: Array) -> Array:
    """The last place that each number was written to, such as 0.01 for 2.29, or 1 for 0."""
    multiples = values[..., None] / _UNITS
    is_multiple = np.abs(multiples - np.rint(multiples)) <= np.abs(multiples) * 1e-12
    is_multiple[..., -1] = True
    return np.where(values == 0, 1, _UNITS[is_multiple.argmax(axis=-1)])

"""Class statistics from data in parts, read once, whatever order classes and levels come in.

Each part gives every level that it holds a dummy of its own. A level that first appears later is
then only a column of zeros in the earlier parts, and contrasts are applied once, at the end.
"""

from collections import Counter
from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from ldastats._core.limits import check_dense
from ldastats._core.moments import Moments, accumulate
from ldastats._data import assembly, intake
from ldastats._data.design import Design, Shape, lay_out, shape_of, values_of
from ldastats._data.expressions import is_rowwise
from ldastats._data.formula import Plan
from ldastats._data.frames import has_names
from ldastats._data.levels import Levels, check_class_limit, check_level_limit, locate
from ldastats._data.sample import Reread, Sample, Schema, fingerprint
from ldastats._messages import listing
from ldastats.exceptions import InputError, LDAStatsError, UnavailableError

T = TypeVar("T")
Chunk = tuple[Any, ...]


@dataclass(frozen=True)
class Statistics:
    """The moments of some rows, with the labels of their classes and columns."""

    plan: Plan
    named: bool
    response: Levels
    shapes: tuple[Shape, ...]
    moments: Moments
    by_class: bool

    @property
    def design(self) -> Design:
        return lay_out(self.plan, self.shapes, self.named, saturated=True)

    def merge(self, other: "Statistics") -> "Statistics":
        theirs = dict(zip((v.name for v in other.plan.variables), other.shapes, strict=True))
        ours = dict(zip((v.name for v in self.plan.variables), self.shapes, strict=True))
        if ours.keys() != theirs.keys():
            raise InputError(
                f"Column {listing(ours.keys() ^ theirs.keys())} is in some chunks and not in "
                "others: give every chunk the same columns."
            )
        shapes = tuple(_merge_shapes(name, ours[name], theirs[name]) for name in ours)
        merged = replace(self, response=self.response.merge(other.response), shapes=shapes)
        check_class_limit(merged.response.used())
        return replace(merged, moments=self._as_in(merged).merge(other._as_in(merged)))

    def _as_in(self, wider: "Statistics") -> Moments:
        """These moments, with the classes and columns of `wider`."""
        moments = self.moments
        if self.plan.variables != wider.plan.variables or self._factors() or wider._factors():
            moments = moments.columns(_coding(self.design, wider.design))
        source = locate(wider.response.used().labels, self.response.used().labels)
        return moments.classes(source, self.by_class)

    def _factors(self) -> list[Levels]:
        return [shape for shape in self.shapes if isinstance(shape, Levels)]


def _merge_shapes(name: str, a: Shape, b: Shape) -> Shape:
    if isinstance(a, Levels) and isinstance(b, Levels):
        check_level_limit((merged := a.merge(b)).used())
        return merged
    if isinstance(a, Levels) or isinstance(b, Levels):
        text = a if isinstance(a, Levels) else b
        assert isinstance(text, Levels)
        raise InputError(
            f"Column {name!r} holds numbers in one chunk and text in another, such as "
            f"{listing(text.labels[:3])}: correct those cells, or give it one type throughout."
        )
    return a


def _coding(source: Design, target: Design) -> sparse.csr_array:
    """The matrix that takes a saturated design's columns to another design's."""
    places = {variable.name: v for v, variable in enumerate(target.variables)}
    columns: dict[frozenset[int], list[int]] = {}
    for at, column in enumerate(target.columns):
        columns.setdefault(frozenset(v for v, _, _ in column), []).append(at)
    moved = [
        None
        if v.levels is None
        else locate(v.levels, target.variables[places[v.name]].levels or ())
        for v in source.variables
    ]
    coding = sparse.lil_array((len(source.columns), len(target.columns)))
    for row, column in enumerate(source.columns):
        parts = {
            places[source.variables[v].name]: j if (new := moved[v]) is None else new[j]
            for v, j, _ in column
        }
        if min(parts.values()) < 0:  # a level that was declared and never seen
            continue
        for at in columns.get(frozenset(parts), []):
            value = 1.0
            for v, j, full in target.columns[at]:
                contrasts = target.variables[v].coding
                value *= parts[v] == j if full or contrasts is None else contrasts[parts[v], j]
            if value:
                coding[row, at] = value
    return coding.tocsr()


@dataclass(frozen=True)
class Tally:
    """Statistics so far, if any row was usable, and a count of the rows that were not."""

    statistics: Statistics | None = None
    dropped: int = 0
    weightless: int = 0
    weights: str | None = None
    gaps: Counter[str] = field(default_factory=Counter)

    def merge(self, other: "Tally") -> "Tally":
        a, b = self.statistics, other.statistics
        kinds = {self.weights, other.weights}
        return Tally(
            a.merge(b) if a and b else a or b,
            self.dropped + other.dropped,
            self.weightless + other.weightless,
            "fractional" if "fractional" in kinds else self.weights or other.weights,
            self.gaps + other.gaps,
        )


def tally(chunk: Chunk, missing: str, by_class: bool, plan: Plan | None = None) -> Tally:
    """Summarise one (endog, exog) or (endog, exog, freq_weights)."""
    endog, exog, weights = (*chunk, None)[:3]
    batch = intake.gather(endog, exog, weights, missing, plan, scan=plan is None)
    kind = intake.weight_kind(batch.weights)
    counts = Tally(None, len(batch.dropped), batch.weightless, kind, batch.gaps)
    frame, used = batch.frame, batch.response.levels.used()
    if not len(frame):
        return counts
    check_class_limit(used)
    if not frame.shape[1]:
        raise assembly.no_predictors()
    if plan is None:
        plan = Plan.of_columns(list(frame.columns))
    else:
        plan = replace(plan, variables=deepcopy(plan.variables))
    shapes: tuple[Shape, ...] = (1,) * frame.shape[1]
    if batch.numeric is None:
        values = values_of(plan, frame)
        shapes = tuple(map(shape_of, values))
        _check_streamable(plan, shapes, frame)
        design = lay_out(plan, shapes, True, saturated=True)
        x, names = design.build(values, frame.index), design.names
        intake.check_finite(x, fingerprint(x), names, frame.index)
    else:
        intake.check_finite(*batch.numeric, list(frame.columns), frame.index)
    rows = x if batch.numeric is None else batch.numeric[0]
    if by_class:
        check_dense("A covariance for each class", rows.shape[1], len(used.labels))
    codes = batch.response.recode(used.labels)
    moments = accumulate(rows, codes, len(used.labels), batch.weights, by_class)
    response = batch.response.levels
    return replace(
        counts, statistics=Statistics(plan, has_names(exog), response, shapes, moments, by_class)
    )


def _check_streamable(plan: Plan, shapes: Iterable[Shape], frame: Any) -> None:
    for shape in shapes:
        if isinstance(shape, Levels):
            check_level_limit(shape)
    for variable in filter(None, (*plan.variables, plan.response)):
        if any(variable.state.values()) or not is_rowwise(variable, frame, plan.context):
            raise UnavailableError(
                f"The formula's {variable.name} needs every row at once, and these data come in "
                "parts. Compute that column first, or fit in memory."
            )


def read_once(chunks: Iterable[Chunk], missing: str, by_class: bool, plan: Plan | None) -> Tally:
    total, weighted = Tally(), set()
    for number, chunk in enumerate(chunks, 1):
        if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
            raise InputError(
                f"Chunk {number} is a {type(chunk).__name__}: make each an (endog, exog) pair."
            )
        weighted.add(len(chunk) == 3 and chunk[2] is not None)
        if len(weighted) > 1:
            raise InputError(
                f"Only one of chunks 1 and {number} has freq_weights: give them to all, or to none."
            )
        try:
            total = total.merge(tally(tuple(chunk), missing, by_class, plan))
        except LDAStatsError as error:
            raise type(error)(f"In chunk {number}: {error}") from None
    return total


def finish(total: Tally, missing: str) -> tuple[Schema, Moments]:
    """Apply contrasts, drop any constant column, and check the whole."""
    found = total.statistics
    if found is None:
        raise assembly.no_rows(total.dropped)
    plan, moments = found.plan, found.moments
    shapes = [shape.settled() if isinstance(shape, Levels) else shape for shape in found.shapes]
    factors = [shape for shape in shapes if isinstance(shape, Levels)]
    if factors or plan.formula:
        design = lay_out(plan, shapes, found.named)
        moments = moments.columns(_coding(found.design, design))
    else:
        names = tuple(variable.name for variable in plan.variables)
        design = Design(names, names, found.named)
    ones = (moments.shift + moments.offset == 1).all(axis=0) & ~moments.within.any(axis=0)
    for at in assembly.constant_candidates(design.names, found.named):
        if ones[at] and not plan.formula and (found.named or not factors):
            keep = np.delete(np.arange(len(ones)), at)
            rest, layout = assembly.without_constant(design.names, found.named, at)
            layout = list(design.layout) if found.named else layout
            design = replace(design.select(keep.tolist()), names=tuple(rest), layout=tuple(layout))
            moments = moments.columns(sparse.eye_array(len(ones), format="csc")[:, keep])
            break
    schema = assembly.describe(
        found.response,
        moments.counts,
        design,
        plan,
        factors,
        missing=missing,
        dropped=total.dropped,
        gaps=total.gaps,
        weightless=total.weightless,
        weights=total.weights,
    )
    return schema, moments


class Rereadable(Reread):
    """Chunks that can be produced again, such as those of a file."""

    def __init__(self, schema: Schema, moments: Moments, chunks: Callable[[], Iterable[Chunk]]):
        super().__init__("these data are read in parts. Fit in memory for it.", moments)
        self.schema, self.chunks = schema, chunks

    def _pass(self, compute: Callable[[Sample], T], merge: Callable[[T, T], T]) -> T:
        parts = (assembly.labelled(self.schema, *chunk) for chunk in self.chunks())
        return reduce(merge, map(compute, parts))

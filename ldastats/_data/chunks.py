"""Class statistics from data in parts, read once, whatever order classes and levels come in.

Each part gives every level that it holds a dummy of its own. A level that first appears later is
then only a column of zeros in the earlier parts, and contrasts are applied once, at the end.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from ldastats._core.limits import check_dense
from ldastats._core.moments import Moments, accumulate
from ldastats._core.rows import Rows
from ldastats._data import assembly, layout
from ldastats._data.alignment import Given, align
from ldastats._data.design import Design
from ldastats._data.doubts import check_class_limit, check_level_limit
from ldastats._data.formula import Plan, Variable
from ldastats._data.ids import FirstRows
from ldastats._data.intake import Attrition, Batch, MissingPolicy, check_finite, usable_rows
from ldastats._data.layout import Shape, factors_among
from ldastats._data.levels import Levels, locate
from ldastats._data.sample import IN_MEMORY, WHOLE_TABLE, Reread, Sample, fingerprint
from ldastats._data.schema import Schema, describe, no_predictors, no_rows
from ldastats._data.totals import ColumnSums
from ldastats._messages import listing
from ldastats.exceptions import InputError, LDAStatsError, Note, Option, UnavailableError

T = TypeVar("T")


@dataclass(frozen=True)
class Statistics:
    """The moments of some rows, with the labels of their classes and columns."""

    plan: Plan
    named: bool
    response: Variable
    classes: Levels
    shapes: tuple[Shape, ...]
    moments: Moments
    by_class: bool

    @property
    def design(self) -> Design:
        """The design that the moments are of."""
        return layout.lay_out(self.plan, self.shapes, self.named, saturated=True)

    def merge(self, other: "Statistics") -> "Statistics":
        """The statistics of both sets of rows together."""
        ours = {variable.name: place for place, variable in enumerate(self.plan.variables)}
        theirs = {variable.name: place for place, variable in enumerate(other.plan.variables)}
        if ours.keys() != theirs.keys():
            odd = sorted(ours.keys() ^ theirs.keys())
            raise InputError(
                f"Column {listing(odd)} is in some chunks and not in others.",
                "Give every chunk the same columns.",
                column=odd[0],
            )
        shapes = []
        for variable, shape in zip(self.plan.variables, self.shapes, strict=True):
            place = theirs[variable.name]
            _check_same_types(variable, other.plan.variables[place])
            shapes.append(_merge_shapes(variable.name, shape, other.shapes[place]))
        merged = replace(self, classes=self.classes.merge(other.classes), shapes=tuple(shapes))
        check_class_limit(merged.classes.used())
        return replace(
            merged, moments=self.moments_as_in(merged).merge(other.moments_as_in(merged))
        )

    def moments_as_in(self, wider: "Statistics") -> Moments:
        """These moments, with the classes and columns of `wider`."""
        moments = self.moments
        if self.plan.variables != wider.plan.variables or factors_among(wider.shapes):
            moments = moments.columns(_coding(self.design, wider.design))
        ours, theirs = self.classes.used().labels, wider.classes.used().labels
        return moments if ours == theirs else moments.classes(locate(theirs, ours), self.by_class)


def _check_same_types(ours: Variable, theirs: Variable) -> None:
    if ours.expression != theirs.expression:
        raise InputError(
            f"The columns of the formula's {ours.name} have other types or levels in some chunks.",
            f"Give {listing(ours.inputs)} one type throughout.",
            column=ours.inputs[0],
        )


def _merge_shapes(name: str, ours: Shape, theirs: Shape) -> Shape:
    factors = factors_among([ours, theirs])
    if len(factors) == 1:
        raise InputError(
            f"Column {name!r} holds numbers in one chunk and text in another, such as "
            f"{listing(factors[0].labels[:3])}.",
            "Correct those cells, or give it one type throughout.",
            column=name,
        )
    if not factors:
        return ours
    merged = factors[0].merge(factors[1])
    check_level_limit(merged.used())
    return merged


def _coding(source: Design, target: Design) -> sparse.csr_array:
    """The matrix that takes a saturated design's columns to another design's."""
    numbers = {variable.name: number for number, variable in enumerate(target.variables)}
    columns_of_term: dict[frozenset[int], list[int]] = {}
    for position, parts in enumerate(target.columns):
        term = frozenset(part.variable for part in parts)
        columns_of_term.setdefault(term, []).append(position)
    new_places = [
        np.arange(len(variable.suffixes))
        if variable.levels is None
        else locate(variable.levels, target.variables[numbers[variable.name]].levels or ())
        for variable in source.variables
    ]
    coding = sparse.lil_array((len(source.columns), len(target.columns)))
    for row, parts in enumerate(source.columns):
        # For each variable of the term, the level or column that this one stands for.
        places = {
            numbers[source.variables[part.variable].name]: new_places[part.variable][part.column]
            for part in parts
        }
        if min(places.values()) < 0:  # a level that was declared and never seen
            continue
        for position in columns_of_term.get(frozenset(places), []):
            value = 1.0
            for number, column, full in target.columns[position]:
                contrasts = target.variables[number].coding
                if full or contrasts is None:
                    value *= places[number] == column
                else:
                    value *= contrasts[places[number], column]
            if value:
                coding[row, position] = value
    return coding.tocsr()


@dataclass(frozen=True)
class Tally:
    """Statistics so far, if any row was usable, and a count of the rows that were not.

    `first_rows` and `totals` hold a few of the rows, in which `finish` looks for ids and totals.
    """

    statistics: Statistics | None = None
    attrition: Attrition = field(default_factory=Attrition)
    first_rows: FirstRows | None = None
    totals: ColumnSums | None = None

    def merge(self, other: "Tally") -> "Tally":
        """The tally of both sets of rows together."""
        attrition = self.attrition.merge(other.attrition)
        if self.statistics is None or other.statistics is None:
            return replace(self if self.statistics else other, attrition=attrition)
        return Tally(
            self.statistics.merge(other.statistics),
            attrition,
            self.first_rows and other.first_rows and self.first_rows.merge(other.first_rows),
            self.totals and other.totals and self.totals.merge(other.totals),
        )


def tally(
    chunk: Sequence[object],
    missing: MissingPolicy,
    by_class: bool,
    plan: Plan | None = None,
    *,
    keeps_rows: bool = False,
) -> Tally:
    """Summarise one (endog, exog) or (endog, exog, freq_weights).

    Only with `keeps_rows` does the tally hold the few rows that show ids and totals.
    """
    aligned = align(Given(*chunk))  # type: ignore[arg-type]
    batch = usable_rows(aligned, missing, plan)
    if not len(batch.frame):
        return Tally(None, batch.attrition)
    classes = batch.response.levels.used()
    check_class_limit(classes)
    if not batch.frame.shape[1]:
        raise no_predictors()
    plan, shapes, x = _saturated_rows(batch, plan or Plan.of_columns(list(batch.frame.columns)))
    if by_class:
        check_dense("A covariance for each class", x.shape[1], len(classes.labels))
    codes = batch.response.recode(classes.labels)
    statistics = Statistics(
        plan=plan,
        named=aligned.named,
        response=batch.response_variable,
        classes=batch.response.levels,
        shapes=shapes,
        moments=accumulate(x, codes, len(classes.labels), batch.weights, by_class),
        by_class=by_class,
    )
    if not keeps_rows:
        return Tally(statistics, batch.attrition)
    totals = ColumnSums.of(aligned, batch, statistics.moments)
    return Tally(statistics, batch.attrition, FirstRows.of(batch, plan), totals)


def _saturated_rows(batch: Batch, plan: Plan) -> tuple[Plan, tuple[Shape, ...], Rows]:
    """The predictors of one part, with a dummy for every level that it holds."""
    frame = batch.frame
    if batch.scanned is not None:
        check_finite(*batch.scanned, list(frame.columns), frame.index)
        return plan, (1,) * frame.shape[1], batch.scanned.x
    plan, values = layout.learned(plan, frame, batch.weights)
    shapes = tuple(map(layout.shape_of, values))
    for levels in factors_among(shapes):
        check_level_limit(levels)
    for variable in (*plan.variables, batch.response_variable):
        _check_streamable(variable, plan, frame)
    if not plan.variables:
        raise no_predictors()
    design = layout.lay_out(plan, shapes, True, len(frame), saturated=True)
    x = design.build(values, frame.index)
    check_finite(x, fingerprint(x), design.names, frame.index)
    return plan, shapes, x


def _check_streamable(variable: Variable, plan: Plan, frame: pd.DataFrame) -> None:
    if variable.learns or not variable.is_rowwise(frame, plan.context):
        raise UnavailableError(
            f"The formula's {variable.name} needs every row at once, and these data come in parts.",
            ("Compute that column first, or fit the model with ", WHOLE_TABLE, "."),
            column=variable.inputs[0],
        )


def read_once(
    chunks: Iterable[Sequence[object]], missing: MissingPolicy, by_class: bool, plan: Plan | None
) -> Tally:
    """The tally of all the chunks."""
    total = Tally()
    weighted = set()
    for number, chunk in enumerate(chunks, 1):
        if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
            raise InputError(
                f"Chunk {number} is a {type(chunk).__name__}.", "Make each an (endog, exog) pair."
            )
        weighted.add(len(chunk) == 3 and chunk[2] is not None)
        if len(weighted) > 1:
            raise InputError(
                (f"Only one of chunks 1 and {number} has ", Option("freq_weights"), "."),
                "Give them to all, or to none.",
            )
        try:
            total = total.merge(tally(chunk, missing, by_class, plan, keeps_rows=True))
        except LDAStatsError as error:
            raise type(error)(error.note.after(f"In chunk {number}:")) from None
    return total


def finish(
    total: Tally, missing: MissingPolicy, check_totals: bool = True
) -> tuple[Schema, Moments]:
    """Apply contrasts, drop any constant column, and check the whole."""
    statistics = total.statistics
    if statistics is None:
        raise no_rows(total.attrition.dropped)
    plan = statistics.plan
    moments = statistics.moments
    shapes = [layout.settled(shape) for shape in statistics.shapes]
    factors = factors_among(shapes)
    if factors or plan.formula:
        design = layout.lay_out(plan, shapes, statistics.named)
        moments = moments.columns(_coding(statistics.design, design))
    else:
        design = Design(plan.inputs, plan.inputs, statistics.named)
    # As in memory, a formula's columns are all meant.
    if not plan.formula and (design.named or not factors):
        design, moments = _without_constant(design, moments)
    schema = describe(
        statistics.response,
        statistics.classes,
        moments.counts,
        design,
        factors,
        missing,
        total.attrition,
        plan.notes,
    )
    if check_totals and total.totals is not None:
        total.totals.check()
    if total.first_rows is not None:
        total.first_rows.check()
    return schema, moments


def _without_constant(design: Design, moments: Moments) -> tuple[Design, Moments]:
    is_ones = (moments.means == 1).all(axis=0) & ~moments.within.any(axis=0)
    for position in assembly.constant_candidates(design.names, design.named):
        if is_ones[position]:
            keep = np.delete(np.arange(len(is_ones)), position)
            names, columns = assembly.without_constant(design.names, design.named, position)
            columns = design.layout if design.named else columns
            design = replace(design.select(keep.tolist()), names=names, layout=columns)
            return design, moments.columns(sparse.eye_array(len(is_ones), format="csc")[:, keep])
    return design, moments


class Rereadable(Reread):
    """Chunks that can be produced again, such as those of a file."""

    def __init__(
        self,
        schema: Schema,
        statistics: Moments | None,
        chunks: Callable[[], Iterable[Sequence[object]]],
    ) -> None:
        super().__init__(Note("these data are read in parts.", IN_MEMORY), statistics)
        self.schema = schema
        self.chunks = chunks

    def each_part(self, compute: Callable[[Sample], T], merge: Callable[[T, T], T]) -> T:
        parts = (assembly.labelled(self.schema, Given(*chunk)) for chunk in self.chunks())  # type: ignore[arg-type]
        return reduce(merge, map(compute, parts))

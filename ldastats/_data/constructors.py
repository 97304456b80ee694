"""The ways in for training data. Each gives a `Schema`, and a `Source` of the rows.

`statistics` is what the model is fitted from: "pooled", "by class", or None for the rows.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ldastats._core.limits import TooLarge
from ldastats._data import alignment, assembly, chunks
from ldastats._data.alignment import Aligned, Given, align
from ldastats._data.containers import as_frame, is_lazy
from ldastats._data.formula import Plan, parse
from ldastats._data.formula.variable import Context
from ldastats._data.intake import MissingPolicy
from ldastats._data.sample import OR_NEW_ROWS, Source
from ldastats._data.schema import Schema
from ldastats._progress import each_with_progress
from ldastats.exceptions import InputError, Note, Option

Chunks = Iterable[Sequence[object]]


@dataclass(frozen=True)
class FormulaRequest:
    """A formula, the caller's names, and any subset of the rows."""

    formula: str
    context: Context
    subset: object = None

    def plan(self, columns: Sequence[str], reserved: Sequence[str]) -> Plan:
        """The plan for data that have these columns. `.` leaves out the `reserved` ones."""
        return parse(self.formula, columns, self.context, reserved)


def _in_memory(
    aligned: Aligned,
    missing: MissingPolicy,
    statistics: str | None,
    plan: Plan | None,
    *,
    check_totals: bool,
) -> tuple[Schema, Source]:
    schema, sample = assembly.prepare(aligned, missing, plan, check_totals)
    if statistics != "pooled":
        return schema, sample
    try:
        return schema, sample.with_statistics()
    except TooLarge:  # which the fit then says
        return schema, sample


def _check_no_filling(missing: MissingPolicy) -> None:
    if missing == "mean":
        problem = (Option("missing", "mean"), " needs every row at once, to fill each fold anew.")
        raise InputError(problem, "Pass a DataFrame in memory.")


def _without_group_column(given: Given, aligned: Aligned) -> Aligned:
    """A column of `exog` that gives the groups is no predictor, just as `.` leaves it out."""
    only_groups = Given(None, given.exog, groups=given.groups)
    names = alignment.columns_given_as_partners(only_groups, aligned)
    return replace(aligned, frame=aligned.frame.drop(columns=names)) if names else aligned


def from_columns(
    given: Given,
    missing: MissingPolicy,
    statistics: str | None,
    plan: Plan | None = None,
    *,
    check_totals: bool,
) -> tuple[Schema, Source]:
    """Data in memory or in Dask. With a `plan`, the response is among the columns of `exog`."""
    if not any(map(is_lazy, given)):
        aligned = align(given)
        if plan is None:
            aligned = _without_group_column(given, aligned)
        return _in_memory(aligned, missing, statistics, plan, check_totals=check_totals)
    if given.groups is not None:
        raise InputError(
            (Option("groups"), " needs rows in memory."), "Call .compute() on the Dask data first."
        )
    _check_no_filling(missing)
    from ldastats._data import partitions  # Dask is optional

    return partitions.prepare(given, missing, statistics == "by class", plan, check_totals)


def from_formula(
    request: FormulaRequest,
    given: Given,
    missing: MissingPolicy,
    statistics: str | None,
    *,
    check_totals: bool,
) -> tuple[Schema, Source]:
    """Data that a formula describes."""
    if any(map(is_lazy, given)):
        plan = _plan_for_dask(request, given)
        return from_columns(given, missing, statistics, plan, check_totals=check_totals)
    aligned = align(given, as_frame(given.exog, "data"))
    reserved = alignment.columns_given_as_partners(given, aligned)
    plan = request.plan(list(aligned.frame.columns), reserved)
    alignment.check_not_partners(plan.unnamed, aligned)
    if request.subset is not None:
        positions = alignment.subset_positions(request.subset, aligned.frame)
        note = Note(f"The subset has {len(positions):,} of {len(aligned.frame):,} rows.")
        plan = replace(plan, notes=(*plan.notes, note))
        aligned = aligned.take(positions)
    return _in_memory(
        replace(aligned, named=True), missing, statistics, plan, check_totals=check_totals
    )


def _plan_for_dask(request: FormulaRequest, given: Given) -> Plan:
    from ldastats._data import partitions  # Dask is optional

    if request.subset is not None:
        raise InputError(
            (Option("subset"), " needs rows in memory."), "Filter the Dask DataFrame instead."
        )
    columns = getattr(given.exog, "columns", None)
    if not is_lazy(given.exog) or columns is None:
        raise InputError("A formula on Dask data needs a Dask DataFrame, with any weights in it.")
    return request.plan(list(map(str, columns)), partitions.columns_given_as_partners(given))


def from_chunks(
    parts: Chunks, missing: MissingPolicy, statistics: str | None, *, check_totals: bool
) -> tuple[Schema, Source]:
    """Parts that can be read only once."""
    _check_no_filling(missing)
    total = chunks.read_once(
        each_with_progress(parts, "Chunks"), missing, statistics == "by class", None
    )
    schema, moments = chunks.finish(total, missing, check_totals)
    return schema, Source(Note("from_chunks keeps none.", OR_NEW_ROWS), moments)


def from_rereadable(
    parts: Callable[[], Chunks],
    missing: MissingPolicy,
    statistics: str | None,
    plan: Plan,
    *,
    check_totals: bool,
) -> tuple[Schema, Source]:
    """Parts that can be produced again, such as those of a file."""
    total = chunks.read_once(parts(), missing, statistics == "by class", plan)
    schema, moments = chunks.finish(total, missing, check_totals)
    return schema, chunks.Rereadable(schema, moments, parts)

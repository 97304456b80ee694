"""Dask arrays and DataFrames, reduced partition by partition on the current scheduler."""

from collections.abc import Callable, Sequence, Sized
from functools import partial, reduce
from typing import TypeAlias, TypeVar, cast

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.base import get_scheduler, tokenize
from dask.callbacks import Callback
from dask.delayed import Delayed
from dask.utils import key_split

from ldastats._core.moments import Moments
from ldastats._data import assembly, chunks
from ldastats._data.alignment import Given
from ldastats._data.columns import check_columns
from ldastats._data.containers import as_frame, is_lazy
from ldastats._data.formula import Plan
from ldastats._data.intake import MissingPolicy
from ldastats._data.sample import Labelled, Reread, Sample
from ldastats._data.schema import Schema
from ldastats._messages import listing
from ldastats._progress import is_watched, progress
from ldastats.exceptions import InputError, Note, Option

T = TypeVar("T")
Collection: TypeAlias = da.Array | dd.DataFrame | dd.Series
# The fields of a `Given` for one partition: each is delayed, a column's name, or None.
Parts: TypeAlias = list[tuple[Delayed | str | None, ...]]

_FAN_IN = 8


def _delayed(data: Collection, optimize: bool) -> list[Delayed]:
    if not isinstance(data, da.Array):
        return list(data.to_delayed(optimize_graph=optimize))
    whole_rows = data.rechunk({1: -1}) if data.ndim == 2 else data
    return list(whole_rows.to_delayed(optimize_graph=optimize).ravel())


def _has_known_length(data: object) -> bool:
    return isinstance(data, da.Array) and not np.isnan(data.shape[0])


def _numbered(block: np.ndarray, start: int) -> pd.DataFrame:
    return pd.DataFrame(block, index=pd.RangeIndex(start, start + len(block)), copy=False)


def _frames(exog: Collection, optimize: bool) -> list[Delayed]:
    """Partitions. An array's become DataFrames that number their rows, where Dask knows how."""
    parts = _delayed(exog, optimize)
    if not _has_known_length(exog):
        return parts
    starts = np.cumsum([0, *exog.chunks[0][:-1]]).tolist()
    return [dask.delayed(_numbered)(part, start) for part, start in zip(parts, starts, strict=True)]


def split(given: Given, needed: Sequence[str] | None = None) -> Parts:
    """The rows of each partition, with their partners. `needed` is all that is read of `exog`."""
    collections = {
        option: data for option, data in given.partners.items() if not isinstance(data, str)
    }
    if not all(map(is_lazy, (given.exog, *collections.values()))):
        raise InputError(
            "Some of the data are Dask collections, and some are not.",
            "They must all be Dask, or none of them: use dask.dataframe.from_pandas, "
            "dask.array.from_array or .compute().",
        )
    exog = cast("Collection", given.exog)
    if needed is not None and isinstance(exog, dd.DataFrame):
        wanted = [*needed, *(name for name in given.partners.values() if isinstance(name, str))]
        check_columns(wanted, map(str, exog.columns))
        exog = exog[[name for name in exog.columns if str(name) in wanted]]
    # Dask optimises each collection alone, and may then shuffle or partition each differently.
    # Left as they are, the columns of one frame share the tasks that put its rows in order.
    optimize = not collections
    columns: dict[str, Sequence[Delayed]] = {"exog": _frames(exog, optimize)}
    for option, data in collections.items():
        columns[option] = _alongside(cast("Collection", data), option, exog, len(columns["exog"]))
        if isinstance(data, da.Array) or isinstance(exog, da.Array):
            _check_same_shuffles(columns[option][0], columns["exog"][0], option)
    count = len(columns["exog"])
    fields = [columns.get(option, [getattr(given, option)] * count) for option in Given._fields]
    return list(zip(*fields, strict=True))


def _alongside(data: Collection, option: str, exog: Collection, count: int) -> list[Delayed]:
    if _has_known_length(data) and _has_known_length(exog):
        if len(data) != len(exog):
            raise InputError(
                (Option(option), f" has {len(data):,} rows and exog has {len(exog):,}."),
                "They must describe the same rows.",
            )
        data = data.rechunk({0: exog.chunks[0]})
    parts = _delayed(data, optimize=False)
    if len(parts) != count:
        raise InputError(
            (Option(option), f" has {len(parts)} partitions and exog has {count}."),
            "Take both from one DataFrame, or repartition one to match.",
        )
    return parts


def _shuffles(part: Delayed) -> set[object]:
    """The tasks that put rows in an order of their own each time that they run."""
    return {key for key in part.dask if key_split(key) == "diskshuffle"}


def _check_same_shuffles(partner: Delayed, exog: Delayed, option: str) -> None:
    """An array has no row labels to check, and Dask optimised its frame when it was made."""
    if _shuffles(partner) != _shuffles(exog):
        raise InputError(
            (
                "Dask would shuffle ",
                Option(option),
                " and exog separately, so their rows cannot be paired.",
            ),
            "Pass the columns of the Dask DataFrame themselves, without .values or to_dask_array.",
        )


def _is_column_of(frame: dd.DataFrame, column: dd.Series) -> bool:
    return column.name in frame.columns and tokenize(column) == tokenize(frame[column.name])


def columns_given_as_partners(given: Given) -> list[str]:
    """The columns of the data that are the weights themselves, by name or as `data[name]`."""
    frame = cast("dd.DataFrame", given.exog)
    names = []
    for data in given.partners.values():
        if isinstance(data, str):
            names.append(data)
        elif isinstance(data, dd.Series) and _is_column_of(frame, data):
            names.append(str(data.name))
    return names


def _merged(parts: Sequence[Delayed], merge: Callable[[T, T], T]) -> T:
    """Merge in a fixed tree, so that the result does not depend on scheduling or retries."""
    merged = parts
    while len(merged) > 1:
        groups = [merged[start : start + _FAN_IN] for start in range(0, len(merged), _FAN_IN)]
        merged = [dask.delayed(partial(reduce, merge))(group) for group in groups]
    if is_watched():
        return cast(T, _computed_with_progress(merged[0], parts))
    return merged[0].compute()


def _computed_with_progress(total: Delayed, parts: Sequence[Delayed]) -> object:
    """A cluster reports on futures, and Dask's own schedulers call back after each task."""
    client = getattr(get_scheduler(), "__self__", None)
    if client is None:
        with progress("Dask tasks") as advance, Callback(posttask=lambda *task: advance(1)):
            return total.compute()
    from distributed import as_completed  # it is installed, since there is a client

    *futures, result = client.compute([*parts, total])
    with progress("Partitions", len(parts)) as advance:
        for _ in as_completed(futures):
            advance(1)
    return result.result()


def _tally(
    part: Sequence[object], missing: MissingPolicy, by_class: bool, plan: Plan | None
) -> chunks.Tally:
    columns = (data for data in part if isinstance(data, Sized) and not isinstance(data, str))
    sizes = sorted({len(column) for column in columns})
    if len(sizes) > 1:
        raise InputError(
            f"Partitions that should match have {listing(sizes)} rows, so their rows cannot be "
            "paired.",
            "Pass the columns of one Dask DataFrame themselves, without .values or to_dask_array.",
        )
    return chunks.tally(part, missing, by_class, plan, keeps_rows=True)


def prepare(
    given: Given, missing: MissingPolicy, by_class: bool, plan: Plan | None, check_totals: bool
) -> tuple[Schema, "Partitions"]:
    """Check training data that are in Dask, and take their statistics."""
    parts = split(given, None if plan is None else plan.all_inputs)
    tally = dask.delayed(partial(_tally, missing=missing, by_class=by_class, plan=plan))
    total = _merged([tally(part) for part in parts], chunks.Tally.merge)
    schema, moments = chunks.finish(total, missing, check_totals)
    return schema, Partitions(schema, moments, parts)


def _on_part(schema: Schema, compute: Callable[[Sample], T], part: tuple[object, ...]) -> T:
    return compute(assembly.labelled(schema, Given(*part)))  # type: ignore[arg-type]


class Partitions(Reread):
    """Rows that stay in Dask."""

    parts: Parts

    def __init__(self, schema: Schema, statistics: Moments | None, parts: Parts) -> None:
        reason = Note("these data are in Dask.", "Fit the model on .compute(), or on a sample.")
        super().__init__(reason, statistics)
        self.schema = schema
        self.parts = parts

    def _tasks(self, compute: Callable[[Sample], object]) -> list[Delayed]:
        task = dask.delayed(partial(_on_part, self.schema, compute))
        return [task(part) for part in self.parts]

    def each_part(self, compute: Callable[[Sample], T], merge: Callable[[T, T], T]) -> T:
        return _merged(self._tasks(compute), merge)

    def map(self, purpose: str, compute: Callable[[Sample], Labelled]) -> Labelled:
        x = np.zeros((0, len(self.schema.design.names)))
        no_rows = Sample(x, np.zeros(0, int), len(self.schema.classes), pd.RangeIndex(0))
        return dd.from_delayed(self._tasks(compute), meta=compute(no_rows), verify_meta=False)


def map_rows(rows: object, compute: Callable[[pd.DataFrame], Labelled]) -> Labelled:
    """Apply a row-by-row function lazily, as a Dask DataFrame or Series."""
    exog: Collection = cast("Collection", rows)
    if isinstance(exog, da.Array):
        meta = compute(np.zeros((0, *exog.shape[1:])))
        parts = [dask.delayed(compute)(frame) for frame in _frames(exog, optimize=True)]
        return dd.from_delayed(parts, meta=meta, verify_meta=False)
    meta = compute(as_frame(dd.utils.make_meta(exog)))
    return exog.map_partitions(compute, meta=meta, enforce_metadata=False)

"""Dask arrays and DataFrames, reduced partition by partition on the current scheduler."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd

from ldastats._core.moments import Moments
from ldastats._data import assembly, chunks
from ldastats._data.design import Design
from ldastats._data.formula import Plan
from ldastats._data.frames import as_frame, is_lazy
from ldastats._data.sample import Reread, Sample, Schema
from ldastats.exceptions import InputError

T = TypeVar("T")

_FAN_IN = 8


def _parts(data: Any) -> list[Any]:
    if isinstance(data, da.Array):
        whole_rows = data.rechunk({1: -1}) if data.ndim == 2 else data
        return list(whole_rows.to_delayed().ravel())
    return list(data.to_delayed())


def _indexed(block: Any, start: int) -> pd.DataFrame:
    return pd.DataFrame(block, index=pd.RangeIndex(start, start + len(block)), copy=False)


def _frames(exog: Any) -> list[Any]:
    """Partitions; an array's become DataFrames that number their rows, where Dask knows how."""
    parts = _parts(exog)
    if not isinstance(exog, da.Array) or np.isnan(exog.shape[0]):
        return parts
    starts = np.cumsum([0, *exog.chunks[0][:-1]]).tolist()
    return [dask.delayed(_indexed)(part, at) for part, at in zip(parts, starts, strict=True)]


def split(endog: Any, exog: Any, weights: Any) -> list[chunks.Chunk]:
    """Delayed (endog, exog, freq_weights) for each partition."""
    if not all(is_lazy(data) for data in (endog, exog, weights) if data is not None):
        raise InputError(
            "endog, exog and freq_weights must all be Dask collections, or none of them: use "
            "dask.dataframe.from_pandas, dask.array.from_array or .compute()."
        )
    frames = _frames(exog)

    def alongside(data: Any, what: str) -> list[Any]:
        if data is None:
            return [None] * len(frames)
        if isinstance(data, da.Array) and isinstance(exog, da.Array) and len_known(data, exog):
            if len(data) != len(exog):
                raise InputError(f"{what} has {len(data):,} rows and exog has {len(exog):,}.")
            data = data.rechunk({0: exog.chunks[0]})
        parts = _parts(data)
        if len(parts) != len(frames):
            raise InputError(
                f"{what} has {len(parts)} partitions and exog has {len(frames)}: take both from "
                "one DataFrame, or repartition one to match."
            )
        return parts

    def len_known(*arrays: Any) -> bool:
        return not any(np.isnan(array.shape[0]) for array in arrays)

    others = alongside(endog, "endog"), alongside(weights, "freq_weights")
    return list(zip(others[0], frames, others[1], strict=True))


def _tree(parts: Sequence[Any], merge: Callable[[T, T], T]) -> T:
    """Merge in a fixed tree, so that the result does not depend on scheduling or retries."""
    while len(parts) > 1:
        groups = (parts[at : at + _FAN_IN] for at in range(0, len(parts), _FAN_IN))
        parts = [dask.delayed(partial(reduce, merge))(group) for group in groups]
    return parts[0].compute()


def prepare(
    parts: list[chunks.Chunk], missing: str, by_class: bool, plan: Plan | None
) -> tuple[Schema, "Partitions"]:
    tally = dask.delayed(partial(chunks.tally, missing=missing, by_class=by_class, plan=plan))
    total = _tree([tally(part) for part in parts], chunks.Tally.merge)
    schema, moments = chunks.finish(total, missing)
    return schema, Partitions(schema, moments, parts)


def _on_chunk(schema: Schema, compute: Callable[[Sample], T], chunk: chunks.Chunk) -> T:
    return compute(assembly.labelled(schema, *chunk))


class Partitions(Reread):
    """Training rows that stay in Dask."""

    def __init__(self, schema: Schema, moments: Moments | None, parts: list[chunks.Chunk]) -> None:
        super().__init__("these data are in Dask. Fit on .compute(), or a sample, for it.", moments)
        self.schema, self.parts = schema, parts

    def _each(self, compute: Callable[[Sample], Any]) -> list[Any]:
        task = dask.delayed(partial(_on_chunk, self.schema, compute))
        return [task(part) for part in self.parts]

    def _pass(self, compute: Callable[[Sample], T], merge: Callable[[T, T], T]) -> T:
        return _tree(self._each(compute), merge)

    def map(self, purpose: str, compute: Callable[[Sample], Any]) -> Any:
        schema = self.schema
        x, codes = np.zeros((0, len(schema.design.names))), np.zeros(0, int)
        meta = compute(Sample(x, codes, len(schema.classes), pd.RangeIndex(0)))
        return dd.from_delayed(self._each(compute), meta=meta, verify_meta=False)

    def select(self, design: Design, keep: list[int]) -> "Partitions":
        moments = super().select(design, keep).moments()
        return Partitions(replace(self.schema, design=design), moments, self.parts)


def map_rows(exog: Any, compute: Callable[[Any], Any]) -> Any:
    """Apply a row-by-row function lazily, as a Dask DataFrame or Series."""
    if isinstance(exog, da.Array):
        meta = compute(np.zeros((0, *exog.shape[1:])))
        parts = [dask.delayed(compute)(frame) for frame in _frames(exog)]
        return dd.from_delayed(parts, meta=meta, verify_meta=False)
    return exog.map_partitions(compute, meta=compute(as_frame(exog._meta)), enforce_metadata=False)

"""The training rows of a pickle, as plain arrays and pandas objects."""

from typing import cast

import pandas as pd

from ldastats._data.filling import Gaps
from ldastats._data.groups import Groups
from ldastats._data.sample import Reread, Sample, Source
from ldastats._data.schema import Schema
from ldastats._io.records.fields import Fields, Record
from ldastats._io.records.notes import note_record, read_note
from ldastats._io.records.numerics import moments_record, read_moments


def source_record(source: Source) -> Record:
    """The record of a model's rows, or of whatever it has in their place."""
    if isinstance(source, Sample):
        return {
            "kind": "memory",
            "x": source.sample("A pickle").x[:],
            "codes": source.codes,
            "index": source.index,
            "weights": source.weights,
            "dropped": source.dropped,
            "raw": source.raw,
            "groups": source.groups and vars(source.groups),
            "unfilled": source.gaps and source.gaps.inputs,
        }
    statistics = None if source.statistics is None else moments_record(source.statistics)
    if isinstance(source, Reread) and source.parts is not None:
        return {"kind": "dask", "parts": source.parts, "statistics": statistics}
    return {"kind": "none", "reason": note_record(source.reason), "statistics": statistics}


def _read_groups(fields: Fields) -> Groups:
    return Groups(fields.array("codes", None).astype(int), fields.record["labels"])


def read_source(fields: Fields, schema: Schema) -> Source:
    """The inverse of `source_record`."""
    classes = len(schema.classes)
    predictors = len(schema.design.names)
    kind = fields.choice("kind", ("memory", "dask", "none"))
    if kind == "memory":
        x = fields.array("x", None, predictors)
        return Sample(
            x=x,
            codes=cast("pd.Series", fields.record["codes"]),
            k=classes,
            index=fields.record["index"],
            weights=fields.array("weights", len(x)) if fields.has("weights") else None,
            dropped=fields.record["dropped"],
            raw=fields.record["raw"],
            groups=_read_groups(fields.part("groups")) if fields.has("groups") else None,
            gaps=Gaps(schema.design, fields.record["unfilled"]) if fields.has("unfilled") else None,
        )
    statistics = None
    if fields.has("statistics"):
        statistics = read_moments(fields.part("statistics"), classes, predictors)
    if kind == "none":
        return Source(read_note(fields.part("reason")), statistics)
    from ldastats._data.partitions import Partitions, Parts  # Dask is optional

    return Partitions(schema, statistics, cast("Parts", fields.record["parts"]))

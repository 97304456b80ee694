"""What a file says of its columns, carried in a frame's `attrs` from `read_data` to a model."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ldastats._data.alignment import Given
from ldastats._data.reading import Reading
from ldastats._data.schema import Schema
from ldastats.exceptions import InputError, Option

LABELS = "variable_labels"
_LABELS_OF_PANDAS = "column_names_to_labels"  # as `pd.read_spss` has them
_READING = "ldastats reading"
_WEIGHTS = "ldastats weights"


def attached(frame: pd.DataFrame, reading: Reading, weights: str | None) -> pd.DataFrame:
    """The frame, with plain values in its `attrs`, which pandas keeps through most operations."""
    frame.attrs[LABELS] = dict(reading.variable_labels)
    frame.attrs[_READING] = replace(reading, variable_labels=()).to_record()
    if weights is not None:
        frame.attrs[_WEIGHTS] = weights
    return frame


def _attrs(table: object) -> Mapping[object, object]:
    return table.attrs if isinstance(table, pd.DataFrame | pd.Series) else {}


def with_stored_weights(given: Given) -> Given:
    """The data with the weights that their file has, unless they have others."""
    name = _attrs(given.exog).get(_WEIGHTS)
    if name is None or given.freq_weights is not None:
        return given
    if given.endog is not None or name not in getattr(given.exog, "columns", ()):
        raise InputError(
            f"These rows are from a file that is weighted by {name!r}.",
            ("Pass that column as ", Option("freq_weights"), ", or read it with no_weights=True."),
        )
    return given._replace(freq_weights=name)


def remembered(schema: Schema, given: Given) -> Schema:
    """The schema, with whatever the data's `attrs` say of the model's own columns."""
    attrs = {**_attrs(given.endog), **_attrs(given.exog)}
    if not attrs:
        return schema
    record, labels = attrs.get(_READING), attrs.get(LABELS) or attrs.get(_LABELS_OF_PANDAS)
    reading = Reading.from_record(record) if isinstance(record, Mapping) else Reading()
    if isinstance(labels, Mapping):
        pairs = tuple((str(name), str(label)) for name, label in labels.items() if label)
        reading = replace(reading, variable_labels=pairs)
    groups = () if schema.grouping is None else (schema.grouping.name,)
    return replace(schema, reading=reading.of_columns({*schema.columns, *groups}))

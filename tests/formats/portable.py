"""Pickles that open under any pandas, so that those of a release can be kept.

All that ldastats puts in a pickle is written as usual. Only pandas' own objects, whose insides
change between its versions, are written as calls of its public constructors.
"""

import io
import pickle

import numpy as np
import pandas as pd


def values(cells, dtype):
    return pd.Series(cells, dtype=dtype).array


def index(cells, name):
    return pd.Index(cells, name=name, tupleize_cols=False)


def frame(cells, rows, columns, attrs):
    made = pd.DataFrame(dict(enumerate(cells)), index=range(len(rows)))
    made.index, made.columns, made.attrs = rows, columns, attrs
    return made


def series(cells, rows, name, attrs):
    made = pd.Series(cells, index=rows, name=name)
    made.attrs = attrs
    return made


def _cells(column):
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


class _Pickler(pickle.Pickler):
    def reducer_override(self, value):
        match value:
            case pd.DataFrame():
                cells = [_cells(column) for _, column in value.items()]
                return frame, (cells, value.index, value.columns, value.attrs)
            case pd.Series():
                return series, (_cells(value), value.index, value.name, value.attrs)
            case pd.RangeIndex():
                bounds = value.start, value.stop, value.step
                return pd.RangeIndex, (*bounds, None, False, value.name)
            case pd.MultiIndex():
                return pd.MultiIndex, (list(value.levels), list(value.codes), None, [*value.names])
            case pd.Index():
                return index, (_cells(value), value.name)
            case pd.Categorical():
                return pd.Categorical, (np.asarray(value), value.categories, value.ordered)
            case pd.CategoricalDtype():
                return pd.CategoricalDtype, (value.categories, value.ordered)
            case pd.api.extensions.ExtensionArray():
                return values, (list(value), None if value.dtype == "str" else str(value.dtype))
            case pd.Timestamp():
                return pd.Timestamp, (value.isoformat(),)
        return NotImplemented


def dumps(subject):
    stream = io.BytesIO()
    _Pickler(stream, protocol=4).dump(subject)
    return stream.getvalue()

"""Columns and expressions as values for R, and the matching of names across the two languages."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.formula.tree import Call, Column, Constant, Node
from ldastats._data.formula.values import r_text
from ldastats._data.levels import as_numbers, factorize, kind_of, locate
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.parity.engine.domain import days


def expression_payload(node: Node, columns: Mapping[str, str]) -> dict[str, object]:
    """An expression in R's functions, as values for R. `columns` has R's name for each of ours."""
    if isinstance(node, Column):
        return {"column": columns[node.name]}
    if isinstance(node, Constant) and isinstance(node.value, tuple):
        node = Call("c", tuple(map(Constant, node.value)))
    if isinstance(node, Constant) and isinstance(node.value, Mapping):
        node = Call("list", (), tuple((key, Constant(item)) for key, item in node.value.items()))
    if isinstance(node, Constant):
        return {"value": node.value}
    assert isinstance(node, Call)
    return {
        "call": node.function,
        "args": [expression_payload(child, columns) for child in node.children],
        "keys": ("",) * len(node.arguments) + tuple(name for name, _ in node.keywords),
    }


def kind_of_dates(column: pd.Series) -> str:
    """R's class for a column of dates: "POSIXct" if any has a time of day, and otherwise "Date"."""
    return "POSIXct" if np.nansum(days(column) % 1) else "Date"


def column_payload(column: pd.Series, kind: str = "", levels: Sequence[str] = ()) -> object:
    """A column as values for R.

    It gets the `kind` and the `levels` that an R model has for it, with R's spelling of those.
    Without a kind it stays numbers, truth values, an ordered factor or text.
    """
    column = column.infer_objects()
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if kind == "Date":
        return {"days": days(column)}
    if kind == "POSIXct":
        times = pd.to_datetime(column)
        zone = str(times.dt.tz or "UTC")
        seconds = (pd.to_datetime(times, utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
        return {"seconds": seconds.to_numpy(float), "zone": zone}
    if not kind:
        own_kind = {"number": "numeric", "logical": "logical", "text": "character"}
        kind = (
            "ordered"
            if is_categorical and column.cat.ordered
            else own_kind[kind_of(column.dropna())]
        )
    if kind in ("numeric", "integer"):
        numbers = as_numbers(column.astype(object) if is_categorical else column, str(column.name))
        return numbers.to_numpy(dtype=float, na_value=np.nan)
    factor = factorize(column, str(column.name))
    known = ("FALSE", "TRUE") if kind == "logical" else tuple(levels)
    places = locate(factor.levels.labels, known)
    strangers = [
        label for label, place in zip(factor.levels.labels, places, strict=True) if place < 0
    ]
    places[places < 0] = len(known) + np.arange(len(strangers))
    codes = np.append(places + 1.0, np.nan)[factor.codes]
    spelt = (*known, *(str(r_text(label)) for label in strangers))
    return {"codes": codes, "levels": spelt, "type": kind}


def _as_r_would_write(name: str) -> str:
    """A name as `read.csv` or `model.matrix` would write it."""
    name = re.sub(r"\[(?:T\.)?(True|False)\]", lambda match: match[1].upper(), name)
    name = re.sub(r"\[(?:T\.)?([^]]*)\](?=:|$)", r"\1", name)
    return re.sub(r"[^\w.]", ".", name.strip("`")).removeprefix("X") or "X"


def match_names(
    theirs: Iterable[str], ours: Iterable[str], rename: Mapping[str, str]
) -> dict[str, str]:
    """Our name for each of R's that we have. `rename` has R's name for some of ours."""
    names = list(ours)
    known = {
        re.sub(r"[^\w.]", ".", name).removeprefix("X"): name for name in names if name not in rename
    }
    known |= {_as_r_would_write(name): name for name in names if name not in rename}
    known |= {rename.get(name, name): name for name in names}
    return {
        name: known[key]
        for name in theirs
        for key in (_as_r_would_write(name), name)
        if key in known
    }


def match_by_values(
    theirs: Sequence[str], values: Array, matched: Mapping[str, str], ours: pd.DataFrame
) -> list[str]:
    """The languages name dummies and transforms differently, so those are known by their values."""
    names: list[str] = []
    for name, column in zip(theirs, values.T, strict=True):
        spare = (mine for mine in ours if mine not in (*matched.values(), *names))
        same = (
            mine for mine in spare if np.allclose(ours[mine], column, 1e-9, 1e-12, equal_nan=True)
        )
        names.append(matched.get(name) or next(same, name))
    return names


def places_of_labels(labels: Sequence[object], theirs: Sequence[str]) -> list[int]:
    """Where each class that the user's `labels` map to is among R's."""
    places: list[int] = locate(labels, theirs).tolist()
    if unknown := [label for label, place in zip(labels, places, strict=True) if place < 0]:
        raise InputError(
            (
                Option("labels"),
                f" maps to {listing(unknown)}, and R's classes are {listing(theirs)}.",
            ),
            "Map each of Python's labels to one of those.",
        )
    return places

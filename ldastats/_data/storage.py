"""Versioned JSON files, written atomically, that give floats back bit for bit."""

import dataclasses
import json
import math
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import numpy as np

from ldastats.exceptions import InputError


def encode(value: Any) -> Any:
    """JSON for dataclasses, arrays, tuples and non-finite floats. Other labels become text."""
    if dataclasses.is_dataclass(value):
        fields = {f.name: encode(getattr(value, f.name)) for f in dataclasses.fields(value)}
        return {"$type": type(value).__name__, **fields}
    if isinstance(value, np.ndarray):
        # The memory order is kept because BLAS rounds differently for each.
        order: Any = "F" if value.flags.f_contiguous and value.ndim > 1 else "C"
        flat = value.ravel(order).tolist()
        values = flat if np.isfinite(value).all() else encode(flat)
        return {
            "$array": value.dtype.kind,
            "shape": list(value.shape),
            "order": order,
            "values": values,
        }
    if isinstance(value, Mapping):
        if "$type" in value:
            return value
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: encode(item) for key, item in value.items()}
        return {"$pairs": [[encode(key), encode(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [encode(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return value if value is None or isinstance(value, str | int | float) else str(value)


def decode(value: Any, types: Mapping[str, type]) -> Any:
    """The inverse of `encode`. Lists become tuples, and only the given dataclasses are built."""
    if isinstance(value, list):
        return tuple(decode(item, types) for item in value)
    if not isinstance(value, dict):
        return value
    if "$float" in value:
        return float(value["$float"])
    if "$pairs" in value:
        return dict(decode(value["$pairs"], types))
    if "$array" in value:
        dtype = {"f": float, "i": np.int64, "b": bool}[value["$array"]]
        values = [v["$float"] if isinstance(v, dict) else v for v in value["values"]]
        return np.array(values, dtype=dtype).reshape(value["shape"], order=value["order"])
    fields = {key: decode(item, types) for key, item in value.items() if key != "$type"}
    return types[value["$type"]](**fields) if "$type" in value else fields


def _digest(content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def dumps(kind: str, version: int, content: Any) -> str:
    from ldastats import __version__

    content = encode(content)
    header = {"format": kind, "version": version, "ldastats": __version__}
    return json.dumps({**header, "sha256": _digest(content), "content": content}) + "\n"


def loads(
    data: bytes, name: str, kind: str, newest: int, types: Mapping[str, type], remedy: str
) -> Any:
    """The content of a file from `dumps`, or an error saying what is wrong with it."""
    damaged = f"{name} is damaged, cut short or not an {kind} file. {remedy}"
    try:
        record = json.loads(data)
        if record["format"] != kind:
            raise InputError(f"{name} is an {record['format']} file, not an {kind} file. {remedy}")
        if record["version"] > newest:
            raise InputError(
                f"{name} has format version {record['version']}, from a newer ldastats; this one "
                f"reads up to version {newest}. Upgrade ldastats."
            )
        content = decode(record["content"], types)
        intact = record["sha256"] == _digest(record["content"])
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, RecursionError):
        raise InputError(damaged) from None
    if not intact:
        raise InputError(f"{name} was edited or damaged: its checksum does not match. {remedy}")
    return content

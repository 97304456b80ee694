"""Data frames that R saved in .rds, .rda or .RData files, read without R."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from rdata import conversion, parser

from ldastats._io.files.source import Source
from ldastats._io.files.table import Table, numbered
from ldastats._messages import listing
from ldastats.exceptions import InputError


@dataclass(frozen=True)
class _Classed:
    """An R object that has a class, as it is stored."""

    value: object
    attributes: Mapping[str, np.ndarray]

    def inherits(self, name: str) -> bool:
        return name in list(self.attributes["class"])


class _KeepEveryClass(dict[str | bytes, Callable[..., _Classed]]):
    """rdata's table of constructors. Nothing is converted until it is known to be needed."""

    def get(self, name: str | bytes, default: object = None) -> Callable[..., _Classed]:
        return _Classed


class RTable(Table):
    """The data frame that --sheet names, or the only one in the file."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        frame = _read_frame(source)
        self.names = [str(name) for name in frame.attributes.get("names", ())]
        self._columns = frame.value if isinstance(frame.value, dict) else {}

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        yield numbered(pd.DataFrame({name: _column(self._columns[name], name) for name in names}))


def _read_frame(source: Source) -> _Classed:
    """The data frame to read. A workspace's other objects, which rdata may not know, are left."""
    extension = ".rds" if source.path.suffix.lower() == ".rds" else ".rda"
    with source.on_disk() as path:
        parsed = parser.parse_file(path, extension=extension)
    objects = _entries(parsed.object) or {"": parsed.object}
    frames = {name: stored for name, stored in objects.items() if _is_data_frame(stored)}
    frame: _Classed = conversion.convert(
        _chosen_frame(frames, source),
        constructor_dict=_KeepEveryClass(),
        default_encoding=source.options.encoding or parsed.extra.encoding or "utf-8",
        force_default_encoding=source.options.encoding is not None,
    )
    return frame


def _entries(pairs: parser.RObject | None) -> dict[str, parser.RObject]:
    """The entries of a pairlist, as R stores a workspace or an object's attributes."""
    entries = {}
    while pairs is not None and pairs.tag is not None and pairs.info.type.name == "LIST":
        name = str(conversion.convert(pairs.tag, default_encoding="utf-8"))
        entries[name], pairs = pairs.value
    return entries


def _is_data_frame(stored: parser.RObject) -> bool:
    """Whether an object inherits from data.frame, as a tibble or a data.table does."""
    classes = _entries(stored.attributes).get("class")
    if classes is None:
        return False
    return "data.frame" in list(conversion.convert(classes, default_encoding="utf-8"))


def _chosen_frame(frames: Mapping[str, parser.RObject], source: Source) -> parser.RObject:
    """The one that --sheet names, or the only one."""
    wanted = source.options.sheet
    if not frames:
        raise InputError(
            f"{source.name} holds no data frame.", "In R, save as.data.frame() of the data."
        )
    if wanted is None and len(frames) == 1:
        return next(iter(frames.values()))
    if wanted is None or wanted not in frames:
        raise InputError(
            f"{source.name} has the data frames {listing(frames)}: choose one with --sheet."
        )
    return frames[wanted]


def _column(stored: object, name: str) -> pd.Series:
    """One of R's vectors as a column."""
    if not isinstance(stored, _Classed):
        return _vector(stored, name)
    values = _vector(stored.value, name)
    if stored.inherits("factor"):
        numbered_levels = enumerate(stored.attributes["levels"], 1)
        levels = {code: str(level) for code, level in numbered_levels if level is not None}
        kind = pd.CategoricalDtype(list(levels.values()), ordered=stored.inherits("ordered"))
        return values.map(levels).astype(kind)
    if stored.inherits("Date"):
        return pd.to_datetime(values.astype(float), unit="D")
    if stored.inherits("POSIXct"):
        return pd.to_datetime(values.astype(float), unit="s", utc=True)
    if stored.inherits("integer64"):  # whole numbers in the bytes of doubles, the least being NA
        whole = values.to_numpy(np.float64).view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    return values


def _vector(stored: object, name: str) -> pd.Series:
    """A plain vector, or a matrix of one column such as scale() gives."""
    values = np.asanyarray(stored) if hasattr(stored, "shape") else None
    if values is None or values.ndim == 0 or values.size != len(values):
        raise InputError(
            f"Column {name!r} is a list or a matrix.",
            "Split it into plain columns in R, or leave it out with --exclude.",
            column=name,
        )
    is_missing = np.ma.getmaskarray(values).ravel()
    cells = np.ma.getdata(values).ravel()
    if cells.dtype.kind == "b":
        return pd.Series(pd.arrays.BooleanArray(cells, is_missing))
    if cells.dtype.kind == "i":
        return pd.Series(pd.arrays.IntegerArray(cells.astype(np.int64), is_missing))
    if cells.dtype.kind == "f":
        return pd.Series(cells.astype(np.float64))
    return pd.Series([str(cell) if isinstance(cell, str) else cell for cell in cells], dtype=object)

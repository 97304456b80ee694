"""The tables that R saved in .rds, .rda or .RData files: data frames, matrices and lists."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeAlias

import numpy as np
import pandas as pd
from rdata import conversion, parser

from ldastats._data.reading import Code
from ldastats._io.files.source import FileSource
from ldastats._io.files.table import FileTable, labels_of_codes, numbered
from ldastats._messages import listing
from ldastats.exceptions import InputError, Note

_VECTORS = ("LGL", "INT", "REAL", "STR")
_Members: TypeAlias = list[tuple[str, "StoredObject"]]


@dataclass(frozen=True)
class StoredObject:
    """An object as it is stored. Its text is in `encoding` if that `is_stated` or R marks none."""

    stored: parser.RObject
    encoding: str
    is_stated: bool

    @cached_property
    def attributes(self) -> dict[str, "StoredObject"]:
        """Its attributes by name."""
        return dict(self._pairs(self.stored.attributes))

    @property
    def is_workspace(self) -> bool:
        """Whether it is the named objects that save() writes."""
        return self.stored.info.type.name == "LIST"

    @property
    def is_list(self) -> bool:
        """Whether it is a list, as a data frame is."""
        return self.stored.info.type.name == "VEC"

    @property
    def is_vector(self) -> bool:
        """Whether it holds numbers, truth values or text, as a factor or a matrix does too."""
        return self.stored.info.type.name in _VECTORS

    def inherits(self, name: str) -> bool:
        """Whether it has this class."""
        return name in self.attribute("class")

    def attribute(self, name: str) -> list[str | float | None]:
        """The elements of an attribute, or none if it is absent or is no vector."""
        value = self.attributes.get(name)
        return value.elements().tolist() if value and value.is_vector else []

    def members(self) -> list[tuple[str, "StoredObject"]]:
        """The objects of a workspace or a list. One that has no name has its number."""
        if self.is_workspace:
            return self._pairs(self.stored)
        names = self.attribute("names") or [""] * len(self.stored.value)
        return [
            (str(name or number), replace(self, stored=stored))
            for number, (name, stored) in enumerate(zip(names, self.stored.value, strict=True), 1)
        ]

    def elements(self, which: slice = slice(None)) -> np.ndarray:
        """A vector's elements, column by column. NA is masked, NaN, or None among text."""
        if self.stored.info.type.name != "STR":
            return self.stored.value[which]
        return np.array([self._text(each) for each in self.stored.value[which]], dtype=object)

    def _text(self, stored: parser.RObject) -> str | None:
        text = conversion.convert_char(
            stored, default_encoding=self.encoding, force_default_encoding=self.is_stated
        )
        if isinstance(text, bytes):
            raise UnicodeError
        return text

    def _pairs(self, pairs: parser.RObject | None) -> list[tuple[str, "StoredObject"]]:
        """The entries of a pairlist, as R stores a workspace or an object's attributes."""
        entries = []
        while pairs is not None and pairs.tag is not None and pairs.info.type.name == "LIST":
            name = str(conversion.convert(pairs.tag, default_encoding=self.encoding))
            stored, pairs = pairs.value
            entries.append((name, replace(self, stored=stored)))
        return entries


def _deferred_text(state: parser.RObject) -> tuple[parser.RObjectInfo, list[parser.RObject]]:
    """The result of as.character(), which R stores as the numbers. rdata spells their NA out."""
    numbers, options = state.value
    values = np.ma.filled(np.ma.asarray(numbers.value, float), np.nan)
    plain = replace(state, value=(replace(numbers, value=values), options))
    info, texts = parser.DEFAULT_ALTREP_MAP[b"deferred_string"](plain)
    for text, value in zip(texts, values, strict=True):
        if np.isnan(value):
            text.value = None
        elif numbers.info.type.name == "INT":  # R writes 100000L in full
            text.value = b"%d" % value
    return info, texts


CONSTRUCTORS = {**parser.DEFAULT_ALTREP_MAP, b"deferred_string": _deferred_text}


def read_r_file(source: FileSource) -> StoredObject:
    """The object of an .rds file, or the workspace of any other."""
    extension = ".rds" if source.path.suffix.lower() == ".rds" else ".rda"
    with source.on_disk() as path:
        parsed = parser.parse_file(path, extension=extension, altrep_constructor_dict=CONSTRUCTORS)
    stated = source.options.encoding
    return StoredObject(
        parsed.object, stated or parsed.extra.encoding or "utf-8", stated is not None
    )


@dataclass(frozen=True)
class _Column:
    """A vector, or the column at one `place` of a matrix."""

    name: str
    value: StoredObject
    place: int | None = None


@dataclass(frozen=True)
class _Found:
    """Objects that have the same rows. The last name of the `path` is the table's own."""

    path: tuple[str, ...]
    members: _Members

    @property
    def names(self) -> list[str]:
        """What --sheet may call it, from `first` to `studies$first`."""
        return ["$".join(self.path[start:]) for start in reversed(range(len(self.path)))]


class RTable(FileTable):
    """The table that --sheet names, or the only one in the file."""

    def __init__(self, source: FileSource) -> None:
        super().__init__()
        found = _chosen(list(_tables_in(read_r_file(source), ())), source)
        columns = _columns_of(found.members)
        self.names = [column.name for column in columns]
        self._columns = {column.name: column for column in columns}
        for column in columns:
            if labels := _value_labels(column.value):
                self.value_labels[column.name] = labels
            if len(label := column.value.attribute("label")) == 1 and label[0]:
                self.variable_labels[column.name] = str(label[0])
        if len(found.members) > 1:
            joined = listing(name for name, _ in found.members)
            self.note(Note(f"Read {joined} side by side, since they have the same rows."))

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        yield numbered(pd.DataFrame({name: _values(self._columns[name]) for name in names}))


def _tables_in(value: StoredObject, path: tuple[str, ...]) -> Iterator[_Found]:
    """Every table in an object. A list that has a class, such as a model, is not looked into."""
    if _is_frame(value) or _is_matrix(value):
        yield _Found(path, [(path[-1] if path else "x", value)])
    if not (value.is_workspace or (value.is_list and not value.attribute("class"))):
        return
    members = value.members()
    groups = _side_by_side(members, takes_frames=not value.is_workspace)
    for group in groups:
        yield _Found(path if path and len(groups) == 1 else (*path, group[0][0]), group)
    joined = {name for group in groups for name, _ in group}
    for name, member in members:
        if name not in joined:
            yield from _tables_in(member, (*path, name))


def _side_by_side(members: _Members, takes_frames: bool) -> list[_Members]:
    """The sets of objects that make one table, as a matrix and its classes do.

    They have the same rows, and one is a single column. A vector beside a data frame in a
    workspace is more often a leftover than a column, so only a list `takes_frames`.
    """
    by_rows: dict[int, _Members] = {}
    for name, member in members:
        if takes_frames or not _is_frame(member):
            by_rows.setdefault(_rows(member), []).append((name, member))
    return [
        group
        for rows, group in by_rows.items()
        if rows > 1
        and len(group) > 1
        and sum(_is_frame(member) for _, member in group) <= 1
        and any(member.is_vector and len(member.stored.value) == rows for _, member in group)
    ]


def _is_frame(value: StoredObject) -> bool:
    """Whether an object is a data frame, as a tibble or a data.table is too."""
    return value.is_list and value.inherits("data.frame")


def _is_matrix(value: StoredObject) -> bool:
    return value.is_vector and len(_shape(value)) == 2


def _shape(vector: StoredObject) -> list[int]:
    """The dimensions of a vector or an array."""
    return [int(size or 0) for size in vector.attribute("dim")] or [len(vector.stored.value)]


def _rows(value: StoredObject) -> int:
    """The rows of a vector, a matrix or a data frame, or 0 for anything else."""
    if _is_frame(value):
        return max((_rows(member) for _, member in value.members()), default=0)
    return _shape(value)[0] if value.is_vector and len(_shape(value)) <= 2 else 0


def _chosen(tables: Sequence[_Found], source: FileSource) -> _Found:
    """The one that --sheet names. Without that: the only one, or a workspace's only data frame."""
    if not tables:
        raise InputError(
            f"{source.name} holds no data frame, and no matrix or list that could be one.",
            "In R, save as.data.frame() of the data.",
        )
    wanted = source.options.sheet
    if wanted is None:
        frames = [each for each in tables if len(each.path) == 1 and _is_frame(each.members[0][1])]
        fitting = frames if frames and len(frames[0].members) == 1 else list(tables)
    else:
        fitting = [each for each in tables if wanted in each.names]
        fitting = [each for each in fitting if wanted == each.names[-1]] or fitting
    if len(fitting) == 1:
        return fitting[0]
    if not tables[0].path:
        raise InputError(f"{source.name} holds one table, with no name.", "Leave out --sheet.")
    uses = Counter(each.names[0] for each in tables)
    names = [each.names[0 if uses[each.names[0]] == 1 else -1] for each in tables]
    raise InputError(f"{source.name} has the tables {listing(names, 30)}: choose one with --sheet.")


def _columns_of(members: _Members) -> list[_Column]:
    """The columns of objects side by side. Where names clash, each is `object.column`, as in R."""
    owned = [(owner, column) for owner, value in members for column in _own_columns(owner, value)]
    uses = Counter(column.name for _, column in owned)
    return [
        replace(column, name=f"{owner}.{column.name}")
        if uses[column.name] > 1 and len(members) > 1 and column.name != owner
        else column
        for owner, column in owned
    ]


def _own_columns(name: str, value: StoredObject) -> list[_Column]:
    """The columns of one object."""
    if _is_frame(value):
        return [_Column(*member) for member in value.members()]
    if not _is_matrix(value):
        return [_Column(name, value)]
    names = [f"{name}.{place + 1}" for place in range(_shape(value)[1])]
    if "dimnames" in value.attributes:
        _, given = value.attributes["dimnames"].members()[1]
        if given.is_vector:
            names = [own or usual for own, usual in zip(given.elements(), names, strict=True)]
    return [_Column(own, value, place) for place, own in enumerate(names)]


def _value_labels(value: StoredObject) -> dict[Code, str]:
    """The labels that haven or foreign kept from an SPSS, Stata or SAS file."""
    labels = value.attributes.get("labels") or value.attributes.get("value.labels")
    if labels is None or not labels.is_vector or value.inherits("factor"):
        return {}
    pairs = zip(labels.elements().tolist(), labels.attribute("names"), strict=False)
    return labels_of_codes((code, str(label)) for code, label in pairs if label is not None)


def _values(column: _Column) -> pd.Series:
    """A column's values, according to its class."""
    value = column.value
    values = _vector(column)
    if value.inherits("factor"):
        numbered_levels = enumerate(value.attribute("levels"), 1)
        levels = {code: str(level) for code, level in numbered_levels if level is not None}
        kind = pd.CategoricalDtype(list(levels.values()), ordered=value.inherits("ordered"))
        return values.map(levels).astype(kind)
    if value.inherits("Date"):
        return pd.to_datetime(values.astype(float), unit="D")
    if value.inherits("POSIXct"):
        return pd.to_datetime(values.astype(float), unit="s", utc=True)
    if value.inherits("integer64"):  # whole numbers in the bytes of doubles, the least being NA
        whole = values.to_numpy(np.float64).view(np.int64)
        return pd.Series(pd.arrays.IntegerArray(whole, whole == np.iinfo(np.int64).min))
    # haven keeps the codes that SPSS declares missing.
    if codes := value.attribute("na_values"):
        values = values.mask(values.isin(codes))
    if limits := value.attribute("na_range"):
        values = values.mask(values.between(*limits).fillna(False))
    return values


def _vector(column: _Column) -> pd.Series:
    """The plain elements. A data frame may hold a matrix of one column, such as scale() gives."""
    value = column.value
    rows = _rows(value)
    if not value.is_vector or (column.place is None and len(value.stored.value) != rows):
        raise InputError(
            f"Column {column.name!r} is a list or a matrix.",
            "Split it into plain columns in R, or leave it out with --exclude.",
            column=column.name,
        )
    start = (column.place or 0) * rows
    elements = value.elements(slice(start, start + rows))
    is_missing = np.ma.getmaskarray(elements)
    cells = np.ma.getdata(elements)
    if cells.dtype.kind == "b":
        return pd.Series(pd.arrays.BooleanArray(cells, is_missing))
    if cells.dtype.kind == "i":
        return pd.Series(pd.arrays.IntegerArray(cells.astype(np.int64), is_missing))
    if cells.dtype.kind == "f":
        return pd.Series(cells.astype(np.float64))
    return pd.Series(cells, dtype=object)

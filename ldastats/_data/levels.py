"""Categories: the classes of the response, and the levels of a categorical predictor."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.limits import MAX_CLASSES, MAX_LEVELS
from ldastats._core.moments import class_counts
from ldastats._core.rows import Array
from ldastats._data.frames import is_number, name_row
from ldastats._messages import listing, warn
from ldastats.exceptions import DataWarning, InputError

_MANY_LEVELS = 50
_DATE = r"\s*\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}([ T]\d.*)?"
_NUMBER = (
    r"\s*[-+\u2212(]?[$€£¥]?\s*[.,]?\d[\d.,'\u2019\s\u00a0\u202f]*(?:[eE][-+]?\d+)?[%€$£)]?\s*"
)


def plain(label: Any) -> Any:
    """A label as a Python value; 2.0 is 2, since one missing value turns integers into floats."""
    label = label.item() if isinstance(label, np.number | np.bool_ | np.str_) else label
    return int(label) if isinstance(label, float) and label.is_integer() else label


def as_index(labels: Iterable[Any], name: str | None = None) -> pd.Index:
    return pd.Index(list(labels), name=name, tupleize_cols=False)


def locate(labels: Iterable[Any], among: Sequence[Any]) -> Array:
    """Where each label stands in `among`, or -1. Labels match by value, or else as text."""
    places = {label: at for at, label in enumerate(among)}
    places |= {str(label): at for at, label in enumerate(among)}
    labels = list(map(plain, labels))
    found = np.fromiter((places.get(v, places.get(str(v), -1)) for v in labels), dtype=np.intp)
    if (found < 0).any():
        values = {as_value(text): at for at, text in enumerate(among) if isinstance(text, str)}
        found[found < 0] = [values.get(labels[at], -1) for at in np.flatnonzero(found < 0)]
    return found


def as_value(text: str) -> Any:
    """The number or truth value that R writes as this text, such as '1e+05' or 'TRUE'."""
    try:
        return float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)


def _sort(labels: Iterable[Any], name: str) -> tuple[Any, ...]:
    labels = list(labels)
    try:
        return tuple(sorted(labels))
    except TypeError:
        kinds = {type(label): label for label in labels}.values()
        raise InputError(
            f"{name!r} mixes kinds of label, such as {listing(kinds)}: make them all one type."
        ) from None


@dataclass(frozen=True)
class Levels:
    """Labels in order, with their row counts.

    `declared` means the user called it categorical, and `pinned` that they chose the first label.
    """

    name: str
    labels: tuple[Any, ...]
    counts: Array
    declared: bool = False
    ordered: bool = False
    contrast: Any = None
    pinned: bool = False

    def merge(self, other: "Levels") -> "Levels":
        labels = self.labels
        if labels != other.labels:
            head = (self if self.counts[:1].any() else other).labels[: int(self.pinned)]
            rest = {*self.labels[len(head) :], *other.labels[len(head) :]}
            labels = (*head, *_sort(rest, self.name))
        counts = np.zeros(len(labels))
        for part in (self, other):
            counts[locate(part.labels, labels)] += part.counts
        return replace(self, labels=labels, counts=counts)

    def used(self) -> "Levels":
        labels = tuple(label for label, n in zip(self.labels, self.counts, strict=True) if n)
        return replace(self, labels=labels, counts=self.counts[self.counts > 0])

    def settled(self) -> "Levels":
        """The levels in use once every training row is counted."""
        if self.pinned and not self.counts[0]:
            raise InputError(
                f"In {self.name}, no row has the level {listing(self.labels[:1])}: choose one of "
                f"{listing(self.used().labels)}."
            )
        return self.used()


@dataclass(frozen=True)
class Factor:
    """A categorical column: each row's place among the levels, or -1 where it is missing."""

    codes: Array
    levels: Levels

    def recode(self, labels: Sequence[Any]) -> Array:
        """Each row's place among other labels, or -1."""
        if tuple(labels) == self.levels.labels:
            return self.codes
        return np.append(locate(self.levels.labels, labels), -1).astype(np.int32)[self.codes]

    def known(self, labels: Sequence[Any], index: pd.Index, kind: str) -> Array:
        """`recode`, refusing a label that the model never saw."""
        codes = self.recode(labels)
        unseen = np.flatnonzero((codes < 0) & (self.codes >= 0))
        if len(unseen):
            found = [self.levels.labels[code] for code in np.unique(self.codes[unseen])]
            raise InputError(
                f"{self.levels.name!r} has {listing(found)}, first at "
                f"{name_row(index, unseen[0])}, but the model's {kind} are {listing(labels)}. "
                "Correct or drop those rows, or refit with them."
            )
        return codes


def factorize(column: pd.Series, name: str) -> Factor:
    """Code a column in a categorical's own order, or else in sorted order."""
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        codes, labels = column.array.codes.copy(), tuple(map(plain, column.cat.categories))
    else:
        codes, found = _distinct(column)
        labels = _sort(found, name)
        order = np.append(locate(found, labels), -1).astype(np.min_scalar_type(-len(labels) - 1))
        codes = codes.astype(order.dtype) if tuple(found) == labels else order.take(codes)
    counts = class_counts(codes[codes >= 0] if codes.min(initial=0) < 0 else codes, len(labels))
    ordered = declared and bool(column.cat.ordered)
    return Factor(codes, Levels(name, labels, counts, declared, ordered))


def _distinct(column: pd.Series) -> tuple[Array, list[Any]]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu" and len(column) > 10_000:
        values = column.to_numpy()
        if values.min() >= 0 and (top := int(values.max())) < 8:  # 0, 1, ... are their own codes
            codes = values.astype(np.int8)
            if class_counts(codes, top + 1).all():
                return codes, list(range(top + 1))
    # Without the hint pandas sizes its hash table for as many labels as rows.
    native = isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufO"
    codes, found = pd.factorize(column.to_numpy() if native else column, size_hint=64)
    return codes, [plain(label) for label in found.tolist()]


def doubtful_labels(levels: Levels) -> list[str]:
    """Warn of blank labels, and of those alike but for case, spaces, Unicode form or a stop."""
    texts = (unicodedata.normalize("NFKC", str(label)).casefold() for label in levels.labels)
    keys = ["".join(filter(str.isprintable, "".join(text.split()))).rstrip(".") for text in texts]
    keys = [key if len(key) > 15 else str(as_value(key)) for key in keys]  # '01' is like '1'
    tally = Counter(keys)
    alike = [label for label, key in zip(levels.labels, keys, strict=True) if tally[key] > 1]
    messages = []
    if alike:
        messages.append(
            f"In {levels.name!r}, {listing(alike)} differ only in case or spaces, or in marks as "
            "slight, and are kept apart. If they are the same, spell them the same."
        )
    if blank := [label for label, key in zip(levels.labels, keys, strict=True) if not key]:
        messages.append(
            f"In {levels.name!r}, {listing(blank)} is kept as a label. If it marks a missing "
            "value, replace it with None."
        )
    return [warn(DataWarning, message) for message in messages]


def check_class_limit(levels: Levels) -> None:
    if len(levels.labels) > MAX_CLASSES:
        raise _not_classes(levels)


def _not_classes(levels: Levels) -> InputError:
    return InputError(
        f"The response {levels.name!r} has {len(levels.labels):,} distinct values in "
        f"{levels.counts.sum():,.0f} rows (the limit is {MAX_CLASSES:,} classes, with several rows "
        "each). It looks continuous, or like an id column: use the column of class labels, or cut "
        "it into classes."
    )


def check_classes(levels: Levels, weighted: bool) -> list[str]:
    """Refuse a response that cannot be classes; return notes on what is doubtful."""
    used = levels.settled()
    k, n = len(used.labels), used.counts.sum()
    if k < 2:
        raise InputError(
            f"The response {levels.name!r} has only one class, {listing(used.labels)}. "
            "Discriminant analysis needs rows of at least two classes."
        )
    check_class_limit(used)
    fractional = not used.declared and any(isinstance(label, float) for label in used.labels)
    if (k > 20 and fractional) or (not weighted and k > n / 2 and (k > 20 or k == n > 4)):
        raise _not_classes(used)
    notes = doubtful_labels(used)
    measured = not used.declared and all(isinstance(label, int) for label in used.labels)
    if measured and k > 20 and used.counts.min() < min(5, used.counts.max() / 3):
        message = (
            f"The response {levels.name!r} has {k:,} different numbers, some of them rare, and "
            "each became a class. If it is a measurement, cut it into classes; if not, declare it "
            "categorical."
        )
        notes.append(warn(DataWarning, message))
    if k < len(levels.labels):
        empty = [label for label in levels.labels if label not in used.labels]
        notes.append(warn(DataWarning, f"Classes with no rows are left out: {listing(empty)}."))
    return notes


def check_level_limit(levels: Levels) -> None:
    if len(levels.labels) > MAX_LEVELS:
        raise _not_levels(levels)


def _not_levels(levels: Levels) -> InputError:
    allowed = len(levels.labels) <= MAX_LEVELS
    return InputError(
        f"Column {levels.name!r} has {len(levels.labels):,} distinct values in "
        f"{levels.counts.sum():,.0f} rows, such as {listing(levels.labels[:3])}. It looks like an "
        "id column, a date or free text: leave it out"
        + (
            ", or declare it categorical if each value really is a level."
            if allowed
            else f". The limit is {MAX_LEVELS:,} levels."
        )
    )


def check_levels(levels: Levels) -> list[str]:
    """Refuse text that should not become dummies; return notes on what is doubtful."""
    check_level_limit(levels)
    k, n = len(levels.labels), levels.counts.sum()
    if not levels.declared and (k == n > 5 or k > max(20, n / 4)):
        raise _not_levels(levels)
    notes = doubtful_labels(levels)
    if levels.declared:
        return notes
    texts = [label for label in levels.labels if isinstance(label, str)]
    words = [text for text in texts if not re.fullmatch(_NUMBER, text)]
    if k > _MANY_LEVELS or sum(bool(re.fullmatch(_DATE, text)) for text in texts) > max(k / 2, 2):
        advice = "Leave it out if it is an id or a date"
    elif len(texts) - len(words) > k / 2:
        advice = f"It holds numbers but for {listing(words)}: correct that if it is a measurement"
    else:
        return notes
    message = (
        f"Text column {levels.name!r} became {k - 1:,} dummies. {advice}; declare it categorical "
        "if this is meant."
    )
    return [*notes, warn(DataWarning, message)]


def predictor_values(column: pd.Series, name: str) -> Factor | pd.Series:
    """A predictor as numbers or as a factor. Numbers stored as text are never dummy-coded."""
    if is_number(column.dtype):
        return column
    if column.dtype.kind in "cmM":
        raise InputError(
            f"Column {name!r} holds {column.dtype} values: turn it into real numbers, such as days "
            "since a start, or leave it out."
        )
    if isinstance(column.dtype, pd.CategoricalDtype):
        return factorize(column, name)
    kind = pd.api.types.infer_dtype(column)
    if kind in ("floating", "integer", "decimal", "mixed-integer-float", "empty"):
        return column.astype(float)
    codes, found = _distinct(column)
    numeric = pd.Series(map(str, found), dtype=object).str.fullmatch(_NUMBER).to_numpy(bool)
    # By rows for a few dirty cells; by values for a column that is mostly one mark, such as "n/a".
    if numeric[codes].mean() >= 0.5 or numeric.sum() > max(5, len(found) / 2):
        raise _not_numbers(column, name, ", or declare the column categorical")
    return factorize(column, name)


def _not_numbers(column: pd.Series, name: str, otherwise: str = "") -> InputError:
    dirty = np.flatnonzero(pd.to_numeric(column, errors="coerce").isna() & column.notna())
    if not len(dirty):
        return InputError(
            f"Column {name!r} holds numbers stored as text. Convert it with pd.to_numeric, or "
            "declare it categorical if the numbers are codes."
        )
    return InputError(
        f"Column {name!r} looks numeric, but {name_row(column.index, dirty[0])} holds "
        f"{column.iloc[dirty[0]]!r}, which is not a number ({len(dirty):,} such cells). Correct or "
        f"empty those cells{otherwise}."
    )


def as_numbers(column: pd.Series, name: str) -> pd.Series:
    """A column that the model knows to be numeric."""
    if is_number(column.dtype):
        return column
    if column.dtype.kind == "O" and not isinstance(column.dtype, pd.CategoricalDtype):
        values = pd.to_numeric(column, errors="coerce")
        if (values.isna() & column.notna()).any():
            raise _not_numbers(column, name)
        return values
    raise InputError(f"Column {name!r} was numeric in the fit, and is {column.dtype}: convert it.")

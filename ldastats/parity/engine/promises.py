"""`valid=`: the user's promise of which values a column takes. Nothing else narrows an audit."""

import datetime
import numbers
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.levels import as_value, kind_of, locate, plain
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option
from ldastats.parity.engine.domain import Choices, Domain, Span, date_form, days

End: TypeAlias = float | str | datetime.date | None
Valid: TypeAlias = Mapping[str, tuple[End, End] | Collection[Label]]


@dataclass(frozen=True)
class Between:
    """A range, with both its ends. A date is text, and an open end is None."""

    least: float | str | None
    most: float | str | None

    def __str__(self) -> str:
        least, most = (end if isinstance(end, str | None) else f"{end:,.10g}" for end in self.ends)
        if least is None:
            return "is present" if most is None else f"is at most {most}"
        return f"is at least {least}" if most is None else f"is {least} to {most}"

    @property
    def ends(self) -> tuple[float | str | None, float | str | None]:
        """The least value and the most."""
        return self.least, self.most

    def as_valid(self) -> tuple[End, End]:
        """As a user writes it."""
        return self.ends

    @property
    def coded(self) -> tuple[float, float]:
        """The ends as numbers."""
        least, most = (days([end])[0] if isinstance(end, str) else end for end in self.ends)
        return -np.inf if least is None else least, np.inf if most is None else most

    def holds(self, name: str, column: pd.Series) -> Array:
        """Marks the cells that keep the promise."""
        has_dates = bool(date_form(column))
        is_apt = all(end is None or isinstance(end, str) == has_dates for end in self.ends)
        if self.ends == (None, None):
            return column.notna().to_numpy()
        if not is_apt or not (has_dates or kind_of(column.dropna()) == "number"):
            raise InputError(
                (Option("valid"), f" gives {name!r} a range of another kind than its values."),
                "A range is of numbers, or of dates. Give levels as a list.",
                column=name,
            )
        values = days(column) if has_dates else column.to_numpy(float, na_value=np.nan)
        least, most = self.coded
        return (least <= values) & (values <= most)


@dataclass(frozen=True)
class Among:
    """Some levels."""

    levels: tuple[Label, ...]

    def __str__(self) -> str:
        return f"is {'one of ' * (len(self.levels) > 1)}{listing(self.levels)}"

    def as_valid(self) -> list[Label]:
        """As a user writes it."""
        return list(self.levels)

    def holds(self, name: str, column: pd.Series) -> Array:
        """Marks the cells that keep the promise."""
        codes, distinct = pd.factorize(column)
        return np.append(locate(distinct, self.levels) >= 0, False)[codes]


Promises: TypeAlias = Mapping[str, Between | Among]


def _end(name: str, end: object) -> float | str | None:
    if end is None or isinstance(end, numbers.Real):
        return None if end is None or np.isinf(float(end)) else float(end)
    try:
        return str(pd.Timestamp(end).tz_localize(None)).removesuffix(" 00:00:00")
    except (TypeError, ValueError):
        raise InputError(
            (Option("valid"), f" gives {name!r} a range that ends at {end!r}."),
            "An end is a number, a date or None. Give levels as a list.",
            column=name,
        ) from None


def promises_of(valid: Valid | None) -> dict[str, Between | Among]:
    """The user's `valid`, checked: a tuple of two is a range, and a list or a set has levels."""
    promises: dict[str, Between | Among] = {}
    for name, values in (valid or {}).items():
        promise: Between | Among | None = None
        if isinstance(values, tuple) and len(values) == 2:
            promise = Between(*(_end(name, end) for end in values))
            least, most = promise.coded
            promise = promise if least <= most else None
        elif isinstance(values, Collection) and not isinstance(values, str) and len(values):
            ordered = sorted(values, key=str) if isinstance(values, set | frozenset) else values
            promise = Among(tuple(map(plain, ordered)))
        if promise is None or (isinstance(promise, Among) and any(map(pd.isna, promise.levels))):
            raise InputError(
                (Option("valid"), f" cannot give {name!r} the values {values!r}."),
                "Give a range from the least value to the most, or some levels, none missing.",
                column=name,
            )
        promises[name] = promise
    return promises


def within(recorded: Promises, asked: Promises) -> dict[str, Between | Among]:
    """A recording's promises, narrowed by those of its test. The test cannot widen them."""
    for name in recorded.keys() & asked.keys():
        outer, inner = recorded[name], asked[name]
        if isinstance(inner, Among):
            is_within = bool(outer.holds(name, pd.Series(inner.levels)).all())
        else:
            is_within = (
                isinstance(outer, Between)
                and outer.coded[0] <= inner.coded[0]
                and inner.coded[1] <= outer.coded[1]
            )
        if not is_within:
            raise InputError(
                f"The recording has rows only where {name} {outer}, so it cannot show more.",
                ("Narrow ", Option("valid"), ", or record again."),
                column=name,
            )
    return {**recorded, **asked}


def described(promises: Promises) -> str:
    """The promises as the end of a sentence."""
    return " and ".join(f"{name} {promise}" for name, promise in promises.items())


def keeps(promises: Promises, rows: pd.DataFrame) -> Array:
    """Marks the rows that keep every promise on a column that they have."""
    marks = [promise.holds(name, rows[name]) for name, promise in promises.items() if name in rows]
    return np.all([np.ones(len(rows), bool), *marks], axis=0)


def check_rows(promises: Promises, rows: pd.DataFrame) -> None:
    """Refuse a promise that the user's own rows break, or one on a column that they lack."""
    for name, promise in promises.items():
        if name not in rows:
            raise InputError(
                (Option("valid"), f" names {name!r}, and the rows have {listing(rows.columns)}."),
                "Correct the name.",
                column=name,
            )
        broken = np.flatnonzero(~promise.holds(name, rows[name]) if len(rows) else [])
        if len(broken):
            raise InputError(
                (
                    Option("valid"),
                    f" says that {name} {promise}, but not so in {len(broken):,} of the rows, "
                    f"first in row {broken[0] + 1:,}.",
                ),
                "Widen it, or leave those rows out.",
                column=name,
            )


def narrowed(domain: Domain, promises: Promises) -> Domain:
    """The domain of only the promised values."""
    columns = dict(domain.columns)
    for name in promises.keys() & columns.keys():
        promise, column = promises[name], columns[name]
        if isinstance(promise, Among):
            columns[name] = _among(column, promise, domain.dtypes[name].kind in "biuf")
        elif isinstance(column, Span):
            least, most = promise.coded
            if column.is_whole:
                least, most = np.ceil(least), np.floor(most)
            least, most = max(least, column.least), min(most, column.most)
            typical = float(np.clip(column.typical, least, most))
            columns[name] = replace(column, typical=typical, least=least, most=most)
        else:
            is_kept = promise.holds(name, pd.Series(column.levels))
            levels = [level for level, kept in zip(column.levels, is_kept, strict=True) if kept]
            columns[name] = replace(column, levels=tuple(levels or column.levels))
    return replace(domain, columns=columns, promised=domain.promised | promises.keys())


def _among(column: Span | Choices, promise: Among, is_numeric: bool) -> Choices:
    """The promised levels, spelt as the rows spell them, with the commonest still first."""
    known = column.levels if isinstance(column, Choices) else ()
    places = locate(known, promise.levels).tolist()
    levels = [level for level, place in zip(known, places, strict=True) if place >= 0]
    for place, level in enumerate(promise.levels):
        if place not in places:
            levels.append(
                plain(as_value(level)) if is_numeric and isinstance(level, str) else level
            )
    return Choices(tuple(levels), is_closed=True)

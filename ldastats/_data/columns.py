"""The kinds of input column, and finding the columns that the user named."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from ldastats._messages import listing
from ldastats.exceptions import InputError

ColumnKind: TypeAlias = Literal["number", "logical", "text"]


class MissingColumn(InputError):
    """The data have no column of this name. `column` is the first such name."""


def missing_columns(
    absent: Sequence[str], present: Sequence[str], advice: str = ""
) -> MissingColumn:
    """The error for absent columns. It names a column that differs only in case or spaces."""
    remedy = advice or f"Check the spelling: the columns are {listing(present, 12)}."
    alike = [name for name in present if _loosely(name) in map(_loosely, absent[:20])]
    if alike:
        remedy = f"Names must match exactly, with their case. Did you mean {listing(alike)}?"
        remedy = f"{advice} {remedy}".strip()
    return MissingColumn(f"The data have no column {listing(absent)}.", remedy, column=absent[0])


def check_columns(wanted: Iterable[str], present: Iterable[str]) -> None:
    """Refuse data that lack any of the wanted columns."""
    names = list(present)
    known = set(names)
    absent = [name for name in wanted if name not in known]
    if absent:
        raise missing_columns(absent, names)


def _loosely(name: str) -> str:
    return " ".join(str(name).casefold().split())

"""Refusing a design that is too large, before any of it is built."""

from ldastats._core.limits import MAX_DENSE_BYTES
from ldastats.exceptions import InputError

_MOST_GROWTH = 50  # predictors for each input column
_LEAST_ROWS = 1000  # a column's name and bookkeeping cost as much as this many of its cells


def check_design(
    rows: int, predictors: int, inputs: int, culprit: str = "", *, in_parts: bool = False
) -> None:
    """Refuse predictors that take gigabytes and dwarf the `inputs` that they are made from.

    However few rows each part has, the statistics of data `in_parts` grow to a square matrix.
    """
    size = 8 * max(rows, predictors if in_parts else 0, _LEAST_ROWS) * predictors
    if size <= MAX_DENSE_BYTES or predictors <= _MOST_GROWTH * inputs:
        return
    # An interaction of many factors can have more columns than a float can count.
    count = f"{predictors:,}" if predictors < 10**15 else "over 10^15"
    cause = f" The largest term is {culprit}." if culprit else ""
    extent = "data in parts" if in_parts else f"{rows:,} rows"
    raise InputError(
        f"The design would have {count} columns for {extent}, which is over the limit of "
        f"{MAX_DENSE_BYTES // 2**30} GiB.{cause}",
        "Merge rare levels, or leave out a factor or an interaction.",
    )

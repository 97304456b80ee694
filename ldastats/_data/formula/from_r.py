"""The functions that only a model read from R has: for gaps, rare levels and dates.

No formula of the user's can spell their names.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.formula import values
from ldastats._data.formula.values import Logical
from ldastats._data.frames import OBJECT
from ldastats.exceptions import InputError

FILL = "r:fill"
IS_MISSING = "r:is.na"
RECODE = "r:recode"
DAYS = "r:days"
SECONDS = "r:seconds"
DATE_PART = "r:date part"


def fill(x: object, value: object) -> object:
    """A number in place of each one that is missing or undefined."""
    numbers, other = values.aligned_floats(x, value)
    filled = np.where(np.isnan(numbers), other, numbers)
    return Logical(filled) if values.is_logical(x) and values.is_logical(value) else filled


def is_missing(x: object) -> Logical:
    """R's `is.na`."""
    return Logical.of(
        np.isnan(values.as_floats(x)) if values.is_numeric(x) else values.as_factor(x).codes < 0
    )


def recode(
    x: object, keep: object = None, other: object = None, missing: object = None
) -> pd.Series:
    """Labels as text, with `other` for any that is not one to `keep`, and `missing` for a gap."""
    factor = values.as_factor(x)
    if keep is None:
        texts = values.as_texts(factor)
    else:
        labels = values.as_list(keep)
        texts = np.array([*labels, other], dtype=object)[factor.recode(labels)]
    return pd.Series(
        np.where(factor.codes < 0, np.array(missing, dtype=object), texts), dtype=OBJECT
    )


def _of_times(x: object, convert: Callable[[pd.Timestamp], float]) -> Array:
    if isinstance(x, np.ndarray) and np.isnan(x).all():
        return x
    factor = values.as_factor(x)
    numbers = []
    for label in factor.levels.labels:
        try:
            if str(label)[4:5] != "-":  # such as 01/02/2024, or a number
                raise ValueError
            numbers.append(convert(pd.Timestamp(label)))
        except ValueError:
            raise InputError(f"{label!r} is not a date.", "Write it as 2024-01-31.") from None
    return np.append(numbers, np.nan)[factor.codes]


def days(x: object) -> Array:
    """Dates, or their ISO texts, as R holds them: the days since 1970 began."""
    return _of_times(x, lambda time: float(np.datetime64(time.date(), "D").astype(int)))


def seconds(x: object) -> Array:
    """Times as the seconds since 1970 began. One that has no zone is in UTC."""
    return _of_times(x, pd.Timestamp.timestamp)


def date_part(x: object, part: object) -> Array:
    """The "year", "month", "mday", "yday" or "wday" of some `days`. Sunday is 1."""
    counts = np.floor(values.as_vector(x))
    dates = np.nan_to_num(counts).astype("datetime64[D]")
    years, months = dates.astype("datetime64[Y]"), dates.astype("datetime64[M]")
    parts = {
        "year": years.astype(int) + 1970,
        "month": months.astype(int) % 12 + 1,
        "mday": (dates - months).astype(int) + 1,
        "yday": (dates - years).astype(int) + 1,
        "wday": (counts + 4) % 7 + 1,
    }
    return np.where(np.isnan(counts), np.nan, parts[str(part)])


FUNCTIONS: dict[str, Callable[..., object]] = {
    FILL: fill,
    IS_MISSING: is_missing,
    RECODE: recode,
    DAYS: days,
    SECONDS: seconds,
    DATE_PART: date_part,
}

"""The numbers and dates to try in one column: where ports go wrong, most telling first."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.constants import Constants
from ldastats.parity.engine.domain import Span, days, rounded

# How far beyond a column's range to go, in ranges.
DISTANCES = (0.02, 0.2, 1, 3, 10, 100, 1000)
# A code or a constant is tried further out than that, up to here.
_FURTHEST = 1e6
# Numbers that often stand for "unknown", "refused" or "not asked".
_CODES = (
    *(-1, -9, -99, -999, 99, 999, 9999, 99_999, 999_999, 9_999_999, 99_999_999, -9999, -99_999),
    *(9, 8, 7, 98, 97, 96, 88, 77, 998, 997, 888, 777, 9998, 8888, 255, 99.9, 999.9, 99.99),
    *(-2, -3, -4, -5, -6, -7, -8, -77, -88, -97, -98),
)
_ROUND_FACTORS = (1, 2, 2.5, 3, 5)
_SHORT_RANGE = 250
_MOST_ROUND_NUMBERS = 120
# Stand-ins, and days on which a calendar, a count of seconds or a year of two digits goes wrong.
_DATE_CODES = (
    *("1900-01-01", "1960-01-01", "1970-01-01", "2000-01-01", "2000-02-29", "2099-12-31"),
    *("1900-03-01", "2100-03-01", "1969-12-31", "2038-01-20", "1949-12-31", "2069-01-01"),
)
_EARLIEST_CLOCK_CHANGES = ("03-08", "03-25", "04-01", "10-01", "10-25", "11-01")
_QUOTED_DATES = ("%Y-%m-%d", "%Y%m%d", "%d%m%Y", "%y%m%d", "%d%m%y", "%Y%m", "%y%m", "%Y")
_YEARS = range(1900, 2150)
_MOST_SPACINGS = 8
_AWKWARD_DAYS = ("01-31", "02-29", "03-31", "06-15", "08-31", "12-31")


def named_values(span: Span, constants: Constants) -> Array:
    """The constants that could be meant for a column."""
    numbers = np.array(constants.numbers, float)
    if span.dates:
        years = [int(number) for number in numbers if number in _YEARS]
        ends = [f"{year}-{day}" for year in years for day in ("01-01", "12-31")]
        numbers = days([*constants.dates, *map(pd.Timestamp, ends)])
    elif span.low < 0:  # as in abs(x) > 5
        numbers = np.concatenate([numbers, -numbers])
    return numbers[span.beyond(numbers) <= _FURTHEST]


def numbers_to_try(span: Span, constants: Constants, edges: Sequence[float]) -> tuple[Array, int]:
    """A column's values, and how many of the first are landmarks rather than a dense grid.

    `edges` are those of the reference's bands.
    """
    beyond = span.width * np.array(DISTANCES)
    named = named_values(span, constants)
    promised = [end for end in (span.least, span.most) if np.isfinite(end)]
    ends = [span.low, span.high, span.high + beyond[2], span.low - beyond[2], *promised]
    outside = np.column_stack([span.high + beyond, span.low - beyond]).ravel()
    # Towards 0 from above, as well as past it: a floor may lie there, before a logarithm.
    small = [span.low / 2, span.low / 20] if span.low > 0 else []
    near_zero = [] if span.dates else [0, *small, span.step, -span.step]
    landmarks = _distinct(span, [ends, near_zero[:1], edges, named, outside, near_zero])
    grids = _dates(span) if span.dates else [_codes(span), _whole(span), _round(span)]
    return _distinct(span, [landmarks, span.with_beside(named), *grids]), len(landmarks)


def _distinct(span: Span, parts: Iterable[Iterable[float]]) -> Array:
    return pd.unique(span.tidy(np.fromiter(chain.from_iterable(parts), float)))


def _codes(span: Span) -> Array:
    codes = np.array(_CODES, float)
    return codes[span.beyond(codes) <= _FURTHEST]


def _whole(span: Span) -> Array:
    """The first few whole numbers, and every one in and around a short range."""
    first_few = np.arange(1.0, 13)
    first_few = first_few[span.beyond(first_few) <= DISTANCES[-1]]
    if span.width > _SHORT_RANGE:
        return first_few
    first, last = np.floor(span.low), np.ceil(span.high)
    within = np.arange(first, last + 1)
    around = np.arange(1, min(np.ceil(span.width) + 3, (_SHORT_RANGE - span.width) // 2 + 3))
    beyond = np.column_stack([last + around, first - around]).ravel()
    return np.concatenate([within, first_few, beyond])


def _round(span: Span) -> Array:
    """Round numbers within the range and as far again above it, and very round ones further out."""
    power = 10.0 ** np.floor(np.log10(span.width) - 2)
    spacing = next(
        power * factor
        for factor in (1, 5, 10, 50, 100)
        if span.width / (power * factor) <= _MOST_ROUND_NUMBERS
    )
    within = np.arange(np.floor(span.low / spacing), np.ceil(span.high / spacing) + 1) * spacing
    coarse = 10 * spacing
    around = np.arange(np.floor(span.low / coarse) - 5, np.ceil((span.high + span.width) / coarse))
    largest = np.log10(max(abs(span.low), abs(span.high)))
    powers = 10.0 ** np.arange(np.floor(largest) - 3, np.floor(largest) + 3)
    very_round = np.outer(powers, _ROUND_FACTORS).ravel()
    very_round = very_round[span.beyond(very_round) <= DISTANCES[-1]]
    return rounded(np.concatenate([very_round, around * coarse, within]), 12)


def _clock_changes(span: Span) -> Array:
    """Each hour around the changes of the clocks in North America, Europe and Australia."""
    year = span.as_dates(np.array([span.typical]))[0].year
    earliest = [pd.Timestamp(f"{year}-{day}") for day in _EARLIEST_CLOCK_CHANGES]
    sundays = days([pd.offsets.Week(weekday=6).rollforward(day) for day in earliest])
    return (sundays[:, None] + np.arange(-11.5, 12) / 24).ravel()


def _dates(span: Span) -> list[Array]:
    """Usual stand-ins, each day of a week, and the days on which years and months turn."""
    first, last = span.as_dates(span.tidy(np.array([span.low - 366, span.high + 731])))
    years = days(pd.date_range(first.normalize(), last, freq="YS")[-30:])
    months = days(pd.date_range(first.normalize(), last, freq="MS")[-60:])
    middle = np.floor(span.typical)
    hours = [] if span.is_whole else [*(middle + np.arange(24) / 24), *_clock_changes(span)]
    leap_days = [year + 59 for year in years]
    turns = [years, years - 1, np.array(leap_days), months, months - 1]
    return [days(_DATE_CODES), middle + np.arange(31), np.array(hours), *turns]


def quoted_forms(span: Span, values: Array) -> list[Array]:
    """The ways in which a text may quote these values, as an id does a date of birth."""
    if not span.dates:
        return [np.char.mod("%.10g", values)]
    dates = span.as_dates(values).dt
    return [dates.strftime(form).to_numpy(str) for form in _QUOTED_DATES]


def spaced_dates(span: Span, constants: Constants) -> tuple[Array, Array]:
    """Pairs of dates that lie about so many days, months or years apart, from awkward days."""
    named = [int(number) for number in constants.numbers if number % 1 == 0 and 0 < number <= 400]
    counts = sorted({*named[:_MOST_SPACINGS], 1, 6, 12})
    year = pd.Timestamp(span.as_dates(np.array([span.typical]))[0]).year // 4 * 4
    starts = [
        pd.Timestamp(f"{year}-{day}")
        for day in _AWKWARD_DAYS
        if year % 100 or year % 400 == 0 or day != "02-29"
    ]
    offsets = [
        pd.DateOffset(**{unit: count})
        for count in counts
        for unit in ("days", "months", "years")
        if unit != "years" or count <= 100
    ]
    firsts = days([start for start in starts for _ in offsets])
    seconds = days([start + offset for start in starts for offset in offsets])
    return np.repeat(firsts, 3), (seconds[:, None] + [-1, 0, 1]).ravel()

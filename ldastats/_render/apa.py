"""Numbers, tests and lists as APA's manual writes them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ldastats._messages import plural
from ldastats._render.rich import Rich, joined, phrase
from ldastats._render.table import LARGEST_PLAIN

LEVEL = 0.05
UNDEFINED = "\N{EM DASH}"
_WORDS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_USUAL_PLACES = 2
_LEAST_PLACES_OF_P = 3
_MOST_EXTRA_PLACES = 4
_MOST_PLAIN_PLACES = 6
_MOST_ZEROS = 10


@dataclass(frozen=True)
class Numbers:
    """Formats numbers. `digits` is the decimal places that the user chose, if any."""

    digits: int | None = None

    @property
    def places(self) -> int:
        """The decimal places of an ordinary statistic."""
        return _USUAL_PLACES if self.digits is None else self.digits

    def plain(self, value: float) -> str:
        """A statistic that has no units and can pass 1."""
        if not np.isfinite(value):
            return UNDEFINED if np.isnan(value) else str(value).replace("inf", "∞")
        kind = "f" if abs(value) < LARGEST_PLAIN else "e"
        return f"{value:z,.{self.places}{kind}}"

    def bounded(self, value: float) -> str:
        """A statistic that cannot pass 1, and so has no leading zero."""
        if np.isnan(value):
            return UNDEFINED
        return _without_zero(_short_of(1, value, max(self.places, 1)))

    def percent(self, share: float) -> str:
        """A share as a percentage, without the sign. It is 100 only if nothing is lacking."""
        if np.isnan(share):
            return UNDEFINED
        return _short_of(100, 100 * share, self._places_of_percent)

    def running_percent(self, share: float) -> str:
        """A cumulative share, which may round to 100 before its end."""
        return f"{100 * share:.{self._places_of_percent}f}"

    def for_sizes_up_to(self, largest: float) -> "Numbers":
        """With a place more if all of some correlations are tiny, unless the user chose."""
        return Numbers(self.places + 1) if self.digits is None and largest < 0.1 else self

    def percentage(self, share: float) -> str:
        """A share as a percentage in a sentence."""
        return f"{self.percent(share)}%"

    def measured(self, value: float, scale: float | None = None) -> str:
        """A number that has units, with the places that show a difference as small as `scale`."""
        size = scale if scale and np.isfinite(scale) else abs(value)
        if not size or not np.isfinite(value):
            return self.plain(value)
        significant = _USUAL_PLACES if self.digits is None else 1
        places = max(self.places, significant - 1 - int(np.floor(np.log10(size))))
        if places > max(self.places, _MOST_PLAIN_PLACES) and abs(value) < 10**-_USUAL_PLACES:
            return f"{value:z.{max(self.places, 1)}e}"
        if abs(value) >= LARGEST_PLAIN and size >= LARGEST_PLAIN / 1000:
            return f"{value:.{max(self.places, 3)}e}"
        return f"{value:z,.{places}f}"

    def small(self, value: float) -> str:
        """A p-value or Wilks' lambda in a table: .023, or < .001."""
        if np.isnan(value):
            return UNDEFINED
        places = self._places_of_p
        if value < self._least_p:
            return f"< {_without_zero(f'{self._least_p:.{places}f}')}"
        if value > 1 - self._least_p:
            return f"> {_without_zero(f'{1 - self._least_p:.{places}f}')}"
        return _without_zero(_short_of(LEVEL if value < LEVEL else 1, value, places))

    def stated(self, symbol: str, value: float) -> Rich:
        """A p-value or Wilks' lambda in a sentence, after its `symbol`."""
        is_beyond_places = value < self._least_p or value > 1 - self._least_p
        return joined([symbol, "" if is_beyond_places else "=", self.small(value)])

    def p(self, value: float) -> Rich:
        """p = .023, or p < .001."""
        return self.stated(phrase("*p*"), value)

    def chi_square(self, statistic: float, df: float, nobs: float, p_value: float) -> Rich:
        """A chi-square test in a sentence."""
        return phrase(
            "χ²({df}, *N* = {nobs}) = {statistic}, {p}",
            df=count(df),
            nobs=count(nobs),
            statistic=self.plain(statistic),
            p=self.p(p_value),
        )

    def count_and_percent(self, part: float, whole: float) -> str:
        """n (%), for a table."""
        return f"{count(part)} ({self.percent(part / whole if whole else np.nan)})"

    @property
    def _places_of_percent(self) -> int:
        return max(self.places - 1, 0)

    @property
    def _places_of_p(self) -> int:
        return max(self.places, _LEAST_PLACES_OF_P)

    @property
    def _least_p(self) -> float:
        return 1 / 10**self._places_of_p


def _short_of(limit: float, value: float, places: int) -> str:
    """With more places if rounding would reach a limit that the value does not, as 99.97 would."""
    for shown in range(places, places + _MOST_EXTRA_PLACES + 1):
        if round(abs(value), shown) < limit:
            return f"{value:z.{shown}f}"
    return f"{value:z.{places}f}"


def _without_zero(number: str) -> str:
    sign = "-" if number.startswith("-") else ""
    return sign + number.removeprefix("-").removeprefix("0")


def count(value: float) -> str:
    """A count or degrees of freedom, which weights can make fractional."""
    return f"{value:,.0f}" if abs(value - round(value)) < 1e-9 else f"{value:,.2f}"


def counted(number: int, noun: str) -> str:
    """A count in a sentence, which is in words if it is below 10."""
    written = plural(number, noun)
    return written.replace(str(number), _WORDS[number], 1) if number < len(_WORDS) else written


def significant(value: float, digits: int) -> str:
    """To so many significant digits, with no zeros after them."""
    plain = np.format_float_positional(value + 0.0, digits, fractional=False, trim="-")
    return plain if len(plain) <= digits + _MOST_ZEROS else f"{value:.{digits}g}"


def setting(value: float) -> str:
    """An option that lies between 0 and 1, such as a shrinkage, as it was given."""
    digits = 4 if value < 0.9999 else 15  # so that it is never shown as 1
    return _without_zero(significant(value, digits)) if 0 < value < 1 else f"{value:g}"


def f_symbol(df1: float, df2: float) -> str:
    """An F statistic's name, with its degrees of freedom."""
    return phrase("*F*({df1}, {df2})", df1=count(df1), df2=count(df2))


def interval(lower: str, upper: str) -> str:
    """[lower, upper]"""
    return f"[{lower}, {upper}]"


def series(items: Sequence[str]) -> Rich:
    """a; a and b; a, b, and c."""
    if len(items) <= 2:
        return joined(items, " and ")
    return joined([joined(items[:-1], ", "), items[-1]], ", and ")


def capitalised(words: str) -> str:
    """With the first letter in upper case, and the others as they are."""
    return words[:1].upper() + words[1:]

"""A formula's functions of numbers, with the answers that `predict` has at their edges."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.formula.arithmetic import EXACT_DIGITS
from ldastats.export.values import Operand, Value, apply, cases, compared, of, together

# The logarithms of the largest number that leaves room for a long sum, and of the least one.
LARGEST_LOG = 700
LEAST_LOG = -708
_NEARLY_ZERO = 1e-5
_WHOLE_BEYOND = 2.0**52
_OPPOSITES = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "<>", "<>": "="}
_DAYS_IN_AN_ERA = 146_097  # of 400 years
_ERA_TO_1970 = 719_468  # days from 1 March of the year 0


def truth(relation: str, left: Value, right: Operand) -> Value:
    """A comparison as 1, 0 or undefined."""
    opposite = _OPPOSITES[relation]
    return cases((compared(relation, left, right), 1), (compared(opposite, left, right), 0))


def choose(test: Value, yes: Operand, no: Operand) -> Value:
    """R's `ifelse`."""
    return cases((compared("<>", test, 0), yes), (test.equals(0), no))


def connect(symbol: str, operands: Sequence[Value]) -> Value:
    """`&` or `|`. One operand can settle the answer even if another is undefined."""
    relation, answer = ("=", 0) if symbol == "&" else ("<>", 1)
    settled = together("or", [compared(relation, each, 0) for each in operands])
    is_defined = together("and", [each.is_known for each in operands])
    return cases((settled, answer), (is_defined, 1 - answer))


def extreme(relation: str, operands: Sequence[Value]) -> Value:
    """`pmin` for "<", and `pmax` for ">"."""

    def of_two(a: Value, b: Value) -> Value:
        return cases((compared(relation, a, b), a), (compared(_OPPOSITES[relation], a, b), b))

    return reduce(of_two, operands)


def floor(x: Value) -> Value:
    """The whole number at or below."""
    return cases((abs(x) < _WHOLE_BEYOND, apply("floor", x)), otherwise=x)


def sign(x: Value) -> Value:
    """1, 0 or -1."""
    return cases((x > 0, 1), (x < 0, -1), (x.equals(0), 0))


def _is_even(x: Value) -> Value:
    return (floor(x * 0.5) * 2).equals(x)


@dataclass(frozen=True)
class Arithmetic:
    """The functions that can give an `infinity`. It is NaN where that means no answer anyway."""

    infinity: float

    def divide(self, x: Value, y: Value) -> Value:
        """`/`."""
        if y.is_constant and y.number:
            return apply("/", x, y)
        by_zero = sign(x) * self.infinity if not math.isnan(self.infinity) else math.nan
        return cases((compared("<>", y, 0), apply("/", x, y)), (y.equals(0), by_zero))

    def log(self, x: Value, function: str = "log") -> Value:
        """The natural logarithm, or else "log2" or "log10"."""
        branches = [(x > 0, apply(function, x)), (x.equals(0), of(-self.infinity))]
        if math.isfinite(self.infinity):  # it is only a large number, whose logarithm is not
            branches.insert(0, (x > self.infinity**0.9, of(self.infinity)))
        return cases(*branches)

    def exp(self, x: Value) -> Value:
        """`exp`."""
        return cases(
            (x < LEAST_LOG, 0), (x <= LARGEST_LOG, apply("exp", x)), (x > 0, self.infinity)
        )

    def log1p(self, x: Value) -> Value:
        """`log(1 + x)`, with its digits near 0."""
        return cases((abs(x) < _NEARLY_ZERO, x * (x * -0.5 + 1)), otherwise=self.log(x + 1))

    def expm1(self, x: Value) -> Value:
        """`exp(x) - 1`, with its digits near 0."""
        return cases((abs(x) < _NEARLY_ZERO, x * (x * 0.5 + 1)), otherwise=self.exp(x) - 1)

    def power(self, x: Value, y: Value) -> Value:
        """`^`. A negative number has only whole powers."""
        if not y.is_constant:
            size = Arithmetic(math.nan).log(abs(x)) * y
            result = cases(
                (y.equals(0), 1),
                (together("and", [x.equals(0), y > 0]), 0),
                (size < LEAST_LOG, 0),
                (size <= LARGEST_LOG, apply("power", abs(x), y)),
                (together("and", [x.is_known, y.is_known]), self.infinity),
            )
            return cases((x >= 0, result), (_is_even(y), result), (floor(y).equals(y), -result))
        if y.number in (0, 1, 2):
            return (of(1), x, x * x)[int(y.number)]
        if y.number % 1 == 0:
            size = self._of_positive(abs(x), y.number)
            return cases((x < 0, -size), otherwise=size) if y.number % 2 else size
        return self._of_positive(x, y.number)

    def _of_positive(self, x: Value, exponent: float) -> Value:
        at_zero, at_infinity = (0, self.infinity)[:: 1 if exponent > 0 else -1]
        result = apply("power", x, exponent)
        if abs(exponent) < 0.9:  # which brings every number nearer to 1
            return cases((x > 0, result), (x.equals(0), at_zero))
        largest = float(f"{math.exp(min(LARGEST_LOG / abs(exponent), LARGEST_LOG)):.10g}")
        return cases((x > largest, at_infinity), (x > 1 / largest, result), (x >= 0, at_zero))

    def remainder(self, x: Value, y: Value) -> Value:
        """`%%`, which has the sign of the divisor."""
        is_defined = [compared("<>", y, 0), abs(x) < math.exp(LARGEST_LOG)]
        rest = cases((together("and", is_defined), apply("fmod", x, y)))
        return cases((sign(rest) * sign(y) < 0, rest + y), otherwise=rest)

    def quotient(self, x: Value, y: Value) -> Value:
        """`%/%`."""
        whole = floor(self.divide(x - self.remainder(x, y), y) + 0.5)
        return cases((y.equals(0), self.divide(x, y)), otherwise=whole)

    def elementwise(self, function: str, x: Value) -> Value:
        """One of the formula's functions of a single number."""
        if function in ("log10", "log2"):
            return self.log(x, function)
        if function in ("sin", "cos", "tan", "asin", "acos"):
            limit = 1 if function.startswith("a") else math.exp(LARGEST_LOG)
            return cases((abs(x) <= limit, apply(function, x)))
        others: dict[str, Callable[[], Value]] = {
            "abs": lambda: abs(x),
            "atan": lambda: apply("atan", x),
            "cbrt": lambda: sign(x) * self.power(abs(x), of(1 / 3)),
            "ceiling": lambda: -floor(-x),
            "exp": lambda: self.exp(x),
            "expm1": lambda: self.expm1(x),
            "floor": lambda: floor(x),
            "log1p": lambda: self.log1p(x),
            "sign": lambda: sign(x),
            "sqrt": lambda: cases((x >= 0, apply("sqrt", x))),
            "square": lambda: x * x,
            "tanh": lambda: apply("tanh", x),
            "trunc": lambda: sign(x) * floor(abs(x)),
        }
        return others[function]()


def round_as_r(x: Value, digits: float) -> Value:
    """The nearer of the two candidates as they are stored, or the even one if they tie."""
    places = math.floor(digits + 0.5)
    size, unit = abs(x), 10.0**places
    below = floor(size * unit)
    lower, upper = (apply("/", each, unit) for each in (below, -floor(-(size * unit))))
    # A spreadsheet calls numbers equal if they share 15 digits, so the shared ones are taken off.
    shared = (size - lower) * (1 - 2.0**-20)
    down, up = size - lower - shared, upper - size - shared
    goes_down = together("or", [down < up, together("and", [down.equals(up), _is_even(below)])])
    exact_from = 2.0 ** math.floor((EXACT_DIGITS - places) / math.log10(2) + 0.5)
    rounded = sign(x) * cases((goes_down, lower), otherwise=upper)
    return cases((size < (exact_from if places else _WHOLE_BEYOND), rounded), otherwise=x)


def round_as_numpy(x: Value, decimals: float) -> Value:
    """Scaled, rounded and scaled back."""
    unit = 10.0 ** abs(decimals)
    if decimals < 0:
        return round_as_r(apply("/", x, unit), 0) * unit
    return apply("/", round_as_r(x * unit, 0), unit)


def orthogonal(
    x: Value, degree: int, centres: Sequence[float], norms: Sequence[float]
) -> list[Value]:
    """The polynomials of degree 1 and up that have this recurrence."""
    polynomials = []
    previous, current = of(0), of(1)
    for order in range(degree):
        ratio = norms[order + 1] / norms[order]
        previous, current = current, (x - centres[order]) * current - previous * ratio
        polynomials.append(current * (1 / math.sqrt(norms[order + 2])))
    return polynomials


def piecewise(
    x: Value, basis: Callable[[Array], Array], knots: Array, degree: int, *, is_straight: bool
) -> list[Value]:
    """The columns of a spline `basis`, as the polynomials that it is between its `knots`.

    Beyond the ends it `is_straight`, or else the outer polynomials go on.
    """
    edges = np.unique(knots)
    pieces = [(left, right - left, degree) for left, right in pairwise(edges)]
    limits = list(edges[1:-1])
    if is_straight:
        span = edges[-1] - edges[0]
        pieces = [(edges[0], -span, 1), *pieces, (edges[-1], span, 1)]
        limits = list(edges)
    tables = []
    for start, width, order in pieces:
        points = start + width * (np.arange(order + 1) + 0.5) / (order + 1)
        powers = np.vander((points - start) / width, increasing=True)
        table = np.linalg.solve(powers, basis(points)) / width ** np.arange(order + 1)[:, None]
        tables.append(np.pad(table, [(0, degree - order), (0, 0)]))

    def by_piece(numbers: Array) -> Value:
        branches = [(x < limit, float(each)) for limit, each in zip(limits, numbers, strict=False)]
        return cases(*branches, otherwise=float(numbers[-1]))

    distance = x - by_piece(np.array([start for start, _, _ in pieces]))
    columns = [
        reduce(lambda total, each: total * distance + each, map(by_piece, column[::-1]))
        for column in np.transpose(tables)
    ]
    return columns if degree else [cases((x.is_known, column)) for column in columns]


def date_part(days: Value, part: str) -> Value:
    """Such as the "month" of a count of days since 1970. Years are reckoned from March here."""

    def whole(x: Value, divisor: int) -> Value:
        return floor(apply("/", x, divisor))

    if part == "wday":  # 1 is Sunday, and 1970 began on a Thursday
        return days + 5 - whole(days + 4, 7) * 7
    era = whole(days + _ERA_TO_1970, _DAYS_IN_AN_ERA)
    of_era = days + _ERA_TO_1970 - era * _DAYS_IN_AN_ERA
    leap_days = whole(of_era, 1460) - whole(of_era, 36_524) + whole(of_era, _DAYS_IN_AN_ERA - 1)
    year = whole(of_era - leap_days, 365)
    of_year = of_era - (year * 365 + whole(year, 4) - whole(year, 100))
    month = whole(of_year * 5 + 2, 153)
    is_next_year = truth(">=", month, 10)
    is_leap = [truth("=", whole(year, period) * period, year) for period in (4, 100, 400)]
    return {
        "year": year + era * 400 + is_next_year,
        "month": month + 3 - is_next_year * 12,
        "mday": of_year + 1 - whole(month * 153 + 2, 5),
        "yday": choose(
            is_next_year, of_year - 305, of_year + 60 + is_leap[0] - is_leap[1] + is_leap[2]
        ),
    }[part]

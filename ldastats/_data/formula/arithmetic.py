"""Operators and mathematical functions, with R's arguments and R's logical arithmetic."""

import operator
from collections.abc import Callable, Collection
from datetime import date, timedelta
from functools import partial, reduce

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.formula import values
from ldastats._data.formula.values import Logical, Vector, aligned_floats, as_floats, as_texts
from ldastats._data.frames import OBJECT
from ldastats._data.levels import Factor, locate
from ldastats._messages import listing
from ldastats.exceptions import InputError

_LONGEST_SEQUENCE = 10_000
EXACT_DIGITS = 15
_TIME_TYPES = ("date", "datetime", "timedelta", "period")

UFUNCS: dict[str, np.ufunc] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.true_divide,
    "^": np.power,
    "%%": np.mod,
    "%/%": np.floor_divide,
}
RELATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
# Python itself joins texts and lists, and calculates with dates and durations.
_IN_PYTHON = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%%": operator.mod,
    "%/%": operator.floordiv,
}


def _result(array: Array) -> Array | float:
    """A whole constant stays an int, as the user's own functions may need."""
    if np.ndim(array) > 0:
        return array
    number = float(array)
    return int(number) if abs(number) < 2**53 and number.is_integer() else number


def _truth(result: Logical) -> Logical | bool:
    is_constant = result.truth.ndim == 0 and not np.isnan(result.truth)
    return bool(result.truth) if is_constant else result


def _is_time(value: object) -> bool:
    """Whether this is a date or a duration, or a column of them."""
    if isinstance(value, pd.Series):
        return value.dtype.kind in "mM" or pd.api.types.infer_dtype(value) in _TIME_TYPES
    return isinstance(value, date | timedelta)


def _is_vector(*operands: object) -> bool:
    """Whether these are all constant numbers, and some are several of them."""
    are_constants = all(isinstance(operand, Vector | int | float) for operand in operands)
    return are_constants and any(isinstance(operand, Vector) for operand in operands)


def _for_each_item(function: Callable[..., object], *operands: object) -> Vector:
    """Such as `0:10 / 10`. Only a single number is recycled."""
    vectors = [values.constant_floats(operand, "operands") for operand in operands]
    if len({len(vector) for vector in vectors} - {1}) > 1:
        raise InputError("Its vectors of constants differ in length.")
    return Vector(map(_result, as_floats(function(*vectors))))


def calculate(symbol: str, /, *operands: object) -> object:
    """An arithmetic operator, or a sign."""
    if _is_vector(*operands):
        return _for_each_item(partial(calculate, symbol), *operands)
    if len(operands) == 1:
        return calculate("*", operands[0], -1 if symbol == "-" else 1)
    joins = symbol == "+" and (
        any(isinstance(operand, pd.Series) for operand in operands)
        or all(isinstance(operand, list | tuple | str) for operand in operands)
    )
    if joins or (symbol in _IN_PYTHON and any(map(_is_time, operands))):
        return values.from_python(reduce(_IN_PYTHON[symbol], operands))
    return _result(reduce(UFUNCS[symbol], aligned_floats(*operands)))


def elementwise(ufunc: np.ufunc, /, x: object) -> object:
    """A function of one number, such as `sqrt`."""
    if _is_vector(x):
        return _for_each_item(ufunc, x)
    if ufunc is np.abs and _is_time(x):
        return np.abs(x)  # type: ignore[call-overload]
    return _result(ufunc(as_floats(x)))


def log(x: object, base: object = None) -> object:
    """The logarithm to any base."""
    if base is None:
        return elementwise(np.log, x)
    if _is_vector(x, base):
        return _for_each_item(log, x, base)
    numbers, bases = aligned_floats(x, base)
    # The special functions are exact on the powers of their base, which `floor` would notice.
    general = np.log(numbers) / np.log(bases)
    return _result(
        np.select([bases == 10, bases == 2], [np.log10(numbers), np.log2(numbers)], general)
    )


def round_as_r(x: object, digits: object = 0) -> object:
    """The nearer of the two candidates as they are stored, or the even one if they tie.

    NumPy scales, rounds and scales back, so it takes 0.15 to 0.2 where R takes it to 0.1.
    """
    numbers, places = aligned_floats(x, digits)
    places = np.floor(places + 0.5)
    size = np.abs(numbers)
    unit = 10.0**places
    below = np.floor(size * unit)
    lower = below / unit
    upper = np.ceil(size * unit) / unit
    goes_down = (size - lower < upper - size) | ((size - lower == upper - size) & (below % 2 == 0))
    rounded = np.copysign(np.where(goes_down, lower, upper), numbers)
    is_exact = places + np.log10(2) * (np.frexp(size)[1] - 0.5) > EXACT_DIGITS
    return _result(np.where(is_exact & (places != 0), numbers, rounded))


def round_as_numpy(a: object, decimals: object = 0) -> object:
    """NumPy's `round`."""
    return _result(np.round(as_floats(a), values.whole_number(decimals, "decimals", -300, 300)))


def parallel(choose: np.ufunc, /, *operands: object) -> object:
    """`pmin` or `pmax` of any number of columns."""
    return _result(reduce(choose, aligned_floats(*operands)))


def clip(a: object, a_min: object = None, a_max: object = None) -> object:
    """NumPy's `clip`."""
    lower = -np.inf if a_min is None else a_min
    upper = np.inf if a_max is None else a_max
    return parallel(np.minimum, parallel(np.maximum, a, lower), upper)


def identity(x: object) -> object:
    """R's `I`."""
    return x


def as_numeric(x: object) -> object:
    """Truth values as 1 and 0. A factor's codes would depend on the levels that the rows hold."""
    return _result(as_floats(x))


def ifelse(test: object, yes: object, no: object) -> object:
    """`yes` where the test is true and `no` where it is false."""
    if not (values.is_numeric(yes) and values.is_numeric(no)):
        truth = values.as_vector(test)
        texts = np.where(truth != 0, as_texts(yes), as_texts(no))
        return pd.Series(np.where(np.isnan(truth), np.array(None), texts), dtype=OBJECT)
    truth, if_true, if_false = aligned_floats(test, yes, no)
    chosen = np.where(np.isnan(truth), np.nan, np.where(truth != 0, if_true, if_false))
    if values.is_logical(yes) and values.is_logical(no):
        return _truth(Logical(chosen))
    return _result(chosen)


def logical_not(x: object) -> object:
    """R's `!`, under which any number but 0 is true."""
    numbers = as_floats(x)
    return _truth(Logical.of(numbers == 0, np.isnan(numbers)))


def connect(symbol: str, /, *operands: object) -> object:
    """`&` or `|`. One operand can settle the answer even if another is undefined."""
    arrays = np.stack(np.broadcast_arrays(*aligned_floats(*operands)))
    undefined = np.isnan(arrays)
    if symbol == "&":
        settled = np.equal(arrays, 0).any(axis=0)
        return _truth(Logical.of(~settled, undefined.any(axis=0) & ~settled))
    settled = (np.not_equal(arrays, 0) & ~undefined).any(axis=0)
    return _truth(Logical.of(settled, undefined.any(axis=0) & ~settled))


def _is_text(value: object) -> bool:
    if isinstance(value, pd.Series):
        return pd.api.types.infer_dtype(value) in ("string", "empty")
    return isinstance(value, str | Factor)


def compare(symbol: str, /, left: object, right: object) -> object:
    """A comparison. As in R, a number beside a text is compared as text."""
    relation = RELATIONS[symbol]
    factors = [side for side in (left, right) if isinstance(side, Factor)]
    if factors and symbol not in ("==", "!="):
        left, right = _rank(left, factors[0]), _rank(right, factors[0])
    if values.is_numeric(left) and values.is_numeric(right):
        a, b = aligned_floats(left, right)
        return _truth(Logical.of(relation(a, b), np.isnan(a) | np.isnan(b)))
    if any(isinstance(side, pd.Series) and not _is_text(side) for side in (left, right)):
        return values.from_python(relation(left, right))  # type: ignore[arg-type]
    a, b = _comparable_texts(left, right), _comparable_texts(right, left)
    undefined = np.asarray(pd.isna(a) | pd.isna(b))
    truth = relation(np.where(undefined, "", a), np.where(undefined, "", b))
    return _truth(Logical.of(truth, undefined))


def check_comparison(symbol: str, sides: Collection[object]) -> None:
    """Refuse to fit a comparison that would put a column of text in order with a number."""
    has_text = any(isinstance(side, pd.Series) and _is_text(side) for side in sides)
    if symbol not in ("==", "!=") and has_text and any(map(values.is_numeric, sides)):
        raise InputError(
            "It compares text with a number, and as text 10 comes before 2.",
            "Make the column numeric, or put the number in quotes.",
        )


def _comparable_texts(value: object, other: object) -> Array:
    """A constant beside a factor takes the spelling of the level that it names."""
    if (
        isinstance(other, Factor)
        and isinstance(value, int | float)
        and value in other.levels.labels
    ):
        value = other.levels.labels[other.levels.labels.index(value)]
    return as_texts(value)


def _rank(value: object, factor: Factor) -> Array:
    """Places among the levels of an ordered factor."""
    labels = factor.levels.labels
    if not factor.levels.ordered:
        raise InputError("Categories that have no order can be compared only by == and !=.")
    if isinstance(value, np.ndarray | Logical | Factor | pd.Series):
        places = values.as_factor(value).recode(labels)
        return np.where(places < 0, np.nan, places)
    place = locate([value], labels)[0]
    if place < 0:
        raise InputError(f"{value!r} is not one of the levels, {listing(labels)}.")
    return np.array(float(place))


def is_in(x: object, table: object) -> object:
    """R's `%in%`, for a table of constants."""
    if isinstance(table, np.ndarray | Logical | Factor | pd.Series):
        raise InputError(
            "The right side of %in% is a column, so each answer would depend on the other rows.",
            "List the values, as in c(1, 2).",
        )
    wanted = values.as_list(table)
    if values.is_numeric(x) and all(map(values.is_numeric, wanted)):
        return _truth(Logical.of(np.isin(as_floats(x), np.array(wanted, dtype=float))))
    texts = as_texts(x)
    spellings = {_comparable_texts(item, x).item() for item in wanted}
    truth = pd.Series(texts.ravel(), dtype=OBJECT).isin(spellings).to_numpy()
    return _truth(Logical.of(truth.reshape(texts.shape)))


def combine(*items: object) -> Vector:
    """R's `c`, which flattens."""
    combined = Vector()
    for item in items:
        combined += item if isinstance(item, list | tuple) else [item]
    return combined


def sequence(from_: object, to: object, by: object = None) -> Vector:
    """R's `seq` and `:`, for constants."""
    ends = values.constant_floats([from_, to], "ends")
    start, stop = ends.tolist()
    step = np.copysign(1, stop - start) if by is None else values.constant_floats([by], "by")[0]
    steps = np.floor((stop - start) / step + 1e-10)
    if not 0 <= steps < _LONGEST_SEQUENCE:
        raise InputError(f"A sequence must have from 1 to {_LONGEST_SEQUENCE:,} values.")
    terms = np.clip(start + np.arange(steps + 1) * step, ends.min(), ends.max())
    return Vector(map(_result, terms))

"""What an expression can evaluate to, and R's conversions between those kinds.

==================  =====================================================================
Kind                Held as
==================  =====================================================================
Numbers             An array of floats: a vector, or a matrix with a row for each row
Truth values        `Logical`
Categories          `Factor`
Text, dates, other  A pandas Series
Constants           Python's own scalars, lists and tuples, and R's `Vector`
==================  =====================================================================
"""

import numbers
from dataclasses import dataclass

import numpy as np
import pandas as pd
from formulaic.materializers.types import FactorValues

from ldastats._core.rows import Array
from ldastats._data.frames import is_number
from ldastats._data.levels import NUMBER_TYPES, Factor, factorize
from ldastats.exceptions import InputError

_ARRAYS = (np.ndarray, pd.DataFrame, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)


@dataclass(frozen=True)
class Logical:
    """R's truth values: 1, 0, or NaN where the answer is undefined."""

    truth: Array

    @classmethod
    def of(cls, truth: Array, undefined: Array | bool = False) -> "Logical":
        """Truth values that are undefined in some rows."""
        return cls(np.where(undefined, np.nan, truth))


class Vector(list[object]):
    """The constants of R's `c`, `seq` and `:`. Unlike a list of Python's, it takes arithmetic."""


def from_python(value: object) -> object:
    """The value of an input column, or of what the user's own code returned."""
    if isinstance(value, FactorValues):  # formulaic's wrapper
        value = value.__wrapped__
    if isinstance(value, np.datetime64):
        return pd.Timestamp(value)
    if isinstance(value, np.timedelta64):
        return pd.Timedelta(value)
    if isinstance(value, np.generic):
        return value.item()
    dimensions = len(value.shape) if isinstance(value, _ARRAYS) else 0
    if dimensions != 1:
        return np.asarray(value, dtype=float) if dimensions else value
    column = pd.Series(value.array if isinstance(value, pd.Series) else value, copy=False)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return factorize(column, "")
    contents = pd.api.types.infer_dtype(column)
    if contents == "boolean":
        return Logical(column.to_numpy(dtype=float, na_value=np.nan))
    if is_number(column.dtype) or contents in NUMBER_TYPES:
        # Integers become floats too, since they would overflow in silence.
        return column.to_numpy(dtype=float, na_value=np.nan)
    return column


def to_python(value: object, index: pd.Index) -> object:
    """A value as the user's own code expects it: a Series, wherever it has one for each row."""
    if isinstance(value, list | tuple):
        return type(value)(to_python(item, index) for item in value)
    if isinstance(value, Logical):
        if np.isnan(value.truth).any():
            value = pd.array(value.truth.ravel(), dtype="boolean")
        else:
            value = value.truth.astype(bool)
    elif isinstance(value, Factor):
        levels = value.levels
        value = pd.Categorical.from_codes(value.codes, list(levels.labels), levels.ordered)
    elif isinstance(value, pd.Series) and len(value) == len(index):
        value = value.array
    if isinstance(value, np.ndarray) and value.ndim == 0:
        return value.item()
    if getattr(value, "shape", None) == (len(index),):
        return pd.Series(value, index, copy=True)
    return value


def is_numeric(value: object) -> bool:
    """Whether arithmetic applies: to numbers and to truth values."""
    return isinstance(value, np.ndarray | Logical | numbers.Real)


def is_logical(value: object) -> bool:
    """Whether the value is one truth value, or one for each row."""
    return isinstance(value, Logical | bool)


def as_floats(value: object) -> Array:
    """Numbers for arithmetic, in which TRUE is 1 and FALSE is 0."""
    if isinstance(value, Logical):
        return value.truth
    if is_numeric(value):
        return np.asarray(value, dtype=float)
    if isinstance(value, list | tuple):
        raise InputError("It needs one number for each row, and was given a list.")
    raise InputError("It needs numbers, and was given text or categories.")


def aligned_floats(*values: object) -> list[Array]:
    """`as_floats` of each. Beside a matrix, a vector becomes a column."""
    arrays = [as_floats(value) for value in values]
    if all(array.ndim < 2 for array in arrays):
        return arrays
    return [array[:, None] if array.ndim == 1 else array for array in arrays]


def as_vector(value: object) -> Array:
    """One number for each row."""
    array = as_floats(value)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise InputError("It needs one column of numbers.")
    return array


def as_list(value: object) -> list[object]:
    """A constant, or several, as a list."""
    if isinstance(value, Logical):
        return [bool(truth) for truth in value.truth.ravel()]
    if isinstance(value, Factor):
        return list(labels_of(value))
    if isinstance(value, list | tuple | range | set | pd.Series):
        return list(value)
    return list(np.ravel(value).tolist()) if isinstance(value, np.ndarray) else [value]


def constant_floats(value: object, argument: str) -> Array:
    """An argument that must be one number, or several."""
    items = as_list(value)
    if not all(isinstance(item, numbers.Real) for item in items):
        raise InputError(f"Its {argument} must be numbers.")
    return np.array(items, dtype=float)


def whole_number(value: object, argument: str, least: int, most: int) -> int:
    """An argument that must be one whole number within limits."""
    items = constant_floats(value, argument)
    if len(items) != 1 or not least <= items[0] <= most or items[0] % 1:
        raise InputError(f"Its {argument} must be a whole number from {least} to {most:,}.")
    return int(items[0])


def flag(value: object, argument: str) -> bool:
    """An argument that must be TRUE or FALSE."""
    if not isinstance(value, numbers.Real) or value not in (0, 1):
        raise InputError(f"Its {argument} must be TRUE or FALSE.")
    return bool(value)


def as_factor(value: object) -> Factor:
    """Any column as categories. Truth values have both levels, as in R."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        codes = np.nan_to_num(as_vector(value), nan=-1).astype(np.int8)
        return factorize(pd.Series(pd.Categorical.from_codes(codes, [False, True])), "")
    return factorize(value if isinstance(value, pd.Series) else pd.Series(as_vector(value)), "")


def labels_of(factor: Factor) -> Array:
    """Each row's label, or None."""
    labels = np.empty(len(factor.levels.labels) + 1, dtype=object)
    labels[:-1] = factor.levels.labels
    return labels[factor.codes]


def r_text(label: object) -> str | None:
    """A label as R's `as.character` writes it."""
    if isinstance(label, bool):
        return "TRUE" if label else "FALSE"
    if label is None or label != label:
        return None
    if not isinstance(label, numbers.Real):
        return str(label)
    number = float(f"{float(label):.15g}") + 0.0
    if np.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    fixed = np.format_float_positional(number, trim="-")
    scientific = np.format_float_scientific(number, trim="-", exp_digits=2)
    # Python has no integers that R would write otherwise, so 100000 is not "1e+05" here.
    return fixed if len(fixed) <= len(scientific) or number % 1 == 0 else scientific


def as_texts(value: object) -> Array:
    """R's `as.character`, as an array of objects. An undefined value is None."""
    if isinstance(value, list | tuple):
        raise InputError("It needs one value for each row, and was given a list.")
    if not isinstance(value, np.ndarray | Logical | Factor | pd.Series):
        return np.array(r_text(value), dtype=object)
    factor = as_factor(value)
    texts = np.array([*map(r_text, factor.levels.labels), None], dtype=object)
    return texts[factor.codes]

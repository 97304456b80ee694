"""Transforms that learn from the training rows: `scale` and its kin, and `poly`.

Each has two functions. One takes the rows' weights and the arguments as they were written, and
gives the arguments that fix the transform, as R's `makepredictcall` does. The other applies those.
"""

from collections.abc import Iterator, Mapping
from math import comb
from typing import TypeAlias

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.formula import values
from ldastats._data.size import check_design
from ldastats.exceptions import InputError

Learned: TypeAlias = dict[str, object]

MAX_COLUMNS = 1000


def not_learned() -> InputError:
    """The error for a stored transform that lacks what it should have learned."""
    return InputError("It lacks the values that it learned from the training rows.")


def learn_scale(
    weights: Array, /, x: object, center: object = True, scale: object = True, ddof: object = 1
) -> Learned:
    """The mean, and the root mean square about it, of each column."""
    numbers = values.as_floats(x)
    mass = weights[:, None] if numbers.ndim == 2 else weights
    if center is True:
        center = np.sum(mass * numbers, axis=0) / weights.sum()
    if scale is True:
        centred = values.as_floats(apply_scale(numbers, center, False))
        divisor = weights.sum() - values.constant_floats([ddof], "ddof")[0]
        scale = np.sqrt(np.sum(mass * centred**2, axis=0) / divisor)
    return {"center": center, "scale": scale}


def apply_scale(x: object, center: object = True, scale: object = True, ddof: object = 1) -> Array:
    """R's `scale`."""
    if center is True or scale is True:
        raise not_learned()
    numbers = values.as_floats(x)
    if center is not False:
        numbers = numbers - _for_each_column(center, numbers, "center")
    if scale is not False:
        numbers = numbers / _for_each_column(scale, numbers, "scale")
    return numbers


def _for_each_column(value: object, numbers: Array, argument: str) -> Array:
    constants = values.constant_floats(value, argument)
    if len(constants) not in (1, numbers.shape[1] if numbers.ndim == 2 else 1):
        raise InputError(f"Its {argument} must be TRUE, FALSE, or a number for each column.")
    return constants


def _columns(arguments: tuple[object, ...]) -> list[Array]:
    arrays = [values.as_floats(argument) for argument in arguments]
    if not all(array.ndim for array in arrays):
        raise InputError("It takes columns, and then degree=.")
    return [column for array in arrays for column in array.reshape(len(array), -1).T]


def _checked_degree(degree: object, columns: list[Array]) -> int:
    highest = values.whole_number(degree, "degree", 1, MAX_COLUMNS)
    width = comb(len(columns) + highest, highest) - 1
    if width > MAX_COLUMNS:
        raise InputError(f"It would have over {MAX_COLUMNS:,} columns.", "Lower its degree.")
    check_design(len(columns[0]), width, len(columns))
    return highest


def learn_poly(
    weights: Array, /, *x: object, degree: object = 1, raw: object = False, coefs: object = None
) -> Learned:
    """The recurrence of the polynomials that are orthogonal on the weighted rows."""
    columns = _columns(x)
    highest = _checked_degree(degree, columns)
    if values.flag(raw, "raw") or coefs is not None:
        return {}
    recurrences = [_recurrence(column, weights, highest) for column in columns]
    return {"coefs": recurrences[0] if len(columns) == 1 else recurrences}


def _recurrence(x: Array, weights: Array, degree: int) -> dict[str, Array]:
    """R's `alpha` and `norm2`, by Stieltjes' procedure."""
    if len(np.unique(x)) <= degree:
        raise InputError(
            f"Its degree is {degree}, and its column has only {len(np.unique(x))} distinct values.",
            "Lower the degree.",
        )
    centres: list[float] = []
    norms = [1.0, weights.sum()]
    previous, current = np.zeros(len(x)), np.ones(len(x))
    for _ in range(degree):
        centres.append(np.sum(weights * x * current**2) / norms[-1])
        previous, current = current, (x - centres[-1]) * current - norms[-1] / norms[-2] * previous
        norms.append(np.sum(weights * current**2))
    return {"alpha": np.array(centres), "norm2": np.array(norms)}


def _orthogonal(x: Array, degree: int, recurrence: object) -> list[Array]:
    """The polynomials of degree 1 and up."""
    if not isinstance(recurrence, Mapping):
        raise not_learned()
    centres = values.constant_floats(recurrence["alpha"], "alpha")
    norms = values.constant_floats(recurrence["norm2"], "norm2")
    polynomials = []
    previous, current = np.zeros(len(x)), np.ones(len(x))
    for order in range(degree):
        ratio = norms[order + 1] / norms[order]
        previous, current = current, (x - centres[order]) * current - ratio * previous
        polynomials.append(current / np.sqrt(norms[order + 2]))
    return polynomials


def exponents(variables: int, degree: int) -> Iterator[tuple[int, ...]]:
    """Every choice of powers up to a total degree. The first variable's varies fastest."""
    powers = [0] * variables
    while True:
        position = 0
        while position < variables and sum(powers) == degree:
            powers[position] = 0
            position += 1
        if position == variables:
            return
        powers[position] += 1
        yield tuple(powers)


def apply_poly(*x: object, degree: object = 1, raw: object = False, coefs: object = None) -> Array:
    """R's `poly`, of one column or several."""
    columns = _columns(x)
    highest = _checked_degree(degree, columns)
    if values.flag(raw, "raw"):
        bases = [[column**power for power in range(1, highest + 1)] for column in columns]
    else:
        recurrences = coefs if isinstance(coefs, list | tuple) else [coefs]
        pairs = zip(columns, recurrences, strict=True)
        bases = [_orthogonal(column, highest, recurrence) for column, recurrence in pairs]
    products = [
        np.prod([basis[power - 1] for basis, power in zip(bases, powers, strict=True) if power], 0)
        for powers in exponents(len(columns), highest)
    ]
    return np.column_stack(products)

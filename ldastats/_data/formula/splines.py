"""Spline bases: R's `bs` and `ns`, and the cubic regression splines `cr` and `cc`.

As in `learned`, one function fixes the knots and another applies them.
"""

import numpy as np
from formulaic.transforms import basis_spline, cyclic_cubic_spline, natural_cubic_spline
from scipy.interpolate import BSpline

from ldastats._core.rows import Array
from ldastats._data.formula import values
from ldastats._data.formula.learned import MAX_COLUMNS, Learned, not_learned
from ldastats._data.size import check_design
from ldastats._messages import plural, warn
from ldastats.exceptions import DataWarning, InputError

_MAX_DEGREE = 20
_CUBIC = 3


def weighted_quantiles(x: Array, weights: Array, shares: Array) -> Array:
    """R's default quantiles of the rows, each repeated as often as its weight."""
    order = np.argsort(x)
    ends = np.cumsum(weights[order])
    positions = shares * max(ends[-1] - 1, 0)

    def value_at(places: Array) -> Array:
        return x[order[np.minimum(np.searchsorted(ends, places, "right"), len(x) - 1)]]

    whole = np.floor(positions)
    below = value_at(whole)
    return below + (positions - whole) * (value_at(whole + 1) - below)


def _boundary(x: Array, given: object, lower: object, upper: object) -> Array:
    if given is not None:
        ends = np.sort(values.constant_floats(given, "Boundary.knots"))
    else:
        bounds = [x.min() if lower is None else lower, x.max() if upper is None else upper]
        ends = values.constant_floats(bounds, "bounds")
    if len(ends) != 2 or not -np.inf < ends[0] < ends[1] < np.inf:
        raise InputError("It needs a column of finite numbers that vary, and two boundary knots.")
    return ends


def _inner_knots(x: Array, weights: Array, ends: Array, df: object, spent: int) -> Array:
    """Knots at even quantiles, for a basis of `df` columns that has `spent` without any."""
    if df is None:
        return np.zeros(0)
    count = values.whole_number(df, "df", spent, MAX_COLUMNS) - spent
    inside = (x >= ends[0]) & (x <= ends[1])
    knots = weighted_quantiles(x[inside], weights[inside], np.arange(1, count + 1) / (count + 1))
    # A knot on the boundary would waste a column. R moves it an eighth of the way to the next.
    for end in ends:
        others = knots[knots != end]
        if len(others):
            nearest = others[np.argmin(np.abs(others - end))]
            knots[knots == end] = end + (nearest - end) / 8
    return knots


def _fixed_knots(x: Array, knots: object, boundary: object) -> tuple[Array, Array]:
    if knots is None or boundary is None:
        raise not_learned()
    inner = np.sort(values.constant_floats(knots, "knots"))
    ends = _boundary(x, boundary, None, None)
    if len(inner) > MAX_COLUMNS or not np.isfinite(inner).all():
        raise InputError(f"It needs finite knots, and at most {MAX_COLUMNS:,}.")
    check_design(len(x), len(inner) + _CUBIC, 1)
    return inner, ends


def learn_bs(
    weights: Array,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    degree: object = 3,
    intercept: object = False,
    Boundary_knots: object = None,
    *,
    lower_bound: object = None,
    upper_bound: object = None,
    extrapolation: object = None,
) -> Learned:
    """The knots of a B-spline basis."""
    numbers = values.as_vector(x)
    ends = _boundary(numbers, Boundary_knots, lower_bound, upper_bound)
    if knots is None:
        spent = values.whole_number(degree, "degree", 0, _MAX_DEGREE)
        spent += values.flag(intercept, "intercept")
        knots = _inner_knots(numbers, weights, ends, df, spent)
    return {"knots": knots, "Boundary.knots": ends}


def apply_bs(
    x: object,
    df: object = None,
    knots: object = None,
    degree: object = 3,
    intercept: object = False,
    Boundary_knots: object = None,
    *,
    lower_bound: object = None,
    upper_bound: object = None,
    extrapolation: object = None,
    unsorted_knots: object = None,
) -> Array:
    """R's `bs`. Beyond the boundary it continues the outermost polynomials, and warns.

    A knot beyond the boundary gives a column of zeros, as in R. Only a version 1 file has
    `unsorted_knots`, which stand in the order that they were written in.
    """
    numbers = values.as_vector(x)
    inner, ends = _fixed_knots(numbers, knots, Boundary_knots)
    order = values.whole_number(degree, "degree", 0, _MAX_DEGREE)

    used = inner[(inner >= ends[0]) & (inner <= ends[1])]
    padding = [(0, 0), (np.sum(inner < ends[0]), np.sum(inner > ends[1]))]
    if unsorted_knots is not None:
        used = values.constant_floats(unsorted_knots, "knots")[: len(inner)]
        padding = [(0, 0), (0, 0)]

    def basis(points: Array, beyond: object) -> Array:
        columns = basis_spline(
            points,
            knots=used.tolist(),
            degree=order,
            include_intercept=True,
            lower_bound=ends[0],
            upper_bound=ends[1],
            extrapolation=beyond,
            _state={},
        )
        whole = np.pad(np.column_stack(list(columns.values())), padding)
        return whole if values.flag(intercept, "intercept") else whole[:, 1:]

    matrix = basis(numbers, extrapolation or "clip")
    outside = (numbers < ends[0]) | (numbers > ends[1])
    if outside.any() and extrapolation is None:
        matrix[outside] = basis(numbers[outside], "extend")
        warn(
            DataWarning,
            f"bs() extrapolates for {plural(outside.sum(), 'row')} beyond its boundary knots, "
            f"{ends[0]:g} and {ends[1]:g}.",
            "Treat those results with care, or use ns(), which is linear there.",
        )
    return matrix


def learn_ns(
    weights: Array,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    intercept: object = False,
    Boundary_knots: object = None,
) -> Learned:
    """The knots of a natural spline basis."""
    numbers = values.as_vector(x)
    ends = _boundary(numbers, Boundary_knots, None, None)
    if knots is None:
        knots = _inner_knots(numbers, weights, ends, df, 1 + values.flag(intercept, "intercept"))
    return {"knots": knots, "Boundary.knots": ends}


def apply_ns(
    x: object,
    df: object = None,
    knots: object = None,
    intercept: object = False,
    Boundary_knots: object = None,
) -> Array:
    """R's `ns`: the cubic B-splines' combinations that are straight beyond the boundary."""
    numbers = values.as_vector(x)
    inner, ends = _fixed_knots(numbers, knots, Boundary_knots)
    if not ((inner > ends[0]) & (inner < ends[1])).all():
        raise InputError(
            f"Its knots must lie strictly between {ends[0]:g} and {ends[1]:g}.",
            "Lower df, or give other knots.",
        )
    every_knot = np.concatenate([[ends[0]] * 4, inner, [ends[1]] * 4])
    first = 0 if values.flag(intercept, "intercept") else 1
    splines = BSpline(every_knot, np.eye(len(inner) + 4)[:, first:], _CUBIC)
    nearest = np.clip(numbers, *ends)
    basis = splines(nearest) + (numbers - nearest)[:, None] * splines(nearest, nu=1)
    without_curvature = np.linalg.qr(splines(ends, nu=2).T, mode="complete")[0][:, 2:]
    return basis @ without_curvature


def learn_cubic(
    cyclic: bool,
    weights: Array,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    lower_bound: object = None,
    upper_bound: object = None,
    constraints: object = None,
    *,
    extrapolation: object = "extend",
    drop_first: object = None,
) -> Learned:
    """The knots of `cr` or `cc`, which lie at quantiles of the distinct values."""
    numbers = values.as_vector(x)
    size = None if df is None else values.whole_number(df, "df", 1, MAX_COLUMNS)
    check_design(len(numbers), size or 1, 1)
    state: dict[str, object] = {}
    spline = cyclic_cubic_spline if cyclic else natural_cubic_spline
    arguments = (size, knots, lower_bound, upper_bound, constraints)
    spline(numbers, *arguments, extrapolation=extrapolation, _state=state)
    every_knot = values.as_list(state["knots"])
    inner, lower, upper = every_knot[1:-1], every_knot[0], every_knot[-1]
    if isinstance(constraints, str):  # "center", which must count each row by its weight
        fixed = (None, inner, lower, upper)
        free = apply_cubic(cyclic, x, *fixed, extrapolation=extrapolation, drop_first=False)
        constraints = np.average(free, axis=0, weights=weights)
    return {
        "knots": inner,
        "lower_bound": lower,
        "upper_bound": upper,
        "constraints": constraints,
        # Without a constraint the columns sum to 1, so one of them repeats the intercept.
        "drop_first": constraints is None,
    }


def apply_cubic(
    cyclic: bool,
    /,
    x: object,
    df: object = None,
    knots: object = None,
    lower_bound: object = None,
    upper_bound: object = None,
    constraints: object = None,
    *,
    extrapolation: object = "extend",
    drop_first: object = None,
) -> Array:
    """A natural or cyclic cubic regression spline."""
    if drop_first is None:
        raise not_learned()
    numbers = values.as_vector(x)
    inner, ends = _fixed_knots(numbers, knots, [lower_bound, upper_bound])
    state = {
        "lower_bound": ends[0],
        "upper_bound": ends[1],
        "knots": [ends[0], *inner, ends[1]],
        "constraints": None if constraints is None else np.atleast_2d(np.array(constraints, float)),
    }
    spline = cyclic_cubic_spline if cyclic else natural_cubic_spline
    columns = spline(numbers, extrapolation=extrapolation, _state=state)
    return np.column_stack(list(columns.values()))[:, int(values.flag(drop_first, "drop_first")) :]

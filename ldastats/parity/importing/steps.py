"""The preprocessing steps that r/steps.R describes, each carried out on the columns of a table.

To add one, describe it there and list its function in `STEPS`.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ldastats._data.design import Part
from ldastats._data.formula import Variable, from_r
from ldastats._data.formula.tree import Column, Constant, Node
from ldastats._messages import listing
from ldastats.exceptions import InputError
from ldastats.parity.importing import dates
from ldastats.parity.importing.columns import (
    BY_HAND,
    Combination,
    NamedColumns,
    call,
    weighted_sum,
)
from ldastats.parity.importing.formula import carried_over, expression_of
from ldastats.parity.references.replies import Reply

# recipes and caret take a Yeo-Johnson power this near to 0 or 2 as the logarithm.
_NEARLY_ZERO_POWER = 0.001
_ROUNDING = 1e-12
_LENGTHS = {"week": ("yday", 7), "quarter": ("month", 3), "semester": ("month", 6)}


def _number(step: Reply, field: str) -> float:
    return float(step[field][0])


def _transform(
    table: NamedColumns, step: Reply, title: str, function: Callable[[Node], Node]
) -> None:
    """Replace a step's column by a function of it. `title` has {} for the column's name."""
    column = step["column"][0]
    before = table[column]
    name = before.predictor.name if before.predictor else f"rescaled {column}"
    table[column] = table.computed(title.format(name), function(table.expression(before)))


def _rescale(table: NamedColumns, step: Reply) -> None:
    column = step["column"][0]
    centre = _number(step, "centre")
    scale = _number(step, "scale")
    # A column that cannot be scaled matters only if the fit uses it, which is checked at the end.
    table[column] = table[column].rescaled(centre, scale or math.nan)


def _clip(table: NamedColumns, step: Reply) -> None:
    lower = _number(step, "lower")
    upper = _number(step, "upper")
    if not _is_dummy_within(table, table[step["column"][0]], lower, upper):
        _transform(table, step, "clip({})", lambda x: call("pmin", call("pmax", x, lower), upper))


def _is_dummy_within(table: NamedColumns, column: Combination, lower: float, upper: float) -> bool:
    (predictor, weight), *others = column.weights.items()
    if others or len(predictor.parts) > 1:
        return False
    values = table.level_values(predictor.parts[0]) * weight + column.constant
    is_within = (values >= lower - _ROUNDING) & (values <= upper + _ROUNDING)
    return len(values) > 0 and bool(is_within.all())


def _log(table: NamedColumns, step: Reply) -> None:
    base = _number(step, "base")
    offset = _number(step, "offset")
    options = [] if base == math.e else [base]
    shown_base = f", {base:g}" if options else ""

    def signed(x: Node) -> Node:
        return call("*", call("sign", x), call("log", call("pmax", call("abs", x), 1), *options))

    def plain(x: Node) -> Node:
        return call("log", call("+", x, offset) if offset else x, *options)

    if _number(step, "signed"):
        _transform(table, step, f"signed log({{}}{shown_base})", signed)
    else:
        shown_offset = f" + {offset:g}" if offset else ""
        _transform(table, step, f"log({{}}{shown_offset}{shown_base})", plain)


def _sqrt(table: NamedColumns, step: Reply) -> None:
    _transform(table, step, "sqrt({})", lambda x: call("sqrt", x))


def _power(x: Node, power: float) -> Node:
    """Box and Cox's family of powers, which has the logarithm at 0."""
    return call("/", call("-", call("^", x, power), 1), power) if power else call("log", x)


def _box_cox(table: NamedColumns, step: Reply) -> None:
    power = _number(step, "lambda")
    _transform(table, step, f"BoxCox({{}}, {power:.3g})", lambda x: _power(x, power))


def _yeo_johnson(table: NamedColumns, step: Reply) -> None:
    power = _number(step, "lambda")

    def one_side(x: Node, power: float) -> Node:
        """It is 0 for a row on the other side of zero."""
        shifted = call("+", call("pmax", x, 0), 1)
        return _power(shifted, 0 if abs(power) < _NEARLY_ZERO_POWER else power)

    def both_sides(x: Node) -> Node:
        return call("-", one_side(x, power), one_side(call("-", x), 2 - power))

    _transform(table, step, f"YeoJohnson({{}}, {power:.3g})", both_sides)


def _dummies(table: NamedColumns, step: Reply) -> None:
    column = step["column"][0]
    variable = Variable.of(column, table.substituted(Column(column)))
    suffixes = tuple(name.removeprefix(column) for name in step["outputs"])
    number = table.add(
        replace(variable, levels=step["levels"], coding=step["coding"], suffixes=suffixes)
    )
    for place, name in enumerate(step["outputs"]):
        table[name] = Combination.of(name, [Part(number, place, False)])


def _fill(table: NamedColumns, step: Reply) -> None:
    """Fill the gaps before any rescaling, so that the coefficients keep the user's units."""
    column = step["column"][0]
    before, value = table[column], _number(step, "value")
    if len(before.weights) > 1:
        _transform(table, step, "{}", lambda x: call(from_r.FILL, x, value))
        return
    ((predictor, weight),) = before.weights.items()
    plain = table.expression(Combination({predictor: 1.0}))
    filled = table.computed(
        predictor.name, call(from_r.FILL, plain, (value - before.constant) / weight)
    )
    table[column] = Combination(dict.fromkeys(filled.weights, weight), before.constant)


def _recode(table: NamedColumns, step: Reply) -> None:
    keep, other, missing = (step.get(name) for name in ("keep", "other", "missing"))
    settings = map(Constant, (keep, other and other[0], missing and missing[0]))
    column = step["column"][0]
    table[column] = table.computed(
        column, call(from_r.RECODE, table.expression(table[column]), *settings)
    )


def _mutate(table: NamedColumns, step: Reply) -> None:
    column = step["column"][0]
    expression, table.kinds[column] = carried_over(column, expression_of(step["tree"]), table)
    table[column] = table.computed(column, expression)


def _date_feature(table: NamedColumns, step: Reply) -> None:
    days, feature = table.expression(table[step["column"][0]]), step["feature"][0]
    if feature in _LENGTHS:
        name, length = _LENGTHS[feature]
        number: Node = call("ceiling", call("/", dates.part(days, name), length))
    else:
        number = dates.part(days, {"dow": "wday", "doy": "yday"}.get(feature, feature))
    if step["labels"]:
        number = dates.labelled(number, list(step["labels"]))
    table[step["output"][0]] = table.computed(step["output"][0], number)


def component_inputs(step: Reply) -> tuple[str, ...]:
    """The columns that principal components are made of, or x1, x2, ... if they had no names."""
    return step["columns"] or tuple(f"x{place + 1}" for place in range(len(step["rotation"])))


def _components(table: NamedColumns, step: Reply) -> None:
    settings = zip(component_inputs(step), step["centre"], step["scale"], strict=True)
    standard = [
        table[name].rescaled(float(centre), float(scale)) for name, centre, scale in settings
    ]
    for name, loadings in zip(step["outputs"], np.transpose(step["rotation"]), strict=True):
        table[name] = weighted_sum(standard, loadings)


def check_known(steps: list[Reply]) -> None:
    """Refuse, by name, every step that cannot be carried over."""
    unknown = [name for step in steps if step["kind"][0] == "unknown" for name in step["name"]]
    if unknown:
        raise InputError(
            f"The R model uses {listing(list(dict.fromkeys(unknown)))}, which cannot be carried "
            "over to Python.",
            BY_HAND,
        )


STEPS: dict[str, Callable[[NamedColumns, Reply], None]] = {
    "rescale": _rescale,
    "clip": _clip,
    "log": _log,
    "sqrt": _sqrt,
    "box_cox": _box_cox,
    "yeo_johnson": _yeo_johnson,
    "fill": _fill,
    "recode": _recode,
    "mutate": _mutate,
    "date": _date_feature,
    "dummies": _dummies,
    "components": _components,
}

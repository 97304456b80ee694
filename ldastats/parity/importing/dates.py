"""R's functions of dates and times, as arithmetic on the days or seconds that R holds them as."""

import calendar
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from ldastats._data.formula import from_r
from ldastats._data.formula.arithmetic import RELATIONS
from ldastats._data.formula.tree import Call, Column, Constant, Node
from ldastats.exceptions import InputError
from ldastats.parity.importing.columns import BY_HAND, call

_SECONDS_IN = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_UNITS = {"Date": "days", "POSIXct": "secs"}
_FORMATS = {"%Y": ("year", 0), "%m": ("month", 2), "%d": ("mday", 2), "%j": ("yday", 3)}
_FIELDS = {"year": ("year", -1900), "mon": ("month", -1), "mday": ("mday", 0)}
_FIELDS |= {"yday": ("yday", -1), "wday": ("wday", -1)}
_LUBRIDATE = ("year", "month", "mday", "yday", "wday", "day")
_TO_NUMBERS = ("as.numeric", "as.double", "as.integer")
_NAMES = {
    "months": ("month", calendar.month_name[1:]),
    "weekdays": ("wday", [calendar.day_name[day - 1] for day in range(7)]),
}


class Typed(NamedTuple):
    """An expression, and "Date", "POSIXct" or a duration's unit if R takes it for one of those."""

    node: Node
    kind: str = ""


def part(days: Node, name: str) -> Node:
    """Such as the "month" of some days."""
    return call(from_r.DATE_PART, days, Constant(name))


def labelled(numbers: Node, labels: list[str]) -> Node:
    """Numbers from 1 as these labels."""
    levels = Constant(tuple(range(1, len(labels) + 1)))
    return Call("factor", (numbers,), (("levels", levels), ("labels", Constant(tuple(labels)))))


def as_numbers(node: Node, kinds: Mapping[str, str]) -> Typed:
    """An expression of R's columns, with each use of a date made arithmetic."""
    if isinstance(node, Column):
        kind = kinds.get(node.name, "")
        return Typed(node, kind if kind in (*_UNITS, *_SECONDS_IN) else "")
    if not isinstance(node, Call):
        return Typed(node)
    function = node.function.removeprefix("lubridate::")
    if function in _TO_NUMBERS and (formatted := _formatted(node.children[0], kinds)):
        return Typed(formatted[0])
    if function == "format" and (formatted := _formatted(node, kinds)) and formatted[1] == 2:
        return Typed(labelled(formatted[0], [f"{number:02}" for number in range(1, 32)]))
    if function == "$" and (field := _field(node, kinds)):
        return Typed(field)
    children = [as_numbers(child, kinds) for child in node.children]
    if function in ("as.Date", "ymd") and len(children) == 1:
        return _as_date(children[0])
    if not any(child.kind for child in children):
        plain = iter(children)
        return Typed(node.with_children(lambda _: next(plain).node))
    return _of_times(function, node, children)


def _as_date(given: Typed) -> Typed:
    if given.kind == "Date":
        return given
    if isinstance(given.node, Constant):
        return Typed(_moment(given.node, "Date"), "Date")
    if isinstance(given.node, Column) and not given.kind:
        return Typed(call(from_r.DAYS, given.node), "Date")
    raise _unknown("as.Date() of a time or of an expression")


def _moment(text: Constant, kind: str) -> Node:
    if kind != "Date" or not isinstance(text.value, str):
        raise _unknown(f"{text.value!r} as a date or a time")
    return Constant(float(from_r.days(pd.Series([text.value]))[0]))


def _formatted(node: Node, kinds: Mapping[str, str]) -> tuple[Node, int] | None:
    """The number that `format(date, "%m")` and its kin spell, and its digits."""
    match node:
        case Call("format") if len(node.children) == 2:
            date, form = as_numbers(node.children[0], kinds), node.children[1]
            if date.kind == "Date" and isinstance(form, Constant) and form.value in _FORMATS:
                name, digits = _FORMATS[str(form.value)]
                return part(date.node, name), digits
    return None


def _field(node: Call, kinds: Mapping[str, str]) -> Node | None:
    """Such as `as.POSIXlt(date)$mon`."""
    match node.arguments:
        case (Call("as.POSIXlt", (inner,), ()), Column(name)) if name in _FIELDS:
            date = as_numbers(inner, kinds)
            if date.kind == "Date":
                return call("+", part(date.node, _FIELDS[name][0]), _FIELDS[name][1])
    return None


def _of_times(function: str, node: Call, children: list[Typed]) -> Typed:
    """A call that has a date, a time or a duration among its operands."""
    first, *others = children
    kind = next(child.kind for child in children if child.kind)
    if function == "difftime":
        return _difference(node, children)
    if function in _LUBRIDATE and kind == "Date" and not others:
        return Typed(part(first.node, "mday" if function == "day" else function))
    if function in _NAMES and kind == "Date" and not others:
        name, labels = _NAMES[function]
        return Typed(labelled(part(first.node, name), list(labels)))
    if function in _TO_NUMBERS and not others:
        return Typed(call("trunc", first.node) if function == "as.integer" else first.node)
    units = {_UNITS.get(child.kind, child.kind) for child in children if child.kind}
    # The difference of two times has whichever unit suits the rows at hand.
    is_of_two_times = [child.kind for child in children] == ["POSIXct"] * 2 and function == "-"
    if len(units) > 1 or is_of_two_times:
        raise _unknown(f"{function} of times with no one unit")
    nodes = iter(
        _moment(child.node, kind) if _is_text(child.node) and function in RELATIONS else child.node  # type: ignore[arg-type]
        for child in children
    )
    plain = node.with_children(lambda _: next(nodes))
    if function in ("+", "-", "I", "pmin", "pmax", "abs", "*", "/", "round", "floor"):
        is_a_gap = function == "-" and [child.kind for child in children] == ["Date"] * 2
        is_a_ratio = function == "/" and all(child.kind for child in children)
        return Typed(plain, "days" if is_a_gap else "" if is_a_ratio else kind)
    if function in (*RELATIONS, "ifelse", "is.na", "scale", "poly", "ns", "bs"):
        return Typed(plain)
    raise _unknown(f"{function}() of a date or a time")


def _is_text(node: Node) -> bool:
    return isinstance(node, Constant) and isinstance(node.value, str)


def _difference(node: Call, children: list[Typed]) -> Typed:
    unit = dict(node.keywords).get("units")
    is_plain = len(children) == 3 and len(node.arguments) == 2
    if not is_plain or not isinstance(unit, Constant) or unit.value not in _SECONDS_IN:
        raise _unknown("difftime() without its units")
    if children[0].kind != children[1].kind or children[0].kind not in _UNITS:
        raise _unknown("difftime() of two kinds of time")
    ratio = _SECONDS_IN[str(unit.value)] / _SECONDS_IN[_UNITS[children[0].kind]]
    return Typed(call("/", call("-", children[0].node, children[1].node), ratio), str(unit.value))


def _unknown(what: str) -> InputError:
    return InputError(f"The R model uses {what}, which cannot be carried over.", BY_HAND)

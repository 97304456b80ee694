"""Functions that make categories: `factor`, `ordered`, `relevel`, `C` and `cut`."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ldastats._core.rows import Array
from ldastats._data.formula import values
from ldastats._data.levels import Factor, Levels, locate, plain
from ldastats._messages import listing
from ldastats.exceptions import InputError

_MOST_LABEL_DIGITS = 17


def _labels(value: object, argument: str) -> tuple[Hashable, ...]:
    labels = tuple(map(plain, values.as_list(value)))
    if len(set(labels)) < len(labels):
        raise InputError(f"Its {argument} must all differ.")
    return labels


def _coded(codes: Array, labels: Sequence[Hashable], ordered: bool) -> Factor:
    counts = np.bincount(codes[codes >= 0], minlength=len(labels)).astype(float)
    return Factor(codes, Levels("", tuple(labels), counts, declared=True, ordered=ordered))


def factor(
    x: object, levels: object = None, labels: object = None, ordered: object = None
) -> Factor:
    """Declare a column categorical. A value that is not among the `levels` is an error."""
    coded = values.as_factor(x)
    is_ordered = coded.levels.ordered if ordered is None else values.flag(ordered, "ordered")
    if levels is None:
        if labels is not None:
            raise InputError("It has labels, so it needs the levels that they stand for.")
        return replace(coded, levels=replace(coded.levels, declared=True, ordered=is_ordered))
    order = _labels(levels, "levels")
    codes = coded.recode(order)
    unlisted = np.unique(coded.codes[(codes < 0) & (coded.codes >= 0)])
    if len(unlisted):
        strays = [coded.levels.labels[code] for code in unlisted]
        raise InputError(
            f"The data have {listing(strays)}, but its levels are {listing(order)}.",
            "Correct or drop those rows, or list every level.",
        )
    names = order if labels is None else _labels(labels, "labels")
    if len(names) != len(order):
        raise InputError("It needs one label for each level.")
    return _coded(codes, names, is_ordered)


def ordered_factor(x: object, levels: object = None, labels: object = None) -> Factor:
    """R's `ordered`."""
    return factor(x, levels, labels, ordered=True)


def with_contrasts(
    x: object, contrasts: object = None, *, levels: object = None, ordered: object = None
) -> Factor:
    """R's `C`: a factor with contrasts of its own."""
    coded = factor(x, levels, ordered=ordered)
    return replace(coded, levels=replace(coded.levels, contrast=contrasts))


def relevel(x: object, ref: object) -> Factor:
    """Put one level first. New rows need not hold it."""
    others: list[object] = list(values.as_factor(x).levels.labels)
    position = locate([ref], others)[0]
    first = others.pop(position) if position >= 0 else ref
    coded = factor(x, [first, *others])
    return replace(coded, levels=replace(coded.levels, pinned=True))


def cut(
    x: object,
    breaks: object,
    labels: object = None,
    include_lowest: object = False,
    right: object = True,
    dig_lab: object = 3,
    ordered_result: object = False,
) -> Factor | Array:
    """The interval between `breaks` that each number lies in, named as R names it."""
    edges = np.sort(values.constant_floats(breaks, "breaks"))
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise InputError(
            "It needs two or more different breaks: a count would move with the data.",
            "List them, as in breaks=c(0, 5, 10).",
        )
    closed_right = values.flag(right, "right")
    closed_ends = values.flag(include_lowest, "include.lowest")
    numbers = values.as_vector(x)
    codes = np.searchsorted(edges, numbers, "left" if closed_right else "right") - 1
    if closed_ends:
        codes[numbers == edges[0]] = 0
        codes[numbers == edges[-1]] = len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if labels is False:
        return np.where(codes < 0, np.nan, codes + 1.0)
    if labels is None:
        digits = values.whole_number(dig_lab, "dig.lab", 1, _MOST_LABEL_DIGITS)
        labels = _interval_names(edges, digits, closed_right, closed_ends)
    names = _labels(labels, "labels")
    if len(names) != len(edges) - 1:
        raise InputError(f"It needs {len(edges) - 1} labels, one for each interval.")
    return _coded(codes, names, values.flag(ordered_result, "ordered_result"))


def _interval_names(edges: Array, digits: int, closed_right: bool, closed_ends: bool) -> list[str]:
    """Such as "(0,5]", with as many digits as it takes to tell the breaks apart."""
    for shown in range(digits, _MOST_LABEL_DIGITS + 1):
        words = [f"{edge + 0.0:.{shown}g}".replace("inf", "Inf") for edge in edges]
        if len(set(words)) == len(words):
            break
    # R pads a positive Inf to the width of -Inf.
    words = [" Inf" if word == "Inf" else word for word in words]
    opening, closing = "(]" if closed_right else "[)"
    names = [f"{opening}{lower},{upper}{closing}" for lower, upper in pairwise(words)]
    if closed_ends:
        names[0] = f"[{names[0][1:]}"
        names[-1] = f"{names[-1][:-1]}]"
    return names

"""Refusing cells that may or may not stand for a missing value, since only the user can say."""

import math
from collections.abc import Collection, Mapping
from itertools import pairwise
from statistics import median

from ldastats._data.reading import Code
from ldastats._io.files.cells import looks_numeric, spelling
from ldastats._io.files.survey import ColumnSurvey
from ldastats.exceptions import InputError, Note, Option

_FEWEST_ROWS_OF_A_CLASS = 3
_TOPS_OF_SCALES = (1, 2, 3, 4, 5, 6, 7, 10, 100)
_MOST_MISSING_CODES = 3


def check_mark(
    name: str, mark: str, column: ColumnSurvey, *, by_size: bool, declared: bool
) -> Note:
    """Refuse a usual mark of a missing value that may be a label, or else give a note of it.

    It may be one if it is spelt like the others, as NA is beside EU and AS, or, `by_size`, if it
    has half as many rows as they typically do. `declared` says that --not-na reaches the column.
    """
    keep: tuple[str | Option, ...] = (Option("not_na", mark),)
    if not declared:
        keep = (Option("categorical", name), " ", *keep)
    sizes = {spelling(cell): column.counts[cell] for cell in column.used_cells}
    words = [label for label in sizes if not looks_numeric(label)]
    rows = column.marks_seen[mark]
    is_alike = mark.isupper() and all(
        label.isupper() and len(label) == len(mark) for label in words
    )
    is_large = by_size and rows >= max(median(sizes.values()) / 2, _FEWEST_ROWS_OF_A_CLASS)
    if not words or not (is_alike or is_large):
        return Note((f"In {name!r}, {mark!r} was read as missing; ", *keep, " keeps it."))
    raise InputError(
        f"In {name!r}, {mark!r} may be a label like {words[0]!r}, or may mark a missing value "
        f"({rows:,} of the rows).",
        ("Keep it with ", *keep, ", or drop those rows with ", Option("na", mark), "."),
        column=name,
    )


def check_codes(
    name: str, labels: Mapping[Code, str], column: ColumnSurvey, accepted: Collection[Code] = ()
) -> None:
    """Refuse a column of numbers that holds a label such as 99 = Refused on an outlying code."""
    used = {cell for cell in column.used_cells if isinstance(cell, int | float)}
    codes = sorted(code for code in labels if not isinstance(code, str))
    low, high = _range_of_measurements(codes, sorted(used.difference(codes)))
    outlying = [
        code for code in codes if code in used and code not in accepted and not low <= code <= high
    ]
    if not outlying:
        return
    shown = ", ".join(f"{spelling(code)} = {labels[code]}" for code in outlying)
    raise InputError(
        f"Column {name!r} holds {shown}, which lies apart from its measurements and may stand for "
        "a missing value.",
        (
            f"If it does, add --na {' '.join(map(spelling, outlying))} (or give --na the label, "
            "to spare the same number elsewhere). If it is a measurement, add ",
            Option("numeric", name),
            ".",
        ),
        column=name,
    )


def _range_of_measurements(codes: list[float], plain: list[float]) -> tuple[float, float]:
    """The limits within which a labelled code is a measurement, given the unlabelled values."""
    for high in codes:  # a scale whose ends have labels, such as 1 to 7, 0 to 10 or -3 to 3
        for low in (1, 0, -high):
            is_scale = high in _TOPS_OF_SCALES and low in codes and low < high
            if is_scale and all(low <= value <= high for value in plain):
                # Every point may have a label, or as many at the top as at the bottom.
                last = _last_in_a_row(low, codes)
                return low, (last if last >= high else high + last - low)
    if not plain:  # a few codes alone are more likely all missing than all measurements
        return (-math.inf, math.inf) if len(codes) > _MOST_MISSING_CODES else (0, 0)
    # Otherwise the values reach on through any code that is nearer than twice their widest gap.
    reach = 2 * max((upper - lower for lower, upper in pairwise(plain)), default=1)
    low, high = plain[0], plain[-1]
    for code in codes:
        if high < code < high + reach:
            high = code
    for code in reversed(codes):
        if low - reach < code < low and not code < 0 <= plain[0]:
            low = code
    return low, high


def _last_in_a_row(first: float, codes: list[float]) -> float:
    """The last of the codes that count up from this one."""
    last = first
    while last + 1 in codes:
        last += 1
    return last

"""Checks of the values that options take."""

import math
import numbers
from collections.abc import Sequence

from ldastats._messages import listing
from ldastats.exceptions import InputError, Option


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            (f"{value!r} is not a choice for ", Option(option), "."),
            f"Use one of {listing(choices, 20)}.",
        )


def check_fraction(option: str, value: object, *, ends: bool = False) -> None:
    """Refuse anything but a number between 0 and 1. `ends` admits 0 and 1 themselves."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and (0 < value < 1 or (ends and value in (0, 1))):  # type: ignore[operator]
        return
    span = "from 0 to 1" if ends else "above 0 and below 1"
    raise InputError((Option(option), f" must be a number {span}, not {value!r}."))


def check_whole(option: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(
            (Option(option), f" must be a whole number of at least {least}, not {value!r}.")
        )


def check_not_negative(option: str, value: object) -> None:
    """Refuse anything but a finite number of at least 0."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not 0 <= value < math.inf:  # type: ignore[operator]
        raise InputError((Option(option), f" must be a number of at least 0, not {value!r}."))

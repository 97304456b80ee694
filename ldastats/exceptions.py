"""The errors and warnings of ldastats, and the wording that their messages share."""

import numbers
import os
import sys
import warnings
from collections.abc import Iterable, Sequence

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "InferenceWarning",
    "InputError",
    "LDAStatsError",
    "LDAStatsWarning",
    "RankWarning",
    "SeparationWarning",
    "UnavailableError",
]


class LDAStatsError(ValueError):
    """Base of every error that ldastats raises on purpose."""


class InputError(LDAStatsError):
    """The data, an option or a file is wrong. The message names it and the remedy."""


class UnavailableError(LDAStatsError):
    """This model cannot give what was asked for. The message says why."""


class LDAStatsWarning(UserWarning):
    """Base of every warning that ldastats gives."""


class DataWarning(LDAStatsWarning):
    """Something in the data is probably not what was meant."""


class RankWarning(LDAStatsWarning):
    """Predictors are constant, collinear, or more than the rows can support."""


class SeparationWarning(LDAStatsWarning):
    """The predictors separate classes perfectly, or not at all."""


class InferenceWarning(LDAStatsWarning):
    """Standard errors, tests or error rates do not hold for this fit."""


class ConvergenceWarning(LDAStatsWarning):
    """An iteration reached its limit."""


def warn(message: str, category: type[Warning]) -> str:
    """Warn at the caller's own line, and return the message for a summary's notes."""
    package = os.path.dirname(__file__) + os.sep
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
    return message


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    shown = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def plural(count: float, noun: str) -> str:
    """Write '1 row' or '2,000 rows'."""
    return f"{count:,.12g} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    """Refuse a value that is not one of an option's choices."""
    if not isinstance(value, str) or value not in choices:
        options = listing(choices, 20)
        raise InputError(f"{option}={value!r} is not a choice here: use one of {options}.")


def check_fraction(option: str, value: object, *, ends: bool = False) -> None:
    """Refuse anything but a number between 0 and 1; `ends` admits 0 and 1 themselves."""
    number = float(value) if isinstance(value, numbers.Real) else -1
    if isinstance(value, bool) or not (0 <= number <= 1 if ends else 0 < number < 1):
        span = "from 0 to 1" if ends else "above 0 and below 1"
        raise InputError(f"{option} must be a number {span}, not {value!r}.")


def check_whole(option: str, value: object, least: int) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise InputError(f"{option} must be a whole number of at least {least}, not {value!r}.")

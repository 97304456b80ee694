"""Prior probabilities, and other things that are given class by class."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.levels import locate
from ldastats._messages import listing
from ldastats.exceptions import InputError, Option

PriorLike: TypeAlias = Literal["equal"] | Mapping[Label, float] | pd.Series | ArrayLike

_ROUNDING = 1e-4  # 0.3333 three times is plainly meant to be thirds


def class_position(label: object, classes: Sequence[Label], option: str) -> int:
    """Where a class that an option names stands among the classes."""
    position = int(locate([label], classes)[0]) if isinstance(label, Hashable) else -1
    if position < 0:
        raise InputError(
            ("In ", Option(option), f", {label!r} is not a class."),
            f"Use one of {listing(classes)}.",
        )
    return position


def resolve_prior(prior: PriorLike | None, classes: Sequence[Label], counts: Array) -> Array:
    """Priors in class order, summing to exactly 1. The default is the class shares."""
    if prior is None:
        return counts / counts.sum()
    if isinstance(prior, str):
        if prior != "equal":
            raise InputError(
                (f"{prior!r} is not a choice for ", Option("prior"), "."),
                'Use "equal" or a number for each class, or leave it out for the class shares.',
            )
        return np.full(len(classes), 1 / len(classes))
    if isinstance(prior, Mapping | pd.Series):
        prior = _in_class_order(prior, classes)
    try:
        values = np.array(prior, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(
            (Option("prior"), f" must be 'equal', or a number for each class, not {prior!r}.")
        ) from None
    if values.shape != (len(classes),):
        raise InputError(
            (Option("prior"), f" has {values.size} values for {len(classes)} classes."),
            f"Give one for each of {listing(classes)}, in that order.",
        )
    for label, value in zip(classes, values, strict=True):
        if not value >= 0:
            raise InputError(
                f"The prior of class {label!r} is {value:g}.", "Make it a probability."
            )
    if abs(values.sum() - 1) > _ROUNDING * 1.001:
        raise InputError(
            f"The priors sum to {values.sum():g}.", "Divide them by that, so that they sum to 1."
        )
    return values / values.sum()


def _in_class_order(
    prior: Mapping[Label, float] | pd.Series, classes: Sequence[Label]
) -> list[float]:
    given = {class_position(label, classes, "prior"): value for label, value in prior.items()}
    absent = [label for position, label in enumerate(classes) if position not in given]
    if absent:
        raise InputError(
            (Option("prior"), f" has no value for class {listing(absent)}."),
            "Give every class one.",
        )
    return [given[position] for position in range(len(classes))]

"""Prior probabilities and other things given class by class."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._data.levels import locate
from ldastats._messages import listing
from ldastats.exceptions import InputError

_ROUNDING = 1e-4  # 0.3333 three times is plainly meant to be thirds


def class_position(label: Any, classes: Sequence[Any], option: str) -> int:
    at = int(locate([label], classes)[0]) if isinstance(label, Hashable) else -1
    if at < 0:
        raise InputError(f"{option}: {label!r} is not a class. Use one of {listing(classes)}.")
    return at


def resolve_prior(prior: Any, classes: Sequence[Any], counts: Array) -> Array:
    """Priors in class order, summing to exactly 1. The default is the class shares."""
    if prior is None:
        return counts / counts.sum()
    if isinstance(prior, str):
        if prior != "equal":
            raise InputError(
                f'prior={prior!r} is not a choice: use "equal" or a number for each class, or '
                "leave it out for the class shares."
            )
        return np.full(len(classes), 1 / len(classes))
    if isinstance(prior, Mapping | pd.Series):
        given = {class_position(label, classes, "prior"): value for label, value in prior.items()}
        absent = [label for at, label in enumerate(classes) if at not in given]
        if absent:
            raise InputError(
                f"prior has no value for class {listing(absent)}: give every class one."
            )
        prior = [given[at] for at in range(len(classes))]
    try:
        values = np.array(prior, dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"prior must be 'equal', or a number for each class, not {prior!r}."
        ) from None
    if values.shape != (len(classes),):
        raise InputError(
            f"prior has {values.size} values for {len(classes)} classes: give one for each of "
            f"{listing(classes)}, in that order."
        )
    for label, value in zip(classes, values, strict=True):
        if not value >= 0:
            raise InputError(f"The prior of class {label!r} is {value:g}: make it a probability.")
    if abs(values.sum() - 1) > _ROUNDING * 1.001:
        raise InputError(f"The priors sum to {values.sum():g}: divide by that so they sum to 1.")
    return values / values.sum()

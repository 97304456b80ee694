"""A model's options, each declared once. Flags, tuning, storage and wording follow from that."""

import dataclasses
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal, TypeAlias, TypeVar, cast

import numpy as np

from ldastats.exceptions import InputError, Option

T = TypeVar("T")
Value: TypeAlias = int | float | str | bool
Setting: TypeAlias = Mapping[str, Value]  # a value for each option that is tuned
Tuned: TypeAlias = Literal["cv"] | Sequence[T]  # what asks `fit` to choose an option's value
Stated: TypeAlias = Literal["always", "if changed", "never"]

_DECLARATION = "ldastats"
_KINDS: dict[type | None, tuple[type | tuple[type, ...], str]] = {
    bool: ((bool, np.bool_), "True or False"),
    int: (numbers.Integral, "a whole number"),
    float: (numbers.Real, "a number"),
}


@dataclass(frozen=True)
class Declaration:
    """All that is known of one option. `option` says what each field means."""

    default: object
    help: str = ""
    label: str = ""
    candidates: tuple[Value, ...] = ()
    tunable: bool = True
    stated: Stated = "always"
    flag: type | None = None
    name: str = ""

    @property
    def is_tuned_by_default(self) -> bool:
        """Whether its default is "cv"."""
        return isinstance(self.default, str) and self.default == "cv"

    def check_type(self, value: object) -> None:
        """Refuse a value that is not a number or a flag, if the default is."""
        if self.flag not in _KINDS or self.default is None or value is self.default:
            return
        kind, words = _KINDS[self.flag]
        if not isinstance(value, kind):
            raise InputError((Option(self.name), f" must be {words}, and not {value!r}."))

    def simplest_first(self, values: Iterable[Value]) -> list[Value]:
        """Values in the order in which they win a tie, which follows that of the candidates."""
        listed = list(values)
        if set(listed) <= set(self.candidates):
            return sorted(listed, key=self.candidates.index)
        if any(isinstance(value, str | bool) for value in listed):
            return listed
        usual = [each for each in self.candidates if not isinstance(each, str)]
        return sorted(listed, reverse=usual != sorted(usual))


def option(
    default: T | Literal["cv"],
    help: str,
    *,
    label: str = "",
    candidates: Iterable[Value] = (),
    tunable: bool = True,
    stated: Stated = "always",
    flag: type | None = None,
) -> T:
    """Declare an option, as a field of an `Estimator`.

    Parameters
    ----------
    default : object
        Its value if none is given, or "cv" to tune it by default.
    help : str
        A phrase for ``--help``. If it is empty, the option has no flag.
    label : str, optional
        What a paper calls it, as in "the amount of shrinkage". The default is its name.
    candidates : iterable, optional
        What "cv" tries, the simplest first, since that wins a tie. Of other numbers the least
        wins, or the greatest if these fall.
    tunable : bool
        Whether a list of values is one to choose among. Without this, it is the option's value.
    stated : {"always", "if changed", "never"}
        When a methods paragraph gives its value. Use "never" if `describe` does so.
    flag : type, optional
        What its flag takes: bool, int, float or str. The default is the type of `default`, or
        of the first candidate. An option of any other type has no flag.

    Returns
    -------
    dataclasses.Field
        To be assigned in the body of the dataclass.

    Examples
    --------
    >>> from ldastats.extend import Estimator
    >>> @dataclass(frozen=True)
    ... class WindowEstimator(Estimator):
    ...     width: float = option(1.0, "the width of the window", candidates=(4, 2, 1, 0.5))
    """
    declared = Declaration(default, help, label, tuple(candidates), tunable, stated, flag)
    return cast("T", dataclasses.field(default=default, metadata={_DECLARATION: declared}))


def declarations(estimator: object) -> dict[str, Declaration]:
    """The options of an estimator or of its class, by name. A plain field is an option too."""
    return dict(_declared_by(estimator if isinstance(estimator, type) else type(estimator)))


@cache
def _declared_by(kind: type) -> dict[str, Declaration]:
    declared = {}
    for field in dataclasses.fields(kind):
        if not field.init:
            continue
        plain = Declaration(
            field.default, field.name.replace("_", " "), tunable=isinstance(field.default, Value)
        )
        each = field.metadata.get(_DECLARATION, plain)
        example = each.default
        if each.candidates and (example is None or each.is_tuned_by_default):
            example = each.candidates[0]
        if field.type in (float, "float"):  # though its default be written as 0
            example = 0.0
        declared[field.name] = replace(
            each,
            name=field.name,
            label=each.label or field.name.replace("_", " "),
            flag=each.flag or (type(example) if isinstance(example, Value) else None),
        )
    return declared

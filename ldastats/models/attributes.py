"""Attributes of results that some fits lack."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, TypeVar

from ldastats._core.limits import TooLarge
from ldastats.exceptions import UnavailableError

Owner = TypeVar("Owner")
T = TypeVar("T")


class AbsentAttribute(UnavailableError, AttributeError):
    """This fit lacks an attribute. Being an AttributeError too, it lets `hasattr` say so."""


class OversizedAttribute(TooLarge, AttributeError):
    """An attribute would not fit in memory."""


if TYPE_CHECKING:
    optional_property = property
else:

    def optional_property(compute: Callable[[Owner], T]) -> property:
        """A property that `hasattr` and `inspect.getmembers` find absent where a fit lacks it."""

        @wraps(compute)
        def getter(owner: Owner) -> T:
            try:
                return compute(owner)
            except UnavailableError as error:
                raise AbsentAttribute(error.note) from None
            except TooLarge as error:
                raise OversizedAttribute(error.note) from None

        return property(getter)

"""A reason why the two sides differ."""

from dataclasses import dataclass

from ldastats.exceptions import Note

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Cause:
    """A cause's short name, its description, and what a rerun with it showed.

    It is `confirmed` only if that rerun reproduces the audited model's own output.
    """

    cause: str
    text: Note | str
    confirmed: bool
    rerun: str

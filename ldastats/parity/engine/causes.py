"""A reason why the two sides differ."""

from dataclasses import dataclass

from ldastats.exceptions import Note

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Cause:
    """A cause's short name, its description, and what a rerun with it showed.

    It is `confirmed` only if that rerun reproduces the audited model's own output. `about_rows`
    names rows of the user's, so a report without rows leaves it out.
    """

    cause: str
    text: Note | str
    confirmed: bool
    rerun: str
    about_rows: str = ""

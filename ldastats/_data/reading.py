"""What a model remembers of how its file was read, so that new rows are read the same way."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """`marks` stood for a missing value."""

    marks: tuple[str, ...] = ()

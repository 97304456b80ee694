"""What a model remembers of how its file was read, so that new rows are read the same way."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Reading:
    """`marks` stood for a missing value."""

    marks: tuple[str, ...] = ()

    def to_record(self) -> dict[str, object]:
        """The fields as a saved model holds them."""
        return {"marks": list(self.marks)}

    @classmethod
    def from_record(cls, record: Mapping[str, object]) -> "Reading":
        """The inverse of `to_record`. It raises TypeError or ValueError if that is malformed."""
        marks = record["marks"]
        if not isinstance(marks, list | tuple) or not all(isinstance(m, str) for m in marks):
            raise TypeError("marks must be a list of texts")
        return cls(tuple(marks))

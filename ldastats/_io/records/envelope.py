"""The envelope of every stored file: versioned JSON with a checksum, exact to the last bit."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256

import numpy as np

from ldastats._io.records.fields import Fields, Malformed
from ldastats._version import VERSION
from ldastats.exceptions import InputError, LDAStatsError

_SIGNS_OF_DAMAGE = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    ArithmeticError,
    RecursionError,
)


def as_json(value: object) -> object:
    """A record in JSON's own types. A label of any other type becomes text."""
    if isinstance(value, np.ndarray):
        # The memory order is kept because BLAS rounds differently for each.
        by_columns = value.flags.f_contiguous and value.ndim > 1
        cells = (value.T if by_columns else value).ravel().tolist()
        return {
            "shape": list(value.shape),
            "order": "F" if by_columns else "C",
            "values": cells if np.isfinite(value).all() else as_json(cells),
        }
    if isinstance(value, Mapping):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def checksum(content: object) -> str:
    """The SHA-256 of a file's content. It shows an accident, and is no signature."""
    return sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Format:
    """A kind of file, its newest version, and what to do about a damaged one."""

    kind: str
    version: int
    remedy: str

    def envelope(self, record: Mapping[str, object]) -> dict[str, object]:
        """A record with its header, ready to be written as JSON."""
        content = as_json(record)
        return {
            "format": self.kind,
            "version": self.version,
            "ldastats": VERSION,
            "sha256": checksum(content),
            "content": content,
        }

    def dumps(self, record: Mapping[str, object]) -> str:
        """The text of a file that holds a record."""
        return json.dumps(self.envelope(record)) + "\n"

    def loads(self, data: bytes, name: str) -> tuple[int, dict[str, object]]:
        """The version and the content of a file, or an error that says what is wrong with it."""
        try:
            header = Fields({"file": json.loads(data)}).part("file")
            kind = header.text("format")
            version = header.whole("version")
            self._check_header(name, kind, version)
            content = dict(header.part("content").record)
            is_intact = header.text("sha256") == checksum(content)
        except LDAStatsError:
            raise
        except (ValueError, RecursionError):
            raise InputError(
                f"{name} is damaged, cut short or not an {self.kind} file.", self.remedy
            ) from None
        if not is_intact:
            raise InputError(
                f"{name} was edited or damaged: its checksum does not match.", self.remedy
            )
        return version, content

    def _check_header(self, name: str, kind: str, version: int) -> None:
        if kind != self.kind:
            raise InputError(
                f"{name} is an {kind[:40]} file, not an {self.kind} file.", self.remedy
            )
        if version < 1:
            raise Malformed("there is no such version")
        if version > self.version:
            raise InputError(
                f"{name} has format version {version}, from a newer ldastats. This one reads up "
                f"to version {self.version}.",
                "Upgrade ldastats.",
            )

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Within this block, whatever is wrong with a file's content becomes an `InputError`."""
        try:
            yield
        except LDAStatsError as error:
            raise InputError(error.note.after(f"{name} cannot be loaded.")) from None
        except Malformed as error:
            raise InputError(f"{name} is damaged: {error}.", self.remedy) from None
        except _SIGNS_OF_DAMAGE as error:
            raise InputError(f"{name} is damaged: its fields do not fit.", self.remedy) from error

"""Keeping the parts of a file as they were parsed, so that later passes need not parse it again."""

import pickle
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from shutil import disk_usage
from typing import IO

import pandas as pd

from ldastats._io.files.cells import is_native

_MOST_BYTES = 4_000_000_000
_MOST_OF_THE_FREE_SPACE = 0.25


class KeptParts:
    """The parts of one pass, in memory. `as_text` are the columns that were read as spelt."""

    def __init__(self, as_text: Collection[str]) -> None:
        self._as_text = set(as_text)
        self._names: set[str] = set()
        self._unspelt: set[str] = set()
        self._is_whole = False
        self._parts: list[pd.DataFrame] = []

    def keeping(self, parts: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The same parts, each of which is kept as it passes."""
        has_room = True
        for part in parts:
            self._names = set(part.columns)
            self._unspelt |= {str(name) for name, column in part.items() if is_native(column)}
            has_room = has_room and self._keep(part)
            yield part
        self._is_whole = has_room

    def has(self, names: Collection[str], as_text: Collection[str]) -> bool:
        """Whether every part is here with these columns, and with any spelling that is wanted."""
        lost = self._unspelt - self._as_text
        return self._is_whole and set(names) <= self._names and not lost & set(as_text)

    def _keep(self, part: pd.DataFrame) -> bool:
        """Keep a part, and say whether there was room."""
        self._parts.append(part)
        return True

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return iter(self._parts)


class PartsOnDisk(KeptParts):
    """The parts of a streamed file, in a temporary file that has no name, if there is room."""

    def __init__(self, as_text: Collection[str]) -> None:
        super().__init__(as_text)
        self._starts: list[int] = []

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, _discard, file)
        return file

    @cached_property
    def _room(self) -> float:
        return min(_MOST_OF_THE_FREE_SPACE * disk_usage(tempfile.gettempdir()).free, _MOST_BYTES)

    def _keep(self, part: pd.DataFrame) -> bool:
        # The copy only saves time, so a full folder or a quota must not stop the fit.
        with suppress(OSError):
            room = self._room
            self._starts.append(self._file.tell())
            pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
            if self._file.tell() <= room:
                return True
        if self._starts:
            _discard(self._file)
        return False

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    """Close a temporary file, which frees its space, even if its last bytes cannot be written."""
    with suppress(OSError):
        file.close()

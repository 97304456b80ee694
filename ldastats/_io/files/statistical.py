"""SPSS, Stata and SAS files, read as codes, with their value labels apart."""

import datetime
import math
import os
import struct
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial

import pandas as pd
import pyreadstat

from ldastats._io.files.source import FileSource
from ldastats._io.files.table import FileTable, labels_of_codes, numbered

_MILLISECONDS = 1000

_SPSS_HEADER_BYTES = 176
_SPSS_LAYOUT_AT = 64  # a small whole number, which shows the order of the bytes
_SPSS_WEIGHT_AT = 76


class StatisticalTable(FileTable):
    """Only the columns that are asked for are read, so that no other can get in the way."""

    usual_marks = ("",)

    def __init__(self, source: FileSource) -> None:
        super().__init__()
        self._source = source
        with source.on_disk() as path:
            _, metadata = self._reader()(path, metadataonly=True, encoding=source.options.encoding)
            place = _place_of_weights(path) if source.kind == "spss" else None
        self.names = list(metadata.column_names)
        labels_of_names = metadata.column_names_to_labels.items()
        self.variable_labels = {name: label for name, label in labels_of_names if label}
        for name, labels in metadata.variable_value_labels.items():
            self.value_labels[name] = labels_of_codes(labels.items())
        if place is not None:
            types = metadata.readstat_variable_types
            self.weights = [name for name in self.names if types[name] != "string"][place]

    def _reader(self) -> Callable[..., tuple[pd.DataFrame, pyreadstat.metadata_container]]:
        """pyreadstat's function for this kind of file."""
        if self._source.kind == "spss":
            return pyreadstat.read_sav
        if self._source.kind == "stata":
            return pyreadstat.read_dta
        if self._source.path.suffix.lower() == ".xpt":
            return pyreadstat.read_xport
        return pyreadstat.read_sas7bdat

    def parts(
        self, names: Sequence[str], as_text: Collection[str], rows: int | None
    ) -> Iterator[pd.DataFrame]:
        read = partial(self._reader(), encoding=self._source.options.encoding)
        with self._source.on_disk() as path:
            frame, _ = read(path, usecols=list(names))
            # pyreadstat makes a time of day of a duration, which wraps round after 24 hours.
            durations = [name for name in frame if _holds_times(frame[name])]
            if durations:
                stored, _ = read(path, usecols=durations, disable_datetime_conversion=True)
                units = _MILLISECONDS if self._source.kind == "stata" else 1
                frame[durations] = stored[durations] / units
        yield numbered(frame)


def _holds_times(column: pd.Series) -> bool:
    """Whether a column was read as times of day."""
    first = column.first_valid_index() if column.dtype == object else None
    return first is not None and isinstance(column[first], datetime.time)


def _place_of_weights(path: str) -> int | None:
    """Which of an SPSS file's numeric variables WEIGHT BY names, if any. pyreadstat does not say.

    The header counts the records that follow it, of which a text has one for every eight bytes.
    """
    with open(path, "rb") as file:
        header = file.read(_SPSS_HEADER_BYTES)
        order = "<" if header[_SPSS_LAYOUT_AT] else ">"
        (records,) = struct.unpack_from(f"{order}i", header, _SPSS_WEIGHT_AT)
        numeric = 0
        is_numeric = False
        for _ in range(records):
            _, width, has_label, missing_codes = struct.unpack(f"{order}4i16x", file.read(32))
            label_bytes = struct.unpack(f"{order}i", file.read(4))[0] if has_label else 0
            file.seek(4 * math.ceil(label_bytes / 4) + 8 * abs(missing_codes), os.SEEK_CUR)
            is_numeric = width == 0
            numeric += is_numeric
    return numeric - 1 if is_numeric else None

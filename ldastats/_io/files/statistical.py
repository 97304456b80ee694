"""SPSS, Stata and SAS files, read as codes, with their value labels apart."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import pandas as pd
import pyreadstat

from ldastats._data.reading import Code
from ldastats._io.files.source import Source
from ldastats._io.files.table import Table, numbered


class StatisticalTable(Table):
    """Only the columns that are asked for are read, so that no other can get in the way."""

    usual_marks = ("",)

    def __init__(self, source: Source) -> None:
        super().__init__()
        self._source = source
        with source.on_disk() as path:
            _, metadata = self._reader()(path, metadataonly=True, encoding=source.options.encoding)
        self.names = list(metadata.column_names)
        for name, labels in metadata.variable_value_labels.items():
            self.value_labels[name] = _labels_of_codes(labels.items())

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
        encoding = self._source.options.encoding
        with self._source.on_disk() as path:
            frame, _ = self._reader()(path, usecols=list(names), encoding=encoding)
        yield numbered(frame)


def _labels_of_codes(labels: Iterable[tuple[Code, str]]) -> dict[Code, str]:
    """The labels that say something, of the codes that are not missing values."""
    return {
        code if isinstance(code, str) else float(code): label
        for code, label in labels
        if label.strip() and (isinstance(code, str) or math.isfinite(code))
    }

"""Reading users' data files through pandas. Rows are indexed by their line or row in the file."""

import csv
import io
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from ldastats._data import delimited
from ldastats._data.cells import MISSING, as_numbers, each_text, label_values, without_marks
from ldastats._data.delimited import Header
from ldastats._data.levels import as_value
from ldastats._messages import listing, plural, warn
from ldastats.exceptions import DataWarning, InputError, LDAStatsError

_KINDS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    ".dta": "stata",
}
_APPLIES = {
    **dict.fromkeys(("sep", "decimal", "thousands"), ("text",)),
    "skip": ("text", "excel"),
    "encoding": ("text", "sas"),
    "sheet": ("excel",),
}
_SAMPLE_LINES = 500


class LateText(Exception):
    """Labels that earlier parts gave as numbers have turned out to be text: read them again."""


@dataclass
class DataFile:
    """A file, or "-" for standard input. An option left as None is worked out, or defaults.

    `labels` names the columns to read as they are spelt, each with any marks of a missing value
    that are labels there, such as "NA" for North America.
    """

    path: str
    filetype: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    sep: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    skip: int | None = None
    na: Sequence[str] = ()
    labels: Mapping[str, Collection[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    _spellings: dict[str, set[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.kind = self.filetype or _KINDS.get(Path(self.path).suffix.lower(), "text")
        self.name = "standard input" if self.path == "-" else self.path
        if self.path != "-" and (not Path(self.path).exists() or Path(self.path).is_dir()):
            raise InputError(f"There is no file {self.path}: check the name and the folder.")
        for option, kinds in _APPLIES.items():
            if getattr(self, option) is not None and self.kind not in kinds:
                raise InputError(f"--{option} does not apply to {self.kind} files: leave it out.")
        self.sep = {"tab": "\t", r"\t": "\t", "space": delimited.SPACES}.get(
            self.sep or "", self.sep
        )

    @cached_property
    def _piped(self) -> bytes | None:
        """A pipe's content, which can be read only once."""
        if self.path == "-":
            return sys.stdin.buffer.read()
        return None if Path(self.path).is_file() else Path(self.path).read_bytes()

    def _source(self) -> Any:
        return Path(self.path) if self._piped is None else io.BytesIO(self._piped)

    @property
    def size(self) -> int:
        return Path(self.path).stat().st_size if self._piped is None else len(self._piped)

    def _note(self, text: str, doubt: bool = False) -> None:
        if text not in self.notes:
            self.notes.append(warn(DataWarning, text) if doubt else text)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except LDAStatsError:
            raise
        except UnicodeError:
            raise self._wrong_encoding() from None
        except ImportError as error:
            raise InputError(
                f"Reading {self.name} needs another package: install the extra, pip install "
                f'".[files]". ({error})'
            ) from None
        except Exception as error:  # each engine has errors of its own
            reason = " ".join(str(error).replace("Error tokenizing data. C error:", "").split())
            remedy = (
                "Mend that line, or set --sep or --skip."
                if " line " in reason
                else "Check that it is whole, or set --filetype."
            )
            raise InputError(
                f"{self.name} cannot be read as {self.kind}: {reason.rstrip('.')}. {remedy}"
            ) from None

    def _wrong_encoding(self) -> InputError:
        return InputError(
            f"{self.name} is not {self.encoding or 'UTF-8'} text. Name its encoding, such as "
            "--encoding cp1252 (Windows) or --encoding utf-16 (Excel's Unicode text), or its kind "
            "with --filetype."
        )

    def read(self) -> pd.DataFrame:
        (frame,) = self.parts(None)
        return frame

    def parts(self, rows: int | None) -> Iterator[pd.DataFrame]:
        """Delimited text and Parquet in parts of `rows` rows; any other file, or None, whole."""
        with self._explained():
            if self.kind == "text":
                yield from self._text(rows)
            elif self.kind == "excel":
                yield self._excel()
            else:
                start = 1
                for frame in (
                    self._parquet(rows) if self.kind == "parquet" else [self._statistical()]
                ):
                    yield self._unmarked(frame.rename(columns=str)).set_axis(
                        pd.RangeIndex(start, start + len(frame), name="row")
                    )
                    start += len(frame)

    def _unmarked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Make the marks of --na missing, whether a cell holds one as text or as a number."""
        marks = [*self.na, *map(as_value, self.na)]
        if not marks:
            return frame
        frame = frame.mask(frame.isin(marks))
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].cat.remove_unused_categories()
        return frame.infer_objects()

    def with_labels(self, frame: pd.DataFrame, names: Iterable[str], alike: bool) -> pd.DataFrame:
        """Give labels read as text their values. `alike` holds every part to the same reading."""
        decimal, typed = self.decimal or ".", {}
        for name in names if self.kind == "text" else ():
            seen = self._spellings.setdefault(name, set()) if alike else set()
            had_values = label_values(seen, decimal)
            seen.update(frame[name].dropna().unique())
            if values := label_values(seen, decimal):
                typed[name] = frame[name].map(values).convert_dtypes()
            elif had_values:
                raise LateText
        return frame.assign(**typed)

    def with_numbers(self, frame: pd.DataFrame, predictors: Iterable[str]) -> pd.DataFrame:
        """One dirty cell leaves a whole column as text: give it back its numbers.

        The cell is then named in an error, unless its row is dropped, as a footnote's is.
        """
        decimal, restored = self.decimal or ".", {}
        for name in predictors:
            column = frame[name]
            if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
                continue
            numbers = each_text(column, partial(as_numbers, decimal=decimal))
            dirty = column[numbers.isna() & column.notna()]
            if decimal == "," and len(pointed := pd.to_numeric(dirty, errors="coerce").dropna()):
                raise InputError(
                    f"Column {name!r} holds {dirty[pointed.index[0]]!r} at line "
                    f"{pointed.index[0]}, though the file's decimal mark is a comma. Correct it, "
                    "or set --thousands ."
                )
            if len(dirty) <= numbers.count():
                restored[name] = numbers.astype(object).mask(numbers.isna(), column).infer_objects()
        return frame.assign(**restored)

    def _text(self, rows: int | None) -> Iterator[pd.DataFrame]:
        common: dict[str, Any] = {
            "encoding": self.encoding or "utf-8-sig",
            "header": None,
            "skip_blank_lines": False,
        }
        whole_lines = {
            "sep": "\x1f",
            "quoting": csv.QUOTE_NONE,
            "names": [0],
            "dtype": str,
            "na_filter": False,
        }
        lines = pd.read_csv(
            self._source(), nrows=_SAMPLE_LINES + (self.skip or 0), **whole_lines, **common
        )[0].tolist()
        if not any(line.strip() for line in lines[self.skip :]):
            raise InputError(
                f"{self.name} has no rows: check that it was saved whole, and any --skip."
            )
        sep = self.sep or delimited.delimiter(lines[self.skip :])
        cells = delimited.split(lines, sep)
        found = delimited.header(cells, self.skip)
        padded = f"{sep} " in lines[found.row] or f" {sep}" in lines[found.row]
        decimal = self.decimal or (
            {",": ".", ".": ","}.get(self.thousands or "")
            or delimited.decimal_mark(cells[found.row + 1 :], found.row + 2)
        )
        self.decimal = decimal
        spelt = [at for at, name in enumerate(found.names) if name in self.labels]
        marks = [*MISSING, *self.na]
        read = pd.read_csv(
            self._source(),
            sep=sep,
            skiprows=found.row + 1,
            names=range(len(found.names)),
            decimal=decimal,
            thousands=self.thousands,
            skipinitialspace=padded,
            keep_default_na=False,
            na_values={at: marks for at in range(len(found.names)) if at not in spelt},
            dtype=dict.fromkeys(spelt, str),
            low_memory=False,
            chunksize=rows,
            **common,
        )
        for frame in [read] if rows is None else read:
            if not isinstance(frame.index, pd.RangeIndex):
                raise InputError(
                    f"Line {found.row + 2} of {self.name} has more cells than the header: mend it, "
                    "or set --sep or --skip."
                )
            self._check_quotes(frame, found, sep)
            yield self._tidy(frame, found, "line", padded)

    def _check_quotes(self, frame: pd.DataFrame, found: Header, sep: str) -> None:
        """A quote that opens on one line and closes on another makes a cell of the rows between."""
        pattern = sep if sep == delimited.SPACES else re.escape(sep)
        for _, column in frame.select_dtypes(exclude=["number", "bool"]).items():
            for cell in (v for v in column.unique() if isinstance(v, str) and "\n" in v):
                lost = cell.count("\n")
                if len(re.findall(pattern, cell)) >= (lost - 0.5) * (len(found.names) - 1) > 0:
                    line = column.eq(cell).idxmax() + found.row + 2
                    self._note(
                        f"A quote mark on line {line} makes one cell of the next "
                        f"{plural(lost, 'line')} too. If those are rows, remove it.",
                        doubt=True,
                    )

    def _excel(self) -> pd.DataFrame:
        sheets = pd.read_excel(
            self._source(), sheet_name=None, header=None, dtype=object, na_filter=False
        )
        names = [name for name, sheet in sheets.items() if sheet.size] or list(sheets)
        chosen = names[0] if self.sheet is None and len(names) == 1 else self.sheet
        if chosen not in sheets and chosen in [str(at + 1) for at in range(len(sheets))]:
            chosen = list(sheets)[int(chosen) - 1]
        if chosen not in sheets:
            raise InputError(
                f"{self.name} has the sheets {listing(names)}: choose one with --sheet."
            )
        cells = sheets[chosen]
        found = delimited.header(
            cells.head(_SAMPLE_LINES + (self.skip or 0)).map(str).to_numpy().tolist(), self.skip
        )
        body = cells.iloc[found.row + 1 :].reset_index(drop=True)
        return self._tidy(self._unmarked(body).infer_objects(), found, "row", False)

    def _tidy(self, frame: pd.DataFrame, found: Header, unit: str, padded: bool) -> pd.DataFrame:
        """Name the columns and number the rows, leaving out only what holds no data."""
        frame.index = (frame.index + found.row + 2).rename(unit)
        if found.row and self.skip is None:
            self._note(f"Skipped {plural(found.row, unit)} above the header.")
        columns = {}
        for at, (name, (_, column)) in enumerate(zip(found.names, frame.items(), strict=True)):
            if column.dtype.kind == "O":
                column = each_text(column, partial(self._with_gaps, name=name, padded=padded))
            if (
                name
                or not (at == 0 or column.isna().all())
                or (column.notna().any() and not column.dropna().is_unique)
            ):
                columns[name or f"column {at + 1}"] = column
            elif column.notna().any():
                self._note("The first column has no name, and was taken as row names.")
        frame = pd.DataFrame(columns, frame.index)
        empty = frame.isna().all(axis=1)
        return frame[~empty].infer_objects() if empty.any() else frame

    def _with_gaps(self, texts: pd.Series, name: str, padded: bool) -> pd.Series:
        marks = {*MISSING} - {*self.labels.get(name, ())}
        if name in self.labels:
            for mark in sorted(filter(str.isalpha, marks & {*texts} - {*self.na})):
                self._note(f"In {name!r}, {mark!r} was read as missing; fit --not-na keeps it.")
            if self.na:  # -999 also stands for -999.0
                texts = texts.mask(texts.map(as_value).isin([*map(as_value, self.na)]))
        return without_marks(texts, {*marks, *self.na}, padded)

    def _parquet(self, rows: int | None) -> Iterator[pd.DataFrame]:
        if rows is None:
            frames: Any = [pd.read_parquet(self._source())]
        else:
            from pyarrow import Table, parquet

            batches = parquet.ParquetFile(self._source(), pre_buffer=False).iter_batches(rows)
            frames = (Table.from_batches([batch]).to_pandas() for batch in batches)
        for frame in frames:  # an index that has a name is a column that was set aside
            yield frame.reset_index(drop=not any(frame.index.names))

    def _statistical(self) -> pd.DataFrame:
        if self.kind == "spss":
            frame = pd.read_spss(self._source())
        elif self.kind == "stata":
            frame = pd.read_stata(self._source(), order_categoricals=False)
        else:
            form = "xport" if self.path.lower().endswith(".xpt") else "sas7bdat"
            frame = pd.read_sas(
                self._source(),
                format=form,
                encoding=self.encoding or ("infer" if form != "xport" else "utf-8"),
            )
        for name, column in frame.items():
            if isinstance(column.dtype, pd.CategoricalDtype):
                # A measurement with a label on a few values, such as 99 = "refused", is no factor.
                if not all(isinstance(label, str) for label in column.cat.categories):
                    frame[name] = column.astype(object).infer_objects()
            elif column.dtype.kind == "O":
                frame[name] = column.mask(column == "")
        return frame

"""The delimiter and the decimal mark of a text file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from ldastats._io.files.cells import may_be_grouped
from ldastats._io.files.layout import TextRows
from ldastats._io.files.source import FileOptions
from ldastats.exceptions import InputError

SPACES = r"\s+"

_DELIMITERS = ("\t", ";", "|", ",", SPACES)  # commas and spaces also occur inside cells
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": SPACES}
_WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")


def _named_delimiter(word: str) -> str:
    """The delimiter that --sep names."""
    delimiter = _DELIMITER_NAMES.get(word, word)
    if len(delimiter) != 1 and delimiter != SPACES:
        raise InputError(f"--sep cannot be {word!r}.", "Give one character, tab or space.")
    return delimiter


@dataclass(frozen=True)
class Dialect:
    """How a line is cut into cells. With `is_quoted`, double quote marks may enclose one."""

    delimiter: str
    is_quoted: bool

    @property
    def quoting(self) -> Literal[0, 3]:
        """How the csv module and pandas are told about quote marks."""
        return csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE

    def rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """The cells of each row."""
        delimiter = self.delimiter
        if delimiter == SPACES:
            lines = (line.replace("\t", " ").strip() for line in lines)
            delimiter = " "
        # The csv module stops at a very long cell, such as a wide row under the wrong delimiter.
        with suppress(csv.Error):
            yield from csv.reader(
                lines, delimiter=delimiter, skipinitialspace=True, quoting=self.quoting
            )


def find_dialect(lines: Sequence[str], options: FileOptions) -> Dialect:
    """The delimiter that --sep names, or else the first that gives most rows the same width."""
    is_quoted = options.quote != "none"
    if options.sep is not None:
        return Dialect(_named_delimiter(options.sep), is_quoted)
    filled = [line for line in lines[options.skip :] if line.strip()]
    for delimiter in _DELIMITERS:
        dialect = Dialect(delimiter, is_quoted)
        widths = Counter(map(len, dialect.rows(filled)))
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        if usual > 1 and widths[usual] >= widths.total() / 2:
            return dialect
    return Dialect(",", is_quoted)


def find_decimal_mark(rows: TextRows, delimiter: str) -> tuple[str, str | None]:
    """The decimal mark; and the file's commas or points, if all might as well group thousands."""
    cells = [cell.strip() for row in rows for cell in row]
    with_comma = [cell for cell in cells if _WITH_COMMA.fullmatch(cell)]
    with_point = [cell for cell in cells if _WITH_POINT.fullmatch(cell)]
    if len(with_comma) > len(with_point):
        return (".", ",") if all(map(may_be_grouped, with_comma)) else (",", None)
    # Semicolons are the delimiter of the countries where points group thousands.
    if delimiter == ";" and all(map(may_be_grouped, with_point)):
        return ".", "."
    return ".", None

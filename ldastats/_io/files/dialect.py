"""The delimiter and the decimal mark of a text file, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from ldastats._io.files.layout import TextRows
from ldastats.exceptions import InputError

SPACES = r"\s+"

_DELIMITERS = ("\t", ";", "|", ",", SPACES)  # commas and spaces also occur inside cells
_DELIMITER_NAMES = {"tab": "\t", r"\t": "\t", "space": SPACES}
_WITH_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_WITH_POINT = re.compile(r"[-+]?\d*\.\d+([eE][-+]?\d+)?")
_MAYBE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[,.]\d{3}")


def named_delimiter(word: str) -> str:
    """The delimiter that --sep names."""
    delimiter = _DELIMITER_NAMES.get(word, word)
    if len(delimiter) != 1 and delimiter != SPACES:
        raise InputError(f"--sep cannot be {word!r}.", "Give one character, tab or space.")
    return delimiter


def split(lines: Sequence[str], delimiter: str) -> list[list[str]]:
    """The cells of each row."""
    if delimiter == SPACES:
        lines = [line.replace("\t", " ").strip() for line in lines]
        delimiter = " "
    rows = []
    # The csv module stops at a very long cell, such as a wide row under the wrong delimiter.
    with suppress(csv.Error):
        for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
            rows.append(row)
    return rows


def find_delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that gives most rows the same number of cells."""
    filled = [line for line in lines if line.strip()]
    for delimiter in _DELIMITERS:
        widths = Counter(map(len, split(filled, delimiter)))
        usual = max(widths, key=lambda width: (widths[width], width), default=0)
        if usual > 1 and widths[usual] >= widths.total() / 2:
            return delimiter
    return ","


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


def may_be_grouped(cell: str) -> bool:
    """Whether a cell, such as 1,500, is two different numbers in two countries."""
    return _MAYBE_GROUPED.fullmatch(cell.strip()) is not None

"""The layout of a table as people save it: its delimiter, its header row and its decimal mark."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ldastats._messages import listing
from ldastats.exceptions import InputError

SPACES = r"\s+"
_DELIMITERS = ("\t", ";", "|", ",", SPACES)  # commas and spaces also occur inside cells


@dataclass(frozen=True)
class Header:
    """The header's position among the rows, and a name for every column; "" where it has none."""

    row: int
    names: list[str]


def split(lines: Sequence[str], sep: str) -> list[list[str]]:
    if sep == SPACES:
        lines, sep = [line.replace("\t", " ").strip() for line in lines], " "
    return [next(csv.reader([line], delimiter=sep, skipinitialspace=True), []) for line in lines]


def delimiter(lines: Sequence[str]) -> str:
    """The first delimiter that gives most lines the same number of cells."""
    filled = [line for line in lines if line.strip()]
    for sep in _DELIMITERS:
        widths = Counter(len(cells) for cells in split(filled, sep))
        width, count = max(widths.items(), key=lambda item: (item[1], item[0]))
        if width > 1 and count >= len(filled) / 2:
            return sep
    return ","


def header(rows: Sequence[Sequence[str]], skip: int | None) -> Header:
    """The first row that is nearly as full as the data: a title fills only a cell or two."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    if not any(filled[skip:]):
        raise InputError("The file has no rows: check that it was saved whole, and any --skip.")
    usual = max(Counter(filter(None, filled[skip:])).items(), key=lambda item: item[::-1])[0]
    least = 1 if skip is not None or usual == 1 else max(usual - 1 - usual // 5, 2)
    at = next(i for i in range(skip or 0, len(rows)) if filled[i] >= least)
    names = [" ".join(cell.split()) for cell in rows[at]]
    body = [row for row, count in zip(rows[at + 1 :], filled[at + 1 :], strict=True) if count]
    if body and all(len(row) == len(names) + 1 for row in body) and any(row[-1] for row in body):
        names.insert(0, "")  # R writes no name above its row names
    width = max([len(names), *(len(row) for row in body if not any(row[len(names) :]))])
    if twice := [name for name, count in Counter(names).items() if name and count > 1]:
        raise InputError(
            f"The header, at line {at + 1}, has {listing(twice)} more than once: rename those "
            "columns. If that is not the header, add one, or point to it with --skip."
        )
    return Header(at, names + [""] * (width - len(names)))


def decimal_mark(rows: Sequence[Sequence[str]], first_line: int) -> str:
    """A comma if the numbers show it beyond doubt."""
    cells = [(line, cell.strip()) for line, row in enumerate(rows, first_line) for cell in row]
    commas = [
        (line, cell) for line, cell in cells if re.fullmatch(r"[-+]?\d*,\d+([eE][-+]?\d+)?", cell)
    ]
    if len(commas) <= sum(
        bool(re.fullmatch(r"[-+]?\d*\.\d+([eE][-+]?\d+)?", cell)) for _, cell in cells
    ):
        return "."
    if all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", cell) for _, cell in commas):
        line, cell = commas[0]
        raise InputError(
            f"Line {line} holds {cell!r}, where the comma may be a decimal mark or may group "
            "thousands. Say which, with --decimal , or --thousands ,"
        )
    return ","

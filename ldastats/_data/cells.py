"""What the text in a file's cells stands for: a number, a label or a missing value."""

import re
from collections.abc import Callable, Collection
from typing import Any

import pandas as pd

# Not pandas' whole list: "None" is a common label.
MISSING = ("", ".", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
_EXACT_NUMBER = r"[-+]?(0|[1-9]\d{0,14})(\.\d+)?"


def each_text(column: pd.Series, change: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Change each distinct text once; other cells stay as they are."""
    codes, found = pd.factorize(column)
    cells = pd.Series(found, dtype=object)
    text = cells.map(lambda cell: isinstance(cell, str)).astype(bool)
    if text.any():
        cells[text] = change(cells[text]).astype(object)
    return pd.Series(cells.reindex(codes).to_numpy(), column.index).infer_objects()


def as_numbers(texts: pd.Series, decimal: str) -> pd.Series:
    swapped = texts.str.strip().str.translate(str.maketrans({decimal: ".", ".": decimal}))
    return pd.to_numeric(swapped, errors="coerce")


def without_marks(texts: pd.Series, marks: Collection[str], padded: bool) -> pd.Series:
    bare = texts.str.strip()
    return (bare if padded else texts).mask(bare.isin(marks))


def label_values(texts: Collection[str], decimal: str) -> dict[str, Any] | None:
    """The truth values or numbers that labels spell, or None if they have to stay text.

    They stay text if anything would be lost: the zero of '01', or '1.1' beside '1.10'.
    """
    bare = {text: text.strip().replace(decimal, ".") for text in texts}
    if all(word.lower() in ("true", "false") for word in bare.values()):
        return {text: word.lower() == "true" for text, word in bare.items()}
    if not all(re.fullmatch(_EXACT_NUMBER, word) for word in bare.values()):
        return None
    bare = {text: re.sub(r"^\+|\.0+$", "", word) for text, word in bare.items()}
    values = {text: float(word) if "." in word else int(word) for text, word in bare.items()}
    return values if len(set(values.values())) == len(set(bare.values())) else None

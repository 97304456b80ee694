"""Keeping the user's text as text in LaTeX, Markdown, CSV and JSON. HTML has `html.escape`."""

import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_LATEX = {
    **{char: "\\" + char for char in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # A row that starts with [ or * would be read as an option of the \\ before it.
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_LATEX |= {chr(0x3B1 + at): f"$\\{name}$" for at, name in enumerate(_GREEK.split())}
_EVERY_ENGINE = "ßæÆœŒøØłŁ°±²³µ·§£€\u00d7\u2013\u2014\u2018\u2019“”…"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"


def _latex_char(char: str) -> str:
    if char in _LATEX:
        return _LATEX[char]
    base, *marks = list(unicodedata.normalize("NFD", char))
    accented = ord(char) < 0x180 and base.isascii() and len(marks) == 1 and marks[0] in _ACCENTS
    if char.isascii() or accented or char in _EVERY_ENGINE:
        return char
    # pdfLaTeX stops at a character that it has no font for, so it gets the code point instead.
    return rf"\ifdefined\Umathcode {char}\else\textlangle U+{ord(char):04X}\textrangle\fi{{}}"


def latex(text: str) -> str:
    return "".join(map(_latex_char, unicodedata.normalize("NFC", text))).replace("--", "-{}-")


def markdown(text: Any) -> str:
    """Text for a paragraph or a table cell."""
    flat = " ".join(str(text).splitlines())
    flat = flat.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"([\\`*_\[\]|~$]|^[#+-](?=\s|#))", r"\\\1", flat)


def csv_cell(value: Any) -> Any:
    """Stop a spreadsheet from running text as a formula. Numbers pass unchanged."""
    if isinstance(value, str) and value.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")):
        return value if re.fullmatch(r"[-+]\d*[.,]?\d+([eE][-+]?\d+)?", value) else "'" + value
    return value


def json_ready(value: Any) -> Any:
    """Strict JSON: missing is null, and infinity is text."""
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return None if value is pd.NA else value

"""Keeping the user's text as text in LaTeX, Markdown, CSV and JSON. HTML has `html.escape`."""

import html
import math
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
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
    "\u00a0": "~",
    "\u202f": r"\,",
    "\u2009": r"\,",
    "\u00ad": r"\-",
}
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi mathit{o} pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_LATEX |= {chr(code): f"$\\{name}$" for code, name in enumerate(_GREEK.split(), ord("\u03b1"))}
# What pdfLaTeX can set with no package: these characters, and Latin letters with these accents.
_EVERY_ENGINE = "ßæÆœŒøØłŁ°±²³µ·§£€\u00d7\u2013\u2014\u2018\u2019“”…"
_ACCENTS = "\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327"
_END_OF_LATIN = 0x180

_MARKDOWN_SYNTAX = re.compile(r"([\\`*_\[\]|~$]|^[#+-](?=\s|#))")
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[-+]\d*[.,]?\d+([eE][-+]?\d+)?")


def _is_accented_latin(character: str) -> bool:
    """Whether a character is a Latin letter with one common accent."""
    base, *marks = list(unicodedata.normalize("NFD", character))
    if ord(character) >= _END_OF_LATIN or not base.isascii():
        return False
    return len(marks) == 1 and marks[0] in _ACCENTS


def _latex_character(character: str) -> str:
    """One character, in a form that every LaTeX engine sets."""
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or character in _EVERY_ENGINE or _is_accented_latin(character):
        return character
    # pdfLaTeX stops at a character that it has no font for, so it gets the code point instead.
    code_point = rf"\textlangle U+{ord(character):04X}\textrangle"
    return rf"\ifdefined\Umathcode {character}\else{code_point}\fi{{}}"


def latex(text: str) -> str:
    """Text for a paragraph or a cell of LaTeX."""
    composed = unicodedata.normalize("NFC", text)
    escaped = "".join(map(_latex_character, composed))
    return escaped.replace("--", "-{}-")  # two hyphens would be set as one dash


def markdown(text: object) -> str:
    """Text for a paragraph or a cell of Markdown."""
    one_line = " ".join(str(text).splitlines())
    without_tags = html.escape(one_line, quote=False)
    return _MARKDOWN_SYNTAX.sub(r"\\\1", without_tags)


def csv_cell(value: object) -> object:
    """Stop a spreadsheet from running text as a formula. Numbers pass unchanged."""
    if not isinstance(value, str) or not value.lstrip(" ").startswith(_FORMULA_STARTS):
        return value
    return value if _SIGNED_NUMBER.fullmatch(value) else "'" + value


def json_ready(value: object) -> Any:
    """A value as strict JSON can hold it: missing is null, and infinity is text."""
    if isinstance(value, Mapping):
        return {str(key): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [json_ready(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return None if value is pd.NA else value

"""Text with words in italics. Only our own templates are read for marks, and never users' text."""

from collections.abc import Iterable
from string import Formatter
from typing import NamedTuple, Self


class Fragment(NamedTuple):
    """Some text that is all in one type."""

    text: str
    is_italic: bool = False


class Rich(str):
    """A string that knows which of its parts are in italics."""

    runs: tuple[Fragment, ...]

    def __new__(cls, runs: Iterable[Fragment]) -> Self:
        kept = tuple(run for run in runs if run.text)
        rich = super().__new__(cls, "".join(run.text for run in kept))
        rich.runs = kept
        return rich


def runs_of(text: str) -> tuple[Fragment, ...]:
    """The parts of any string. A plain one is a single upright part."""
    return text.runs if isinstance(text, Rich) else (Fragment(text),)


def phrase(template: str, /, **fields: object) -> Rich:
    """Fill a template, whose words *between stars* are in italics. Fields are taken literally."""
    runs: list[Fragment] = []
    is_italic = False
    for literal, name, _, _ in Formatter().parse(template):
        for position, words in enumerate(literal.split("*")):
            if position:
                is_italic = not is_italic
            runs.append(Fragment(words, is_italic))
        if name is not None:
            field = fields[name]
            runs += field.runs if isinstance(field, Rich) else [Fragment(str(field), is_italic)]
    return Rich(runs)


def joined(parts: Iterable[str], separator: str = " ") -> Rich:
    """As `str.join`, but keeping the italics and skipping empty parts."""
    runs: list[Fragment] = []
    for part in filter(None, parts):
        if runs:
            runs.append(Fragment(separator))
        runs += runs_of(part)
    return Rich(runs)

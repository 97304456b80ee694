"""The errors and warnings of ldastats. Each carries a `Note`: what is wrong, where, and the remedy.

A note names an option as an `Option`, not as text, so that Python can word it as an argument and
the command line as a flag.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Self, TypeAlias

__all__ = [
    "ConvergenceWarning",
    "DataWarning",
    "InferenceWarning",
    "InputError",
    "LDAStatsError",
    "LDAStatsWarning",
    "Note",
    "Option",
    "RankWarning",
    "SeparationWarning",
    "UnavailableError",
]


@dataclass(frozen=True)
class Option:
    """An option that a note names.

    Parameters
    ----------
    name : str
        The name of the argument in Python.
    value : str, number, bool or mapping, optional
        The value to give it.
    advice : str, optional
        What to tell a user of Python, where it has no such argument.

    Examples
    --------
    >>> str(Option("missing", "drop"))
    'missing="drop"'
    >>> str(Option("exclude", advice="leave it out"))
    'leave it out'
    """

    name: str
    value: str | float | bool | Mapping[str, object] | Mapping[int, object] | None = None
    advice: str = ""

    def __str__(self) -> str:
        if self.advice:
            return self.advice
        if self.value is None:
            return self.name
        if isinstance(self.value, str):
            return f'{self.name}="{self.value}"'
        return f"{self.name}={self.value}"


Text: TypeAlias = str | tuple[str | Option, ...]


def _parts(text: Text) -> tuple[str | Option, ...]:
    if isinstance(text, Note):
        return text.parts
    return (text,) if isinstance(text, str) else text


class Note(str):
    """Something that the reader of a result should know. As text, it is worded for Python.

    Parameters
    ----------
    problem : str, or tuple of str and Option
        What is wrong or doubtful, in whole sentences.
    remedy : str, or tuple of str and Option, optional
        What to do about it.
    column : str, optional
        The column that it is about, or the first of several.
    row : label, optional
        The row that it is about: its index label, or its line in a file.
    category : type, optional
        The kind of warning that it deserves. A plain remark has none.

    Notes
    -----
    In R: the nearest is a condition object.

    Examples
    --------
    >>> remedy = ("Drop it with ", Option("missing", "drop"), ".")
    >>> note = Note("Row 3 is empty.", remedy, row=3)
    >>> print(note)
    Row 3 is empty. Drop it with missing="drop".
    >>> note.worded(lambda option: f"--{option.name} {option.value}")
    'Row 3 is empty. Drop it with --missing drop.'
    """

    problem_parts: tuple[str | Option, ...]
    remedy_parts: tuple[str | Option, ...]
    column: str | None
    row: Hashable | None
    category: "type[LDAStatsWarning] | None"

    def __new__(
        cls,
        problem: Text,
        remedy: Text = "",
        *,
        column: str | None = None,
        row: Hashable | None = None,
        category: "type[LDAStatsWarning] | None" = None,
    ) -> Self:
        sentences = ["".join(map(str, _parts(text))) for text in (problem, remedy)]
        note = super().__new__(cls, " ".join(filter(None, sentences)))
        note.problem_parts = _parts(problem)
        note.remedy_parts = _parts(remedy) if remedy else ()
        note.column = column
        note.row = row
        note.category = category
        return note

    @property
    def problem(self) -> str:
        """What is wrong or doubtful, worded for Python."""
        return "".join(map(str, self.problem_parts))

    @property
    def remedy(self) -> str:
        """What to do about it, worded for Python. It may be empty."""
        return "".join(map(str, self.remedy_parts))

    @property
    def parts(self) -> tuple[str | Option, ...]:
        """The problem and then the remedy, as pieces of text and options."""
        if not self.remedy_parts:
            return self.problem_parts
        return (*self.problem_parts, " ", *self.remedy_parts)

    def worded(self, word_option: Callable[[Option], str]) -> str:
        """The note for another interface, given what takes an `Option` to the words for it."""
        words = [word_option(part) if isinstance(part, Option) else part for part in self.parts]
        return "".join(words)

    def after(self, opening: str) -> "Note":
        """Put some words before the note, to say where it arose."""
        return Note(
            (f"{opening} ", *self.problem_parts),
            self.remedy_parts,
            column=self.column,
            row=self.row,
            category=self.category,
        )


class _Noted(Exception):
    """An error or a warning that is made like a `Note`, or from one."""

    def __init__(
        self,
        problem: Text = "",
        remedy: Text = "",
        *,
        column: str | None = None,
        row: Hashable | None = None,
    ) -> None:
        if isinstance(problem, Note) and not remedy:
            self.note = problem
        else:
            self.note = Note(problem, remedy, column=column, row=row)
        super().__init__(self.note)

    @property
    def column(self) -> str | None:
        """The column that it is about, if any."""
        return self.note.column

    @property
    def row(self) -> Hashable | None:
        """The row that it is about, if any: its index label, or its line in a file."""
        return self.note.row

    @property
    def remedy(self) -> str:
        """What to do about it."""
        return self.note.remedy


class LDAStatsError(_Noted, ValueError):
    """Base of every error that ldastats raises on purpose. It has `column`, `row` and `remedy`.

    Parameters
    ----------
    problem, remedy, column, row
        As in `Note`. `problem` may itself be a note.

    Notes
    -----
    In R: a condition of class ``error``.

    Examples
    --------
    >>> LDAStatsError("Column 'x' is empty.", "Leave it out.", column="x").remedy
    'Leave it out.'
    """


class InputError(LDAStatsError):
    """The data, an option or a file is wrong. The message names it and the remedy."""


class UnavailableError(LDAStatsError):
    """This model cannot give what was asked for. The message says why."""


class LDAStatsWarning(_Noted, UserWarning):
    """Base of every warning that ldastats gives. It has `column`, `row` and `remedy`.

    Parameters
    ----------
    problem, remedy, column, row
        As in `Note`. `problem` may itself be a note.

    Notes
    -----
    In R: a condition of class ``warning``.

    Examples
    --------
    >>> LDAStatsWarning("Row 3 is far from the others.", row=3).row
    3
    """


class DataWarning(LDAStatsWarning):
    """Something in the data is probably not what was meant."""


class RankWarning(LDAStatsWarning):
    """Predictors are constant, collinear, or more than the rows can support."""


class SeparationWarning(LDAStatsWarning):
    """The predictors separate classes perfectly, or not at all."""


class InferenceWarning(LDAStatsWarning):
    """Standard errors, tests or error rates do not hold for this fit."""


class ConvergenceWarning(LDAStatsWarning):
    """An iteration reached its limit."""

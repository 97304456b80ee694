"""Giving warnings, and the wording that messages share."""

import os
import sys
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ldastats.exceptions import LDAStatsWarning, Note, Option, Text

# What a remedy calls each of these, so that the command line can word it as a flag.
LDA_MODEL = Option("model", "lda", advice="LDA")
QDA_MODEL = Option("model", "qda", advice="QDA")
LOGIT_MODEL = Option("model", "logit", advice="MultinomialLogit")
USE_LDA = ("Use ", LDA_MODEL, ", or fewer predictors.")
KFOLD = Option("kfold", advice="kfold()")
PERMUTATION_TEST = Option("permutations", advice="permutation_test()")

# `warnings.catch_warnings` changes the whole process, and in threads may leave it changed. A
# context variable belongs to one thread.
_listener: ContextVar[Callable[[Note], None] | None] = ContextVar("listener", default=None)


def warn(
    category: type[LDAStatsWarning],
    problem: Text,
    remedy: Text = "",
    *,
    column: str | None = None,
    row: Hashable | None = None,
) -> Note:
    """Give a warning, and return it as a note for the summary."""
    note = Note(problem, remedy, column=column, row=row, category=category)
    announce([note])
    return note


def warn_of(category: type[LDAStatsWarning], note: Note) -> Note:
    """Give a warning with the problem, remedy, column and row of a note, and return it."""
    return warn(category, note.problem_parts, note.remedy_parts, column=note.column, row=note.row)


def announce(notes: Iterable[Note]) -> None:
    """Give the warning of each note that deserves one, at the line of the user's own call."""
    listener = _listener.get()
    for note in notes:
        if note.category is None:
            continue
        if listener is None:
            warnings.warn(note.category(note), stacklevel=_depth_of_user_call())
        else:
            listener(note)


def _depth_of_user_call() -> int:
    package = os.path.dirname(__file__) + os.sep
    frame = sys._getframe(1)  # noqa: SLF001 (documented, despite its name)
    depth = 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame = frame.f_back
        depth += 1
    return depth


@contextmanager
def warnings_sent_to(listener: Callable[[Note], None]) -> Iterator[None]:
    """Within this block and this thread, hand our warnings to `listener` instead of giving them."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def collected_warnings() -> Iterator[list[Note]]:
    """Within this block and this thread, collect our warnings as notes instead of giving them."""
    notes: list[Note] = []
    with warnings_sent_to(notes.append):
        yield notes


def listing(items: Iterable[object], most: int = 8) -> str:
    """Quote the first few items for a message."""
    words = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    shown = ", ".join(words[:most])
    if len(words) > most:
        return f"{shown} and {len(words) - most:,} more"
    return shown


def plural(count: float, noun: str) -> str:
    """Write '1 row' or '2,000 rows'."""
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,.12g} {noun}{ending}"

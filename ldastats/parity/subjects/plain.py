"""Subjects that are known only by their output: a function, and scores computed elsewhere."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from ldastats._data.containers import has_names, misaligned
from ldastats.exceptions import InputError, LDAStatsError, Option
from ldastats.parity.engine.answers import Answers
from ldastats.parity.engine.fingerprints import of_frame, of_text
from ldastats.parity.engine.promises import check_rows
from ldastats.parity.engine.sides import Fingerprint, ScoresRows, Subject
from ldastats.parity.subjects.outputs import OutputReader, answers_from
from ldastats.parity.subjects.request import AuditRequest


class TextScorer(partial[pd.DataFrame]):
    """A function that runs some `text`, such as a query. A report has its `title` and checksum."""

    title: str
    text: str

    @classmethod
    def of(
        cls, title: str, text: str, score: Callable[..., pd.DataFrame], *arguments: object
    ) -> Self:
        """`score` takes the `arguments`, and then the rows."""
        scorer = cls(score, *arguments)
        scorer.title, scorer.text = title, text
        return scorer


def called(function: Callable[[object], object], rows: object, what: str) -> object:
    """What the user's own code returns, or an error that says that it was theirs that failed."""
    try:
        return function(rows)
    except LDAStatsError:
        raise
    except Exception as error:  # the user's own code can raise anything
        raise InputError(
            f"{what} raised {type(error).__name__}: {error}.",
            ("Check that ", Option("exog"), " has the columns that it takes."),
        ) from error


def options_for_r(request: AuditRequest) -> dict[str, object]:
    """The options of R's `predict`, whose effect such a subject is taken to have built in."""
    options = {"prior": request.prior, "dimen": request.dimen, "method": request.method}
    return {
        name: value for name, value in options.items() if value is not None and request.has_options
    }


def _fingerprint(function: Callable[[pd.DataFrame], object]) -> Fingerprint:
    if isinstance(function, TextScorer):
        return Fingerprint(of_text(function.text), "its text")
    try:
        return Fingerprint(of_text(inspect.getsource(function)), "the function's source text")
    except (OSError, TypeError):
        code = getattr(function, "__code__", None)
        parts = (code.co_code.hex(), code.co_names) if code else type(function).__qualname__
        return Fingerprint(of_text(repr(parts)), "the function's compiled code, or else its type")


def _habits(function: Callable[[pd.DataFrame], object], rows: pd.DataFrame) -> list[str]:
    """What a function does that leaves its answers right here, but may not for another caller."""
    given = rows.copy()
    output = called(function, given, "The function")
    earlier = np.array(output, dtype=str)
    called(function, rows.iloc[::-1].copy(), "The function")
    habits = []
    if not given.reindex(columns=rows.columns).equals(rows):
        habits.append(
            "Python changes the table that it is given, so each call here had a copy of its own."
        )
    if not np.array_equal(np.array(output, dtype=str), earlier):
        habits.append("Python overwrites its output in the next call, so each was read at once.")
    index = output.index if isinstance(output, pd.DataFrame | pd.Series) else rows.index
    if not index.equals(rows.index) and not index.equals(pd.RangeIndex(len(rows))):
        habits.append("Python's output is in another order, so it was paired by its index.")
    return habits


def of_function(function: Callable[[pd.DataFrame], object], request: AuditRequest) -> Subject:
    """A function of a DataFrame that returns posteriors or classes."""
    read = OutputReader("The function's output")

    def score(classes: tuple[str, ...], rows: pd.DataFrame) -> Answers:
        return read(called(function, rows.copy(), "The function"), rows, classes)

    name = getattr(function, "__name__", type(function).__name__)
    title = "a Python function" if name == "<lambda>" else f"the Python function {name}"
    model = "a function"
    if isinstance(function, TextScorer):
        title = function.title
        model = f"{title}, whose text has SHA-256 {of_text(function.text)}"
    return Subject(
        title=title,
        fingerprint=_fingerprint(function),
        scorer=lambda classes: partial(score, classes),
        rows=request.rows(),
        actual=request.actual(),
        has_names=request.exog is None or has_names(request.exog),
        options=options_for_r(request),
        settings={"Model": model},
        habits=partial(_habits, function),
        has_final_classes=True,
    )


def of_scores(scores: pd.DataFrame | pd.Series, request: AuditRequest) -> Subject:
    """Posteriors or classes for the audit's rows, such as from SQL or SAS."""
    rows = request.rows()
    if rows is not None and len(rows) == len(scores) and not scores.index.equals(rows.index):
        is_reordered = scores.index.is_unique and scores.index.isin(rows.index).all()
        if is_reordered and rows.index.is_unique:
            scores = scores.reindex(rows.index)
        elif not any(each.index.equals(pd.RangeIndex(len(rows))) for each in (scores, rows)):
            raise misaligned("the scores", Option("exog"))

    def scorer(classes: tuple[str, ...]) -> ScoresRows:
        def score(wanted: pd.DataFrame) -> Answers:
            in_order = scores.reset_index(drop=True)
            # Its copies of the rows' own columns are no scores, whether or not R reads them.
            inputs = wanted if rows is None else rows
            return answers_from(
                in_order, inputs.reset_index(drop=True), classes, "The table of scores"
            )

        return score

    return Subject(
        title="scores computed elsewhere",
        fingerprint=Fingerprint(of_frame(pd.DataFrame(scores)), "the scores"),
        scorer=scorer,
        rows=rows,
        actual=request.actual(),
        can_run=False,
        has_names=request.exog is None or has_names(request.exog),
        options=options_for_r(request),
        settings={"Model": "a table of scores"},
        has_final_classes=True,
    )


def of_rows_alone(request: AuditRequest) -> Subject:
    """Rows with nothing yet to score them, for recording an R model before it is ported."""
    rows = request.needed_rows("A search")
    check_rows(request.promises, rows)
    return Subject(
        title="no scorer",
        fingerprint=Fingerprint("", ""),
        scorer=lambda classes: lambda rows: {},
        rows=rows,
        can_run=False,
        has_names=has_names(request.exog),
    )

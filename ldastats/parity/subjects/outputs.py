"""Reading what a scorer returned, in any of the usual forms, as posteriors and classes."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ldastats._data.containers import as_frame, has_names, has_row_labels
from ldastats._data.frames import is_number
from ldastats._data.levels import as_value, locate
from ldastats._messages import listing, plural
from ldastats.exceptions import InputError
from ldastats.parity.engine.answers import Answers, coded_decisions, table, texts

# What ldastats, tidymodels, SAS and SQL exports call the column of predicted classes.
_CLASS_COLUMN = re.compile(
    r"(?i)(\.|y_?)?pred(icted|iction)?(_class|_label)?|decision|class|label|_into_|i_.+"
)
_ACTUAL_COLUMN = re.compile(r"(?i)actual|observed|truth|y_true|_from_|f_.+")


def spelt_as(labels: Sequence[object], classes: Sequence[str]) -> tuple[str, ...]:
    """Each label as the class that it stands for, such as 1.0 as "1", or else as it is."""
    values = [as_value(label) if isinstance(label, str) else label for label in labels]
    places = zip(texts(labels), locate(labels, classes), locate(values, classes), strict=True)
    return tuple(
        classes[exact] if exact >= 0 else classes[by_value] if by_value >= 0 else text
        for text, exact, by_value in places
    )


def decisions(column: pd.Series, classes: Sequence[str]) -> pd.DataFrame:
    """Predicted classes as text. A missing one is no class."""
    codes, distinct = pd.factorize(column)
    return coded_decisions(codes, spelt_as(list(distinct), classes))


def in_row_order(output: object, index: pd.Index, what: str) -> pd.DataFrame:
    """An output with one row for each of the audit's, found by label if it has the same labels."""
    if isinstance(output, pd.Categorical | pd.Index | pd.api.extensions.ExtensionArray):
        output = pd.Series(output).set_axis(index[: len(output)])
    frame = (
        pd.DataFrame(output) if isinstance(output, pd.DataFrame) else as_frame(output, "the output")
    )
    if has_row_labels(output) and not frame.index.equals(index):
        # A table that was numbered afresh is in the order of the rows.
        is_renumbered = frame.index.equals(pd.RangeIndex(len(frame)))
        is_labelled = not is_renumbered and frame.index.isin(index).all()
        if is_labelled and frame.index.is_unique and index.is_unique:
            return frame.reindex(index)
        if is_labelled and not index.is_unique:
            raise InputError(
                f"{what} is in another order than the rows, whose index has a label twice.",
                "Give each row a label of its own.",
            )
    if len(frame) != len(index):
        raise InputError(
            f"{what} has {plural(len(frame), 'row')}, and there are {len(index):,} to score.",
            "Give one for each row, in order. Where there is no prediction, leave it missing.",
        )
    return frame


def _column_of(label: str, names: Sequence[str], classes: Sequence[str]) -> int | None:
    """Where a class's posterior is: under its label, or that label after a prefix such as "P_"."""
    spelt = spelt_as(names, classes)
    if label in spelt:
        return spelt.index(label)
    ending = re.compile(rf".*[_.( ]{re.escape(label)}\)?", re.DOTALL)
    matches = [place for place, name in enumerate(names) if ending.fullmatch(name)]
    longer = [other for other in classes if other != label and other.endswith(label)]
    matches = [place for place in matches if not names[place].endswith(tuple(longer))]
    return matches[0] if len(matches) == 1 else None


def _holds_chances(column: pd.Series, classes: Sequence[str]) -> bool:
    if column.dtype.kind != "f":
        return False
    values = column.dropna()
    is_label = set(spelt_as(list(values.unique()[:50]), classes)) <= set(classes)
    is_certain = (values == 1).all()  # as a posterior is, for rows far from the boundary
    return len(values) > 0 and not is_label and (is_certain or not (values % 1 == 0).all())


def _one_column(column: pd.Series, name: str, classes: Sequence[str], is_chance: bool) -> Answers:
    """Classes, or the posterior of one of two: the second, unless the column's name says so."""
    if len(classes) != 2 or not (is_chance or _holds_chances(column, classes)):
        return {"class": decisions(column, classes)}
    chance = column.to_numpy(dtype=float, na_value=np.nan)
    is_first = _column_of(classes[0], [name], classes) is not None
    both = [chance, 1 - chance] if is_first else [1 - chance, chance]
    return {"posterior": table(np.column_stack(both), None, classes)}


def _check_no_decisions_among(unread: pd.DataFrame, classes: Sequence[str], what: str) -> None:
    """Refuse a column of classes that would go unread, since it may hold the decisions."""
    for name, column in unread.items():
        labels = list(column.dropna().unique()[: len(classes) + 1])
        holds_classes = bool(labels) and set(spelt_as(labels, classes)) <= set(classes)
        if holds_classes and not _ACTUAL_COLUMN.fullmatch(str(name)):
            raise InputError(
                f"{what} has a column {name!r} of classes, which may or may not be its decisions.",
                "If it is, name it 'predicted'. Otherwise leave it out.",
                column=str(name),
            )


class OutputReader:
    """Reads one scorer's outputs. After any posteriors, a column of 0 and 1 is those too."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.has_posteriors = False

    def __call__(self, output: object, rows: pd.DataFrame, classes: Sequence[str]) -> Answers:
        answers = answers_from(output, rows, classes, self.what, has_posteriors=self.has_posteriors)
        self.has_posteriors |= "posterior" in answers
        return answers


def answers_from(
    output: object,
    rows: pd.DataFrame,
    classes: Sequence[str],
    what: str,
    *,
    has_posteriors: bool = False,
) -> Answers:
    """The posteriors and the classes in an output.

    Unnamed columns are in the order of `classes`. `has_posteriors` says that the scorer is
    known to give those, so that a column of only 0 and 1 is not taken for classes.
    """
    if output is None:
        raise InputError(f"{what} is None.", "Return the posteriors or the classes.")
    frame = in_row_order(output, rows.index, what)
    for column in np.flatnonzero([dtype.kind == "c" for dtype in frame.dtypes]):
        # A complex number is an answer, and is right only if it has no imaginary part.
        numbers = frame.iloc[:, column].to_numpy()
        frame.isetitem(column, numbers.real + np.abs(numbers.imag))
    names = texts(frame.columns)
    if frame.shape[1] == 1:
        return _one_column(
            frame.iloc[:, 0], names[0] if has_names(output) else "", classes, has_posteriors
        )
    is_numeric = [is_number(dtype) for dtype in frame.dtypes]
    numeric_names = [
        name if numeric else "" for name, numeric in zip(names, is_numeric, strict=True)
    ]
    places = [_column_of(label, numeric_names, classes) for label in classes]
    answers: Answers = {}
    chosen = [
        place
        for place, name in enumerate(names)
        if _CLASS_COLUMN.fullmatch(name) and place not in places
    ]
    # Beside a column of predictions, one that is only called "class" holds the actual classes.
    predicted = [place for place in chosen if names[place].lower() not in ("class", "label")]
    if len(predicted or chosen) > 1:
        raise InputError(
            f"{what} has {listing(names[place] for place in chosen)}, and any of them could hold "
            "the predicted classes.",
            "Keep one of them.",
        )
    if chosen:
        answers["class"] = decisions(frame.iloc[:, (predicted or chosen)[0]], classes)
    if not predicted and has_names(output) and any(place is not None for place in places):
        read = {*places, *chosen}
        unread = [
            place for place, name in enumerate(names) if place not in read and name not in rows
        ]
        _check_no_decisions_among(frame.iloc[:, unread], classes, what)
    if None not in places:
        labels = tuple(classes)
    elif len(classes) == 2 and places != [None, None]:
        place = places[0] if places[1] is None else places[1]
        return _one_column(frame.iloc[:, place], names[place or 0], classes, True) | answers
    else:
        places = [
            place for place, numeric in enumerate(is_numeric) if numeric and place not in chosen
        ]
        is_unnamed = not has_names(output) and len(places) == len(classes)
        labels = tuple(classes) if is_unnamed else tuple(names[place or 0] for place in places)
    if len(places) < 2:
        if answers:
            return answers
        raise InputError(
            f"{what} has the columns {listing(names)}, and none is for a class of "
            f"{listing(classes)}.",
            "Give a column of posteriors for each class, or one column of classes.",
        )
    posterior = frame.iloc[:, places].to_numpy(dtype=float, na_value=np.nan)
    return {"posterior": table(posterior, None, labels)} | answers

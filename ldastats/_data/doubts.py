"""Refusing categories that are probably not meant, unless the user has declared them."""

import re
import unicodedata
from collections import Counter

from ldastats._core.limits import MAX_CLASSES, MAX_LEVELS
from ldastats._data.containers import Label
from ldastats._data.levels import (
    DECLARE_CATEGORICAL,
    LEAVE_OUT,
    NUMBER_LIKE,
    Levels,
    as_value,
    mark_missing,
)
from ldastats._messages import listing, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option, Text

_MANY_CLASSES = 20
_MANY_LEVELS = 50
_LONGEST_NUMBER = 15
_IF_MEANT = (" If the column is meant as it is, ", DECLARE_CATEGORICAL, ".")
_DATE = re.compile(r"\s*\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}([ T]\d.*)?")
_GENOTYPE = re.compile(r"(?:([a-z])\1)+", re.IGNORECASE)


def _essence(label: Label) -> str:
    """A label without case, spaces, Unicode form or a final stop. '01' is like '1'."""
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    text = "".join(filter(str.isprintable, "".join(text.split()))).rstrip(".")
    return text if len(text) > _LONGEST_NUMBER else str(as_value(text))


def _are_genotypes(levels: Levels) -> bool:
    """Whether the labels are like AA, Aa and aa, in which case is what tells them apart."""
    texts = [str(label) for label in levels.labels]
    has_hybrid = any(text not in (text.upper(), text.lower()) for text in texts)
    return has_hybrid and all(map(_GENOTYPE.fullmatch, texts))


def _check_labels(levels: Levels) -> list[Note]:
    """Refuse labels that are blank or nearly alike. Declared ones are kept, with a warning."""
    if _are_genotypes(levels):
        return []
    essences = [(label, _essence(label)) for label in levels.labels]
    tally = Counter(essence for _, essence in essences)
    alike = [label for label, essence in essences if tally[essence] > 1]
    blank = [label for label, essence in essences if not essence]
    doubts: dict[str, tuple[str | Option, ...]] = {}
    if blank:
        problem = f"In {levels.name!r}, the label {listing(blank)} is blank."
        doubts[problem] = ("If such cells have no value, ", mark_missing(blank[0]), ".")
    if alike:
        problem = (
            f"In {levels.name!r}, {listing(alike)} differ only in case or spaces, or as slightly."
        )
        doubts[problem] = ("If they are the same, spell them the same.",)
    if doubts and not levels.declared:
        problem, remedy = next(iter(doubts.items()))
        raise InputError(problem, (*remedy, *_IF_MEANT), column=levels.name)
    return [
        warn(DataWarning, f"{problem} Each declared label is kept as it is.", column=levels.name)
        for problem in doubts
    ]


def check_class_limit(levels: Levels) -> None:
    """Refuse more classes than any real problem has."""
    if len(levels.labels) > MAX_CLASSES:
        raise _not_classes(levels)


def _not_classes(levels: Levels) -> InputError:
    return InputError(
        f"The response {levels.name!r} has {len(levels.labels):,} distinct values in "
        f"{levels.counts.sum():,.0f} rows. It looks continuous, or like an id column. The limit "
        f"is {MAX_CLASSES:,} classes, with several rows each.",
        "Use the column of class labels, or cut this one into classes.",
        column=levels.name,
    )


def check_classes(levels: Levels, weighted: bool) -> list[Note]:
    """Refuse a response that cannot be classes, and return notes on what is doubtful."""
    used = levels.settled()
    classes = len(used.labels)
    rows = used.counts.sum()
    if classes < 2:
        raise InputError(
            f"The response {levels.name!r} has only one class, {listing(used.labels)}.",
            "Discriminant analysis needs rows of at least two classes.",
            column=levels.name,
        )
    check_class_limit(used)
    many = classes > _MANY_CLASSES
    fractional = not used.declared and any(isinstance(label, float) for label in used.labels)
    mostly_distinct = not weighted and classes > rows / 2 and (many or classes == rows > 4)
    if (many and fractional) or mostly_distinct:
        raise _not_classes(used)
    notes = _check_labels(used)
    counted = not used.declared and all(isinstance(label, int) for label in used.labels)
    if counted and many and used.counts.min() < min(5, used.counts.max() / 3):
        raise InputError(
            f"The response {levels.name!r} has {classes:,} different numbers, some of them rare. "
            "It looks like a measurement.",
            ("If it is one, cut it into classes.", *_IF_MEANT),
            column=levels.name,
        )
    if classes < len(levels.labels):
        empty = [label for label in levels.labels if label not in used.labels]
        problem = f"Classes with no rows are left out: {listing(empty)}."
        notes.append(warn(DataWarning, problem, column=levels.name))
    return notes


def check_level_limit(levels: Levels) -> None:
    """Refuse more levels than any real factor has."""
    if len(levels.labels) > MAX_LEVELS:
        raise _not_levels(levels)


def _not_levels(levels: Levels) -> InputError:
    remedy: Text = (
        "You can ",
        LEAVE_OUT,
        ", or ",
        DECLARE_CATEGORICAL,
        " if each value really is a level.",
    )
    if len(levels.labels) > MAX_LEVELS:
        remedy = (f"The limit is {MAX_LEVELS:,} levels, so ", LEAVE_OUT, ".")
    return InputError(
        f"Column {levels.name!r} has {len(levels.labels):,} distinct values in "
        f"{levels.counts.sum():,.0f} rows, such as {listing(levels.labels[:3])}. It looks like an "
        "id column, a date or free text.",
        remedy,
        column=levels.name,
    )


def check_levels(levels: Levels) -> list[Note]:
    """Refuse text that should not become dummies, and return notes on what is doubtful."""
    check_level_limit(levels)
    if levels.declared:
        return _check_labels(levels)
    count = len(levels.labels)
    rows = levels.counts.sum()
    if count == rows > 5 or count > max(20, rows / 4):
        raise _not_levels(levels)
    texts = [label for label in levels.labels if isinstance(label, str)]
    words = [text for text in texts if not NUMBER_LIKE.fullmatch(text)]
    dates = [text for text in texts if _DATE.fullmatch(text)]
    if len(dates) > max(count / 2, 2):
        raise InputError(
            f"Column {levels.name!r} holds dates, such as {dates[0]!r}, and each would be a dummy.",
            ("Turn them into numbers, such as days since a start, or ", LEAVE_OUT, ".", *_IF_MEANT),
            column=levels.name,
        )
    if words and len(texts) - len(words) > count / 2:
        raise InputError(
            f"Column {levels.name!r} holds numbers but for {listing(words)}, and each number would "
            "be a dummy.",
            (
                "If it is a measurement, correct those cells or ",
                mark_missing(words[0]),
                ".",
                *_IF_MEANT,
            ),
            column=levels.name,
        )
    notes = _check_labels(levels)
    if count > _MANY_LEVELS:
        problem = f"Text column {levels.name!r} became {count - 1:,} dummies."
        remedy = ("If that is not meant, ", LEAVE_OUT, ".", *_IF_MEANT)
        notes.append(warn(DataWarning, problem, remedy, column=levels.name))
    return notes

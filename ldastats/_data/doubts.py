"""Refusing categories that cannot be meant, and warning of those that are doubtful."""

import re
import unicodedata
from collections import Counter

from ldastats._core.limits import MAX_CLASSES, MAX_LEVELS
from ldastats._data.containers import Label
from ldastats._data.levels import DECLARE_CATEGORICAL, LEAVE_OUT, NUMBER_LIKE, Levels, as_value
from ldastats._messages import listing, warn
from ldastats.exceptions import DataWarning, InputError, Note, Option, Text

_MANY_CLASSES = 20
_MANY_LEVELS = 50
_LONGEST_NUMBER = 15
_DATE = re.compile(r"\s*\d{1,4}([-/.])(\d{1,2}|[A-Za-z]{3})\1\d{1,4}([ T]\d.*)?")


def _essence(label: Label) -> str:
    """A label without case, spaces, Unicode form or a final stop. '01' is like '1'."""
    text = unicodedata.normalize("NFKC", str(label)).casefold()
    text = "".join(filter(str.isprintable, "".join(text.split()))).rstrip(".")
    return text if len(text) > _LONGEST_NUMBER else str(as_value(text))


def _doubtful_labels(levels: Levels) -> list[Note]:
    """Warn of blank labels, and of those that are nearly alike."""
    essences = [(label, _essence(label)) for label in levels.labels]
    tally = Counter(essence for _, essence in essences)
    alike = [label for label, essence in essences if tally[essence] > 1]
    blank = [label for label, essence in essences if not essence]
    notes = []
    if alike:
        problem = (
            f"In {levels.name!r}, {listing(alike)} differ only in case or spaces, or as slightly. "
            "They are kept apart."
        )
        remedy = "If they are the same, spell them the same."
        notes.append(warn(DataWarning, problem, remedy, column=levels.name))
    if blank:
        problem = f"In {levels.name!r}, {listing(blank)} is kept as a label."
        remedy = "If it marks a missing value, replace it with None."
        notes.append(warn(DataWarning, problem, remedy, column=levels.name))
    return notes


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
    notes = _doubtful_labels(used)
    counted = not used.declared and all(isinstance(label, int) for label in used.labels)
    if counted and many and used.counts.min() < min(5, used.counts.max() / 3):
        problem = (
            f"The response {levels.name!r} has {classes:,} different numbers, some of them rare, "
            "and each became a class."
        )
        remedy = ("If it is a measurement, cut it into classes. If not, ", DECLARE_CATEGORICAL, ".")
        notes.append(warn(DataWarning, problem, remedy, column=levels.name))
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
        return _doubtful_labels(levels)
    count = len(levels.labels)
    rows = levels.counts.sum()
    if count == rows > 5 or count > max(20, rows / 4):
        raise _not_levels(levels)
    notes = _doubtful_labels(levels)
    texts = [label for label in levels.labels if isinstance(label, str)]
    words = [text for text in texts if not NUMBER_LIKE.fullmatch(text)]
    dates = [text for text in texts if _DATE.fullmatch(text)]
    problem = f"Text column {levels.name!r} became {count - 1:,} dummies."
    if count > _MANY_LEVELS or len(dates) > max(count / 2, 2):
        advice: tuple[str | Option, ...] = ("If it is an id or a date, ", LEAVE_OUT, ".")
    elif len(texts) - len(words) > count / 2:
        problem += f" It holds numbers but for {listing(words)}."
        advice = ("If it is a measurement, correct those cells.",)
    else:
        return notes
    remedy = (*advice, " If dummies are meant, ", DECLARE_CATEGORICAL, ".")
    return [*notes, warn(DataWarning, problem, remedy, column=levels.name)]

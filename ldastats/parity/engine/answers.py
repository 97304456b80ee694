"""The labelled quantities that each side of a comparison gives."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ldastats._core.rows import Array
from ldastats._data.levels import plain

# Each quantity of `tolerances.QUANTITIES` that one side gave, with text labels. "log_odds" holds
# log posteriors, which the comparison differences.
Answers: TypeAlias = dict[str, pd.DataFrame]

NO_CLASS = "(none)"
# "overflow" is 1 where a reference's own arithmetic overflows, and is never compared.
ROW_QUANTITIES = ("posterior", "log_odds", "scores", "class", "overflow")
_UNDERFLOW = 1e-290


def texts(labels: Iterable[object]) -> tuple[str, ...]:
    """Labels as text, which is how the two sides match them."""
    return tuple(str(plain(label)) for label in labels)


def table(
    values: ArrayLike, rows: Iterable[object] | None = None, columns: Iterable[object] = ("",)
) -> pd.DataFrame:
    """One quantity. With no `rows` it has a row for each row of data."""
    cells = np.asarray(values)
    index = None if rows is None else pd.Index(texts(rows), dtype=object)
    labels = pd.Index(texts(columns), dtype=object)
    return pd.DataFrame(cells[:, None] if cells.ndim == 1 else cells, index, labels, cells.dtype)


def decided(labels: ArrayLike) -> pd.DataFrame:
    """Predicted classes as text."""
    codes, distinct = pd.factorize(pd.Series(labels))
    return coded_decisions(codes, texts(distinct))


def coded_decisions(codes: Array, classes: Sequence[str]) -> pd.DataFrame:
    """Predicted classes from their positions. A negative one is no class."""
    return table(np.array([*classes, NO_CLASS], dtype=object)[np.maximum(codes, -1)])


def decisions_of(answers: Answers, prefix: str = "") -> Array:
    """Each row's class. A class beside a missing posterior is a random label, not a decision."""
    classes = answers[prefix + "class"].to_numpy()[:, 0]
    if prefix + "posterior" not in answers:
        return classes
    is_unscored = np.isnan(answers[prefix + "posterior"].to_numpy(float)).any(axis=1)
    return np.where(is_unscored, NO_CLASS, classes)


def with_log_odds(answers: Answers) -> Answers:
    """Add the log-odds of a side that gives only posteriors, where those did not underflow."""
    if "posterior" not in answers or "log_odds" in answers:
        return answers
    posterior = answers["posterior"]
    is_answered = has_answer(answers)
    if not is_answered.all():  # what is left of a row that overflowed is no answer either
        cells = np.where(is_answered[:, None], posterior.to_numpy(float), np.nan)
        posterior = pd.DataFrame(cells, posterior.index, posterior.columns)
        answers = answers | {"posterior": posterior}
    return answers | {"log_odds": np.log(posterior.where(posterior > _UNDERFLOW))}


def of_rows(answers: Answers, positions: Array | slice = slice(None)) -> Answers:
    """The quantities that have a row for each row of data, for some of those rows."""
    names = (name for name in ROW_QUANTITIES if name in answers)
    return {name: answers[name].iloc[positions].reset_index(drop=True) for name in names}


def stacked(parts: Sequence[Answers]) -> Answers:
    """The answers for several sets of rows, one after another."""
    names = [name for name in ROW_QUANTITIES if all(name in part for part in parts)]
    return {name: pd.concat([part[name] for part in parts], ignore_index=True) for name in names}


def placed(parts: Sequence[tuple[Array, Answers]], rows: int) -> Answers:
    """The answers for `rows` rows, from parts with their positions. The other rows have none."""
    spread = {"class": table(np.full(rows, NO_CLASS, object))} if not parts else {}
    for name in ROW_QUANTITIES:
        having = [(positions, part[name]) for positions, part in parts if name in part]
        if having:
            together = pd.concat([frame for _, frame in having])
            index = np.concatenate([positions for positions, _ in having])
            spread[name] = together.set_axis(index).reindex(pd.RangeIndex(rows))
    if "class" in spread:
        spread["class"] = spread["class"].astype(object).where(spread["class"].notna(), NO_CLASS)
    return spread


def has_answer(answers: Answers) -> Array:
    """Marks the rows that were given posteriors or, by a side that has none, a class."""
    if "posterior" in answers:
        return np.isfinite(answers["posterior"].to_numpy(float)).all(axis=1)
    return answers["class"].to_numpy()[:, 0] != NO_CLASS


def overflows(answers: Answers) -> Array:
    """Marks the rows for which a reference's answer is only the limit that it tends to."""
    if "overflow" not in answers:
        return np.zeros(len(has_answer(answers)), bool)
    return answers["overflow"].to_numpy(float)[:, 0] == 1


def gives_anything(answers: Answers) -> Array:
    """Marks the rows that were given posteriors, or a class without them."""
    has_class = answers["class"].to_numpy()[:, 0] != NO_CLASS if "class" in answers else False
    return has_answer(answers) | has_class


def axis_names(count: int, prefix: str = "LD") -> list[str]:
    """LD1, LD2, ..."""
    return [f"{prefix}{number}" for number in range(1, count + 1)]


def class_terms(classes: Iterable[object], names: Sequence[str]) -> list[str]:
    """The row labels of a matrix for each class, stacked."""
    return [f"{label}: {name}" for label in texts(classes) for name in names]


def coefficients(values: Array, names: Iterable[str], classes: Iterable[object]) -> pd.DataFrame:
    """Log-odds from class scores' coefficients, against a class that does not depend on order."""
    labels = texts(classes)
    base = min(np.flatnonzero(np.isfinite(values[0])), key=labels.__getitem__)
    return table(values - values[:, [base]], ["const", *names], labels)

"""Rows so far out that R's own arithmetic overflows. What R lacks there is no fault of Python's."""

from functools import partial

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import Answers, has_answer, of_rows, overflows, placed, table
from ldastats.parity.engine.domain import Domain
from ldastats.parity.engine.running import Runner

_NEAREST = 2.0**-30
_BISECTIONS = 7  # of the logarithm of the distance, which leaves it known to within a fifth
_MOST_ROWS = 5000
_R_NA = 1954  # R's NA is a NaN with this in its low bits, and one from arithmetic is not


def with_limits_of_overflow(reference: Runner, rows: pd.DataFrame, answers: Answers) -> Answers:
    """R's answers, where a row on which it overflows has the limit that R tends to, and a mark.

    On the way from the typical row to such a row, R's posteriors reach 0 and 1 long before they
    turn to NaN, as with exp(x) / (1 + exp(x)). The edge of a logarithm's range, or of a set of
    bands, is no overflow: there the model has no answer, and nor may Python.
    """
    assert reference.domain is not None
    marks = overflows(answers)
    suspects = _suspects(reference.domain, rows, answers)
    if len(suspects):
        suspects = suspects[_may_overflow(reference, rows.iloc[suspects])]
    if len(suspects):
        limits, is_overflow = _limits(reference, rows.iloc[suspects])
        found = suspects[is_overflow]
        others = np.setdiff1d(np.arange(len(rows)), found)
        parts = [
            (others, of_rows(answers, others)),
            (found, of_rows(limits, np.flatnonzero(is_overflow))),
        ]
        answers = placed(parts, len(rows))
        marks[found] = True
    return answers | {"overflow": table(marks.astype(float))}


def _suspects(domain: Domain, rows: pd.DataFrame, answers: Answers) -> Array:
    """The complete rows, a range or more beyond the data, for which R's arithmetic gave NaN."""
    if "posterior" not in answers:
        return np.zeros(0, int)
    cells = np.ascontiguousarray(answers["posterior"].to_numpy(float))
    is_na = (cells.view(np.uint64) & np.uint64(0xFFFFFFFF)) == _R_NA
    is_nan = (np.isnan(cells) & ~is_na).any(axis=1)
    is_complete = ~domain.gaps_and_strangers(rows).to_numpy().any(axis=1)
    return np.flatnonzero(is_nan & is_complete & (domain.reach(rows) >= 1))[:_MOST_ROWS]


def _on_the_way(domain: Domain, rows: pd.DataFrame, shares: Array) -> pd.DataFrame:
    """The rows that lie these shares of the way from the typical row to each of some others."""
    moved = {
        name: span.typical + shares * (rows[name].to_numpy() - span.typical)
        for name, span in domain.spans.items()
    }
    return domain.frame({**dict(rows.items()), **moved})


def _may_overflow(reference: Runner, rows: pd.DataFrame) -> Array:
    """Marks the rows for which R's answer does not end where a positive column passes 0."""
    domain = reference.domain
    assert domain is not None
    positive = {name: span.typical for name, span in domain.spans.items() if span.low >= 0}
    cells, start = rows[list(positive)].to_numpy(float), np.array(list(positive.values()))
    with np.errstate(divide="ignore", invalid="ignore"):
        to_zero = np.where(cells < 0, start / (start - cells), np.inf).min(axis=1, initial=np.inf)

    def is_answered(shares: Array) -> Array:
        return has_answer(reference.answers(_on_the_way(domain, rows, np.minimum(shares, 1))))

    is_edge = is_answered(to_zero * 0.95) & ~is_answered(to_zero * 1.05 + 1e-9)
    return np.asarray(~np.isfinite(to_zero) | ~is_edge)


def _limits(reference: Runner, rows: pd.DataFrame) -> tuple[Answers, Array]:
    """R's last answer on the way to each row, and marks of the rows on which it overflows."""
    domain = reference.domain
    assert domain is not None
    at = partial(_on_the_way, domain, rows)
    is_refused = np.zeros(len(rows), bool)
    near, far = np.full(len(rows), _NEAREST), np.ones(len(rows))
    for _ in range(_BISECTIONS):
        middle = np.sqrt(near * far)
        run = reference.run(at(middle))
        is_refused |= run.raised
        is_answered = has_answer(run.answers)
        near, far = np.where(is_answered, middle, near), np.where(is_answered, far, middle)
    limits, halfway = reference.answers(at(near)), reference.answers(at(near / 2))
    is_saturated = [each["posterior"].max(axis=1).to_numpy() == 1 for each in (limits, halfway)]
    return limits, ~is_refused & is_saturated[0] & is_saturated[1] & (domain.reach(at(far)) >= 1)

"""Why two scorers differ on rows that only one scores, or that have a missing value."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import listing, plural
from ldastats.exceptions import Note, Option
from ldastats.parity.engine.answers import Answers, gives_anything, has_answer
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.causes_of_scores import ScoredRows
from ldastats.parity.engine.domain import ODDITIES, Domain
from ldastats.parity.engine.search import Pair

_MOST_ROWS = 500
_FEWEST_TO_TELL = 3
_NARROWING = (
    "If production never sends such rows, use the ",
    Option("valid"),
    " option to say so.",
)
_WHERE = {
    "missing": "is missing",
    "unseen": "has some values that the model has not seen",
    "below": "has some values below the range of the data",
    "above": "has some values above the range of the data",
}


def causes_of_gaps(tried: ScoredRows, domain: Domain, known: pd.DataFrame | None) -> list[Cause]:
    """The causes of differences on such rows. `known` has the user's own, if Python can be run."""
    differs = tried.pair.differs(tried.ours, tried.theirs, tried.reach)
    in_r = has_answer(tried.theirs)
    may_abstain = (
        tried.pair.yardstick.policy.rule.abstain is not None and "posterior" not in tried.ours
    )
    only_r = differs & in_r & ~has_answer(tried.ours) & (not may_abstain)
    only_python = differs & ~in_r & gives_anything(tried.ours)
    has_gap = tried.rows.isna().any(axis=1).to_numpy()
    causes = []
    # Where both sides score a gap, it is the cause only if complete rows agree.
    is_suspect = ~in_r | (not (differs & in_r & ~has_gap & has_answer(tried.ours)).any())
    filled = differs & has_gap & has_answer(tried.ours) & is_suspect
    if filled.any():
        rows = tried.rows[filled]
        causes.append(_missing_value_cause(rows[:: len(rows) // _MOST_ROWS + 1], tried.pair, known))
    if (only_python & ~filled).any():
        opening = "Python gives an answer, and R gives none,"
        causes.append(_one_sided("no answer in R", opening, domain, tried, only_python & ~filled))
    if only_r.any():
        opening = "R gives an answer, and Python gives none,"
        causes.append(_one_sided("no answer in Python", opening, domain, tried, only_r))
    return causes


def _one_sided(name: str, opening: str, domain: Domain, tried: ScoredRows, marks: Array) -> Cause:
    """Where the marked rows are: by the one cell that is odd, if they have one."""
    rows = tried.rows[marks]
    kinds = domain.kinds(rows)
    outcome = f"The sides differ so on {plural(marks.sum(), 'row')}."
    if (kinds == 0).any():  # then it is not the odd cells that matter
        others = tried.rows[~marks & has_answer(tried.theirs)]
        where = _told_apart(domain, rows, others) or "for some rows, even within the data's range"
        return Cause(name, f"{opening} {where}.", True, outcome)
    columns: dict[str, list[str]] = {}
    for kind in np.unique(kinds[kinds > 0]):
        column, oddity = divmod(int(kind), len(ODDITIES))
        columns.setdefault(ODDITIES[oddity], []).append(list(domain.columns)[column])
    places = [
        f"where {'any of ' * (len(names) > 1)}{listing(names)} {_WHERE[oddity]}"
        for oddity, names in columns.items()
    ]
    where = "; ".join(places) or "where several values at once are missing, unseen or out of range"
    problem = f"{opening} {where}."
    return Cause(name, Note(problem, _NARROWING), True, outcome)


def _told_apart(domain: Domain, rows: pd.DataFrame, others: pd.DataFrame) -> str:
    """Any one column whose values set these rows apart from all the others."""
    for name in domain.columns if len(rows) >= _FEWEST_TO_TELL else ():
        values, elsewhere = rows[name].drop_duplicates(), others[name]
        span = domain.spans.get(name)
        if elsewhere.isin(values).any() or values.hasnans:
            continue
        if span is None or len(values) == 1:
            written = listing(values) if span is None else span.written(values.iloc[0])
            return f"where {name!r} is {written}"
        if values.min() > elsewhere.max():
            return f"where {name!r} is {span.written(values.min())} or more"
        if values.max() < elsewhere.min():
            return f"where {name!r} is {span.written(values.max())} or less"
    return ""


def _usual_fills(column: pd.Series) -> Iterator[tuple[float, str]]:
    yield 0.0, "0"
    for name, value in (("mean", column.mean()), ("median", column.median())):
        yield float(value), f"the {name}, {value:.6g}"


def _fill(pair: Pair, rows: pd.DataFrame, name: str, known: pd.Series) -> tuple[float, str] | None:
    """The usual stand-in with which R gives Python's answers for the rows that lack only this."""
    alone = rows[rows[name].isna() & (rows.isna().sum(axis=1) == 1)]
    if not len(alone) or known.dtype.kind != "f":
        return None
    fills = _usual_fills(known)
    return next((fill for fill in fills if _is_reproduced(pair, alone, {name: fill[0]})), None)


def _is_reproduced(pair: Pair, rows: pd.DataFrame, fills: dict[str, float]) -> bool:
    assert pair.reference is not None
    ours: Answers = pair.subject.answers(rows)
    theirs = pair.reference.answers(rows.astype(dict.fromkeys(fills, float)).fillna(fills))
    are_answered = (has_answer(ours) & has_answer(theirs)).all()
    return bool(are_answered) and not pair.differs(ours, theirs, np.zeros(len(rows))).any()


def _missing_value_cause(rows: pd.DataFrame, pair: Pair, known: pd.DataFrame | None) -> Cause:
    """The cause of a difference on these `rows`, which all have gaps that Python scores."""
    gaps = rows.isna()
    alone = gaps[gaps.sum(axis=1) == 1]
    names = list(rows.columns[(alone if len(alone) else gaps).any()])
    fills = {}
    if pair.reference is not None and known is not None:
        tried = {name: _fill(pair, rows, name, known[name]) for name in names}
        fills = {name: fill for name, fill in tried.items() if fill is not None}
    values = {name: value for name, (value, _) in fills.items()}
    count = plural(len(rows), "row")
    if fills and _is_reproduced(pair, rows, values):
        filled = "; ".join(f"{name!r} with {words}" for name, (_, words) in fills.items())
        text = f"Python fills in missing values, and R does not do the same: {filled}."
        rerun = f"R was rerun with them filled in so. The two then agree on the {count} at issue."
        return Cause("missing values", text, True, rerun)
    problem = f"Python scores a row that lacks {listing(names)}, and R does not do the same."
    return Cause(
        "missing values", Note(problem, _NARROWING), False, f"The sides differ so on {count}."
    )

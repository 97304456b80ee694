"""Why two scorers differ only on rows with a missing value: what Python puts in its place."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ldastats._messages import listing, plural
from ldastats.parity.engine.answers import Answers, has_answer
from ldastats.parity.engine.causes import Cause
from ldastats.parity.engine.search import Pair


def _usual_fills(column: pd.Series) -> Iterator[tuple[float, str]]:
    yield 0.0, "0"
    for name, value in (("mean", column.mean()), ("median", column.median())):
        yield float(value), f"the {name}, {value:.6g}"


def _fill(pair: Pair, rows: pd.DataFrame, name: str, known: pd.Series) -> tuple[float, str] | None:
    """The usual stand-in with which R gives Python's answers for the rows that lack only this."""
    alone = rows[rows[name].isna() & (rows.isna().sum(axis=1) == 1)]
    if not len(alone) or known.dtype.kind not in "iuf":
        return None
    fills = _usual_fills(known)
    return next((fill for fill in fills if _is_reproduced(pair, alone, {name: fill[0]})), None)


def _is_reproduced(pair: Pair, rows: pd.DataFrame, fills: dict[str, float]) -> bool:
    assert pair.reference is not None
    ours: Answers = pair.subject.run(rows)[0]
    theirs = pair.reference.run(rows.astype(dict.fromkeys(fills, float)).fillna(fills))[0]
    are_answered = (has_answer(ours) & has_answer(theirs)).all()
    return bool(are_answered) and not pair.differs(ours, theirs, np.zeros(len(rows))).any()


def missing_value_cause(rows: pd.DataFrame, pair: Pair | None, known: pd.DataFrame | None) -> Cause:
    """The cause of a difference on these `rows`, which all have gaps.

    `pair` is there if the subject can be run, and `known` has the user's own rows.
    """
    names = list(rows.columns[rows.isna().any()])
    fills = {}
    if pair is not None and pair.reference is not None and known is not None:
        tried = {name: _fill(pair, rows, name, known[name]) for name in names}
        fills = {name: fill for name, fill in tried.items() if fill is not None}
    values = {name: value for name, (value, _) in fills.items()}
    count = plural(len(rows), "row")
    if pair is not None and fills and _is_reproduced(pair, rows, values):
        filled = "; ".join(f"{name!r} with {words}" for name, (_, words) in fills.items())
        text = f"Python fills in missing values, and R does not do the same: {filled}."
        rerun = f"R was rerun with them filled in so. The two then agree on the {count} at issue."
        return Cause("missing values", text, True, rerun)
    text = (
        f"The two sides treat a missing value differently, in {listing(names)}. "
        "One may fill it in where the other gives no prediction."
    )
    rerun = f"They differ on {count} with a missing value, and on no other."
    return Cause("missing values", text, False, rerun)

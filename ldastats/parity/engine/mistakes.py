"""The common mistakes in preparing a model's inputs, each as a change that can be made to rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats._messages import listing
from ldastats.parity.engine.domain import Domain, rounded
from ldastats.parity.engine.running import Runner
from ldastats.parity.engine.search import Pair

Change = Callable[[pd.DataFrame], pd.DataFrame]

_MOST_SWAPS = 45
_MOST_EDGES = 20
_UNITS = (10, 100, 1000, 12, 2.54)


@dataclass(frozen=True)
class Mistake:
    """Something done to the inputs, and its description if Python does it, or if only R does."""

    cause: str
    change: Change
    in_python: str
    only_in_r: str = ""
    opposite: Change | None = None  # if this explains the difference too, the cause is another


def _edited(name: str, edit: Callable[[pd.Series], pd.Series], rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: edit(rows[name].astype(float))})


def _swapped(first: str, second: str, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{first: rows[second], second: rows[first]})


def _in_single_precision(names: list[str], rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: rows[name].astype(np.float32).astype(float) for name in names})


def _standardised(centre: pd.Series, sd: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: (rows[name] - centre[name]) / sd[name] for name in sd.index})


def _unstandardised(centre: pd.Series, sd: pd.Series, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.assign(**{name: rows[name] * sd[name] + centre[name] for name in sd.index})


def _flat_from(
    side: Runner, domain: Domain, row: pd.DataFrame, name: str, sign: int
) -> float | None:
    """The value beyond which one side's output no longer depends on a column, if there is one."""
    span = domain.spans[name]
    inner = span.low if sign > 0 else span.high
    outer = span.typical + sign * 1000 * span.width
    plateau = None
    for _ in range(9):
        values = span.tidy(np.linspace(inner, outer, 40))
        posterior = side.answers(domain.changed(row, name, values))["posterior"].to_numpy(float)
        plateau = posterior[-1] if plateau is None else plateau
        is_flat = np.isclose(posterior, plateau, 1e-11, 0).all(axis=1)
        if is_flat.all() or not is_flat[-1] or np.sort(plateau)[-2] < 1e-200:
            return None
        last_moving = np.flatnonzero(~is_flat)[-1]
        inner, outer = values[last_moving], values[last_moving + 1]
    if span.is_whole:
        return float(outer)
    simple = (float(rounded(outer, digits)[0]) for digits in range(1, 10))
    return next(
        (value for value in simple if abs(value - outer) <= 1e-7 * span.width), float(outer)
    )


def caps(pair: Pair, domain: Domain, row: pd.DataFrame, names: list[str]) -> Iterator[Mistake]:
    """Each cap or floor that either side has on these columns."""
    for name in names:
        written = domain.spans[name].written
        for side in filter(None, (pair.reference, pair.subject)):
            upper, lower = (_flat_from(side, domain, row, name, sign) for sign in (1, -1))
            options: list[tuple[str, float | None, float | None]] = []
            if upper is not None:
                words = f"caps {name!r} at {written(upper)}, treating every value above it as that"
                options.append((words, None, upper))
            if lower is not None:
                words = (
                    f"floors {name!r} at {written(lower)}, treating every value below it as that"
                )
                options.append((words, lower, None))
            if upper is not None and lower is not None:
                words = f"holds {name!r} between {written(lower)} and {written(upper)}"
                options.append((words, lower, upper))
            for words, least, most in options:
                yield Mistake(
                    "cap",
                    partial(_edited, name, partial(pd.Series.clip, lower=least, upper=most)),
                    f"Python {words}, and R does not.",
                    f"R {words}, and Python does not.",
                )


def _just_off(edges: Array, direction: float, column: pd.Series) -> pd.Series:
    return column.mask(column.isin(edges), np.nextafter(column, direction))


def closed_sides(differing: pd.DataFrame, names: list[str]) -> Iterator[Mistake]:
    """The sides differ at only a few values of a column, which may be the edges of its bands."""
    for name in names:
        edges = np.unique(differing[name].dropna().to_numpy(float))
        if not 0 < len(edges) <= _MOST_EDGES:
            continue
        for direction, band in ((np.inf, "above"), (-np.inf, "below")):
            text = (
                f"Where {name!r} is exactly on an edge ({listing(edges.tolist())}), Python takes "
                f"the band {band} it, and R the other. Check < against <= there."
            )
            change = partial(_edited, name, partial(_just_off, edges, direction))
            opposite = partial(_edited, name, partial(_just_off, edges, -direction))
            yield Mistake("closed side", change, text, opposite=opposite)


def changed_inputs(
    user_rows: pd.DataFrame, numeric: list[str], suspects: list[str]
) -> Iterator[Mistake]:
    """Inputs in single precision, scaled or not, swapped, or in other units."""
    if not numeric:
        return
    single = "Python holds its inputs in single precision (float32), which keeps about 7 digits."
    yield Mistake("float32", partial(_in_single_precision, numeric), single)
    centre = user_rows[numeric].mean()
    for ddof in (1, 0):
        sd = user_rows[numeric].std(ddof=ddof)
        left_out = "R's model takes centred and scaled columns, and Python leaves that scaling out."
        added = "Python centres and scales the columns, and R's model takes them as they are."
        yield Mistake("scaling", partial(_unstandardised, centre, sd), left_out)
        yield Mistake("scaling", partial(_standardised, centre, sd), added, left_out)
    for first, second in list(combinations(suspects, 2))[:_MOST_SWAPS]:
        text = f"Python has the columns {first!r} and {second!r} the wrong way round."
        yield Mistake("column order", partial(_swapped, first, second), text)
    for name in suspects[:2]:
        for factor in (*_UNITS, *(1 / unit for unit in _UNITS)):
            text = (
                f"Python takes {name!r} in other units: as if it were multiplied by {factor:.6g}."
            )
            yield Mistake("units", partial(_edited, name, partial(np.multiply, factor)), text)

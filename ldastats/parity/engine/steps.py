"""Finding where a reference's output jumps along a column, as at the edge of a band.

Only a row that is exactly on an edge shows which side is closed. People put edges at round
numbers, so the search runs over round numbers, with one more digit at each turn.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ldastats._core.rows import Array
from ldastats.parity.engine.answers import Answers, with_log_odds
from ldastats.parity.engine.domain import Domain, Span
from ldastats.parity.engine.running import Runner

_MOST_STEPS = 20
_MOST_CELLS = 500_000
_DIGITS = 6
_SMALLEST_JUMP = 1e-6


@dataclass(frozen=True)
class _Line:
    """Evenly spaced values of one column."""

    name: str
    values: Array


def _round_numbers(span: Span, most: int) -> Array:
    """From one range below the column's own to one above it."""
    spacing = max(10.0 ** np.floor(np.log10(span.width) - 1), float(span.is_whole))
    while 3 * span.width / spacing > max(most, 40):
        spacing *= 10
    first = np.floor((span.low - span.width) / spacing)
    last = np.ceil((span.high + span.width) / spacing)
    return np.arange(first, last + 1) * spacing


def heights(answers: Answers) -> Array:
    """Numbers that move smoothly unless the model steps: log-odds, or else classes' codes."""
    if "posterior" not in answers:
        return pd.factorize(answers["class"].iloc[:, 0])[0][:, None].astype(float)
    logs = with_log_odds(answers)["log_odds"].to_numpy(float)
    with np.errstate(invalid="ignore"):
        return np.diff(np.where(np.isfinite(logs), logs, np.nan), axis=1)


def _jumps(along: Array, most: int) -> Array:
    """The intervals whose rise is least like that of either neighbour."""
    rises = np.diff(along, axis=0)
    bends = np.fmax.reduce(np.abs(np.diff(rises, axis=0)), axis=1)
    sizes = np.nan_to_num(np.fmin(np.append(bends, np.nan), np.append(np.nan, bends)))
    largest = np.argsort(-sizes, kind="stable")[:most]
    return largest[sizes[largest] > _SMALLEST_JUMP]


def steps(domain: Domain, reference: Runner, base: pd.DataFrame) -> dict[str, list[float]]:
    """For each numeric column, the values just either side of each jump from the `base` row."""
    spans = domain.spans
    most = _MOST_CELLS // len(domain.columns) ** 2
    lines = [_Line(name, _round_numbers(span, most)) for name, span in spans.items()]
    edges: dict[str, list[float]] = {name: [] for name in spans}
    for digit in range(_DIGITS + 1):
        if not lines:
            break
        rows = domain.lines(base, [(line.name, line.values) for line in lines])
        ends = np.cumsum([len(line.values) for line in lines])
        along_lines = np.split(heights(reference.answers(rows)), ends[:-1])
        finer = []
        for line, along in zip(lines, along_lines, strict=True):
            for place in _jumps(along, 1 if digit else min(_MOST_STEPS, most // 11 + 1)):
                below, above = line.values[place : place + 2]
                if digit == _DIGITS or (spans[line.name].is_whole and above - below < 1.5):
                    edges[line.name] += [below, above]
                else:
                    finer.append(_Line(line.name, np.linspace(below, above, 11)))
        lines = finer
    return edges

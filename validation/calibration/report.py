"""Running the grid, and its table and picture."""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pandas as pd

from validation.calibration.figures import outcomes
from validation.calibration.grid import CELLS

LEAST_COVERAGE = 0.92
MOST_REJECTED = 0.08
MOST_BIAS = 0.03
ERRORS_ALLOWED = 2
_FEWEST_SAMPLES = 20


def _outcomes(number, samples):
    return [each for sample in samples for each in outcomes(CELLS[number], [number, sample])]


def _row(found, samples):
    """One figure's rate over the samples. Of several parts, such as slopes, it is the worst's."""
    kind = found[0].kind
    hits = pd.DataFrame([np.atleast_1d(each.hits) for each in found], dtype=float)
    hits = hits.dropna(axis="columns", how="all")
    if not hits.shape[1]:
        return {"given": 0.0}
    worst = hits[hits.mean().idxmin() if kind == "interval" else hits.mean().idxmax()].dropna()
    widths = pd.DataFrame([(each.width, each.classical) for each in found])
    width, classical = widths.replace(np.inf, np.nan).median()
    return {
        "given": len(worst) / samples,
        "samples": len(worst),
        "rate": worst.mean(),
        "error": worst.sem(),
        "width": width,
        "against classical": width / classical,
    }


def verdict(row):
    """Whether a figure holds, to within its Monte Carlo error."""
    if not row["samples"] >= _FEWEST_SAMPLES:
        return "withheld"
    slack = ERRORS_ALLOWED * row["error"]
    if row["kind"] == "interval":
        holds = row["rate"] + slack >= LEAST_COVERAGE
    else:
        holds = abs(row["rate"]) - slack <= (MOST_BIAS if row["kind"] == "bias" else MOST_REJECTED)
    if row["kind"] == "classical":
        return "classical, holds" if holds else "classical, fails"
    return "holds" if holds else "FAILS"


def measured(numbers, samples, workers=None):
    """A row for each figure of these cells. Each sample has a seed of its own."""
    parts = np.array_split(np.arange(samples), max(samples // 50, 1))
    jobs = [(number, part.tolist()) for number in numbers for part in parts]
    found = defaultdict(list)
    with ProcessPoolExecutor(workers) as pool:
        for (number, _), some in zip(
            jobs, pool.map(_outcomes, *zip(*jobs, strict=True)), strict=True
        ):
            for each in some:
                found[number, each.kind, each.figure].append(each)
    table = pd.DataFrame(
        {"model": CELLS[number].model, "data": str(CELLS[number]), "kind": kind, "figure": figure}
        | _row(each, samples)
        for (number, kind, figure), each in found.items()
    )
    return table.assign(verdict=table.apply(verdict, axis="columns"))

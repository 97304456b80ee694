"""Running the grid, and its table and picture."""

from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from validation.calibration.figures import POPULATION, outcomes
from validation.calibration.grid import CELLS

LEAST_COVERAGE = 0.92
MOST_REJECTED = 0.08
MOST_BIAS = 0.03
ERRORS_ALLOWED = 2
SAMPLES = 200
RESAMPLED_SAMPLES = 100  # the bootstrap and permutations are slow, so they get no more
_FEWEST_SAMPLES = 20
_KINDS = ["interval", "test", "bias", "classical"]
SHORTFALLS = """\
On new rows, the calibration line's intervals are a logistic regression's, as R's are. They are too
narrow where the true curve is not a line, as when the model's assumptions fail. The AUC's is
DeLong's, which is too narrow on few rows when the AUC is near 1. With skewed predictors, a
coefficient's error depends on tails that a sample has often not seen, and neither the jackknife nor
the bootstrap can allow for those. The product cannot tell these cases from one sample, so it prints
the figures. Nor does it withhold the others below, for which we have no remedy.
"""


def _outcomes(number, samples):
    found = []
    for sample in samples:
        skipped = ("bootstrap", "permutation") if sample >= RESAMPLED_SAMPLES else ()
        found += outcomes(CELLS[number], [number, sample], skipped)
    return found


def _row(found):
    """One figure's rate over the samples. Of several parts, such as slopes, it is the worst's."""
    kind = found[0].kind
    hits = pd.DataFrame([np.atleast_1d(each.hits) for each in found], dtype=float)
    hits = hits.dropna(axis="columns", how="all")
    if not hits.shape[1]:
        return {"samples": 0}
    worst = hits[hits.mean().idxmin() if kind == "interval" else hits.mean().idxmax()].dropna()
    widths = pd.DataFrame([(each.width, each.classical) for each in found])
    width, classical = widths.replace(np.inf, np.nan).median()
    return {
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
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        for (number, _), some in zip(
            jobs, pool.map(_outcomes, *zip(*jobs, strict=True)), strict=True
        ):
            for each in some:
                found[number, each.kind, each.figure].append(each)
    table = pd.DataFrame(
        {"model": CELLS[number].model, "data": str(CELLS[number]), "kind": kind, "figure": figure}
        | _row(each)
        for (number, kind, figure), each in found.items()
    )
    return table.assign(verdict=table.apply(verdict, axis="columns"))


_INTRODUCTION = """\
# Calibration report

How often each default 95% interval of ldastats covers the truth, and how often each test rejects a
true hypothesis at the 5% level. `python -m validation.calibration` writes this from {cells} kinds
of data, with {samples} seeded samples of each, or {resampled} for the bootstrap and permutations.

An interval holds if it covers at least 92%, and a test if it rejects at most 8%, each to within two
Monte Carlo errors. A bias holds if it is as near to being under 0.03. Of several coefficients, the
worst is shown. A figure is withheld where the product prints none or concludes nothing from it.
Classical tests assume normal classes with one covariance. They are printed under their own names,
and no conclusion rests on them.

A coefficient's truth is the population's. A validated measure's is how the fitted rule does on
{population:,} new rows. Validation is the one that the summary shows. Skewed predictors are
lognormal, and heavy-tailed ones have t on 5 degrees of freedom. Neighbouring classes are 0.8
standard deviations apart under a weak signal, 2.5 under a strong one and 4.5 under a separating
one. Unequal groups have 4 to 60 rows. Real tables are resampled, and are their own population.

![Each figure's coverage or level, with a mark for each kind of data](report.png)
"""
_TABLE = """\
[report.csv](report.csv) has every figure for every kind of data. This table has the range of each
over them. A width is against that of the textbook's interval: normal theory, the exact binomial, or
plain percentiles.
"""


def _percent(rates, kind):
    written = [f"{rate:+.3f}" if kind == "bias" else f"{rate:.1%}" for rate in rates]
    return " to ".join(dict.fromkeys(written))


def _markdown(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines) + "\n"


def _ranges(table):
    for (kind, figure), rows in table.groupby(["kind", "figure"], sort=False):
        given = rows[rows["verdict"] != "withheld"]
        ratios = given["against classical"].dropna()
        yield [
            figure,
            kind,
            len(given),
            _percent([given["rate"].min(), given["rate"].max()], kind) if len(given) else "",
            _percent([given["error"].max()], kind).lstrip("+") if len(given) else "",
            f"{ratios.min():.2f} to {ratios.max():.2f}" if len(ratios) else "",
            given["verdict"].str.contains("FAILS|fails").sum() or "",
            len(rows) - len(given) or "",
        ]


def as_markdown(table, samples):
    """The report's text."""
    table = table.sort_values("kind", key=lambda kinds: kinds.map(_KINDS.index), kind="stable")
    headings = ["Figure", "Kind", "Cells", "Rate", "Largest error", "Width", "Failing", "Withheld"]
    failing = [
        [row.figure, row.model, row.data, f"{_percent([row.rate], row.kind)} ± {row.error:.1%}"]
        for row in table[table["verdict"] == "FAILS"].itertuples()
    ]
    sections = [
        _INTRODUCTION.format(
            cells=len(CELLS), samples=samples, resampled=RESAMPLED_SAMPLES, population=POPULATION
        ),
        "## Every figure\n",
        _TABLE,
        _markdown(headings, _ranges(table)),
        "## Where a default falls short\n",
        SHORTFALLS,
        _markdown(["Figure", "Model", "Data", "Rate"], failing),
    ]
    return "\n".join(sections)


def picture(table):
    """A line of marks for each figure: intervals on the left, and tests on the right."""
    figure = Figure(figsize=(12, 8.5), layout="constrained")
    panels = (
        (["interval"], "Coverage of 95% intervals", 0.95, LEAST_COVERAGE),
        (["test", "classical"], "Rejections at the 5% level", 0.05, MOST_REJECTED),
    )
    random = np.random.default_rng(0)
    for ax, (kinds, title, nominal, limit) in zip(figure.subplots(1, 2), panels, strict=True):
        rows = table[table["kind"].isin(kinds) & (table["verdict"] != "withheld")]
        rows = rows.sort_values("kind", ascending=False, kind="stable")
        is_classical = rows["kind"] == "classical"
        places, names = pd.factorize(rows["figure"] + np.where(is_classical, " (classical)", ""))
        places = places + random.uniform(-0.2, 0.2, len(places))
        is_failing = rows["verdict"].str.contains("FAILS|fails").to_numpy()
        for marks, style in (
            (
                ~is_failing,
                {"marker": "o", "s": 12, "color": "#0072B2", "alpha": 0.6, "label": "holds"},
            ),
            (is_failing, {"marker": "x", "s": 28, "color": "#D55E00", "label": "falls short"}),
        ):
            ax.scatter(rows["rate"][marks], places[marks], **style)
        ax.axvline(nominal, color="0.3", linewidth=1, label="nominal")
        ax.axvline(limit, color="0.3", linewidth=1, linestyle="--", label="limit")
        ax.set_yticks(range(len(names)), names)
        ax.set(title=title, ylim=(len(names) - 0.5, -0.5))
        ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
        ax.grid(axis="y", color="0.92")
        ax.set_axisbelow(True)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False
    )
    return figure


def write(table, samples, folder):
    """Write the table, the picture and the text."""
    folder.mkdir(exist_ok=True)
    table.to_csv(folder / "report.csv", index=False, float_format="%.4g")
    picture(table).savefig(folder / "report.png", dpi=110)
    (folder / "report.md").write_text(as_markdown(table, samples), encoding="utf-8")

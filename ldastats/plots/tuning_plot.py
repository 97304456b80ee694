"""The plot of what tuning tried."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ldastats._render import apa
from ldastats.fitting.options import declarations
from ldastats.fitting.procedure import Fitted
from ldastats.plots.canvas import finish, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.legend import key_of
from ldastats.plots.style import Style, style_at
from ldastats.summaries.tuning_table import FLATTERING, tuning_table

_WIDE_RANGE = 100


def tuning(res: Fitted, *, ax: Axes | None = None) -> Figure:
    """Plot the validated error of each candidate, with one standard error, and mark the choice.

    If several options were tuned, there is a curve for each setting of those after the first, and
    no standard errors. A candidate that could not be fitted has no point.

    Parameters
    ----------
    res : results
        A model that was tuned, as with ``pca="cv"``.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``plot`` of a ``caret::train`` object.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit(pca="cv")
    >>> ax = Figure().subplots()
    >>> figure = plots.tuning(res, ax=ax)
    >>> ax.get_xlabel()
    'Number of components'
    """
    record = record_of(res)
    frame = tuning_table(record).frame
    options = list(frame.index.names)
    table = frame.reset_index()
    table = table.astype({name: str for name in options if table[name].dtype.kind == "b"})
    along = options[0]
    ax = open_axes(ax)
    marks: list[Artist] = []
    if len(options) == 1:
        marks.append(_curve(ax, table, along, style_at(0)))
        low = np.maximum(table["error"] - table["std err"], 0)
        high = table["error"] + table["std err"]
        marks.append(ax.fill_between(table[along], low, high, color=style_at(0).colour, alpha=0.15))
        labels = ["Error", "One standard error"]
    else:
        labels = []
        for position, (values, rows) in enumerate(table.groupby(options[1:])):
            marks.append(_curve(ax, rows, along, style_at(position)))
            pairs = zip(options[1:], values, strict=True)
            labels.append(", ".join(f"{name} {_written(value)}" for name, value in pairs))
    (chosen,) = table[table["chosen"]].to_dict("records")
    marks += ax.plot(chosen[along], chosen["error"], "ko", ms=11, mfc="none", clip_on=False)
    labels.append("Chosen: " + ", ".join(_written(chosen[option]) for option in options))
    _scale(ax, table[along])
    key = key_of(marks, labels)
    label = apa.capitalised(declarations(record.estimator)[along].label)
    return finish(ax, "Tuning", label, "Validated error", key, [FLATTERING])


def _written(value: object) -> str:
    return value if isinstance(value, str) else f"{value:g}"


def _curve(ax: Axes, rows: pd.DataFrame, along: str, style: Style) -> Artist:
    line_style = style.line if rows[along].dtype.kind in "if" else ""  # texts have no order
    (line,) = ax.plot(
        rows[along], rows["error"], color=style.colour, ls=line_style, marker="o", ms=3
    )
    return line


def _scale(ax: Axes, values: pd.Series) -> None:
    ax.set_ylim(bottom=0)
    if values.dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    elif values.dtype.kind == "f" and 0 < _WIDE_RANGE * values.min() < values.max():
        ax.set_xscale("log")

"""The plot of what tuning tried."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ldastats.fitting.procedure import Fitted
from ldastats.plots.canvas import finish, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.legend import key_of
from ldastats.plots.style import Style, style_at
from ldastats.summaries.tuning_table import FLATTERING, tuning_table

_TITLES = {"pca": "Principal components", "shrinkage": "Shrinkage"}
_WIDE_RANGE = 100


def tuning(res: Fitted, *, ax: Axes | None = None) -> Figure:
    """Plot the validated error of each candidate, with one standard error, and mark the choice.

    If both options were tuned, there is a curve for each amount of shrinkage.

    Parameters
    ----------
    res : results
        An LDA or QDA fitted with ``pca="cv"`` or ``shrinkage="cv"``.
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
    'Principal components'
    """
    frame = tuning_table(record_of(res)).frame
    options = list(frame.index.names)
    table = frame.reset_index()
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
        for position, (value, rows) in enumerate(table.groupby(options[1])):
            marks.append(_curve(ax, rows, along, style_at(position)))
            labels.append(f"{options[1]} {value:g}")
    (chosen,) = table[table["chosen"]].to_dict("records")
    marks += ax.plot(chosen[along], chosen["error"], "ko", ms=11, mfc="none", clip_on=False)
    labels.append("Chosen: " + ", ".join(f"{chosen[option]:g}" for option in options))
    _scale(ax, table[along])
    key = key_of(marks, labels)
    return finish(ax, "Tuning", _TITLES[along], "Validated error", key, [FLATTERING])


def _curve(ax: Axes, rows: pd.DataFrame, along: str, style: Style) -> Artist:
    (line,) = ax.plot(rows[along], rows["error"], color=style.colour, ls=style.line, marker=".")
    return line


def _scale(ax: Axes, values: pd.Series) -> None:
    ax.set_ylim(bottom=0)
    if values.dtype.kind == "i":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    elif 0 < _WIDE_RANGE * values.min() < values.max():
        ax.set_xscale("log")

"""The plot of a model's own measure of its predictors, such as VIP."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._checks import check_whole
from ldastats.exceptions import UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import Fitted
from ldastats.plots import caveats
from ldastats.plots.canvas import finish
from ldastats.plots.fitted import record_of
from ldastats.plots.legend import key_of
from ldastats.plots.loading_plot import draw_bars


def markers(res: Fitted, *, most: int = 20, ax: Axes | None = None) -> Figure:
    """Plot the predictors that a model leans on most: their VIP, or their shrunken centroids.

    Parameters
    ----------
    res : results
        Of a model that ranks its own predictors, as `PLSDA` and `ShrunkenCentroids` do.
    most : int
        How many to draw.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Figure
        The whole figure.

    Examples
    --------
    >>> from ldastats import ShrunkenCentroids, datasets
    >>> res = ShrunkenCentroids.from_formula("cultivar ~ .", datasets.load("wine")).fit(delta=4)
    >>> figure = markers(res)
    """
    check_whole("most", most, 1)
    record = record_of(res)
    found = need(record.capabilities.markers, "ranking of its own: draw its loadings()")
    shown = found.leading(most)
    if not len(shown):
        raise UnavailableError("No predictor remains in this model, so there is nothing to draw.")
    names = list(record.schema.worded_names[shown])
    ax, bars = draw_bars(np.asarray(found.table)[shown], names, ax)
    title = found.title
    if len(shown) < (in_use := len(found.leading())):
        title += f": the {len(shown)} strongest of {in_use:,} predictors"
    key = key_of(bars, list(found.table.columns)) if len(bars) > 1 else None
    return finish(
        ax,
        title,
        found.table.columns.name or str(found.table.columns[0]),
        "",
        key,
        caveats.of_fit(record),
    )

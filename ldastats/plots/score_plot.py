"""The plot of the rows on one or two discriminant axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._checks import check_fraction
from ldastats._data.containers import ColumnLike, TableLike
from ldastats._data.sample import Sample
from ldastats.exceptions import InputError, Option
from ldastats.fitting.prediction import rows_with_classes
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.plots import layers
from ldastats.plots.canvas import class_key, finish, open_axes
from ldastats.plots.fitted import Projection, axis_count, project, record_of
from ldastats.plots.style import Style, class_styles

_MANY_CLASSES = 7


def scores(
    res: Fitted,
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    *,
    axes: int | Sequence[int] | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """Plot discriminant scores with centroids and ellipses, or as histograms for one axis.

    Parameters
    ----------
    res : results
        A fitted model that has axes, such as an LDA.
    endog, exog : optional
        The classes and predictors of other rows. `exog` alone must hold the response. The default
        is the training rows.
    axes : int or sequence of int, optional
        One or two axis numbers, from 1. The default is the first two, or the only one.
    level : float
        Each ellipse would hold this share of a normal class with that class's own covariance.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``plot(fit)``, or ``MASS::ldahist`` for one axis.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.scores(res, ax=ax)
    >>> ax.get_xlabel()
    'LD1 (99.1% of trace)'
    """
    check_fraction("level", level)
    record = record_of(res)
    rows = rows_with_classes(record, endog, exog).sample("A plot")
    axis_numbers = _axis_numbers(record, axes)
    projection = project(record, rows, axis_numbers)
    styles = class_styles(rows.k)
    centroids_name = "centroids" if exog is None else "training centroids"
    ax = open_axes(ax)
    if len(axis_numbers) == 1:
        outlines = _draw_histograms(ax, projection, rows, styles)
        title = f"Discriminant scores, with {centroids_name}"
        key = class_key(record.schema, outlines)
        return finish(ax, title, projection.titles[0], "Density within the class", key)
    alpha = 0.65 if rows.k < _MANY_CLASSES else 0.4
    remark = layers.draw_rows(ax, projection.points, rows, styles, alpha)
    layers.draw_ellipses(ax, projection.points, rows, styles, level)
    layers.draw_centroids(ax, projection.centroids, record.training.classes, styles)
    title = f"Scores, {centroids_name} and {level:.0%} ellipses{remark}"
    x_title, y_title = projection.titles
    return finish(ax, title, x_title, y_title, class_key(record.schema, layers.point_marks(styles)))


def _axis_numbers(record: FitRecord, axes: int | Sequence[int] | None) -> list[int]:
    """The one or two axes to draw."""
    if axes is None:
        return [1, 2] if axis_count(record) >= 2 else [1]
    numbers: list[int] = np.atleast_1d(axes).tolist()
    if len(numbers) not in (1, 2):
        raise InputError(
            (Option("axes"), f" has {len(numbers)} numbers."),
            "Give one or two axis numbers, such as (1, 2).",
        )
    return numbers


def _draw_histograms(
    ax: Axes, projection: Projection, rows: Sample, styles: Sequence[Style]
) -> list[Artist]:
    """Draw each class's histogram with its centroid below, and give the outlines."""
    values = projection.points[:, 0]
    bins = int(np.clip(1.5 * np.sqrt(len(values)), 12, 80))
    edges = np.histogram_bin_edges(values, bins)
    outlines: list[Artist] = []
    for code, style in enumerate(styles):
        is_member = rows.codes == code
        counts, _ = np.histogram(values[is_member], edges, weights=rows.frequencies[is_member])
        total = counts.sum() or 1  # new rows may lack a class
        density = counts / total / np.diff(edges)
        ax.stairs(density, edges, fill=True, color=style.colour, alpha=0.2)
        outlines.append(ax.stairs(density, edges, color=style.colour, ls=style.line, lw=1.5))
        ax.plot(
            projection.centroids[code, 0],
            0,
            style.marker,
            color=style.colour,
            markeredgecolor="black",
            markersize=8,
            clip_on=False,
            zorder=4,
        )
    return outlines

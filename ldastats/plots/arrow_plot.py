"""The biplot: the rows on two axes, with an arrow for each predictor."""

from collections.abc import Sequence
from typing import get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._checks import check_choice, check_whole
from ldastats._core.rows import Array
from ldastats.exceptions import UnavailableError
from ldastats.fitting.procedure import Fitted
from ldastats.plots import caveats, layers
from ldastats.plots.canvas import finish, inches_for, open_axes
from ldastats.plots.fitted import Weights, axis_count, record_of, training_rows, weights_and_sizes
from ldastats.plots.legend import class_key
from ldastats.plots.names import add_names
from ldastats.plots.projection import Basis, points_on, project
from ldastats.plots.style import Colors, class_styles
from ldastats.summaries import strength

_LONGEST_ARROW = 0.75  # as a share of how far the points reach from the origin


def biplot(
    res: Fitted,
    *,
    axes: Sequence[int] = (1, 2),
    most: int = 10,
    arrows: Weights = "coefficients",
    basis: Basis = "discriminant",
    colors: Colors | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the training rows' scores, with arrows for the predictors that matter most.

    Parameters
    ----------
    res : results
        A fitted model that has two axes or more, such as an LDA of three classes.
    axes : sequence of int
        Two axis numbers, from 1.
    most : int
        The most arrows to draw.
    arrows : {"coefficients", "loadings"}
        Standardised coefficients, or pooled within-class correlations with the axes.
    basis : {"discriminant", "canonical"}
        MASS's axes LD1, ..., or the axes Can1, ... of the canonical tables.
    colors : dict or sequence, optional
        A matplotlib colour for some classes by label, or for all in order.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``plot(candisc::candisc(model))``, whose arrows are correlations over all the rows.

    The arrows share one scale, which is chosen to fit the points.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.biplot(res, most=3, ax=ax)
    >>> ax.get_title("left")
    'Scores and the 3 largest standardised coefficients'
    """
    check_choice("arrows", arrows, get_args(Weights))
    check_whole("most", most, 0)
    record = record_of(res)
    if len(axes) != 2 or axis_count(record) < 2:
        raise UnavailableError(
            "A biplot needs two axes, and so an LDA of three classes or more.",
            "For one axis, use scores() or coefficients().",
        )
    rows = training_rows(record)
    projection = project(record, basis).choose(axes)
    points = points_on(projection, rows)
    styles = class_styles(record.training.classes, colors)
    weights, sizes = weights_and_sizes(record, projection.coefficients, arrows)
    tips = np.nan_to_num(weights)
    longest = np.argsort(-np.linalg.norm(sizes, axis=1))[:most]
    reach = float(np.quantile(np.abs(points), 0.99, axis=0).max())
    tips *= _LONGEST_ARROW * reach / np.abs(tips).max()

    ax = open_axes(ax, inches_for(rows.k))
    remark = layers.draw_rows(ax, points, rows, styles)
    _draw_arrows(ax, tips[longest], list(record.schema.worded_names[longest]))
    ax.set_aspect("equal", "datalim")
    which = f"the {most} largest" if len(tips) > most else "the"
    what = "loadings" if arrows == "loadings" else "standardised coefficients"
    if len(tips) > most and arrows == "loadings" and not strength.has_telling_loadings(record):
        which, what = "the loadings", f"of the {most} strongest predictors"
    x_title, y_title = projection.titles
    key = class_key(record.schema, layers.point_marks(styles))
    notes = [caveats.TRAINING_SCORES, *caveats.of_fit(record)]
    return finish(ax, f"Scores and {which} {what}{remark}", x_title, y_title, key, notes)


def _draw_arrows(ax: Axes, tips: Array, names: Sequence[str]) -> None:
    """Draw named arrows from the origin, and widen the plot to hold them."""
    arrow = {"arrowstyle": "-|>", "color": "black", "lw": 1, "shrinkA": 0, "shrinkB": 0}
    for tip in tips:
        ax.annotate("", tip, (0, 0), arrowprops=arrow, in_layout=False)
    ax.update_datalim(1.15 * tips)
    add_names(ax, tips, names)

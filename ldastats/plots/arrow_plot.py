"""The biplot: the rows on two axes, with an arrow for each predictor."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._core.rows import Array
from ldastats.exceptions import UnavailableError
from ldastats.fitting.procedure import Fitted
from ldastats.plots import layers
from ldastats.plots.canvas import class_key, finish, open_axes
from ldastats.plots.fitted import axis_count, project, record_of, training_rows, within_deviations
from ldastats.plots.style import HALO, class_styles, label_text

# As shares of how far the points reach from the origin.
_LONGEST_ARROW = 0.75
_LABEL_ROOM = np.array([0.3, 0.07])
_LABEL_STEP = 0.05
_CHARACTER_WIDTH = 0.04


def biplot(
    res: Fitted, *, axes: Sequence[int] = (1, 2), most: int = 10, ax: Axes | None = None
) -> Figure:
    """Plot the training rows' scores, with arrows for the largest standardised coefficients.

    Parameters
    ----------
    res : results
        A fitted model that has two axes or more, such as an LDA of three classes.
    axes : sequence of int
        Two axis numbers, from 1.
    most : int
        The most arrows to draw.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``plot(candisc::candisc(model))``, whose arrows are structure coefficients instead.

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
    record = record_of(res)
    if len(axes) != 2 or axis_count(record) < 2:
        raise UnavailableError(
            "A biplot needs two axes, and so an LDA of three classes or more.",
            "For one axis, use scores() or coefficients().",
        )
    rows = training_rows(record)
    projection = project(record, rows, axes)
    styles = class_styles(rows.k)
    arrows = within_deviations(record)[:, None] * projection.coefficients
    longest = np.argsort(-np.linalg.norm(arrows, axis=1))[:most]
    reach = float(np.quantile(np.abs(projection.points), 0.99, axis=0).max())
    arrows *= _LONGEST_ARROW * reach / np.abs(arrows).max()
    names = [label_text(name, 20) for name in record.training.names[longest]]

    ax = open_axes(ax)
    remark = layers.draw_rows(ax, projection.points, rows, styles, alpha=0.4)
    _draw_arrows(ax, arrows[longest], names, reach)
    ax.set_aspect("equal", "datalim")
    which = f"the {most} largest" if len(arrows) > most else "the"
    title = f"Scores and {which} standardised coefficients{remark}"
    x_title, y_title = projection.titles
    return finish(ax, title, x_title, y_title, class_key(record.schema, layers.point_marks(styles)))


def _draw_arrows(ax: Axes, tips: Array, names: Sequence[str], reach: float) -> None:
    """Draw named arrows from the origin, and widen the plot to hold the names."""
    arrow = {"arrowstyle": "-|>", "color": "black", "lw": 1, "shrinkA": 0}
    leader = {"arrowstyle": "-", "color": "0.5", "lw": 0.5, "shrinkA": 0, "shrinkB": 0}
    for tip, name, (x, y) in zip(tips, names, _label_places(tips, reach), strict=True):
        ax.annotate("", tip, (0, 0), arrowprops=arrow)
        ax.annotate(
            name,
            tip,
            (x, y),
            size="small",
            path_effects=HALO,
            arrowprops=leader,
            ha="left" if x > 0 else "right",
            va="center",
        )
        far_end = x + np.copysign(_CHARACTER_WIDTH * reach * len(name), x)
        ax.update_datalim([(far_end, 1.1 * y)])


def _label_places(tips: Array, reach: float) -> list[Array]:
    """A place just past each tip, moved up or down until it is clear of the earlier labels."""
    room = _LABEL_ROOM * reach
    places: list[Array] = []
    for tip in tips:
        place = 1.04 * tip
        step = np.array([0, np.copysign(_LABEL_STEP, place[1])]) * reach
        while any((np.abs(place - other) < room).all() for other in places):
            place = place + step
        places.append(place)
    return places

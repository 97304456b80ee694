"""The plot of where in a plane each class is predicted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from ldastats._checks import check_choice
from ldastats._core.linear import Scorer
from ldastats._core.rows import Array, map_blocks
from ldastats._data.frames import is_number
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats._progress import each_with_progress
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.plots import caveats, layers
from ldastats.plots.canvas import finish, inches_for, open_axes
from ldastats.plots.fitted import axis_count, record_of, training_rows
from ldastats.plots.legend import class_key
from ldastats.plots.projection import Basis, nearest_centroid_rule, points_on, project
from ldastats.plots.style import Colors, Style, class_styles, label_text

_GRID_SIDE = 300
_MOST_SCORES_AT_ONCE = 1_000_000
_MARGIN = 0.04
_FEW_CLASSES = 7
_MOST_VALUES_OF_A_CODE = 10


@dataclass(frozen=True)
class _Plane:
    """The rows in a plane, the class scores of any point in it, and the words that describe it."""

    points: Array
    score: Scorer
    titles: list[str]
    remark: str


def regions(
    res: Fitted,
    *,
    predictors: Sequence[str] | None = None,
    basis: Basis = "discriminant",
    colors: Colors | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the decision regions of any model, with their boundaries and the training rows.

    Parameters
    ----------
    res : results
        A fitted model.
    predictors : sequence of str, optional
        Two numeric predictors that span the plane. The others are held at their mean or mode. The
        default is the model's only two predictors, or else an LDA's first two axes.
    basis : {"discriminant", "canonical"}
        MASS's axes LD1, ..., or the axes Can1, ... of the canonical tables. "canonical" always
        draws on axes, and so takes no `predictors`.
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
    In R: ``klaR::partimat``, which refits the model on each pair of predictors instead.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.regions(res, predictors=["Petal.Length", "Petal.Width"], ax=ax)
    >>> ax.get_title("left")
    'Decision regions, others at their mean or mode'
    """
    record = record_of(res)
    rows = training_rows(record)
    plane = _choose_plane(record, rows, predictors, basis)
    styles = class_styles(record.training.classes, colors)
    ax = open_axes(ax, inches_for(rows.k))
    _draw_regions(ax, plane, styles)
    remark = layers.draw_rows(ax, plane.points, rows, styles)
    if _FEW_CLASSES < rows.k <= layers.MOST_NAMED_CLASSES:  # too many to look up in the legend
        centres = [plane.points[rows.codes == code].mean(axis=0) for code in range(rows.k)]
        layers.draw_centroids(ax, np.array(centres), record.training.classes, styles)
    title = f"Decision regions{plane.remark}{remark}"
    x_title, y_title = plane.titles
    key = class_key(record.schema, layers.point_marks(styles))
    notes = [caveats.TRAINING_SCORES, *caveats.of_fit(record)]
    return finish(ax, title, x_title, y_title, key, notes)


def _choose_plane(
    record: FitRecord, rows: Sample, predictors: Sequence[str] | None, basis: Basis
) -> _Plane:
    """The plane that was asked for, or the one that the model suggests."""
    check_choice("basis", basis, get_args(Basis))
    if basis == "canonical":
        if predictors is not None:
            raise InputError(
                (Option("predictors"), " and ", Option("basis", basis), " name different planes."),
                "Leave one out.",
            )
        return _plane_of_axes(record, rows, basis)
    inputs = list(record.schema.design.inputs)
    if len(inputs) < 2:
        raise UnavailableError(
            "Regions need two predictors, and the model has one.", "For an LDA, use scores()."
        )
    if predictors is not None:
        return _plane_of_predictors(record, rows, list(predictors))
    if len(inputs) == 2:
        return _plane_of_predictors(record, rows, inputs)
    if axis_count(record) >= 2:
        return _plane_of_axes(record, rows, basis)
    raise UnavailableError(
        "Regions need a plane, and the model has neither two predictors nor two axes.",
        ("Pass ", Option("predictors"), f" with two of {listing(inputs)}."),
    )


def _plane_of_axes(record: FitRecord, rows: Sample, basis: Basis) -> _Plane:
    """The first two axes, on which the rule is the nearest centroid, allowing for the priors."""
    every_axis = project(record, basis)
    if every_axis.count < 2:
        raise UnavailableError("Regions need two axes, and the model has one.", "Use scores().")
    projection = every_axis.choose((1, 2))
    slopes, constants = nearest_centroid_rule(record, basis, 2)
    constants = np.maximum(constants, -1e300)  # contours need finite scores

    def score(grid: Array) -> Array:
        return grid @ slopes + constants

    remark = ""
    if every_axis.count > 2:
        remark = " of the rule " + ("on these axes" if basis == "canonical" else "with dimen=2")
    return _Plane(points_on(projection, rows), score, projection.titles, remark)


def _plane_of_predictors(record: FitRecord, rows: Sample, pair: list[str]) -> _Plane:
    """Two numeric columns, with any others held at a typical value."""
    design = record.schema.design
    frame = _input_columns(record, rows)
    numeric = [name for name in frame if is_number(frame[name].dtype)]
    if len(pair) != 2 or len(set(pair) & set(numeric)) != 2:
        raise InputError(
            f"Regions need two numeric predictors; this model's are {listing(numeric) or 'none'}."
        )
    held = {name: _typical_value(frame[name]) for name in frame if name not in pair}
    class_scores = record.capabilities.scoring.class_scores(record.rule())

    def score(grid: Array) -> Array:
        columns = {pair[0]: grid[:, 0], pair[1]: grid[:, 1], **held}
        x = design.matrix(pd.DataFrame(columns)[frame.columns])
        return map_blocks(class_scores, x, rows.k)

    titles = [label_text(name, 50) for name in pair]
    remark = ", others at their mean or mode" if held else ""
    return _Plane(frame[pair].to_numpy(float), score, titles, remark)


def _input_columns(record: FitRecord, rows: Sample) -> pd.DataFrame:
    """The training rows as the user gave them, before any transform or coding."""
    design = record.schema.design
    frame = None if rows.raw is None else rows.raw.dropna()
    if frame is None or len(frame) != len(rows.codes):
        frame = pd.DataFrame(rows.x[:], columns=design.names)
    if not set(design.inputs) <= set(frame):
        raise UnavailableError(
            "Regions over factors need the columns as they were before coding.",
            "Make the model with from_formula.",
        )
    return frame[list(design.inputs)]


def _typical_value(column: pd.Series) -> object:
    """The mean of a measurement, or the commonest value of a factor or a code."""
    if column.dtype.kind in "iuf" and column.nunique() > _MOST_VALUES_OF_A_CODE:
        return column.mean()
    return column.mode().iloc[0]


def _draw_regions(ax: Axes, plane: _Plane, styles: Sequence[Style]) -> None:
    """Shade a grid by its best class, and draw the lines where the best two tie."""
    low = plane.points.min(axis=0)
    high = plane.points.max(axis=0)
    margin = _MARGIN * np.where(high > low, high - low, 1)
    x, y = np.linspace(low - margin, high + margin, _GRID_SIDE).T
    grid = np.dstack(np.meshgrid(x, y)).reshape(-1, 2)
    winners, margins = _winners(plane.score, grid, len(styles))
    best = np.ma.array(winners, mask=np.isnan(margins))
    ax.imshow(
        best,
        ListedColormap([style.colour for style in styles]),
        vmin=-0.5,
        vmax=len(styles) - 0.5,
        alpha=0.14,
        origin="lower",
        extent=(x[0], x[-1], y[0], y[-1]),
        aspect="auto",
        interpolation="nearest",
    )
    # Fixed limits also spare each contour a survey of all those before it.
    ax.set(xlim=(x[0], x[-1]), ylim=(y[0], y[-1]))
    # The other classes' boundaries already enclose the last.
    enclosed = np.unique(best.compressed())[:-1]
    for code in each_with_progress(enclosed, "Drawing boundaries"):
        window = _around(winners == code)
        lead = np.where(winners[window] == code, margins[window], -margins[window])
        lead = np.ma.masked_invalid(lead)
        ax.contour(x[window[1]], y[window[0]], lead, [0], colors="black", linewidths=0.8)


def _winners(score: Scorer, grid: Array, classes: int) -> tuple[Array, Array]:
    """The best class at each point of the grid, and its lead over the next, or NaN if unscored."""
    winners = np.zeros(len(grid), int)
    margins = np.zeros(len(grid))
    block_rows = max(_MOST_SCORES_AT_ONCE // classes, 1)
    for start in range(0, len(grid), block_rows):
        block = slice(start, start + block_rows)
        scores = score(grid[block])
        winners[block] = scores.argmax(axis=1)
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T  # any NaN sorts last
        margins[block] = first - second
    return winners.reshape(_GRID_SIDE, -1), margins.reshape(_GRID_SIDE, -1)


def _around(is_inside: Array) -> tuple[slice, slice]:
    """The rows and columns of the grid that hold a region, and one more on each side."""
    rows, columns = np.nonzero(is_inside)
    return (
        slice(max(rows.min() - 1, 0), rows.max() + 2),
        slice(max(columns.min() - 1, 0), columns.max() + 2),
    )

"""The plot of the rows on one or two discriminant axes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._checks import check_fraction
from ldastats._core.rows import Array
from ldastats._data.containers import ColumnLike, Label, TableLike, as_frame, is_lazy
from ldastats._data.frames import name_row
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats._render import apa
from ldastats.exceptions import InputError, Option, UnavailableError
from ldastats.fitting.prediction import rows_with_classes
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.inference.evaluation import Evaluation
from ldastats.plots import caveats, layers
from ldastats.plots.canvas import finish, inches_for, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.legend import Entry, class_key, key_of
from ldastats.plots.names import add_names
from ldastats.plots.projection import (
    Basis,
    Projection,
    nearest_centroid_rule,
    of_class_scores,
    points_on,
    project,
)
from ldastats.plots.style import Colors, Style, class_styles

# As shares of the histograms' height.
_ABOVE_THE_AXIS = 0.06
_HEADROOM = 1.12
RowLabels: TypeAlias = bool | Mapping[Label, object] | pd.Series | pd.Index | Sequence[object]

MOST_NAMES = 300


def scores(
    res: Fitted | Evaluation,
    endog: ColumnLike | None = None,
    exog: TableLike | None = None,
    *,
    axes: int | Sequence[int] | None = None,
    level: float = 0.95,
    basis: Basis = "discriminant",
    colors: Colors | None = None,
    points: bool = True,
    ellipses: bool = True,
    hulls: bool = False,
    labels: RowLabels = False,
    unlabelled: TableLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot discriminant scores with centroids and ellipses, or as histograms for one axis.

    The histograms of two classes show the cutoff, at which the model's choice changes.

    Parameters
    ----------
    res : results or Evaluation
        Any fitted model. One that has no axes of its own is drawn on those of its class scores.
        So is an evaluation, such as ``res.kfold()``, whose held-out scores do not flatter.
    endog, exog : optional
        The classes and predictors of other rows. The default is the training rows. Given `exog`
        alone, its rows that have no response are drawn as `unlabelled`.
    axes : int or sequence of int, optional
        One or two axis numbers, from 1. The default is the first two, or the only one.
    level : float
        Each ellipse would hold this share of a normal class with that class's own covariance.
    basis : {"discriminant", "canonical"}
        MASS's axes LD1, ..., or the axes Can1, ... of the canonical tables.
    colors : dict or sequence, optional
        A matplotlib colour for some classes by label, or for all in order.
    points, ellipses, hulls : bool
        Whether to draw each row, each class's ellipse, and its convex hull, on two axes.
    labels : bool, dict, Series or sequence
        Names for the points: True for the index, a mapping from the index for some rows, or a
        name for every row in order.
    unlabelled : table, optional
        Rows of unknown class. Each is drawn as a star, and named by its index.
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
    if isinstance(res, Evaluation):
        if (
            any(each is not None for each in (endog, exog, unlabelled))
            or hulls
            or labels is not False
        ):
            raise InputError(
                "An evaluation is drawn as it is.",
                "For other rows, hulls or labels, pass the model.",
            )
        return _of_evaluation(res, axes, level if ellipses else None, colors, points, ax)
    record = record_of(res, takes_evaluation=True)
    exog, without_class = split_unlabelled(record, endog, exog)
    if exog is None and endog is None and not isinstance(record.training.source, Sample):
        raise UnavailableError(
            "A plot of scores needs rows of known class, and this model holds none in memory.",
            ("Pass some as ", Option("exog"), ", with their classes."),
        )
    rows = rows_with_classes(record, endog, exog).sample("A plot")
    parts = record.capabilities
    has_axes = parts.axes is not None or parts.projection is not None or basis != "discriminant"
    in_memory = record.training.source
    reference = in_memory.sample("A plot") if isinstance(in_memory, Sample) else rows
    if has_axes:
        projection = project(record, basis)
    else:
        score, classes = parts.scoring.class_scores(record.rule()), record.training.classes
        projection = of_class_scores(
            score, reference, classes, has_posteriors=parts.scoring.has_posteriors
        )
    projection = _chosen(projection, axes)
    places = points_on(projection, rows)
    styles = class_styles(record.training.classes, colors)
    named, names = named_rows(rows, labels)
    unknowns = [
        place_unlabelled(record, projection, table)
        for table in (without_class, unlabelled)
        if table is not None
    ]
    is_own = exog is None or (reference is rows and not has_axes)
    shown = ["centroids" if is_own else "training centroids"]

    ax = open_axes(ax, inches_for(rows.k))
    if projection.count == 1:
        marks = _draw_histograms(ax, places[:, 0], projection.centroids[:, 0], rows, styles)
        if rows.k == 2 and parts.projection is None:
            shown += _draw_cutoff(ax, _cutoff(record, basis) if has_axes else 0)
        title = f"Discriminant scores, with {' and '.join(shown)}"
        y_title = "Density within the class"
    else:
        remark = layers.draw_rows(ax, places, rows, styles, named) if points else ""
        if ellipses:
            layers.draw_ellipses(ax, places, rows, styles, level)
            shown.append(f"{100 * level:g}% ellipses")
        if hulls:
            layers.draw_hulls(ax, places, rows, styles)
            shown.append("hulls")
        layers.draw_centroids(ax, projection.centroids, record.training.classes, styles)
        marks = list(layers.point_marks(styles))
        title = (
            apa.capitalised(apa.series(["scores"] * points + shown)).replace(", and", " and")
            + remark
        )
        y_title = projection.titles[1]
    key = class_key(record.schema, marks)
    if unknowns:
        key = key.with_entry(Entry(_draw_unknowns(ax, unknowns), "Unlabelled"))
    if names and projection.count == 1:
        ax.plot(*_in_the_plane(ax, places[named]).T, "k|")
    add_names(ax, _in_the_plane(ax, places[named]), names)
    notes = [caveats.TRAINING_SCORES] if exog is None else []
    return finish(ax, title, projection.titles[0], y_title, key, notes + caveats.of_fit(record))


def _chosen(projection: Projection, axes: int | Sequence[int] | None) -> Projection:
    chosen = projection.choose(axes)
    if chosen.count > 2:
        raise InputError(
            (Option("axes"), f" has {chosen.count} numbers."),
            "Give one or two axis numbers, such as (1, 2).",
        )
    return chosen


def _of_evaluation(
    evaluation: Evaluation,
    axes: int | Sequence[int] | None,
    level: float | None,
    colors: Colors | None,
    has_points: bool,
    ax: Axes | None,
) -> Figure:
    """The rows on the axes of the class scores that they were given, by whichever model."""
    sample, given, _, has_posteriors = evaluation.scored_rows
    rows = replace(sample, x=given).rows(np.flatnonzero(~np.isnan(given).any(axis=1)))
    classes = evaluation.classes
    projection = of_class_scores(np.asarray, rows, classes, has_posteriors=has_posteriors)
    projection = _chosen(projection, axes)
    places = points_on(projection, rows)
    styles = class_styles(classes, colors)
    ax = open_axes(ax, inches_for(rows.k))
    if projection.count == 1:
        marks = _draw_histograms(ax, places[:, 0], projection.centroids[:, 0], rows, styles)
        y_title = "Density within the class"
    else:
        if has_points:
            layers.draw_rows(ax, places, rows, styles)
        if level is not None:
            layers.draw_ellipses(ax, places, rows, styles, level)
        layers.draw_centroids(ax, projection.centroids, classes, styles)
        marks, y_title = list(layers.point_marks(styles)), projection.titles[1]
    title = f"{evaluation.title} scores, with centroids"
    key = key_of(marks, list(classes))
    return finish(ax, title, projection.titles[0], y_title, key, list(evaluation.notes))


def _in_the_plane(ax: Axes, points: Array) -> Array:
    """The points themselves, or for scores on one axis, places just above that axis."""
    if points.shape[1] == 2:
        return points
    return np.column_stack([points, np.full(len(points), _ABOVE_THE_AXIS * ax.get_ylim()[1])])


def _draw_unknowns(ax: Axes, unknowns: Sequence[tuple[Array, list[str]]]) -> Artist:
    """Draw the rows that have no class, name them if they are few, and give the legend's mark."""
    points = _in_the_plane(ax, np.vstack([places for places, _ in unknowns]))
    mark = layers.draw_unlabelled(ax, points)
    if len(points) <= layers.MOST_NAMED_CLASSES:
        add_names(ax, points, [name for _, names in unknowns for name in names], bold=True)
    return mark


def _cutoff(record: FitRecord, basis: Basis) -> float:
    """The place on the one axis of two classes at which they tie."""
    (slopes,), constants = nearest_centroid_rule(record, basis, 1)
    return float((constants[0] - constants[1]) / (slopes[1] - slopes[0]))


def _draw_cutoff(ax: Axes, cutoff: float) -> list[str]:
    """Mark the score at which two classes tie, and give the title's word for it."""
    if not np.isfinite(cutoff):  # a class with no prior is never chosen
        return []
    top = _HEADROOM * ax.get_ylim()[1]
    ax.set_ylim(0, top)
    ax.axvline(cutoff, color="black", lw=1.2, ls="--", gid="cutoff")
    add_names(ax, np.array([[cutoff, 0.93 * top]]), [f"Cutoff {cutoff:z.2f}"])
    return ["cutoff"]


def _draw_histograms(
    ax: Axes, values: Array, centroids: Array, rows: Sample, styles: Sequence[Style]
) -> list[Artist]:
    """Draw each class's histogram with its centroid below, and give the outlines."""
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
            centroids[code],
            0,
            style.marker,
            color=style.colour,
            markeredgecolor="black",
            markersize=8,
            clip_on=False,
            zorder=4,
        )
    return outlines


def split_unlabelled(
    record: FitRecord, endog: ColumnLike | None, exog: TableLike | None
) -> tuple[TableLike | None, TableLike | None]:
    """The rows of `exog` that have a class, and those that have none."""
    if exog is None or endog is not None or is_lazy(exog):
        return exog, None
    response = record.schema.response
    frame = exog.to_frame().T.infer_objects() if isinstance(exog, pd.Series) else as_frame(exog)
    if not set(response.inputs) <= set(frame.columns) or not response.inputs:
        return None, exog
    has_no_class = frame[list(response.inputs)].isna().any(axis=1)
    if not has_no_class.any():
        return frame, None
    return None if has_no_class.all() else frame[~has_no_class], frame[has_no_class]


def place_unlabelled(
    record: FitRecord, projection: Projection, rows: TableLike
) -> tuple[Array, list[str]]:
    """The places of rows that have no class, and their names, which come from the index."""
    frame = record.schema.design.frame(rows)
    gaps = np.argwhere(frame.isna().to_numpy())
    if len(gaps):
        row, column = gaps[0]
        name = frame.columns[column]
        raise InputError(
            f"Column {name!r} is missing at {name_row(frame.index, row)}, so that row has no "
            "place on these axes.",
            "Plot a model that is fitted to the columns that it has.",
            column=name,
            row=frame.index[row],
        )
    points = projection.score(record.schema.design.matrix(frame)[:])
    return points, [label if isinstance(label, str) else f"Row {label}" for label in frame.index]


def named_rows(rows: Sample, labels: RowLabels) -> tuple[Array, list[object]]:
    """The positions of the rows that get a name, and those names."""
    if isinstance(labels, bool):
        names = pd.Series(list(rows.index) if labels else [], dtype=object)
    elif isinstance(labels, pd.Series) and labels.index.equals(rows.index):
        names = pd.Series(list(labels), dtype=object)
    elif isinstance(labels, Mapping | pd.Series):
        by_row = dict(labels.items())
        if by_row and not any(row in by_row for row in rows.index):
            raise InputError(
                (Option("labels"), f" is for {listing(by_row)}, and no such row is drawn."),
                "Key it by the index of the rows.",
            )
        names = pd.Series([by_row.get(row) for row in rows.index], dtype=object)
    elif isinstance(labels, str) or len(labels) != len(rows.codes):
        raise InputError(
            (Option("labels"), f" does not have a name for each of the {len(rows.codes):,} rows."),
            "Give True for the index, or a Series or dict from the index to the names.",
        )
    else:
        names = pd.Series(list(labels), dtype=object)
    names = names[names.notna() & (names != "")]
    if len(names) > MOST_NAMES:
        raise InputError(
            (Option("labels"), f" names {len(names):,} rows, and a plot holds {MOST_NAMES}."),
            "Give a Series or dict of the rows that matter.",
        )
    return names.index.to_numpy(int), list(names)

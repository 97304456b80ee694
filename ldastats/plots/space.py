"""Plots of the rows in the space of the axes or of two predictors."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from scipy import stats

from ldastats._checks import check_fraction
from ldastats._core.rows import Array, map_rows
from ldastats._data.frames import is_number
from ldastats._data.sample import Sample
from ldastats._messages import listing
from ldastats.exceptions import InputError, UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.prediction import rows_with_classes, score_rows
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.plots.quality import within_deviations
from ldastats.plots.style import (
    canvas,
    class_key,
    colour,
    finish,
    line,
    marker,
    record_of,
    text,
    thinned,
)

_HALO = [withStroke(linewidth=2.5, foreground="white")]
_GRID = 300


def _axis_count(record: FitRecord) -> int:
    axes = record.capabilities.axes
    return 0 if axes is None else axes.count


def _on_axes(
    record: FitRecord, rows: Sample, numbers: Sequence[int]
) -> tuple[Array, Array, list[str]]:
    """The rows' scores, the class centroids, and a title for each axis."""
    axes = record.capabilities.axes
    if axes is None or not axes.count:
        raise UnavailableError("This plot needs the axes of an LDA whose class means differ.")
    if not set(numbers) <= set(range(1, axes.count + 1)):
        raise InputError(f"axes={tuple(numbers)} must be among the model's, 1 to {axes.count}.")
    positions = [number - 1 for number in numbers]
    score = axes.scorer(record.prior)
    values = score_rows(lambda block: score(block)[:, positions], len(positions), rows)
    shares = axes.proportion_of_trace.iloc[positions]
    titles = [f"{name} ({share:.1%} of trace)" for name, share in shares.items()]
    return values, axes.centroids(record.prior)[:, positions], titles


def _rows(record: FitRecord, endog: Any, exog: Any) -> Sample:
    return rows_with_classes(record, endog, exog).sample("A plot")


def _scatter(
    ax: Axes, points: Array, rows: Sample, alpha: float = 0.65
) -> tuple[list[Line2D], str]:
    groups, remark = thinned(rows.codes, rows.k)
    size = 18 if sum(map(len, groups)) < 400 else 9
    for k in sorted(range(rows.k), key=lambda k: -len(groups[k])):  # rare classes on top
        ax.scatter(
            points[groups[k], 0],
            points[groups[k], 1],
            s=size,
            c=colour(k),
            marker=marker(k),
            alpha=alpha,
            linewidths=0,
        )
    return [Line2D([], [], color=colour(k), marker=marker(k), ls="") for k in range(rows.k)], remark


def _centroids(ax: Axes, centroids: Array, classes: pd.Index) -> None:
    for k, point in enumerate(centroids):
        ax.scatter(
            point[0], point[1], s=70, c=colour(k), marker=marker(k), edgecolors="black", zorder=4
        )
        ax.annotate(
            text(classes[k], 24),
            point,
            (6, 6),
            textcoords="offset points",
            weight="bold",
            size="small",
            path_effects=_HALO,
            zorder=5,
        )


def scores(
    res: Fitted,
    endog: Any = None,
    exog: Any = None,
    *,
    axes: Sequence[int] | None = None,
    level: float = 0.95,
    ax: Axes | None = None,
) -> Figure:
    """Discriminant scores with centroids and ellipses, or histograms for one axis.

    `axes` holds one or two axis numbers, from 1. Each ellipse would hold `level` of a normal class
    with that class's own covariance. The default rows are the training ones.
    """
    check_fraction("level", level)
    record = record_of(res)
    rows = _rows(record, endog, exog)
    axes = (1, 2)[: max(_axis_count(record), 1)] if axes is None else np.atleast_1d(axes).tolist()
    if len(axes) not in (1, 2):
        raise InputError("axes must be one or two axis numbers, such as (1, 2).")
    points, centroids, titles = _on_axes(record, rows, axes)
    ax, whose = canvas(ax), "centroids" if exog is None else "training centroids"
    if len(axes) == 1:
        edges = np.histogram_bin_edges(points, int(np.clip(np.sqrt(len(points)) * 1.5, 12, 80)))
        handles = []
        for k, centroid in enumerate(centroids[:, 0]):
            own = rows.codes == k
            counts = np.histogram(points[own, 0], edges, weights=rows.frequencies[own])[0]
            density = counts / (counts.sum() or 1) / np.diff(edges)
            ax.stairs(density, edges, fill=True, color=colour(k), alpha=0.2)
            handles.append(ax.stairs(density, edges, color=colour(k), ls=line(k), lw=1.5))
            ax.plot(
                centroid, 0, marker(k), color=colour(k), mec="black", ms=8, clip_on=False, zorder=4
            )
        return finish(
            ax,
            f"Discriminant scores, with {whose}",
            titles[0],
            "Density within the class",
            handles,
            *class_key(record),
        )
    marks, remark = _scatter(ax, points, rows, 0.65 if rows.k < 7 else 0.4)
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = np.sqrt(stats.chi2.ppf(level, 2)) * np.array([np.cos(angles), np.sin(angles)])
    for k in np.flatnonzero(np.bincount(rows.codes) > 2).tolist():
        inside, mass = points[rows.codes == k], rows.frequencies[rows.codes == k]
        values, vectors = np.linalg.eigh(np.cov(inside.T, aweights=mass))
        outline = np.average(inside, 0, mass)[:, None] + vectors * np.sqrt(np.abs(values)) @ circle
        ax.plot(*outline, color=colour(k), ls=line(k), lw=1.1)
    _centroids(ax, centroids, record.training.classes)
    return finish(
        ax,
        f"Scores, {whose} and {level:.0%} ellipses{remark}",
        titles[0],
        titles[1],
        marks,
        *class_key(record),
    )


def biplot(
    res: Fitted, *, axes: Sequence[int] = (1, 2), most: int = 10, ax: Axes | None = None
) -> Figure:
    """Scores, with arrows for the `most` largest standardised coefficients."""
    record = record_of(res)
    if len(axes) != 2 or _axis_count(record) < 2:
        raise UnavailableError(
            "A biplot needs two axes, so three classes: use scores() or coefficients()."
        )
    rows = _rows(record, None, None)
    points, _, titles = _on_axes(record, rows, axes)
    ax = canvas(ax)
    arrows = (
        within_deviations(record)[:, None]
        * need(record.capabilities.axes).fit.scaling[:, [axis - 1 for axis in axes]]
    )
    shown = np.argsort(-np.linalg.norm(arrows, axis=1))[:most]
    handles, remark = _scatter(ax, points, rows, 0.4)
    reach = np.quantile(np.abs(points), 0.99, axis=0)
    arrows *= 0.75 * reach.max() / np.abs(arrows).max()
    placed: list[Array] = []
    for j in shown:
        ax.annotate(
            "",
            arrows[j],
            (0, 0),
            arrowprops={"arrowstyle": "-|>", "color": "black", "lw": 1, "shrinkA": 0},
        )
        spot = arrows[j] * 1.04
        step = np.array([0, np.copysign(0.05, spot[1])]) * reach.max()
        while any(
            (np.abs(spot - other) < [0.3, 0.07] * reach.max(keepdims=True)).all()
            for other in placed
        ):
            spot = spot + step
        placed.append(spot)
        side: dict[str, Any] = {"ha": "left" if spot[0] > 0 else "right", "va": "center"}
        leader = {"arrowstyle": "-", "color": "0.5", "lw": 0.5, "shrinkA": 0, "shrinkB": 0}
        ax.annotate(
            text(record.training.names[j], 20),
            arrows[j],
            spot,
            size="small",
            path_effects=_HALO,
            arrowprops=leader,
            **side,
        )
    lengths = np.array([len(text(record.training.names[j], 20)) for j in shown])
    ends = np.array(placed) * [1, 1.1]
    ends[:, 0] += np.copysign(0.04 * reach.max() * lengths, ends[:, 0])
    ax.update_datalim(ends)
    ax.set_aspect("equal", "datalim")
    which = f"the {most} largest" if len(arrows) > most else "the"
    title = f"Scores and {which} standardised coefficients{remark}"
    return finish(ax, title, titles[0], titles[1], handles, *class_key(record))


def _plane(
    record: FitRecord, rows: Sample, predictors: Sequence[str] | None
) -> tuple[Array, Callable[[Array], Array], list[str], str]:
    """The rows in a plane, the class scores of its points, its axes' titles and a remark."""
    design, score = record.schema.design, record.capabilities.scoring.plug_in(record.prior)
    inputs = list(design.inputs)
    if len(inputs) < 2:
        raise UnavailableError("Regions need two predictors, and the model has one: use scores().")
    if predictors is None and len(inputs) != 2:
        if _axis_count(record) < 2:
            raise UnavailableError(
                f"Regions need a plane: pass predictors= two of {listing(inputs)}."
            )
        points, centroids, titles = _on_axes(record, rows, (1, 2))
        const = np.log(np.maximum(record.prior, 1e-300)) - (centroids**2).sum(axis=1) / 2
        return (
            points,
            lambda grid: grid @ centroids.T + const,
            titles,
            " of the rule with dimen=2" * (_axis_count(record) > 2),
        )
    frame = None if rows.raw is None else rows.raw.dropna()
    if frame is None or len(frame) != len(rows.codes):
        frame = pd.DataFrame(rows.x[:], columns=design.names)
    pair = inputs if predictors is None else list(predictors)
    if not set(inputs) <= set(frame):
        raise UnavailableError("Regions over factors need the raw columns: fit by formula.")
    numeric = [name for name in inputs if is_number(frame[name].dtype)]
    if len(pair) != 2 or len(set(pair) & set(numeric)) != 2:
        raise InputError(
            f"Regions need two numeric predictors; this model's are {listing(numeric) or 'none'}."
        )
    others = frame[inputs].drop(columns=pair)
    typical = {
        name: c.mean() if c.dtype.kind in "iuf" and c.nunique() > 10 else c.mode().iloc[0]
        for name, c in others.items()
    }

    def on_grid(grid: Array) -> Array:
        x = design.matrix(pd.DataFrame(grid, columns=pair).assign(**typical)[inputs])
        return map_rows(lambda at: score(x[at]), len(grid), rows.k, x.shape[1])

    remark = ", others at their mean or mode" * bool(typical)
    return frame[pair].to_numpy(float), on_grid, [text(name, 50) for name in pair], remark


def regions(
    res: Fitted, *, predictors: Sequence[str] | None = None, ax: Axes | None = None
) -> Figure:
    """Decision regions, their boundaries and the training rows, for any of the models.

    The plane is that of the model's two predictors, of the two named in `predictors`, or else of
    an LDA's first two axes.
    """
    record = record_of(res)
    rows = _rows(record, None, None)
    points, score, titles, where = _plane(record, rows, predictors)
    low, high = points.min(axis=0), points.max(axis=0)
    pad = 0.04 * np.where(high > low, high - low, 1)
    xs, ys = np.linspace(low - pad, high + pad, _GRID).T
    values = score(np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2)).reshape(_GRID, _GRID, -1)
    best, ax = np.ma.array(values.argmax(axis=2), mask=np.isnan(values).any(axis=2)), canvas(ax)
    shades = ListedColormap([colour(k) for k in range(rows.k)])
    extent = (xs[0], xs[-1], ys[0], ys[-1])
    ax.imshow(
        best,
        shades,
        vmin=-0.5,
        vmax=rows.k - 0.5,
        alpha=0.14,
        origin="lower",
        extent=extent,
        aspect="auto",
        interpolation="nearest",
    )
    for k in np.unique(best.compressed())[:-1]:
        lead = values[..., k] - np.delete(values, k, axis=2).max(axis=2)
        ax.contour(xs, ys, np.ma.masked_invalid(lead), [0], colors="black", linewidths=1)
    handles, remark = _scatter(ax, points, rows)
    if rows.k > 7:  # colours repeat, so name the classes in place
        _centroids(
            ax,
            np.array([points[rows.codes == k].mean(axis=0) for k in range(rows.k)]),
            record.training.classes,
        )
    return finish(
        ax, f"Decision regions{where}{remark}", titles[0], titles[1], handles, *class_key(record)
    )

"""What is drawn of the classes in a plane: their rows, centroids and ellipses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from scipy import stats
from scipy.spatial import ConvexHull

from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.plots.names import add_names
from ldastats.plots.style import Style

MOST_POINTS = 3000
_LEAST_POINTS_OF_A_CLASS = 50
_FEW_POINTS = 400
_FEW_CLASSES = 12
MOST_NAMED_CLASSES = 60


def draw_rows(
    ax: Axes, points: Array, rows: Sample, styles: Sequence[Style], named: Array | None = None
) -> str:
    """Draw a point for each row, and give the title's remark if there are too many for that."""
    members = _thinned(rows)
    if named is not None:
        members = [
            np.union1d(chosen, named[rows.codes[named] == code])
            for code, chosen in enumerate(members)
        ]
    drawn = sum(map(len, members))
    # Rare classes go on top.
    largest_first = sorted(range(rows.k), key=lambda code: -len(members[code]))
    for code in largest_first:
        ax.scatter(
            points[members[code], 0],
            points[members[code], 1],
            s=24 if drawn < _FEW_POINTS else 12,
            c=styles[code].colour,
            marker=styles[code].marker,
            alpha=0.8 if drawn < _FEW_POINTS else 0.65,
            linewidths=0,
        )
    if drawn == len(rows.codes):
        return ""
    return f" ({drawn:,} of {len(rows.codes):,} rows drawn)"


def _thinned(rows: Sample) -> list[Array]:
    """The rows to draw of each class: in proportion, but never hiding a rare class."""
    generator = np.random.default_rng(0)
    share = min(MOST_POINTS / max(len(rows.codes), 1), 1)
    chosen = []
    for code in range(rows.k):
        members = np.flatnonzero(rows.codes == code)
        wanted = max(round(share * len(members)), _LEAST_POINTS_OF_A_CLASS)
        chosen.append(generator.choice(members, min(wanted, len(members)), replace=False))
    return chosen


def point_marks(styles: Sequence[Style]) -> list[Line2D]:
    """The legend's mark for each class's points."""
    return [Line2D([], [], color=style.colour, marker=style.marker, ls="") for style in styles]


def draw_centroids(ax: Axes, centroids: Array, classes: pd.Index, styles: Sequence[Style]) -> None:
    """Mark and name the centre of each class."""
    for centroid, style in zip(centroids, styles, strict=True):
        x, y = centroid
        ax.scatter(x, y, s=70, c=style.colour, marker=style.marker, edgecolors="black", zorder=4)
    if len(classes) <= MOST_NAMED_CLASSES:
        add_names(ax, centroids, list(classes), bold=True)


def draw_unlabelled(ax: Axes, points: Array) -> Artist:
    """Mark the rows that have no class with a star, which no class has."""
    size = 170 if len(points) <= MOST_NAMED_CLASSES else 50
    x, y = points.T
    ax.scatter(x, y, size, "black", marker="*", edgecolors="white", linewidths=0.7, zorder=5)
    return Line2D([], [], color="black", marker="*", markersize=9, ls="")


def draw_hulls(ax: Axes, points: Array, rows: Sample, styles: Sequence[Style]) -> None:
    """Shade the convex hull of each class."""
    for code, style in enumerate(styles):
        corners = points[rows.codes == code]
        if len(corners) < 2:
            continue
        if len(corners) > 2:
            # Joggling gives a hull even to points that lie on a line.
            corners = corners[ConvexHull(corners, qhull_options="QJ").vertices]
        shade = to_rgba(style.colour, 0.1)
        ax.fill(*corners.T, facecolor=shade, edgecolor=style.colour, lw=0.9, zorder=0.5)


def draw_ellipses(
    ax: Axes, points: Array, rows: Sample, styles: Sequence[Style], level: float
) -> None:
    """Outline where `level` of each class would lie, were it normal with its own covariance."""
    angles = np.linspace(0, 2 * np.pi, 100)
    radius = np.sqrt(stats.chi2.ppf(level, 2))
    circle = radius * np.array([np.cos(angles), np.sin(angles)])
    for code, style in enumerate(styles):
        is_member = rows.codes == code
        if is_member.sum() <= 2:  # two points span only a line
            continue
        members = points[is_member]
        weights = rows.frequencies[is_member]
        centre = np.average(members, axis=0, weights=weights)
        variances, directions = np.linalg.eigh(np.cov(members.T, aweights=weights))
        half_axes = directions * np.sqrt(np.abs(variances))
        x, y = centre[:, None] + half_axes @ circle
        ax.plot(x, y, color=style.colour, lw=1.1 if len(styles) <= _FEW_CLASSES else 0.6)

"""What is drawn of the classes in a plane: their rows, centroids and ellipses."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import stats

from ldastats._core.rows import Array
from ldastats._data.sample import Sample
from ldastats.plots.style import HALO, Style, label_text

_MOST_POINTS = 3000
_LEAST_POINTS_OF_A_CLASS = 50
_FEW_POINTS = 400


def draw_rows(ax: Axes, points: Array, rows: Sample, styles: Sequence[Style], alpha: float) -> str:
    """Draw a point for each row, and give the title's remark if there are too many for that."""
    members = _thinned(rows)
    drawn = sum(map(len, members))
    # Rare classes go on top.
    largest_first = sorted(range(rows.k), key=lambda code: -len(members[code]))
    for code in largest_first:
        ax.scatter(
            points[members[code], 0],
            points[members[code], 1],
            s=18 if drawn < _FEW_POINTS else 9,
            c=styles[code].colour,
            marker=styles[code].marker,
            alpha=alpha,
            linewidths=0,
        )
    if drawn == len(rows.codes):
        return ""
    return f" ({drawn:,} of {len(rows.codes):,} rows drawn)"


def _thinned(rows: Sample) -> list[Array]:
    """The rows to draw of each class: in proportion, but never hiding a rare class."""
    generator = np.random.default_rng(0)
    share = min(_MOST_POINTS / max(len(rows.codes), 1), 1)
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
    for centroid, label, style in zip(centroids, classes, styles, strict=True):
        x, y = centroid
        ax.scatter(x, y, s=70, c=style.colour, marker=style.marker, edgecolors="black", zorder=4)
        ax.annotate(
            label_text(label, 24),
            (x, y),
            (6, 6),
            textcoords="offset points",
            weight="bold",
            size="small",
            path_effects=HALO,
            zorder=5,
        )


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
        ax.plot(x, y, color=style.colour, ls=style.line, lw=1.1)

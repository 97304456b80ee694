"""Names beside points, placed so that none covers another or leaves the axes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.text import Annotation, Text
from matplotlib.textpath import text_to_path

from ldastats._core.rows import Array
from ldastats.plots.refit import Step, keep_fitted, pixels_in_a_point, step_on
from ldastats.plots.style import HALO, short_labels

# Font sizes and most characters, from the best to the last resort.
_FORMS = ((8.5, 28), (7.5, 24), (7, 18), (6, 16), (5.5, 12), (5, 9))
_MOST_OF_THE_AREA = 0.1
_MOST_OF_THE_WIDTH = 0.6
# In points.
_CLEARANCE = 4.5
_PADDING = 1.0
_NEEDS_A_LEADER = 8
_DISTANCES = np.geomspace(5.5, 300, 26)
_ALONG_A_LEADER = np.array([0.15, 0.3, 0.5, 0.7])
_MOST_LEADER_POINTS = 160
_ANGLES = np.pi / 4 + np.linspace(0, 2 * np.pi, 24, endpoint=False)


@dataclass
class _Names(Step):
    """Every name on one axes. The earlier ones get the better places."""

    leaders: LineCollection
    texts: list[Annotation] = field(default_factory=list)
    groups: list[Sequence[object]] = field(default_factory=list)
    fitted_to: tuple[float, ...] = ()

    def fit(self, ax: Axes, renderer: RendererBase) -> None:
        view = (*ax.bbox.bounds, *ax.viewLim.bounds, len(self.texts))
        if view == self.fitted_to:
            return
        self.fitted_to = view
        point = pixels_in_a_point(ax)
        frame = ax.bbox.get_points() / point
        anchors = ax.transData.transform([text.xy for text in self.texts]) / point
        sizes = self._resize(frame[1] - frame[0], renderer, point)
        centres = _places(anchors, sizes + 2 * _PADDING, frame)
        leaders = []
        for text, anchor, centre, size in zip(self.texts, anchors, centres, sizes, strict=True):
            text.set_visible(bool(np.isfinite(centre).all()))
            if not text.get_visible():
                continue
            text.set_position(tuple(centre - anchor))
            nearest = np.clip(anchor, centre - size / 2, centre + size / 2)
            gaps = np.linalg.norm(
                np.clip(anchors, centre - size / 2, centre + size / 2) - anchors, axis=1
            )
            own_gap = np.linalg.norm(nearest - anchor)
            if own_gap > _NEEDS_A_LEADER or gaps.min() < own_gap:  # or it would seem another's
                leaders.append(
                    ax.transData.inverted().transform(point * np.array([anchor, nearest]))
                )
        self.leaders.set_segments(leaders)

    def _resize(self, room: Array, renderer: RendererBase, point: float) -> Array:
        """Give the names the best form that leaves the plot in sight, and return their sizes."""
        for font_size, longest in _FORMS:
            words = [word for group in self.groups for word in short_labels(group, longest)]
            for text, word in zip(self.texts, words, strict=True):
                text.set(text=word, fontsize=font_size, visible=True)
            # An annotation's own extent is empty while its point is out of view.
            sizes = np.array([Text.get_window_extent(text, renderer).size for text in self.texts])
            sizes /= point
            sizes[:, 0] = np.maximum(sizes[:, 0], list(map(_outline_width, self.texts)))
            is_sparse = sizes.prod(axis=1).sum() <= _MOST_OF_THE_AREA * room.prod()
            if is_sparse and sizes[:, 0].max() <= _MOST_OF_THE_WIDTH * room[0]:
                break
        return sizes


def _outline_width(text: Text) -> float:
    """A halo has text drawn as outlines, which may be wider than its measure. It is in points."""
    font = text.get_fontproperties()
    return text_to_path.get_text_width_height_descent(text.get_text(), font, ismath=False)[0]


def _places(anchors: Array, sizes: Array, frame: Array) -> Array:
    """The centre of each box: the nearest to its anchor that is free, or NaN if none is."""
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    to_the_edge = np.clip(1.5 * directions, -1, 1)
    centres = np.full(anchors.shape, np.nan)
    along_leaders = np.zeros((0, 2))
    for position, (anchor, size) in enumerate(zip(anchors, sizes, strict=True)):
        if (anchor < frame[0]).any() or (anchor > frame[1]).any():
            continue
        rings = anchor + _DISTANCES[:, None, None] * directions + to_the_edge * size / 2
        tried = rings.reshape(-1, 2)
        is_inside = ((tried - size / 2 >= frame[0]) & (tried + size / 2 <= frame[1])).all(axis=1)
        tried = tried[is_inside]
        tried = tried[~_overlaps(tried, centres[:position], (size + sizes[:position]) / 2)]
        if not len(tried):
            continue
        hides_a_point = _overlaps(tried, anchors, size / 2 + _CLEARANCE - _PADDING)
        hides_a_leader = _overlaps(tried, along_leaders, size / 2)
        has_hidden_leader = np.zeros(len(tried), bool)
        for share in _ALONG_A_LEADER:
            on_leader = anchor + share * (tried - anchor)
            has_hidden_leader |= _overlaps(on_leader, centres[:position], sizes[:position] / 2)
        centres[position] = tried[np.argmin(2 * hides_a_point + hides_a_leader + has_hidden_leader)]
        leader = anchor + _ALONG_A_LEADER[:, None] * (centres[position] - anchor)
        along_leaders = np.vstack([along_leaders, leader])[-_MOST_LEADER_POINTS:]
    return centres


def _overlaps(tried: Array, others: Array, reach: Array) -> Array:
    """Marks the places that are within reach of any other, both across and up."""
    return (np.abs(tried[:, None] - others) < reach).all(axis=2).any(axis=1)


def add_names(ax: Axes, points: Array, labels: Sequence[object], *, bold: bool = False) -> None:
    """Name some points. A name that has to stand away from its point gets a line to it."""
    if not len(labels):
        return
    names = step_on(ax, _Names)
    if names is None:
        names = _Names(LineCollection([], colors="black", linewidths=0.7, zorder=5.5))
        ax.add_collection(names.leaders, autolim=False)
        keep_fitted(ax, names)
    names.groups.append(labels)
    for (x, y), word in zip(points, short_labels(labels), strict=True):
        text = ax.annotate(
            word,
            (x, y),
            (0, 0),
            textcoords="offset points",
            ha="center",
            va="center",
            weight="bold" if bold else "normal",
            path_effects=HALO,
            zorder=6,
            in_layout=False,
        )
        names.texts.append(text)


def has_names(ax: Axes) -> bool:
    """Whether any point on these axes is named."""
    return step_on(ax, _Names) is not None


def names_left_out(ax: Axes) -> int:
    """How many names have found no room."""
    names = step_on(ax, _Names)
    return 0 if names is None else sum(not text.get_visible() for text in names.texts)

"""Tick labels that stay apart, whatever the size of the axes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import cast

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import AutoLocator

from ldastats.plots.panel import panel_size
from ldastats.plots.refit import Step, keep_fitted, pixels_in_a_point, text_width
from ldastats.plots.style import GUIDE_COLOUR, GUIDE_WIDTH, short_labels

# In points.
_SIZES = (9, 8, 7, 6.5, 6, 5.5, 5, 4.5, 4)
_SMALLEST_LEVEL = 6.5
_SMALLEST_TO_STAY_WHOLE = 7
_GAP = 4

_LINE_HEIGHT = 1.25  # in font sizes
_LENGTHS = (28, 24, 20, 17, 14, 12, 10, 8)
_MOST_OF_THE_PANEL = 0.26
_MOST_NUMBERS = 9


@dataclass
class _NamedTicks(Step):
    """A name at each whole number of an axis."""

    names: Sequence[object]
    size: float = _SIZES[0]
    panel: tuple[float, ...] = ()
    fitted_to: tuple[object, ...] = ()

    def _pitch(self, ax: Axes, pixels: float) -> float:
        """The points between names. A new size of panel lets the text grow again."""
        panel = tuple(panel_size(ax).round())
        if panel != self.panel:
            self.panel = panel
            self.size = _SIZES[0]
        return pixels / pixels_in_a_point(ax) / max(len(self.names), 1)

    def _side_by_side(
        self, pitch: float, depth: float, renderer: RendererBase
    ) -> tuple[list[str], int]:
        """Names that stand out from the axis, and how far apart the named ticks are."""
        # A layout has left room for the last size, so the text may shrink but never grow.
        fitting = [size for size in _SIZES if size <= min(self.size, pitch / _LINE_HEIGHT)]
        sizes = fitting or [_SIZES[-1]]
        forms = [(size, _LENGTHS[0]) for size in sizes if size > _SMALLEST_TO_STAY_WHOLE]
        small = next(size for size in sizes if size <= _SMALLEST_TO_STAY_WHOLE)
        for size, longest in forms + [(small, longest) for longest in _LENGTHS]:
            self.size = size
            words = short_labels(self.names, longest)
            if _widest(words, size, renderer) <= _MOST_OF_THE_PANEL * depth:
                break
        return words, ceil(_LINE_HEIGHT * self.size / pitch)

    def _show(self, axis: Axis, words: list[str], stride: int, size: float, turn: int) -> None:
        form = (words, stride, size, turn)
        if form != self.fitted_to:
            self.fitted_to = form
            axis.set_ticks(range(0, len(words), stride), words[::stride])
            axis.set_tick_params(labelsize=size, labelrotation=turn)


class _RowNames(_NamedTicks):
    def fit(self, ax: Axes, renderer: RendererBase) -> None:
        pitch = self._pitch(ax, ax.bbox.height)
        words, stride = self._side_by_side(pitch, self.panel[0], renderer)
        self._show(ax.yaxis, words, stride, self.size, 0)


class _ColumnNames(_NamedTicks):
    def fit(self, ax: Axes, renderer: RendererBase) -> None:
        pitch = self._pitch(ax, ax.bbox.width)
        words = short_labels(self.names)
        for size in _SIZES:
            if size >= _SMALLEST_LEVEL and _widest(words, size, renderer) + _GAP <= pitch:
                self._show(ax.xaxis, words, 1, size, 0)
                return
        words, stride = self._side_by_side(pitch, self.panel[1], renderer)
        self._show(ax.xaxis, words, stride, self.size, 90)


class _Numbers(Step):
    """Fewer numbers along the bottom, if matplotlib's would run together."""

    order = 1

    def fit(self, ax: Axes, renderer: RendererBase) -> None:
        locator = ax.xaxis.get_major_locator()
        if not isinstance(locator, AutoLocator):
            return
        locator.set_params(nbins="auto", min_n_ticks=2)
        for bins in range(_MOST_NUMBERS, 0, -1):
            if _are_apart(ax, renderer):
                return
            locator.set_params(nbins=bins, min_n_ticks=min(bins, 2))


def _are_apart(ax: Axes, renderer: RendererBase) -> bool:
    """Whether there is a gap between the numbers along the bottom."""
    labels = ax.get_xticklabels()
    if len(labels) < 2:
        return True
    first, second = ax.get_xticks()[:2]
    low, high = ax.get_xlim()
    pitch = ax.bbox.width * abs((second - first) / (high - low))
    widest = max(label.get_window_extent(renderer).width for label in labels)
    return widest + _GAP * pixels_in_a_point(ax) <= pitch


def _widest(words: Sequence[str], size: float, renderer: RendererBase) -> float:
    """The width of the widest word, in points."""
    font = FontProperties(size=size)
    pixels = max((text_width(renderer, word, font) for word in words), default=0)
    return pixels / cast(float, renderer.points_to_pixels(1.0))


def name_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name the rows at 0, 1, ..., from the top down."""
    ax.set_yticks(range(len(names)), short_labels(names))
    ax.set_ylim(len(names) - 0.5, -0.5)
    keep_fitted(ax, _RowNames(names))


def name_columns(ax: Axes, names: Sequence[object]) -> None:
    """Name the columns at 0, 1, ..., upright if the names would run together."""
    ax.set_xticks(range(len(names)), short_labels(names))
    keep_fitted(ax, _ColumnNames(names))


def keep_numbers_apart(ax: Axes) -> None:
    """Thin the numbers along the bottom whenever they would touch."""
    keep_fitted(ax, _Numbers())


def draw_named_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name a striped row for each predictor, from the top down, and mark zero."""
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=-1)
    ax.axvline(0, color=GUIDE_COLOUR, lw=GUIDE_WIDTH, zorder=0)
    name_rows(ax, names)

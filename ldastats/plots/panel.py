"""The part of a figure that belongs to one plot, and keeping the plot inside it."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.gridspec import SubplotSpec
from matplotlib.layout_engine import (
    ConstrainedLayoutEngine,
    PlaceHolderLayoutEngine,
    TightLayoutEngine,
)
from matplotlib.transforms import Bbox, BboxBase

from ldastats._core.rows import Array
from ldastats.plots.refit import measurer, pixels_in_a_point

# In points.
_PADDING = 3
_ROOM_FOR_A_TITLE = 18

_SMALLEST_SHARE = 0.25
_MOST_ROUNDS = 6
_AROUND_FREE_AXES = 1.3


def size_of(box: BboxBase) -> Array:
    """The width and height of a box."""
    return np.array(box.size)


def panel_size(ax: Axes) -> Array:
    """The width and height, in points, that a plot may fill with all that surrounds it."""
    spec = ax.get_subplotspec()
    if spec is None:
        shares = np.minimum(_AROUND_FREE_AXES * size_of(ax.get_position(original=True)), 1)
    else:
        shares = _shares(spec)
    if spec is not None and spec != spec.get_topmost_subplotspec():
        shares = shares * _shares(spec.get_topmost_subplotspec())
    return shares * _figure_size(ax) / pixels_in_a_point(ax)


def _shares(spec: SubplotSpec) -> Array:
    """How much of its grid's width and height a subplot has."""
    grid = spec.get_gridspec()
    widths = np.array(grid.get_width_ratios())
    heights = np.array(grid.get_height_ratios())
    width = widths[spec.colspan].sum() / widths.sum()
    height = heights[spec.rowspan].sum() / heights.sum()
    return np.array([width, height])


def make_room(ax: Axes) -> None:
    """Keep all that surrounds the axes in their panel, even if no layout looks after them."""
    if ax.get_axes_locator() is None or isinstance(ax.get_axes_locator(), _Inside):
        locator = _Inside(ax)
        ax.set_axes_locator(locator)
        ax.apply_aspect(locator(ax, None))


class _Inside:
    """An axes locator that draws the axes smaller than their slot, as far as the text needs.

    The slot itself is left alone, so a layout that is applied later still works.
    """

    def __init__(self, ax: Axes) -> None:
        self._ax = ax
        self._position = ax.get_position(original=True)
        self._fitted_to: tuple[float, ...] = ()

    def get_subplotspec(self) -> SubplotSpec | None:
        """The slot, which tight_layout() asks of a locator."""
        return self._ax.get_subplotspec()

    def __call__(self, caller: Artist, renderer: RendererBase | None) -> Bbox:
        ax = self._ax
        slot = ax.get_position(original=True)
        engine = ax.figure.figure.get_layout_engine()
        if isinstance(engine, ConstrainedLayoutEngine | TightLayoutEngine):
            return slot
        state = (*slot.bounds, *_figure_size(ax), len(ax.get_children()))
        if state != self._fitted_to:
            # Measuring calls this again, and must then get the position that is on trial.
            self._fitted_to = state
            self._position = slot
            self._shrink(ax)
        return self._position

    def _shrink(self, ax: Axes) -> None:
        panel = _panel(ax).padded(-_PADDING * pixels_in_a_point(ax))
        renderer = measurer(ax)
        # Narrower axes wrap their text onto more lines, and so need another look.
        for _ in range(_MOST_ROUNDS):
            filled = ax.get_tightbbox(renderer) or ax.bbox
            box = self._position.transformed(ax.figure.transSubfigure)
            overflow = filled.get_points() - panel.get_points()
            low = box.get_points()[0] - np.minimum(overflow[0], 0)
            high = box.get_points()[1] - np.maximum(overflow[1], 0)
            smallest = np.minimum(_SMALLEST_SHARE * size_of(panel), size_of(box))
            high = np.maximum(high, low + smallest)
            if np.allclose([low, high], box.get_points(), rtol=0, atol=0.5):
                return
            self._position = Bbox([low, high]).transformed(ax.figure.transSubfigure.inverted())


def _figure_size(ax: Axes) -> Array:
    """The size of the axes' figure in pixels, before any cropping by savefig()."""
    return size_of(Bbox.unit().transformed(ax.figure.transSubfigure))


def _panel(ax: Axes) -> Bbox:
    """The figure, less what belongs to the neighbours in its grid, in pixels."""
    spec = ax.get_subplotspec()
    left, bottom, right, top = 0.0, 0.0, 1.0, 1.0
    is_laid_out = isinstance(ax.figure.figure.get_layout_engine(), PlaceHolderLayoutEngine)
    title = _ROOM_FOR_A_TITLE * pixels_in_a_point(ax) / _figure_size(ax)[1]
    for each in () if spec is None else (spec.get_topmost_subplotspec(), spec):
        _, tops, lefts, rights = each.get_gridspec().get_grid_positions(ax.figure.figure)
        # A gap is for the labels of the axes above it or to its right, and for a legend to its
        # left too if tight_layout() has made it wide enough.
        if not each.is_first_col():
            left = rights[each.colspan.start - 1]
        if not each.is_last_col():
            right = lefts[each.colspan.stop] if is_laid_out else rights[each.colspan.stop - 1]
        if not each.is_first_row():
            top = tops[each.rowspan.start] + title
        if not each.is_last_row():
            bottom = tops[each.rowspan.stop] + title
    return Bbox.from_extents(left, bottom, right, top).transformed(ax.figure.transSubfigure)

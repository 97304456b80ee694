"""Tick labels that stay apart, whatever the size of the axes."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from ldastats.plots.style import GUIDE_COLOUR, GUIDE_WIDTH, short_labels


def draw_named_rows(ax: Axes, names: Sequence[object]) -> None:
    """Name a striped row for each predictor, from the top down, and mark zero."""
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color="0.95", zorder=-1)
    ax.axvline(0, color=GUIDE_COLOUR, lw=GUIDE_WIDTH, zorder=0)
    ax.set_yticks(range(len(names)), short_labels(names))
    ax.set_ylim(len(names) - 0.5, -0.5)

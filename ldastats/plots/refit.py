"""Keeping text fitted to axes whose size is known only when the figure is drawn."""

from collections.abc import Callable
from typing import TypeAlias

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties

Step: TypeAlias = Callable[[Axes, RendererBase], None]


class _Refit(Artist):
    """An artist that draws nothing, and runs its steps before the rest of the axes is drawn."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.set_zorder(-1000)
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        for step in self.steps:
            step(self.axes, renderer)


def steps_of(ax: Axes) -> list[Step]:
    """What is refitted on these axes."""
    return [step for artist in ax.artists if isinstance(artist, _Refit) for step in artist.steps]


def keep_fitted(ax: Axes, step: Step) -> None:
    """Run a step whenever the axes are drawn."""
    holder = next((artist for artist in ax.artists if isinstance(artist, _Refit)), None)
    if holder is None:
        holder = _Refit()
        ax.add_artist(holder)
    holder.steps.append(step)


def refit(ax: Axes, renderer: RendererBase) -> None:
    """Run the steps now, for the axes' present size."""
    ax.apply_aspect()
    for step in steps_of(ax):
        step(ax, renderer)


def measurer(ax: Axes) -> RendererBase:
    """A renderer that measures text, whatever the figure's backend."""
    return RendererAgg(1, 1, ax.figure.dpi)


def pixels_in_a_point(ax: Axes) -> float:
    """The scale from font sizes to the display."""
    return ax.figure.dpi / 72


def text_width(renderer: RendererBase, text: str, font: FontProperties) -> float:
    """The width of one line, in pixels."""
    return renderer.get_text_width_height_descent(text, font, ismath=False)[0]

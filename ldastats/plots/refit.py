"""Keeping text fitted to axes whose size is known only when the figure is laid out."""

from abc import ABC, abstractmethod
from typing import TypeVar

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.font_manager import FontProperties
from matplotlib.transforms import Bbox

POINTS_IN_AN_INCH = 72


class Step(ABC):
    """Some text that is fitted to its axes again whenever they are measured or drawn."""

    # A step runs after those of a lower order, and so may depend on what they did.
    order = 0

    @abstractmethod
    def fit(self, ax: Axes, renderer: RendererBase) -> Bbox | None:
        """Fit the text to the axes as they are now, and give any room that it needs outside."""


_Kind = TypeVar("_Kind", bound=Step)


class _Refit(Artist):
    """An artist that draws nothing, and runs its steps before the rest of the axes is drawn."""

    def __init__(self) -> None:
        super().__init__()
        self.steps: list[Step] = []
        self.set_zorder(-1000)

    def draw(self, renderer: RendererBase) -> None:
        self.get_tightbbox(renderer)

    def get_tightbbox(self, renderer: RendererBase | None = None) -> Bbox:
        """Run the steps. Layouts call this, and so leave room for the text as it will be."""
        ax = self.axes
        assert isinstance(ax, Axes)
        with rc_context({"font.family": ax.xaxis.label.get_fontfamily()}):
            boxes = [step.fit(ax, renderer or measurer(ax)) for step in self.steps]
        return Bbox.union([ax.bbox, *(box for box in boxes if box is not None)])


def _holder(ax: Axes) -> _Refit:
    holder = next((artist for artist in ax.artists if isinstance(artist, _Refit)), None)
    if holder is None:
        holder = _Refit()
        ax.add_artist(holder)
        holder.set_clip_on(False)  # layouts pass over what is clipped
    return holder


def step_on(ax: Axes, kind: type[_Kind]) -> _Kind | None:
    """The step of some kind that these axes have, if any."""
    return next((step for step in _holder(ax).steps if isinstance(step, kind)), None)


def keep_fitted(ax: Axes, step: Step) -> None:
    """Give the axes a step, in place of any of the same kind."""
    holder = _holder(ax)
    others = [other for other in holder.steps if type(other) is not type(step)]
    holder.steps = sorted([*others, step], key=lambda each: each.order)


def measurer(ax: Axes) -> RendererBase:
    """A renderer that measures text, whatever the figure's backend."""
    return RendererAgg(1, 1, ax.figure.dpi)


def pixels_in_a_point(ax: Axes) -> float:
    """The scale from font sizes to the display."""
    return ax.figure.dpi / POINTS_IN_AN_INCH


def text_width(renderer: RendererBase, text: str, font: FontProperties) -> float:
    """The width of one line, in pixels."""
    return renderer.get_text_width_height_descent(text, font, ismath=False)[0]

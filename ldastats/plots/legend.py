"""The legend, which takes the largest form that leaves room for the plot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.container import Container
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from ldastats._data.schema import Schema
from ldastats.plots.panel import panel_size
from ldastats.plots.refit import Step, keep_fitted, measurer, pixels_in_a_point, step_on
from ldastats.plots.style import label_text, short_labels

MOST_ENTRIES = 40

# Font sizes and most characters, from the best to the last resort.
_FORMS = (
    (8.5, 28),
    (7.5, 28),
    (6.5, 28),
    (6, 28),
    (5.5, 28),
    (5.5, 20),
    (5.5, 16),
    (5, 12),
    (5, 8),
)
_LINE_HEIGHT = 1.4  # in font sizes
_MOST_OF_THE_WIDTH = 0.38
_MOST_OF_THE_HEIGHT = 0.76


@dataclass(frozen=True)
class Entry:
    """A line of the legend. Its label may be shortened, and its ending never is."""

    mark: Artist | Container
    label: object
    ending: str = ""


@dataclass(frozen=True)
class Key:
    """What a legend shows."""

    entries: Sequence[Entry]
    title: str = ""

    def with_entry(self, entry: Entry) -> "Key":
        """The same key with one more entry."""
        return replace(self, entries=[*self.entries, entry])


def key_of(marks: Sequence[Artist | Container], labels: Sequence[object], title: str = "") -> Key:
    """The key of a label for each mark."""
    return Key([Entry(mark, label) for mark, label in zip(marks, labels, strict=True)], title)


def class_key(schema: Schema, marks: Sequence[Artist]) -> Key:
    """The key of a mark for each class."""
    return key_of(marks, list(schema.classes), schema.worded_response)


@dataclass(frozen=True)
class _Shown(Step):
    """The key behind a legend, kept for a later plot on the same axes to add to."""

    key: Key
    legend: Legend | None

    def fit(self, ax: Axes, renderer: RendererBase) -> None:
        """A legend is sized once, by its panel."""


def earlier_key(ax: Axes) -> Key:
    """What the legend of these axes shows already, whoever made it."""
    legend = ax.get_legend()
    shown = step_on(ax, _Shown)
    if shown is not None and shown.legend is legend:
        return shown.key
    if legend is None:
        return Key([])
    pairs = zip(legend.legend_handles, legend.get_texts(), strict=True)
    return Key([Entry(mark, text.get_text()) for mark, text in pairs if mark is not None])


def add_legend(ax: Axes, key: Key) -> None:
    """Put the legend to the right of the axes, unless it would be too long to read."""
    if 0 < len(key.entries) <= MOST_ENTRIES:
        _add_largest(ax, key)
    keep_fitted(ax, _Shown(key, ax.get_legend()))


def remove_legend(ax: Axes) -> None:
    """Take away the legend, if there is one."""
    if (legend := ax.get_legend()) is not None:
        legend.remove()


def _add_largest(ax: Axes, key: Key) -> None:
    width, height = panel_size(ax)
    renderer = measurer(ax)
    for font_size, longest in _FORMS:
        rows = max(int(_MOST_OF_THE_HEIGHT * height / (_LINE_HEIGHT * font_size)) - 2, 1)
        columns = -(-len(key.entries) // rows)
        legend = _legend(ax, key, font_size, longest, columns)
        taken = legend.get_window_extent(renderer).width / pixels_in_a_point(ax)
        if taken <= _MOST_OF_THE_WIDTH * width:
            return


def _legend(ax: Axes, key: Key, font_size: float, longest: int, columns: int) -> Legend:
    has_lines = any(
        not isinstance(entry.mark, Line2D) or entry.mark.get_linestyle() != "None"
        for entry in key.entries
    )
    legend = ax.legend(
        [entry.mark for entry in key.entries],
        # Matplotlib before 3.10 leaves out an entry that is made with a leading underscore.
        [" "] * len(key.entries),
        title=label_text(key.title, longest),
        loc="upper left",
        bbox_to_anchor=(1, 1),
        frameon=False,
        alignment="left",
        fontsize=font_size,
        title_fontsize=font_size,
        markerscale=font_size / _FORMS[0][0],
        ncols=columns,
        borderpad=0.2,
        labelspacing=0.35,
        columnspacing=0.8,
        handlelength=2.2 if has_lines else 1,
        handletextpad=0.5,
    )
    labels = short_labels([entry.label for entry in key.entries], longest)
    for text, label, entry in zip(legend.get_texts(), labels, key.entries, strict=True):
        text.set_text(label + entry.ending)
    return legend

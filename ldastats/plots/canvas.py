"""What surrounds a plot: its axes, titles, legend and notes."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import Container
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from ldastats._data.schema import Schema
from ldastats.plots.style import label_text

_MOST_ENTRIES = 30
_ENTRIES_IN_A_COLUMN = 15

_NOTES_ID = "notes"
# In points.
_NOTE_SIZE = 7.5
_NOTE_CHARACTER_WIDTH = 0.55 * _NOTE_SIZE
_NOTE_LINE_HEIGHT = 1.3 * _NOTE_SIZE
_POINTS_IN_AN_INCH = 72


@dataclass(frozen=True)
class Key:
    """What a legend shows."""

    marks: Sequence[Artist | Container]
    labels: Sequence[str]
    title: str = ""

    def with_entry(self, mark: Artist, label: str) -> "Key":
        """The same key with one more entry."""
        return Key([*self.marks, mark], [*self.labels, label], self.title)


def class_key(schema: Schema, marks: Sequence[Artist]) -> Key:
    """The key of a mark for each class."""
    return Key(marks, [label_text(label) for label in schema.classes], schema.response.name)


def open_axes(ax: Axes | None, inches: tuple[float, float] = (7, 4.8)) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt  # it starts a backend, which a user's own axes never need

        _, ax = plt.subplots(figsize=inches, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure, even if the axes are in a subfigure."""
    return ax.figure.figure


def finish(
    ax: Axes,
    title: str,
    x_title: str,
    y_title: str,
    key: Key | None = None,
    notes: Sequence[str] = (),
) -> Figure:
    """Add the titles, the legend and the caveats, and give the figure."""
    add_notes(ax, notes)
    ax.set(xlabel=x_title, ylabel=y_title)
    ax.set_title(title, loc="left", fontsize="medium")
    if key is not None and 0 < len(key.marks) <= _MOST_ENTRIES:
        _add_legend(ax, key)
    return figure_of(ax)


def _add_legend(ax: Axes, key: Key) -> None:
    """The legend goes outside the axes if the figure's layout makes room for it."""
    is_outside = figure_of(ax).get_layout_engine() is not None
    # Matplotlib before 3.10 leaves out an entry that is made with a leading underscore.
    blanks = [" "] * len(key.labels)
    legend = ax.legend(
        key.marks,
        blanks,
        title=label_text(key.title),
        loc="upper left" if is_outside else "best",
        bbox_to_anchor=(1, 1) if is_outside else None,
        frameon=False if is_outside else None,
        fontsize="small",
        title_fontsize="small",
        ncols=2 if len(key.marks) > _ENTRIES_IN_A_COLUMN else 1,
    )
    for entry, label in zip(legend.get_texts(), key.labels, strict=True):
        entry.set_text(label)


def add_notes(ax: Axes, notes: Sequence[str]) -> None:
    """Write caveats under the plot, after any that an earlier plot on these axes wrote."""
    if not notes:
        return
    caption = next((text for text in ax.texts if text.get_gid() == _NOTES_ID), None)
    if caption is None:
        caption = ax.annotate(
            "",
            (0, 0),
            (0, -6),
            xycoords=(ax.transAxes, ax.xaxis.label),
            textcoords="offset points",
            va="top",
            size=_NOTE_SIZE,
            color="0.25",
            parse_math=False,
            annotation_clip=False,
            gid=_NOTES_ID,
        )
    width = ax.bbox.width / ax.figure.dpi * _POINTS_IN_AN_INCH
    characters = max(int(width / _NOTE_CHARACTER_WIDTH), 20)
    new_lines = [line for note in notes for line in textwrap.wrap(note, characters)]
    caption.set_text("\n".join([*caption.get_text().splitlines(), *new_lines]))
    if figure_of(ax).get_layout_engine() is None:
        _raise_bottom(ax, len(new_lines) * _NOTE_LINE_HEIGHT)


def _raise_bottom(ax: Axes, points: float) -> None:
    """Make room under axes that no layout looks after, by at most half their height."""
    box = ax.get_position()
    height = ax.bbox.height / ax.figure.dpi * _POINTS_IN_AN_INCH
    rise = box.height * min(points / height, 0.5)
    was_in_layout = ax.get_in_layout()
    ax.set_position(Bbox.from_extents(box.x0, box.y0 + rise, box.x1, box.y1))
    ax.set_in_layout(was_in_layout)  # or a later tight_layout() would pass over these axes

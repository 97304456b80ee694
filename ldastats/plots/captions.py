"""The titles of a plot and the notes under it, wrapped to the room that they have."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from ldastats._messages import plural
from ldastats.plots.names import has_names, names_left_out
from ldastats.plots.refit import Step, keep_fitted, step_on, text_width

_NOTE_SIZE = 7.5
_TITLE_SCALES = (1, 0.9, 0.8)
# Hinting makes text a little wider at some resolutions than at others.
_USABLE_SHARE = 0.97


@dataclass
class _Title:
    """A title, which is left alone once the user has changed it."""

    text: Text
    wording: str = field(init=False)
    size: float = field(init=False)
    last_set: tuple[str, float] = field(init=False)

    def __post_init__(self) -> None:
        self.wording, self.size = self.last_set = self._now()

    def _now(self) -> tuple[str, float]:
        return self.text.get_text(), self.text.get_fontproperties().get_size_in_points()

    def fit(self, room: float, renderer: RendererBase, *, is_shown: bool = True) -> None:
        """Make it a little smaller if it then fits on one line, and otherwise wrap it too."""
        if self._now() != self.last_set:
            return
        for scale in _TITLE_SCALES:
            self.text.set_fontsize(scale * self.size)
            lines = _wrap(self.wording, room, self.text.get_fontproperties(), renderer)
            if len(lines) <= 1:
                break
        # A title that is merely invisible upsets the placing of the others.
        self.text.set_text("\n".join(lines) if is_shown else "")
        self.last_set = self._now()


@dataclass(frozen=True)
class _Titles(Step):
    """The titles of the plot and of its two axes."""

    main: _Title
    across: _Title
    up: _Title

    order = 2

    def fit(self, ax: Axes, renderer: RendererBase) -> Bbox:
        self.across.fit(ax.bbox.width, renderer)
        self.up.fit(ax.bbox.height, renderer)
        has_users_title = bool(ax.get_title())  # which takes the place of ours
        self.main.fit(_width_at(ax, ax.bbox.y1, renderer), renderer, is_shown=not has_users_title)
        boxes = [
            axis.get_tightbbox(renderer, for_layout_only=True) for axis in (ax.xaxis, ax.yaxis)
        ]
        if self.main.text.get_text():
            boxes.append(_height_of(self.main.text, ax, renderer))
        return Bbox.union([ax.bbox, *(box for box in boxes if box is not None)])


@dataclass
class _Notes(Step):
    """The caveats under a plot."""

    notes: list[str] = field(default_factory=list)
    caption: Text | None = None

    order = 3

    def fit(self, ax: Axes, renderer: RendererBase) -> Bbox | None:
        notes = list(self.notes)
        if left_out := names_left_out(ax):
            notes.append(f"There is no room for {plural(left_out, 'name')}.")
        if self.caption is None:
            return None
        room = _width_at(ax, ax.xaxis.label.get_window_extent(renderer).y0, renderer)
        font = self.caption.get_fontproperties()
        lines = [line for note in notes for line in _wrap(note, room, font, renderer)]
        self.caption.set_text("\n".join(lines))
        return _height_of(self.caption, ax, renderer) if lines else None


def add_titles(ax: Axes, title: str, x_title: str, y_title: str) -> None:
    """Give the plot and its axes their titles."""
    titles = _Titles(
        main=_Title(ax.set_title(title, loc="left", fontsize="medium")),
        across=_Title(ax.set_xlabel(x_title)),
        up=_Title(ax.set_ylabel(y_title)),
    )
    keep_fitted(ax, titles)


def add_notes(ax: Axes, notes: Sequence[str]) -> None:
    """Write caveats under the plot, after any that an earlier plot on these axes wrote."""
    step = step_on(ax, _Notes) or _Notes()
    keep_fitted(ax, step)
    step.notes = list(dict.fromkeys([*step.notes, *map(str, notes)]))
    if step.caption is None and (step.notes or has_names(ax)):
        step.caption = ax.annotate(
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
            in_layout=False,
            gid="notes",
        )
    if step.caption is not None:
        step.caption.set_text("\n".join(step.notes))


def remove_notes(ax: Axes) -> list[str]:
    """Take the caveats from under a plot, so that its caption can carry them instead.

    Parameters
    ----------
    ax : matplotlib Axes
        Axes that one of these plots has drawn on.

    Returns
    -------
    list of str
        The notes that were there.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> figure = plots.scores(res, ax=Figure().subplots())
    >>> plots.remove_notes(figure.axes[0])
    ['These are the training rows: expect new rows to separate less well.']
    """
    step = step_on(ax, _Notes) or _Notes()
    notes, step.notes = step.notes, []
    add_notes(ax, [])
    return notes


def _width_at(ax: Axes, height: float, renderer: RendererBase) -> float:
    """The width of the axes, with that of any legend that does not reach this height."""
    legend = ax.get_legend()
    if legend is None or not legend.get_visible():
        return ax.bbox.width
    box = legend.get_window_extent(renderer)
    if box.y0 < height < box.y1 or box.y1 < height < ax.bbox.y0:
        return ax.bbox.width
    return max(box.x1, ax.bbox.x1) - ax.bbox.x0


def _height_of(text: Text, ax: Axes, renderer: RendererBase) -> Bbox:
    """A text's box without its width, which follows the layout and so must not steer it."""
    box = text.get_window_extent(renderer)
    return Bbox.from_extents(ax.bbox.x0, box.y0, ax.bbox.x1, box.y1)


def _wrap(text: str, room: float, font: FontProperties, renderer: RendererBase) -> list[str]:
    """Break a text into lines that fit a width in pixels, at spaces wherever that is enough."""

    def fits(line: str) -> bool:
        return len(line) <= 1 or text_width(renderer, line, font) <= _USABLE_SHARE * room

    if fits(text):
        return [text] if text else []
    lines: list[str] = []
    for word in text.split():
        if lines and fits(f"{lines[-1]} {word}"):
            lines[-1] += f" {word}"
            continue
        rest = word
        while rest:
            length = next(size for size in range(len(rest), 0, -1) if fits(rest[:size]))
            lines.append(rest[:length])
            rest = rest[length:]
    return lines

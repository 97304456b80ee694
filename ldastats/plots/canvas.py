"""What every plot begins and ends with."""

from collections.abc import Sequence

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from ldastats.plots.captions import add_notes, add_titles
from ldastats.plots.legend import MOST_ENTRIES, Key, add_legend
from ldastats.plots.panel import make_room
from ldastats.plots.style import fallback_fonts
from ldastats.plots.ticks import keep_numbers_apart

_USUAL_INCHES = (7, 4.8)
_LARGE_INCHES = (10, 7)
_MANY_CLASSES = 15


def inches_for(classes: int) -> tuple[float, float]:
    """The size of a new figure that names so many classes."""
    return _LARGE_INCHES if classes > _MANY_CLASSES else _USUAL_INCHES


def open_axes(ax: Axes | None, inches: tuple[float, float] = _USUAL_INCHES) -> Axes:
    """The user's axes, or those of a new figure."""
    if ax is None:
        import matplotlib.pyplot as plt  # it starts a backend, which a user's own axes never need

        _, ax = plt.subplots(figsize=inches, layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def finish(
    ax: Axes,
    title: str,
    x_title: str,
    y_title: str,
    key: Key | None = None,
    notes: Sequence[str] = (),
) -> Figure:
    """Add the titles, the legend and the caveats, and give the whole figure."""
    add_titles(ax, title, x_title, y_title)
    add_notes(ax, notes)
    legend_words = [] if key is None else [key.title, *(str(each.label) for each in key.entries)]
    families = _give_fonts(ax, legend_words)
    if key is not None:
        with rc_context({"font.family": families}):
            add_legend(ax, key)
        if len(key.entries) > MOST_ENTRIES:
            add_notes(ax, [f"The legend is left out, as it has over {MOST_ENTRIES} entries."])
    keep_numbers_apart(ax)
    make_room(ax)
    return ax.figure.figure


def _give_fonts(ax: Axes, more_words: Sequence[str]) -> list[str]:
    """Let every text fall back on fonts for the characters that it lacks, and list them all."""
    texts = ax.findobj(Text)
    families = list(ax.xaxis.label.get_fontfamily())
    words = [*more_words, *(text.get_text() for text in texts)]
    fallbacks = fallback_fonts("".join(words), families)
    if fallbacks:
        for text in texts:
            text.set_fontfamily([*text.get_fontfamily(), *fallbacks])
        ax.tick_params(labelfontfamily=families + fallbacks)
    return families + fallbacks

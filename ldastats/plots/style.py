"""How each class looks, and how a user's label is shown."""

from dataclasses import dataclass

from matplotlib.patheffects import AbstractPathEffect, withStroke

# Okabe and Ito's colours, which are safe for the colour-blind. Their count is prime to those of
# the markers and the lines, so that a whole style is slow to repeat.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
_MARKERS = "os^Dv<>PXph"
_LINES = ("-", "--", "-.", ":")

GUIDE_COLOUR = "0.55"
GUIDE_WIDTH = 0.8
HALO: list[AbstractPathEffect] = [withStroke(linewidth=2.5, foreground="white")]

_KEPT_ENDING = 8


@dataclass(frozen=True)
class Style:
    """The colour, marker and line of one class or curve."""

    colour: str
    marker: str
    line: str


def style_at(position: int) -> Style:
    """The style of the class or curve at a position."""
    return Style(
        colour=COLOURS[position % len(COLOURS)],
        marker=_MARKERS[position % len(_MARKERS)],
        line=_LINES[position % len(_LINES)],
    )


def class_styles(count: int) -> list[Style]:
    """A style for each class, in order."""
    return [style_at(position) for position in range(count)]


def label_text(label: object, longest: int = 28) -> str:
    """A user's label, shortened in the middle, and never read as mathematics."""
    text = " ".join(str(label).split())
    if len(text) > longest:
        beginning = text[: longest - _KEPT_ENDING - 1]
        text = f"{beginning}…{text[-_KEPT_ENDING:]}"
    return text.replace("$", r"\$")

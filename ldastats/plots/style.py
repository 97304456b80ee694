"""How each class looks, and how a user's label is shown."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeAlias

import pandas as pd
from matplotlib.colors import is_color_like, to_hex
from matplotlib.font_manager import FontProperties, fontManager, get_font
from matplotlib.patheffects import AbstractPathEffect, withStroke
from matplotlib.typing import ColorType

from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats.exceptions import InputError, Option

Colors: TypeAlias = Mapping[Label, ColorType] | Sequence[ColorType] | pd.Series

# The first seven are Okabe and Ito's, which are safe for the colour-blind. The count is prime to
# those of the markers and the lines, so that a whole style is slow to repeat.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333"),
    *("#6A1FB5", "#8FB800", "#A50F2D", "#F032E6", "#7A4B12", "#1F3BFF", "#00C2C2"),
    *("#1B5E20", "#FF3B5C", "#8C8C8C", "#14216B", "#A98BFF", "#20C740", "#7B1F63"),
    *("#FF9478", "#7D7A00", "#005F66", "#E0007F", "#BFA46F", "#B84DFF", "#F01800"),
    "#6B5B95",
)
_MARKERS = "os^Dv<>PXph"
_LINES = ("-", "--", "-.", ":")

GUIDE_COLOUR = "0.55"
GUIDE_WIDTH = 0.8
HALO: list[AbstractPathEffect] = [withStroke(linewidth=2.5, foreground="white")]

_KEPT_ENDING = 8
_ONLY_BOXES = re.compile("Last ?Resort")  # it has every character, as a box
_REGULAR = 400  # a font's weight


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


def class_styles(classes: pd.Index, colors: Colors | None = None) -> list[Style]:
    """A style for each class, in order, in any colours that the user chose."""
    styles = [style_at(position) for position in range(len(classes))]
    if colors is None:
        return styles
    if isinstance(colors, Mapping | pd.Series):
        labels = list(classes)
        chosen = {class_position(key, labels, "colors"): value for key, value in colors.items()}
    elif isinstance(colors, str) or len(colors) < len(classes):
        raise InputError(
            (Option("colors"), f" does not have a colour for each of the {len(classes)} classes."),
            "Give a list in the order of the classes, or a dict from class to colour.",
        )
    else:
        chosen = dict(zip(range(len(classes)), colors, strict=False))
    for position, colour in chosen.items():
        if not is_color_like(colour):
            raise InputError(
                (f"{colour!r} in ", Option("colors"), " is not a colour."),
                "Use one of matplotlib's, such as 'navy' or '#0072B2'.",
            )
        styles[position] = replace(styles[position], colour=to_hex(colour, keep_alpha=True))
    return styles


def fallback_fonts(text: str, families: Sequence[str]) -> list[str]:
    """Installed fonts for the characters that some families lack, such as Chinese ones."""
    lacking = {character for character in text if not character.isascii()}
    upright = [
        font
        for font in fontManager.ttflist
        if (font.style, font.weight) == ("normal", _REGULAR) and not _ONLY_BOXES.search(font.name)
    ]
    upright.sort(key=lambda font: ("Sans" not in font.name, font.name))
    fallbacks = []
    for family in dict.fromkeys([*families, *(font.name for font in upright)]):
        if not lacking:
            break
        font = get_font(fontManager.findfont(FontProperties(family=[family])))
        found = {character for character in lacking if font.get_char_index(ord(character))}
        if found and family not in families:
            fallbacks.append(family)
        lacking -= found
    return fallbacks


def label_text(label: object, longest: int = 28) -> str:
    """A user's label, shortened in the middle, and never read as mathematics."""
    return short_labels([label], longest)[0]


def short_labels(labels: Iterable[object], longest: int = 28) -> list[str]:
    """Users' labels, shortened so that they still differ, and never read as mathematics."""
    texts = [" ".join(str(label).split()) for label in labels]
    distinct = len(set(texts))
    shortened = next(words for words in _shortenings(texts, longest) if len(set(words)) == distinct)
    return [text.replace("$", r"\$") for text in shortened]


def _shortenings(texts: list[str], longest: int) -> Iterator[list[str]]:
    """Ways to shorten some texts, from the best. The last leaves them whole."""
    shared = _shared_start([text for text in texts if len(text) > longest])
    for length in count(longest, 2):
        usual_ending = _KEPT_ENDING if length >= 3 * _KEPT_ENDING else 0
        for ending in (usual_ending, length // 3, 2 * length // 3, 0):
            yield [_without_middle(text, length, ending) for text in texts]
        endings = [text if len(text) <= length else f"…{text[shared:]}" for text in texts]
        yield [_without_middle(text, length, 0) for text in endings]


def _shared_start(texts: list[str]) -> int:
    """How many characters all the texts begin with."""
    columns = zip(*texts, strict=False)
    return next((place for place, column in enumerate(columns) if len(set(column)) > 1), 0)


def _without_middle(text: str, length: int, ending: int) -> str:
    if len(text) <= length:
        return text
    return f"{text[: length - ending - 1]}…{text[len(text) - ending :]}"

"""Measuring the text of a drawn figure."""

from unittest import mock

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_text(figure):
    """Draw a figure, and give each text that was drawn with its box in pixels."""
    drawn = {}
    draw = Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            drawn[id(text)] = (text, Text.get_window_extent(text, renderer).frozen())

    with mock.patch.object(Text, "draw", recording):
        FigureCanvasAgg(figure).draw()
    return list(drawn.values())


def faults(figure):
    """Text that is cut off, that touches other text, or that lies on another panel."""
    texts = drawn_text(figure)
    words = [text.get_text() for text, _ in texts]
    low = np.array([box.min for _, box in texts])
    high = np.array([box.max for _, box in texts])
    is_cut = ((low < figure.bbox.min) | (high > figure.bbox.max)).any(axis=1)
    found = [f"{words[position]!r} is cut off" for position in np.flatnonzero(is_cut)]
    shared = np.minimum(high[:, None], high) - np.maximum(low[:, None], low)
    for first, second in np.argwhere(np.triu((shared > 0).all(axis=2), 1)):
        found.append(f"{words[first]!r} touches {words[second]!r}")
    for ax in figure.axes:
        own = set(map(id, ax.findobj(Text)))
        strays = [text for text, box in texts if id(text) not in own and box.overlaps(ax.bbox)]
        found += [f"{text.get_text()!r} lies on another panel" for text in strays]
    return found

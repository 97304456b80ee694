"""What all plots share: axes, a colour-blind-safe style for each class, and thinning."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._core.rows import Array
from ldastats.exceptions import InputError
from ldastats.fitting.procedure import FitRecord, Fitted

# Okabe and Ito's colours. Their count is prime to those of the markers and the lines.
_COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#333333")
_MARKERS = "os^Dv<>PXph"
_LINES = ("-", "--", "-.", ":")
_MOST_POINTS = 3000
_MOST_ENTRIES = 30


def colour(k: int) -> str:
    return _COLOURS[k % len(_COLOURS)]


def marker(k: int) -> str:
    return _MARKERS[k % len(_MARKERS)]


def line(k: int) -> str:
    return _LINES[k % len(_LINES)]


def text(label: Any, most: int = 28) -> str:
    """A user's label, shortened, and never read as mathematics."""
    shown = " ".join(str(label).split())
    shown = shown if len(shown) <= most else f"{shown[: most - 9]}…{shown[-8:]}"
    return shown.replace("$", r"\$")


def canvas(ax: Axes | None, size: tuple[float, float] = (7, 4.8)) -> Axes:
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def finish(
    ax: Axes,
    title: str,
    x: str,
    y: str,
    handles: Sequence[Any] = (),
    labels: Sequence[str] = (),
    key: str = "",
) -> Figure:
    """Label the axes. The legend goes outside them if the figure's layout makes room for it."""
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left", fontsize="medium")
    figure: Any = ax.figure.figure
    if 0 < len(handles) <= _MOST_ENTRIES:
        outside = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
        place: Any = outside if figure.get_layout_engine() else {"loc": "best"}
        style: Any = {
            "fontsize": "small",
            "title_fontsize": "small",
            "ncols": 1 + (len(handles) > 15),
        }
        # Matplotlib before 3.10 leaves out an entry that is made with a leading underscore.
        legend = ax.legend(handles, [" "] * len(labels), title=text(key), **place, **style)
        for entry, label in zip(legend.get_texts(), labels, strict=True):
            entry.set_text(label)
    return figure  # type: ignore[no-any-return]


def class_key(record: FitRecord) -> tuple[list[str], str]:
    """A legend's labels and title."""
    return [text(label) for label in record.schema.classes], record.schema.response.name


def record_of(res: object, others: str = "") -> FitRecord:
    """The fit record of some results. `others` is what else the plot would take."""
    if not isinstance(res, Fitted):
        raise InputError(
            f"This plot is not for a {type(res).__name__}.",
            f"Pass the results of one .fit(){others}.",
        )
    return res.fit_record


def thinned(codes: Array, k: int) -> tuple[list[Array], str]:
    """The rows to draw for each class, in proportion but never hiding a rare one, and a remark."""
    rng, share = np.random.default_rng(0), min(_MOST_POINTS / max(len(codes), 1), 1)
    groups = [np.flatnonzero(codes == g) for g in range(k)]
    groups = [
        rng.choice(at, min(len(at), max(round(share * len(at)), 50)), replace=False)
        for at in groups
    ]
    shown = sum(map(len, groups))
    return groups, "" if shown == len(codes) else f" ({shown:,} of {len(codes):,} rows drawn)"

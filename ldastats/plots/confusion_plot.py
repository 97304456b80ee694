"""The heat map of a confusion table."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._core.rows import Array
from ldastats.exceptions import InputError
from ldastats.fitting.prediction import training_confusion
from ldastats.fitting.procedure import Fitted
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.plots.canvas import add_notes, finish, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.style import label_text

_DARK_SHARE = 0.55
_MOST_LEVEL_CHARACTERS = 45
# In points.
_ROOM_FOR_DIGITS = 340
_LARGEST_DIGITS = 11
_ILLEGIBLE_DIGITS = 4


def confusion(
    source: Fitted | Evaluation | Confusion | pd.DataFrame, *, ax: Axes | None = None
) -> Figure:
    """Plot a confusion table as a heat map, shaded by the share of each actual class.

    Parameters
    ----------
    source : results, Evaluation, Confusion or DataFrame
        Results give the training rows' table. A DataFrame holds counts, with actual classes in its
        rows and predicted ones in its columns. An evaluation's or a table's notes go underneath.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``autoplot(yardstick::conf_mat(...), type = "heatmap")``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.confusion(res.loo(), ax=ax)
    >>> ax.get_title("left")
    'Leave-one-out confusion: accuracy 0.980'
    """
    table, title = _table_and_title(source)
    if not table.index.equals(table.columns):
        raise InputError(
            "The table's rows and columns differ.",
            "A confusion table has the same classes in its rows and its columns.",
        )
    counts = table.to_numpy()
    class_sizes = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(class_sizes > 0, class_sizes, 1)
    ax = open_axes(ax, (6.6, 5.2))
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Share of the actual class")
    _write_counts(ax, counts, shares)
    _name_classes(ax, table.index)
    add_notes(ax, table.attrs.get("notes", ()))
    accuracy = np.trace(counts) / (counts.sum() or np.nan)
    return finish(ax, f"{title}: accuracy {accuracy:.3f}", "Predicted", "Actual")


def _table_and_title(
    source: Fitted | Evaluation | Confusion | pd.DataFrame,
) -> tuple[pd.DataFrame, str]:
    """The counts, which carry their notes, and the name of the rows that they count."""
    if isinstance(source, pd.DataFrame):
        return source, "Confusion"
    if isinstance(source, Confusion):
        counted = source
    elif isinstance(source, Evaluation):
        counted = source.confusion()
    else:
        counted = training_confusion(record_of(source, takes_evaluation=True))
    return counted.table, f"{counted.title} confusion"


def _write_counts(ax: Axes, counts: Array, shares: Array) -> None:
    """Write each cell's count, unless the cells are too small for it to be read."""
    digits = max(len(f"{counts.max():.0f}"), 2.5)
    size = min(_LARGEST_DIGITS, _ROOM_FOR_DIGITS / len(counts) / digits)
    if size <= _ILLEGIBLE_DIGITS:
        return
    for (row, column), count in np.ndenumerate(counts):
        if shares[row, column] > _DARK_SHARE:
            ink = "white"
        elif count:
            ink = "black"
        else:
            ink = "0.7"
        text = f"{count:.0f}" if count == round(count) else f"{count:.1f}"
        ax.text(column, row, text, ha="center", va="center", color=ink, size=size)


def _name_classes(ax: Axes, classes: pd.Index) -> None:
    """Name the rows and the columns, at a slant if the names would run together."""
    labels = [label_text(label, 16) for label in classes]
    places = range(len(labels))
    if max(map(len, labels)) * len(labels) > _MOST_LEVEL_CHARACTERS:
        ax.set_xticks(places, labels, rotation=40, ha="right")
    else:
        ax.set_xticks(places, labels, rotation=0, ha="center")
    ax.set_yticks(places, labels)

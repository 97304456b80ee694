"""The heat map of a confusion table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.text import Text
from matplotlib.transforms import BboxTransformTo, ScaledTranslation, blended_transform_factory

from ldastats._core.rows import Array
from ldastats.exceptions import InputError
from ldastats.fitting.prediction import training_confusion
from ldastats.fitting.procedure import Fitted
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.plots.canvas import finish, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.panel import size_of
from ldastats.plots.refit import Step, keep_fitted, pixels_in_a_point
from ldastats.plots.ticks import name_columns, name_rows

_DARK_SHARE = 0.55
_MOST_CLASSES_WITH_COUNTS = 60
_MOST_CLASSES_WITH_ZEROS = 12
# In points.
_LARGEST_DIGITS = 11
_ILLEGIBLE_DIGITS = 3.5
# In font sizes, with a gap.
_DIGIT_WIDTH = 0.7
_DIGIT_HEIGHT = 1.25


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
    extra_inches = float(np.clip(0.16 * (len(counts) - 10), 0, 4))
    ax = open_axes(ax, (6.6 + extra_inches, 5.2 + extra_inches))
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
    _add_colour_bar(ax, image)
    if len(counts) <= _MOST_CLASSES_WITH_COUNTS:
        _write_counts(ax, counts, shares)
    name_columns(ax, list(table.columns))
    name_rows(ax, list(table.index))
    accuracy = np.trace(counts) / (counts.sum() or np.nan)
    notes = table.attrs.get("notes", ())
    return finish(ax, f"{title}: accuracy {accuracy:.3f}", "Predicted", "Actual", notes=notes)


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


def _add_colour_bar(ax: Axes, image: AxesImage) -> None:
    """The bar hangs on the axes at a fixed width, and so follows them wherever they are put."""
    to_the_right = ScaledTranslation(1, 0, BboxTransformTo(ax.bbox))
    inches_from_the_right = ax.figure.dpi_scale_trans + to_the_right
    beside = blended_transform_factory(inches_from_the_right, ax.transAxes)
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((0.08, 0, 0.12, 1), transform=beside))
    bar.set_label("Share of the row", size="small")
    bar.ax.tick_params(labelsize="small")


@dataclass(frozen=True)
class _Counts(Step):
    """The numbers in the cells, which are hidden if the cells are too small for them."""

    texts: list[Text]
    classes: int

    def fit(self, ax: Axes, renderer: RendererBase) -> None:
        width, height = size_of(ax.bbox) / self.classes / pixels_in_a_point(ax)
        digits = max((len(text.get_text()) for text in self.texts), default=1)
        size = min(_LARGEST_DIGITS, width / digits / _DIGIT_WIDTH, height / _DIGIT_HEIGHT)
        for text in self.texts:
            text.set(fontsize=max(size, _ILLEGIBLE_DIGITS), visible=size > _ILLEGIBLE_DIGITS)


def _write_counts(ax: Axes, counts: Array, shares: Array) -> None:
    """Write each cell's count. In a large table, zeros would hide the rest and are left blank."""
    texts = []
    for (row, column), count in np.ndenumerate(counts):
        if shares[row, column] > _DARK_SHARE:
            ink = "white"
        elif count:
            ink = "black"
        elif len(counts) <= _MOST_CLASSES_WITH_ZEROS:
            ink = "0.7"
        else:
            continue
        digits = f"{count:.0f}" if count == round(count) else f"{count:.1f}"
        text = ax.text(column, row, digits, ha="center", va="center", color=ink, in_layout=False)
        texts.append(text)
    keep_fitted(ax, _Counts(texts, len(counts)))

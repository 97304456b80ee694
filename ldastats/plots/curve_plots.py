"""The plots that have a curve for each class: ROC and calibration."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats.fitting.prediction import evaluate
from ldastats.fitting.procedure import Fitted
from ldastats.inference.evaluation import Evaluation
from ldastats.plots.canvas import finish, inches_for, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.legend import Entry, earlier_key
from ldastats.plots.style import GUIDE_COLOUR, GUIDE_WIDTH, Style, style_at

_STEPS_IN_A_UNIT = 1000
_MANY_CURVES = 6


def roc(
    source: Fitted | Evaluation,
    *,
    positive: Label | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the ROC curve of each class against the rest, or of the second of two classes.

    Parameters
    ----------
    source : results or Evaluation
        Results give the training rows. Pass ``res.loo()`` or the like for others. An evaluation's
        notes go underneath.
    positive : label, optional
        The only class to draw, against the rest. Of two classes the default is the one that is
        not the baseline.
    label : str, optional
        A name for the model. To compare models, draw each on the same `ax` with its own label.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``plot(pROC::roc(actual, posterior))``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.roc(res.loo(), label="LDA", ax=ax)
    >>> ax.get_legend().get_texts()[0].get_text()
    'LDA: setosa (AUC 1.000)'
    """
    evaluation = _evaluation_of(source)
    curves = _for_each_event(evaluation.roc, evaluation, positive)
    square = _Square(ax, evaluation, label)
    for (event, curve), style in zip(curves.items(), square.styles(list(curves)), strict=True):
        x = curve["fpr"].to_numpy()
        y = curve["tpr"].to_numpy()
        kept = _visible_corners(x, y)
        (line,) = square.ax.plot(x[kept], y[kept], color=style.colour, ls=style.line)
        square.add_entry(line, event, f" (AUC {np.trapezoid(y, x):.3f})")
    return square.finish("ROC", "False positive rate", "True positive rate")


def calibration(
    source: Fitted | Evaluation,
    *,
    positive: Label | None = None,
    bins: int = 10,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Plot the observed share of each class against its mean posterior.

    A larger mark stands for more rows. Of two classes, only the second is drawn.

    Parameters
    ----------
    source : results or Evaluation
        Results give the training rows. Pass ``res.loo()`` or the like for others. An evaluation's
        notes go underneath.
    positive : label, optional
        The only class to draw, against the rest. Of two classes the default is the one that is
        not the baseline.
    bins : int
        The number of equal bins of the posterior.
    label : str, optional
        A name for the model. To compare models, draw each on the same `ax` with its own label.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``xyplot(caret::calibration(actual ~ posterior))``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.calibration(res.kfold(5), bins=5, ax=ax)
    >>> ax.get_title("left")
    '5-fold calibration'
    """
    evaluation = _evaluation_of(source)
    tables = _for_each_event(partial(evaluation.calibration, bins=bins), evaluation, positive)
    square = _Square(ax, evaluation, label)
    for (event, table), style in zip(tables.items(), square.styles(list(tables)), strict=True):
        x = table["posterior"]
        y = table["observed"]
        sizes = 8 + 70 * np.sqrt(table["count"] / table["count"].max())
        square.ax.scatter(x, y, sizes, style.colour, marker=style.marker)
        (line,) = square.ax.plot(
            x,
            y,
            color=style.colour,
            ls=style.line,
            lw=1,
            marker=style.marker,
            markersize=3,
            alpha=1 if len(tables) < _MANY_CURVES else 0.6,
        )
        square.add_entry(line, event)
    return square.finish("calibration", "Mean posterior", "Observed share")


def _evaluation_of(source: Fitted | Evaluation) -> Evaluation:
    """The evaluation itself, or that of a model's training rows."""
    if isinstance(source, Evaluation):
        return source
    return evaluate(record_of(source, takes_evaluation=True))


def _for_each_event(
    curve: Callable[[Label | None], pd.DataFrame], evaluation: Evaluation, positive: Label | None
) -> dict[Label, pd.DataFrame]:
    """The curve of each class that gets one. Of two, the baseline's would mirror the other."""
    classes = list(evaluation.classes)
    if positive is not None:
        return {classes[class_position(positive, classes, "positive")]: curve(positive)}
    if len(classes) == 2:
        classes.remove(evaluation.baseline)
    return {event: curve(event) for event in classes}


def _visible_corners(x: Array, y: Array) -> Array:
    """The positions of enough points of a rising curve that it looks the same without the rest."""
    steps = np.floor((x + y) * _STEPS_IN_A_UNIT)
    after_a_step = np.flatnonzero(np.diff(steps, prepend=-1, append=np.inf))
    either_side = np.append(after_a_step - 1, after_a_step)
    return np.unique(np.clip(either_side, 0, len(x) - 1))


class _Square:
    """The unit square with its diagonal, on which curves join any that are already there."""

    def __init__(self, ax: Axes | None, evaluation: Evaluation, label: str | None) -> None:
        self.ax = open_axes(ax, inches_for(len(evaluation.classes)))
        self.ax.plot([0, 1], [0, 1], color=GUIDE_COLOUR, lw=GUIDE_WIDTH, zorder=0)
        self.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        self._evaluation = evaluation
        self._label = label
        self._key = earlier_key(self.ax)

    def styles(self, events: Sequence[Label]) -> list[Style]:
        """A style for each new curve: its class's own, moved past the curves already there."""
        earlier = len(self._key.entries)
        positions = [earlier + self._evaluation.classes.get_loc(event) for event in events]
        if len(events) > 1:
            return [style_at(position) for position in positions]
        return [style_at(earlier)]  # so a curve that is alone is solid

    def add_entry(self, mark: Artist, event: Label, ending: str = "") -> None:
        """List a curve in the legend."""
        name = event if self._label is None else f"{self._label}: {event}"
        self._key = self._key.with_entry(Entry(mark, name, ending))

    def finish(self, kind: str, x_title: str, y_title: str) -> Figure:
        """Add the titles, the legend and the notes. The title names the rows if all curves can."""
        title = f"{self._evaluation.title} {kind}"
        if " ".join(self.ax.get_title("left").split()) not in ("", title):
            title = kind[0].upper() + kind[1:]
        prefix = "" if self._label is None else f"{self._label}: "
        notes = [prefix + note for note in self._evaluation.notes]
        return finish(self.ax, title, x_title, y_title, self._key, notes)

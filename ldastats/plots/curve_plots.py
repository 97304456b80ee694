"""The plots that have a curve for each class: ROC and calibration."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats.fitting.prediction import evaluate
from ldastats.fitting.procedure import Fitted
from ldastats.inference.evaluation import Evaluation
from ldastats.plots.canvas import Key, add_notes, finish, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.style import GUIDE_COLOUR, GUIDE_WIDTH, Style, label_text, style_at

_STEPS_IN_A_UNIT = 1000
_MANY_CURVES = 6


def roc(source: Fitted | Evaluation, *, label: str | None = None, ax: Axes | None = None) -> Figure:
    """Plot the ROC curve of each class against the rest, or of the second of two classes.

    Parameters
    ----------
    source : results or Evaluation
        Results give the training rows. Pass ``res.loo()`` or the like for others. An evaluation's
        notes go underneath.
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
    curves = {event: evaluation.roc(event) for event in _events(evaluation)}
    square = _Square(ax, evaluation, label)
    for (event, curve), style in zip(curves.items(), square.styles(), strict=True):
        x = curve["fpr"].to_numpy()
        y = curve["tpr"].to_numpy()
        kept = _visible_corners(x, y)
        (line,) = square.ax.plot(x[kept], y[kept], color=style.colour, ls=style.line)
        square.add_entry(line, f"{label_text(event, 24)} (AUC {np.trapezoid(y, x):.3f})")
    return square.finish("ROC", "False positive rate", "True positive rate")


def calibration(
    source: Fitted | Evaluation,
    *,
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
    tables = {event: evaluation.calibration(event, bins=bins) for event in _events(evaluation)}
    square = _Square(ax, evaluation, label)
    for (event, table), style in zip(tables.items(), square.styles(), strict=True):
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
        square.add_entry(line, label_text(event))
    return square.finish("calibration", "Mean posterior", "Observed share")


def _evaluation_of(source: Fitted | Evaluation) -> Evaluation:
    """The evaluation itself, or that of a model's training rows."""
    if isinstance(source, Evaluation):
        return source
    return evaluate(record_of(source, takes_evaluation=True))


def _events(evaluation: Evaluation) -> list[Label]:
    """The classes that get a curve. Of two, the first would only mirror the second."""
    classes = list(evaluation.classes)
    return classes[1:] if len(classes) == 2 else classes


def _visible_corners(x: Array, y: Array) -> Array:
    """The positions of enough points of a rising curve that it looks the same without the rest."""
    steps = np.floor((x + y) * _STEPS_IN_A_UNIT)
    after_a_step = np.flatnonzero(np.diff(steps, prepend=-1, append=np.inf))
    either_side = np.append(after_a_step - 1, after_a_step)
    return np.unique(np.clip(either_side, 0, len(x) - 1))


class _Square:
    """The unit square with its diagonal, on which curves join any that are already there."""

    def __init__(self, ax: Axes | None, evaluation: Evaluation, label: str | None) -> None:
        self.ax = open_axes(ax)
        self.ax.plot([0, 1], [0, 1], color=GUIDE_COLOUR, lw=GUIDE_WIDTH, zorder=0)
        self.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        self._evaluation = evaluation
        self._label = label
        self._marks: list[Artist] = []
        self._entries: list[str] = []
        legend = self.ax.get_legend()
        if legend is not None:
            for mark, entry in zip(legend.legend_handles, legend.get_texts(), strict=True):
                if mark is not None:
                    self._marks.append(mark)
                    self._entries.append(entry.get_text())

    def styles(self) -> list[Style]:
        """A style for each new curve: its class's own, moved past the curves already there."""
        classes = self._evaluation.classes
        positions = [classes.get_loc(event) for event in _events(self._evaluation)]
        return [style_at(len(self._marks) + position) for position in positions]

    def add_entry(self, mark: Artist, entry: str) -> None:
        """List a curve in the legend."""
        self._marks.append(mark)
        if self._label is not None:
            entry = f"{label_text(self._label)}: {entry}"
        self._entries.append(entry)

    def finish(self, kind: str, x_title: str, y_title: str) -> Figure:
        """Add the titles, the legend and the notes. The title names the rows if all curves can."""
        title = f"{self._evaluation.title} {kind}"
        if self.ax.get_title("left") not in ("", title):
            title = kind[0].upper() + kind[1:]
        prefix = "" if self._label is None else f"{self._label}: "
        add_notes(self.ax, [prefix + note for note in self._evaluation.notes])
        return finish(self.ax, title, x_title, y_title, Key(self._marks, self._entries))

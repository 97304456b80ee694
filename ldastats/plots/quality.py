"""Plots of a model's coefficients, its errors, and its assumptions."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from ldastats._core.rows import Array
from ldastats._core.whiten import deviations
from ldastats._data.priors import class_position
from ldastats.exceptions import InputError, UnavailableError
from ldastats.fitting import prediction
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.plots.style import canvas, colour, finish, line, marker, record_of, text

_GUIDE: dict[str, Any] = {"color": "0.55", "lw": 0.8, "zorder": 0}


def coefficients(
    res: Fitted,
    *,
    classes: Any = None,
    standardized: bool = False,
    alpha: float = 0.05,
    most: int = 15,
    ax: Axes | None = None,
) -> Figure:
    """Log-odds slopes against the baseline with intervals, for the `most` clearest predictors.

    Slopes are for one unit of each predictor or, if `standardized`, for one within-class standard
    deviation. `classes` lists those to show; the default is all.
    """
    record = record_of(res)
    log_odds = record.capabilities.log_odds
    if log_odds is None:
        raise UnavailableError("Only LDA and MultinomialLogit have log-odds coefficients to plot.")
    params, tested = log_odds.params().iloc[1:], log_odds.no_inference is None
    values, margins = params.to_numpy(), np.zeros(params.shape)
    if tested:
        lower = (
            log_odds.conf_int(alpha, "wald")["lower"].to_numpy().reshape(params.shape[1], -1).T[1:]
        )
        margins = np.nan_to_num(values - lower)
    if standardized:
        sd = within_deviations(record)[:, None]
        values, margins = values * sd, margins * sd
    labels = list(params if classes is None else classes)
    shown = [class_position(label, list(params), "classes") for label in labels]
    clarity = np.abs(values / np.where(margins > 0, margins, np.inf if tested else 1))
    terms = np.sort(np.argsort(-clarity[:, shown].max(axis=1))[:most])
    ax = canvas(ax, (7, float(np.clip(1.4 + len(terms) * (0.2 + 0.07 * len(shown)), 2.5, 11))))
    handles = []
    for at, j in enumerate(shown):
        k = log_odds.classes.get_loc(params.columns[j])
        y = np.arange(len(terms)) + 0.8 * ((at + 0.5) / len(shown) - 0.5)
        style: dict[str, Any] = {"fmt": marker(k), "color": colour(k), "ms": 4, "lw": 1.2}
        handles.append(ax.errorbar(values[terms, j], y, xerr=margins[terms, j], **style))
    for edge in range(1, len(terms), 2):
        ax.axhspan(edge - 0.5, edge + 0.5, color="0.95", zorder=-1)
    ax.axvline(0, **_GUIDE)
    ax.set_yticks(range(len(terms)), [text(name) for name in params.index[terms]])
    ax.set_ylim(len(terms) - 0.5, -0.5)
    title = f"Log-odds against class {text(log_odds.classes[log_odds.baseline])}"
    title += f", {1 - alpha:.0%} intervals" if tested else "; no valid intervals"
    title += f" ({most} of {len(params):,} predictors)" * (len(params) > most)
    step = f"Change in log-odds for one {'within-class sd' if standardized else 'unit'}"
    return finish(
        ax, title, step, "", handles, list(map(text, labels)), record.schema.response.name
    )


def within_deviations(record: FitRecord) -> Array:
    """Each predictor's within-class standard deviation."""
    class_means = record.capabilities.class_means
    if class_means is not None and class_means.deviations is not None:
        return class_means.deviations
    moments = record.training.source.moments()
    return deviations(moments.within, moments.n - len(moments.counts), moments.magnitude)


_OR_AN_EVALUATION = ", or an evaluation such as .loo()"


def confusion(
    source: Fitted | Evaluation | Confusion | pd.DataFrame, *, ax: Axes | None = None
) -> Figure:
    """A heat map of a confusion table, shaded by the share of each actual class."""
    found = source.confusion() if isinstance(source, Evaluation) else source
    if not isinstance(found, Confusion | pd.DataFrame):
        found = prediction.training_confusion(record_of(found, _OR_AN_EVALUATION))
    table, title = (
        (found.table, f"{found.title} confusion")
        if isinstance(found, Confusion)
        else (found, "Confusion")
    )
    if not table.index.equals(table.columns):
        raise InputError("A confusion table has the same classes in its rows and its columns.")
    counts, labels = table.to_numpy(), [text(label, 16) for label in table.index]
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
    ax = canvas(ax, (6.6, 5.2))
    image = ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto")
    ax.figure.colorbar(image, ax=ax, label="Share of the actual class")
    size = min(11, 340 / len(labels) / max(len(f"{counts.max():.0f}"), 2.5))
    for (i, j), count in np.ndenumerate(counts if size > 4 else np.zeros((0, 0))):
        ink = "white" if shares[i, j] > 0.55 else "black" if count else "0.7"
        ax.text(
            j,
            i,
            f"{count:.0f}" if count == round(count) else f"{count:.1f}",
            ha="center",
            va="center",
            color=ink,
            size=size,
        )
    slanted = max(map(len, labels)) * len(labels) > 45
    ax.set_xticks(
        range(len(labels)), labels, rotation=40 * slanted, ha="right" if slanted else "center"
    )
    ax.set_yticks(range(len(labels)), labels)
    accuracy = np.trace(counts) / (counts.sum() or np.nan)
    return finish(ax, f"{title}: accuracy {accuracy:.3f}", "Predicted", "Actual")


class _Curves:
    """Square axes with a curve for each class, which add to any curves already there."""

    def __init__(self, source: Fitted | Evaluation, label: str | None, ax: Axes | None) -> None:
        if not isinstance(source, Evaluation):
            source = prediction.evaluate(record_of(source, _OR_AN_EVALUATION))
        self.found = source
        self.ax, self.prefix = canvas(ax), "" if label is None else f"{text(label)}: "
        self.ax.plot([0, 1], [0, 1], **_GUIDE)
        self.ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        legend = self.ax.get_legend()
        self.handles = list(legend.legend_handles) if legend else []
        self.labels = [entry.get_text() for entry in legend.get_texts()] if legend else []
        shown = list(enumerate(self.found.classes))[len(self.found.classes) == 2 :]
        self.classes = [(k + len(self.handles), name) for k, name in shown]

    def add(self, k: int, x: Any, y: Any, label: str, **style: Any) -> None:
        self.handles += self.ax.plot(x, y, color=colour(k), ls=line(k), **style)
        self.labels.append(self.prefix + label)

    def finish(self, kind: str, x: str, y: str) -> Figure:
        title = f"{self.found.title} {kind}"
        title = title if self.ax.get_title("left") in ("", title) else kind[0].upper() + kind[1:]
        return finish(self.ax, title, x, y, self.handles, self.labels)


def roc(source: Fitted | Evaluation, *, label: str | None = None, ax: Axes | None = None) -> Figure:
    """ROC curves of each class against the rest. Pass `res.loo()` and the like for other rows.

    To compare models, draw each on the same `ax` with its own `label`.
    """
    curves = _Curves(source, label, ax)
    for k, name in curves.classes:
        curve = curves.found.roc(name)
        x, y = curve["fpr"].to_numpy(), curve["tpr"].to_numpy()
        kept = np.flatnonzero(np.diff(np.floor((x + y) * 1000), prepend=-1, append=np.inf))
        kept = np.unique(np.clip(np.append(kept - 1, kept), 0, len(x) - 1))
        curves.add(k, x[kept], y[kept], f"{text(name, 24)} (AUC {np.trapezoid(y, x):.3f})")
    return curves.finish("ROC", "False positive rate", "True positive rate")


def calibration(
    source: Fitted | Evaluation,
    *,
    bins: int = 10,
    label: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """The observed share of a class against its mean posterior; a larger mark has more rows."""
    curves = _Curves(source, label, ax)
    alpha = 1 if len(curves.classes) < 6 else 0.6
    for k, name in curves.classes:
        table = curves.found.calibration(name, bins=bins)
        x, y = table["posterior"], table["observed"]
        size = np.sqrt(table["count"] / table["count"].max())
        curves.ax.scatter(x, y, 8 + 70 * size, colour(k), marker=marker(k))
        curves.add(k, x, y, text(name), lw=1, marker=marker(k), ms=3, alpha=alpha)
    return curves.finish("calibration", "Mean posterior", "Observed share")


def qq(res: Fitted, *, ax: Axes | None = None) -> Figure:
    """Each row's squared distance from its class mean, against chi-square quantiles.

    Normal residuals with one covariance lie on the line; outliers and heavy tails rise above it.
    """
    checks = record_of(res).capabilities.residuals
    if checks is None:
        raise UnavailableError("The Q-Q plot checks the residuals of an LDA.", "Fit one.")
    residuals = need(checks)
    rows, squared = residuals.distances()
    order = np.argsort(squared)
    mass = rows.frequencies[order]
    chance = (mass.cumsum() - mass / 2) / mass.sum()
    # Every extreme row, and ever fewer towards the centre.
    kept = np.unique(
        np.append(
            len(order) - np.geomspace(1, len(order), 1500), np.linspace(0, len(order) - 1, 1000)
        ).astype(int)
    )
    expected, ax = stats.chi2.ppf(chance[kept], residuals.rank), canvas(ax)
    ax.axline((0, 0), slope=1, **_GUIDE)
    ax.scatter(expected, squared[order[kept]], 12, colour(0), linewidths=0)
    return finish(
        ax,
        "Chi-square Q-Q plot of the residuals",
        f"Chi-square quantile, {residuals.rank} df",
        "Squared Mahalanobis distance",
    )

"""Plots of a model's coefficients, its errors, and its assumptions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from ldastats._data.priors import class_position
from ldastats.exceptions import UnavailableError
from ldastats.inference.confusion import Confusion
from ldastats.inference.evaluation import Evaluation
from ldastats.models import LDAResults, Results
from ldastats.models.log_odds import LogOddsResults
from ldastats.plots.style import canvas, colour, finish, line, marker, text

_GUIDE: dict[str, Any] = {"color": "0.55", "lw": 0.8, "zorder": 0}


def coefficients(
    res: Results,
    *,
    classes: Any = None,
    alpha: float = 0.05,
    most: int = 15,
    ax: Axes | None = None,
) -> Figure:
    """Log-odds slopes against the baseline with intervals, for the `most` clearest predictors.

    Slopes are in the predictors' own units. `classes` lists those to show; the default is all.
    """
    if not isinstance(res, LogOddsResults):
        raise UnavailableError("Only LDA and MultinomialLogit have log-odds coefficients to plot.")
    params = res.params.iloc[1:]
    tested = not res._no_inference
    lower = (
        res.conf_int(alpha)["lower"].to_numpy().reshape(params.shape[1], -1).T[1:]
        if tested
        else params
    )
    values, margins = params.to_numpy(), np.nan_to_num(params.to_numpy() - np.asarray(lower))
    shown = (
        range(params.shape[1])
        if classes is None
        else [class_position(c, list(params), "classes") for c in classes]
    )
    clarity = np.abs(values / np.where(margins > 0, margins, np.inf if tested else 1))[
        :, shown
    ].max(axis=1)
    terms = np.sort(np.argsort(-clarity)[:most])
    ax = canvas(ax, (7, float(np.clip(1.4 + len(terms) * (0.2 + 0.07 * len(shown)), 2.5, 11))))
    handles = []
    for at, j in enumerate(shown):
        k = res.classes.get_loc(params.columns[j])
        y = np.arange(len(terms)) + 0.8 * ((at + 0.5) / len(shown) - 0.5)
        handles.append(
            ax.errorbar(
                values[terms, j],
                y,
                xerr=margins[terms, j],
                fmt=marker(k),
                color=colour(k),
                ms=4,
                lw=1.2,
            )
        )
    for edge in range(1, len(terms), 2):
        ax.axhspan(edge - 0.5, edge + 0.5, color="0.95", zorder=-1)
    ax.axvline(0, **_GUIDE)
    ax.set_yticks(range(len(terms)), [text(name) for name in params.index[terms]])
    ax.set_ylim(len(terms) - 0.5, -0.5)
    title = f"Log-odds against {text(res.baseline)}" + (
        f", {1 - alpha:.0%} intervals" if tested else "; no valid intervals"
    )
    title += f" ({most} of {len(params):,} predictors)" * (len(params) > most)
    return finish(
        ax,
        title,
        "Change in log-odds for one unit",
        "",
        handles,
        [text(params.columns[j]) for j in shown],
    )


def confusion(source: Results | Evaluation | Confusion, *, ax: Axes | None = None) -> Figure:
    """A heat map of a confusion table, shaded by the share of each actual class."""
    found = source if isinstance(source, Confusion) else source.confusion()
    counts, labels = found.table.to_numpy(), [text(label, 16) for label in found.table.index]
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
    return finish(
        ax, f"{found._title} confusion: accuracy {found.accuracy:.3f}", "Predicted", "Actual"
    )


def _curves(source: Results | Evaluation, ax: Axes | None) -> tuple[Evaluation, range, Axes]:
    """The evaluation, the classes that get a curve, and square axes with their diagonal."""
    found, ax = source if isinstance(source, Evaluation) else source.evaluate(), canvas(ax)
    ax.plot([0, 1], [0, 1], **_GUIDE)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return found, range(len(found.classes) == 2, len(found.classes)), ax


def roc(source: Results | Evaluation, *, ax: Axes | None = None) -> Figure:
    """ROC curves of each class against the rest. Pass `res.loo()` and the like for other rows."""
    found, shown, ax = _curves(source, ax)
    handles, labels = [], []
    for k in shown:
        curve = found.roc(found.classes[k])
        x, y = curve["fpr"].to_numpy(), curve["tpr"].to_numpy()
        kept = np.flatnonzero(np.diff(np.floor((x + y) * 1000), prepend=-1, append=np.inf))
        kept = np.unique(np.clip(np.append(kept - 1, kept), 0, len(x) - 1))
        handles += ax.plot(x[kept], y[kept], color=colour(k), ls=line(k))
        labels.append(f"{text(found.classes[k], 18)} (AUC {np.trapezoid(y, x):.3f})")
    return finish(
        ax, f"{found.title} ROC", "False positive rate", "True positive rate", handles, labels
    )


def calibration(source: Results | Evaluation, *, bins: int = 10, ax: Axes | None = None) -> Figure:
    """The observed share of a class against its mean posterior; a larger mark has more rows."""
    found, shown, ax = _curves(source, ax)
    handles = []
    for k in shown:
        table = found.calibration(found.classes[k], bins=bins)
        x = table["posterior"]
        y = table["observed"]
        size = np.sqrt(table["count"] / table["count"].max())
        ax.scatter(x, y, 8 + 70 * size, colour(k), marker=marker(k))
        handles += ax.plot(
            x,
            y,
            color=colour(k),
            ls=line(k),
            lw=1,
            marker=marker(k),
            ms=3,
            alpha=1 if len(shown) < 6 else 0.6,
        )
    labels = [text(found.classes[k]) for k in shown]
    return finish(
        ax, f"{found.title} calibration", "Mean posterior", "Observed share", handles, labels
    )


def qq(res: Results, *, ax: Axes | None = None) -> Figure:
    """Each row's squared distance from its class mean, against chi-square quantiles.

    Normal residuals with one covariance lie on the line; outliers and heavy tails rise above it.
    """
    if not isinstance(res, LDAResults):
        raise UnavailableError("The Q-Q plot checks the residuals of an LDA: fit one.")
    rows, squared = res._distances()
    order = np.argsort(squared)
    mass = rows.frequencies[order]
    chance = (mass.cumsum() - mass / 2) / mass.sum()
    # Every extreme row, and ever fewer towards the centre.
    kept = np.unique(
        np.append(
            len(order) - np.geomspace(1, len(order), 1500), np.linspace(0, len(order) - 1, 1000)
        ).astype(int)
    )
    expected, ax = stats.chi2.ppf(chance[kept], res.rank), canvas(ax)
    ax.axline((0, 0), slope=1, **_GUIDE)
    ax.scatter(expected, squared[order[kept]], 12, colour(0), linewidths=0)
    return finish(
        ax,
        "Chi-square Q-Q plot of the residuals",
        f"Chi-square quantile, {res.rank} df",
        "Squared Mahalanobis distance",
    )

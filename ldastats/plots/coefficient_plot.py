"""The plot of log-odds coefficients and their intervals."""

from collections.abc import Iterable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ldastats._checks import check_whole
from ldastats._core.rows import Array
from ldastats._data.containers import Label
from ldastats._data.priors import class_position
from ldastats.exceptions import UnavailableError
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.inference.log_odds import LogOdds
from ldastats.plots import caveats
from ldastats.plots.canvas import finish, open_axes
from ldastats.plots.fitted import record_of, within_deviations
from ldastats.plots.legend import key_of
from ldastats.plots.style import label_text, style_at
from ldastats.plots.ticks import draw_named_rows
from ldastats.summaries import strength

_SHARE_OF_A_ROW = 0.8
_WIDEST_RATIO_OF_UNITS = 10


def coefficients(
    res: Fitted,
    *,
    classes: Iterable[Label] | None = None,
    standardized: bool | None = None,
    alpha: float = 0.05,
    most: int = 15,
    ax: Axes | None = None,
) -> Figure:
    """Plot the slopes of the log-odds against the baseline, with their intervals.

    Parameters
    ----------
    res : results
        A fitted model that has log-odds coefficients: an LDA or a multinomial logit.
    classes : sequence of labels, optional
        The classes to show. The default is all but the baseline.
    standardized : bool, optional
        Whether a slope is for one within-class standard deviation, instead of one unit. The
        default is to standardise if one predictor's deviation is over ten times another's, since
        slopes for one unit could not then share a scale. The axis says which it is.
    alpha : float
        The intervals have level 1 - `alpha`.
    most : int
        The most predictors to show. Those that are largest beside their intervals are kept, or
        without intervals those with the largest standardised slopes.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``GGally::ggcoef_multinom``, for a model from ``nnet::multinom``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.coefficients(res, standardized=True, ax=ax)
    >>> ax.get_title("left")
    'Log-odds against class setosa, 95% intervals'
    """
    check_whole("most", most, 1)
    record = record_of(res)
    log_odds = record.capabilities.log_odds
    if log_odds is None:
        raise UnavailableError(
            "This model has no log-odds coefficients to plot.", "Fit LDA or MultinomialLogit."
        )
    table = log_odds.params().iloc[1:]  # without the constant
    has_intervals = log_odds.no_inference is None
    slopes = table.to_numpy()
    margins = _margins(log_odds, slopes, alpha) if has_intervals else np.zeros(slopes.shape)
    if standardized is None:
        standardized = _units_differ(record)
    if standardized:
        deviations = within_deviations(record)[:, None]
        slopes = slopes * deviations
        margins = margins * deviations
    labels = list(table.columns if classes is None else classes)
    columns = [class_position(label, list(table.columns), "classes") for label in labels]
    if has_intervals:
        clarity = np.abs(slopes) / np.where(margins > 0, margins, np.inf)
    else:
        units = strength.units_of(record)
        clarity = np.abs(table.to_numpy()) * (1 if units is None else units[:, None])
    clearest_first = np.argsort(-clarity[:, columns].max(axis=1))
    terms = np.sort(clearest_first[:most])

    height = 1.4 + len(terms) * (0.2 + 0.07 * len(columns))
    ax = open_axes(ax, (7, float(np.clip(height, 2.5, 11))))
    bars = []
    for place, column in enumerate(columns):
        style = style_at(log_odds.classes.get_loc(table.columns[column]))
        offset = _SHARE_OF_A_ROW * ((place + 0.5) / len(columns) - 0.5)
        bar = ax.errorbar(
            slopes[terms, column],
            np.arange(len(terms)) + offset,
            xerr=margins[terms, column],
            fmt=style.marker,
            color=style.colour,
            markersize=4,
            lw=1.2,
        )
        bars.append(bar)
    draw_named_rows(ax, list(table.index[terms]))

    title = f"Log-odds against class {label_text(log_odds.classes[log_odds.baseline])}"
    title += f", {100 * (1 - alpha):g}% intervals" if has_intervals else "; no valid intervals"
    if len(table) > most:
        title += f" ({most} of {len(table):,} predictors)"
    step = "within-class sd" if standardized else "unit"
    key = key_of(bars, labels, record.schema.response.name)
    return finish(ax, title, f"Change in log-odds for one {step}", "", key, caveats.of_fit(record))


def _units_differ(record: FitRecord) -> bool:
    """Whether the predictors' spreads are too unlike for their slopes to share a scale."""
    deviations = within_deviations(record)
    varying = deviations[deviations > 0]
    return len(varying) > 1 and bool(varying.max() > _WIDEST_RATIO_OF_UNITS * varying.min())


def _margins(log_odds: LogOdds, slopes: Array, alpha: float) -> Array:
    """Half the width of each slope's interval, or 0 where it has none."""
    stacked = log_odds.conf_int(alpha, "wald")["lower"].to_numpy()
    lower = stacked.reshape(slopes.shape[1], -1).T
    return np.nan_to_num(slopes - lower[1:])

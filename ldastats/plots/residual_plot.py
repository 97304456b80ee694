"""The plot that checks whether the residuals are normal."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from ldastats._core.rows import Array
from ldastats.exceptions import UnavailableError
from ldastats.fitting.capabilities import need
from ldastats.fitting.procedure import Fitted
from ldastats.plots.canvas import finish, open_axes
from ldastats.plots.fitted import record_of
from ldastats.plots.style import COLOURS, GUIDE_COLOUR, GUIDE_WIDTH


def qq(res: Fitted, *, ax: Axes | None = None) -> Figure:
    """Plot each row's squared distance from its class mean against chi-square quantiles.

    Normal residuals with one covariance lie on the line. Outliers and heavy tails rise above it.

    Parameters
    ----------
    res : results
        A fitted LDA.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: ``heplots::cqplot`` of the multivariate linear model.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.qq(res, ax=ax)
    >>> ax.get_xlabel()
    'Chi-square quantile, 4 df'
    """
    checks = record_of(res).capabilities.residuals
    if checks is None:
        raise UnavailableError(
            "The Q-Q plot checks the residuals of an LDA, and this is another model.",
            "Fit LDA to the same data.",
        )
    residuals = need(checks)
    rows, squared_distances = residuals.distances()
    order = np.argsort(squared_distances)
    weights = rows.frequencies[order]
    probabilities = (weights.cumsum() - weights / 2) / weights.sum()
    ranks = _ranks_to_draw(len(order))
    expected = stats.chi2.ppf(probabilities[ranks], residuals.rank)
    ax = open_axes(ax)
    ax.axline((0, 0), slope=1, color=GUIDE_COLOUR, lw=GUIDE_WIDTH, zorder=0)
    ax.scatter(expected, squared_distances[order[ranks]], 12, COLOURS[0], linewidths=0)
    return finish(
        ax,
        "Chi-square Q-Q plot of the residuals",
        f"Chi-square quantile, {residuals.rank} df",
        "Squared Mahalanobis distance",
    )


def _ranks_to_draw(count: int) -> Array:
    """Every extreme row, and ever fewer towards the centre."""
    extreme = count - np.geomspace(1, count, 1500)
    evenly_spread = np.linspace(0, count - 1, 1000)
    return np.unique(np.append(extreme, evenly_spread).astype(int))

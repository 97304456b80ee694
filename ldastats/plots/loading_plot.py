"""The plot of the loadings: against wavelength, or of the strongest predictors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.container import BarContainer
from matplotlib.figure import Figure

from ldastats._checks import check_choice, check_whole
from ldastats._core.rows import Array
from ldastats.exceptions import InputError, Option
from ldastats.fitting.procedure import FitRecord, Fitted
from ldastats.plots import caveats
from ldastats.plots.canvas import finish, open_axes
from ldastats.plots.fitted import Weights, record_of, weights_and_sizes, within_moments
from ldastats.plots.legend import key_of
from ldastats.plots.projection import Basis, Projection, project
from ldastats.plots.style import GUIDE_COLOUR, GUIDE_WIDTH, style_at
from ldastats.plots.ticks import draw_named_rows
from ldastats.summaries import strength

Kind: TypeAlias = Literal["auto", "spectrum", "bars"]

_NUMBERED = re.compile(r"(\D*)(\d+(?:\.\d+)?)(.*)", re.DOTALL)
_FEWEST_BANDS = 10
_SMOOTH = 0.8  # the usual correlation of neighbouring bands is far above this
_BREAK = 5  # a gap of so many usual steps is a band that was cut out
_SHARE_OF_A_ROW = 0.8
_TITLES = {"loadings": "Loadings", "coefficients": "Standardised coefficients"}
_MEASURES = {
    "loadings": "Loading (within-class correlation)",
    "coefficients": "Coefficient for one within-class sd",
}
_NOT_TELLING = (
    "In this fit the loadings do not show which predictors the rule uses: its standardised "
    "coefficients do."
)
_CHOSEN_BY_COEFFICIENTS = "The strongest predictors have the largest standardised coefficients."


def loadings(
    res: Fitted,
    *,
    which: Weights = "loadings",
    axes: int | Sequence[int] | None = None,
    basis: Basis = "discriminant",
    kind: Kind = "auto",
    most: int = 15,
    ax: Axes | None = None,
) -> Figure:
    """Plot each predictor's pooled within-class correlation with the axes, or its weight in them.

    Parameters
    ----------
    res : results
        A fitted LDA. After PCA or shrinkage, the loadings are still those of the predictors.
    which : {"loadings", "coefficients"}
        The correlations, or the standardised coefficients. After PCA or shrinkage, and in wide
        data, only the coefficients show what the rule uses, so they choose and sort the bars.
    axes : int or sequence of int, optional
        Axis numbers, from 1. The default is the first two, or the only one.
    basis : {"discriminant", "canonical"}
        MASS's axes, or those of the canonical tables, whose loadings are ``res.structure()``.
    kind : {"auto", "spectrum", "bars"}
        Curves against the numbers in the predictors' names, such as 1100, "X1100" or "nm_1100";
        or sorted bars for the strongest predictors. "auto" draws curves for ten or more names
        that differ only in a number, if the numbers are evenly spaced and do not just count the
        columns, or if neighbouring columns are highly correlated.
    most : int
        The most predictors that get bars.
    ax : matplotlib Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    matplotlib Figure
        The figure that holds the plot.

    Notes
    -----
    In R: the nearest is ``pls::loadingplot``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from ldastats import LDA, datasets, plots
    >>> res = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    >>> ax = Figure().subplots()
    >>> figure = plots.loadings(res, axes=1, most=2, ax=ax)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['Petal.Length', 'Petal.Width']
    """
    check_choice("which", which, get_args(Weights))
    check_choice("kind", kind, get_args(Kind))
    check_whole("most", most, 1)
    record = record_of(res)
    projection = project(record, basis).choose(axes)
    bands = None if kind == "bars" else _bands(record.training.names)
    if bands is None and kind == "spectrum":
        raise InputError(
            (Option("kind", "spectrum"), " needs names that differ only in a number."),
            "Name the predictors like 1100, 'X1100' or 'nm_1100'.",
        )
    if bands is not None and (kind == "spectrum" or _is_spectrum(record, bands)):
        return _plot_curves(record, projection, which, bands, ax)
    return _plot_bars(record, projection, which, most, ax)


@dataclass(frozen=True)
class _Bands:
    """The predictors' positions in the order of their numbers, those numbers, and the rest."""

    order: Array
    numbers: Array
    wording: str

    @property
    def only_count(self) -> bool:
        """Whether they number the columns from 0 or 1, as V1, V2, ... do."""
        return bool(self.numbers[0] <= 2 and (np.diff(self.numbers) % 1 == 0).all())

    @property
    def title(self) -> str:
        """What the numbers are, as far as the names tell."""
        if "nm" in self.wording:
            return "Wavelength (nm)"
        if "cm" in self.wording or "wavenumber" in self.wording:
            return "Wavenumber"
        return "Column number" if self.only_count else "Wavelength"


def _bands(names: pd.Index) -> _Bands | None:
    """The numbers in the names, if nothing else tells the names apart."""
    matches = [match for name in names if (match := _NUMBERED.fullmatch(str(name)))]
    wordings = {(match[1], match[3]) for match in matches}
    numbers, order = np.unique([float(match[2]) for match in matches], return_index=True)
    if len(wordings) != 1 or len(numbers) < max(len(names), 2):
        return None
    return _Bands(order, numbers, " ".join(wordings.pop()).lower())


def _is_spectrum(record: FitRecord, bands: _Bands) -> bool:
    """Whether the numbers lie along a scale. Those of genes or of questions do not."""
    if len(bands.numbers) < _FEWEST_BANDS:
        return False
    steps = np.diff(bands.numbers)
    is_even = np.quantile(steps, 0.8) <= 2 * np.quantile(steps, 0.2)
    if is_even and not bands.only_count:
        return True
    root = within_moments(record).within
    norms = np.linalg.norm(root, axis=0)
    unit = (root / np.where(norms > 0, norms, 1))[:, bands.order]
    return bool(np.median((unit[:, 1:] * unit[:, :-1]).sum(axis=0)) > _SMOOTH)


def _plot_curves(
    record: FitRecord, projection: Projection, which: Weights, bands: _Bands, ax: Axes | None
) -> Figure:
    """A curve for each axis, broken where bands are absent."""
    values, _ = weights_and_sizes(record, projection.coefficients, which)
    steps = np.diff(bands.numbers)
    breaks = np.flatnonzero(steps > _BREAK * np.median(steps)) + 1
    x = np.insert(bands.numbers, breaks, np.nan)
    curves = np.insert(values[bands.order], breaks, np.nan, axis=0)
    ax = open_axes(ax, (7, 4))
    lines: list[Artist] = []
    for position, y in enumerate(curves.T):
        style = style_at(position)
        is_gap = np.pad(np.isnan(y), 1, constant_values=True)
        alone = np.flatnonzero(is_gap[:-2] & is_gap[2:]).tolist()  # a line cannot show these
        marker = "." if alone else ""
        lines += ax.plot(x, y, color=style.colour, ls=style.line, marker=marker, markevery=alone)
    ax.axhline(0, color=GUIDE_COLOUR, lw=GUIDE_WIDTH, zorder=0)
    key = key_of(lines, projection.titles)
    notes = caveats.of_fit(record)
    if which == "loadings" and not strength.has_telling_loadings(record):
        notes.append(_NOT_TELLING)
    return finish(ax, _TITLES[which], bands.title, _MEASURES[which], key, notes)


def _plot_bars(
    record: FitRecord, projection: Projection, which: Weights, most: int, ax: Axes | None
) -> Figure:
    """Bars for the strongest predictors, by the axis that each loads on most, as SPSS sorts."""
    values, sizes = weights_and_sizes(record, projection.coefficients, which)
    shown = np.argsort(-sizes.max(axis=1), kind="stable")[:most]
    shown = shown[np.argsort(sizes[shown].argmax(axis=1), kind="stable")]
    ax, bars = draw_bars(values[shown], list(record.schema.worded_names[shown]), ax)
    title = _TITLES[which]
    if len(values) > most:
        title += f" of the {most} strongest of {len(values):,} predictors"
    notes = caveats.of_fit(record)
    if which == "loadings" and not strength.has_telling_loadings(record):
        notes.append(_CHOSEN_BY_COEFFICIENTS)
    return finish(ax, title, _MEASURES[which], "", key_of(bars, projection.titles), notes)


def draw_bars(values: Array, names: list[str], ax: Axes | None) -> tuple[Axes, list[BarContainer]]:
    """A row for each name, with a bar for each column of its values."""
    rows, columns = values.shape
    height = 1.6 + rows * (0.14 + 0.08 * columns)
    ax = open_axes(ax, (7, float(np.clip(height, 2.8, 11))))
    thickness = _SHARE_OF_A_ROW / columns
    bars = []
    for position, column in enumerate(values.T):
        places = np.arange(rows) + (position + 0.5) * thickness - _SHARE_OF_A_ROW / 2
        bars.append(ax.barh(places, column, thickness, color=style_at(position).colour))
    draw_named_rows(ax, names)
    return ax, bars

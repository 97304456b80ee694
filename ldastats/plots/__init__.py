"""Plots of fitted models. Each takes `ax=` and returns the matplotlib figure."""

from ldastats.plots.arrow_plot import biplot
from ldastats.plots.captions import remove_notes as remove_notes
from ldastats.plots.coefficient_plot import coefficients
from ldastats.plots.confusion_plot import confusion
from ldastats.plots.curve_plots import calibration, roc
from ldastats.plots.loading_plot import loadings
from ldastats.plots.marker_plot import markers
from ldastats.plots.region_plot import regions
from ldastats.plots.residual_plot import qq
from ldastats.plots.score_plot import scores
from ldastats.plots.tuning_plot import tuning

# These are the plots. `remove_notes` is public too, but draws nothing.
__all__ = [
    "biplot",
    "calibration",
    "coefficients",
    "confusion",
    "loadings",
    "markers",
    "qq",
    "regions",
    "roc",
    "scores",
    "tuning",
]

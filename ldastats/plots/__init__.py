"""Plots of fitted models. Each takes `ax=` and returns the matplotlib figure."""

from ldastats.plots.quality import calibration, coefficients, confusion, qq, roc
from ldastats.plots.space import biplot, regions, scores

__all__ = ["biplot", "calibration", "coefficients", "confusion", "qq", "regions", "roc", "scores"]

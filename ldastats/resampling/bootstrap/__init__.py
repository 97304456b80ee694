"""The bootstrap: corrected measures, intervals for coefficients, and rates of selection."""

from ldastats.resampling.bootstrap.results import Bootstrap
from ldastats.resampling.bootstrap.running import bootstrap

__all__ = ["Bootstrap", "bootstrap"]

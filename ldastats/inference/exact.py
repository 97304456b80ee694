"""Exact confidence intervals for the log-odds slopes of a Gaussian model.

Given a statistic T, the partial correlation r behind a slope's t has a density proportional to
(1 - r²)^((f - 2)/2) exp(κr), where κ is the slope times sqrt(T/q). The limits are the slopes that
put the observed r in either tail. All work is in atanh(r), where the density is near normal.
"""

import numpy as np
from scipy.special import expit, roots_legendre

from ldastats._core.rows import Array

_NODES, _WEIGHTS = roots_legendre(96)
_BISECTIONS = 56


def slope_limits(
    slopes: Array, precision: Array, distance: Array, h: Array, df: float, f: float, alpha: float
) -> tuple[Array, Array]:
    """Limits for `slopes`, given the diagonal of S⁻¹, D² and h = 1/n_a + 1/n_b, all broadcast."""
    q = h + np.maximum(distance - slopes**2 / precision, 0) / df
    statistic = df / precision + (slopes / precision) ** 2 / q
    observed = np.arcsinh(slopes / np.sqrt(precision * df * q))
    # The density's mirror image gives the other limit.
    lower, upper = _mode(observed, f, alpha / 2), -_mode(-observed, f, alpha / 2)
    scale = f / 2 / np.sqrt(statistic / q)
    return scale * np.sinh(2 * lower), scale * np.sinh(2 * upper)


def _reach(f: float) -> float:
    return 14 / np.sqrt(f) + 60 / f


def _mode(observed: Array, f: float, tail: float) -> Array:
    """The mode, asinh(2κ/f)/2, of the density that has mass `tail` above `observed`."""
    low, high = observed - _reach(f), observed + _reach(f)
    for _ in range(_BISECTIONS):
        mode = (low + high) / 2
        above, below = _mass_above(mode, observed, f), _mass_above(-mode, -observed, f)
        short = above < tail * (above + below)
        low, high = np.where(short, mode, low), np.where(short, high, mode)
    return (low + high) / 2


def _mass_above(mode: Array, cut: Array, f: float) -> Array:
    """Gauss-Legendre in asinh of the standardised distance, which tames small f's long tails."""
    start, stop = np.arcsinh((cut - mode) * np.sqrt(f)), np.arcsinh(_reach(f) * np.sqrt(f))
    half = (stop - start) / 2
    s = start[..., None] + half[..., None] * (1 + _NODES)
    delta, mode = np.sinh(s) / np.sqrt(f), mode[..., None]
    ratio = expit(2 * mode) * np.exp(delta) + expit(-2 * mode) * np.exp(-delta)
    density = np.exp(f * (np.tanh(mode) * np.sinh(delta) / ratio - np.log(ratio)))
    return half * ((density * np.cosh(s)) @ _WEIGHTS)

"""Exact confidence intervals for the log-odds slopes of a Gaussian model.

Given a statistic T, the partial correlation r behind a slope's t has a density proportional to
(1 - r²)^((f - 2)/2) exp(κr), where f is the t's degrees of freedom, and κ is the slope times
sqrt(T/q). The limits are the slopes that put the observed r in either tail. All work is in
atanh(r), where the density is near normal.
"""

import numpy as np
from scipy.special import expit, roots_legendre

from ldastats._core.rows import Array

_NODES, _WEIGHTS = roots_legendre(96)
_BISECTIONS = 56  # a little more than the bits of a float


def slope_limits(
    slopes: Array,
    precision: Array,
    distance: Array,
    inverse_sizes: Array,
    df: float,
    slope_df: float,
    alpha: float,
) -> tuple[Array, Array]:
    """Limits for `slopes`, given the diagonal of S⁻¹, D² and 1/n_a + 1/n_b, all broadcast.

    `df` is n - K, and `slope_df` is f.
    """
    distance_without_predictor = np.maximum(distance - slopes**2 / precision, 0)
    q = inverse_sizes + distance_without_predictor / df
    statistic = df / precision + (slopes / precision) ** 2 / q
    observed = np.arcsinh(slopes / np.sqrt(precision * df * q))
    lower_mode = _mode(observed, slope_df, alpha / 2)
    upper_mode = -_mode(-observed, slope_df, alpha / 2)  # by the density's mirror image
    scale = slope_df / 2 / np.sqrt(statistic / q)
    return scale * np.sinh(2 * lower_mode), scale * np.sinh(2 * upper_mode)


def _reach(df: float) -> float:
    """The distance from its mode beyond which the density is negligible."""
    return 14 / np.sqrt(df) + 60 / df


def _mode(observed: Array, df: float, tail: float) -> Array:
    """The mode, asinh(2κ/f)/2, of the density that has mass `tail` above `observed`."""
    low = observed - _reach(df)
    high = observed + _reach(df)
    for _ in range(_BISECTIONS):
        mode = (low + high) / 2
        above = _mass_above(mode, observed, df)
        below = _mass_above(-mode, -observed, df)
        is_too_low = above < tail * (above + below)
        low = np.where(is_too_low, mode, low)
        high = np.where(is_too_low, high, mode)
    return (low + high) / 2


def _mass_above(mode: Array, cut: Array, df: float) -> Array:
    """Gauss-Legendre in asinh of the standardised distance, which tames small f's long tails."""
    start = np.arcsinh((cut - mode) * np.sqrt(df))
    stop = np.arcsinh(_reach(df) * np.sqrt(df))
    half_length = (stop - start) / 2
    nodes = start[..., None] + half_length[..., None] * (1 + _NODES)
    density = _relative_density(np.sinh(nodes) / np.sqrt(df), mode[..., None], df)
    return half_length * ((density * np.cosh(nodes)) @ _WEIGHTS)


def _relative_density(distance: Array, mode: Array, df: float) -> Array:
    """The density at a distance from its mode, over the density at the mode."""
    # cosh(mode + distance) / cosh(mode), in a form that holds for any mode.
    cosh_ratio = expit(2 * mode) * np.exp(distance) + expit(-2 * mode) * np.exp(-distance)
    return np.exp(df * (np.tanh(mode) * np.sinh(distance) / cosh_ratio - np.log(cosh_ratio)))

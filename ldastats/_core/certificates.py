"""Deciding which pairs are separated from the end of a logit's fit, with no linear program.

For positive multipliers of the pairs, the weighted sum of the margins is a linear function g of the
direction. Along a separating direction no margin is negative, so none exceeds |g| over its own
multiplier. A logit's probabilities make g its gradient, which vanishes: every pair that keeps some
probability is therefore tied. A direction must leave those at zero, and Newton's method searches
among the ones that do. What it finds is checked, and what it leaves is left undecided.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ldastats._core.factoring import newton_step
from ldastats._core.margins import SLACK, STRICT, Pairs
from ldastats._core.rows import Array
from ldastats._progress import each_with_progress

_FREE = 1e-11  # a direction with less than this share of the largest sum of squares moves no tie
_PROBES = 3
_MOST_ROUNDS = 2
_MOST_STEPS = 40
_HALVINGS = 30
_LARGEST_EXPONENT = 200
_ROUNDING = 1e-14


class Decided(NamedTuple):
    """Marks of the pairs that are tied and that `direction` separates. Others may be either."""

    tied: Array
    separated: Array
    direction: Array


def decide(pairs: Pairs, weights: Array, fitted: Array) -> Decided:
    """Decide as many pairs as the `fitted` coefficients of a logit, K x columns, lead to."""
    is_rival = ~pairs.is_own
    tied = np.zeros_like(is_rival)
    direction = fitted
    multipliers = weights[:, None] * softmax(-pairs.margins(fitted), axis=1) * is_rival
    free = None
    for _ in range(_MOST_ROUNDS):
        if _separates(pairs, direction, is_rival & ~tied):
            break
        newly_tied = _proved_tied(pairs, multipliers, free) & ~tied
        if not newly_tied.any():
            break
        free = _free_directions(pairs, tied | newly_tied)
        tied = tied | newly_tied | (is_rival & _unmoved(pairs, free))
        direction, multipliers = _search(pairs, is_rival & ~tied, free)
    if _separates(pairs, direction, is_rival & ~tied):
        return Decided(tied, is_rival & ~tied, _scaled(direction))
    return Decided(tied, np.zeros_like(tied), np.zeros_like(fitted))


def _scaled(direction: Array) -> Array:
    """The direction with a largest coefficient of 1, if it has any."""
    return direction / (np.abs(direction).max() or 1)


def _separates(pairs: Pairs, direction: Array, wanted: Array) -> bool:
    """Whether every wanted margin is positive, and no other is negative."""
    margins = pairs.margins(_scaled(direction))
    return bool((margins[wanted] > STRICT).all() and (margins >= -SLACK).all())


def _as_direction(coefficients: Array, pairs: Pairs) -> Array:
    """K x columns, from the stacked coefficients of every class but the first."""
    width = pairs.rows.shape[1]
    return np.append(np.zeros(width), coefficients).reshape(-1, width)


def _squares(pairs: Pairs, multipliers: Array) -> Array:
    """The quadratic form of the weighted squared margins, without the first class."""
    form = pairs.sum_of_squares(multipliers)[1:, :, 1:]
    return form.reshape(form.shape[0] * form.shape[1], -1)


def _proved_tied(pairs: Pairs, multipliers: Array, free: Array | None) -> Array:
    """Marks the pairs that no direction, among any that are `free`, can separate."""
    gradient = pairs.sum_of_margins(multipliers)[1:].ravel()
    if free is not None:
        gradient = free @ (gradient @ free)
    # The sum cannot be known more closely than the rounding of its terms.
    bound = np.abs(gradient).sum() + np.spacing(multipliers.sum())
    return multipliers * STRICT > bound


def _free_directions(pairs: Pairs, tied: Array) -> Array:
    """Orthonormal columns for the directions that leave the tied pairs tied."""
    squares, directions = np.linalg.eigh(_squares(pairs, tied))
    return directions[:, squares <= _FREE * squares[-1]]


def _unmoved(pairs: Pairs, free: Array) -> Array:
    """Marks the pairs whose margins are zero in every free direction, as in a few random ones."""
    probes = np.random.default_rng(0).standard_normal((_PROBES, free.shape[1])) @ free.T
    moves = sum(np.abs(pairs.margins(_as_direction(probe, pairs))) for probe in probes)
    return np.asarray(moves) < STRICT


def _search(pairs: Pairs, wanted: Array, free: Array) -> tuple[Array, Array]:
    """Lower the sum of exp(-margin) over the wanted pairs, until it separates or ties some.

    It gives a free direction, and the terms of the sum.
    """

    def terms_at(point: Array) -> tuple[Array, Array]:
        direction = _as_direction(free @ point, pairs)
        exponents = np.clip(-pairs.margins(direction), -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
        return direction, np.exp(exponents) * wanted

    point = np.zeros(free.shape[1])
    direction, terms = terms_at(point)
    for _ in each_with_progress(range(_MOST_STEPS), "Testing for separation"):
        if _separates(pairs, direction, wanted) or _proved_tied(pairs, terms, free).any():
            break
        gradient = pairs.sum_of_margins(terms)[1:].ravel() @ free
        step = newton_step(free.T @ _squares(pairs, terms) @ free, gradient)
        for _ in range(_HALVINGS):
            direction, next_terms = terms_at(point + step)
            if next_terms.sum() <= terms.sum() * (1 + _ROUNDING):
                break
            step = step / 2
        else:
            break
        point = point + step
        terms = next_terms
    return terms_at(point)

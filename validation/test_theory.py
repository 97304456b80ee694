"""The results of docs/theory.md, on seeded random problems."""

import numpy as np
import pytest
from scipy import linalg

from ldastats import LDA, LeastSquaresClassifier, MultinomialLogit, Perceptron
from ldastats.exceptions import SeparationWarning
from tests.support import close, gaussian, quiet, textbook

pytestmark = pytest.mark.parametrize("seed", range(8))


def random_problem(seed, k=None):
    rng = np.random.default_rng(seed)
    k = k or rng.integers(2, 7)
    return gaussian(rng.integers(10, 40, k), rng.integers(k - 1, 8) + 1, seed)


def separated(seed):
    rng = np.random.default_rng(seed)
    x, normal = rng.standard_normal((80, 3)), rng.standard_normal(4)
    side = normal[0] / 3 + x @ normal[1:]
    return side[np.abs(side) > 0.2] > 0, x[np.abs(side) > 0.2], np.append(normal[0] / 3, normal[1:])


def test_the_axes_solve_the_generalised_eigenproblem(seed):
    y, x = random_problem(seed)
    (counts, means, within), res = textbook(y, x), LDA(y, x).fit()
    gaps = means - counts @ means / counts.sum()
    between, axes = (counts * gaps.T) @ gaps / (len(counts) - 1), res.scaling.to_numpy()
    values, vectors = (
        part[..., ::-1][..., : axes.shape[1]] for part in linalg.eigh(between, within)
    )
    close(res.svd**2, values, 1e-9)
    close(axes * np.sign(axes[0] * vectors[0]), vectors, 1e-8)
    close(axes.T @ within @ axes, np.eye(len(values)))
    rivals = np.random.default_rng(seed).standard_normal((500, len(axes)))
    for j, value in enumerate(values):  # none uncorrelated with the earlier axes does better
        a = rivals - rivals @ within @ axes[:, :j] @ axes[:, :j].T
        assert (((a @ between) * a).sum(axis=1) / ((a @ within) * a).sum(axis=1)).max() <= value * (
            1 + 1e-9
        )


def test_least_squares_is_proportional_to_lda(seed):
    y, x = random_problem(seed, 2)
    ((n1, n2), means, cov), n = textbook(y, x), len(y)
    d, indicators = means[1] - means[0], LeastSquaresClassifier(y, x).fit().params.to_numpy()
    beta = indicators @ [-n / n1, n / n2]
    close(((n - 2) * cov + n1 * n2 / n * np.outer(d, d)) @ beta[1:], n * d, 1e-9)
    slopes = LDA(y, x).fit().params.to_numpy()[1:, 0]
    for coding in ([-n / n1, n / n2], [0, 1], [7, -2]):
        ratio = (indicators @ coding)[1:] / slopes
        close(ratio, np.full(len(d), ratio[0]), 1e-9)


@pytest.mark.parametrize("sizes", [(30, 30), (15, 45)])
def test_the_least_squares_rule_is_lda_only_for_equal_classes(seed, sizes):
    y, x = gaussian(sizes, 3, seed)
    beta = LeastSquaresClassifier(y, x).fit().params.to_numpy() @ [-60 / sizes[0], 60 / sizes[1]]
    params = LDA(y, x).fit().params.to_numpy()[:, 0]
    assert np.allclose(beta / beta[1], params / params[1], 1e-9, 1e-9) == (sizes[0] == sizes[1])


def test_lda_on_the_fitted_indicators_is_lda(seed):
    y, x = random_problem(seed)
    fitted = LeastSquaresClassifier(y, x).fit().predict(which="scores")
    with quiet():  # the fitted values sum to 1
        close(LDA(y, fitted).fit().predict(), LDA(y, x).fit().predict(), 1e-9)


def test_the_logit_diverges_on_separated_data(seed):
    with pytest.warns(SeparationWarning):
        history = MultinomialLogit(*separated(seed)[:2]).fit().history
    assert history["llf"].is_monotonic_increasing
    assert np.exp(history["llf"].iloc[-1]) > 1 - 1e-10
    assert history["norm"].is_monotonic_increasing
    assert history["norm"].iloc[-1] > 10 * history["norm"].iloc[1]


def test_the_perceptron_keeps_to_its_bound(seed):
    y, x, normal = separated(seed)
    rows = np.column_stack([np.ones(len(x)), x])
    rows *= (np.where(y, 1, -1) / np.linalg.norm(rows, axis=1))[:, None]
    start = np.random.default_rng(seed + 99).standard_normal(4) * 3
    separator = normal / (rows @ normal).min()
    res = Perceptron(y, x).fit(start=start)
    beta, updates = start.copy(), 0
    while (rows @ beta <= 0).any():
        for row in rows:
            if row @ beta <= 0:
                beta, updates = beta + row, updates + 1
    close(res.params[True], beta)
    assert updates == res.updates <= res.bound <= ((start - separator) ** 2).sum() * (1 + 1e-9)
    close(res.margin, (rows @ beta).min() / np.linalg.norm(beta))

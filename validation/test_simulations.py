"""Coverage of intervals, and bias of prediction rules. `pytest -s` prints the figures."""

import numpy as np
import pytest
from scipy.special import log_softmax

from ldastats import LDA, QDA


def coverage(sizes, distance, replicates, *, fixed=False, method="wald", noise="normal", **options):
    """The share of 95% intervals that hold the true log-odds, for each class and term."""
    rng, k, shares = np.random.default_rng(0), len(sizes), np.array(sizes) / sum(sizes)
    means = np.array([[0, 0, 0], [0.8, 0.6, 0], [0, 0.6, 0.8]])[:k] * distance + 0.5
    const = (
        np.log(shares[1:] / shares[0]) - ((means[1:] ** 2).sum(axis=1) - means[0] @ means[0]) / 2
    )
    truth, hits = np.column_stack([const, means[1:] - means[0]]).ravel(), 0
    for _ in range(replicates):
        y = np.repeat(np.arange(k), sizes) if fixed else rng.choice(k, sum(sizes), p=shares)
        z = rng.standard_normal((len(y), 3))
        z *= 1 if noise == "normal" else np.sqrt(4 / rng.chisquare(6, (len(y), 1)))
        res = LDA(y, z + means[y], prior=shares if fixed else None).fit(**options)
        lower, upper = res.conf_int(method=method).to_numpy().T
        hits += (lower < truth) & (truth < upper)
    rates = (hits / replicates).reshape(k - 1, -1)
    print(sizes, distance, method, noise, options, rates.round(3).tolist())
    return rates


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sizes", "distance", "fixed"),
    [((50, 100), 1, False), ((100, 100), 3, True), ((40, 50, 60), 2, False)],
)
def test_normal_theory_intervals_cover(sizes, distance, fixed):
    assert (
        np.abs(coverage(sizes, distance, 2000, fixed=fixed, cov_type="nonrobust") - 0.95) <= 0.015
    ).all()


@pytest.mark.slow
def test_exact_intervals_cover_in_a_tiny_sample():
    assert (
        np.abs(coverage((5, 7), 2, 1500, fixed=True, method="exact")[:, 1:] - 0.95) <= 0.015
    ).all()


@pytest.mark.slow
def test_jackknife_intervals_cover_with_heavy_tails():
    rates = coverage((200, 300), 3, 1500, noise="t", cov_type="jackknife")
    assert (np.abs(rates - 0.95) <= 0.015).all()


@pytest.mark.slow
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_the_textbook_rules_beat_those_of_mass_in_small_samples(kind):
    """Classes of 10 and 32 in four dimensions, with equal priors."""
    rng, y, gap = np.random.default_rng(0), np.repeat([0, 1], [10, 32]), np.array([2.0, 0, 0, 0])
    rules = ("plug-in", "debiased", "unbiased", "predictive", "bayes")
    tested = np.repeat([0, 1], 100)
    at_midpoint, losses = {rule: [] for rule in rules}, {rule: [] for rule in rules}
    for _ in range(600):
        res = kind(y, rng.standard_normal((42, 4)) + y[:, None] * gap, prior="equal").fit()
        rows = np.vstack([gap / 2, rng.standard_normal((200, 4)) + tested[:, None] * gap])
        for rule in rules:
            logs = log_softmax(res.predict(rows, "log_posterior", method=rule), axis=1)
            at_midpoint[rule].append(logs[0, 1] - logs[0, 0])
            losses[rule].append(-logs[1:][np.arange(200), tested].mean())
    bias, loss = ({rule: np.mean(found[rule]) for rule in rules} for found in (at_midpoint, losses))
    print(
        kind.__name__,
        *(f"{rule}: bias {bias[rule]:.2f}, log loss {loss[rule]:.3f};" for rule in rules),
    )
    error = np.std(at_midpoint["unbiased"]) / np.sqrt(600)
    assert abs(bias["unbiased"]) < 3 * error < abs(bias["debiased"])
    assert loss["bayes"] < min(loss["plug-in"], loss["predictive"])

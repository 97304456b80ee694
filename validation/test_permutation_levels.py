"""Permutation tests reject a true null hypothesis as often as they say."""

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA


@pytest.mark.slow
def test_the_level_with_a_strong_subject_effect():
    rng = np.random.default_rng(0)
    pvalues = []
    for seed in range(1000):
        subject = np.repeat(np.arange(14), rng.integers(4, 9, 14))
        y = rng.permutation(np.arange(14) % 2)[subject]
        x = 3 * rng.normal(size=(14, 3))[subject] + rng.normal(size=(len(y), 3))
        test = LDA(y, x, groups=subject).fit().permutation_test(99, seed=seed)
        pvalues.append([*test.pvalues, test.pairwise["p"].item()])
    rates = (np.array(pvalues) <= 0.05).mean(axis=0)
    assert ((rates >= 0.035) & (rates <= 0.065)).all(), rates


@pytest.mark.slow
def test_the_level_of_an_identical_pair_beside_a_distant_class():
    rng = np.random.default_rng(1)
    y = np.repeat([0, 1, 2], [8, 14, 30])
    pvalues = []
    for seed in range(1000):
        x = rng.standard_t(4, size=(len(y), 3))
        x[y == 2] = 40 + 3 * x[y == 2]
        pvalues.append(LDA(y, x).fit().permutation_test(99, seed=seed).pairwise["p"])
    rates = (pd.DataFrame(pvalues) <= 0.05).mean()
    assert 0.035 <= rates[0, 1] <= 0.065
    assert rates[0, 2] == rates[1, 2] == 1

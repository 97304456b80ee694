"""Coverage of the measures' 95% intervals. `pytest -s` prints the figures."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from ldastats import LDA
from tests.support import quiet

DISTANCE = 1.2


def coverage(tables, truths):
    """For each measure, the share of the tables whose interval holds its true value."""
    hits = []
    for table, truth in zip(tables, map(pd.Series, truths), strict=True):
        limits = table.loc[truth.index]
        hits.append((limits["lower"] <= truth) & (truth <= limits["upper"]))
    rates = pd.DataFrame(hits).mean()
    print(rates.round(3).to_dict())
    return rates


def true_measures(res):
    """Those of a rule on one predictor, in equal classes that are N(0, 1) and N(DISTANCE, 1)."""
    constant, slope = res.params[1]
    cut = -constant / slope
    sensitivity = norm.sf(cut - DISTANCE)
    specificity = norm.cdf(cut)
    return {
        "accuracy": (sensitivity + specificity) / 2,
        "sensitivity": sensitivity,
        "specificity": specificity,
        "lr+": sensitivity / (1 - specificity),
        "lr-": (1 - sensitivity) / specificity,
        "auc": norm.cdf(DISTANCE / np.sqrt(2)),
    }


@pytest.mark.slow
def test_intervals_cover_on_new_rows():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    tables = []
    truths = []
    for _ in range(600):
        training, new = rng.normal(DISTANCE * y, size=(2, len(y)))[..., None]
        res = LDA(y, training).fit()
        tables.append(res.evaluate(y, new).measures())
        truths.append(true_measures(res) | {"calibration slope": DISTANCE / res.params[1].iloc[1]})
    assert coverage(tables, truths).between(0.92, 0.985).all()


@pytest.mark.slow
@pytest.mark.parametrize("classes_share_groups", [False, True])
def test_intervals_cover_when_rows_come_in_groups(classes_share_groups):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 10)
    y = np.arange(300) % 2 if classes_share_groups else groups % 2
    tables = []
    truths = []
    for _ in range(400):
        noise = (rng.normal(size=30)[groups] + rng.normal(size=300)) / np.sqrt(2)
        res = LDA(y, (DISTANCE * y + noise)[:, None], groups=groups).fit()
        tables.append(res.kfold(5).measures())
        truths.append(true_measures(res))
    assert (coverage(tables, truths) >= 0.92).all()


@pytest.mark.slow
def test_repeats_do_not_cost_grouped_intervals_their_coverage():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 10)
    one_repeat = []
    all_repeats = []
    for _ in range(200):
        x = rng.normal(size=(20, 3))[groups] + 0.1 * rng.normal(size=(200, 3))
        evaluation = LDA(groups % 2, x, groups=groups).fit().kfold(4, repeats=20)
        with quiet():
            one_repeat.append(evaluation.runs[0].measures())
            all_repeats.append(evaluation.measures())
    truths = [{"accuracy": 0.5, "sensitivity": 0.5, "specificity": 0.5, "auc": 0.5}] * 200
    assert (coverage(one_repeat, truths) >= 0.92).all()
    assert (coverage(all_repeats, truths) >= 0.92).all()

"""Decisions, confusion tables and measures of quality, against scikit-learn's metrics."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from ldastats import LDA
from ldastats.exceptions import InputError
from ldastats.fitting.folds import stratified_folds
from tests.support import close, gaussian


@pytest.fixture
def fitted():
    y, x = gaussian((60, 90, 70), apart=0.5)
    return y, x, LDA(y, x, prior=[0.5, 0.2, 0.3]).fit()


def test_confusion_and_its_rates(fitted):
    y, x, res = fitted
    y, x = y[:100], x[:100]
    found, predicted = res.confusion(y, x), res.predict(x, "class")
    close(found.table, metrics.confusion_matrix(y, predicted))
    close(res.confusion(exog=x.assign(y=y)).table, found.table)
    precision, recall, _, count = metrics.precision_recall_fscore_support(
        y, predicted, average=None
    )
    close(found.rates[["precision", "sensitivity", "count"]].T, [precision, recall, count])
    close(found.rates["specificity"], [(predicted[y != label] != label).mean() for label in "abc"])
    close(
        [found.accuracy, found.kappa],
        [(y == predicted).mean(), metrics.cohen_kappa_score(y, predicted)],
    )
    close(found.prior_weighted_error, res.prior @ (1 - recall))
    with pytest.raises(InputError, match="'z'"):
        res.confusion(y.replace("a", "z"), x)


def test_costs_in_every_form(fitted):
    y, _, res = fitted
    costs = np.array([[0, 1, 5], [1, 0, 1], [0.2, 1, 0]])
    expected = res.classes[(res.predict() @ costs).to_numpy().argmin(axis=1)]
    table = pd.DataFrame(costs, res.classes, res.classes).iloc[::-1, [1, 0, 2]]
    for given in (costs, table, {("a", "c"): 5, ("c", "a"): 0.2}, {"a": {"c": 5}, "c": {"a": 0.2}}):
        assert res.predict(which="class", costs=given).tolist() == list(expected)
    counts = metrics.confusion_matrix(y, expected)
    close(res.confusion(costs=table).table, counts)
    close(res.confusion(costs=table).mean_cost, (counts * costs).sum() / len(y))


def test_a_threshold_and_abstaining():
    y, x = gaussian((80, 40), apart=0.4)
    res = LDA(y, x).fit()
    posterior = res.predict()
    assert (
        res.predict(which="class", threshold=0.2)
        .eq("b")
        .equals((posterior["b"] > 0.2).rename("predicted"))
    )
    assert res.predict(which="class", threshold={"a": 0.8}).equals(
        res.predict(which="class", threshold=0.2)
    )
    unsure = posterior.max(axis=1) < 0.7
    assert res.predict(which="class", abstain=0.7).isna().tolist() == unsure.tolist()
    found = res.confusion(abstain=0.7)
    close(found.abstained, unsure.groupby(y).sum())
    assert found.nobs == (~unsure).sum()
    assert LDA(y == "a", x).fit().predict(which="class", abstain=0.7).dtype == "boolean"


@pytest.mark.parametrize(
    "options",
    [
        {"threshold": 0.3},
        {"costs": np.eye(2)},
        {"costs": {("a", "z"): 1}},
        {"costs": {"a": 2}},
        {"abstain": 1.5},
    ],
)
def test_bad_rules_are_refused(fitted, options):
    with pytest.raises(InputError, match=next(iter(options))):
        fitted[2].confusion(**options)


def test_losses_and_auc(fitted):
    y, _, res = fitted
    for found in (res.evaluate(), res.loo(), res.kfold(5)):
        p = found.posterior
        expected = [
            metrics.log_loss(y, p),
            ((p - pd.get_dummies(y)) ** 2).sum(axis=1).mean(),
        ]
        close([found.log_loss, found.brier], expected)
        assert "Brier" in found.summary().as_text()
    close(res.evaluate().auc, metrics.roc_auc_score(y, res.predict(), multi_class="ovr"))


def test_two_class_curves_with_ties():
    y, x = gaussian((300, 201), 2, apart=0.4)
    found = LDA(y, x.round()).fit().evaluate()
    p = found.posterior["b"].round(12)
    close(
        found.roc()[["fpr", "tpr", "threshold"]].T,
        metrics.roc_curve(y == "b", p, drop_intermediate=False),
    )
    close(
        [found.auc, found.brier],
        [metrics.roc_auc_score(y == "b", p), metrics.brier_score_loss(y == "b", p)],
    )
    close(
        found.calibration(bins=5)[["observed", "posterior"]].T,
        calibration_curve(y == "b", p, n_bins=5, strategy="uniform"),
    )


def test_kfold_is_stratified_seeded_and_equals_refitting(fitted):
    y, x, res = fitted
    folds = stratified_folds(res.model.endog, 7, 3)
    assert (np.ptp(pd.crosstab(y, folds).to_numpy(), axis=1) <= 1).all()
    parts = [
        LDA(y[folds != k], x[folds != k], prior=res.prior).fit().predict(x[folds == k])
        for k in range(7)
    ]
    close(res.kfold(7, seed=3).posterior, pd.concat(parts).sort_index())
    assert not res.kfold(7, seed=4).posterior.equals(res.kfold(7, seed=3).posterior)

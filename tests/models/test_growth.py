"""The routes that large problems take give the answers of the plain ones."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp

from ldastats import LDA, MultinomialLogit
from ldastats._core import certificates, logit, separation
from ldastats._core.margins import Pairs
from ldastats.exceptions import SeparationWarning, UnavailableError
from ldastats.fitting import folds
from tests.support import close, gaussian, quiet


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def spoiled(kind):
    y, x = gaussian((700, 500, 300), apart=0.4)
    if kind == "singular class":
        x.loc[y == "c", "x2"] = 2 * x["x1"]
    if kind == "far from zero":
        x += 1e9
    if kind == "row that needs a refit":
        x["rare"] = (x.index == 5).astype(float)
    return y, x


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "kind", ["ordinary", "singular class", "far from zero", "row that needs a refit"]
)
def test_the_summarys_one_pass_equals_a_pass_for_each_table(kind, weighted):
    y, x = spoiled(kind)
    weights = np.arange(len(y)) % 5 + 1 if weighted else None
    together, apart = (LDA(y, x, freq_weights=weights, prior="equal").fit() for _ in range(2))
    frames = together.summary().frames
    close(frames["Training confusion"], apart.confusion().table)
    close(frames["Leave-one-out confusion"], apart.loo().confusion().table)
    close(together.normality_tests["value"], apart.normality_tests["value"])
    ours, theirs = (res.log_determinants["log det"] for res in (together, apart))
    assert ours.isna().equals(theirs.isna())
    close(ours.dropna(), theirs.dropna(), 1e-6 if kind == "far from zero" else 1e-11)


@pytest.mark.parametrize(
    "fit",
    [
        lambda y, x: LDA(y, x).fit(baseline="c"),
        lambda y, x: LDA(y, x, prior="equal").fit(method="mle"),
        lambda y, x: LDA(y, x).fit(cov_type="jackknife", baseline="d"),
        lambda y, x: MultinomialLogit(y, x).fit(baseline="b"),
    ],
)
@pytest.mark.parametrize("predictors", [2, 4])
def test_errors_of_posteriors_are_the_delta_methods(fit, predictors):
    y, x = gaussian((15,) * 9, predictors, apart=0.4)
    res = fit(y, x)
    rows = 3 * x.head(6)
    prediction = res.get_prediction(rows)
    others = res.classes.get_indexer(res.params.columns)
    for position, (_, row) in enumerate(rows.iterrows()):
        logs = res.predict(rows, "log_posterior").to_numpy()[position]
        terms = np.append(1, row)
        for own in range(9):
            rest = np.where(np.arange(9) == own, -np.inf, logs)
            by_class = np.where(np.arange(9) == own, 1, -np.exp(rest - logsumexp(rest)))
            gradient = np.kron(by_class[others], terms)
            slope = np.exp(logs[own] + logsumexp(rest))
            expected = slope * np.sqrt(gradient @ res.cov_params().to_numpy() @ gradient)
            assert prediction.posterior_se.iloc[position, own] == pytest.approx(expected, rel=1e-9)


def test_predictions_hold_no_matrix_of_classes_for_each_row():
    y, x = gaussian((3,) * 400, 3)
    res = LDA(y, x).fit(cov_type="nonrobust")
    assert peak_bytes(lambda: res.get_prediction(x.head(16))) < 8 * 400**2 * 4


def test_a_logit_of_many_classes_takes_the_same_maximum_by_iteration(monkeypatch):
    y, x = gaussian((12,) * 60, 3, apart=0.5)
    weights = np.arange(len(y)) % 3 + 1
    iterated = MultinomialLogit(y, x, freq_weights=weights).fit()
    monkeypatch.setattr(logit, "_MANY_CLASSES", 61)
    factored = MultinomialLogit(y, x, freq_weights=weights).fit()
    close(iterated.params, factored.params, 1e-9)
    close(iterated.bse, factored.bse, 1e-9)


@pytest.mark.parametrize("seed", range(40))
def test_the_end_of_a_fit_finds_the_separation_that_linear_programs_do(seed):
    generator = np.random.default_rng(seed)
    classes, predictors = generator.integers(2, 7, size=2)
    codes = np.arange(8 * classes) % classes
    x = generator.standard_normal((len(codes), predictors))
    x += generator.uniform(0, 2) * generator.standard_normal((classes, predictors))[codes]
    if seed % 2:  # ties, and a level that few classes have
        x = np.column_stack([x.round(), generator.random(len(x)) < 0.05])
    rows = np.column_stack([np.ones(len(x)), x[:, x.any(axis=0)]])
    weights = generator.integers(1, 4, len(x)).astype(float)
    beta = logit.newton(rows, codes, classes, weights, 100).beta
    fitted = np.vstack([np.zeros(rows.shape[1]), beta])
    pairs = Pairs(rows, codes, classes)
    decided = certificates.decide(pairs, weights, fitted)
    assert (decided.tied | decided.separated | pairs.is_own).all()
    found = separation.separate(rows, codes, classes, fitted, weights)
    expected = separation.separate(rows, codes, classes)
    assert np.array_equal(found.partly, expected.partly)
    assert np.array_equal(found.completely, expected.completely)
    assert np.array_equal(decided.separated, pairs.margins(expected.direction) > 1e-6)


def test_a_separation_too_large_to_decide_has_no_standard_errors(monkeypatch):
    monkeypatch.setattr(certificates, "_MOST_ROUNDS", 0)
    monkeypatch.setattr(separation, "_MOST_COEFFICIENTS", 5)
    y, x = gaussian(apart=0.3)
    x.loc[y == "a", "x1"] += 50
    with pytest.warns(SeparationWarning, match="cannot tell"):
        res = MultinomialLogit(y, x).fit()
    with quiet():
        assert res.bse.isna().all(axis=None)


@pytest.mark.parametrize("weight", [400_000, 10**11])
def test_large_weights_are_dealt_as_counts(weight):
    y, x = gaussian((40, 35, 25))
    weights = pd.Series(weight + np.arange(100))
    weights[y == "c"] = 1
    res = LDA(y, x, freq_weights=weights, prior="equal").fit()
    assert peak_bytes(lambda: res.kfold(5, repeats=2).summary()) < 20e6
    evaluation = res.kfold(5, repeats=2)
    close(evaluation.confusion().table.sum(axis=1), res.counts)
    close(evaluation.auc, np.mean([run.auc for run in evaluation.runs]))

    sample, split = folds.deal_training(res.model.training, "A test", 5, np.random.default_rng(0))
    copies = pd.crosstab(sample.index, split.fold_of_row, sample.weights, aggfunc="sum").fillna(0)
    close(copies.sum(axis=1), weights)
    assert copies[y == "c"].sum().tolist() == [5] * 5
    run = evaluation.runs[0]
    for fold in range(5):
        rest = LDA(y, x, freq_weights=weights - copies[fold], prior="equal")
        with quiet():
            expected = rest.fit().predict(x[copies[fold] > 0])
        close(run.posterior[split.fold_of_row == fold], expected, 1e-9)


def test_counts_fall_as_shuffled_copies_would(monkeypatch):
    monkeypatch.setattr(folds, "MOST_REPEATED_ROWS", 0)
    y, x = gaussian((6, 5))
    training = LDA(y, x, freq_weights=np.full(11, 4)).training
    generator = np.random.default_rng(0)
    row = np.flatnonzero(y == "a")[0]
    seen = np.zeros(5)
    for _ in range(600):
        sample, split = folds.deal_training(training, "A test", 3, generator)
        assert np.ptp(np.bincount(split.fold_of_row, sample.weights)) == 1
        seen[int(sample.weights[(sample.index == row) & (split.fold_of_row == 0)].sum())] += 1
    assert stats.chisquare(seen, 600 * stats.hypergeom(24, 4, 8).pmf(range(5))).pvalue > 0.01


def test_large_weights_can_be_tuned():
    y, x = gaussian()
    res = LDA(y, x, freq_weights=np.full(len(y), 10**6)).fit(pca=[1, 4])
    # So many copies make every fold the whole sample over again.
    close(res.tuning.loc[4, "error"], LDA(y, x).fit().confusion().error)


def test_work_for_every_copy_of_a_huge_weight_is_refused():
    y, x = gaussian()
    res = LDA(y, x, freq_weights=np.full(len(y), 10**6)).fit()
    with pytest.raises(UnavailableError, match="sum to over 2,000,000"):
        res.permutation_test(9)


def test_predictions_of_very_many_classes_name_the_covariance_that_fits():
    y = np.arange(6000) % 2000
    x = np.random.default_rng(0).normal(size=(6000, 5))
    with quiet():
        with pytest.raises(UnavailableError, match=r'GiB.*cov_type="nonrobust"'):
            LDA(y, x).fit().get_prediction(x[:2])
        frame = LDA(y, x).fit(cov_type="nonrobust").get_prediction(x[:2]).summary_frame()
    assert np.isfinite(frame).all(axis=None)

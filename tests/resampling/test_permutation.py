"""Permutation tests as users meet them."""

import pickle
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron
from ldastats.exceptions import InferenceWarning, InputError, UnavailableError
from ldastats.extend import Classifier, Estimator, Results
from ldastats.resampling.permutation.shuffles import Shuffler, rows_to_permute, stream

quiet = pytest.mark.filterwarnings("ignore::ldastats.exceptions.LDAStatsWarning")


def noise(rows, columns, classes=2, seed=0):
    return np.arange(rows) % classes, np.random.default_rng(seed).normal(size=(rows, columns))


def permuted_classes(res, count):
    return list(Shuffler.of(rows_to_permute(res.fit_record.candidates)).each(stream(0, 0), count))


@dataclass(frozen=True)
class CentroidEstimator(Estimator):
    def fit(self, training):
        codes = range(len(training.classes))
        return np.array([training.x[training.codes == code].mean(axis=0) for code in codes])

    def scorer(self, estimate, prior):
        return lambda block: -((block[:, None] - estimate) ** 2).sum(axis=2)

    def store(self, estimate):
        return {"means": estimate}

    def restore(self, fields, training):
        return fields.array("means", *training.shape)


class Centroids(Classifier):
    estimator_type = CentroidEstimator

    def fit(self):
        return Results(self, self.run(CentroidEstimator()))


def test_iris_has_the_published_statistics(res):
    test = res.permutation_test(99)
    assert test.observed["accuracy"] == res.loo().confusion().accuracy
    # As SAS's PROC CANDISC prints them.
    assert test.observed["wilks"] == pytest.approx(0.02343863, abs=5e-9)
    np.testing.assert_allclose(
        test.pairwise["distance"], [89.86419, 179.38471, 17.20107], atol=5e-6
    )
    assert test.pvalues.to_dict() == {"accuracy": 0.01, "wilks": 0.01}
    assert test.pairwise.index.names == ["class", "other"]
    assert "Leave-one-out" in str(test.summary())


def test_p_values_count_ties_and_holm_steps_down():
    y, x = noise(24, 2, 3)
    x[y == 2] += 1
    test = LDA(y, x).fit().permutation_test(199)
    hits = np.rint(24 * test.null["accuracy"])
    observed_hits = round(24 * test.observed["accuracy"])
    assert (hits == observed_hits).any()
    assert test.pvalues["accuracy"] == (1 + (hits >= observed_hits).sum()) / 200
    assert test.pvalues["wilks"] == (1 + (test.null["wilks"] <= test.observed["wilks"]).sum()) / 200
    pairs = test.pairwise.sort_values("p")
    holm = np.minimum(np.maximum.accumulate(pairs["p"] * [3, 2, 1]), 1)
    np.testing.assert_allclose(pairs["p_holm"], holm)


def test_a_pair_agrees_with_every_permutation_listed():
    y, x = noise(15, 2, 3, seed=3)
    x[y == 1] += 0.7
    x[y == 2] += 50

    def distance(labels):
        means = pd.DataFrame(x).groupby(labels).mean().to_numpy()
        residuals = x - means[labels]
        gap = means[0] - means[1]
        return gap @ np.linalg.solve(residuals.T @ residuals / 12, gap)

    every = []
    for first in combinations(np.flatnonzero(y < 2), 5):
        labels = np.maximum(y, 1)
        labels[list(first)] = 0
        every.append(distance(labels))
    exact = np.mean(np.array(every) >= distance(y) * (1 - 1e-9))
    pair = LDA(y, x).fit().permutation_test(20_000).pairwise.loc[0, 1]
    assert pair["distance"] == pytest.approx(distance(y), rel=1e-12)
    assert abs(pair["p"] - exact) < 4 * np.sqrt(exact * (1 - exact) / 20_000)


@pytest.mark.slow
@quiet
@pytest.mark.parametrize("kind", [Centroids, LeastSquaresClassifier, MultinomialLogit, Perceptron])
def test_every_model_has_it(kind):
    y, x = noise(30, 2)
    res = kind(y, x).fit()
    test = res.permutation_test(3, seed=4, folds=3)
    assert test.observed["accuracy"] == res.kfold(3, seed=4).confusion().accuracy
    linear = LDA(y, x).fit().permutation_test(3, seed=4)
    np.testing.assert_allclose(test.null["wilks"], linear.null["wilks"])
    pd.testing.assert_frame_equal(test.pairwise, linear.pairwise)
    assert "3-fold" in str(test.summary())


def test_workers_do_not_change_the_result():
    res = LDA(*noise(30, 3)).fit(shrinkage=0.3)
    alone, shared = (res.permutation_test(6, folds=3, n_jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(alone.null, shared.null)
    pd.testing.assert_frame_equal(alone.pairwise, shared.pairwise)
    assert not alone.null.equals(res.permutation_test(6, folds=3, seed=1).null)


@quiet
def test_selection_is_redone_for_each_permutation():
    y, x = noise(30, 5, seed=2)
    x[:, 0] += y
    res = LDA(y, x).stepwise().model.fit()
    test = res.permutation_test(8, folds=3)
    assert test.observed["accuracy"] == res.kfold(3).confusion().accuracy
    expected = []
    for labels in permuted_classes(res, 8):
        chosen = res.fit_record.procedure.selection.choose(
            LDA(labels, x).training.source.moments(), res.fit_record.candidates.schema.design
        )
        columns = x[:, chosen]
        within = columns - np.array([columns[labels == k].mean(axis=0) for k in (0, 1)])[labels]
        total = columns - columns.mean(axis=0)
        expected.append(np.linalg.det(within.T @ within) / np.linalg.det(total.T @ total))
    assert 1 in expected
    np.testing.assert_allclose(test.null["wilks"], expected)
    assert len(test.pairwise) == 1


@quiet
def test_tuning_is_redone_for_each_permutation():
    y, x = noise(24, 4)
    res = LDA(y, x).fit(pca=[1, 3])
    test = res.permutation_test(5, folds=2)
    assert test.observed["accuracy"] == res.kfold(2).confusion().accuracy
    refits = [LDA(labels, x).fit(pca=[1, 3]) for labels in permuted_classes(res, 5)]
    chosen = [refit.fit_record.estimator.pca for refit in refits]
    assert set(chosen) == {1, 3}
    expected = [
        LDA(labels, x).fit(pca=count).permutation_test(1).observed["wilks"]
        for labels, count in zip(permuted_classes(res, 5), chosen, strict=True)
    ]
    np.testing.assert_allclose(test.null["wilks"], expected)


@quiet
def test_wide_data_have_distances_only_if_shrunk():
    y, x = noise(20, 40)
    plain = LDA(y, x).fit().permutation_test(3, folds=2)
    assert list(plain.null) == list(plain.pvalues.index) == ["accuracy"]
    assert "Wilks' lambda is not defined" in str(plain.summary())
    with pytest.raises(UnavailableError, match="singular"):
        _ = plain.pairwise
    shrunk = LDA(y, x).fit(shrinkage=0.4).permutation_test(3, folds=2)
    means = np.array([x[y == code].mean(axis=0) for code in (0, 1)])
    pooled = (x - means[y]).T @ (x - means[y]) / 18
    gap = means[0] - means[1]
    expected = gap @ np.linalg.solve(0.6 * pooled + 0.4 * np.diag(np.diag(pooled)), gap)
    assert list(shrunk.null) == ["accuracy"]
    assert shrunk.pairwise["distance"].item() == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("groups", [None, np.arange(32) // 4, np.arange(32) % 16])
def test_weights_are_repeated_rows(groups):
    y, x = noise(32, 2)
    weights = np.random.default_rng(1).integers(1, 4, 32)
    copies = np.repeat(np.arange(32), weights)
    weighted = LDA(y, x, freq_weights=weights, groups=groups).fit()
    repeated = LDA(y[copies], x[copies], groups=None if groups is None else groups[copies]).fit()
    first, second = weighted.permutation_test(20), repeated.permutation_test(20)
    pd.testing.assert_frame_equal(first.null, second.null)
    pd.testing.assert_frame_equal(first.pairwise, second.pairwise)
    assert first.observed["accuracy"] == weighted.loo().confusion().accuracy


@quiet
def test_fractional_weights_need_whole_groups():
    y, x = noise(32, 2)
    weights = np.linspace(0.5, 2, 32)
    with pytest.raises(UnavailableError, match="must be whole"):
        LDA(y, x, freq_weights=weights).fit().permutation_test(3)
    res = LDA(y, x, freq_weights=weights, groups=np.arange(32) % 8).fit()
    test = res.permutation_test(3)
    assert test.observed["accuracy"] == pytest.approx(res.loo().confusion().accuracy)
    assert test.null.notna().all(axis=None)
    assert len(test.pairwise) == 1


def test_groups_restrict_the_permutations():
    y, x = noise(48, 2)
    subject = np.arange(48) % 16
    for labels in permuted_classes(LDA(y, x, groups=subject).fit(), 20):
        table = pd.crosstab(subject, labels)
        assert (table.max(axis=1) == 3).all()
        assert table.sum().tolist() == [24, 24]
    block = np.arange(48) % 5
    drawn = permuted_classes(LDA(y, x, groups=block).fit(), 20)
    assert len(np.unique(drawn, axis=0)) > 10
    for labels in drawn:  # a group's classes change their names together, or not at all
        assert (pd.Series(labels == y).groupby(block).nunique() == 1).all()


def test_few_permutations_are_pointed_out():
    y, x = noise(30, 2)
    x[y == 1] += 1e4
    res = LDA(y, x, groups=np.arange(30) % 6).fit(tol=1e-8)
    with pytest.warns(InferenceWarning, match="only 20 distinct"):
        test = res.permutation_test(400)
    # The observed classes and their swap are 2 of the 20, and must tie despite the rounding.
    ties = sum(len(set(labels[y == 0])) == 1 for labels in permuted_classes(res, 400))
    assert test.pvalues["wilks"] == (1 + ties) / 401
    assert 0.05 < test.pairwise["p"].item() < 0.16
    assert "only 20 distinct" in test.summary().notes[0]


@quiet
def test_a_permutation_that_cannot_be_fitted_is_named_and_counted():
    y, x = noise(30, 2)
    x[:, 0] += 9 * y
    x[:, 1] = np.arange(30) < 4
    res = QDA(y, x).fit()
    failed = [len(set(labels[:4])) == 1 for labels in permuted_classes(res, 40)]
    first = failed.index(True) + 1
    with pytest.warns(InferenceWarning, match=f"In permutation {first}: The covariance of class"):
        test = res.permutation_test(40)
    assert test.null["accuracy"].isna().tolist() == failed
    assert test.pvalues["accuracy"] == (1 + sum(failed)) / 41


def test_it_pickles_without_the_rows(res):
    test = res.permutation_test(19)
    stored = pickle.dumps(test)
    assert b"Training" not in stored
    assert str(pickle.loads(stored).summary()) == str(test.summary())


def test_a_summary_of_many_classes_leaves_the_pairs_until_they_are_read(monkeypatch):
    monkeypatch.setattr("ldastats.resampling.permutation.pairs._MOST_CLASSES_SHOWN", 4)
    test = LDA(*noise(50, 2, classes=5)).fit().permutation_test(9)
    assert "because there are 10 of them" in " ".join(str(test.summary()).split())
    pd.testing.assert_frame_equal(test.pairwise, test.summary().frames["Pairs of classes"])


def test_bad_arguments_and_missing_rows(res):
    for options in ({"permutations": 0}, {"permutations": 9.5}, {"seed": -1}, {"folds": 1}):
        with pytest.raises(InputError, match=next(iter(options))):
            res.permutation_test(**options)
    with pytest.raises(InputError, match="n_jobs"):
        res.permutation_test(n_jobs=0)
    res.remove_data()
    with pytest.raises(UnavailableError, match="needs every training row"):
        res.permutation_test()


def test_the_errors_by_group_are_those_of_mass(reference):
    vowel = pd.read_csv(reference / "data" / "vowel_train.csv")
    for kind, errors in ((LDA, 297), (QDA, 323)):
        res = kind(vowel["y"], vowel.iloc[:, 1:], groups=np.arange(528) // 66).fit()
        assert res.permutation_test(9).observed["accuracy"] == (528 - errors) / 528
    oils = pd.read_csv(reference / "data" / "mayonnaise.csv")
    res = LDA(oils["oil"], oils.iloc[:, 3:], groups=oils["sample"]).fit(pca=15)
    assert res.permutation_test(9).observed["accuracy"] == (162 - 5) / 162


@pytest.mark.parametrize(
    ("groups_by_class", "floor"), [((3, 3), 2 / 20), ((3, 2), 1 / 10), ((2, 2, 2), 6 / 90)]
)
def test_the_least_p_value_allows_for_classes_that_swap_names(groups_by_class, floor):
    y = np.repeat(np.arange(len(groups_by_class)), groups_by_class).repeat(5)
    x = np.random.default_rng(0).standard_normal((len(y), 2)) + 50 * np.eye(3)[y, :2]
    with pytest.warns(InferenceWarning, match=f"much below {floor:.2g},"):
        test = LDA(y, x, groups=np.arange(len(y)) // 5).fit().permutation_test(999)
    assert test.pvalues["wilks"] == pytest.approx(floor, abs=0.03)

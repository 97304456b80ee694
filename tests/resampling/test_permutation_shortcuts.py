"""Every shortcut of the permutation tests gives what plain refitting gives."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA
from ldastats.fitting.procedure import Procedure
from ldastats.models.lda.estimator import LinearEstimator
from ldastats.resampling.permutation import accuracy, pairs, running
from ldastats.resampling.permutation.shuffles import Shuffler, rows_to_permute, stream

pytestmark = pytest.mark.filterwarnings("ignore::ldastats.exceptions.LDAStatsWarning")

DRAWN = 8
SHAPES = ["plain", "offset", "units", "collinear", "constant", "discrete", "rare", "far", "outlier"]


def random_case(seed, shape, grouping):
    rng = np.random.default_rng(seed)
    classes = int(rng.integers(2, 5))
    subject = np.repeat(np.arange(4 * classes), rng.integers(4, 8, 4 * classes))
    y = subject % classes if grouping == "whole" else rng.permutation(len(subject)) % classes
    x = rng.normal(size=(len(y), 4)) + 0.4 * rng.normal(size=(classes, 4))[y]
    if shape == "offset":
        x += 1e7
    elif shape == "units":
        x *= [1e-6, 1, 1e3, 1e6]
    elif shape == "collinear":
        x[:, 3] = x[:, 0] - 2 * x[:, 1]
    elif shape == "constant":
        x[:, 1] = 0.1
    elif shape == "discrete":
        x = rng.integers(3, size=x.shape).astype(float)
    elif shape == "rare":
        x[:, 2] = np.arange(len(y)) == 3
    elif shape == "far":
        x[y == 0] += 1e5
    elif shape == "outlier":
        x[5] *= 1e3
    prior = [None, "equal", rng.dirichlet(np.full(classes, 20))][seed % 3]
    return y, x, {"prior": prior, "groups": None if grouping == "none" else subject}


def permuted_classes(res, seed, count):
    sample = rows_to_permute(res.fit_record.candidates)
    return list(Shuffler.of(sample).each(stream(seed, 0), count))


def plain_accuracy(kind, y, x, prior, groups, **options):
    prior = np.bincount(y) / len(y) if prior is None else prior
    units = np.arange(len(y)) if groups is None else groups
    hits = 0
    for unit in np.unique(units):
        out = units == unit
        fit = kind(y[~out], x[~out], prior=prior).fit(**options)
        hits += (fit.predict(x[out], "class") == y[out]).sum()
    return hits / len(y)


def plain_wilks(y, x):
    residuals = x - pd.DataFrame(x).groupby(y).transform("mean").to_numpy()
    return np.linalg.det(np.cov(residuals.T)) / np.linalg.det(np.cov(x.T))


def forbid_refits(monkeypatch):
    def refuse(*arguments):
        raise AssertionError("The shortcut was not taken.")

    monkeypatch.setattr(running, "in_parallel", refuse)
    monkeypatch.setattr(pairs, "in_parallel", refuse)


@pytest.mark.slow
@pytest.mark.parametrize("grouping", ["none", "whole", "within"])
@pytest.mark.parametrize("pca", [None, 2])
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_batches_equal_a_loop_of_fits(kind, pca, grouping, monkeypatch):
    y, x, given = random_case(3, "plain", grouping)
    res = kind(y, x, **given).fit(pca=pca)
    forbid_refits(monkeypatch)
    test = res.permutation_test(2, seed=5)
    columns = x if pca is None else x @ np.linalg.eigh(np.cov(x.T))[1][:, -pca:]
    expected = [
        [plain_accuracy(kind, labels, x, **given, pca=pca), plain_wilks(labels, columns)]
        for labels in [y, *permuted_classes(res, 5, 2)]
    ]
    np.testing.assert_allclose([test.observed, *test.null.to_numpy()], expected, rtol=1e-10)


def assert_same_without_shortcuts(res, monkeypatch, drawn=DRAWN, folds=None):
    quick = res.permutation_test(drawn, seed=1, folds=folds)
    quick_pairs = quick.pairwise
    monkeypatch.setattr(running, "_fill_by_shortcuts", lambda *arguments: None)
    monkeypatch.setattr(pairs.PairTests, "has_shortcut", False)
    slow = res.permutation_test(drawn, seed=1, folds=folds)
    np.testing.assert_allclose(quick.null, slow.null, rtol=1e-9)
    pd.testing.assert_series_equal(quick.pvalues, slow.pvalues)
    pd.testing.assert_frame_equal(quick_pairs, slow.pairwise)


@pytest.mark.slow
@pytest.mark.parametrize("grouping", ["none", "whole", "within"])
@pytest.mark.parametrize(("seed", "shape"), list(enumerate(SHAPES)))
def test_linear_shortcuts_on_hard_data(seed, shape, grouping, monkeypatch):
    y, x, given = random_case(seed, shape, grouping)
    res = LDA(y, x, **given).fit(method=["moment", "mle"][seed % 2])
    assert_same_without_shortcuts(res, monkeypatch)


@pytest.mark.parametrize(
    ("places", "grouping"), [(9, "whole"), (9, "none"), (7, "within"), (5, "whole"), (4, "none")]
)
def test_a_column_that_is_derived_and_rounded(places, grouping, monkeypatch):
    y, x, given = random_case(places, "plain", grouping)
    x[:, 3] = (x[:, 0] + x[:, 1] / 3).round(places)
    res = LDA(y, x, **given).fit()
    with monkeypatch.context() as patch:
        if places > 6:
            forbid_refits(patch)
        quick = res.permutation_test(DRAWN)
    monkeypatch.setattr(running, "_fill_by_shortcuts", lambda *arguments: None)
    slow = res.permutation_test(DRAWN)
    pd.testing.assert_series_equal(quick.pvalues, slow.pvalues)
    np.testing.assert_allclose(quick.null["accuracy"], slow.null["accuracy"], rtol=1e-12)
    np.testing.assert_allclose(quick.null["wilks"], slow.null["wilks"], rtol=10.0**-places)


@pytest.mark.parametrize("grouping", ["none", "whole", "within"])
@pytest.mark.parametrize("shape", ["plain", "offset", "units", "constant", "discrete", "far"])
def test_quadratic_shortcuts_on_hard_data(shape, grouping, monkeypatch):
    seed = 20 + SHAPES.index(shape)
    y, x, given = random_case(seed, shape, grouping)
    res = QDA(y, x, **given).fit(method=["moment", "mle"][seed % 2])
    assert_same_without_shortcuts(res, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"pca": 3}, {"pca": 0.3, "pca_scale": True}])
@pytest.mark.parametrize("grouping", ["whole", "within"])
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_components_of_wide_data(kind, grouping, options, monkeypatch):
    y, x, given = random_case(40, "plain", grouping)
    rng = np.random.default_rng(0)
    wide = x @ rng.normal(size=(4, 120)) + rng.normal(size=(len(y), 120))
    assert_same_without_shortcuts(kind(y, wide, **given).fit(**options), monkeypatch, 6)


@pytest.mark.parametrize("grouping", ["none", "whole", "within"])
@pytest.mark.parametrize(
    ("kind", "shape"), [(QDA, "plain"), (LDA, "plain"), (LDA, "collinear"), (LDA, "rare")]
)
def test_folds_that_are_dealt_afresh(kind, shape, grouping, monkeypatch):
    y, x, given = random_case(50 + len(grouping), shape, grouping)
    res = kind(y, x, **given).fit()
    if shape != "rare":
        with monkeypatch.context() as patch:
            forbid_refits(patch)
            res.permutation_test(DRAWN, folds=4)
    assert_same_without_shortcuts(res, monkeypatch, folds=4)


def test_ties_go_to_the_first_class(monkeypatch):
    y = np.arange(24) % 2
    x = (np.arange(24) % 3 == 0).astype(float)[:, None]
    res = LDA(y, x, groups=np.arange(24) // 4, prior="equal").fit()
    assert_same_without_shortcuts(res, monkeypatch, 40)


def test_a_lone_row_and_a_prior_of_zero(monkeypatch):
    y, x, _ = random_case(0, "plain", "none")
    y = y % 3
    y[0] = 3
    res = LDA(y, x, prior=[0.5, 0.3, 0, 0.2]).fit()
    with monkeypatch.context() as patch:
        forbid_refits(patch)
        assert res.permutation_test(DRAWN).observed["accuracy"] == res.loo().confusion().accuracy
    assert_same_without_shortcuts(res, monkeypatch)


def test_unknown_options_and_steps_are_refitted(res):
    @dataclass(frozen=True)
    class WithStep(Procedure):
        step: int = 1

    class Outside(LinearEstimator):
        pass

    training = res.fit_record.training
    validation = accuracy.Scheme("row", 150)
    others = [Outside(), LinearEstimator(shrinkage=0.1), LinearEstimator(method="t")]
    for procedure in [WithStep(LinearEstimator()), *map(Procedure, others)]:
        assert accuracy.accuracy_shortcut(procedure, training, validation, 0) is None
    assert accuracy.accuracy_shortcut(Procedure(LinearEstimator()), training, validation, 0)


@pytest.mark.parametrize("grouping", ["none", "whole", "within"])
def test_the_size_of_a_batch_does_not_change_the_permutations(grouping):
    y, x, given = random_case(1, "plain", grouping)
    shuffler = Shuffler.of(rows_to_permute(LDA(y, x, **given).training))
    singly, together = (np.vstack(list(shuffler.batches(stream(0), 9, size))) for size in (1, 4))
    np.testing.assert_array_equal(singly, together)

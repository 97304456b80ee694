"""PCA before LDA and QDA, against the same models fitted to scores that are made here."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ldastats
from ldastats import LDA, QDA
from ldastats.exceptions import InferenceWarning, InputError, RankWarning, UnavailableError
from ldastats.sklearn import LDAClassifier, QDAClassifier

MODELS = pytest.mark.parametrize("model", [LDA, QDA])


def data(rows=60, columns=90, seed=0):
    generator = np.random.default_rng(seed)
    y = np.arange(rows) % 3
    x = generator.normal(size=(rows, columns)) + 0.3 * generator.normal(size=(3, columns))[y]
    return y, x * generator.uniform(0.5, 3, columns) + 10


def projection(x, count, scaled=False):
    scale = x.std(axis=0, ddof=1) if scaled else np.ones(x.shape[1])
    directions = np.linalg.svd((x - x.mean(axis=0)) / scale, full_matrices=False)[2]
    return directions[:count].T / scale[:, None]


def close(ours, expected):
    assert_allclose(np.asarray(ours), np.asarray(expected), rtol=1e-9, atol=1e-10)


@MODELS
@pytest.mark.parametrize("columns", [8, 90])
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("method", ["plug-in", "predictive", "debiased", "bayes", "unbiased"])
def test_every_rule_is_that_of_the_scores(model, columns, scaled, method):
    y, x = data(columns=columns)
    new = data(columns=columns, seed=1)[1]
    basis = projection(x, 5, scaled)
    res = model(y, x).fit(pca=5, pca_scale=scaled)
    expected = model(y, x @ basis).fit().predict(new @ basis, "log_posterior", method=method)
    close(res.predict(new, "log_posterior", method=method), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LDA, {"shrinkage": 0.3}),
        (LDA, {"shrinkage": "auto"}),
        (LDA, {"method": "mle"}),
        (QDA, {"shrinkage": "auto"}),
        (QDA, {"shrinkage": 0.2, "pooling": 0.4}),
        (QDA, {"pooling": 0.4}),
    ],
)
def test_other_options_act_on_the_components(model, options, tmp_path):
    y, x = data()
    basis = projection(x, 7)
    res = model(y, x).fit(pca=7, **options)
    expected = model(y, x @ basis).fit(**options)
    close(res.predict(x), expected.predict(x @ basis))
    close(res.shrinkage, expected.shrinkage)
    res.save(tmp_path / "model.json")
    for copy in (ldastats.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(res))):
        assert copy.predict(x).equals(res.predict(x))
        assert copy.pca_loadings.equals(res.pca_loadings)
        assert str(copy.summary(full=True)) == str(res.summary(full=True))


@pytest.mark.parametrize("method", ["moment", "mle"])
def test_coefficients_are_in_the_original_variables(method):
    y, x = data()
    basis = projection(x, 6, scaled=True)
    res = LDA(y, x, prior=[0.2, 0.3, 0.5]).fit(pca=6, pca_scale=True, method=method)
    plain = LDA(y, x @ basis, prior=[0.2, 0.3, 0.5]).fit(method=method)
    close(res.scaling, basis @ plain.scaling.to_numpy())
    close(res.svd, plain.svd)
    close(res.means, pd.DataFrame(x).groupby(y).mean())
    close(res.predict(x, "scores", dimen=1), plain.predict(x @ basis, "scores", dimen=1))
    for name in ("params", "classification_functions", "canonical_coefficients"):
        expected = getattr(plain, name).to_numpy()
        close(getattr(res, name), np.vstack([expected[0], basis @ expected[1:]]))
    close(res.centroids, plain.centroids)
    close(res.canonical_correlations["r"], plain.canonical_correlations["r"])
    scores = x @ res.canonical_coefficients.to_numpy()[1:]
    close(res.structure("total"), np.corrcoef(x.T, scores.T)[:-2, -2:])


@MODELS
@pytest.mark.parametrize("columns", [8, 90])
def test_a_share_keeps_the_fewest_components_that_reach_it(model, columns):
    y, x = data(columns=columns)
    variances = np.linalg.eigvalsh(np.cov(x.T))[::-1]
    cumulative = variances.cumsum() / variances.sum()
    assert model(y, x).fit(pca=cumulative[3] + 1e-6).pca == 5
    res = model(y, x).fit(pca=cumulative[3])
    assert res.pca == 4
    close(res.pca_variance["variance"], variances[:4])
    close(res.pca_variance["cumulative"], cumulative[:4])
    close(res.pca_loadings.abs(), np.abs(projection(x, 4)))


@MODELS
def test_weights_and_chunks_are_repeated_rows(model):
    y, x = data(columns=12)
    weights = np.arange(len(y)) % 4 + 1
    y_all, x_all = y.repeat(weights), x.repeat(weights, axis=0)
    options = {"pca": np.int64(4), "pca_scale": True}
    expected = model(y_all, x_all).fit(**options).predict(x)
    close(model(y, x, freq_weights=weights).fit(**options).predict(x), expected)
    chunks = [(y_all[:70], x_all[:70]), (y_all[70:], x_all[70:])]
    close(model.from_chunks(chunks).fit(**options).predict(x), expected)


@MODELS
@pytest.mark.parametrize("pca", [4, 0.4])
def test_leave_one_out_redoes_the_pca(model, pca):
    y, x = data(36, 40)
    options = {"pca": pca, "pca_scale": True}
    expected = [
        model(np.delete(y, row), np.delete(x, row, 0), prior="equal")
        .fit(**options)
        .predict(x[[row]])
        for row in range(len(y))
    ]
    close(model(y, x).fit(**options).loo().posterior, np.vstack(expected))


@MODELS
def test_constant_collinear_and_class_constant_columns_need_no_warning(model):
    y, x = data(columns=8)
    x = np.column_stack([x, np.full(len(y), 0.1), x[:, 0] + x[:, 1], y == 1])
    basis = projection(x, 5)
    close(model(y, x).fit(pca=5).predict(x), model(y, x @ basis).fit().predict(x @ basis))
    with pytest.warns(RankWarning, match="cannot be scaled"):
        res = model(y, x).fit(pca=5, pca_scale=True)
    varying = np.delete(x, 8, axis=1)
    close(res.predict(x), model(y, varying).fit(pca=5, pca_scale=True).predict(varying))
    with pytest.raises(InputError, match="rank of the predictors, which is 9"):
        model(y, x).fit(pca=10)


def test_rounding_of_large_values_is_no_component():
    y, x = data(columns=3)
    x = np.column_stack([x, x[:, 0] - x[:, 1]]) + 1e9
    with pytest.raises(InputError, match="rank of the predictors, which is 3"):
        LDA(y, x).fit(pca=4)


def test_a_tie_at_the_cut_is_refused():
    x = np.tile(np.vstack([np.eye(3), -np.eye(3)]), (3, 1))
    with pytest.raises(InputError, match="same variance"):
        LDA(np.arange(18) < 8, x).fit(pca=2)


@MODELS
@pytest.mark.parametrize("pca", [True, 0, -1, 1.0, 0.0, 2.5, np.nan, "3"])
def test_what_is_no_count_or_share_is_refused(model, pca):
    with pytest.raises(InputError, match="share of the variance"):
        model(*data()).fit(pca=pca)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LDA, {"pca": 60}, "which is 59"),
        (LDA, {"pca": 58}, "at most 57"),
        (LDA, {"pca": 0.99999}, "at most 57"),
        (QDA, {"pca": 20}, "more than the 20 components"),
        (LDA, {"pca_scale": True}, "applies only with"),
        (QDA, {"pca": 2, "pca_scale": "no"}, "True or False"),
        (QDA, {"pca": 2, "method": "t"}, "outliers"),
    ],
)
def test_impossible_fits_are_refused(model, options, message):
    with pytest.raises(InputError, match=message):
        model(*data()).fit(**options)


def test_what_has_no_meaning_says_so():
    res = LDA(*data()).fit(pca=5)
    for name in ("pooled_cov", "removal_tests", "casewise", "box_m", "normality_tests"):
        with pytest.raises(UnavailableError, match="component"):
            getattr(res, name)
    with pytest.warns(InferenceWarning, match=r"bootstrap\(\).*permutation_test\(\)"):
        assert res.bse.isna().all(axis=None)
    for name in ("multivariate_tests", "dimension_tests", "pairwise_tests"):
        with pytest.warns(InferenceWarning):
            assert getattr(res, name)["p"].isna().all()
    assert not hasattr(QDA(*data()).fit(pca=5), "covariances")
    plain = LDA(*data(columns=4)).fit()
    assert plain.pca is None
    assert not hasattr(plain, "pca_loadings")


@MODELS
def test_wide_data_need_no_square_matrix(model):
    y, x = data(30, 5000)
    tracemalloc.start()
    scaling = model(y, x).fit(pca=4).scaling
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(scaling) % 5000 == 0
    assert peak < 20 * x.nbytes


@pytest.mark.parametrize(("adapter", "model"), [(LDAClassifier, LDA), (QDAClassifier, QDA)])
def test_the_adapters_take_pca(adapter, model):
    y, x = data()
    expected = model(y, x).fit(pca=5, pca_scale=True).predict(x)
    close(adapter(pca=5, pca_scale=True).fit(x, y).predict_proba(x), expected)
    in_parts = adapter(pca=5, pca_scale=True).partial_fit(x[:9], y[:9]).partial_fit(x[9:], y[9:])
    close(in_parts.predict_proba(x), expected)

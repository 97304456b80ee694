"""LDA's estimates and predictions, against the definitions."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax
from sklearn.covariance import ledoit_wolf_shrinkage
from statsmodels.base.model import Model

from ldastats import LDA
from ldastats.exceptions import DataWarning, InputError, RankWarning
from tests.support import (
    close,
    gaussian,
    gaussian_posteriors,
    quiet,
    refitted,
    textbook,
    textbook_params,
)

PRIOR = [0.5, 0.2, 0.3]


@pytest.mark.parametrize("sizes", [(20, 45), (20, 30, 25), (40_000, 30_000, 20_000), (1500,) * 40])
@pytest.mark.parametrize("layout", ["frame", "rows", "columns"])
def test_estimates_follow_the_definitions(sizes, layout):
    y, x = gaussian(sizes, 5)
    given = {
        "frame": x,
        "rows": np.ascontiguousarray(x),
        "columns": pd.concat([x[c].copy() for c in x], axis=1),
    }[layout]
    res, (counts, means, cov) = LDA(y, given).fit(), textbook(y, x)
    close(res.counts, counts)
    close(res.means, means)
    close(res.pooled_cov, cov)
    close(res.params, textbook_params(y, x))
    close(res.predict(x[:50]), gaussian_posteriors(x[:50], means, [cov] * len(sizes), counts))
    functions = res.classification_functions.to_numpy()
    close(softmax(functions[0] + x[:50].to_numpy() @ functions[1:], axis=1), res.predict(x[:50]))


def test_it_is_a_statsmodels_model_with_labelled_results():
    y, x = gaussian((20, 30), 2)
    res = LDA(y.to_numpy(), x.to_numpy()).fit()
    assert isinstance(res.model, Model) and res.model.exog_names == ["x1", "x2"]
    assert (res.nobs, res.df_resid, res.rank, list(res.classes)) == (50, 48, 2, ["a", "b"])
    for table in (res.params, res.bse, res.tvalues, res.pvalues):
        assert (list(table.index), list(table.columns)) == (["const", "x1", "x2"], ["b"])
    assert list(res.conf_int().index) == [("b", "const"), ("b", "x1"), ("b", "x2")]
    assert list(res.scaling.columns) == ["LD1"]
    close(res.model.exog, x)


def test_priors_by_label_at_fit_and_at_predict():
    y, x = gaussian()
    res = LDA(y, x, prior={"c": 0.3, "a": 0.5, "b": 0.2}).fit()
    close(res.params, textbook_params(y, x, PRIOR))
    close(LDA(y, x).fit().predict(prior=pd.Series([0.3, 0.2, 0.5], list("cba"))), res.predict())
    close(PRIOR @ res.predict(res.means, "scores"), [0, 0])
    with pytest.warns(DataWarning, match="'b' has prior 0"):
        never = LDA(y, x, prior=[0.5, 0, 0.5]).fit()
    assert not never.predict()["b"].any()
    close(never.predict(prior=PRIOR), res.predict())


def test_the_sign_rule_and_the_baseline():
    y, x = gaussian()
    res = LDA(y, x).fit(baseline="c")
    assert (res.predict(res.means, "scores").iloc[0] < 0).all()
    close(LDA(y[::-1], x[::-1]).fit().scaling, res.scaling)
    posterior = res.predict()
    close(res.predict(which="log_odds"), np.log(posterior[["a", "b"]].div(posterior["c"], axis=0)))
    close(res.params["a"], -LDA(y, x).fit().params["c"])


def test_weights_are_repeated_rows():
    y, x = gaussian()
    weights = np.arange(len(y)) % 4
    copies = np.repeat(np.arange(len(y)), weights)
    for options in ({}, {"method": "mle"}, {"cov_type": "jackknife"}):
        a = LDA(y, x, freq_weights=weights).fit(**options)
        b = LDA(y[copies], x.loc[copies]).fit(**options)
        for name in ("params", "bse", "scaling", "box_m", "normality_tests"):
            close(getattr(a, name), getattr(b, name))
        close(a.loo().confusion().table, b.loo().confusion().table)
        close(a.loo().auc, b.loo().auc)
        close(a.kfold(5).posterior, b.kfold(5).posterior)


@pytest.mark.parametrize("options", [{}, {"method": "mle"}, {"shrinkage": 0.3}])
def test_leave_one_out_equals_refitting(options):
    y, x = gaussian((8, 12, 10))
    close(
        LDA(y, x, prior=PRIOR).fit(**options).loo().posterior, refitted(LDA, y, x, PRIOR, **options)
    )


def test_the_textbook_rules():
    y, x = gaussian((6, 14, 9), 3)
    res, (counts, means, cov) = LDA(y, x).fit(), textbook(y, x)
    df = 29 - 3
    densities = [
        stats.multivariate_t(m, cov * df / (df - 2) * (1 + 1 / n), df - 2).logpdf(x)
        for m, n in zip(means, counts, strict=True)
    ]
    close(res.predict(method="bayes"), softmax(np.log(counts) + np.array(densities).T, axis=1))
    gaps = x.to_numpy()[:, None] - means
    squared = np.einsum("ikj,jl,ikl->ik", gaps, np.linalg.inv(cov), gaps)
    close(
        res.predict(method="unbiased"),
        softmax(np.log(counts) - (df - 4) / df * squared / 2 + 1.5 / counts, axis=1),
    )


@pytest.mark.parametrize("p", [4, 60])
def test_shrinkage_against_scikit_learn_and_in_any_units(p):
    y, x = gaussian((12, 15, 10), p)
    counts, means, cov = textbook(y, x)
    residuals = x - x.groupby(y).transform("mean")
    amount = ledoit_wolf_shrinkage(residuals / residuals.std(ddof=0), assume_centered=True)
    shrunk = (1 - amount) * cov + amount * np.diag(np.diag(cov))
    res = LDA(y, x).fit(shrinkage="auto")
    close(res.shrinkage, amount)
    close(res.pooled_cov, shrunk)
    close(res.predict(), gaussian_posteriors(x, means, [shrunk] * 3, counts))
    close(res.scaling.T @ shrunk @ res.scaling.to_numpy(), np.eye(2))
    close(LDA(y, x * np.logspace(-6, 6, p)).fit(shrinkage="auto").predict(), res.predict())


def test_predict_matches_columns_by_name_and_keeps_the_index(iris, res):
    rows = iris.iloc[[120, 3, 70], ::-1].set_axis(list("pqr"))
    expected = res.predict().iloc[[120, 3, 70]].set_axis(list("pqr"))
    pd.testing.assert_frame_equal(res.predict(rows), expected)
    assert res.predict(rows, "class").to_dict() == {
        "p": "virginica",
        "q": "setosa",
        "r": "virginica",
    }
    close(res.predict(iris.iloc[70]), expected[2:])
    close(res.predict(iris.iloc[70, :4].to_numpy(float)), expected[2:])
    assert res.predict(rows[:0]).shape == (0, 3)
    with pytest.raises(InputError, match=r"no column 'Sepal\.Width'"):
        res.predict(rows.drop(columns="Sepal.Width"))


@pytest.mark.parametrize("which", ["posterior", "log_posterior", "class", "log_odds", "scores"])
def test_a_missing_value_loses_only_its_row_and_inf_is_an_error(which):
    y, x = gaussian()
    res = LDA(y, x).fit()
    x.loc[2, "x3"] = np.nan
    assert pd.DataFrame(res.predict(x[:4], which)).isna().all(axis=1).tolist() == [
        False,
        False,
        True,
        False,
    ]
    for value in (np.inf, -np.inf):
        x.loc[2, "x3"] = value
        with pytest.raises(InputError, match=r"'x3' is infinite.*row 3"):
            res.predict(x, which)


def test_log_posteriors_do_not_saturate(res):
    far = res.means.iloc[:1] * [1, 30, 1, 1]
    logs = res.predict(far, "log_posterior").to_numpy()[0]
    functions = res.classification_functions.to_numpy()
    scores = functions[0] + far.to_numpy()[0] @ functions[1:]
    assert logs[1] < -1000
    close(logs, scores - scores[0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "svd"}, "'moment', 'mle'"),
        ({"nu": 4}, 'method="t"'),
        ({"method": "t", "nu": 2}, "above 2"),
        ({"tol": 0}, "tol"),
        ({"shrinkage": 2}, "from 0 to 1"),
        ({"baseline": "rose"}, "'rose' is not a class"),
    ],
)
def test_bad_options_are_refused(res, options, message):
    with pytest.raises(InputError, match=message):
        res.model.fit(**options)


def test_misspelt_and_unusable_options_are_refused(res, iris):
    for call in (
        lambda: res.model.fit(metod="mle"),
        lambda: res.predict(priors="equal"),
        lambda: LDA(iris, iris, weights=1),
    ):
        with pytest.raises(TypeError):
            call()
    with pytest.raises(InputError, match="2 axes"):
        res.predict(dimen=3)


def test_very_wide_data_never_need_a_square_matrix():
    y, x = np.arange(30) % 3, np.random.default_rng(0).standard_normal((30, 20_000))
    with pytest.warns(RankWarning, match="shrinkage"):
        res = LDA(y, x).fit()
    assert res.rank == 27
    scores = res.predict(which="scores")
    close(textbook(y, scores)[2], np.eye(2), 1e-9)
    with pytest.raises(InputError, match="GiB"), quiet():
        res.pooled_cov  # noqa: B018

"""Distances, typicalities, and scoring a row from the measurements that it has."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import ldastats
from ldastats import LDA, QDA, MultinomialLogit
from ldastats.exceptions import InferenceWarning, InputError, UnavailableError
from tests.support import close

BOTH = pytest.mark.parametrize("model", [LDA, QDA])


def draw(sizes=(8, 12, 15), seed=0):
    generator = np.random.default_rng(seed)
    y = pd.Series(np.repeat(list("abc")[: len(sizes)], sizes), name="y")
    mixing = np.eye(4) + 0.4
    x = generator.normal(size=(len(y), 4)) @ mixing + pd.factorize(y)[0][:, None] * [1, 0, -1, 2]
    return y, pd.DataFrame(x, columns=list("pqrs"))


def with_gaps(seed=1):
    x = draw(seed=seed)[1]
    gaps = np.random.default_rng(seed).random(x.shape) < 0.35
    return x.mask(gaps).dropna(how="all")


def textbook(model, y, x, rows):
    """Squared distances and their p-values, from covariance matrices."""
    classes = dict(list(x.groupby(y)))
    pooled_df = len(x) - len(classes)
    residuals = (x - x.groupby(y).transform("mean")).to_numpy()
    p = x.shape[1]
    distances, pvalues = {}, {}
    for label, members in classes.items():
        n = len(members)
        df = pooled_df if model is LDA else n - 1
        covariance = residuals.T @ residuals / df if model is LDA else members.cov().to_numpy()
        gaps = (rows - members.mean()).to_numpy()
        distances[label] = (gaps * np.linalg.solve(covariance, gaps.T).T).sum(axis=1)
        statistic = n / (n + 1) * distances[label] * (df - p + 1) / (df * p)
        pvalues[label] = stats.f.sf(statistic, p, df - p + 1)
    return pd.DataFrame(distances, rows.index), pd.DataFrame(pvalues, rows.index)


@BOTH
@pytest.mark.parametrize("method", ["moment", "mle"])
def test_distances_and_typicalities_are_the_textbook_ones(model, method, tmp_path):
    y, x = draw()
    weights = np.arange(len(y)) % 3 + 1
    copies = y.index.repeat(weights)
    rows = draw(seed=1)[1]
    expected = textbook(
        model, y[copies].reset_index(drop=True), x.loc[copies].reset_index(drop=True), rows
    )
    res = model(y, x, freq_weights=weights, prior=[0.6, 0.3, 0.1]).fit(method=method)
    res.save(tmp_path / "model.json")
    chunks = [(y[start::2], x[start::2], weights[start::2]) for start in (0, 1)]
    from_chunks = model.from_chunks(chunks).fit(method=method)
    for fitted in (res, ldastats.load(tmp_path / "model.json"), from_chunks):
        pd.testing.assert_frame_equal(fitted.predict(rows, "distance"), expected[0], rtol=1e-10)
        np.testing.assert_allclose(fitted.predict(rows, "typicality"), expected[1], rtol=1e-10)


@pytest.mark.slow
@BOTH
def test_typicalities_of_true_members_are_uniform(model):
    new, left_out = [], []
    for seed in range(400):
        y, x = draw((11, 10), seed)
        res = model(y[1:], x[1:]).fit()
        new.append(res.predict(x[:1], "typicality").loc[0, "a"])
        left_out.append(res.predict(which="typicality").loc[20, "b"])
    assert stats.kstest(new, "uniform").pvalue > 0.01
    assert stats.kstest(left_out, "uniform").pvalue > 0.01


@BOTH
@pytest.mark.parametrize("slip", [0, 1e5])
def test_a_training_row_is_left_out(model, slip):
    y, x = draw()
    x.loc[3, "q"] += slip
    weights = np.arange(len(y)) % 3 + 1
    copies = y.index.repeat(weights)
    expected = []
    for row in y.index:
        others = copies.delete(copies.tolist().index(row))
        training = y[others].reset_index(drop=True), x.loc[others].reset_index(drop=True)
        expected.append(textbook(model, *training, x.loc[[row]])[1])
    res = model(y, x, freq_weights=weights).fit(method="mle")
    np.testing.assert_allclose(res.predict(which="typicality"), pd.concat(expected), rtol=1e-8)


def test_a_lone_row_has_no_typicality_of_its_own_class():
    y, x = draw((8, 12, 1))
    with pytest.warns(InferenceWarning, match="missing for 1 row"):
        lone = LDA(y, x).fit().predict(which="typicality").loc[[20]]
    close(lone[["a", "b"]], textbook(LDA, y[:20], x[:20], x[20:])[1])
    assert lone["c"].isna().all()


def test_a_class_that_cannot_spare_a_row_leaves_the_other_typicalities():
    y, x = draw((5, 12))
    with pytest.warns(InferenceWarning, match="missing for 5 rows"):
        small = QDA(y, x).fit().predict(which="typicality")[:5]
    assert small["a"].isna().all()
    close(small["b"], textbook(QDA, y, x, x[:5])[1]["b"])


def test_a_redundant_column_adds_no_degree_of_freedom():
    y, x = draw()
    rows = draw(seed=1)[1]
    with pytest.warns(ldastats.exceptions.RankWarning):
        res = LDA(y, x.assign(t=x.p + x.q)).fit()
    expected = textbook(LDA, y, x, rows)[1]
    rows["t"] = rows.p + rows.q
    close(res.predict(rows, "typicality"), expected)
    close(res.predict(rows.drop(columns="p"), "typicality", missing="marginalize"), expected)


@BOTH
@pytest.mark.parametrize(
    ("options", "cause"),
    [({"shrinkage": 0.2}, "shrinkage"), ({"pca": 2}, "PCA"), ({"method": "t"}, "robust")],
)
def test_other_fits_have_distances_but_no_typicality(model, options, cause):
    y, x = draw()
    res = model(y, x).fit(**options)
    for request in ({"which": "typicality"}, {"which": "class", "min_typicality": 0.05}):
        with pytest.raises(UnavailableError, match=f"no exact typicality.*{cause}"):
            res.predict(x, **request)
    # What is left of a log posterior is its class's constant plus its row's.
    rest = (res.predict(x, "log_posterior") + res.predict(x, "distance") / 2).to_numpy()
    close(rest - rest[:, :1], np.tile(rest[0] - rest[0, 0], (len(x), 1)))


@pytest.mark.filterwarnings("ignore:These predictors were chosen")
def test_selection_groups_pooling_and_axes_have_no_typicality(tmp_path):
    y, x = draw()
    fits = {
        "selected": LDA(y, x).stepwise().model.fit(),
        "groups": LDA(y, x, groups=np.arange(len(y)) // 2).fit(),
        "pooling": QDA(y, x).fit(pooling=0.5),
        "only LDA and QDA": MultinomialLogit(y, x[["q"]]).fit(),
    }
    for cause, res in fits.items():
        res.save(tmp_path / "model.json")
        for fitted in (res, ldastats.load(tmp_path / "model.json")):
            with pytest.raises(UnavailableError, match=cause):
                fitted.predict(x, "typicality")
    res = LDA(y, x).fit()
    with pytest.raises(UnavailableError, match="dimen"):
        res.predict(x, "typicality", dimen=1)
    scores = res.predict(x, "scores")["LD1"]
    expected = np.subtract.outer(scores.to_numpy(), scores.groupby(y).mean().to_numpy()) ** 2
    close(res.predict(x, "distance", dimen=1), expected)


@pytest.mark.filterwarnings("ignore::ldastats.exceptions.LDAStatsWarning")
def test_a_wide_fit_has_typicalities_only_for_a_case_with_few_measurements():
    y, x = draw((3, 2))
    res = LDA(y, x).fit()
    with pytest.raises(UnavailableError, match="too few"):
        res.predict(x, "typicality")
    few = x[["p", "s"]]
    close(res.predict(few, "typicality", missing="marginalize"), textbook(LDA, y, few, few)[1])


@BOTH
def test_a_row_atypical_of_every_class_gets_none(model):
    y, x = draw()
    res = model(y, x).fit()
    rows = 2 * with_gaps()
    for exog, missing in ((rows, "marginalize"), (rows, "propagate"), (None, "propagate")):
        is_atypical = res.predict(exog, "rank_typicality", missing=missing).max(axis=1) < 0.2
        assert 0 < is_atypical.sum() < len(is_atypical)
        expected = res.predict(exog, "class", missing=missing).mask(is_atypical)
        assert res.predict(exog, "class", min_typicality=0.2, missing=missing).equals(expected)
    with pytest.raises(InputError, match="only where a class is chosen"):
        res.predict(x, min_typicality=0.2)
    with pytest.raises(InputError, match="from 0 to 1"):
        res.predict(x, "class", min_typicality=5)


def test_a_row_too_far_to_measure_gets_no_class():
    y, x = draw()
    assert LDA(y, x).fit().predict(x * 1e200, "class", min_typicality=0.01).isna().all()


@BOTH
def test_a_confusion_table_counts_the_atypical_rows_apart(model):
    y, x = draw()
    weights = pd.Series(np.arange(len(y)) % 3 + 1)
    res = model(y, x, freq_weights=weights).fit()
    new = 1.5 * draw(seed=1)[1]
    for rows, given in ((None, {}), (new, {"endog": y, "exog": new, "freq_weights": weights})):
        confusion = res.confusion(**given, min_typicality=0.3, prior="equal")
        predicted = res.predict(rows, "class", min_typicality=0.3, prior="equal").fillna("none")
        expected = pd.crosstab(y, predicted, weights, aggfunc="sum").fillna(0)
        close(confusion.abstained, expected.pop("none"))
        close(confusion.table, expected)
        assert "every typicality is below 0.3" in " ".join(confusion.summary().as_text().split())


def test_a_model_with_a_factor_has_distances_and_no_typicalities():
    y, x = draw()
    x["f"] = np.resize(["u", "v"], len(y))
    res = LDA(y, x).fit()
    for options in ({"which": "typicality"}, {"which": "class", "min_typicality": 0.1}):
        with pytest.raises(UnavailableError, match="categories such as 'f'"):
            res.predict(x, **options)
    as_numbers = x.assign(f=x["f"] == "v")
    close(res.predict(x, "distance"), LDA(y, as_numbers).fit().predict(as_numbers, "distance"))


@pytest.mark.slow
@BOTH
@pytest.mark.parametrize(
    ("fit", "options"),
    [
        ({}, {}),
        ({"method": "mle"}, {"prior": [0.1, 0.2, 0.7]}),
        ({}, {"method": "bayes"}),
        ({}, {"method": "predictive"}),
    ],
)
def test_marginalizing_equals_a_refit(model, fit, options):
    y, x = draw()
    rows = with_gaps()
    res = model(y, x).fit(**fit)
    assert res.predict(rows, "used", missing="marginalize").equals(rows.notna())
    whiches = ("posterior", "log_posterior", "log_odds", "distance", "typicality")
    answers = {each: res.predict(rows, each, missing="marginalize", **options) for each in whiches}
    for pattern, alike in rows.groupby([rows[name].notna() for name in rows]):
        refit = model(y, x.loc[:, list(pattern)]).fit(**fit)
        for which, answer in answers.items():
            close(answer.loc[alike.index], refit.predict(alike, which, **options), 1e-9)


@BOTH
def test_a_shrunk_model_keeps_the_rows_and_columns_of_its_own_covariance(model):
    y, x = draw()
    residuals = x - x.groupby(y).transform("mean")
    pooled = residuals.T @ residuals / (len(x) - 3)
    kept = ["q", "s"]
    scores = []
    for _, members in x.groupby(y):
        own = pooled if model is LDA else members.cov()
        target = np.mean(np.diag(own) / np.diag(pooled)) * np.diag(np.diag(pooled))
        shrunk = (0.7 * own + 0.3 * target).loc[kept, kept]
        density = stats.multivariate_normal(members.mean()[kept], shrunk)
        scores.append(density.logpdf(x[kept]) + np.log(len(members)))
    res = model(y, x).fit(shrinkage=0.3)
    close(res.predict(x[kept], missing="marginalize"), softmax(scores, axis=0).T, 1e-9)


@pytest.mark.parametrize(
    ("absent", "rest", "used"),
    [
        ("p", "f + q + I(r / s)", "fqrs"),
        ("f", "poly(p, 2) + q + I(r / s)", "pqrs"),
        ("s", "poly(p, 2) * f + q", "fpq"),
    ],
)
def test_every_term_of_a_missing_variable_drops_out(absent, rest, used):
    y, x = draw((30, 30))
    data = x.assign(y=y, f=np.resize(["u", "v", "w"], 60), s=x.s + 20)
    res = LDA.from_formula("y ~ poly(p, 2) * f + q + I(r / s)", data).fit()
    expected = LDA.from_formula(f"y ~ {rest}", data).fit().predict(data)
    for rows in (data.drop(columns=absent), data.assign(**{absent: None})):
        close(res.predict(rows, missing="marginalize"), expected, 1e-9)
        is_used = res.predict(rows, "used", missing="marginalize").all()
        assert sorted(is_used.index[is_used]) == list(used)
    case = data.drop(columns=absent).iloc[7]
    close(res.predict(case, missing="marginalize"), expected.loc[[7]], 1e-9)


@BOTH
def test_a_loaded_model_marginalizes(model, tmp_path):
    y, x = draw()
    model(y, x).fit().save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    rows = draw(seed=1)[1][["s", "q"]]
    refit = model(y, x[["q", "s"]]).fit()
    for which in ("posterior", "distance", "typicality"):
        close(loaded.predict(rows, which, missing="marginalize"), refit.predict(rows, which), 1e-9)


def test_a_row_with_nothing_measured_has_no_answer():
    y, x = draw()
    res = LDA(y, x).fit()
    rows = np.array([[np.nan] * 4, [1, np.nan, 0, 0]])
    posterior = res.predict(rows, missing="marginalize")
    assert posterior.isna().to_numpy().tolist() == [[True] * 3, [False] * 3]
    assert "1 row had no usable measurement" in posterior.attrs["notes"][1]
    assert res.predict(rows, "class", missing="marginalize").isna().tolist() == [True, False]
    assert res.predict(rows, "used", missing="marginalize").sum(axis=1).tolist() == [0, 3]
    assert not res.predict(rows, "used").any(axis=None)
    assert res.predict(x[:0], missing="marginalize").shape == (0, 3)


def test_marginalizing_names_what_is_wrong():
    y, x = draw()
    res = LDA(y, x).fit()
    with pytest.raises(UnavailableError, match="after PCA"):
        LDA(y, x).fit(pca=2).predict(x, missing="marginalize")
    with pytest.raises(UnavailableError, match="is for LDA and QDA"):
        MultinomialLogit(y, x[["q"]]).fit().predict(x, missing="marginalize")
    for options in ({"which": "scores"}, {"which": "canonical"}, {"dimen": 1}):
        with pytest.raises(InputError, match="axes need every measurement"):
            res.predict(x, missing="marginalize", **options)
    with pytest.raises(InputError, match="not a choice"):
        res.predict(x, missing="drop")
    with pytest.raises(InputError, match="no column 'p'"):
        res.predict(x.add_prefix("z"), missing="marginalize")
    with pytest.raises(InputError, match="no column 'p', but have 'P'"):
        res.predict(x.rename(columns={"p": "P"}), missing="marginalize")
    x.loc[9, ["p", "q"]] = np.nan, np.inf
    with pytest.raises(InputError, match=r"'q'.*row 10"):
        res.predict(x, missing="marginalize")


@BOTH
def test_dask_rows_get_the_same_answers(model):
    dd = pytest.importorskip("dask.dataframe")
    y, x = draw()
    res = model(y, x).fit()
    rows = with_gaps().drop(columns="r")
    for which in ("posterior", "distance", "typicality", "used"):
        lazy = res.predict(dd.from_pandas(rows, 3), which, missing="marginalize")
        close(lazy.compute().astype(float), res.predict(rows, which, missing="marginalize") * 1.0)
    in_parts = model(dd.from_pandas(y, 3), dd.from_pandas(x, 3)).fit()
    close(in_parts.predict(which="typicality").compute(), res.predict(which="typicality"))


def test_a_bare_threshold_is_for_the_class_that_is_not_the_baseline():
    y, x = draw((20, 20))
    x = x[["p"]]
    res = LDA(y, x).fit(baseline="b")
    posterior = res.predict(x)
    bare = res.predict(x, "class", threshold=0.3)
    for source in (res, res.evaluate(), res.loo(), res.kfold(4)):
        table = source.confusion(threshold=0.3).table
        assert table.equals(source.confusion(threshold=0.3, positive="a").table)
    assert bare.eq("a").equals(posterior["a"] > 0.3)
    for label in "ab":
        named = res.predict(x, "class", threshold=0.3, positive=label)
        assert named.eq(label).equals(posterior[label] > 0.3)
        close(res.confusion(threshold=0.3, positive=label).table, pd.crosstab(y, named))
    for options, problem in (
        ({"positive": "a"}, "there is none"),
        ({"positive": "z", "threshold": 0.3}, "'z' is not a class"),
        ({"positive": "a", "threshold": {"b": 0.3}}, "different classes"),
    ):
        with pytest.raises(InputError, match=problem):
            res.predict(x, "class", **options)

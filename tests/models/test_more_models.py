"""PLS-DA, shrunken centroids, the kernel rule and nearest neighbours, each as a full model."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import ldastats
from ldastats import KNN, PLSDA, KernelDiscriminant, ShrunkenCentroids, plots
from ldastats import sklearn as estimators
from ldastats.cli import main
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from tests.support import close, gaussian, textbook
from tests.writeup.reading import read

OPTIONS = {
    PLSDA: {"components": 2},
    ShrunkenCentroids: {"delta": 1.0},
    KernelDiscriminant: {"radius": 0.8, "metric": "full"},
    KNN: {"k": 5, "metric": "diagonal"},
}
Y, X = gaussian(apart=0.6)
NEW = gaussian(seed=5)[1]
PRIOR = np.array([0.5, 0.2, 0.3])


def shape_of(covariance, metric):
    return {"full": covariance, "diagonal": np.diag(np.diag(covariance)), "identity": np.eye(4)}[
        metric
    ]


@pytest.mark.parametrize("metric", ["full", "diagonal", "identity"])
@pytest.mark.parametrize("pooled", [True, False])
def test_the_kernel_rule_is_its_formula(metric, pooled):
    rows = pd.concat([NEW, 30 * NEW[:5]])
    logs = []
    for _, members in X.groupby(Y):
        shape = shape_of(textbook(Y, X)[2] if pooled else members.cov().to_numpy(), metric)
        kernels = [
            stats.multivariate_normal(row, 0.49 * shape).logpdf(rows) for row in members.to_numpy()
        ]
        logs.append(special.logsumexp(kernels, axis=0) - np.log(len(members)))
    res = KernelDiscriminant(Y, X, prior=PRIOR).fit(radius=0.7, metric=metric, pooled=pooled)
    close(
        res.predict(rows, "log_posterior"),
        special.log_softmax(np.transpose(logs) + np.log(PRIOR), 1),
    )


@pytest.mark.parametrize("k", [1, 4, 40, 75])
def test_every_row_as_near_as_the_last_neighbour_votes(k):
    x, new = X.round(), NEW.round()
    distances = ((new.to_numpy()[:, None] - x.to_numpy()) ** 2).sum(axis=2)
    votes = (distances <= np.sort(distances)[:, [k - 1]]) @ pd.get_dummies(Y).to_numpy(float)
    weighted = votes * PRIOR / [20, 30, 25]
    for order in (x.index, x.index[::-1]):
        res = KNN(Y[order], x.loc[order], prior=PRIOR).fit(k=k, metric="identity")
        close(res.predict(new), weighted / weighted.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("sizes", "given"),
    [
        ((100, 100), {}),
        ((102, 100), {"prior": "equal"}),
        ((100, 100), {"groups": np.arange(200) // 4}),
    ],
)
def test_leaving_rows_out_does_not_settle_a_tie_in_their_favour(sizes, given):
    res = KNN(*gaussian(sizes, apart=0), **given).fit(k=2, metric="identity")
    assert res.loo().confusion().accuracy < 0.6


def test_equal_votes_are_weighted_by_the_prior_over_the_size():
    res = KNN(list("aaabb"), [[0], [50], [51.1], [1], [90]], prior=[0.45, 0.55])
    close(res.fit(k=2, metric="identity").predict([[0.5]]), [[6 / 17, 11 / 17]])


@pytest.mark.parametrize("model", [PLSDA, ShrunkenCentroids, KNN])
def test_the_summary_names_a_column_that_restates_the_class(model):
    y, x = gaussian()
    res = model(y, x.assign(code=10.0 * pd.factorize(y)[0])).fit()
    assert "'code' is constant within each class" in " ".join(str(res.summary()).split())


@pytest.mark.parametrize("model", OPTIONS)
@pytest.mark.parametrize("predictors", [4, 200])
def test_the_shortcut_of_tuning_gives_what_plain_fits_do(model, predictors, monkeypatch):
    y, x = gaussian(p=predictors, apart=0.3)
    options = {"components": [1, 2, 3, 4]} if model is PLSDA else {}
    quick = model(y, x).fit(**options).tuning
    monkeypatch.setattr(model.estimator_type, "path", lambda *_: None)
    close(quick.astype(float), model(y, x).fit(**options).tuning.astype(float), 1e-7)


@pytest.mark.parametrize("model", OPTIONS)
def test_weights_are_repeated_rows(model):
    weights = np.arange(len(Y)) % 3 + 1
    rows = X.index.repeat(weights)
    weighted = model(Y, X, freq_weights=weights).fit(**OPTIONS[model])
    close(
        weighted.predict(NEW),
        model(Y[rows].to_numpy(), X.loc[rows].to_numpy()).fit(**OPTIONS[model]).predict(NEW),
    )


@pytest.mark.slow
@pytest.mark.parametrize("model", OPTIONS)
@pytest.mark.parametrize("predictors", [4, 50])
def test_each_has_everything(model, predictors, tmp_path):
    y, x = gaussian(p=predictors, apart=0.6)
    data = x.assign(y=y, f=np.resize(["u", "v"], len(y)), g=y + (x.index % 6).astype(str))
    res = model.from_formula("y ~ .", data, groups="g", prior="equal").fit()
    assert "Validation repeats the tuning" in " ".join(res.summary().as_text().split())
    fixed = model.from_formula("y ~ . - g", data).fit(
        **OPTIONS[model] | ({"metric": "diagonal"} if model is KernelDiscriminant else {})
    )
    assert 0 < fixed.permutation_test(19).pvalues["accuracy"] <= 1
    assert "corrected" in fixed.bootstrap(20).summary().as_text()
    res.report(tmp_path / "paper.html")
    assert "Each refit repeated" in read(tmp_path / "paper.html").text
    res.case_report(data[:1].assign(x1=np.nan), tmp_path / "case.html")
    plots.scores(res)
    keeps_rows = model.estimator_type.keeps_rows
    if keeps_rows:
        for refused in (
            lambda: res.save(tmp_path / "m.json"),
            res.remove_data,
            lambda: res.export(tmp_path / "s.py"),
        ):
            with pytest.raises((InputError, UnavailableError), match=r"rows|rule to export"):
                refused()
    res.save(tmp_path / "m.json", include_rows=keeps_rows)
    for again in (ldastats.load(tmp_path / "m.json"), pickle.loads(pickle.dumps(res))):
        assert again.predict(data).equals(res.predict(data))
        assert again.summary().as_text() == res.summary().as_text()


@pytest.mark.parametrize("name", ["plsda", "shrunken-centroids", "kernel", "knn"])
def test_the_command_line(name, capsys):
    assert main(["fit", "--example", "iris", "--model", name]) == 0
    assert "10-fold confusion" in capsys.readouterr().out


@pytest.mark.parametrize("model", OPTIONS)
def test_the_scikit_learn_estimators(model):
    from sklearn.base import clone

    fitted = clone(getattr(estimators, f"{model.__name__}Classifier")(**OPTIONS[model])).fit(X, Y)
    again = pickle.loads(pickle.dumps(fitted))
    close(again.predict_proba(NEW), model(Y, X).fit(**OPTIONS[model]).predict(NEW))
    assert (X.iloc[3, 0].tobytes() in pickle.dumps(fitted)) == model.estimator_type.keeps_rows


def test_the_bootstrap_counts_how_often_each_marker_remains():
    y, x = gaussian((30, 30), p=40, apart=0)
    x.loc[y == "b", "x7"] += 3
    res = ShrunkenCentroids(y, x).fit(delta=2.5)
    shares = res.bootstrap(40).selected
    assert res.selected == ["x7"]
    assert shares["x7"] == 1 > 0.5 > shares.drop("x7").max()
    assert [label.get_text() for label in plots.markers(res).axes[0].get_yticklabels()] == ["x7"]


def test_options_beyond_the_data():
    with pytest.raises(InputError, match="components=5 is more than these data have, 4"):
        PLSDA(Y, X).fit(components=5)
    with pytest.warns(DataWarning, match="exhausted after 4 components"):
        twice = PLSDA(Y, X.assign(x5=X["x1"])).fit(components=5)
    close(twice.predict(NEW.assign(x5=NEW["x1"])), ldastats.LDA(Y, X).fit().predict(NEW))
    with pytest.warns(DataWarning, match="leaves no predictor"):
        close(
            ShrunkenCentroids(Y, X, prior=PRIOR).fit(delta=99).predict(NEW), np.tile(PRIOR, (75, 1))
        )
    with pytest.raises(InputError, match="k=76 is more than the 75 rows"):
        KNN(Y, X).fit(k=76, metric="full")
    with pytest.raises(InputError, match=r'singular.*metric="diagonal"'):
        KNN(Y, X.assign(x5=X["x1"])).fit(k=3, metric="full")

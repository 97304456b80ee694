"""Data in chunks and in Dask give the in-memory fit."""

import os
import pickle
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, load
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from tests.support import close, gaussian, quiet, with_factors


def pieces(y, x, size=17):
    return ((y[at : at + size], x[at : at + size]) for at in range(0, len(y), size))


@pytest.mark.parametrize("kind", [LDA, QDA, LeastSquaresClassifier])
def test_classes_and_levels_may_come_late(kind):
    data = with_factors().sort_values(["y", "f"], ascending=False)
    y, x = data["y"], data.drop(columns="y")
    chunks = [(y[:0], x[:0]), *pieces(y, x)]
    chunks[3] = (chunks[3][0], chunks[3][1].iloc[:, ::-1])
    which = "scores" if kind is LeastSquaresClassifier else "log_posterior"
    close(
        kind.from_chunks(iter(chunks)).fit().predict(x, which), kind(y, x).fit().predict(x, which)
    )


def test_chunks_take_weights_missing_rows_and_a_constant():
    y, x = gaussian()
    x, weights = x.assign(const=1.0), np.arange(75) % 3
    x.loc[40, "x1"] = np.nan
    chunks = [(y[:30], x[:30], weights[:30]), (y[30:], x[30:].iloc[:, ::-1], weights[30:])]
    res = LDA.from_chunks(chunks, missing="drop", prior="equal").fit()
    whole = LDA(y, x, freq_weights=weights, missing="drop", prior="equal").fit(cov_type="nonrobust")
    close(res.log_odds("b", "c"), whole.log_odds("b", "c"))
    close(res.multivariate_tests, whole.multivariate_tests)
    assert res.n_dropped == 1 and "from_chunks keeps none" in " ".join(res.summary(full=True).notes)


def test_what_chunks_cannot_do():
    y, x = gaussian()
    model = LDA.from_chunks(pieces(y, x))
    for call in (
        model.fit().loo,
        model.fit().predict,
        lambda: model.fit(method="t"),
        MultinomialLogit.from_chunks(pieces(y, x)).fit,
    ):
        with pytest.raises(UnavailableError, match="needs every training row"):
            call()
    with pytest.raises(InputError, match=r"In chunk 2: Column 'x4'"):
        LDA.from_chunks([(y, x), (y, x.iloc[:, :3])])
    with pytest.raises(InputError, match="Only one of chunks 1 and 2 has freq_weights"):
        LDA.from_chunks([(y, x), (y, x, np.full(75, 2))])


def test_a_chosen_first_level_holds_in_parts_that_lack_it(iris):
    data = iris.assign(Species=iris["Species"].astype(str), f=list("uv") * 60 + list("w") * 30)
    lazy = dd.from_pandas(data, 7)
    formula = "relevel(Species, 'virginica') ~ Sepal.Length + relevel(f, 'w')"
    res, whole = (LDA.from_formula(formula, d, prior=[0.8, 0.1, 0.1]).fit() for d in (lazy, data))
    assert res.prior.idxmax() == "virginica" and res.params.index.equals(whole.params.index)
    close(res.params, whole.params)
    for rows in (lazy, data):
        for misspelt in (formula.replace("'w'", "'typo'"), formula.replace("virginica", "typo")):
            with pytest.raises(InputError, match="no row has the level 'typo'"):
                LDA.from_formula(misspelt, rows)


@pytest.mark.parametrize(
    "response", ["I(x > x.median())", "I(x < x.mean())", "pd.qcut(x, 3, labels=False)"]
)
def test_a_response_that_depends_on_other_rows_is_never_recomputed(iris, response):
    data = iris.rename(columns={"Petal.Length": "x"})
    formula, context = f"{response} ~ Sepal.Length", {"pd": pd}
    res = LDA.from_formula(formula, data, context=context).fit()
    labels = eval(response, {"I": lambda x: x, "x": data["x"], "pd": pd})
    close(res.params, LDA(labels, data[["Sepal.Length"]]).fit().params)
    close(res.confusion(labels, data).table, res.pred_table())
    with pytest.raises(InputError, match="Pass the classes of the new rows as endog"):
        res.confusion(exog=data[100:])
    with pytest.raises(UnavailableError, match="needs every row at once"):
        LDA.from_formula(formula, dd.from_pandas(data, 3), context=context)


@pytest.mark.parametrize("fate", ["relabelled", "rescaled", "deleted"])
def test_a_file_that_changes_after_the_fit_is_noticed(iris, tmp_path, fate):
    path = tmp_path / "iris.csv"
    iris.to_csv(path, index=False)
    res = LDA.from_formula("Species ~ .", dd.read_csv(path)).fit()
    if fate == "relabelled":
        iris.assign(Species=iris["Species"].to_numpy()[::-1]).to_csv(path, index=False)
    elif fate == "rescaled":
        path.write_text(path.read_text().replace("5.1,3.5", "5.2,3.5"))
    else:
        path.unlink()
    with pytest.raises(InputError, match="reads the training rows again"):
        res.confusion()
    with pytest.warns(DataWarning, match="saved without"):
        res.save(tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.predict(iris).equals(res.predict(iris))
    assert "saved model holds none" in " ".join(loaded.summary().notes)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as found:
        yield found


@pytest.mark.slow
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_a_dask_frame_on_a_cluster(client, kind):
    data = with_factors().sort_values("y").reset_index(drop=True)
    lazy, formula = dd.from_pandas(data, 11), "y ~ x1 * f + log(size)"
    res, whole = kind.from_formula(formula, lazy).fit(), kind.from_formula(formula, data).fit()
    assert isinstance(res.predict(lazy), dd.DataFrame)
    close(res.predict(lazy).compute(), whole.predict())
    assert res.predict(which="class").compute().tolist() == whole.predict(which="class").tolist()
    close(res.loo().posterior.compute(), whole.loo().posterior)
    close(res.confusion(exog=lazy, abstain=0.6).table, whole.confusion(abstain=0.6).table)
    assert res.summary().as_text() == whole.summary().as_text()
    with pytest.raises(UnavailableError, match="in Dask"):
        res.kfold()


def test_a_dask_array_on_a_cluster(client):
    y, x = (np.asarray(part) for part in gaussian((300, 200, 250)))
    y = np.unique(y, return_inverse=True)[1]
    lazy = da.from_array(y, 200), da.from_array(x, (70, 2))
    for options in ({"cov_type": "jackknife"}, {"shrinkage": "auto"}):
        res, whole = LDA(*lazy).fit(**options), LDA(y, x).fit(**options)
        close(res.predict(lazy[1]).compute(), whole.predict())
    close(LDA(*lazy).fit(cov_type="jackknife").bse, LDA(y, x).fit(cov_type="jackknife").bse)
    with pytest.raises(InputError, match="all be Dask"):
        LDA(y, lazy[1])


def test_killing_a_worker_changes_nothing(client, tmp_path):
    y, x = gaussian((300, 200, 250))
    lazy, marker = dd.from_pandas(x.assign(y=y), 20), str(tmp_path / "died")

    def die_once(part):
        if 400 in part.index and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return part

    calm = LDA.from_formula("y ~ .", lazy).fit()
    disturbed = LDA.from_formula(
        "y ~ .", lazy.map_partitions(die_once, meta=lazy.dtypes.to_dict())
    ).fit()
    assert Path(marker).exists()
    assert disturbed.params.equals(calm.params)
    close(calm.params, LDA(y, x).fit().params)


@pytest.mark.slow
def test_a_gap_in_a_predictor_that_is_not_selected_still_drops_its_row():
    y, x = gaussian(p=2)
    data = x.assign(y=y, noise=np.random.default_rng(0).standard_normal(len(y)))
    data.loc[5, "noise"] = np.nan
    with quiet():
        lazy, whole = (
            LDA.from_formula("y ~ .", rows).stepwise(enter=0.01, stay=0.01).model.fit()
            for rows in (dd.from_pandas(data, 3), data)
        )
        restored = pickle.loads(pickle.dumps(lazy))
    assert "noise" not in lazy.model.exog_names
    for res in (lazy, restored):
        close(res.confusion().table, whole.confusion().table)
        close(res.predict().compute(), whole.predict())


def test_an_order_of_levels_survives_a_chunk_that_lacks_one():
    y, x = gaussian()
    order = ["low", "mid", "high"]
    x["o"] = pd.Categorical(
        np.array(order)[np.arange(75) % np.repeat([2, 3], [30, 45])], order, True
    )
    first = x[:30].assign(o=x.o[:30].cat.remove_unused_categories())
    chunks = [(y[:30], first), (y[30:], x[30:])]
    close(LDA.from_chunks(chunks).fit().params, LDA(y, x).fit().params)
    chunks[0] = (y[:30], first.assign(o=first.o.cat.reorder_categories(["mid", "low"])))
    with pytest.raises(InputError, match="same categories"):
        LDA.from_chunks(chunks).fit()

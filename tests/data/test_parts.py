"""Data in chunks and in Dask give the in-memory fit."""

import os
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit
from ldastats.exceptions import InputError, UnavailableError
from tests.support import close, gaussian, with_factors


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
    whole = LDA(y, x, freq_weights=weights, missing="drop", prior="equal").fit()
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


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as found:
        yield found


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
    disturbed = LDA.from_formula("y ~ .", lazy.map_partitions(die_once, meta=lazy._meta)).fit()
    assert Path(marker).exists()
    assert disturbed.params.equals(calm.params)
    close(calm.params, LDA(y, x).fit().params)

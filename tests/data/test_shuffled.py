"""Dask frames whose rows have been moved give pandas' answer, in threads and on a real cluster."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from distributed import Client, LocalCluster

from ldastats import LDA
from ldastats.exceptions import InputError
from tests.support import close, gaussian, textbook_params

Y, X = gaussian((400, 300, 500), 2)
COLUMNS = list(X.columns)
DATA = X.assign(y=np.unique(Y, return_inverse=True)[1], w=X.index % 3 + 1, id=X.index)
REPEATED = DATA.loc[DATA.index.repeat(DATA["w"])]
PARAMS = textbook_params(REPEATED["y"], REPEATED[COLUMNS])


@pytest.fixture(scope="module", params=["disk", "p2p"])
def method(request):
    """How Dask shuffles. In threads it is on disk, in an order that changes with every run."""
    with dask.config.set({"dataframe.shuffle.method": request.param}):
        if request.param == "disk":
            yield request.param
            return
        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
        with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster):
            yield request.param


@pytest.fixture(params=["merge", "shuffle", "set_index", "parquet"])
def moved(request, method, tmp_path):
    if request.param == "merge":
        labels = DATA[["id", "y", "w"]].sample(frac=1, random_state=0).reset_index(drop=True)
        return dd.from_pandas(DATA[["id", *COLUMNS]], 4).merge(dd.from_pandas(labels, 3), on="id")
    if request.param == "parquet":
        dd.from_pandas(DATA, 12).to_parquet(tmp_path)
        return dd.read_parquet(tmp_path)
    if request.param == "set_index":
        return dd.from_pandas(DATA.assign(key=DATA["id"] % 7), 4).set_index("key")
    return dd.from_pandas(DATA, 4).shuffle("id", ignore_index=True)


@pytest.mark.slow
def test_columns_of_one_frame_stay_paired(moved):
    res = LDA(moved["y"], moved[COLUMNS], freq_weights=moved["w"]).fit()
    close(res.params, PARAMS)
    expected = LDA(REPEATED["y"], REPEATED[COLUMNS]).fit().pred_table()
    close(res.pred_table(), expected)
    close(res.confusion(moved["y"], moved[COLUMNS], freq_weights=moved["w"]).table, expected)
    for weights in ("w", moved["w"]):
        close(LDA.from_formula("y ~ . - id", moved, freq_weights=weights).fit().params, PARAMS)


@pytest.mark.slow
def test_arrays_of_one_frame_stay_paired_or_are_refused(moved):
    columns = moved["y"], moved[COLUMNS], moved["w"]
    ways = [
        [column.values for column in columns],
        [columns[0], columns[1].to_dask_array(), columns[2]],
    ]
    if columns[0].optimize().npartitions == moved.npartitions:  # or Dask fails to count the rows
        ways.append([column.to_dask_array(lengths=True) for column in columns])
    for y, x, weights in ways:
        try:
            close(LDA(y, x, freq_weights=weights).fit().params, PARAMS)
        except InputError as error:
            assert "cannot be paired" in str(error) or "partitions" in str(error)
    whole = moved[["y", "w", *COLUMNS]].values
    close(LDA(whole[:, 0], whole[:, 2:], freq_weights=whole[:, 1]).fit().params, PARAMS)


def test_arrays_that_were_reordered_alike_are_taken():
    order = np.random.default_rng(0).permutation(len(REPEATED))
    y, x = (da.from_array(REPEATED[name].to_numpy(), 700)[order] for name in ("y", COLUMNS))
    close(LDA(y, x).fit().params, PARAMS)

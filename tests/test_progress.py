"""Work that may take long shows its progress on a terminal, and gives the same answer there."""

import io
import sys

import dask.array as da
import pytest
from distributed import Client

from ldastats import LDA, MultinomialLogit, Perceptron, _progress
from tests.support import close, gaussian, quiet

Y, X = gaussian()


def in_dask():
    return LDA(da.from_array((Y == "a").to_numpy(), 20), da.from_array(X.to_numpy(), 20)).fit()


def on_a_cluster():
    with Client(processes=False, n_workers=1, dashboard_address=None):
        return in_dask()


def with_covariance(res):
    res.cov_params()
    return res


WORK = {
    "Newton's steps": lambda: MultinomialLogit(Y, X).fit(),
    "Testing for separation": lambda: MultinomialLogit(Y, X.assign(leak=Y == "a")).fit(),
    "Jackknife": lambda: with_covariance(LDA(Y, X).fit()),
    "Reweighting": lambda: LDA(Y, X).fit(method="t"),
    "Ellipsoids": lambda: LDA(Y, X).fit(method="mve"),
    "Updates": lambda: Perceptron(Y == "a", X).fit(max_updates=50),
    "Chunks": lambda: LDA.from_chunks([(Y[:40], X[:40]), (Y[40:], X[40:])]).fit(),
    "Dask tasks": in_dask,
    "Partitions": on_a_cluster,
}


@pytest.mark.parametrize("title", WORK)
def test_a_terminal_gets_a_bar(monkeypatch, title):
    screen = io.StringIO()
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    with quiet():
        unwatched = WORK[title]()
        assert title not in screen.getvalue()
        screen.isatty = lambda: True
        watched = WORK[title]()
    assert title in screen.getvalue()
    close(watched.params, unwatched.params)

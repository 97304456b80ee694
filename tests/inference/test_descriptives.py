"""Descriptive tables equal pandas' on repeated rows, from any source and after saving."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import LDA, QDA, MultinomialLogit
from ldastats.exceptions import UnavailableError
from tests.support import close, gaussian, quiet

Y, X = gaussian((3000, 6000, 2500), 3, apart=0.3)
DATA = (X + 1e6).assign(y=Y, w=X.index % 3 + 1)
ROWS = DATA.loc[DATA.index.repeat(DATA["w"])].reset_index(drop=True)
CENTRED = ROWS[X.columns] - 1e6
BY_CLASS = CENTRED.groupby(ROWS["y"])


@pytest.mark.parametrize(
    ("kind", "options", "is_lazy"),
    [
        (LDA, {}, False),
        (LDA, {"pca": 1}, True),
        (LDA, {"method": "t"}, False),
        (QDA, {"shrinkage": 0.5}, True),
        (MultinomialLogit, {}, False),
    ],
)
def test_descriptives_and_correlations(kind, options, is_lazy, tmp_path):
    data = dd.from_pandas(DATA, 3) if is_lazy else DATA
    res = kind.from_formula("y ~ .", data, freq_weights="w").fit(**options)
    residuals = CENTRED - BY_CLASS.transform("mean")
    close(res.within_correlations, residuals.corr(), 1e-9)
    res.save(tmp_path / "model.json")
    for table in (res.descriptives, ldastats.load(tmp_path / "model.json").descriptives):
        close(table["n"], BY_CLASS.count().stack())
        close(table["mean"] - 1e6, BY_CLASS.mean().stack(), 1e-9)
        close(table["sd"], BY_CLASS.std().stack(), 1e-9)


def test_one_row_has_no_sd_and_a_constant_has_no_correlation():
    x = pd.DataFrame({"u": [1, 2, 4, 9.0], "flat": 0.1})
    with quiet():
        res = LDA([*"aaab"], x).fit()
    close(res.descriptives["sd"], [np.std([1, 2, 4], ddof=1), 0, np.nan, np.nan], 1e-15)
    close(res.within_correlations, [[1, np.nan], [np.nan, np.nan]])


def test_chunks_that_keep_one_spread_have_no_sd_by_class():
    with pytest.raises(UnavailableError, match="from_chunks keeps none"):
        _ = LDA.from_chunks([(Y, X)]).fit().descriptives
    close(QDA.from_chunks([(Y, X)]).fit().descriptives["sd"], X.groupby(Y).std().stack())

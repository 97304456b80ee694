"""The kinds of data that a model takes, and the errors for bad ones."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm

from ldastats import LDA
from ldastats.exceptions import DataWarning, InputError
from tests.support import close, gaussian, textbook_params

Y, X = gaussian()


@pytest.mark.parametrize(
    "convert",
    [
        lambda y, x: (y.tolist(), x.to_numpy().tolist()),
        lambda y, x: (y.to_frame(), x.to_dict("list")),
        lambda y, x: (pl.Series(y.tolist()), pl.DataFrame(x.to_dict("list"))),
        lambda y, x: (y.astype("category"), x.convert_dtypes()),
        lambda y, x: (y.map(ord).astype("Int64"), x.astype(object)),
        lambda y, x: (y, sm.add_constant(x)),
        lambda y, x: (y, sm.add_constant(x.to_numpy(), prepend=False)),
    ],
)
def test_every_container_gives_one_result(convert):
    y, x = convert(Y, X)
    res = LDA(y, x).fit()
    close(res.params, textbook_params(Y, X))
    assert list(res.params.index) == ["const", *X]
    close(res.predict(x), res.predict(X))


def test_class_order_and_label_types():
    assert list(LDA(pd.Categorical(Y, ["c", "a", "b"]), X).fit().classes) == ["c", "a", "b"]
    assert list(LDA(Y.map({"a": 10, "b": 9, "c": -1}), X).fit().classes) == [-1, 9, 10]
    assert LDA(Y == "a", X).fit().predict(which="class").dtype == bool
    many = np.tile([2, 0, 1, 2], 5000)
    for labels in (many, many * 2):
        close(LDA(labels, np.arange(20_000) % 7).fit().counts, [5000, 5000, 10_000])


def test_text_columns_become_dummies():
    text = np.resize(["u", "v", "w", "u"], len(Y))
    res = LDA(Y, X.assign(f=text)).fit()
    close(res.params, textbook_params(Y, X.assign(v=text == "v", w=text == "w")))
    assert list(res.params.index[-2:]) == ["f[T.v]", "f[T.w]"]
    with pytest.raises(InputError, match="'f' has 'new', first at row 1"):
        res.predict(X.assign(f="new"))


def spoiled(value, dtype=float):
    x = X.astype({"x2": dtype})
    x.loc[6, "x2"] = value
    return x


@pytest.mark.parametrize(
    ("endog", "exog", "options", "message"),
    [
        (Y, X[::-1], {}, "not aligned"),
        (Y[1:], X, {}, "74 rows and exog has 75"),
        (Y, spoiled(np.inf), {"missing": "drop"}, "'x2' is infinite .* row 7"),
        (Y, spoiled(np.nan), {"missing": "none"}, "'x2' is missing at row 7"),
        (Y, spoiled("1.2?", object), {}, r"'x2' looks numeric, but row 7 .* '1\.2\?'"),
        (Y, X.astype(str), {}, "numbers stored as text"),
        (Y, X * 1e200, {}, "rescale"),
        (Y, X.assign(id=[f"row {i}" for i in X.index]), {}, "'id' .* id column"),
        (Y, X.assign(day=pd.Timestamp(0)), {}, "'day' holds datetime"),
        (Y, X.set_axis(list("aabc"), axis=1), {}, "more than one column named 'a'"),
        (Y, X[[]], {}, "no predictors"),
        (Y[:0], X[:0], {}, "no rows"),
        (["a"] * 75, X, {}, "only one class"),
        (X["x1"], X, {}, "looks continuous"),
        (Y.astype(object).mask(Y == "a", 1), X, {}, "mixes kinds"),
        (Y, X, {"prior": [0.5, 0.5]}, "2 values for 3 classes"),
        (Y, X, {"prior": [1, 1, 1]}, "sum to 3"),
        (Y, X, {"prior": [1.5, -0.5, 0]}, "class 'b'"),
        (Y, X, {"prior": {"a": 0.5, "b": 0.5}}, "no value for class 'c'"),
        (Y, X, {"freq_weights": -np.ones(75)}, "row 1"),
        (Y, X, {"missing": "skip"}, "'raise', 'drop'"),
    ],
)
def test_bad_input_is_named(endog, exog, options, message):
    with pytest.raises(InputError, match=message):
        LDA(endog, exog, **options).fit()


def test_the_limits_refuse_quickly():
    n = 30_000
    with pytest.raises(InputError, match="limit is 2,000 classes"):
        LDA(np.arange(n) % 3000, np.ones(n))
    with pytest.raises(InputError, match="limit is 2,000 levels"):
        LDA(np.arange(n) % 2, pd.DataFrame({"id": pd.Categorical(np.arange(n) % 3000)}))


@pytest.mark.parametrize(
    ("endog", "options", "message"),
    [
        (Y.replace("c", "A ").astype("category"), {}, "'A ', 'a' differ only in case or spaces"),
        (pd.Categorical(Y, list("abcd")), {}, "no rows are left out: 'd'"),
    ],
)
def test_doubtful_input_warns_and_is_noted(endog, options, message):
    with pytest.warns(DataWarning, match=message):
        res = LDA(endog, X, **options).fit()
    assert message in " ".join(res.summary().notes)


def test_dropped_rows_keep_their_index():
    res = LDA(Y, spoiled(np.nan), missing="drop").fit()
    close(res.params, textbook_params(Y.drop(6), X.drop(6)))
    assert res.predict().index.equals(X.index.drop(6))


def test_a_later_edit_of_the_callers_array_is_never_used():
    y, x = gaussian((20_000, 20_000), 2)
    for rows in (50, 40_000):
        array = np.array(x[:rows])
        res = LDA(y[:rows].to_numpy(), array).fit()
        before = res.predict()
        array[7, 1] += 1
        if rows == 50:
            assert res.predict().equals(before)
        else:
            with pytest.raises(InputError, match="changed in place"):
                res.loo()

import numpy as np
import pandas as pd
import polars as pl
import pytest

from ldastats import LDA
from ldastats.exceptions import InputError
from tests.support import close, textbook_params, with_factors

DATA = with_factors()


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("y ~ . - f - rank - flag - size", lambda d: [d.x1, d.x2, d.x3]),
        (
            "y ~ x1 * f",
            lambda d: [d.x1, d.f == "v", d.f == "w", d.x1 * (d.f == "v"), d.x1 * (d.f == "w")],
        ),
        ("y ~ x1:flag", lambda d: [d.x1 * ~d.flag, d.x1 * d.flag]),
        (
            "y ~ I(x1^2) + np.log(size) + scale(x2)",
            lambda d: [d.x1**2, np.log(d["size"]), (d.x2 - d.x2.mean()) / d.x2.std()],
        ),
        (
            "y ~ rank",
            lambda d: np.array([[-1, 0, 1] / np.sqrt(2), [1, -2, 1] / np.sqrt(6)])[
                :, d["rank"].cat.codes
            ],
        ),
        ("y ~ C(f, Treatment('w'))", lambda d: [d.f == "u", d.f == "v"]),
    ],
)
def test_terms_are_built_and_applied_again(formula, columns):
    res = LDA.from_formula(formula, DATA).fit()
    close(res.params, textbook_params(DATA["y"], np.column_stack(list(columns(DATA)))))
    for rows in (slice(4, 5), slice(10, 30)):
        close(res.predict(DATA[rows].drop(columns="y")), res.predict()[rows])


def test_awkward_names_and_other_containers():
    data = DATA[["y", "x1", "x2"]].set_axis(["the class", "a.b", "mass (kg)"], axis=1)
    expected = textbook_params(DATA["y"], DATA[["x1", "x2"]])
    for given in (data, data.to_dict("list"), pl.DataFrame(data.to_dict("list"))):
        for formula in ("`the class` ~ .", "`the class` ~ a.b + `mass (kg)`"):
            res = LDA.from_formula(formula, given).fit()
            close(res.params, expected)
            assert list(res.params.index) == ["const", "a.b", "mass (kg)"]


def test_a_transform_learns_from_the_rows_that_have_its_column():
    data = DATA.copy()
    data.loc[3, "x1"], data.loc[8, "f"], data.loc[9, "x3"] = np.nan, None, np.nan
    res = LDA.from_formula("y ~ center(x1) + f", data).fit()
    centred = data.assign(x1=data["x1"] - data["x1"].mean()).drop([3, 8])
    close(res.params, LDA.from_formula("y ~ x1 + f", centred).fit().params)
    assert list(data.index[res.predict(data, "class").isna()]) == [3, 8]
    assert "2 rows that had missing values" in res.confusion(exog=data).summary().as_html()


def test_subset_weights_and_the_callers_names():
    data, cut = DATA[["y", "x1"]].assign(n=np.arange(len(DATA)) % 3 + 1), 0.5
    kept = data[data["x1"] > -1]
    res = LDA.from_formula("y ~ .", data, freq_weights="n", subset=data["x1"] > -1).fit()
    close(
        res.params,
        textbook_params(
            kept["y"].repeat(kept["n"]), kept[["x1"]].loc[kept.index.repeat(kept["n"])]
        ),
    )
    close(
        LDA.from_formula("y ~ I(x1 - cut)", data).fit().means,
        data.groupby("y")[["x1"]].mean() - cut,
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x9", "no column 'x9'"),
        ("x1 + x2", "needs a response"),
        ("y ~ x1 +* x2", "cannot be read"),
        ("y ~ y + x1", "response among"),
        ("y ~ lag(x1)", "'lag'"),
        ("y ~ log(x1)", r"'log\(x1\)' is undefined"),
        ("y ~ I(x1 - x1.mean())", "depends on the other rows"),
    ],
)
def test_bad_formulas_are_named(formula, message):
    with pytest.raises(InputError, match=message):
        LDA.from_formula(formula, DATA)


def test_new_rows_outside_the_formula_are_errors():
    res = LDA.from_formula("y ~ log(size) + f", DATA).fit()
    with pytest.raises(InputError, match=r"undefined .* row 2"):
        res.predict(pd.DataFrame({"size": [1, -1], "f": "u"}))
    with pytest.raises(InputError, match="levels are 'u', 'v', 'w'"):
        res.predict({"size": 1, "f": "x"})


def test_what_a_formula_user_may_not_mean():
    data = with_factors()
    with pytest.raises(InputError, match="subset == 1"):
        LDA.from_formula("y ~ x1", data, subset=data["flag"].astype(int))
    with pytest.raises(InputError, match="from_formula"):
        LDA("y ~ x1", data)
    with pytest.raises(InputError, match="one value in half the rows"):
        LDA.from_formula("y ~ x1 + x2 + I(x3 > 0.5)", data).fit(method="mve")


def test_a_column_of_weights_is_no_predictor_and_weights_new_rows():
    data = with_factors()[["y", "x1", "x2"]].assign(w=lambda d: d.index % 3 + 1)
    res = LDA.from_formula("y ~ .", data, freq_weights=data["w"]).fit()
    assert list(res.scaling.index) == ["x1", "x2"]
    repeated = data.loc[data.index.repeat(data["w"])]
    close(res.confusion(exog=data, freq_weights="w").table, res.confusion(exog=repeated).table)


def test_names_shared_with_a_known_transform(iris):
    res = LDA.from_formula("Species ~ I(Sepal.Length * c)", iris, context={"c": 2.0}).fit()
    close(res.params, LDA(iris["Species"], 2 * iris["Sepal.Length"]).fit().params)
    with pytest.raises(InputError, match="scale is built in"):
        LDA.from_formula("Species ~ scale(Sepal.Length)", iris, context={"scale": np.log})

"""What may be a slip is refused, and each remedy settles it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA, load
from ldastats.exceptions import DataWarning, InputError
from tests.support import close, gaussian, quiet

Y, X = gaussian((30, 30, 30), 3)
DATA = X.assign(y=Y)


def cycled(*values):
    return np.resize(values, len(DATA))


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("y", cycled("a", "b", "B"), "differ only in case"),
        ("y", cycled("a", "b", "b "), "differ only in case"),
        ("y", cycled("a", "b", " "), "is blank"),
        ("y", np.minimum(np.arange(90) // 2, 25), "looks like a measurement"),
        ("f", cycled("u", "v", "V."), "differ only in case"),
        ("f", cycled("u", "v", ""), "is blank"),
        ("f", cycled("2020-01-01", "2020-01-02", "2020-02-01"), "holds dates"),
        ("f", cycled(*["<LOD"] * 4, "0.2", "0.4"), "numbers but for '<LOD'"),
    ],
)
def test_doubtful_labels_must_be_declared(column, values, cause):
    data = DATA.assign(**{column: values})
    with pytest.raises(InputError, match=f"{cause}.*declare it categorical") as caught:
        LDA.from_formula("y ~ .", data)
    assert caught.value.column == column
    with pytest.raises(InputError, match=cause):
        LDA.from_chunks((part["y"], part.drop(columns="y")) for part in (data[:50], data[50:]))
    formula = "factor(y) ~ ." if column == "y" else "y ~ . - f + factor(f)"
    with quiet():
        declared = LDA.from_formula("y ~ .", data.astype({column: "category"})).fit()
        in_formula = LDA.from_formula(formula, data).fit()
    codes = pd.Categorical(values).codes
    recoded = LDA.from_formula("y ~ .", data.assign(**{column: pd.Categorical(codes)})).fit()
    close(declared.svd, recoded.svd)
    close(in_formula.svd, recoded.svd)


def test_a_power_of_one_term_is_refused():
    with pytest.raises(InputError, match=r"write I\(x1\^2\)"):
        LDA.from_formula("y ~ x1^2 + x2", DATA)
    close(LDA.from_formula("y ~ I(x1^2)", DATA).exog[:, 0], X["x1"] ** 2)
    assert LDA.from_formula("y ~ .^2", DATA[["y", "x1"]]).exog_names == ["x1"]


def test_text_is_not_put_in_order_with_a_number():
    data = DATA.assign(g=cycled("1", "2", "10", "?"))
    with pytest.raises(InputError, match=r"looks numeric, but row 4 .* holds '\?'"):
        LDA.from_formula("y ~ x1 + I(g > 2)", data)
    close(LDA.from_formula('y ~ I(g == "1")', data).exog[:, 0], data["g"] == "1")


def test_known_functions_keep_their_meaning():
    def square(x):
        return x**3

    close(LDA.from_formula("y ~ square(x1)", DATA).exog[:, 0], X["x1"] ** 2)
    with pytest.raises(InputError, match="give it another name"):
        LDA.from_formula("y ~ square(x1)", DATA, context={"square": square})
    close(LDA.from_formula("y ~ own(x1)", DATA, context={"own": square}).exog[:, 0], X["x1"] ** 3)


@pytest.mark.parametrize(
    "other", ["Width1", " width1", "width_1", "WIDTH 01", "width1 (mm)", "widht1"]
)
def test_a_measurement_under_another_spelling_is_not_marginalized(other):
    x = X.rename(columns={"x2": "width1"})
    res = LDA(Y, x).fit()
    rows = x.rename(columns={"width1": other})
    for which in ("posterior", "used"):
        with pytest.raises(InputError, match="rename it 'width1'") as caught:
            res.predict(rows, which, missing="marginalize")
        assert caught.value.column == "width1"
    without = LDA(Y, x[["x1", "x3"]]).fit().predict(x)
    close(res.predict(rows.assign(width1=np.nan), missing="marginalize"), without)
    close(res.predict(x.rename(columns={"width1": "width2"}), missing="marginalize"), without)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("prior", [[1, 0, 0], [0, 0.5, 0.5]])
def test_a_zero_prior_gives_only_our_own_warning(prior):
    with pytest.warns(DataWarning, match="never predicted"):
        res, quadratic = LDA(Y, X, prior=prior).fit(baseline="b"), QDA(Y, X, prior=prior).fit()
    for each in (res, quadratic):
        assert "never predicted" in str(each.summary(full=True))
        assert not each.predict(X).loc[:, np.equal(prior, 0)].any(axis=None)
    assert res.get_prediction(X).summary_frame().shape[0] == len(X)
    # The priors move the intercepts alone.
    effects = res.t_test(np.eye(8)).effect.reshape(2, 4)
    close(effects[:, 1:], LDA(Y, X).fit(baseline="b").params.T.iloc[:, 1:])


def test_a_saved_model_keeps_a_formula_that_would_now_be_refused():
    """Version 2 saved `kind ~ x1 + factor(f, c('w', 'v', 'u'), TRUE) + I(g > 2)` of text g."""
    faults = Path(__file__).parents[1] / "faults"
    data = pd.read_csv(faults / "rising_id.csv")
    data["f"], data["g"] = np.resize(["u", "v", "w", "u"], 60), np.resize(["1", "10", "3"], 60)
    same = LDA.from_formula("kind ~ x1 + f + I(g == '3')", data).fit()
    close(load(faults / "old_habits.json").predict(data), same.predict(data))
    with pytest.raises(InputError, match="one label for each level"):
        LDA.from_formula("kind ~ factor(f, c('w', 'v', 'u'), TRUE)", data)

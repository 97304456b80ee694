import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron, compare
from ldastats.exceptions import (
    ConvergenceWarning,
    InferenceWarning,
    InputError,
    SeparationWarning,
    UnavailableError,
)
from tests.support import close, gaussian, quiet


def test_least_squares_is_a_regression_with_no_posteriors():
    y, x = gaussian()
    res, design = LeastSquaresClassifier(y, x).fit(), sm.add_constant(x).to_numpy()
    expected = np.linalg.lstsq(design, pd.get_dummies(y).to_numpy(float))[0]
    close(res.params, expected)
    close(res.predict(which="scores"), design @ expected)
    assert res.predict(which="class").tolist() == list(
        res.classes[(design @ expected).argmax(axis=1)]
    )
    for call in (res.predict, lambda: res.evaluate().log_loss, lambda: res.confusion(abstain=0.6)):
        with pytest.raises(UnavailableError, match="has no posteriors"):
            call()
    with pytest.raises(InputError, match="no priors"):
        LeastSquaresClassifier(y, x, prior="equal")


@pytest.mark.parametrize("sizes", [(50, 70), (60, 50, 70, 40)])
def test_the_logit_equals_statsmodels(sizes):
    y, x = gaussian(sizes, 3, apart=0.5)
    res = MultinomialLogit(y, x).fit(cov_type="nonrobust")
    theirs = sm.MNLogit(y.map(ord), sm.add_constant(x)).fit(disp=False, tol=1e-12)
    for name in ("params", "bse", "pvalues", "llf", "llr", "aic", "bic", "prsquared", "df_resid"):
        close(getattr(res, name), getattr(theirs, name), 1e-8)  # MNLogit's null model is iterative
    close(res.cov_params(), theirs.cov_params(), 1e-9)
    close(res.conf_int(), theirs.conf_int(), 1e-9)
    close(res.predict(), theirs.predict(), 1e-9)
    last = res.classes[-1]
    close(
        res.log_odds("a", last),
        res.model.fit(baseline=last, cov_type="nonrobust").log_odds("a", last),
    )
    rescaled = MultinomialLogit(y, x * 1e6 + 1e8).fit(cov_type="nonrobust")
    close(rescaled.tvalues[1:], res.tvalues[1:], 1e-9)


def test_the_logit_takes_weights():
    y, x = gaussian(apart=0.4)
    weights = np.arange(len(y)) % 3 + 1
    a = MultinomialLogit(y, x, freq_weights=weights).fit()
    b = MultinomialLogit(y.repeat(weights), x.loc[x.index.repeat(weights)]).fit()
    close(a.log_odds("b", "c"), b.log_odds("b", "c"), 1e-9)


def test_complete_separation_is_named_and_has_no_standard_errors(iris):
    with pytest.warns(SeparationWarning, match="'setosa' from 'versicolor'"):
        res = MultinomialLogit.from_formula("Species ~ .", iris).fit()
    assert res.separation.to_numpy().tolist() == [
        ["setosa", other, "complete"] for other in ("versicolor", "virginica")
    ]
    assert not res.converged and "std err" not in res.summary().as_text()
    with pytest.warns(InferenceWarning):
        assert res.bse.isna().all(axis=None)


@pytest.mark.parametrize("n", [60, 6000])
def test_quasi_complete_separation_by_one_dummy(n):
    y, x = gaussian((n, n, n), 2, apart=0.3)
    x["rare"] = 0.0
    x.loc[y.index[y == "c"][:2], "rare"] = 1
    with pytest.warns(SeparationWarning, match="quasi-complete"):
        found = MultinomialLogit(y, x).fit().separation
    assert found.to_numpy().tolist() == [[other, "c", "quasi-complete"] for other in "ab"]


def test_one_overlapping_row_is_not_separation():
    x = np.arange(200.0)
    y = x >= 100
    y[[99, 100]] = True, False
    assert MultinomialLogit(y, x).fit().converged
    with pytest.raises(InputError, match="Raise maxiter"):
        MultinomialLogit(y, x).fit(maxiter=2)


def test_the_perceptron_ends_and_says_why(iris):
    rest = iris[50:].assign(Species=lambda d: d["Species"].astype(str))
    with pytest.warns(ConvergenceWarning, match="No hyperplane"):
        res = Perceptron.from_formula("Species ~ .", rest).fit(max_updates=500)
    assert (res.separable, res.converged, res.updates, res.bound) == (False, False, 500, np.inf)
    with pytest.warns(ConvergenceWarning, match="separable, but"):
        res = Perceptron([0, 0, 0, 1], [100, 101, 102, 102.5]).fit(max_updates=1)
    assert res.separable and 50 < res.bound < np.inf
    with pytest.raises(InputError, match="two classes"):
        Perceptron.from_formula("Species ~ .", iris).fit()


def test_compare():
    y, x = gaussian((60, 60), apart=0.5)
    fits = [
        kind(y[:80], x[:80]).fit()
        for kind in (LDA, QDA, LeastSquaresClassifier, MultinomialLogit, LDA)
    ]
    table = compare(fits, y[80:], x[80:], folds=4, seed=3)
    assert list(table.index) == [
        "LDA 1",
        "QDA",
        "LeastSquaresClassifier",
        "MultinomialLogit",
        "LDA 2",
    ]
    for fit, row in zip(fits, table.to_numpy()[:, :3], strict=True):
        predicted = (
            fit.predict(which="class"),
            fit.kfold(4, seed=3).predicted,
            fit.predict(x[80:], "class"),
        )
        close(row, [(labels != y[labels.index]).mean() for labels in predicted])
    with pytest.raises(InputError, match="fitted"):
        compare([fits[0].model])


def test_a_perceptron_that_stopped_short_has_intervals_only_on_new_rows():
    y, x = gaussian((20, 20), apart=0.1)
    with quiet():
        res = Perceptron(y, x).fit(max_updates=20)
        validated = res.kfold(4).measures()
    assert validated[["lower", "upper"]].isna().all(axis=None)
    assert "95% CI" not in str(res.summary())
    assert any("did not converge" in note for note in validated.attrs["notes"])
    assert res.evaluate(y, x).measures().loc["sensitivity"].notna().all()

"""The write-up tables that no published listing covers, and stepwise selection."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.multivariate.manova import MANOVA
from statsmodels.stats.multivariate import test_cov_oneway as statsmodels_box

from ldastats import LDA
from ldastats.exceptions import InferenceWarning, InputError, UnavailableError
from tests.support import close, gaussian, textbook, with_factors


def wilks(y, x):
    counts, _, cov = textbook(y, x)
    return np.linalg.det(cov * (len(y) - len(counts))) / np.linalg.det(
        np.atleast_2d(np.cov(x.T)) * (len(y) - 1)
    )


@pytest.mark.parametrize(
    ("sizes", "p"), [((20, 30), 3), ((12, 15, 9, 20, 11), 2), ((12, 15, 9, 20), 6)]
)
def test_multivariate_tests_equal_statsmodels(sizes, p):
    y, x = gaussian(sizes, p, apart=0.4)
    theirs = (
        MANOVA.from_formula(f"{' + '.join(x)} ~ y", x.assign(y=y)).mv_test().results["y"]["stat"]
    )
    close(
        LDA(y, x, prior="equal").fit(method="mle").multivariate_tests,
        theirs.iloc[:, [0, 3, 1, 2, 4]],
        1e-9,
    )


def test_tests_of_predictors_and_dimensions():
    y, x = gaussian()
    res = LDA(y, x).fit()
    close(res.univariate_tests[["F", "p"]].T, stats.f_oneway(*(x[y == label] for label in "abc")))
    close(
        res.removal_tests["F"],
        [(wilks(y, x.drop(columns=name)) / wilks(y, x) - 1) * 69 / 2 for name in x],
    )
    for column, rows in (("tolerance", x - x.groupby(y).transform("mean")), ("total tolerance", x)):
        close(res.removal_tests[column], 1 / np.diag(np.linalg.inv(rows.corr())))
    close(res.dimension_tests["chi2"].iloc[0], -(75 - 1 - (4 + 3) / 2) * np.log(wilks(y, x)))
    close(sm.add_constant(x).to_numpy() @ res.canonical_coefficients, res.predict(which="scores"))


def test_canonical_axes_ignore_the_priors_and_the_summary_says_so():
    y, x = gaussian()
    res = LDA(y, x, prior=[0.8, 0.1, 0.1]).fit()
    close(res.canonical_coefficients[1:], LDA(y, x).fit().scaling)
    assert any("as SAS does" in note for note in res.summary(full=True).notes)


@pytest.mark.parametrize("p", [2, 4])
def test_box_m_equals_statsmodels(p):
    y, x = gaussian(p=p)
    covariances = x.groupby(y).cov().to_numpy().reshape(3, p, p)
    res, theirs = LDA(y, x).fit(), statsmodels_box(covariances, [20, 30, 25])
    close(
        res.box_m[["statistic", "p"]],
        [[theirs.statistic_chi2, theirs.pvalue_chi2], [theirs.statistic_f, theirs.pvalue_f]],
    )
    close(res.log_determinants["log det"], np.linalg.slogdet([*covariances, res.pooled_cov])[1])
    with pytest.raises(UnavailableError, match="class 'a' is singular"):
        LDA(*gaussian((p, 30), p)).fit().box_m  # noqa: B018


@pytest.mark.parametrize(("sizes", "p"), [((20, 30, 25), 3), ((150, 150), 210)])
def test_mardia_by_its_definition(sizes, p):
    y, x = gaussian(sizes, p)
    residuals = (x - x.groupby(y).transform("mean")).to_numpy()
    inner = residuals @ np.linalg.solve(residuals.T @ residuals / len(y), residuals.T)
    close(
        LDA(y, x).fit().normality_tests["value"],
        [(inner**3).mean(), (np.diag(inner) ** 2).mean()],
        1e-9,
    )


def test_the_casewise_p_value_is_that_of_a_dummy_for_the_row():
    y, x = gaussian()
    x.loc[5] += 9
    cases = LDA(y, x).fit().casewise
    for row in (0, 5):
        ratio = wilks(y.mask(y.index == row, "z"), x) / wilks(y, x)
        close(cases.loc[row, "p"], stats.f.sf((1 / ratio - 1) * 68 / 4, 4, 68), 1e-9)
    assert list(cases.index[cases["outlier"]]) == [5]


def test_doubtful_assumptions_bring_advice():
    y, x = gaussian((200, 200), 3)
    assert LDA(y, x).fit().summary(full=True).notes == []
    notes = " ".join(LDA(y, x.mul(np.where(y == "a", 3, 1), axis=0)).fit().summary().notes)
    assert "Consider QDA" in notes and "heavier" in notes


def test_stepwise_removes_what_became_redundant():
    rng = np.random.default_rng(0)
    y, x = gaussian((1500, 1500), 3)
    x = x.assign(
        x1=rng.normal(size=3000) + (y == "b"),
        x2=rng.normal(size=3000) + (y == "b"),
        x3=rng.normal(size=3000),
    )
    x["proxy"] = x["x1"] + x["x2"] + rng.normal(size=3000) * 0.9
    model = LDA(y, x)
    both = model.stepwise(enter=0.01, stay=0.01)
    assert both.history["predictor"].iloc[[0, -1]].tolist() == ["proxy", "proxy"]
    assert sorted(both.selected) == model.stepwise("backward", stay=0.01).selected == ["x1", "x2"]
    assert "proxy" in model.stepwise("forward", enter=0.01).selected
    close(both.history["Wilks"].iloc[-1], wilks(y, x[both.selected]))
    close(LDA.from_chunks([(y, x)]).stepwise(enter=0.01, stay=0.01).history["F"], both.history["F"])


def test_the_selected_model_warns_and_prints_no_p_values():
    data = with_factors()
    found = LDA.from_formula("y ~ x1 + f + x2 + size", data).stepwise(enter=0.001, stay=0.001)
    with pytest.warns(InferenceWarning, match="chosen stepwise"):
        res = found.model.fit()
    close(res.predict(data[found.selected]), LDA(data["y"], data[found.selected]).fit().predict())
    assert "<0.0001" not in res.summary(full=True).as_text()


def test_stepwise_on_degenerate_data():
    y, x = gaussian()
    model = LDA(y, x.assign(copy=x["x1"], flat=1.5))
    assert not {"flat", "copy"} <= set(model.stepwise(enter=1, stay=1).selected)
    assert len(model.stepwise(enter=1, stay=1).selected) == 4
    with pytest.raises(InputError, match="'copy', 'flat'"):
        model.stepwise("backward")
    with pytest.raises(UnavailableError, match="No predictor"):
        model.stepwise(enter=0).model  # noqa: B018

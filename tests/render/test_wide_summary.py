"""The summary of wide data: the strongest predictors first, and every table that is defined."""

import warnings

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import linalg, stats

from ldastats import LDA, QDA, plots
from ldastats.exceptions import RankWarning

Y = np.repeat([0, 1, 2], [10, 12, 14])
X = pd.DataFrame(np.random.default_rng(0).normal(size=(36, 60))).add_prefix("w")
X["w57"] += 9 * Y
X["w44"] += 4 * Y
WIDE = pytest.mark.parametrize(
    "options", [{"pca": 6}, {"shrinkage": 0.9}, {"pca": 6, "shrinkage": 0.2}, {}]
)
DESCRIPTIVE = ["Standardised canonical coefficients", "Univariate tests"]


def fitted(model=LDA, x=X, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RankWarning)
        return model(Y, x).fit(**options)


def printed_predictors(summary, title):
    first_words = (line.partition(" ")[0] for line in str(summary.only(title)).splitlines())
    return [word for word in first_words if word in X.columns]


@WIDE
@pytest.mark.parametrize("full", [False, True])
def test_the_strongest_predictors_are_printed_first(options, full):
    summary = fitted(**options).summary(full=full)
    titles = ["Class means", "Discriminant coefficients", "Log-odds against 0", *DESCRIPTIVE]
    if full:
        titles += ["Classification functions", "Raw canonical coefficients"]
    for title in titles:
        assert printed_predictors(summary, title)[:2] == ["w57", "w44"], title
        assert summary.frames[title].index[-1] == "w59"
    assert printed_predictors(summary, "Structure matrix")[0] == "w57"
    assert "Class centroids" in summary.frames
    assert "p" in summary.frames["Univariate tests"]


@pytest.mark.parametrize("model", [LDA, QDA])
def test_class_means_are_in_the_order_of_f_whatever_the_units(model):
    x = X * np.logspace(3, -3, 60)
    f = stats.f_oneway(*(x[code == Y] for code in range(3))).statistic
    printed = printed_predictors(fitted(model, x, shrinkage=0.5).summary(), "Class means")
    assert printed == list(X.columns[np.argsort(-f)[:20]])


@WIDE
def test_univariate_tests_hold_whatever_the_fit(options):
    expected = stats.f_oneway(*(X[code == Y] for code in range(3)))
    tests = fitted(**options).univariate_tests
    assert_allclose(tests[["F", "p"]], np.column_stack(expected), rtol=1e-9)


@pytest.mark.parametrize("method", ["moment", "mle"])
def test_a_shrunk_fit_describes_its_own_axes_weighted_by_class_size(method):
    res = LDA(Y, X, prior=[0.6, 0.2, 0.2]).fit(shrinkage=0.4, method=method)
    means = X.groupby(Y).mean().to_numpy()
    residuals = X.to_numpy() - means[Y]
    effects = means - X.mean().to_numpy()
    within = residuals.T @ residuals / 33
    shrunk = 0.6 * within + 0.4 * np.diag(np.diag(within))
    axes = linalg.eigh(effects[Y].T @ effects[Y], shrunk)[1][:, :-3:-1]
    axes *= -np.sign(effects[0] @ axes)
    assert_allclose(res.centroids, effects @ axes, atol=1e-9)
    standardised = np.sqrt(np.diag(within))[:, None] * axes
    assert_allclose(res.standardized_coefficients(), standardised, atol=1e-9)
    correlations = np.corrcoef(residuals.T, (residuals @ axes).T)[:-2, -2:]
    assert_allclose(res.structure(), correlations, atol=1e-9)
    for name in ("canonical_correlations", "multivariate_tests", "removal_tests", "pairwise_tests"):
        assert not hasattr(res, name)


@WIDE
def test_no_joint_p_value_is_printed(options):
    frames = fitted(**options).summary(full=True).frames
    assert [title for title, frame in frames.items() if "p" in frame] == ["Univariate tests"]


def test_a_column_that_alone_separates_is_named_after_pca():
    summary = fitted(x=X.assign(w50=Y), pca=4).summary()
    assert printed_predictors(summary, "Class means")[0] == "w50"
    assert "Check that it does not encode the class" in " ".join(str(summary).split())


@pytest.mark.parametrize("name", ["scores", "biplot", "regions", "coefficients", "confusion"])
def test_plots_take_a_fit_to_components(name):
    ax = Figure().subplots()
    getattr(plots, name)(fitted(pca=6), ax=ax)
    assert ax.has_data()


@pytest.mark.parametrize("full", [False, True])
def test_with_groups_the_univariate_tests_have_no_p_values(full):
    res = LDA(Y, X, groups=np.arange(36) // 2).fit(pca=6)
    frames = res.summary(full=full).frames
    assert "F" in frames["Univariate tests"]
    assert not any("p" in frame for frame in frames.values())

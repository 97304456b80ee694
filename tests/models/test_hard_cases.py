"""Inputs on which MASS or scikit-learn fails. The figures are from high-precision arithmetic."""

import numpy as np
import pytest

from ldastats import LDA, QDA
from ldastats.exceptions import DataWarning, InputError, RankWarning, SeparationWarning
from ldastats.parity.cases import load
from tests.support import close, gaussian, quiet, refitted


def split(name):
    return load(name)["y"], load(name).drop(columns="y")


def fit(name, kind=LDA, **options):
    return kind(*split(name)).fit(**options)


def test_the_baseline():
    close(fit("unbalanced").svd, [3.156413, 0.089342], 5e-7)
    close(fit("unbalanced").predict().iloc[0], [0.287360, 0.370949, 0.341691], 5e-7)


@pytest.mark.parametrize(
    ("name", "kind"),
    [("tiny_units", LDA), ("mixed_units", LDA), ("big_offset", LDA), ("small_units_qda", QDA)],
)
def test_units_do_not_matter(name, kind):
    # Adding 1e8 rounded the data themselves to 1e-8.
    close(
        fit(name, kind).predict(),
        fit("unbalanced", kind).predict(),
        1e-7 if name == "big_offset" else 1e-12,
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [("constant_column", "'x5' is constant"), ("collinear", "'x1', 'x2', 'x5' are collinear")],
)
def test_a_redundant_column_is_named_and_changes_nothing(name, message):
    with pytest.warns(RankWarning, match=message):
        res, robust = fit(name), fit(name, method="t")
    baseline = fit("unbalanced")
    close(res.predict(), baseline.predict())
    close(res.loo().posterior, baseline.loo().posterior)
    close(res.bse.loc[["const", "x3", "x4"]], baseline.bse.loc[["const", "x3", "x4"]])
    close(robust.predict(), fit("unbalanced", method="t").predict())
    assert res.rank == 4 and res.bse.loc["x5"].isna().all()
    assert any(message in note for note in res.summary(full=True).notes)


@pytest.mark.parametrize("name", ["separator_column", "zero_within"])
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_a_separating_column_is_an_error(name, kind):
    with pytest.raises(InputError, match=r"Column 'x\d' separates the classes"):
        fit(name, kind)


def test_a_separating_combination_is_named():
    with (
        pytest.warns(RankWarning),
        pytest.warns(SeparationWarning, match="'x1', 'x3' together separate"),
    ):
        fit("separator_combination")


def test_a_far_class_hides_no_axis():
    res = fit("far_class")
    assert res.confusion().accuracy == 1
    close(res.predict().iloc[4], [0, 0.999877, 0.000123], 5e-7)


def test_leave_one_out_of_an_outlier():
    close(fit("loo_outlier").loo().posterior.iloc[20] / [3.3e-44, 6.9e-9, 1], np.ones(3), 0.01)


@pytest.mark.parametrize("name", ["loo_rare_dummy", "wide", "separator_combination"])
def test_leave_one_out_when_the_rank_changes(name):
    with quiet():
        res = fit(name)
    close(res.loo().posterior, refitted(LDA, *split(name), res.prior), 1e-9)


def test_wide_data_warn():
    with pytest.warns(RankWarning, match="more predictors"):
        assert fit("wide").loo().confusion().accuracy == 0.65


def test_a_class_of_one_row_is_flagged():
    y, res = split("singleton")[0], fit("singleton")
    with pytest.warns(DataWarning, match="no prediction"):
        left = res.loo()
    assert list(left.flagged) == list(y.index[y.map(y.value_counts()) == 1])
    assert left.posterior.isna().any(axis=1).sum() == left.confusion().unclassified.sum() == 1
    assert "1 row that could not be classified" in res.summary().as_html()


def test_ties_go_to_the_first_class():
    assert fit("tie").predict({"x1": [0, 4e-6]}, "class").tolist() == ["a", "b"]


@pytest.mark.parametrize("name", ["equal_means", "equal_means_rounding"])
def test_equal_means_give_the_priors(name):
    with pytest.warns(SeparationWarning, match="no axes"):
        res = fit(name)
    assert res.scaling.shape[1] == res.predict(which="scores").shape[1] == 0
    close(res.predict(), np.tile(res.prior, (res.nobs, 1)))
    assert "no axes" in res.summary(full=True).as_text()


def test_a_missing_label():
    with pytest.raises(InputError, match=r"'y' is missing at row 4 "):
        fit("missing_label")
    res = LDA(*split("missing_label"), missing="drop").fit()
    assert res.n_dropped == 1 and "1 row dropped for missing values." in res.summary().notes


def test_the_textbook_predictive_rule_on_unequal_classes():
    close(fit("qda_unequal", QDA).predict(method="bayes").iloc[0], [0.18732, 0.81268], 5e-6)


def test_tall_data_find_the_same_faults():
    y, x = gaussian((40_000, 40_000), 4)
    with pytest.warns(RankWarning) as caught:
        res = LDA(y, x.assign(flat=0.1, total=x["x1"] + x["x2"])).fit()
    assert [
        "'flat'" in str(caught[0].message),
        "'x1', 'x2', 'total'" in str(caught[1].message),
    ] == [True, True]
    close(res.predict(), LDA(y, x).fit().predict())
    with pytest.raises(InputError, match="'leak' separates"):
        LDA(y, x.assign(leak=(y == "a") * 0.3)).fit()

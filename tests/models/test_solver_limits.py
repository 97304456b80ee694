"""The solvers at their limits: many predictors, tiny tolerances, small classes, huge weights."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_digits
from statsmodels.stats.multivariate import test_cov_oneway as statsmodels_box

from ldastats import LDA, QDA, MultinomialLogit, Perceptron, load
from ldastats.exceptions import (
    ConvergenceWarning,
    InferenceWarning,
    InputError,
    Option,
    RankWarning,
    SeparationWarning,
    UnavailableError,
)
from tests.support import close, gaussian, quiet

FAULTS = Path(__file__).parents[1] / "faults"
JOINT_TESTS = ["multivariate_tests", "dimension_tests", "pairwise_tests", "removal_tests"]


@pytest.mark.parametrize(("sizes", "p"), [((100, 100), 130), ((12,) * 6, 40)])
def test_separation_is_found_where_class_code_times_predictors_passes_127(sizes, p):
    y, x = gaussian(sizes, p)
    with pytest.warns(SeparationWarning, match="No maximum-likelihood estimate"):
        res = MultinomialLogit(y, x).fit()
    # A linear rule without a training error proves that every pair is separated.
    assert (res.predict(which="class") == y).all()
    pairs = len(sizes) * (len(sizes) - 1) // 2
    assert res.separation["kind"].tolist() == ["complete"] * pairs


def test_the_digits_are_separated():
    x, y = load_digits(return_X_y=True)
    with pytest.warns(RankWarning), pytest.warns(SeparationWarning):
        res = MultinomialLogit(y, x).fit()
    assert (res.predict(which="class") == y).all()
    assert res.separation["kind"].tolist() == ["complete"] * 45


def test_partial_separation_is_found_with_many_classes_and_predictors():
    y, x = gaussian((40,) * 5, 35, apart=3)
    # Class "twin" has the very rows of class "e", so those two alone cannot be told apart.
    twin = y == "e"
    labels = pd.concat([y, y[twin].replace("e", "twin")], ignore_index=True)
    with pytest.warns(SeparationWarning):
        res = MultinomialLogit(labels, pd.concat([x, x[twin]], ignore_index=True)).fit()
    pairs = set(zip(res.separation["class"], res.separation["other"], strict=True))
    assert pairs == set(combinations(res.classes, 2)) - {("e", "twin")}


def test_the_perceptron_finds_separation_with_many_predictors():
    y, x = gaussian((60, 60), 130, apart=0.01)
    with pytest.warns(ConvergenceWarning, match="separable, but narrowly"):
        assert Perceptron(y, x).fit(max_updates=1).separable


@pytest.mark.parametrize("k", [127, 128, 129])
def test_classes_at_the_edge_of_a_byte_are_counted(k):
    y, x = gaussian((4,) * k, 3, apart=5)
    res = LDA(y, x).fit()
    expected = pd.crosstab(y, res.predict(which="class"))
    close(res.pred_table(), expected.reindex(columns=res.classes, fill_value=0))


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("tol", [1e-15, 1e-30, 1e-300])
def test_a_tiny_tol_does_not_keep_rounding_error(tol, offset):
    data = pd.read_csv(FAULTS / "tiny_tol.csv")
    model = LDA(data["g"], data.drop(columns="g") + offset)
    with pytest.warns(RankWarning, match="has rank 6"):
        res = model.fit(tol=tol)
    assert res.rank == 6
    with quiet():
        close(res.svd, model.fit().svd)


@pytest.mark.parametrize("rows", [30, 40_000])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_a_tiny_tol_still_finds_a_sum_of_columns(rows, offset):
    y, x = gaussian((rows,) * 3, 3)
    x += offset
    wider = x.assign(total=x.sum(axis=1))
    with pytest.warns(RankWarning, match="collinear"):
        res = LDA(y, wider).fit(tol=1e-30)
    close(res.predict(), LDA(y, x).fit().predict(), 1e-8)
    with pytest.raises(InputError, match="collinear"):
        QDA(y, wider).fit(tol=1e-30)


def test_a_small_tol_keeps_a_small_real_difference():
    y, x = gaussian()
    assert LDA(y, x.assign(x2=x["x1"] + 1e-11 * x["x2"])).fit(tol=1e-30).rank == 4


def too_wide():
    y, x = gaussian((3,) * 6, 30)
    few_y, few_x = gaussian((20,) * 3, 8)
    with quiet():
        return [LDA(y, x).fit(), LDA(few_y, few_x, freq_weights=np.full(60, 0.125)).fit()]


@pytest.mark.parametrize("name", JOINT_TESTS)
def test_too_many_predictors_leave_no_joint_test(name):
    for res in too_wide():
        with pytest.warns(InferenceWarning, match="no standard errors or p-values"):
            table = getattr(res, name)
        columns = table.columns.intersection(["F", "df1", "df2", "p", "chi2", "df", "chi2 p"])
        assert len(columns) >= 4
        assert table[columns].isna().all(axis=None)
        assert res.canonical_correlations["std err"].isna().all()


def test_too_many_predictors_leave_the_univariate_tests():
    y, x = gaussian((3,) * 6, 30)
    expected = stats.f_oneway(*(rows for _, rows in x.groupby(y)))
    close(too_wide()[0].univariate_tests[["F", "p"]].T, [expected.statistic, expected.pvalue])


@pytest.mark.parametrize("p", [11, 12, 13, 30])
def test_no_degrees_of_freedom_are_negative(p):
    y, x = gaussian((3,) * 6, p)
    with quiet():
        frames = LDA(y, x).fit().summary(full=True).frames
        logit = MultinomialLogit(y, x).fit()
    for frame in frames.values():
        assert not (frame.filter(["df", "df1", "df2"]) <= 0).any(axis=None)
    assert logit.df_resid == 0
    close(logit.aic, 2 * (5 * (min(p, 17) + 1) - logit.llf))


def test_box_m_tests_the_classes_that_are_large_enough(tmp_path):
    data = pd.read_csv(FAULTS / "box_small_class.csv")
    res = LDA.from_formula("g ~ .", data).fit()
    with pytest.raises(UnavailableError, match="class 1 is singular"):
        res.box_m  # noqa: B018
    covariances = data[data["g"] > 1].groupby("g").cov().to_numpy().reshape(2, 2, 2)
    theirs = statsmodels_box(covariances, [8, 10])
    expected = [[theirs.statistic_chi2, theirs.pvalue_chi2], [theirs.statistic_f, theirs.pvalue_f]]
    res.save(tmp_path / "model.json")
    for each in (res, load(tmp_path / "model.json")):
        summary = each.summary(full=True)
        table = summary.frames["Box's M test of the non-singular classes"]
        close(table[["statistic", "p"]], expected)
        assert table["M"].round(4).tolist() == [1.5398, 1.5398]
        assert "classes 2, 3 only" in summary.as_html()
    pooled = QDA.from_formula("g ~ .", data).fit(pooling=0.5)
    close(pooled.box_m_nonsingular[["statistic", "p"]], expected)


@pytest.mark.parametrize("weight", [1e18, 1e300, 1.7e308])
def test_weights_too_large_to_count_are_refused(weight):
    y, x = gaussian()
    weights = np.full(len(y), weight)
    with pytest.raises(InputError, match="rows can be counted"):
        LDA(y, x, freq_weights=weights).fit()
    with pytest.raises(InputError, match="rows can be counted"):
        LDA(y, x).fit().confusion(y, x, freq_weights=weights)


def test_weights_that_are_too_large_only_together_are_refused():
    y, x = gaussian()
    with pytest.raises(InputError, match="rows can be counted"):
        LDA.from_chunks([(y, x, np.full(len(y), 1e14))] * 5).fit()


def test_the_largest_weights_are_counted():
    y, x = gaussian()
    res = LDA(y, x, freq_weights=np.full(len(y), 2.0**46)).fit()
    assert res.counts.tolist() == [20 * 2**46, 30 * 2**46, 25 * 2**46]
    plain = LDA(y, x).fit(method="mle")
    close(res.predict(), plain.predict())
    close(res.pred_table() / 2**46, plain.pred_table())
    assert "nan" not in res.summary(full=True).as_text().split()


def test_a_refusal_carries_its_column_and_options():
    y, x = gaussian()
    x.loc[y == "c", "x2"] = 1.0
    with pytest.raises(InputError) as caught:
        QDA(y, x).fit()
    assert caught.value.column == "x2"
    assert Option("pooling", 0.5) in caught.value.note.remedy_parts


def test_a_summary_keeps_the_options_of_its_notes():
    notes = LDA(*gaussian()).fit(method="t").summary(full=True).notes
    worded = [note.worded(lambda option: f"<{option.name}>") for note in notes]
    assert "Canonical tables and tests describe the ordinary fit. Refit with <method>." in worded
    assert not any("method=" in note for note in worded)

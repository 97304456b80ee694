"""A study is more than its fit: words, factors, held-out rows, a rule, strata and cases."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from scipy import stats

import ldastats
from ldastats import LDA, MultinomialLogit
from ldastats.exceptions import InputError
from tests.support import close, gaussian, quiet
from tests.writeup.reading import read


def table_of(sizes=(60, 50), **options):
    y, x = gaussian(sizes, **options)
    return x.set_axis(["x0", "x1", "x2", "x3"], axis=1).assign(y=y)


def with_a_factor():
    data = table_of((40, 45, 35), apart=0.4)
    return data.assign(educ=np.random.default_rng(1).choice(["a level", "degree", "none"], 120))


def test_a_files_labels_reach_the_prose_the_tables_and_the_figures(tmp_path, report, drawn):
    data = table_of((30, 30, 30)).assign(y=np.repeat([1, 2, 3], 30), sex=[1, 2] * 45)
    pyreadstat.write_sav(
        data,
        tmp_path / "d.sav",
        column_labels={"x0": "total <b>optimism</b>", "y": "Job"},
        variable_value_labels={"y": {1: "clerk", 2: "cook", 3: "pilot"}, "sex": {1: "m", 2: "f"}},
    )
    res = LDA.from_formula("y ~ .", ldastats.read_data(tmp_path / "d.sav")).fit()
    written = report(res, variable_labels={"x1": "Mastery"})
    assert "predict Job from five predictors: total <b>optimism</b>, Mastery, x2" in written.text
    assert {"total <b>optimism</b>", "Mastery"} < set(written.rows("The Predictors by Class"))
    assert "x0" not in written.text
    assert drawn[0].get_legend().get_title().get_text() == "Job"
    assert list(res.params.index[1:3]) == ["x0", "x1"]
    with pytest.raises(InputError, match="'x9', which is no column"):
        report(res, variable_labels={"x9": "A slip"})


@pytest.mark.parametrize("model", [LDA, MultinomialLogit])
@pytest.mark.parametrize("term", ["educ", "C(educ, Sum)"])
def test_a_factor_has_counts_and_one_test(report, model, term):
    data = with_a_factor()
    written = report(model.from_formula(f"y ~ x0 + x1 + {term}", data).fit())
    rows = {name.strip(): row for name, row in written.rows("The Predictors by Class").items()}
    counts = pd.crosstab(data["educ"], data["y"])
    for level, row in counts.iterrows():
        shares = 100 * row / counts.sum()
        assert rows[level][:3] == [f"{n} ({p:.1f})" for n, p in zip(row, shares, strict=True)]
    assert rows["educ"][3] == f"χ²(4) = {stats.chi2_contingency(counts).statistic:.2f}"
    assert ("reference level was a level for educ" in written.text) == (term == "educ")
    assert "[T." not in written.text
    assert "[S." not in written.text


def test_assumptions_are_checked_on_the_continuous_predictors(report):
    data = table_of((60, 60, 60), apart=0.3).assign(rare=["no"] * 178 + ["yes"] * 2)
    data.loc[data["y"] == "a", ["x0", "x1", "x2", "x3"]] *= 3
    written = report(LDA.from_formula("y ~ .", data).fit())
    alone = LDA.from_formula("y ~ . - rare", data).fit().box_m
    assert (
        f"differed at the customary .001 level, Box's M = {alone['M'].iloc[0]:.2f}" in written.text
    )
    assert "heavier" not in written.text


def test_missing_data_are_counted_by_variable(report):
    data = table_of()
    data.loc[[1, 2, 3], "x2"] = data.loc[[3, 70], "x0"] = np.nan
    methods = report(LDA.from_formula("y ~ .", data).fit()).section("Method")
    assert "4 were excluded for missing values: x2 in 3 and x0 in 2. Some lacked several" in methods


@pytest.mark.parametrize("rule", [{"threshold": {"b": 0.2}}, {"costs": {("b", "a"): 4}}])
def test_held_out_rows_and_the_rule_lead(report, rule):
    data = table_of((160, 60), apart=0.4)
    fitted, test = data.iloc[::2], data.iloc[1::2]
    res = LDA.from_formula("y ~ .", fitted).fit()
    written = report(res, test=test, **rule)
    called, is_event = res.predict(test)["b"] > 0.2, test["y"] == "b"
    correct = (called == is_event).sum()
    assert written.section("Results").startswith(f"In the held-out sample, {correct} of 110 obs")
    rows = written.rows("Held-Out Accuracy")
    limits = stats.binomtest(called[is_event].sum(), is_event.sum()).proportion_ci()
    expected = [
        f"{100 * called[is_event].mean():.1f}",
        f"[{100 * limits[0]:.1f}, {100 * limits[1]:.1f}]",
    ]
    assert rows["Sensitivity (%)"] == expected
    assert "Calibration slope" in rows
    assert "Calibration" in written.pictures
    assert report(res, test=(test["y"], test.drop(columns="y")), **rule).tables == written.tables


def test_a_threshold_that_these_rows_chose_is_said_to_be_so(report):
    data = table_of((160, 60), apart=0.4)
    fitted, test = data.iloc[::2], data.iloc[1::2]
    res = LDA.from_formula("y ~ .", fitted).fit()
    on_test = report(res, test=test, threshold=res.evaluate(exog=test).cutoff().posterior)
    assert "chosen on the held-out sample itself" in on_test.section("Caveats")
    assert on_test.rows("Held-Out Accuracy")["Sensitivity (%)"][1] == ""
    on_training = report(res, test=test, threshold=res.loo().cutoff().threshold)
    assert "chosen on the training sample" in on_training.section("Method")
    assert on_training.rows("Held-Out Accuracy")["Sensitivity (%)"][1]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.drop(columns="x1"), "x1"),
        (lambda rows: rows.drop(columns="y"), "'y'"),
        (lambda rows: rows.assign(y="z"), "'z'"),
        (lambda rows: rows.iloc[:0], "held-out rows"),
        (lambda rows: table_of(), "among the training rows"),
    ],
)
def test_bad_held_out_rows_are_named(report, change, words):
    data = table_of()
    with pytest.raises(InputError, match=words):
        report(LDA.from_formula("y ~ .", data.iloc[::2]).fit(), test=change(data.iloc[1::2]))


def test_a_rare_class_under_equal_priors_is_judged_by_balanced_accuracy(report):
    y, x = gaussian((380, 20), apart=0.6)
    written = report(LDA(y, x, prior="equal").fit())
    assert "balanced accuracy, which counts the classes equally" in written.text
    assert "largest class" not in written.text
    assert "For detecting" not in written.text
    assert all(len(table) > 2 for table in written.tables.values())


def test_noise_is_drawn_by_its_held_out_scores(report, drawn):
    y, x = gaussian((15,) * 4, p=300, apart=0)
    written = report(LDA(y, x).fit(shrinkage=0.5))
    assert written.pictures[0] == "Cross-Validated Scores by Class"
    assert "none of the 300 predictors differed" in written.text


def test_permuting_within_strata_keeps_what_the_strata_explain(report):
    random = np.random.default_rng(0)
    site = np.repeat([0, 1], 40)
    data = pd.DataFrame({"x": 4 * site + random.normal(size=80), "site": site})
    res = LDA.from_formula("y ~ x", data.assign(y=np.repeat(list("abcd"), 20))).fit()
    within = res.permutation_test(199, within="site")
    assert res.permutation_test(199).pvalues.max() < 0.05 < within.pvalues.min()
    close(within.null, res.permutation_test(199, within=site).null)
    assert "within each of 2 strata of site" in report(res, permutation=within).section("Method")


def test_a_case_is_judged_by_the_measurements_that_it_has(tmp_path, drawn):
    data = table_of((30, 25, 35), apart=0.5)
    case = data.iloc[[0], :4].assign(x0=np.nan, x3=np.nan).set_axis(["Skull 7"])
    LDA.from_formula("y ~ .", data.iloc[1:]).fit().case_report(case, tmp_path / "case.html")
    written = read(tmp_path / "case.html")
    own = LDA.from_formula("y ~ x1 + x2", data.iloc[1:]).fit()
    kinds = ["distance", "posterior", "typicality", "rank_typicality"]
    expected = pd.concat([own.predict(case, kind).iloc[0] for kind in kinds], axis=1, keys=kinds)
    expected = expected.sort_values("distance")
    table = np.array(written.tables["The Classes in Order of Distance: Skull 7"][1:])
    assert list(table[:, 0]) == list(expected.index)
    close(np.char.lstrip(table[:, 2:6], "<> ").astype(float), expected, 0.005)
    assert f"cross-validation was {100 * own.loo().confusion().accuracy:.1f}%" in written.text
    assert "lacked x0 and x3" in written.text
    assert "Skull 7" in [text.get_text() for text in drawn[0].texts]


def test_after_a_selection_a_case_is_validated_without_what_it_lacks(tmp_path, drawn):
    data = table_of((100, 100), apart=0)
    data["x0"] += 3 * (data["y"] == "b")
    data["x1"] += 1.5 * (data["y"] == "b")
    data["x2"] = data["x0"] + data["x2"] / 2  # which would stand in for x0, but was not selected
    with quiet():
        res = LDA.from_formula("y ~ .", data).stepwise("forward", max_steps=2).model.fit()
    res.case_report(data.iloc[:1].assign(x0=np.nan).set_axis(["mRNA-7"]), tmp_path / "case.html")
    text = read(tmp_path / "case.html").text
    own = LDA.from_formula("y ~ x1", data).fit().loo().confusion().accuracy
    assert "mRNA-7 had 1 of the 2 measurements" in text
    assert f"cross-validation was {100 * own:.1f}%" in text


def test_held_out_rows_have_their_weights_and_a_loaded_model_knows_its_own(report, tmp_path):
    data = table_of().assign(w=np.arange(110) % 3 + 1)
    fitted, test = data.iloc[::2], data.iloc[1::2]
    res = LDA.from_formula("y ~ .", fitted, freq_weights="w").fit()
    assert f"(n = {test['w'].sum()}, counting frequency weights)" in report(res, test=test).text
    res.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="are the training rows"):
        report(ldastats.load(tmp_path / "model.json"), test=(None, fitted, "w"))

"""Each number of a write-up is the fit's, and is written in APA's way."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.collections import PathCollection
from scipy import stats

from ldastats import LDA, MultinomialLogit
from ldastats._render import apa
from tests.support import close, gaussian, refitted, textbook

COEFFICIENTS = "Standardised Coefficients and Structure Loadings"
MEASURES = "Cross-Validated Accuracy"


@pytest.mark.parametrize(
    ("kind", "value", "expected"),
    [
        ("p", 0.0234, "p = .023"),
        ("p", 0.001, "p = .001"),
        ("p", 0.00099, "p < .001"),
        ("p", 0.04996, "p = .04996"),  # .050 would contradict "significant"
        ("p", 0.99996, "p > .999"),
        ("bounded", -0.456, "-.46"),
        ("bounded", -0.001, ".00"),
        ("bounded", 0.9991, ".999"),
        ("percent", 0.9997, "99.97"),
        ("percent", 1, "100.0"),
        ("plain", 12345.678, "12,345.68"),
        ("plain", np.nan, "\N{EM DASH}"),
        ("measured", 0.000123, "0.00012"),
        ("measured", 1.23e-12, "1.23e-12"),
    ],
)
def test_formats(kind, value, expected):
    assert getattr(apa.Numbers(), kind)(value) == expected


def test_iris_has_the_figures_that_sas_prints(res, report):
    written = report(res)
    results = written.section("Results")
    assert "99.1% and 0.9% of the between-class variance (canonical r = .98 and .47" in results
    assert "Wilks' Λ = .023, χ²(8, N = 150) = 546.12, p < .001" in results
    assert "Wilks' Λ = .778, χ²(3, N = 150) = 36.53, p < .001" in results
    assert "147 of 150 observations were classified correctly (98.0%" in results
    assert "Box's M = 146.66, χ²(20, N = 150) = 140.94, p < .001" in results
    assert len(written.tables) == 7
    first = written.rows("Discriminant Functions and Their Tests")["1"]
    assert first == ["32.19", "99.1", "99.1", ".98", ".023", "546.12", "8", "< .001"]


def test_descriptives_and_their_tests(report):
    y, x = gaussian(apart=0.3)
    rows = report(LDA(y, x).fit(), digits=4).rows("Means and Standard Deviations by Class")
    assert rows.pop("Predictor") == ["a", "b", "c", "F(2, 72)", "p"]
    assert rows.pop("n") == ["20", "30", "25", "", ""]
    assert list(rows) == list(x)
    for name, cells in rows.items():
        classes = [values for _, values in x[name].groupby(y)]
        test = stats.f_oneway(*classes)
        assert cells[:3] == [f"{values.mean():.4f} ({values.std():.4f})" for values in classes]
        assert cells[3] == f"{test.statistic:.4f}"
        assert cells[4] == ("< .0001" if test.pvalue < 1e-4 else f"{test.pvalue:.4f}"[1:])


def test_tables_and_figure_share_the_canonical_axes_under_any_priors(report, drawn):
    y, x = gaussian((12, 60, 25))
    res = LDA(y, x, prior="equal").fit()
    written = report(res, digits=6)
    scores = res.predict(x, "canonical")
    assert np.abs(scores.to_numpy() - res.predict(x, "scores").to_numpy()).max() > 0.1

    centroids = np.array(written.tables["Class Centroids"])[1:, 1:].astype(float)
    close(centroids, scores.groupby(y).mean(), 1e-6)
    table = np.array(written.tables[COEFFICIENTS][2:])
    names = table[:, 0]
    residuals = (x - x.groupby(y).transform("mean"))[names]
    own = scores - scores.groupby(y).transform("mean")
    loadings = np.corrcoef(residuals.T, own.T)[:4, 4:]
    close(table[:, 3:].astype(float), loadings, 1e-6)
    deviations = pd.Series(np.sqrt(np.diag(textbook(y, x)[2])), x.columns)[names]
    close(table[:, 1:3].astype(float), np.linalg.lstsq(residuals / deviations, own)[0], 1e-6)
    order = [(row.argmax(), -row.max()) for row in np.abs(loadings)]
    assert order == sorted(order)

    (ax,) = drawn
    clouds = [each.get_offsets() for each in ax.collections if isinstance(each, PathCollection)]
    points = np.vstack([cloud for cloud in clouds if len(cloud) > 3])
    close(np.sort(points, axis=0), np.sort(scores, axis=0))
    share = written.rows("Discriminant Functions and Their Tests")["1"][1]
    assert ax.get_xlabel() == f"Function 1 ({share}% of variance)"


@pytest.mark.parametrize(("baseline", "event"), [(None, "b"), ("a", "a"), ("b", "a")])
def test_two_classes_against_refits(report, baseline, event):
    y, x = gaussian((25, 15), apart=0.4)
    written = report(LDA(y, x).fit(baseline=baseline), positive=event)
    posterior = refitted(LDA, y, x, [25 / 40, 15 / 40])
    is_right = posterior.idxmax(axis=1) == y

    counts = written.rows("Classification Results")
    for label, row in pd.crosstab(y, posterior.idxmax(axis=1)).iterrows():
        assert counts[label][1:3] == [f"{n} ({100 * n / row.sum():.1f})" for n in row]
    training = (LDA(y, x).fit().predict(x, "class") == y).sum()
    assert training != is_right.sum()
    assert counts["Total"][-2:] == [f"{n} ({2.5 * n:.1f})" for n in (is_right.sum(), training)]

    measures = written.rows(MEASURES)
    rates = {
        "Accuracy (%)": is_right,
        "Sensitivity (%)": is_right[y == event],
        "Specificity (%)": is_right[y != event],
    }
    validated = LDA(y, x).fit().loo().measures(event)
    for name, hits in rates.items():
        _, lower, upper = validated.loc[name.split()[0].lower()]
        limits = f"[{100 * lower:.1f}, {100 * upper:.1f}]"
        assert measures[name] == [f"{100 * hits.mean():.1f}", limits]
    assert measures["Area under the ROC curve"][0] == f"{validated.loc['auc', 'estimate']:.2f}"[1:]
    assert "correct for 53.1%, and always choosing the largest class for 62.5%" in written.text
    assert f"For detecting {event} against" in written.section("Results")


def test_the_printed_equation_classifies_as_the_model_does(report):
    y, x = gaussian((40, 25), apart=0.4)
    x = x * [1e-3, 1, 1e4, 1] + 50
    res = LDA(y, x, prior=[0.3, 0.7]).fit()
    written = report(res)
    raw = {name: float(row[-1]) for name, *row in written.tables[COEFFICIENTS][1:]}
    rule = r"assigned to (\w) if its score is above the sectioning point, (\S+), and .* to (\w)\."
    above, point, below = re.search(rule, written.text).groups()
    scores = raw.pop("Constant") + x @ pd.Series(raw)
    assert list(np.where(scores > float(point), above, below)) == list(res.predict(x, "class"))


@pytest.mark.parametrize("event", ["a", "b"])
def test_a_logit_has_the_odds_ratios_of_statsmodels(report, event):
    y, x = gaussian((40, 35), apart=0.3)
    written = report(MultinomialLogit(y, x).fit(cov_type="nonrobust"), positive=event, digits=5)
    theirs = sm.Logit(y == event, sm.add_constant(x)).fit(disp=0)
    cells = np.array(written.tables["Coefficients and Odds Ratios"][2:])
    columns = [theirs.params, theirs.bse, theirs.tvalues, theirs.pvalues, np.exp(theirs.params)]
    close(cells[:, 1:6].astype(float), np.transpose(columns)[1:], 1e-5)
    limits = [cell.strip("[]").split(", ") for cell in cells[:, 6]]
    close(np.array(limits, float), np.exp(theirs.conf_int())[1:], 1e-5)
    assert f"χ²(4, N = 75) = {theirs.llr:.5f}" in written.section("Results")


def test_weights_give_the_write_up_of_repeated_rows(report):
    y, x = gaussian()
    weights = np.random.default_rng(0).integers(1, 4, len(y))
    rows = x.index.repeat(weights)
    weighted = report(LDA(y, x, freq_weights=weights).fit())
    repeated = report(LDA(y[rows].reset_index(drop=True), x.loc[rows].reset_index(drop=True)).fit())
    assert weighted.tables == repeated.tables
    assert weighted.section("Results") == repeated.section("Results")
    assert f"N = {weights.sum()} observations, counting frequency weights," in weighted.text


def test_a_wide_table_has_the_strongest_predictors(report):
    y, x = gaussian((15, 15), p=80, apart=0)
    x.loc[y == "b", ["x70", "x41"]] += [9, 6]
    written = report(LDA(y, x).fit(shrinkage=0.9))
    tests = stats.f_oneway(x[y == "a"], x[y == "b"])
    rates = stats.false_discovery_control(tests.pvalue)
    order = np.argsort(-tests.statistic)[:15]
    table = np.array(written.tables["Leading Markers"][1:])
    assert list(table[:, 0]) == list(x.columns[order])
    close(table[:, 3].astype(float), tests.statistic[order].round(2))
    assert list(table[:, 5]) == [apa.Numbers().small(rate) for rate in rates[order]]
    assert f"{(rates < 0.05).sum()} of the 80 predictors differed" in written.text
    assert "15 of 80 predictors" in written.text

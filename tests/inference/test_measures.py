"""The measures of an evaluation, against R, statsmodels, brute force and identities."""

import pickle
from typing import get_args

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit

import ldastats
from ldastats import LDA, QDA, MultinomialLogit, Perceptron
from ldastats.exceptions import InferenceWarning, InputError, UnavailableError
from ldastats.inference.measures import Measure
from tests.support import close, gaussian, quiet
from validation.rscript import r_table


def overlapping(sizes=(70, 50), seed=1):
    """Classes that overlap, with predictors so coarse that many rows tie."""
    y, x = gaussian(sizes, 2, seed, apart=0.8)
    return y, x.round()


def log_odds_of(evaluation, label):
    logs = evaluation.log_posterior
    return (logs[label] - np.logaddexp.reduce(logs.drop(columns=label), axis=1)).to_numpy()


def grouped_rows():
    rng = np.random.default_rng(3)
    groups = np.repeat(np.arange(24), rng.integers(3, 9, 24))
    y = (rng.random(len(groups)) < np.linspace(0, 1, 24)[groups]).astype(int)
    x = rng.normal(size=(24, 2))[groups] + 0.3 * rng.normal(size=(len(y), 2)) + y[:, None]
    return y, x, groups


def evaluations():
    """Evaluations of new rows, with their rows' classes and the class to take as positive."""
    y, x = overlapping()
    new_y, new_x = overlapping((40, 45))
    res = LDA(y, x).fit()
    three_y, three_x = overlapping((40, 50, 30), seed=0)
    return [
        (res.evaluate(y, x), y, "b"),
        (res.evaluate(new_y, new_x), new_y, "a"),
        (QDA(y, x).fit().evaluate(y, x), y, "b"),
        (MultinomialLogit(y, x).fit().evaluate(new_y, new_x), new_y, "b"),
        (LDA(three_y, three_x).fit().evaluate(three_y, three_x), three_y, "c"),
    ]


@pytest.mark.r_packages("pROC", "rms")
def test_auc_intervals_equal_procs_and_calibration_equals_rmss(tmp_path):
    ours = []
    rows = []
    for number, (evaluation, y, label) in enumerate(evaluations()):
        # Rounded, so that rows that are equal but for rounding tie in R too.
        posterior = evaluation.posterior[label].round(14)
        rows.append(pd.DataFrame({"set": number, "y": (y == label).astype(int), "p": posterior}))
        estimates = evaluation.measures(label)["estimate"]
        lower, upper = evaluation.auc_interval(label, alpha=0.1)
        line = evaluation.calibration_line(label)["estimate"]
        ours.append([lower, estimates["auc"], upper, estimates["gini"], *line[:2]])
    pd.concat(rows).to_csv(tmp_path / "rows.csv")
    setup = """rows <- read.csv("rows.csv")
    measure <- function(d) {
      curve <- pROC::roc(d$y, d$p, levels = 0:1, direction = "<")
      area <- as.numeric(pROC::ci.auc(curve, conf.level = 0.9))
      c(area, 2 * area[2] - 1, rms::val.prob(d$p, d$y, pl = FALSE)[c("Intercept", "Slope")])
    }"""
    theirs = r_table("t(sapply(split(rows, rows$set), measure))", setup, tmp_path).to_numpy()
    close(np.array(ours)[:, :4], theirs[:, :4])
    close(np.array(ours)[:, 4:], theirs[:, 4:], 1e-6)  # where rms stops iterating


def test_the_calibration_line_and_its_limits_are_those_of_logistic_regression():
    for evaluation, y, label in evaluations():
        log_odds = log_odds_of(evaluation, label)
        is_event = (y == label).to_numpy(float)
        family = sm.families.Binomial()
        line = sm.GLM(is_event, sm.add_constant(log_odds), family).fit(method="newton")
        shift = sm.GLM(is_event, np.ones(len(y)), family, offset=log_odds).fit(method="newton")
        expected = [np.column_stack([fit.params, fit.conf_int(0.1)]) for fit in (line, shift)]
        close(evaluation.calibration_line(label, alpha=0.1), np.vstack(expected), 1e-9)


def test_proportions_have_exact_limits_and_likelihood_ratios_have_simels():
    for evaluation, y, label in evaluations():
        actual = (y == label).to_numpy()
        predicted = (evaluation.predicted == label).to_numpy()
        among = [predicted[actual], ~predicted[~actual], actual[predicted], ~actual[~predicted]]
        tests = [stats.binomtest(int(hits.sum()), len(hits)) for hits in among]
        expected = [[test.statistic, *test.proportion_ci(0.9)] for test in tests]
        for counts in (pd.crosstab(~actual, ~predicted), pd.crosstab(~actual, predicted)):
            table = sm.stats.Table2x2(counts.to_numpy())
            expected.append([table.riskratio, *table.riskratio_confint(0.1)])
        close(evaluation.confusion().diagnostics(label, alpha=0.1), expected)


def test_ks_is_kolmogorov_and_smirnovs():
    for evaluation, y, label in evaluations():
        posterior = evaluation.posterior[label].round(12)
        expected = stats.ks_2samp(posterior[y == label], posterior[y != label]).statistic
        close(evaluation.class_ks[label], expected)
        close(evaluation.measures(label).loc["ks", "estimate"], expected)


def test_chance_is_from_the_shares_of_the_classes():
    y, x = overlapping((50, 30, 20))
    res = LDA(y, x, prior="equal").fit()
    accuracy = (res.predict(which="class") == y).mean()
    expected = [0.38, 0.5, (accuracy - 0.38) / 0.62, (accuracy - 0.5) / 0.5]
    close(res.confusion().chance, expected)
    table = res.evaluate().measures()
    close(table.loc["proportional chance":"improvement over maximum", "estimate"], expected)
    assert "sensitivity" not in table.index


def test_the_table_has_every_measure():
    table = LDA(*overlapping(), prior="equal").fit().loo().measures()
    assert sorted(table.index) == sorted(get_args(Measure))


@pytest.mark.parametrize("has_groups", [False, True])
def test_weights_equal_repeated_rows(has_groups):
    y, x, groups = grouped_rows()
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    copies = np.repeat(np.arange(len(y)), weights)
    weighted = LDA(y, x, freq_weights=weights, groups=groups if has_groups else None).fit()
    repeated = LDA(y[copies], x[copies], groups=groups[copies] if has_groups else None).fit()
    pairs = [
        (weighted.evaluate(), repeated.evaluate()),
        (weighted.loo(), repeated.loo()),
        (weighted.evaluate(y, x, freq_weights=weights), repeated.evaluate(y[copies], x[copies])),
    ]
    for ours, theirs in pairs:
        close(ours.measures(), theirs.measures(), 1e-9)
        close(ours.cutoff().posterior, theirs.cutoff().posterior)


def test_a_grouped_auc_has_obuchowskis_variance():
    y, x, groups = grouped_rows()
    evaluation = LDA(y, x).fit().evaluate(y, x, groups=groups)
    scores = log_odds_of(evaluation, 1)
    wins = scores[y == 1][:, None] > scores[y == 0]
    auc = wins.mean()
    influences = 0
    counts = []
    for side, placements in ((1, wins.mean(axis=1)), (0, wins.mean(axis=0))):
        count = len(set(groups[y == side]))
        sums = np.bincount(groups[y == side], placements - auc, 24)
        sizes = np.bincount(groups[y == side], minlength=24)
        influences += np.sqrt((count - 1) / count) * sums / (len(placements) - sizes)
        counts.append(sizes.sum() ** 2 / (sizes @ sizes))
    margin = stats.t.isf(0.025, min(counts) - 1) * np.linalg.norm(influences) / (auc * (1 - auc))
    odds = auc / (1 - auc) * np.exp([-margin, margin])
    close(evaluation.auc_interval(), odds / (1 + odds), 1e-9)


def test_copies_within_groups_add_no_precision():
    y, x = gaussian((30, 30), 2, apart=0.6)
    rows = np.repeat(np.arange(60), 10)
    once = LDA(y, x).fit(method="mle").evaluate().measures().dropna()
    copied = LDA(y.to_numpy()[rows], x.to_numpy()[rows], groups=rows).fit(method="mle")
    table = copied.evaluate().measures().dropna()
    close(table["estimate"], once["estimate"], 1e-9)
    ratios = (table["upper"] - table["lower"]) / (once["upper"] - once["lower"])
    assert ratios.between(0.95, 1.35).all(), ratios


@pytest.mark.parametrize("has_groups", [False, True])
def test_repeats_add_no_precision(has_groups):
    groups = np.repeat(np.arange(20), 10)
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 3))[groups] + 0.1 * rng.normal(size=(200, 3))
    res = LDA(groups % 2, x, groups=groups if has_groups else None).fit()
    evaluation = res.kfold(4, repeats=20)
    table = evaluation.measures()
    runs = np.array([run.measures() for run in evaluation.runs])
    is_mean = table.index.isin(["accuracy", "sensitivity", "auc", "ks", "calibration slope"])
    close(table["estimate"][is_mean], runs[:, is_mean, 0].mean(axis=0))
    is_ratio = table.index.isin(["lr+", "lr-"])  # whose intervals are symmetric in logs
    table[is_ratio] = np.log(table[is_ratio])
    runs[:, is_ratio] = np.log(runs[:, is_ratio])
    usual_widths = np.median(runs[:, :, 2] - runs[:, :, 1], axis=0)
    ratios = ((table["upper"] - table["lower"]) / usual_widths).dropna()
    assert len(ratios) == 11
    assert ratios.between(0.9, 1.25).all(), ratios.to_dict()


def test_repeats_average_the_variances_of_a_grouped_accuracy():
    y, x, groups = grouped_rows()
    evaluation = LDA(y, x, groups=groups).fit().kfold(4, repeats=5)
    rows = np.array([run.confusion().effective_rows.rows for run in evaluation.runs])
    sizes = np.bincount(groups)
    df = sizes.sum() ** 2 / (sizes @ sizes) - 1
    close(evaluation.confusion().effective_rows, [1 / np.mean(1 / rows), df], 1e-9)


def test_a_saved_model_keeps_its_grouped_intervals_and_its_baseline(tmp_path):
    y, x, groups = grouped_rows()
    res = LDA(y, x, groups=groups).fit(baseline=1)
    expected = res.evaluate().confusion().diagnostics(0)
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    close(loaded.confusion().diagnostics(), expected)
    close(loaded.confusion(positive=1).diagnostics(), res.confusion().diagnostics(1))
    close(pickle.loads(pickle.dumps(res.kfold(3))).measures(), res.kfold(3).measures(0))


def test_new_rows_of_a_grouped_model_have_intervals_only_with_their_groups():
    y, x, groups = grouped_rows()
    res = LDA(y, x, groups=groups).fit()
    evaluation = res.evaluate(y, x)
    assert evaluation.measures()[["lower", "upper"]].isna().all(axis=None)
    with pytest.warns(InferenceWarning, match="each new row as groups"):
        assert np.isnan(evaluation.auc_interval()).all()
    # Copies of a row within its group are no more evidence than the row.
    thrice = np.repeat(np.arange(len(y)), 3)
    once = res.evaluate(y, x, groups=groups)
    close(
        res.evaluate(y[thrice], x[thrice], groups=groups[thrice]).auc_interval(),
        once.auc_interval(),
    )
    rows = pd.DataFrame(x, columns=res.model.exog_names).assign(site=groups)
    close(res.evaluate(y, rows, groups="site").measures(), once.measures())
    assert not once.notes


@pytest.mark.parametrize("labels", [(False, True), (0, 1), ("1 | 2", "<b>")])
@pytest.mark.parametrize("baseline", [0, 1])
def test_new_measures_are_of_the_class_that_is_not_the_baseline(labels, baseline):
    y, x = overlapping()
    res = LDA(np.array(labels)[(y == "b").astype(int)], x).fit(baseline=labels[baseline])
    event = labels[1 - baseline]
    for evaluation in (res.evaluate(), res.loo(), res.kfold(3, repeats=2)):
        table = evaluation.measures()
        assert table.attrs["positive"] == evaluation.cutoff().positive == event
        assert evaluation.calibration_line().attrs["positive"] == event
        rates = evaluation.confusion().rates
        close(table.loc["sensitivity", "estimate"], rates["sensitivity"].iloc[1 - baseline])
        assert evaluation.measures(labels[baseline]).attrs["positive"] == labels[baseline]


@pytest.mark.parametrize("curve", ["roc", "calibration"])
def test_curves_are_of_the_class_that_is_not_the_baseline(curve):
    model = LDA(*overlapping())
    plain = getattr(model.fit().evaluate(), curve)
    trace = getattr(model.fit(baseline="b").evaluate(), curve)
    close(trace(), plain(positive="a"))
    close(trace(positive="b"), plain())


def test_positive_names_the_class_of_a_confusion_tables_threshold():
    y, x = overlapping()
    res = LDA(y, x).fit(baseline="b")
    posterior = res.predict()
    close(res.confusion(threshold=0.3, positive="b").table, pd.crosstab(y, posterior["b"] > 0.3))
    close(res.confusion(threshold=0.3).table, pd.crosstab(y, posterior["a"] <= 0.3))
    assert res.confusion(threshold=0.3, positive="b").diagnostics().attrs["positive"] == "b"
    with pytest.raises(InputError, match="positive"):
        res.confusion(positive="z")


def test_more_than_two_classes_need_the_positive_one_named():
    evaluation = LDA(*gaussian()).fit().evaluate()
    diagnostics = evaluation.confusion().diagnostics
    for measure in (evaluation.auc_interval, evaluation.calibration_line, diagnostics):
        with pytest.raises(InputError, match="Name that class with positive"):
            measure()
    with pytest.raises(InputError, match="for two classes"):
        evaluation.cutoff("a")


def every_cutoff(evaluation, y, label):
    """The sensitivity and specificity of each distinct rule."""
    posterior = evaluation.posterior[label].round(12).to_numpy()
    is_above = posterior > np.append(-1, np.unique(posterior))[:, None]
    return is_above[:, y == label].mean(axis=1), 1 - is_above[:, y != label].mean(axis=1)


@pytest.mark.parametrize("label", ["a", "b"])
def test_no_threshold_meets_a_goal_better_than_the_cutoff(label):
    for evaluation, y, _ in evaluations()[:4]:
        sensitivity, specificity = every_cutoff(evaluation, y, label)
        youden = evaluation.cutoff(label)
        close(youden.sensitivity + youden.specificity, (sensitivity + specificity).max())
        sensitive = evaluation.cutoff(label, sensitivity=0.9, confidence=None)
        assert sensitive.sensitivity >= 0.9
        close(sensitive.specificity, specificity[sensitivity >= 0.9].max())
        specific = evaluation.cutoff(label, specificity=0.8, confidence=None)
        assert specific.specificity >= 0.8
        close(specific.sensitivity, sensitivity[specificity >= 0.8].max())

        other = "a" if label == "b" else "b"
        table = evaluation.cutoff(label, costs={(label, other): 4}).confusion.table
        costs = 4 * (y == label).sum() * (1 - sensitivity) + (y == other).sum() * (1 - specificity)
        close(4 * table.loc[label, other] + table.loc[other, label], costs.min())


def test_a_cutoff_can_be_used_and_says_that_it_is_optimistic():
    y, x = overlapping()
    res = LDA(y, x).fit()
    cutoff = res.evaluate().cutoff("a")
    predicted = res.predict(x, "class", threshold=cutoff.threshold)
    close(cutoff.confusion.table, pd.crosstab(y, predicted))
    assert "optimistic" in repr(cutoff)
    assert "optimistic" in cutoff.confusion.diagnostics().attrs["notes"][0]
    with pytest.raises(InputError, match="Give only one"):
        res.evaluate().cutoff(sensitivity=0.9, specificity=0.9)
    with pytest.raises(InputError, match="sensitivity"):
        res.evaluate().cutoff(sensitivity=90)


def test_separated_classes_do_not_pass_for_certainty():
    y, x = gaussian((10, 10), apart=20)
    res = LDA(y, x).fit()
    assert 0.6 < res.loo().auc_interval()[0] < 0.85
    evaluation = res.evaluate(y, x)
    with pytest.warns(InferenceWarning) as caught:
        table = evaluation.measures()
    assert len(caught) == len(table.attrs["notes"]) == 2
    close(table.loc["auc"], [1, np.nan, np.nan])
    with pytest.warns(InferenceWarning, match="no interval"):
        assert np.isnan(evaluation.auc_interval()).all()
    assert table.loc["calibration slope"].isna().all()
    least = 0.025 ** (1 / 10)
    close(table.loc["sensitivity"], [1, least, 1])
    close(table.loc["lr+"], [np.inf, least / (1 - least), np.inf])
    close(table.loc["lr-"], [0, 0, (1 - least) / least])


def test_rows_of_one_class_give_what_they_can():
    y, x = overlapping()
    evaluation = LDA(y, x).fit().evaluate(y[y == "a"], x[y == "a"])
    with pytest.warns(InferenceWarning):
        table = evaluation.measures()
    assert table.loc[["sensitivity", "auc", "ks", "calibration slope"]].isna().all(axis=None)
    close(table.loc["specificity"], table.loc["accuracy"])
    with pytest.raises(UnavailableError, match="both classes"):
        evaluation.cutoff()


def test_rows_that_are_not_counted_are_noted():
    y, x = overlapping()
    res = LDA(y, x).fit()
    unsure = int((res.predict().max(axis=1) < 0.7).sum())
    notes = res.confusion(y, x, abstain=0.7).diagnostics().attrs["notes"]
    assert notes == [f"Not counted: {unsure} rows that abstained."]
    x.iloc[:2, 0] = np.nan
    with quiet():
        table = LDA(y, x, missing="drop").fit().evaluate(y, x).measures()
    assert table.attrs["notes"] == ["Not counted: 2 rows that had missing values."]


def test_posteriors_that_round_to_1_keep_their_place():
    data = ldastats.datasets.load("breast_cancer")
    evaluation = QDA.from_formula("diagnosis ~ .", data).fit().evaluate()
    is_event = (data["diagnosis"] == "malignant").to_numpy()
    log_odds = log_odds_of(evaluation, "malignant")
    assert (evaluation.posterior["malignant"] == 1).sum() > 100
    statistic = stats.mannwhitneyu(log_odds[is_event], log_odds[~is_event]).statistic
    close(evaluation.auc, statistic / (is_event.sum() * (~is_event).sum()))
    intercept, slope, _ = evaluation.calibration_line()["estimate"]
    residuals = is_event - expit(intercept + slope * log_odds)
    close([residuals.sum(), residuals @ log_odds], [0, 0], 1e-8)  # the likelihood's equations
    with pytest.raises(UnavailableError, match="no threshold can part them"):
        evaluation.cutoff("malignant", specificity=1)
    cutoff = evaluation.cutoff("benign", specificity=1)
    assert cutoff.specificity == 1
    assert "is above 0.99999" in cutoff.confusion.as_table().caption


def test_a_model_without_posteriors_has_the_measures_of_ranks():
    with quiet():
        evaluation = Perceptron(*overlapping()).fit(max_updates=50).evaluate()
    assert evaluation.measures().index[-3:].tolist() == ["auc", "gini", "ks"]
    with pytest.raises(UnavailableError, match="no posteriors"):
        evaluation.calibration_line()


def test_rows_that_are_not_in_memory_have_the_measures_that_are_sums():
    dask = pytest.importorskip("dask.dataframe")
    y, x = overlapping()
    data = x.assign(y=y)
    res = LDA.from_formula("y ~ .", data).fit()
    with pytest.warns(InferenceWarning, match="every row at once"):
        table = res.evaluate(exog=dask.from_pandas(data, 3)).measures()
    assert "auc" not in table.index
    close(table, res.evaluate(exog=data).measures().loc[table.index])


def test_a_full_summary_has_the_measures():
    evaluation = LDA(*overlapping()).fit().kfold(3, repeats=2)
    assert "3-fold x 2 measures" not in evaluation.summary().frames
    close(evaluation.summary(full=True).frames["3-fold x 2 measures"], evaluation.measures())
    assert "The positive class is a." in str(evaluation.summary(positive="a"))


def test_odds_ratios_are_those_of_statsmodels():
    y, x = overlapping((40, 50, 30))
    theirs = sm.MNLogit(y, sm.add_constant(x)).fit(disp=False)
    expected = np.column_stack([theirs.params.to_numpy().T.ravel(), theirs.conf_int(0.1)])
    ratios = MultinomialLogit(y, x).fit(cov_type="nonrobust").odds_ratios(0.1)
    close(ratios, np.exp(expected), 1e-8)
    assert ratios.index.tolist() == [(k, term) for k in "bc" for term in ("const", "x1", "x2")]


def test_odds_ratios_without_standard_errors_say_why():
    res = LDA(*overlapping()).fit(shrinkage=0.2)
    with pytest.warns(InferenceWarning):
        ratios = res.odds_ratios()
    close(ratios["odds ratio"], np.exp(res.params["b"]))
    assert ratios[["lower", "upper"]].isna().all(axis=None)
    assert "shrink" in ratios.attrs["notes"][0].lower()


@pytest.mark.parametrize("measure", get_args(Measure))
def test_compare_takes_any_measure(measure):
    y, x = overlapping()
    new = overlapping((40, 45))
    fits = {"one": LDA(y, x[["x1"]], prior="equal").fit(), "both": QDA(y, x, prior="equal").fit()}
    table = ldastats.compare(fits, *new, folds=3, measure=measure, positive="a")
    for name, fit in fits.items():
        each = (fit.evaluate(), fit.kfold(3), fit.evaluate(*new))
        close(
            table.loc[name].iloc[:3], [one.measures("a").loc[measure, "estimate"] for one in each]
        )


def test_compare_refuses_what_it_cannot_mean():
    model = LDA(*overlapping())
    with pytest.raises(InputError, match="different baselines"):
        ldastats.compare([model.fit(), model.fit(baseline="b")], measure="sensitivity")
    with pytest.raises(InputError, match="'auc'"):
        ldastats.compare([model.fit()], measure="roc")
    with pytest.raises(InputError, match="positive"):
        ldastats.compare([model.fit()], positive="z")


def test_compare_says_why_a_model_lacks_a_measure():
    y, x = overlapping()
    with quiet():
        fits = [Perceptron(y, x).fit(max_updates=50), LDA(y, x).fit()]
    with pytest.warns(InferenceWarning, match="Perceptron has no training brier"):
        table = ldastats.compare(fits, folds=None, measure="brier")
    assert table["training"].isna().to_dict() == {"LDA": False, "Perceptron": True}


@pytest.mark.parametrize("model", [LDA, MultinomialLogit])
def test_odds_ratios_of_either_class(model):
    y, x = overlapping()
    res = model(y, x).fit()
    for positive, baseline in ("ab", "ba"):
        expected = model(y, x).fit(baseline=baseline).odds_ratios()
        pd.testing.assert_frame_equal(res.odds_ratios(positive=positive), expected)
    with pytest.raises(InputError, match="baseline"):
        model(*gaussian()).fit().odds_ratios(positive="a")

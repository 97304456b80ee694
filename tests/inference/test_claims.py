"""The default intervals and tests, each against brute force or its formula."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.oneway import anova_oneway

import ldastats
from ldastats import LDA, QDA, KernelDiscriminant, MultinomialLogit, compare
from ldastats.exceptions import InferenceWarning, UnavailableError
from tests.support import close, quiet


def skewed(rows=36, predictors=3, classes=3, seed=0, signal=0.5):
    y = np.arange(rows) % classes
    return y, np.random.default_rng(seed).lognormal(size=(rows, predictors)) + signal * y[:, None]


def jackknife_by_refits(model, y, x, weights, removed, **options):
    copies = weights / removed
    refits = []
    for row in range(len(y)):
        kept = weights - removed * (np.arange(len(y)) == row)
        refits.append(model(y, x, freq_weights=kept, **options).fit().params.to_numpy().T.ravel())
    total = 0
    for stratum in [y == code for code in set(y)] if options else [y >= 0]:
        count = copies[stratum].sum()
        spread = np.cov(np.array(refits)[stratum].T, aweights=copies[stratum], ddof=0)
        total += (count - 1) * spread
    return total


@pytest.mark.parametrize("options", [{}, {"prior": [0.2, 0.3, 0.5]}])
@pytest.mark.parametrize("kind", ["none", "whole", "fractional"])
def test_the_default_errors_are_the_jackknifes(kind, options):
    y, x = skewed()
    weights = {"none": np.ones(36), "whole": 1.0 + np.arange(36) % 4}.get(kind, np.full(36, 999.5))
    removed = weights if kind == "fractional" else np.ones(36)
    expected = jackknife_by_refits(LDA, y, x, weights, removed, **options)
    alone, summarised = (LDA(y, x, freq_weights=weights, **options).fit() for _ in range(2))
    summarised.summary()
    for res in (alone, summarised):
        assert res.cov_type == "jackknife"
        close(res.bse.to_numpy().T.ravel(), np.sqrt(np.diag(expected)))
        close(res.cov_params(), expected)
    between = np.hstack([-np.eye(4), np.eye(4)])
    close(alone.log_odds(2, 1)["std err"], np.sqrt(np.diag(between @ expected @ between.T)))


def test_the_logits_errors_are_from_one_newton_step_without_each_row():
    y, x = skewed(90, 2)
    res = MultinomialLogit(y, x).fit()
    start, design = res.params.to_numpy().T.ravel(), sm.add_constant(x)
    steps = []
    for row in range(90):
        others = sm.MNLogit(np.delete(y, row), np.delete(design, row, 0))
        steps.append(np.linalg.solve(others.hessian(start), others.score(start)))
    close(res.cov_params(), 89 * np.cov(np.transpose(steps), ddof=0), 1e-8)


def test_a_slope_that_rests_on_one_row_has_no_error():
    y, x = skewed()
    errors = LDA(y, np.column_stack([x, np.arange(36) == 5])).fit().bse
    assert errors.isna().all(axis=1).tolist() == [False] * 4 + [True]


def test_without_rows_normal_theory_is_used_and_named():
    y, x = skewed()
    res = LDA.from_chunks([(y[:20], x[:20]), (y[20:], x[20:])]).fit()
    assert res.cov_type == "nonrobust"
    assert "nonrobust" in str(res.summary())
    close(res.bse, LDA(y, x).fit(cov_type="nonrobust").bse)


@pytest.mark.parametrize("model", [LDA, MultinomialLogit])
def test_a_saved_model_of_many_classes_keeps_its_errors_but_not_every_covariance(model, tmp_path):
    y, x = skewed(900, 12, 12, signal=0.02)
    res = model(y, x).fit()
    res.cov_params()
    res.save(tmp_path / "model.json")
    assert (tmp_path / "model.json").stat().st_size < 25 * 12 * 13**2 * 6
    loaded = ldastats.load(tmp_path / "model.json")
    close(loaded.bse, res.bse)
    close(loaded.log_odds(3, 7), res.log_odds(3, 7))
    with pytest.raises(UnavailableError, match="whole covariance"):
        loaded.cov_params()


@pytest.mark.parametrize("model", [LDA, QDA, MultinomialLogit])
def test_welch_james_of_one_predictor_is_welchs_test(model):
    y, x = skewed(60, 1)
    expected = anova_oneway(x[:, 0], y, use_var="unequal")
    close(model(y, x).fit().welch_james, [expected.statistic, *expected.df, expected.pvalue])


def test_welch_james_is_johansens_formula_however_it_is_reached(tmp_path):
    y, x = skewed(60)
    means = [x[y == code].mean(axis=0) for code in range(3)]
    precisions = [20 * np.linalg.inv(np.cov(x[y == code].T)) for code in range(3)]
    inverse = np.linalg.inv(sum(precisions))
    centre = inverse @ sum(w @ m for w, m in zip(precisions, means, strict=True))
    total = sum((m - centre) @ w @ (m - centre) for w, m in zip(precisions, means, strict=True))
    rests = [np.eye(3) - inverse @ w for w in precisions]
    a = sum(np.trace(rest @ rest) + np.trace(rest) ** 2 for rest in rests) / 38
    statistic, df2 = total / (6 + 2 * a - 6 * a / 8), 6 * 8 / (3 * a)
    expected = [statistic, 6, df2, stats.f.sf(statistic, 6, df2)]
    res = LDA(y, x).fit()
    assert "Prob (Welch-James)" in str(res.summary())
    res.save(tmp_path / "model.json")
    for each in (res, LDA(y, x).fit(), ldastats.load(tmp_path / "model.json")):
        close(each.welch_james, expected)


def test_welch_james_is_missing_where_a_class_is_singular():
    y, x = skewed()
    x[y == 1, 0] = 2
    with pytest.warns(InferenceWarning, match="class 1 is singular"):
        assert LDA(y, x).fit().welch_james.isna().all()


@pytest.mark.parametrize("weight", [0.5, 1000.5])
def test_equal_fractional_weights_count_each_row_once(weight):
    y, x = skewed(60, classes=2)
    weights = np.full(60, weight)
    for model in (LDA, MultinomialLogit):
        for cov_type in ("jackknife", "nonrobust"):
            plain = model(y, x).fit(cov_type=cov_type)
            weighted = model(y, x, freq_weights=weights).fit(cov_type=cov_type)
            # Only the jackknife sees that a deletion changes the fit's divisor.
            np.testing.assert_allclose(weighted.pvalues[1:], plain.pvalues[1:], rtol=0.02)
            close(weighted.welch_james, plain.welch_james)
    close(weighted.llr_pvalue, plain.llr_pvalue)
    close(
        weighted.evaluate(y, x, freq_weights=weights).measures()[:15],
        plain.evaluate(y, x).measures()[:15],
    )
    plain, weighted = LDA(y, x).fit(), LDA(y, x, freq_weights=weights).fit()
    for table in ("multivariate_tests", "univariate_tests", "removal_tests", "pairwise_tests"):
        close(getattr(weighted, table)["p"], getattr(plain, table)["p"])
    assert weighted.kfold(5).measures().loc["accuracy", "upper"] > 0.6


def test_pairs_are_adjusted_as_holm_does():
    pairs = LDA(*skewed(100, classes=5, signal=0.2)).fit().pairwise_tests
    close(pairs["p_holm"], multipletests(pairs["p"], method="holm")[1])


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("classes", [2, 3])
def test_the_auc_of_leave_one_out_leaves_out_each_pair(model, classes):
    y, x = skewed(21, 2, classes, signal=0.2)
    res = model(y, x).fit()
    wins = [[] for _ in range(classes)]
    for first, second in product(range(21), repeat=2):
        if y[first] != y[second]:
            kept = np.delete(np.arange(21), [first, second])
            refit = model(y[kept], x[kept], prior=res.prior).fit()
            logs = refit.predict(x[[first, second]], "log_posterior").to_numpy()
            odds = logs[:, y[first]] - np.logaddexp.reduce(np.delete(logs, y[first], 1), axis=1)
            wins[y[first]].append(odds[0] > odds[1])
    close(res.loo().class_auc, [np.mean(each) for each in wins])


def test_the_auc_of_folds_compares_rows_of_one_fold():
    y, x = skewed(40, classes=2)
    folds = LDA(y, x).fit().kfold(5)
    scores = pd.DataFrame({"y": y, "chance": folds.posterior[1], "fold": folds.folds})
    areas = [
        stats.mannwhitneyu(rows.chance[rows.y == 1], rows.chance[rows.y == 0]).statistic / 16
        for _, rows in scores.groupby("fold")
    ]
    close(folds.auc, np.mean(areas))


def test_measures_under_the_priors_are_those_of_reweighted_rows():
    y, x = skewed(200, classes=2, signal=1)
    res = LDA(y, x, prior=[0.8, 0.2]).fit()
    table = res.evaluate(y, x).measures()["estimate"]
    reweighted = res.evaluate(y, x, freq_weights=np.where(y, 1, 4)).measures()["estimate"]
    for name in ("accuracy", "ppv", "npv", "calibration intercept"):
        close(table[f"{name} under priors"], reweighted[name])
    close(table["balanced accuracy"], table[["sensitivity", "specificity"]].mean())
    assert not LDA(y, x).fit().loo().measures().index.str.contains("priors").any()
    assert "Under the priors, accuracy is" in res.loo().confusion().as_table().caption


@pytest.mark.parametrize("model", [LDA, QDA])
def test_rank_typicality_is_the_rank_among_refitted_distances(model, tmp_path):
    y, x = skewed()
    new = skewed(seed=1)[1]
    left_out = np.array(
        [
            model(np.delete(y, row), np.delete(x, row, 0))
            .fit()
            .predict(x[[row]], "distance")
            .iloc[0, y[row]]
            for row in range(36)
        ]
    )
    res = model(y, x).fit()
    distances = res.predict(new, "distance").to_numpy()
    as_far = np.column_stack(
        [(left_out[y == k] >= distances[:, [k]]).sum(axis=1) for k in range(3)]
    )
    res.save(tmp_path / "model.json")
    for each in (res, ldastats.load(tmp_path / "model.json")):
        close(each.predict(new, "rank_typicality"), (1 + as_far) / 13)
        assert (
            each.predict(new, "class", min_typicality=0.2).isna().tolist()
            == (as_far < 2).all(axis=1).tolist()
        )
    own = res.predict(which="rank_typicality").to_numpy()[np.arange(36), y]
    close(own, [np.mean(left_out[y == y[row]] >= left_out[row]) for row in range(36)])
    # A rank among twelve cannot be below 0.01, so the exact typicality decides.
    is_atypical = (res.predict(new, "typicality") < 0.01).all(axis=1)
    assert res.predict(new, "class", min_typicality=0.01).isna().equals(is_atypical)


def test_a_cutoff_is_the_order_statistic_that_assures_its_goal():
    y, x = skewed(200, classes=2, signal=1)
    new_rows = LDA(*skewed(classes=2, seed=1, signal=1)).fit().evaluate(y, x)
    cutoff = new_rows.cutoff(sensitivity=0.9)
    misses = max(count for count in range(100) if stats.binom.cdf(count, 100, 0.1) <= 0.05)
    assert cutoff.sensitivity >= 1 - misses / 100
    at_that_rate = new_rows.cutoff(sensitivity=1 - misses / 100, confidence=None)
    assert cutoff.posterior == at_that_rate.posterior
    assert cutoff.assured["sensitivity"] >= 0.9
    assert "95% confidence" in repr(cutoff)
    with pytest.warns(InferenceWarning, match="takes 299"):
        assert new_rows.cutoff(sensitivity=0.99).sensitivity == 1


def test_a_cutoff_from_refits_assures_no_more_than_the_model_reaches_on_its_own_rows():
    y = np.arange(40) % 2
    for seed in (6, 15, 18):  # the model takes a wider radius than its refits do
        x = np.random.default_rng(seed).normal(size=(40, 6)) + y[:, None]
        res = KernelDiscriminant(y, x, prior=[0.72, 0.28]).fit()
        cutoff = res.kfold(5).cutoff(sensitivity=0.8)
        is_above = res.predict().iloc[:, 1].to_numpy() > cutoff.posterior
        assert 0.8 <= cutoff.assured["sensitivity"] <= is_above[y == 1].mean()
        assert cutoff.assured["specificity"] <= (~is_above[y == 0]).mean()


def test_compare_gives_intervals_and_allows_for_the_choice_of_its_winner():
    y, x = skewed(60, 12, classes=2, signal=0)
    fits = {column: LDA(y, x[:, [column]]).fit() for column in range(12)}
    table = compare(fits)
    best = table["validation"].idxmin()
    assert table["winner"].dropna().index.tolist() == [best]
    assert table.loc[best, "validation"] + 0.03 < table.loc[best, "winner"] < 0.6
    limits = fits[best].kfold(10).measures().loc["error", ["lower", "upper"]]
    close(table.loc[best, ["validation lower", "validation upper"]], limits)


def subjects(share, signal):
    random = np.random.default_rng(3)
    groups = np.repeat(np.arange(16), 10)
    y = (np.arange(160) % 10 < 10 * share).astype(int) if share else groups % 2
    y[0] = 1
    return (
        y,
        random.normal(size=(160, 2)) + random.normal(size=(16, 2))[groups] + signal * y[:, None],
        groups,
    )


@pytest.mark.parametrize("share", [0, 0.2, 0.5])
def test_a_permutation_test_has_power_however_groups_mix_classes(share):
    y, x, groups = subjects(share, 3)
    test = LDA(y, x, groups=groups).fit().permutation_test(59)
    assert (test.pvalues <= 0.05).all()
    assert test.pairwise["p"].iloc[0] <= 0.05


def test_a_validation_widens_the_exact_interval_most_where_there_is_no_signal():
    ratios = []
    for signal in (0, 4):
        confusion = LDA(*skewed(200, classes=2, signal=signal)).fit().loo().confusion()
        exact = stats.binomtest(round(200 * confusion.accuracy), 200).proportion_ci()
        ratios.append(np.ptp(confusion.accuracy_interval()) / np.ptp(exact))
    assert 1 < ratios[1] < 1.05 and 1.35 < ratios[0] < 1.45


def test_a_dummy_that_is_constant_in_a_small_class_is_no_discovery():
    y, x = np.repeat([0, 1], [185, 15]), 1.0 * (np.arange(200) < 18)[:, None]
    res = LDA(y, x).fit()
    close(res.bse[1:], LDA(y, x).fit(cov_type="nonrobust").bse[1:])
    close(res.t_test("x1 = 0").pvalue, res.pvalues.iloc[1, 0])
    assert res.pvalues.iloc[1, 0] > 0.2
    assert res.bootstrap(39).conf_int().iloc[1].isna().all()
    assert res.loo().ks < 0.11


def test_weights_within_rounding_of_whole_numbers_are_counts():
    y, x = skewed()
    counts = 100.0 * (1 + np.arange(36) % 5)
    expected = LDA(y, x, freq_weights=counts).fit().bse
    close(LDA(y, x, freq_weights=np.nextafter(counts, 0)).fit().bse, expected)


def test_no_conclusion_rests_on_a_test_of_skewed_rows_in_a_small_class(tmp_path):
    y = np.repeat([0, 1], [200, 20])
    res = LDA(y, np.random.default_rng(8).lognormal(size=(220, 5))).fit()
    assert res.welch_james["p"] < 0.05
    assert any("skewed for so small a class" in note for note in res.summary().notes)
    res.report(tmp_path / "study.html")
    text = (tmp_path / "study.html").read_text("utf-8")
    assert "differed significantly" not in text
    assert "was not shown to distinguish" in text


def test_leaving_out_gives_no_interval_for_a_fit_that_stopped_short():
    with quiet():
        res = ldastats.Perceptron(*skewed(classes=2)).fit(max_updates=20)
        assert res.loo().measures().loc["accuracy", ["lower", "upper"]].isna().all()

"""Standard errors, tests and intervals when the rows come in groups."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ldastats
from ldastats import LDA, QDA, MultinomialLogit
from ldastats.exceptions import InferenceWarning, UnavailableError
from ldastats.inference import group_jackknife
from ldastats.inference.row_jackknife import LinearJackknife
from tests.support import close, gaussian, quiet


def grouped(p=3, count=12, nested=False, seed=0):
    """Unequal groups that cross the classes or lie within them, each with its own effect."""
    y, x = gaussian((50, 60, 45), p, seed, apart=0.4)
    rng = np.random.default_rng(seed)
    shares = np.linspace(1, 3, count)
    groups = rng.choice(count, len(y), p=shares / shares.sum())
    if nested:
        groups = groups // 3 * 3 + pd.factorize(y)[0]
    x += 0.4 * rng.standard_normal((count, p))[groups]
    return y, x, pd.Series([f"s{group}" for group in groups], name="subject")


def by_refitting(kind, y, x, groups, weights=None, prior=None, **options):
    refits = []
    for label in groups.unique():
        kept = groups != label
        kept_weights = None if weights is None else weights[kept]
        model = kind(y[kept], x[kept], prior=prior, freq_weights=kept_weights)
        refits.append(model.fit(**options).params.to_numpy().T.ravel())
    return (len(refits) - 1) * np.cov(refits, rowvar=False, bias=True)


def weights_of(kind, count):
    rng = np.random.default_rng(1)
    choices = {"whole": rng.integers(1, 4, count), "fractional": rng.uniform(0.5, 2, count)}
    return choices.get(kind)


@pytest.mark.slow
@pytest.mark.parametrize("weighting", [None, "whole", "fractional"])
@pytest.mark.parametrize("shape", [{}, {"nested": True}, {"p": 12, "count": 40}])
@pytest.mark.parametrize(
    ("kind", "prior", "options"),
    [
        (LDA, None, {}),
        (LDA, [0.2, 0.3, 0.5], {"baseline": "b"}),
        (LDA, None, {"method": "mle"}),
        (MultinomialLogit, None, {"baseline": "c"}),
    ],
)
def test_the_covariance_is_that_of_refits(kind, prior, options, shape, weighting):
    y, x, groups = grouped(**shape)
    weights = weights_of(weighting, len(y))
    with quiet():
        res = kind(y, x, prior=prior, freq_weights=weights, groups=groups).fit(**options)
        expected = by_refitting(kind, y, x, groups, weights, prior, **options)
    close(res.cov_params(), expected, 1e-9)
    close(res.bse.to_numpy().T.ravel(), np.sqrt(np.diag(expected)), 1e-9)


def test_a_group_with_nearly_all_of_a_predictors_spread_is_refitted():
    y, x, groups = grouped()
    x.loc[groups != "s3", "x1"] *= 1e-4
    res = LDA(y, x, groups=groups).fit()
    close(res.cov_params(), by_refitting(LDA, y, x, groups), 1e-9)


def test_groups_without_weight_do_not_count():
    y, x, groups = grouped()
    kept = groups != "s3"
    with quiet():
        res = LDA(y, x, freq_weights=kept.astype(int), groups=groups).fit()
    close(res.pvalues, LDA(y[kept], x[kept], groups=groups[kept]).fit().pvalues)


def test_a_group_for_each_row_is_the_jackknife_of_rows():
    y, x = gaussian()
    with quiet():
        res = LDA(y, x, groups=np.arange(len(y))).fit()
    close(res.cov_params(), LDA(y, x).fit(cov_type="jackknife").cov_params())


@pytest.mark.parametrize("kind", [LDA, MultinomialLogit])
def test_tests_and_intervals_use_t_on_kishs_count_of_groups_less_one(kind):
    y, x, groups = grouped()
    sizes = pd.Series(groups).value_counts()
    df = sizes.sum() ** 2 / (sizes**2).sum() - 1
    res = kind(y, x, groups=groups).fit()
    expected = by_refitting(kind, y, x, groups)
    params = res.params.to_numpy().T.ravel()
    errors = np.sqrt(np.diag(expected))
    assert (res.cov_type, res.use_t) == ("jackknife", True)
    close(res.pvalues.to_numpy().T.ravel(), 2 * stats.t.sf(abs(params / errors), df), 1e-9)
    close(res.conf_int()["upper"], params + stats.t.isf(0.025, df) * errors, 1e-9)
    close(res.t_test(np.eye(8)).pvalue, res.pvalues.to_numpy().T.ravel())
    gap = np.hstack([-np.eye(4), np.eye(4)])
    close(res.log_odds("c", "b")["std err"], np.sqrt(np.diag(gap @ expected @ gap.T)), 1e-9)
    rows = np.column_stack([np.ones(len(x)), x])
    variances = (rows @ expected[:4, :4] * rows).sum(axis=1)
    close(res.get_prediction().log_odds_se["b"], np.sqrt(variances), 1e-9)
    pair = [1, 5]
    chi2 = params[pair] @ np.linalg.solve(expected[np.ix_(pair, pair)], params[pair])
    close(res.wald_test("x1 = 0").pvalue, stats.f.sf(chi2 / 2, 2, df), 1e-9)
    text = " ".join(res.summary().as_text().split())
    for phrase in ("jackknife over groups", "No. Groups: 12", "only 12 groups of 'subject'"):
        assert phrase in text
    with pytest.raises(UnavailableError, match="independent rows"):
        res.conf_int(method="exact")
    res.use_t = False
    close(res.pvalues.to_numpy().T.ravel(), 2 * stats.norm.sf(abs(params / errors)), 1e-9)


def test_a_joint_test_needs_more_groups_than_restrictions():
    y, x, groups = grouped(count=5)
    res = LDA(y, x, groups=groups).fit()
    assert res.f_test("x1 = 0, x2 = 0, x2 = 0").df_num == 4
    with pytest.raises(UnavailableError, match=r"5 restrictions.*at most 4"):
        res.f_test("x1 = 0, x2 = 0, b:x3 = 0")


def assert_no_standard_errors(res, reason):
    with pytest.warns(InferenceWarning, match=reason):
        assert res.bse.isna().all(axis=None)
    assert res.predict().notna().all(axis=None)
    text = " ".join(res.summary().as_text().split())
    assert reason in text
    assert "Covariance Type" not in text


@pytest.mark.parametrize("kind", [LDA, MultinomialLogit])
def test_an_undefined_jackknife_names_the_class_or_group(kind):
    y, x, groups = grouped()
    with quiet():
        lone = kind(y, x, groups=groups.mask(y == "b", "only")).fit()
        singular = kind(y, x.assign(own=x["x1"] * (groups == "s7")), groups=groups).fit()
    assert_no_standard_errors(lone, "class 'b' is in the one group 'only'")
    assert_no_standard_errors(singular, "without group 's7' a predictor is constant")


def test_a_separated_refit_names_its_group():
    x = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3, 2.5, -2.5]})
    res = MultinomialLogit(list("aaabbbab"), x, groups=list("uvwuvwzz")).fit()
    assert_no_standard_errors(res, "without group 'z' the predictors separate")


@pytest.mark.parametrize("options", [{"shrinkage": 0.2}, {"method": "t"}, {"pca": 2}])
def test_groups_give_no_standard_errors_to_a_fit_that_has_none(options):
    y, x, groups = grouped()
    assert_no_standard_errors(LDA(y, x, groups=groups).fit(**options), "no standard errors")


def test_fitting_predicting_and_validating_take_no_jackknife(monkeypatch):
    y, x, groups = grouped()
    expected = LDA(y, x, groups=groups).fit().bse
    monkeypatch.delattr(LinearJackknife, "add")
    with monkeypatch.context() as patch:
        patch.delattr(group_jackknife, "covariance")
        res = LDA(y, x, groups=groups).fit(cov_type="jackknife")
        res.predict(x, "log_odds")
        res.kfold(3)
    close(res.bse, expected)


@pytest.mark.parametrize(
    ("kind", "options"), [(LDA, {}), (LDA, {"cov_type": "jackknife"}), (MultinomialLogit, {})]
)
def test_stored_models_keep_their_errors_and_intervals(kind, options, tmp_path):
    y, x, groups = grouped()
    original, saved, pickled, emptied = (kind(y, x, groups=groups).fit(**options) for _ in range(4))
    saved.save(tmp_path / "model.json")
    emptied.remove_data()
    unpickled = [pickle.loads(pickle.dumps(res)) for res in (pickled, emptied)]
    for res in (ldastats.load(tmp_path / "model.json"), emptied, *unpickled):
        close(res.pvalues, original.pvalues)
        assert res.summary().as_text() == original.summary().as_text()


@pytest.mark.slow
def test_intervals_cover_under_a_strong_subject_effect():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 8)
    y = groups % 2
    truth = np.array([1, 0]) / 1.25
    covered = {"groups": [], "rows": []}
    for _ in range(200):
        x = rng.standard_normal((40, 2))[groups] + 0.5 * rng.standard_normal((320, 2))
        x[:, 0] += y
        for name, given in (("groups", groups), ("rows", None)):
            limits = LDA(y, x, groups=given).fit().conf_int().to_numpy()[1:]
            covered[name].append((limits[:, 0] < truth) & (truth < limits[:, 1]))
    assert 0.92 < np.mean(covered["groups"]) < 0.99
    assert np.mean(covered["rows"]) < 0.7


OF_ROWS = ["p", "chi2 p", "std err", "adjusted r", "outlier"]


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_every_table_keeps_its_statistics_and_loses_its_p_values(kind):
    y, x, groups = grouped()
    plain = kind(y, x).fit()
    res = kind(y, x, groups=groups).fit()
    tables = {name: getattr(plain, name, None) for name in dir(plain) if not name.startswith("_")}
    checked = 0
    for name, table in tables.items():
        if not isinstance(table, pd.DataFrame) or not table.columns.isin(OF_ROWS).any():
            continue
        void = list(table.columns.intersection([*OF_ROWS, "p_holm"]))
        with pytest.warns(InferenceWarning, match="permutation_test"):
            own = getattr(res, name)
        assert own[void].isna().all(axis=None)
        pd.testing.assert_frame_equal(own.drop(columns=void), table.drop(columns=void))
        checked += 1
    assert checked >= (10 if kind is LDA else 2)


@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize("options", [{"shrinkage": 0.2}, {"pca": 2}, {"method": "mle"}])
def test_no_other_fit_has_a_p_value_of_rows(kind, options):
    y, x, groups = grouped()
    res = kind(y, x, groups=groups).fit(**options)
    with quiet():
        tables = [getattr(res, name, None) for name in dir(res) if not name.startswith("_")]
    for table in (*tables, *res.summary(full=True).frames.values()):
        if isinstance(table, pd.DataFrame) and "coef" not in table:
            assert table.filter(items=OF_ROWS).isna().all(axis=None)


@pytest.mark.parametrize("kind", [LDA, QDA, MultinomialLogit])
def test_the_summary_has_no_test_of_rows(kind):
    y, x, groups = grouped()
    x = np.exp(x).mul(1 + (y == "a"), axis=0)
    summary = kind(y, x, groups=groups).fit().summary(full=True)
    for title, frame in summary.frames.items():
        assert title.startswith("Log-odds") or not frame.columns.isin(OF_ROWS).any()
    text = " ".join(summary.as_text().split())
    assert text.count("permutation_test()") == 1
    for phrase in ("Prob (F", "LLR p-value", "p < 0.0"):
        assert phrase not in text


def test_the_logits_likelihood_is_not_tested():
    y, x, groups = grouped()
    res = MultinomialLogit(y, x, groups=groups).fit()
    with pytest.warns(InferenceWarning, match="permutation_test"):
        assert np.isnan(res.llr_pvalue)
    with pytest.warns(InferenceWarning, match="no AIC or BIC"):
        assert np.isnan([res.aic, res.bic]).all()


def test_stepwise_says_that_it_ignores_the_groups():
    y, x, groups = grouped()
    with pytest.warns(InferenceWarning, match="treats the rows as independent"):
        selection = LDA(y, x, groups=groups).stepwise()
    assert selection.selected == LDA(y, x).stepwise().selected != []
    assert all(tests["p"].isna().all() for tests in (selection.history, *selection.steps))
    assert "p" not in selection.summary().frames["Steps"]
    with quiet():
        assert selection.model.fit().bse.isna().all(axis=None)


def test_the_interval_of_accuracy_is_korn_and_graubards():
    y, x, groups = grouped(nested=True)
    res = LDA(y, x, groups=groups).fit()
    evaluation = res.evaluate(y, x, groups=groups)
    is_right = (evaluation.predicted == y).astype(float)
    accuracy = is_right.mean()
    without_each = np.array([is_right[groups != group].mean() for group in set(groups)])
    rows = accuracy * (1 - accuracy) / (11 * np.mean((without_each - accuracy) ** 2))
    sizes = pd.Series(groups).value_counts()
    df = sizes.sum() ** 2 / (sizes**2).sum() - 1
    rows = min(rows, len(y)) * (stats.t.isf(0.05, len(y) - 1) / stats.t.isf(0.05, df)) ** 2
    right, wrong = rows * accuracy, rows * (1 - accuracy)
    expected = stats.beta.ppf([0.05, 0.95], [right, right + 1], [wrong + 1, wrong])
    close(evaluation.confusion().accuracy_interval(0.1), expected)
    assert "allowing for groups" in evaluation.confusion().as_table().caption


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("abstain", [None, 0.5, 0.999999])
def test_the_interval_of_accuracy_is_never_narrower(seed, abstain):
    y, x, groups = grouped(seed=seed)
    res = LDA(y, x).fit()
    lower, upper = res.confusion(y, x, groups=groups, abstain=abstain).accuracy_interval()
    plain_lower, plain_upper = res.confusion(y, x, abstain=abstain).accuracy_interval()
    assert lower <= plain_lower <= plain_upper <= upper


def test_without_errors_each_group_counts_once():
    y, x = gaussian((30, 30), apart=20)
    confusion = LDA(y, x).fit().confusion(y, x, groups=np.arange(60) // 6)
    close(confusion.accuracy_interval(), [0.025 ** (1 / 10), 1])


def test_a_confusion_pickled_without_effective_rows_opens():
    confusion = LDA(*gaussian()).fit().loo().confusion()
    expected = confusion.accuracy_interval()
    del vars(confusion)["group_effects"]
    assert pickle.loads(pickle.dumps(confusion)).accuracy_interval() == expected


@pytest.mark.r
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_an_audit_does_not_set_groups_left_out_against_rows(kind):
    from ldastats import parity

    y, x, groups = grouped()
    report = parity.audit(kind(y, x, groups=groups).fit())
    assert report.verdict == "PASS"
    assert "ours leaves out whole groups" in report.as_json()

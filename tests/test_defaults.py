"""A default result does not mislead: its event, its markers, its validation and its tests."""

import pickle
import sys
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron, plots
from ldastats.exceptions import DataWarning, InferenceWarning, UnavailableError
from ldastats.extend import Classifier, Estimator, Results
from ldastats.writeup import figures
from tests.support import close, gaussian, quiet
from tests.writeup.reading import read

LIMITS = ["lower", "upper"]


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).standard_normal((rows, columns))
    return pd.Series(np.resize(["a", "b"], rows)), pd.DataFrame(values).add_prefix("g")


def confusions(summary):
    return {title: frame for title, frame in summary.frames.items() if "confusion" in title}


@pytest.fixture
def written(tmp_path, monkeypatch):
    """Write a model up, and give what was written and the axes of its figures."""
    drawn = []
    monkeypatch.setattr(figures, "_png", lambda ax: drawn.append(ax) or b"")

    def call(res):
        res.report(tmp_path / "study.html")
        return read(tmp_path / "study.html"), drawn

    return call


@pytest.mark.parametrize("kind", [LDA, MultinomialLogit])
def test_the_event_is_the_class_that_is_not_the_baseline(kind, tmp_path):
    y, x = gaussian((30, 90), apart=0.6)
    res = kind(y, x).fit(baseline="b")
    cutoff = res.evaluate().cutoff(sensitivity=0.85)
    assert cutoff.positive == "a"
    is_above = res.predict()["a"] > cutoff.posterior
    found = res.confusion(threshold=cutoff.posterior).diagnostics()
    close(found.loc["sensitivity", "estimate"], is_above[y == "a"].mean())
    assert found.loc["sensitivity", "estimate"] >= 0.85
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    assert loaded.predict(x, "class", threshold=cutoff.posterior).eq("a").equals(is_above)
    folds = res.kfold(5, repeats=2)
    close(folds.roc(), folds.roc("a"))
    close(folds.calibration(), folds.calibration("a"))


@pytest.mark.parametrize("options", [{"shrinkage": "auto"}, {"pca": 30}])
def test_wide_data_name_their_real_markers(options, written):
    y, x = noise(60, 3000)
    markers = set(x.columns[150::300])
    x.loc[y == "b", list(markers)] += 2
    res = LDA(y, x).fit(**options)
    largest = res.standardized_coefficients()["Can1"].abs().nlargest(15).index.tolist()
    assert markers <= set(largest)
    for title in ("Structure matrix", "Standardised canonical coefficients"):
        assert set(largest[:10]) <= set(res.summary().only(title).as_text().split())
    for draw in (plots.loadings, plots.coefficients):
        ax = Figure().subplots()
        draw(res, ax=ax)
        assert {label.get_text() for label in ax.get_yticklabels()} == set(largest)
    document, _ = written(res)
    named = [name for name in document.rows("Leading Markers") if name in x]
    assert set(named[:10]) == markers
    assert f"led by {named[0]}, {named[1]}, and {named[2]}" in document.section("Results")


@pytest.mark.parametrize("kind", [MultinomialLogit, LeastSquaresClassifier])
def test_a_cut_table_of_any_model_shows_the_strongest(kind):
    y, x = noise(400, 45)
    x.loc[y == "b", "g44"] += 1.5
    with quiet():
        summary = kind(y, x).fit().summary()
    assert "g44" in summary.as_text()


@dataclass(frozen=True)
class NearestMean(Estimator):
    fewest_rows: int = 1

    def fit(self, training):
        if training.counts.min() < self.fewest_rows:
            raise ValueError("too few")
        return np.array([training.x[training.codes == code].mean(axis=0) for code in (0, 1)])

    def scorer(self, estimate, prior):
        return lambda block: -((block[:, None] - estimate) ** 2).sum(axis=2)

    def store(self, estimate):
        return {"means": estimate}

    def restore(self, fields, training):
        return fields.array("means", *training.shape)


class Outside(Classifier):
    estimator_type = NearestMean

    def fit(self, fewest_rows=1):
        return Results(self, self.run(NearestMean(fewest_rows)))


WITHOUT_CLOSED_FORM = [
    (MultinomialLogit, {}),
    (LeastSquaresClassifier, {}),
    (Perceptron, {"max_updates": 50}),
    (LDA, {"method": "t"}),
    (QDA, {"method": "t"}),
    (Outside, {}),
]


@pytest.mark.parametrize(("kind", "options"), WITHOUT_CLOSED_FORM)
def test_every_summary_has_ten_folds_of_plain_refits(kind, options):
    y, x = gaussian((40, 40), apart=0.4)
    with quiet():
        res = kind(y, x).fit(**options)
        folds = res.kfold().folds
        predicted = pd.concat(
            kind(y[folds != fold], x[folds != fold], **equal_priors(kind))
            .fit(**options)
            .predict(x[folds == fold], "class")
            for fold in range(1, 11)
        )
    expected = pd.crosstab(y, predicted.sort_index())
    close(res.summary().frames["10-fold confusion"], expected)
    res.remove_data()
    close(pickle.loads(pickle.dumps(res)).summary().frames["10-fold confusion"], expected)


def equal_priors(kind):
    return {"prior": "equal"} if kind.estimator_type.uses_prior else {}


def test_a_logit_of_noise_shows_chance_and_its_training_accuracy_has_no_interval(tmp_path):
    res = MultinomialLogit(*noise(100, 40, seed=1)).fit()
    res.save(tmp_path / "model.json")
    for summary in (res.summary(), ldastats.load(tmp_path / "model.json").summary()):
        training, validated = confusions(summary).values()
        assert np.trace(training) > 70
        assert np.trace(validated) < 62
        assert " CI " not in summary.only("Training confusion").as_text()
        assert "95% CI" in summary.only("10-fold confusion").as_text()


def test_no_figure_of_the_training_rows_has_an_interval():
    res = LDA(*gaussian((40, 40), apart=0.4)).fit()
    evaluation = res.evaluate()
    chosen_here = res.loo().cutoff().confusion
    tables = [evaluation.measures(), evaluation.calibration_line(), chosen_here.diagnostics()]
    for options in ({}, {"threshold": 0.3}, {"min_typicality": 0.01}):
        tables.append(res.confusion(**options).diagnostics())
    for table in tables:
        assert table["estimate"].notna().all()
        assert table[LIMITS].isna().all(axis=None)
        assert "no intervals" in " ".join(table.attrs["notes"])
    for interval in (evaluation.auc_interval, res.confusion().accuracy_interval):
        with pytest.warns(InferenceWarning, match="no intervals"):
            assert np.isnan(interval()).all()
    assert "95%" not in evaluation.summary(full=True).as_text()


@pytest.mark.parametrize("kind", [LDA, LeastSquaresClassifier, MultinomialLogit])
def test_the_only_row_of_a_class_stays_in_every_fold(kind):
    y, x = gaussian((30, 30, 1), p=2, apart=0.3)
    prior = {"prior": [0.45, 0.45, 0.1]} if kind is LDA else {}
    with quiet():
        res = kind(y, x, **prior).fit()
    with pytest.warns(Warning) as given:
        evaluation = res.kfold()
    assert DataWarning in [warning.category for warning in given]
    folds = evaluation.folds
    assert folds.index[folds == 0].equals(evaluation.flagged)
    assert y[evaluation.flagged].tolist() == ["c"]
    for fold in range(1, 11):
        with quiet():
            refit = kind(y[folds != fold], x[folds != fold], **prior).fit()
        expected = refit.predict(x[folds == fold], "class")
        assert evaluation.predicted[folds == fold].tolist() == expected.tolist()
    _, validated = confusions(res.summary()).values()
    assert validated.sum(axis=1).tolist() == [30, 30, 0]


@pytest.mark.parametrize("weight", [1, 3, 100_000])
@pytest.mark.parametrize("smallest", [1, 2])
def test_a_tuned_model_with_a_tiny_class_is_validated(smallest, weight):
    y, x = gaussian((20, 20, smallest))
    res = LDA(y, x, freq_weights=np.where(y == "c", 1, weight)).fit(pca=[1, 2])
    counts = res.summary().frames["10-fold confusion"].sum(axis=1)
    assert counts.tolist() == [20 * weight, 20 * weight, 0 if smallest == 1 else 2]


def test_fractional_weights_go_with_their_rows_and_count_once(written):
    y, x = gaussian((30, 30), apart=0.4)
    weights = pd.Series(np.random.default_rng(0).uniform(0.5, 900, 60))
    with quiet():
        res = LDA(y, x, freq_weights=weights, prior="equal").fit()
    folds = res.kfold().folds
    predicted = y.copy()
    for fold in range(1, 11):
        kept = folds != fold
        with quiet():
            refit = LDA(y[kept], x[kept], freq_weights=weights[kept], prior="equal").fit()
        predicted[~kept] = refit.predict(x[~kept], "class")
    summary = res.summary()
    close(summary.frames["10-fold confusion"], pd.crosstab(y, predicted, weights, aggfunc="sum"))
    close(
        res.kfold().confusion().effective_rows.rows, weights.sum() ** 2 / (weights @ weights), 1e-9
    )
    assert "95% CI [" in written(res)[0].text


@pytest.mark.parametrize("title", ["Leave-one-group-out", "Grouped 10-fold"])
def test_a_class_in_one_group_leaves_the_summary_the_other_classes(title, monkeypatch):
    if "fold" in title:
        monkeypatch.setattr("ldastats.resampling.usual._QUICK_WORK", 1)
    y, x = gaussian((30, 30, 5))
    res = LDA(y, x, groups=np.where(y == "c", -1, np.arange(65) // 4)).fit()
    with pytest.raises(UnavailableError, match="in the one group"):
        res.kfold()
    summary = res.summary()
    assert summary.frames[f"{title} confusion"].sum(axis=1).tolist() == [30, 30, 0]
    assert "no prediction for class 'c'" in " ".join(summary.as_text().split())


def test_a_fold_that_an_outside_model_cannot_fit_does_not_stop_the_summary():
    y, x = gaussian((40, 3))
    res = Outside(y, x).fit(fewest_rows=3)
    assert res.summary().frames["10-fold confusion"].sum(axis=1).tolist() == [28, 0]
    with pytest.raises(ValueError, match="too few"):
        res.kfold()


JOINT_TESTS = ["multivariate_tests", "dimension_tests", "pairwise_tests", "removal_tests"]


@pytest.mark.parametrize("how", ["selected", "tuned"])
def test_tests_that_a_choice_voids_are_absent(how, tmp_path, written):
    y, x = noise(60, 20)
    with quiet():
        res = (
            LDA(y, x).stepwise().model.fit() if how == "selected" else LDA(y, x).fit(shrinkage=[0])
        )
    res.save(tmp_path / "model.json")
    plain = LDA(y, x[res.model.exog_names]).fit()
    for each in (res, ldastats.load(tmp_path / "model.json")):
        for name in JOINT_TESTS + ["univariate_tests"] * (how == "selected"):
            with pytest.warns(InferenceWarning, match="on the same rows"):
                table = getattr(each, name)
            tests = table.columns.intersection(
                ["F", "df1", "df2", "p", "p_holm", "chi2", "df", "chi2 p"]
            )
            assert table[tests].isna().all(axis=None)
            close(table.drop(columns=tests), getattr(plain, name).drop(columns=tests), 1e-9)
        assert each.canonical_correlations[["adjusted r", "std err"]].isna().all(axis=None)
        with pytest.warns(InferenceWarning, match="on the same rows"):
            assert each.pvalues.isna().all(axis=None)
        summary = each.summary(full=True)
        columns = {column for frame in summary.frames.values() for column in frame.columns}
        assert not columns & {"p", "chi2 p", "adjusted r", "P>|t|"}
        assert "Prob (F" not in summary.as_text()
    assert "significant" not in written(res)[0].text


def test_a_logit_of_selected_predictors_has_no_tests(written):
    with quiet():
        training = LDA(*noise(60, 20)).stepwise().model.training
        res = MultinomialLogit.from_training(training).fit()
        assert np.isnan(res.llr_pvalue)
        assert res.pvalues.isna().all(axis=None)
    assert "LLR p-value" not in res.summary().as_text()
    assert "significant" not in written(res)[0].text


@pytest.mark.parametrize(
    ("options", "folds"), [({"pca": 2}, None), ({}, 4), ({"pca": 2, "shrinkage": 0.1}, None)]
)
def test_permutations_with_a_class_of_one_row_equal_refits(options, folds, monkeypatch):
    res = LDA(*gaussian((12, 12, 1))).fit(**options)
    with quiet():
        test = res.permutation_test(9, folds=folds)
        monkeypatch.setattr(
            "ldastats.resampling.permutation.running.accuracy_shortcut", no_shortcut
        )
        close(test.null, res.permutation_test(9, folds=folds).null)
    assert test.null.notna().all(axis=None)


def no_shortcut(*arguments):
    return None


@pytest.mark.slow
def test_the_multiprocessing_backend_serves():
    res = LDA(*gaussian()).fit(shrinkage=0.1)

    def results():
        return [
            res.kfold(4).posterior,
            res.bootstrap(20).measures,
            res.permutation_test(4).null,
            res.model.fit(pca="cv").tuning,
        ]

    expected = results()
    with joblib.parallel_config("multiprocessing", n_jobs=np.int64(2)):
        for table, alone in zip(results(), expected, strict=True):
            close(table, alone)


def with_options(whole, fraction, text, folder):
    """Every kind of option, through a saved file and the formats that are written."""
    y, x = gaussian()
    with quiet():
        chosen = LDA(y, x).stepwise(
            text("both"), enter=fraction(0.25), stay=fraction(0.5), max_steps=whole(3)
        )
        fits = [
            chosen.model.fit(tol=fraction(2**-12), baseline=text("b")),
            LDA(y, x).stepwise(f_enter=whole(2)).model.fit(),
            LDA(y, x).fit(pca=[whole(1), whole(2)], seed=whole(1)),
            LDA(y, x).fit(method=text("t"), nu=whole(4)),
            QDA(y, x).fit(pooling=fraction(0.5), shrinkage=fraction(0.25), pca=whole(2)),
            MultinomialLogit(y, x[["x1"]]).fit(maxiter=whole(50)),
        ]
    texts = [chosen.summary().as_json()]
    for res in fits:
        res.save(folder / "model.json")
        loaded = ldastats.load(folder / "model.json")
        texts.append(loaded.summary(alpha=fraction(0.125)).as_json())
    res = LDA(y, x).fit()
    shared = {"seed": whole(2), "n_jobs": whole(1)}
    resampled = [
        res.kfold(whole(3), repeats=whole(2), **shared),
        res.permutation_test(whole(9), folds=whole(3), **shared),
        res.bootstrap(whole(40), **shared),
        res.confusion(dimen=whole(1), abstain=fraction(0.75)),
    ]
    return texts + [each.summary().as_json() for each in resampled]


@pytest.mark.parametrize(("whole", "fraction"), [(np.int64, np.float64), (np.uint8, np.float32)])
def test_numpy_scalars_serve_as_options(whole, fraction, tmp_path):
    expected = with_options(int, float, str, tmp_path)
    assert with_options(whole, fraction, np.str_, tmp_path) == expected


def test_standard_error_needs_no_more_than_write(monkeypatch):
    class Log:
        def write(self, text):
            return len(text)

    res = LDA(*gaussian()).fit()
    expected = res.kfold(3).posterior
    monkeypatch.setattr(sys, "stderr", Log())
    close(res.kfold(3).posterior, expected)

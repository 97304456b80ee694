"""The bootstrap as people use it: other models, workers, hard data and refusals."""

import pickle
from dataclasses import dataclass

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron, datasets
from ldastats.exceptions import (
    InferenceWarning,
    InputError,
    SeparationWarning,
    UnavailableError,
)
from ldastats.extend import Classifier, Estimator, Results
from ldastats.resampling.bootstrap import percentiles
from tests.resampling.test_bootstrap import resampled_rows
from tests.support import close, gaussian, quiet


def outside_model(y, x, on_fit, **data):
    """A nearest-mean model from outside the package, which shows `on_fit` what it is fitted to."""

    @dataclass(frozen=True)
    class NearestMean(Estimator):
        has_posteriors = False

        def fit(self, training):
            on_fit(training)
            members = np.eye(len(training.classes))[training.codes].T * training.weights
            return members @ training.x / training.counts[:, None]

        def scorer(self, estimate, prior):
            return lambda block: -((block[:, None] - estimate) ** 2).sum(axis=2)

        def store(self, estimate):
            return {}

        def restore(self, fields, training):
            raise NotImplementedError

    class Model(Classifier):
        estimator_type = NearestMean

        def fit(self):
            return Results(self, self.run(NearestMean()))

    return Model(y, x, **data).fit()


@pytest.mark.parametrize("groups", [None, np.arange(75) % 15])
def test_inner_folds_cannot_split_the_copies_of_a_row(groups):
    y, x = gaussian()
    seen = []
    boot = outside_model(y, x, seen.append, groups=groups).bootstrap(5)
    assert list(boot.measures.index) == ["accuracy", "balanced_accuracy", "kappa", "auc"]
    assert len(seen) == 6
    for resample in seen[1:]:
        rows = resample.source.sample("A test")
        assert len(np.unique(resample.x, axis=0)) == len(resample.x) < resample.weights.sum() == 75
        assert resample.schema.grouping.count == len(rows.codes) / (1 if groups is None else 5)


def test_an_interruption_stops_it():
    fits = []

    def interrupt(training):
        fits.append(training)
        if len(fits) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        outside_model(*gaussian(), interrupt).bootstrap()
    assert len(fits) == 4


@pytest.mark.parametrize("kind", [QDA, LeastSquaresClassifier, Perceptron])
def test_models_without_log_odds(kind):
    y, x = gaussian((30, 30), 2, apart=0)
    x["x1"] += np.where(y == "a", -6, 6)
    boot = kind(y, x).fit().bootstrap(20)
    assert boot.measures.loc["accuracy", "corrected"] > 0.95
    assert boot.selected.to_dict() == {"x1": 1, "x2": 1}
    assert list(boot.summary().frames) == ["Bootstrap Results", "Bootstrap measures"]
    with pytest.raises(UnavailableError, match="no table of linear log-odds"):
        boot.conf_int()
    with pytest.raises(UnavailableError, match="no discriminant axes"):
        boot.conf_int(which="structure")


def assert_same(first, second):
    close(first.measures, second.measures)
    close(first.selected, second.selected)
    for which in ("params", "scaling", "structure"):
        close(first.conf_int(which=which), second.conf_int(which=which))


@pytest.fixture(scope="module")
def stepwise():
    with quiet():
        return LDA.from_formula("Species ~ .", datasets.load("iris")).stepwise().model.fit()


@pytest.mark.slow
def test_a_seed_gives_one_result_for_any_workers(stepwise):
    alone = stepwise.bootstrap(40, seed=5)
    assert_same(alone, stepwise.bootstrap(40, seed=5, n_jobs=2))
    assert not alone.conf_int().equals(stepwise.bootstrap(40, seed=6).conf_int())


@pytest.mark.slow
def test_a_dask_cluster_can_serve(stepwise):
    client = Client(n_workers=2, threads_per_worker=1, dashboard_address=None)
    with client, joblib.parallel_config("dask"):
        shared = stepwise.bootstrap(40, seed=5)
    assert_same(shared, stepwise.bootstrap(40, seed=5))


def test_it_pickles_and_prints(stepwise):
    boot = stepwise.bootstrap(40)
    copy = pickle.loads(pickle.dumps(boot))
    assert_same(copy, boot)
    assert copy.summary().as_json() == boot.summary().as_json()
    assert repr(copy).startswith("<Bootstrap of Species: 40 resamples, accuracy 0.980 apparent")
    text = " ".join(boot.summary().as_text().split())
    for phrase in ("out-of-bag", "no tests of the true coefficient", "How often each predictor"):
        assert phrase in text


def test_resamples_that_cannot_be_fitted_are_counted():
    y, x = gaussian((7, 30), 3)
    model = QDA(y, x)
    singular = sum(
        (y[np.unique(drawn)] == "a").sum() <= 3 for drawn, _ in resampled_rows(model, 0, 100)
    )
    with pytest.warns(InferenceWarning, match=f"{singular} of 100 resamples could not.*'a'"):
        boot = model.fit().bootstrap(100)
    assert boot.failed == singular > 0
    assert boot.notes[0] in boot.summary().notes


def test_resamples_that_cannot_be_fitted_count_against_the_model():
    y, x = gaussian((7, 30), 3, apart=30)
    model = QDA(y, x)
    right, scored = 0, 0
    for drawn, _ in resampled_rows(model, 0, 100):
        left_out = (y.drop(np.unique(drawn)) == "a").sum()
        is_fitted = (y[np.unique(drawn)] == "a").sum() > 3  # the priors alone never choose a
        if is_fitted and left_out:
            refit = QDA(y[drawn].to_numpy(), x.loc[drawn].to_numpy()).fit()
            rows = x[y == "a"].drop(np.unique(drawn), errors="ignore").to_numpy()
            right += (refit.predict(rows, "class") == "a").sum()
        scored += left_out
    with pytest.warns(InferenceWarning, match="priors alone"):
        measures = model.fit().bootstrap(100).measures
    close(measures.loc["balanced_accuracy", "corrected"], (right / scored + 1) / 2)


def test_too_many_failures_are_refused():
    with pytest.raises(UnavailableError, match=r"resamples could not be fitted.*'a'"):
        QDA(*gaussian((5, 30), 3)).fit().bootstrap(50)


def test_a_class_that_a_resample_loses_is_named():
    y, x = gaussian((6, 54), 2)
    groups = np.where(y == "a", np.cumsum(y == "a") % 3, np.arange(60) % 12)
    with pytest.warns(InferenceWarning, match="No group that was drawn has class 'a'"):
        LDA(y, x, groups=groups).fit().bootstrap(200)


def test_only_the_coefficients_that_separate_are_infinite():
    y, x = gaussian((60, 60), 2, apart=0.3)
    # Without the one row of class a that has it, the dummy separates.
    x["rare"] = y.groupby(y).cumcount() < y.map({"a": 1, "b": 15})
    res = MultinomialLogit(y, x.astype(float)).fit()
    first_of_a = y.tolist().index("a")
    separated = sum(first_of_a in others for _, others in resampled_rows(res.model, 0, 60))
    with pytest.warns(SeparationWarning, match=f"In {separated} of 60 resamples"):
        limits = res.bootstrap(60).conf_int()
    assert limits.loc[("b", "rare"), "upper"] == np.inf
    assert np.isfinite(limits).sum().to_dict() == {"lower": 4, "upper": 3}


def test_a_logit_without_a_maximum_has_no_intervals():
    with quiet():
        boot = MultinomialLogit(*gaussian((20, 20), 2, apart=9)).fit().bootstrap(10)
    with pytest.raises(UnavailableError, match="no maximum"):
        boot.conf_int()


def test_very_wide_data_keep_only_the_tails(monkeypatch):
    res = LDA(*gaussian()).fit()
    whole = res.bootstrap(200)
    monkeypatch.setattr(percentiles, "_MOST_KEPT_VALUES", 1)
    tails = res.bootstrap(200)
    pd.testing.assert_frame_equal(tails.conf_int(0.1), whole.conf_int(0.1))
    with pytest.raises(UnavailableError, match=r"alpha=0\.1 or less"):
        tails.conf_int(0.5)


def test_too_few_resamples_for_the_level():
    boot = LDA(*gaussian()).fit().bootstrap(38)
    with pytest.warns(InferenceWarning, match="Draw at least 39"):
        assert boot.conf_int().isna().all(axis=None)
    assert LDA(*gaussian()).fit().bootstrap(39).conf_int().notna().all(axis=None)


def test_refusals():
    y, x = gaussian()
    res = LDA(y, x).fit()
    for options in ({"resamples": 0}, {"resamples": 9.5}, {"seed": -1}, {"n_jobs": 0}):
        with pytest.raises(InputError, match=next(iter(options))):
            res.bootstrap(**options)
    with pytest.raises(InputError, match="'structure'"):
        res.bootstrap(5).conf_int(which="loadings")
    with quiet():
        cases = {
            "must be whole": LDA(y, x, freq_weights=np.full(75, 1.5)).fit(),
            "Class 'd' has one row": LDA(["d", *y[1:]], x).fit(),
            "Class 'a' is in the one group": LDA(
                y, x, groups=np.where(y == "a", 99, y.index)
            ).fit(),
            "needs every training row": res,
        }
    res.remove_data()
    for message, refused in cases.items():
        with pytest.raises(UnavailableError, match=message):
            refused.bootstrap(5)

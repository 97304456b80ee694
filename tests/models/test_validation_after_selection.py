"""Validation replays a stepwise selection, or else is refused."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from ldastats import LDA, compare, load
from ldastats.exceptions import InferenceWarning, UnavailableError
from ldastats.fitting.folds import stratified_folds
from tests.support import close, gaussian, gaussian_posteriors, quiet, textbook


def noise(rows, columns, seed):
    return np.arange(rows) % 2, np.random.default_rng(seed).standard_normal((rows, columns))


def selected_fit(y, x, enter):
    with quiet():
        return LDA(y, x).stepwise("forward", enter=enter).model.fit()


def forward(y, x, enter):
    """Forward selection from the determinants in Wilks' lambda."""
    freedom = len(y) - 2
    within, total = textbook(y, x)[2] * freedom, np.cov(x.T) * (len(y) - 1)

    def wilks(columns):
        square = np.ix_(columns, columns)
        return np.linalg.det(within[square]) / np.linalg.det(total[square])

    chosen = []
    while len(chosen) < min(x.shape[1], freedom):
        others = [column for column in range(x.shape[1]) if column not in chosen]
        best = min(others, key=lambda column: wilks([*chosen, column]))
        remaining = freedom - len(chosen)
        statistic = remaining * (wilks(chosen) / wilks([*chosen, best]) - 1)
        if stats.f.sf(statistic, 1, remaining) >= enter:
            break
        chosen.append(best)
    return chosen


def by_brute_force(y, x, fold_of_row, enter):
    posteriors = np.full((len(y), 2), 0.5)  # a fold that selects nothing keeps the priors
    for fold in np.unique(fold_of_row):
        held_out = fold_of_row == fold
        columns = x[:, forward(y[~held_out], x[~held_out], enter)]
        if columns.size:
            _, means, cov = textbook(y[~held_out], columns[~held_out])
            posteriors[held_out] = gaussian_posteriors(columns[held_out], means, [cov] * 2, [1, 1])
    return posteriors


def test_kfold_selects_again_in_each_fold():
    y, x = noise(60, 100, seed=0)
    res = selected_fit(y, x, 0.03)
    expected = by_brute_force(y, x, stratified_folds(y, 10, 0), 0.03)
    for each in (res, pickle.loads(pickle.dumps(res))):
        close(each.kfold(10, seed=0).posterior, expected, 1e-9)
    close(compare([res])["validation"], [(expected.argmax(axis=1) != y).mean()])


def test_on_pure_noise_the_kfold_error_is_chance():
    fits = [selected_fit(*noise(60, 100, seed), 0.05) for seed in range(30)]
    assert np.mean([fit.confusion().error for fit in fits]) < 0.3
    # One data set's error has a standard deviation of about 0.1, so the mean's is about 0.018.
    assert 0.45 < np.mean([fit.kfold(5).confusion().error for fit in fits]) < 0.55


def test_loo_selects_again_for_each_row():
    y, x = noise(24, 12, seed=1)
    res = selected_fit(y, x, 0.15)
    expected = by_brute_force(y, x, np.arange(len(y)), 0.15)
    close(res.loo().posterior, expected, 1e-9)
    assert not res.loo().notes
    counts = pd.crosstab(y, expected.argmax(axis=1))
    close(res.summary().frames["Leave-one-out confusion"], counts)


def test_a_selection_on_rows_in_parts_has_no_flattering_figure(tmp_path):
    dask = pytest.importorskip("dask.dataframe")
    y, x = gaussian((30, 30))
    lazy = dask.from_pandas(x.assign(y=y), npartitions=2)
    res = selected_fit(lazy["y"], lazy[list(x)], 0.15)
    with pytest.raises(UnavailableError, match="select the predictors again"):
        res.loo()
    res.save(tmp_path / "model.json")
    for summary in (res.summary(), load(tmp_path / "model.json").summary()):
        assert [title for title in summary.frames if "confusion" in title] == ["Training confusion"]
        assert any("select the predictors again" in note for note in summary.notes)


@pytest.mark.parametrize("method", ["loo", "kfold", "permutation_test", "bootstrap"])
def test_predictors_chosen_by_no_known_rule_are_not_resampled(method):
    with quiet():
        res = LDA.from_training(LDA(*gaussian()).training.with_predictors([0, 1])).fit()
    with pytest.raises(UnavailableError, match="select the predictors again"):
        getattr(res, method)()
    assert "Leave-one-out confusion" not in res.summary().frames
    with pytest.warns(InferenceWarning, match="has no validation"):
        assert compare([res])["validation"].isna().all()


def test_a_second_selection_is_replayed_after_the_first(tmp_path):
    def twice(y, x):
        first = LDA(y, x, prior="equal").stepwise("forward", enter=0.2, max_steps=8).model
        return first.stepwise("backward", stay=0.02).model.fit()

    y, x = noise(40, 60, seed=0)
    x[y == 1, 0] += 2  # so that no fold selects nothing
    with quiet():
        res = twice(y, x)
        evaluation = pickle.loads(pickle.dumps(res)).kfold(4)
        expected = np.empty((40, 2))
        for fold in range(1, 5):
            held_out = (evaluation.folds == fold).to_numpy()
            expected[held_out] = twice(y[~held_out], x[~held_out]).predict(x[held_out])
    close(evaluation.posterior, expected, 1e-9)


def test_the_bootstrap_says_when_resamples_select_far_more():
    y, x = noise(60, 100, seed=0)
    x[y == 1, :3] += 1.5
    with pytest.warns(Warning) as given:
        selected_fit(y, x, 0.01).bootstrap(10)
    assert any("predictors on average" in str(warning.message) for warning in given)

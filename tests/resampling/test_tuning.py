"""Tuning's shortcuts equal plain refitting, and its validation is nested."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import ldastats
from ldastats import LDA, QDA, plots
from ldastats.exceptions import InferenceWarning, InputError, UnavailableError
from tests.resampling.test_groups import refitted, subjects
from tests.support import close, gaussian, quiet


def measures_by_refitting(res, kind, y, x, folds, fixed, weights=None):
    rows = []
    actual = pd.get_dummies(y).to_numpy()
    for setting in res.tuning.index.to_frame().to_dict("records"):
        posterior = refitted(kind, y, x, folds, weights, **fixed, **setting).to_numpy()
        is_wrong = posterior.argmax(axis=1) != actual.argmax(axis=1)
        brier = ((posterior - actual) ** 2).sum(axis=1) / (2 if actual.shape[1] == 2 else 1)
        rows.append(np.average([is_wrong, brier], axis=1, weights=weights))
    return rows


CASES = [
    (LDA, 6, {"pca": "cv"}, {}),
    (LDA, 90, {"pca": [1, 2, 9, 30]}, {"method": "mle"}),
    (LDA, 90, {"pca": [3, 7]}, {"pca_scale": True}),
    (LDA, 6, {"pca": [0.5, 0.9]}, {}),
    (LDA, 6, {"pca": [2, 4]}, {"shrinkage": "auto"}),
    (LDA, 6, {"pca": [2, 4], "shrinkage": [0, 0.5]}, {}),
    (LDA, 6, {"shrinkage": "cv"}, {}),
    (LDA, 6, {"shrinkage": [0, 0.2]}, {"method": "mle"}),
    (LDA, 90, {"shrinkage": [1e-4, 0.1, 1]}, {}),
    (QDA, 6, {"pca": "cv"}, {}),
    (QDA, 90, {"pca": [1, 4, 9]}, {"method": "mle", "pca_scale": True}),
    (QDA, 6, {"pca": [1, 4]}, {"pooling": 0.3}),
    (QDA, 90, {"shrinkage": [0.1, 0.9]}, {}),
]


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "p", "tuned", "fixed"), CASES)
def test_the_table_equals_plain_refitting(kind, p, tuned, fixed):
    seed = len(str((tuned, fixed)))
    y, x = gaussian((20, 26, 17)[: 2 + seed % 2], p, seed, apart=0.3)
    x = x * np.geomspace(1, 30, p) + 100
    res = kind(y, x).fit(**tuned, **fixed, seed=seed)
    folds = LDA(y, x.iloc[:, :2]).fit().kfold(10, seed=seed).folds
    close(
        res.tuning[["error", "brier"]], measures_by_refitting(res, kind, y, x, folds, fixed), 1e-9
    )
    (chosen,) = res.tuning[res.tuning["chosen"]].index.to_frame().to_dict("records")
    assert res.tuning["error"][res.tuning["chosen"]].item() == res.tuning["error"].min()
    close(res.predict(), kind(y, x).fit(**fixed, **chosen).predict())


def test_tuning_holds_out_whole_groups_with_their_weights():
    y, x, subject = subjects(0, nested=True, count=15, p=5)
    weights = pd.Series(np.arange(len(y)) % 4 + 1)
    res = LDA(y, x, groups=subject, freq_weights=weights).fit(pca="cv")
    expected = measures_by_refitting(res, LDA, y, x, res.kfold().folds, {}, weights)
    close(res.tuning[["error", "brier"]], expected, 1e-9)


def test_log_loss_and_the_standard_error_follow_their_definitions():
    y, x = gaussian((30, 30), apart=0.4)
    row = LDA(y, x).fit(pca=[2, 3]).tuning.loc[2]
    plain = LDA(y, x).fit(pca=2).kfold()
    by_fold = (plain.predicted != y).groupby(plain.folds).mean()
    close(row[["log loss", "std err"]], [plain.log_loss, by_fold.sem()], 1e-9)


def test_the_simplest_candidate_wins_a_tie():
    y, x = gaussian((20, 20), apart=30)
    assert LDA(y, x).fit(pca="cv").pca == 1
    assert LDA(y, x).fit(shrinkage="cv").shrinkage == 1


def test_candidates_beyond_the_rank_are_not_tried_or_are_named():
    y, x = gaussian(p=3)
    x = x.assign(sum=x.sum(axis=1), flat=1.0)
    assert LDA(y, x).fit(pca="cv").tuning.index.tolist() == [1, 2, 3]
    with pytest.warns(InferenceWarning, match="could not fit candidate 4. Without fold 1.* rank"):
        table = LDA(y, x).fit(pca=[2, 4]).tuning
    assert table["error"].isna().tolist() == [False, True]
    with pytest.raises(UnavailableError, match="could fit no candidate"):
        LDA(y, x).fit(pca=[4, 5])


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"pca": "cv"}, {"shrinkage": [0.01, 0.3, 1]}])
def test_validation_tunes_again_in_each_fold(options):
    y, x = gaussian((12, 13), 40, apart=0.3)
    res = pickle.loads(pickle.dumps(LDA(y, x).fit(**options)))
    nested = res.kfold()
    close(nested.posterior, refitted(LDA, y, x, nested.folds, **options), 1e-8)
    close(res.summary().frames["10-fold confusion"], nested.confusion().table)
    close(res.loo().posterior, refitted(LDA, y, x, y.index, **options), 1e-8)


def test_tuning_selects_again_in_each_of_its_folds():
    y, x = gaussian((25, 25), 30, apart=0.25)
    with quiet():
        model = LDA(y, x).stepwise("forward", enter=0.02).model
        table = model.fit(shrinkage=[0.1, 0.8]).tuning
        plain = [model.fit(shrinkage=amount).kfold() for amount in table.index]
    close(table["brier"], [each.brier for each in plain], 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{"pca": "cv"}, {"shrinkage": "cv"}])
def test_on_pure_noise_the_nested_accuracy_is_chance(options):
    accuracies = []
    for seed in range(24):  # the sd of one is about 0.08, so that of their mean is 0.016
        x = np.random.default_rng(seed).standard_normal((60, 100))
        res = LDA(np.arange(60) % 2, x).fit(**options)
        accuracies.append([res.kfold(4).confusion().accuracy, 1 - res.tuning["error"].min()])
    nested, flattering = np.mean(accuracies, axis=0)
    assert 0.45 < nested < 0.55
    assert flattering > nested


def test_a_saved_model_keeps_its_tuning(tmp_path):
    y, x = gaussian()
    res = QDA(y, x).fit(pca="cv", shrinkage=[0.1, 1], seed=3)
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.tuning, res.tuning)
    assert loaded.summary().as_text() == res.summary().as_text()
    assert len(plots.tuning(loaded, ax=Figure().subplots()).axes[0].lines) == 3


def test_the_plot_draws_the_table():
    res = LDA(*gaussian(apart=0.4)).fit(shrinkage="cv")
    ax = Figure().subplots()
    plots.tuning(res, ax=ax)
    close(ax.lines[0].get_xydata(), res.tuning["error"].reset_index())
    close(ax.lines[1].get_xdata(), [res.shrinkage])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pca": []}, "pca must list values"),
        ({"pca": ["cv"]}, "pca cannot be 'cv'"),
        ({"pca": [0, 1]}, "pca cannot be 0"),
        ({"pca": "CV"}, "'cv'"),
        ({"shrinkage": [-0.1, 0.5]}, "from 0 to 1"),
        ({"shrinkage": "cv", "method": "t"}, "cannot be used with"),
        ({"shrinkage": "cv", "seed": -1}, "seed must be"),
    ],
)
def test_bad_candidates_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        LDA(*gaussian()).fit(**options)


def test_an_untuned_model_says_so():
    res = LDA(*gaussian()).fit()
    assert not hasattr(res, "tuning")
    with pytest.raises(UnavailableError, match="not tuned"):
        plots.tuning(res)

"""Repeated folds, workers, progress, and which validation a summary shows."""

import io
import pickle
import sys

import numpy as np
import pytest

from ldastats import LDA, QDA, MultinomialLogit, _progress
from ldastats.exceptions import InputError
from tests.resampling.test_groups import refitted
from tests.support import close, gaussian, quiet


def dealt_in_turn(codes, folds, seed):
    """The folds of the first release, which a seed must go on giving."""
    shuffled = np.random.default_rng(seed).permutation(len(codes))
    order = sorted(shuffled, key=lambda row: codes[row])
    return np.argsort(order) % folds + 1


@pytest.mark.parametrize(("folds", "seed"), [(2, 0), (10, 7), (300, 1)])
def test_a_seed_gives_the_released_folds(folds, seed):
    y, x = gaussian((120, 90, 101), 2)
    res = LDA(y, x).fit()
    close(res.kfold(folds, seed=seed).folds, dealt_in_turn(res.model.endog, folds, seed))


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_repeats_are_separate_validations_and_their_mean(kind):
    y, x = gaussian(apart=0.5)
    res = kind(y, x).fit()
    repeated = pickle.loads(pickle.dumps(res.kfold(5, repeats=3, seed=4)))
    close(repeated.runs[0].posterior, res.kfold(5, seed=4).posterior)
    errors = []
    for repeat in (1, 2, 3):
        expected = refitted(kind, y, x, repeated.folds.loc[repeat])
        close(repeated.posterior.loc[repeat], expected, 1e-9)
        errors.append((expected.idxmax(axis=1) != y).mean())
    assert len(set(errors)) > 1
    close(repeated.repeats["error"], errors)
    close(
        repeated.spread["error"],
        [np.mean(errors), np.std(errors, ddof=1), min(errors), max(errors)],
    )
    confusion = repeated.confusion()
    close(confusion.error, np.mean(errors))
    assert confusion.nobs == len(y)  # repeats are not more rows
    close(repeated.auc, repeated.repeats["auc"].mean())


def test_workers_do_not_change_the_result_or_lose_its_warnings():
    y, x = gaussian((12, 12), 2, apart=1.3, seed=3)
    with quiet():
        res = MultinomialLogit(y, x).fit()
        alone, shared = (res.kfold(6, repeats=2, n_jobs=workers) for workers in (1, 2))
    close(shared.posterior, alone.posterior)
    assert shared.notes == alone.notes


@pytest.mark.parametrize(
    "options", [{"repeats": 0}, {"n_jobs": 0}, {"n_jobs": 1.5}, {"folds": "x"}]
)
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        LDA(*gaussian()).fit().kfold(**options)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_only_a_terminal_gets_a_bar_and_only_the_outer_work(monkeypatch, is_terminal):
    res = LDA(*gaussian()).fit(pca="cv")
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    res.kfold(3)
    assert ("Leaving out each fold" in screen.getvalue()) == is_terminal
    assert "Tuning" not in screen.getvalue()


def test_a_summary_falls_back_on_folds_and_is_never_of_training_alone_on_wide_data():
    y, x = gaussian((15, 15), 40)
    tall = gaussian((3000, 3000), 3)
    with quiet():
        fits = [MultinomialLogit(y, x).fit(), LDA(*tall).fit(shrinkage=0.1)]
        for res in fits:
            close(res.summary().frames["10-fold confusion"], res.kfold().confusion().table)

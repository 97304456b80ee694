"""The bootstrap's corrected measures on noise, and the coverage of its intervals."""

import numpy as np
import pytest

from ldastats import LDA
from tests.support import quiet

PROCEDURES = {
    "plain": lambda model: model.fit(),
    "shrunk": lambda model: model.fit(shrinkage="auto"),
    "components": lambda model: model.fit(pca=20),
    "tuned components": lambda model: model.fit(pca="cv"),
    "tuned shrinkage": lambda model: model.fit(shrinkage="cv"),
    "stepwise": lambda model: model.stepwise(enter=0.05, stay=0.05).model.fit(),
}


@pytest.mark.slow
@pytest.mark.parametrize("procedure", PROCEDURES)
def test_wide_noise_is_not_flattered(procedure):
    tables = []
    for seed in range(4):
        x = np.random.default_rng(seed).standard_normal((60, 100))
        with quiet():
            res = PROCEDURES[procedure](LDA(np.repeat([0, 1], 30), x))
            tables.append(res.bootstrap(25).measures.loc[["accuracy", "auc"]])
    mean = sum(tables) / len(tables)
    assert (mean["apparent"] > 0.65).all()
    assert mean["corrected"].between(0.42, 0.58).all()
    assert max(table.loc["accuracy", "corrected"] for table in tables) < 0.6


def test_noise_with_unequal_classes_does_not_beat_guessing():
    tables = []
    for seed in range(10):
        x = np.random.default_rng(seed).standard_normal((60, 100))
        res = LDA(np.repeat([0, 1], [45, 15]), x).fit(shrinkage="auto")
        tables.append(res.bootstrap(25).measures["corrected"])
    mean = sum(tables) / len(tables)
    assert mean["accuracy"] < 0.75
    assert mean[["auc", "balanced_accuracy"]].between(0.44, 0.56).all()
    assert abs(mean["kappa"]) < 0.1


def test_a_subject_effect_is_not_taken_for_a_class_effect():
    accuracies = []
    subject = np.repeat(np.arange(20), 6)
    for seed in range(10):
        generator = np.random.default_rng(seed)
        x = 3 * generator.standard_normal((20, 12))[subject] + generator.standard_normal((120, 12))
        models = [LDA(subject % 2, x, groups=groups) for groups in (None, subject)]
        with quiet():
            tables = [model.fit().bootstrap(25).measures for model in models]
        accuracies.append([table.loc["accuracy", "corrected"] for table in tables])
    by_rows, by_subjects = np.mean(accuracies, axis=0)
    assert by_rows > 0.7
    assert 0.42 < by_subjects < 0.58


@pytest.mark.slow
@pytest.mark.parametrize("rows_in_a_group", [1, 4])
def test_coverage_of_the_slopes(rows_in_a_group):
    """80% intervals, for 60 data sets of 4 slopes: the binomial sd is under 0.03."""
    gap = np.array([1.0, 0.5, 0, 0])
    subject = np.repeat(np.arange(120), rows_in_a_group)
    covered = []
    for seed in range(60):
        generator = np.random.default_rng(seed)
        shared = generator.standard_normal((120, 4))[subject]
        own = generator.standard_normal(shared.shape)
        x = 0.8 * shared + 0.6 * own + np.outer(subject % 2, gap)
        with quiet():
            res = LDA(subject % 2, x, groups=subject if rows_in_a_group > 1 else None).fit()
        limits = res.bootstrap(49, seed=seed).conf_int(0.2).iloc[1:]
        covered.append((limits["lower"] < gap) & (gap < limits["upper"]))
    assert 0.72 < np.mean(covered) < 0.87

"""Validation holds out whole groups, for every model, and equals plain refitting."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, compare
from ldastats.exceptions import InputError, UnavailableError
from tests.support import close, gaussian, quiet


def subjects(seed, *, nested, count=12, p=3):
    """Classes, predictors with a subject effect, and unequal subjects in no order."""
    rng = np.random.default_rng(seed)
    subject = rng.permutation(np.repeat(np.arange(count), rng.integers(5, 10, count)))
    codes = subject % 3 if nested else rng.integers(3, size=len(subject))
    x = rng.standard_normal((len(codes), p)) + 0.3 * rng.standard_normal((count, p))[subject]
    x = pd.DataFrame(x + 0.4 * codes[:, None]).add_prefix("x")
    return pd.Series(codes, name="y"), x, pd.Series(subject, name="subject").map("s{}".format)


def refitted(kind, y, x, fold_of_row, weights=None, **options):
    """Each fold's scores from a new model of the other rows."""
    weights = pd.Series(1, y.index) if weights is None else weights
    has_prior = kind in (LDA, QDA)
    prior = {"prior": weights.groupby(y).sum() / weights.sum()} if has_prior else {}
    parts = []
    for fold in np.unique(fold_of_row):
        out = np.asarray(fold_of_row == fold)
        with quiet():
            res = kind(y[~out], x[~out], freq_weights=weights[~out], **prior).fit(**options)
        parts.append(
            res.predict(x[out], "class" if kind is LeastSquaresClassifier else "posterior")
        )
    return pd.concat(parts).sort_index()


MODELS = [
    (LDA, {}),
    (LDA, {"shrinkage": "auto"}),
    (LDA, {"method": "t"}),
    (LDA, {"pca": 2, "pca_scale": True}),
    (QDA, {"method": "mle"}),
    (QDA, {"pca": 2}),
    (MultinomialLogit, {}),
]


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize(("kind", "options"), MODELS)
def test_validation_by_groups_equals_refitting(kind, options, nested):
    y, x, subject = subjects(len(options), nested=nested)
    weights = pd.Series(np.arange(len(y)) % 3 + 1)
    with quiet():
        res = kind(y, x, groups=subject, freq_weights=weights).fit(**options)
    close(res.loo().posterior, refitted(kind, y, x, subject, weights, **options), 1e-9)
    folded = res.kfold(4, seed=2)
    assert (folded.folds.groupby(subject).nunique() == 1).all()
    close(folded.posterior, refitted(kind, y, x, folded.folds, weights, **options), 1e-9)


def test_many_groups_and_a_model_without_posteriors():
    y, x, subject = subjects(0, nested=True, count=70)
    res = LeastSquaresClassifier(y, x, groups=subject).fit()
    expected = refitted(LeastSquaresClassifier, y, x, subject)
    assert res.loo().predicted.tolist() == expected.tolist()


@pytest.mark.parametrize("options", [{"pca": 6}, {"pca": 0.6}, {"pca": 5, "shrinkage": 0.3}])
def test_wide_rows_are_rotated_without_changing_a_score(options):
    y, x, subject = subjects(3, nested=True, p=150)
    res = LDA(y, x + 1e3, groups=subject).fit(**options)
    close(res.loo().posterior, refitted(LDA, y, x + 1e3, subject, **options), 1e-9)


@pytest.mark.parametrize(
    ("kind", "by_rows", "by_speakers"), [(LDA, 194, 297), (QDA, 32, 323)], ids=["LDA", "QDA"]
)
def test_the_vowel_errors_are_those_of_mass(reference, kind, by_rows, by_speakers):
    vowel = pd.read_csv(reference / "data/vowel_train.csv").filter(regex=r"^(y|x)")
    assert round(528 * kind.from_formula("y ~ .", vowel).fit().loo().confusion().error) == by_rows
    vowel["speaker"] = np.arange(528) // 66
    with quiet():
        res = kind.from_formula("y ~ .", vowel, groups="speaker").fit()
    assert round(528 * res.loo().confusion().error) == by_speakers
    assert round(528 * compare([res])["validation"].item()) == by_speakers
    table = res.summary().frames["Leave-one-group-out confusion"]
    assert 528 - np.trace(table) == by_speakers


@pytest.mark.slow
@pytest.mark.parametrize(("pca", "by_rows", "by_samples"), [(10, 24, 35), (15, 4, 5)])
def test_the_mayonnaise_errors_are_those_of_prcomp_and_mass(reference, pca, by_rows, by_samples):
    data = pd.read_csv(reference / "data/mayonnaise.csv")
    x = data.drop(columns=["oil", "sample", "train"])
    for groups, errors in ((None, by_rows), (data["sample"], by_samples)):
        res = LDA(data["oil"], x, groups=groups).fit(pca=pca)
        assert round(162 * res.loo().confusion().error) == errors


def test_every_way_to_give_groups_gives_the_same():
    y, x, subject = subjects(1, nested=True)
    data = x.assign(y=y, subject=subject)
    expected = refitted(LDA, y, x, subject)
    models = [
        LDA(y.to_numpy(), x.to_numpy(), groups=subject.tolist()),
        LDA(y, data.drop(columns="y"), groups="subject"),
        LDA(y, x, groups=subject.astype(pd.CategoricalDtype(["unused", *subject.unique()]))),
        LDA.from_formula("y ~ .", data, groups="subject"),
        LDA.from_formula("y ~ .", data, groups=data["subject"]),
        LDA.from_formula("y ~ .", pl.DataFrame(data.to_dict("list")), groups="subject"),
    ]
    for model in models:
        with quiet():
            res = pickle.loads(pickle.dumps(model.fit()))
        close(res.loo().posterior, expected, 1e-9)


def test_groups_follow_their_rows_when_some_are_dropped():
    y, x, subject = subjects(2, nested=False)
    data = x.assign(y=y, subject=subject)
    data.loc[3, "x0"] = data.loc[8, "subject"] = None
    kept = data.iloc[:-5].dropna().index
    with quiet():
        res = LDA.from_formula("y ~ .", data, groups="subject", subset=data.index[:-5]).fit()
    assert res.n_dropped == 2
    close(res.loo().posterior, refitted(LDA, y[kept], x.loc[kept], subject[kept]), 1e-9)


def test_a_saved_model_keeps_its_validation_and_no_label_of_a_group(tmp_path):
    y, x, subject = subjects(1, nested=True)
    with quiet():
        res = LDA(y, x, groups="patient " + subject).fit()
    res.save(tmp_path / "model.json")
    assert "patient" not in (tmp_path / "model.json").read_text()
    assert ldastats.load(tmp_path / "model.json").summary().as_text() == res.summary().as_text()


def test_what_groups_cannot_do_is_named():
    y, x, subject = subjects(1, nested=True)
    with pytest.raises(InputError, match="every row in the one group 'a'"):
        LDA(y, x, groups=["a"] * len(y))
    with pytest.raises(InputError, match="The group is missing at row 5"):
        LDA(y, x, groups=subject.where(subject.index != 4))
    with pytest.raises(InputError, match="groups has 3 rows"):
        LDA(y, x, groups=[1, 2, 3])
    with pytest.raises(InputError, match="groups needs rows in memory"):
        LDA.from_formula("y ~ .", dd.from_pandas(x.assign(y=y, s=subject), 2), groups="s")
    with quiet():
        res = LDA(y, x, groups=subject).fit()
        lone = LDA(y, x, groups=subject.where(y != 2, "only")).fit()
        singular = QDA(
            y, x.assign(x0=x["x0"].where((y != 0) | (subject == "s3"), 0)), groups=subject
        ).fit()
    with pytest.raises(InputError, match="folds=13 is more than the 12 groups of 'subject'"):
        res.kfold(13)
    for validate in (lone.loo, lone.kfold):
        with pytest.raises(UnavailableError, match="Class 2 is in the one group 'only'"):
            validate()
    assert any("one group 'only'" in note for note in lone.summary().notes)
    with pytest.raises(UnavailableError, match=r"Without group 's3'.* class 0 is singular"):
        singular.loo()


@pytest.mark.parametrize("seed", range(20))
def test_no_fold_takes_every_group_of_a_class(seed):
    rng = np.random.default_rng(seed)
    groups = np.repeat(np.arange(8), 6)
    y = np.zeros(48, int)
    for code in (1, 2, 3):  # each rare class is in two groups, beside others
        y[6 * rng.choice(8, 2, replace=False) + code] = code
    with quiet():
        folds = LDA(y, rng.standard_normal((48, 2)), groups=groups).fit().kfold(3, seed=seed).folds
    assert (folds.groupby(y).nunique() > 1).all()


def test_compare_is_refused_when_only_some_models_have_groups():
    y, x = gaussian()
    with quiet():
        fits = [LDA(y, x).fit(), LDA(y, x, groups=np.arange(len(y)) // 3).fit()]
    with pytest.raises(InputError, match="do not have the same groups"):
        compare(fits)
    assert compare(fits, folds=None).notna().all(axis=None)

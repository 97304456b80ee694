"""A formula that has seen the classes fits, but is never validated on its own rows."""

import pickle

import numpy as np
import pandas as pd
import pytest
from formulaic.transforms import TRANSFORMS, stateful_transform

from ldastats import LDA, QDA, MultinomialLogit, load
from ldastats.exceptions import InferenceWarning, UnavailableError
from tests.support import close, quiet

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {"y": np.arange(80) % 2, "f": RNG.integers(25, size=80), "x": RNG.standard_normal(80)}
)


@stateful_transform
def encoded(level, target, _state=None):
    if not _state:
        _state.update(pd.Series(np.asarray(target, float)).groupby(level.to_numpy()).mean())
    return level.map(_state)


@stateful_transform
def by_closure(level, _state=None):
    if not _state:
        _state.update(DATA["y"].groupby(level).mean())
    return level.map(_state)


CONTEXT = {
    "encoded": encoded,
    "by_closure": by_closure,
    "labels": DATA["y"].to_numpy(),
    "their_scale": TRANSFORMS["scale"],
}
LEAKS = [
    "y ~ x + encoded(f, y)",
    "y ~ x + encoded(f, labels)",
    "y ~ x + by_closure(f)",
    "factor(y) ~ f + I(x + y)",
    "I(x > 0) ~ encoded(f, x)",
]


@pytest.mark.parametrize("formula", LEAKS)
def test_every_validation_is_refused(formula):
    model = LDA.from_formula(formula, DATA, context=CONTEXT)
    with pytest.warns(InferenceWarning, match="learns from the response"):
        res = model.fit()
    for validate in (
        res.loo,
        res.kfold,
        lambda: res.permutation_test(19),
        lambda: res.bootstrap(20),
        lambda: model.fit(shrinkage="cv"),
    ):
        with pytest.raises(UnavailableError, match="would flatter this model"):
            validate()
    # The remedy: on other rows there is a figure.
    assert res.confusion(exog=DATA[:40]).table.to_numpy().sum() == 40


@pytest.mark.parametrize("kind", [LDA, QDA, MultinomialLogit])
def test_the_summary_says_why_it_has_no_validated_figure(kind):
    with quiet():
        summary = kind.from_formula(LEAKS[0], DATA, context=CONTEXT).fit().summary()
    assert [name for name in summary.frames if "confusion" in name] == ["Training confusion"]
    assert "would flatter this model" in " ".join(str(summary).split())


@pytest.mark.parametrize("formula", LEAKS)
def test_there_are_no_p_values(formula):
    with quiet():
        res = LDA.from_formula(formula, DATA, context=CONTEXT).fit()
        for table in (res.multivariate_tests, res.univariate_tests):
            assert table["p"].isna().all()
        assert res.pvalues.isna().all(axis=None)
    with pytest.raises(UnavailableError, match="typicalit"):
        res.predict(which="typicality")


def test_a_saved_logit_has_none_either(tmp_path):
    with quiet():
        MultinomialLogit.from_formula("y ~ I(x + y)", DATA).fit().save(tmp_path / "model.json")
        loaded = load(tmp_path / "model.json")
        assert np.isnan(loaded.llr_pvalue) and loaded.pvalues.isna().all(axis=None)


def test_a_pickle_is_refused_too():
    with quiet():
        res = LDA.from_formula(LEAKS[2], DATA, context=CONTEXT).fit()
    with pytest.raises(UnavailableError, match="would flatter this model"):
        pickle.loads(pickle.dumps(res)).loo()


@pytest.mark.parametrize(
    ("formula", "same"),
    [("y ~ f + their_scale(x)", "y ~ f + x"), ("I(x > 0) ~ scale(x)", "I(x > 0) ~ x")],
)
def test_transforms_of_the_predictors_alone_are_validated(formula, same):
    first, second = (
        LDA.from_formula(each, DATA, context=CONTEXT).fit().loo() for each in (formula, same)
    )
    close(first.posterior, second.posterior)

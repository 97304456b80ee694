"""Selection by sweeps equals selection from determinants, with every option."""

import pickle

import mpmath
import numpy as np
import pandas as pd
import pytest
from statsmodels.multivariate.manova import MANOVA

import ldastats
from ldastats import LDA
from ldastats.exceptions import InputError, UnavailableError
from ldastats.inference.stepwise import Sweep
from tests.support import close, gaussian, quiet, textbook, with_factors


def by_determinants(y, x, direction, f_enter, f_remove, include=(), max_steps=None):
    """SPSS's rule, written out: each step's predictor, F and Wilks' lambda."""
    n, k = len(y), y.nunique()
    within, total = textbook(y, x)[2] * (n - k), np.cov(x.T) * (n - 1)

    def wilks(columns):
        square = np.ix_(columns, columns)
        return np.linalg.det(within[square]) / np.linalg.det(total[square])

    def statistic(column):
        others = [each for each in chosen if each != column]
        return (wilks(others) / wilks([*others, column]) - 1) * (n - k - len(others)) / (k - 1)

    forced = [x.columns.get_loc(name) for name in include]
    chosen = list(range(x.shape[1])) if direction == "backward" else forced[:]
    history = []
    while len(history) != max_steps:
        inside = {column: statistic(column) for column in chosen if column not in forced}
        outside = {
            column: statistic(column) for column in range(x.shape[1]) if column not in chosen
        }
        if direction != "forward" and min(inside.values(), default=np.inf) < f_remove:
            column = min(inside, key=inside.get)
            chosen.remove(column)
        elif direction != "backward" and max(outside.values(), default=0) > f_enter:
            column = max(outside, key=outside.get)
            chosen.append(column)
        else:
            break
        history.append((x.columns[column], (inside | outside)[column], wilks(chosen)))
    return pd.DataFrame(history, columns=["predictor", "F", "Wilks"]), x.columns[sorted(chosen)]


def correlated(seed):
    """x1 is a noisy copy of the best combination, so it tends to enter first and to leave later."""
    y, x = gaussian((25, 30, 20)[: 2 + seed % 2], 9, seed, apart=0.5)
    x[["x2", "x3"]] += np.outer(y == "a", [2, -2])
    best = x["x2"] - x["x3"]
    return y, x.assign(x1=best + 0.9 * np.random.default_rng(seed + 99).standard_normal(len(y)))


@pytest.mark.parametrize("direction", ["forward", "backward", "both"])
@pytest.mark.parametrize("options", [{}, {"include": ["x7", "x2"]}, {"max_steps": 2}])
def test_selection_by_f_follows_the_rule(direction, options):
    actions = set()
    for seed in range(12):
        y, x = correlated(seed)
        found = LDA(y, x).stepwise(direction, f_enter=2.5, f_remove=2.2, **options)
        history, selected = by_determinants(y, x, direction, 2.5, 2.2, **options)
        assert found.history["predictor"].tolist() == history["predictor"].tolist()
        close(found.history[["F", "Wilks"]], history[["F", "Wilks"]], 1e-8)
        assert sorted(found.selected) == list(selected)
        actions |= set(found.history["action"])
    assert ("remove" in actions) or direction == "forward" or options


def test_sweeps_keep_their_digits_on_nearly_collinear_columns():
    rng = np.random.default_rng(0)
    root = rng.standard_normal((30, 1)) + 1e-4 * rng.standard_normal((30, 8))
    sweep = Sweep(root)
    for column in rng.integers(8, size=200).tolist():
        (sweep.remove if column in sweep.chosen else sweep.enter)(column)
    with mpmath.workdps(50):

        def determinant(columns):
            part = mpmath.matrix(root[:, sorted(columns)].tolist())
            return mpmath.det(part.T * part)

        chosen = set(sweep.chosen)
        exact = [determinant(chosen | {each}) / determinant(chosen - {each}) for each in range(8)]
        close(sweep.logdet, float(mpmath.log(determinant(chosen))), 1e-10)
    close(sweep.residuals / np.array(exact, float), np.ones(8), 1e-10)


def test_a_whole_factor_is_tested_by_raos_f_and_moves_together():
    data = with_factors()
    data["f"] = data["f"].where(data.index % 3 > 0, data["y"].map({"a": "u", "b": "v", "c": "w"}))
    model = LDA.from_formula("y ~ f + rank + x1 + poly(size, 2)", data)
    found = model.stepwise(whole_factors=True)
    assert found.steps[0].index.tolist() == ["f", "rank", "x1", "poly(size, 2)"]
    classes = np.column_stack([np.ones(len(data)), pd.get_dummies(data["y"], drop_first=True)])
    x = pd.DataFrame(model.exog, columns=model.exog_names)
    last = found.steps[-1]
    for term in ("f", "rank", "poly(size, 2)"):
        own = [name for name in x if name.startswith(term)]
        covariates = x[[name for name in found.selected if name not in own]]
        design = np.column_stack([classes, covariates]).astype(float)
        test = MANOVA(x[own].to_numpy(), design).mv_test([("y", np.eye(design.shape[1])[1:3])])
        expected = test.results["y"]["stat"].iloc[0][["F Value", "Num DF", "Den DF", "Pr > F"]]
        close(last.loc[term, ["F", "df1", "df2", "p"]], expected, 1e-8)
        assert len({name in found.selected for name in own}) == 1
    assert last["in model"]["f"]


def test_validation_and_saving_keep_the_whole_rule(tmp_path):
    y, x = correlated(1)
    options = {"f_enter": 2.5, "f_remove": 2.2, "include": ["x7"], "max_steps": 1}
    with quiet():
        found = LDA(y, x).stepwise(**options)
        res = pickle.loads(pickle.dumps(found)).model.fit()
        validated = pickle.loads(pickle.dumps(res)).kfold(3)
    for fold in (1, 2, 3):
        out = validated.folds == fold
        _, kept = by_determinants(y[~out], x[~out], "both", **options)
        refit = LDA(y[~out], x.loc[~out, kept], prior=res.prior).fit()
        close(validated.posterior[out], refit.predict(x[out]), 1e-9)
    res.save(tmp_path / "model.json")
    assert ldastats.load(tmp_path / "model.json").fit_record.procedure == res.fit_record.procedure
    assert "1 (stopped it)" in found.summary().as_text()


def test_a_factor_can_be_included_by_its_name():
    found = LDA.from_formula("y ~ x1 + f", with_factors()).stepwise(include="f", max_steps=0)
    assert found.selected == ["f[T.v]", "f[T.w]"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"f_enter": 2, "f_remove": 3}, "would cycle"),
        ({"f_enter": 4, "stay": 0.1}, "both were given"),
        ({"f_remove": -1}, "f_remove must be"),
        ({"f_enter": "4"}, "f_enter must be"),
        ({"include": ["age"]}, "'age', which is not a predictor"),
        ({"include": ["x1", "twice"]}, "'twice', which is constant or collinear"),
        ({"include": 3}, "must list"),
        ({"max_steps": -1}, "max_steps must be"),
    ],
)
def test_bad_options_are_named(options, message):
    y, x = gaussian()
    with pytest.raises(InputError, match=message):
        LDA(y, x.assign(twice=2 * x["x1"])).stepwise(**options)


def test_the_remedy_for_no_selection_names_the_thresholds_in_use():
    with pytest.raises(UnavailableError, match="Lower f_enter"):
        _ = LDA(*gaussian()).stepwise(f_enter=1e6).model

"""missing="mean" is a step of the procedure, and so is learned again in each fold."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import KNN, LDA, QDA, MultinomialLogit
from ldastats.cli import main
from ldastats.exceptions import InputError
from tests.support import close, gaussian, quiet
from validation.targets import by_predict, check_agreement, in_python

FORMULA = "y ~ x1 * f + exp(x2 / 3) + x3 + flag + factor(code)"


def with_gaps():
    y, x = gaussian((25, 25), apart=0.5)
    random = np.random.default_rng(3)
    data = x.assign(f=random.choice(["u", "v"], 50), code=random.choice([1, 5, 9], 50))
    data["flag"] = (random.random(50) < 0.4).astype(object)
    return data.mask(random.random(data.shape) < 0.1).assign(y=y)


def filled(rows, training):
    modes = {name: training[name].mode()[0] for name in ("f", "flag", "code")}
    return rows.fillna(training.filter(like="x").mean().to_dict() | modes).infer_objects()


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (LDA, {}),
        (QDA, {"pooling": 0.5}),
        (MultinomialLogit, {}),
        (KNN, {"k": 3, "metric": "diagonal"}),
    ],
)
def test_each_row_is_left_out_of_the_fills_too(model, options):
    data = with_gaps()
    with quiet():
        res = pickle.loads(
            pickle.dumps(model.from_formula(FORMULA, data, missing="mean").fit(**options))
        )
        whole = model.from_formula(FORMULA, filled(data, data), check_totals=False).fit(**options)
        close(res.predict(data), whole.predict(filled(data, data)))
        left_out = res.loo().posterior
        # Neighbours' votes stay equal in a fold, as they are under the fold's own shares.
        prior = res.fit_record.prior if model in (LDA, QDA) else None
        for row in data.index[:12]:
            others = data.drop(index=row)
            fit = model.from_formula(
                FORMULA,
                filled(others, others),
                check_totals=False,
                prior=prior,
            )
            close(
                left_out.loc[[row]],
                fit.fit(**options).predict(filled(data.loc[[row]], others)),
                1e-7,
            )


def test_it_is_saved_exported_resampled_and_said(tmp_path):
    data = with_gaps()
    res = LDA.from_formula(FORMULA, data, missing="mean").fit()
    res.save(tmp_path / "m.json")
    loaded = ldastats.load(tmp_path / "m.json")
    assert loaded.predict(data).equals(res.predict(data))
    assert "Prob (" not in loaded.summary(full=True).as_text()
    check_agreement(in_python(loaded, data, tmp_path), by_predict(res, data), "filled")
    assert res.evaluate(exog=data).confusion().nobs == 50
    with quiet():
        res.bootstrap(10)
        res.report(tmp_path / "paper.html", permutation=9)
    assert "repeated the replacement of missing values" in (tmp_path / "paper.html").read_text()


def test_weights_count_and_a_row_without_a_class_does_not():
    y, x = gaussian()
    x.iloc[0, 0], y.iloc[1], weights = np.nan, None, np.arange(75) % 3 + 1
    res = LDA(y, x, freq_weights=weights, missing="mean").fit()
    close(res.model.exog[0, 0], np.average(x.iloc[2:, 0], weights=weights[2:]))
    with pytest.raises(InputError, match="'x2' has no value"):
        LDA(y, x.assign(x2=np.nan), missing="mean")
    with pytest.raises(InputError, match="every row at once"):
        LDA.from_chunks([(y, x)], missing="mean")


def test_a_file_with_a_gap_in_every_row(tmp_path, capsys):
    file, saved = str(Path(__file__).parents[1] / "faults/gaps.csv"), str(tmp_path / "m.json")
    flags = ["--response", "pop", "--pca", "3", "--missing", "mean", "--save", saved]
    assert main(["fit", file, *flags, "--include-rows"]) == 0
    assert "Accuracy 1.0000, prior" in capsys.readouterr().out
    assert main(["predict", saved, file, "--out", str(tmp_path / "p.csv")]) == 0
    assert pd.read_csv(tmp_path / "p.csv")["predicted"].equals(pd.read_csv(file)["pop"])


def test_a_row_that_is_filled_uses_the_measurements_that_it_has():
    rows = pd.DataFrame({"y": list("aaabbb"), "p": [1, 2, None, 4, 6, 5], "q": [2, 1, 4, 3, 7, 9]})
    used = LDA.from_formula("y ~ p + q", rows, missing="mean").fit().predict(rows, "used")
    assert used.equals(rows[["p", "q"]].notna())


@pytest.mark.parametrize("formula", [None, "y ~ x1 + flag", "y ~ x1 + I(!flag)"])
def test_truth_values_are_filled_with_the_commoner(formula):
    y, x = gaussian((25, 25))
    whole = x[["x1"]].assign(flag=np.arange(50) % 4 > 0)
    gappy = whole.astype({"flag": "boolean"})
    gappy.loc[1, "flag"] = pd.NA

    def fitted(rows):
        if formula is None:
            return LDA(y, rows, missing="mean").fit()
        return LDA.from_formula(formula, rows.assign(y=y), missing="mean").fit()

    with quiet():
        close(fitted(gappy).params, fitted(whole).params)
        close(fitted(whole).predict(gappy), fitted(whole).predict(whole))

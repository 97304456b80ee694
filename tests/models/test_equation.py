"""Canonical scores, and the two-class equation."""

import re

import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import LDA, QDA, MultinomialLogit
from ldastats.exceptions import InputError, UnavailableError
from tests.support import close, gaussian


@pytest.mark.parametrize("prior", [None, "equal", [0.9, 0.1]])
def test_canonical_scores_are_those_of_spss(reference, prior):
    data = pd.read_csv(reference / "data" / "spss_saved_scores.csv").dropna()
    saved = data.pop("Dis1_1")
    scores = LDA.from_formula("BADGOOD ~ .", data, prior=prior).fit().predict(data, "canonical")
    close(scores["Can1"] * np.sign(scores["Can1"] @ saved), saved, 1e-9)


@pytest.mark.parametrize("options", [{}, {"method": "mle"}, {"pca": 3}, {"shrinkage": 0.3}])
def test_canonical_scores_are_those_of_the_tables(options, tmp_path):
    y, x = gaussian()
    res = LDA(y, x, prior=[0.7, 0.2, 0.1]).fit(**options)
    scores = res.predict(which="canonical")
    raw = res.canonical_coefficients
    close(scores, x @ raw.iloc[1:] + raw.loc["const"])
    close(scores.groupby(y).mean(), res.centroids)
    res.save(tmp_path / "model.json")
    first = ldastats.load(tmp_path / "model.json").predict(x, "canonical", dimen=1)
    close(first, scores[["Can1"]])


def by_hand(text, x):
    """The classes that a reader of the printed text would give."""
    formula, rest = text.split("Sectioning point: ")
    scores = eval(f"({formula.removeprefix('score = ')})", dict(x.items()))
    above, below = re.search(r"above it is (\w+), .* below it is (\w+)", rest).groups()
    return np.where(scores > float(rest.split()[0]), above, below).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("shift", [0, 1e8])
@pytest.mark.parametrize(
    ("kind", "prior", "options"),
    [
        (LDA, None, {}),
        (LDA, [0.85, 0.15], {"method": "mle"}),
        (LDA, [0.2, 0.8], {"method": "t"}),
        (LDA, "equal", {"shrinkage": 0.4, "baseline": "b"}),
        (LDA, None, {"pca": 2, "pca_scale": True}),
        (MultinomialLogit, None, {}),
        (MultinomialLogit, None, {"baseline": "b"}),
    ],
)
def test_the_printed_equation_classifies_as_the_model_does(kind, prior, options, shift):
    y, x = gaussian((900, 600), apart=0.3)
    x = (x + shift) * [1e-7, 1, 1e6, 30]
    res = (kind(y, x, prior=prior) if prior else kind(y, x)).fit(**options)
    expected = res.predict(which="class").tolist()
    assert by_hand(str(res.equation()), x) == expected
    res.remove_data()
    assert by_hand(str(res.equation()), x) == expected


def test_the_equation_has_the_canonical_numbers():
    y, x = gaussian((20, 35))
    res = LDA(y, x, prior="equal").fit()
    equation = res.equation()
    close([equation.constant, *equation.coefficients], res.canonical_coefficients["Can1"])
    close(equation.centroids, res.centroids["Can1"])
    close(equation.sectioning_point, res.centroids["Can1"].mean())


def test_too_few_digits_are_reported():
    y, x = gaussian((200, 300), apart=0.3)
    res = LDA(y, x + 1000).fit()
    text = str(res.equation(digits=2))
    changed = (by_hand(text, x + 1000) != res.predict(which="class")).sum()
    assert f"differs from the model on {changed} training rows" in text
    with pytest.raises(InputError, match="digits"):
        res.equation(digits=0)


def test_models_with_no_equation():
    with pytest.raises(UnavailableError, match="two classes"):
        LDA(*gaussian()).fit().equation()
    res = QDA(*gaussian((20, 30))).fit()
    with pytest.raises(UnavailableError, match="no table of linear"):
        res.equation()
    with pytest.raises(UnavailableError, match="only LDA"):
        res.predict(which="canonical")


def test_a_separated_logit_says_so_in_its_equation():
    with pytest.warns(Warning, match="separate"):
        res = MultinomialLogit(*gaussian((15, 15), apart=9)).fit()
    assert "No maximum-likelihood estimate exists" in str(res.equation())

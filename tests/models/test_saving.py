import json
import os
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron
from ldastats._io.records.envelope import checksum
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from tests.support import close, gaussian_posteriors, quiet, textbook, with_factors

FORMULA = "y ~ poly(x1, 2) + f * scale(x2) + rank + flag + bs(size, df=4) + C(round(x3) > 0, Sum)"
FITS = [
    (LDA, {}),
    (LDA, {"cov_type": "jackknife", "baseline": "b", "method": "mle"}),
    (LDA, {"shrinkage": "auto"}),
    (LDA, {"method": "t"}),
    (QDA, {"pooling": 0.3}),
    (QDA, {"shrinkage": 0.3}),
    (LeastSquaresClassifier, {}),
    (MultinomialLogit, {}),
    (Perceptron, {"max_updates": 50}),
]
FORMATS = Path(__file__).parents[1] / "formats"


@pytest.mark.parametrize(("kind", "options"), FITS)
def test_a_saved_or_pickled_model_is_the_same(kind, options, tmp_path):
    data = with_factors()
    data = data[data["y"] != "c"] if kind is Perceptron else data
    with quiet():
        res = kind.from_formula(FORMULA, data).fit(**options)
    res.save(tmp_path / "model.json")
    which = "log_posterior" if kind.estimator_type.has_posteriors else "scores"
    for copy in (ldastats.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(res))):
        for rows in (data, data[5:6]):
            assert copy.predict(rows, which).equals(res.predict(rows, which))
        assert copy.summary().as_csv() == res.summary().as_csv()
        assert copy.summary(full=True).frames.keys() >= res.summary(full=True).frames.keys() - {
            "Casewise results"
        }
    text = (tmp_path / "model.json").read_text()
    assert not any(repr(value) in text for value in data["x1"])


def test_labels_keep_their_types(tmp_path):
    x = np.random.default_rng(0).standard_normal((20, 2))
    for labels in ([True, False], [3, -1], [0.5, 2.5], ["1", "é"]):
        res = LDA(labels * 10, x).fit()
        res.save(tmp_path / "model.json")
        pd.testing.assert_series_equal(
            ldastats.load(tmp_path / "model.json").predict(x, "class"), res.predict(x, "class")
        )


def test_a_loaded_model_says_that_it_has_no_rows(res, tmp_path):
    res.save(tmp_path / "model.json")
    with pytest.raises(UnavailableError, match="saved model holds none"):
        ldastats.load(tmp_path / "model.json").predict()


def test_code_in_a_formula_needs_trust(iris, tmp_path):
    def double(x):
        return 2 * x

    res = LDA.from_formula("Species ~ double(Sepal.Width)", iris).fit()
    with pytest.warns(DataWarning, match="need trusted=True"):
        res.save(tmp_path / "model.json")
    with pytest.raises(InputError, match="trusted=True"):
        ldastats.load(tmp_path / "model.json")
    assert (
        ldastats.load(tmp_path / "model.json", trusted=True, context={"double": double})
        .predict(iris)
        .equals(res.predict(iris))
    )


@pytest.mark.parametrize(
    "code",
    [
        "__import__('os').getcwd()",
        "_c0.to_csv('x')",
        "np.load('x')",
        "[x for x in _c0]",
        "(lambda: _c0)()",
        "_c0 + 9**9**9",
        "log(_c0).__class__",
    ],
)
def test_a_crafted_formula_is_refused(iris, tmp_path, code):
    path = tmp_path / "model.json"
    record = json.loads((FORMATS / "model_1_lda.json").read_text())
    record["content"]["schema"]["design"]["variables"][2]["code"] = code
    path.write_text(json.dumps(record | {"sha256": checksum(record["content"])}))
    with pytest.raises(InputError, match="would run code"):
        ldastats.load(path)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut short"),
        (lambda text: "[]", "not an ldastats model"),
        (lambda text: text.replace('"version": 3', '"version": 99'), "newer ldastats"),
        (lambda text: text.replace("setosa", "rose"), "edited or damaged"),
    ],
)
def test_a_bad_file_is_refused(res, tmp_path, spoil, message):
    path = tmp_path / "model.json"
    res.save(path)
    path.write_text(spoil(path.read_text()))
    with pytest.raises(InputError, match=message):
        ldastats.load(path)


def test_a_failed_write_leaves_the_old_file(res, tmp_path, monkeypatch):
    def disk_full(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "replace", disk_full)
    with pytest.raises(OSError, match=r"model\.json"):
        res.save(tmp_path / "model.json")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("name", ["lda", "shrunk", "qda", "logit", "least_squares", "perceptron"])
def test_version_1_files_open(name, iris):
    data = iris.assign(odd=np.array(["p", "q"] * 75))
    old = ldastats.load(FORMATS / f"model_1_{name}.json")
    options = {
        "lda": {"cov_type": "jackknife"},
        "shrunk": {"shrinkage": 0.2},
        "perceptron": {"max_updates": 20},
    }.get(name, {})
    with quiet():
        new = type(old.model).from_formula(old.model.formula, data).fit(**options)
    which = "posterior" if new.model.estimator_type.has_posteriors else "scores"
    close(old.predict(data, which), new.predict(data, which), 1e-10)
    validated_since = {"10-fold confusion"}
    assert old.summary().frames.keys() == new.summary().frames.keys() - validated_since
    if name == "lda":
        x = np.column_stack([data["Petal.Width"], data["odd"] == "q", np.log(data["Sepal.Width"])])
        counts, means, cov = textbook(data["Species"].astype(str), x)
        close(old.predict(data), gaussian_posteriors(x, means, [cov] * 3, counts))
        close(old.bse, new.bse)


def test_version_3_files_open(iris):
    saved = ldastats.load(FORMATS / "model_3_lda.json")
    pickled = pickle.loads((FORMATS / "model_3_lda.pickle").read_bytes())
    x = np.column_stack([iris["Petal.Width"], np.log(iris["Sepal.Width"])])
    counts, means, cov = textbook(iris["Species"].astype(str), x)
    new = LDA.from_formula(saved.model.formula, iris).fit()
    for old in (saved, pickled):
        close(old.predict(iris), gaussian_posteriors(x, means, [cov] * 3, counts))
        close(old.conf_int(), new.conf_int())
        close(old.predict(iris, "rank_typicality"), new.predict(iris, "rank_typicality"))

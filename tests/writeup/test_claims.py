"""A write-up suits its model, and claims no more than was tested."""

import re

import numpy as np
import pytest

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron
from ldastats.exceptions import InputError
from tests.support import gaussian, quiet
from tests.test_extension import Window

Y, X = gaussian(apart=0.6)
TWO_Y, TWO_X = gaussian((30, 25), apart=0.5)
GROUPS = (Y + (Y.groupby(Y).cumcount() // 5).astype(str)).rename("subject")
P_VALUE = re.compile(r"\bp [=<>] |^p$|χ²", re.MULTILINE)
TEST_OF_MEANS = re.compile(r"The class means .*? Welch-James test.*? p [=<>] \.\d+")

# Each has what its methods must say, and whether the usual tests hold.
MODELS = {
    "plain": (lambda: LDA(Y, X).fit(), "leave-one-out cross-validation", True),
    "one predictor": (lambda: LDA(Y, X[["x1"]]).fit(), "from one predictor: x1.", True),
    "28 classes": (lambda: LDA(*gaussian((4,) * 28)).fit(), "28 classes (n = 4 each)", True),
    "grouped": (lambda: LDA(Y, X, groups=GROUPS).fit(), "15 groups (subject)", False),
    "shrunk": (lambda: LDA(Y, X).fit(shrinkage=0.25), "(shrinkage .25)", False),
    "pca": (lambda: LDA(Y, X).fit(pca=2), "2 principal components", False),
    "tuned": (lambda: LDA(Y, X).fit(pca=[1, 3]), "analysis and the tuning", False),
    "wide": (lambda: LDA(*gaussian((6, 6, 6), p=40)).fit(), "from 40 predictors.", False),
    "selected": (lambda: LDA(Y, X).stepwise().model.fit(), "repeated the selection", False),
    "robust": (lambda: LDA(Y, X).fit(method="t"), "t distribution with 5 degrees", False),
    "qda": (lambda: QDA(Y, X).fit(), "Quadratic discriminant analysis was", True),
    "pooled qda": (lambda: QDA(Y, X).fit(pooling=0.5), "had weight .5", False),
    "grouped qda": (lambda: QDA(Y, X, groups=GROUPS).fit(), "leave-one-group-out", False),
    "logit": (lambda: MultinomialLogit(Y, X).fit(), "Multinomial logistic regression", True),
    "separated logit": (
        lambda: MultinomialLogit(*gaussian((15, 15), apart=9)).fit(),
        "Binary logistic regression",
        False,
    ),
    "least squares": (lambda: LeastSquaresClassifier(Y, X).fit(), "10-fold cross-valid", False),
    "perceptron": (lambda: Perceptron(*gaussian((15, 15), apart=9)).fit(), "update", False),
    "extension": (lambda: Window(TWO_Y, TWO_X).fit(), "The radius was 1.5.", False),
}


def check_whole(written):
    """Nothing is undefined, and the text cites each table and figure."""
    assert not re.search(r"\b(nan|inf|None)\b", written.text)
    labels = [text for text in written.paragraphs if re.fullmatch(r"(Table|Figure) \d+", text)]
    assert len(labels) == len(written.tables) + len(written.pictures)
    assert set(re.findall(r"(?:Table|Figure) \d+", written.section("Results"))) == set(labels)


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_every_kind_of_model_fresh_and_loaded(name, report, tmp_path):
    fit, method, has_tests = MODELS[name]
    with quiet():
        res = fit()
        res.save(tmp_path / "model.json")
    tests_predictors = name in ("wide", "separated logit")
    fresh = report(res)
    assert method in fresh.section("Method")
    assert "Classification Results" in fresh.tables
    assert fresh.pictures
    loaded = report(ldastats.load(tmp_path / "model.json"))
    for written in (fresh, loaded):
        check_whole(written)
        of_the_model, found = TEST_OF_MEANS.subn("", written.text)
        assert bool(P_VALUE.search(of_the_model)) == (has_tests or tests_predictors)
        assert ("significant" in of_the_model) <= has_tests
        assert not (found and name in ("grouped", "grouped qda", "wide", "selected"))
    for title in loaded.tables.keys() & fresh.tables.keys():
        assert all(row in fresh.tables[title] for row in loaded.tables[title]), title


def test_groups_are_left_out_whole(report):
    res = LDA(Y, X, groups=GROUPS).fit()
    prior = Y.value_counts(normalize=True)
    right = 0
    for _, rows in X.groupby(GROUPS):
        others = LDA(Y.drop(rows.index), X.drop(rows.index), prior=prior).fit()
        right += (others.predict(rows, "class") == Y[rows.index]).sum()
    written = report(res)
    assert f"leave-one-group-out cross-validation, {right} of 75 " in written.section("Results")
    assert "rests on 15 groups" in written.section("Caveats")


def test_a_grouped_logit_is_tested_by_the_jackknife_alone(report):
    written = report(MultinomialLogit(TWO_Y, TWO_X, groups=np.arange(55) % 11).fit())
    assert "Each t has 10 degrees of freedom" in written.text
    assert "χ²" not in written.text
    assert "only 11 groups" in written.section("Caveats")


def test_training_accuracy_is_never_passed_off_as_validated(report):
    with quiet():
        res = LDA(*gaussian((6, 6), p=20)).fit(pca=10)  # no row can be spared
    written = report(res)
    check_whole(written)
    assert "Classification of the Training Data (Not Validated)" in written.tables
    assert "Cross-Validated Accuracy" not in written.tables
    assert "95% CI" not in written.text
    assert "could not be cross-validated" in written.section("Caveats")


def test_chunks_give_the_same_functions_and_no_accuracy(report):
    chunks = [(Y[start : start + 25], X[start : start + 25]) for start in (0, 25, 50)]
    streamed = report(LDA.from_chunks(chunks).fit())
    whole = report(LDA(Y, X).fit())
    check_whole(streamed)
    for title in ("Discriminant Functions and Their Tests", "Class Centroids"):
        assert streamed.tables[title] == whole.tables[title]
    assert "classified correctly" not in streamed.text
    assert "could not be cross-validated" in streamed.section("Caveats")


def test_noise_is_not_dressed_up(report):
    y, x = gaussian((45, 15), apart=0, seed=1)
    written = report(LDA(y, x).fit(), permutation=99)
    assert "The class means did not differ significantly" in written.section("Results")
    assert "was not significantly higher than with permuted labels" in written.section("Results")
    assert "no more accurate than always choosing the largest" in written.section("Caveats")
    assert "most observations of class b were misclassified" in written.section("Caveats")


def test_a_permutation_test_is_the_only_test_of_grouped_rows(report):
    res = LDA(Y, X, groups=GROUPS).fit()
    assert "was not shown to distinguish the classes" in report(res).section("Results")
    test = res.permutation_test(49, seed=3)
    written = report(res, permutation=test)
    assert "49 random permutations of the class labels of whole groups (seed 3)" in written.text
    expected = [f"p = {pvalue:.3f}.".replace("0.", ".", 1) for pvalue in test.pvalues]
    assert re.findall(r"p [=<] \S+", written.text) == expected
    assert "not tested" not in written.text


def test_a_permutation_test_must_be_of_this_model(report, tmp_path):
    res = LDA(Y, X).fit()
    for other in (
        LDA(Y, X + 1).fit(),
        LDA(Y, X).fit(shrinkage=0.1),
        LDA(Y, X, groups=GROUPS).fit(),
    ):
        with pytest.raises(InputError, match="another model"):
            report(res, permutation=other.permutation_test(9))
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    assert "9 random permutations" in report(loaded, permutation=res.permutation_test(9)).text


def test_a_singular_class_does_not_hide_unequal_covariances(report):
    y, x = gaussian((60, 60, 3))
    x[y == "a"] *= 5
    written = report(LDA(y, x).fit())
    assert "N = 120" in written.section("Results")
    assert "leaving out c for a singular matrix" in written.section("Results")
    assert "unequal covariances" in written.section("Caveats")


def test_the_significant_functions_are_counted(report):
    y, x = gaussian((30,) * 4, 3, apart=3)
    x["x3"] -= x["x3"].groupby(y).transform("mean")
    x["x3"] += 1e-3 * (y == "a")
    assert "the first two functions were significant" in report(LDA(y, x).fit()).section("Results")


def test_too_few_permutations_are_a_caveat(report):
    res = LDA(Y, X).fit()
    assert "no p-value can be below .05" in report(res, permutation=19).section("Caveats")
    assert "no p-value can be below" not in report(res, permutation=20).text


def test_codes_and_unnamed_groups_read_as_english(report):
    codes = (TWO_Y == "b").astype(int)
    written = report(LDA(codes, TWO_X, groups=np.arange(55) % 11).fit(), positive=1)
    assert "For detecting class 1 against class 0" in written.text
    assert "came in 11 groups, and" in written.text


def test_naming_one_class_is_chance_though_the_test_rows_lack_another(report):
    res = LDA(*gaussian((94, 6, 6), apart=0)).fit(shrinkage=1)
    y, x = gaussian((100, 100), apart=0, seed=1)
    assert set(res.predict(x / 10, "class")) == {"a"}
    text = report(res, test=(y, x / 10)).text
    assert "was not shown to distinguish" in text
    assert "against 50.0%" in text


def test_a_threshold_near_one_is_not_written_as_one(report):
    assert "above .99999" in report(LDA(TWO_Y, TWO_X).fit(), threshold=0.99999).text

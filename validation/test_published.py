"""Figures from books and from SAS, SPSS and Stata listings, to their last printed digit."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, compare, read_data
from tests.support import close

FIGURES = json.loads(Path(__file__).with_name("published.json").read_text())


def as_printed(actual, printed, signs=False):
    """Within half a unit of each figure's last digit. `signs` lets each column be reversed."""
    printed, actual = np.array(printed), np.asarray(actual, float)
    expected = printed.astype(float)
    assert actual.shape == expected.shape
    actual = actual * np.sign((actual * expected).sum(axis=0)) if signs else actual
    half = 0.5 * 10.0 ** -np.char.str_len(np.char.partition(printed, ".")[..., 2])
    assert (np.abs(actual - expected) <= half * (1 + 1e-6)).all(), (actual, printed)


@pytest.fixture
def read(reference):
    return lambda name: pd.read_csv(reference / "data" / f"{name}.csv")


def test_sas_candisc_on_iris(iris):
    sas, res = FIGURES["sas_candisc_iris"], LDA(iris["Species"], 10 * iris.iloc[:, :4]).fit()
    as_printed(res.pairwise_tests["D2"], np.array(sas["mahalanobis_sq"])[np.triu_indices(3, 1)])
    as_printed(res.pairwise_tests["F"], sas["pairwise_F"])
    columns = ["total sd", "within sd", "between sd", "R2", "R2/(1-R2)", "F"]
    as_printed(res.univariate_tests[columns], sas["univariate"])
    as_printed(res.multivariate_tests[["value", "F", "df1", "df2"]], sas["manova"])
    columns = ["r", "std err", "r2", "eigenvalue", "proportion", "cumulative"]
    as_printed(res.canonical_correlations[columns], sas["canonical_table"])
    as_printed(res.canonical_correlations["adjusted r"], sas["adjusted_r"])
    as_printed(res.dimension_tests[["Wilks", "F", "df1", "df2"]], sas["sequential_tests"])
    for basis in ("total", "between", "within"):
        as_printed(res.structure(basis), sas[f"structure_{basis}"], signs=True)
    for basis in ("total", "within"):
        as_printed(res.standardized_coefficients(basis), sas[f"std_coef_{basis}"], signs=True)
    as_printed(res.canonical_coefficients.iloc[1:], sas["raw_coef"], signs=True)
    as_printed(res.centroids, sas["centroids"], signs=True)


def test_sas_discrim_on_the_exercise_data(read):
    sas, data = FIGURES["sas_discrim_exercise"], read("exercise")
    classes = data["diet"] + "-" + data["exercise"]
    res = LDA(classes, data.drop(columns=["diet", "exercise"]), prior="equal").fit()
    as_printed(res.log_determinants["log det"].iloc[-1:], sas["logdet_pooled"])
    as_printed(res.predict(), sas["posterior"])
    as_printed(res.canonical_coefficients.iloc[1:], sas["raw_coef"], signs=True)
    as_printed(res.canonical_correlations["adjusted r"], sas["adjusted_r"])
    as_printed(res.dimension_tests[["Wilks", "F", "df1", "df2"]], sas["sequential_tests"])
    as_printed(res.dimension_tests["p"], sas["sequential_p"])
    functions = res.classification_functions
    functions.loc["const"] -= np.log(res.prior)  # SAS leaves out equal priors
    as_printed(functions, sas["classification_functions"])
    as_printed(res.pred_table(), sas["confusion"])
    assert any("Box's M is undefined" in note for note in res.summary(full=True).notes)


def test_sas_discrim_qda_on_iris(iris):
    sas = FIGURES["sas_discrim_iris_qda"]
    res = QDA.from_formula("Species ~ .", iris, prior="equal").fit()
    as_printed([res.confusion().prior_weighted_error], sas["qda_error_total"])
    as_printed([res.loo().confusion().prior_weighted_error], sas["qda_loo_error_total"])


def test_sas_stepdisc_on_the_fish(read):
    sas = FIGURES["sas_stepdisc_fish"]
    found = LDA.from_formula("Species ~ .", read("sas_fish")).stepwise()
    assert found.selected == ["Height", "Length2", "Length3", "Width", "Weight", "Length1"]
    as_printed(found.history[["partial R2", "F", "Wilks", "ASCC"]], sas["summary"])
    for step in (2, 3, 4):
        tests = found.steps[step - 1]
        as_printed(
            tests.loc[~tests["in model"], ["partial R2", "F", "tolerance"]],
            sas[f"entry_step{step}"],
        )
    as_printed(found.steps[6][["partial R2", "F"]], sas["removal_step7"])


def test_stata_candisc_on_the_job_data(read):
    stata = FIGURES["stata_candisc_ucla_job"]
    res = LDA.from_formula("job ~ outdoor + social + conservative", read("ucla_job")).fit()
    as_printed(res.canonical_correlations["r"], stata["canonical_r"])
    for name in ("eigenvalue", "proportion"):
        as_printed(res.canonical_correlations[name].iloc[:1], stata[name])
    as_printed(
        res.dimension_tests[["Wilks", "F", "df1", "df2"]].iloc[:1], stata["sequential_tests"]
    )


def test_islr_on_the_default_data(read):
    book = FIGURES["islr_tables_4_4_4_5_default"]
    res = LDA.from_formula("default ~ balance + student", read("default")).fit()
    as_printed(res.pred_table().T, book["confusion_threshold_0_5"])
    as_printed(res.confusion(threshold=0.2).table.T, book["confusion_threshold_0_2"])


def test_esl_on_the_vowels(read):
    book, train = FIGURES["esl_table_4_1_vowel"], read("vowel_train")
    kinds = {
        "linear_regression": LeastSquaresClassifier,
        "lda": LDA,
        "qda": QDA,
        "logistic": MultinomialLogit,
    }
    fits = {name: kind.from_formula("y ~ .", train).fit() for name, kind in kinds.items()}
    errors = compare(fits, exog=read("vowel_test"), folds=None)
    as_printed(errors[["training", "test"]], [book[name] for name in kinds])


@pytest.mark.parametrize(
    ("table", "terms"),
    [("t42", "sbp tobacco ldl famhist obesity alcohol age"), ("t43", "tobacco ldl famhist age")],
)
def test_esl_on_the_heart_data(read, table, terms):
    book = FIGURES["esl_table_4_2_4_3_saheart"]
    found = (
        MultinomialLogit.from_formula(f"chd ~ {terms.replace(' ', ' + ')}", read("saheart"))
        .fit(cov_type="nonrobust")
        .log_odds(1, 0)
    )
    as_printed(found["coef"], book[f"{table}_coef"])
    as_printed(found["std err"], book[f"{table}_se"])
    # The book's z scores are up to 0.014 from those of any converged fit, R's glm included.
    np.testing.assert_allclose(found["z"], np.array(book[f"{table}_z"], float), atol=0.02)


def test_the_raisin_example(read):
    res = LDA.from_formula("Class ~ MinorAxisLength + Eccentricity", read("raisin")).fit()
    as_printed(res.scaling, [["0.02069183"], ["10.05621882"]], signs=True)
    as_printed(res.params["Kecimen"], ["24.101821", "-0.03799648", "-18.466270"])
    close(res.pred_table(), [[371, 79], [56, 394]], 0)
    close(res.loo().confusion().table, [[371, 79], [57, 393]], 0)


def test_spss_discriminant_on_the_segments(reference):
    listing = json.loads((reference / "published/spss_discriminant_segments.json").read_text())
    data = read_data(reference / "files/cluster_survival.sav")
    res = LDA.from_formula("true_segment ~ x1_spend + x2_freq + x3_recency", data, prior="equal")
    res = res.fit()
    box, counts = res.box_m.loc["F"], res.pred_table().to_numpy()
    counts = np.column_stack([counts, counts.sum(axis=1)])
    roots = res.canonical_correlations[["eigenvalue", "proportion", "cumulative", "r"]]
    constant_last = [1, 2, 3, 0]
    ours = {
        "Box Test Log Determinants": res.log_determinants[["log det"]].assign(rank=3).iloc[:, ::-1],
        "Box Test Results": box[["M", "statistic", "df1", "df2", "p"]],
        "Eigenvalues": roots * [1, 100, 100, 1],
        "Summary Wilks Lambda": res.dimension_tests[["Wilks", "chi2", "df", "chi2 p"]],
        "Standardized CDF Coefficients": res.standardized_coefficients("within"),
        "Structure Matrix": res.structure("within"),
        "CDF Coefficients": res.canonical_coefficients.iloc[constant_last],
        "Functions at Group Centroids": res.centroids,
        "Classification Function Coefficients": res.classification_functions.iloc[constant_last],
        "Classification Results": np.vstack([counts, 100 * counts / counts[:, -1:]]),
    }
    for title, table in ours.items():
        spss = [cell["spss"] for cell in listing["tables"][title]]
        # SPSS holds a prior of 1/3 in single precision, which moves the constants by 3e-8.
        np.testing.assert_allclose(np.ravel(table).astype(float), spss, 1e-8, 1e-12, err_msg=title)
    sizes = [cell["spss"] for cell in listing["tables"]["Group Statistics"]]
    assert sizes == np.repeat([*counts[:, -1], res.nobs], 6).tolist()

"""What users of statsmodels, and their tools, reach for."""

import inspect
import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import ldastats
from ldastats import LDA, QDA, LeastSquaresClassifier, MultinomialLogit, Perceptron, parity
from ldastats.exceptions import InputError, RankWarning, UnavailableError
from tests.support import close, gaussian, gaussian_posteriors, quiet, textbook, textbook_params
from validation.rscript import r

Y, X = gaussian(apart=0.5)
MODELS = [LDA, QDA, MultinomialLogit, LeastSquaresClassifier, Perceptron]


def fitted(kind):
    with quiet():
        return (
            Perceptron(Y == "a", X).fit(max_updates=50) if kind is Perceptron else kind(Y, X).fit()
        )


def mnlogit():
    return sm.MNLogit(Y, sm.add_constant(X)).fit(disp=0, tol=1e-14)


def test_fittedvalues_are_posteriors_or_else_scores():
    counts, means, cov = textbook(Y, X)
    close(fitted(LDA).fittedvalues, gaussian_posteriors(X, means, [cov] * 3, counts))
    close(fitted(MultinomialLogit).fittedvalues, mnlogit().predict(), 1e-8)
    regressions = [sm.OLS((label == Y) * 1.0, sm.add_constant(X)).fit() for label in "abc"]
    close(fitted(LeastSquaresClassifier).fittedvalues.T, [fit.fittedvalues for fit in regressions])


def test_df_model_counts_the_slopes_that_the_data_determine():
    assert [fitted(kind).df_model for kind in MODELS] == [2 * 4, 2 * (4 + 10), 2 * 4, 4, 4]
    assert fitted(MultinomialLogit).df_model == mnlogit().df_model
    with quiet():
        for kind, expected in ((LDA, 8), (MultinomialLogit, 8), (LeastSquaresClassifier, 4)):
            assert kind(Y, X.assign(total=X["x1"] + X["x2"])).fit().df_model == expected


def test_f_test_is_the_wald_statistic_over_its_degrees_of_freedom():
    res = fitted(LDA)
    slopes = textbook_params(Y, X)[1]
    terms = [("b", "x1"), ("c", "x1")]
    statistic = slopes @ np.linalg.solve(res.cov_params().loc[terms, terms], slopes) / 2
    denominator = len(Y) - 3 - 4 + 1
    test = res.f_test("x1 = 0")
    close([test.fvalue, test.df_num, test.df_denom], [statistic, 2, denominator])
    close(test.pvalue, stats.f.sf(statistic, 2, denominator))


def test_the_logits_f_test_is_statsmodels():
    restriction = np.eye(10)[[1, 6]]
    ours, theirs = (
        fitted(MultinomialLogit).model.fit(cov_type="nonrobust").f_test(restriction),
        mnlogit().f_test(restriction),
    )
    close([ours.fvalue, ours.df_denom], [theirs.fvalue, theirs.df_denom], 1e-7)
    close(ours.pvalue, theirs.pvalue, 1e-7)


def test_summary_tables_are_the_header_and_then_each_table():
    summary = fitted(LDA).summary()
    assert [table.title for table in summary.tables] == list(summary.frames)
    assert ["Dep. Variable", "y"] in [
        [cell.strip(":") for cell in row[:2]] for row in summary.tables[0]
    ]
    assert summary.tables[1].data[1:] == [
        ["a", "20", "0.2667"],
        ["b", "30", "0.4000"],
        ["c", "25", "0.3333"],
    ]


@pytest.mark.parametrize("kind", MODELS)
def test_remove_data_keeps_predictions_and_summary_and_no_row(kind):
    res, untouched = fitted(kind), fitted(kind)
    model = res.model
    which = "scores" if kind in (LeastSquaresClassifier, Perceptron) else "posterior"
    cell = X.iloc[40, 2].tobytes()
    assert cell in pickle.dumps(res)
    res.remove_data()
    assert cell not in pickle.dumps(res)
    for each in (res, pickle.loads(pickle.dumps(res))):
        close(each.predict(X, which), untouched.fittedvalues, 1e-14)
        assert each.summary().as_text() == untouched.summary().as_text()
        assert not hasattr(each, "fittedvalues")
        with pytest.raises(UnavailableError, match="remove_data"):
            each.kfold()
    close(model.exog, X, 0)


@pytest.mark.parametrize("kind", MODELS)
def test_model_predict_says_to_fit(kind):
    with pytest.raises(UnavailableError) as caught:
        kind(Y == "a", X).predict(np.zeros(5), X)
    assert ".fit()" in caught.value.remedy


def test_params_has_const_before_exog_names():
    data = X.assign(y=Y, f=np.resize(["u", "v", "w"], len(Y)))
    model = LDA.from_formula("y ~ x1 + f", data)
    assert len(model.exog_names) == model.exog.shape[1] == 3
    assert model.fit().params.index.tolist() == ["const", *model.exog_names]


def absent(res):
    """The public attributes that a fit lacks, each of which must say why."""
    present = {name for name, _ in inspect.getmembers(res) if hasattr(res, name)}
    lacking = {name for name in dir(res) if name[0] != "_"} - present
    inspect.getmembers(res.model)
    for name in lacking:
        with pytest.raises(UnavailableError):
            getattr(res, name)
    return lacking


def test_an_ordinary_fit_lacks_nothing():
    of_pca = {"pca_loadings", "pca_variance"}
    lacking = [absent(fitted(kind)) - {"tuning"} for kind in MODELS]
    assert lacking == [of_pca, of_pca, *[{"prior"}] * 3]


@pytest.mark.parametrize("options", [{"shrinkage": 0.2}, {"method": "t"}, {"method": "mve"}])
def test_members_of_shrunk_and_robust_fits(options):
    with quiet():
        lacking = absent(LDA(Y, X).fit(**options))
        assert "means" not in absent(QDA(Y, X).fit(**options))
    assert {"canonical_correlations", "dimension_tests", "pairwise_tests"} <= lacking
    descriptive = {"centroids", "univariate_tests"}
    assert descriptive & lacking == (set() if "shrinkage" in options else descriptive)
    assert not {"scaling", "params", "pooled_cov", "fittedvalues"} & lacking


@pytest.mark.parametrize("shrinkage", [None, 0.5])
def test_members_of_wide_fits(shrinkage):
    with quiet():
        lacking = absent(LDA(*gaussian((5, 5, 5), p=40)).fit(shrinkage=shrinkage))
    assert "box_m" in lacking
    assert "scaling" not in lacking


@pytest.mark.parametrize("kind", MODELS)
def test_members_of_loaded_fits(kind, tmp_path):
    res = fitted(kind)
    res.save(tmp_path / "model.json")
    lost = absent(ldastats.load(tmp_path / "model.json")) - absent(res)
    needs_rows = {"fittedvalues"}
    if kind is LDA:
        needs_rows.add("casewise")
    if kind not in (LDA, QDA):
        needs_rows.add("within_correlations")  # only the Gaussian models store the scatter
    assert lost == needs_rows


@pytest.mark.r
@pytest.mark.parametrize("function", ["lda", "qda"])
def test_members_of_fits_read_from_r(function, tmp_path):
    path = tmp_path / "fit.rds"
    r(f'saveRDS({function}(Species ~ ., iris), "fit.rds")', tmp_path)
    with quiet():
        lacking = absent(parity.read_r_model(path))
    assert {"fittedvalues", "box_m"} <= lacking
    assert not {"means", "scaling", "prior"} & lacking
    if function == "lda":
        assert {"centroids", "casewise", "pooled_cov", "rank", "df_model"} <= lacking


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_an_error_has_its_column_row_and_remedy(value):
    labels = [f"case {number}" for number in X.index]
    broken = X.set_axis(labels)
    broken.loc["case 7", "x3"] = value
    with pytest.raises(InputError) as caught:
        LDA(Y.set_axis(labels), broken).fit()
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert (error.column, error.row) == ("x3", "case 7")
        assert error.remedy
        assert str(error).endswith(error.remedy)


def test_a_warning_and_its_saved_note_have_the_column_and_remedy(tmp_path):
    with pytest.warns(RankWarning) as caught:
        res = LDA(Y, X.assign(flat=3.0)).fit()
    res.save(tmp_path / "model.json")
    warning = caught[0].message
    for each in (warning, res.notes[0], ldastats.load(tmp_path / "model.json").notes[0]):
        assert (each.column, each.row, each.remedy) == ("flat", None, warning.remedy)

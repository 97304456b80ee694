"""Audits against R models in the forms that people save them in."""

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import ldastats
from ldastats import LDA, QDA, MultinomialLogit, datasets, parity
from ldastats.exceptions import InputError
from ldastats.parity.r.session import SESSION
from ldastats.sklearn import LDAClassifier
from tests.support import gaussian
from validation.rscript import r

pytestmark = pytest.mark.r
SHARED = ["caret", "caret_scaled", "caret_pca", "caret_boxcox", "parsnip", "workflow", "mlr3"]
CREDIT = "default ~ balance + income + student"


@pytest.fixture
def in_r(tmp_path):
    """Run R code, with `rows` as `d`, that saves to `path`."""

    def save(code, rows, name="fit.rds"):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        path = tmp_path / name
        read = f'read.csv("{(tmp_path / "rows.csv").as_posix()}", stringsAsFactors = TRUE)'
        r(f'd <- {read}; path <- "{path.as_posix()}"; {code}')
        return path

    return save


@pytest.fixture
def rows():
    y, x = gaussian(apart=0.7)
    return x.iloc[:, :3].set_axis(["u", "v", "w"], axis=1).assign(y=np.asarray(y))


@pytest.fixture
def credit(reference):
    return pd.read_csv(reference / "data" / "default.csv")


def fitted(rows, formula="y ~ u + v + w", kind=LDA):
    return kind.from_formula(formula, rows).fit()


def causes(report):
    return {(cause["cause"], cause["confirmed"]) for cause in report.record["cases"][0]["causes"]}


@pytest.mark.r_packages
@pytest.mark.parametrize("name", SHARED)
def test_the_reference_is_what_r_itself_predicted(name, reference):
    folder = reference / "r_models"
    new = pd.read_csv(folder / "new.csv")
    posteriors = pd.read_csv(folder / "posteriors.csv").query("model == @name")
    scores = posteriors[["low", "mid", "top"]].reset_index(drop=True)
    report = parity.audit(scores, exog=new, r_model=folder / f"{name}.rds", trusted=True)
    assert report.verdict == "PASS", report
    scores.iloc[-1] += [1e-7, -1e-7, 0]
    assert (
        parity.audit(scores, exog=new, r_model=folder / f"{name}.rds", trusted=True).verdict
        == "FAIL"
    )


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("fit <- lda(y ~ ., d); save(fit, d, file = path)", "all.RData"),
        ("saveRDS(list(model = lda(y ~ ., d), made = 2020), path)", "fit.rds"),
        ("saveRDS(lda(d$y ~ ., data = d), path)", "fit.rds"),
        ("saveRDS(lda(d$y ~ d$u + d$v + d$w), path)", "fit.rds"),
        ("saveRDS(lda(d[, 4] ~ ., d[, 1:3]), path)", "fit.rds"),
        ("m <- as.matrix(d[1:3]); saveRDS(lda(d$y ~ m), path)", "fit.rds"),
        ("saveRDS(lda(d[1:3], d$y), path)", "fit.rds"),
        (
            "p <- prcomp(d[1:3], scale. = TRUE); saveRDS(list(pca = p, lda = lda(p$x, d$y)), path)",
            "fit.rds",
        ),
        (
            "fit <- lda(y ~ ., d); predict <- function(...) 0; save(fit, predict, file = path)",
            "all.RData",
        ),
    ],
)
def test_each_form_passes_the_same_model_and_fails_another(code, name, in_r, rows):
    options = {"r_model": in_r(code, rows, name), "trusted": "function" in code}
    report = parity.audit(fitted(rows), **options)
    assert report.verdict == "PASS", report
    assert parity.audit(fitted(rows[1:]), **options).verdict == "FAIL"


def test_splines_and_cut_in_the_formula(in_r, rows):
    path = in_r("saveRDS(lda(y ~ splines::ns(u, 3) + cut(v, c(-Inf, 1, Inf)), d), path)", rows)
    report = parity.audit(fitted(rows, "y ~ ns(u, 3) + cut(v, c(-Inf, 1, Inf))"), r_model=path)
    assert report.verdict == "PASS", report


def test_several_models_in_one_file_are_named(in_r, rows):
    code = "first <- lda(y ~ ., d); second <- qda(y ~ ., d); save(first, second, file = path)"
    path = in_r(code, rows, "all.RData")
    with pytest.raises(InputError, match=r"first.*second.*r_object"):
        parity.audit(fitted(rows), r_model=path)
    assert parity.audit(fitted(rows, kind=QDA), r_model=path, r_object="second")
    assert not parity.audit(fitted(rows, kind=QDA), r_model=path, r_object="first")


def test_r_predict_scores_any_object(in_r, rows):
    path = in_r("saveRDS(list(slope = 2), path)", rows)
    with pytest.raises(InputError, match="r_predict"):
        parity.audit(fitted(rows), r_model=path)
    code = """function(model, newdata) {
        p <- plogis(model$slope * newdata$u)
        cbind(a = 1 - p, b = p)
    }"""

    def port(slope):
        def score(frame):
            chance = (1 + np.tanh(slope * frame["u"] / 2)) / 2
            return pd.DataFrame({"a": 1 - chance, "b": chance})

        return score

    for slope, verdict in ((2, "PASS"), (2.001, "FAIL")):
        report = parity.audit(
            port(slope), exog=rows[["u"]], r_model=path, r_predict=code, trusted=True
        )
        assert report.verdict == verdict, report


@pytest.mark.parametrize(
    ("code", "classes"),
    [("glm(y ~ ., binomial, d)", "ab"), ("nnet::multinom(y ~ ., d, trace = FALSE)", "abc")],
)
def test_a_logit_against_a_saved_iterative_fit(code, classes, in_r, rows):
    rows = rows[rows["y"].isin(list(classes))]
    path = in_r(f"saveRDS({code}, path)", rows)
    report = parity.audit(fitted(rows, kind=MultinomialLogit), r_model=path, trusted=True)
    assert report.verdict == "PASS", report
    assert not parity.audit(fitted(rows[1:], kind=MultinomialLogit), r_model=path, trusted=True)


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("kind", [MultinomialLogit, ldastats.LeastSquaresClassifier])
def test_a_logit_and_least_squares_are_refitted(kind, classes, rows):
    report = parity.audit(fitted(rows[rows["y"].isin(list(classes))], kind=kind))
    assert report.verdict == "PASS", report


def test_columns_and_classes_can_be_mapped(in_r, rows):
    path = in_r("saveRDS(lda(y ~ ., d), path)", rows)
    numbers = {"a": 0, "b": 1, "c": 2}
    ours = rows.rename(columns={"u": "first"}).assign(y=rows["y"].map(numbers))
    res = fitted(ours, "y ~ first + v + w")
    labels = {number: label for label, number in numbers.items()}
    report = parity.audit(res, r_model=path, rename={"first": "u"}, labels=labels)
    assert report.verdict == "PASS", report
    unmapped = parity.audit(res, r_model=path, rename={"first": "u"})
    assert not unmapped and "labels=" in str(unmapped)


def test_a_cap_that_no_training_row_reaches_fails(in_r, credit):
    code = "saveRDS(lda(default ~ pmin(balance, 3000) + income + student, d), path)"
    path = in_r(code, credit)
    report = parity.audit(fitted(credit, CREDIT), r_model=path)
    assert report.verdict == "FAIL" and "balance" in str(report)
    capped = fitted(credit, "default ~ pmin(balance, 3000) + income + student")
    report = parity.audit(capped, r_model=path)
    assert report.verdict == "PASS", report
    assert report.record["cases"][0]["r_warnings"] == []


def test_a_subclass_is_judged_by_its_own_predict(in_r, credit):
    class Cautious(LDAClassifier):
        def predict(self, X):
            return np.where(self.predict_proba(X)[:, 1] > 0.2, "Yes", "No")

    x = credit[["balance", "income"]]
    path = in_r("saveRDS(lda(default ~ ., d), path)", x.assign(default=credit["default"]))
    model = Cautious().fit(x, credit["default"])
    report = parity.audit(model, r_model=path)
    assert (report.verdict, report.record["changed_decisions"]) == ("FAIL", 332)
    assert parity.audit(model, r_model=path, threshold=0.2)


def test_a_rerun_of_another_model_confirms_nothing(in_r, credit):
    x, y = credit[["balance", "income"]], credit["default"]
    path = in_r('saveRDS(lda(default ~ balance + income, d, method = "mle"), path)', credit)
    half = LinearDiscriminantAnalysis().fit(x[:5000], y[:5000])
    report = parity.audit(half, endog=y, exog=x, r_model=path)
    assert report.verdict == "FAIL"
    assert not any(confirmed for _, confirmed in causes(report))


def test_a_column_of_decisions_is_never_passed_over(in_r, rows):
    path = in_r("saveRDS(lda(y ~ ., d), path)", rows)
    scores = fitted(rows).predict(rows, "posterior")
    assert parity.audit(scores.assign(y=rows["y"]), exog=rows, r_model=path)
    assert parity.audit(scores.assign(decision="a"), exog=rows, r_model=path).verdict == "FAIL"
    with pytest.raises(InputError, match="'outcome' of classes"):
        parity.audit(scores.assign(outcome="a"), exog=rows, r_model=path)


def test_rows_that_neither_side_scores_prove_nothing(in_r, rows):
    path = in_r("saveRDS(lda(y ~ ., d), path)", rows)
    report = parity.audit(fitted(rows).predict, exog=rows[:5].assign(u=np.nan), r_model=path)
    assert report.verdict == "INCOMPLETE"
    assert "deliberate errors" in str(report)


def test_r_starts_clean(tmp_path, monkeypatch):
    profile = tmp_path / ".Rprofile"
    profile.write_text('options(contrasts = c("contr.sum", "contr.poly"))\n')
    monkeypatch.setenv("R_PROFILE_USER", str(profile))
    monkeypatch.chdir(tmp_path)
    SESSION.stop()
    iris = datasets.load("iris").assign(side=["left", "right"] * 75)
    assert parity.audit(fitted(iris, "Species ~ ."))

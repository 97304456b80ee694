"""Audits against live R: verdicts, each cause of a difference, recordings, and a failing R."""

import json
import os
import signal
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

import ldastats
from ldastats import LDA, QDA, parity
from ldastats.cli import main
from ldastats.exceptions import InputError, UnavailableError
from ldastats.parity import cases
from ldastats.parity.r.session import SESSION, r_versions
from ldastats.sklearn import LDAClassifier
from tests.support import close, gaussian, quiet, with_factors
from validation.rscript import r, r_table

pytestmark = pytest.mark.r
READ = """d <- read.csv("d.csv", stringsAsFactors = TRUE); d$flag <- d$flag == "True"
d$rank <- ordered(d$rank, c("lo", "mid", "hi")); x <- as.matrix(d[1:3])"""


@pytest.fixture
def data(tmp_path):
    frame = with_factors()
    frame.to_csv(tmp_path / "d.csv", index=False)
    return frame


@pytest.fixture
def saved(data, tmp_path):
    def fit_in_r(code):
        r(f'{READ}\nsaveRDS({{{code}}}, "fit.rds")', tmp_path)
        return tmp_path / "fit.rds"

    return fit_in_r


def causes(report):
    assert report.verdict == "FAIL", report
    return {(cause["cause"], cause["confirmed"]) for cause in report.record["cases"][0]["causes"]}


@pytest.mark.parametrize(
    ("formula", "own_design"),
    [
        ("y ~ .", True),
        ("y ~ x1:f + rank:flag + center(size)", True),
        ("y ~ relevel(f, 'w') + np.exp(x1 / 3) + I(-x2)", True),
        ("y ~ poly(x1, 2) + scale(x2) + poly(x3, 2)", True),
        ("y ~ C(f, Sum) + x1", False),
        ("y ~ bs(size, df=4)", True),
        ("y ~ cr(size, df=4)", False),
    ],
)
def test_r_builds_its_own_design_where_it_can(data, formula, own_design):
    data.loc[[3, 9], "x1"] = np.nan
    with quiet():
        report = parity.audit(LDA.from_formula(formula, data).fit())
    assert report.verdict == "PASS", report
    assert ("R built its own" in report.as_html()) == own_design


def test_names_and_labels_reach_r_as_values(tmp_path):
    y, x = gaussian()
    y = y.map({"a": 'stop("run")', "b": "<b>é</b>|`", "c": "NA"})
    x.columns = ['`); stop("run"); (`', "<script>alert(1)</script>", "y", "セトサ"]
    report = parity.audit(LDA.from_formula("label ~ .", x.assign(label=y)).fit())
    assert report.verdict == "PASS", report
    assert "<script>" not in report.as_html() and "<b>é" not in report.as_html()


def test_options_weights_and_other_rows(data):
    y, x = data["y"], data[["x1", "x2", "f"]]
    res = LDA(y, x, freq_weights=np.arange(len(y)) % 3).fit(method="mle", baseline="b")
    assert parity.audit(res).verdict == "PASS"
    assert (
        parity.audit(res, exog=x[:9], prior="equal", dimen=1, method="debiased").verdict == "PASS"
    )
    assert parity.audit(LDAClassifier().fit(x.iloc[:, :2], y)).verdict == "PASS"
    assert parity.audit(LDA.from_chunks([(y, x)]).fit(), endog=y, exog=x).verdict == "PASS"
    with quiet():
        assert parity.audit(LDA(y, x, prior=[0, 0.5, 0.5]).fit()).verdict == "PASS"


def test_what_mass_cannot_refit_is_incomplete(data):
    y, x = data["y"], data[["x1", "x2"]]
    for res in (
        LDA(y, x).fit(shrinkage=0.5),
        LDA(y, x).fit(method="mve"),
        LDA.from_chunks([(y, x)]).fit(),
        LDA(y, x * 1e-6).fit(),
    ):
        assert parity.audit(res).verdict == "INCOMPLETE"
    assert parity.audit(LDA(y, x).fit(), tolerances={"scaling": 0.5}).verdict == "INCOMPLETE"


def test_the_divisor_moves_a_customer(reference):
    data = pd.read_csv(reference / "data" / "default.csv")
    y, x = data["default"], data[["balance", "income"]].assign(student=data["student"] == "Yes")
    # This solver divides by n in every version of scikit-learn; the default does from 1.9.
    report = parity.audit(LinearDiscriminantAnalysis(solver="lsqr").fit(x, y), endog=y, exog=x)
    assert causes(report) == {("divisor", True)}
    assert report.record["changed_decisions"] == 1
    assert parity.audit(LDA(y, x).fit()).verdict == "PASS"


def test_other_scikit_learn_models():
    y, x = gaussian()
    lsqr = LinearDiscriminantAnalysis(solver="lsqr", priors=[0.7, 0.2, 0.1]).fit(x, y)
    assert causes(parity.audit(lsqr, endog=y, exog=x)) == {("priors in the covariance", True)}
    report = parity.audit(
        QuadraticDiscriminantAnalysis().fit(x.to_numpy(), y), endog=y, exog=x.to_numpy()
    )
    assert report.verdict == "PASS" or causes(report) == {("divisor", True)}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ('lda(x, d$y, method = "mle")', {"divisor"}),
        ('lda(x, d$y, method = "t")', {"method"}),
        ("lda(x, d$y, prior = c(c = 0.5, a = 0.2, b = 0.3))", {"priors"}),
        ('lda(x, factor(d$y, c("b", "c", "a"), c("a", "b", "c")))', {"class order"}),
        ("lda(unname(x[, c(2, 3, 1)]), d$y)", {"column order"}),
        ("lda(x[-c(4, 50), ], d$y[-c(4, 50)])", {"rows"}),
        ("x[, 2] <- x[, 2] * 2.54; lda(x, d$y)", {"units"}),
        ('lda(x, d$y, prior = c(1, 1, 2) / 4, method = "mle")', {"priors", "divisor"}),
    ],
)
def test_each_cause_is_confirmed(data, saved, code, expected):
    report = parity.audit(LDA(data["y"], data.iloc[:, :3]).fit(), r_model=saved(code))
    assert causes(report) == {(cause, True) for cause in expected}


def test_causes_in_formulas_weights_and_edits(data, saved):
    res = LDA.from_formula("y ~ x1 + f", data).fit()
    assert causes(
        parity.audit(res, r_model=saved('d$f <- relevel(d$f, "w"); lda(y ~ x1 + f, d)'))
    ) == {("coding", True)}
    assert causes(parity.audit(res, r_model=saved("d$x1[7] <- 9; lda(y ~ x1 + f, d)"))) == {
        ("data", False)
    }
    weighted = LDA.from_formula("y ~ x1", data, freq_weights=np.arange(len(data)) % 3 + 1).fit()
    assert causes(parity.audit(weighted, r_model=saved("lda(y ~ x1, d, weights = 1:135)"))) == {
        ("weights", True)
    }


@pytest.mark.parametrize(
    ("kind", "formula"),
    [
        (LDA, "y ~ x1 * f + rank + flag"),
        (LDA, "y ~ poly(x1, 2) + log(size) + I(x2^2)"),
        (QDA, "y ~ x2 + f"),
        (LDA, "y ~ . - f - size"),
        (LDA, "y ~ factor(flag) + x1"),
    ],
)
def test_a_saved_r_model_agrees(data, saved, kind, formula, tmp_path):
    path = saved(f"{kind.__name__.lower()}({formula}, d)")
    res = kind.from_formula(formula, data).fit()
    assert parity.audit(res, r_model=path).verdict == "PASS"
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    assert parity.audit(loaded, r_model=path, exog=data.drop(columns="y")[:20]).verdict == "PASS"
    assert parity.audit(loaded, r_model=path).verdict == "INCOMPLETE"


@pytest.mark.parametrize(
    "code",
    [
        "lda(x, d$y, prior = c(0.2, 0.3, 0.5))",
        'qda(x, d$y, method = "t")',
        "lda(y ~ ., d)",
        "qda(y ~ x1 + rank + flag, d)",
        "lda(y ~ x1:f + rank * x2 + I(x3 > 0) + factor(round(size) %% 2), d)",
        "lda(y ~ poly(x1, 3) + scale(x2) + log(size, 2) + I(-x3^2), d)",
        'd$f <- factor(d$f, c("w", "u", "v")); lda(y ~ f + x1, d)',
        'options(contrasts = c("contr.sum", "contr.poly")); lda(y ~ f + x1, d)',
        'options(contrasts = c("contr.helmert", "contr.poly")); lda(y ~ f * x1, d)',
        'options(contrasts = c("contr.SAS", "contr.poly")); lda(y ~ f + x1, d)',
        "lda(y ~ . - f - size, d)",
        "lda(y ~ poly(x1, 2, raw = T) + I(x2 * pi), d)",
    ],
)
def test_a_model_read_from_r_predicts_as_r_does(data, saved, code, tmp_path):
    res = parity.read_r_model(saved(code))
    rows = "x" if "(x," in code else "d"
    for method in ("plug-in", "predictive", "debiased"):
        theirs = r_table(
            f'predict(fit, {rows}, method = "{method}")$posterior',
            f"{READ}; fit <- {{{code}}}",
            tmp_path,
        )
        close(res.predict(data.iloc[:, ::-1], method=method), theirs, 1e-9)
    res.save(tmp_path / "model.json")
    loaded = ldastats.load(tmp_path / "model.json")
    assert loaded.predict(data).equals(res.predict(data))
    assert "Read from R" in loaded.summary(full=True).as_text()


def test_what_cannot_be_read_from_r(saved, tmp_path):
    for code, message in [
        ("lm(x1 ~ x2, d)", "class lm"),
        ("lda(x, d$y, CV = TRUE)", "keeps no model"),
        ("lda(y ~ sinh(x1), d)", "not a known transform"),
        ("contrasts(d$f) <- cbind(c(1, 0, -3), c(0.3, 2, 0)); lda(y ~ f, d)", "of its own"),
        ("d$g <- factor(d$flag); contrasts(d$g) <- contr.sum(2); lda(y ~ g + x1, d)", "contrasts="),
    ]:
        with pytest.raises(InputError, match=message):
            parity.read_r_model(saved(code), trusted=True)
    (tmp_path / "fit.rds").write_text("y,x\n")
    with pytest.raises(InputError, match="no whole"):
        parity.read_r_model(tmp_path / "fit.rds")


def test_contrasts_that_r_was_told_are_disclosed_and_checked(data, saved):
    path = saved("contrasts(d$f) <- unname(contr.sum(3)); lda(y ~ f + x1, d)")
    res = LDA.from_formula("y ~ C(f, Sum) + x1", data).fit()
    for given in (None, {"f": "contr.sum"}):
        report = parity.audit(res, r_model=path, contrasts=given)
        assert report.verdict == "PASS" and "contr.sum" in report.record["attention"][0]
    for given, message in [({"f": "contr.helmert"}, "rule that out"), ({"g": "contr.sum"}, "'f'")]:
        with pytest.raises(InputError, match=message):
            parity.audit(res, r_model=path, contrasts=given)


def test_transforms_see_rows_dropped_for_another_column(data, saved):
    data.loc[[3, 9], "x1"] = np.nan
    formula = "y ~ x1 + scale(x2) + poly(x3, 2)"
    path = saved(f"d$x1[c(4, 10)] <- NA; lda({formula}, d)")
    assert parity.audit(LDA.from_formula(formula, data).fit(), r_model=path).verdict == "PASS"
    weighted = LDA.from_formula(formula, data, freq_weights=data.index % 3 + 1).fit()
    assert parity.audit(weighted).verdict == "PASS"


def test_r_spells_names_and_labels_its_own_way(data, saved):
    data = data.assign(T=data["x2"], dose=(data.index % 3 + 1) * 100_000, y=data["y"] == "a")
    setup = 'd$T <- d$x2; d$dose <- factor((0:134 %% 3 + 1) * 1e5); d$y <- d$y == "a"'
    path = saved(f"{setup}; lda(y ~ T + dose, d)")
    res = LDA.from_formula("y ~ T + factor(dose)", data).fit()
    assert parity.audit(res, r_model=path).verdict == "PASS"
    read = parity.read_r_model(path, labels={False: "FALSE", True: "TRUE"})
    close(read.predict(data), res.predict(data), 1e-9)
    close(read.confusion(exog=data).table, res.confusion().table)
    path = saved("lda(model.matrix(~ f + flag + x1, d)[, -1], d$y == 'a')")
    res = LDA.from_formula("y ~ f + flag + x1", data).fit()
    assert parity.audit(res, r_model=path).verdict == "PASS"
    path = saved("lda(unname(x), d$y == 'a')")
    unnamed = parity.read_r_model(path, labels={False: "FALSE", True: "TRUE"})
    x = data.iloc[:, :3].add_prefix("mine ")
    close(unnamed.predict(x), LDA(data["y"], x).fit().predict(), 1e-9)


def test_other_terms_and_methods_are_named(data, saved):
    res = LDA.from_formula("y ~ x1 + x2", data).fit()
    report = parity.audit(res, r_model=saved("lda(y ~ x1 + x2 + x3, d)"))
    assert causes(report) == {("coding", False)} and "R model has 'x3':" in str(report)
    path = saved('lda(y ~ x1 + x2, d, method = "t", nu = 3)')
    assert causes(parity.audit(res, r_model=path)) == {("method", False)}
    path = saved("lda(y ~ x1 + x2, d)")
    assert causes(parity.audit(res.model.fit(method="t"), r_model=path)) == {("method", True)}
    assert causes(parity.audit(res.model.fit(shrinkage=0.3), r_model=path)) == {
        ("shrinkage", False)
    }


def test_a_report_says_which_rows_were_scored(data, saved):
    res = LDA.from_formula("y ~ x1 + x2", data).fit()
    for options in ({}, {"r_model": saved("lda(y ~ x1 + x2, d)")}):
        empty = parity.audit(res, exog=data[:0], **options)
        assert empty.verdict == "INCOMPLETE" and "no rows" in str(empty)
    text = parity.audit(res, exog=data[:7], dimen=1).as_markdown()
    assert "Rows given to score: 7; SHA-256" in text and "audit(model, exog=X, dimen=1)" in text


def test_a_pass_does_not_hide_that_mass_is_wrong(tmp_path):
    far = cases.load("far_class")
    res = LDA.from_formula("y ~ .", far).fit()
    report = parity.audit(res)
    assert report.verdict == "PASS" and "except where MASS" in report.record["claim"]
    far.to_csv(tmp_path / "far.csv", index=False)
    r('saveRDS(lda(y ~ ., read.csv("far.csv")), "far.rds")', tmp_path)
    assert causes(parity.audit(res, r_model=tmp_path / "far.rds")) == {("axes", False)}


def test_a_recording_guards_the_model(data, tmp_path):
    path = tmp_path / "reference.json"

    def fit(formula, **options):
        return LDA.from_formula(formula, data).fit(**options)

    assert parity.record(fit("y ~ x1 + f"), path).verdict == "PASS"
    parity.assert_matches(fit("y ~ x1 + f"), path)
    for other in (
        fit("y ~ x1 + f", method="mle"),
        fit("y ~ x1 * f"),
        fit("y ~ exp(x1) + f"),
        fit("y ~ x1 + f", method="t"),
    ):
        with pytest.raises(AssertionError, match="FAIL"):
            parity.assert_matches(other, path)
    with pytest.raises(UnavailableError, match="Nothing was recorded"):
        parity.record(fit("y ~ x1", shrinkage=0.5), path)
    parity.assert_matches(fit("y ~ x1 + f"), path)


def test_a_hang_and_a_crash_are_results(res):
    with quiet():
        hangs = LDA.from_formula("y ~ .", cases.load("collinear")).fit(method="t")
    report = parity.audit(hangs, timeout=1)
    assert report.verdict == "INCOMPLETE" and "not finished after 1 s" in str(report)
    r_versions()
    threading.Timer(1.5, os.kill, [SESSION.pid, signal.SIGSEGV]).start()
    report = parity.audit(hangs, timeout=60)
    assert report.verdict == "INCOMPLETE" and "crashed" in str(report)
    assert parity.audit(res).verdict == "PASS"


def test_the_commands(saved, tmp_path, capsys):
    assert main(["doctor"]) == 0
    audit = [
        "audit",
        str(tmp_path / "d.csv"),
        "--formula",
        "y ~ x1 + f",
        "--out",
        str(tmp_path / "out"),
    ]
    assert main(audit) == 0
    assert (
        main(
            [
                *audit,
                "--no-rows",
                "--r-model",
                str(saved("lda(y ~ x1 + f, d, prior = c(1, 1, 8) / 10)")),
            ]
        )
        == 1
    )
    text = (tmp_path / "out" / "report.json").read_text()
    assert json.loads(text)["changed_decisions"] > 0
    assert "(index" not in text and str(tmp_path) not in text
    assert "priors 0.1, 0.1, 0.8" in capsys.readouterr().out

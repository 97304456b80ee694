"""PCA before LDA and QDA, against prcomp with MASS and against adegenet's DAPC."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from ldastats import LDA, QDA, parity
from validation.rscript import r_table

pytestmark = pytest.mark.r

READ = 'd <- read.csv("d.csv"); y <- factor(d$y); x <- as.matrix(d[-1])'


def generated(columns=70):
    generator = np.random.default_rng(3)
    codes = np.repeat([0, 1, 2], [14, 16, 20])
    x = generator.normal(size=(50, columns)) + 0.3 * generator.normal(size=(3, columns))[codes]
    x = x * generator.uniform(0.5, 3, columns) + 5
    return pd.Series(np.array(list("abc"))[codes], name="y"), pd.DataFrame(x).add_prefix("x")


@pytest.fixture(params=["generated", "mayonnaise"])
def spectra(request, tmp_path):
    if request.param == "generated":
        y, x = generated()
    else:
        table = pd.read_csv(request.getfixturevalue("reference") / "data" / "mayonnaise.csv")
        y, x = table["oil"].rename("y"), table.iloc[:, 3:]
    pd.concat([y, x], axis=1).to_csv(tmp_path / "d.csv", index=False)
    return y, x


def assert_same_axes(ours, theirs):
    ours, theirs = ours.to_numpy(), theirs.to_numpy()
    size = np.abs(theirs).max(axis=0)
    signs = np.sign((ours * theirs).sum(axis=0))
    assert_allclose(ours * signs / size, theirs / size, rtol=0, atol=1e-9)


@pytest.mark.parametrize("model", [LDA, QDA])
@pytest.mark.parametrize("scaled", [False, True])
def test_against_prcomp_and_mass(spectra, model, scaled, tmp_path):
    res = model(*spectra).fit(pca=10, pca_scale=scaled)
    setup = f"""{READ}; p <- prcomp(x, scale. = {str(scaled).upper()})
        fit <- {model.__name__.lower()}(p$x[, 1:10], y)"""
    methods = ("plug-in", "predictive", "debiased")
    each = ", ".join(f'predict(fit, p$x[, 1:10], method = "{name}")$posterior' for name in methods)
    ours = np.hstack([res.predict(method=name) for name in methods])
    assert_allclose(ours, r_table(f"cbind({each})", setup, tmp_path), rtol=0, atol=1e-9)
    ours, expression = res.pca_loadings, "p$rotation[, 1:10]"
    if model is LDA:
        ours = pd.concat([ours, res.scaling], axis=1)
        units = "p$scale" if scaled else "1"
        expression = f"cbind({expression}, {expression} %*% fit$scaling / {units})"
    assert_same_axes(ours, r_table(expression, setup, tmp_path))


@pytest.mark.r_packages("adegenet")
@pytest.mark.parametrize("scaled", [False, True])
def test_against_dapc(spectra, scaled, tmp_path):
    res = LDA(*spectra).fit(pca=15, pca_scale=scaled)
    classes = len(res.classes)
    setup = f"""{READ}
        fit <- adegenet::dapc(x, y, n.pca = 15, n.da = {classes - 1}, scale = {str(scaled).upper()})
    """
    theirs = r_table("cbind(fit$posterior, fit$ind.coord)", setup, tmp_path)
    assert_allclose(res.predict(), theirs.iloc[:, :classes], rtol=0, atol=1e-9)
    assert_same_axes(res.predict(which="scores"), theirs.iloc[:, classes:])


def statuses(report):
    return {
        check["quantity"]: check["status"]
        for check in json.loads(report.as_json())["cases"][0]["checks"]
    }


@pytest.mark.parametrize(("model", "coefficients"), [(LDA, "params"), (QDA, "precisions")])
@pytest.mark.parametrize(
    "options", [{"pca": 1}, {"pca": 6, "pca_scale": True, "method": "mle"}, {"pca": 0.4}]
)
def test_the_audit_passes(model, coefficients, options, tmp_path):
    report = parity.audit(model(*generated(), prior=[0.5, 0.2, 0.3]).fit(**options))
    assert report.verdict == "PASS"
    checked = statuses(report)
    assert {"components", coefficients, "posterior", "class", "loo_posterior"} <= checked.keys()
    assert set(checked.values()) == {"pass"}
    report.save(tmp_path)
    assert "prcomp" in (tmp_path / "report.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("model", [LDA, QDA])
def test_the_audit_takes_formulas_weights_constant_columns_and_other_rows(model):
    y, x = generated(5)
    data = x.assign(y=y, site=list("pqrsq") * 10, level=2.5)
    weights = np.arange(50) % 3 + 1
    res = model.from_formula("y ~ .", data, freq_weights=weights).fit(pca=4)
    assert parity.audit(res).verdict == "PASS"
    other = data.assign(x0=data["x0"] + 1).drop(columns="y")
    report = parity.audit(res, exog=other, method="predictive")
    assert report.verdict == "PASS", str(report)


def test_leaving_out_groups_is_not_compared_with_leaving_out_rows():
    report = parity.audit(LDA(*generated(4), groups=np.arange(50) // 2).fit())
    assert report.verdict == "PASS"
    assert "leaves out whole groups" in report.as_markdown()


def test_a_tuned_model_is_audited_with_the_number_that_was_chosen():
    report = parity.audit(LDA(*generated()).fit(pca="cv"))
    assert report.verdict == "PASS"
    assert "components" in statuses(report)
    assert "tunes again" in report.as_markdown()


@pytest.mark.parametrize("model", [LDA, QDA])
def test_a_fit_with_the_wrong_number_of_components_fails(model):
    res = model(*generated()).fit(pca=5)
    wrong = replace(res.fit_record, estimate=res.model.fit(pca=6).fit_record.estimate)
    report = parity.audit(type(res)(res.model, wrong))
    assert report.verdict == "FAIL"
    assert "keeps 6 principal components, not 5" in str(report)


@pytest.mark.parametrize("model", [LDA, QDA])
def test_a_recording_pins_the_pca(model, tmp_path):
    unfitted = model(*generated(8))
    path = tmp_path / "approved.json"
    assert parity.record(unfitted.fit(pca=5), path).verdict == "PASS"
    parity.assert_matches(unfitted.fit(pca=5), path)
    for options in ({"pca": 4}, {"pca": 5, "pca_scale": True}, {}):
        with pytest.raises(AssertionError, match="principal components"):
            parity.assert_matches(unfitted.fit(**options), path)


def test_rounding_far_from_collinear_spectra_is_no_difference(reference):
    rows = pd.read_csv(reference / "data" / "mayonnaise.csv")
    spectra = rows.drop(columns=["oil", "sample", "train"]).iloc[:, ::25]
    assert parity.audit(QDA(rows["oil"], spectra).fit()).verdict == "PASS"


def test_more_repeated_rows_than_r_can_hold():
    y, x = generated(3)
    report = parity.audit(LDA(y, x, freq_weights=np.full(50, 10**6)).fit())
    assert report.verdict == "INCOMPLETE"
    assert "50,000,000 repeated rows" in str(report)

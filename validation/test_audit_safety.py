"""Audits and recordings give no row away, run no file's code unasked, and lose no one's files."""

import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA, MultinomialLogit, parity
from ldastats.cli import main
from ldastats.exceptions import InputError
from ldastats.parity.r.session import SESSION
from ldastats.pytest_plugin import ParityRegression
from validation.rscript import r

pytestmark = pytest.mark.r

FORMULA = "y ~ u + v"
SAVE = """
d <- read.csv("d.csv", stringsAsFactors = TRUE)
fit <- lda(y ~ u + v, d)
mark <- function(x) { writeLines("ran", file.path("FOLDER", "ran")); x }
keep <- function(name, object) saveRDS(object, paste0(name, ".rds"))
with_call <- function(call) { attr(fit$terms, "predvars")[[3]] <- call; fit }

keep("bare", fit)
keep("transforms", lda(y ~ splines::ns(u, 2) + poly(v, 2) + factor(site) + I(u > 1), d))
keep("made_in_a_function", (function(rows) lda(y ~ u + v, rows))(d[d$v > -9, ]))
keep("multinom", nnet::multinom(y ~ u + v, d, trace = FALSE))
keep("with_its_data", list(model = fit, rows = d, made = Sys.time()))

keep("own_function", local({ mark <- mark; lda(y ~ mark(u) + v, d) }))
keep("masked_function", local({ abs <- mark; lda(y ~ abs(u) + v, d) }))
keep("unknown_call", with_call(quote(u + 0 * file.create("FOLDER/ran"))))
keep("call_by_package", with_call(quote(u + 0 * base::file.create("FOLDER/ran"))))
keep("computed_function", with_call(quote((function(x) x)(u))))
keep("named_contrasts", modifyList(fit, list(contrasts = list(site = "file.create"))))
keep("promise", local({ delayedAssign("k", mark(1)); with_promise <- with_call(quote(u * k))
  environment(with_promise$terms) <- environment(); with_promise }))
keep("glm", glm(y == "a" ~ u + v, binomial, d))
fit <- lda(y ~ mark(u) + v, d)
save(fit, mark, file = "workspace.rds")
unlink("ran")
"""
PLAIN = ["bare", "transforms", "made_in_a_function", "multinom", "with_its_data"]
WITH_CODE = [
    *("own_function", "masked_function", "unknown_call", "call_by_package", "computed_function"),
    *("named_contrasts", "promise", "glm", "workspace"),
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Rows whose every cell and label can be recognised, and R's models of them."""
    folder = tmp_path_factory.mktemp("safety")
    random = np.random.default_rng(3)
    codes = np.arange(90) % 3
    data = pd.DataFrame(
        {
            "name": [f"SECRET-name-{row}" for row in range(90)],
            "account": 771_234_567 + 1013 * random.permutation(90),
            "ward": random.choice(["SECRET-east", "SECRET-west"], 90),
            "born": pd.Timestamp("1931-03-07") + pd.to_timedelta(np.arange(90), "D"),
            "u": random.normal(codes, 1),
            "v": random.normal(-codes, 1),
            "site": random.choice(["p", "q"], 90),
            "y": np.array(["a", "b", "c"])[codes],
        },
        index=[f"SECRET-index-{row}" for row in range(90)],
    )
    data.to_csv(folder / "d.csv", index=False)
    r(SAVE.replace("FOLDER", folder.as_posix()), folder)
    results = LDA.from_formula(FORMULA, data).fit()
    return SimpleNamespace(folder=folder, data=data, results=results, model=folder / "bare.rds")


def written(folder):
    return "\n".join(path.read_text("utf-8") for path in sorted(folder.iterdir()))


def given_away(text, study, *models):
    """The marked texts in a file, and any number near a row's cell, posterior or score."""
    cells = [study.data[["u", "v", "account"]].to_numpy()]
    for model in (study.results, *models):
        cells += [model.predict(study.data).to_numpy()]
    cells += [study.results.predict(study.data, "scores").to_numpy()]
    private = np.concatenate([each.ravel() for each in cells])
    private = private[(np.abs(private) > 1e-3) & (np.abs(private - 1) > 1e-3)]
    found = np.unique([float(word) for word in re.findall(r"-?\d+\.?\d{6,}(?:e-?\d+\b)?", text)])
    near = found[np.isclose(found[:, None], private, 1e-9, 0).any(axis=1)]
    return [*re.findall(r"SECRET[\w-]*|1931-|(?<![\w.])77[12]\d{6}\b", text), *near]


def scorers(results):
    """Functions that ignore the spare columns, need them to be there, or fail on their gaps."""
    spare = ["name", "account", "ward", "born"]
    return {
        "results": results,
        "ignores": lambda rows: results.predict(rows[["u", "v"]]),
        "drops": lambda rows: results.predict(rows.drop(columns=spare)),
        "by position": lambda rows: results.predict(rows.iloc[:, 4:6]),
    }


@pytest.mark.parametrize("style", ["results", "ignores", "drops", "by position"])
@pytest.mark.parametrize("method", ["moment", "mle"])
def test_nothing_of_a_row_is_written(study, style, method, tmp_path):
    results = study.results.model.fit(method=method)
    scorer = scorers(results)[style]
    options = {"r_model": study.model, "exog": study.data}
    report = parity.audit(scorer, **options)
    assert report.verdict == ("PASS" if method == "moment" else "FAIL")
    report.save(tmp_path)
    parity.record(scorer, tmp_path / "recording.json", **options)
    assert not given_away(written(tmp_path) + str(report), study, results)
    assert parity.audit(scorer, recording=tmp_path / "recording.json").verdict == report.verdict
    if style in ("results", "ignores"):
        assert re.findall(r".*account.*", written(tmp_path)) == ['   "account": "i",']  # its kind


def test_a_column_that_only_rs_own_function_is_given_stays_out(study, tmp_path):
    code = "function(model, newdata) predict(model, newdata)"
    command = f"record {study.folder}/d.csv --r-model {study.model} --out {tmp_path}/r.json"
    assert main([*command.split(), "--r-predict", code]) == 0
    assert not given_away(written(tmp_path), study)
    parity.assert_matches(study.results, tmp_path / "r.json")


def test_a_failure_names_rows_by_position_or_on_request_in_full(study, tmp_path):
    wrong = study.results.model.fit(method="mle")
    options = {"r_model": study.model, "exog": study.data}
    given = parity.audit(wrong, **options).differences.query("source == 'given'")
    assert list(given["row"]) == list(range(1, 91))
    assert list(given["Python class"]) == list(wrong.predict(study.data, "class"))
    parity.audit(wrong, include_rows=True, **options).save(tmp_path)
    assert {"SECRET-index-89", *study.data["u"]} <= set(given_away(written(tmp_path), study))


@pytest.mark.parametrize("kind", [LDA, QDA, MultinomialLogit])
def test_the_recording_of_a_refit_has_no_answer_for_a_training_row(study, kind, tmp_path):
    results = kind.from_formula(FORMULA, study.data).fit()
    path = tmp_path / "recording.json"
    report = parity.record(results, path)
    assert report
    report.save(tmp_path)
    assert not given_away(written(tmp_path), study, results)
    reference = json.loads(path.read_text())["content"]["references"]["model"]
    assert all(quantity["rows"] for quantity in reference["answers"].values())
    assert len(reference["generated_rows"]) > 100
    parity.assert_matches(results, path)
    other = kind.from_formula(FORMULA, study.data.assign(u=study.data["u"] * 1.001)).fit()
    assert parity.audit(other, recording=path).verdict == "FAIL"
    parity.record(results, path, include_rows=True)
    assert given_away(path.read_text(), study, results)


@pytest.mark.filterwarnings("ignore::ldastats.exceptions.LDAStatsWarning")
def test_the_mean_of_a_class_of_one_row_is_not_written(study, tmp_path):
    data = study.data.assign(y=["alone", *study.data["y"].iloc[1:]])
    results = LDA.from_formula(FORMULA, data).fit()
    parity.audit(results).save(tmp_path)
    assert not any(f"{cell:.4f}"[:-1] in written(tmp_path) for cell in data[["u", "v"]].iloc[0])
    with pytest.raises(InputError, match="include_rows=True"):
        parity.record(results, tmp_path / "recording.json")
    parity.record(results, tmp_path / "recording.json", include_rows=True)


def test_a_failing_audit_of_rows_with_dates_is_saved(study, tmp_path):
    def uses_the_date(rows):
        return study.results.predict(rows.assign(u=rows["u"] + rows["born"].dt.year % 7))

    for include_rows in (False, True):
        options = {"r_model": study.model, "exog": study.data, "include_rows": include_rows}
        parity.audit(uses_the_date, **options).save(tmp_path)
        assert json.loads((tmp_path / "report.json").read_text())["verdict"] == "FAIL"


@pytest.mark.core
@pytest.mark.parametrize("name", PLAIN)
def test_plain_data_need_no_trust(study, name):
    path = study.folder / f"{name}.rds"
    report = parity.audit(study.results.predict, r_model=path, exog=study.data, probe=False)
    assert report.verdict == ("FAIL" if name in ("transforms", "multinom") else "PASS")


@pytest.mark.core
@pytest.mark.parametrize("name", WITH_CODE)
def test_every_way_in_refuses_code_before_r_sees_it(study, name, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(SESSION, "call", lambda *_, **__: pytest.fail("R was used"))
    monkeypatch.chdir(tmp_path)
    path = study.folder / f"{name}.rds"
    options = {"r_model": path, "exog": study.data}
    for call in (
        lambda: parity.read_r_model(path),
        lambda: parity.audit(study.results, **options),
        lambda: parity.audit(study.results, r_predict="function(m, d) predict(m, d)", **options),
        lambda: parity.record(study.results, "recording.json", **options),
        lambda: ParityRegression(tmp_path / "test", False).check(study.results, **options),
    ):
        with pytest.raises(InputError, match="trusted=True"):
            call()
    rows = study.folder / "d.csv"
    for command in (
        f"import {path} --save model.json",
        f"record {rows} --r-model {path} --out recording.json",
        f"audit {rows} --formula y~u+v --r-model {path} --out out",
    ):
        assert main(shlex.split(command)) == 2
        assert "--trusted" in capsys.readouterr().err


def test_trust_lets_the_code_run(study, tmp_path):
    command = f"audit {study.folder}/d.csv --formula y~u+v --out {tmp_path} --trusted --r-model"
    assert not (study.folder / "ran").exists()
    assert main([*command.split(), str(study.folder / "own_function.rds")]) == 0
    assert (study.folder / "ran").exists()


@pytest.mark.parametrize("name", ["report.md", "report.html", "report.json", "differences.csv"])
def test_only_an_earlier_reports_files_are_replaced(study, name, tmp_path):
    failing = parity.audit(study.results.model.fit(method="mle"), r_model=study.model)
    passing = parity.audit(study.results, r_model=study.model)
    failing.save(tmp_path)
    passing.save(tmp_path)
    assert not (tmp_path / "differences.csv").exists()
    Path(tmp_path, name).write_text("Notes of my own on the ldastats audit report")
    before = written(tmp_path)
    with pytest.raises(InputError, match=name):
        passing.save(tmp_path)
    assert main(["audit", "--example", "iris", "--out", str(tmp_path)]) == 2
    assert written(tmp_path) == before

"""`audit`, `record` and `import` against models that R saved, on rows that it never saw."""

import json
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import ldastats
from ldastats import parity
from ldastats.cli import main
from tests.support import with_factors
from validation.rscript import r

pytestmark = pytest.mark.r

SAVED = "audit new.csv --saved model.json --out out"
SCORES = "audit new.csv --scores scores.csv --r-model fit.rds --out out"


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    data = with_factors()[["x1", "x2", "f"]].reset_index(drop=True)
    data["y"] = (data["x1"] + data.index % 5 > data["x1"].median() + 2).map({0: "No", 1: "Yes"}.get)
    data.iloc[::2].to_csv(folder / "train.csv", index=False)
    new = data.iloc[1::2].drop(columns="y").rename_axis("id").reset_index()
    new = new.assign(remark=["?", *range(len(new) - 1)], blank=None)
    new.loc[3, "x1"] = None
    new.to_csv(folder / "new.csv", index=False)
    r(
        """d <- read.csv("train.csv", stringsAsFactors = TRUE)
        new <- read.csv("new.csv")
        fit <- lda(y ~ x1 + x2 + f, d)
        other <- lda(y ~ x1 + x2 + f, d, prior = c(0.9, 0.1))
        saveRDS(fit, "fit.rds")
        save(fit, other, file = "both.RData")
        p <- suppressWarnings(predict(fit, new))$posterior
        text <- ifelse(is.na(p), "", sprintf("%.17g", p))
        write.csv(data.frame(id = new$id, P_No = text[, 1], P_Yes = text[, 2]), "scores.csv",
                  row.names = FALSE, quote = FALSE)""",
        folder,
    )
    train = pd.read_csv(folder / "train.csv")
    ldastats.LDA.from_formula("y ~ x1 + x2 + f", train).fit().save(folder / "model.json")
    return folder


@pytest.fixture
def run(files, tmp_path, monkeypatch, capsys):
    """Run a command among copies of the files: its status, and all that it printed."""
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda line: (main(shlex.split(line)), "".join(capsys.readouterr()))


def report():
    return json.loads(Path("out/report.json").read_text())


def scores():
    return pd.read_csv("scores.csv")


@pytest.mark.parametrize("model", ["lda", "qda", "logit", "least-squares"])
def test_r_fits_each_model_again(run, model):
    assert run(f"audit train.csv --formula 'y ~ x1 + x2' --model {model} --out out")[0] == 0


def test_a_saved_model_on_new_rows(run, tmp_path):
    line = f"{SAVED} --r-model both.RData --r-object fit --title 'Risk v2' --notes one --notes two"
    assert run(line.replace("new.csv", str(tmp_path / "new.csv")))[0] == 0
    assert report()["rerun"] == f"ldastats {line}"
    assert (report()["title"], report()["user_notes"]) == ("Risk v2", ["one", "two"])
    assert run(f"{SAVED} --r-model both.RData --r-object other")[0] == 1
    status, text = run(f"{SAVED} --r-model both.RData")
    assert status == 2
    assert "--r-object" in text


def test_a_saved_model_is_fitted_again_to_its_training_rows(run):
    assert run("audit train.csv --saved model.json --out out")[0] == 0
    assert run("audit train.csv --saved model.json --response y --out out")[0] == 0
    pd.read_csv("train.csv").iloc[1:].to_csv("fewer.csv", index=False)
    assert run("audit fewer.csv --saved model.json --out out")[0] == 1


def test_a_predictor_that_python_left_out_is_still_given_to_r(run):
    run("fit train.csv --response y --exclude x2 --save model.json")
    assert run(f"{SAVED} --r-model fit.rds")[0] == 1


def test_the_search_can_be_turned_off(run):
    cap = pd.read_csv("new.csv")["x2"].max() + 1
    capped = f"function(model, newdata) predict(model, transform(newdata, x2 = pmin(x2, {cap})))"
    line = f"{SAVED} --r-model fit.rds --r-predict '{capped}' --exclude remark"
    assert run(line)[0] == 1
    assert run(f"{line} --no-probe")[0] == 0


@pytest.mark.parametrize("rows", ["train.csv", "ours.csv"])
def test_names_and_labels(run, rows):
    train = pd.read_csv("train.csv").rename(columns={"x1": "first"})
    train.assign(y=(train["y"] == "Yes") * 1).to_csv("ours.csv", index=False)
    run("fit ours.csv --response y --save model.json")
    flags = "--r-model fit.rds --rename first=x1 --labels 0=No 1=Yes --threshold 1=0.2"
    assert run(f"audit {rows} --saved model.json {flags} --out out")[0] == 0
    assert run(f"record {rows} {flags} --out reference.json")[0] == 0
    parity.assert_matches(ldastats.load("model.json"), "reference.json")


def test_scores_from_elsewhere(run):
    assert run(SCORES)[0] == 0
    original = scores()
    original.drop(columns="id").to_csv("scores.csv", index=False)  # one line is now only a comma
    assert run(SCORES)[0] == 0
    original.round(6).to_csv("scores.csv", index=False)
    assert run(SCORES)[0] == 1
    assert run(f"{SCORES} --tolerances posterior=1e-6")[0] == 0
    original.iloc[::-1].to_csv("scores.csv", index=False)
    assert "pair them with --id" in run(SCORES)[1]
    assert run(f"{SCORES} --id id")[0] == 0
    original.iloc[:-1].to_csv("scores.csv", index=False)
    assert run(SCORES)[0] == run(f"{SCORES} --id id")[0] == 2
    pd.read_csv("new.csv").merge(original).to_csv("both.csv", index=False)
    assert run("audit both.csv --scores both.csv --r-model fit.rds --out out")[0] == 0


@pytest.mark.parametrize("rule", ["--threshold 0.2", "--cost Yes No 4", "--abstain 0.8"])
@pytest.mark.parametrize("which", ["class", "posterior"])
def test_the_production_rule(run, rule, which):
    run(f"predict model.json new.csv {rule} --which {which} --keep id --out scores.csv")
    assert run(f"{SCORES} {rule}")[0] == 0
    assert run(SCORES)[0] == 1


def test_decisions_beside_other_classes_are_not_overlooked(run):
    scores().assign(label="No", predicted="Yes").to_csv("scores.csv", index=False)
    assert run(SCORES)[0] == 1
    scores().assign(remark="Yes").to_csv("other.csv", index=False)
    assert "is no copy" in run(SCORES.replace("scores.csv", "other.csv"))[1]
    scores().assign(pred_class="No").to_csv("scores.csv", index=False)
    assert "Keep one of them" in run(SCORES)[1]


def test_a_recording_is_audited(run):
    assert run("record new.csv --r-model fit.rds --out reference.json")[0] == 0
    reference = json.loads(Path("reference.json").read_text())["content"]["references"]["model"]
    assert list(reference["columns"]) == ["x1", "x2", "f"]
    assert reference["given_rows"] is None
    line = "audit --saved model.json --recording reference.json --out out"
    assert run(line)[0] == 0
    run("fit train.csv --response y --method mle --save model.json")
    assert run(line)[0] == 1
    line = "audit new.csv --scores scores.csv --recording reference.json --exclude remark --out out"
    assert "--include-rows" in run(line)[1]
    run("record new.csv --r-model fit.rds --include-rows --out reference.json")
    assert run(line)[0] == 0


def test_an_imported_model_predicts_as_r_does(run):
    assert run("import both.RData --r-object fit --labels 0=No 1=Yes --save r.json")[0] == 0
    assert list(ldastats.load("r.json").classes) == [0, 1]
    assert run("predict r.json new.csv --out ours.csv")[0] == 0
    ours = pd.read_csv("ours.csv")["posterior_1"].to_numpy()
    assert ours == pytest.approx(scores()["P_Yes"].to_numpy(), abs=1e-12, nan_ok=True)


@pytest.mark.r_packages
@pytest.mark.parametrize("name", ["caret_boxcox", "workflow"])
def test_from_import_to_audit_of_a_wrapped_model(run, reference, name):
    for file in (f"{name}.rds", "new.csv"):
        shutil.copy(reference / "r_models" / file, ".")
    assert run(f"import {name}.rds --trusted --save model.json")[0] == 0
    assert run(f"{SAVED} --r-model {name}.rds --trusted")[0] == 0
    assert run(f"record new.csv --r-model {name}.rds --trusted --out reference.json")[0] == 0
    parity.assert_matches(ldastats.load("model.json"), "reference.json")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"{SAVED} --model lda", "--model describes a fit"),
        (f"{SCORES} --formula 'y ~ x1'", "--formula describes a fit"),
        (f"{SAVED} --id id", "--id pairs"),
        (f"{SAVED} --labels 0=No", "--labels describes an --r-model"),
        (f"{SAVED} --r-model fit.rds --rename x1", "NAME=VALUE"),
        (f"{SAVED} --r-model fit.rds --threshold high", "--threshold needs a number"),
        (f"{SCORES} --id f", "'f'"),
        ("audit new.csv --scores scores.csv --out out", "--r-model"),
        ("audit --saved model.json --r-model fit.rds --out out", "needs rows"),
        ("record scores.csv --r-model fit.rds --out reference.json", "needs column"),
        ("record new.csv --r-model fit.rds --out fit.rds", "would be overwritten"),
        ("import fit.rds --save fit.rds", "would be overwritten"),
        ("import absent.rds --save r.json", "There is no file"),
    ],
)
def test_bad_input_is_explained(run, line, words):
    status, text = run(line)
    assert status == 2
    assert words in text

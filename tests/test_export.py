"""What an export promises beyond its arithmetic, which validation/test_exports.py runs for real."""

import re
import runpy
import sqlite3
import subprocess
import sys
from importlib.resources import files

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import pytest

from ldastats import LDA, QDA, LeastSquaresClassifier, parity
from ldastats.cli import main
from ldastats.exceptions import InputError
from tests.support import close, gaussian, quiet
from validation.targets import by_predict, check_agreement, in_database, in_python

ENGINES = {"sqlite": lambda: sqlite3.connect(":memory:"), "duckdb": duckdb.connect}
AWKWARD = ["=1+1", "a'; DROP TABLE t; --", 'q"\n{0}%s\\']


def awkward():
    y, x = gaussian()
    x.columns = ['a "b"', "select", "=x\n--", "é%"]
    x["row"] = np.resize(AWKWARD, len(x))
    return y.map(dict(zip("abc", AWKWARD, strict=True))), x


@pytest.mark.parametrize("model", [LDA, QDA])
def test_names_and_labels_stay_text(model, tmp_path):
    y, x = awkward()
    res = model(y, x).fit()
    expected = by_predict(res, x)
    check_agreement(in_python(res, x, tmp_path), expected, "Python")
    for dialect, connect in ENGINES.items():
        check_agreement(in_database(res, x, tmp_path, dialect, connect()), expected, dialect)
    res.export(tmp_path / "score.xlsx")
    book = openpyxl.load_workbook(tmp_path / "score.xlsx")
    assert [cell.value for cell in book["Calculator"][1]][:5] == list(x)
    assert {cell.data_type for cell in book["Calculator"][1]} == {"s"}
    assert "f" not in {cell.data_type for row in book["Coefficients"] for cell in row}


def test_a_prior_of_zero_and_a_model_without_posteriors(tmp_path):
    y, x = gaussian()
    with quiet():
        res = LDA(y, x, prior=[0, 0.5, 0.5]).fit()
    check_agreement(in_python(res, x, tmp_path), by_predict(res, x), "a prior of 0")
    res = LeastSquaresClassifier(y, x).fit()
    found = in_python(res, x, tmp_path)
    close(found[["score_a", "score_b", "score_c"]].astype(float), res.predict(x, "scores"))


def test_the_python_file_is_typed_and_holds_no_row(tmp_path):
    y, x = awkward()
    LDA(y, x).fit().export(tmp_path / "score.py", keep=["id"])
    text = (tmp_path / "score.py").read_text()
    assert not [
        cell for cell in x.iloc[:, :4].to_numpy().ravel() if f"{abs(cell):.6f}"[:-1] in text
    ]
    assert runpy.run_path(tmp_path / "score.py")["predict"]({"id": 7})["predicted"] is None
    command = [sys.executable, "-m", "mypy", "--strict", "score.py"]
    assert not subprocess.run(command, cwd=tmp_path).returncode


@pytest.mark.parametrize(
    ("formula", "name", "options", "words"),
    [
        ("x1.clip(0, 1)", "s.py", {}, r"x1.clip\(0, 1\) cannot be exported"),
        ("I(x1 %% 0.1)", "s.sql", {"dialect": "postgres"}, "PostgreSQL has no exact %%"),
        ("I(x1 %% 0.1)", "s.xlsx", {}, "Excel has no exact %%"),
        ("x1 + X1", "s.sql", {}, "cannot tell the columns"),
        ("x1", "s.sql", {"keep": ["predicted"]}, "of its own"),
        ("x1", "s.py", {"table": "t"}, "is for a .sql file"),
        ("x1", "s.csv", {}, "cannot be exported as .csv"),
    ],
)
def test_a_refusal_leaves_the_old_file(formula, name, options, words, tmp_path):
    y, x = gaussian()
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=words):
        LDA.from_formula(f"y ~ {formula}", x.assign(y=y, X1=x["x2"])).fit().export(
            tmp_path / name, **options
        )
    assert (tmp_path / name).read_text() == "old"


def test_a_wide_model_runs_or_is_refused(tmp_path):
    y, x = gaussian(p=1700)
    res = LDA(y, x).fit(shrinkage=0.5)
    found = in_database(res, x[:3], tmp_path, "sqlite", sqlite3.connect(":memory:"))
    check_agreement(found, by_predict(res, x[:3]), "wide")
    with pytest.raises(InputError, match="PostgreSQL holds 1,600"):
        res.export(tmp_path / "wide.sql", dialect="postgres")


@pytest.mark.parametrize("dialect", ENGINES)
def test_a_scorer_leaves_the_users_table_and_transaction_alone(dialect):
    connection = ENGINES[dialect]()
    connection.execute("CREATE TABLE t (id INTEGER, x DOUBLE)")
    connection.execute("BEGIN")
    connection.execute("INSERT INTO t VALUES (1, 9)")
    rows = pd.DataFrame({"x": [0.1, None, 0.3]}, list("pqr"))
    query = "SELECT id, x AS p_yes FROM t WHERE x > 0 ORDER BY x DESC"
    assert parity.sql_scorer(query, connection, "t", "id")(rows).equals(
        rows.set_axis(["p_yes"], axis=1)
    )
    assert connection.execute("SELECT * FROM t").fetchall() == [(1, 9)]
    connection.execute("ROLLBACK")
    assert not connection.execute("SELECT * FROM t").fetchall()
    with pytest.raises(InputError, match="repeats"):
        parity.sql_scorer("SELECT 1 AS id, x FROM t", connection, "t", "id")(rows)


@pytest.mark.r
@pytest.mark.parametrize("name", ["score.sql", "score.py"])
def test_the_command_line_audits_an_export_and_fails_an_edited_one(
    name, iris, tmp_path, monkeypatch
):
    model = str(files("ldastats.parity") / "data" / "iris_lda.rds")
    monkeypatch.chdir(tmp_path)
    iris.to_csv("iris.csv", index=False)
    assert main(["import", model, "--save", "model.json"]) == 0
    assert main(["export", "model.json", "--out", name, "--keep", "id"]) == 0
    audit = ["audit", "iris.csv", "--scorer", name, "--r-model", model, "--out", "audit"]
    assert main(audit) == (2 if name.endswith("py") else 0)
    assert main([*audit, "--trusted"]) == 0
    (tmp_path / name).write_text(re.sub(r"<= 1e\+30\d", "<= 50", (tmp_path / name).read_text()))
    assert main([*audit, "--trusted"]) == 1


def test_whole_numbers_are_integers_and_only_one_select_is_run():
    connection = sqlite3.connect(":memory:")
    for condition in ("id > 100", "id < 100000"):  # neither may hide behind the audit's own ids
        filtered = parity.sql_scorer(
            f"SELECT id, k FROM t WHERE {condition}", connection, "t", "id"
        )
        assert filtered(pd.DataFrame({"k": [1, 2]}))["k"].isna().sum() == 1
    halved = parity.sql_scorer("SELECT k / 2 AS half /* ; */ FROM t;", connection, "t")
    assert halved(pd.DataFrame({"k": [3.0, None]}))["half"][0] == 1
    with pytest.raises(InputError, match="one SELECT"):
        parity.sql_scorer("SELECT ';' FROM t; COMMIT", connection, "t")

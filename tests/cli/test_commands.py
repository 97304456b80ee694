import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import ldastats
from ldastats import LDA
from ldastats.exceptions import DataWarning
from tests.support import close, textbook_params, with_factors


def test_help_imports_nothing_slow():
    code = (
        "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules)); import "
        "ldastats.cli as c; c.main(['--help'])"
    )
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "examples:" in out and out.endswith("False\n")


def test_fit_gives_the_librarys_numbers(run):
    status, out, err = run(
        "fit d.csv --response y --predictors x1 x2 --prior c=0.5 a=0.25 b=0.25 --format json"
    )
    data, table = with_factors(), json.loads(out)["tables"]["Log-odds of c against a"]
    close(
        [row[0] for row in table["data"]],
        textbook_params(data["y"], data[["x1", "x2"]], [1, 1, 2])[:, 1],
    )
    assert (status, err) == (0, "")


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--model qda --shrinkage auto", "Quadratic"),
        ("--model logit --baseline b --kfold 3", "3-fold confusion"),
        ("--model least-squares --format latex", r"\begin{tabular}"),
        ("--stepwise both --format html", "<caption>Steps"),
        ("--full --cov-type jackknife --format csv", "Structure matrix"),
        ("--method t --nu 4 --exclude f flag", "nu=4"),
    ],
)
def test_fit_offers_the_library(run, flags, expected):
    status, out, _ = run(f"fit d.csv --response y {flags}")
    assert status == 0 and expected in out


@pytest.mark.parametrize("name", ["d.csv", "d.parquet"])
@pytest.mark.parametrize("flags", ["", "--model qda", "--cov-type jackknife"])
def test_streaming_changes_nothing(run, name, flags):
    line = f"fit {name} --formula y~x1*f+log(size) {flags}"
    assert run(f"{line} --chunk-rows 20") == run(line)


def test_save_and_predict_from_standard_input(run, monkeypatch):
    data = with_factors().assign(y=lambda d: "=" + d["y"])
    data.to_csv("d.csv", index=False)
    assert run("fit d.csv --formula y~x1+f --save m.json --out s.html")[:2] == (0, "")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"id;f;x1\n7;u;0,5\n8;w;\n")))
    status, out, err = run("predict m.json - --keep id")
    table = pd.read_csv(io.StringIO(out))
    expected = LDA.from_formula("y ~ x1 + f", data).fit().predict({"x1": 0.5, "f": "u"})
    close(table.iloc[:1, 2:], expected)
    assert (
        table["predicted"][0] == "'" + expected.idxmax(axis=1)[0] and table.iloc[1, 1:].isna().all()
    )
    assert status == 0 and "1 row with a missing value" in err
    records = json.loads(run("predict m.json d.csv --which class --format json --cost =a =b 9")[1])
    assert [r["predicted"] for r in records] == ldastats.load("m.json").predict(
        data, "class", costs={("=a", "=b"): 9}
    ).tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit none.csv --response y", "no file none.csv"),
        ("fit d.csv", "--response"),
        ("fit d.csv --response Y", "no column 'Y'"),
        ("fit d.csv --response x1", "continuous"),
        ("fit d.csv --response y --prior a=x", "--prior needs a number"),
        ("fit d.csv --response y --pooling 0.5", "--pooling does not apply"),
        ("fit d.csv --response y --sheet 1", "--sheet does not apply"),
        ("fit d.csv --response y --save d.csv", "overwritten"),
        ("fit d.csv --response y --out none/s.txt", "No such file"),
        ("fit d.csv --response y --encoding klingon", "klingon"),
        ("fit d.csv --response y --model logit --chunk-rows 9", "every row"),
        ("fit d.csv --respons y", "unrecognized"),
        ("fit --example rose", "'iris'"),
        ("predict d.csv d.parquet", "not an ldastats model"),
    ],
)
def test_bad_input_is_one_message_and_status_2(run, line, message):
    status, out, err = run(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("name", "flags", "rows"),
    [
        ("raisin_semicolon_decimal_comma.csv", "Class", 900),
        ("iris_semicolon_japanese_na.csv", "Species --exclude set1", 148),
        ("alcools.xlsx", "TYPE --sheet Feuil1", 52),
        ("discrim.sav", "JOB --exclude JID", 244),
        ("iris_value_labels.sav", "Species", 150),
        ("iris.dta", "Species", 150),
        ("fish.sas7bdat", "Species", 158),
        ("Jussac.txt", "Type --exclude no Iden", 43),
    ],
)
def test_real_files_fit(run, reference, name, flags, rows):
    status, out, err = run(f"fit --format json --response {flags} --", reference / "files" / name)
    assert status == 0, err
    assert json.loads(out)["facts"]["No. Observations"] == rows


def test_real_files_traps_are_named(run, reference):
    for name, response, message in [
        ("alcools.xlsx", "TYPE", "'Feuil1', 'Feuil2': choose one with --sheet"),
        ("discrim.sav", "JOB", "'JID' looks like an id"),
        ("Jussac.txt", "Type", "'no' looks like an id"),
    ]:
        assert message in run(f"fit --response {response}", reference / "files" / name)[2]
    fits = [
        run("fit --response Class", reference / name)
        for name in ("data/raisin.csv", "files/raisin_semicolon_decimal_comma.csv")
    ]
    assert fits[0] == fits[1]


def write(classes, header="x,z,y", edit=lambda lines: lines):
    """A small file whose classes come in runs of 12 rows."""
    x = with_factors()[["x1", "x2"]].round(3).to_numpy()
    labels = [label for label in classes for _ in range(12)]
    lines = [f"{a},{b},{label}" for (a, b), label in zip(x, labels, strict=False)]
    Path("e.csv").write_text("\n".join([header, *edit(lines), ""]))


@pytest.mark.parametrize("stream", ["", "--chunk-rows 5"])
@pytest.mark.parametrize(
    ("spelt", "classes", "is_ambiguous"),
    [
        (["10", "2", "2.0"], [2, 10], False),
        (["0.5", "1.50"], [0.5, 1.5], False),
        (["+1", "-1"], [-1, 1], False),
        (["TRUE", "FALSE"], [False, True], False),
        (["01", "02"], ["01", "02"], False),
        (["1", "2", "x"], ["1", "2", "x"], False),
        (["TRUE", "FALSE", "maybe"], ["FALSE", "TRUE", "maybe"], False),
        (["1", "2", "01"], ["01", "1", "2"], True),
        (["1.1", "1.2", "1.10"], ["1.1", "1.10", "1.2"], True),
    ],
)
def test_labels_become_numbers_only_if_nothing_is_lost(run, stream, spelt, classes, is_ambiguous):
    write(spelt)
    status, _, err = run(f"fit e.csv --response y --save m.json {stream}")
    assert status == 2 * is_ambiguous and ("--categorical" in err) == is_ambiguous
    if is_ambiguous:
        assert run(f"fit e.csv --response y --categorical y --save m.json {stream}")[0] == 0
    assert list(map(repr, ldastats.load("m.json").classes.tolist())) == list(map(repr, classes))


def test_na_can_be_a_label(run):
    write(["NA", "EU", "AS"])
    assert "--not-na NA" in run("fit e.csv --response y")[2]
    assert run("fit e.csv --response y --not-na NA --save m.json")[0] == 0
    assert ldastats.load("m.json").counts.to_dict() == {"AS": 12, "EU": 12, "NA": 12}


def test_predict_reads_as_the_fit_did_and_copies_cells_as_they_are(run):
    data = with_factors()[["y", "x1", "f"]]
    data["f"] = data["f"].astype(str).map({"u": "NA", "v": "1.1", "w": "1.10"})
    data["id"] = [f"{at:04}" for at in range(len(data))]
    data.loc[data.index[0], "x1"] = -999
    data.to_csv("e.csv", index=False)
    data.to_parquet("e.parquet")
    run("fit e.csv --response y --exclude id --categorical f --not-na NA --na -999 --save m.json")
    with pytest.warns(DataWarning, match="kept as it is"):
        expected = LDA.from_formula("y ~ x1 + factor(f)", data[1:]).fit().predict()
    for name in ("e.csv", "e.parquet"):
        out = run(f"predict m.json {name} --keep id")[1]
        table = pd.read_csv(io.StringIO(out), dtype={"id": str})
        assert table["id"].tolist() == data["id"].tolist() and table.iloc[0, 1:].isna().all()
        close(table.iloc[1:, 2:], expected)


@pytest.mark.parametrize(
    ("header", "edit", "message"),
    [
        ("x,z,y", lambda rows: [*rows, "9,9,Total"], "'Total' has only one row"),
        (
            "x,z,y",
            lambda rows: [rows[0], '1,2,"a', *rows[1:4], '3,4,a"', *rows[4:]],
            "line 3 makes one cell of the next 4 lines",
        ),
        (
            "x,z,y,remark",
            lambda rows: [row + ("," if at % 12 else ",odd") for at, row in enumerate(rows)],
            "2 remain. Column 'remark' is missing in 22",
        ),
        (
            "x,z,y,lead",
            lambda rows: [f"{r},{'<LOD' if at % 6 else at / 10}" for at, r in enumerate(rows)],
            "'lead' holds numbers but for '<LOD'",
        ),
        (
            "x,z,y,day",
            lambda rows: [f"{row},2024-05-0{at % 4 + 1}" for at, row in enumerate(rows)],
            "'day' holds dates",
        ),
    ],
)
@pytest.mark.parametrize("stream", ["", "--chunk-rows 24"])
def test_what_is_probably_a_mistake_is_named(run, header, edit, message, stream):
    write("ab", header, edit)
    assert message in run(f"fit e.csv --response y {stream}")[2]


def test_a_remark_over_two_lines_is_no_mistake(run):
    write("ab", "x,z,y,remark", lambda rows: [f'{row},"dry,\nsweet"' for row in rows])
    assert run("fit e.csv --response y --exclude remark")[::2] == (0, "")

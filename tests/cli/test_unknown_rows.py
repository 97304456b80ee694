"""Distances, typicalities and gaps in `predict`, and `fit --classify`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA
from tests.support import close, gaussian

UNKNOWN = [3, 41, 42, 77]


@pytest.fixture
def data(run):
    """The rows of cases.csv. Of those with no class, one has a gap and one is far from all."""
    y, x = gaussian((30, 30, 30), 3)
    rows = pd.DataFrame(x.to_numpy(), columns=["p", "q", "r"])
    rows["y"] = np.repeat(["a", "b", "c"], 30)
    rows["f"] = np.resize(["u", "v"], len(y))
    rows["id"] = [f"{number:03}" for number in rows.index]
    rows.loc[UNKNOWN, "y"] = None
    rows.loc[41, "q"] = np.nan
    rows.loc[42, "p"] += 30
    rows.to_csv("cases.csv", index=False)
    return rows


def read(text, **options):
    return pd.read_csv(io.StringIO(text), dtype={"id": str}, **options)


def check(scored, res, rows, whiches, **options):
    for which in whiches:
        close(scored.filter(regex=f"^{which}_"), res.predict(rows, which, **options), 1e-9)


@pytest.mark.parametrize(("name", "model"), [("lda", LDA), ("qda", QDA)])
@pytest.mark.parametrize("streaming", ["", "--chunk-rows 7"])
def test_rows_with_no_class_are_classified_in_the_same_run(run, data, name, model, streaming):
    status, out, err = run(
        f"fit cases.csv --response y --exclude id f --model {name} --missing marginalize "
        f"--classify out.csv --keep id --min-typicality 0.001 {streaming}"
    )
    assert status == 0, err
    assert "Left 4 rows with no class out of the fit" in out
    assert "Scored 1 row from only some of the measurements" in err
    scored = read(Path("out.csv").read_text()).set_axis(UNKNOWN)
    assert scored["id"].tolist() == ["003", "041", "042", "077"]
    assert scored["line"].tolist() == [row + 2 for row in UNKNOWN]
    assert scored["used"].tolist() == ["p; q; r", "p; r", "p; q; r", "p; q; r"]
    assert scored["predicted"].isna().tolist() == [False, False, True, False]
    for rows, predictors in (([3, 42, 77], "p + q + r"), ([41], "p + r")):
        res = model.from_formula(f"y ~ {predictors}", data.drop(UNKNOWN)).fit()
        check(scored.loc[rows], res, data.loc[rows], ("posterior", "distance", "typicality"))


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("cases.parquet", ""),
        ("cases.xlsx", ""),
        ("marked.csv", "--na ?"),
        ("turned.csv", "--transpose"),
    ],
)
def test_any_file_and_numeric_classes(run, data, name, flags):
    data = data.drop(columns=["id", "f"]).fillna({"q": 0})
    data["y"] = data["y"].map({"a": 10, "b": 2, "c": 7}).astype("Int64")
    data.to_parquet("cases.parquet")
    data.to_excel("cases.xlsx", index=False)
    data.to_csv("marked.csv", index=False, na_rep="?")
    data.rename("case {}".format).astype(object).T.to_csv("turned.csv")
    status, _, err = run(f"fit {name} --response y --missing raise --classify out.json {flags}")
    assert status == 0, err
    scored = pd.DataFrame(json.loads(Path("out.json").read_text()))
    res = LDA.from_formula("y ~ .", data.drop(UNKNOWN)).fit()
    check(scored, res, data.loc[UNKNOWN], ("posterior", "typicality"))
    assert scored["predicted"].tolist() == res.predict(data.loc[UNKNOWN], "class").tolist()
    assert scored.columns[0] in ("line", "row", "column")


@pytest.mark.parametrize(
    ("flags", "kinds", "warning"),
    [
        ("--shrinkage 0.2", ["posterior", "distance", "rank"], "does not hold after shrinkage"),
        ("--stepwise both", ["posterior", "distance", "rank"], "were selected on the same rows"),
        ("--model logit", ["posterior"], "1 row with a missing value got no prediction.\n"),
        ("--model least-squares", ["score"], "got no prediction.\n"),
        ("--which canonical", ["canonical"], "--missing marginalize scores a row"),
    ],
)
def test_the_columns_are_those_that_the_model_has(run, data, flags, kinds, warning):
    line = f"fit cases.csv --response y --exclude id --classify - --out s.txt {flags}"
    status, out, err = run(line)
    assert status == 0, err
    assert list(dict.fromkeys(name.split("_")[0] for name in read(out).columns[2:])) == kinds
    assert warning in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("cases.csv --keep id", "--keep is for the rows that --classify scores"),
        ("cases.csv --missing marginalize", "--missing marginalize is for the rows"),
        ("cases.csv --classify cases.csv", "named twice"),
        ("cases.csv --classify out.csv --out out.csv", "named twice"),
        ("cases.csv --classify -", "cannot share standard output"),
        ("cases.csv --classify out.pdf", "cannot write a .pdf file"),
        ("cases.csv --classify out.csv --which distance,typical", "invalid choice: 'typical'"),
        ("cases.csv --classify out.csv --pca 2 --min-typicality 0.001", "after PCA"),
        ("cases.csv --classify out.csv --pca 2 --missing marginalize", "after PCA"),
        ("known.csv --classify out.csv", "known.csv has none"),
        ("--example iris --classify out.csv", "not for --example"),
    ],
)
def test_mistakes_leave_the_old_file(run, data, flags, message):
    data.dropna().to_csv("known.csv", index=False)
    Path("out.csv").write_text("old")
    status, _, err = run(f"fit {flags} --response y --exclude id")
    assert status == 2
    assert message in err
    assert Path("out.csv").read_text() == "old"


@pytest.fixture
def saved(data):
    res = LDA.from_formula("y ~ p + q + r", data.drop(UNKNOWN)).fit()
    res.save("m.json")
    return res


def test_predict_gives_distances_and_abstains_on_typicality(run, data, saved):
    status, out, _ = run("predict m.json cases.csv --which distance,typicality")
    assert status == 0
    assert read(out).shape == (90, 7)
    check(read(out), saved, data, ("distance", "typicality"))
    scored = read(run("predict m.json cases.csv --min-typicality 0.1")[1])
    check(scored, saved, data, ("posterior", "typicality", "rank_typicality"))
    is_typical = scored.filter(like="rank_typicality").max(axis=1) >= 0.1
    assert scored["predicted"].notna().equals(is_typical)


def test_predict_scores_a_file_that_lacks_a_column(run, data, saved):
    rows = data.drop(UNKNOWN)
    refit = LDA.from_formula("y ~ p + r", rows).fit()
    Path("few.csv").write_text("id,Q,p,r\n001,5,0.5,1\n002,5,,\n")
    status, _, err = run("predict m.json few.csv --missing marginalize")
    assert status == 2 and "no column 'q', but have 'Q'" in err
    Path("empty.csv").write_text("id,Q,p,r,q\n001,5,0.5,1,\n002,5,,,\n")
    with_empty_column = run("predict m.json empty.csv --missing marginalize")[1]
    Path("few.csv").write_text("id,p,r\n001,0.5,1\n002,,\n")
    assert run("predict m.json few.csv")[0] == 2
    status, out, err = run("predict m.json few.csv --missing marginalize")
    assert status == 0 and out == with_empty_column
    check(read(out), refit, pd.DataFrame({"p": [0.5, None], "r": [1, None]}), ["posterior"])
    assert read(out)["used"].fillna("").tolist() == ["p; r", ""]
    for warning in ("has no 'q'", "1 row had no usable measurement"):
        assert warning in err


def test_a_slip_beside_a_gap_is_not_taken_for_another_gap(run, saved):
    Path("slip.csv").write_text("p,q,r\n1,2,3\n,1.o,3\n")
    status, _, err = run("predict m.json slip.csv --missing marginalize")
    assert status == 2
    assert "'q' looks numeric, but line 3 holds '1.o'" in err


def test_a_file_with_no_header_needs_every_column(run, data):
    data[["y", "p", "q", "r"]].to_csv("bare.csv", index=False, header=False)
    data[["y", "p", "r"]].to_csv("short.csv", index=False, header=False)
    assert run("fit bare.csv --no-header --response V1 --save m.json")[0] == 0
    status, _, err = run("predict m.json short.csv --no-header --missing marginalize")
    assert status == 2
    assert "V4" in err


def test_positive_names_the_class_of_a_threshold(run, data):
    two = data.dropna().query("y != 'c'").assign(y=lambda rows: (rows["y"] == "b") * 1)
    res = LDA.from_formula("y ~ p", two).fit(baseline=1)
    res.save("m.json")
    posterior = res.predict(data)
    _, out, err = run("predict m.json cases.csv --threshold 0.2")
    assert not err
    assert read(out)["predicted"].eq(0).equals(posterior[0] > 0.2)
    _, out, err = run("predict m.json cases.csv --threshold 0.2 --positive 1")
    assert not err
    assert read(out)["predicted"].eq(1).equals(posterior[1] > 0.2)

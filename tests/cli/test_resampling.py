"""Groups, PCA, tuning and resampling from the command line give the library's results."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import LDA, QDA
from tests.resampling.test_groups import subjects
from tests.support import close, quiet

Y, X, SUBJECT = subjects(0, nested=True, count=15, p=5)


@pytest.fixture
def tables(run):
    X.assign(y=Y, subject=SUBJECT).to_csv("s.csv", index=False)

    def call(flags):
        status, out, err = run(f"fit s.csv --response y --groups subject --format json {flags}")
        assert status == 0, err
        return {title: table["data"] for title, table in json.loads(out)["tables"].items()}

    return call


def test_every_kind_of_resampling_takes_the_groups_and_the_seed(tables):
    shown = tables("--pca 3 --kfold 5 --repeats 2 --permutations 19 --bootstrap 20 --seed 4")
    res = LDA(Y, X, groups=SUBJECT).fit(pca=3)
    with quiet():
        parts = (
            res.kfold(5, repeats=2, seed=4),
            res.permutation_test(19, seed=4),
            res.bootstrap(20, seed=4),
        )
    expected = res.summary().combined_with(*(part.summary() for part in parts))
    assert list(shown) == [table.title for table in expected.tables[1:]]
    for title, data in shown.items():
        close(np.array(data, float), expected.frames[title], 1e-9)


@pytest.mark.parametrize(
    ("flags", "kind", "options"),
    [
        ("--pca cv --pca-scale --seed 2", LDA, {"pca": "cv", "pca_scale": True, "seed": 2}),
        ("--pca 2:4 --model qda --jobs 1", QDA, {"pca": [2, 3, 4]}),
        ("--shrinkage 0.1,1 --pca 0.9", LDA, {"shrinkage": [0.1, 1], "pca": 0.9}),
    ],
)
def test_tuning(tables, flags, kind, options):
    shown = tables(f"{flags} --tuning-plot t.png --save m.json")
    close(shown["Tuning"], kind(Y, X, groups=SUBJECT).fit(**options).tuning, 1e-9)
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")


def test_a_model_of_groups_scores_a_file_without_them(tables, run):
    tables("--pca 2 --save m.json")
    X.to_csv("new.csv", index=False)
    assert run("predict m.json new.csv --out p.csv")[0] == 0
    close(pd.read_csv("p.csv").iloc[:, 1:], LDA(Y, X).fit(pca=2).predict(), 1e-9)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--groups F", "'f'"),
        ("--groups f --kfold 4", "--kfold 4 is more than the 3 groups of 'f'"),
        ("--groups f --chunk-rows 10", "--groups needs every row"),
        ("--pca cv --chunk-rows 10", "--pca cv needs every row"),
        ("--pca 0,95", "decimal comma"),
        ("--pca many", "--pca cannot be 'many'"),
        ("--pca 2 --model logit", "--pca does not apply"),
        ("--pca-scale", "--pca-scale applies only with --pca"),
        ("--jobs 2", "--jobs shares"),
        ("--kfold 5 --jobs 0", "--jobs must be"),
        ("--repeats 0", "--repeats must be"),
        ("--permutations 0", "--permutations must be"),
        ("--bootstrap 0", "--bootstrap must be"),
        ("--tuning-plot t.png", "--tuning-plot draws"),
        ("--pca cv --tuning-plot t.gif", ".png, .svg or .pdf"),
    ],
)
def test_mistakes_are_named_as_flags(run, flags, message):
    status, _, err = run(f"fit d.csv --response y {flags}")
    assert status == 2
    assert message in err


def test_the_options_of_selection(tables, run):
    shown = tables("--stepwise both --f-enter 0.5 --include x3 --max-steps 1 --whole-factors")
    with quiet():
        expected = LDA(Y, X).stepwise(f_enter=0.5, include=["x3"], max_steps=1).history
    assert [step[1] for step in shown["Steps"]] == expected["predictor"].tolist() != []
    assert "Add --stepwise" in run("fit s.csv --response y --f-enter 4")[2]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--predictors x1 f --groups f", "'f' is the column of --groups"),
        ("--pca 4:1", "--pca 4:1 runs backwards"),
    ],
)
def test_a_slip_in_the_flags_is_named(run, flags, message):
    status, _, err = run(f"fit d.csv --response y {flags}")
    assert status == 2
    assert message in err

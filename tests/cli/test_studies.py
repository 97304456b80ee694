"""Held-out rows, the rule in use and cases on the command line, and its reader in Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ldastats
from tests.support import close
from tests.writeup.reading import read

HOLDOUT = "fit --response kind"


def table(output, title):
    """The words of a table and its caption."""
    return " ".join(output.split(f"\n{title}\n")[1].split("\n\n")[0].split())


@pytest.fixture
def parts(run, faults):
    data = pd.read_csv(faults / "holdout.csv")
    data.to_csv("all.csv", index=False)
    for name, rows in data.groupby("part"):
        rows.drop(columns="part").to_csv(f"{name}.csv", index=False)
    return data


def test_rows_are_held_out_by_a_column_or_by_a_file(run, parts):
    by_column = run(f"{HOLDOUT} all.csv --test-rows part=test --save m.json")[1]
    assert by_column == run(f"{HOLDOUT} train.csv --test test.csv")[1]
    assert ldastats.load("m.json").nobs == 40
    assert "Accuracy 0.8500 (95% CI" in table(by_column, "New data confusion")


@pytest.mark.parametrize(
    ("flags", "change", "words"),
    [
        ("all.csv --test-rows part=Test", None, "No row has 'Test' in column 'part'"),
        ("all.csv --test-rows prat=test", None, "'prat'"),
        ("train.csv --test train.csv", None, "among the training rows"),
        ("train.csv --test bad.csv", lambda rows: rows.drop(columns="x2"), "'x2'"),
        ("train.csv --test bad.csv", lambda rows: rows.assign(kind="z"), "'z'"),
        ("train.csv --test bad.csv", lambda rows: rows.iloc[:0], "bad.csv"),
    ],
)
def test_bad_held_out_rows_are_named(run, parts, flags, change, words):
    if change:
        change(pd.read_csv("test.csv")).to_csv("bad.csv", index=False)
    status, _, errors = run(f"{HOLDOUT} {flags}")
    assert status == 2
    assert words in errors


def test_an_event_has_its_measures_its_roc_points_and_a_cutoff_that_is_recognised(run, faults):
    line = f"{HOLDOUT} {faults / 'case_control.csv'} --positive case"
    output = run(line)[1]
    assert "sensitivity 0.8333" in table(output, "Leave-one-out measures")
    assert "0.8333 0.9500" in table(output, "Leave-one-out ROC points")
    cutoff = table(output, "Leave-one-out cutoff").split("--threshold ")[1].split()[0]
    for threshold, has_interval in ((cutoff, False), (0.3, True)):
        output = run(f"{line} --threshold {threshold}")[1]
        assert ("CI" in table(output, "Leave-one-out confusion by the rule")) == has_interval


def test_a_case_with_gaps_is_quoted_its_own_accuracy(run, parts):
    data = parts.rename_axis("id").reset_index().drop(columns="part")
    data["id"] = "s" + data["id"].astype(str)
    data.loc[5, ["kind", "x1"]] = np.nan
    data.to_csv("cases.csv", index=False)
    flags = "--exclude id --keep id --classify c.csv --missing marginalize"
    status, _, errors = run(f"{HOLDOUT} cases.csv {flags} --report r.html --case-report c.html")
    assert status == 0, errors
    own = ldastats.LDA.from_formula("kind ~ x2 + x3", data.drop(index=5)).fit().loo().confusion()
    for name in ("r.html", "c.html"):
        text = read(Path(name)).text
        assert "Case s5 had 2 of the 3 measurements" in text
        assert f"in leave-one-out cross-validation was {100 * own.accuracy:.1f}%" in text


def test_a_selection_shows_what_it_left_out_and_classifies_by_rank(run, faults):
    data = pd.read_csv(faults / "case_control.csv")
    data.loc[0, "kind"] = np.nan
    data.to_csv("s.csv", index=False)
    flags = "--stepwise both --full --classify c.csv --min-typicality 0.1"
    status, output, errors = run(f"{HOLDOUT} s.csv {flags}")
    assert status == 0, errors
    assert "x3" in table(output, "Predictors left out")
    assert "rank_typicality_case" in pd.read_csv("c.csv")


def test_strata_are_no_predictor(run, parts):
    status, output, errors = run(f"{HOLDOUT} all.csv --permutations 19 --within part --save m.json")
    assert status == 0, errors
    assert list(ldastats.load("m.json").params.index[1:]) == ["x1", "x2", "x3"]
    assert "within each stratum" in " ".join(output.split())


@pytest.mark.parametrize(
    ("name", "response", "options"),
    [
        ("weight_by.sav", "kind", {}),
        ("refused_99.sav", "kind", {"na": "99"}),
        ("haven_missing.rds", "kind", {}),
        ("merged_classes.xlsx", "kind", {}),
        ("thousands.tsv", "kind", {"thousands": "."}),
    ],
)
def test_read_data_gives_the_command_lines_model(fit, faults, name, response, options):
    flags = " ".join(f"--{key} {value}" for key, value in options.items())
    saved, _ = fit(faults / name, f"--response {response} {flags}")
    data = ldastats.read_data(faults / name, **options)
    res = ldastats.LDA.from_formula(f"{response} ~ .", data).fit()
    assert (res.nobs, list(res.classes)) == (saved.nobs, list(saved.classes))
    close(res.params, saved.params)

"""A remedy is worded as something that can be typed, and works when it is."""

import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from ldastats.cli.parser import build_parser
from ldastats.cli.wording import as_flag
from ldastats.exceptions import Option


@pytest.mark.parametrize(
    ("option", "words"),
    [
        (Option("model", "logit", advice="MultinomialLogit"), "--model logit"),
        (Option("kfold", advice="kfold()"), "--kfold 10"),
        (Option("chunk_rows", 0, advice="rows in memory"), "--chunk-rows 0"),
        (Option("labels", {0: "0", "not known": ""}), "--labels 0=0 'not known='"),
        (Option("labels", {-1: "no", 1: "yes"}), "--labels=-1=no --labels=1=yes"),
        (Option("probe", False), "--no-probe"),
    ],
)
def test_pythons_ways_are_worded_as_flags(option, words):
    assert as_flag(option) == words


@pytest.mark.parametrize("value", ["no answer", "<NA>", "#N/A", "it's", "$x", "-x", "-9", "-1e3"])
def test_a_value_survives_the_shell(value):
    words = shlex.split(f"fit d.csv {as_flag(Option('na', value))}", comments=True)
    assert build_parser(words).parse_args(words).na == [value]


def test_compare_takes_the_flags_that_a_fits_notes_advise(run):
    status, out, err = run("compare --example iris --shrinkage 0.1 --kfold 2 --format json")
    assert status == 0, err
    assert "--shrinkage applies only to 'lda', 'qda'." in json.loads(out)["notes"]
    assert "does not apply" in run("compare --example iris --model logit --shrinkage 0.1")[2]


def remedies_in(notes):
    """Each flag that the notes offer, with its value."""
    text = " ".join(notes)
    assert not re.search(r"MultinomialLogit|\w\(\)|DataFrame|(Use|Consider) [LQ]DA", text)
    return set(re.findall(r"--[a-z-]+ (?:\d+\.\d+|\w+)", text))


def summary_of(run, line, *more):
    status, out, err = run(f"fit --format json {line}", *more)
    assert status == 0, err
    return json.loads(out)


def test_the_advice_for_heavy_tails_can_be_followed(run, faults):
    path = faults / "heavy.csv"
    remedies = remedies_in(summary_of(run, "--response kind", path)["notes"])
    assert remedies >= {"--model logit", "--model qda", "--method t"}
    for remedy in remedies:
        summary_of(run, f"--response kind {remedy}", path)


@pytest.mark.parametrize(
    "flags", ["--stepwise both", "--pca 5", "--shrinkage 0.3", "--model least-squares"]
)
def test_a_streamed_fit_that_cannot_be_validated_has_no_figure(run, flags):
    noise = pd.DataFrame(np.random.default_rng(0).standard_normal((40, 12))).add_prefix("x")
    noise.assign(y=[*"ab"] * 20).to_csv("e.csv", index=False)
    line = f"e.csv --response y {flags} --chunk-rows 15"
    streamed = summary_of(run, line)
    assert confusions(streamed) == ["Training confusion"]
    assert "--chunk-rows 0" in remedies_in(streamed["notes"])
    assert len(confusions(summary_of(run, f"{line} --chunk-rows 0"))) == 2


def confusions(summary):
    return [title for title in summary["tables"] if title.endswith("confusion")]


@pytest.fixture
def rows(faults):
    return pd.read_csv(faults / "rows.csv")


def errors_of(run, data, flags=""):
    data.to_csv("e.csv", index=False)
    return run(f"fit e.csv --response kind {flags}")[2]


@pytest.mark.parametrize("shape", ["wide", "collinear", "small class", "flat in a class"])
def test_each_cure_of_a_singular_class_cures_it(run, rows, shape):
    data = {
        "wide": rows.iloc[[0, 1, 20, 21]],
        "collinear": rows.assign(x4=rows.x1 + rows.x2),
        "small class": rows.iloc[:42],
        "flat in a class": rows.assign(x3=rows.x3.where(rows.kind != "a", 0)),
    }[shape]
    remedies = remedies_in([errors_of(run, data, "--model qda")])
    assert "--shrinkage 0.1" in remedies
    for remedy in remedies:
        summary_of(run, f"e.csv --response kind --model qda {remedy}")
    robust = "--model qda --method t"
    assert "--method moment with --shrinkage 0.1" in errors_of(run, data, robust)
    summary_of(run, f"e.csv --response kind {robust} --method moment --shrinkage 0.1")


def test_the_advice_for_wide_data_can_be_followed(run):
    noise = pd.DataFrame(np.random.default_rng(0).standard_normal((8, 12))).add_prefix("x")
    data = noise.assign(kind=[*"ab"] * 4)
    assert not remedies_in([errors_of(run, data, "--method t")])
    remedies = remedies_in([errors_of(run, data)])
    assert remedies == {"--shrinkage auto", "--pca cv"}
    for remedy in remedies:
        summary_of(run, f"e.csv --response kind {remedy}")


def test_exclude_is_not_ignored_beside_a_formula(run):
    line = "fit --example iris --exclude Sepal.Width --formula"
    assert "Take it out of the formula" in run(line, "Species ~ Sepal.Width + Petal.Width")[2]
    assert run(line, "Species ~ . + log(Sepal.Width)")[0] == 0


def test_a_class_of_one_row_gets_no_advice_that_it_cannot_take(run, faults):
    errors = errors_of(run, pd.read_csv(faults / "heavy.csv").iloc[:41], "--kfold 2")
    assert "no prediction for line 42" in errors
    notes = " ".join(summary_of(run, "e.csv --response kind")["notes"])
    assert "Mardia" in notes
    assert "jackknife" not in notes


def test_a_repeated_header_is_named_by_its_line(run, rows):
    header = pd.DataFrame([rows.columns], columns=rows.columns)
    assert "line 62 holds 'x1'" in errors_of(run, pd.concat([rows, header, rows]))


def test_a_slip_of_case_is_not_taken_for_a_missing_header(run, rows):
    assert "Did you mean 'Kind'" in errors_of(run, rows.set_axis(["Kind", 400, 410, 420], axis=1))


@pytest.mark.parametrize(
    ("labels", "are_slips"),
    [("AA Aa aa", False), ("AaBb Aabb aabb", False), ("NO No no", True), ("AA aa BB", True)],
)
def test_genotypes_are_no_slips_of_case(run, rows, labels, are_slips):
    errors = errors_of(run, rows.assign(gene=labels.split() * 20))
    assert "differ only in case" in errors if are_slips else not errors


def test_a_useless_column_is_named_as_exclude_takes_it(run, rows):
    assert "Leave out 'code' with --exclude" in errors_of(run, rows.assign(code=rows.kind + "x"))
    assert not run("fit e.csv --response kind --exclude code")[0]
    assert "leave it out with --exclude" in errors_of(run, rows.assign(code=np.nan))
    assert not run("fit e.csv --response kind --exclude code")[0]


@pytest.mark.parametrize(
    ("name", "values", "is_id"),
    [
        ("year", [*range(2000, 2020)] * 3, False),
        ("dose", [*range(0, 100, 5)] * 3, False),
        ("plant", [*range(1, 21)] * 3, True),
        ("subject_id", np.random.default_rng(0).permutation(60) // 4, True),
        ("party_id", [1, 2, 3, 4, 5, 6] * 10, False),
    ],
)
def test_only_an_id_needs_excluding(run, rows, name, values, is_id):
    errors = errors_of(run, rows.assign(**{name: values}))
    assert "looks like an id" in errors if is_id else not errors

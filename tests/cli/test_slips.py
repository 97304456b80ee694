"""Ids, totals and doubtful labels in a file are refused, and each remedy works as it is typed."""

import shlex

import numpy as np
import pandas as pd
import pytest

from tests.support import close

CLEAN_SVD = [8.3808, 4.9230]


@pytest.fixture
def refusal(run):
    def call(path, flags="--response kind", *more):
        status, _, err = run(f"fit {flags}", *more, "--", path)
        assert status != 0
        return " ".join(err.split())

    return call


@pytest.fixture
def clean(faults, run):
    return pd.read_csv(faults / "rising_id.csv").drop(columns="id")


@pytest.mark.parametrize("flags", ["--response kind", "--formula kind~."])
@pytest.mark.parametrize("reading", ["", "--chunk-rows 7"])
def test_an_id_must_be_named_or_excluded(refusal, fit, faults, flags, reading):
    path = faults / "rising_id.csv"
    flags = f"{flags} {reading}"
    message = refusal(path, flags)
    assert all(words in message for words in ("'id' looks like an id", "--exclude", "--numeric"))
    close(fit(path, f"{flags} --exclude id")[0].svd, CLEAN_SVD, 1e-4)
    assert "id" in fit(path, f"{flags} --numeric id")[0].params.index


def test_a_listed_id_is_named(fit, faults):
    results, _ = fit(faults / "rising_id.csv", "--response kind --predictors x1 id")
    assert results.model.exog_names == ["x1", "id"]


@pytest.mark.parametrize("flags", ["--response kind", "--response kind --chunk-rows 7"])
def test_a_row_of_totals(refusal, fit, faults, flags):
    path = faults / "total_row.csv"
    message = refusal(path, flags)
    assert "line 62, of class 'Total', are the sum" in message and "--na Total" in message
    close(fit(path, f"{flags} --na Total")[0].svd, CLEAN_SVD, 1e-4)
    assert "--no-check-totals" in message
    assert fit(path, f"{flags} --no-check-totals --include-rows")[0].nobs == 61


def test_a_real_class_of_one_row_fits(fit, clean):
    clean.loc[60] = ["d", 9.1, -3.3, 4.0]
    clean.to_csv("lone.csv", index=False)
    results, notes = fit("lone.csv", "--response kind --include-rows")
    assert results.counts["d"] == 1 and "only one row" in notes


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("kind", ["NO", "No", "no"]),
        ("kind", [*range(22), *[22] * 38]),
        ("f", ["u", "v", "V"]),
        ("f", ["2020-01-01", "2020-01-02", "2020-02-01"]),
        ("f", [*["<LOD"] * 4, "0.2", "0.4"]),
    ],
)
def test_doubtful_labels_must_be_declared(refusal, fit, clean, column, values):
    clean.assign(**{column: np.resize(values, 60)}).to_csv("labels.csv", index=False)
    assert "--categorical" in refusal("labels.csv")
    results, _ = fit("labels.csv", f"--response kind --categorical {column} --include-rows")
    levels = len(results.counts) if column == "kind" else len(results.model.exog_names) - 2
    assert levels == len(set(values))


@pytest.mark.parametrize(
    ("column", "values", "rows"),
    [("kind", ["a", "b", "\u200b"], 40), ("f", [*["<LOD"] * 4, "0.2", "0.4"], 20)],
)
def test_marking_cells_as_missing(refusal, fit, clean, column, values, rows):
    clean.assign(**{column: np.resize(values, 60)}).to_csv("marks.csv", index=False)
    typed = refusal("marks.csv").split("as missing with ")[1].split(". If")[0]
    assert fit("marks.csv", "--response kind", *shlex.split(typed))[0].nobs == rows


def test_a_first_row_of_data_is_not_taken_for_the_header(refusal, fit, clean):
    clean.to_csv("bare.csv", index=False, header=False)
    assert "--no-header" in refusal("bare.csv", "--response a")
    close(fit("bare.csv", "--no-header --response V1")[0].svd, CLEAN_SVD, 1e-4)

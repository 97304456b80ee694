"""A row of totals or means is refused, and a real row is not."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from ldastats import LDA
from ldastats.exceptions import InputError
from ldastats.sklearn import LDAClassifier
from tests.support import close

WITH_TOTAL = pd.read_csv(Path(__file__).parents[1] / "faults" / "total_row.csv")
CLEAN = WITH_TOTAL[:60]
X = CLEAN.drop(columns="kind")
MIXED = CLEAN.sample(frac=1, random_state=0)


def row(label, values):
    return pd.DataFrame([{"kind": label, **values}])


def stacked(*parts):
    return pd.concat(parts, ignore_index=True)


def by_class(data, how, label):
    """Each class, and then its summary."""
    summaries = data.groupby("kind").agg(how)
    pairs = [(rows, row(label(k), summaries.loc[k])) for k, rows in data.groupby("kind")]
    return stacked(*(part for pair in pairs for part in pair))


def with_gaps():
    data = CLEAN.mask(np.eye(60, 4, dtype=bool))
    return stacked(data, row("Total", data[X.columns].sum()))


RATINGS = CLEAN.assign(**(X.rank() // 13 + 1))
TABLES = {
    "own class": WITH_TOTAL,
    "existing class": stacked(MIXED, row("a", X.sum())),
    "on top": stacked(row("All", X.sum()), CLEAN),
    "rounded": stacked(CLEAN, row("Total", X.sum().round())),
    "of unrounded cells": stacked(CLEAN.round(1), row("Total", X.sum().round(1))),
    "whole numbers": stacked(RATINGS, row("c", RATINGS[X.columns].sum())),
    "one column": WITH_TOTAL[["kind", "x1"]],
    "gaps": with_gaps(),
    "mean": stacked(CLEAN, row("Mean", X.mean().round(2))),
    "mean in an existing class": stacked(CLEAN, row("c", X.mean())),
    "sums and means": stacked(CLEAN, row("Total", {**X.sum(), "x3": X["x3"].mean()})),
    "several summaries": stacked(CLEAN, *(row(how, X.agg(how)) for how in ("std", "sum", "max"))),
    "subtotals": by_class(CLEAN, "sum", lambda label: "Subtotal"),
    "subtotals in their class": by_class(CLEAN, "sum", str),
    "subtotals of ratings": by_class(RATINGS, "sum", "{} total".format),
    "class means": by_class(CLEAN, "mean", str),
    "class means at the foot": stacked(MIXED, CLEAN.groupby("kind", as_index=False).mean()),
    "subtotals of pages": stacked(MIXED[:25], row("Page", MIXED[:25][X.columns].sum()), MIXED[25:]),
}


def in_chunks(data, size):
    parts = (data[start : start + size] for start in range(0, len(data), size))
    return LDA.from_chunks(((part["kind"], part.iloc[:, 1:]) for part in parts), missing="drop")


@pytest.mark.parametrize("name", TABLES)
def test_totals_are_refused_however_they_are_read(name):
    data = TABLES[name]
    messages = set()
    for read in (
        lambda: LDA.from_formula("kind ~ .", data),
        lambda: LDA(data["kind"].to_numpy(), data.iloc[:, 1:].to_numpy(), missing="drop"),
        lambda: in_chunks(data, 7),
    ):
        with pytest.raises(InputError, match="totals or means") as caught:
            read()
        messages.add(str(caught.value))
    assert len(messages) == 1


def test_the_row_is_named_and_deleting_it_works():
    for data in (WITH_TOTAL, dd.from_pandas(WITH_TOTAL, npartitions=4)):
        with pytest.raises(InputError, match=r"row 61 .* 'Total', are the sum") as caught:
            LDA.from_formula("kind ~ x1 + x2 + I(x3^2)", data)
        assert caught.value.row == 60
    fit = LDA.from_formula("kind ~ .", WITH_TOTAL, subset=WITH_TOTAL["kind"] != "Total").fit()
    close(fit.svd, [8.3808, 4.9230], 1e-4)


def test_a_real_case_can_be_kept():
    y, x = WITH_TOTAL["kind"], WITH_TOTAL[X.columns]
    with pytest.raises(InputError, match="check_totals=False"):
        LDA(y, x)
    for fit in (
        LDA(y, x, check_totals=False).fit(),
        LDA.from_formula("kind ~ .", WITH_TOTAL, check_totals=False).fit(),
        LDA.from_formula("kind ~ .", dd.from_pandas(WITH_TOTAL, 3), check_totals=False).fit(),
        LDA.from_chunks([(y, x)], check_totals=False).fit(),
        LDAClassifier(check_totals=False).fit(x, y).results_,
    ):
        close(fit.means, x.groupby(y).mean())


def test_truth_values_do_not_hide_a_total():
    flags = {f"flag{step}": np.arange(61) % step == 0 for step in range(2, 9)}
    with pytest.raises(InputError, match="totals or means"):
        LDA(WITH_TOTAL["kind"], pd.DataFrame(flags).join(WITH_TOTAL[X.columns]))


def test_a_total_with_no_class_is_dropped_and_counted():
    fit = LDA.from_formula("kind ~ .", stacked(CLEAN, row(None, X.sum()))).fit()
    assert fit.n_dropped == 1
    close(fit.svd, [8.3808, 4.9230], 1e-4)


@pytest.mark.parametrize(("label", "how"), [(0, np.sum), (3, np.sum), (3, np.mean)])
def test_long_data(label, how):
    x = np.random.default_rng(0).standard_normal((30_000, 3))
    y, x = np.append(np.arange(30_000) % 3, label), np.vstack([x, how(x, axis=0)])
    with pytest.raises(InputError, match="row 30001 "):
        LDA(y, x)
    for cut in (100, 25_000):
        with pytest.raises(InputError, match="row 30001 "):
            LDA.from_chunks([(y[:cut], x[:cut]), (y[cut:], x[cut:])])


@pytest.mark.parametrize("values", [(1.5, 0.5, 0.3), (140.2, 51.3, 9.9), (0, 0, 0)])
def test_a_real_class_of_one_row_fits(values):
    data = stacked(CLEAN, row("Total", dict(zip(X.columns, values, strict=True))))
    assert LDA.from_formula("kind ~ .", data).fit().counts["Total"] == 1


def test_replicates_centre_points_and_counts_fit():
    replicated = stacked(CLEAN, *[row("d", X.iloc[0] + 5)] * 6)
    levels = np.array(np.meshgrid(*[[100, 300]] * 3)).reshape(3, -1).T
    design = np.tile(np.vstack([levels, [200] * 3]), (2, 1))
    assert LDA.from_formula("kind ~ .", replicated).training.counts.sum() == 66
    assert LDA(np.arange(18) // 9, design).training.counts.sum() == 18
    rng = np.random.default_rng(0)
    for columns in np.resize([1, 2, 3, 6], 200):
        counts = rng.poisson(np.exp(rng.standard_normal((25, columns))))
        assert LDA(np.arange(25) // 8, counts).training.counts.sum() == 25

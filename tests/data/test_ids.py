"""An id is refused unless it is named or left out, and a measurement never is."""

from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from ldastats import LDA
from ldastats.exceptions import InputError
from tests.support import close

RISING = pd.read_csv(Path(__file__).parents[1] / "faults" / "rising_id.csv")
CLEAN = RISING.drop(columns="id")
RNG = np.random.default_rng(0)
WITH_GAPS = RISING["id"].to_numpy()
SHUFFLE = RNG.permutation(60)
CLASS = np.arange(60) // 20

IDS = {
    "counter": np.arange(60),
    "falling": np.arange(60.0)[::-1],
    "in tens": 10 * np.arange(60),
    "with gaps": WITH_GAPS,
    "falling with gaps": WITH_GAPS[::-1],
    "restarting": np.arange(60) % 20,
    "restarting with gaps": WITH_GAPS - WITH_GAPS[20 * CLASS],
    "offset by class": 1000 * np.array([2, 9, 4])[CLASS] + np.arange(60) % 20,
    "one repeated": np.r_[0:30, 29:59],
    "long": 10**15 + np.arange(60),
}
IDS_IN_SORTED_ROWS = {
    "sparse": np.cumsum(RNG.integers(1, 5000, 60)),
    "subjects": np.arange(60) // 2,
}


def refused(data, column="v"):
    with pytest.raises(InputError, match="looks like an id") as caught:
        LDA.from_formula("kind ~ .", data)
    assert caught.value.column == column
    return caught.value


def test_each_remedy_works():
    assert ". - id or . + id" in refused(RISING, "id").remedy
    close(LDA.from_formula("kind ~ . - id", RISING).fit().svd, [8.3808, 4.9230], 1e-4)
    as_exog = LDA(RISING["kind"], RISING.drop(columns="kind"))
    for formula in ("kind ~ . + id", "kind ~ x1 + x2 + x3 + id"):
        close(LDA.from_formula(formula, RISING).exog, as_exog.exog)


def test_every_id_is_named_at_once():
    error = refused(RISING.assign(v=np.arange(60)).rename(columns={"id": "case no"}), "case no")
    assert "So does 'v'" in str(error) and ". - `case no`" in error.remedy


@pytest.mark.parametrize("kind", [*IDS, *IDS_IN_SORTED_ROWS])
def test_ids_are_found_without_their_name(kind):
    data = CLEAN.assign(v=(IDS | IDS_IN_SORTED_ROWS)[kind])
    refused(data)
    data.loc[[3, 30], "x1"] = np.nan
    refused(data)


@pytest.mark.parametrize("kind", ["counter", "restarting", "offset by class"])
def test_counters_are_found_in_shuffled_rows(kind):
    refused(CLEAN.assign(v=IDS[kind]).iloc[SHUFFLE])


def test_a_sparse_id_in_shuffled_rows_is_found_by_its_name():
    refused(CLEAN.assign(PatientID=IDS_IN_SORTED_ROWS["sparse"]).iloc[SHUFFLE], "PatientID")


@pytest.mark.parametrize("partitions", [1, 9])
def test_dask_data(partitions):
    refused(dd.from_pandas(CLEAN.assign(v=WITH_GAPS), npartitions=partitions))


@pytest.mark.parametrize("rows", [8, 30, 200, 6000])
@pytest.mark.parametrize("spread", [3, 12, 300, 20_000])
def test_a_table_sorted_by_a_measurement_fits(rows, spread):
    rng = np.random.default_rng(rows + spread)
    kind = np.arange(rows) % 2
    age = np.round(spread * (5 + kind / 2 + rng.standard_normal(rows)))
    data = pd.DataFrame({"kind": kind, "age": age, "x": rng.standard_normal(rows)})
    for keys in (["age"], ["kind", "age"]):
        assert LDA.from_formula("kind ~ .", data.sort_values(keys)).exog_names == ["age", "x"]


def test_cycles_and_tables_of_frequencies_fit():
    hours = pd.concat([CLEAN] * 8, ignore_index=True).assign(hour=np.arange(480) % 24)
    assert "hour" in LDA.from_formula("kind ~ .", hours).exog_names
    table = CLEAN.assign(score=np.arange(60) % 20, count=1 + SHUFFLE % 7)
    assert "score" in LDA.from_formula("kind ~ .", table, freq_weights="count").exog_names


def test_weights_given_as_an_array_do_not_become_a_predictor():
    data = CLEAN.assign(w=1 + SHUFFLE % 3)
    with pytest.raises(InputError, match='freq_weights="w"'):
        LDA.from_formula("kind ~ .", data, freq_weights=data["w"].to_numpy(float))
    assert LDA.from_formula("kind ~ .", data, freq_weights="w").exog_names == ["x1", "x2", "x3"]
    assert "w" in LDA.from_formula("kind ~ . + w", data, freq_weights=data["w"].values).exog_names

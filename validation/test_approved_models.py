"""From a model that R saved to its exports, each of which then passes an audit against it."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ldastats import load, parity
from ldastats.exceptions import InputError
from tests.support import close, quiet
from validation.rscript import r
from validation.targets import (
    by_predict,
    check_agreement,
    in_database,
    in_python,
    pasted,
    recalculated,
)

pytestmark = pytest.mark.r_packages
AUDITED = (
    "caret_median",
    "glm",
    "lda_dates",
    "multinom_two",
    "rfe_formula",
    "workflow_gaps",
    "workflow_novel",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("approved")
    random = np.random.default_rng(0)
    count = 400
    rows = pd.DataFrame(random.normal(size=(count, 2)), columns=["x", "z"]).assign(
        p=random.lognormal(size=count),
        f=random.choice(["a", "b", "c", "rare", "rarer"], count, p=[0.4, 0.25, 0.25, 0.05, 0.05]),
        flag=random.random(count) < 0.5,
        day=pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=count), "D"),
        since=pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(900, size=count), "D"),
    )
    signal = rows["x"] + rows["z"] + np.log(rows["p"]) + random.normal(0, 2, count)
    rows["two"] = np.where(signal > 0, "yes", "no")
    rows["three"] = pd.qcut(signal, 3, ["low", "mid", "top"])
    rows.loc[[3, 30, 60], "x"] = rows.loc[[5, 50, 70, 71], "f"] = np.nan
    rows.to_csv(folder / "rows.csv", index=False, na_rep="NA")
    r(Path(__file__).with_name("approved_models.R").read_text(), folder)
    return folder


def check_exports(models, databases, folder):
    """Each of some results, on its rows, in every target."""
    workbooks = {}
    for name, (results, rows) in models.items():
        expected = by_predict(results, rows)
        check_agreement(in_python(results, rows, folder), expected, name)
        for dialect, connection in databases.items():
            check_agreement(in_database(results, rows, folder, dialect, connection), expected, name)
        workbooks[pasted(results, rows, folder / f"{name}.xlsx")] = (expected, name)
    for found, expected in zip(recalculated(list(workbooks)), workbooks.values(), strict=True):
        check_agreement(found, *expected)


def test_each_model_imports_exports_and_passes_its_audit(folder, databases, tmp_path):
    rows = pd.read_csv(folder / "rows.csv", parse_dates=["day", "since"]).drop(
        columns=["two", "three"]
    )
    models = {}
    for number, path in enumerate(sorted(folder.glob("*.rds"))):
        name = path.stem
        parity.read_r_model(path, trusted=True).save(tmp_path / "model.json")
        results = load(tmp_path / "model.json")
        odd = rows[:3].assign(f="new"), rows[:3].assign(p=[0, -1, np.nan], z=1e9)
        models[name] = (results, pd.concat([rows[:30], *odd], ignore_index=True))
        if name not in AUDITED:
            with quiet():  # on the given rows alone, which is much quicker
                assert parity.audit(results, r_model=path, exog=rows, trusted=True, probe=False), (
                    name
                )
            continue
        dialect = list(databases)[number % 3]
        results.export(tmp_path / "score.sql", dialect=dialect, keep=["id"])
        scorer = parity.sql_scorer(
            (tmp_path / "score.sql").read_text(), databases[dialect], id="id"
        )
        report = parity.audit(scorer, r_model=path, exog=rows[:100], trusted=True)
        assert report.verdict == "PASS", (name, dialect, str(report))
    check_exports(models, databases, tmp_path)
    assert len(models) == 19
    for path in folder.glob("refused/*.rds"):
        with pytest.raises(InputError, match=f"(uses|is|formula's).*{path.stem}") as raised:
            parity.read_r_model(path, trusted=True)
        assert "refit" not in str(raised.value).lower()


def test_the_reference_models(reference, databases, tmp_path):
    folder = reference / "r_models"
    of_kinds = pd.read_csv(reference / "faults/rows.csv")
    of_kinds.loc[2, "x3"] = np.nan
    in_r = {
        "caret_lda2": (0, [0.1792210, 0.7212487, 0.0995303]),
        "caret_median": (2, [0.9818600, 0.0181286, 0.0000114]),
        "caret_rfe_recipe": (0, [0.3570400, 0.2566159, 0.3863441]),
    }
    models = {}
    for path in sorted(set(folder.glob("*.rds")) - {folder / "caret_scaled_inner.rds"}):
        with quiet():
            results = parity.read_r_model(path, trusted=True)
        rows = of_kinds if path.stem in in_r else pd.read_csv(folder / "new.csv")
        models[path.stem] = (results, rows[:40])
    for name, (row, posteriors) in in_r.items():
        close(models[name][0].predict(of_kinds).iloc[row], posteriors, 1e-7)
    check_exports(models, databases, tmp_path)

"""The pytest plugin, run by a pytest of its own as a user's project would run it."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from ldastats import LDA
from ldastats.exceptions import InputError
from ldastats.pytest_plugin import ParityRegression
from validation.rscript import r

ROOT = Path(__file__).parents[2]
KEPT = ROOT / "tests" / "formats" / "recording_2.json"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
(PLUGIN,) = PROJECT["entry-points"]["pytest11"].values()

USERS_TEST = """
import pandas as pd, pytest
from ldastats import LDA, datasets

@pytest.mark.parametrize("name", ["a/b", "a_b"])
def test_scoring(parity_regression, name):
    results = LDA.from_formula("Species ~ .", datasets.load("iris")).fit()
    parity_regression.check(results.predict, r_model="fit.rds", exog=lambda: pd.read_csv("d.csv"))
"""


def run_pytest(folder, *flags, **variables):
    variables |= {"PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", PLUGIN, *flags]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    return done.stdout


def test_loading_it_imports_nothing_slow(tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import sys\n"
        "def test_it(parity_regression):\n"
        "    assert not {'pandas', 'numpy'} & set(sys.modules)\n"
    )
    assert "1 passed" in run_pytest(tmp_path)


@pytest.mark.r
def test_the_life_of_a_recording(tmp_path, iris):
    (tmp_path / "test_it.py").write_text(USERS_TEST)
    iris.to_csv(tmp_path / "d.csv", index=False)
    fit = "saveRDS(lda(Species ~ ., read.csv('d.csv'), method = '{}'), 'fit.rds')"
    r(fit.format("mle"), tmp_path)
    assert "AssertionError: FAIL" in run_pytest(tmp_path)
    r(fit.format("moment"), tmp_path)
    assert "is not the file that" in run_pytest(tmp_path)
    assert "2 passed" in run_pytest(tmp_path, "--parity-record")
    names = sorted(path.name for path in (tmp_path / "test_it").iterdir())
    assert names == ["test_scoring[a%2Fb].json", "test_scoring[a_b].json"]
    for name in ("fit.rds", "d.csv"):
        (tmp_path / name).unlink()
    assert "2 passed" in run_pytest(tmp_path, R_HOME=str(tmp_path / "no R"))


@pytest.mark.r
def test_a_new_recording_fails_once_and_each_check_has_its_own(tmp_path, res):
    def checker():
        return ParityRegression(tmp_path / "folder" / "test", record_again=False)

    first_run = checker()
    other = res.model.fit(method="mle")
    for results in (res, other):
        with pytest.raises(AssertionError, match="Commit it"):
            first_run.check(results)
    second_run = checker()
    second_run.check(res)
    second_run.check(other)
    with pytest.raises(AssertionError, match=r"^FAIL"):
        checker().check(other)


def test_a_recording_by_name(tmp_path, iris):
    shutil.copy(KEPT, tmp_path / "kept.json")
    rows = iris[iris["Species"] != "setosa"].astype({"Species": str})
    results = LDA.from_formula("Species ~ log(Petal.Length) + I(Sepal.Width > 3)", rows).fit()
    checker = ParityRegression(tmp_path / "test", record_again=False)
    checker.check(results, basename="kept")
    checker.check(results, fullpath=KEPT, r_model="absent.rds")
    with pytest.raises(TypeError, match="lables"):
        checker.check(results, basename="kept", lables={})
    with pytest.raises(InputError, match="one of them"):
        checker.check(results, basename="kept", fullpath=KEPT)


AWKWARD_IDS = """
import pytest

@pytest.mark.parametrize("name", ["x" * 300 + "1", "x" * 300 + "2", "判別分析" * 20, "lda", "LDA"])
def test_scoring(parity_regression, name):
    path = parity_regression._path(None, None)
    path.parent.mkdir(exist_ok=True)
    if not path.exists():
        path.write_text(name, "utf-8")
    assert path.read_text("utf-8") == name
"""


@pytest.mark.slow
def test_every_test_has_a_file_of_its_own_on_any_disk(tmp_path):
    (tmp_path / "test_it.py").write_text(AWKWARD_IDS, "utf-8")
    for _ in ("recording", "replaying"):
        assert "5 passed" in run_pytest(tmp_path)
        names = [path.name for path in (tmp_path / "test_it").iterdir()]
        assert len({name.lower() for name in names}) == len(names) == 5
        assert max(map(len, names)) < 130


@pytest.mark.r
def test_a_promise_that_is_wider_than_the_recordings_is_refused(tmp_path, iris):
    iris.to_csv(tmp_path / "d.csv", index=False)
    r("saveRDS(lda(Species ~ Petal.Width, read.csv('d.csv')), 'fit.rds')", tmp_path)
    results = LDA.from_formula("Species ~ Petal.Width", iris).fit()
    options = {"r_model": tmp_path / "fit.rds", "exog": iris, "basename": "recording"}

    def check(most, record_again):
        checker = ParityRegression(tmp_path / "test", record_again=record_again)
        checker.check(results, valid={"Petal.Width": (0, most)}, **options)

    check(3, record_again=True)
    with pytest.raises(InputError, match="only where"):
        check(30, record_again=False)

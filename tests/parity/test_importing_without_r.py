"""Bare MASS fits are read without R. r_files/make.R wrote the files and R's posteriors."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import ldastats
from ldastats import parity
from ldastats.cli import main
from ldastats.exceptions import DataWarning, InputError, UnavailableError
from ldastats.parity.r.session import SESSION, RUnavailable
from tests.support import close

FILES = Path(__file__).parent / "r_files"


@pytest.fixture(autouse=True)
def no_r(monkeypatch):
    def refuse(*arguments, **options):
        raise RUnavailable("There is no R.")

    monkeypatch.setattr(SESSION, "call", refuse)


def posteriors(name):
    return pd.read_csv(FILES / f"{name}.csv", index_col=0).to_numpy(float)


@pytest.mark.parametrize(
    ("file", "r_object", "name"),
    [
        ("two.RData", "terms", "terms"),
        ("two.RData", "models$quadratic", "quadratic"),
        ("components.rds", None, "components"),
        ("components.rds", "lda", "components"),
    ],
)
def test_it_predicts_as_r_did_and_saves(iris, file, r_object, name, tmp_path):
    res = parity.read_r_model(FILES / file, r_object=r_object)
    close(res.predict(iris[::10]), posteriors(name), 1e-9)
    res.save(tmp_path / "model.json")
    assert ldastats.load(tmp_path / "model.json").predict(iris).equals(res.predict(iris))


@pytest.mark.parametrize(("r_object", "name"), [("terms", "terms"), ("models", "quadratic")])
def test_columns_can_have_other_names(iris, r_object, name):
    rename = {"width": "Petal.Width", "Sepal.Width": "Sepal.Length", "Sepal.Length": "Sepal.Width"}
    res = parity.read_r_model(FILES / "two.RData", r_object=r_object, rename=rename)
    rows = iris.rename(columns={theirs: ours for ours, theirs in rename.items()})
    close(res.predict(rows[::10]), posteriors(name), 1e-9)


def test_numbers_as_classes_are_text_unless_mapped(iris):
    with pytest.warns(DataWarning, match="labels="):
        as_text = parity.read_r_model(FILES / "zero_one.rds")
    assert list(as_text.classes) == ["0", "1"]
    for labels in ({0: "0", 1: "1"}, {1: 1, 0: 0}, {"0": 0, "1": 1}):
        res = parity.read_r_model(FILES / "zero_one.rds", labels=labels)
        assert (res.predict(iris, "class") == 1).equals(as_text.predict(iris, "class") == "1")


def test_components_of_the_fits_own_columns_are_no_step_before_it(iris):
    res = parity.read_r_model(FILES / "unused_components.rds")
    alone = parity.read_r_model(FILES / "two.RData", r_object="models$quadratic")
    assert res.predict(iris).equals(alone.predict(iris))


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("two.RData", {}, r"'terms'.*'models\$quadratic'.*r_object"),
        ("two.RData", {"r_object": "fit"}, "no object 'fit'.*'terms'"),
        ("moving_breaks.rds", {}, r"cut\(Petal.Width, 3\)"),
        ("unknown_function.rds", {}, r"\(rank\)"),
        ("components.rds", {"labels": {0: "rose"}}, "'rose'"),
        ("components.rds", {"labels": {"virginica": "setosa"}}, "label of its own"),
        ("components.rds", {"rename": {"width": "Width"}}, "'Width'"),
        ("components.rds", {"rename": {"Petal.Width": "Sepal.Width"}}, "name of its own"),
    ],
)
def test_what_cannot_be_read_is_named(file, options, message):
    with pytest.raises(InputError, match=message):
        parity.read_r_model(FILES / file, **options)


def test_a_wrapped_model_needs_r():
    with pytest.raises(UnavailableError, match="no bare MASS fit"):
        parity.read_r_model(FILES / "wrapped.rds", trusted=True)


def test_a_blank_class_needs_a_label(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["import", str(FILES / "blank_class.rds"), "--save", "model.json"]
    assert main(command) == 2
    remedy = re.search(r"(--labels .*)\.$", capsys.readouterr().err, re.MULTILINE)[1]
    assert main([*command, *shlex.split(remedy)]) == 0
    assert "blank" in ldastats.load("model.json").classes


def test_the_advice_on_numbers_as_classes_can_be_typed(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    command = ["import", str(FILES / "zero_one.rds"), "--save", "model.json"]
    assert main(command) == 0
    remedy = re.search(r"(--labels .*)\.$", capsys.readouterr().err, re.MULTILINE)[1]
    assert main([*command, *shlex.split(remedy)]) == 0
    assert list(ldastats.load("model.json").classes) == [0, 1]

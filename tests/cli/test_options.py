"""The command line takes its models from the registry, and words the library's options as flags."""

import ast
import re
import shlex
from pathlib import Path
from typing import get_args

import pytest

import ldastats
from ldastats import LDA, _registry, extend
from ldastats.cli.parser import COMMANDS
from ldastats.cli.wording import as_flag
from ldastats.exceptions import Option
from ldastats.models.gaussian.estimator import FitMethod
from ldastats.models.lda.estimator import LinearEstimator

NAME_AN_OPTION = ("Option", "check_choice", "check_fraction", "check_whole")
RENAMED = {
    "n_jobs": "--jobs",
    "resamples": "--bootstrap",
    "check_totals": "--no-check-totals",
    "costs": "--cost",
    "direction": "--stepwise",
    "endog": "--response",
    "exog": "FILE",
    "folds": "--kfold",
    "freq_weights": "--weights",
    "name": "--example",
    "probe": "--no-probe",
}


def named_options():
    """Each option that the source names in a message, with its value if that is written out."""
    for path in Path(ldastats.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            called = getattr(getattr(node, "func", None), "id", None)
            if called in NAME_AN_OPTION and isinstance(node.args[0], ast.Constant):
                values = [each.value for each in node.args[1:2] if isinstance(each, ast.Constant)]
                yield Option(node.args[0].value, *values)


def test_every_named_option_is_a_real_flag_or_keeps_its_python_wording(run):
    pages = "".join(run(f"{command} --help")[1] for command in COMMANDS)
    flags = set(re.findall(r"^  (--[a-z-]+|FILE)", pages, re.MULTILINE))
    choices = {}
    for flag, listed in re.findall(r"(--[a-z-]+) \{(.*?)\}", pages):
        choices.setdefault(flag, set()).update(listed.split(","))
    choices["--method"].update(get_args(FitMethod))  # which may be listed, for tuning
    options = set(named_options())
    assert {option.name for option in options} >= {*RENAMED, "tol", "enter"} - {"probe"}
    assert set(RENAMED.values()) <= flags
    for option in options - {Option("method", "wald")}:  # conf_int's, which no command calls
        flag = RENAMED.get(option.name, "--" + option.name.replace("_", "-"))
        if flag not in flags:
            assert as_flag(option) == str(option)
        elif option.value is None or isinstance(option.value, bool):
            assert as_flag(option) == flag
        else:
            assert as_flag(option) == f"{flag} {shlex.quote(str(option.value))}"
            assert flag not in choices or option.value in choices[flag]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--example rose", "not a choice for --example."),
        ("--example iris --kfold 1", "--kfold must be"),
        ("--example iris --kfold 151", "--kfold 151 is more"),
        ("--example iris --nu 4", "--nu applies only with --method t."),
        ("--example iris --model logit --prior equal", "Leave out --prior"),
        ("--example iris --model perceptron --max-updates 0", "--max-updates must be"),
        ("d.csv --response y --chunk-rows 9 --model perceptron", "--model perceptron needs every"),
        ("d.csv --response y --chunk-rows 9 --method t", "--method t needs every"),
        ("d.csv --response y --chunk-rows 9 --kfold 3", "--kfold needs every"),
    ],
)
def test_errors_name_the_flag_that_was_typed(run, flags, words):
    status, _, err = run(f"fit {flags}")
    assert status == 2
    assert words in err


class EstimatorOfRows(LinearEstimator):
    statistics = None


class OwnModel(extend.Classifier):
    estimator_type = EstimatorOfRows

    def fit(self, *, tol=1e-4):
        return extend.Results(self, self.run(EstimatorOfRows(tol=tol)))


def test_a_registered_model_is_fitted_saved_and_scored(run, monkeypatch):
    monkeypatch.setattr(_registry, "_KINDS", dict(_registry._KINDS))  # noqa: SLF001
    extend.register(OwnModel, command="own")
    line = "fit d.csv --response y --model own"
    assert run(f"{line} --tol 0.001 --save own.json")[0] == 0
    assert ldastats.load("own.json").fit_record.estimator.tol == 0.001
    run("fit d.csv --response y --save lda.json")
    assert isinstance(ldastats.load("lda.json").model, LDA)
    assert run("predict own.json d.csv --which class") == run(
        "predict lda.json d.csv --which class"
    )
    assert "--nu does not apply to --model own" in run(f"{line} --nu 4")[2]
    assert "--model own needs every row" in run(f"{line} --chunk-rows 9")[2]
